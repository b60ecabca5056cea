"""A set of instructions: a target's, an extension's, or a plug-in's.

`declarations` holds those that selection chooses from. A processor has hundreds more, which only
assembly and special lowering name. Those are the `rest`: listed when first asked for, and each
parsed only if it is used, so that they cost a plain compilation nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3, Encoding
from imugi.isa.instructions import Declaration, SelectionPattern
from imugi.support.errors import DeclarationError, InputError


@final
class InstructionSet:
    """The instructions that a target has, by mnemonic, and the patterns that select them."""

    def __init__(self, is_lazy: bool = False) -> None:
        self.declarations: dict[str, Declaration] = {}
        self.patterns: list[SelectionPattern] = []
        self.removed: list[str] = []
        self.list_rest: Callable[[], InstructionSet] | None = None
        # What the declarations that follow are given.
        self.extension = ""
        self.float_classes: dict[str, str] | None = None
        self._is_lazy = is_lazy
        self._rest: InstructionSet | None = None

    def instruction(
        self,
        syntax: str,
        encoding: Encoding | None = None,
        does: str = "",
        *,
        size: int = 4,
        rounding: str = "",
        timing: str = "",
        latency: int = 0,
        unit: str = "",
        stands_for: str = "",
        requires: str = "",
        tables: dict[str, list[int]] | None = None,
        state: list[str] | None = None,
    ) -> Declaration:
        """It replaces one with the same mnemonic, unless their operands look different."""
        declaration = Declaration(
            syntax,
            encoding,
            does,
            size,
            rounding,
            timing=timing,
            stands_for=stands_for,
            requires=requires,
            tables=tables,
            state=state,
            float_classes=self.float_classes,
            is_lazy=self._is_lazy,
        )
        declaration.latency = latency
        declaration.unit = unit
        declaration.extension = self.extension
        self.add(declaration)
        return declaration

    def add(self, new: Declaration) -> None:
        others = self._own(new.mnemonic)
        new.name = f"{new.mnemonic}_{len(others) + 1}" if others else new.mnemonic
        for old in others:
            if old.encoding is None or new.encoding is None or old.shape == new.shape:
                new.name = old.name
        self.declarations[new.name] = new

    def pattern(
        self, source: str, result: str, when: str = "", *, outside_loops: bool = False
    ) -> None:
        if not self._is_lazy:
            self.patterns.append(SelectionPattern(source, result, when, outside_loops))

    def remove(self, *mnemonics: str) -> None:
        """Takes instructions away, and with them the patterns that need them."""
        for mnemonic in mnemonics:
            if self.find(mnemonic) is None:
                raise InputError(f"cannot remove instruction '{mnemonic}': it is not declared")
            for each in self._own(mnemonic):
                del self.declarations[each.name]
            self.removed.append(mnemonic)

    def drop(self, declarations: list[Declaration]) -> None:
        """As `remove`, for those that are at hand."""
        for each in declarations:
            del self.declarations[each.name]
            self.removed.append(each.name)

    def extend(self, other: InstructionSet) -> None:
        """Adds another set, which may not collide with this one.

        An instruction of the rest gives way to a new one of its name, which is then selected. So
        do those of Zicond, which no pattern names and which plug-ins declare as an exercise.
        """
        for new in other.declarations.values():
            opcode = 0 if new.encoding is None else new.encoding.bits & 0x7F
            is_apart = opcode in (CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3)
            for old in list(self.declarations.values()) if is_apart else self.everything():
                is_firm = old.name in self.declarations and old.extension != "zicond"
                if is_firm or old.mnemonic not in other.declarations:
                    check_apart(old.read(), new)
            self.add(new)
        self.patterns += other.patterns

    def _own(self, mnemonic: str) -> list[Declaration]:
        found: list[Declaration] = []
        name = mnemonic
        while name in self.declarations and self.declarations[name].mnemonic == mnemonic:
            found.append(self.declarations[name])
            name = f"{mnemonic}_{len(found) + 1}"
        return found

    def _listed_rest(self) -> InstructionSet:
        if self._rest is None:
            self._rest = InstructionSet() if self.list_rest is None else self.list_rest()
        return self._rest

    def find(self, name: str) -> Declaration | None:
        """Among all, and ready for use."""
        found = self.declarations.get(name)
        if found is None and name not in self.removed:
            found = self._listed_rest().declarations.get(name)
        return None if found is None else found.read()

    def overloads(self, mnemonic: str) -> list[Declaration]:
        """The real instructions of this mnemonic, ready for use."""
        found = [each for each in self._own(mnemonic) if each.encoding is not None]
        if not found and mnemonic not in self.removed:
            found = self._listed_rest()._own(mnemonic)
        return [each.read() for each in found]

    def unread(self) -> list[Declaration]:
        """Every real instruction. Call `read` on those that are wanted."""
        own = [each for each in self.declarations.values() if each.encoding is not None]
        hidden = {each.mnemonic for each in own} | set(self.removed)
        rest = self._listed_rest().declarations.values()
        return own + [each for each in rest if each.mnemonic not in hidden]

    def everything(self) -> list[Declaration]:
        """Every real instruction, ready for use."""
        return [each.read() for each in self.unread()]


def check_apart(old: Declaration, new: Declaration) -> None:
    if old.mnemonic == new.mnemonic and (old.encoding is None or old.shape == new.shape):
        cause = f"instruction '{new.syntax}' has the name of '{old.syntax}'"
    elif old.encoding is None or new.encoding is None:
        return
    elif (old.encoding.bits ^ new.encoding.bits) & old.fixed_mask & new.fixed_mask:
        return
    else:
        word = old.encoding.bits | new.encoding.bits
        cause = (
            f"the encoding of '{new.mnemonic}' collides with that of '{old.mnemonic}':"
            f" {word:#010x} would be both"
        )
    file, _, line = new.origin.rpartition(":")
    cause += f"; the other is declared at {old.origin}" if old.origin else ""
    raise DeclarationError(cause, file, int(line or "0"), 1)
