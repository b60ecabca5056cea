/* The steps of AES, GHASH, SHA-2, SM3 and SM4. Each takes one group of elements from each operand,
   and leaves its result in `vd`. An immediate is in every element of `vs1`.
   `vector_elements.py` puts the tables before this file. */

#define STEP(name) void name(u64 *vd, const u64 *vs2, const u64 *vs1, int bits)

INLINE u32 left(u32 word, int by) { return word << (by & 31) | word >> (-by & 31); }

static u32 substituted(const u8 *box, u32 word) {
  u32 made = 0;
  for (int at = 0; at < 32; at += 8) made |= (u32)box[word >> at & 255] << at;
  return made;
}

/* AES. An element is a column of the state, and its bytes are the rows. */

static void shift_and_substitute(u64 *state, const u8 *box, int way) {
  u32 columns[4];
  for (int at = 0; at < 4; at++) columns[at] = substituted(box, state[at]);
  for (int at = 0; at < 4; at++) {
    state[at] = 0;
    for (int row = 0; row < 4; row++) state[at] |= columns[(at + way * row) & 3] & 255u << 8 * row;
  }
}

static void mix_columns(u64 *state, const u32 *products) {
  for (int at = 0; at < 4; at++) {
    u32 mixed = 0;
    for (int row = 0; row < 32; row += 8) mixed ^= left(products[state[at] >> row & 255], row);
    state[at] = mixed;
  }
}

STEP(aes_add_key) {
  for (int at = 0; at < 4; at++) vd[at] ^= vs2[at];
}

STEP(aes_encrypt_final) { shift_and_substitute(vd, AES_BOX, 1), aes_add_key(vd, vs2, 0, 0); }
STEP(aes_decrypt_final) { shift_and_substitute(vd, AES_BACK, -1), aes_add_key(vd, vs2, 0, 0); }
STEP(aes_decrypt_middle) { aes_decrypt_final(vd, vs2, 0, 0), mix_columns(vd, AES_UNMIX); }

STEP(aes_encrypt_middle) {
  shift_and_substitute(vd, AES_BOX, 1), mix_columns(vd, AES_MIX), aes_add_key(vd, vs2, 0, 0);
}

static void next_key(u64 *key, const u64 *older, u32 word) {
  for (int at = 0; at < 4; at++) key[at] = word ^= older[at];
}

/* A number that is no round's has its bit 3 inverted. */
INLINE int round_of(u64 number, int least, int most) {
  return (number &= 15) < least || number > most ? number ^ 8 : number;
}

STEP(aes128_key) {
  next_key(vd, vs2, substituted(AES_BOX, left(vs2[3], 24)) ^ AES_ROUNDS[round_of(*vs1, 1, 10) - 1]);
}

STEP(aes256_key) {
  int round = round_of(*vs1, 2, 14);
  u32 word = substituted(AES_BOX, vs2[3]);
  next_key(vd, vd, round & 1 ? word : left(word, 24) ^ AES_ROUNDS[round / 2 - 1]);
}

/* GHASH. It counts the bits of each byte from the top. */

static u128 polynomial(const u64 *group) {
  u128 made = 0;
  for (int at = 0; at < 4; at++)
    made |= (u128)reversed(reversed(group[at], 32, 1), 32, 8) << 32 * at;
  return made;
}

STEP(ghash_multiply) {
  u128 product = 0, factor = polynomial(vs2);
  for (u128 rest = polynomial(vd); rest; rest >>= 1) {
    if (rest & 1) product ^= factor;
    factor = factor << 1 ^ (factor >> 127 ? 0x87 : 0);
  }
  for (int at = 0; at < 4; at++) vd[at] = reversed(reversed(product >> 32 * at, 32, 1), 32, 8);
}

STEP(ghash_add) { aes_add_key(vd, vs1, 0, 0), ghash_multiply(vd, vs2, 0, 0); }

/* SHA-256 or SHA-512, by the width of the elements. */

enum { SUM0, SUM1, SIGMA0, SIGMA1 };

static u64 scrambled(int function, u64 word, int bits) {
  const u8 *amounts = SHA_AMOUNTS + 6 * function + (bits == 64 ? 3 : 0);
  u64 made = 0;
  word &= ~0ull >> (64 - bits);
  for (int at = 0; at < 3; at++) {
    made ^= word >> amounts[at];
    if (at < 2 || function < SIGMA0) made ^= word << (bits - amounts[at]);
  }
  return made;
}

STEP(sha2_schedule) {
  u64 w[20] = {vd[0], vd[1], vd[2], vd[3], vs2[0], 0, 0, 0, 0, vs2[1], vs2[2], vs2[3]};
  for (int at = 0; at < 4; at++) w[12 + at] = vs1[at];
  for (int at = 0; at < 4; at++)
    vd[at] = w[16 + at] = scrambled(SIGMA1, w[14 + at], bits) + w[9 + at] +
                          scrambled(SIGMA0, w[1 + at], bits) + w[at];
}

STEP(sha2_low_rounds) {
  u64 a = vs2[3], b = vs2[2], c = vd[3], d = vd[2], e = vs2[1], f = vs2[0], g = vd[1], h = vd[0];
  for (int at = 0; at < 2; at++) {
    u64 first = h + scrambled(SUM1, e, bits) + ((e & f) ^ (~e & g)) + vs1[at];
    u64 second = scrambled(SUM0, a, bits) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  vd[3] = a, vd[2] = b, vd[1] = e, vd[0] = f;
}

STEP(sha2_high_rounds) { sha2_low_rounds(vd, vs2, vs1 + 2, bits); }

/* SM4. */

STEP(sm4_keys) {
  u32 keys[8] = {vs2[0], vs2[1], vs2[2], vs2[3]};
  for (int at = 0; at < 4; at++) {
    u32 constant = 0, first = 16 * (*vs1 & 7) + 4 * at;
    for (int byte = 0; byte < 4; byte++) constant = constant << 8 | (7 * (first + byte) & 255);
    u32 word = substituted(SM4_BOX, keys[at + 1] ^ keys[at + 2] ^ keys[at + 3] ^ constant);
    vd[at] = keys[at + 4] = keys[at] ^ word ^ left(word, 13) ^ left(word, 23);
  }
}

STEP(sm4_rounds) {
  for (int at = 0; at < 4; at++) {
    u32 word = substituted(SM4_BOX, vd[(at + 1) & 3] ^ vd[(at + 2) & 3] ^ vd[(at + 3) & 3] ^ vs2[at]);
    vd[at] ^= word ^ left(word, 2) ^ left(word, 10) ^ left(word, 18) ^ left(word, 24);
  }
}

/* SM3. Its words are big-endian. */

INLINE u32 swapped(u64 word) { return __builtin_bswap32(word); }

STEP(sm3_schedule) {
  u32 w[24];
  for (int at = 0; at < 8; at++) w[at] = swapped(vs1[at]), w[8 + at] = swapped(vs2[at]);
  for (int at = 0; at < 8; at++) {
    u32 word = w[at] ^ w[at + 7] ^ left(w[at + 13], 15);
    w[16 + at] = word ^ left(word, 15) ^ left(word, 23) ^ left(w[at + 3], 7) ^ w[at + 10];
    vd[at] = swapped(w[16 + at]);
  }
}

STEP(sm3_rounds) {
  u32 s[8];
  for (int at = 0; at < 8; at++) s[at] = swapped(vd[at]);
  for (int at = 0; at < 2; at++) {
    int round = 2 * *vs1 + at, is_early = round < 16;
    u32 a = s[0], b = s[1], c = s[2], e = s[4], f = s[5], g = s[6], word = swapped(vs2[at]);
    u32 sum = left(left(a, 12) + e + left(is_early ? 0x79cc4519 : 0x7a879d8a, round), 7);
    u32 first = (is_early ? a ^ b ^ c : (a & b) | (a & c) | (b & c)) + s[3] + (sum ^ left(a, 12));
    u32 second = (is_early ? e ^ f ^ g : (e & f) | (~e & g)) + s[7] + sum + word;
    s[0] = first + (word ^ swapped(vs2[at + 4])), s[1] = a, s[2] = left(b, 9), s[3] = c;
    s[4] = second ^ left(second, 9) ^ left(second, 17), s[5] = e, s[6] = left(f, 19), s[7] = g;
  }
  for (int at = 0; at < 8; at++) vd[at] = swapped(s[at]);
}
