"""Sends each IR instruction on vectors to the function that lowers it.

That function may decline. A fixed vector is then taken apart, and goes lane by lane through the
code for machines without vectors. A scalable one has no lanes to count, and is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from imugi.codegen.isel.node import Node
from imugi.codegen.vector.lanewise.instructions import LANEWISE, lower_freeze, lower_lanewise
from imugi.codegen.vector.lower import reductions
from imugi.codegen.vector.lower.context import VectorLowerer
from imugi.codegen.vector.moves.dispatch import MOVES, lower_move
from imugi.codegen.vector.moves.lanes import from_lanes, to_lanes
from imugi.codegen.vector.riscv.lower import lower_riscv_vector
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.support.errors import InputError

# It takes the name of the opcode or of the intrinsic, and gives the result, or None to decline.
VectorLowering = Callable[[VectorLowerer, Instruction, str], Node | None]

# The first row with a name that matches is taken. One that ends in `*` stands for a prefix.
_ROWS: Final[list[tuple[str, VectorLowering]]] = [
    (" ".join(MOVES), lower_move),
    ("riscv.v* riscv.tuple.*", lower_riscv_vector),
    ("vector.reduce.* vp.reduce.*", reductions.lower_reduction),
    ("vector.partial.reduce.*", reductions.lower_partial_reduction),
    ("experimental.cttz.elts vp.cttz.elts", reductions.lower_leading_zero_lanes),
    ("experimental.get.vector.length", reductions.lower_vector_length),
    ("freeze", lower_freeze),
    (LANEWISE, lower_lanewise),
]
_FOUND: Final[dict[str, int]] = {}


def _row_of(name: str) -> int:
    for index, (names, _) in enumerate(_ROWS):
        for each in names.split():
            if each == name or (each.endswith("*") and name.startswith(each[:-1])):
                return index
    return -1


def lower_vector(v: VectorLowerer, instruction: Instruction) -> Node:
    name = instruction.intrinsic if instruction.is_call else instruction.opcode_name
    row = _FOUND.get(name)
    if row is None:
        row = _FOUND[name] = _row_of(name)
    result = None if row < 0 else _ROWS[row][1](v, instruction, name)
    if result is not None:
        return result
    for value in [instruction, *instruction.operands]:
        type = value.type.fields[0] if value.type.is_aggregate and value.type.fields else value.type
        if type.scalable:
            what = f"@{instruction.callee.name}" if instruction.is_call else f"'{name}' on {type}"
            raise InputError(f"{what} is not supported for scalable vectors on this machine")
    return _lower_by_lanes(v, instruction)


def lower_vector_expression(v: VectorLowerer, expression: Instruction) -> Node:
    """A constant one is lowered in the midst of its user, whose lanes and length must survive."""
    users, v.emitter = v.emitter, None
    made = lower_vector(v, expression)
    v.emitter = users
    return made


def _lower_by_lanes(v: VectorLowerer, instruction: Instruction) -> Node:
    values = v.lowerer.values
    wholes: dict[Value, Node] = {}
    for each in instruction.operands:
        if Is.LOCAL[each.opcode] and each not in wholes and v.form(each.type) is not None:
            wholes[each] = v.value(each)
            values[each.id] = to_lanes(v.graph, wholes[each])
    v.by_lanes = True
    if Is.COMPUTATION[instruction.opcode]:
        result = v.lowerer.compute(instruction)
    else:
        v.lowerer.lower_scalars(instruction)
        result = values[instruction.id] or v.graph.number(0)
    v.by_lanes = False
    for each, whole in wholes.items():
        values[each.id] = whole
    return _repacked(v, instruction.type, result)


def _repacked(v: VectorLowerer, type: Type, node: Node) -> Node:
    if node.op != Dag.PARTS or not node.parts:
        return node
    if type.is_aggregate:
        members = [_repacked(v, type.member(i), each) for i, each in enumerate(node.parts)]
        return v.graph.bundle(type, members)
    if v.form(type) is None or node.parts[0].type.is_vector:
        return node
    return from_lanes(v.graph, type, node.parts)
