/* stb_ds and stb_rect_pack: hash maps, growing arrays and a packer. */
#define STB_DS_IMPLEMENTATION
#define STB_RECT_PACK_IMPLEMENTATION
#include "../support.h"
#include <stb_ds.h>
#include <stb_rect_pack.h>

int main(void) {
  struct { int key, value; } *map = 0;
  stbrp_rect *boxes = 0;
  uint32_t sum = 0;
  for (int i = 0; i < 4000; i++) {
    int key = next_random() % 1500, before = hmget(map, key);
    if (i % 5) hmput(map, key, before + i);
    else sum += hmdel(map, key) + before;
  }
  for (int i = 0; i < 150; i++) arrput(boxes, ((stbrp_rect){i, 3 + i % 23, 2 + i}));
  static stbrp_node nodes[256];
  stbrp_context packer;
  stbrp_init_target(&packer, 256, 2000, nodes, 256);
  stbrp_pack_rects(&packer, boxes, arrlen(boxes));
  for (int i = 0; i < 150; i++) sum = sum * 31 + boxes[i].x + boxes[i].y;
  printf("%u\n", (unsigned)sum);
}
