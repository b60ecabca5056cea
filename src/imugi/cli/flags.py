"""Command lines in LLVM's spellings: one dash or two, and a value after `=` or a space."""

from __future__ import annotations

import os
from typing import Final, final

from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_TRUTH: Final = {"1": True, "true": True, "0": False, "false": False}


@final
class CommandFlag:
    """One row of a command's table.

    `name` may list aliases after the first name, with spaces between. A flag with no `value`
    is a switch, and takes `=0` or `=false`. `value` names what follows in `--help`, and in
    brackets it is optional. A one-letter flag that is `joined` also takes it as in `-j2`.
    A flag with no `help` is accepted but not listed.
    """

    def __init__(self, name: str, help: str = "", value: str = "", joined: bool = False) -> None:
        self.names = name.split()
        self.name = self.names[0]
        self.help = help
        self.value = value
        self.joined = joined

    def usage(self) -> str:
        value = self.value
        if value.startswith("["):
            return f"-{self.name}[={value[1:]}"
        separator = "" if not value or self.joined else " " if len(self.name) == 1 else "="
        return f"-{self.name}{separator}{value}"


@final
class Arguments:
    """A parsed command line. Flags go by their first names."""

    def __init__(self) -> None:
        self.inputs: list[str] = []
        self.given: list[tuple[str, str]] = []  # Each flag and its value, in order.

    def has(self, name: str) -> bool:
        return any(flag == name for flag, _ in self.given)

    def on(self, name: str) -> bool:
        """Is this switch on?"""
        return self.value(name) == "1"

    def values(self, name: str) -> list[str]:
        return [value for flag, value in self.given if flag == name]

    def value(self, name: str, default: str = "") -> str:
        """The last that was given."""
        values = self.values(name)
        return values[-1] if values else default

    def words(self, name: str) -> list[str]:
        """All the values, split at commas."""
        return [word for value in self.values(name) for word in value.split(",") if word]

    def number(self, name: str, default: int, least: int = 0) -> int:
        if not self.has(name):
            return default
        text = self.value(name)
        digits = text.removeprefix("-")
        if not (digits.isascii() and digits.isdigit()) or int(text) < least:
            raise InputError(f"-{name} needs a whole number of at least {least}, not '{text}'")
        return int(text)

    def choice(self, name: str, choices: list[str], default: str) -> str:
        text = self.value(name, default)
        if self.has(name) and text not in choices:
            listed = ", ".join([each for each in choices if each])
            raise InputError(f"-{name} cannot be '{text}'; the choices are {listed}")
        return text

    def one_input(self) -> str:
        """The input file, or "-" for standard input."""
        if len(self.inputs) > 1:
            raise InputError(f"expected one input file but found {', '.join(self.inputs)}")
        return self.inputs[0] if self.inputs else "-"

    def jobs(self) -> int:
        """The value of `JOBS`."""
        if self.has("j"):
            return self.number("j", 1, 1)
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


JOBS: Final = CommandFlag(
    "j jobs", "Use up to N processes (default: one for each core)", "N", joined=True
)
COMMON_FLAGS: Final = [
    CommandFlag("help h", "Show this text"),
    CommandFlag("version", "Show the version"),
]


def parse_flags(arguments: list[str], flags: list[CommandFlag], partial: bool = False) -> Arguments:
    """Parses by a table, to which `-help` and `-version` are added for `answer_help`.

    With `partial`, flags that the table lacks are passed over.
    """
    table = {name: flag for flag in flags + COMMON_FLAGS for name in flag.names}
    parsed = Arguments()
    rest = arguments[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            parsed.inputs.extend(reversed(rest))
            break
        if word == "-" or not word.startswith("-"):
            parsed.inputs.append(word)
            continue
        body = word[2:] if word.startswith("--") else word[1:]
        name, equals, value = body.partition("=")
        flag = table.get(name)
        letter = table.get(body[:1])
        if flag is not None:
            parsed.given.append((flag.name, _value_of(flag, value if equals else None, rest)))
        elif letter is not None and letter.joined and _is_joined_value(letter, body[1:]):
            parsed.given.append((letter.name, body[1:]))
        elif not partial:
            hint = did_you_mean(f"-{name}", [f"-{known}" for known in table])
            raise InputError(f"unknown option '{word}'{hint}", detail="--help lists the options.")
    return parsed


def _is_joined_value(flag: CommandFlag, text: str) -> bool:
    """Keeps a misspelt `-jump-threading` from being read as a count of jobs."""
    return flag.value != "N" or text.isdigit()


def _value_of(flag: CommandFlag, value: str | None, rest: list[str]) -> str:
    if not flag.value:
        truth = True if value is None else _TRUTH.get(value.lower())
        if truth is None:
            raise InputError(f"-{flag.name} is a switch: it takes 0 or 1, not '{value}'")
        return "1" if truth else "0"
    if value is not None or flag.value.startswith("["):
        return value or ""
    if not rest:
        raise InputError(f"-{flag.name} needs a value: {flag.usage()}")
    return rest.pop()
