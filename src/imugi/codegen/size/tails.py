"""Tail merging: blocks that end alike, and go on to the same place, share one copy of that end.

    A: li a0, 1; call f; jump X            A: li a0, 1; jump N
    B: li a0, 2; call f; jump X            B: li a0, 2; jump N
                                           N: call f; jump X

No jump is added for good, since N falls into X or takes the place of one that did not. Blocks that
leave the function count as going to the same place, so they share an epilogue. An instruction from
further up counts as a block's last if it commutes with all after it. The reverse is done too: what
both sides of a branch start with moves above the branch.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.machine import Machine
from imugi.codegen.size.motion import (
    commute,
    is_computation,
    is_plain_access,
    likeness,
    stand_for_all,
)
from imugi.codegen.size.webs import bits_of, has_free_operands, live_on_entry
from imugi.isa.registers import FIRST_FLOAT
from imugi.mir.code import JUMP, UNREACHABLE, MachineBlock, MachineInstruction
from imugi.mir.edges import jump_block
from imugi.mir.function import MachineFunction

_WINDOW: Final = 6
_ROUNDS: Final = 3
_SHORT_SIDE: Final = 3


def merge_tails(function: MachineFunction) -> None:
    _hoist_heads(function)
    merger = _TailMerger(function)
    for _ in range(_ROUNDS):
        count = merger.merged
        merger.run()
        if merger.merged == count:
            break


def _is_empty(block: MachineBlock) -> bool:
    is_jump = len(block.instructions) == 1 and block.instructions[0].declaration is JUMP
    return is_jump and block.landing_pad is None and not block.address_label


def _destination(block: MachineBlock) -> MachineBlock:
    for _ in range(_WINDOW):
        if not _is_empty(block):
            break
        block = block.succs[0]
    return block


def _free_ends(instructions: list[MachineInstruction]) -> dict[object, MachineInstruction]:
    """Those that could stand first in this list, by their likeness."""
    found: dict[object, MachineInstruction] = {}
    for index, each in enumerate(instructions):
        if all([commute(each, other) for other in instructions[:index]]):
            found.setdefault(likeness(each), each)
    return found


def _pass_over(moved: MachineInstruction, others: list[MachineInstruction]) -> None:
    """A debugger must not stop where a store has been made too soon, or not yet."""
    for each in others if moved.declaration.writes_memory else []:
        each.point = 0


def _lasts(block: MachineBlock) -> dict[object, MachineInstruction]:
    return _free_ends(block.instructions[-2 : -2 - _WINDOW : -1])


@final
class _TailMerger:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.merged = 0
        self.added: dict[MachineBlock, list[MachineBlock]] = {}  # By the block that they follow.
        self.homes: dict[MachineBlock, MachineBlock] = {}  # The reverse.

    def run(self) -> None:
        function = self.function
        endings: dict[object, list[MachineBlock]] = {}
        for block in function.blocks:
            last = block.instructions[-1]
            if last.declaration.is_branch or not block.succs:
                if last.declaration is not UNREACHABLE or len(block.instructions) > 1:
                    targets = tuple([_destination(each) for each in block.succs])
                    endings.setdefault((likeness(last), targets), []).append(block)
        for group in endings.values():
            if len(group) > 1:
                self._share_ending(group)
        self._list_blocks()
        joins: dict[MachineBlock, list[MachineBlock]] = {}
        for block in function.blocks:
            if block.instructions[-1].declaration is JUMP and len(block.instructions) > 1:
                joins.setdefault(_destination(block.succs[0]), []).append(block)
        pending = list(joins.items())
        while pending:
            join, sources = pending.pop()
            if len(sources) > 1:
                pending += self._share_lasts(join, sources)
        self._list_blocks()

    def _list_blocks(self) -> None:
        blocks = self.function.blocks
        self.function.blocks = [b for each in blocks for b in [each, *self.added.get(each, [])]]
        self.added = {}
        self.homes = {}

    def _new_join(self, sources: list[MachineBlock]) -> MachineBlock:
        """A block that they all jump to, in place of wherever they went."""
        last = sources[-1]
        shared = jump_block(self.function, sum([each.frequency for each in sources]), last.loop)
        home = self.homes[shared] = self.homes.get(last, last)
        self.added.setdefault(home, []).insert(0, shared)
        for block in sources:
            for successor in block.succs:
                successor.preds.remove(block)
            block.succs = [shared]
            shared.preds.append(block)
        self.merged += 1
        return shared

    def _share_ending(self, group: list[MachineBlock]) -> None:
        """For equal branches or exits. A branch is shared only if what comes before it can be."""
        if group[0].succs:
            by_last: dict[object, list[MachineBlock]] = {}
            for block in group:
                if len(block.instructions) > 1:
                    by_last.setdefault(likeness(block.instructions[-2]), []).append(block)
            group = max(by_last.values(), key=len, default=[])
            if len(group) < 2:
                return
        endings = [each.instructions[-1] for each in group]
        succs = group[-1].succs
        shared = self._new_join(group)
        shared.instructions = [endings[-1]]
        stand_for_all(endings[-1], endings)
        shared.succs = succs
        for successor in succs:
            successor.preds.append(shared)
        for block in group:
            block.instructions[-1] = MachineInstruction(JUMP, [], [])

    def _share_lasts(
        self, join: MachineBlock, sources: list[MachineBlock]
    ) -> list[tuple[MachineBlock, list[MachineBlock]]]:
        """Returns the new joins, which may have more to share."""
        lasts = {block: _lasts(block) for block in sources}
        holders: dict[object, list[MachineBlock]] = {}
        for block, own in lasts.items():
            for key in own:
                holders.setdefault(key, []).append(block)
        made: list[tuple[MachineBlock, list[MachineBlock]]] = []
        for key in sorted(holders, key=lambda each: -len(holders[each])):
            group = [each for each in holders[key] if each in lasts]
            if len(group) < 2:
                continue
            copies = [lasts.pop(each)[key] for each in group]
            for block, copy in zip(group, copies):
                _pass_over(copy, block.instructions[block.instructions.index(copy) + 1 :])
                block.instructions.remove(copy)
            shared = self._new_join(group)
            shared.instructions.insert(0, copies[0])
            stand_for_all(copies[0], copies)
            shared.succs.append(join)
            join.preds.append(shared)
            made.append((shared, group))
        return made


def _hoist_heads(function: MachineFunction) -> None:
    for block in function.blocks[::-1]:
        branch = block.instructions[-1]
        if not branch.declaration.is_branch or branch.defs:
            continue
        first, second = block.succs
        if any([len(each.preds) > 1 or each.address_label for each in block.succs]):
            continue
        while _hoist_one(block, first, second):
            pass


def _hoist_one(block: MachineBlock, first: MachineBlock, second: MachineBlock) -> bool:
    others = _free_ends(second.instructions[:-1][:_WINDOW])
    for key, each in _free_ends(first.instructions[:-1][:_WINDOW]).items():
        if key not in others or not (is_computation(each) or is_plain_access(each)):
            continue
        # Far from its slot, the return address register is scratch, so it holds nothing for long.
        if any([block.instructions[-1].reads(register) or register == 1 for register in each.defs]):
            continue
        for side, copy in ((first, each), (second, others[key])):
            passed = side.instructions[: side.instructions.index(copy)]
            _pass_over(copy, [block.instructions[-1], *passed])
            side.instructions.remove(copy)
        stand_for_all(each, [others[key]])
        block.instructions.insert(len(block.instructions) - 1, each)
        return True
    return False


def empty_short_sides(function: MachineFunction, machine: Machine) -> None:
    """Runs a short side of a branch before it, if the other side does not mind. Its jump can go."""
    on_entry = live_on_entry(function, machine)
    for block in function.blocks:
        branch = block.instructions[-1]
        if not branch.declaration.is_branch or branch.defs:
            continue
        for side, other in sorted([block.succs, block.succs[::-1]], key=_first_length):
            work = side.instructions[:-1]
            if len(side.preds) > 1 or side.address_label or not 0 < len(work) <= _SHORT_SIDE:
                continue
            if side.instructions[-1].declaration is not JUMP or len(side.succs[0].preds) < 2:
                continue
            needed = on_entry[other.id] | bits_of(branch.uses)
            if all([_is_harmless(each, needed, machine) for each in work]):
                for each in work:
                    each.point = 0  # A debugger must not stop at a line that may not run.
                block.instructions[-1:] = [*work, branch]
                side.instructions = side.instructions[-1:]
                on_entry[side.id] = on_entry[side.succs[0].id]
                break


def _first_length(blocks: list[MachineBlock]) -> int:
    return len(blocks[0].instructions)


def _is_harmless(instruction: MachineInstruction, needed: int, machine: Machine) -> bool:
    if not (instruction.is_rematerialisable or instruction.is_copy) or instruction.is_volatile:
        return False
    register = instruction.defs[0]
    is_usual = register < FIRST_FLOAT and machine.is_allocatable[register]
    return is_usual and has_free_operands(instruction) and not needed >> register & 1
