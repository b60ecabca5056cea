/* IEEE 754 arithmetic as RISC-V defines it, on the bits of a number of any format. */

typedef struct { int exponent, fraction; } Format; /* The bits of each field. */
enum { NEAREST_EVEN, TOWARD_ZERO, DOWN, UP, NEAREST_AWAY };
enum { INEXACT = 1, UNDERFLOW = 2, OVERFLOW = 4, DIVISION_BY_ZERO = 8, INVALID = 16 };
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

INLINE u64 sign_bit(Format format) { return 1ull << (format.exponent + format.fraction); }
INLINE u64 infinity(Format format) { return sign_bit(format) - (1ull << format.fraction); }
INLINE u64 canonical_nan(Format format) { return infinity(format) | 1ull << (format.fraction - 1); }
INLINE u64 all_bits(Format format) { return 2 * sign_bit(format) - 1; }

/* A narrow number in a float register has ones above it; anything else reads as NaN. */
INLINE u64 boxed(Format format, u64 bits) { return bits | ~all_bits(format); }
INLINE u64 unboxed(Format format, u64 bits) {
  return boxed(format, bits) == bits ? bits & all_bits(format) : canonical_nan(format);
}

/* Each adds to `hart->fflags`. `mode` is how to round. */
u64 imugi_add(Hart *, Format, int mode, u64, u64);
u64 imugi_multiply(Hart *, Format, int mode, u64, u64);
u64 imugi_multiply_add(Hart *, Format, int mode, u64, u64, u64);
u64 imugi_divide(Hart *, Format, int mode, u64, u64);
u64 imugi_square_root(Hart *, Format, int mode, u64);
u64 imugi_convert(Hart *, Format to, int mode, Format from, u64);
u64 imugi_from_integer(Hart *, Format, int mode, u64, int is_signed);
u64 imugi_to_integer(Hart *, Format, int mode, u64, int is_signed, int width);
u64 imugi_to_modular(Hart *, Format, u64);
u64 imugi_round(Hart *, Format, int mode, u64, int tells_inexact);
u64 imugi_compare(Hart *, Format, u64, u64, int is_quiet);
u64 imugi_extreme(Hart *, Format, u64, u64, int wanted, int keeps_nan);
u64 imugi_classify(Format, u64);
