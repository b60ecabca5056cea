"""DWARF's numbers of variable length: seven bits a byte, the lowest first."""


def unsigned_leb(number: int, size: int = 1) -> bytes:
    """At least `size` bytes long."""
    return _leb(number, max((number.bit_length() + 6) // 7, size))


def signed_leb(number: int, size: int = 1) -> bytes:
    return _leb(number, max((~number if number < 0 else number).bit_length() // 7 + 1, size))


def _leb(number: int, size: int) -> bytes:
    return bytes([number >> 7 * at & 0x7F | (0x80 if at < size - 1 else 0) for at in range(size)])
