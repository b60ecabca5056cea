/* The float operations that only vectors have. */

u64 imugi_convert_to_odd(Hart *hart, Format to, Format from, u64 bits) {
  u32 earlier = hart->fflags;
  hart->fflags = 0;
  u64 result = imugi_convert(hart, to, TOWARD_ZERO, from, bits);
  result |= hart->fflags & INEXACT ? 1 : 0;
  hart->fflags |= earlier;
  return result;
}

/* The estimates have seven bits. The specification gives them as tables, whose entries are the
   function at the middle of each interval, rounded to the nearest. */

/* The exponent's field, below 1 if the number is subnormal; and the top seven bits of the rest. */
static int split_estimate(Format format, u64 size, u64 *top) {
  int exponent = size >> format.fraction;
  if (!exponent) {
    int shift = format.fraction + 1 - bit_length(size);
    exponent = 1 - shift, size <<= shift;
  }
  *top = size >> (format.fraction - 7) & 127;
  return exponent;
}

u64 imugi_reciprocal(Hart *hart, Format format, int mode, u64 bits) {
  u64 sign = bits & sign_bit(format), size = bits ^ sign, top;
  int bias = (1 << (format.exponent - 1)) - 1;
  if (!size || size >= infinity(format)) /* These are exact. */
    return imugi_divide(hart, format, mode, (u64)bias << format.fraction, bits);
  int exponent = 2 * bias - 1 - split_estimate(format, size, &top);
  if (exponent > 2 * bias) {
    hart->fflags |= OVERFLOW | INEXACT;
    return sign | (infinity(format) - (mode == TOWARD_ZERO || mode == (sign ? UP : DOWN)));
  }
  u64 significand = ((1 << 17) / (257 + 2 * top) + 1) / 2 << (format.fraction - 7);
  if (exponent < 1) return sign | significand >> (1 - exponent);
  return sign | (((u64)(exponent - 1) << format.fraction) + significand);
}

u64 imugi_reciprocal_root(Hart *hart, Format format, u64 bits) {
  if (!bits || bits >= infinity(format))
    return imugi_reciprocal(hart, format, 0, imugi_square_root(hart, format, 0, bits));
  u64 top, twice = 256;
  int bias = (1 << (format.exponent - 1)) - 1, exponent = split_estimate(format, bits, &top);
  u64 middle = (129 + (top & 126)) << !(exponent & 1); /* In 128ths, from 1 to 4. */
  while ((twice + 1) * (twice + 1) * middle <= 1 << 25) twice++;
  u64 significand = (twice + 1) / 2 << (format.fraction - 7);
  return ((u64)((3 * bias - 1 - exponent) / 2 - 1) << format.fraction) + significand;
}
