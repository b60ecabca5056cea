"""Outlining: a sequence of instructions that a module repeats becomes a routine of its own.

    f:  slli a5, a0, 3          f:  call outlined.0         outlined.0:
        add  a5, a5, a1             ...                         slli a5, a0, 3
        lw   a0, 4(a5)          g:  call outlined.0             add  a5, a5, a1
    g:  the same three              ...                         lw   a0, 4(a5)
                                                                ret

A routine has no frame and no convention: it is the same instructions, on the same registers and the
same stack. All that it needs is a register for the way back. The return address register is never
allocated, so it is free in any function that has saved it, and on RV32 a near call through it takes
two bytes. A function without a frame calls through t0. A sequence may end in a call, which becomes
a tail call, and then needs no return.

Functions are compiled apart, perhaps in other processes, so this works on their assembly, where
equal lines are equal instructions. `runs.py` says which lines may move. Repeats are found by
refinement: places that agree on n instructions are split by the next one. Then the repeat that
saves most is taken, again and again. Taking one can only lower the worth of others, so they wait in
a heap, and are priced afresh when they come to the top.

An entry in the unwind table is larger than most routines. Their rules are all alike, so routines
that stand together and return through one register share an entry.
"""

from __future__ import annotations

from heapq import heapify, heappop, heappush
from typing import Final, final

from imugi.codegen.emit.sections import section_directive
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.machine import Machine
from imugi.codegen.size.runs import OTHER_LINK, RETURN_LINK, Runs

_LONGEST: Final = 64
_SHORT_REACH: Final = 2000
_DIRECT_REACH: Final = 1 << 18  # A quarter of what `jal` reaches, as sizes are estimates.
_HOSTS_TRIED: Final = 8


def outline(
    texts: list[str], runs: list[Runs | None], machine: Machine, symbols: Symbols
) -> tuple[list[str], set[str]]:
    """Each function's new text, and the labels that stood inside what is now a call.

    `runs` has None for a function that is to be left alone.
    """
    outliner = _Outliner(texts, runs, machine, symbols)
    return outliner.run(), outliner.inner_labels


def _has_directive(text: str) -> bool:
    return any(["." in each.partition("#NO_APP")[0] for each in text.split("#APP")[1:]])


@final
class _Repeat:
    def __init__(self, starts: list[int], length: int, size: int, link: int) -> None:
        self.starts = starts
        self.length = length
        self.size = size
        self.link = link
        self.host = 0  # The function that its routine follows.


@final
class _RoutineGroup:
    """Routines that stand together, in one section and under one unwind entry."""

    def __init__(self, section: str, link: int) -> None:
        self.section = section
        self.link = link
        self.is_described = False
        self.body: list[str] = []

    def lines(self, alignment: int) -> list[str]:
        body = self.body
        if self.is_described:
            column = [] if self.link == RETURN_LINK else ["\t.cfi_return_column t0"]
            body = ["\t.cfi_startproc", *column, *body, "\t.cfi_endproc"]
        return [
            section_directive(self.section, ".text"),
            f"\t.p2align\t{alignment // 2}",
            *body,
            "",
        ]


@final
class _Outliner:
    """A place is the number of a movable line, counted through the module."""

    def __init__(
        self, texts: list[str], runs: list[Runs | None], machine: Machine, symbols: Symbols
    ) -> None:
        self.texts = texts
        self.runs = runs
        self.symbols = symbols
        self.has_own_sections = symbols.requests.function_sections
        self.shortest = machine.target.code_alignment
        self.lines: dict[int, list[str]] = {}
        self.inner_labels: set[str] = set()
        self.ends: list[int] = []  # The address after each function.
        # By place:
        self.owners: list[int] = []
        self.numbers: list[int] = []
        self.words: list[str] = []
        self.sizes: list[int] = []
        self.addresses: list[int] = []
        self.follows: list[bool] = []
        self.links: list[int] = []
        address = 0
        for index, own in enumerate(runs):
            if own is None:
                address += 4 * texts[index].count("\n")
            else:
                lines = self.lines[index] = texts[index].split("\n")
                self.owners += [index] * len(own.lines)
                self.links += [own.link] * len(own.lines)
                self.numbers += own.lines
                self.words += [lines[each] for each in own.lines]
                self.sizes += own.sizes
                self.addresses += [address + each for each in own.addresses]
                self.follows += own.follows
                address += own.size
            self.ends.append(address)
        self.follows.append(False)
        self.is_taken = [False] * len(self.words)
        # Only assembly that a user wrote can be far longer than its lines suggest.
        is_measured = not any(["#APP" in each and _has_directive(each) for each in texts])
        is_apart = any([each in symbols.sections for each in symbols.function_index])
        is_together = not (self.has_own_sections or is_apart)
        self.is_direct = is_together and address < _DIRECT_REACH and is_measured
        self.far_call = 4 if self.is_direct or machine.target.is_relaxed else 8
        self.has_short_call = self.far_call == 4 and self.shortest == 2 and machine.width == 32

    def run(self) -> list[str]:
        repeats = self._repeats()
        heap = [(-self._price(each), index) for index, each in enumerate(repeats)]
        heap = [each for each in heap if each[0] < 0]
        heapify(heap)
        groups: dict[tuple[int, str, int], _RoutineGroup] = {}
        count = 0
        while heap:
            promised, index = heappop(heap)
            repeat = repeats[index]
            saving = self._price(repeat)
            if saving >= -promised:
                name = self.symbols.module.unique_name(f"outlined.{count}")
                section = f".text.{name}" if self.has_own_sections else ".text"
                key = (repeat.host, section, repeat.link)
                group = groups.setdefault(key, _RoutineGroup(section, repeat.link))
                self._outline(repeat, name, group)
                count += 1
            elif saving > 0:
                heappush(heap, (-saving, index))
        routines: dict[int, list[str]] = {}
        for key, group in groups.items():
            routines.setdefault(key[0], []).extend(group.lines(self.shortest))
        texts = self.texts.copy()
        for index, lines in self.lines.items():
            kept = [each for each in lines if each != "\0"]
            texts[index] = "\n".join(kept) + "\n".join([*routines.get(index, []), ""])
        return texts

    def _repeats(self) -> list[_Repeat]:
        found: list[_Repeat] = []
        pending = [(list(range(len(self.words))), 0, 0)]
        while pending:
            starts, length, size = pending.pop()
            groups: dict[str, list[int]] = {}
            for start in starts:
                if not length or self.follows[start + length]:
                    groups.setdefault(self.words[start + length], []).append(start)
            for group in groups.values():
                if len(group) > 1:
                    longer = size + self.sizes[group[0] + length]
                    if length + 1 < _LONGEST:
                        pending.append((group, length + 1, longer))
                    if longer > 2:
                        found += self._by_link(group, length + 1, longer)
        return found

    def _by_link(self, starts: list[int], length: int, size: int) -> list[_Repeat]:
        found: list[_Repeat] = []
        for link in (RETURN_LINK, OTHER_LINK):
            own = [each for each in starts if self.links[each] == link]
            if len(own) > 1:
                found.append(_Repeat(own, length, size, link))
        return found

    def _is_thunk(self, repeat: _Repeat) -> bool:
        return self.words[repeat.starts[0] + repeat.length - 1].startswith("\tcall\t")

    def _call_size(self, repeat: _Repeat, start: int, host: int) -> int:
        is_near = abs(self.addresses[start] - self.ends[host]) < _SHORT_REACH
        is_short = self.has_short_call and repeat.link == RETURN_LINK and is_near
        return 2 if is_short else self.far_call

    def _free_starts(self, repeat: _Repeat) -> list[int]:
        free: list[int] = []
        for start in repeat.starts:
            if not free or start >= free[-1] + repeat.length:
                if True not in self.is_taken[start : start + repeat.length]:
                    free.append(start)
        return free

    def _price(self, repeat: _Repeat) -> int:
        """The bytes that it would save now. Also chooses its host."""
        starts = self._free_starts(repeat)
        if len(starts) < 2:
            return 0
        size = repeat.size
        ending = 0 if self._is_thunk(repeat) else self.shortest
        if len(starts) * (size - 2) <= size + ending:
            return 0
        owners = list(dict.fromkeys([self.owners[each] for each in starts]))
        owners = owners[:: 1 + len(owners) // _HOSTS_TRIED]
        hosts = owners + [each - 1 for each in owners if each - 1 in self.lines]
        if self.is_direct and not self.has_short_call:  # Any place will do, so all share one.
            hosts = [self.owners[-1]]
        best = 0
        for host in hosts:
            gains = [max(size - self._call_size(repeat, each, host), 0) for each in starts]
            saving = sum(gains) - size - ending
            if saving > best:
                best = saving
                repeat.host = host
        return best

    def _note_marks(self, lines: list[str], first: int, last: int) -> None:
        """Debug info's marks between these lines will all follow the call. One `.loc` is enough."""
        self.inner_labels.update([each[:-1] for each in lines[first:last] if each.endswith(":")])
        for index in [n for n in range(first, last) if lines[n].startswith("\t.loc")][:-1]:
            if not lines[index].endswith("prologue_end"):
                lines[index] = "\0"

    def _outline(self, repeat: _Repeat, name: str, group: _RoutineGroup) -> None:
        """Puts calls in its places, and adds the routine to the group."""
        is_usual = repeat.link == RETURN_LINK
        call = f"\t{'jal' if self.is_direct else 'call'}\t{'' if is_usual else 't0, '}{name}"
        for start in self._free_starts(repeat):
            if self._call_size(repeat, start, repeat.host) < repeat.size:
                runs = self.runs[self.owners[start]]
                group.is_described |= runs is not None and runs.has_unwind_table
                lines = self.lines[self.owners[start]]
                self._note_marks(
                    lines, self.numbers[start], self.numbers[start + repeat.length - 1]
                )
                for place in range(start, start + repeat.length):
                    self.is_taken[place] = True
                    lines[self.numbers[place]] = call if place == start else "\0"
        body = self.words[repeat.starts[0] : repeat.starts[0] + repeat.length]
        if self._is_thunk(repeat):
            body[-1] = body[-1].replace("call", "tail", 1)
        else:
            body.append("\tret" if is_usual else "\tjr\tt0")
        group.body += [
            f"\t.type\t{name},@function",
            f"{name}:",
            *body,
            f"\t.size\t{name}, .-{name}",
        ]
