"""8. Obfuscate: every branch returns to one switch, which picks the next block by a number.

Run `lower-switch` and `reg2mem` first, so that no value has to flow along an edge.
"""

from imugi import I32, Builder, Function, Op, const_int, function_pass, split_block

PLAIN = (Op.BR, Op.RET, Op.UNREACHABLE)


@function_pass("flattening")
def flattening(function: Function) -> None:
    """Hide the control flow behind one switch"""
    if any(block.terminator.opcode not in PLAIN or block.phis for block in function.blocks):
        return
    entry = function.entry
    split_block(entry.terminator)
    blocks = function.blocks[1:]
    keys = {block: const_int(I32, number * 0x9E3779B1) for number, block in enumerate(blocks, 1)}
    state = Builder.at_start(entry).alloca(I32, name="state")
    dispatch, nowhere = function.add_block("dispatch", after=entry), function.add_block("nowhere")

    for block in [entry, *blocks]:
        branch = block.terminator
        if branch.opcode == Op.BR:
            build = Builder(branch)
            first, last = keys[branch.successors[0]], keys[branch.successors[-1]]
            chosen = build.select(branch.condition, first, last) if branch.is_conditional else first
            build.store(chosen, state)
            build.jump(dispatch)
            branch.erase()

    build = Builder(dispatch)
    build.switch(build.load(I32, state), nowhere, [(key, block) for block, key in keys.items()])
    Builder(nowhere).unreachable()
