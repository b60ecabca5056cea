/* The state that the run loop, the generated instructions and Python share.

   Python reads the structures below from this text, so each member is `type name;` or
   `type name[number];`, and several names may share a type. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;
typedef unsigned __int128 u128;

typedef struct Hart Hart;
typedef struct Step Step;
typedef struct Tally Tally;
typedef struct Backlog Backlog;
/* Carries out a step and those after it. It returns the one that trapped or raised an event. */
typedef Step *(*Handler)(Hart *, Step *);
/* Python's part of an access or a CSR. It leaves a result in `answer`, and returns 0 to trap. */
typedef int (*Service)(int request, u64 address, int size, u64 value);

enum { PAGE_BITS = 12, READABLE = 1, WRITABLE = 2 };
enum { LOAD = 0, STORE = 1, READ_CSR = 2, WRITE_CSR = 3 };
/* Why a run stopped. Numbers below 64 are RISC-V's exceptions. */
enum { ILLEGAL_INSTRUCTION = 2, MISALIGNED_LOAD = 4, MISALIGNED_STORE = 6, ECALL = 8 };
enum { TRAP_RETURN = 64, WAIT = 65, FENCE_INSTRUCTIONS = 66 };
enum { UNDECODED = 67, PAUSED = 68, OUT_OF_ROOM = 69 };
/* How a step may leave its block. */
enum { FALLS = 0, BRANCHES = 1, JUMPS = 2, RETURNS = 3, JUMPS_INDIRECTLY = 4 };
/* What the caches must see of a step; and whether its handler sets `busy` each time. */
enum { LOADS = 1, STORES = 2, STARTS_LINE = 4, VARIES = 8 };
/* What a tally counts: events, and from ISSUE on, cycles. */
enum { EXECUTED = 0, JUMPED = 1, ISSUE = 2, OPERAND = 3, UNIT = 4, GAP = 5, BLOCKING = 6 };
enum { TAKEN = 7, MISPREDICTED = 8, FETCH_MISS = 9, DATA_MISS = 10, STORE_TO_LOAD = 11 };
enum { NO_PREDICTOR = 0, STATIC_PREDICTOR = 1, DYNAMIC_PREDICTOR = 2 };

/* A decoded instruction. Python fills in what depends on its word alone. */
struct Step {
  Handler run;
  u8 reads[4], writes[2];
  u8 kind, unit, checks, control, size, access_size;
  u16 latency, holds, busy;
  u8 events, to_next_check; /* What the caches made of it; how many steps on they look next. */
  u32 word;
  i64 operands[8];
  u64 pc, address;
};

/* `other` is the target of a jump, or the instruction that a stall waited for. */
struct Tally {
  u64 pc, other, amount;
  u32 word, reason;
};

typedef struct CacheState CacheState;
struct CacheState {
  u64 *lines; /* Each set's, most recently used first, as their number plus one. 0 if no cache. */
  u32 line_bits, set_mask, ways, miss, write_allocate;
};

typedef struct Pipeline Pipeline;
struct Pipeline {
  u32 width, predictor, taken_branch, mispredict, indirect_jump, store_to_load, kind_count;
  CacheState instruction_cache, data_cache;
  u8 copies[64];
  u8 bypasses[1024], gaps[1024]; /* By the earlier class times 32, plus the later. */
  u64 store_start[2], store_end[2]; /* The bytes of the last store, and of the one before. */
  u8 counters[16384];
  u64 targets[16384];
  Backlog *backlog;
};

struct Hart {
  u64 registers[256]; /* The integer ones, the float ones, and from 64 on, declared state. */
  u64 pc, instructions, cycles;
  u64 instruction_limit, cycle_limit;
  u64 cause, trap_value, answer, reservation;
  u32 fflags, frm;
  u32 loop_count;
  u8 loops[12]; /* Which registers hold the start, the end and the count of each hardware loop. */
  u8 *memory, *permissions; /* The whole address space, and a byte for each page of it. */
  u64 memory_size;
  Service service;
  u8 *arena, *arena_end, *arena_free; /* Hash tables, and then the blocks and passages in them. */
  Tally *tallies;
  u64 tally_count, tally_capacity;
  Pipeline pipeline;
};

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(truth) __builtin_expect(!!(truth), 1)

__attribute__((cold)) int imugi_access(Hart *, int request, u64 address, int size, u64 value);
int imugi_csr(Hart *, int request, u64 number, u64 value);
