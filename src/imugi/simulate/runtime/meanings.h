/* What generated instructions are made of. A function that returns `int` gives 0 to trap. */

INLINE Step *stop(Hart *hart, Step *step, u64 cause, u64 value) {
  hart->cause = cause;
  hart->trap_value = value;
  return step;
}

/* An aligned access lies within one page. */
INLINE int is_plain(Hart *hart, u64 address, int size, int permission) {
  return address < hart->memory_size && !(address & (size - 1)) &&
         hart->permissions[address >> PAGE_BITS] & permission;
}

INLINE int load(Hart *hart, Step *step, u64 address, int size, u64 *value) {
  step->address = address;
  if (LIKELY(is_plain(hart, address, size, READABLE))) {
    *value = 0;
    __builtin_memcpy(value, hart->memory + address, size);
    return 1;
  }
  int is_done = imugi_access(hart, LOAD, address, size, 0);
  *value = hart->answer;
  return is_done;
}

INLINE int store(Hart *hart, Step *step, u64 address, int size, u64 value) {
  step->address = address;
  if (!LIKELY(is_plain(hart, address, size, WRITABLE)))
    return imugi_access(hart, STORE, address, size, value);
  __builtin_memcpy(hart->memory + address, &value, size);
  return 1;
}

INLINE i64 sign_extended(u64 word, int width) {
  return (i64)(word << (64 - width)) >> (64 - width);
}

INLINE u64 bit_length(u64 word) { return word ? 64 - __builtin_clzll(word) : 0; }

/* Not the built-in one, which may call a library. */
INLINE u64 count_ones(u64 word) {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

INLINE u64 reversed(u64 word, int width, int group) {
  word = __builtin_bswap64(word);
  if (group == 1) {
    word = (word >> 4 & 0x0f0f0f0f0f0f0f0f) | (word & 0x0f0f0f0f0f0f0f0f) << 4;
    word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
    word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
  }
  return word >> (64 - width);
}

INLINE u128 carryless_product(u64 left, u64 right) {
  u128 product = 0;
  for (; right; right &= right - 1) product ^= (u128)left << __builtin_ctzll(right);
  return product;
}
