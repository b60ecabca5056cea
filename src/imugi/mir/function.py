"""A function in machine IR. `code.py` has the blocks and instructions that it holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.value import Value
from imugi.isa.operands import Role
from imugi.isa.registers import Bank, RegisterClass
from imugi.mir.code import (
    CONSTANT,
    COPY,
    JOIN,
    MachineBlock,
    MachineInstruction,
    MachineLoop,
    VectorDuty,
)
from imugi.mir.operands import UNIT_BYTES, Slot, Symbol, read_symbol
from imugi.support.bits import to_signed
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.machine.target import Target


class Form:
    """How far a function has come."""

    SSA: Final = 0
    ALLOCATED: Final = 1  # It has physical registers and no phis.
    FRAMED: Final = 2  # It has a prologue and no slots. Jumps are the last pseudo-instructions.
    PLACED: Final = 3  # Blocks are in order, and may fall through.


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
