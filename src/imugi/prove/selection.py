"""Selection patterns as obligations: what each emits, by the declared meanings, is what it matched.

The patterns are taken as the selector holds them, after they were put in the graph's form and
their operands were commuted. Patterns on floats are left out.
"""

from __future__ import annotations

from functools import partial
from typing import Final

import z3

from imugi.codegen.isel.legalise.expansions import EXPANSIONS, FOR_POWERS_OF_TWO
from imugi.codegen.isel.patterns import ANY, ANY_CONSTANT, Pattern, PatternTable, Shape, Step
from imugi.isa.custom import custom_instructions
from imugi.isa.operations import OPERATION_NAMES, Dag, expand, substitute
from imugi.isa.standard import instruction_set
from imugi.isa.table import InstructionSet
from imugi.machine.target import TargetOptions, known_targets
from imugi.prove.names import numbered
from imugi.prove.obligation import Claim, Obligation
from imugi.prove.word_meaning import WordMeaning
from imugi.rewrite.expression import Expression, literal, named, parse_expression
from imugi.support.bits import is_power_of_two
from imugi.targets.myriscvx import MyRiscvX
from imugi.targets.riscv.target import RiscV

_EVERYTHING: Final = ["m", "zba", "zbb", "zbs", "zbkb", "zicond"]
# Some patterns exist only where another extension is lacking.
_COMBINATIONS: Final = [
    _EVERYTHING,
    *[[each] for each in _EVERYTHING],
    *[[each for each in _EVERYTHING if each != lacking] for lacking in _EVERYTHING],
]
# What the operations mean that only the back end has.
_SATURATING_SHIFTS: Final = {
    "ushl_sat": "select(ult(-1 >> b, a), -1, a << b)",
    "sshl_sat": "select(slt(ashr(~MIN, b), a), ~MIN, select(slt(a, ashr(MIN, b)), MIN, a << b))",
}


def built_in_selection() -> list[Obligation]:
    found: list[Obligation] = []
    for width in (32, 64):
        known: set[str] = set()
        for extensions in _COMBINATIONS:
            new = _obligations(f"rv{width}", instruction_set(width, extensions), width, known)
            known |= {each.statement for each in new}
            found += new
        teaching = MyRiscvX(TargetOptions("myriscvx", width))
        found += _obligations(f"myriscvx{width}", teaching.isa, width, set())
    return numbered(found)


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
                    found += _obligations(name, made.isa, width, set())
    return numbered(found)


def expansion_obligations() -> list[Obligation]:
    """The formulas by which legalisation does an operation that the machine lacks."""
    found = [
        Obligation(name, None, partial(_expansion_claims, name, formula, table), formula, name + of)
        for table, of in ((EXPANSIONS, ""), (FOR_POWERS_OF_TWO, " at powers of two"))
        for name, formula in table.items()
    ]
    return numbered(found)


def _expansion_claims(name: str, text: str, table: dict[str, str], width: int) -> list[Claim]:
    narrowest = int(name.removeprefix("sext")) + 1 if name.startswith("sext") else 2
    if width < narrowest or (table is FOR_POWERS_OF_TWO and not is_power_of_two(width)):
        return []
    formula = parse_expression(text)
    names = sorted({*formula.names()} - {"W", "MIN"})
    operation = Expression(name, [named(each) for each in names])
    terms = {each: z3.BitVec(each, width) for each in names}
    sizes = {"W": literal(width), "MIN": literal(1 << width - 1)}
    source = substitute(expand(operation, _SATURATING_SHIFTS), sizes)
    meaning = WordMeaning(terms, width)
    formula = substitute(formula, sizes)
    expected, found = meaning.of(source), meaning.of(formula)
    shown = {**terms, "expected": expected, "found": found}
    # Z3 gives zero for a shift by the width, and a machine does not.
    is_defined = z3.And(*meaning.premises(formula))
    holds, premise = z3.And(expected == found, is_defined), z3.And(*meaning.premises(source))
    return [Claim(holds, shown, premise, poison={"found": z3.Not(is_defined)})]


def _patterns(isa: InstructionSet, width: int) -> list[Pattern]:
    patterns = [each for group in PatternTable(isa, width).patterns for each in group]
    return [each for each in patterns if not any(s.variant for s in each.shape.operations())]


def _obligations(title: str, isa: InstructionSet, width: int, known: set[str]) -> list[Obligation]:
    forms: dict[str, list[Pattern]] = {}
    for each in _patterns(isa, width):
        if each.text not in known:
            forms.setdefault(each.text, []).append(each)
    found: list[Obligation] = []
    for text, patterns in forms.items():
        emitted = [step.declaration for step in patterns[0].step.all() if step.declaration]
        name = "-".join([title, *[each.mnemonic for each in emitted]])
        fields = [step.field for step in patterns[0].numbers if step.field is not None]
        source = repr([[e.statements for e in emitted], [(e.lowest, e.highest) for e in fields]])
        found.append(Obligation(name, [width], partial(_claims, patterns), text, source))
        for used in emitted:
            if not used.statements:
                lack = "a meaning that proofs cannot use" if used.meaning else "no meaning"
                found[-1].obstacle = f"'{used.mnemonic}' has {lack}"
    return found


def _claims(patterns: list[Pattern], width: int) -> list[Claim]:
    return [_claim(each, width) for each in patterns]


def _claim(pattern: Pattern, width: int) -> Claim:
    terms = {name: z3.BitVec(name, width) for name in pattern.names}
    meaning = WordMeaning(terms, width)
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
