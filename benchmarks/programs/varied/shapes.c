/* A ray tracer: small functions that pass vectors by value, in single precision. */
#include "../support.h"
typedef struct { float x, y, z; } Vector;
typedef struct { Vector centre; float radius, shine; } Sphere;
static Sphere spheres[5];

static Vector plus(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vector times(Vector a, float by) { return (Vector){a.x * by, a.y * by, a.z * by}; }
static Vector minus(Vector a, Vector b) { return plus(a, times(b, -1)); }
static float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static float inverse_root(float value) {
  union { float number; uint32_t bits; } guess = {value};
  guess.bits = 0x5f3759df - (guess.bits >> 1);
  return guess.number * (1.5f - 0.5f * value * guess.number * guess.number);
}

static Vector unit(Vector a) { return times(a, inverse_root(dot(a, a))); }

static float distance_to(const Sphere *sphere, Vector from, Vector way) {
  Vector offset = minus(sphere->centre, from);
  float along = dot(offset, way);
  float inside = sphere->radius * sphere->radius - dot(offset, offset) + along * along;
  return inside <= 0 ? -1 : along - inside * inverse_root(inside);
}

static float trace(Vector from, Vector way, int depth) {
  const Sphere *hit = 0;
  float nearest = 1e9f;
  for (const Sphere *each = spheres; each < spheres + 5; each++) {
    float distance = distance_to(each, from, way);
    if (distance > 0.05f && distance < nearest) nearest = distance, hit = each;
  }
  if (!hit) return way.y > 0 ? way.y : 0.1f;
  Vector at = plus(from, times(way, nearest)), normal = unit(minus(at, hit->centre));
  float light = dot(normal, unit((Vector){1, 2, -1}));
  if (light < 0) light = 0;
  if (!depth) return light;
  return light + hit->shine * trace(at, minus(way, times(normal, 2 * dot(way, normal))), depth - 1);
}

int main(void) {
  for (int i = 0; i < 5; i++) spheres[i] = (Sphere){{i * 2 - 4, i % 2, 6 + i % 3}, 1.2f, 0.5f};
  uint32_t sum = 0;
  for (int y = -12; y < 12; y++)
    for (int x = -16; x < 16; x++)
      sum = sum * 31 + (int)(255 * trace((Vector){0}, unit((Vector){x, y, 20}), 2));
  printf("%u\n", (unsigned)sum);
}
