"""Simplifies the control flow graph.

Each round visits the blocks in reverse postorder and applies local rules to one until none fits.
Rules that trade a branch for arithmetic are sparing: RISC-V compares and branches in one
instruction, and has no conditional move.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.block_order import back_edge_targets, reverse_postorder
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.opcodes import Is, Op
from imugi.passes.cfg.simplifycfg.common_code import hoist_common, sink_common
from imugi.passes.cfg.simplifycfg.dead_ends import cut_dead_ends, fold_resume, fold_unreachable
from imugi.passes.cfg.simplifycfg.forwarding import bypass_empty_block, thread_constant_phi
from imugi.passes.cfg.simplifycfg.speculation import merge_tests, speculate_sides
from imugi.passes.cfg.simplifycfg.switches import gather_switch, simplify_switch
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import (
    fold_single_entry_phis,
    fold_terminator,
    merge_into_predecessor,
    remove_unreachable_blocks,
)
from imugi.transform.threading import Threader

_MAX_ROUNDS: Final = 30
_SIMPLIFIED: Final = Statistic("simplifycfg", "Blocks simplified")


@function_pass(
    "simplifycfg", "Merges, bypasses and removes blocks, and simplifies branches.", parameters=True
)
def run(function: Function, words: list[str]) -> None:
    simplify_cfg(function, words)


def simplify_cfg(function: Function, words: list[str] | None = None) -> None:
    """`words` are LLVM's parameters, such as `hoist-common-insts` or `no-keep-loops`."""
    cut_dead_ends(function)
    simplifier = _Simplifier(function, words or [])
    for _ in range(_MAX_ROUNDS):
        if not simplifier.run_round():
            return
    remove_unreachable_blocks(function)


@final
class _Simplifier:
    def __init__(self, function: Function, words: list[str]) -> None:
        self.function = function
        self.hoists = "hoist-common-insts" in words
        self.sinks = "sink-common-insts" in words
        self.keeps_loops = "no-keep-loops" not in words
        self.speculates = "no-speculate-blocks" not in words
        self.folds_branches = "no-simplify-cond-branch" not in words
        self.headers: set[Block] = set()
        self.threader = Threader(function)

    def run_round(self) -> bool:
        function = self.function
        order = reverse_postorder(function)
        self.headers = self.threader.headers = back_edge_targets(function)
        remove_unreachable_blocks(function)
        edits = function.edits
        for block in order:
            while block.is_placed and self._simplify(block):
                _SIMPLIFIED.add()
        return function.edits != edits

    def _simplify(self, block: Block) -> bool:
        count = len(block.preds)
        if count == 0 and block is not self.function.entry:
            self.function.erase_blocks([block])
            return True
        if count == 1:
            if block.preds[0] is block:
                return False
            fold_single_entry_phis(block)
        elif count and self.sinks and block not in self.headers and sink_common(block):
            return True
        terminator = block.terminator
        opcode = terminator.opcode
        if opcode == Op.BR and not terminator.operands:
            return self._simplify_jump(block, terminator.blocks[0])
        if Is.JUMP[opcode]:
            return fold_terminator(block) or (
                opcode != Op.INDIRECTBR and self._simplify_test(block)
            )
        if opcode == Op.UNREACHABLE:
            return fold_unreachable(block)
        return opcode == Op.RESUME and fold_resume(block)

    def _simplify_jump(self, block: Block, target: Block) -> bool:
        if merge_into_predecessor(target):
            return True
        if block.first_non_phi is not block.last:
            return False
        is_header = block in self.headers
        # A loop keeps its one way in, and its one way round.
        if self.keeps_loops and len(block.preds) > 1 and (is_header or target in self.headers):
            return False
        if is_header:
            self.headers.add(target)
        return bypass_empty_block(block, target)

    def _simplify_test(self, block: Block) -> bool:
        if thread_constant_phi(block, self.threader):
            return True
        if self.hoists and hoist_common(block):
            return True
        terminator = block.terminator
        if terminator.opcode == Op.SWITCH:
            return simplify_switch(terminator) or gather_switch(terminator)
        if not self.folds_branches:
            return False
        if gather_switch(terminator):
            return True
        return self.speculates and (
            merge_tests(terminator) or speculate_sides(terminator, self.threader)
        )
