"""Edits of blocks and edges that keep the phis right. None folds a phi that has one entry left."""

from imugi.analysis.cfg.block_order import reverse_postorder
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import BlockAddress, ConstantInt, const_poison
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.transform.dead_code import erase_if_dead, erase_with_operands


def has_phis(block: Block) -> bool:
    first = block.first
    return first is not None and first.opcode == Op.PHI


def distinct_blocks(blocks: list[Block]) -> list[Block]:
    """A new list without repeats, in the same order."""
    if len(blocks) < 2 or (len(blocks) == 2 and blocks[0] is not blocks[1]):
        return blocks.copy()
    return list(dict.fromkeys(blocks))


def rename_incoming(target: Block, old: Block, new: Block) -> None:
    """Makes the phis of `target` take from `new` what they took along one edge from `old`."""
    phi = target.first
    while phi is not None and phi.opcode == Op.PHI:
        phi.blocks[phi.incoming_index(old)] = new
        phi.count_edit()
        phi = phi.next


def copy_incoming(target: Block, old: Block, new: Block) -> None:
    """Gives the phis of `target` an entry for an edge from `new`, like the one from `old`."""
    phi = target.first
    while phi is not None and phi.opcode == Op.PHI:
        phi.add_incoming(phi.incoming(old), new)
        phi = phi.next


def split_block(before: Instruction, name: str = "") -> Block:
    """Moves `before` and all after it to a new block, to which the old one jumps."""
    head = before.block
    tail = head.function.add_block(name, head)
    tail.take_from(before)
    for successor in tail.succs:
        rename_incoming(successor, head, tail)
    Builder(head).jump(tail).location = before.location
    return tail


def can_redirect(source: Block) -> bool:
    """May the edges from this block to ordinary blocks be given other targets?"""
    opcode = source.terminator.opcode
    return opcode == Op.BR or opcode == Op.SWITCH or opcode == Op.INVOKE


def can_split_edge(source: Block, target: Block) -> bool:
    return can_redirect(source) and not target.first_non_phi.is_pad


def split_edge(source: Block, target: Block, name: str = "") -> Block:
    """Sends every edge from `source` to `target` through one new block. Ask `can_split_edge`."""
    middle = source.function.add_block(name, source)
    terminator = source.terminator
    for _ in range(terminator.blocks.count(target) - 1):
        target.remove_incoming(source)
    rename_incoming(target, source, middle)
    terminator.replace_successor(target, middle)
    Builder(middle).jump(target).location = terminator.location
    return middle


def can_split_predecessors(block: Block, predecessors: list[Block]) -> bool:
    return not block.first_non_phi.is_pad and all(can_redirect(each) for each in predecessors)


def split_predecessors(
    block: Block, predecessors: list[Block], name: str = "", keep_phis: bool = False
) -> Block:
    """Sends these predecessors through one new block. Ask `can_split_predecessors`.

    The new block has a phi where their values differ; with `keep_phis`, for every instruction.
    """
    sources = distinct_blocks(predecessors)
    middle = block.function.add_block(name, block.previous or block)
    jump = Builder(middle).jump(block)
    jump.location = block.first_non_phi.location
    chosen = set(sources)
    for phi in block.phis:
        _split_phi(phi, chosen, jump, keep_phis)
    for source in sources:
        source.terminator.replace_successor(block, middle)
    return middle


def _split_phi(phi: Instruction, chosen: set[Block], jump: Instruction, keep: bool) -> None:
    values: list[Value] = []
    sources: list[Block] = []
    for index in range(len(phi.blocks) - 1, -1, -1):
        if phi.blocks[index] in chosen:
            values.append(phi.operands[index])
            sources.append(phi.blocks[index])
            phi.remove_incoming(index)
    values.reverse()
    sources.reverse()
    merged = values[0] if values else const_poison(phi.type)
    if (keep and isinstance(merged, Instruction)) or any(each is not merged for each in values):
        made = Instruction(Op.PHI, phi.type, values, sources)
        made.insert_before(jump)
        merged = made
    phi.add_incoming(merged, jump.block)


def remove_unreachable_blocks(function: Function) -> bool:
    order = reverse_postorder(function)
    blocks = function.blocks
    if len(order) == len(blocks):
        return False
    reachable = set(order)
    function.erase_blocks([block for block in blocks if block not in reachable])
    return True


def fold_single_entry_phis(block: Block) -> None:
    """Replaces the phis of a block that has one predecessor by their values."""
    phi = block.first
    while phi is not None and phi.opcode == Op.PHI:
        value = phi.operands[0]
        phi.replace_and_erase(const_poison(phi.type) if value is phi else value)
        phi = block.first


def merge_into_predecessor(block: Block) -> bool:
    """Appends the block to its one predecessor, if that does nothing but jump to it."""
    if len(block.preds) != 1 or block.address is not None:
        return False
    predecessor = block.preds[0]
    jump = predecessor.terminator
    if predecessor is block or jump.opcode != Op.BR or jump.operands:
        return False
    fold_single_entry_phis(block)
    jump.erase()
    predecessor.take_from(block.first_non_phi)
    for successor in predecessor.succs:
        rename_incoming(successor, block, predecessor)
    block.function.erase_blocks([block])
    return True


def replace_with_jump(terminator: Instruction, target: Block) -> None:
    """Keeps one edge of a terminator, to `target`, and erases a condition that is then dead."""
    block = terminator.block
    is_kept = False
    for successor in terminator.blocks:
        if successor is target and not is_kept:
            is_kept = True
        else:
            successor.remove_incoming(block)
    location = terminator.location
    loop = terminator.get_metadata("llvm.loop")
    erase_with_operands(terminator)
    jump = Builder(block).jump(target)
    jump.location = location
    jump.set_metadata("llvm.loop", loop)


def successor_for(terminator: Instruction, value: Value) -> Block | None:
    """Where a br, switch or indirectbr goes if its operand is `value`; None if that is unknown."""
    blocks = terminator.blocks
    opcode = terminator.opcode
    if isinstance(value, ConstantInt):
        if opcode == Op.BR:
            return blocks[0 if value.signed else 1]
        if opcode == Op.SWITCH:
            operands = terminator.operands
            for index in range(1, len(operands)):
                if operands[index] is value:
                    return blocks[index]
            return blocks[0]
    elif isinstance(value, BlockAddress) and opcode == Op.INDIRECTBR and value.block in blocks:
        return value.block
    return None


def fold_terminator(block: Block) -> bool:
    """Makes a jump of a branch or switch that can go one way only."""
    terminator = block.terminator
    if not Is.JUMP[terminator.opcode] or not terminator.operands:
        return False
    blocks = terminator.blocks
    subject = terminator.operands[0]
    if not blocks or subject.opcode == Op.POISON:
        make_unreachable(terminator)
        return True
    # A branch on an uninitialised variable is undefined too, but programs get by with either way.
    target = blocks[-1] if subject.opcode == Op.UNDEF else successor_for(terminator, subject)
    if target is None:
        target = blocks[0]
        for other in blocks:
            if other is not target:
                return False
    replace_with_jump(terminator, target)
    if block.function.get_metadata("dbg") is not None:
        from imugi.transform.debug_variables import drop_dead_records

        for other in blocks:
            if not other.preds:
                drop_dead_records(other)
    return True


def make_unreachable(start: Instruction) -> None:
    """Replaces `start`, which is no phi or pad, and the rest of its block by `unreachable`."""
    block = start.block
    location = start.location
    for successor in block.succs:
        successor.remove_incoming(block)
    operands: list[Value] = []
    while start.parent is not None:
        last = block.last
        assert last is not None
        operands.extend(last.operands)
        if last.use_count:
            last.replace_all_uses_with(const_poison(last.type))
        last.erase()
    Builder(block).unreachable().location = location
    for operand in operands:
        erase_if_dead(operand)


def invoke_to_call(invoke: Instruction) -> Instruction:
    """Drops the unwind edge of an invoke."""
    block = invoke.block
    normal = invoke.blocks[0]
    call = invoke.clone()
    call.opcode = Op.CALL
    call.blocks = []
    call.name = invoke.name
    call.set_metadata("prof", None)
    invoke.blocks[1].remove_incoming(block)
    invoke.replace_and_erase(call)
    block.append(call)
    Builder(block).jump(normal).location = call.location
    return call


def sole_incoming(phi: Instruction) -> Value | None:
    """The one value, other than itself, that a phi takes, if there is just one."""
    sole: Value | None = None
    for value in phi.operands:
        if value is not phi and value is not sole:
            if sole is not None:
                return None
            sole = value
    return sole


def jump_target(block: Block) -> Block | None:
    """Where the block goes, if it ends in an unconditional branch."""
    last = block.last
    return (
        last.blocks[0] if last is not None and last.opcode == Op.BR and not last.operands else None
    )


def phis_agree(target: Block, first: Block, second: Block) -> bool:
    """Do the phis of `target` take the same values from both of these predecessors?"""
    phi = target.first
    while phi is not None and phi.opcode == Op.PHI:
        if phi.incoming(first) is not phi.incoming(second):
            return False
        phi = phi.next
    return True
