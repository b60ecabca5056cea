"""What the back end's operations on registers mean, as Z3 terms."""

from __future__ import annotations

from typing import Any, Final

import z3

from imugi.isa.operations import MACROS, expand, substitute
from imugi.prove.algebra import TERMS
from imugi.rewrite.expression import Expression, named, parse_expression
from imugi.rewrite.semantics import evaluate

# When an operation is neither poison nor undefined.
_DEFINED: Final = {
    **dict.fromkeys(["shl", "lshr", "ashr"], "ult(b, XLEN)"),
    **dict.fromkeys(["udiv", "urem"], "b != 0"),
    **dict.fromkeys(["sdiv", "srem"], "b != 0 and (b != -1 or a != 1 << XLEN - 1)"),
    **dict.fromkeys(["udiv32", "urem32", "sdiv32", "srem32"], "zext32(b) != 0"),
}
_CONNECTIVES: Final = {"both": z3.And, "either": z3.Or, "unless": z3.Not}


class WordMeaning:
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
