"""Moves values to the registers that make their instructions short.

Most 16-bit instructions reach only eight registers, and overwrite one of their sources. The
allocator knows little of that. So this goes over its result, where every cost is exact:

    slli a3, a4, 13       4 bytes           slli a3, a0, 13       4
    xor  a4, a4, a3       2                 xor  a0, a0, a3       2
    xor  a0, a4, a5       4                 xor  a0, a0, a5       2

It is a local search on the interference graph of the webs. A move puts one web in another register,
alone or with those that it is usefully tied to, and finds new places for the few that are in its
way. It stands if the code is shorter. A copy whose two sides come to share a register costs
nothing, so this coalesces too. Every step leaves a valid colouring, so it may stop at any time.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.frame import lists, saving
from imugi.codegen.machine import Machine
from imugi.codegen.size.measure import ruler_for
from imugi.codegen.size.webs import ShortWay, Web, WebSite, find_webs, has_free_operands
from imugi.isa.registers import FIRST_FLOAT, LISTED_REGISTERS
from imugi.mir.code import CALL, COPY
from imugi.mir.function import MachineFunction
from imugi.mir.variables import Renaming

_ROUNDS: Final = 4
_MOST_EVICTED: Final = 6
_LARGEST_CLUSTER: Final = 12
_EFFORT: Final = 3000  # Webs and sites that the search may look at, for each instruction.
# Registers to ask the ruler about.
_COMPACT: Final = [10, 11, 12, 13]
_WIDE: Final = [28, 29, 30, 31]


def recolour(function: MachineFunction, machine: Machine) -> list[int]:
    """Returns the registers that the function may use at no further cost."""
    webs, sites = find_webs(function, machine)
    usable = _usable(function, machine, webs)
    search = _ColourSearch(machine, usable, _EFFORT * len(sites))
    for site in sites:
        search.find_ways(site)
    for web in webs:
        web.sites = [each for each in web.sites if each.ways]
    movable = [each for each in webs if not each.is_pinned and each.sites]
    search.run(movable)
    more = [each for each in LISTED_REGISTERS[1:3] if each not in usable]
    if more and function.source.has_attribute("minsize") and not function.has_frame_pointer:
        more = [each for each in more if machine.is_allocatable[each]]
        before = [each.register for each in movable]
        gain = _ColourSearch(machine, usable + more, search.effort).run(movable)
        if gain > _price_of_saving(function, machine):
            usable = usable + [n for n in more if any([each.register == n for each in movable])]
        else:
            for web, register in zip(movable, before):
                web.register = register
    renaming = Renaming(function)
    for site in sites:
        instruction = site.instruction
        instruction.defs = _renamed(instruction.defs, site.defs)
        instruction.uses = _renamed(instruction.uses, site.uses)
    renaming.follow()
    for block in function.blocks:
        block.instructions = [
            each
            for each in block.instructions
            if each.declaration is not COPY or each.defs != each.uses
        ]
    return usable


def _price_of_saving(function: MachineFunction, machine: Machine) -> int:
    """In bytes, for s0 and s1, which are compact."""
    if lists.can_push(function, machine):
        return 4
    return 8 if lists.can_call_routines(function, machine) else 12


def _renamed(registers: list[int], webs: list[Web | None]) -> list[int]:
    return [old if web is None else web.register for old, web in zip(registers, webs)]


def _usable(function: MachineFunction, machine: Machine, webs: list[Web]) -> list[int]:
    """The registers that need no further saving. A list saves two more for nothing."""
    used = {each.register for each in webs}
    is_listed = lists.can_push(function, machine) or lists.can_call_routines(function, machine)
    has_list = any([machine.is_callee_saved[each] for each in used]) or any(
        [each.declaration is CALL for block in function.blocks for each in block.instructions]
    )
    if is_listed and has_list and function.source.has_attribute("minsize"):
        used.update(LISTED_REGISTERS[1:3])
    is_thorough = saving.saves_more_than_usual(function)
    reserved = machine.registers.frame_pointer if function.has_frame_pointer else -1
    return [
        each
        for each in machine.registers.order
        if each < FIRST_FLOAT and each != reserved
        if each in used or not (is_thorough or machine.is_callee_saved[each])
    ]


@final
class _ColourSearch:
    def __init__(self, machine: Machine, usable: list[int], effort: int) -> None:
        self.ruler = ruler_for(machine)
        self.effort = effort
        self.usable = usable
        self.kept = [each for each in usable if machine.is_callee_saved[each]]
        self.is_compact = [machine.target.is_compact(each) for each in range(FIRST_FLOAT)]
        self.moved: list[tuple[Web, int]] = []  # Since the move began, and from where.

    def find_ways(self, site: WebSite) -> None:
        """Asks the ruler about a few assignments, which stand for all the others."""
        instruction = site.instruction
        webs = list(dict.fromkeys([each for each in site.defs + site.uses if each is not None]))
        if not webs or len(webs) > len(_WIDE) or not has_free_operands(instruction):
            return
        if instruction.declaration is COPY:
            if len(webs) == 2:
                site.gain = self.ruler.shortest
                site.ways = [ShortWay(webs, [])]
            return
        longest = self._size(site, webs, _WIDE, [])
        result = site.defs[0] if site.defs else None
        ties: list[list[Web]] = [[]]
        ties += [[result, each] for each in webs[1:] if result is not None]
        for tied in ties if longest > 2 else []:
            for registers in (_WIDE, _COMPACT):
                size = self._size(site, webs, registers, tied)
                if size < longest:
                    site.gain = longest - size
                    site.ways.append(ShortWay(tied, webs if registers is _COMPACT else []))
                    break
            if site.ways and not tied:
                break

    def _size(self, site: WebSite, webs: list[Web], registers: list[int], tied: list[Web]) -> int:
        places: dict[Web | None, int] = dict(zip(webs, registers))
        if tied:
            places[tied[1]] = places[tied[0]]
        instruction = site.instruction
        defs = [places.get(web, old) for web, old in zip(site.defs, instruction.defs)]
        uses = [places.get(web, old) for web, old in zip(site.uses, instruction.uses)]
        return self.ruler.size_with(instruction, defs, uses)

    def _waste(self, web: Web) -> int:
        """The bytes by which its instructions are longer than they could be."""
        total = 0
        is_compact = self.is_compact
        self.effort -= len(web.sites)
        for site in web.sites:
            for way in site.ways:
                tied = way.tied
                if tied and tied[0].register != tied[1].register:
                    continue
                for each in way.compact:
                    if not is_compact[each.register]:
                        break
                else:
                    break
            else:
                total += site.gain
        return total

    def run(self, webs: list[Web]) -> int:
        """Returns the bytes gained."""
        total = 0
        for _ in range(_ROUNDS):
            gain = 0
            for web in webs:
                if self.effort > 0 and self._waste(web):
                    gain += self._improve(web)
            total += gain
            if not gain:
                break
        return total

    def _improve(self, web: Web) -> int:
        cluster = self._cluster(web)
        best = 0
        best_moves: list[tuple[Web, int]] = []
        for register in self._wishes(web):
            for members in [[web], cluster] if len(cluster) > 1 else [[web]]:
                gain = self._try(members, register)
                if gain > best:
                    best = gain
                    best_moves = [(each, each.register) for each, _ in self.moved]
                for each, old in self.moved[::-1]:
                    each.register = old
                self.moved.clear()
        for each, register in best_moves:
            each.register = register
        return best

    def _wishes(self, web: Web) -> list[int]:
        """Where its partners are; and if it is in no compact register, each of those."""
        wanted = [each.register for site in web.sites for way in site.ways for each in way.tied]
        allowed = self.kept if web.crosses_call else self.usable
        if not self.is_compact[web.register]:
            wanted += [each for each in allowed if self.is_compact[each]]
        return [each for each in dict.fromkeys(wanted) if each != web.register and each in allowed]

    def _cluster(self, web: Web) -> list[Web]:
        """It, and those that would lose by its leaving their register."""
        members = [web]
        for member in members:
            for site in member.sites:
                for way in site.ways:
                    for each in way.tied:
                        is_new = each.register == web.register and each not in members
                        if is_new and not each.is_pinned and len(members) < _LARGEST_CLUSTER:
                            members.append(each)
        return members

    def _move(self, web: Web, register: int) -> int:
        before = self._waste(web)
        self.moved.append((web, web.register))
        web.register = register
        return before - self._waste(web)

    def _try(self, members: list[Web], register: int) -> int:
        """The bytes gained, which are none if it cannot be done."""
        evicted: list[Web] = []
        for web in members:
            if web.crosses_call and register not in self.kept:
                return 0
            self.effort -= len(web.neighbours)
            for other in web.neighbours:
                if other.register == register and other not in evicted:
                    if other.is_pinned or len(evicted) == _MOST_EVICTED:
                        return 0
                    evicted.append(other)
        gain = sum([self._move(web, register) for web in members])
        for web in evicted if gain > 0 else []:
            place = self._best_free(web)
            if place < 0:
                return 0
            gain += self._move(web, place)
        return gain

    def _best_free(self, web: Web) -> int:
        taken = 0
        self.effort -= len(web.neighbours)
        for other in web.neighbours:
            taken |= 1 << other.register
        old = web.register
        best = -1
        least = 1 << 30
        has_tried_wide = False
        for register in self.kept if web.crosses_call else self.usable:
            if taken >> register & 1 or (has_tried_wide and not self.is_compact[register]):
                continue
            has_tried_wide = has_tried_wide or not self.is_compact[register]
            web.register = register
            waste = self._waste(web)
            if waste < least:
                best = register
                least = waste
        web.register = old
        return best
