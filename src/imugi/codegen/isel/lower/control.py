"""Branches, indirect branches and returns."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import return_value
from imugi.codegen.isel.lower import hooks, protector
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.ir.block import Block
from imugi.ir.constants import FALSE, TRUE
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.mir.code import INDIRECT_JUMP, UNREACHABLE, MachineBlock, MachineInstruction
from imugi.mir.operands import Symbol

_MAX_SPLIT_DEPTH: Final = 4


class _Exit:
    """Where one outcome of a test goes."""

    def __init__(self, block: MachineBlock, inputs: list[Node]) -> None:
        self.block = block
        self.inputs = inputs


def lower_branch(lowerer: Lowerer, branch: Instruction) -> None:
    source = branch.block
    targets = branch.blocks
    if len(targets) == 1 or targets[0] is targets[1]:
        lowerer.jump(source, targets[0])
        return
    yes, no = [_Exit(lowerer.block(each), lowerer.phi_inputs(source, each)) for each in targets]
    chance = lowerer.frequency.probabilities(source)[0]
    _test(lowerer, branch.operands[0], source, yes, no, chance, 0)


def _junction(condition: Value, block: Block) -> tuple[bool, Value, Value] | None:
    """If it is an `and` (True) or an `or` of two tests that only this branch uses: those."""
    if not isinstance(condition, Instruction) or condition.use_count != 1:
        return None
    if condition.parent is not block:
        return None
    operands = condition.operands
    if condition.opcode == Op.AND or condition.opcode == Op.OR:
        return condition.opcode == Op.AND, operands[0], operands[1]
    if condition.opcode == Op.SELECT and operands[2] is FALSE:
        return True, operands[0], operands[1]
    if condition.opcode == Op.SELECT and operands[1] is TRUE:
        return False, operands[0], operands[2]
    return None


def _test(
    lowerer: Lowerer,
    condition: Value,
    source: Block,
    yes: _Exit,
    no: _Exit,
    chance: float,
    depth: int,
) -> None:
    """A comparison in a branch is free, so two branches beat combining two results."""
    graph = lowerer.graph
    frequency = graph.block.frequency
    junction = (
        _junction(condition, source) if graph.optimises and depth < _MAX_SPLIT_DEPTH else None
    )
    if junction is None:
        graph.branch(lowerer.condition(condition))
        graph.add_edge(yes.block, frequency * chance, yes.inputs)
        graph.add_edge(no.block, frequency * (1 - chance), no.inputs)
        return
    is_and, first, second = junction
    goes_on = (1 + chance) / 2 if is_and else 1 - chance / 2
    middle = _Exit(graph.side_block(frequency * goes_on), NO_NODES)
    if is_and:
        _test(lowerer, first, source, middle, no, goes_on, depth + 1)
    else:
        _test(lowerer, first, source, yes, middle, chance / 2, depth + 1)
    graph.enter(middle.block)
    _test(lowerer, second, source, yes, no, (chance if is_and else chance / 2) / goes_on, depth + 1)


def lower_indirect_branch(lowerer: Lowerer, branch: Instruction, is_main: bool) -> None:
    """A label stands at a block of its own on the edge from the function's main `indirectbr`.

    Edges of any other could not hold moves, so those compare the address with each label.
    """
    graph = lowerer.graph
    address = lowerer.value(branch.operands[0])
    source = branch.block
    labels: dict[Block, str] = {}
    for target in branch.blocks:
        if target.address is not None:
            labels[target] = graph.symbols.block_label(target.address)
    share = graph.block.frequency / max(len(labels), 1)
    doors = {target: graph.side_block(share) for target in labels}
    if is_main and labels:
        graph.emit(MachineInstruction(INDIRECT_JUMP, [], []), [address])
        for target, door in doors.items():
            graph.add_edge(door, share, NO_NODES)
            door.address_label = labels[target]
    else:
        for target, door in doors.items():
            rest = graph.side_block(graph.block.frequency / 2)
            graph.branch(graph.compare(Dag.EQ, address, graph.symbol(Symbol(labels[target]))))
            graph.add_edge(door, share, NO_NODES)
            graph.add_edge(rest, rest.frequency, NO_NODES)
            graph.enter(rest)
        lower_unreachable(lowerer)
    for target, door in doors.items():
        graph.enter(door)
        lowerer.jump(source, target)


def lower_unreachable(lowerer: Lowerer) -> None:
    lowerer.graph.emit(MachineInstruction(UNREACHABLE, [], []), NO_NODES)


def before_leaving(lowerer: Lowerer) -> None:
    """What a return and a tail call both do first."""
    hooks.call_hooks(lowerer, hooks.EXIT)
    protector.check_guard(lowerer.graph)


def lower_return(lowerer: Lowerer, instruction: Instruction) -> None:
    value = lowerer.value(instruction.operands[0]) if instruction.operands else None
    before_leaving(lowerer)
    return_value(lowerer.graph, lowerer.signature, value)
