"""Global value numbering: the walk of `early-cse`, and loads whose value comes along many paths."""

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.memory.queries import AliasAnalysis
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.passes.registry import function_pass
from imugi.passes.scalar.early_cse import RedundancyWalk
from imugi.passes.scalar.gvn.loads import LoadEliminator
from imugi.passes.scalar.gvn.values import value_from_predecessors
from imugi.transform.cfg import remove_unreachable_blocks, split_edge
from imugi.transform.dead_code import erase_with_operands


@function_pass("gvn", "Removes repeated values, and loads that are fully or partly redundant.")
def gvn(function: Function) -> None:
    remove_unreachable_blocks(function)
    walk = RedundancyWalk(function)
    loads = LoadEliminator(walk.aliases, walk.dominators)
    for block in walk.dominators.preorder:
        walk.enter(block)
        instruction = block.first
        while instruction is not None:
            following = instruction.next
            if walk.visit(instruction):
                _look_further(instruction, walk, loads)
            instruction = following
    walk.finish()
    _retry_with_split_edges(function, loads)


def _look_further(instruction: Instruction, walk: RedundancyWalk, loads: LoadEliminator) -> None:
    if instruction.opcode != Op.LOAD:
        phi = value_from_predecessors(instruction, walk.dominators)
        if phi is not None:
            walk.replace(instruction, phi)
    elif instruction.is_simple:
        value = loads.find_value(instruction)
        if value is not None:
            walk.remember(instruction.operands[0], value)
            walk.replace(instruction, value)


def _retry_with_split_edges(function: Function, first: LoadEliminator) -> None:
    waiting: list[Instruction] = []
    for load, source, target in first.blocked:
        if load.parent is not None:
            waiting.append(load)
            if target in source.succs:
                split_edge(source, target)
    if not waiting:
        return
    loads = LoadEliminator(AliasAnalysis(function), DominatorTree.of(function))
    for load in waiting:
        value = None if load.parent is None else loads.find_value(load)
        if value is not None:
            load.replace_all_uses_with(value)
            erase_with_operands(load)
