/* Start-up code and system calls that let a picolibc program run as a Linux process. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#define REPLACEABLE __attribute__((weak))
#ifdef __riscv_abi_rve
#define NUMBER_REGISTER "t0"
#else
#define NUMBER_REGISTER "a7"
#endif

enum { UNLINKAT = 35, OPENAT = 56, CLOSE, LSEEK = 62, READ, WRITE, EXIT = 94, KILL = 129 };
enum { GETPID = 172, BRK = 214, CLOCK_GETTIME = __riscv_xlen == 32 ? 403 : 113 };
enum { CURRENT_FOLDER = -100 };

static long linux_call(long number, long first, long second, long third, long fourth, long fifth) {
  register long a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = third;
  register long a3 __asm__("a3") = fourth, a4 __asm__("a4") = fifth;
  register long which __asm__(NUMBER_REGISTER) = number;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(which) : "memory");
  long result = a0;
  if ((unsigned long)result < -4095ul) return result;
  errno = -result;
  return -1;
}

REPLACEABLE ssize_t read(int file, void *to, size_t size) {
  return linux_call(READ, file, (long)to, size, 0, 0);
}

REPLACEABLE ssize_t write(int file, const void *from, size_t size) {
  return linux_call(WRITE, file, (long)from, size, 0, 0);
}

REPLACEABLE int open(const char *path, int flags, ...) {
  int theirs = (flags & O_ACCMODE) | (flags & O_CREAT ? 0100 : 0) | (flags & O_EXCL ? 0200 : 0) |
               (flags & O_TRUNC ? 01000 : 0) | (flags & O_APPEND ? 02000 : 0);
  __builtin_va_list rest;
  __builtin_va_start(rest, flags);
  int mode = flags & O_CREAT ? __builtin_va_arg(rest, int) : 0;
  __builtin_va_end(rest);
  return linux_call(OPENAT, CURRENT_FOLDER, (long)path, theirs, mode, 0);
}

REPLACEABLE off_t lseek(int file, off_t offset, int whence) {
  if (__riscv_xlen == 64) return linux_call(LSEEK, file, offset, whence, 0, 0);
  int64_t place;
  return linux_call(LSEEK, file, (int64_t)offset >> 32, offset, (long)&place, whence) ? -1 : place;
}

REPLACEABLE int close(int file) { return linux_call(CLOSE, file, 0, 0, 0, 0); }

REPLACEABLE int unlink(const char *path) {
  return linux_call(UNLINKAT, CURRENT_FOLDER, (long)path, 0, 0, 0);
}

REPLACEABLE pid_t getpid(void) { return linux_call(GETPID, 0, 0, 0, 0, 0); }
REPLACEABLE int kill(pid_t process, int signal) {
  return linux_call(KILL, process, signal, 0, 0, 0);
}

REPLACEABLE int gettimeofday(struct timeval *now, void *zone) {
  int64_t time[2];
  if (linux_call(CLOCK_GETTIME, 0, (long)time, 0, 0, 0)) return -1;
  *now = (struct timeval){time[0], (long)time[1] / 1000};
  return 0;
}

REPLACEABLE clock_t times(struct tms *spent) {
  int64_t time[2] = {0};
  linux_call(CLOCK_GETTIME, 2, (long)time, 0, 0, 0);
  *spent = (struct tms){time[0] * CLOCKS_PER_SEC + (long)time[1] / (1000000000 / CLOCKS_PER_SEC)};
  return spent->tms_utime;
}

REPLACEABLE void *sbrk(ptrdiff_t growth) {
  static long end;
  if (!end) end = (linux_call(BRK, 0, 0, 0, 0, 0) + 15) & -16;
  if (linux_call(BRK, end + growth, 0, 0, 0, 0) != end + growth) return errno = ENOMEM, (void *)-1;
  end += growth;
  return (void *)(end - growth);
}

/* Standard output is written a line at a time. */
static char line[1024];
static size_t length;

static int flush(FILE *file) {
  size_t count = length;
  length = 0;
  return count && write(1, line, count) < 0 ? EOF : 0;
}

static int put(char c, FILE *file) {
  line[length++] = c;
  return (c == '\n' || length == sizeof line) && flush(file) ? EOF : (unsigned char)c;
}

static int put_error(char c, FILE *file) { return write(2, &c, 1) < 0 ? EOF : (unsigned char)c; }

static int get(FILE *file) {
  unsigned char c;
  flush(file);
  ssize_t count = read(0, &c, 1);
  return count > 0 ? c : count ? _FDEV_ERR : _FDEV_EOF;
}

static FILE input = FDEV_SETUP_STREAM(NULL, get, NULL, _FDEV_SETUP_READ);
static FILE output = FDEV_SETUP_STREAM(put, NULL, flush, _FDEV_SETUP_WRITE);
static FILE errors = FDEV_SETUP_STREAM(put_error, NULL, NULL, _FDEV_SETUP_WRITE);
REPLACEABLE FILE *const stdin = &input;
REPLACEABLE FILE *const stdout = &output;
REPLACEABLE FILE *const stderr = &errors;

REPLACEABLE void _exit(int status) {
  flush(&output);
  for (;;) linux_call(EXIT, status, 0, 0, 0, 0);
}

#if __riscv_xlen == 32
#define ELF(type) Elf32_##type
#else
#define ELF(type) Elf64_##type
#endif

extern const ELF(Ehdr) __ehdr_start;
int main(int, char **, char **);
void __libc_init_array(void), _set_tls(void *);

static void set_up_thread_locals(void) {
  const ELF(Phdr) *segment = (void *)((char *)&__ehdr_start + __ehdr_start.e_phoff);
  for (int left = __ehdr_start.e_phnum; left--; segment++) {
    if (segment->p_type != PT_TLS) continue;
    uintptr_t block = (uintptr_t)sbrk(segment->p_memsz + segment->p_align);
    block = (block + segment->p_align - 1) & -(uintptr_t)segment->p_align;
    _set_tls(memcpy((void *)block, (void *)segment->p_vaddr, segment->p_filesz));
  }
}

__attribute__((used)) static void start(long *stack) {
  char **arguments = (char **)(stack + 1);
  environ = arguments + stack[0] + 1;
  set_up_thread_locals();
  __libc_init_array();
  exit(main(stack[0], arguments, environ));
}

__asm__(".globl _start\n"
        "_start:\n"
        ".option push\n"
        ".option norelax\n"
        "la gp, __global_pointer$\n"
        ".option pop\n"
        "mv a0, sp\n"
        "tail start");
