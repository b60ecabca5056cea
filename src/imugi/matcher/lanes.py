"""Narrow accesses to neighbouring addresses, seen as the lanes of one word.

Four loads of bytes become four slices of a word that nothing loads yet. If a match takes that word
as a leaf, it is loaded where the first of them stood. Likewise four stores become one value, which
is stored where the last stood. The word must be known to be aligned, since a misaligned access may
trap or be very slow, and nothing between the accesses may touch them or leave the block.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.addresses import Address
from imugi.analysis.memory.effects import accessed_type, always_continues, is_sanitized
from imugi.analysis.memory.pointers import known_alignment
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.matcher.formula import Formula, applied, resized, with_constant

_FARTHEST: Final = 200  # Instructions from the first access of a word to the last.
_DEEPEST: Final = 8


@final
class LaneGroup:
    """`accesses` are all loads or all stores, from the lowest address up."""

    def __init__(self, accesses: list[Instruction], size: int) -> None:
        self.accesses = accesses
        self.size = size
        accesses[0].block.ensure_ordered()
        ordered = sorted(accesses, key=_position)
        self.first = ordered[0]
        self.last = ordered[-1]
        self.loaded: Instruction | None = None

    def _start(self, access: Instruction) -> Value:
        distance = self.accesses.index(access) * self.size // len(self.accesses)
        return Builder(access).offset(access.operands[-1], -distance)

    def load(self) -> Instruction:
        if self.loaded is None or self.loaded.parent is None:
            start = self._start(self.first)
            self.loaded = Builder(self.first).load(int_type(8 * self.size), start, self.size)
        return self.loaded

    def store(self, value: Value) -> None:
        Builder(self.last).store(value, self._start(self.last), self.size)


def _position(instruction: Instruction) -> int:
    return instruction.order


@final
class Alignments:
    """What is known of addresses' low bits."""

    def __init__(self, function: Function) -> None:
        self.layout = function.module.layout
        self.tree = DominatorTree.of(function)
        self._supposed: dict[Value, int] = {}

    def remainder(self, value: Value, size: int, place: Instruction, depth: int = 0) -> int:
        """Of an address or an integer, divided by a power of two; -1 if it is not known."""
        if isinstance(value, ConstantInt):
            return value.signed % size
        if value in self._supposed:
            return self._supposed[value]
        if depth > _DEEPEST:
            return -1
        if value.type.is_pointer:
            if known_alignment(value, self.layout) >= size or self._is_assumed(value, size, place):
                return 0
            address = Address(value, self.layout)
            if address.base is not value:
                return self._of_sum(address, size, place, depth + 1)
        if not isinstance(value, Instruction):
            return -1
        opcode = value.opcode
        if opcode == Op.PHI:
            return self._of_phi(value, size, place, depth + 1)
        if opcode in (Op.ZEXT, Op.SEXT, Op.TRUNC, Op.PTRTOINT, Op.INTTOPTR):
            is_bit = value.operands[0].type.is_int and value.operands[0].type.width < 8
            return -1 if is_bit else self.remainder(value.operands[0], size, place, depth + 1)
        if opcode not in (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.SHL):
            return -1
        amount = value.operands[1]
        left = self.remainder(value.operands[0], size, place, depth + 1)
        if opcode == Op.SHL:
            if not (isinstance(amount, ConstantInt) and 0 <= amount.signed < value.type.width):
                return -1
            right = (1 << amount.signed) % size
        else:
            right = self.remainder(amount, size, place, depth + 1)
        if opcode in (Op.MUL, Op.SHL, Op.AND) and (left == 0 or right == 0):
            return 0
        if left < 0 or right < 0:
            return -1
        results = {Op.ADD: left + right, Op.SUB: left - right, Op.AND: left & right}
        return results.get(opcode, left | right if opcode == Op.OR else left * right) % size

    def _of_sum(self, address: Address, size: int, place: Instruction, depth: int) -> int:
        total = self.remainder(address.base, size, place, depth)
        for each in address.terms:
            if total >= 0 and each.factor % size:
                own = self.remainder(each.value, size, place, depth)
                is_known = own >= 0 and each.value.type.width >= 8
                total = (total + own * each.factor) % size if is_known else -1
        return -1 if total < 0 else (total + address.offset) % size

    def _of_phi(self, phi: Instruction, size: int, place: Instruction, depth: int) -> int:
        """By induction: what holds on entry is supposed, and must then hold on every edge."""
        entries = [
            (value, source.terminator)
            for value, source in zip(phi.operands, phi.blocks)
            if not self.tree.dominates(phi.block, source)
        ]
        if not entries or len(phi.operands) > 3:
            return -1
        found = self.remainder(entries[0][0], size, entries[0][1], depth)
        if found >= 0:
            self._supposed[phi] = found
            for value, source in zip(phi.operands, phi.blocks):
                if value is not entries[0][0] or source is not entries[0][1].block:
                    if self.remainder(value, size, source.terminator, depth) != found:
                        found = -1
                        break
            del self._supposed[phi]
        return found

    def _is_assumed(self, pointer: Value, size: int, place: Instruction) -> bool:
        """By `__builtin_assume_aligned`."""
        for user in pointer.users_view():
            if user.intrinsic != "assume":
                continue
            at = user.argument_count
            for tag, count in user.details.bundles:
                given = user.operands[at : at + count]
                at += count
                if tag == "align" and count == 2 and given[0] is pointer:
                    amount = given[1]
                    if isinstance(amount, ConstantInt) and amount.signed > 0:
                        if amount.signed % size == 0 and self._precedes(user, place):
                            return True
        return False

    def _precedes(self, first: Instruction, second: Instruction) -> bool:
        if first.block is second.block:
            return first.comes_before(second)
        return self.tree.dominates(first.block, second.block)


def joined(lanes: list[Formula]) -> Formula:
    """The word that has these lanes, the lowest first."""
    bits = lanes[0].width
    word = resized(lanes[0], bits * len(lanes))
    for at in range(1, len(lanes)):
        word = applied(
            "or", [word, with_constant("shl", resized(lanes[at], word.width), at * bits)]
        )
    return word


def is_lane_access(instruction: Instruction) -> bool:
    if not (Is.LOAD_OR_STORE[instruction.opcode] and instruction.is_simple):
        return False
    type = accessed_type(instruction)
    return type.is_int and type.width in (8, 16, 32)


@final
class LaneFinder:
    def __init__(self, function: Function, sizes: list[int]) -> None:
        self.function = function
        self.sizes = [] if is_sanitized(function) else sizes[::-1]
        self.alignments = Alignments(function)
        self.misaligned: list[Instruction] = []  # Would start a word, if that were aligned.
        self._aliases: AliasAnalysis | None = None

    def groups(self, block: Block) -> list[LaneGroup]:
        rows: dict[object, dict[int, Instruction]] = {}
        for each in block.instructions if self.sizes else []:
            if is_lane_access(each) and accessed_type(each).width < 8 * self.sizes[0]:
                address = Address(each.operands[-1], self.function.module.layout)
                terms = [(term.value, term.is_signed, term.factor) for term in address.terms]
                key = (each.opcode, accessed_type(each), address.base, *terms)
                rows.setdefault(key, {}).setdefault(address.offset, each)
        found: list[LaneGroup] = []
        for row in rows.values():
            for offset in sorted(row):
                group = self._group_at(row, offset) if offset in row else None
                if group is not None:
                    found.append(group)
        owners = {each: group for group in found for each in group.accesses}
        return [each for each in found if self._may_join(each, owners)]

    def _group_at(self, row: dict[int, Instruction], start: int) -> LaneGroup | None:
        lowest = row[start]
        step = accessed_type(lowest).width // 8
        for size in self.sizes:
            offsets = range(start, start + size, step)
            if step >= size or not all([each in row for each in offsets]):
                continue
            if lowest.alignment < size:
                remainder = self.alignments.remainder(lowest.operands[-1], size, lowest)
                if remainder < 0:
                    self.misaligned.append(lowest)
                if remainder:
                    continue
            group = LaneGroup([row[each] for each in offsets], size)
            for each in offsets:
                del row[each]
            return group
        return None

    def _may_join(self, group: LaneGroup, owners: dict[Instruction, LaneGroup]) -> bool:
        """A load moves up past what comes before it, and a store down past what comes after."""
        is_load = group.first.opcode == Op.LOAD
        moving = group.accesses.copy() if is_load else []
        at: Instruction | None = group.first
        for _ in range(_FARTHEST):
            if at is None or at is group.last:
                return True
            if at in group.accesses:
                if is_load:
                    moving.remove(at)
                else:
                    moving.append(at)
            elif not Is.COMPUTATION[at.opcode]:
                # The other word's accesses may all move to this one.
                passed = owners[at].accesses if at in owners else [at]
                for each in moving:
                    for other in passed:
                        is_overtaken = other.comes_before(each) == is_load
                        if is_overtaken and self._clash(each, other, owners):
                            return False
                if not always_continues(at):
                    return False
            at = at.next
        return False

    def _clash(
        self, access: Instruction, other: Instruction, owners: dict[Instruction, LaneGroup]
    ) -> bool:
        own, theirs = owners[access], owners.get(other)
        if theirs is not None and (own.size, len(own.accesses)) == (
            theirs.size,
            len(theirs.accesses),
        ):
            if own.accesses.index(access) != theirs.accesses.index(other):
                return False  # Different lanes of aligned words are different bytes.
        if self._aliases is None:
            self._aliases = AliasAnalysis(self.function)
        place = self._aliases.location(access)
        if access.opcode == Op.STORE and self._aliases.may_read(other, place):
            return True
        return self._aliases.may_modify(other, place)
