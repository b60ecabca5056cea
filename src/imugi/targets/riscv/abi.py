"""The psABI's names and roles for registers."""

from typing import Final

from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT, Registers
from imugi.machine.convention import Convention


def _numbered(prefix: str, start: int, end: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(start, end)]


# Those with short encodings first, and of those, the ones that calls are least likely to want.
_ORDER: Final = [
    *_numbered("a", 0, 6)[::-1],
    *["s0", "s1", "a7", "a6"],
    *_numbered("t", 0, 7),
    *_numbered("s", 2, 12),
]
_FLOAT_ORDER: Final = [
    *_numbered("fa", 0, 8)[::-1],
    *_numbered("ft", 0, 12),
    *_numbered("fs", 0, 12),
]
_IN_INTEGERS: Final = [(16, "zhinxmin"), (32, "zfinx"), (64, "zdinx")]


def make_registers(width: int, features: list[str]) -> Registers:
    names = ABI_NAMES[: 16 if "e" in features else FIRST_FLOAT]
    float_width = 64 if "d" in features else 32 if "f" in features else 0
    registers = Registers(
        names,
        width=width,
        order=[each for each in _ORDER if each in names] + (_FLOAT_ORDER if float_width else []),
        zero="zero",
        stack_pointer="sp",
        frame_pointer="s0",
        return_address="ra",
        float_names=ABI_NAMES[FIRST_FLOAT:] if float_width else [],
        float_width=float_width,
        has_halves="zfhmin" in features,
    )
    if "zfinx" in features:
        registers.hold_floats_in_integers([n for n, name in _IN_INTEGERS if name in features])
    if "zve32x" in features:
        registers.add_vectors()
    registers.numbers["fp"] = registers.frame_pointer
    return registers


def make_convention(
    registers: Registers, abi: str, float_width: int, has_zicfilp: bool = False
) -> Convention:
    is_embedded = abi.endswith("e")
    saved = _numbered("s", 0, 2 if is_embedded else 12)
    temporaries = [
        n for n in ("t1", "t3", "t4", "t5", "t6") if registers.numbers.get(n) in registers.order
    ]
    chain = "t3" if has_zicfilp and "t3" in registers.numbers else "t2"  # Zicfilp has a job for t2.
    return Convention(
        registers,
        arguments=_numbered("a", 0, 6 if is_embedded else 8),
        callee_saved=saved + (_numbered("fs", 0, 12) if float_width else []),
        tail_call=next((each for each in temporaries if each != chain), "t1"),
        chain=chain,
        float_arguments=_numbered("fa", 0, 8) if float_width else [],
        float_width=float_width,
        stack_alignment=registers.width // 8 if is_embedded else 16,
    )
