"""Short sequences that make a constant in one register."""

from imugi.support.bits import fits_signed, is_power_of_two, mask, to_signed, trailing_zeros

Sequence = list[tuple[str, int]]  # Mnemonics and immediates. The first reads the zero register.


def _by_halves(value: int, width: int) -> Sequence:
    low = to_signed(value, 12)
    if fits_signed(value, 32):
        high = (value - low) >> 12 & mask(20)
        if not high:
            return [("addi", low)]
        if not low:
            return [("lui", high)]
        wraps = width == 64 and not fits_signed(value - low, 32)
        return [("lui", high), ("addiw" if wraps else "addi", low)]
    rest = to_signed(value - low, 64)
    shift = trailing_zeros(rest, 64)
    if shift > 12 and not fits_signed(rest >> shift, 12) and fits_signed(rest >> shift - 12, 32):
        shift -= 12  # `lui` gives twelve zeros for nothing.
    sequence = _by_halves(rest >> shift, width) + ([("slli", shift)] if shift else [])
    return [*sequence, ("addi", low)] if low else sequence


def constant_sequence(value: int, width: int, has_single_bit: bool) -> Sequence:
    best = _by_halves(value, width)
    if len(best) == 1:
        return best
    unsigned = value & mask(width) if has_single_bit else 0
    if is_power_of_two(unsigned):
        return [("bseti", unsigned.bit_length() - 1)]
    if len(best) == 2:
        return best
    zeros = trailing_zeros(value, width)
    others = [[*_by_halves(value >> zeros, width), ("slli", zeros)]] if zeros else []
    if value > 0:
        spare = width - value.bit_length()
        for fill in (mask(spare), 0):
            others.append(
                [*_by_halves(to_signed(value << spare | fill, width), width), ("srli", spare)]
            )
    return min([best, *others], key=len)
