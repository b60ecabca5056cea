/* What the run loop remembers. It is all forgotten at once, when code changes or room runs out. */

typedef struct Block Block;
struct Block {
  Block *next; /* With the same hash, as in the other two. */
  u64 start, end;
  u32 count, first_check;
  Step steps[];
};

/* A resource that is not free for `cycles` more, because of the instruction at `producer`. */
typedef struct { u64 producer; u16 resource, kind; u32 cycles; } Claim;

/* All that is still under way in the pipeline. Equal backlogs are one object. */
struct Backlog {
  Backlog *next;
  u32 issued, count; /* The instructions that have issued in this cycle; the claims. */
  Claim claims[];
};

/* One way through a block: from which backlog, with what `outcome`, and to which backlog. */
typedef struct Passage Passage;
struct Passage {
  Passage *next;
  Block *block;
  Backlog *before, *after;
  u64 outcome, cycles, times;
  u32 first_tally, end_tally;
};

enum { BUCKET_BITS = 14, BUCKETS = 1 << BUCKET_BITS };
typedef struct {
  Block *blocks[BUCKETS];
  Backlog *backlogs[BUCKETS];
  Passage *passages[BUCKETS];
} Tables;

INLINE Tables *tables(Hart *hart) { return (Tables *)hart->arena; }
INLINE u64 mixed(u64 hash, u64 more) {
  return ((hash << 23 | hash >> 41) ^ more) * 0x9e3779b97f4a7c15;
}
INLINE u64 bucket(u64 hash) { return hash >> (64 - BUCKET_BITS); }

INLINE void *allocated(Hart *hart, u64 size) {
  hart->arena_free += size;
  return hart->arena_free - size;
}

/* For one more block, passage and backlog of the greatest size. */
INLINE int has_room(Hart *hart) {
  int has_tallies = !hart->tallies || hart->tally_count + 2048 <= hart->tally_capacity;
  return has_tallies && hart->arena_end - hart->arena_free >= 1 << 16;
}
