"""The syntax that rules, selection patterns and instruction semantics share.

Operators have Python's precedence and stand for named operations, so `x & ~m` and
`and(x, not(m))` are one tree. Flags follow a dot: `add.nsw(x, y)`. What the names mean is up to
whoever reads the tree. Only meanings use subscripts and loops: see isa/notation.py.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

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
# The kinds of character. A word is a run of the last three.
_END: Final = 0
_SPACE: Final = 1
_MARK: Final = 2
_MARK_OF_PAIR: Final = 3  # It may be half of an operator such as `<=`.
_DOT: Final = 4
_DIGIT: Final = 5
_LETTER: Final = 6


@final
@mypyc_attr(acyclic=True)
class Expression:
    """`operation` is NAME (see `name`), NUMBER (see `number`), or what is applied to operands."""

    def __init__(self, operation: str, operands: list[Expression]) -> None:
        self.operation = operation
        self.operands = operands
        self.name = ""
        self.number = 0

    def names(self) -> list[str]:
        """The names in it, in order of first appearance."""
        found: list[str] = []
        self._add_names(found)
        return found

    def _add_names(self, found: list[str]) -> None:
        if self.operation == NAME and self.name not in found:
            found.append(self.name)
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
    if character.isalnum() or character == "_":
        return _DIGIT if character.isdigit() else _LETTER
    if character in "<=>!":
        return _MARK_OF_PAIR
    return _SPACE if character.isspace() else _DOT if character == "." else _MARK


# A table for `translate`, since each start of `opt` or `llc` reads hundreds of expressions.
_ASCII_KINDS: Final = bytes([_kind_of(chr(code)) for code in range(128)]) + bytes(128)


@final
class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        if text.isascii():
            kinds = text.encode().translate(_ASCII_KINDS)
        else:
            kinds = bytes([_kind_of(each) for each in text])
        self.kinds = kinds + b"\0"
        self.start = 0
        self.end = 0
        self.token = ""
        self.kind = _END  # That of the token's first character.
        self.advance()

    def advance(self) -> str:
        passed = self.token
        kinds = self.kinds
        start: i64 = self.end
        while kinds[start] == _SPACE:
            start += 1
        kind = kinds[start]
        end = start if kind == _END else start + 1
        if kind >= _DOT:
            while kinds[end] >= _DOT:
                end += 1
        elif kind == _MARK_OF_PAIR and self.text[start : end + 1] in _INFIX:
            end = min(end + 1, len(self.text))
        self.start = start
        self.end = end
        self.kind = kind
        self.token = self.text[start:end]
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
        while self.token and self.token != ")" and self.token != "," and self.token in _INFIX:
            operation, own_power = _INFIX[self.token]
            if own_power <= power:
                break
            self.advance()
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
        if self.kind == _DIGIT:
            try:
                number = int(token, 0)
            except ValueError:
                raise self.error("a number") from None
            self.advance()
            return literal(number)
        if self.kind != _LETTER:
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
