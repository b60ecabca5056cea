"""7. Unroll inner loops. Run `mem2reg` and `loop-simplify` first.

Each copy keeps its exits, so any trip count is right. The back edge of each leads into the next,
and that of the last leads to the header.
"""

from imugi import (
    Block,
    Instruction,
    Loop,
    Op,
    Option,
    SSAUpdater,
    ValueMap,
    can_clone,
    clone_blocks,
    loop_pass,
)

FACTOR = Option("unroll-factor", 2, "How many bodies an unrolled loop has")


def redirect(source: Block, old: Block, new: Block) -> None:
    source.terminator.set_successor(source.successors.index(old), new)


def is_used_outside(value: Instruction, loop: Loop) -> bool:
    return any(not loop.contains(user.block) for user in value.users)


@loop_pass("loop-unroller")
def loop_unroller(loop: Loop) -> None:
    """Repeat the body of each inner loop"""
    header, blocks, latch = loop.header, loop.blocks, loop.latches[0]
    has_one_back_edge = sum(loop.contains(each) for each in header.predecessors) == 1
    if loop.children or not has_one_back_edge or not can_clone(blocks):
        return
    if latch.terminator.opcode not in (Op.BR, Op.SWITCH):
        return
    escaping = [each for each in loop.instructions if is_used_outside(each, loop)]

    bodies = [ValueMap()]  # The original, in which everything stands for itself.
    for _ in range(FACTOR.value - 1):
        carried = ValueMap({phi: bodies[-1][phi.incoming(latch)] for phi in header.phis})
        bodies.append(clone_blocks(blocks, carried))

    for body, following in zip(bodies, bodies[1:] + bodies[:1]):
        redirect(body[latch], body[header], following[header])
    for phi in header.phis:
        phi.add_incoming(bodies[-1][phi.remove_incoming(latch)], bodies[-1][latch])

    inside = {body[block] for body in bodies for block in blocks}
    for value in escaping:
        updater = SSAUpdater(value.type)
        for body in bodies:
            updater.define(body[value.block], body[value])
        for user in value.users:
            if user.opcode == Op.PHI:  # It reads at the end of the block that it comes from.
                for index, (old, source) in enumerate(user.entries):
                    if old is value and source not in inside:
                        user.set_operand(index, updater.value_at_end(source))
            elif user.block not in inside:
                user.replace_operand(value, updater.value_at_start(user.block))
