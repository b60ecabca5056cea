"""Single edges, where a terminator may have several to one block."""

from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.transform.cfg import rename_incoming


def split_one_edge(source: Block, index: int, name: str = "") -> Block:
    """Puts a new block on the edge to `source.succs[index]` alone. Ask `can_split_edge`."""
    terminator = source.terminator
    target = terminator.blocks[index]
    middle = source.function.add_block(name, source)
    rename_incoming(target, source, middle)
    terminator.set_successor(index, middle)
    Builder(middle).jump(target).location = terminator.location
    return middle
