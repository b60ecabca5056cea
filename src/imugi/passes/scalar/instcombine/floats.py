"""Folds of floating point that give the same number, whatever the flags allow."""

from __future__ import annotations

from typing import Final

from imugi.analysis.float_signs import ROUNDINGS
from imugi.analysis.fold.denormals import keeps_denormals
from imugi.analysis.fold.floats import Real, real_of, rounded
from imugi.analysis.library import is_left_to_library
from imugi.ir.constants import ConstantFloat, const_bool, const_null
from imugi.ir.floats import fraction_width
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred, swapped_predicate
from imugi.ir.types import DOUBLE, FLOAT, I1, Type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.folder import Folder
from imugi.rewrite.draft import Draft
from imugi.support.bits import is_power_of_two

_LIBRARY_NAMES: Final = {"minnum": "fmin", "maxnum": "fmax"}


def _negated(value: Value) -> Value | None:
    return value.operands[0] if value.opcode == Op.FNEG else None


def fold_arithmetic(folder: Folder, inst: Instruction) -> Value | None:
    if (inst.type is not DOUBLE and inst.type is not FLOAT) or not keeps_denormals(
        folder.draft.place
    ):
        return None
    draft = folder.draft
    opcode = inst.opcode
    left, right = inst.operands
    flags = inst.flags
    minus_left = _negated(left)
    minus_right = _negated(right)
    if opcode == Op.FADD or opcode == Op.FSUB:
        if minus_right is not None:
            return draft.accept(draft.binary(Op.FADD + Op.FSUB - opcode, left, minus_right, flags))
        if opcode == Op.FADD and minus_left is not None:
            return draft.accept(draft.binary(Op.FSUB, right, minus_left, flags))
        if opcode == Op.FADD:
            return None
        is_minus_zero = isinstance(left, ConstantFloat) and left.bits == 1 << (inst.type.width - 1)
        return (
            draft.accept(draft.make(Op.FNEG, inst.type, [right], flags)) if is_minus_zero else None
        )
    if minus_left is not None and minus_right is not None:
        return draft.accept(draft.binary(opcode, minus_left, minus_right, flags))
    constant = real_of(right)
    if constant is None or not constant.top or not constant.bottom:
        return None
    if minus_left is not None:
        opposite = draft.make(Op.FNEG, inst.type, [right])
        return draft.accept(draft.binary(opcode, minus_left, opposite, flags))
    if constant.negative and constant.top == constant.bottom:
        return draft.accept(draft.make(Op.FNEG, inst.type, [left], flags))
    scale = abs(constant.top.bit_length() - constant.bottom.bit_length())
    if opcode == Op.FDIV and scale < 126 and (is_power_of_two(constant.top) or flags & Flag.ARCP):
        inverse = rounded(Real(constant.negative, constant.bottom, constant.top), inst.type)
        return draft.accept(draft.binary(Op.FMUL, left, inverse, flags))
    return None


def _narrowed(value: Value, type: Type) -> Value | None:
    """The same number in a narrower type."""
    if value.opcode == Op.FPEXT:
        return value.operands[0] if value.operands[0].type is type else None
    real = real_of(value)
    if real is None or real.is_nan:
        return None
    narrow = rounded(real, type)
    back = real_of(narrow)
    return narrow if back is not None and rounded(back, value.type) is value else None


def _is_exact_conversion(cast: Value, draft: Draft) -> bool:
    """Is it an integer, turned into a float that holds it exactly?"""
    if (cast.opcode != Op.SITOFP and cast.opcode != Op.UITOFP) or cast.type not in (FLOAT, DOUBLE):
        return False
    known = draft.facts.bits(cast.operands[0])
    bits = known.umax.bit_length() if cast.opcode == Op.UITOFP else known.width - known.sign_bits
    return bits <= fraction_width(cast.type) + 1


def fold_conversion(folder: Folder, cast: Instruction) -> Value | None:
    draft = folder.draft
    opcode = cast.opcode
    source = cast.operands[0]
    if cast.type.is_vector or not isinstance(source, Instruction) or not source.operands:
        return None
    inner = source.operands[0]
    if opcode == Op.SITOFP or opcode == Op.UITOFP:
        if source.opcode == Op.SEXT and opcode == Op.SITOFP and inner.type.width >= 32:
            return draft.accept(draft.make(opcode, cast.type, [inner]))
        return None
    if not keeps_denormals(draft.place):
        return None  # What is normal in one type may count as zero in another.
    if source.opcode == Op.FPEXT and opcode != Op.FPTRUNC:
        return draft.accept(draft.make(opcode, cast.type, [inner]))
    if _is_exact_conversion(source, draft):
        if cast.type.is_int:
            return draft.accept(draft.resize(inner, cast.type, source.opcode == Op.SITOFP))
        return draft.accept(draft.make(source.opcode, cast.type, [inner]))
    name = source.intrinsic
    is_sole_root = name == "sqrt" and cast.type is FLOAT and source.use_count == 1
    is_sole_root = is_sole_root and is_left_to_library("sqrtf", cast.function)
    if opcode == Op.FPTRUNC and (name == "fabs" or is_sole_root) and inner.opcode == Op.FPEXT:
        if inner.operands[0].type is cast.type:
            return draft.accept(draft.call(name, [cast.type], cast.type, [inner.operands[0]]))
    if cast.type is FLOAT and source.type is DOUBLE:
        return draft.accept(_in_single_precision(draft, source), 1)
    return None


def _in_single_precision(draft: Draft, inst: Instruction) -> Value | None:
    """A double has over twice a float's digits, so rounding twice does no harm to one operation."""
    if inst.opcode not in (Op.FNEG, Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV):
        return None
    operands: list[Value] = []
    for operand in inst.operands:
        narrow = _narrowed(operand, FLOAT)
        if narrow is None:
            return None
        operands.append(narrow)
    return draft.make(inst.opcode, FLOAT, operands)


def fold_comparison(folder: Folder, compare: Instruction) -> Value | None:
    if compare.type is not I1:
        return None
    draft = folder.draft
    predicate = compare.predicate
    left, right = compare.operands
    bound = real_of(right)
    if bound is not None and bound.is_nan:
        return const_bool(predicate & Pred.UNO != 0)
    if bound is not None and bound.bottom == 0:  # Nothing lies beyond an infinity.
        beyond = Pred.OLT if bound.negative else Pred.OGT
        if predicate == beyond or predicate == beyond ^ Pred.TRUE:
            return const_bool(predicate != beyond)
    if left is right:
        joint = (Pred.ORD if predicate & Pred.OEQ else 0) | predicate & Pred.UNO
        return draft.accept(draft.compare(joint, left, const_null(left.type), compare.flags))
    if left.opcode == Op.FNEG and (bound is not None or right.opcode == Op.FNEG):
        other = draft.make(Op.FNEG, right.type, [right])
        return draft.accept(draft.compare(swapped_predicate(predicate), left.operands[0], other))
    if (
        left.opcode == Op.FPEXT
        and left.operands[0].type in (FLOAT, DOUBLE)
        and keeps_denormals(draft.place)
    ):
        narrow = _narrowed(right, left.operands[0].type)
        if narrow is not None:
            return draft.accept(draft.compare(predicate, left.operands[0], narrow, compare.flags))
    return None


def fold_widened_call(folder: Folder, call: Instruction) -> Value | None:
    """C widens floats for `floor`, `fabs` or `fmax`, but a float holds the result exactly."""
    name, draft = call.intrinsic, folder.draft
    if call.type is not DOUBLE or call.operands[0].opcode != Op.FPEXT:
        return None
    if not (name in ROUNDINGS or name in ("fabs", "minnum", "maxnum")) or not keeps_denormals(call):
        return None
    routine = _LIBRARY_NAMES.get(name, name) + "f"
    if name != "fabs" and not is_left_to_library(routine, call.function):
        return None  # The back end may call it, and it may be written in terms of this very call.
    singles = [e for each in call.arguments if (e := _narrowed(each, FLOAT)) is not None]
    if len(singles) < call.argument_count:
        return None
    made = draft.call(name, [FLOAT], FLOAT, singles)
    if isinstance(made, Instruction) and made in draft.made:
        made.flags = call.flags & Flag.FAST
    return draft.accept(draft.make(Op.FPEXT, DOUBLE, [made]))


def fold_magnitude(folder: Folder, call: Instruction) -> Value | None:
    """`fabs` ignores whatever sets only the sign."""
    source = call.operands[0]
    if not call.type.is_float or call.intrinsic != "fabs" or not isinstance(source, Instruction):
        return None
    if source.opcode != Op.FNEG and source.intrinsic not in ("fabs", "copysign"):
        return None
    return folder.draft.accept(folder.draft.like(call, [source.operands[0], call.callee]))
