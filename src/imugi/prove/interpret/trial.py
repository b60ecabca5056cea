"""Runs two versions of a function in one world, and says how the second fails to refine."""

from __future__ import annotations

from typing import Final

from imugi.formats.text.names import LocalNames
from imugi.ir.floats import is_nan, to_double
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.types import Type
from imugi.prove.interpret.concrete import MemoryObject, is_local
from imugi.prove.interpret.interpreter import MAX_STEPS, Event, Run
from imugi.prove.interpret.library import is_library_call
from imugi.prove.interpret.objects import FIRST_OUTSIDE, NOTHING, WILD, Objects
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, scalars_of
from imugi.prove.interpret.world import World, landmarks_of
from imugi.support.bits import to_signed
from imugi.support.names import spell_name

_MAX_WAYS: Final = 16
_PICKS: Final = 12
_TRIALS: Final = 200
_STEP_BUDGET: Final = 20_000
_STEPS_TO_START: Final = 20
_FIRST_STEP_LIMIT: Final = 400
_PATIENCE: Final = 12  # Trials that may all be inconclusive before the rest are dropped.
_SHOWN: Final = 8

Difference = tuple[str, str]  # What each version does.


class TrialRun:
    """`across_modules` says that more than this function may have changed. Then only what other
    modules can see counts, and the run starts from the initial state of the module's own globals.
    """

    def __init__(self, before: Function, after: Function, across_modules: bool) -> None:
        self.before = before
        self.after = after
        self.across_modules = across_modules
        self.objects = Objects(before.module.layout)
        self.landmarks = landmarks_of([before, after])
        self.steps = 0
        self.agreements = 0  # The worlds in which both ran to the end, and alike.
        self._step_limit = MAX_STEPS
        self._has_overrun = False
        self._longest = 0  # The steps of the longest run that has ended.

    def search(self, has_undef: bool) -> str:
        """A counterexample among generated inputs; empty if there is none.

        Many short runs find more than one long one, so a run is cut off at twice the length of
        the longest that has ended, and the limit doubles only while none has.
        """
        doubts = 0
        self._step_limit = _FIRST_STEP_LIMIT
        for seed in range(_TRIALS):
            world = World(self.objects, seed, self.landmarks, has_undef)
            try:
                world.invent_arguments(self.before)
                found = self.run(world)
            except Unmodelled:
                found = ""
                doubts += 1
            is_futile = not world.matters or doubts == seed + 1 == _PATIENCE
            if self._has_overrun and not self.agreements:
                self._step_limit = 2 * self._step_limit if world.matters else MAX_STEPS
                is_futile = self._has_overrun = False
            else:
                self._step_limit = max(2 * self._longest, _FIRST_STEP_LIMIT)
            if found or is_futile or self.steps > _STEP_BUDGET:
                return found
        return ""

    def run(self, world: World) -> str:
        """The counterexample that this world is; empty if it is none. Raises `Unmodelled`."""
        ways = self._all_ways(world)
        if any(way.undefined_at is not None for way in ways):
            return ""
        for _ in range(_PICKS):
            after = self._run(self.after, world, False, [])
            differences = [self._compare(way, after) for way in ways]
            if all(differences) and differences[0]:
                old, new = differences[0]
                return "\n".join(
                    [*self._inputs(world, ways[0]), f"before: {old}", f"after:  {new}"]
                )
            if not world.is_fickle:
                break
        self.agreements += 1
        return ""

    def _run(self, function: Function, world: World, is_wide: bool, turns: list[int]) -> Run:
        run = Run(world, is_wide, self.across_modules, turns)
        run.step_limit = min(self._step_limit * (1 if is_wide else 2), MAX_STEPS)
        try:
            run.start(function)
        finally:
            self._has_overrun = run.steps > run.step_limit
            self.steps += run.steps + _STEPS_TO_START
        self._longest = max(self._longest, run.steps)
        return run

    def _all_ways(self, world: World) -> list[Run]:
        ways: list[Run] = []
        pending: list[list[int]] = [[]]
        while pending:
            turns = pending.pop()
            run = self._run(self.before, world, True, turns)
            ways.append(run)
            if len(ways) + len(run.forks) > _MAX_WAYS:
                raise Unmodelled("so many branches on arbitrary values")
            for at in range(len(turns), len(run.forks)):
                path = turns + [0] * (at - len(turns))
                pending += [[*path, turn] for turn in range(1, run.forks[at])]
        return ways

    def _compare(self, before: Run, after: Run) -> Difference | None:
        for old, new in zip(before.events, after.events):
            is_printing = is_library_call(old.inst) or is_library_call(new.inst)
            if is_printing and _format_of(old) != _format_of(new):
                raise Unmodelled("a change of library calls")
            found = self._compare_calls(before, old, after, new)
            if found:
                return found
        common = min(len(before.events), len(after.events))
        rest = before.events[common:] or after.events[common:]
        if rest and is_library_call(rest[0].inst) and after.undefined_at is None:
            raise Unmodelled("a change of library calls")
        endings = self._next_deed(before, common), self._next_deed(after, common)
        if rest or after.undefined_at or (before.result is None) != (after.result is None):
            return endings
        if before.result is None or after.result is None:
            return None
        if not self._refines(before.result, after.result, self.before.return_type):
            return endings
        return self._compare_memory(before, before.regions, after, after.regions, "returns")

    def _compare_calls(self, before: Run, old: Event, after: Run, new: Event) -> Difference | None:
        types = [argument.type for argument in old.inst.arguments]
        is_alike = old.callee.word == new.callee.word and len(types) == len(new.arguments)
        if is_alike and [x.text for x in types] != [x.type.text for x in new.inst.arguments]:
            raise Unmodelled("a call whose type has changed")
        if not is_alike or not all(map(self._refines, old.arguments, new.arguments, types)):
            return self._call_text(old), self._call_text(new)
        deed = self._call_text(old)
        for index, region in old.passed.items():
            other = new.passed.get(index)
            if other is None or other.size != region.size:
                continue
            offset = old.arguments[index][0].word - region.start
            if offset == new.arguments[index][0].word - other.start:
                found = self._compare_regions(before, region, after, other, deed)
                if found:
                    return found
        if old.memory is None or new.memory is None:
            return None
        return self._compare_memory(before, old.memory, after, new.memory, deed)

    def _compare_memory(
        self,
        before: Run,
        old: dict[int, MemoryObject],
        after: Run,
        new: dict[int, MemoryObject],
        deed: str,
    ) -> Difference | None:
        for tag in sorted(old.keys() | new.keys()):
            is_hidden = self.across_modules and self.objects.is_hidden(tag)
            if is_local(tag) or is_hidden or self.objects.is_read_only(tag):
                continue
            if deed != "returns" and not (before.is_public(tag) and after.is_public(tag)):
                continue
            untouched = (old.get(tag) or new[tag]).copy()
            untouched.cells = {}
            pair = old.get(tag, untouched), new.get(tag, untouched)
            found = self._compare_regions(before, pair[0], after, pair[1], deed)
            if found:
                return found
        return None

    def _compare_regions(
        self, before: Run, old: MemoryObject, after: Run, new: MemoryObject, deed: str
    ) -> Difference | None:
        if old.writer != new.writer:
            return None  # The versions disagree on what a callee may write.
        offsets = sorted(old.cells.keys() | new.cells.keys())
        for offset in offsets:
            first, second = before.cell(old, offset), after.cell(new, offset)
            if (first.undef and not first.free and not second.poison) or self._covers(
                first, second
            ):
                continue
            shown = [at for at in range(offset, offset + _SHOWN) if at in offsets]
            shown = [at for index, at in enumerate(shown) if at == offset + index]
            place = self._place(old.tag, offset)
            return (
                f"{deed} with {_bytes_text([before.cell(old, at) for at in shown])} at {place}",
                f"{deed} with {_bytes_text([after.cell(new, at) for at in shown])} at {place}",
            )
        return None

    def _refines(self, old: Lanes, new: Lanes, type: Type) -> bool:
        return all(
            self._covers(first, second)
            or (_is_nan(first, each) and _is_nan(second, each) and not second.undef)
            for first, second, each in zip(old, new, scalars_of(type))
        )

    def _covers(self, old: Scalar, new: Scalar) -> bool:
        if old.poison or new.poison or (new.undef and not old.undef):
            return bool(old.poison)
        if self._may_move(old.tag) and (self._may_move(new.tag) or new.tag == WILD):
            return True
        return not (old.word ^ new.word) & ~old.free

    def _may_move(self, tag: int | None) -> bool:
        """May the other version have this object under another tag?"""
        if tag is None or is_local(tag):
            return tag is not None
        is_own = self.objects.is_hidden(tag) or self.objects.is_read_only(tag)
        return self.across_modules and is_own

    def _next_deed(self, run: Run, done: int) -> str:
        place = run.undefined_at
        if done < len(run.events):
            return self._call_text(run.events[done])
        if isinstance(place, Instruction):
            return f"undefined behaviour at `{repr(place).strip()}`"
        if place is not None:
            return "undefined behaviour: an argument breaks its attributes"
        if run.result is None:
            return f"{self._call_text(run.events[-1])}, which never returns"
        return f"returns {self._text(run.result, self.before.return_type)}".rstrip()

    def _call_text(self, event: Event) -> str:
        pairs = zip(event.arguments, event.inst.arguments)
        listed = ", ".join(self._text(lanes, argument.type) for lanes, argument in pairs)
        return f"calls {self._scalar_text(event.callee, event.inst.callee.type)}({listed})"

    def _inputs(self, world: World, run: Run) -> list[str]:
        names = LocalNames(self.before)
        pairs = zip(self.before.arguments, world.arguments)
        lines = [f"{names.of(each)} = {self._text(lanes, each.type)}" for each, lanes in pairs]
        rows: list[tuple[tuple[object, int, int], Lanes]] = []
        for (writer, tag, offset), cell in world.cells.items():
            if rows and rows[-1][0] == (writer, tag, offset - len(rows[-1][1])):
                rows[-1][1].append(cell)
            else:
                rows.append(((writer, tag, offset), [cell]))
        for (author, tag, offset), cells in rows[:_SHOWN]:
            verb = "holds" if author is None else "is set by a call to"
            lines.append(f"{self._place(tag, offset)} {verb} {_bytes_text(cells[: 2 * _SHOWN])}")
        for count, event in enumerate(run.events[:_SHOWN]):
            result = world.results.get((count, event.inst.type.text))
            if result:
                text = self._text(result, event.inst.type)
                lines.append(f"{self._call_text(event).removeprefix('calls ')} returns {text}")
        return lines

    def _text(self, lanes: Lanes, type: Type) -> str:
        texts = [self._scalar_text(*pair) for pair in zip(lanes, scalars_of(type))]
        if type.is_vector or type.is_aggregate:
            return f"{type} ({', '.join(texts)})"
        return f"{type} {texts[0]}" if texts else ""

    def _scalar_text(self, scalar: Scalar, type: Type) -> str:
        word = scalar.word
        if scalar.poison or (scalar.undef and not scalar.free):
            return "poison" if scalar.poison else "undef"
        if scalar.free:
            bits = range(max(type.width, 1) - 1, -1, -1)
            return "0b" + "".join("?" if scalar.free >> i & 1 else str(word >> i & 1) for i in bits)
        if type.is_pointer and scalar.tag not in (NOTHING, WILD):
            offset = to_signed(word - self.objects.home(scalar.tag), self.objects.width)
            return self._place(scalar.tag, 0 if is_local(scalar.tag) else offset)
        if type.is_pointer:
            return hex(word) if word else "null"
        if type.is_float:
            return repr(to_double(type, word))
        return str(to_signed(word, type.width)) if type.width > 1 else str(word == 1).lower()

    def _place(self, tag: int, offset: int) -> str:
        symbol = self.objects.globals.get(tag)
        name = f"@{spell_name(symbol.name)}" if symbol else f"object{tag - FIRST_OUTSIDE + 1}"
        name = "an alloca" if is_local(tag) or tag == NOTHING else name
        return f"{name}{offset:+}" if offset else name


def _format_of(event: Event) -> object:
    """A pass may swap one way of printing for another."""
    arguments = event.inst.arguments
    return event.inst.callee.name, [x.name for x in arguments if x.type.is_pointer], len(arguments)


def _is_nan(scalar: Scalar, type: Type) -> bool:
    return type.is_float and not scalar.poison and is_nan(type, scalar.word)


def _bytes_text(cells: Lanes) -> str:
    words = [
        "poison" if x.poison else "??" if x.undef or x.free else f"{x.word:02x}" for x in cells
    ]
    return f"[{' '.join(words)}]"
