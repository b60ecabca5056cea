/* The vector unit's state, and the operations that only vectors have. */

typedef __int128 i128;

/* `vector_unit.py` lays out these two structures as plain words. */
typedef struct {
  u64 vstart, vxsat, vxrm, vl, vtype, bytes, xlen, widest, is_harsh;
  u8 registers[]; /* One more than 32, for a copy of the mask. */
} Vectors;

/* An instruction's meaning at one SEW. `extra` is v0's bit, the index, or the count so far. */
typedef u64 (*Element)(Hart *, Vectors *, int mode, u64 vs2, u64 vs1, u64 vd, u64 extra);
typedef void (*ElementGroup)(u64 *vd, const u64 *vs2, const u64 *vs1, int bits);

/* What all words of an instruction share. The rows of four are by SEW. */
typedef struct {
  Element compute[4];
  u64 vd[4], vs1[4], vs2[4]; /* The bits of an element; 1 in a mask. */
  u64 source, extra, is_float, stores, fields, rounding, result;
  u64 is_bfloat, element_group, has_one_key;
  u64 latency, by_element, by_group[33]; /* Cycles. The last row is by `type_index`. */
} Shape;

enum { FROM_VECTOR, FROM_INTEGER, FROM_FLOAT, FROM_IMMEDIATE };
enum { NO_VECTOR, TO_GROUP, TO_MASK, TO_FIRST };
enum { MASK_BIT, INDEX };
enum { ROUND_UP, ROUND_TO_EVEN, ROUND_DOWN, ROUND_TO_ODD };

INLINE i128 rounded_shift(Vectors *unit, i128 value, int amount) {
  if (!amount) return value;
  i128 kept = value >> amount;
  u64 half = 1ull << (amount - 1), lost = (u64)value & (2 * half - 1);
  if (unit->vxrm == ROUND_UP) return kept + (lost >= half);
  if (unit->vxrm == ROUND_TO_EVEN) return kept + (lost > half || (lost == half && kept & 1));
  return kept | (unit->vxrm == ROUND_TO_ODD && lost);
}

INLINE u64 clipped(Vectors *unit, i128 value, int width, int is_signed) {
  i128 most = ((i128)1 << (width - is_signed)) - 1, least = is_signed ? ~most : 0;
  if (least <= value && value <= most) return value;
  unit->vxsat = 1;
  return value < least ? least : most;
}

u64 imugi_convert_to_odd(Hart *, Format to, Format from, u64);
u64 imugi_reciprocal(Hart *, Format, int mode, u64);
u64 imugi_reciprocal_root(Hart *, Format, u64);
