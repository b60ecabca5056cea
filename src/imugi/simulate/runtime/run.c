/* The run loop. Python decodes a block of instructions once; this finds it and runs it.

   Each step's handler ends by calling the next one's, which the compiler turns into a jump. The
   step after the last only returns. Everything rare goes back to Python. */

INLINE Block **blocks_near(Hart *hart, u64 pc) { return tables(hart)->blocks + pc / 2 % BUCKETS; }

static Step *leave(Hart *hart, Step *step) { return 0; }

/* Makes a block of the steps at `hart->pc`. */
void imugi_add_block(Hart *hart, const Step *steps, int count) {
  Block *block = allocated(hart, sizeof *block + (count + 1) * sizeof(Step));
  CacheState *cache = &hart->pipeline.instruction_cache;
  u64 pc = hart->pc;
  for (int each = 0; each < count; each++) {
    Step *step = block->steps + each;
    *step = steps[each];
    step->pc = pc;
    pc += step->size;
    if (cache->lines && (!each || ((step->pc - 1) ^ (pc - 1)) >> cache->line_bits))
      step->checks |= STARTS_LINE;
  }
  block->steps[count].run = leave;
  block->start = hart->pc, block->end = pc, block->count = block->first_check = count;
  for (int each = count; each--;) {
    block->steps[each].to_next_check = block->first_check - each;
    if (block->steps[each].checks) block->first_check = each;
  }
  block->next = *blocks_near(hart, hart->pc);
  *blocks_near(hart, hart->pc) = block;
}

/* An access that is misaligned, or not to plain memory. */
int imugi_access(Hart *hart, int request, u64 address, int size, u64 value) {
  u64 last = address + size - 1;
  u8 *pages = hart->permissions;
  int permission = request == LOAD ? READABLE : WRITABLE;
  if (address >= hart->memory_size || last >= hart->memory_size ||
      !(pages[address >> PAGE_BITS] & pages[last >> PAGE_BITS] & permission))
    return hart->service(request, address, size, value & ~0ull >> (64 - 8 * size));
  hart->answer = 0;
  for (int byte = 0; byte < size; byte++) {
    if (request == STORE) hart->memory[address + byte] = value >> 8 * byte;
    else hart->answer |= (u64)hart->memory[address + byte] << 8 * byte;
  }
  return 1;
}

/* How many of the block's steps may run before an active hardware loop ends. */
static u64 steps_in_loops(Hart *hart, Block *block, u64 allowed) {
  for (u8 *loop = hart->loops; loop < hart->loops + 3 * hart->loop_count; loop += 3) {
    u64 end = hart->registers[loop[1]];
    if (!hart->registers[loop[2]] || end <= block->start || end >= block->end) continue;
    for (u64 each = 1; each < block->count && each < allowed; each++)
      if (block->steps[each].pc == end) allowed = each;
  }
  return allowed;
}

/* Control has fallen through to `pc`. An inner loop that is done leaves it to the next. */
static void repeat_loops(Hart *hart) {
  for (u8 *loop = hart->loops; loop < hart->loops + 3 * hart->loop_count; loop += 3) {
    u64 *count = hart->registers + loop[2];
    if (*count && hart->registers[loop[1]] == hart->pc && --*count) {
      hart->pc = hart->registers[loop[0]];
      return;
    }
  }
}

INLINE int run_blocks(Hart *hart, int is_timed) {
  while (hart->instructions < hart->instruction_limit) {
    if (is_timed && hart->cycles >= hart->cycle_limit) break;
    Block *block = *blocks_near(hart, hart->pc);
    while (block && block->start != hart->pc) block = block->next;
    if (!block) return UNDECODED;

    Step *first = block->steps, *end = first + block->count, *stopped;
    u64 allowed = hart->instruction_limit - hart->instructions, count = block->count;
    if (!LIKELY(!hart->loop_count)) allowed = steps_in_loops(hart, block, allowed);
    if (LIKELY(count <= allowed)) {
      hart->pc = block->end; /* Unless the last step jumps. */
      stopped = first->run(hart, first);
    } else {
      end = first + (count = allowed);
      Handler kept = end->run;
      end->run = leave;
      hart->pc = end->pc;
      stopped = first->run(hart, first);
      end->run = kept;
    }
    if (!LIKELY(!stopped)) {
      int is_event = hart->cause >= TRAP_RETURN;
      end = stopped + (is_event || hart->cause == ECALL);
      count = end - first;
      hart->pc = stopped->pc + (is_event ? stopped->size : 0);
    }

    hart->instructions += count;
    if (is_timed && count) count_cycles(hart, block, count);
    if (!LIKELY(!hart->loop_count) && (!stopped || hart->cause > TRAP_RETURN))
      if (hart->pc == end[-1].pc + end[-1].size) repeat_loops(hart);
    if (stopped) return hart->cause;
  }
  return PAUSED;
}

/* Returns why it stopped. */
int imugi_run(Hart *hart) {
  if (!has_room(hart)) return OUT_OF_ROOM;
  return hart->pipeline.width ? run_blocks(hart, 1) : run_blocks(hart, 0);
}

/* The float CSRs are here because mathematical functions use them all the time. */
int imugi_csr(Hart *hart, int request, u64 number, u64 value) {
  enum { FFLAGS = 1, FRM = 2, FCSR = 3 };
  if (!number || number > FCSR) return hart->service(request, number, 0, value);
  u64 whole = hart->frm << 5 | hart->fflags;
  hart->answer = number == FFLAGS ? hart->fflags : number == FRM ? hart->frm : whole;
  if (request == WRITE_CSR && number & FFLAGS) hart->fflags = value & 31;
  if (request == WRITE_CSR && number & FRM) hart->frm = (number == FCSR ? value >> 5 : value) & 7;
  return 1;
}
