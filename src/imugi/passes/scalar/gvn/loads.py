"""Finds a load's value by searching backwards, and removes partial redundancy.

The search goes up to the nearest join, and then into each of its predecessors. A predecessor has
the value if every path into it meets a source, such as a store to the same bytes, before anything
that may write there. If all have it, the load is fully redundant, and phis replace it. If all but
one do, it is partly redundant: a load in that one makes it fully so.

    left:   store %v, %p                     left:   store %v, %p
    right:  call @f()                        right:  call @f()
                                                     %w = load %q
    join:   %a = phi [%p, %left], [%q, %right]
            %x = load %a                     join:   %x = phi [%v, %left], [%w, %right]

Here the address is a phi, so the search looks for `%p` in `left` and for `%q` in `right`. This is
phi translation. An address that is computed from phis is translated into a draft, which is inserted
only if the new load needs it.

Three things must hold. No path loads more than before: the new load goes where control is sure to
come to the join, and from there to the old one. It cannot fault where the old one did not: nothing
between them may stop the program, unless the address is known to be valid. And a block is searched
for one address only, since the SSA updater can give it only one value.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.simplify import simplify_with
from imugi.analysis.memory.effects import always_continues, is_safe_to_load, is_sanitized
from imugi.analysis.memory.queries import AliasAnalysis, Location, distance
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Kind
from imugi.ir.value import Value
from imugi.passes.scalar.gvn.sources import AvailableValue, source_in
from imugi.support.statistics import Statistic
from imugi.transform.cfg import can_split_edge, distinct_blocks
from imugi.transform.ssa_updater import SSAUpdater

_BUDGET: Final = 1500  # For one load, in units of passing one instruction.
_QUERY_COST: Final = 10
_BLOCK_COST: Final = 10
_MAX_DEPTH: Final = 4  # Of an address's computation.
_REMOVED: Final = Statistic("gvn", "Loads removed")
_MOVED: Final = Statistic("gvn", "Loads moved to the one path that needs them")


@final
class _Visit:
    """The search's arrival at the end of a block. Without a source, it passed right through."""

    def __init__(self, block: Block, location: Location) -> None:
        self.block = block
        self.location = location
        self.source: AvailableValue | None = None


@final
class LoadEliminator:
    def __init__(self, aliases: AliasAnalysis, dominators: DominatorTree) -> None:
        self.aliases = aliases
        self.dominators = dominators
        # Loads that could go, were there a block on this edge.
        self.blocked: list[tuple[Instruction, Block, Block]] = []

    def find_value(self, load: Instruction) -> Value | None:
        """What may replace a simple load. It inserts what that value needs."""
        if _is_only_access(load):
            return None
        search = _BackwardSearch(self, load, self.aliases.location(load))
        value = search.run() or self._choose_value(load)
        search.discard_drafts()
        if value is not None:
            _REMOVED.add()
        return value

    def _choose_value(self, load: Instruction) -> Value | None:
        """For a load from one of two addresses whose contents are both at hand, a select."""
        choice = load.operands[0]
        # LLVM's `llc` cannot compile a select of tuples of vectors.
        if choice.opcode != Op.SELECT or load.type.kind == Kind.TARGET:
            return None
        whole = self.aliases.location(load)
        sources: list[AvailableValue] = []
        for pointer in choice.operands[1:]:
            location = Location(pointer, whole.size, self.aliases.layout, whole.tbaa)
            search = _BackwardSearch(self, load, location)
            search.go_up()
            search.discard_drafts()
            if search.source is None:
                return None
            sources.append(search.source)
        first, second = [source.materialise(load, load) for source in sources]
        return Builder(load).select(choice.operands[0], first, second)


def _is_only_access(load: Instruction) -> bool:
    """Does its address come from a loaded pointer that serves nothing else?"""
    pointer = load.operands[0]
    while pointer.use_count == 1 and pointer.opcode == Op.GETELEMENTPTR:
        pointer = pointer.operands[0]
    return pointer.use_count == 1 and pointer.opcode == Op.LOAD


@final
class _BackwardSearch:
    def __init__(self, owner: LoadEliminator, load: Instruction, location: Location) -> None:
        self.owner = owner
        self.aliases = owner.aliases
        self.load = load
        self.location = location
        self.join = load.block
        self.is_anticipated = True  # No path leaves between the join and the load.
        self.budget = _BUDGET
        self.drafts: list[Instruction] = []
        self.visits: dict[Block, _Visit] = {}
        self.source: AvailableValue | None = None  # What the last scan found.

    def run(self) -> Value | None:
        if self.go_up():
            return self._at_join()
        return None if self.source is None else self.source.materialise(self.load, self.load)

    def go_up(self) -> bool:
        """Scans up to the nearest join. True if it gets there, with the address as of there."""
        start = self.load.previous
        is_translated = True
        while self._scan(start, self.location):
            preds = self.join.preds
            if len(preds) != 1:
                return is_translated and bool(preds)
            if is_translated:
                location = self._translated(self.location, self.join, preds[0])
                is_translated = location is not None
                self.location = location or self.location
            self.is_anticipated = self.is_anticipated and len(preds[0].succs) == 1
            self.join = preds[0]
            start = self.join.last
            self.budget -= _BLOCK_COST
        return False

    def discard_drafts(self) -> None:
        for draft in reversed(self.drafts):
            if draft.parent is None:
                draft.erase()

    def _scan(self, instruction: Instruction | None, location: Location) -> bool:
        """Goes back to the start of the block. False if it met a source or a clobber instead."""
        self.source = None
        base = location.address.base
        while instruction is not None and self.budget > 0:
            opcode = instruction.opcode
            self.budget -= 1
            if (
                opcode == Op.ALLOCA
                or Is.MEMORY_OR_PAD[opcode]
                or Is.CALL_SITE[opcode]
                or opcode in (Op.CATCHRET, Op.CATCHSWITCH)
            ):
                self.budget -= _QUERY_COST
                self.source = source_in(instruction, location, self.load.type, self.aliases)
                if self.source is not None or self.aliases.may_modify(instruction, location):
                    return False
            elif opcode == Op.PHI:
                break
            if instruction is base:
                return False
            instruction = instruction.previous
        return self.budget > 0

    def _at_join(self) -> Value | None:
        join = self.join
        if len(join.preds) * _BLOCK_COST > self.budget:
            return None
        missing: _Visit | None = None
        for block in distinct_blocks(join.preds):
            location = self._translated(self.location, join, block)
            if location is None:
                return None
            if not self._is_available(_Visit(block, location)):
                if missing is not None:
                    return None
                missing = _Visit(block, location)
        sources = [visit for visit in self.visits.values() if visit.source is not None]
        if not sources or (missing is not None and not self._can_load_in(missing)):
            return None
        updater = SSAUpdater(self.load.type, self.load.name)
        if missing is not None:
            updater.define(missing.block, self._load_in(missing))
        for visit in sources:
            assert visit.source is not None
            updater.define(visit.block, visit.source.materialise(self.load, visit.block.terminator))
        return updater.value_at_start(join)

    def _is_available(self, first: _Visit) -> bool:
        """Do all paths to the end of this block bring the value? Only then are visits kept."""
        added: list[Block] = []
        work = [first]
        while work:
            if not self._explore(work.pop(), work, added):
                for block in added:
                    del self.visits[block]
                return False
        return True

    def _explore(self, visit: _Visit, work: list[_Visit], added: list[Block]) -> bool:
        block = visit.block
        earlier = self.visits.get(block)
        if earlier is not None:
            return self._is_same(earlier.location, visit.location)
        self.visits[block] = visit
        added.append(block)
        self.budget -= _BLOCK_COST
        if not self._scan(block.last, visit.location):
            visit.source = self.source
            return self.source is not None and self.source.is_free(self.load.type)
        if block is self.join:
            return self._is_same(self.location, visit.location)
        self.budget -= len(block.preds)
        for source in block.preds:
            location = self._translated(visit.location, block, source)
            if location is None or self.budget < 0:
                return False
            work.append(_Visit(source, location))
        return bool(block.preds)

    def _is_same(self, first: Location, second: Location) -> bool:
        return first is second or distance(first, second, self.aliases.layout) == 0

    def _translated(self, location: Location, block: Block, source: Block) -> Location | None:
        pointer = self._translate(location.pointer, block, source, 0)
        if pointer is location.pointer:
            return location
        if pointer is None:
            return None
        self.budget -= _QUERY_COST
        return Location(pointer, location.size, self.aliases.layout, location.tbaa)

    def _translate(self, value: Value, block: Block, source: Block, depth: int) -> Value | None:
        """What `value`, as of the start of `block`, is at the end of `source`."""
        if not isinstance(value, Instruction):
            return value
        if value.parent is not None and value.parent is not block:
            return value
        opcode = value.opcode
        if opcode == Op.PHI:
            incoming = value.incoming(source)
            return None if incoming is source.last else incoming
        is_cheap = opcode == Op.GETELEMENTPTR or Is.INTEGER_CAST[opcode]
        if depth == _MAX_DEPTH or not (
            is_cheap or (opcode == Op.ADD and value.operands[1].opcode == Op.INT)
        ):
            return None
        operands: list[Value] = []
        for operand in value.operands:
            translated = self._translate(operand, block, source, depth + 1)
            if translated is None:
                return None
            operands.append(translated)
        if value.parent is None and operands == value.operands:
            return value
        simpler = simplify_with(value, operands, self.aliases.layout)
        if simpler is not None:
            return simpler
        self.drafts.append(value.clone(operands))
        return self.drafts[-1]

    def _can_load_in(self, missing: _Visit) -> bool:
        load = self.load
        block = missing.block
        if block in self.visits or is_sanitized(load.function):
            return False
        if not self.is_anticipated or not (
            self._always_reaches_load()
            or is_safe_to_load(missing.location.pointer, load, block.terminator)
        ):
            return False
        if len(block.succs) == 1:
            return block.terminator.opcode == Op.BR
        if can_split_edge(block, self.join) and not self.owner.dominators.dominates(
            self.join, block
        ):
            self.owner.blocked.append((load, block, self.join))
        return False

    def _always_reaches_load(self) -> bool:
        instruction = self.load
        while instruction is not self.join.first:
            instruction = instruction.previous or instruction.block.preds[0].terminator
            if not always_continues(instruction):
                return False
        return True

    def _load_in(self, missing: _Visit) -> Instruction:
        end = missing.block.terminator
        self._insert_drafts(missing.location.pointer, end)
        made = self.load.clone([missing.location.pointer])
        made.metadata = None
        made.set_metadata("tbaa", self.location.tbaa)
        made.insert_before(end)
        _MOVED.add()
        return made

    def _insert_drafts(self, value: Value, before: Instruction) -> None:
        if isinstance(value, Instruction) and value.parent is None:
            for operand in value.operands:
                self._insert_drafts(operand, before)
            value.insert_before(before)
