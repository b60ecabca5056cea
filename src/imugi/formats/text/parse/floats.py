"""Floating-point literals, in the spellings of every LLVM."""

from typing import Final

from imugi.formats.text.parse.scanner import decimal
from imugi.ir import floats
from imugi.ir.limits import MAX_DIGITS
from imugi.ir.types import BFLOAT, DOUBLE, FP128, HALF, PPC_FP128, X86_FP80, Type

_LETTERS: Final = {"H": HALF, "R": BFLOAT, "K": X86_FP80, "L": FP128, "M": PPC_FP128}


def float_bits(text: str, type: Type) -> int:
    """Raises ValueError if the literal does not suit the type."""
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a number may have at most {MAX_DIGITS} digits")
    negative = text.startswith("-")
    body = text.lstrip("+-")
    if "." in body:
        return _rounded(body.lower(), negative, type)
    if body == "inf":
        return floats.infinity(type, negative)
    if body == "qnan":
        return floats.nan(type, negative)
    if body.endswith(")"):
        return floats.nan(type, negative, int(body[body.index("(") + 1 : -1], 16), body[0] == "n")
    if body.startswith("f0x"):
        return _raw(body[3:], type)
    if body[2] in _LETTERS:
        return _lettered(body[2], body[3:], type)
    return _from_double(_raw(body[2:], DOUBLE), type)


def _raw(digits: str, type: Type) -> int:
    if not digits or digits.strip("0123456789abcdefABCDEF") or int(digits, 16) >> type.width:
        raise ValueError(f"expected at most {type.width // 4} hexadecimal digits for {type}")
    return int(digits, 16)


def _lettered(letter: str, digits: str, type: Type) -> int:
    if _LETTERS[letter] is not type:
        raise ValueError(f"a constant that starts 0x{letter} is {_LETTERS[letter]}, not {type}")
    if type.width == 128 and len(digits) >= 16:  # The low half comes first.
        return _raw(digits[16:] + digits[:16], type)
    if type.width == 128:
        return _raw(digits, type) << 64
    if type is X86_FP80:
        return _raw(digits[:4] + digits[4:].zfill(16), type)
    return _raw(digits, type)


def _from_double(double: int, type: Type) -> int:
    bits = floats.convert(DOUBLE, double, type)
    if floats.convert(type, bits, DOUBLE) != double:
        raise ValueError(f"this is a double that {type} cannot hold exactly")
    return bits


def _rounded(text: str, negative: bool, type: Type) -> int:
    is_hexadecimal = text.startswith("0x")
    if type is DOUBLE and not is_hexadecimal:
        return floats.from_double(type, -float(text) if negative else float(text))
    mantissa, _, exponent = text.partition("p" if is_hexadecimal else "e")
    whole, _, fraction = mantissa.partition(".")
    bound = 20_000 + 4 * len(mantissa)  # Past it, every type has overflowed or reached zero.
    power = min(decimal(exponent.lstrip("+-").encode()), bound) * (-1 if "-" in exponent else 1)
    if is_hexadecimal:
        base, number = 2, int(whole + fraction, 16)
        power -= 4 * len(fraction)
    else:
        base, number = 10, decimal((whole + fraction).encode())
        power -= len(fraction)
    number *= base ** max(power, 0)
    return floats.from_ratio(
        type, -number if negative else number, base ** max(-power, 0), negative
    )
