"""The proof obligations of `constraint-elimination`: its lemmas, and its steps on sums.

The shipped functions are run on a real instruction of each kind, with each set of flags, and with
an unknown or a constant on the right. Each sum that they give is then put to Z3.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product
from typing import Any

import z3

from imugi.analysis.bits.overflow import Arithmetic
from imugi.analysis.constraints import lemmas
from imugi.analysis.constraints.terms import plain_value, term_reading
from imugi.analysis.loops.scev.bounds import Bounds
from imugi.analysis.loops.scev.sums import CompoundKind, Reading, Sum, compound, number, of_term
from imugi.formats.text.reader import read_text
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import ICMP_PREDICATES, PREDICATE_NAMES, Flag, Op
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.passes.loops.hoist_checks.entry_test import comparison_for
from imugi.prove import symbolic
from imugi.prove.obligation import Claim, Obligation
from imugi.prove.symbolic import formula, signed, unsigned
from imugi.prove.transfers import meaning

# Each operation that a lemma speaks of, with the flags that it may have.
OPERATIONS = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), ("nuw", "nsw")),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem", "lshr", "ashr", "and", "xor", "sext"), ()),
    **dict.fromkeys(("umin", "umax", "smin", "smax", "usub.sat"), ()),
    "or": ("disjoint",),
    "zext": ("nneg",),
}
_CASTS = ("trunc", "zext", "sext")
_INTRINSICS = ("umin", "umax", "smin", "smax", "usub.sat")


class _Unknowns:
    """Gives each value a word, and each sum the number that it then stands for."""

    def __init__(self) -> None:
        self.words: dict[Value, Any] = {}

    def word(self, value: Value) -> Any:
        if isinstance(value, ConstantInt):
            return z3.BitVecVal(value.unsigned, value.type.width)
        return self.words.setdefault(value, z3.BitVec(value.name, value.type.width))

    def number(self, sum: Sum) -> Any:
        total = symbolic.number(sum.constant)
        for term, factor in sum.terms.items():
            value = plain_value(term)
            assert value is not None
            read = signed if term_reading(term) == Reading.SIGNED else unsigned
            total = total + read(self.word(value)) * factor
        return total

    def all_hold(self, sums: list[Sum]) -> Any:
        return z3.And([formula(self.number(each) >= 0) for each in sums])

    def lemma(self, lemma: lemmas.Lemma) -> Any:
        cases = z3.Or([self.all_hold([case]) for case in lemma.cases])
        return z3.Implies(self.all_hold(lemma.given), cases)

    def claim(self, formulas: list[Any], premise: Any = True) -> Claim:
        return Claim(z3.And(formulas), {v.name: word for v, word in self.words.items()}, premise)


def _read(value: Value, reading: int) -> Sum:
    if isinstance(value, ConstantInt):
        return number(value.signed if reading == Reading.SIGNED else value.unsigned)
    whole = of_term(value)
    return (
        whole
        if reading == Reading.SIGNED
        else compound(CompoundKind.UNSIGNED, [whole], value.type.width)
    )


def _constants(width: int) -> list[int]:
    half = 1 << (width - 1)
    wanted = [*range(8), width - 1, half - 1, half, half + 1, -4, -3, -2, -1]
    return sorted({each % (2 * half) for each in wanted})


def _instruction(line: str, width: int) -> Instruction:
    """`line` defines `%r` from `%a` and `%b`."""
    types = ", ".join([f"i{width}"] * 2)
    declarations = [f"declare i{width} @llvm.{name}.i{width}({types})" for name in _INTRINSICS]
    text = f"define void @f(i{width} %a, i{width} %b) {{\n%r = {line}\nret void\n}}\n"
    module = read_text("\n".join([text, *declarations]).encode(), "<lemma>")
    return module.definitions[0].instructions[0]


def _pair(width: int) -> list[Value]:
    return _instruction(f"add i{width} %a, %b", width).operands


def _forms(name: str, flags: str, width: int) -> Iterator[Instruction]:
    if name in _CASTS:
        narrow, wide = (width + 1) // 2, max(width, 2)
        source, to = (wide, narrow) if name == "trunc" else (narrow, wide)
        yield _instruction(f"{name} {flags} i{source} %a to i{to}", source)
        return
    for right in ["%b", *map(str, _constants(width))]:
        if name in _INTRINSICS:
            line = f"call i{width} @llvm.{name}.i{width}(i{width} %a, i{width} {right})"
        else:
            line = f"{name} {flags} i{width} %a, {right}"
        yield _instruction(line, width)


def _operation_claims(name: str, width: int) -> list[Claim]:
    claims = []
    choices = [list(each) for size in range(3) for each in combinations(OPERATIONS[name], size)]
    for flags in choices:
        for result in _forms(name, " ".join(flags), width):
            unknowns = _Unknowns()
            words = [unknowns.word(each) for each in result.operands[:2]]
            value, is_defined = meaning(name.replace(".", "_"), flags, words, result.type.width)
            formulas = [e for r in lemmas.READINGS for e in _said_of(result, r, unknowns)]
            premise = z3.And(is_defined, unknowns.word(result) == value)
            claims.append(unknowns.claim(formulas, premise))
    return claims


def _said_of(result: Instruction, reading: int, unknowns: _Unknowns) -> list[Any]:
    own = _read(result, reading)
    said = [unknowns.lemma(e) for e in lemmas.definition_lemmas(result, reading, own, _read)]
    exact = lemmas.exact_sum(result, reading, _read)
    if exact is not None:
        said.append(formula(unknowns.number(exact.minus(own)) == 0))
    modular = lemmas.modular_sum(result, reading, _read)
    if modular is not None:
        said.append(unknowns.number(modular).bits(result.type.width) == unknowns.word(result))
    return said


def _comparison_claims(width: int) -> list[Claim]:
    claims = []
    for name, predicate in ICMP_PREDICATES.items():
        unknowns, (a, b) = _Unknowns(), _pair(width)
        holds = meaning(name, [], [unknowns.word(a), unknowns.word(b)], 1)[0] == 1
        follows = lemmas.comparison_lemmas(predicate, a, b, _read)
        formulas = [z3.Implies(holds, unknowns.lemma(each)) for each in follows]
        for goals in lemmas.comparison_goals(predicate, a, b, _read):
            formulas.append(z3.Implies(unknowns.all_hold(goals), holds))
        claims.append(unknowns.claim(formulas))
    return claims


def _overflow_claims(opcode: int, name: str, width: int) -> list[Claim]:
    claims = []
    a, b = _pair(width)
    rights = [b, *[const_int(int_type(width), each) for each in _constants(width)]]
    for (sign, flag), right in product((("u", Flag.NUW), ("s", Flag.NSW)), rights):
        unknowns = _Unknowns()
        fits = meaning(f"{sign}{name}o", [], [unknowns.word(a), unknowns.word(right)], 1)[0] == 0
        operation = Arithmetic(opcode, flag, a, right)
        exact = lemmas.no_overflow(operation, _read)
        if exact is not None:
            claims.append(unknowns.claim([unknowns.all_hold(exact) == fits]))
            continue
        for limit in _constants(width)[1:]:
            small = unknowns.all_hold(lemmas.small_factors(operation, limit, _read))
            claims.append(unknowns.claim([z3.Implies(small, fits)]))
    return claims


def _wrap_claims(width: int) -> list[Claim]:
    """A number between two others is cut. This ties the two readings of a value together, too."""
    cut = _instruction(f"trunc i{width + 2} %a to i{width}", width + 2)
    low = _instruction(f"add i{width + 2} %a, %b", width + 2)
    low.name, high, whole = "low", low.operands[1], cut.operands[0]
    claims = []
    for reading in lemmas.READINGS:
        unknowns = _Unknowns()
        found = lemmas.wrap_lemmas(_read(cut, reading), of_term(low), of_term(high), width, reading)
        between = [of_term(whole).minus(of_term(low)), of_term(high).minus(of_term(whole))]
        is_cut = unknowns.word(cut) == z3.Extract(width - 1, 0, unknowns.word(whole))
        premise = z3.And(is_cut, unknowns.all_hold(between))
        claims.append(unknowns.claim([unknowns.lemma(each) for each in found], premise))
    return claims


def _elimination_claims(width: int) -> list[Claim]:
    rest = _instruction(f"add i{width} %a, %b", width)
    term, other = rest.operands
    claims = []
    for sign, first, second in product((1, -1), (1, 2, 3), (1, 2, 6)):
        unknowns = _Unknowns()
        goal = of_term(other).scaled(first).plus(of_term(term), sign * first).offset(sign * second)
        fact = of_term(rest).plus(of_term(term), sign * second)
        left = lemmas.eliminated(term, goal, fact)
        holds = unknowns.all_hold([goal])
        formulas = [
            z3.BoolVal(term not in left.terms),
            z3.Implies(unknowns.all_hold([fact, left]), holds),
            unknowns.all_hold([lemmas.reduced(goal)]) == holds,
        ]
        claims.append(unknowns.claim(formulas))
    return claims


def _entry_test_claims(width: int) -> list[Claim]:
    """The comparison that stands for an inequality before a loop, in registers of two widths."""
    place = _instruction(f"add i{width} %a, %b", width)
    a, b = place.operands
    claims = []
    shapes = product(lemmas.READINGS, lemmas.READINGS, (0, -1, 2), (-2, -1, 0, 1))
    for (first, second, factor, constant), register in product(shapes, (width, width + 2)):
        sum = _read(a, first).plus(_read(b, second), factor).offset(constant)
        made = comparison_for(sum, Bounds(place), register)
        if made is not None:
            unknowns = _Unknowns()
            sides = [unknowns.number(each).bits(register) for each in (made.left, made.right)]
            passes = meaning(PREDICATE_NAMES[made.predicate], [], sides, 1)[0] == 1
            claims.append(unknowns.claim([passes == unknowns.all_hold([sum])]))
    return claims


def inequality_obligations() -> list[Obligation]:
    builders: dict[str, Callable[[int], list[Claim]]] = {
        "lemmas of comparisons": _comparison_claims,
        "lemmas of wrapping": _wrap_claims,
        "elimination of a term": _elimination_claims,
        "test before a loop": _entry_test_claims,
    }
    for name, opcode in (("add", Op.ADD), ("sub", Op.SUB), ("mul", Op.MUL)):
        builders[f"lemmas of {name} with overflow"] = partial(_overflow_claims, opcode, name)
    for name in OPERATIONS:
        builders[f"lemmas of {name}"] = partial(_operation_claims, name)
    modules = (lemmas.__name__, comparison_for.__module__)
    source = "".join([symbolic.source_of(name) for name in modules])
    return [Obligation(name, None, build, source=source) for name, build in builders.items()]
