/* stb_image_write: a JPEG encoder. */
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>
#include "../support.h"

static void take(void *sum, void *data, int size) {
  *(uint32_t *)sum = checksum(*(uint32_t *)sum, data, size);
}

int main(void) {
  uint32_t sum = 0;
  stbi_write_jpg_to_func(take, &sum, 64, 64, 4, make_picture(64, 64), 80);
  printf("%u\n", (unsigned)sum);
}
