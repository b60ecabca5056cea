"""The operations of a DWARF line program, which both the assembler and the back end write."""

from typing import Final

LINE_BASE: Final = -5
LINE_RANGE: Final = 14
FIRST_SPECIAL: Final = 13
# A header's: the least instruction's size, operations in one, `is_stmt`, the three numbers above,
# and how many operands each standard operation has.
PARAMETERS: Final = (
    bytes([1, 1, 1, LINE_BASE & 0xFF, LINE_RANGE, FIRST_SPECIAL]) + b"\0\1\1\1\1\0\0\0\1\0\0\1"
)

COPY: Final = b"\x01"
ADVANCE_ADDRESS: Final = b"\x02"
ADVANCE_LINE: Final = b"\x03"
SET_FILE: Final = b"\x04"
SET_COLUMN: Final = b"\x05"
FLIP_STATEMENT: Final = b"\x06"
BASIC_BLOCK: Final = b"\x07"
ADVANCE_BY_HALF_WORD: Final = b"\x09"
PROLOGUE_END: Final = b"\x0a"
EPILOGUE_BEGIN: Final = b"\x0b"
END_SEQUENCE: Final = b"\0\x01\x01"


def set_address(size: int) -> bytes:
    """An address of `size` bytes must follow."""
    return bytes([0, size + 1, 2])
