"""Machine IR's instructions and blocks. It is in SSA form until registers are allocated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.analysis.loops.forest import Loop
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.isa.instructions import Declaration
from imugi.isa.registers import overlap
from imugi.mir.operands import Assembly, MemoryOperand, Slot, Symbol, slot_memory
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.mir.vectors import VectorState

PSEUDOS: Final[dict[str, Declaration]] = {}


def _pseudo(name: str, size: int = 4) -> Declaration:
    PSEUDOS[name] = Declaration(name, size=size)
    return PSEUDOS[name]


# Pseudo-instructions. Those that are left after allocation are expanded by the target's methods.
COPY: Final = _pseudo("COPY")  # After allocation, `immediate` is the width of a float.
# Makes a group of its uses, a unit each. With vectors, the immediates say where each use starts.
JOIN: Final = _pseudo("JOIN")
SPLIT: Final = _pseudo("SPLIT")  # The reverse: a def for each part of its use.
UNDEFINED: Final = _pseudo("UNDEFINED", size=0)  # A vector that may be anything.
CONSTANT: Final = _pseudo("CONSTANT")
ADDRESS: Final = _pseudo("ADDRESS")  # Of `symbol`, plus `immediate`.
FRAME_ADDRESS: Final = _pseudo("FRAME_ADDRESS")  # Of `slot`, plus `immediate`.
VECTOR_BYTES: Final = _pseudo("VECTOR_BYTES", size=8)  # `vlenb` times 2 to the `immediate`.
SELECT: Final = _pseudo("SELECT")  # Follows a branch in mid-block: its two outcomes' values.
CALL: Final = _pseudo("CALL")  # Of `symbol`, or else of the first use. See `VectorDuty`.
ASSEMBLY: Final = _pseudo("ASSEMBLY")
TRAP: Final = _pseudo("TRAP")  # `immediate` is 1 for a debugger's breakpoint.
# A loop of LR and SC, which no spill may enter. Its immediates are the width and the ordering.
COMPARE_EXCHANGE: Final = _pseudo("COMPARE_EXCHANGE")
BARRIER: Final = _pseudo("BARRIER", size=0)  # No access may pass it, though it is no instruction.
JUMP: Final = _pseudo("JUMP")
INDIRECT_JUMP: Final = _pseudo("INDIRECT_JUMP")
TAIL_CALL: Final = _pseudo("TAIL_CALL")  # If `immediate` is 1, its second use is added to sp.
RETURN: Final = _pseudo("RETURN")
UNREACHABLE: Final = _pseudo("UNREACHABLE")
LABEL: Final = _pseudo("LABEL", size=0)  # Defines `symbol`.
DIRECTIVE: Final = _pseudo("DIRECTIVE", size=0)  # A line for the assembler, in `directive`.

_NO_IMMEDIATES: Final[list[int]] = []
NOTHING_HELD: Final[list[tuple[int, int]]] = []


class VectorDuty:
    """Does a function give back v1 to v7 and v24 to v31? A CALL's immediate tells of its callee."""

    NONE: Final = 0
    OWED: Final = 1  # It passes vectors, so by the psABI it does. One that LLVM compiled does not.
    PROMISED: Final = 2  # It is `riscv_vector_cc`, so a caller may count on it.


@final
class MachineInstruction:
    """`defs` and `uses` are registers, in the order of the declaration's."""

    def __init__(
        self, declaration: Declaration, defs: list[int], uses: list[int], immediate: int = 0
    ) -> None:
        self.declaration = declaration
        self.defs = defs
        self.uses = uses
        self.immediate = immediate  # The first, or the offset from `symbol` or `slot`.
        self.later_immediates = _NO_IMMEDIATES  # Shared, so replace it rather than edit it.
        self.symbol: Symbol | None = None  # Stands for the label, or else the first immediate.
        self.slot: Slot | None = None  # Its address stands for the last use.
        self.memory: MemoryOperand | None = None  # Without it, an access may touch anything.
        self.assembly: Assembly | None = None
        self.vector: VectorState | None = None  # See `vectors.py`.
        self.directive = ""
        self.ties = declaration.ties
        self.early_defs: list[int] | None = None  # Indices of those written before uses are read.
        self.is_volatile = False  # It must run, and in order with others that are.
        self.is_local = False  # After allocation: nothing past this block reads its result.
        self.is_counted = False  # A loop's branch on a countdown, which does not start at zero.
        self.is_framing = False  # Part of a prologue or an epilogue.
        self.location: MDNode | None = None
        # For a debugger: see `variables.py`. The list is shared, so replace it rather than edit it.
        self.point = 0
        self.holds = NOTHING_HELD
        self.block: MachineBlock | None = None  # True after `MachineFunction.instructions`.

    @property
    def mnemonic(self) -> str:
        return self.declaration.mnemonic

    @property
    def immediates(self) -> list[int]:
        return [self.immediate, *self.later_immediates]

    @immediates.setter
    def immediates(self, values: list[int]) -> None:
        self.immediate = values[0] if values else 0
        self.later_immediates = values[1:]

    def immediate_at(self, index: int) -> int:
        return self.later_immediates[index - 1] if index else self.immediate

    @property
    def is_copy(self) -> bool:
        return self.declaration is COPY

    @property
    def is_call(self) -> bool:
        return self.declaration is CALL

    @property
    def keeps_vectors(self) -> bool:
        """Is it a call whose callee promises to follow the vector calling convention?"""
        return self.declaration is CALL and self.immediate == VectorDuty.PROMISED

    @property
    def is_marker(self) -> bool:
        """Is it a label, a directive or a barrier, which marks a place and does not run?"""
        declaration = self.declaration
        return declaration is LABEL or declaration is DIRECTIVE or declaration is BARRIER

    @property
    def is_terminator(self) -> bool:
        """Must it be the last of its block?"""
        declaration = self.declaration
        return (
            declaration.is_branch
            or declaration is JUMP
            or declaration is RETURN
            or declaration is TAIL_CALL
            or declaration is INDIRECT_JUMP
            or declaration is UNREACHABLE
        )

    @property
    def is_invariant(self) -> bool:
        """Is it a load of what never changes?"""
        return self.memory is not None and self.memory.is_invariant

    @property
    def is_rematerialisable(self) -> bool:
        """Can it be run again anywhere, for the same value?"""
        declaration = self.declaration
        is_address = declaration is ADDRESS or declaration is FRAME_ADDRESS
        return declaration is CONSTANT or is_address or declaration is VECTOR_BYTES

    def reads(self, register: int) -> bool:
        """Does one of its uses overlap the register?"""
        for each in self.uses:
            if overlap(each, register):
                return True
        return False

    def writes(self, register: int) -> bool:
        """Does one of its defs overlap the register? A call spoils others too."""
        for each in self.defs:
            if overlap(each, register):
                return True
        return False

    def is_access_at(self, base: int) -> bool:
        """Is it a load or a store at `base` plus its immediate, and reads `base` for that alone?"""
        declaration = self.declaration
        is_access = declaration.reads_memory or declaration.writes_memory
        if not is_access or declaration.is_custom or declaration.immediate is None:
            return False
        if self.symbol is not None or self.slot is not None or self.uses[-1] != base:
            return False
        return len(self.uses) == 1 or not overlap(self.uses[0], base)

    def copy(self) -> MachineInstruction:
        """An equal instruction that is in no block."""
        made = MachineInstruction(
            self.declaration, self.defs.copy(), self.uses.copy(), self.immediate
        )
        made.later_immediates = self.later_immediates
        made.symbol = self.symbol
        made.slot = self.slot
        made.memory = None if self.memory is None else self.memory.in_another_iteration()
        made.assembly = self.assembly
        made.vector = self.vector
        made.directive = self.directive
        made.ties = self.ties
        made.early_defs = self.early_defs
        made.is_volatile = self.is_volatile
        made.is_framing = self.is_framing
        made.locate_at(self)
        made.holds = self.holds
        return made

    def locate_at(self, other: MachineInstruction) -> None:
        """Makes it part of the same step of the source."""
        self.location = other.location
        self.point = other.point

    # Edits. Each gives the block a new list, so a loop over the old one goes on undisturbed.

    def erase(self) -> None:
        self._splice([])
        self.block = None

    def replace_with(self, *others: MachineInstruction) -> None:
        self._splice(self._adopt(list(others)))
        self.block = None

    def insert_before(self, *others: MachineInstruction) -> None:
        """Puts the others before this one."""
        self._splice([*self._adopt(list(others)), self])

    def insert_after(self, *others: MachineInstruction) -> None:
        """Puts the others after this one."""
        if self is self._home().instructions[-1]:
            raise EditError(f"nothing can follow '{self.mnemonic}', which ends its block")
        self._splice([self, *self._adopt(list(others))])

    def move_before(self, other: MachineInstruction) -> None:
        if other is not self:
            other._home()
            self.erase()
            other.insert_before(self)

    def _home(self) -> MachineBlock:
        if self.block is None:
            raise EditError(f"this '{self.mnemonic}' is in no block")
        return self.block

    def _adopt(self, others: list[MachineInstruction]) -> list[MachineInstruction]:
        block = self._home()
        for each in others:
            if each.block is not None:
                raise EditError(f"this '{each.mnemonic}' is in a block already: move or copy it")
            each.block = block
            if each.location is None:
                each.locate_at(self)
        return others

    def _splice(self, replacements: list[MachineInstruction]) -> None:
        block = self._home()
        index = block.instructions.index(self)
        block.instructions = block.instructions.copy()
        block.instructions[index : index + 1] = replacements


@final
class Phi:
    def __init__(self, result: int, inputs: list[int]) -> None:
        self.result = result
        self.inputs = inputs  # In the order of the block's `preds`.


@final
class MachineLoop:
    def __init__(self, header: MachineBlock, parent: MachineLoop | None) -> None:
        self.header = header
        self.parent = parent
        self.source: Loop | None = None  # In the IR, unless lowering made it.
        self.depth: int = 1 if parent is None else parent.depth + 1

    def contains(self, block: MachineBlock) -> bool:
        loop = block.loop
        while loop is not None and loop.depth > self.depth:
            loop = loop.parent
        return loop is self


@final
class MachineBlock:
    """Its last instruction ends it. A branch goes to `succs[0]` if taken, else to `succs[1]`.

    Until layout no edge is critical, so an edge runs as often as the rarer of its two blocks.
    """

    def __init__(self, id: int, frequency: float, loop: MachineLoop | None) -> None:
        self.id = id
        self.instructions: list[MachineInstruction] = []
        self.succs: list[MachineBlock] = []
        self.preds: list[MachineBlock] = []
        self.phis: list[Phi] = []
        self.loop = loop
        self.frequency = frequency
        self.name = ""
        self.address_label = ""  # If the program takes its address.
        self.landing_pad: Instruction | None = None  # If the unwinder enters here.
        self.has_side_exits = False  # An invoke or an asm goto ends it: it goes on to `succs[0]`.
        self.holds = NOTHING_HELD  # On entry, for a debugger: see `variables.py`.
        self.has_copies = False  # As allocation left it.
        self.starts_in_frame = False  # Has the prologue run, and the epilogue not?
        self.ends_in_frame = False
        self.scope_start = self.scope_end = 0  # While lowering: the positions that it dominates.
        # How often its first two edges out run, where edges are critical.
        self.first_flow = 0.0
        self.second_flow = 0.0

    def flow(self, index: int) -> float:
        return self.second_flow if index else self.first_flow

    def copy_flows(self, other: MachineBlock) -> None:
        self.first_flow = other.first_flow
        self.second_flow = other.second_flow


def link(source: MachineBlock, target: MachineBlock) -> None:
    source.succs.append(target)
    target.preds.append(source)


def label(name: str) -> MachineInstruction:
    made = MachineInstruction(LABEL, [], [])
    made.symbol = Symbol(name)
    return made


def directive(text: str) -> MachineInstruction:
    made = MachineInstruction(DIRECTIVE, [], [])
    made.directive = text.lstrip("\t")
    return made


def aim_at_slot(access: MachineInstruction, slot: Slot, size: int) -> None:
    """Has a load or a store reach the slot, plus its immediate."""
    access.slot = slot
    access.memory = slot_memory(slot, access.immediate, size)
