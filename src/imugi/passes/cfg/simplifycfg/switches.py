"""Gathers chains of equality tests into a switch, and turns simple switches into one test."""

from __future__ import annotations

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Op, Pred, is_order_predicate
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two, mask
from imugi.transform.cfg import (
    copy_incoming,
    distinct_blocks,
    has_phis,
    jump_target,
    phis_agree,
    split_edge,
    successor_for,
)
from imugi.transform.dead_code import erase_with_operands


def _is_dead_end(block: Block) -> bool:
    return block.first_non_phi.opcode == Op.UNREACHABLE


def _remove_needless_cases(switch: Instruction) -> bool:
    """Those that lead to the default, or cannot be taken."""
    blocks = switch.blocks
    kept = [0]
    for index in range(1, len(blocks)):
        if blocks[index] is blocks[0] or _is_dead_end(blocks[index]):
            blocks[index].remove_incoming(switch.block)
        else:
            kept.append(index)
    if len(kept) == len(blocks):
        return False
    weights = switch.get_metadata("prof")
    if weights is not None:
        head = len(weights.operands) - len(blocks)
        operands = weights.operands[:head] + [weights.operands[head + index] for index in kept]
        switch.set_metadata("prof", MDNode(operands) if head > 0 else None)
    switch.set_operands([switch.operands[i] for i in kept], [blocks[i] for i in kept])
    return True


def _passed_values(source: Block, target: Block) -> list[Value]:
    return [phi.incoming(source) for phi in target.phis]


def _share_empty_cases(switch: Instruction) -> bool:
    """Takes cases past blocks that only jump, or to one of those that bring the same values."""
    chosen: dict[object, Block] = {}
    renamed: dict[Block, Block] = {}
    for block in distinct_blocks(switch.blocks):
        onward = jump_target(block)
        if onward is None or block.first is not block.last or block.terminator.metadata is not None:
            continue
        if onward.first is onward.last and jump_target(onward) is not None:
            continue  # It may be part of a ring.
        if not has_phis(onward):
            renamed[block] = onward
            continue
        first = chosen.setdefault((onward, tuple(_passed_values(block, onward))), block)
        if first is not block:
            renamed[block] = first
    if renamed:
        switch.set_operands(
            switch.operands.copy(), [renamed.get(each, each) for each in switch.blocks]
        )
    return bool(renamed)


def simplify_switch(switch: Instruction) -> bool:
    blocks = switch.blocks
    if _remove_needless_cases(switch) or _share_empty_cases(switch):
        return True
    subject = switch.operands[0]
    if subject.opcode == Op.SELECT:
        first = successor_for(switch, subject.operands[1])
        second = successor_for(switch, subject.operands[2])
        if first is not None and second is not None:
            _replace_with_branch(switch, subject.operands[0], first, second)
            return True
    has_default = not _is_dead_end(blocks[0])
    keys: dict[Block, list[int]] = {}
    for index in range(1, len(blocks)):
        key = switch.operands[index]
        assert isinstance(key, ConstantInt)
        keys.setdefault(blocks[index], []).append(key.signed)
        if len(keys) > (1 if has_default else 2):
            return False
    for target, numbers in keys.items():
        if _has_one_test(numbers, subject.type.width):
            others = [block for block in keys if block is not target]
            other = blocks[0] if has_default else others[0] if others else target
            _replace_with_branch(switch, _membership(switch, numbers), target, other)
            return True
    return False


def _has_one_test(keys: list[int], width: int) -> bool:
    if max(keys) - min(keys) == len(keys) - 1:
        return len(keys) < 1 << min(width, 32)
    return len(keys) == 2 and is_power_of_two((keys[0] ^ keys[1]) & mask(width))


def _membership(switch: Instruction, keys: list[int]) -> Value:
    builder = Builder(switch)
    value = switch.operands[0]
    type = value.type
    low = min(keys)
    if len(keys) == 1:
        return builder.compare(Pred.EQ, value, const_int(type, low))
    if max(keys) - low == len(keys) - 1:
        if low:
            value = builder.binary(Op.ADD, value, const_int(type, -low))
        return builder.compare(Pred.ULT, value, const_int(type, len(keys)))
    value = builder.binary(Op.AND, value, const_int(type, ~(keys[0] ^ keys[1])))
    return builder.compare(Pred.EQ, value, const_int(type, keys[0] & keys[1]))


def _replace_with_branch(
    switch: Instruction, condition: Value, first: Block, second: Block
) -> None:
    block = switch.block
    made = Instruction(Op.BR, switch.type, [condition], [first, second])
    made.location = switch.location
    if len(switch.blocks) == 2 and second is switch.blocks[0] and first is switch.blocks[1]:
        weights = switch.get_metadata("prof")
        if weights is not None and len(weights.operands) >= 3:
            *head, default, case = weights.operands
            made.set_metadata("prof", MDNode([*head, case, default]))
    copy_incoming(first, block, block)
    copy_incoming(second, block, block)
    for target in switch.blocks:
        target.remove_incoming(block)
    erase_with_operands(switch)
    block.append(made)


def _subject(terminator: Instruction) -> Value | None:
    """The value that a terminator compares with constants, for equality."""
    if terminator.opcode == Op.SWITCH:
        return terminator.operands[0]
    if terminator.opcode != Op.BR or not terminator.operands:
        return None
    test = terminator.operands[0]
    if not isinstance(test, Instruction) or test.opcode != Op.ICMP or test.use_count > 1:
        return None
    if is_order_predicate(test.predicate) or test.operands[1].opcode != Op.INT:
        return None
    return test.operands[0] if terminator.blocks[0] is not terminator.blocks[1] else None


def _default_index(terminator: Instruction) -> int:
    test = terminator.operands[0]
    if terminator.opcode == Op.BR and isinstance(test, Instruction) and test.predicate == Pred.EQ:
        return 1
    return 0


def _cases(terminator: Instruction) -> list[tuple[Value, Block]]:
    blocks = terminator.blocks
    if terminator.opcode == Op.BR:
        return [(terminator.operands[0].operands[1], blocks[1 - _default_index(terminator)])]
    return [(terminator.operands[index], blocks[index]) for index in range(1, len(blocks))]


def _chain(first: Instruction, subject: Value) -> list[Instruction]:
    """The tests of `subject` that follow one another, each where the last found no match."""
    chain = [first]
    while True:
        block = chain[-1].blocks[_default_index(chain[-1])]
        if len(block.preds) != 1 or block.address is not None or block is first.parent:
            return chain
        test = block.terminator
        if _subject(test) is not subject or test.metadata is not None:
            return chain
        if block.first is not test and (
            test.opcode != Op.BR
            or block.first is not test.operands[0]
            or block.first.next is not test
        ):
            return chain
        chain.append(test)


def _is_worth_gathering(chain: list[Instruction], subject: Value) -> bool:
    if len(chain) != 2 or chain[0].opcode == Op.SWITCH or chain[1].opcode == Op.SWITCH:
        return len(chain) > 1
    (one, first), (two, second) = _cases(chain[0])[0], _cases(chain[1])[0]
    assert isinstance(one, ConstantInt) and isinstance(two, ConstantInt)
    return (
        first is second
        and phis_agree(first, chain[0].block, chain[1].block)
        and _has_one_test([one.signed, two.signed], subject.type.width)
    )


def gather_switch(first: Instruction) -> bool:
    subject = _subject(first)
    if subject is None or subject.use_count < 2 or first.metadata is not None:
        return False
    chain = _chain(first, subject)
    if not _is_worth_gathering(chain, subject):
        return False
    # One terminator cannot give a phi two values: an edge that differs gets a block of its own.
    passed: dict[Block, list[Value]] = {}
    for test in chain:
        for target in distinct_blocks(test.blocks):
            values = _passed_values(test.block, target)
            if passed.setdefault(target, values) != values:
                split_edge(test.block, target)
    cases: dict[Value, Block] = {}
    for test in chain:
        for key, target in _cases(test):
            cases.setdefault(key, target)
    head = first.block
    targets = [chain[-1].blocks[_default_index(chain[-1])], *cases.values()]
    for target in targets:
        for index, phi in enumerate(target.phis):
            phi.add_incoming(passed[target][index], head)
    for target in first.blocks:
        target.remove_incoming(head)
    switch = Instruction(Op.SWITCH, first.type, [subject, *cases], targets)
    switch.location = first.location
    erase_with_operands(first)
    head.append(switch)
    head.function.erase_blocks([test.block for test in chain[1:]])
    return True
