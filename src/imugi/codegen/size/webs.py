"""Finds the values in code that already has physical registers.

A web is a set of definitions and all the uses that they reach, closed both ways. It may move to
another register as a whole, if no web that is live at the same time is there. Only integer
registers are looked at.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.machine import Machine
from imugi.isa.registers import FIRST_FLOAT, FIRST_GROUP, Bank, bank_of
from imugi.mir.code import CALL, COPY, INDIRECT_JUMP, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Access


@final
class Web:
    def __init__(self, register: int) -> None:
        self.register = register
        self.is_pinned = False  # The convention or an instruction has chosen its register.
        self.crosses_call = False
        self.neighbours: dict[Web, None] = {}  # Those that it cannot share a register with.
        self.sites: list[WebSite] = []
        self._leader: Web | None = None

    def leader(self) -> Web:
        found = self
        while found._leader is not None:
            found = found._leader
        if found is not self:
            self._leader = found
        return found

    def join(self, other: Web) -> None:
        mine = self.leader()
        theirs = other.leader()
        if mine is not theirs:
            mine._leader = theirs
            theirs.is_pinned = theirs.is_pinned or mine.is_pinned


@final
class WebSite:
    """An instruction, and the web of each operand; None for a register that is not allocated."""

    def __init__(self, instruction: MachineInstruction) -> None:
        self.instruction = instruction
        self.defs: list[Web | None] = []
        self.uses: list[Web | None] = []
        # For `recolour.py`: the bytes that a short form saves, and the ways to have one.
        self.gain = 0
        self.ways: list[ShortWay] = []


@final
class ShortWay:
    """Two webs that must share a register, if any must, and those that need compact ones."""

    def __init__(self, tied: list[Web], compact: list[Web]) -> None:
        self.tied = tied
        self.compact = compact


def has_plain_flow(function: MachineFunction) -> bool:
    """Does it keep to single scalar registers that it names, and go only where its branches say?"""
    if function.returns_twice or function.source.has_attribute("naked"):
        return False
    for block in function.blocks:
        for each in block.instructions:
            declaration = each.declaration
            has_state = bool(declaration.implicit_reads or declaration.implicit_writes)
            if each.is_counted or (declaration.is_custom and has_state):
                return False
            for register in each.defs + each.uses:
                if register >= FIRST_GROUP and bank_of(register) != Bank.VECTOR:
                    return False
    return True


def has_free_operands(instruction: MachineInstruction) -> bool:
    """Would any other registers do as well?"""
    declaration = instruction.declaration
    if declaration is COPY or instruction.is_rematerialisable:
        return instruction.symbol is None or instruction.symbol.access in (
            Access.DIRECT,
            Access.GOT,
        )
    if declaration is INDIRECT_JUMP:
        return True
    if declaration.encoding is None or declaration.is_custom or instruction.early_defs:
        return False
    return not declaration.requires and all([each < 0 for each in instruction.ties])


def live_on_entry(function: MachineFunction, machine: Machine) -> list[int]:
    """By block id: a bit for each integer register that may be read before it is written."""
    spoilt = spoilt_by_calls(machine)
    read = [0] * function.block_limit
    written = [0] * function.block_limit
    for block in function.blocks:
        live = 0
        for each in block.instructions[::-1]:
            lost = bits_of(each.defs) | (spoilt if each.declaration is CALL else 0)
            written[block.id] |= lost
            live = live & ~lost | bits_of(each.uses)
        read[block.id] = live
    pending = dict.fromkeys(function.blocks)
    while pending:
        block = pending.popitem()[0]
        live = read[block.id] | live_on_exit(block, read) & ~written[block.id]
        if live != read[block.id]:
            read[block.id] = live
            pending.update(dict.fromkeys(block.preds))
    return read


def live_on_exit(block: MachineBlock, on_entry: list[int]) -> int:
    live = 0
    for each in block.succs:
        live |= on_entry[each.id]
    return live


def spoilt_by_calls(machine: Machine) -> int:
    return bits_of([n for n in machine.registers.order if not machine.is_callee_saved[n]])


def bits_of(registers: list[int]) -> int:
    bits = 0
    for each in registers:
        if each < FIRST_FLOAT:
            bits |= 1 << each
    return bits


def find_webs(function: MachineFunction, machine: Machine) -> tuple[list[Web], list[WebSite]]:
    movable = [each for each in machine.registers.order if each < FIRST_FLOAT]
    if function.has_frame_pointer:
        movable = [each for each in movable if each != machine.registers.frame_pointer]
    on_entry = live_on_entry(function, machine)
    entering: dict[MachineBlock, dict[int, Web]] = {}
    for block in function.blocks:
        entering[block] = {each: Web(each) for each in movable if on_entry[block.id] >> each & 1}
        if not block.preds or block.landing_pad is not None:
            for web in entering[block].values():
                web.is_pinned = True
    sites: dict[MachineBlock, list[WebSite]] = {}
    for block in function.blocks:
        current = entering[block].copy()
        sites[block] = [_name_operands(each, current, movable) for each in block.instructions]
        for successor in block.succs:
            for register, web in entering[successor].items():
                current.setdefault(register, web).join(web)
    webs: dict[Web, None] = {}
    for block in function.blocks:
        live: dict[Web, None] = {}
        for successor in block.succs:
            for web in entering[successor].values():
                live[web.leader()] = None
        for site in sites[block][::-1]:
            _step_back(site, live, webs)
        if not block.preds or block.landing_pad is not None:
            webs.update(live)
    return list(webs), [site for own in sites.values() for site in own]


def _name_operands(
    instruction: MachineInstruction, current: dict[int, Web], movable: list[int]
) -> WebSite:
    site = WebSite(instruction)
    site.uses = [current.get(each) for each in instruction.uses]
    for register in instruction.defs:
        web = Web(register) if register in movable else None
        site.defs.append(web)
        if web is not None:
            current[register] = web
    if not has_free_operands(instruction):
        for web in site.defs + site.uses:
            if web is not None:
                web.leader().is_pinned = True
    return site


def _step_back(site: WebSite, live: dict[Web, None], webs: dict[Web, None]) -> None:
    site.defs = [None if each is None else each.leader() for each in site.defs]
    site.uses = [None if each is None else each.leader() for each in site.uses]
    declaration = site.instruction.declaration
    source = site.uses[0] if declaration is COPY else None  # It holds the same value.
    defs = [each for each in site.defs if each is not None]
    for web in defs:
        live[web] = None
    for web in defs:
        for other in live:
            if other is not web and other is not source:
                web.neighbours[other] = None
                other.neighbours[web] = None
    for web in defs:
        live.pop(web, None)
    if declaration is CALL:
        for other in live:
            other.crosses_call = True
    for each in site.uses:
        if each is not None:
            live[each] = None
    for each in site.defs + site.uses:
        if each is not None and (not each.sites or each.sites[-1] is not site):
            each.sites.append(site)
            webs[each] = None
