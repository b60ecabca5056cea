/* stb_dxt: compresses blocks of a picture. */
#define STB_DXT_IMPLEMENTATION
#include "../support.h"
#include <stb_dxt.h>

int main(void) {
  unsigned char *picture = make_picture(16, 256), packed[16];
  uint32_t sum = 0;
  for (int block = 0; block < 256; block++) {
    stb_compress_dxt_block(packed, picture + 64 * block, 1, STB_DXT_HIGHQUAL);
    sum = checksum(sum, packed, sizeof packed);
  }
  printf("%u\n", (unsigned)sum);
}
