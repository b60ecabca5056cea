/* Firmware for QEMU's `virt` board: it sets up memory, counts timer interrupts, and powers off. */
#include <stdint.h>

#define UART (*(volatile uint8_t *)0x10000000)
#define POWER (*(volatile uint32_t *)0x100000)
#define TIME (*(volatile uint32_t *)0x200bff8)
#define ALARM ((volatile uint32_t *)0x2004000)

enum { POWER_OFF = 0x5555, TIMER_ENABLE = 1 << 7, INTERRUPT_ENABLE = 1 << 3 };
enum { PERIOD = 10000, TICKS = 3 };

extern char data_start[], data_end[], data_image[], bss_start[], bss_end[];

char greeting[] = "Hello from bare metal\n";
static volatile unsigned ticks;

static void print(const char *text) {
  while (*text) UART = *text++;
}

static void set_alarm(void) {
  ALARM[0] = TIME + PERIOD;
  ALARM[1] = ticks == TICKS ? UINT32_MAX : 0;
}

__attribute__((interrupt("machine"), aligned(4))) static void on_timer(void) {
  print("tick ");
  UART = '0' + ++ticks;
  print("\n");
  set_alarm();
}

void reset(void) {
  for (char *to = data_start, *from = data_image; to != data_end;) *to++ = *from++;
  for (char *to = bss_start; to != bss_end;) *to++ = 0;
  print(greeting);

  set_alarm();
  __asm__ volatile("csrw mtvec, %0" : : "r"(on_timer));
  __asm__ volatile("csrs mie, %0" : : "r"(TIMER_ENABLE));
  __asm__ volatile("csrs mstatus, %0" : : "i"(INTERRUPT_ENABLE) : "memory");
  while (ticks < TICKS) {}

  print("Powering off\n");
  POWER = POWER_OFF;
}
