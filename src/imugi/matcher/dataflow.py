"""A function's values as formulas, across branches, short loops and constant tables.

Straight-line code translates one instruction at a time. Three things take more:

- A phi after branches becomes the selects that those branches amount to. The walk starts at the
  phi's immediate dominator, and at each branch selects between what its successors lead to.
- A load from a constant array becomes a `lookup`.
- Seen from outside, a loop is its last trip, in which each of the header's phis has its final
  value. That value is found by running the loop on formulas, for as many trips as a word has bits:

      for (n = 0; x; x &= x - 1) n++;        select(x != 0, select(x & x - 1 != 0, ..., 1), 0)

  Past the last of those trips it is `unknown`, so a proof succeeds only if none gets that far.

Any other value is an `input`. Nothing here edits the function, or knows of custom instructions.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.integer_operations import FLAG_BITS, flags_of, operation_of
from imugi.analysis.fold.memory import constant_bytes
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.memory.addresses import Address
from imugi.analysis.memory.pointers import object_size
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import VOID
from imugi.ir.value import Value
from imugi.matcher.formula import (
    Formula,
    applied,
    constant,
    folded,
    in_order,
    looked_up,
    resized,
    with_constant,
)
from imugi.support.operations import OPERATIONS

_MOST_BLOCKS: Final = 70  # Between a phi and its dominator: an unrolled loop over a word's bits.
_MOST_CASES: Final = 16
_LARGEST_LOOP: Final = 40
_MOST_LOOP_INPUTS: Final = 4
_MOST_LOOP_RESULTS: Final = 3
_LARGEST_TABLE: Final = 1024


@final
class LoopTrip:
    """The formulas of a loop's instructions on one trip."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.formulas: dict[Value, Formula] = {}


@final
class FunctionFormulas:
    def __init__(self, function: Function, width: int) -> None:
        self.function = function
        self.width = width
        self.layout = function.module.layout
        self.pointer_width = self.layout.pointer_width()  # Half of `width`, for pairs.
        self.tree = DominatorTree.of(function)
        self.loops = LoopInfo.of(function)
        self.formulas: dict[Value, Formula] = {}
        self.values: dict[Formula, Value] = {}  # Of those that the function computes as such.
        self.regions: dict[Instruction, list[Block]] = {}  # The blocks that decide each phi.
        self.loop_inputs: dict[Formula, list[Formula]] = {}  # All that a final value depends on.
        self._last_trips: dict[Loop, LoopTrip | None] = {}
        self._tables: dict[tuple[Value, int, int], Formula | None] = {}
        self._contents: dict[Value, bytes] = {}
        self._block: Block | None = None

    def width_of(self, value: Value) -> int:
        """0 unless it is an integer or a pointer."""
        type = value.type
        return self.pointer_width if type.is_pointer else type.width if type.is_int else 0

    def add(self, instruction: Instruction, given: Formula | None = None) -> Formula | None:
        """Call it on the instructions in reverse postorder. None if it is no integer."""
        self._block = instruction.block
        if instruction.opcode == Op.STORE:
            stored, pointer = instruction.operands
            if not (instruction.is_simple and self.width_of(stored)):
                return None
            return Formula("store", self.width_of(stored), [self.of(pointer), self.of(stored)])
        if not self.width_of(instruction):
            return None
        formula = given or self._translate(instruction, None)
        if formula is None:
            formula = Formula("input", self.width_of(instruction), [])
        self.formulas[instruction] = formula
        if formula.op != "number" and formula not in self.values:
            self.values[formula] = instruction
        return formula

    def of(self, value: Value, trip: LoopTrip | None = None) -> Formula:
        """As the block that was last added sees it."""
        if isinstance(value, Instruction):
            if trip is not None and value in trip.formulas:
                return trip.formulas[value]
            loop = self.loops.loop_of(value.block)
            if loop is not None and self._block is not None and not loop.contains(self._block):
                last = self._last_trip(loop)
                if last is not None and value in last.formulas:
                    return last.formulas[value]
        formula = self.formulas.get(value)
        if formula is None:
            width = self.width_of(value)
            if isinstance(value, ConstantInt):
                formula = constant(value.signed, width)
            elif Is.LEAF_CONSTANT[value.opcode]:
                formula = constant(0, width)
            else:
                formula = Formula("input", width, [])
                self.values[formula] = value
            self.formulas[value] = formula
        return formula

    def _translate(self, instruction: Instruction, trip: LoopTrip | None) -> Formula | None:
        opcode = instruction.opcode
        operands = instruction.operands
        width = self.width_of(instruction)
        name = operation_of(instruction)
        if name:
            operation = OPERATIONS[name]
            if not self.width_of(operands[0]):
                return None
            made = Formula(name, width, [self.of(e, trip) for e in operands[: operation.arity]])
            if trip is not None and name in ("eq", "ne") and operands[0].type.is_pointer:
                one, other = self._place_of(made.operands[0]), self._place_of(made.operands[1])
                if one[0] is not None and one[0] is other[0]:  # Is it at the end of a table?
                    return constant((one[1] == other[1]) == (name == "eq"), 1)
            bits = flags_of(instruction, operands)
            may_trap = Is.DIVISION[opcode] or Is.SHIFT[opcode] and operands[1].opcode != Op.INT
            if bits or may_trap:
                flags = [each for each in operation.poison if each and bits & FLAG_BITS[each]]
                made.flags = tuple([*flags, ""] if may_trap else flags)
            return folded(made)
        if opcode == Op.PHI:
            return self._gated(instruction, trip)
        if opcode == Op.FREEZE:
            return folded(Formula("freeze", width, [self.of(operands[0], trip)]))
        if opcode == Op.PTRTOINT or opcode == Op.INTTOPTR:
            return resized(self.of(operands[0], trip), width)
        if opcode == Op.GETELEMENTPTR:
            return self._address(instruction, trip)
        if opcode == Op.LOAD and instruction.is_simple:
            entry = self._entry(instruction, trip)
            if entry is None and trip is None:
                return Formula("load", width, [self.of(operands[0])])
            return entry or self._known_entry(instruction, self.of(operands[0], trip))
        return self._half_of_pair(instruction, trip) if opcode == Op.EXTRACTVALUE else None

    def _half_of_pair(self, part: Instruction, trip: LoopTrip | None) -> Formula | None:
        """The result or the overflow of a call such as `llvm.sadd.with.overflow`."""
        call = part.operands[0]
        if not (isinstance(call, Instruction) and call.intrinsic.endswith(".with.overflow")):
            return None
        if self.loops.loop_of(call.block) is not self.loops.loop_of(part.block):
            return None
        name = call.intrinsic[:4] + "o" if part.details.indices[0] else call.intrinsic[1:4]
        return applied(name, [self.of(each, trip) for each in call.operands[:2]])

    def _address(self, gep: Instruction, trip: LoopTrip | None) -> Formula | None:
        address = Address(gep, self.layout)
        if address.base is gep:
            return None
        return self._sum(self.of(address.base, trip), address, 1, trip)

    def _sum(
        self, total: Formula | None, address: Address, unit: int, trip: LoopTrip | None
    ) -> Formula:
        """Adds the address's distance from its base, in units of so many bytes."""
        for each in address.terms:
            term = resized(self.of(each.value, trip), self.pointer_width, each.is_signed)
            if each.factor != unit:
                term = with_constant("mul", term, each.factor // unit)
            total = term if total is None else applied("add", [total, term])
        assert total is not None
        return with_constant("add", total, address.offset // unit) if address.offset else total

    def _entry(self, load: Instruction, trip: LoopTrip | None) -> Formula | None:
        if not load.type.is_int or load.type.width not in (8, 16, 32, 64):
            return None
        address = Address(load.operands[0], self.layout)
        size = load.type.width // 8
        if address.base.opcode != Op.VARIABLE or not address.terms or address.offset % size:
            return None
        if any([each.factor % size for each in address.terms]):
            return None
        key = (address.base, size, max(self.pointer_width, load.type.width))
        if key not in self._tables:
            data = self._bytes_of(address.base)
            whole = range(0, len(data) - size + 1, size)
            entries = [int.from_bytes(data[at : at + size], "little") for at in whole]
            is_whole = len(data) == object_size(address.base, self.layout)
            fits = is_whole and 1 < len(entries) <= _LARGEST_TABLE
            self._tables[key] = (
                looked_up(entries, constant(0, self.pointer_width), key[2]) if fits else None
            )
        table = self._tables[key]
        if table is None:
            return None
        index = self._sum(None, address, size, trip)
        if size > 1 and not address.is_exact:  # The address may wrap round, back into the table.
            index = with_constant("and", index, index.ones // size)
        entry = table.with_operands([index])
        entry.flags = ("",)
        return resized(folded(entry), load.type.width)

    def _bytes_of(self, variable: Value) -> bytes:
        if variable not in self._contents:
            self._contents[variable] = constant_bytes(variable, self.layout) or b""
        return self._contents[variable]

    def _place_of(self, address: Formula) -> tuple[Value | None, int]:
        """The variable and the offset in it, if both are known."""
        offset = 0
        while address.op == "add" and address.operands[1].op == "number":
            offset += address.operands[1].number
            address = address.operands[0]
        start = self.values.get(address)
        if start is not None and start.is_constant:
            place = Address(start, self.layout)
            if place.base.opcode == Op.VARIABLE and not place.terms:
                return place.base, offset + place.offset & address.ones
        return None, 0

    def _known_entry(self, load: Instruction, address: Formula) -> Formula | None:
        """On one trip, a pointer that steps through a constant table is at a known place in it."""
        variable, offset = self._place_of(address)
        if variable is None or not load.type.is_int or load.type.width % 8:
            return None
        entry = self._bytes_of(variable)[offset : offset + load.type.width // 8]
        is_inside = 8 * len(entry) == load.type.width
        return constant(int.from_bytes(entry, "little"), load.type.width) if is_inside else None

    # Branches.

    def _gated(self, phi: Instruction, trip: LoopTrip | None) -> Formula | None:
        block = phi.block
        start = self.tree.immediate_dominator(block)
        if start is None or self.loops.is_header(block) or len(block.preds) > _MOST_BLOCKS:
            return None
        region = {start: None}
        work = block.preds.copy()
        while work:
            each = work.pop()
            if each is block or len(region) > _MOST_BLOCKS:
                return None
            if each not in region and self.tree.is_reachable(each):
                region[each] = None
                work += each.preds
        blocks = self.loops.in_order(list(region))
        arrivals = {
            (source, block): self.of(value, trip)
            for source, value in zip(phi.blocks, phi.operands)
            if source in region
        }
        if trip is None:
            self.regions[phi] = blocks
        return self._outcome(blocks, arrivals, trip)

    def _outcome(
        self,
        blocks: list[Block],
        arrivals: dict[tuple[Block, Block], Formula],
        trip: LoopTrip | None,
    ) -> Formula | None:
        """What is given for the edge, among `arrivals`, that a path from the first block takes.

        Paths that take none do not count. Nor does a loop's back edge, as this is its last trip.
        """
        outcomes: dict[Block, Formula] = {}
        for block in blocks[::-1]:
            end = block.terminator
            if not Is.BRANCH[end.opcode] or len(end.blocks) > _MOST_CASES:
                return None
            ways: list[Formula | None] = []
            for target in end.blocks:
                way = arrivals.get((block, target)) or outcomes.get(target)
                if way is None and target in blocks and self._is_stranded(block, target):
                    return None
                ways.append(way)
            outcome = ways[-1] if end.opcode == Op.BR else ways[0]
            for at in range(len(ways) - 1):
                way = ways[at if end.opcode == Op.BR else at + 1]
                if outcome is None or way is None:
                    outcome = outcome or way
                    continue
                test = self.of(end.operands[0], trip)
                if end.opcode == Op.SWITCH:
                    test = applied("eq", [test, self.of(end.operands[at + 1])])
                outcome = applied("select", [test, way, outcome])
            if outcome is not None:
                outcomes[block] = outcome
        return outcomes.get(blocks[0])

    def _is_stranded(self, source: Block, target: Block) -> bool:
        """Does this edge go round a cycle that is not seen as its last trip?"""
        loop = self.loops.loop_of(source)
        if loop is None or loop.header is not target:
            return self.loops.in_order([source, target])[0] is target
        assert self._block is not None
        return not loop.contains(self._block) and self._last_trip(loop) is None

    # Loops.

    def _last_trip(self, loop: Loop) -> LoopTrip | None:
        if loop not in self._last_trips:
            self._last_trips[loop] = None
            inputs = self.inputs_of(loop)
            if inputs is not None:
                seen_from = self._block
                self._block = loop.header
                self._last_trips[loop] = self._run(loop, inputs)
                self._block = seen_from
        return self._last_trips[loop]

    def inputs_of(self, loop: Loop) -> list[Value] | None:
        """None unless it only computes, from a few values, for the sake of a few results."""
        if loop.children or loop.latch is None or len(loop.header.preds) != 2:
            return None
        instructions = loop.instructions
        if len(instructions) > _LARGEST_LOOP:
            return None
        inputs: dict[Value, None] = {}
        results: dict[Instruction, None] = {}
        for each in instructions:
            if each.opcode == Op.LOAD:
                if not self._reads_table(each, loop):
                    return None
            elif not (Is.PURE[each.opcode] or Is.BRANCH[each.opcode] or operation_of(each)):
                return None
            for operand in each.operands:
                if not operand.is_constant and loop.is_invariant(operand):
                    inputs[operand] = None
            for user in each.users_view():
                if not loop.contains(user.block):
                    results[each] = None
        if len(inputs) > _MOST_LOOP_INPUTS or not 0 < len(results) <= _MOST_LOOP_RESULTS:
            return None
        return list(inputs) if all([self.width_of(each) for each in inputs]) else None

    def _reads_table(self, load: Instruction, loop: Loop) -> bool:
        base = Address(load.operands[0], self.layout).base
        if isinstance(base, Instruction) and base.opcode == Op.PHI and base.block is loop.header:
            starts = [each for each in base.operands if loop.is_invariant(each)]
            base = Address(starts[0], self.layout).base if starts else base
        return load.is_simple and isinstance(base, GlobalVariable) and base.is_read_only

    def _run(self, loop: Loop, inputs: list[Value]) -> LoopTrip | None:
        latch = loop.latch
        assert latch is not None
        header = loop.header
        phis = header.phis
        if not phis or not all([self.width_of(each) for each in phis]):
            return None
        entry = header.preds[1] if header.preds[0] is latch else header.preds[0]
        arrivals = {
            (block, target): constant(target is header, 1)
            for block in loop.blocks
            for target in block.succs
            if target is header or not loop.contains(target)
        }
        state = [self.of(each.incoming(entry)) for each in phis]
        history: list[tuple[list[Formula], Formula]] = []
        for _ in range(min(max([self.width_of(each) for each in phis]), 64) + 2):
            trip = self.trip(loop, state, {})
            again = None if trip is None else self._outcome(loop.blocks, arrivals, trip)
            if again is None:
                return None
            history.append((state, again))
            if again.op == "number" and not again.number:
                break
            state = [self.of(each.incoming(latch), trip) for each in phis]
        finals = [Formula("unknown", self.width_of(each), [], each.id) for each in phis]
        for earlier, again in history[::-1]:
            finals = [
                applied("select", [again, late, early]) for late, early in zip(finals, earlier)
            ]
        given = [self.of(value) for value in inputs]
        for each in finals:
            if each.operands and each not in self.values:
                read = {operand for part in in_order(each, given) for operand in part.operands}
                self.loop_inputs[each] = [formula for formula in given if formula in read]
        return self.trip(loop, finals, {})

    def trip(
        self, loop: Loop, state: list[Formula], loaded: dict[Value, Formula]
    ) -> LoopTrip | None:
        """Given the values of the header's phis, and of any loads."""
        self._block = loop.header
        trip = LoopTrip(loop)
        trip.formulas.update(loaded)
        for phi, formula in zip(loop.header.phis, state):
            trip.formulas[phi] = formula
        for each in loop.instructions:
            if each not in trip.formulas and each.type is not VOID:
                made = self._translate(each, trip) if self.width_of(each) else None
                if made is None:
                    return None
                trip.formulas[each] = made
        return trip
