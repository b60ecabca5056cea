"""What all values share: a type, an opcode, operands and, inside a function, a list of users."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.ir.opcodes import Is
from imugi.ir.types import Type
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.ir.instruction import Instruction
    from imugi.ir.metadata import MDValue

NO_OPERANDS: Final[list[Value]] = []
_NO_USERS: Final[list[Instruction]] = []
_SHORT_LIST: Final = 24


class Value:
    """A constant, a global, an argument or an instruction.

    Only arguments and instructions know their users. Constants and globals are shared between
    functions, and a function pass touches nothing outside its own.
    """

    def __init__(self, opcode: int, type: Type, operands: list[Value]) -> None:
        self.opcode = opcode
        self.type = type
        self.operands = operands  # Read only: edit through the methods of Instruction.
        self.name = ""
        self.id = -1  # Unique among a function's values and below its `value_limit`.
        self.use_count = 0
        self.replacement: Value | None = None  # What took over its uses.
        self.descriptions: list[MDValue] | None = None  # What debug records name it by.
        self.handle: object = None  # What stands for it in `imugi.api`.
        self._users = _NO_USERS  # Shared until it has one.
        self._former_users: list[Instruction] | None = None

    @property
    def is_constant(self) -> bool:
        """True for globals too: their addresses are constant."""
        return Is.CONSTANT[self.opcode]

    @property
    def users(self) -> list[Instruction]:
        """A snapshot, with one entry for each use."""
        return self.users_view().copy()

    def users_view(self) -> list[Instruction]:
        """As `users` without the copy: do not edit while walking it."""
        former = self._former_users
        if former is not None:
            self._sweep(former)
        return self._users

    def replace_all_uses_with(self, other: Value) -> None:
        if other.type is not self.type:
            raise EditError(f"cannot replace a value of type {self.type} with one of {other.type}")
        if not Is.LOCAL[self.opcode]:
            raise EditError("constants and globals do not know their users")
        if other is self:
            return
        for user in self.users_view():
            operands = user.operands
            index = user.find_operand(self)
            operands[index] = other
            other.add_user(user)
            user.count_edit()
        self._users = _NO_USERS
        self.use_count = 0
        self.replacement = other
        if Is.LOCAL[other.opcode]:
            other.replacement = None  # It is in use again, and replacements must form no cycle.
        descriptions = self.descriptions
        if descriptions is not None:
            self.descriptions = None
            for description in descriptions:
                description.point_at(other)

    def add_user(self, user: Instruction) -> None:
        if Is.LOCAL[self.opcode]:
            if self._users is _NO_USERS:
                self._users = [user]
            else:
                self._users.append(user)
            self.use_count += 1

    def remove_user(self, user: Instruction) -> None:
        if not Is.LOCAL[self.opcode]:
            return
        self.use_count -= 1
        users = self._users
        index = len(users) - 1
        if users[index] is user:
            users.pop()
        elif index < _SHORT_LIST:
            while users[index] is not user:
                index -= 1
            users.pop(index)
        elif self._former_users is None:
            # Searching a long list for each removal is quadratic: sweep when it is next read.
            self._former_users = [user]
        else:
            self._former_users.append(user)

    def forget_users(self) -> None:
        self._users = _NO_USERS
        self._former_users = None
        self.use_count = 0

    def _sweep(self, former: list[Instruction]) -> None:
        gone: dict[Instruction, int] = {}
        for user in former:
            gone[user] = gone.get(user, 0) + 1
        kept: list[Instruction] = []
        for user in self._users:
            count = gone.get(user, 0)
            if count:
                gone[user] = count - 1
            else:
                kept.append(user)
        self._users = kept
        self._former_users = None

    def __repr__(self) -> str:
        return display(self)


def display(thing: object) -> str:
    """A value, block or module as IR. The printer is a layer above, so it is found by name."""
    import importlib

    text: str = importlib.import_module("imugi.formats.text.display").display(thing)
    return text
