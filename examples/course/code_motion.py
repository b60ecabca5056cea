"""6. Loop-invariant code motion. Run `mem2reg` and `loop-simplify` first."""

from imugi import (
    Aliasing,
    Instruction,
    Loop,
    Op,
    is_speculatable,
    loop_pass,
    may_read_memory,
    may_write_memory,
)


def is_unchanging(each: Instruction, writers: list[Instruction], aliasing: Aliasing) -> bool:
    if each.opcode == Op.LOAD:
        return not any(aliasing.may_modify(writer, each) for writer in writers)
    return not may_read_memory(each)


@loop_pass("code-motion")
def code_motion(loop: Loop) -> None:
    """Hoist what gives the same on every trip"""
    if loop.preheader is None:
        return
    aliasing = Aliasing.of(loop.function)  # Moving code lets no address out, so this stays true.
    writers = [each for each in loop.instructions if may_write_memory(each)]
    for each in loop.instructions:  # Definitions come before their uses, so one round is enough.
        if all(loop.is_invariant(operand) for operand in each.operands):
            if is_speculatable(each) and is_unchanging(each, writers, aliasing):
                each.move_before(loop.preheader.terminator)
