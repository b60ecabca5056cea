"""Simplifies vector code in SSA form: copies, masks of all ones, and merges.

A merge chooses between a result and an old value. The instruction that makes the result can do that
by itself, with the old value as its passthru:

    %2 = vadd.vv %0, %1
    %4 = vmerge.vvm %0, %2, %3        %4 = vadd.vv %0, %1, %0, %3     passthru, masked

`vmv.v.v` with a passthru is a merge by length alone.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.vector.passes.chains import Chains, is_vector
from imugi.codegen.vector.passes.lengths import VectorLengths
from imugi.codegen.vector.passes.ties import overwrite
from imugi.isa.registers import NO_REGISTER, vector_class_name
from imugi.isa.standard.v.model import OperandLayout, VectorWalk
from imugi.mir.code import COPY, SPLIT, UNDEFINED, MachineBlock, MachineInstruction
from imugi.mir.dependences import is_barrier
from imugi.mir.function import MachineFunction
from imugi.mir.variables import rename_values
from imugi.mir.vectors import AGNOSTIC, MASK_AGNOSTIC, TAIL_AGNOSTIC, VectorState, vector_opcode
from imugi.support.statistics import Statistic

_FOLDED: Final = Statistic("machine-opt", "Vector merges folded")
# Those in which a lane of the result depends neither on `vl` nor on the other lanes' mask bits.
_LANE_WISE: Final = [
    *[VectorWalk.EACH, VectorWalk.GATHER, VectorWalk.SLIDE_DOWN],
    *[VectorWalk.UNIT_STRIDE, VectorWalk.STRIDED, VectorWalk.INDEXED],
]
_FIRST_ALONE: Final = {"vmv.v.i": "vmv.s.x", "vmv.v.x": "vmv.s.x", "vfmv.v.f": "vfmv.s.f"}


def simplify_vectors(function: MachineFunction) -> None:
    _forward_copies(function)
    chains = Chains(function)
    chains.drop_unread()
    simplifier = _MergeFolder(chains)
    for block in function.blocks:
        simplifier.run(block)
    chains.drop_unread()
    _forward_copies(function)


def _forward_copies(function: MachineFunction) -> None:
    """Those that only gave a vector another type."""
    classes = function.classes
    same = list(range(len(classes)))
    tied = {each.uses[tie] for each in function.instructions for tie in each.ties if tie >= 0}
    for block in function.blocks:
        kept: list[MachineInstruction] = []
        for instruction in block.instructions:
            uses = instruction.uses = [same[each] for each in instruction.uses]
            is_copy = instruction.declaration is COPY and instruction.defs[0] not in tied
            if is_copy and is_vector(function, instruction.defs[0]):
                if (
                    is_vector(function, uses[0])
                    and classes[uses[0]] is classes[instruction.defs[0]]
                ):
                    same[instruction.defs[0]] = uses[0]
                    continue
            kept.append(instruction)
        block.instructions = kept
    for block in function.blocks:
        for phi in block.phis:
            phi.inputs = [same[each] for each in phi.inputs]
    rename_values(function, same)


@final
class _MergeFolder:
    def __init__(self, chains: Chains) -> None:
        self.chains = chains
        self.lengths = VectorLengths(chains)
        self.last_write = -1  # The place of the latest instruction that a load may not pass.

    def run(self, block: MachineBlock) -> None:
        for instruction in block.instructions:
            declaration = instruction.declaration
            if instruction.vector is not None:
                self._unmask(instruction)
                self._read_wholes(instruction)
                self._set_first_alone(instruction)
                if instruction.mnemonic in ("vmerge.vvm", "vmv.v.v"):
                    self._fold(instruction)
            if declaration.writes_memory or is_barrier(self.chains.function, instruction):
                self.last_write = self.chains.places[instruction]

    def _covers(self, maker: MachineInstruction, user: MachineInstruction) -> bool:
        """Has it made all the lanes that the user works on?"""
        made, used = self.lengths.of(maker), self.lengths.of(user)
        return made is not None and used is not None and self.lengths.is_at_most(used, made)

    def _unmask(self, instruction: MachineInstruction) -> None:
        state = instruction.vector
        assert state is not None
        at = state.mask_index
        maker = self.chains.makers[instruction.uses[at]] if at >= 0 else None
        if maker is None or maker.mnemonic != "vmset.m" or not self._covers(maker, instruction):
            return
        uses = instruction.uses[:at] + instruction.uses[at + 1 :]
        state = state.copy()
        if instruction.mnemonic.startswith(("vmerge", "vfmerge")):
            name, _, form = instruction.mnemonic.partition(".")
            state.opcode = vector_opcode(f"{name.replace('merge', 'mv')}.v.{form[1]}")
            uses = uses[1:]
        elif state.opcode.needs_mask:
            return
        state.is_masked = False
        state.policy |= MASK_AGNOSTIC
        self._become(instruction, state, uses)

    def _read_wholes(self, instruction: MachineInstruction) -> None:
        """The low part of a group that lives on is read where it is."""
        chains = self.chains
        state = instruction.vector
        assert state is not None
        classes = chains.function.classes
        for index, operand in enumerate(state.opcode.sources):
            register = instruction.uses[index]
            split = chains.makers[register]
            if split is None or split.declaration is not SPLIT or index == state.kept_index:
                continue
            whole = split.uses[0]
            is_low = operand.is_vector and split.defs[0] == register and not split.immediate
            is_aligned = classes[whole].name == vector_class_name(classes[whole].units)
            if is_low and is_aligned and chains.reads[whole] > 1:
                uses = instruction.uses.copy()
                uses[index] = whole
                chains.set_uses(instruction, uses)

    def _set_first_alone(self, instruction: MachineInstruction) -> None:
        """A splat of one lane becomes the instruction that any length will do for."""
        state = instruction.vector
        assert state is not None
        mnemonic = _FIRST_ALONE.get(instruction.mnemonic)
        if mnemonic is not None and state.length == 1 and not instruction.immediate:
            zero = [] if state.opcode.sources else [self.chains.function.target.registers.zero]
            state = state.copy()
            state.opcode = vector_opcode(mnemonic)
            self._become(instruction, state, zero + instruction.uses)

    def _become(self, instruction: MachineInstruction, state: VectorState, uses: list[int]) -> None:
        instruction.vector = state
        instruction.declaration = state.opcode.declaration
        self.chains.set_uses(instruction, uses)

    def _fold(self, merge: MachineInstruction) -> None:
        chains = self.chains
        outer = merge.vector
        assert outer is not None
        classes = chains.function.classes
        new = merge.uses[int(outer.is_masked)]
        mask = merge.uses[outer.mask_index] if outer.is_masked else NO_REGISTER
        tail = merge.uses[outer.kept_index] if outer.has_passthru else NO_REGISTER
        keeps_tail = tail != NO_REGISTER and not outer.policy & TAIL_AGNOSTIC
        old = merge.uses[0] if outer.is_masked else tail
        if classes[new] is not classes[merge.defs[0]] or merge.is_volatile:
            return
        if not outer.is_masked and not keeps_tail:
            merge.declaration, merge.vector = COPY, None
            chains.set_uses(merge, [new])
            return
        maker = chains.makers[new]
        if maker is None or classes[old] is not classes[new] or (keeps_tail and tail != old):
            return
        if not self._may_move(maker, merge) or not self._keeps_only(maker, old, mask):
            return
        assert maker.vector is not None
        inner = maker.vector
        state = inner.copy()
        uses = maker.uses[: len(state.opcode.sources)]
        state.has_passthru = not state.opcode.reads_result
        uses += [old] if state.has_passthru else []
        state.policy = 0 if keeps_tail else TAIL_AGNOSTIC
        if mask == NO_REGISTER:
            state.policy |= inner.policy & MASK_AGNOSTIC
            mask = maker.uses[inner.mask_index] if inner.is_masked else NO_REGISTER
        state.is_masked = mask != NO_REGISTER
        uses += [mask] if state.is_masked else []
        state.length = outer.length
        uses += merge.uses[outer.length_index :]
        self._become(merge, state, uses)
        merge.immediate = maker.immediate
        merge.memory = maker.memory
        maker.declaration, maker.vector = UNDEFINED, None
        chains.set_uses(maker, [])
        _FOLDED.add()

    def _may_move(self, maker: MachineInstruction, merge: MachineInstruction) -> bool:
        """Could it run in the merge's place, with the merge's length?"""
        inner, outer = maker.vector, merge.vector
        if inner is None or outer is None or maker.block is not merge.block or maker.is_volatile:
            return False
        result = inner.opcode.result
        if result is None or result.layout is not OperandLayout.GROUP:
            return False
        if inner.opcode.walk not in _LANE_WISE or inner.opcode.row.fields > 1:
            return False
        if maker.declaration.reads_memory and self.chains.places[maker] < self.last_write:
            return False
        is_alike = result.width(inner.sew) == outer.sew and inner.ratio == outer.ratio
        return is_alike and self.chains.reads[maker.defs[0]] == 1 and self._covers(maker, merge)

    def _keeps_only(self, maker: MachineInstruction, old: int, mask: int) -> bool:
        """Could it keep lanes of `old`, under that mask if there is one? It may be commuted."""
        state = maker.vector
        assert state is not None
        if mask != NO_REGISTER:
            is_other = state.is_masked and maker.uses[state.mask_index] != mask
            if is_other or not state.opcode.may_be_masked:
                return False
        is_free = state.policy & MASK_AGNOSTIC != 0 or mask != NO_REGISTER
        if state.kept_index < 0 or maker.uses[state.kept_index] == old:
            return True
        if not state.opcode.reads_result:
            return is_free
        if not is_free or old not in maker.uses[:3]:
            return False
        return state.policy == AGNOSTIC and overwrite(maker, maker.uses.index(old))
