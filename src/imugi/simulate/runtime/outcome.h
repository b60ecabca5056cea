/* The part of a block's timing that depends on data: what caches and the predictor make of it. */

/* A step's events. The last two say which earlier stores a load reads from. */
enum { MISSES_FETCH = 1, MISSES_DATA = 2, READS_LAST_STORE = 4, READS_STORE_BEFORE = 8 };
/* The lowest bits of an outcome. */
enum { IS_TAKEN = 1, IS_FORESEEN = 2 };
enum { PREDICTOR_MASK = 16383 };

/* Puts the line first in its set if it is there or `fills`. */
INLINE int hits(CacheState *cache, u64 address, int fills) {
  u64 line = (address >> cache->line_bits) + 1;
  u64 *set = cache->lines + (line & cache->set_mask) * cache->ways;
  if (LIKELY(set[0] == line)) return 1;
  u32 way = 0;
  while (way + 1 < cache->ways && set[way] != line) way++;
  int is_hit = set[way] == line;
  if (is_hit || fills) {
    for (; way; way--) ((volatile u64 *)set)[way] = set[way - 1]; /* Not a call of memmove. */
    set[0] = line;
  }
  return is_hit;
}

INLINE int events_of(Pipeline *core, Step *step) {
  int events = 0, checks = step->checks;
  if (checks & STARTS_LINE && !hits(&core->instruction_cache, step->pc + step->size - 1, 1))
    events = MISSES_FETCH;
  if (!(checks & (LOADS | STORES))) return events;
  u64 start = step->address, end = start + step->access_size;
  int fills = checks & LOADS || core->data_cache.write_allocate;
  if (core->data_cache.lines && !hits(&core->data_cache, start, fills) && fills)
    events |= MISSES_DATA;
  for (int age = 0; checks & LOADS && age < 2; age++)
    if (start < core->store_end[age] && end > core->store_start[age])
      events |= READS_LAST_STORE << age;
  if (checks & STORES) {
    core->store_start[1] = core->store_start[0], core->store_start[0] = start;
    core->store_end[1] = core->store_end[0], core->store_end[0] = end;
  }
  return events;
}

/* Trains the predictor, and says whether it foresaw the jump to `target`. */
INLINE int is_foreseen(Pipeline *core, Step *step, u64 target, int is_taken) {
  u64 slot = step->pc / 2 & PREDICTOR_MASK;
  if (step->control == BRANCHES) {
    if (core->predictor != DYNAMIC_PREDICTOR) /* A branch's `address` is its target. */
      return is_taken == (core->predictor == STATIC_PREDICTOR && step->address <= step->pc);
    u8 counter = core->counters[slot];
    core->counters[slot] += (is_taken & (counter < 3)) - (!is_taken & (counter > 0));
    return is_taken == (counter >= 2);
  }
  if (step->control == JUMPS) return 1;
  if (core->predictor != DYNAMIC_PREDICTOR) return 0;
  u64 foreseen = step->control == RETURNS ? target : core->targets[slot];
  core->targets[slot] = target;
  return foreseen == target;
}

/* Sets the events of the `count` steps that have just run, and sums up all that in a hash. */
INLINE u64 outcome_of(Hart *hart, Block *block, u64 count) {
  Pipeline *core = &hart->pipeline;
  u64 hash = mixed(0, count);
  for (u64 at = block->first_check; at < count; at += block->steps[at].to_next_check) {
    Step *step = block->steps + at;
    hash = mixed(hash, (step->events = events_of(core, step)) | step->busy << 8);
  }
  Step *last = block->steps + count - 1;
  if (!last->control) return hash << 2 | IS_FORESEEN;
  if (hart->tallies && last->control == JUMPS_INDIRECTLY) hash = mixed(hash, hart->pc);
  int is_taken = (last->control != BRANCHES) | (hart->pc != block->end);
  return hash << 2 | is_foreseen(core, last, hart->pc, is_taken) * IS_FORESEEN | is_taken;
}
