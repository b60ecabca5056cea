/* A handler for each way of walking through the elements: see `VectorWalk` in the table.

   A group's registers lie side by side, so element i is at a plain offset from the first of them.
   Each walk goes upwards, which the rules of overlap make safe. Elements in the tail, and inactive
   ones, keep their values, as either policy allows, unless the unit is harsh. */

/* A step's operands. LEGAL has a bit for each `type_index` under which the word may run, and
   FORGETS one for each under which it is agnostic whatever the policy. */
enum { VD, VS1, VS2, IS_MASKED, LEGAL, FORGETS, SHAPE, UNIT_STATE };
enum { INVALID_TYPE = 32, DYNAMIC = 7, MOST_CYCLES = 50000 };
enum { TAIL_AGNOSTIC = 0x40, MASK_AGNOSTIC = 0x80 };

/* One instruction under way. */
typedef struct {
  Hart *hart;
  Step *step;
  Vectors *unit;
  Shape *shape;
  u8 *vd, *vs1, *vs2;
  u64 vl, scalar, misses;
  u64 body, tail; /* The result's elements before `body` are kept under any policy. */
  int sew, vd_bits, vs1_bits, vs2_bits, mode, is_masked;
} Run;

INLINE u64 ones(int bits) { return ~0ull >> (64 - bits); }
INLINE int type_index(Vectors *unit) { return unit->vtype > 255 ? INVALID_TYPE : unit->vtype & 31; }
INLINE int group_eighths(u64 type) { return 1 << ((type + 3) & 7); }
INLINE u64 most_elements(Vectors *unit, u64 type) {
  return unit->bytes * group_eighths(type) >> (3 + (type >> 3 & 7));
}
INLINE Format format_of(int bits) {
  return bits == 16 ? (Format){5, 10} : bits == 32 ? (Format){8, 23} : (Format){11, 52};
}

INLINE u64 get(u8 *group, int bits, u64 at) {
  if (bits == 1) return group[at / 8] >> at % 8 & 1;
  if (bits <= 16) return bits == 8 ? group[at] : ((u16 *)group)[at];
  return bits == 32 ? ((u32 *)group)[at] : ((u64 *)group)[at];
}

INLINE void put(u8 *group, int bits, u64 at, u64 value) {
  if (bits == 1) group[at / 8] = (group[at / 8] & ~(1 << at % 8)) | (value & 1) << at % 8;
  else if (bits == 8) group[at] = value;
  else if (bits == 16) ((u16 *)group)[at] = value;
  else if (bits == 32) ((u32 *)group)[at] = value;
  else ((u64 *)group)[at] = value;
}

INLINE int is_active(Run *run, u64 at) {
  return !run->is_masked || get(run->unit->registers, 1, at);
}

INLINE void set_integer(Hart *hart, Vectors *unit, int number, u64 value) {
  if (number) hart->registers[number] = value & ones(unit->xlen);
}

/* Returns 0 if the instruction is illegal. Only an access can be resumed, at `vstart`. */
static int begin(Run *run, Hart *hart, Step *step, int can_resume) {
  i64 *operands = step->operands;
  Vectors *unit = run->unit = (Vectors *)operands[UNIT_STATE];
  Shape *shape = run->shape = (Shape *)operands[SHAPE];
  int sew = run->sew = unit->vtype >> 3 & 3;
  if (!(operands[LEGAL] >> type_index(unit) & 1) || (unit->vstart && !can_resume)) return 0;
  if (shape->is_float && hart->frm > NEAREST_AWAY) return 0;
  run->hart = hart, run->step = step, run->vl = unit->vl, run->misses = 0;
  run->is_masked = operands[IS_MASKED];
  run->body = unit->vstart, run->tail = unit->vl;
  if (unit->is_harsh && run->is_masked)
    for (u64 at = 0; at < unit->bytes; at++)
      ((volatile u8 *)unit->registers)[32 * unit->bytes + at] = unit->registers[at];
  run->mode = shape->rounding == DYNAMIC ? hart->frm : shape->rounding;
  run->vd = unit->registers + operands[VD] * unit->bytes, run->vd_bits = shape->vd[sew];
  run->vs2 = unit->registers + operands[VS2] * unit->bytes, run->vs2_bits = shape->vs2[sew];
  run->vs1 = 0, run->vs1_bits = shape->vs1[sew];
  u64 scalar = operands[VS1];
  if (shape->source == FROM_VECTOR) run->vs1 = unit->registers + scalar * unit->bytes;
  if (shape->source == FROM_INTEGER) scalar = sign_extended(hart->registers[scalar], unit->xlen);
  Format format = shape->is_bfloat ? (Format){8, 7} : format_of(run->vs1_bits);
  if (shape->source == FROM_FLOAT) scalar = unboxed(format, hart->registers[32 + scalar]);
  run->scalar = scalar & ones(run->vs1_bits);
  return 1;
}

INLINE u64 second_source(Run *run, u64 at) {
  return run->vs1 ? get(run->vs1, run->vs1_bits, at) : run->scalar;
}

/* Sets every bit that the policy leaves free. The tail of a mask always is. */
static void fill_agnostic(Run *run) {
  Vectors *unit = run->unit;
  u64 result = run->shape->result, bits = run->vd_bits, count = 8 * unit->bytes / bits;
  u64 most = most_elements(unit, unit->vtype);
  if (result == TO_GROUP && count < most) count = most;
  if (result == TO_FIRST) run->tail = 1;
  u64 policy = run->step->operands[FORGETS] >> type_index(unit) & 1 ? ~0ull : unit->vtype;
  int fills_inactive = run->is_masked && policy & MASK_AGNOSTIC && result != TO_FIRST;
  int fills_tail = policy & TAIL_AGNOSTIC || result == TO_MASK;
  for (u64 field = 0; field < run->shape->fields; field++)
    for (u64 at = 0; at < count; at++) {
      int is_inactive = at >= run->body && !get(unit->registers + 32 * unit->bytes, 1, at);
      if (at < run->tail ? fills_inactive && is_inactive : fills_tail)
        put(run->vd, bits, field * count + at, ~0ull);
    }
}

/* Leaves in the step how long it took this time. */
static void finish(Run *run) {
  Shape *shape = run->shape;
  if (run->unit->is_harsh && shape->result && run->vl) fill_agnostic(run);
  u64 cycles = shape->by_group[type_index(run->unit)] + shape->by_element * run->vl;
  cycles += run->misses * run->hart->pipeline.data_cache.miss;
  run->step->busy = !cycles ? 1 : cycles < MOST_CYCLES ? cycles : MOST_CYCLES;
  run->step->latency = run->step->busy + shape->latency;
  run->unit->vstart = 0;
}

/* The body returns 0 to trap. */
#define WALK(name, can_resume)                                                                     \
  INLINE int name(Run *);                                                                          \
  Step *imugi_##name(Hart *hart, Step *step) {                                                     \
    Run run;                                                                                       \
    if (!begin(&run, hart, step, can_resume))                                                      \
      return stop(hart, step, ILLEGAL_INSTRUCTION, step->word);                                    \
    if (!name(&run)) return step;                                                                  \
    finish(&run);                                                                                  \
    return step[1].run(hart, step + 1);                                                            \
  }                                                                                                \
  INLINE int name(Run *run)
#define EACH_ACTIVE(at, first) for (u64 at = first; at < run->vl; at++) if (is_active(run, at))

Step *imugi_configure(Hart *hart, Step *step) {
  i64 *operands = step->operands;
  Vectors *unit = (Vectors *)operands[UNIT_STATE];
  int form = step->word >> 30;
  u64 type = form == 2 ? hart->registers[operands[VS2]] : operands[VS2], wanted = operands[VS1];
  if (form != 3) wanted = wanted ? hart->registers[wanted] : operands[VD] ? ~0ull : unit->vl;
  u64 sew = 8 << (type >> 3 & 7);
  int is_valid = type < 256 && (type & 7) != 4 && sew <= unit->widest &&
                 8 * sew <= unit->widest * group_eighths(type);
  int keeps_length = form != 3 && !operands[VS1] && !operands[VD];
  if (unit->is_harsh && keeps_length && is_valid) /* It may not change VLMAX. */
    is_valid = unit->vtype < 256 && most_elements(unit, unit->vtype) == most_elements(unit, type);
  u64 most = is_valid ? most_elements(unit, type) : 0;
  unit->vtype = is_valid ? type : 1ull << (unit->xlen - 1);
  unit->vl = wanted < most ? wanted : most, unit->vstart = 0;
  if (unit->is_harsh && most < wanted && wanted < 2 * most) unit->vl = (wanted + 1) / 2;
  set_integer(hart, unit, operands[VD], unit->vl);
  return step[1].run(hart, step + 1);
}

INLINE u64 computed(Run *run, u64 at, u64 vs1, u64 vd, u64 extra) {
  u64 vs2 = get(run->vs2, run->vs2_bits, at);
  return run->shape->compute[run->sew](run->hart, run->unit, run->mode, vs2, vs1, vd, extra);
}

WALK(each, 0) {
  EACH_ACTIVE(at, 0) {
    u64 extra = run->shape->extra == INDEX ? at : get(run->unit->registers, 1, at);
    u64 old = get(run->vd, run->vd_bits, at);
    put(run->vd, run->vd_bits, at, computed(run, at, second_source(run, at), old, extra));
  }
  return 1;
}

WALK(scan, 0) {
  u64 seen = 0;
  EACH_ACTIVE(at, 0) {
    put(run->vd, run->vd_bits, at, computed(run, at, 0, 0, seen));
    seen += get(run->vs2, 1, at);
  }
  return 1;
}

WALK(reduce, 0) {
  u64 total = second_source(run, 0);
  EACH_ACTIVE(at, 0) total = computed(run, at, total, 0, 0);
  if (run->vl) put(run->vd, run->vd_bits, 0, total);
  return 1;
}

WALK(count, 0) {
  u64 total = 0;
  EACH_ACTIVE(at, 0) total += get(run->vs2, 1, at);
  set_integer(run->hart, run->unit, run->step->operands[VD], total);
  return 1;
}

WALK(find_first, 0) {
  u64 at = 0;
  while (at < run->vl && !(is_active(run, at) && get(run->vs2, 1, at))) at++;
  set_integer(run->hart, run->unit, run->step->operands[VD], at < run->vl ? at : -1);
  return 1;
}

WALK(to_scalar, 0) {
  int number = run->step->operands[VD], bits = run->vs2_bits;
  u64 value = get(run->vs2, bits, 0);
  if (run->shape->is_float) run->hart->registers[32 + number] = boxed(format_of(bits), value);
  else set_integer(run->hart, run->unit, number, sign_extended(value, bits));
  return 1;
}

WALK(from_scalar, 0) {
  if (run->vl) put(run->vd, run->vd_bits, 0, run->scalar);
  return 1;
}

/* One past the end of the group is 0. */
INLINE void move(Run *run, u64 to, u64 from) {
  int is_inside = from < most_elements(run->unit, run->unit->vtype);
  put(run->vd, run->vd_bits, to, is_inside ? get(run->vs2, run->vs2_bits, from) : 0);
}

WALK(slide_up, 0) {
  run->body = run->scalar;
  EACH_ACTIVE(at, run->scalar) move(run, at, at - run->scalar);
  return 1;
}

WALK(slide_down, 0) {
  EACH_ACTIVE(at, 0) move(run, at, run->scalar >> 32 ? run->scalar : at + run->scalar);
  return 1;
}

INLINE int slide_one(Run *run, u64 gap, int way) {
  EACH_ACTIVE(at, 0) {
    if (at == gap) put(run->vd, run->vd_bits, at, run->scalar);
    else move(run, at, at + way);
  }
  return 1;
}

WALK(slide_one_up, 0) { return slide_one(run, 0, -1); }
WALK(slide_one_down, 0) { return slide_one(run, run->vl - 1, 1); }

WALK(gather, 0) {
  EACH_ACTIVE(at, 0) move(run, at, second_source(run, at));
  return 1;
}

WALK(compress, 0) {
  u64 kept = 0;
  EACH_ACTIVE(at, 0) if (second_source(run, at)) move(run, kept++, at);
  run->tail = kept;
  return 1;
}

WALK(copy_whole, 0) {
  volatile u32 *to = (u32 *)run->vd; /* Not a call of memmove. */
  for (u64 at = 0; at < run->shape->fields * run->unit->bytes / 4; at++)
    to[at] = get(run->vs2, 32, at);
  return 1;
}

WALK(element_groups, 0) {
  u64 size = run->shape->element_group, vd[8], vs2[8], vs1[8];
  if (run->vl % size || most_elements(run->unit, run->unit->vtype) < size)
    return !stop(run->hart, run->step, ILLEGAL_INSTRUCTION, run->step->word);
  for (u64 first = 0; first < run->vl; first += size) {
    for (u64 at = 0; at < size; at++) {
      vd[at] = get(run->vd, run->vd_bits, first + at), vs1[at] = second_source(run, first + at);
      vs2[at] = get(run->vs2, run->vs2_bits, run->shape->has_one_key ? at : first + at);
    }
    ((ElementGroup)run->shape->compute[run->sew])(vd, vs2, vs1, run->vd_bits);
    for (u64 at = 0; at < size; at++) put(run->vd, run->vd_bits, first + at, vd[at]);
  }
  return 1;
}

/* Loads or stores `count` segments. They lie `stride` bytes apart, or where `indices` say. */
static int transfer(Run *run, u64 count, int fields, u64 stride, u8 *indices) {
  Hart *hart = run->hart;
  Vectors *unit = run->unit;
  CacheState *cache = &hart->pipeline.data_cache;
  int bits = run->vd_bits, size = bits / 8, stores = run->shape->stores;
  u64 group = most_elements(unit, unit->vtype) * size;
  if (group < unit->bytes) group = unit->bytes;
  for (u64 at = unit->vstart; at < count; at++) {
    if (!is_active(run, at)) continue;
    u64 start = run->scalar + (indices ? get(indices, run->vs2_bits, at) : at * stride);
    for (int field = 0; field < fields; field++) {
      u64 address = (start + field * size) & ones(unit->xlen);
      u64 value = get(run->vd + field * group, bits, at);
      if (LIKELY(is_plain(hart, address, size, stores ? WRITABLE : READABLE))) {
        if (stores) put(hart->memory + address, bits, 0, value);
        else value = get(hart->memory + address, bits, 0);
      } else {
        if (!imugi_access(hart, stores ? STORE : LOAD, address, size, value))
          return unit->vstart = at, 0;
        value = hart->answer;
      }
      if (!stores) put(run->vd + field * group, bits, at, value);
      int fills = !stores || cache->write_allocate;
      if (cache->lines && !hits(cache, address, fills)) run->misses += fills;
    }
  }
  return 1;
}

INLINE int transfer_packed(Run *run) {
  return transfer(run, run->vl, run->shape->fields, run->shape->fields * run->vd_bits / 8, 0);
}

WALK(unit_stride, 1) { return transfer_packed(run); }

WALK(first_fault, 1) {
  if (transfer_packed(run)) return 1;
  if (run->unit->vstart) run->unit->vl = run->tail = run->unit->vstart;
  return run->unit->vstart != 0;
}

WALK(strided, 1) {
  u64 stride = run->hart->registers[run->step->operands[VS2]];
  return transfer(run, run->vl, run->shape->fields, stride, 0);
}

WALK(indexed, 1) { return transfer(run, run->vl, run->shape->fields, 0, run->vs2); }

WALK(mask_bytes, 1) {
  run->vd_bits = 8, run->tail = (run->vl + 7) / 8;
  return transfer(run, run->tail, 1, 1, 0);
}

WALK(whole_bytes, 1) {
  u64 size = run->vd_bits / 8;
  return transfer(run, run->shape->fields * run->unit->bytes / size, 1, size, 0);
}
