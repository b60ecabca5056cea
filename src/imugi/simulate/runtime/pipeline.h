/* Counts the cycles of instructions that have just run, on the core of `cores/model.py`.

   `now` is the first cycle in which the next instruction might issue. Each reason to wait moves it
   on, and when profiling, every move is tallied against an instruction, so the tallies add up to
   the total. */

/* The run loop is compiled once for each of these that it needs, so that the tests vanish. */
enum { COUNTS_CYCLES = 1, IS_INTRICATE = 2, PROFILES = 4 };
enum { PREDICTOR_MASK = 16383 };

static void tally(Hart *hart, Step *step, u32 reason, u64 other, u64 amount) {
  Tally **link = &step->tallies;
  while (*link && ((*link)->reason != reason || (*link)->other != other)) link = &(*link)->next;
  if (!*link) {
    *link = hart->tallies + hart->tally_count++;
    **link = (Tally){step->pc, other, 0, step->word, reason, 0};
  }
  (*link)->amount += amount;
}

/* Puts the line first in its set if it is there or `fills`. */
INLINE int hits(CacheState *cache, u64 address, int fills) {
  u64 line = address >> cache->line_bits, *set = cache->lines + (line & cache->set_mask) * cache->ways;
  if (LIKELY(set[0] == line + 1)) return 1;
  u32 way = 0;
  while (way + 1 < cache->ways && set[way] != line + 1) way++;
  int is_hit = set[way] == line + 1;
  if (is_hit || fills) {
    for (; way; way--) ((volatile u64 *)set)[way] = set[way - 1]; /* Not a call of memmove. */
    set[0] = line + 1;
  }
  return is_hit;
}

/* A store issued in one of the last two cycles has not reached the cache yet. */
INLINE int meets_store(Pipeline *core, Step *step, u64 now) {
  for (int each = 0; each < 2; each++)
    if (now - core->store_time[each] <= 2 && step->address < core->store_end[each] &&
        step->address + step->access_size > core->store_start[each])
      return 1;
  return 0;
}

INLINE void note_store(Pipeline *core, Step *step, u64 now) {
  int older = core->store_time[0] > core->store_time[1];
  core->store_time[older] = now;
  core->store_start[older] = step->address;
  core->store_end[older] = step->address + step->access_size;
}

/* Trains the predictor, and says whether the jump to `target` was foreseen. */
INLINE int is_predicted(Pipeline *core, Step *step, u64 target, int is_taken) {
  u64 slot = step->pc / 2 & PREDICTOR_MASK;
  if (step->control == JUMPS) return 1;
  if (step->control == BRANCHES) {
    if (core->predictor != DYNAMIC_PREDICTOR) /* A branch's `address` is its target. */
      return is_taken == (core->predictor == STATIC_PREDICTOR && step->address <= step->pc);
    u8 counter = core->counters[slot];
    core->counters[slot] += (is_taken & (counter < 3)) - (!is_taken & (counter > 0));
    return is_taken == (counter >= 2);
  }
  if (core->predictor != DYNAMIC_PREDICTOR) return 0;
  u64 foreseen = step->control == RETURNS ? target : core->targets[slot];
  core->targets[slot] = target;
  return foreseen == target;
}

#define WAIT_UNTIL(cycle, reason, other)                                     \
  do {                                                                       \
    u64 until = (cycle);                                                     \
    if (until > now) {                                                       \
      if (mode & PROFILES) tally(hart, step, reason, other, until - now);    \
      now = until, slots = 0;                                                \
    }                                                                        \
  } while (0)

INLINE u64 later(u64 first, u64 second) { return first > second ? first : second; }

INLINE void count_cycles(Hart *hart, Step *step, Step *end, int mode) {
  Pipeline *core = &hart->pipeline;
  u64 now = hart->cycles, *ready = core->ready;
  u32 slots = core->slots_used, width = mode & IS_INTRICATE ? core->width : 1;
  for (; step < end; step++) {
    u8 checks = step->checks, *reads = step->reads;
    if (checks & STARTS_LINE && !hits(&core->instruction_cache, step->pc + step->size - 1, 1))
      WAIT_UNTIL(now + core->instruction_cache.miss, FETCH_MISS, 0);

    u64 latest = later(later(ready[reads[0]], ready[reads[1]]), later(ready[reads[2]], ready[reads[3]]));
    if (!(mode & IS_INTRICATE)) {
      now = later(now, latest);
    } else if (latest > now) {
      u64 awaited = 0;
      latest = 0;
      for (u8 *read = reads; read < reads + 4 && *read; read++) {
        u64 saved = core->bypasses[core->producer_kind[*read] * 32 + step->kind];
        if (ready[*read] > latest + saved) latest = ready[*read] - saved, awaited = core->producer[*read];
      }
      WAIT_UNTIL(latest, OPERAND, awaited);
    }

    if (checks & ~STARTS_LINE) {
      if (checks & KEEPS_GAP)
        for (u32 kind = 0; kind < core->kind_count; kind++)
          WAIT_UNTIL(core->last_issue[kind] + core->gaps[kind * 32 + step->kind], GAP, 0);
      if (checks & CONTENDS) {
        u64 *copies = core->unit_free + step->unit * 8, *first = copies;
        for (u32 each = 1; each < core->copies[step->unit]; each++)
          if (copies[each] < *first) first = copies + each;
        WAIT_UNTIL(*first, UNIT, step->unit);
        *first = now + step->busy;
      }
      if (checks & (LOADS | STORES)) {
        CacheState *cache = &core->data_cache;
        int fills = checks & LOADS || cache->write_allocate;
        if (cache->lines && !hits(cache, step->address, fills) && fills)
          WAIT_UNTIL(now + cache->miss, DATA_MISS, 0);
        if (checks & LOADS && meets_store(core, step, now))
          WAIT_UNTIL(now + core->store_to_load, STORE_TO_LOAD, 0);
        if (checks & STORES) note_store(core, step, now);
      }
    }

    core->last_issue[step->kind] = now;
    ready[step->writes[0]] = ready[step->writes[1]] = now + step->latency;
    if (!(mode & IS_INTRICATE)) {
      now += step->holds;
      continue;
    }
    for (u8 *written = step->writes; written < step->writes + 2; written++)
      core->producer_kind[*written] = step->kind, core->producer[*written] = step->pc;
    if (++slots == width || step->holds > 1) WAIT_UNTIL(now + 1, ISSUE, 0);
    WAIT_UNTIL(now + step->holds - 1, BLOCKING, 0);
  }

  if ((--step)->control) {
    int is_taken = step->control != BRANCHES || hart->pc != step->pc + step->size;
    int is_right = is_predicted(core, step, hart->pc, is_taken);
    /* What follows a jump is fetched in another cycle. */
    if (mode & IS_INTRICATE && slots && (is_taken || !is_right)) WAIT_UNTIL(now + 1, ISSUE, 0);
    u32 miss = step->control == BRANCHES ? core->mispredict : core->indirect_jump;
    u32 penalty = is_right ? is_taken * core->taken_branch : miss;
    if (mode & PROFILES && penalty) tally(hart, step, is_right ? TAKEN : MISPREDICTED, 0, penalty);
    now += penalty;
  }
  hart->cycles = now;
  core->slots_used = slots;
}
