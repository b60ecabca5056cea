"""Places `vsetvli`, so that each vector instruction finds the `vl` and the `vtype` that it needs.

Few instructions need all of that state (`needs.py`). A load says its own width, and so needs only
the ratio of SEW to LMUL; `vmv.x.s` needs only SEW. There are three steps.

1. Each block is cut into stretches, each as long as one setting can serve. Going on greedily gives
   the fewest.

       %1 = LENGTH %0    e8 mf2       vsetvli %1, %0, e16, m1
       vle16.v           e16 m1       vle16.v
       vwadd.vv          e16 m1       vwadd.vv
       vadd.vi           e32 m2       vsetvli zero, zero, e32, m2
       vse32.v           e32 m2       vadd.vi
                                      vse32.v

2. If a loop could end as it begins, the block before it gets an empty stretch with that need.
3. A forward dataflow analysis finds what is known on entry to each block. A stretch that this
   serves gets no `vsetvli`, and one that keeps `vl` gets the form that reads no register.

What is known on entry only ever shrinks, so the analysis ends. It never names a register's value
from an earlier trip of a loop, because the first way into the loop does not.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.passes.chains import Chains, spoils_vector_state, state_access
from imugi.codegen.vector.passes.lengths import VectorLengths
from imugi.codegen.vector.passes.loops import entry_of, loop_bodies
from imugi.codegen.vector.passes.needs import Setting, is_type, need_of, nothing_known
from imugi.isa.registers import NO_REGISTER
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.code import JUMP, MachineBlock, MachineInstruction, MachineLoop
from imugi.mir.edges import solve_forward
from imugi.mir.function import MachineFunction
from imugi.mir.vectors import (
    AS_SET,
    IN_REGISTER,
    VLMAX,
    VectorState,
    vector_instruction,
    vector_opcode,
)
from imugi.support.statistics import Statistic

_PLACED: Final = Statistic("vsetvli", "Settings placed")


def place_settings(function: MachineFunction) -> None:
    """Takes the lengths off the instructions, whose state then `is_set`."""
    _SettingPlacer(function).run()


@final
class _Stretch:
    """One setting serves it, from `first` on."""

    def __init__(self, first: MachineInstruction, need: Setting, usual_sew: int) -> None:
        self.first = first
        self.need = need
        self.usual_sew = usual_sew  # If none is needed.
        self.register = NO_REGISTER  # That asks for its length, if no immediate can.
        self.result = NO_REGISTER  # That is to have its `vl`.
        self.follows_loss = False  # A call has spoilt what was known before it.
        self.after: Setting | None = None  # What its last instruction has made of `vl`.


@final
class _SettingPlacer:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.chains = Chains(function)
        self.lengths = VectorLengths(self.chains)
        assert function.target.vectors is not None
        self.elen = function.target.vectors.elen
        self.zero = function.target.registers.zero
        self.stretches: dict[MachineBlock, list[_Stretch]] = {}
        self.ends_lost: set[MachineBlock] = set()
        self.results: dict[MachineInstruction, int] = {}  # Where each LENGTH finds its value.

    def run(self) -> None:
        blocks = self.function.blocks
        for block in blocks:
            self._simplify_lengths(block)
        self.chains.drop_unread()
        for block in blocks:
            self._cut(block)
        for loop, body in loop_bodies(self.function):
            self._prepare_for(loop, body)
        entering = solve_forward(
            self.function,
            nothing_known(),
            lambda block, known: self._walk(block, known, None),
            lambda old, new: old.shared_with(new),
        )
        for block in blocks:
            self._rewrite(block, entering.get(block) or nothing_known())

    def _simplify_lengths(self, block: MachineBlock) -> None:
        for instruction in block.instructions:
            state = instruction.vector
            if state is not None and state.length == IN_REGISTER:
                length = self.lengths.of(instruction)
                assert length is not None
                simplest = self.lengths.simplest(length, state.ratio)
                if simplest != IN_REGISTER:
                    state = instruction.vector = state.copy()
                    state.length = simplest
                    self.chains.set_uses(instruction, instruction.uses[:-1])

    def _cut(self, block: MachineBlock) -> None:
        found = self.stretches[block] = []
        is_lost = False
        for instruction in block.instructions:
            state = instruction.vector
            if state is None or not (state.opcode.reads_type or state.opcode.sets_type):
                is_lost = is_lost or spoils_vector_state(instruction)
                continue
            length = self.lengths.of(instruction)
            need = need_of(state, length)
            has_register = state.length == IN_REGISTER and need.length is not None
            register = instruction.uses[-1] if has_register else NO_REGISTER
            if is_lost or not found or not self._extend(found[-1], need, register):
                found.append(_Stretch(instruction, need, state.sew))
                found[-1].register = register
                found[-1].follows_loss = is_lost
            stretch = found[-1]
            is_lost = False
            if state.opcode.sets_type:
                if stretch.result == NO_REGISTER:
                    stretch.result = instruction.defs[0]
                self.results[instruction] = stretch.result
            elif state.opcode.walk is VectorWalk.FIRST_FAULT:
                stretch.after = Setting(self.lengths.left_by(instruction), False, 0, 0, 0)
        if is_lost:
            self.ends_lost.add(block)

    def _extend(self, stretch: _Stretch, need: Setting, register: int) -> bool:
        if stretch.after is not None:
            return False
        joined = stretch.need.joined_with(need, self.elen)
        if joined is None:
            return False
        if stretch.need.length is None and register != NO_REGISTER:
            if not self.chains.precedes(register, stretch.first):
                return False
            stretch.register = register
        stretch.need = joined
        return True

    def _prepare_for(self, loop: MachineLoop, body: list[MachineBlock]) -> None:
        entry = entry_of(loop)
        inside = [each for block in body for each in self.stretches[block]]
        if entry is None or not inside:
            return
        first = inside[0]
        home = first.first.block
        assert home is not None
        if first.follows_loss or first.result != NO_REGISTER or home.frequency <= entry.frequency:
            return
        losses = [each for each in body if each in self.ends_lost]
        for block in losses:
            if 2 * block.frequency > home.frequency or not _ends_in_jump(block):
                return
        # One setting for as much of the loop's end, and then of its start, as can be.
        shared = _Stretch(first.first, first.need, first.usual_sew)
        shared.register = first.register
        served: list[_Stretch] = []
        for each in inside[::-1]:
            joined = shared.need.joined_with(each.need, self.elen)
            if joined is None or each.after is not None or self._varies(each, loop):
                break
            if shared.need.length is None and each.register != NO_REGISTER:
                shared.register = each.register
            shared.need = joined
            served.append(each)
        if not served or self._varies(shared, loop):
            return
        for each in served:
            each.need, each.register = shared.need, shared.register
        for block in [entry, *losses]:
            self._end_with(block, shared)

    def _varies(self, stretch: _Stretch, loop: MachineLoop) -> bool:
        register = stretch.register
        return register != NO_REGISTER and loop.contains(self.chains.homes[register])

    def _end_with(self, block: MachineBlock, wanted: _Stretch) -> None:
        own = self.stretches[block]
        is_lost = block in self.ends_lost
        self.ends_lost.discard(block)
        if is_lost or not own or not self._extend(own[-1], wanted.need, wanted.register):
            own.append(_Stretch(block.instructions[-1], wanted.need, wanted.usual_sew))
            own[-1].register = wanted.register
            own[-1].follows_loss = is_lost

    def _walk(
        self,
        block: MachineBlock,
        known: Setting,
        placed: dict[MachineInstruction, MachineInstruction] | None,
    ) -> Setting:
        """What is known at its end. `placed` gets the `vsetvli` to go before each instruction."""
        for stretch in self.stretches[block]:
            if stretch.follows_loss:
                known = nothing_known()
            if stretch.result != NO_REGISTER or not known.serves(stretch.need):
                new = self._chosen(stretch, known)
                if placed is not None:
                    placed[stretch.first] = self._instruction(stretch, known, new)
                known = new
            if stretch.after is not None:
                known = Setting(stretch.after.length, False, known.sew, known.ratio, known.policy)
        return nothing_known() if block in self.ends_lost else known

    def _chosen(self, stretch: _Stretch, known: Setting) -> Setting:
        """Fills in what is free."""
        need = stretch.need
        sew = need.sew or stretch.usual_sew
        if need.length is not None:
            sew = sew if is_type(sew, need.ratio, self.elen) else 8
            return Setting(need.length, False, sew, need.ratio, need.policy)
        may_keep = known.ratio > 0 and (known.is_positive or not need.is_positive)
        if may_keep and is_type(sew, known.ratio, self.elen):
            return Setting(known.length, known.is_positive, sew, known.ratio, need.policy)
        return Setting(self.lengths.granted(1, sew), True, sew, sew, need.policy)

    def _instruction(self, stretch: _Stretch, old: Setting, new: Setting) -> MachineInstruction:
        _PLACED.add()
        result = self.zero if stretch.result == NO_REGISTER else stretch.result
        length = new.length
        asked = IN_REGISTER if length is None else self.lengths.simplest(length, new.ratio)
        mnemonic = "vsetvli"
        uses = [self.zero]
        if asked >= 0:
            mnemonic = "vsetivli"
            uses = []
        elif length is old.length and new.ratio == old.ratio and result == self.zero:
            pass  # With two zeros, it keeps `vl`.
        elif asked == VLMAX:
            result = self.function.new_register() if result == self.zero else result
        else:
            assert stretch.register != NO_REGISTER
            uses = [stretch.register]
        state = VectorState(vector_opcode(mnemonic), new.sew, 8 * new.sew // new.ratio, AS_SET)
        state.policy = new.policy
        state.is_set = True
        made = vector_instruction(state, [result], uses, max(asked, 0))
        made.locate_at(stretch.first)
        return made

    def _rewrite(self, block: MachineBlock, known: Setting) -> None:
        placed: dict[MachineInstruction, MachineInstruction] = {}
        self._walk(block, known, placed)
        out: list[MachineInstruction] = []
        for instruction in block.instructions:
            if instruction in placed:
                out.append(placed[instruction])
            state = instruction.vector
            if state is None:
                out.append(instruction)
            elif state.opcode.sets_type:
                if self.results[instruction] != instruction.defs[0]:
                    out.append(
                        self.function.make_copy(instruction.defs[0], self.results[instruction])
                    )
            else:
                if state.length == IN_REGISTER:
                    instruction.uses.pop()
                state = instruction.vector = state.copy()
                state.length = AS_SET if state.length == IN_REGISTER else state.length
                state.is_set = True
                out.append(instruction)
                if len(instruction.defs) > 1:  # The `vl` that a fault-only-first load leaves.
                    out.append(state_access("csrr $0, vl", [instruction.defs.pop()], []))
                    out[-1].locate_at(instruction)
        block.instructions = out


def _ends_in_jump(block: MachineBlock) -> bool:
    return block.instructions[-1].declaration is JUMP
