"""Expressions, with the GNU assembler's operators. What can be folded is folded while parsing."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.assembler.sections import AsmExpression, AsmSymbol
from imugi.assembler.unit import Unit
from imugi.assembler.words import CHARACTER, NAME, STRING, parse_name, unescape
from imugi.support.bits import to_signed, to_unsigned
from imugi.support.errors import InputError

_TOKEN: Final = re.compile(rf"{NAME}|{STRING}|{CHARACTER}|<<|>>|[<>=!]=|<>|&&|\|\||@\w+|\S")
_LEVELS: Final = ["||", "&&", "== != <> < <= > >=", "+ -", "| & ^ !", "* / % << >>"]
_PRECEDENCE: Final = {each: n for n, level in enumerate(_LEVELS, 1) for each in level.split()}
_DEEPEST: Final = 200
_LONGEST_NUMBER: Final = 200


def parse_expression(unit: Unit, text: str) -> AsmExpression:
    if text.isascii() and text.isdigit():
        return AsmExpression(_number(text))
    parser = _AsmExpressionParser(unit, text)
    value = parser.binary(1, 0)
    if parser.tokens[parser.position]:
        raise InputError(f"unexpected '{parser.tokens[parser.position]}' in an expression")
    return value


def parse_constant(unit: Unit, text: str) -> int:
    value = parse_expression(unit, text)
    if not value.is_constant:
        raise InputError(f"'{text}' must be a constant that is known by now")
    return value.number


def parse_bounded(unit: Unit, text: str, highest: int) -> int:
    number = parse_constant(unit, text)
    if not 0 <= number <= highest:
        raise InputError(f"'{text}' must be from 0 to {highest}")
    return number


def _number(token: str) -> int:
    digits = token.rstrip("uUlL")
    try:
        if len(digits) <= _LONGEST_NUMBER:
            return int(digits, 8 if digits.startswith("0") and digits.isdigit() else 0)
    except ValueError:
        pass
    raise InputError(f"'{token}' is no number")


@final
class _AsmExpressionParser:
    def __init__(self, unit: Unit, text: str) -> None:
        self.unit = unit
        self.tokens: list[str] = _TOKEN.findall(text)
        self.tokens.append("")
        self.position = 0

    def binary(self, lowest: int, depth: int) -> AsmExpression:
        value = self._unary(depth)
        while True:
            operator = self.tokens[self.position]
            precedence = _PRECEDENCE.get(operator, 0)
            if precedence < lowest:
                return value
            self.position += 1
            value = _combine(operator, value, self.binary(precedence + 1, depth + 1), False)

    def _unary(self, depth: int) -> AsmExpression:
        token = self.tokens[self.position]
        if not token:
            raise InputError("expected an expression")
        if depth > _DEEPEST:
            raise InputError("the expression is nested too deeply")
        self.position += 1
        if token == "(":
            value = self.binary(1, depth + 1)
            if self.tokens[self.position] != ")":
                raise InputError("expected ')'")
            self.position += 1
            return value
        if token == "+" or token == "-":
            return _combine(token, AsmExpression(0), self._unary(depth + 1), False)
        if token == "~":
            return _combine("^", AsmExpression(-1), self._unary(depth + 1), False)
        if token == "!":
            is_zero = _combine("==", AsmExpression(0), self._unary(depth + 1), False)
            return _combine("-", AsmExpression(0), is_zero, False)
        return self._atom(token)

    def _atom(self, token: str) -> AsmExpression:
        unit = self.unit
        if token[0].isdigit():
            if token[-1] in "fb" and token[:-1].isdigit():
                return AsmExpression(0, unit.numbered_label(token[:-1], token[-1] == "f"))
            return AsmExpression(_number(token))
        if token[0] == "'" and len(token) > 1:
            return AsmExpression(unescape(token[1:])[0])
        if token == ".":
            return AsmExpression(0, unit.here())
        symbol = unit.symbol(parse_name(token))
        if self.tokens[self.position] == "@plt":  # The linker decides that.
            self.position += 1
        definition = symbol.definition
        if definition is not None and definition.is_constant:
            return definition
        return AsmExpression(0, symbol)


def distance(end: AsmSymbol, start: AsmSymbol, is_laid_out: bool) -> int | None:
    """None if it is not known yet, or only the linker will know."""
    first = start.fragment
    last = end.fragment
    if end is start:
        return 0
    if first is None or last is None or end.epoch != start.epoch:
        return None
    if first is last or (is_laid_out and first.section is last.section):
        return last.address + end.offset - first.address - start.offset
    return None


def evaluate(value: AsmExpression, is_laid_out: bool, depth: int = 0) -> AsmExpression:
    """As simple as the symbols' definitions and places now make it."""
    if depth > _DEEPEST:
        raise InputError("the expression is nested too deeply, or a symbol is defined by itself")
    operands = value.operands
    if operands is not None:
        left = evaluate(operands[0], is_laid_out, depth + 1)
        right = evaluate(operands[1], is_laid_out, depth + 1)
        return _combine(value.operator, left, right, is_laid_out)
    plus = value.plus
    if value.minus is None and (plus is None or plus.definition is None):
        return value
    result = AsmExpression(value.number)
    for operator, symbol in (("+", plus), ("-", value.minus)):
        if symbol is not None:
            definition = symbol.definition
            term = AsmExpression(0, symbol)
            if definition is not None:
                term = evaluate(definition, is_laid_out, depth + 1)
            result = _combine(operator, result, term, is_laid_out)
    return result


def _combine(
    operator: str, left: AsmExpression, right: AsmExpression, is_laid_out: bool
) -> AsmExpression:
    if left.is_constant and right.is_constant:
        first = to_signed(left.number, 64)
        return AsmExpression(to_signed(_apply(operator, first, to_signed(right.number, 64)), 64))
    if (operator == "+" or operator == "-") and not left.operator and not right.operator:
        plus = right.plus if operator == "+" else right.minus
        minus = right.minus if operator == "+" else right.plus
        if (plus is None or left.plus is None) and (minus is None or left.minus is None):
            number = left.number + (right.number if operator == "+" else -right.number)
            plus = plus or left.plus
            minus = minus or left.minus
            gap = None if plus is None or minus is None else distance(plus, minus, is_laid_out)
            return (
                AsmExpression(number, plus, minus) if gap is None else AsmExpression(number + gap)
            )
    deferred = AsmExpression(0)
    deferred.operator = operator
    deferred.operands = (left, right)
    return deferred


def _apply(operator: str, left: int, right: int) -> int:
    if operator == "+" or operator == "-":
        return left + right if operator == "+" else left - right
    if operator == "/" or operator == "%":
        if not right:
            raise InputError("division by zero")
        quotient = abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)
        return quotient if operator == "/" else left - quotient * right
    if operator == "<<" or operator == ">>":
        if not 0 <= right < 64:
            return 0
        return left << right if operator == "<<" else to_unsigned(left, 64) >> right
    return {
        "*": left * right,
        "|": left | right,
        "&": left & right,
        "^": left ^ right,
        "!": left | ~right,
        "&&": int(left != 0 and right != 0),
        "||": int(left != 0 or right != 0),
        "==": -int(left == right),
        "!=": -int(left != right),
        "<>": -int(left != right),
        "<": -int(left < right),
        "<=": -int(left <= right),
        ">": -int(left > right),
        ">=": -int(left >= right),
    }[operator]
