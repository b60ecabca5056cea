"""Functions: arguments, a list of blocks, and the counters that keep analyses fresh."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from imugi.ir.attributes import NO_ATTRIBUTES, AttributeSet
from imugi.ir.block import ORDER_GAP, Block
from imugi.ir.constants import Constant, const_poison
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.names import intrinsic_base_name
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Type
from imugi.ir.value import NO_OPERANDS, Value
from imugi.support.errors import EditError


def _bit(opcode: int) -> int:
    """The last few share one, to keep the set within a machine word."""
    return 1 << min(opcode - Op.RET, 60)


@final
class Argument(Value):
    def __init__(self, function: Function, index: int, type: Type) -> None:
        super().__init__(Op.ARGUMENT, type, NO_OPERANDS)
        self.function = function
        self.index = index
        self.id = index

    @property
    def attributes(self) -> AttributeSet:
        return self.function.attributes.parameter(self.index)


@final
class Function(Global):
    """`value_type` is its function type. A reader may leave the body to `loader`."""

    def __init__(self, name: str, value_type: Type, address_space: int = 0) -> None:
        super().__init__(Op.FUNCTION, name, value_type, address_space)
        self.intrinsic = intrinsic_base_name(name) if name.startswith("llvm.") else ""
        self.attributes = NO_ATTRIBUTES
        self.calling_convention = 0  # Numbered as in bitcode: 0 C, 8 fastcc, 9 coldcc.
        self.gc = ""
        self.prefix: Constant | None = None
        self.prologue: Constant | None = None
        self.personality: Constant | None = None
        self.is_implied = False  # An intrinsic that the text calls without declaring it.
        self.line = 0  # Where the input defines it, for messages; 0 if unknown.
        self.loader: Callable[[Function], None] | None = None
        self.size_hint = 0  # Roughly the instructions of a body not yet loaded.
        self.edits = 0  # Counts every edit of the body.
        self.cfg_edits = 0  # Counts those that change blocks or edges.
        self.trusted_edits = -1  # What `edits` was when its attributes last surely held.
        self._opcodes = 0  # A bit for each that it has held since it was last normalised.
        self.analyses: dict[object, object] = {}
        self.value_limit = len(value_type.fields)
        self.block_limit = 0
        self._first: Block | None = None
        self._last: Block | None = None
        self._blocks: list[Block] | None = None
        self.arguments: list[Argument] = []
        for index, type in enumerate(value_type.fields):
            self.arguments.append(Argument(self, index, type))

    @property
    def return_type(self) -> Type:
        return self.value_type.element

    @property
    def is_declaration(self) -> bool:
        return self._first is None and self.loader is None

    def has_attribute(self, name: str) -> bool:
        return self.attributes.function.has(name)

    def load(self) -> None:
        """Reads the body now, if it was left for later."""
        loader = self.loader
        if loader is not None:
            self.loader = None
            loader(self)

    @property
    def entry(self) -> Block:
        self.load()
        if self._first is None:
            raise EditError(f"@{self.name} is only declared: it has no blocks")
        return self._first

    @property
    def blocks(self) -> list[Block]:
        """A snapshot, shared until the next edit: read only."""
        self.load()
        blocks = self._blocks
        if blocks is None:
            blocks = self._blocks = []
            block = self._first
            while block is not None:
                blocks.append(block)
                block = block.next
        return blocks

    @property
    def instructions(self) -> list[Instruction]:
        """A snapshot. One that has since been erased has no `parent`."""
        found: list[Instruction] = []
        for block in self.blocks:
            instruction = block.first
            while instruction is not None:
                found.append(instruction)
                instruction = instruction.next
        return found

    @property
    def has_labels(self) -> bool:
        """Does the program take the address of any of its blocks?"""
        for block in self.blocks:
            if block.address is not None:
                return True
        return False

    def may_hold(self, opcode: int) -> bool:
        """False if it surely has no instruction with this opcode, which spares a walk."""
        self.load()
        return self._opcodes & _bit(opcode) != 0

    def may_hold_any(self, opcodes: list[int]) -> bool:
        for opcode in opcodes:
            if self.may_hold(opcode):
                return True
        return False

    def note_opcode(self, opcode: int) -> None:
        self._opcodes |= _bit(opcode)

    def count_cfg_edit(self) -> None:
        self.edits += 1
        self.cfg_edits += 1

    def add_block(self, name: str = "", after: Block | None = None) -> Block:
        """A new, empty block; by default the last."""
        block = Block(self, name)
        self.place_block(block, after)
        return block

    def place_block(self, block: Block, after: Block | None = None) -> None:
        """Puts a block, placed or not, after another; by default last."""
        self.load()
        if block is after:
            return
        if block.is_placed:
            self._unlink(block)
        self._link(block, after or self._last)

    def erase_blocks(self, blocks: list[Block]) -> None:
        """Erases blocks that no other block branches to. Their values read as poison elsewhere."""
        doomed = set(blocks)
        for block in blocks:
            if any(predecessor not in doomed for predecessor in block.preds):
                raise EditError(f"cannot erase block '{block.name}': another still branches to it")
        for block in blocks:
            for successor in block.succs:
                if successor not in doomed:
                    successor.remove_incoming(block)
        if self.metadata and self.get_metadata("dbg") is not None:
            from imugi.ir.debug.lost_assignments import forget_assignments

            forget_assignments(blocks)
        for block in blocks:
            while block.last is not None:
                last = block.last
                last.debug_records = None
                if last.use_count:
                    last.replace_all_uses_with(const_poison(last.type))
                last.erase()
            if block.address is not None:
                block.address.block = None
            self._unlink(block)

    def drop_body(self) -> None:
        """Makes it a declaration, or ready for a new body."""
        self.loader = None
        for block in self.blocks:
            block.is_placed = False
            if block.address is not None:
                block.address.block = None
        for argument in self.arguments:
            argument.forget_users()
        self._first = self._last = self._blocks = None
        self.value_limit = len(self.arguments)
        self.block_limit = 0
        self.analyses = {}
        self.count_cfg_edit()

    def normalise(self) -> None:
        """Forgets the history of edits: ids, users and predecessors follow the order of the text.

        After this, passes treat a body the same whether or not it came from another process.
        """
        self.analyses = {}
        blocks = self.blocks
        for argument in self.arguments:
            argument.forget_users()
        for number, block in enumerate(blocks):
            block.id = number
            block.preds = []
        self.block_limit = len(blocks)
        self._opcodes = 0
        values: list[Value] = [*self.arguments]
        early_users: dict[Value, list[Instruction]] = {}  # Of values that are still to come.
        for block in blocks:
            for successor in block.succs:
                successor.preds.append(block)
            instruction = block.first
            while instruction is not None:
                self._normalise_one(instruction, values, early_users)
                instruction = instruction.next
        self.value_limit = len(values)

    def _normalise_one(
        self,
        instruction: Instruction,
        values: list[Value],
        early_users: dict[Value, list[Instruction]],
    ) -> None:
        instruction.id = len(values)
        values.append(instruction)
        instruction.order = instruction.id * ORDER_GAP + ORDER_GAP
        instruction.search_from = 0
        instruction.replacement = None
        if instruction.debug_records is not None:
            from imugi.ir.debug.formulas import settled

            instruction.debug_records = [settled(each) for each in instruction.debug_records]
        instruction.forget_users()
        self.note_opcode(instruction.opcode)
        if early_users and instruction in early_users:
            for user in early_users.pop(instruction):
                instruction.add_user(user)
        for operand in instruction.operands:
            if not Is.LOCAL[operand.opcode]:
                continue
            if 0 <= operand.id < len(values) and values[operand.id] is operand:
                operand.add_user(instruction)
            else:
                early_users.setdefault(operand, []).append(instruction)

    def _link(self, block: Block, previous: Block | None) -> None:
        following = self._first if previous is None else previous.next
        block.previous = previous
        block.next = following
        if previous is None:
            self._first = block
        else:
            previous.next = block
        if following is None:
            self._last = block
        else:
            following.previous = block
        block.is_placed = True
        self._blocks = None
        self.count_cfg_edit()

    def _unlink(self, block: Block) -> None:
        if block.previous is None:
            self._first = block.next
        else:
            block.previous.next = block.next
        if block.next is None:
            self._last = block.previous
        else:
            block.next.previous = block.previous
        block.previous = block.next = None
        block.is_placed = False
        self._blocks = None
        self.count_cfg_edit()
