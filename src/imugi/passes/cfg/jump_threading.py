"""Where a predecessor settles a small block's branch, gives it a copy without the branch.

    a:     br label %join
    b:     br label %join
    join:  %x = phi i32 [0, %a], [%y, %b]
           %zero = icmp eq i32 %x, 0
           br i1 %zero, label %then, label %else

Coming from `a`, the test must hold. So `a` gets a copy of `join` in which `%x` is 0, and which
jumps straight to `then`. What `join` defined now has two definitions, so later uses may need phis.

Each round first asks all its questions, which need dominators, and then makes all its edits. An
answer survives the other edits, because each new path stands for an old one that could be taken.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.known_bits import known_bits, known_bits_assuming
from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.cfg.block_order import back_edge_targets, reverse_postorder
from imugi.analysis.fold.simplify import simplify_with
from imugi.analysis.memory.effects import always_continues
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.cfg import (
    copy_incoming,
    distinct_blocks,
    fold_single_entry_phis,
    fold_terminator,
    jump_target,
    merge_into_predecessor,
    remove_unreachable_blocks,
    successor_for,
)
from imugi.transform.edge_facts import constants_on_edge
from imugi.transform.threading import Threader, can_thread, copy_cost

_MAX_ROUNDS: Final = 5
_MAX_COPY: Final = 6
_MAX_COPY_FOR_SIZE: Final = 1
_MAX_DEPTH: Final = 4
_THREADED: Final = Statistic("jump-threading", "Branches skipped")


@function_pass("jump-threading", "Skips branches whose outcome a predecessor settles.")
def jump_threading(function: Function) -> None:
    limit = _MAX_COPY_FOR_SIZE if function.has_attribute("optsize") else _MAX_COPY
    remove_unreachable_blocks(function)
    threader = Threader(function)
    touched: set[Block] | None = None
    for _ in range(_MAX_ROUNDS):
        order = reverse_postorder(function)
        headers = threader.headers = back_edge_targets(function)
        plans: list[_Threading] = []
        for block in order:
            if (
                len(block.preds) > 1
                and threader.may_skip(block)
                and (touched is None or block in touched)
            ):
                _plan(block, headers, limit, plans)
        touched = set()
        for plan in plans:
            if threader.may_skip(plan.block):
                plan.carry_out(threader, touched)
        if not touched:
            return
        _tidy(function, touched)


def _tidy(function: Function, touched: set[Block]) -> None:
    remove_unreachable_blocks(function)
    for block in function.blocks:
        if block in touched and block.is_placed:
            if len(block.preds) == 1:
                fold_single_entry_phis(block)
            fold_terminator(block)
            touched.update(block.succs)
            target = jump_target(block)
            if target is not None and merge_into_predecessor(target):
                touched.update(block.succs)
    remove_unreachable_blocks(function)


@final
class _Threading:
    """The edges from `sources` go on to `target`. Or `select`, once it is a branch, will."""

    def __init__(self, block: Block, target: Block, select: Instruction | None = None) -> None:
        self.block = block
        self.target = target
        self.select = select
        self.sources: list[Block] = []

    def carry_out(self, threader: Threader, touched: set[Block]) -> None:
        block = self.block
        if self.select is not None:
            if _unfold_select(self.select, block):
                touched.add(block)
            return
        sources = [each for each in self.sources if block in each.succs]
        if sources and self.target in block.succs:
            touched.update([block, self.target, threader.thread(block, sources, self.target)])
            _THREADED.add()


def _plan(block: Block, headers: set[Block], limit: int, plans: list[_Threading]) -> None:
    terminator = block.terminator
    if not Is.JUMP[terminator.opcode] or not terminator.operands:
        return
    if not 0 <= copy_cost(block) <= limit:
        return
    by_target: dict[Block, _Threading] = {}
    for source in distinct_blocks(block.preds):
        if not can_thread(source, block):
            continue
        edge = _EdgeEvaluator(source, block)
        target = edge.outcome(terminator)
        if target is None:
            select = edge.deciding_select(terminator)
            if select is not None:
                plans.append(_Threading(block, block, select))
        elif target not in headers or jump_target(source) is block:
            if target not in by_target:
                by_target[target] = _Threading(block, target)
                plans.append(by_target[target])
            by_target[target].sources.append(source)


@final
class _EdgeEvaluator:
    """Evaluates the values of `block` as they would be on coming from `source`."""

    def __init__(self, source: Block, block: Block) -> None:
        self.source = source
        self.block = block
        self.layout = block.function.module.layout
        self.assumed: dict[Value, Value] = {}
        if len(source.succs) <= 2 or block.preds.count(source) == 1:
            for value, constant in constants_on_edge(source, block):
                self.assumed[value] = constant
        self.selects: list[Instruction] = []  # Those that fed a phi that was needed.

    def outcome(self, terminator: Instruction) -> Block | None:
        value = self._evaluate(terminator.operands[0], 0)
        if value is None:
            return None
        return successor_for(terminator, self._refined(value))

    def deciding_select(self, terminator: Instruction) -> Instruction | None:
        """A select at the end of `source` with a constant arm that settles the branch."""
        for select in self.selects.copy():
            for arm in select.operands[1:]:
                if arm.is_constant:
                    self.assumed[select] = arm
                    if self.outcome(terminator) is not None:
                        return select
        return None

    def _evaluate(self, value: Value, depth: int) -> Value | None:
        """An equal value that is available at the end of `source`."""
        if not isinstance(value, Instruction) or value.parent is not self.block:
            return self.assumed.get(value, value)
        if value.opcode == Op.PHI:
            incoming = value.incoming(self.source)
            if isinstance(incoming, Instruction) and incoming.opcode == Op.SELECT:
                if incoming.parent is self.source and incoming.use_count == 1:
                    self.selects.append(incoming)
            return self.assumed.get(incoming, incoming)
        if depth == _MAX_DEPTH or not Is.ELEMENTWISE[value.opcode]:
            return None
        operands: list[Value] = []
        is_complete = True
        for operand in value.operands:
            known = self._evaluate(operand, depth + 1)
            is_complete = is_complete and known is not None
            operands.append(operand if known is None else known)
        result = simplify_with(value, operands, self.layout)
        if result is not None:
            return result if is_complete or result.is_constant else None
        if not is_complete or value.opcode != Op.ICMP:
            return None
        if _is_untested(operands[0], value) and _is_untested(operands[1], value):
            return None
        draft = value.clone(operands)
        result = self._refined(draft)
        draft.erase()
        return None if result is draft else result

    def _refined(self, value: Value) -> Value:
        if value.is_constant or not value.type.is_int or value is self.source.last:
            return value
        end = self.source.terminator
        if end.opcode == Op.BR and end.operands and end.blocks[0] is not end.blocks[1]:
            known = known_bits_assuming(value, end.operands[0], end.blocks[0] is self.block, end)
        else:
            known = known_bits(value, end)
        return const_int(value.type, known.smin) if known.is_constant else value


def _is_untested(value: Value, test: Instruction) -> bool:
    """Is it a constant, or a value from outside about which no other branch can tell?"""
    if value.opcode == Op.INT or value.opcode == Op.NULL:
        return True
    if value.opcode != Op.LOAD and value.opcode != Op.ARGUMENT:
        return False
    for user in value.users_view():
        if user is not test and (user.opcode == Op.ICMP or user.opcode == Op.SWITCH):
            return False
    return True


def _unfold_select(select: Instruction, block: Block) -> bool:
    """Turns a select that only feeds a phi of `block` into a branch to it."""
    source = select.parent
    if source is None or jump_target(source) is not block or select.use_count != 1:
        return False
    phi = select.users_view()[0]
    if phi.opcode != Op.PHI or phi.parent is not block:
        return False
    condition, if_true, if_false = select.operands
    if condition.type is not I1:
        return False
    jump = source.terminator
    if not is_never_poison(condition, None) and not _is_branched_on(phi):
        condition = Builder(jump).freeze(condition)
    side = block.function.add_block("", source)
    Builder(side).jump(block).location = select.location
    copy_incoming(block, source, side)
    phi.set_operand(phi.incoming_index(side), if_true)
    phi.set_operand(phi.incoming_index(source), if_false)
    jump.set_operands([condition], [side, block])
    select.erase()
    return True


def _is_branched_on(phi: Instruction) -> bool:
    """Would a poison there be undefined already?"""
    subject = phi.block.terminator.operands[0]
    if subject is not phi and (subject.opcode != Op.ICMP or phi not in subject.operands):
        return False
    return all([always_continues(each) for each in phi.block.instructions])
