/* Firmware's usual work: a ring buffer, framed packets, bit fields and much set-up. */
#include "../support.h"
typedef struct { uint8_t bytes[128]; unsigned head, tail; } Ring;
typedef struct { unsigned kind : 3, urgent : 1, channel : 4, length : 8; } Header;
typedef struct { enum { IDLE, HEAD, SIZE, BODY, CHECK } state; Header header; int got; uint8_t sum; } Link;
static Ring ring;
static uint32_t totals[16], errors, gains[64], limits[64];

static int put(Ring *to, uint8_t byte) {
  if (to->head - to->tail == sizeof to->bytes) return errors++, 0;
  to->bytes[to->head++ % sizeof to->bytes] = byte;
  return 1;
}

static int get(Ring *from) {
  return from->head == from->tail ? -1 : from->bytes[from->tail++ % sizeof from->bytes];
}

static void put_word(Ring *to, uint32_t word, uint8_t *sum) {
  for (int i = 0; i < 4; i++, word >>= 8) put(to, word), *sum += (uint8_t)word;
}

static void send(int channel, int words) {
  uint8_t sum = 0;
  put(&ring, 0x7e), put(&ring, channel << 4 | 9), put(&ring, 4 * words + 4);
  put_word(&ring, channel, &sum);
  while (words--) put_word(&ring, next_random(), &sum);
  put(&ring, sum + (next_random() % 50 == 0));
}

static void receive(Link *link, int byte) {
  switch (link->state) {
    case IDLE: if (byte == 0x7e) link->state = HEAD; break;
    case HEAD:
      link->header = (Header){byte & 7, byte >> 3 & 1, byte >> 4};
      link->state = SIZE;
      break;
    case SIZE: link->header.length = byte, link->got = link->sum = 0, link->state = BODY; break;
    case BODY:
      link->sum += byte;
      if (byte < limits[link->got % 64]) totals[link->header.channel] += byte * gains[byte % 64];
      if (++link->got == link->header.length) link->state = CHECK;
      break;
    case CHECK: errors += link->sum != byte, link->state = IDLE; break;
  }
}

__attribute__((noinline)) void reset(void) {
  for (int i = 0; i < 64; i++) gains[i] = i * i + 3;
  for (int i = 0; i < 64; i++) limits[i] = 200 + i % 7;
  for (int i = 0; i < 16; i++) totals[i] = 1000 * i;
}

int main(void) {
  Link link = {IDLE};
  reset();
  send(1, 2), send(2, 3), send(3, 0);
  for (int packet = 0; packet < 700; packet++) {
    send(packet % 16, next_random() % 12);
    for (int byte; (byte = get(&ring)) >= 0;) receive(&link, byte);
  }
  printf("%u %u\n", (unsigned)checksum(0, totals, sizeof totals), (unsigned)errors);
}
