"""Runs a function on unknowns, along all its paths at once.

Each block is run once for each combination of trips round the loops that hold it, in an order in
which every edge leads forward. Paths that meet there are merged with if-then-else.
"""

from __future__ import annotations

from typing import Final, NamedTuple

import z3

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import LoopInfo
from imugi.analysis.memory.effects import always_continues, call_effects
from imugi.ir.attributes import Effect
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.prove.functions.symbolic import Symbolic
from imugi.prove.functions.terms import TERMS, simplified
from imugi.prove.functions.unknowns import Unknowns
from imugi.prove.interpret.objects import FIRST_LOCAL, NOTHING
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled
from imugi.support.operations import Truth, Word

_MAX_INSTRUCTIONS: Final = 500
_BEYOND_ARGUMENTS: Final = Effect.OTHER | Effect.ERRNO

Place = tuple[int, ...]  # For each loop, its header's rank and the trip; then the block's rank.


class Path(NamedTuple):
    reach: Truth
    values: dict[Value, Lanes]
    memory: Word
    dead: Word
    calls: Word
    frees: Word


class EncodedCall(NamedTuple):
    inst: Instruction
    reach: Truth
    number: Word  # How many calls with effects came before.
    operands: list[Lanes]  # With the callee last.
    memory: Word
    result: Lanes
    traps: Truth


class FunctionEncoder(Symbolic):
    def __init__(self, function: Function, unknowns: Unknowns, is_first: bool, trips: int) -> None:
        super().__init__(unknowns, is_first)
        self.function = function
        self.events: list[EncodedCall] = []
        self.queries: list[EncodedCall] = []  # The calls that have no effects.
        self.overruns: list[Truth] = []  # A loop goes round more often than is followed.
        self.stops: list[tuple[Truth, Word]] = []  # The call of this number never returns.
        self._trips = trips
        self._loops = LoopInfo.of(function)
        self._order = DominatorTree.of(function).reverse_postorder
        self._ranks = {block: rank for rank, block in enumerate(self._order)}
        self._pending: dict[Place, list[Path]] = {}
        self._returns: list[Path] = []
        self._run()
        # From here on, the fields that differ from path to path are those at the return.
        if self._returns:
            self._resume(self._returns)
        else:
            self.reach = False
        self.result = self.values.get(function, []) if self._returns else []

    def _run(self) -> None:
        function = self.function
        self.enter(function, [self._argument(index) for index in range(len(function.arguments))])
        for argument in function.arguments if self.is_first else []:
            if argument.attributes.has("dereferenceable"):
                self.forbid(z3.Not(self.make_lasting(self.values[argument][0].tag)))
        self._pending[(0,)] = [self._path(True, self.values)]
        budget = _MAX_INSTRUCTIONS
        while self._pending:
            place = min(self._pending)
            self._resume(self._pending.pop(place))
            *body, last = self._order[place[-1]].instructions
            budget -= len(body) + 1
            if budget < 0:
                raise Unmodelled(f"more than {_MAX_INSTRUCTIONS} instructions, with loops unrolled")
            for inst in body:
                if inst.opcode != Op.PHI:
                    self.step(inst)
            self._leave(last, place)

    def _argument(self, index: int) -> Lanes:
        lanes: Lanes = []
        for lane, given in enumerate(self.unknowns.arguments[index]):
            scalar = Scalar(given.word, given.poison, given.tag)
            if given.undef is not False:
                undef = Scalar(self.choose(given.word.size(), f"argument {index} {lane}"))
                undef.tag = None if given.tag is None else self.tag(NOTHING)
                undef.variables = [undef.word]
                scalar = self.blend(given.undef, undef, scalar)
            lanes.append(scalar)
        return lanes

    def _path(self, truth: Truth, values: dict[Value, Lanes]) -> Path:
        reach = TERMS.both(self.reach, truth)
        return Path(reach, values, self.memory, self.dead, self.calls, self.frees)

    def _resume(self, paths: list[Path]) -> None:
        self.reach, values, *state = paths[0]
        for path in paths[1:]:
            values = {
                value: [self.blend(path.reach, *pair) for pair in zip(path.values[value], lanes)]
                for value, lanes in values.items()
                if value in path.values
            }
            pairs = zip(path[2:], state)
            state = [
                old if new.eq(old) else TERMS.choose(path.reach, new, old) for new, old in pairs
            ]
            self.reach = TERMS.either(self.reach, path.reach)
        self.values = values
        self.memory, self.dead, self.calls, self.frees = state

    def _leave(self, inst: Instruction, place: Place) -> None:
        if inst.opcode == Op.RET:
            # Twice, since a caller can tell an undef result from one that is merely arbitrary.
            lanes = self.result_of(inst)
            lanes = lanes + [self.renewed(each) for each in lanes]
            self._returns.append(self._path(True, {self.function: lanes}))
        elif inst.opcode == Op.UNREACHABLE:
            self.forbid(True)
        elif inst.opcode in (Op.BR, Op.SWITCH):
            edges: dict[Block, list[Truth]] = {}
            for target, truth in zip(inst.blocks, self._conditions(inst)):
                edges.setdefault(target, []).append(truth)
            for target, truths in edges.items():
                self._follow(inst.block, target, simplified(TERMS.any(truths)), place)
        else:
            raise Unmodelled(inst.opcode_name)

    def _conditions(self, inst: Instruction) -> list[Truth]:
        if not inst.operands:
            return [True]
        value = self.read(inst.operands[0])[0]
        self.require_defined(value)
        if inst.opcode == Op.BR:
            return [value.word == 1, value.word != 1]
        cases = [value.word == self.read(key)[0].word for key in inst.operands[1:]]
        return [TERMS.unless(TERMS.any(cases)), *cases]

    def _follow(self, source: Block, target: Block, truth: Truth, place: Place) -> None:
        if truth is False:
            return
        trips = dict(zip(place[:-1:2], place[1::2]))
        goal: Place = (self._ranks[target],)
        loop = self._loops.loop_of(target)
        while loop is not None:
            rank = self._ranks[loop.header]
            trip = trips.get(rank, -1) + (loop.header is target)
            if trip > self._trips:
                self.overruns.append(TERMS.both(self.reach, truth))
                return
            goal = (rank, trip, *goal)
            loop = loop.parent
        if goal <= place:
            raise Unmodelled("a loop with several entries")
        values = self.values.copy()
        for phi in target.phis:
            values[phi] = self.obey_math(phi, self.read(phi.incoming(source)))
        self._pending.setdefault(goal, []).append(self._path(truth, values))

    def call(self, inst: Instruction, arguments: list[Lanes]) -> Lanes:
        unknowns, effects = self.unknowns, call_effects(inst)
        callee = self.read(inst.callee)
        self.require_fixed(callee[0])
        self.forbid(callee[0].word == 0)
        is_query = always_continues(inst) and not effects & Effect.ANY_WRITE
        name = f"query {self.is_first} {len(self.queries)}" if is_query else "result"
        result = unknowns.lanes(name, inst.type, self.calls)
        for index, argument in enumerate(inst.arguments):
            if inst.has_parameter_attribute(index, "returned") and argument.type is inst.type:
                result = arguments[index]
        may_trap = is_query and not inst.has_attribute("speculatable")
        traps = may_trap and unknowns.ask(f"{name} traps", 0)
        made = EncodedCall(
            inst, self.reach, self.calls, [*arguments, callee], self.memory, result, traps
        )
        (self.queries if is_query else self.events).append(made)
        self.forbid(traps)
        if not is_query:
            self._take_effect(made)
        return result

    def reaches(self, call: EncodedCall, access: int, tag: Word, escaping: list[int]) -> Truth:
        """May the callee read the object, or write it? `access` is `ANY_READ` or `ANY_WRITE`."""
        effects = call_effects(call.inst) & access
        if effects & _BEYOND_ARGUMENTS:
            return TERMS.any([z3.ULT(tag, FIRST_LOCAL), *[tag == each for each in escaping]])
        passed = [x.tag for lanes in call.operands[:-1] for x in lanes if x.tag is not None]
        return TERMS.any([tag == each for each in passed if effects & Effect.ARGUMENTS])

    def _take_effect(self, call: EncodedCall) -> None:
        unknowns, inst, number = self.unknowns, call.inst, self.calls
        if not always_continues(inst):
            stops = inst.has_attribute("noreturn") or unknowns.ask("stops", 0, number)
            self.stops.append((TERMS.both(self.reach, stops), number))
            self.reach = TERMS.both(self.reach, TERMS.unless(stops))
        may_write = self.reaches(call, Effect.ANY_WRITE, unknowns.tag, self.escaping)
        if may_write is not False:
            writes = unknowns.ask("writes", 0, number, unknowns.tag, unknowns.address)
            is_open = z3.Not(z3.Or(unknowns.is_constant(unknowns.tag), self.dead))
            contents = unknowns.written_contents(number)
            self.memory = z3.If(z3.And(may_write, is_open, writes), contents, self.memory)
            if not inst.has_attribute("nofree"):
                self.frees = z3.simplify(self.frees + 1)
        self.calls = z3.simplify(number + 1)
