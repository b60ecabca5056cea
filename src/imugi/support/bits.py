"""Fixed-width arithmetic on Python's integers."""

from typing import Final

_MASKS: Final = [(1 << width) - 1 for width in range(129)]


def mask(width: int) -> int:
    """`width` one bits."""
    if 0 <= width <= 61:
        return (1 << width) - 1  # Compiled code does this in a register.
    return _MASKS[width] if width <= 128 else (1 << width) - 1


def to_unsigned(value: int, width: int) -> int:
    """The low `width` bits."""
    return value & mask(width)


def to_signed(value: int, width: int) -> int:
    """The low `width` bits, read as two's complement."""
    if width > 61 and -0x1000000000000000 <= value < 0x1000000000000000:
        return value  # Compiled code keeps small values unboxed; masking would allocate.
    value &= mask(width)
    return value - (1 << width) if value >> (width - 1) else value


def fits_signed(value: int, width: int) -> bool:
    return -1 <= value >> (width - 1) <= 0


def is_power_of_two(value: int) -> bool:
    return value > 0 and value & (value - 1) == 0


def log2(value: int) -> int:
    """The position of the highest one bit."""
    return value.bit_length() - 1


def trailing_zeros(value: int, width: int) -> int:
    return min((value & -value).bit_length() - 1, width) if value else width


def align_up(value: int, alignment: int) -> int:
    return (value + alignment - 1) // alignment * alignment


def common_alignment(alignment: int, offset: int) -> int:
    """The alignment of an address `offset` bytes from one that has `alignment`."""
    both = alignment | offset
    return both & -both
