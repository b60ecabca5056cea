"""Calls of intrinsics: their signatures, and what some demand of their arguments."""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.signatures import find_intrinsic, is_target_intrinsic
from imugi.ir.metadata import MDNode, MDString, MetadataOperand
from imugi.ir.opcodes import FCMP_PREDICATES, Is, Op
from imugi.ir.types import I1, Type
from imugi.ir.value import Value
from imugi.ir.verify.invalid import Invalid, require
from imugi.support.context import PerContext

_CHECKED: Final[PerContext[dict[Function, str]]] = PerContext(dict, is_cache=True)
_FLOAT_MODES: Final = [
    *[
        f"round.{way}"
        for way in "dynamic tonearest tonearestaway downward upward towardzero".split()
    ],
    *[f"fpexcept.{way}" for way in ("ignore", "maytrap", "strict")],
    *FCMP_PREDICATES,
]
_INVOKABLE: Final = (
    "donothing",
    "seh.",
    "coro.",
    "wasm.",
    "experimental.patchpoint",
    "experimental.gc.statepoint",
)


def _checked_base(callee: Function) -> str:
    """Empty for an intrinsic that is not known."""
    base = _CHECKED.current.get(callee)
    if base is None:
        intrinsic = find_intrinsic(callee.name)
        if intrinsic is not None and not intrinsic.full_name(callee.value_type):
            if not _is_kept_outdated(intrinsic.base, callee):
                raise Invalid(f"@{callee.name} cannot have type {callee.value_type}")
        base = _CHECKED.current[callee] = "" if intrinsic is None else intrinsic.base
    return base


def _is_kept_outdated(base: str, callee: Function) -> bool:
    if not base.startswith("riscv.v"):
        return False
    from imugi.ir.upgrade.riscv_vectors import rounds_by_register

    return rounds_by_register(base, callee.value_type)


def check_intrinsic_call(call: Instruction, callee: Function, caller: Function) -> None:
    if call.subtype is not callee.value_type:
        raise Invalid(f"@{callee.name} is declared with type {callee.value_type}")
    for index, attributes in enumerate(callee.attributes.parameters):
        if not Is.NUMBER[call.operands[index].opcode] and attributes.has("immarg"):
            if not (is_target_intrinsic(callee.name) or call.operands[index].type.is_vector):
                raise Invalid(f"argument {index + 1} of @{callee.name} must be a plain constant")
    base = _checked_base(callee)
    if base == "lifetime.start" or base == "lifetime.end":
        opcode = call.operands[0].opcode
        require(opcode == Op.ALLOCA or opcode == Op.POISON, "a lifetime marker needs an alloca")
    elif base:
        _check_special(call, base, caller)
    if base and call.opcode != Op.CALL:
        require(base.startswith(_INVOKABLE), "this intrinsic cannot be invoked")


def _check_special(call: Instruction, base: str, caller: Function) -> None:
    first = call.operands[0]
    if base == "va_start":
        require(caller.value_type.variadic, "only a variadic function can call va_start")
    elif base == "bswap":
        require(call.type.scalar.width % 16 == 0, "bswap needs an even number of bytes")
    elif base == "threadlocal.address":
        require(isinstance(first, Global) and first.thread_local != "", "expected a thread-local")
    elif base == "ptrmask":
        index = caller.module.layout.index_type(call.type)
        fits = call.type.scalar.is_pointer and call.operands[1].type is call.type.with_scalar(index)
        require(fits, "ptrmask takes a pointer, and a mask as wide as its index")
    elif base == "scmp" or base == "ucmp":
        fits = call.type.scalar.width > 1 and first.type.with_scalar(call.type.scalar) is call.type
        require(fits, "the result needs two bits, and the shape of the operands")
    elif base == "is.fpclass":
        require(_number(call.operands[1]) < 1024, "the mask has bits that are no class of floats")
    elif base in ("gcroot", "gcread", "gcwrite", "experimental.gc.statepoint"):
        require(caller.gc != "", "the function must name a garbage collector")
        has_type = base.startswith("gc") or call.attributes.parameter(2).has("elementtype")
        require(has_type, "a statepoint's target needs 'elementtype'")
    elif base == "get.active.lane.mask":
        require(call.type.element is I1, "the result must be a vector of i1")
    elif base == "stepvector":
        require(call.type.element.is_int and call.type.element.width >= 8, "lanes need 8 bits")
    elif base == "vector.extract":
        _check_subvector(first.type, call.type, call.operands[1])
    elif base == "vector.insert":
        _check_subvector(first.type, call.operands[1].type, call.operands[2])
    elif base.startswith("vector.reduce."):
        is_float = call.operands[call.argument_count - 1].type.element.is_float
        require(is_float == base.startswith("vector.reduce.f"), "the lanes have the wrong type")
    elif base.startswith("experimental.constrained."):
        _check_float_modes(call)
    elif base == "experimental.noalias.scope.decl":
        scopes = first.metadata if isinstance(first, MetadataOperand) else None
        require(isinstance(scopes, MDNode) and len(scopes.operands) == 1, "expected one scope")


def _number(value: Value) -> int:
    return value.unsigned if isinstance(value, ConstantInt) else 0


def _check_subvector(whole: Type, part: Type, index: Value) -> None:
    require(whole.element is part.element, "the vectors must have the same type of element")
    require(_number(index) % part.count == 0, "the index must be a multiple of the part's length")
    is_inside = whole.scalable != part.scalable or _number(index) + part.count <= whole.count
    require(is_inside, "the part lies outside the vector")


def _check_float_modes(call: Instruction) -> None:
    for operand in call.operands:
        if isinstance(operand, MetadataOperand):
            mode = operand.metadata
            is_known = isinstance(mode, MDString) and mode.text in _FLOAT_MODES
            require(is_known, "expected a rounding mode, an exception behaviour or a predicate")
