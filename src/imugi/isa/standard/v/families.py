"""Declares a family of vector instructions at once: `vadd.vv`, `vadd.vx` and `vadd.vi` are one.

    add("vadd", 0x00, "vv vx vi", "iii", "vs2 + vs1")

That is the name, `funct6`, the forms, the types of vd, vs2 and vs1, and the meaning. The second
letter of a form says what stands in the place of vs1: a vector (`v`, `s` or `m`), an integer
register (`x`), a float register (`f`), or an immediate (`i`; `u` if it is unsigned). A third
letter, `m`, makes v0 an operand.

| Type     | Is                                                            |
|----------|---------------------------------------------------------------|
| `i`, `f` | Integers or floats of SEW bits. In upper case, of twice that  |
| `b`      | Floats of the type bfloat16                                   |
| `2 4 8`  | Integers of that fraction of SEW                              |
| `m`      | A mask                                                        |
| `n`, `h` | Indices of SEW bits, or of 16. A scalar index is a whole word |
| `-`      | No operand                                                    |
"""

from __future__ import annotations

from functools import cache

from imugi.isa import encoding as e
from imugi.isa.standard.v.model import (
    UNMASKED,
    MaskUse,
    OperandLayout,
    VectorInstruction,
    VectorOperand,
    VectorWalk,
)
from imugi.support.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any

OP_V = 0x57
# The three spaces of `funct6`, and in each the `funct3` of the forms with a vector and a scalar.
OPI, OPF, OPM = (0, 4), (1, 5), (2, 6)
_WITH_IMMEDIATE = 3
_FIELDS = {"d": e.RD, "1": e.RS1, "2": e.RS2, "3": e.RD}
_SIGNED = e.bit_field(15, 5, True)
_SCALES = {"I": 1, "F": 1, "2": -1, "4": -2, "8": -3}
_SOURCES = {"x": "rs1", "f": "fs1", "i": "imm", "u": "uimm"}


@cache
def operand(name: str, type: str, layout: OperandLayout | None = None) -> VectorOperand:
    """The type `x` is a whole integer register."""
    if name.endswith("imm"):
        field, usual = _SIGNED if name == "imm" else e.RS1, OperandLayout.IMMEDIATE
    elif name.startswith("v"):
        field, usual = _FIELDS[name[-1]], OperandLayout.MASK if type == "m" else OperandLayout.GROUP
    else:
        field = _FIELDS[name[-1]]
        usual = OperandLayout.WORD if type in "xn" else OperandLayout.SCALAR
    scale, bits = _SCALES.get(type, 0), 16 if type == "h" else 0
    kinds = type in "fFb", type in "nh", type == "b"
    return VectorOperand(name, field, layout or usual, scale, bits, *kinds)


class VectorFamilies:
    """Adds to `table` in one space of `funct6`, for one extension."""

    def __init__(
        self, table: list[VectorInstruction], space: tuple[int, int], extension: str = "zve32x"
    ) -> None:
        self._table, self._space, self._extension = table, space, extension

    def one(
        self,
        mnemonic: str,
        funct6: int,
        operands: list[VectorOperand],
        walk: VectorWalk,
        does: str = "",
        vs1: int = 0,
        **facts: Any,
    ) -> None:
        """Where there is no such operand, the field of vs1 is part of the opcode."""
        names = {each.name for each in operands}
        is_immediate = names & {"imm", "uimm"} or walk is VectorWalk.COPY_WHOLE
        funct3 = _WITH_IMMEDIATE if is_immediate else self._space[bool(names & {"rs1", "fs1"})]
        bits = funct6 << 26 | vs1 << 15 | funct3 << 12 | OP_V
        bits |= UNMASKED if facts.get("mask") is MaskUse.NEVER else 0
        made = VectorInstruction(mnemonic, bits, operands, walk, self._extension, does, **facts)
        self._table.append(made)

    def binary(
        self,
        name: str,
        funct6: int,
        forms: str,
        types: str,
        does: str = "",
        walk: VectorWalk = VectorWalk.EACH,
        **facts: Any,
    ) -> None:
        for form in forms.split():
            source = operand(_SOURCES.get(form[1], "vs1"), types[2])
            operands = [operand("vd", types[0]), source]
            if types[1] != "-":  # One that adds to vd names vs2 last.
                operands.insert(2 if "vd" in does else 1, operand("vs2", types[1]))
            suffix = form.replace("u", "i") if types[1] != "-" else f"v.{form[1]}"
            own = {**facts, "mask": MaskUse.OPERAND} if form[2:] else facts
            self.one(f"{name}.{suffix}", funct6, operands, walk, does, **own)

    def unary(
        self,
        mnemonic: str,
        funct6: int,
        vs1: int,
        types: str,
        does: str,
        walk: VectorWalk = VectorWalk.EACH,
        **facts: Any,
    ) -> None:
        operands = [operand(name, each) for name, each in zip(("vd", "vs2"), types) if each != "-"]
        self.one(mnemonic, funct6, operands, walk, does, vs1, **facts)

    def reduction(self, name: str, funct6: int, types: str, does: str, **facts: Any) -> None:
        """The types are those of the total and of the elements."""
        total = operand("vd", types[0], OperandLayout.FIRST)
        operands = [total, operand("vs2", types[1]), total.but(name="vs1", field=e.RS1)]
        self.one(f"{name}.vs", funct6, operands, VectorWalk.REDUCE, does, **facts)
