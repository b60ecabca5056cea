"""What every instruction has, and the edits of one. `parts` has what only some kinds have."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from imugi.analysis.cfg.frequency import branch_weights
from imugi.api import core
from imugi.api.attributes import agree_with_callee
from imugi.api.checks import (
    block_of,
    check_instruction,
    check_place,
    is_pad_block,
    operand_for,
    target_for,
)
from imugi.api.debug import SourceLocation, location_of
from imugi.api.enums import Flag, Flags, Pred, bits_of, number_of
from imugi.api.handles import Row, unwrap, wrap
from imugi.api.metadata import Metadata, node_to_attach, wrap_node
from imugi.api.parts import Parts
from imugi.api.values import ConstantInt, Value
from imugi.ir.attribute_table import FUNCTION_PROMISES, PARAMETER_PROMISES, RESULT_PROMISES
from imugi.ir.attributes import attribute_list
from imugi.support.errors import EditError
from imugi.transform.motion import drop_assumptions
from imugi.transform.weights import set_branch_weights

if TYPE_CHECKING:
    from imugi.api.blocks import Block
    from imugi.api.functions import Function

_CLAIMS = ("range", "nonnull", "align")  # Metadata whose breach makes the result poison.
_ASSUMPTIONS = ("noundef", "dereferenceable", "dereferenceable_or_null", "invariant.load")
_OF_THE_VALUE = "nonnull range nofpclass dereferenceable dereferenceable_or_null".split()


class Instruction(Parts, of=core.Instruction):
    """An instruction of any opcode. A `Builder` makes one.

    A part that belongs to other opcodes, such as the `pointer` of an `add`, raises `TypeError`.
    """

    __slots__ = ()

    @property
    def opcode_name(self) -> str:
        """The opcode as the IR spells it."""
        return self._ir.opcode_name

    @property
    def flags(self) -> Flag:
        """Its flags, such as `Flag.NSW` or `Flag.VOLATILE`."""
        return Flag(self._ir.flags)

    @property
    def block(self) -> Block:
        """The block that holds it."""
        return wrap(self._ir.block)

    @property
    def function(self) -> Function:
        """The function that holds it."""
        return wrap(self._ir.function)

    @property
    def previous(self) -> Instruction | None:
        """The one before it in its block."""
        found = self._ir.previous
        return found and wrap(found)

    @property
    def next(self) -> Instruction | None:
        """The one after it in its block."""
        found = self._ir.next
        return found and wrap(found)

    @property
    def location(self) -> SourceLocation | None:
        """Where it is in the source, given `-g`."""
        return location_of(self._ir.location)

    @property
    def is_erased(self) -> bool:
        """Whether it has been erased."""
        parent = self._ir.parent
        return parent is None or not parent.is_placed

    @property
    def is_terminator(self) -> bool:
        """Whether it ends a block."""
        return self._ir.is_terminator

    @property
    def is_call(self) -> bool:
        """Whether it is a `call`, an `invoke` or a `callbr`."""
        return self._ir.is_call

    @property
    def is_binary(self) -> bool:
        """Whether `Builder.binary` makes it."""
        return core.Is.BINARY[self._ir.opcode]

    @property
    def is_commutative(self) -> bool:
        """Whether it is a binary operator whose operands may change places."""
        return core.Is.COMMUTATIVE[self._ir.opcode]

    @property
    def is_cast(self) -> bool:
        """Whether `Builder.cast` makes it."""
        return core.Is.CAST[self._ir.opcode]

    @property
    def is_pad(self) -> bool:
        """Whether it receives an exception, and so must be first in its block after the phis."""
        return self._ir.is_pad

    @property
    def operation(self) -> Hashable:
        """All that it does, apart from its operands, as a key for value numbering.

        An `alloca` or a pad shares its operation with no other. Whether memory has changed between
        two loads or calls is for the caller to ask.
        """
        each = self._ir
        if each.opcode == core.Op.ALLOCA or each.is_pad:
            return self
        details = each.details
        return (
            (each.opcode, each.type, each.subtype, each.predicate, each.flags, each.alignment),
            (each.attributes, *[each.get_metadata(kind) for kind in _CLAIMS]),
            (*details.indices, *details.bundles, details.sync_scope),
            (details.ordering, details.failure_ordering),
            (*each.blocks, each.parent if each.opcode == core.Op.PHI else None),
        )

    def is_identical(self, other: Instruction) -> bool:
        """Whether both have the same `operation` and the same operands."""
        operands = unwrap(other, core.Instruction).operands
        return self._ir.operands == operands and self.operation == other.operation

    @property
    def branch_weights(self) -> list[int] | None:
        """How often a terminator takes each of its edges, in proportion, if a profile says."""
        weights = branch_weights(self._ir) if self._ir.is_terminator else None
        return None if weights is None else Row(weights)

    def set_branch_weights(self, weights: Sequence[int]) -> None:
        """Gives a `br` or a `switch` a count for each successor."""
        branch = self._as("br switch indirectbr invoke", "set_branch_weights")
        if len(weights) != len(branch.blocks) or len(weights) < 2 or min(weights) < 0:
            raise EditError("a branch takes one count for each of its two or more successors")
        set_branch_weights(branch, [int(each) for each in weights])

    def get_metadata(self, kind: str) -> Metadata | None:
        """The node that is attached as `!kind`."""
        node = self._ir.location if kind == "dbg" else self._ir.get_metadata(kind)
        return node and wrap_node(node)

    def set_metadata(self, kind: str, node: Metadata | None) -> None:
        """Attaches a node as `!kind`, or with `None` removes it."""
        instruction = self._ir
        old = instruction.get_metadata(kind)
        instruction.set_metadata(kind, node_to_attach(kind, node))
        try:
            check_instruction(instruction)
        except EditError:
            instruction.set_metadata(kind, old)
            raise

    def set_flags(self, flags: Flags) -> None:
        """Replaces its flags."""
        self._set_field("flags", bits_of(flags))

    def set_predicate(self, predicate: Pred) -> None:
        """Changes what a comparison tests."""
        self._as("icmp fcmp", "set_predicate")
        self._set_field("predicate", number_of(predicate, Pred))

    def set_operand(self, index: int, value: Value) -> None:
        """Replaces one operand by another of the same type.

        A phi's other entries for the same block change with it. A call loses the attributes that
        spoke of the old argument or callee, and follows the conventions of a new callee.
        """
        instruction = self._ir
        new = operand_for(instruction.function, value)
        old = instruction.operands[index]
        instruction.set_operand(index, new)
        if instruction.opcode == core.Op.PHI:
            source = instruction.blocks[index]
            if source.succs.count(instruction.block) > 1:
                for other, block in enumerate(instruction.blocks):
                    if block is source:
                        instruction.set_operand(other, new)
        elif new is not old:
            try:
                check_instruction(instruction)
            except EditError:
                instruction.set_operand(index, old)
                raise
            if instruction.is_call:
                _refit_call(instruction, index % len(instruction.operands))

    def replace_operand(self, old: Value, new: Value) -> None:
        """Uses `new` wherever it used `old`."""
        sought = unwrap(old, core.Value)
        for index, operand in enumerate(self._ir.operands):
            if operand is sought:
                self.set_operand(index, new)

    def set_successor(self, index: int, target: Block) -> None:
        """Moves one edge. The phis at both its ends are for the caller to mend."""
        instruction = self._ir
        if not instruction.is_terminator:
            raise TypeError(f"a {instruction.opcode_name} has no successors")
        find = block_of if is_pad_block(instruction.blocks[index]) else target_for
        instruction.set_successor(index, find(instruction.function, target))

    def add_case(self, key: ConstantInt, target: Block) -> None:
        """Adds a case to a `switch`."""
        switch = self._as("switch", "add_case")
        new = unwrap(key, core.ConstantInt)
        block = target_for(switch.function, target)
        if new.type is not switch.operands[0].type or new in switch.operands[1:]:
            raise EditError(f"the switch cannot take the case `{new!r}`")
        switch.set_metadata("prof", None)
        switch.operands.append(new)
        switch.blocks.append(block)
        switch.block.add_edges([block])

    def add_incoming(self, value: Value, block: Block) -> None:
        """Adds an entry to a phi, which needs one for each edge into its block."""
        phi = self._as("phi", "add_incoming")
        phi.add_incoming(operand_for(phi.function, value), block_of(phi.function, block))

    def remove_incoming(self, block: Block) -> Value:
        """Removes a phi's entry for one edge from this block, and gives the value that it had."""
        phi = self._as("phi", "remove_incoming")
        source = unwrap(block, core.Block)
        value = phi.incoming(source)
        phi.remove_incoming(phi.incoming_index(source))
        return wrap(value)

    def move_before(self, other: Instruction) -> None:
        """Moves it within its function. In another block, it drops what only held in the old."""
        instruction = self._ir
        place = unwrap(other, core.Instruction)
        if place.function is not instruction.function:
            raise EditError("an instruction cannot move to another function: use Builder.copy")
        if place is instruction:
            return
        check_place(place.block, place, instruction.opcode)
        is_leaving = place.block is not instruction.block
        instruction.move_before(place)
        if is_leaving and not instruction.is_terminator:
            metadata = instruction.metadata
            drop_assumptions(instruction)
            instruction.metadata = metadata  # A user's own kinds stay.
            for kind in _ASSUMPTIONS:
                instruction.set_metadata(kind, None)

    def erase(self) -> None:
        """Removes it. It must have no users. A terminator leaves its successors' phis alone."""
        self._ir.erase()

    def replace_and_erase(self, other: Value) -> None:
        """Makes its users use `other`, and removes it."""
        if self._ir in unwrap(other, core.Value).operands and other.opcode != core.Op.PHI:
            raise EditError(f"cannot erase `{self!r}`: its replacement `{other!r}` uses it")
        self.replace_all_uses_with(other)
        self.erase()

    def _set_field(self, name: str, value: int) -> None:
        instruction = self._ir
        old = getattr(instruction, name)
        setattr(instruction, name, value)
        try:
            check_instruction(instruction)
        except EditError:
            setattr(instruction, name, old)
            raise
        instruction.count_edit()


def _refit_call(call: core.Instruction, index: int) -> None:
    old = call.attributes
    if index < call.argument_count:
        call.attributes = old.with_parameter(index, old.parameter(index).without(_OF_THE_VALUE))
        if call.operands[index].type.is_pointer:
            call.flags &= ~core.Flag.TAIL  # That promises that the callee sees no local variable.
    elif index == len(call.operands) - 1:
        call.attributes = attribute_list(
            old.function.without([*FUNCTION_PROMISES, "allocsize", "builtin"]),
            old.result.without(RESULT_PROMISES),
            [each.without(PARAMETER_PROMISES) for each in old.parameters],
        )
        call.set_metadata("range", None)
        agree_with_callee(call)
