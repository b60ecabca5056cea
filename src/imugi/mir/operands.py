"""What a machine instruction can name, besides registers and numbers."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode

UNIT_BYTES: Final = 8  # Of a vector register, in the size of a scalable slot: that at `vscale` = 1.


class Access:
    """How a symbol's address is found."""

    DIRECT: Final = 0
    GOT: Final = 1
    LOCAL_EXEC: Final = 2
    INITIAL_EXEC: Final = 3
    GENERAL_DYNAMIC: Final = 4  # The address of the argument for `__tls_get_addr`.


ACCESS_NAMES: Final = ["direct", "got", "local_exec", "initial_exec", "general_dynamic"]


@final
class Symbol:
    """A global or a label. The instruction's immediate is an offset from it."""

    def __init__(self, name: str, access: int = Access.DIRECT, relocation: str = "") -> None:
        self.name = name  # As assembly spells it.
        self.access = access
        self.relocation = relocation  # The part of the address that is meant: "lo" for `%lo(x)`.

    def plus(self, offset: int) -> str:
        """As assembly spells it."""
        text = f"{self.name}{offset:+}" if offset else self.name
        return f"%{self.relocation}({text})" if self.relocation else text

    def part(self, relocation: str) -> Symbol:
        return Symbol(self.name, Access.DIRECT, relocation)


def read_symbol(text: str) -> tuple[Symbol, int]:
    """The symbol and the offset that `plus` spells so."""
    relocation = ""
    if text.startswith("%") and text.endswith(")"):
        relocation, _, text = text[1:-1].partition("(")
    sign = max(text.rfind("+"), text.rfind("-"))
    if sign > 0 and text[sign + 1 :].isdecimal() and text[sign + 1] != "0":
        return Symbol(text[:sign], Access.DIRECT, relocation), int(text[sign:])
    return Symbol(text, Access.DIRECT, relocation), 0


@final
class Slot:
    """A place in the frame. `offset` is from the stack pointer on entry."""

    def __init__(self, index: int, size: int, alignment: int) -> None:
        self.index = index  # -1 for the outgoing arguments.
        self.name = f"FI({index})"
        self.size = size
        self.alignment = alignment
        self.offset = 0
        self.is_fixed = False  # The convention has set its offset.
        self.is_spill = False
        self.is_scalable = False  # It has `size` times `vscale` bytes: see `frame/vector_area.py`.


@final
class Assembly:
    """A template: text, and between its pieces, operands."""

    def __init__(self, pieces: list[str], operands: list[tuple[str, int]]) -> None:
        self.pieces = pieces  # One more than the operands.
        self.operands = operands  # Each is a kind (def, use, fixed or label) and an index.
        self.is_users = False


class Storage:
    """The kind of object that an access is in."""

    UNKNOWN: Final = 0
    ARGUMENT: Final = 1  # Whatever an argument points to, so nothing of this function's own.
    GLOBAL: Final = 2
    LOCAL: Final = 3  # A slot, fresh memory, or what a `noalias` argument points to.
    SPILL: Final = 4  # A slot that no pointer reaches.


@final
class MemoryOperand:
    """What a load or a store touches. `mir/aliasing.py` compares two of them.

    Selection only notes the IR's `access`. The rest is worked out from that when first asked for.
    """

    def __init__(self, size: int, access: Instruction | None = None) -> None:
        self.size = size  # From `offset` on. An access that was split has the size of the whole.
        self.access = access
        self.is_invariant = False  # It never changes, so it may be loaded anywhere.
        self.nontemporal = 0  # If it will not be used again soon: LLVM's number for the domain.
        self.storage = Storage.UNKNOWN
        self.object = ""  # Its name, if it is one that no other name stands for.
        self.base = ""  # Names an address that stays the same for one run of the block.
        self.offset = 0  # From `base`.
        self.type_tag: MDNode | None = None  # The IR's `!tbaa`.

    def in_another_iteration(self) -> MemoryOperand:
        """What still holds of it in a copy that runs beside an earlier trip of its loop."""
        if self.base and self.base in (self.object, "frame"):
            return self  # A slot stays where it is.
        made = MemoryOperand(self.size)
        made.is_invariant = self.is_invariant
        made.nontemporal = self.nontemporal
        return made


def slot_memory(slot: Slot, offset: int, size: int) -> MemoryOperand:
    made = MemoryOperand(size)
    if slot.is_fixed:  # These may overlap each other, and `va_arg` has pointers to them.
        made.base = "frame"
        made.offset = slot.offset + offset
    else:
        made.storage = Storage.SPILL if slot.is_spill else Storage.LOCAL
        made.object = made.base = slot.name
        made.offset = offset
    return made
