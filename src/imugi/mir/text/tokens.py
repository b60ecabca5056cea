"""One line of a machine IR file, as tokens that know their columns."""

from __future__ import annotations

import json
import re
from typing import Final, final

from imugi.support.errors import InputError

_TOKEN: Final = re.compile(r'"(?:[^"\\]|\\.)*"|;.*|[+-]?[^\s,=\[\]{}()#;"@]+|\S')
_INTEGER: Final = re.compile(r"[+-]?(?:0x[0-9a-fA-F]{1,32}|[0-9]{1,40})")
_SHOWN: Final = 200  # A longer line is not quoted in an error.


@final
class MirLine:
    def __init__(self, path: str, number: int, text: str) -> None:
        self.path = path
        self.number = number
        self.text = text
        found = [each for each in _TOKEN.finditer(text) if not each[0].startswith(";")]
        self.tokens = [each[0] for each in found]
        self.columns = [each.start() for each in found] + [len(text.rstrip())]
        self.position = 0

    def error(self, message: str, back: int = 0) -> InputError:
        """At the next token, or `back` before that."""
        column = self.columns[max(self.position - back, 0)]
        shown = "".join([each if each.isprintable() else " " for each in self.text[:_SHOWN]])
        detail = f"{shown}\n{' ' * column}^" if len(self.text) <= _SHOWN else ""
        return InputError(message, self.path, self.number, column + 1, detail)

    def peek(self, ahead: int = 0) -> str:
        """Empty at the end."""
        at = self.position + ahead
        return self.tokens[at] if at < len(self.tokens) else ""

    def take(self, what: str) -> str:
        if not self.peek():
            raise self.error(f"expected {what}")
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, token: str) -> bool:
        if self.peek() != token:
            return False
        self.position += 1
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.error(f"expected '{token}'")

    def finish(self) -> None:
        if self.peek():
            raise self.error(f"expected the end of the line, not '{self.peek()[:40]}'")

    def has_item(self, is_first: bool, closing: str) -> bool:
        """For a loop over items with commas between. It takes the comma, or the closing token."""
        if self.accept(closing):
            return False
        if not is_first and not self.accept(","):
            raise self.error(f"expected ',' or '{closing}'")
        return True

    def is_at_integer(self) -> bool:
        return _INTEGER.fullmatch(self.peek()) is not None

    def integer(self) -> int:
        if not self.is_at_integer():
            raise self.error("expected a whole number")
        text = self.take("")
        return int(text, 16 if "x" in text else 10)

    def numbered(self, prefix: str) -> int:
        """Such as `bb.3`."""
        digits = self.peek().removeprefix(prefix)
        if not (self.peek().startswith(prefix) and re.fullmatch("[0-9]{1,7}", digits)):
            raise self.error(f"expected '{prefix}' and a number of at most seven digits")
        self.position += 1
        return int(digits)

    def string(self) -> str:
        try:
            value = json.loads(self.peek())
            if isinstance(value, str):
                value.encode("utf-8", "surrogateescape")
                self.position += 1
                return value
        except ValueError:
            pass
        raise self.error("expected a string in double quotes, with JSON's escapes")
