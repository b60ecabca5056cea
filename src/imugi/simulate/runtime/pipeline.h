/* Counts the cycles of a block that has just run, on the core of `cores/model.py`.

   Following each instruction through the pipeline takes longer than running it. But the result
   depends only on the block, on its outcome (`outcome.h`), and on the backlog that earlier blocks
   left. So each such passage is worked out once, and then looked up.

   With a load's latency at 3, a block that ends `lw a0, 0(a1); bnez a2, next` leaves the backlog
   "a0, for 1 more cycle". If `next` starts by reading a0, its passage from that backlog is a cycle
   longer than its passage from the empty one.

   Every move of `now` is tallied against an instruction, so a profile adds up to the total. */

/* The resources: registers, eight copies of each unit, classes that must keep a gap, and the last
   two stores, until they reach the cache. */
enum { UNITS = 256, GAPS = UNITS + 64 * 8, RECENT_STORES = GAPS + 32 };
enum { RESOURCES = RECENT_STORES + 2, NO_REGISTER = 255, STORE_DELAY = 3 };

/* Here a claim's `cycles` counts from the start of the block, as `now` does. */
typedef struct { Hart *hart; Step *step; u32 now, issued; Claim claims[RESOURCES]; } Schedule;

static void tally(Schedule *schedule, u32 reason, u64 other, u64 amount) {
  Hart *hart = schedule->hart;
  Step *step = schedule->step;
  if (hart->tallies)
    hart->tallies[hart->tally_count++] = (Tally){step->pc, other, amount, step->word, reason};
}

static void wait_until(Schedule *schedule, i64 cycle, u32 reason, u64 other) {
  if (cycle <= schedule->now) return;
  tally(schedule, reason, other, cycle - schedule->now);
  schedule->now = cycle, schedule->issued = 0;
}

static void wait_for(Schedule *schedule, u32 cycles, u32 reason) {
  wait_until(schedule, schedule->now + cycles, reason, 0);
}

static void wait_for_operands(Schedule *schedule, Pipeline *core, Step *step) {
  i64 latest = 0;
  u64 awaited = 0;
  for (int each = 0; each < 4; each++) {
    Claim *claim = schedule->claims + step->reads[each];
    i64 ready = (i64)claim->cycles - core->bypasses[claim->kind * 32 + step->kind];
    if (ready > latest) latest = ready, awaited = claim->producer;
  }
  wait_until(schedule, latest, OPERAND, awaited);
}

static void issue(Schedule *schedule, Pipeline *core, Step *step) {
  Claim *claims = schedule->claims, *stores = claims + RECENT_STORES;
  schedule->step = step;
  tally(schedule, EXECUTED, 0, 1);
  if (step->events & MISSES_FETCH) wait_for(schedule, core->instruction_cache.miss, FETCH_MISS);
  wait_for_operands(schedule, core, step);
  wait_until(schedule, claims[GAPS + step->kind].cycles, GAP, 0);
  Claim *copies = claims + UNITS + step->unit * 8, *unit = copies;
  for (u32 each = 1; each < core->copies[step->unit]; each++)
    if (copies[each].cycles < unit->cycles) unit = copies + each;
  wait_until(schedule, unit->cycles, UNIT, step->unit);
  if (step->events & MISSES_DATA) wait_for(schedule, core->data_cache.miss, DATA_MISS);
  if ((step->events & READS_LAST_STORE && stores[0].cycles > schedule->now) ||
      (step->events & READS_STORE_BEFORE && stores[1].cycles > schedule->now))
    wait_for(schedule, core->store_to_load, STORE_TO_LOAD);

  u32 now = schedule->now;
  unit->cycles = now + step->busy;
  for (int each = 0; each < 2; each++)
    if (step->writes[each] != NO_REGISTER)
      claims[step->writes[each]] = (Claim){step->pc, 0, step->kind, now + step->latency};
  for (u32 kind = 0; kind < core->kind_count; kind++) {
    u32 earliest = now + core->gaps[step->kind * 32 + kind];
    if (earliest > claims[GAPS + kind].cycles) claims[GAPS + kind].cycles = earliest;
  }
  if (step->checks & STORES) stores[1] = stores[0], stores[0].cycles = now + STORE_DELAY;
  if (++schedule->issued == core->width || step->holds > 1) wait_for(schedule, 1, ISSUE);
  wait_for(schedule, step->holds - 1, BLOCKING);
}

static void leave_block(Schedule *schedule, Pipeline *core, u64 outcome) {
  int control = schedule->step->control;
  if (control && control != RETURNS) tally(schedule, JUMPED, schedule->hart->pc, 1);
  if ((outcome & (IS_TAKEN | IS_FORESEEN)) == IS_FORESEEN) return;
  if (schedule->issued) wait_for(schedule, 1, ISSUE); /* What follows is fetched later. */
  if (outcome & IS_FORESEEN) wait_for(schedule, core->taken_branch, TAKEN);
  else if (control == BRANCHES) wait_for(schedule, core->mispredict, MISPREDICTED);
  else wait_for(schedule, core->indirect_jump, MISPREDICTED);
}

static void resume(Schedule *schedule, Hart *hart) {
  Backlog *backlog = hart->pipeline.backlog;
  schedule->hart = hart, schedule->now = 0, schedule->issued = backlog ? backlog->issued : 0;
  for (int each = 0; each < RESOURCES; each++) { /* Not a call of memset. */
    volatile Claim *claim = schedule->claims + each;
    claim->producer = 0, claim->kind = 0, claim->cycles = 0;
  }
  for (u32 each = 0; backlog && each < backlog->count; each++)
    schedule->claims[backlog->claims[each].resource] = backlog->claims[each];
}

static int are_equal(Backlog *left, Backlog *right) {
  if (left->count != right->count || left->issued != right->issued) return 0;
  for (Claim *a = left->claims, *b = right->claims; a < left->claims + left->count; a++, b++)
    if (a->resource != b->resource || a->cycles != b->cycles || a->producer != b->producer)
      return 0;
  return 1;
}

static Backlog *backlog_of(Schedule *schedule) {
  Hart *hart = schedule->hart;
  Backlog *made = (Backlog *)hart->arena_free; /* It is kept only if it is new. */
  u64 hash = made->issued = schedule->issued;
  made->count = 0;
  for (u32 resource = 0; resource < RESOURCES; resource++) {
    Claim claim = schedule->claims[resource];
    if (claim.cycles <= schedule->now) continue;
    claim.cycles -= schedule->now, claim.resource = resource;
    made->claims[made->count++] = claim;
    hash = mixed(mixed(hash, claim.producer), (u64)claim.cycles << 16 | resource);
  }
  Backlog **first = tables(hart)->backlogs + bucket(hash);
  for (Backlog *known = *first; known; known = known->next)
    if (are_equal(known, made)) return known;
  made->next = *first;
  return *first = allocated(hart, sizeof *made + made->count * sizeof(Claim));
}

__attribute__((noinline))
static Passage *new_passage(Hart *hart, Block *block, u64 count, u64 outcome) {
  Pipeline *core = &hart->pipeline;
  Schedule schedule;
  u32 first_tally = hart->tally_count;
  resume(&schedule, hart);
  for (u64 at = 0; at < count; at++) issue(&schedule, core, block->steps + at);
  leave_block(&schedule, core, outcome);
  Backlog *after = backlog_of(&schedule);
  Passage *made = allocated(hart, sizeof *made);
  *made = (Passage){0, block, core->backlog, after, outcome, schedule.now, 0,
                    first_tally, hart->tally_count};
  return made;
}

INLINE void count_cycles(Hart *hart, Block *block, u64 count) {
  Backlog *before = hart->pipeline.backlog;
  u64 outcome = outcome_of(hart, block, count);
  Passage **first = tables(hart)->passages + bucket(mixed((u64)before, (u64)block + outcome));
  Passage *passage = *first;
  while (passage &&
         (passage->block != block || passage->before != before || passage->outcome != outcome))
    passage = passage->next;
  if (!LIKELY(passage)) {
    passage = new_passage(hart, block, count, outcome);
    passage->next = *first;
    *first = passage;
    if (!has_room(hart)) hart->instruction_limit = 0;
  }
  passage->times++;
  hart->cycles += passage->cycles;
  hart->pipeline.backlog = passage->after;
}

/* Empties the arena but for the backlog. Each tally, which was for one passage, is then for all. */
void imugi_forget(Hart *hart) {
  Schedule schedule;
  resume(&schedule, hart);
  for (int each = 0; hart->arena_free && each < BUCKETS; each++) {
    volatile Tables *all = tables(hart);
    for (Passage *passage = all->passages[each]; passage; passage = passage->next)
      for (u32 at = passage->first_tally; at < passage->end_tally; at++)
        hart->tallies[at].amount *= passage->times;
    all->blocks[each] = 0, all->backlogs[each] = 0, all->passages[each] = 0;
  }
  hart->arena_free = hart->arena + sizeof(Tables);
  hart->pipeline.backlog = backlog_of(&schedule);
}
