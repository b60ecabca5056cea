"""How records spell text, signed and wide integers, ranges, alignments and sets of words."""

from typing import Final

from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.support.bits import mask, to_signed, to_unsigned
from imugi.support.names import from_bytes

_MAX_ALIGNMENT_CODE: Final = 33


def decode_text(fields: list[int]) -> str:
    return from_bytes(decode_bytes(fields))


def decode_bytes(fields: list[int]) -> bytes:
    try:
        return bytes(fields)
    except ValueError:  # Old writers extend the sign of a character.
        return bytes([field & 255 for field in fields])


def decode_signed(field: int) -> int:
    """The sign is the lowest bit, and minus zero is the least 64-bit number."""
    if not field & 1:
        return field >> 1
    return -(field >> 1) if field > 1 else -(1 << 63)


def encode_signed(value: int) -> int:
    if value >= 0:
        return value << 1
    return 1 if value == -(1 << 63) else -value << 1 | 1


def decode_wide(fields: list[int]) -> int:
    """An unsigned number from its 64-bit words, the lowest first."""
    words = [to_unsigned(decode_signed(field), 64).to_bytes(8, "little") for field in fields]
    return int.from_bytes(b"".join(words), "little")


def encode_wide(value: int, width: int) -> list[int]:
    value &= mask(width)
    data = value.to_bytes(max((value.bit_length() + 63) // 64, 1) * 8, "little")
    return [
        encode_signed(int.from_bytes(data[start : start + 8], "little", signed=True))
        for start in range(0, len(data), 8)
    ]


def decode_range(fields: list[int], at: int, width: int) -> tuple[int, int, int]:
    """The signed bounds, and where the next field is."""
    if not 0 < width <= 1 << 23:
        raise Malformed("a range has an impossible width")
    if width <= 64:
        low, high, end = decode_signed(fields[at]), decode_signed(fields[at + 1]), at + 2
    else:
        middle = at + 1 + (fields[at] & 0xFFFFFFFF)
        end = middle + (fields[at] >> 32)
        if end > len(fields):
            raise Malformed("a range is cut short")
        low, high = decode_wide(fields[at + 1 : middle]), decode_wide(fields[middle:end])
    return to_signed(low, width), to_signed(high, width), end


def encode_range(low: int, high: int, width: int) -> list[int]:
    if width <= 64:
        return [encode_signed(to_signed(low, width)), encode_signed(to_signed(high, width))]
    lower, upper = encode_wide(low, width), encode_wide(high, width)
    return [len(lower) | len(upper) << 32, *lower, *upper]


def decode_alignment(field: int) -> int:
    """0 if none is stated. `int.bit_length` is the inverse."""
    if field > _MAX_ALIGNMENT_CODE:
        raise Malformed("an alignment is too large")
    return 1 << field >> 1


def decode_words(bits: int, words: list[str]) -> list[str]:
    """The words whose bits are set."""
    if bits >> len(words):
        raise Unsupported(f"an unknown flag beside '{words[-1]}'")
    return [word for position, word in enumerate(words) if bits >> position & 1]


def encode_words(chosen: list[str], words: list[str]) -> int:
    return sum([1 << position for position, word in enumerate(words) if word in chosen])
