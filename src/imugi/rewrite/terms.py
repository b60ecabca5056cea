"""A rule as typed trees, which both the matcher and the prover read.

Every term has a size class, and terms of one class have one width. Classes come from unification:
the operands of `add` share one with its result, and a cast starts a new one. A rule applies only
where the matched values agree with this, so `zext(trunc(x)) -> x & m` needs no word on widths.

A condition is a term of one bit. The sides of `<`, `<=`, `>` and `>=` are numbers that do not
wrap; they become terms of the class `WIDE`, which has room for any product of two words.
"""

from __future__ import annotations

from typing import Final, final

from imugi.rewrite.expression import NAME, NUMBER, Expression, literal, parse_expression
from imugi.rewrite.rule import Rule
from imugi.rewrite.semantics import operation_named
from imugi.support.errors import InputError
from imugi.support.operations import OPERATIONS, Signature


class TermKind:
    VARIABLE: Final = 0  # A name in lower case: any value.
    CONSTANT: Final = 1  # A name with a capital: any integer constant.
    LITERAL: Final = 2
    EXTREME: Final = 3  # SMIN or SMAX
    WIDTH: Final = 4  # That of its operand, or without one its own.
    OPERATION: Final = 5
    FACT: Final = 6  # What an analysis says about its operands.
    FREEZE: Final = 7
    POISON: Final = 8


BOOL: Final = 0
WIDE: Final = 1

# Facts that are words of their operand's width, and facts that are true or false, with arities.
WORD_FACTS: Final = ("zeros", "ones", "lowest", "highest", "sign_bits")
TRUTH_FACTS: Final = {
    "known": 1,
    "never": 1,
    "disjoint": 2,
    "is_power_of_two": 1,
    "is_power_of_two_or_zero": 1,
    "is_mask": 1,
    "never_poison": 1,
    "one_use": 1,
    "is_constant": 1,
}
OVERFLOW_TESTS: Final = ("uaddo", "saddo", "usubo", "ssubo", "umulo", "smulo")
_SHORTHANDS: Final = {
    "nonneg": "known(sge(a, 0))",
    "negative": "known(slt(a, 0))",
    "nonzero": "known(ne(a, 0))",
    "low_bits": "~(-1 << a)",
}
_LOGIC: Final = {"both": "and", "either": "or"}
_ORDERS: Final = {"less": "slt", "at_most": "sle", "greater": "sgt", "at_least": "sge"}
_CONSTANTS_ONLY: Final = "log2 mulhu mulhs mulhsu sext8 sext16 sext32 zext8 zext16 zext32".split()
_RESERVED: Final = {
    "W": TermKind.WIDTH,
    "SMIN": TermKind.EXTREME,
    "SMAX": TermKind.EXTREME,
    "poison": TermKind.POISON,
}
_NO_FLAGS: Final[list[str]] = []


@final
class Term:
    def __init__(self, form: int, name: str, operands: list[Term], size: int) -> None:
        self.form = form
        self.name = name
        self.operands = operands
        self.size = size
        self.number = 0
        self.flags = _NO_FLAGS
        self.is_constant = form != TermKind.VARIABLE and form < TermKind.FREEZE
        if form == TermKind.OPERATION:
            self.is_constant = all(operand.is_constant for operand in operands)
        self.text = name  # Equal for equal trees.
        self.slot = -1  # Where the matcher leaves the value that this stands for, if anywhere.

    def walk(self) -> list[Term]:
        """Itself and all below it, outermost first."""
        found: list[Term] = []
        self._collect(found)
        return found

    def _collect(self, found: list[Term]) -> None:
        found.append(self)
        for operand in self.operands:
            operand._collect(found)


@final
class TypedRule:
    """Raises InputError for a rule that is malformed."""

    def __init__(self, rule: Rule) -> None:
        self._parents = [BOOL, WIDE]
        self._names: dict[str, int] = {}
        self.fixed = {BOOL: 1}  # The classes that have one width.
        try:
            self.pattern = self._term(parse_expression(rule.pattern))
            self.result = self._term(parse_expression(rule.result))
            self.condition = self._term(parse_expression(rule.when or "true"))
            self._unify(self.pattern.size, self.result.size)
            self._unify(self.condition.size, BOOL)
            self._settle()
        except InputError as error:
            raise InputError(
                f"in the rule `{rule!r}`: {error.message}", detail=error.detail
            ) from None
        self.size_count = len(self._parents)

    def _fresh(self) -> int:
        self._parents.append(len(self._parents))
        return len(self._parents) - 1

    def _find(self, size: int) -> int:
        while self._parents[size] != size:
            size = self._parents[size]
        return size

    def _unify(self, first: int, second: int) -> int:
        first = self._find(first)
        second = self._find(second)
        if second in self.fixed or second == WIDE:
            first, second = second, first
        if first != second and (second in self.fixed or second == WIDE):
            raise InputError("two widths that must be equal are not")
        self._parents[second] = first
        return first

    def _make(self, form: int, name: str, operands: list[Term], size: int) -> Term:
        made = Term(form, name, operands, size)
        if len(operands) == 2:
            made.text = f"{name}({operands[0].text}, {operands[1].text})"
        elif operands:
            made.text = f"{name}({', '.join([operand.text for operand in operands])})"
        return made

    def _literal(self, number: int, size: int) -> Term:
        made = Term(TermKind.LITERAL, str(number), [], size)
        made.number = number
        return made

    def _leaf(self, name: str) -> Term:
        if name == "true" or name == "false":
            return self._literal(-1 if name == "true" else 0, BOOL)
        if name in _RESERVED:
            return Term(_RESERVED[name], name, [], self._fresh())
        if name not in self._names:
            self._names[name] = self._fresh()
        form = TermKind.CONSTANT if name[0].isupper() else TermKind.VARIABLE
        return Term(form, name, [], self._names[name])

    def _term(self, tree: Expression) -> Term:
        name = tree.operation
        if name == NAME:
            return self._leaf(tree.name)
        if name == NUMBER:
            return self._literal(tree.number, self._fresh())
        if name in _ORDERS or (name in ("eq", "ne") and _has_numbers(tree)):
            return self._comparison_of_numbers(tree)
        if len(tree.operands) == 1:
            only = tree.operands[0]
            if name in _SHORTHANDS:
                return self._term(_substitute(parse_expression(_SHORTHANDS[name]), only))
            if name == "neg":
                return self._term(Expression("sub", [literal(0), only]))
            if name == "not" or name == "unless":
                return self._term(Expression("xor", [only, literal(-1)]))
        operands = [self._term(operand) for operand in tree.operands]
        if name in _LOGIC:
            self._unify(operands[0].size, BOOL)
        if len(operands) == 1:
            special = self._unary(name, operands[0])
            if special is not None:
                return special
        if TRUTH_FACTS.get(name) == len(operands):
            if name == "disjoint":
                self._unify(operands[0].size, operands[1].size)
            return self._make(TermKind.FACT, name, operands, BOOL)
        return self._operation(_LOGIC.get(name, name), operands)

    def _unary(self, name: str, operand: Term) -> Term | None:
        if name[:1] == "i" and name[1:].isdigit() and int(name[1:]) > 0:
            sizes = [size for size, width in self.fixed.items() if width == int(name[1:])]
            size = sizes[0] if sizes else self._fresh()
            self.fixed[size] = int(name[1:])
            self._unify(size, operand.size)
            return operand
        if name == "width":
            return self._make(TermKind.WIDTH, name, [operand], self._fresh())
        if name == "freeze":
            return self._make(TermKind.FREEZE, name, [operand], operand.size)
        if name == "is_power_of_two" and operand.is_constant:
            count = self._operation("ctpop", [operand])
            return self._operation("eq", [count, self._literal(1, operand.size)])
        if name == "is_mask" and operand.is_constant:
            following = self._operation("add", [operand, self._literal(1, operand.size)])
            shared = self._operation("and", [operand, following])
            return self._operation("eq", [shared, self._literal(0, operand.size)])
        if name in WORD_FACTS:
            return self._make(TermKind.FACT, name, [operand], operand.size)
        return None

    def _operation(self, name: str, operands: list[Term]) -> Term:
        base, flags = name, _NO_FLAGS
        if "." in name:
            base, *flags = name.split(".")
        if base in ("zext", "sext", "trunc") and len(operands) == 2:  # To the width of another.
            cast = self._operation(name, operands[:1])
            self._unify(cast.size, operands[1].size)
            return cast
        operation = operation_named(base, len(operands))
        for flag in flags:
            if not flag or flag not in operation.poison:
                raise InputError(f"'{base}' has no flag '{flag}'")
        size = operands[-1].size
        for index, operand in enumerate(operands):
            is_choice = index == 0 and operation.signature == Signature.SELECT
            self._unify(BOOL if is_choice else size, operand.size)
        if operation.signature == Signature.COMPARE:
            size = BOOL
        elif operation.signature == Signature.RESIZE:
            size = self._fresh()
        made = self._make(TermKind.OPERATION, name, operands, size)
        made.name = base
        made.flags = flags
        if base in _CONSTANTS_ONLY and not made.is_constant:
            raise InputError(f"'{base}' takes only constants")
        return made

    def _comparison_of_numbers(self, tree: Expression) -> Term:
        words: list[Term] = []
        widths: list[Term] = []
        sides = [self._number(operand, words, widths) for operand in tree.operands]
        for width in widths:  # `W` is the width of the first word that it is compared with.
            if not words:
                raise InputError("nothing says whose width 'W' is; use width(x)")
            width.operands = words[:1]
        return self._operation(_ORDERS.get(tree.operation, tree.operation), sides)

    def _number(self, tree: Expression, words: list[Term], widths: list[Term]) -> Term:
        name = tree.operation
        if name in ("add", "sub", "mul") and len(tree.operands) == 2:
            return self._operation(name, [self._number(o, words, widths) for o in tree.operands])
        is_signed = name == "signed" and len(tree.operands) == 1
        term = self._term(tree.operands[0] if is_signed else tree)
        if term.form == TermKind.WIDTH or term.form == TermKind.LITERAL:
            if term.form == TermKind.WIDTH and not term.operands:
                widths.append(term)
        else:
            words.append(term)
            term = self._operation("sext" if is_signed else "zext", [term])
        self._unify(term.size, WIDE)
        return term

    def _settle(self) -> None:
        """Gives each term its final class, and checks that a match determines everything."""
        matched = matched_terms(self.pattern)
        terms = self.pattern.walk() + self.result.walk() + self.condition.walk()
        for term in terms:
            term.size = self._find(term.size)
        if self.pattern.form != TermKind.OPERATION or self.pattern.is_constant:
            raise InputError("a pattern must be an operation on at least one variable")
        if not self.condition.is_constant:
            raise InputError("a condition can ask about a variable only through a fact")
        for term in matched:
            if not term.is_constant and (
                term.form > TermKind.OPERATION or term.name in OVERFLOW_TESTS
            ):
                raise InputError(f"a pattern cannot match '{term.name}'")
        texts = [term.text for term in matched]
        sizes = [term.size for term in matched]
        for term in terms:
            if term.form <= TermKind.CONSTANT and term.text not in texts:
                raise InputError(f"the pattern does not bind '{term.name}'")
            if term.form == TermKind.FACT:
                _check_fact(term, texts)
        loose = [
            t for t in terms if t.size not in sizes and t.size not in self.fixed and t.size != WIDE
        ]
        for term in loose:
            # With nothing else to go by, a cast is as wide as where it was matched, and
            # `width(x)` is as wide as `x`.
            models = [each for each in matched if each.text == term.text and each.operands]
            for model in term.operands if term.form == TermKind.WIDTH else models:
                if model not in loose:
                    self._unify(model.size, term.size)
                    self._settle()
                    return
        if loose:
            raise InputError(f"nothing says how wide '{loose[0].text}' is")


def matched_terms(pattern: Term) -> list[Term]:
    """The terms that each stand for one value of the IR, outermost first."""
    found: list[Term] = []
    pending = [pattern]
    while pending:
        term = pending.pop()
        found.append(term)
        for index in range(0 if term.is_constant else len(term.operands)):
            pending.append(term.operands[-1 - index])
    return found


def _check_fact(fact: Term, matched: list[str]) -> None:
    subjects = fact.operands
    if fact.name == "known" or fact.name == "never":
        test = subjects[0]
        is_test = (
            test.form == TermKind.OPERATION and OPERATIONS[test.name].signature == Signature.COMPARE
        )
        if not is_test or (test.name in OVERFLOW_TESTS) != (fact.name == "never"):
            raise InputError("'known' takes a comparison, and 'never' a test of overflow")
        subjects = test.operands
    for subject in subjects:
        if not subject.is_constant and subject.text not in matched:
            raise InputError(f"'{fact.name}' can ask only about what the pattern matched")


def _has_numbers(tree: Expression) -> bool:
    if tree.operation == "width" or tree.operation == "signed":
        return True
    is_arithmetic = tree.operation in ("eq", "ne", "add", "sub", "mul")
    return is_arithmetic and any(_has_numbers(operand) for operand in tree.operands)


def _substitute(tree: Expression, argument: Expression) -> Expression:
    if tree.operation == NAME:
        return argument
    if tree.operation == NUMBER:
        return tree
    return Expression(tree.operation, [_substitute(each, argument) for each in tree.operands])
