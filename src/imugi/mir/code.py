"""Machine IR. It is in SSA form, with phis, until registers are allocated."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.value import Value
from imugi.isa.instructions import Declaration
from imugi.isa.registers import FIRST_FLOAT, FIRST_VIRTUAL

# Pseudo-instructions. Those that are left after allocation are expanded by the target's methods.
COPY: Final = Declaration("COPY")
CONSTANT: Final = Declaration("CONSTANT")
ADDRESS: Final = Declaration("ADDRESS")  # Of `symbol`, plus `immediate`.
FRAME_ADDRESS: Final = Declaration("FRAME_ADDRESS")  # Of `slot`, plus `immediate`.
SELECT: Final = Declaration("SELECT")  # Follows a branch in mid-block: its two outcomes' values.
CALL: Final = Declaration("CALL")  # Of `symbol`, or else of the first use.
ASSEMBLY: Final = Declaration("ASSEMBLY")
TRAP: Final = Declaration("TRAP")  # `immediate` is 1 for a debugger's breakpoint.
JUMP: Final = Declaration("JUMP")
INDIRECT_JUMP: Final = Declaration("INDIRECT_JUMP")
TAIL_CALL: Final = Declaration("TAIL_CALL")
RETURN: Final = Declaration("RETURN")
UNREACHABLE: Final = Declaration("UNREACHABLE")
TEXT: Final = Declaration("TEXT", size=0)  # A label or a directive, in `text`.


class Access:
    """How a symbol's address is found."""

    DIRECT: Final = 0
    GOT: Final = 1
    LOCAL_EXEC: Final = 2
    INITIAL_EXEC: Final = 3
    GENERAL_DYNAMIC: Final = 4  # The address of the argument for `__tls_get_addr`.


@final
class Symbol:
    def __init__(self, name: str, access: int = Access.DIRECT) -> None:
        self.name = name  # As assembly spells it.
        self.access = access

    def plus(self, offset: int) -> str:
        return f"{self.name}{offset:+}" if offset else self.name


@final
class Slot:
    """A place in the frame. `offset` is from the stack pointer on entry."""

    def __init__(self, index: int, size: int, alignment: int) -> None:
        self.index = index
        self.size = size
        self.alignment = alignment
        self.offset = 0
        self.is_fixed = False  # The convention has set its offset.
        self.is_spill = False


@final
class Assembly:
    """A template: text, and between its pieces, operands."""

    def __init__(self, pieces: list[str], operands: list[tuple[str, int]]) -> None:
        self.pieces = pieces  # One more than the operands.
        self.operands = operands  # Each is a kind (def, use, fixed or label) and an index.
        self.is_users = False


@final
class MachineInstruction:
    def __init__(
        self, declaration: Declaration, defs: list[int], uses: list[int], immediate: int = 0
    ) -> None:
        self.declaration = declaration
        self.defs = defs
        self.uses = uses
        self.immediate = immediate
        self.text = ""  # Stands for the immediate or the label: `%lo(x)`.
        self.symbol: Symbol | None = None
        self.slot: Slot | None = None  # Its address joins the first use and the immediate.
        self.assembly: Assembly | None = None
        self.ties = declaration.ties
        self.early_defs: list[int] | None = None  # Indices of those written before uses are read.
        self.is_volatile = False
        self.is_invariant = False  # A load of what never changes.
        self.is_local = False  # After allocation: nothing past this block reads its result.
        self.location: MDNode | None = None
        self.block: MachineBlock | None = None  # Kept only by the passes that need it.
        self.virtual: list[int] | None = None  # For the checker: defs and uses before allocation.

    @property
    def is_rematerialisable(self) -> bool:
        """Can it be run again anywhere, for the same value?"""
        declaration = self.declaration
        return declaration is CONSTANT or declaration is ADDRESS or declaration is FRAME_ADDRESS

    def is_access_at(self, base: int) -> bool:
        """Is it a load or a store at `base` plus its immediate, and reads `base` for that alone?"""
        declaration = self.declaration
        is_access = declaration.reads_memory or declaration.writes_memory
        if not is_access or declaration.is_custom or declaration.immediate is None:
            return False
        is_plain = not self.text and self.slot is None
        return is_plain and self.uses[-1] == base and self.uses.count(base) == 1

    def copy(self) -> MachineInstruction:
        made = MachineInstruction(
            self.declaration, self.defs.copy(), self.uses.copy(), self.immediate
        )
        made.text = self.text
        made.symbol = self.symbol
        made.slot = self.slot
        made.is_volatile = self.is_volatile
        made.is_invariant = self.is_invariant
        made.location = self.location
        return made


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


@final
class MachineFunction:
    def __init__(self, source: Function, name: str, index: int) -> None:
        self.source = source
        self.name = name  # As assembly spells it.
        self.index = index  # In the module; it keeps local labels apart.
        self.blocks: list[MachineBlock] = []
        self.block_limit = 0
        self.float_widths = [0] * FIRST_VIRTUAL  # By register; 0 for an integer.
        self.slots: list[Slot] = []
        self.outgoing = Slot(-1, 0, 1)  # Arguments of calls, at the stack pointer.
        self.guard: Slot | None = None  # The stack protector's.
        self.varargs_size = 0  # Argument registers are saved at the top of the frame.
        self.has_frame_pointer = False
        self.has_dynamic_stack = False
        self.has_addresses = False  # After allocation: some ADDRESS may be `is_local`.
        self.returns_twice = False  # It calls `setjmp` or the like.
        self.frame_size = 0
        self.unwind_states: dict[bool, list[str]] = {}  # Directives, by whether in the frame.
        self.saved: list[tuple[int, int]] = []  # Each saved register, and its slot's offset.
        self.constants: dict[bytes, Symbol] = {}
        self.jump_tables: list[tuple[Symbol, list[MachineBlock]]] = []
        self.lost_labels: list[str] = []  # Of blocks that have an address but are never reached.
        self.variables: dict[Instruction, Slot] = {}  # The slot of each alloca.
        self.caught_types: list[Value] = []  # A selector is an index in this, plus one.
        self.invokes: dict[MachineBlock, tuple[str, str]] = {}  # The labels round each.
        self._labels = 0

    def new_block(self, frequency: float, loop: MachineLoop | None) -> MachineBlock:
        """One that the caller must put in `blocks`."""
        self.block_limit += 1
        return MachineBlock(self.block_limit - 1, frequency, loop)

    def new_register(self, float_width: int = 0) -> int:
        self.float_widths.append(float_width)
        return len(self.float_widths) - 1

    def is_float(self, register: int) -> bool:
        return FIRST_FLOAT <= register < FIRST_VIRTUAL or self.float_widths[register] != 0

    def new_slot(self, size: int, alignment: int) -> Slot:
        self.slots.append(Slot(len(self.slots), size, alignment))
        return self.slots[-1]

    def fixed_slot(self, offset: int) -> Slot:
        slot = self.new_slot(0, 1)
        slot.offset = offset
        slot.is_fixed = True
        return slot

    def new_label(self, kind: str) -> str:
        self._labels += 1
        return f".L{kind}{self.index}_{self._labels - 1}"

    def label_of(self, block: MachineBlock) -> str:
        return f".LBB{self.index}_{block.id}"

    def selector_of(self, caught: Value) -> int:
        if caught not in self.caught_types:
            self.caught_types.append(caught)
        return self.caught_types.index(caught) + 1

    def pooled(self, data: bytes) -> Symbol:
        """A read-only copy of the bytes."""
        if data not in self.constants:
            self.constants[data] = Symbol(self.new_label("CPI"))
        return self.constants[data]


def link(source: MachineBlock, target: MachineBlock) -> None:
    source.succs.append(target)
    target.preds.append(source)


def text_line(text: str) -> MachineInstruction:
    made = MachineInstruction(TEXT, [], [])
    made.text = text
    return made
