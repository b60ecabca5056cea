"""Selection patterns as obligations: what each emits, by the declared meanings, is what it matched.

The patterns are taken as the selector holds them, after they were put in the graph's form and
their operands were commuted. Patterns on floats are left out.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Final

import z3

from imugi.codegen.isel.legalise.expansions import EXPANSIONS
from imugi.codegen.isel.patterns import ANY, ANY_CONSTANT, Pattern, PatternTable, Shape, Step
from imugi.isa.custom import custom_instructions
from imugi.isa.operations import MACROS, OPERATION_NAMES, Dag, expand, substitute
from imugi.isa.standard import instruction_set
from imugi.isa.table import InstructionSet
from imugi.machine.target import TargetOptions, known_targets
from imugi.prove.algebra import TERMS
from imugi.prove.obligation import Claim, Obligation
from imugi.rewrite.expression import Expression, literal, named, parse_expression
from imugi.rewrite.semantics import evaluate
from imugi.support.operations import OPERATIONS
from imugi.targets.myriscvx import MyRiscvX
from imugi.targets.riscv.target import RiscV

_EVERYTHING: Final = ["m", "zba", "zbb", "zbs"]
_OTHERS: Final = ["zbkb", "zicond"]  # Zbkb has some patterns only where Zba and Zbb are lacking.
# When an operation that a pattern matches is neither poison nor undefined.
_DEFINED: Final = {
    **dict.fromkeys(["shl", "lshr", "ashr"], "ult(b, XLEN)"),
    **dict.fromkeys(["udiv", "urem"], "b != 0"),
    **dict.fromkeys(["sdiv", "srem"], "b != 0 and (b != -1 or a != 1 << XLEN - 1)"),
    **dict.fromkeys(["udiv32", "urem32", "sdiv32", "srem32"], "zext32(b) != 0"),
}
_CONNECTIVES: Final = {"both": z3.And, "either": z3.Or, "unless": z3.Not}
_EXPANSION_WIDTHS: Final = [3, 4, 8]


def built_in_selection() -> list[Obligation]:
    found: list[Obligation] = []
    for width in (32, 64):
        found += _obligations(f"rv{width}", instruction_set(width, _EVERYTHING), width, None)
        known = {each.text for each in _patterns(instruction_set(width, _EVERYTHING), width)}
        found += _obligations(f"rv{width}", instruction_set(width, _OTHERS), width, known)
        teaching = MyRiscvX(TargetOptions("myriscvx", width))
        found += _obligations(f"myriscvx{width}", teaching.isa, width, None)
    return found


def users_selection() -> list[Obligation]:
    """Those of the instructions, patterns and targets that plug-ins have added."""
    found: list[Obligation] = []
    for width in (32, 64):
        isa = instruction_set(width, _EVERYTHING)
        known = {each.text for each in _patterns(isa, width)}
        isa.extend(custom_instructions(width))
        found += _obligations(f"rv{width}", isa, width, known)
        for name, make in known_targets().items():
            if make is not RiscV and make is not MyRiscvX:
                made = make(TargetOptions(name, width))
                if made.registers.width == width:
                    found += _obligations(name, made.isa, width, None)
    return found


def expansion_obligations() -> list[Obligation]:
    """Legalisation's formulas hold at any width, so narrow ones stand for all."""
    return [
        Obligation(f"{name} => {formula}", _EXPANSION_WIDTHS, partial(_expansion_claim, name))
        for name, formula in EXPANSIONS.items()
        if (name in OPERATIONS or name in MACROS) and not name.startswith("sext")
    ]


def _expansion_claim(name: str, width: int) -> Claim:
    formula = parse_expression(EXPANSIONS[name])
    names = sorted({*formula.names()} - {"W", "MIN"})
    source = Expression(name, [named(each) for each in names])
    terms = {each: z3.BitVec(each, width) for each in names}
    sizes = {"W": literal(width), "MIN": literal(1 << width - 1)}
    meaning = _Meaning(terms, width)
    expected, found = meaning.of(source), meaning.of(substitute(formula, sizes))
    shown = {**terms, "expected": expected, "found": found}
    return Claim(expected == found, shown, z3.And(*meaning.premises(source)))


def _patterns(isa: InstructionSet, width: int) -> list[Pattern]:
    patterns = [each for group in PatternTable(isa, width).patterns for each in group]
    return [each for each in patterns if not any(s.variant for s in each.shape.operations())]


def _obligations(
    title: str, isa: InstructionSet, width: int, known: set[str] | None
) -> list[Obligation]:
    forms: dict[str, list[Pattern]] = {}
    for each in _patterns(isa, width):
        if known is None or each.text not in known:
            forms.setdefault(each.text, []).append(each)
    found: list[Obligation] = []
    for text, patterns in forms.items():
        found.append(Obligation(f"{title}: {text}", [width], partial(_claims, patterns)))
        for used in [step.declaration for step in patterns[0].step.all()]:
            if used is not None and not used.statements:
                lack = "a meaning that proofs cannot use" if used.meaning else "no meaning"
                found[-1].obstacle = f"'{used.mnemonic}' has {lack}"
    return found


def _claims(patterns: list[Pattern], width: int) -> list[Claim]:
    return [_claim(each, width) for each in patterns]


def _claim(pattern: Pattern, width: int) -> Claim:
    terms = {name: z3.BitVec(name, width) for name in pattern.names}
    meaning = _Meaning(terms, width)
    sources = [_tree(each, pattern) for each in (pattern.shape, pattern.second) if each is not None]
    premises = [premise for source in sources for premise in meaning.premises(source)]
    if pattern.when is not None:
        premises.append(meaning.truth(pattern.when))
    for step in pattern.numbers:
        if step.field is not None and step.formula is not None:
            number = meaning.of(step.formula)
            premises += [step.field.lowest <= number, number <= step.field.highest]
    emitted = _emitted(pattern.step, pattern)
    if pattern.second is not None:
        assert pattern.step.declaration is not None
        second = pattern.step.declaration.defs[pattern.second_def].name
        emitted.sort(key=lambda statement: statement[0] == second)
    expected = [meaning.of(each) for each in sources]
    found = [meaning.of(tree) for _, tree in emitted]
    agree = [one == other for one, other in zip(expected, found)]
    shown = {**terms, "expected": expected[0], "found": found[0]}
    return Claim(z3.And(len(expected) == len(found), *agree), shown, z3.And(*premises))


def _tree(shape: Shape, pattern: Pattern) -> Expression:
    if shape.op == ANY or shape.op == ANY_CONSTANT:
        return named(pattern.names[shape.value])
    if shape.op == Dag.CONSTANT:
        return literal(shape.value)
    return Expression(OPERATION_NAMES[shape.op], [_tree(each, pattern) for each in shape.operands])


def _emitted(step: Step, pattern: Pattern) -> list[tuple[str, Expression]]:
    """The statements of the step's instruction, over the pattern's names."""
    declaration = step.declaration
    if declaration is None:
        return [("", step.formula or named(pattern.names[step.binding]))]
    inputs = {
        operand.name: _emitted(each, pattern)[0][1]
        for operand, each in zip(declaration.inputs, step.operands)
    }
    return [(name, substitute(tree, inputs)) for name, tree in declaration.statements]


class _Meaning:
    """Expressions as Z3 terms. Memory is a function about which nothing is known."""

    def __init__(self, terms: dict[str, Any], width: int) -> None:
        self.terms = {**terms, "XLEN": z3.BitVecVal(width, width)}
        self.width = width

    def of(self, tree: Expression) -> Any:
        return self._term(expand(tree, MACROS))

    def truth(self, tree: Expression) -> Any:
        if tree.operation in _CONNECTIVES:
            return _CONNECTIVES[tree.operation](*[self.truth(each) for each in tree.operands])
        return self.of(tree) != 0

    def premises(self, tree: Expression) -> list[Any]:
        found = [premise for each in tree.operands for premise in self.premises(each)]
        if tree.operation in _DEFINED:
            condition = parse_expression(_DEFINED[tree.operation])
            found.append(self.truth(substitute(condition, dict(zip("ab", tree.operands)))))
        return found

    def _term(self, tree: Expression) -> Any:
        if not tree.operands:
            return evaluate(tree, self.terms, self.width, TERMS)
        name = tree.operation
        operands = [self._term(each) for each in tree.operands]
        if name == "branch":
            return self._apply("ne", [operands[0], z3.BitVecVal(0, self.width)])
        if not name.startswith(("load", "store")):
            return self._apply(name, operands)
        size = name.removeprefix("load").removeprefix("store").removesuffix("s")
        is_partial = size.isdigit() and int(size) < self.width
        if is_partial and name.startswith("store"):
            operands[1] = self._apply(f"zext{size}", [operands[1]])
        sorts = [z3.BitVecSort(self.width)] * (len(operands) + 1)
        value = z3.Function(name.removesuffix("s"), *sorts)(*operands)
        if is_partial and name.startswith("load"):
            return self._apply(f"{'s' if name.endswith('s') else 'z'}ext{size}", [value])
        return value

    def _apply(self, name: str, operands: list[Any]) -> Any:
        names = {f"operand{index}": each for index, each in enumerate(operands)}
        return evaluate(Expression(name, [named(each) for each in names]), names, self.width, TERMS)
