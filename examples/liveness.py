"""Finds the values that are live into each block, by backward dataflow."""

import sys

from imugi import (
    Argument,
    Block,
    Function,
    Instruction,
    LocalNames,
    Op,
    Value,
    function_pass,
    solve_dataflow,
)

Live = frozenset[Value]


def local(values: list[Value]) -> Live:
    return frozenset(value for value in values if isinstance(value, Argument | Instruction))


def through_block(block: Block, live: Live) -> Live:
    for instruction in reversed(block.instructions):
        live -= {instruction}
        if instruction.opcode != Op.PHI:
            live |= local(instruction.operands)
    return live


def along_edge(source: Block, target: Block, live: Live) -> Live:
    """A phi uses each operand on the edge that brings it."""
    return live | local([phi.incoming(source) for phi in target.phis])


@function_pass("liveness")
def liveness(function: Function) -> None:
    """Print the values that are live into each block"""
    flow = solve_dataflow(
        function,
        backward=True,
        initial=Live(),
        merge=Live.union,
        transfer=through_block,
        edge=along_edge,
    )
    names = LocalNames(function)
    for block in function.blocks:
        live = sorted(names.of(value) for value in flow.before[block])
        print(f"live into {names.of(block)}:", *live, file=sys.stderr)
