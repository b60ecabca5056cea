"""The quick tests of a loop's size, shape and instructions, which most loops fail."""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.bodies import is_reducible
from imugi.analysis.loops.forest import Loop
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import VOID, Type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.idioms import EXPANDED
from imugi.passes.vector.loop_vectorize.plan import StaysScalar
from imugi.passes.vector.loop_vectorize.work import LANE_INTRINSICS

IGNORED: Final = ("assume", "experimental.noalias.scope.decl", "pseudoprobe", "sideeffect")
_MAX_CASES: Final = 48
_MAX_INSTRUCTIONS: Final = 600
_MAX_BLOCKS: Final = 96


def check_shape(loop: Loop) -> None:
    if len(loop.blocks) > _MAX_BLOCKS:
        raise StaysScalar("it is too large")
    instructions = loop.instructions
    for each in instructions:
        _check_instruction(each)
    if len(instructions) > _MAX_INSTRUCTIONS:
        raise StaysScalar("it is too large")
    is_tangled = any([each.preheader is None or each.latch is None for each in loop.nest])
    if is_tangled or not is_reducible(loop) or any([e.address is not None for e in loop.blocks]):
        raise StaysScalar("its control flow is too tangled")


def _check_instruction(each: Instruction) -> None:
    """Refuses what has no vector form."""
    opcode = each.opcode
    if each.is_call:
        if opcode == Op.CALL and (each.intrinsic in IGNORED):
            return
        if opcode == Op.CALL and each.intrinsic in EXPANDED and fits_a_lane(each.operands[0].type):
            return
        if opcode != Op.CALL or each.intrinsic not in LANE_INTRINSICS or each.details.bundles:
            callee = each.called_function
            name = "code that is not known" if callee is None else f"`{callee.name}`"
            raise StaysScalar(f"it calls {name}", each)
    elif opcode == Op.EXTRACTVALUE and _is_checked_sum(each.operands[0]):
        return
    elif Is.LOAD_OR_STORE[opcode]:
        if not each.is_simple:
            raise StaysScalar("it has a volatile or atomic access", each)
    elif opcode == Op.SWITCH:
        if len(each.operands) > _MAX_CASES:
            raise StaysScalar("it has a large switch", each)
    elif opcode in (Op.FREM, Op.ADDRSPACECAST) or not (Is.PURE[opcode] or opcode == Op.BR):
        raise StaysScalar(f"`{each.opcode_name}` has no vector form", each)
    for value in [each, *each.operands]:
        if not fits_a_lane(value.type):
            is_vector = value.type.is_vector
            reason = "already works on vectors" if is_vector else f"has values of type {value.type}"
            raise StaysScalar(f"it {reason}", each)


def _is_checked_sum(value: Value) -> bool:
    return isinstance(value, Instruction) and value.intrinsic in EXPANDED


def fits_a_lane(type: Type) -> bool:
    if type.is_int or type.is_float:
        return type.width in (1, 8, 16, 32, 64)
    return type is VOID or (type.is_pointer and not type.address_space)
