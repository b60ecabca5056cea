"""Gives every value and block a name that lasts, so that the page can follow it through passes.

A name is never used twice in a function's life, except by a value that replaces its namesake.
"""

from __future__ import annotations

import re

from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.support.names import spell_name

_LONGEST_CHAIN = 1000
_SUFFIX = re.compile(r"(?<=.)\.\d+$")


def spelled(thing: Value | Block) -> str:
    """With its `%`; empty for an instruction that has no result."""
    return f"%{spell_name(thing.name)}" if thing.name else ""


def successor_of(value: Value) -> Value | None:
    """The value that now stands for an erased one."""
    for _ in range(_LONGEST_CHAIN):
        if value.replacement is None:
            return None
        value = value.replacement
        if not isinstance(value, Instruction) or value.parent is not None:
            return value
    return None


class Namer:
    def __init__(self) -> None:
        self._live: dict[Value | Block, str] = {}
        self._owners: dict[str, Value | Block] = {}
        self._suffixes: dict[str, int] = {}
        self._effects: dict[Instruction, str] = {}

    def name_of(self, instruction: Instruction) -> str:
        """One that has no result goes by its opcode and a number, such as `store 2`."""
        if instruction.name:
            return spelled(instruction)
        if instruction not in self._effects:
            stem = f"{OPCODE_NAMES[instruction.opcode]} "
            self._suffixes[stem] = self._suffixes.get(stem, 0) + 1
            self._effects[instruction] = f"{stem}{self._suffixes[stem]}"
        return self._effects[instruction]

    def rename(self, function: Function) -> list[Instruction]:
        """Names what is new. Returns the instructions that have gone, along with their names."""
        things: list[Value | Block] = [*function.arguments, *function.blocks]
        things += [each for each in function.instructions if each.type is not VOID]
        before = self._live
        live = self._live = {each: each.name for each in things if before.get(each) == each.name}
        present = set(things)
        for thing in things:
            if thing not in live:
                if not self._may_keep_name(thing, present):
                    thing.name = self._fresh(thing)
                live[thing] = thing.name
                self._owners[thing.name] = thing
        return [
            each
            for each, name in before.items()
            if each not in live and isinstance(each, Instruction) and self._owners[name] is each
        ]

    def _may_keep_name(self, thing: Value | Block, present: set[Value | Block]) -> bool:
        owner = self._owners.get(thing.name)
        if owner is None or owner is thing:
            return bool(thing.name)
        if owner in present:
            return False
        if isinstance(owner, Instruction):
            return successor_of(owner) is thing
        return type(owner) is type(thing)

    def _fresh(self, thing: Value | Block) -> str:
        stem = "bb" if isinstance(thing, Block) else "v"
        if thing.name:
            stem = _SUFFIX.sub("", thing.name) + "."
        while True:
            self._suffixes[stem] = self._suffixes.get(stem, 0) + 1
            name = f"{stem}{self._suffixes[stem]}"
            if name not in self._owners:
                return name
