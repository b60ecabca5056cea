/* Prints what many system calls return. Its folder has `empty/`, `victim`, and `link` to `c`. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>
#define T(x) do { errno = 0; long r = (long)(x); printf("%-62s %ld %s\n", #x, r, r < 0 || errno ? strerror(errno) : ""); } while (0)
static void put(const char *n, const char *s){ FILE *f = fopen(n, "w"); fputs(s, f); fclose(f); }
static volatile int caught;
static sigjmp_buf escape;
static void note(int number){ caught = number; }
static void on_fault(int number, siginfo_t *info, void *context){ siglongjmp(escape, (long)info->si_addr % 4096 + 100 * info->si_code); }
int main(void){
  struct stat st; struct timespec ts = {0, 1000}; struct rusage ru; struct tms tm; char name[400];
  setvbuf(stdout, 0, _IONBF, 0);
  put("a", "new"); put("b", "precious");
  int fd = open("c", O_WRONLY | O_CREAT, 0644);
  T(fdopen(fd, "w") != 0);
  T(fcntl(fd, F_GETFL) & O_ACCMODE); T(fcntl(fd, F_DUPFD, 10)); T(fcntl(99, F_GETFD));
  T(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE));
  T(open("link", O_RDONLY | O_NOFOLLOW) >= 0); T(open("b", O_RDONLY | O_DIRECTORY) >= 0);
  T(lstat("link", &st) ? -1 : S_ISLNK(st.st_mode));
  T(rmdir("victim")); T(access("victim", F_OK)); T(rmdir("empty")); T(mkdir("d", 0755));
  T(stat("", &st)); T(fstat(fd, &st));
  memset(name, 'x', 399); name[399] = 0; T(open(name, O_RDONLY));
  DIR *d = opendir("."); T(d && readdir(d)); T(dup(1) > 2); T(tmpfile() != 0);
  char *p = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  p[0] = 7; T((madvise(p, 4096, MADV_DONTNEED), p[0]));
  T(mmap(0, 4096, PROT_READ, MAP_PRIVATE, open("b", O_RDONLY), 0) != MAP_FAILED);
  T(nanosleep(&ts, 0)); T(clock_getres(CLOCK_MONOTONIC, &ts)); T(getrusage(RUSAGE_SELF, &ru)); T(times(&tm) > 0); T(getuid() == (uid_t)-38);
  T(raise(SIGCHLD));
  sigset_t set; sigemptyset(&set); sigaddset(&set, SIGUSR1); signal(SIGUSR1, note);
  sigprocmask(SIG_BLOCK, &set, 0); raise(SIGUSR1); T(caught); sigprocmask(SIG_UNBLOCK, &set, 0); T(caught);
  int ends[2]; T(pipe(ends)); T(write(ends[1], "abc", 3)); T(poll(&(struct pollfd){ends[0], POLLIN}, 1, 0)); T(read(ends[0], name, 9));
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = note}, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, 0); T(read(ends[0], name, 9)); T(sleep(9) > 0); alarm(0); T(caught);
  sigset_t none, now; siginfo_t info; sigemptyset(&none); sigaddset(&set, SIGALRM);
  sigprocmask(SIG_BLOCK, &set, 0); raise(SIGUSR1); T(sigsuspend(&none)); T(caught); sigprocmask(SIG_BLOCK, 0, &now); T(sigismember(&now, SIGUSR1));
  ualarm(10000, 0); T(sigsuspend(&none)); T(caught);
  raise(SIGUSR1); T(ppoll(0, 0, 0, &none)); T(caught); T(ppoll(0, 0, &ts, &none)); sigprocmask(SIG_BLOCK, 0, &now); T(sigismember(&now, SIGUSR1));
  ualarm(10000, 0); T(ppoll(0, 0, &(struct timespec){1 << 30}, &none));
  T(sigtimedwait(&set, 0, &ts)); ualarm(10000, 0); T(sigwaitinfo(&set, &info)); T(info.si_signo); T(caught);
  close(ends[0]); signal(SIGPIPE, SIG_IGN); T(write(ends[1], "abc", 3));
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, 0);
  T(mprotect(p, 4096, PROT_READ)); int where = sigsetjmp(escape, 1); if (!where) ((volatile char *)p)[7] = 1; T(where);
  T(read(open("b", O_RDONLY), p, 1));
  p = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd = open("b", O_RDWR), 0); p[1] = 'X';
  T(pread(fd, name, 2, 1) == 2 ? name[0] : 0); T(fcntl(fd, F_SETLK, &(struct flock){F_WRLCK})); T(isatty(fd));
  T(symlink("b", "e")); T(readlink("e", name, 9)); T(link("b", "f")); T(chmod("f", 0600)); T(stat("e", &st) ? -1 : st.st_mode + st.st_nlink);
  T(chdir("d")); T(access("../b", R_OK)); T(dup2(1, 40)); T(dprintf(40, "done\n"));
}
