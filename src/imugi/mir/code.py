"""Machine IR. It is in SSA form, with phis, until registers are allocated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.value import Value
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Role
from imugi.isa.registers import Bank, RegisterClass, overlap
from imugi.mir.operands import (
    UNIT_BYTES,
    Assembly,
    MemoryOperand,
    Slot,
    Symbol,
    read_symbol,
    slot_memory,
)
from imugi.support.bits import to_signed
from imugi.support.errors import EditError, InputError

if TYPE_CHECKING:
    from imugi.machine.target import Target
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


class Form:
    """How far a function has come."""

    SSA: Final = 0
    ALLOCATED: Final = 1  # It has physical registers and no phis.
    FRAMED: Final = 2  # It has a prologue and no slots. Jumps are the last pseudo-instructions.
    PLACED: Final = 3  # Blocks are in order, and may fall through.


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


@final
class MachineFunction:
    """A function in machine IR: its blocks, its virtual registers and its frame."""

    def __init__(self, source: Function, name: str, index: int, target: Target) -> None:
        self.source = source
        self.target = target
        self.name = name  # As assembly spells it.
        self.index = index  # In the module; it keeps local labels apart.
        self.form = Form.SSA
        self.blocks: list[MachineBlock] = []
        self.block_limit = 0
        self.classes = target.registers.physical_classes.copy()  # By register.
        self.slots: list[Slot] = []
        self.outgoing = Slot(-1, 0, 1)  # Arguments of calls, at the stack pointer.
        self.guard: Slot | None = None  # The stack protector's.
        self.varargs_size = 0  # Argument registers are saved at the top of the frame.
        self.has_frame_pointer = False
        self.has_dynamic_stack = False
        self.has_vectors = False  # It has vector instructions, or values in vector registers.
        self.has_vector_settings = False  # Its `vsetvli`s have been placed.
        self.has_addresses = False  # After allocation: some ADDRESS may be `is_local`.
        self.reuses_stack = False  # Two of the IR's variables may be at one address, in turn.
        self.returns_twice = False  # It calls `setjmp` or the like.
        self.frame_size = 0  # Less its vector area, which has `scalable_size` times `vscale` bytes.
        self.scalable_size = 0
        self.scalable_depth = 0  # The bytes of the frame that lie above that area.
        self.vector_duty = VectorDuty.NONE
        self.unwind_states: dict[bool, list[str]] = {}  # Directives, by whether in the frame.
        self.saved: list[tuple[int, int]] = []  # Each saved register, and its slot's offset.
        self.constants: dict[bytes, Symbol] = {}
        self.jump_tables: list[tuple[Symbol, list[MachineBlock]]] = []
        self.distance_size = 0  # If those tables hold distances, and not addresses: their bytes.
        self.lost_labels: list[str] = []  # Of blocks that have an address but are never reached.
        self.variables: dict[Instruction, Slot] = {}  # The slot of each alloca.
        # For a debugger: see `variables.py`.
        self.has_points = False
        self.variable_parts: list[tuple[int, int, int]] = []
        self.terms: list[tuple[str, int, list[int]]] = []
        self.assignments: list[tuple[int, int, int]] = []
        self.caught_types: list[Value] = []  # A selector is an index in this, plus one.
        self.invokes: dict[MachineBlock, tuple[str, str]] = {}  # The labels round each.
        self.label_count = 0
        self.address_names: dict[object, str] = {}  # What memory operands call the IR's addresses.

    @property
    def instructions(self) -> list[MachineInstruction]:
        """All of them, in a new list. Each is told its block, so it can be edited."""
        found: list[MachineInstruction] = []
        for block in self.blocks:
            for each in block.instructions:
                each.block = block
                found.append(each)
        return found

    def make(self, mnemonic: str, *operands: int | str | Symbol) -> MachineInstruction:
        """A new instruction. Operands are as in its syntax, with registers by number.

        A symbol may stand for the label or the first immediate, and so may its text: `%lo(x+4)`.
        """
        return self.make_from(mnemonic, list(operands))

    def make_from(self, mnemonic: str, operands: list[int | str | Symbol]) -> MachineInstruction:
        declaration = self.target.isa.find(mnemonic)
        if declaration is None:
            raise InputError(f"the target emits '{mnemonic}', but does not declare it")
        if len(operands) != len(declaration.operands):
            raise InputError(f"the target gives {len(operands)} operands to '{declaration}'")
        made = MachineInstruction(declaration, [], [])
        for index, operand in enumerate(declaration.operands):
            value = operands[index]
            if not isinstance(value, int):
                if operand.is_register:
                    raise InputError(f"operand '{operand.name}' of '{declaration}' is a number")
                made.symbol, offset = read_symbol(value) if isinstance(value, str) else (value, 0)
                made.immediate += offset
            elif operand.is_register:
                if operand.is_written:
                    made.defs.append(value)
                if operand.role == Role.USED:
                    made.uses.append(value)
            elif operand.index:
                made.later_immediates = [*made.later_immediates, value]
            else:
                made.immediate = value
        return made

    def make_copy(self, target: int, source: int) -> MachineInstruction:
        return MachineInstruction(COPY, [target], [source])

    def make_constant(self, target: int, value: int) -> MachineInstruction:
        return MachineInstruction(
            CONSTANT, [target], [], to_signed(value, self.target.registers.width)
        )

    def parts_of(self, instruction: MachineInstruction) -> list[tuple[int, int]]:
        """Of a JOIN or a SPLIT: each part, and the unit of the group at which it starts."""
        parts = instruction.uses if instruction.declaration is JOIN else instruction.defs
        if self.classes[parts[0]].bank == Bank.VECTOR:
            return list(zip(parts, instruction.immediates))
        return [(part, index) for index, part in enumerate(parts)]

    def register_named(self, name: str) -> int:
        return self.target.registers.number(name)

    def replace_uses(self, old: int, new: int) -> None:
        """Has all that read one virtual register read another."""
        for block in self.blocks:
            for phi in block.phis:
                phi.inputs = [new if each == old else each for each in phi.inputs]
            for instruction in block.instructions:
                if old in instruction.uses:
                    instruction.uses = [new if each == old else each for each in instruction.uses]

    def new_block(self, frequency: float, loop: MachineLoop | None) -> MachineBlock:
        """One that the caller must put in `blocks`."""
        self.block_limit += 1
        return MachineBlock(self.block_limit - 1, frequency, loop)

    def new_register(self, register_class: RegisterClass | None = None) -> int:
        """A virtual one; by default, for an integer."""
        classes = self.classes
        classes.append(self.target.registers.integers if register_class is None else register_class)
        return len(classes) - 1

    def __str__(self) -> str:
        from imugi.mir.spelling import function_text

        return function_text(self)

    def text_of(self, instruction: MachineInstruction) -> str:
        from imugi.mir.spelling import instruction_text

        return instruction_text(self, instruction)

    def new_slot(self, size: int, alignment: int) -> Slot:
        self.slots.append(Slot(len(self.slots), size, alignment))
        return self.slots[-1]

    def fixed_slot(self, offset: int) -> Slot:
        slot = self.new_slot(0, 1)
        slot.offset = offset
        slot.is_fixed = True
        return slot

    def place_of(self, slot: Slot) -> tuple[int, int]:
        """Once there is a frame: its distance from the top, in bytes and in vector registers."""
        if slot.is_scalable:
            return -self.scalable_depth, slot.offset // UNIT_BYTES
        is_below = not slot.is_fixed and -slot.offset > self.scalable_depth
        return slot.offset, -self.scalable_size // UNIT_BYTES if is_below else 0

    def new_label(self, kind: str) -> str:
        self.label_count += 1
        return f".L{kind}{self.index}_{self.label_count - 1}"

    def label_of(self, block: MachineBlock) -> str:
        return f".LBB{self.index}_{block.id}"

    def table_origin(self, table: Symbol) -> str:
        """The label that its distances are from: itself, or if they are short, the entry."""
        return table.name if self.distance_size > 2 else f".Lentry{self.index}"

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
