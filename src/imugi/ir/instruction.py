"""The one instruction class, and the edits on it. Every edit is counted by its function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.ir.attributes import NO_ATTRIBUTES, AttributeSet
from imugi.ir.metadata import DebugRecord, MDNode, MDWord
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Is, Op
from imugi.ir.types import VOID, Type
from imugi.ir.value import Value
from imugi.support.errors import EditError

if TYPE_CHECKING:
    from imugi.ir.block import Block
    from imugi.ir.function import Function

NO_BLOCKS: Final[list[Block]] = []
_LONG_OPERAND_LIST: Final = 16


@final
class Details:
    """The fields that few instructions have. Shared by clones: set through `own_details`."""

    def __init__(self) -> None:
        self.indices: list[int] = []  # extractvalue, insertvalue
        self.ordering = 0
        self.failure_ordering = 0
        self.sync_scope = ""
        self.bundles: list[tuple[str, int]] = []  # Each one's tag and number of operands.

    def copy(self) -> Details:
        made = Details()
        made.indices = self.indices.copy()
        made.ordering = self.ordering
        made.failure_ordering = self.failure_ordering
        made.sync_scope = self.sync_scope
        made.bundles = self.bundles.copy()
        return made


NO_DETAILS: Final = Details()


@final
class Instruction(Value):
    """Operands are in the order of the text, except as listed here.

    | opcode         | `operands`                          | `blocks`                         |
    | br             | none, or the condition              | the target; or true, false       |
    | switch         | the value, then each case's key     | the default, then each case's    |
    | phi            | the incoming values, one per edge   | where each comes from            |
    | call           | arguments, bundle operands, callee  |                                  |
    | invoke, callbr | as call                             | normal, then unwind or indirect  |
    | alloca         | the count, always                   |                                  |
    | shufflevector  | two vectors and the mask, a constant|                                  |
    | landingpad     | clauses; an array is a filter       |                                  |
    | catchswitch    | the parent pad                      | handlers, then the unwind target |
    |                |                                     | if `predicate` is 1              |
    | catchpad, cleanuppad | the parent pad, then arguments|                                  |

    `subtype` is what an alloca allocates, what a getelementptr indexes, or a call's function type.
    `predicate` is a comparison's, an atomicrmw's operation, or a call's calling convention.
    """

    def __init__(
        self, opcode: int, type: Type, operands: list[Value], blocks: list[Block] | None = None
    ) -> None:
        """Takes over both lists. The instruction is in no block until it is inserted."""
        super().__init__(opcode, type, operands)
        self.blocks = NO_BLOCKS if blocks is None else blocks
        self.parent: Block | None = None
        self.previous: Instruction | None = None
        self.next: Instruction | None = None
        self.order = 0
        self.flags = 0
        self.predicate = 0
        self.subtype = VOID
        self.alignment = 0  # In bytes.
        self.attributes = NO_ATTRIBUTES
        self.details = NO_DETAILS
        self.location: MDNode | None = None  # !dbg
        self.metadata: dict[str, MDNode] | None = None  # Shared by clones: use `set_metadata`.
        self.debug_records: list[DebugRecord] | None = None  # Those that stand before it.
        self.search_from = 0  # Where the last search of a long operand list ended.
        for operand in operands:
            operand.add_user(self)

    # Questions.

    @property
    def block(self) -> Block:
        parent = self.parent
        if parent is None:
            raise EditError(f"this {self.opcode_name} is in no block: erased, or not yet inserted")
        return parent

    @property
    def function(self) -> Function:
        return self.block.function

    @property
    def opcode_name(self) -> str:
        return OPCODE_NAMES[self.opcode]

    @property
    def is_terminator(self) -> bool:
        return Is.TERMINATOR[self.opcode]

    @property
    def is_call(self) -> bool:
        """A call, an invoke or a callbr."""
        return Is.CALL_SITE[self.opcode]

    @property
    def is_pad(self) -> bool:
        """Must it be first in its block, after the phis?"""
        return Is.PAD[self.opcode] or self.opcode == Op.CATCHSWITCH

    @property
    def is_simple(self) -> bool:
        """Neither volatile nor atomic."""
        return not self.flags & Flag.VOLATILE and not self.details.ordering

    @property
    def callee(self) -> Value:
        return self.operands[-1]

    @property
    def called_function(self) -> Function | None:
        """The function that a call names, if it is called with its own type."""
        if not Is.CALL_SITE[self.opcode]:
            return None
        callee = self.operands[-1]
        if callee.opcode != Op.FUNCTION:
            return None
        function: Function = callee  # type: ignore[assignment]
        return function if function.value_type is self.subtype else None

    @property
    def intrinsic(self) -> str:
        """For a call of `llvm.smax.i32`, "smax"; empty if it calls no intrinsic."""
        function = self.called_function
        return "" if function is None else function.intrinsic

    @property
    def argument_count(self) -> int:
        count = len(self.operands) - 1
        for _, size in self.details.bundles:
            count -= size
        return count

    @property
    def arguments(self) -> list[Value]:
        return self.operands[: self.argument_count]

    def has_attribute(self, name: str) -> bool:
        """Does the call, or the function that it calls, have this function attribute?"""
        if self.attributes.function.has(name):
            return True
        function = self.called_function
        return function is not None and function.attributes.function.has(name)

    def parameter_attributes(self, index: int, name: str) -> AttributeSet:
        """The call's attributes for an argument if they have `name`, else the callee's."""
        own = self.attributes.parameter(index)
        function = self.called_function
        return own if function is None or own.has(name) else function.attributes.parameter(index)

    def has_parameter_attribute(self, index: int, name: str) -> bool:
        return self.parameter_attributes(index, name).has(name)

    def get_metadata(self, kind: str) -> MDNode | None:
        metadata = self.metadata
        return None if metadata is None else metadata.get(kind)

    def find_operand(self, value: Value) -> int:
        """An index at which `value` is an operand."""
        operands = self.operands
        count = len(operands)
        # Callers tend to walk a large phi in order, so go on from the last hit.
        start = self.search_from if count > _LONG_OPERAND_LIST else 0
        for step in range(count):
            index = (start + step) % count if start else step
            if operands[index] is value:
                self.search_from = index
                return index
        raise EditError("the value is not an operand of this instruction")

    def incoming_index(self, block: Block) -> int:
        """Where a phi has an entry for `block`; -1 if nowhere."""
        blocks = self.blocks
        count = len(blocks)
        start = self.search_from if count > _LONG_OPERAND_LIST else 0
        for step in range(count):
            index = (start + step) % count if start else step
            if blocks[index] is block:
                self.search_from = index
                return index
        return -1

    def incoming(self, block: Block) -> Value:
        """What a phi takes from `block`."""
        index = self.incoming_index(block)
        if index < 0:
            raise EditError("the phi has no value from that block")
        return self.operands[index]

    def comes_before(self, other: Instruction) -> bool:
        """Is it earlier than `other`, which is in the same block?"""
        self.block.ensure_ordered()
        return self.order < other.order

    # Edits of fields. Assign a field directly only before the instruction is inserted.

    def count_edit(self) -> None:
        parent = self.parent
        if parent is not None:
            parent.function.edits += 1

    def set_operand(self, index: int, value: Value) -> None:
        old = self.operands[index]
        if value.type is not old.type:
            raise EditError(
                f"operand {index} of this {self.opcode_name} has type {old.type}, not {value.type}"
            )
        self.retype_operand(index, value)

    def retype_operand(self, index: int, value: Value) -> None:
        """As `set_operand`, where another type is valid: an index, a stored value."""
        old = self.operands[index]
        if old is not value:
            self.operands[index] = value
            old.remove_user(self)
            value.add_user(self)
            self.count_edit()

    def replace_operand(self, old: Value, new: Value) -> None:
        for index in range(len(self.operands)):
            if self.operands[index] is old:
                self.set_operand(index, new)

    def set_operands(self, operands: list[Value], blocks: list[Block] | None = None) -> None:
        """Replaces all operands, and with `blocks` all of those. Phis of successors are left."""
        old = self.operands
        for index in range(len(old) - 1, -1, -1):
            old[index].remove_user(self)
        self.operands = operands
        for operand in operands:
            operand.add_user(self)
        parent = self.parent
        if blocks is not None:
            if parent is not None and self.is_terminator:
                parent.drop_edges(self.blocks)
                parent.add_edges(blocks)
                if parent.last is self:
                    parent.succs = blocks
            self.blocks = blocks
        self.count_edit()

    def set_flags(self, flags: int) -> None:
        if flags != self.flags:
            self.flags = flags
            self.count_edit()

    def set_predicate(self, predicate: int) -> None:
        self.predicate = predicate
        self.count_edit()

    def set_metadata(self, kind: str, node: MDNode | None) -> None:
        if self.get_metadata(kind) is node:
            return
        metadata = dict(self.metadata or {})
        if node is None:
            del metadata[kind]
        else:
            metadata[kind] = node
        self.metadata = metadata or None
        self.count_edit()

    def own_details(self) -> Details:
        self.details = self.details.copy()
        return self.details

    def set_successor(self, index: int, target: Block) -> None:
        """Moves one edge. The phis at both ends are the caller's to mend."""
        parent = self.parent
        if parent is not None:
            parent.drop_edges([self.blocks[index]])
            parent.add_edges([target])
        self.blocks[index] = target

    def replace_successor(self, old: Block, new: Block) -> None:
        for index in range(len(self.blocks)):
            if self.blocks[index] is old:
                self.set_successor(index, new)

    def add_incoming(self, value: Value, block: Block) -> None:
        """Adds an entry to a phi."""
        if value.type is not self.type:
            raise EditError(f"a phi of type {self.type} cannot take a value of type {value.type}")
        if self.blocks is NO_BLOCKS:
            self.blocks = []
        self.operands.append(value)
        self.blocks.append(block)
        value.add_user(self)
        self.count_edit()

    def remove_incoming(self, index: int) -> None:
        """Removes an entry from a phi. The last entry takes its place."""
        self.operands[index].remove_user(self)
        value = self.operands.pop()
        block = self.blocks.pop()
        if index < len(self.blocks):
            self.operands[index] = value
            self.blocks[index] = block
        self.count_edit()

    # Edits of position.

    def insert_before(self, other: Instruction) -> None:
        other.block.link(self, other)

    def insert_after(self, other: Instruction) -> None:
        following = other.next
        records = None if following is None else following.debug_records
        if following is not None and records is not None:
            following.debug_records = None
        other.block.link(self, following)
        if following is not None and records is not None:
            following.debug_records = records

    def detach(self) -> None:
        """Takes it out of its block, with its operands and users, to be inserted elsewhere."""
        self.block.unlink(self)

    def move_before(self, other: Instruction) -> None:
        if other is not self:
            if self.location is not None and self.next is not other:
                self.mark_moved()
            self.detach()
            self.insert_before(other)

    def mark_moved(self) -> None:
        """It no longer runs where its line does, so a debugger must not stop at it."""
        location = self.location
        if location is not None and location.kind and location.text("isImplicitCode") != "true":
            self.location = location.with_field("isImplicitCode", MDWord("true"))

    def salvage(self) -> None:
        """Before it loses its operands: tells debug records how to do without it."""
        if self.descriptions is not None and self.parent is not None and self.operands:
            from imugi.ir.debug.formulas import formula_of, leave_formula

            module = self.function.parent
            formula = [] if module is None else formula_of(self, module.layout)
            if formula:
                leave_formula(self, formula)

    def erase(self) -> None:
        """Removes it for good. Erasing a terminator leaves its successors' phis as they are."""
        if self.use_count and any(user is not self for user in self.users_view()):
            user = next(user for user in self.users_view() if user is not self)
            raise EditError(f"cannot erase `{self!r}`: it is still used by `{user!r}`")
        if self.descriptions is not None:
            self.salvage()
        if self.parent is not None:
            self.detach()
        self.set_operands([], NO_BLOCKS)

    def replace_and_erase(self, other: Value) -> None:
        self.replace_all_uses_with(other)
        self.erase()

    def clone(self, operands: list[Value] | None = None) -> Instruction:
        """A copy in no block, without the name or debug records."""
        made = Instruction(
            self.opcode,
            self.type,
            self.operands.copy() if operands is None else operands,
            self.blocks.copy() if self.blocks else None,
        )
        made.flags = self.flags
        made.predicate = self.predicate
        made.subtype = self.subtype
        made.alignment = self.alignment
        made.attributes = self.attributes
        made.details = self.details
        made.location = self.location
        made.metadata = self.metadata
        return made
