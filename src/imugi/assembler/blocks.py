"""Directives that repeat or choose statements: `.macro`, `.rept`, `.irp`, `.if` and their kin."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.assembler.expressions import parse_constant
from imugi.assembler.unit import Unit
from imugi.assembler.words import parse_name, split_head, split_operands
from imugi.support.errors import InputError

# For each test of a number: the signs that pass.
_SIGN_TESTS: Final = {
    **dict.fromkeys([".if", ".ifne", ".elseif"], "-+"),
    **{".ifeq": "0", ".ifgt": "+", ".ifge": "0+", ".iflt": "-", ".ifle": "-0"},
}
_TEXT_TESTS: Final = (
    ".ifdef",
    ".ifndef",
    ".ifnotdef",
    ".ifb",
    ".ifnb",
    ".ifc",
    ".ifnc",
    ".ifeqs",
    ".ifnes",
)
ENDS: Final = {
    ".macro": ".endm",
    **dict.fromkeys([".rept", ".rep", ".irp", ".irpc"], ".endr"),
    **{each: ".endif" for each in [*_SIGN_TESTS, *_TEXT_TESTS] if each != ".elseif"},
}
_PARAMETER: Final = re.compile(r"\\(\w+|@|\+|\(\))")
# After `.altmacro`, a parameter needs no backslash, and `&` joins it to what follows.
_BARE_PARAMETER: Final = re.compile(r"(?<![\w.$\\])([A-Za-z_]\w*)&?")
_MOST_EXPANDED: Final = 2_000_000
_MOST_CHARACTERS: Final = 1 << 26


@final
class StatementBlock:
    """Statements, each with its line, and how many have been read."""

    def __init__(self, statements: list[str], lines: list[int]) -> None:
        self.statements = statements
        self.lines = lines
        self.position = 0
        self.is_macro = False

    def take_until(self, end: str, stops: tuple[str, ...] = ()) -> StatementBlock:
        """Reads past the `end`, or one of `stops`, that is not in a nested block of this kind."""
        start = self.position
        depth = 0
        for index in range(start, len(self.statements)):
            word = split_head(self.statements[index])[0].lower().replace(".endmacro", ".endm")
            if depth == 0 and (word == end or word in stops):
                self.position = index + 1
                return StatementBlock(self.statements[start:index], self.lines[start:index])
            depth += int(ENDS.get(word) == end) - int(word == end)
        raise InputError(f"no '{end}' comes after this")


def _arguments(text: str) -> list[str]:
    """Commas part them; or, if there is none, spaces that are not beside an operator."""
    if "," in text or '"' in text:
        return split_operands(text)
    return re.split(r"(?<=[\w)])\s+(?=[\w.(]|-\w)", text) if text else []


@final
class MacroExpander:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.macros: dict[str, tuple[list[str], StatementBlock]] = {}  # Parameters, and the body.
        self.is_alternative = False
        self._calls = 0
        self._calls_of: dict[str, int] = {}
        self._statements = 0
        self._characters = 0

    def open(self, name: str, rest: str, source: StatementBlock) -> StatementBlock:
        """Reads a block that `name` opens, and returns what to assemble in its place."""
        if ENDS[name] == ".endif":
            return self._choose(name, rest, source)
        body = source.take_until(ENDS[name])
        if name == ".rept" or name == ".rep":
            count = max(parse_constant(self.unit, rest), 0) if body.statements else 0
            self._spend(count * len(body.statements), 0)
            return StatementBlock(body.statements * count, body.lines * count)
        first, *others = re.split(r"[\s,]+", rest, maxsplit=1)
        values = "".join(others)
        made = StatementBlock([], [])
        if name == ".macro":
            self.macros[first] = (re.sub(r"\s*=\s*", "=", values).replace(",", " ").split(), body)
            return made
        for value in (_arguments(values) if name == ".irp" else list(values)) or [""]:
            made.statements += self._substitute(body, {first: value})
            made.lines += body.lines
        return made

    def call(self, name: str, rest: str) -> StatementBlock:
        parameters, body = self.macros[name]
        arguments = self._alternative_arguments(rest) if self.is_alternative else _arguments(rest)
        values = {re.split("[:=]", each)[0]: each.partition("=")[2] for each in parameters}
        names = list(values)
        for index, argument in enumerate(arguments):
            key, equals, value = argument.partition("=")
            if equals and key.strip() in values:
                values[key.strip()] = value.strip()
            elif index >= len(names):
                raise InputError(f"too many arguments for macro '{name}'")
            elif parameters[index].endswith(":vararg"):
                values[names[index]] = ", ".join(arguments[index:])
                break
            elif argument:
                values[names[index]] = argument.strip('"')
        for parameter, each in zip(parameters, names):
            if parameter.endswith(":req") and not values[each]:
                raise InputError(f"macro '{name}' needs a value for '{each}'")
        values["@"] = str(self._calls)
        values["+"] = str(self._calls_of.get(name, 0))
        self._calls += 1
        self._calls_of[name] = self._calls_of.get(name, 0) + 1
        while (
            self.is_alternative and body.statements and body.statements[0][:6].upper() == "LOCAL "
        ):
            for each in split_operands(body.statements[0][6:]):
                values[each] = f".LL{self._calls}_{each}"
            body = StatementBlock(body.statements[1:], body.lines[1:])
        made = StatementBlock(self._substitute(body, values), body.lines)
        made.is_macro = True
        return made

    def _alternative_arguments(self, text: str) -> list[str]:
        """`%1+2` stands for its value, and `<a, b>` for the text inside, where `!` escapes."""
        arguments: list[str] = []
        for found in re.finditer(r"(?:^|,)\s*(?:<((?:!.|[^>])*)>\s*(?=,|$)|([^,]*))", text):
            plain = (found.group(2) or "").strip()
            if found.group(1) is not None:
                arguments.append(re.sub("!(.)", r"\1", found.group(1)))
            elif plain.startswith("%"):
                arguments.append(str(parse_constant(self.unit, plain[1:])))
            else:
                arguments += _arguments(plain) or [""]
        return arguments if text else []

    def _spend(self, statements: int, characters: int) -> None:
        self._statements += statements
        self._characters += characters
        if self._statements > _MOST_EXPANDED or self._characters > _MOST_CHARACTERS:
            raise InputError(f"this expands past the limit of {_MOST_EXPANDED} statements")

    def _substitute(self, body: StatementBlock, values: dict[str, str]) -> list[str]:
        values["()"] = ""
        statements: list[str] = []
        for statement in body.statements:
            if self.is_alternative:
                statement = _BARE_PARAMETER.sub(
                    lambda word: f"\\{word[1]}\\()" if word[1] in values else word[0], statement
                )
            pieces: list[str] = _PARAMETER.split(statement)
            for index in range(1, len(pieces), 2):
                pieces[index] = values.get(pieces[index], "\\" + pieces[index])
            self._spend(1, sum([len(each) for each in pieces]))
            statements.append("".join(pieces).strip())
        return statements

    def _choose(self, name: str, rest: str, source: StatementBlock) -> StatementBlock:
        chosen: StatementBlock | None = None
        while name != ".endif":
            is_taken = chosen is None and (name == ".else" or self._holds(name, rest))
            arm = source.take_until(".endif", (".else", ".elseif"))
            chosen = arm if is_taken else chosen
            name, rest = split_head(source.statements[source.position - 1])
            name = name.lower()
        return chosen or StatementBlock([], [])

    def _holds(self, name: str, rest: str) -> bool:
        if name in _SIGN_TESTS:
            number = parse_constant(self.unit, rest)
            return ("-" if number < 0 else "+" if number else "0") in _SIGN_TESTS[name]
        if name.endswith("def"):
            holds = self.unit.symbol(parse_name(rest)).is_defined
        elif name.endswith(("c", "s")):
            holds = len(set(split_operands(rest))) == 1
        else:
            holds = not rest
        return holds != name.startswith(".ifn")
