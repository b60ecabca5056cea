"""Takes edges past blocks that do nothing for them."""

from typing import Final

from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.transform.cfg import can_redirect, distinct_blocks, successor_for
from imugi.transform.threading import Threader, can_thread, copy_cost

_MAX_EDGES: Final = 512
_MAX_PREDECESSORS: Final = 256  # Along a chain of empty blocks, each moves all those of the last.


def bypass_empty_block(block: Block, target: Block) -> bool:
    """Removes a block that has only phis and a jump, if the phis of `target` can do its work."""
    if block is target or block.address is not None:
        return False
    if not 0 < len(block.preds) <= _MAX_PREDECESSORS:
        return False
    sources = distinct_blocks(block.preds)
    if not all(can_redirect(source) for source in sources) or not _phis_stay_on_edge(block, target):
        return False
    if any(len(source.succs) > _MAX_EDGES for source in sources):
        return False  # The rules for switches do this for all cases at once.
    phis = target.phis
    if phis:
        for source in sources:
            if target in source.succs:
                for phi in phis:
                    if _through(phi.incoming(block), block, source) is not phi.incoming(source):
                        return False
    for phi in phis:
        value = phi.incoming(block)
        for source in block.preds:
            phi.add_incoming(_through(value, block, source), source)
    loop = block.terminator.get_metadata("llvm.loop")
    for source in sources:
        source.terminator.replace_successor(block, target)
        if loop is not None and source.terminator.get_metadata("llvm.loop") is None:
            source.terminator.set_metadata("llvm.loop", loop)
    block.function.erase_blocks([block])
    return True


def _through(value: Value, block: Block, source: Block) -> Value:
    if isinstance(value, Instruction) and value.parent is block:
        return value.incoming(source)
    return value


def _phis_stay_on_edge(block: Block, target: Block) -> bool:
    for phi in block.phis:
        for user in phi.users_view():
            if (
                user.opcode != Op.PHI
                or user.parent is not target
                or user.incoming(block) is not phi
            ):
                return False
        if phi.use_count != len(set(phi.users_view())):
            return False
    return True


def thread_constant_phi(block: Block, threader: Threader) -> bool:
    """Where a block only branches on a phi, lets the edges that bring constants skip it."""
    terminator = block.terminator
    if not 1 <= len(terminator.operands) or terminator.is_call:
        return False
    phi = terminator.operands[0]
    if not isinstance(phi, Instruction) or phi.opcode != Op.PHI or phi.parent is not block:
        return False
    if not threader.may_skip(block) or copy_cost(block) != 0:
        return False
    by_target: dict[Block, list[Block]] = {}
    for index in range(len(phi.operands)):
        target = successor_for(terminator, phi.operands[index])
        if target is not None and target is not block and can_thread(phi.blocks[index], block):
            by_target.setdefault(target, []).append(phi.blocks[index])
    for target, sources in by_target.items():
        threader.thread(block, sources, target)
    return bool(by_target)
