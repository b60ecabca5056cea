/* Floating point in integers, so that results and flags are RISC-V's on any host.

   A finite number is `significand * 2^exponent`. Each operation computes its result in that form,
   exactly or with a sticky lowest bit that stands for all that was dropped, and `rounded` alone
   turns it back into bits. In single precision, 1 + 2^-60 is (2^125 + 2^65) * 2^-125: `rounded`
   keeps the top 24 bits, sees that the rest is not zero, and raises INEXACT. */

typedef struct { int is_negative, exponent; u128 significand; } Number;

INLINE int bias(Format format) { return (1 << (format.exponent - 1)) - 1; }
INLINE u64 magnitude(Format format, u64 bits) { return bits & (sign_bit(format) - 1); }
INLINE int is_nan(Format format, u64 bits) { return magnitude(format, bits) > infinity(format); }
INLINE int is_infinite(Format format, u64 bits) {
  return magnitude(format, bits) == infinity(format);
}
INLINE int is_zero(Format format, u64 bits) { return !magnitude(format, bits); }
INLINE int is_signalling(Format format, u64 bits) {
  return is_nan(format, bits) && !(bits >> (format.fraction - 1) & 1);
}

INLINE int top_bit(u128 value) {
  return value >> 64 ? 127 - __builtin_clzll(value >> 64) : 63 - __builtin_clzll(value);
}

INLINE Number unpacked(Format format, u64 bits) {
  int field = magnitude(format, bits) >> format.fraction;
  u64 significand = (bits & ((1ull << format.fraction) - 1)) | (u64)(field != 0) << format.fraction;
  int exponent = (field ? field : 1) - bias(format) - format.fraction;
  return (Number){(bits & sign_bit(format)) != 0, exponent, significand};
}

/* The same number, which is not zero, with its leading one at bit `top`. */
INLINE Number normalised(Number number, int top) {
  int shift = top - top_bit(number.significand);
  return (Number){number.is_negative, number.exponent - shift, number.significand << shift};
}

/* The magnitude in whole multiples of 2^quantum. The significand is below 2^127. */
static u64 multiples(Number number, int quantum, int mode, int *is_inexact) {
  int shift = quantum - number.exponent;
  *is_inexact = 0;
  if (shift <= 0) return number.significand << -shift;
  u64 kept = shift < 128 ? number.significand >> shift : 0;
  u128 lost = shift < 128 ? number.significand << (128 - shift) : number.significand != 0;
  u128 half = (u128)1 << 127;
  if (!lost) return kept;
  *is_inexact = 1;
  if (mode == NEAREST_EVEN) return kept + (lost > half || (lost == half && kept & 1));
  if (mode == NEAREST_AWAY) return kept + (lost >= half);
  return kept + (mode == (number.is_negative ? DOWN : UP));
}

static u64 rounded(Hart *hart, Format format, int mode, Number number) {
  u64 sign = number.is_negative ? sign_bit(format) : 0, bits = infinity(format);
  if (!number.significand) return sign;
  int leading = number.exponent + top_bit(number.significand), least = 1 - bias(format), is_inexact;
  if (leading <= bias(format)) {
    int scale = leading < least ? least : leading;
    /* The leading one adds to the exponent's field, as does a carry out of the rounding. */
    bits = ((u64)(scale - least) << format.fraction) +
           multiples(number, scale - format.fraction, mode, &is_inexact);
    if (is_inexact) hart->fflags |= INEXACT;
    if (is_inexact && leading < least) { /* RISC-V tests for a tiny result after rounding. */
      u64 unbounded = multiples(number, leading - format.fraction, mode, &is_inexact);
      if (leading + (int)(unbounded >> (format.fraction + 1)) < least) hart->fflags |= UNDERFLOW;
    }
  }
  if (bits < infinity(format)) return sign | bits;
  hart->fflags |= OVERFLOW | INEXACT;
  return sign | (infinity(format) - (mode == TOWARD_ZERO || mode == (sign ? UP : DOWN)));
}

static u64 invalid(Hart *hart, Format format) {
  hart->fflags |= INVALID;
  return canonical_nan(format);
}

/* Whether either is a NaN. A signalling one is invalid. */
INLINE int meets_nan(Hart *hart, Format format, u64 left, u64 right) {
  if (LIKELY(!is_nan(format, left) && !is_nan(format, right))) return 0;
  if (is_signalling(format, left) || is_signalling(format, right)) hart->fflags |= INVALID;
  return 1;
}

static Number sum(Number large, Number small, int mode) {
  int signs_differ = large.is_negative != small.is_negative;
  if (!large.significand || !small.significand) {
    large = large.significand ? large : small;
  } else {
    large = normalised(large, 125), small = normalised(small, 125);
    int apart = large.exponent - small.exponent;
    if (apart < 0 || (!apart && large.significand < small.significand)) {
      Number other = large;
      large = small, small = other, apart = -apart;
    }
    u128 aligned = apart < 126 ? small.significand >> apart : 0;
    aligned |= !aligned || aligned << apart != small.significand;
    large.significand += signs_differ ? -aligned : aligned;
  }
  if (!large.significand && signs_differ) large.is_negative = mode == DOWN;
  return large;
}

INLINE Number product(Format format, u64 left, u64 right) {
  Number first = unpacked(format, left), second = unpacked(format, right);
  return (Number){first.is_negative != second.is_negative, first.exponent + second.exponent,
                  (u128)(u64)first.significand * (u64)second.significand};
}

u64 imugi_add(Hart *hart, Format format, int mode, u64 left, u64 right) {
  if (meets_nan(hart, format, left, right)) return canonical_nan(format);
  if (is_infinite(format, left))
    return (left ^ right) == sign_bit(format) ? invalid(hart, format) : left;
  if (is_infinite(format, right)) return right;
  return rounded(hart, format, mode, sum(unpacked(format, left), unpacked(format, right), mode));
}

u64 imugi_multiply(Hart *hart, Format format, int mode, u64 left, u64 right) {
  if (meets_nan(hart, format, left, right)) return canonical_nan(format);
  if (!is_infinite(format, left) && !is_infinite(format, right))
    return rounded(hart, format, mode, product(format, left, right));
  if (is_zero(format, left) || is_zero(format, right)) return invalid(hart, format);
  return ((left ^ right) & sign_bit(format)) | infinity(format);
}

u64 imugi_multiply_add(Hart *hart, Format format, int mode, u64 left, u64 right, u64 addend) {
  if (magnitude(format, left) >= infinity(format) || magnitude(format, right) >= infinity(format))
    return imugi_add(hart, format, mode, imugi_multiply(hart, format, mode, left, right), addend);
  if (magnitude(format, addend) >= infinity(format))
    return imugi_add(hart, format, mode, 0, addend);
  Number exact = sum(product(format, left, right), unpacked(format, addend), mode);
  return rounded(hart, format, mode, exact);
}

u64 imugi_divide(Hart *hart, Format format, int mode, u64 left, u64 right) {
  u64 sign = (left ^ right) & sign_bit(format);
  if (meets_nan(hart, format, left, right)) return canonical_nan(format);
  if (is_infinite(format, left))
    return is_infinite(format, right) ? invalid(hart, format) : sign | infinity(format);
  if (is_zero(format, left)) return is_zero(format, right) ? invalid(hart, format) : sign;
  if (is_infinite(format, right)) return sign;
  if (is_zero(format, right)) return hart->fflags |= DIVISION_BY_ZERO, sign | infinity(format);
  Number top = normalised(unpacked(format, left), 52);
  Number bottom = normalised(unpacked(format, right), 52);
  u64 rest = top.significand, divisor = bottom.significand, quotient = 0;
  for (int digit = 0; digit < 6; digit++) { /* Long division, ten bits at a time. */
    quotient = (quotient << 10) + (rest << 10) / divisor;
    rest = (rest << 10) % divisor;
  }
  Number result = {sign != 0, top.exponent - bottom.exponent - 60, quotient | (rest != 0)};
  return rounded(hart, format, mode, result);
}

u64 imugi_square_root(Hart *hart, Format format, int mode, u64 bits) {
  if (meets_nan(hart, format, bits, 0)) return canonical_nan(format);
  if (is_zero(format, bits) || bits == infinity(format)) return bits;
  if (bits & sign_bit(format)) return invalid(hart, format);
  Number square = normalised(unpacked(format, bits), 116);
  if (square.exponent & 1) square = normalised(square, 117);
  u64 root = 0;
  for (u64 bit = 1ull << 58; bit; bit >>= 1)
    root |= (u128)(root | bit) * (root | bit) <= square.significand ? bit : 0;
  Number result = {0, square.exponent / 2, root | ((u128)root * root != square.significand)};
  return rounded(hart, format, mode, result);
}

u64 imugi_convert(Hart *hart, Format to, int mode, Format from, u64 bits) {
  if (meets_nan(hart, from, bits, 0)) return canonical_nan(to);
  if (is_infinite(from, bits)) return (bits & sign_bit(from) ? sign_bit(to) : 0) | infinity(to);
  return rounded(hart, to, mode, unpacked(from, bits));
}

u64 imugi_from_integer(Hart *hart, Format format, int mode, u64 value, int is_signed) {
  int is_negative = is_signed && (i64)value < 0;
  return rounded(hart, format, mode, (Number){is_negative, 0, is_negative ? -value : value});
}

/* Saturates. A NaN counts as the greatest number. */
u64 imugi_to_integer(Hart *hart, Format format, int mode, u64 bits, int is_signed, int width) {
  Number number = unpacked(format, bits);
  int is_negative = number.is_negative && !is_nan(format, bits), is_inexact;
  u64 greatest = ~0ull >> (64 - width + is_signed);
  u64 value = !is_negative ? greatest : is_signed ? greatest + 1 : 0;
  int flags = INVALID;
  if (magnitude(format, bits) < infinity(format) && number.exponent + format.fraction < 64) {
    u64 whole = multiples(number, 0, mode, &is_inexact);
    if (whole <= value) value = whole, flags = is_inexact ? INEXACT : 0;
  }
  hart->fflags |= flags;
  return is_negative ? -value : value;
}

/* Toward zero and modulo 2^32, with the flags of the conversion that saturates. */
u64 imugi_to_modular(Hart *hart, Format format, u64 bits) {
  imugi_to_integer(hart, format, TOWARD_ZERO, bits, 1, 32);
  Number number = unpacked(format, bits);
  int is_inexact;
  if (magnitude(format, bits) >= infinity(format) || number.exponent >= 32) return 0;
  u64 whole = multiples(number, 0, TOWARD_ZERO, &is_inexact);
  return number.is_negative ? -whole : whole;
}

u64 imugi_round(Hart *hart, Format format, int mode, u64 bits, int tells_inexact) {
  if (meets_nan(hart, format, bits, 0)) return canonical_nan(format);
  Number number = unpacked(format, bits);
  int is_inexact;
  if (number.exponent >= 0) return bits;
  u64 whole = multiples(number, 0, mode, &is_inexact);
  if (is_inexact && tells_inexact) hart->fflags |= INEXACT;
  return rounded(hart, format, mode, (Number){number.is_negative, 0, whole});
}

/* An integer that sorts as the number does, with -0 just below +0. */
INLINE i64 rank(Format format, u64 bits) {
  return bits & sign_bit(format) ? ~magnitude(format, bits) : bits;
}

u64 imugi_compare(Hart *hart, Format format, u64 left, u64 right, int is_quiet) {
  if (meets_nan(hart, format, left, right))
    return hart->fflags |= is_quiet ? 0 : INVALID, UNORDERED;
  if (left == right || is_zero(format, left | right)) return EQUAL;
  return rank(format, left) < rank(format, right) ? LESS : GREATER;
}

/* The LESS or the GREATER of the two. */
u64 imugi_extreme(Hart *hart, Format format, u64 left, u64 right, int wanted, int keeps_nan) {
  if (!meets_nan(hart, format, left, right))
    return (rank(format, left) < rank(format, right)) == (wanted == LESS) ? left : right;
  u64 other = is_nan(format, left) ? right : left;
  return keeps_nan || is_nan(format, other) ? canonical_nan(format) : other;
}

u64 imugi_classify(Format format, u64 bits) {
  if (is_nan(format, bits)) return is_signalling(format, bits) ? 0x100 : 0x200;
  u64 size = magnitude(format, bits);
  int from_zero = (size != 0) + (size >> format.fraction != 0) + (size == infinity(format));
  return bits & sign_bit(format) ? 8 >> from_zero : 16 << from_zero;
}
