"""The primitives of `interpret.words`, on Z3 terms."""

from __future__ import annotations

from typing import Any, Final

import z3

from imugi.ir.floats import fraction_width
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.prove.algebra import TermAlgebra
from imugi.prove.interpret.values import Scalar, Unmodelled
from imugi.prove.interpret.words import Words
from imugi.prove.obligation import check_within
from imugi.support.operations import Truth, Word

_ARITHMETIC: Final = {
    "fadd": z3.fpAdd,
    "fsub": z3.fpSub,
    "fmul": z3.fpMul,
    "fdiv": z3.fpDiv,
    "sqrt": z3.fpSqrt,
    "fma": z3.fpFMA,
}
_ROUNDINGS: Final = {"floor": z3.RTN, "ceil": z3.RTP, "trunc": z3.RTZ, "round": z3.RNA}


class SolverTerms(TermAlgebra, Words):
    def part(self, word: Word, low: int, width: int) -> Word:
        return word if width == word.size() else z3.Extract(low + width - 1, low, word)

    def join(self, words: list[Word], width: int) -> Word:
        return z3.Concat(words[::-1]) if len(words) > 1 else words[0]

    def any(self, truths: list[Truth]) -> Truth:
        return _gather(truths, True, z3.Z3_mk_or)

    def all(self, truths: list[Truth]) -> Truth:
        return _gather(truths, False, z3.Z3_mk_and)

    def both(self, first: Truth, second: Truth) -> Truth:
        return self.all([first, second])

    def either(self, first: Truth, second: Truth) -> Truth:
        return self.any([first, second])

    def unless(self, truth: Truth) -> Truth:
        return not truth if isinstance(truth, bool) else z3.Not(truth)

    def implies(self, premise: Truth, conclusion: Truth) -> Truth:
        return self.either(self.unless(premise), conclusion)

    def float_operation(self, inst: Instruction, words: list[Word]) -> Scalar:
        source, type = inst.operands[0].type.scalar, inst.type.scalar
        name, nearest = inst.intrinsic or inst.opcode_name, z3.RNE()
        if inst.opcode in (Op.SITOFP, Op.UITOFP):
            convert = z3.fpSignedToFP if inst.opcode == Op.SITOFP else z3.fpUnsignedToFP
            return Scalar(z3.fpToIEEEBV(convert(nearest, words[0], _sort(type))))
        reals = [z3.fpBVToFP(word, _sort(source)) for word in words]
        if inst.opcode == Op.FCMP:
            is_unordered = z3.Or(z3.fpIsNaN(reals[0]), z3.fpIsNaN(reals[1]))
            orders = [z3.fpEQ(*reals), z3.fpGT(*reals), z3.fpLT(*reals), is_unordered]
            accepted = [order for bit, order in enumerate(orders) if inst.predicate >> bit & 1]
            return Scalar(self.bit(self.any(accepted)))
        if inst.opcode in (Op.FPTOSI, Op.FPTOUI):
            return _to_integer(reals[0], type.width, inst.opcode == Op.FPTOSI)
        if inst.opcode in (Op.FPEXT, Op.FPTRUNC):
            real = z3.fpFPToFP(nearest, reals[0], _sort(type))
        elif name in _ARITHMETIC:
            real = _ARITHMETIC[name](nearest, *reals)
        elif inst.is_call:
            real = z3.fpRoundToIntegral(_ROUNDINGS.get(name, z3.RNE)(), reals[0])
        else:
            raise Unmodelled(name)
        return Scalar(z3.fpToIEEEBV(real))


def _gather(truths: list[Truth], decisive: bool, connective: Any) -> Truth:
    """Through Z3's C functions: `z3.And` and `z3.Or` spend ten times as long on coercions."""
    if any(truth is decisive for truth in truths):
        return decisive
    terms = [truth for truth in truths if not isinstance(truth, bool)]
    if len(terms) < 2:
        return terms[0] if terms else not decisive
    context, array = terms[0].ctx, (z3.Ast * len(terms))(*[term.ast for term in terms])
    return z3.BoolRef(connective(context.ref(), len(terms), array), context)


def _sort(type: Type) -> Any:
    return z3.FPSort(type.width - 1 - fraction_width(type), fraction_width(type) + 1)


def _to_integer(real: Any, width: int, is_signed: bool) -> Scalar:
    whole = z3.fpRoundToIntegral(z3.RTZ(), real)
    room = z3.BitVecVal(1 << width - is_signed, width + 1)
    limit = z3.fpUnsignedToFP(z3.RNE(), room, real.sort())
    lowest = z3.fpNeg(limit) if is_signed else z3.fpPlusZero(real.sort())
    fits = z3.And(z3.fpGEQ(whole, lowest), z3.fpLT(whole, limit), z3.Not(z3.fpIsInf(real)))
    convert = z3.fpToSBV if is_signed else z3.fpToUBV
    return Scalar(convert(z3.RTZ(), real, z3.BitVecSort(width)), z3.Not(fits))


def formula(truth: Truth) -> Any:
    return z3.BoolVal(truth) if isinstance(truth, bool) else truth


def simplified(truth: Truth) -> Truth:
    """A plain bool, where rewriting alone finds one."""
    term = truth if isinstance(truth, bool) else z3.simplify(truth)
    return True if z3.is_true(term) else False if z3.is_false(term) else term


def occurring(variables: list[Word], terms: list[Any]) -> list[Word]:
    """Those of the variables that the terms mention."""
    terms = [term for term in terms if z3.is_expr(term)]
    return [
        each
        for each in variables
        if not all(z3.substitute(x, (each, z3.BitVecVal(0, each.size()))).eq(x) for x in terms)
    ]


def solve(formulas: list[Any], milliseconds: int) -> tuple[Any, Any]:
    """The answer, and the model if there is one."""
    goal = z3.Goal()
    goal.add(*formulas)
    has_quantifier = z3.Probe("has-quantifiers")(goal)
    tactic = "bv" if has_quantifier else "qfbv" if z3.Probe("is-qfbv")(goal) else "default"
    solver = z3.Tactic(tactic).solver()
    solver.add(*formulas)
    solver.set("ctrl_c", False)
    answer = check_within(milliseconds / 1000, solver)
    return answer, solver.model() if answer == z3.sat else None


TERMS: Final = SolverTerms()
