"""Runs a function in a world. It steps into callees that have a body; other calls are events."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import call_effects
from imugi.ir.attributes import AttributeList, Effect
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Flag, Op
from imugi.prove.interpret.concrete import Concrete, MemoryObject, Undefined, is_local
from imugi.prove.interpret.library import PRINTERS, is_library_call
from imugi.prove.interpret.machine import numbers_in
from imugi.prove.interpret.objects import NOTHING, WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, scalars_of
from imugi.prove.interpret.world import World

MAX_STEPS: Final = 20_000
_MAX_DEPTH: Final = 60
_MAX_EVENTS: Final = 200
_ALIAS_PROMISES: Final = ("noalias", "invariant.load", "invariant.group")
_OUTWARD_WRITES: Final = Effect.ANY_WRITE & (Effect.INACCESSIBLE | Effect.OTHER)


class _Stopped(Exception):
    """A call has not returned."""


class Event:
    """A call that the world sees, with the memory that the callee may read."""

    def __init__(self, inst: Instruction, callee: Scalar, arguments: list[Lanes]) -> None:
        self.inst = inst
        self.callee = callee
        self.arguments = arguments
        self.memory: dict[int, MemoryObject] | None = None  # By tag.
        self.passed: dict[
            int, MemoryObject
        ] = {}  # By the index of the argument that points into it.


class _Activation:
    """What a running function has promised."""

    def __init__(self, lists: list[AttributeList], arguments: list[Lanes], first: int) -> None:
        self.first_local = first
        self.effects = Effect.ANYTHING
        self.must_return = any(each.function.has("willreturn") for each in lists)
        self.tags = [scalar.tag for lanes in arguments for scalar in lanes]
        self.marked: dict[str, list[int]] = {}  # The objects of the arguments with an attribute.
        for each in lists:
            self.effects &= each.function.memory_effects
            for attributes, lanes in zip(each.parameters, arguments):
                for attribute in attributes.attributes if lanes else []:
                    self.marked.setdefault(attribute.name, []).append(lanes[0].tag)

    def forbids(self, tag: int, writes: bool, is_wide: bool) -> bool:
        if is_local(tag) and tag >= self.first_local:
            return False
        allowed = self.effects & (Effect.ANY_WRITE if writes else Effect.ANY_READ)
        if not is_wide:
            return writes and not allowed & (-1 if tag in self.tags else ~Effect.ARGUMENTS)
        names = ("readnone", "readonly" if writes else "writeonly")
        if any(tag in self.marked.get(name, []) for name in names):
            return True
        return not allowed & (Effect.ARGUMENTS if tag in self.tags else Effect.OTHER)


class Run(Concrete):
    """After `start`, it has `result`, or `undefined_at`, or neither if a call never returned.

    A wide run that branches on free bits takes the successors listed in `turns`, and then the
    first; `forks` has how many there were each time.
    """

    def __init__(self, world: World, is_wide: bool, starts_afresh: bool, turns: list[int]) -> None:
        super().__init__(world, is_wide, starts_afresh)
        self.turns = turns
        self.step_limit = MAX_STEPS
        self.forks: list[int] = []
        self.events: list[Event] = []
        self.result: Lanes | None = None
        self.undefined_at: Instruction | Function | None = None
        self._place: Instruction | Function | None = None
        self._frames: list[_Activation] = []
        self._tested: Function | None = None  # It may be a copy that the module does not list.
        self._clobbers: list[int] = []  # The events that may have written anywhere.
        self._types: dict[tuple[int, int], tuple[MDNode, bool]] = {}  # Last !tbaa; was it written?

    def start(self, function: Function) -> None:
        self._tested = self._place = function
        arguments = [[self.admit(x) for x in lanes] for lanes in self.world.arguments]
        for index, argument in enumerate(function.arguments):
            pairs = zip(arguments[index], scalars_of(argument.type))
            arguments[index] = [self.use(x, self.width_of(type)) for x, type in pairs]
        try:
            self.result = self._invoke(function, arguments, [function.attributes])
        except Undefined:
            self.undefined_at = self._place
        except _Stopped:
            pass

    def _invoke(self, function: Function, given: list[Lanes], lists: list[AttributeList]) -> Lanes:
        self.doubt(len(self._frames) > _MAX_DEPTH, "calls so deep")
        is_recursive = function.has_attribute("norecurse") and self._is_running(function)
        self.forbid(self.is_wide and is_recursive)
        frame = _Activation(lists, given, self.next_local)
        for tag in frame.marked.get("noalias", []):
            if tag != NOTHING and self.is_wide:
                is_shared = frame.tags.count(tag) > 1 or tag in self.objects.globals
                self.doubt(is_shared, "noalias arguments that share an object")
            self.restricted.add(tag)
        self._frames.append(frame)
        outer, self.values = self.values, {}
        self.enter(function, given)
        result = self._run_blocks(function.entry)
        self.values = outer
        self._frames.pop()
        for tag in range(frame.first_local, self.next_local):
            self.regions[tag].size = 0
        return result

    def _is_running(self, function: Function) -> bool:
        return isinstance(self._place, Instruction) and self._place.function is function

    def _run_blocks(self, block: Block) -> Lanes:
        while True:
            inst: Instruction | None = block.first_non_phi
            while inst is not None:
                self._place = inst
                self.steps += 1
                if inst.next is None:
                    break
                if inst.metadata is not None and self.is_wide:
                    self._check_aliasing(inst)
                self.step(inst)
                inst = inst.next
            self.doubt(self.steps > self.step_limit, "so long a run")
            last = block.terminator
            if last.opcode == Op.RET:
                return self.result_of(last)
            target = self._successor(last)
            taken = {x: self.obey_math(x, self.read(x.incoming(block))) for x in target.phis}
            self.values.update(taken.items())
            block = target

    def _successor(self, inst: Instruction) -> Block:
        self.forbid(inst.opcode == Op.UNREACHABLE)
        self.doubt(inst.opcode not in (Op.BR, Op.SWITCH), inst.opcode_name)
        if not inst.operands:
            return inst.blocks[0]
        condition = self.read(inst.operands[0])[0]
        self.require_defined(condition)
        if condition.free:
            self.forks.append(len(inst.blocks))
            turn = len(self.forks) - 1
            return inst.blocks[self.turns[turn] if turn < len(self.turns) else 0]
        if inst.opcode == Op.BR:
            return inst.blocks[0 if condition.word else 1]
        for key, target in zip(inst.operands[1:], inst.blocks[1:]):
            if isinstance(key, ConstantInt) and key.unsigned == condition.word:
                return target
        return inst.blocks[0]

    def _check_aliasing(self, inst: Instruction) -> None:
        """Gives up on a run that may break what metadata says of aliasing."""
        for kind in _ALIAS_PROMISES:
            self.doubt(inst.get_metadata(kind) is not None, f"!{kind}")
        node = inst.get_metadata("tbaa")
        if node is None or inst.opcode not in (Op.LOAD, Op.STORE):
            return
        self.doubt(numbers_in(node)[-1:] == [1], "memory that !tbaa may say is constant")
        pointer, writes = self.read(inst.operands[-1])[0], inst.opcode == Op.STORE
        type = inst.operands[0].type if writes else inst.type
        scalars_of(type)
        for at in range(self.layout.store_size(type)):
            earlier, was_written = self._types.get((pointer.tag, pointer.word + at), (node, False))
            self.doubt(earlier is not node, "memory that is accessed as two types")
            self._types[pointer.tag, pointer.word + at] = node, writes or was_written

    def permits(self, tag: int, writes: bool) -> bool:
        if self.objects.is_read_only(tag):
            return not writes
        if writes and tag in self.regions and not self.regions[tag].is_alive:
            return False
        return not any(frame.forbids(tag, writes, self.is_wide) for frame in self._frames)

    def is_public(self, tag: int) -> bool:
        """May any callee reach it, and write it?"""
        return not (
            self.is_movable(tag) or tag in self.restricted or self.objects.is_read_only(tag)
        )

    def region(self, tag: int) -> MemoryObject:
        is_new = tag not in self.regions
        region = super().region(tag)
        for count in self._clobbers if is_new else []:
            self._clobber(region, count)
        return region

    def _clobber(self, region: MemoryObject, count: int) -> None:
        if self.is_public(region.tag) and self.world.happens(("write", count, region.tag), 0.3):
            region.overwrite(None, count)

    def call(self, inst: Instruction, arguments: list[Lanes]) -> Lanes:
        callee = self.read(inst.callee)[0]
        self.require_fixed(callee)
        self.forbid(callee.word == 0)
        function = self._function_at(inst, callee)
        if is_library_call(inst):
            self.doubt(inst.callee.name not in PRINTERS, f"@{inst.callee.name}")
            self.events.append(Event(inst, callee, arguments))
            return [self.arbitrary(self.width_of(type), False) for type in scalars_of(inst.type)]
        if inst.flags & Flag.TAIL and self.is_wide:
            own = [x.tag for lanes in arguments for x in lanes if is_local(x.tag)]
            self.forbid(any(tag >= self._frames[-1].first_local for tag in own))
        if function is not None and not function.is_declaration:
            result = self._invoke(function, arguments, [inst.attributes, function.attributes])
            self._place = inst
            return result
        is_fresh = any(each and each.attributes.result.has("noalias") for each in (inst, function))
        self.doubt(is_fresh, "a call that allocates")
        if call_effects(inst) & _OUTWARD_WRITES or inst.has_attribute("noreturn"):
            result = self._announce(Event(inst, callee, arguments))
        else:
            result = self._ask(inst, callee, arguments)
        for index, lanes in enumerate(arguments):
            if inst.has_parameter_attribute(index, "returned"):
                self.doubt(inst.operands[index].type is not inst.type, "the attribute returned")
                return lanes
        return [self.admit(scalar) for scalar in result]

    def _function_at(self, inst: Instruction, callee: Scalar) -> Function | None:
        """None for a function of the world's."""
        found = inst.called_function
        if found is None:
            symbol = self.objects.globals.get(callee.tag)
            self.doubt(is_local(callee.tag) or callee.tag in (NOTHING, WILD), "a stray call")
            if symbol is None:
                return None
            found = inst.function.module.get_function(symbol.name)
            is_plain = found is not None and not found.is_declaration
            self.doubt(not is_plain, "an indirect call of a function without a body")
            assert found is not None
            is_alike = (found.value_type, found.calling_convention) == (
                inst.subtype,
                inst.predicate,
            )
            self.doubt(not is_alike, "a call through a pointer of another type")
        is_tested = found.name and self._tested is not None and found.name == self._tested.name
        return self._tested if is_tested else found

    def _ask(self, inst: Instruction, callee: Scalar, arguments: list[Lanes]) -> Lanes:
        """A callee that need have no effect has none, and its result follows from its arguments."""
        scalars = [callee, *[scalar for lanes in arguments for scalar in lanes]]
        if any(each.poison or each.free for each in scalars):
            return self.filled(inst.type, Op.POISON)
        key = tuple(-1 if self.is_movable(each.tag) else each.word for each in scalars)
        return self.world.result(key, inst.type)

    def _announce(self, event: Event) -> Lanes:
        inst, count = event.inst, len(self.events)
        self.doubt(count == _MAX_EVENTS, "so many calls")
        is_vague = any(x.free and x.tag is not None for lanes in event.arguments for x in lanes)
        self.doubt(is_vague, "a call with an arbitrary pointer")
        effects = call_effects(inst)
        if self.is_wide:
            self.forbid(any(effects & ~Effect.ARGUMENTS & ~x.effects for x in self._frames))
        self.events.append(event)
        if effects & Effect.OTHER & Effect.ANY_READ and effects & Effect.READ:
            public = [each for each in self.regions.values() if self.is_public(each.tag)]
            event.memory = {each.tag: each.copy() for each in public}
        passed = {
            index: self.regions[lanes[0].tag]
            for index, lanes in enumerate(event.arguments)
            if len(lanes) == 1 and is_local(lanes[0].tag) and not lanes[0].poison
        }
        for index, region in passed.items():
            if effects & Effect.READ and not _promises(inst, index, "writeonly"):
                event.passed[index] = region.copy()
        if any(inst.has_parameter_attribute(i, "initializes") for i in range(len(inst.arguments))):
            raise Unmodelled("the attribute initializes")
        must_return = inst.has_attribute("willreturn") or any(x.must_return for x in self._frames)
        if not must_return and (inst.has_attribute("noreturn") or self.world.stops(count)):
            raise _Stopped
        if effects & Effect.WRITE:
            self._let_callee_write(event, count, passed)
        return self.world.result(count, inst.type)

    def _let_callee_write(self, event: Event, count: int, passed: dict[int, MemoryObject]) -> None:
        """`readonly` binds only one pointer: what is public may be written through another."""
        inst = event.inst
        if any(inst.has_parameter_attribute(i, "noalias") for i in range(len(inst.arguments))):
            return
        if call_effects(inst) & Effect.OTHER & Effect.ANY_WRITE:
            self._clobbers.append(count)
            for region in self.regions.values():
                self._clobber(region, count)
        for index, region in passed.items():
            is_open = region.is_alive and not _promises(inst, index, "readonly")
            if is_open and self.world.happens(("fill", count, index), 0.7):
                region.overwrite(None, (count, index))


def _promises(call: Instruction, index: int, name: str) -> bool:
    return any(call.has_parameter_attribute(index, each) for each in ("readnone", name))
