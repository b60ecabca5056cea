"""Dead store elimination.

A write is dead if, on every path from it, its bytes are overwritten or their object's life ends
before anything can read them. From each write, a capped search follows every path forwards, and
keeps the range of bytes that is not yet covered.

    memset(%p, 0, 16)                ; Bytes 0 to 16 are still to be covered.
    store i64 %a, ptr %p             ; Now 8 to 16.
    br %c, %left, %right
    left:   store i64 %b, ptr %p + 8 ; None: this path is done.
    right:  call @f()                ; It may read them.

The `memset` is live because of `right`. But the first store covers its first half on all paths, so
it is shortened to the second.

More can read memory than the instructions that say so. The caller can, after a return or a throw.
So can a signal handler, a function of `atexit` or the code after a `setjmp`, if a call does not
come back; and an interrupt's handler, while a loop spins. Only a stack slot whose address has not
got out is hidden from all of these.

Round a loop, one SSA value may be another address, so the search follows a back edge only for a
fixed place in such a slot.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.block_order import reverse_postorder
from imugi.analysis.memory.effects import (
    is_allocation,
    is_lifetime_marker,
    is_memory_intrinsic,
    is_release,
    is_volatile,
    may_not_come_back,
    may_throw,
)
from imugi.analysis.memory.queries import AliasAnalysis, Location, argument_location, distance
from imugi.ir.block import Block
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.debug_variables import forget_contents
from imugi.transform.memory_calls import declared_alignment, resized_call

_BUDGET: Final = 800  # For one write, in units of passing one instruction.
_QUERY_COST: Final = 10
_ERASED: Final = Statistic("dse", "Writes erased")
_SHORTENED: Final = Statistic("dse", "Writes shortened")


@function_pass("dse", "Erases stores that nothing can read.")
def dse(function: Function) -> None:
    order = reverse_postorder(function)
    ranks = [0] * function.block_limit
    writes: list[Instruction] = []
    objects: list[Instruction] = []
    for rank, block in enumerate(order):
        ranks[block.id] = rank
        for instruction in block.instructions:
            if _is_plain_write(instruction):
                writes.append(instruction)
            elif instruction.opcode == Op.ALLOCA or (
                instruction.opcode == Op.CALL and is_allocation(instruction)
            ):
                objects.append(instruction)
    for object in reversed(objects):
        if object.parent is not None:
            _erase_if_never_read(object)
    aliases = AliasAnalysis(function)
    for write in writes:
        if write.parent is not None:
            _ForwardSearch(write, aliases, ranks).run()


def _is_plain_write(instruction: Instruction) -> bool:
    if instruction.opcode == Op.STORE:
        return instruction.is_simple
    return is_memory_intrinsic(instruction) and not is_volatile(instruction)


def _erase_if_never_read(object: Instruction) -> None:
    pointers = [object]
    doomed: list[Instruction] = []
    while pointers:
        pointer = pointers.pop()
        for user in pointer.users_view():
            if user.opcode == Op.GETELEMENTPTR:
                pointers.append(user)
            elif _is_plain_write(user):
                if user.operands[0 if user.opcode == Op.STORE else 1] is pointer:
                    return
                doomed.append(user)
            elif is_lifetime_marker(user) or (user.opcode == Op.CALL and is_release(user)):
                doomed.append(user)
            else:
                return
    for user in doomed:
        if user.parent is not None:
            erase_with_operands(user)
            _ERASED.add()


def _written(write: Instruction, aliases: AliasAnalysis) -> Location:
    return aliases.location(write) if write.opcode == Op.STORE else argument_location(write, 0)


def _dies_on_return(object: Value) -> bool:
    if isinstance(object, Argument):
        return object.attributes.has("byval")
    return object.opcode == Op.ALLOCA


@final
class _ForwardSearch:
    """The bytes not yet covered on the current path lie from `low` to `high`."""

    def __init__(self, write: Instruction, aliases: AliasAnalysis, ranks: list[int]) -> None:
        self.write = write
        self.aliases = aliases
        self.ranks = ranks
        self.location = _written(write, aliases)
        self.is_local = True
        for object in self.location.objects:
            self.is_local = self.is_local and _dies_on_return(object)
        self.budget = _BUDGET
        self.low = 0
        self.high = self.location.size
        self.is_read = False

    def run(self) -> None:
        write = self.write
        goes_on = self._scan(write.next)
        low = self.low
        high = self.high
        if not self.is_read and (not goes_on or self._is_dead_after(write.block, low, high)):
            forget_contents(write)
            erase_with_operands(write)
            _ERASED.add()
        elif write.opcode == Op.CALL and self.location.size > 0:
            self._shorten(low, high)

    def _shorten(self, low: int, high: int) -> None:
        write = self.write
        step = declared_alignment(write, 0)
        low -= low % step
        high = min(high + -high % step, self.location.size)
        if high - low < self.location.size:
            resized_call(write, low, high - low)
            forget_contents(write)
            erase_with_operands(write)
            _SHORTENED.add()

    def _is_dead_after(self, first: Block, low: int, high: int) -> bool:
        seen: set[Block] = set()
        work = [first]
        while work:
            block = work.pop()
            self.budget -= len(block.succs)
            for successor in block.succs:
                if self.ranks[successor.id] <= self.ranks[block.id] and not self._may_go_round(
                    block
                ):
                    return False
                if successor not in seen:
                    seen.add(successor)
                    self.low = low
                    self.high = high
                    if self._scan(successor.first):
                        work.append(successor)
                    if self.is_read:
                        return False
        return True

    def _may_go_round(self, latch: Block) -> bool:
        """Is it the same place in every iteration, and unseen if the loop never ends?"""
        address = self.location.address
        base = address.base
        if address.terms or not self._is_unseen_if_stopped(latch.terminator):
            return False
        return not isinstance(base, Instruction) or not base.block.preds

    def _scan(self, instruction: Instruction | None) -> bool:
        """Goes to the end of the block. False if the path is done, or if `is_read`."""
        while instruction is not None:
            opcode = instruction.opcode
            self.budget -= 1
            if self.budget < 0:
                self.is_read = True
                return False
            if (
                Is.MEMORY_OR_PAD[opcode]
                or Is.CALL_SITE[opcode]
                or Is.FUNCLET_TERMINATOR[opcode]
                or opcode in (Op.RESUME, Op.UNREACHABLE)
                or opcode == Op.RET
            ):
                self.budget -= _QUERY_COST
                if opcode == Op.CALL and self._ends_life(instruction):
                    return False
                self.is_read = self._is_seen_by(instruction)
                if self.is_read or self._is_covered_by(instruction):
                    return False
            instruction = instruction.next
        return True

    def _ends_life(self, call: Instruction) -> bool:
        objects = self.location.objects
        if len(objects) > 1 or call.operands[0] is not objects[0]:
            return False
        if objects[0] is not self.location.address.base and objects[0].opcode != Op.ALLOCA:
            return False
        return call.intrinsic == "lifetime.end" or is_release(call)

    def _is_seen_by(self, instruction: Instruction) -> bool:
        opcode = instruction.opcode
        if not self.is_local and (opcode == Op.RET or may_throw(instruction)):
            return True
        # A volatile access may end the program too, and `unreachable` then follows it.
        if opcode == Op.UNREACHABLE or may_not_come_back(instruction):
            if not self._is_unseen_if_stopped(instruction):
                return True
        if is_lifetime_marker(instruction):
            return False
        return self.aliases.may_read(instruction, self.location)

    def _is_unseen_if_stopped(self, place: Instruction) -> bool:
        """If the function got no further than `place`, could no handler read the location?"""
        return self.is_local and self.aliases.is_private_at(self.location, place)

    def _is_covered_by(self, instruction: Instruction) -> bool:
        if not _is_plain_write(instruction):
            return False
        later = _written(instruction, self.aliases)
        start = distance(self.location, later, self.aliases.layout)
        if self.location.size <= 0:  # A scalable store is covered by another of its type.
            are_stores = instruction.opcode == Op.STORE and self.write.opcode == Op.STORE
            is_alike = instruction.operands[0].type is self.write.operands[0].type
            return are_stores and is_alike and start == 0
        if start is None or later.size <= 0:
            return False
        if start <= self.low:
            self.low = max(self.low, start + later.size)
        elif start + later.size >= self.high:
            self.high = min(self.high, start)
        return self.low >= self.high
