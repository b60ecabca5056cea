"""Keeps a running sum of floats in a vector register, before the IR is lowered.

A sum in order is a reduction on each trip, which starts from the result of the last. The machine
takes that from lane 0 and leaves it there, so moving it out and in again would only make each trip
wait. Here the phi becomes a vector. Its `extractelement` and `insertelement` then cancel against
the reduction's own moves, in `with_first_lane`.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.shapes import VectorShapes
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int, const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import DOUBLE, FLOAT, I32
from imugi.ir.value import Value

_SUMS: Final = ("vector.reduce.fadd", "vp.reduce.fadd")


def keep_totals_in_vectors(function: Function, shapes: VectorShapes) -> None:
    for block in function.blocks:
        for phi in [each for each in block.phis if _is_running_total(each, shapes)]:
            type = shapes.filling(phi.type)
            first = const_int(I32, 0)
            carried = Builder(block.first_non_phi).phi(type)
            made: dict[Value, Value] = {}
            for source, value in zip(phi.blocks, phi.operands):
                end = source.terminator
                if end not in made:
                    operands: list[Value] = [const_poison(type), value, first]
                    made[end] = Builder(end).insert(Instruction(Op.INSERTELEMENT, type, operands))
                carried.add_incoming(made[end], source)
            total = Instruction(Op.EXTRACTELEMENT, phi.type, [carried, first])
            phi.replace_and_erase(Builder(phi.users_view()[0]).insert(total))


def _is_running_total(phi: Instruction, shapes: VectorShapes) -> bool:
    if (phi.type is not FLOAT and phi.type is not DOUBLE) or phi.use_count != 1:
        return False
    if not _is_sum(phi.users_view()[0], shapes):
        return False
    if any([each.terminator.opcode != Op.BR for each in phi.blocks]):
        return False
    return any([_is_sum(each, shapes) for each in phi.operands])


def _is_sum(value: Value, shapes: VectorShapes) -> bool:
    if not isinstance(value, Instruction) or value.intrinsic not in _SUMS:
        return False
    return shapes.of(value.operands[1].type) is not None
