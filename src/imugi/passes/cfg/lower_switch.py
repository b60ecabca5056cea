"""Turns each switch into a binary search of two-way branches."""

from __future__ import annotations

from typing import final

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op, Pred
from imugi.passes.registry import function_pass
from imugi.transform.cfg import distinct_blocks


@function_pass("lower-switch", "Turns switches into two-way branches.")
def lower_switch(function: Function) -> None:
    for block in function.blocks:
        if block.terminator.opcode == Op.SWITCH:
            _Search(block.terminator).build()


@final
class _Search:
    def __init__(self, switch: Instruction) -> None:
        self._switch = switch
        self._home = self._last = switch.block
        self._value = switch.operands[0]
        self._default = switch.blocks[0]
        self._targets: dict[int, Block] = {}
        for key, target in zip(switch.operands[1:], switch.blocks[1:]):
            assert isinstance(key, ConstantInt)
            self._targets[key.signed] = target
        self._sources: dict[Block, list[Block]] = {each: [] for each in switch.blocks}

    def build(self) -> None:
        home = self._home
        successors = distinct_blocks(home.succs)
        self._switch.erase()
        keys = sorted(self._targets)
        if keys:
            self._test(home, keys)
        else:
            Builder(home).jump(self._default).location = self._switch.location
            self._sources[self._default].append(home)
        for target in successors:
            for phi in target.phis:
                value = phi.incoming(home)
                while phi.incoming_index(home) >= 0:
                    phi.remove_incoming(phi.incoming_index(home))
                for source in self._sources[target]:
                    phi.add_incoming(value, source)

    def _test(self, block: Block, keys: list[int]) -> None:
        build = Builder(block)
        build.location = self._switch.location
        middle = len(keys) // 2
        pivot = const_int(self._value.type, keys[middle])
        if len(keys) == 1:
            ways = [self._targets[keys[0]], self._default]
            for target in ways:
                self._sources[target].append(block)
        else:
            ways = [self._new_test(keys[:middle]), self._new_test(keys[middle:])]
        test = build.compare(Pred.EQ if len(keys) == 1 else Pred.SLT, self._value, pivot)
        branch = build.branch(test, ways[0], ways[1])
        if len(keys) == 1:
            branch.set_metadata("llvm.loop", self._switch.get_metadata("llvm.loop"))

    def _new_test(self, keys: list[int]) -> Block:
        name = "LeafBlock" if len(keys) == 1 else "NodeBlock"
        block = self._last = self._home.function.add_block(name, self._last)
        self._test(block, keys)
        return block
