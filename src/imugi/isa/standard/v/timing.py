"""For how long a vector instruction keeps a core's vector unit."""

from __future__ import annotations

from imugi.cores.model import VectorUnit
from imugi.isa.standard.v.model import OperandLayout, VectorInstruction, VectorWalk

_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}
_WHOLE = (VectorWalk.COPY_WHOLE, VectorWalk.WHOLE_BYTES)


def cycles_by_element(instruction: VectorInstruction, unit: VectorUnit) -> int:
    """For each index below `vl`; 0 if it works on many at once."""
    if instruction.walk in (VectorWalk.STRIDED, VectorWalk.INDEXED):
        return unit.access * instruction.fields
    if instruction.words & _DIVISIONS:
        return unit.divide
    if instruction.words & {"fdiv", "sqrt"}:
        return unit.float_divide
    return unit.ordered_sum if instruction.is_ordered else 0


def cycles_by_group(
    instruction: VectorInstruction, unit: VectorUnit, length: int, sew: int, lmul: int
) -> int:
    """Whatever `vl` is, with registers of `length` bits; 0 if it goes by element."""
    if cycles_by_element(instruction, unit):
        return 0
    walk, fields = instruction.walk, instruction.fields
    groups = [each for each in instruction.operands if each.layout is OperandLayout.GROUP]
    eighths = 8 if walk in _WHOLE else max([e.eighths(sew, lmul) for e in groups], default=0)
    beats = max(eighths * length // 8 // (unit.width or length), 1)
    if walk is VectorWalk.COMPRESS or (walk is VectorWalk.GATHER and instruction.operand("vs1")):
        return beats * beats  # Any part of the result may need any part of the source.
    if walk is VectorWalk.REDUCE:
        return beats + unit.reduction
    return beats * fields * (2 if fields > 1 and walk not in _WHOLE else 1)
