"""The syntax that rules, selection patterns and instruction semantics share.

Operators have Python's precedence and stand for named operations, so `x & ~m` and
`and(x, not(m))` are one tree. Flags follow a dot: `add.nsw(x, y)`. What the names mean is up to
whoever reads the tree. Only meanings use subscripts and loops: see isa/notation.py.
"""

from __future__ import annotations

from typing import Final, final

from imugi.support.errors import InputError

NAME: Final = "name"
NUMBER: Final = "number"

# Each operator's operation and binding power. `>>` is logical; `<` and its kin compare the
# numbers in a condition, where patterns spell out `ult` or `slt`.
_INFIX: Final = {
    "or": ("either", 1),
    "and": ("both", 2),
    "==": ("eq", 4),
    "!=": ("ne", 4),
    "<": ("less", 4),
    "<=": ("at_most", 4),
    ">": ("greater", 4),
    ">=": ("at_least", 4),
    "|": ("or", 5),
    "^": ("xor", 6),
    "&": ("and", 7),
    "<<": ("shl", 8),
    ">>": ("lshr", 8),
    "+": ("add", 9),
    "-": ("sub", 9),
    "*": ("mul", 10),
}
_PREFIX: Final = {"not": ("unless", 3), "-": ("neg", 11), "~": ("not", 11)}
_MAX_DEPTH: Final = 100
_LETTER: Final = 1  # Or a digit, `_` or `.`.
_SPACE: Final = 2


@final
class Expression:
    """`operation` is NAME (see `name`), NUMBER (see `number`), or what is applied to operands."""

    def __init__(self, operation: str, operands: list[Expression]) -> None:
        self.operation = operation
        self.operands = operands
        self.name = ""
        self.number = 0

    def names(self) -> list[str]:
        """The names in it, in order of first appearance."""
        found: dict[str, None] = {}
        self._add_names(found)
        return list(found)

    def _add_names(self, found: dict[str, None]) -> None:
        if self.operation == NAME:
            found[self.name] = None
        for each in self.operands:
            each._add_names(found)

    def __repr__(self) -> str:
        if self.operation == NAME:
            return self.name
        if self.operation == NUMBER:
            return str(self.number)
        return f"{self.operation}({', '.join([repr(each) for each in self.operands])})"


def named(name: str) -> Expression:
    made = Expression(NAME, [])
    made.name = name
    return made


def literal(number: int) -> Expression:
    made = Expression(NUMBER, [])
    made.number = number
    return made


def parse_expression(text: str) -> Expression:
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    if parser.token:
        raise parser.error("an operator")
    return tree


def _kind_of(character: str) -> int:
    return _SPACE if character.isspace() else int(character.isalnum() or character in "_.")


_ASCII_KINDS: Final = [_kind_of(chr(code)) for code in range(128)]


def _kind_at(text: str, index: int) -> int:
    """From a table, since each start of `opt` reads hundreds of rules."""
    code = ord(text[index])
    return _ASCII_KINDS[code] if code < 128 else _kind_of(text[index])


@final
class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.start = 0
        self.end = 0
        self.token = ""
        self.advance()

    def advance(self) -> str:
        passed = self.token
        text = self.text
        start = self.end
        size = len(text)
        while start < size and _kind_at(text, start) == _SPACE:
            start += 1
        end = start
        while end < size and _kind_at(text, end) == _LETTER:
            end += 1
        if end == start and start < size:
            end += 2 if text[start : start + 2] in _INFIX else 1
        self.start = start
        self.end = end
        self.token = text[start:end]
        return passed

    def error(self, expected: str) -> InputError:
        found = f"'{self.token}'" if self.token else "the end"
        return InputError(
            f"expected {expected} but found {found}", detail=f"{self.text}\n{' ' * self.start}^"
        )

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.error(f"'{token}'")
        self.advance()

    def expression(self, power: int, depth: int) -> Expression:
        left = self.operand(depth)
        while self.token in _INFIX and _INFIX[self.token][1] > power:
            operation, own_power = _INFIX[self.advance()]
            left = Expression(operation, [left, self.expression(own_power, depth + 1)])
        return left

    def operand(self, depth: int) -> Expression:
        token = self.token
        if depth > _MAX_DEPTH:
            raise self.error("less nesting")
        if token in _PREFIX and not (token == "not" and self.text.startswith("(", self.end)):
            operation, power = _PREFIX[self.advance()]
            inner = self.expression(power, depth + 1)
            if operation == "neg" and inner.operation == NUMBER:
                return literal(-inner.number)
            return Expression(operation, [inner])
        if token == "(":
            self.advance()
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return self.subscripted(inner, depth)
        if token and token[0].isdigit():
            try:
                number = int(token, 0)
            except ValueError:
                raise self.error("a number") from None
            self.advance()
            return literal(number)
        if not token or _kind_at(token, 0) != _LETTER or ord(token[0]) == ord("."):
            raise self.error("a name, a number or '('")
        self.advance()
        if self.token != "(":
            return self.subscripted(named(token), depth)
        self.advance()
        operands: list[Expression] = []
        while self.token != ")":
            if operands:
                self.expect(",")
            operands.append(self.expression(0, depth + 1))
            if self.token == "for":
                self.advance()
                counter = named(self.advance())
                self.expect("in")
                operands[-1] = Expression("for", [operands[-1], counter, self.operand(depth + 1)])
        self.advance()
        return self.subscripted(Expression(token, operands), depth)

    def subscripted(self, tree: Expression, depth: int) -> Expression:
        """`x[i]` is `subscript(x, i)`, and `x[i:j]` is `subscript(x, i, j)`."""
        if self.token != "[":
            return tree
        self.advance()
        operands = [tree, self.expression(0, depth + 1)]
        if self.token == ":":
            self.advance()
            operands.append(self.expression(0, depth + 1))
        self.expect("]")
        return Expression("subscript", operands)
