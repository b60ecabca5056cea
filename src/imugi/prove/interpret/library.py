"""The C library, whose functions a pass may know more about than their declarations say."""

from __future__ import annotations

import re
from typing import Final

from imugi.ir.instruction import Instruction

_MATHS: Final = (
    "a?(sin|cos|tan)h?|atan2|sincos|(sin|cos)pi|sqrt|cbrt|hypot|pow|exp(2|10|m1)?|log(2|10|1p|b)?|"
    "ilogb|ldexp|frexp|scalbl?n|modf|fmod|remainder|remquo|[fc]abs|floor|ceil|trunc|l*round|"
    "roundeven|l*rint|nearbyint|copysign|fm(in|ax)(imum_num)?|fdim|fma|erfc?|[lt]gamma|nan|"
    "next(after|toward)"
)
_OTHERS: Final = (
    r"(str|stp|mem|wcs|wmem)\w+|b(cmp|copy|zero)|\w*(printf|scanf|alloc)|reallocf|free|"
    r"posix_memalign|f?(put|get)(s|c|char)(_unlocked)?|f(write|read)(_unlocked)?|l*abs|ato[ifl]+|"
    r"f[fl]sl*|is(digit|ascii)|toascii|[hn]to[hn][ls]|qsort|(__|_Z[nd]|llvm\.).*"
)
_LIBRARY: Final = re.compile(f"({_MATHS})[fl]?|{_OTHERS}")
PRINTERS: Final = ("printf", "puts", "putchar")


def is_library_call(call: Instruction) -> bool:
    if call.has_attribute("allockind") or call.has_attribute("allocsize"):
        return True
    callee = call.called_function
    return callee is not None and not callee.is_local and bool(_LIBRARY.fullmatch(callee.name))
