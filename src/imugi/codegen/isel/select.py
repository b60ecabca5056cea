"""Instruction selection: backwards through each block, the largest pattern first.

The graph has one operation a node, but an instruction may do the work of several. The problem is to
cover the graph with few instructions. Each declaration's meaning is a small tree, its pattern, and
this is maximal munch: at a node, take the largest pattern that fits, and go on at the nodes that
the pattern leaves as operands. For `p[i + 1]` with Zba:

    t1 = shl i, 2
    t2 = add t1, p          sh2add t2, i, p      rd = (rs1 << 2) + rs2
    t3 = add t2, 4
    t4 = load32s t3         lw t4, 4(t2)         rd = sext32(load32(rs1 + imm))

The walk meets t4 first. `lw` covers t4 and t3, and marks t2 as needed. t3 is not marked, so it is
passed over. At t2, `sh2add` beats `add`, and covers t1. Going backwards is what makes this one
walk: by the time that a node is met, all its users in the block have said whether they need it.

`match.py` finds the pattern for each node, and this file emits its instructions.

The invariants:

- Blocks are taken last to first, and phis before any, so each user is seen before its operand.
- A node is selected only if it has an effect, or a selected user reads it from a register.
- Leaves (constants and addresses) are computed afresh at each use. `opt/hoist.py` shares them
  later, when it is known where that pays.
- An input that an instruction overwrites gets a copy, so the result is in SSA form.
"""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.demand import is_kept
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.match import REACH, PatternMatcher
from imugi.codegen.isel.memory import nontemporal_domain
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.isel.patterns import Pattern, Step
from imugi.ir.metadata import MDNode
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.isa.registers import NO_REGISTER
from imugi.mir.code import (
    ADDRESS,
    CONSTANT,
    COPY,
    FRAME_ADDRESS,
    SELECT,
    MachineBlock,
    MachineInstruction,
    Phi,
)
from imugi.mir.operands import MemoryOperand, slot_memory
from imugi.support.errors import InputError


def select_instructions(graph: Graph, keeps_nodes: bool) -> bool:
    """True if it leaves any SELECT to be expanded.

    Nodes that are not kept are dropped on the way, so that instructions reuse their memory.
    """
    selector = _Selector(graph, keeps_nodes)
    blocks = graph.function.blocks
    for block in blocks:
        selector.select_phis(block)
    for block in blocks[::-1]:
        selector.select_block(block)
    return selector.has_selects


def _reverse_from(instructions: list[MachineInstruction], low: int) -> None:
    high = len(instructions) - 1
    while low < high:
        instructions[low], instructions[high] = instructions[high], instructions[low]
        low += 1
        high -= 1


def _memory_of(node: Node, made: MachineInstruction) -> MemoryOperand | None:
    """None for an instruction that folds a load in, or that makes several accesses."""
    size = made.declaration.access_size
    if not (DagIs.LOAD[node.op] or DagIs.STORE[node.op]) or not size:
        return None
    if made.slot is not None:
        return slot_memory(made.slot, made.immediate, size)
    memory = MemoryOperand(size, node.origin if node.marks & Mark.OF_ORIGIN else None)
    memory.is_invariant = node.marks & Mark.INVARIANT != 0
    if memory.access is not None and memory.access.metadata is not None:
        memory.nontemporal = nontemporal_domain(memory.access)
    return memory


@final
class _Selector:
    def __init__(self, graph: Graph, keeps_nodes: bool) -> None:
        self.graph = graph
        self.matcher = PatternMatcher(graph)
        self.keeps_nodes = keeps_nodes
        self.function = graph.function
        self.zero = graph.machine.registers.zero
        self.has_floats_in_integers = graph.machine.registers.has_floats_in_integers
        self.nodes: list[Node] = []
        self.index = 0
        self.has_selects = False
        # The block's instructions, backwards; but those of the current node, at the end, in order.
        self.emitted: list[MachineInstruction] = []
        self.first_emitted = 0
        self.location: MDNode | None = None
        self.point = 0
        self.for_phis: dict[MachineBlock, list[MachineInstruction]] = {}  # Leaves for successors.

    def select_phis(self, block: MachineBlock) -> None:
        for node in self.graph.phis[block.id]:
            if node.demanded:
                inputs: list[int] = []
                for value, source in zip(node.operands, block.preds):
                    if DagIs.LEAF[self._holder(value).op]:
                        self.emitted = self.for_phis.setdefault(source, [])
                    inputs.append(self._read(value))
                block.phis.append(Phi(self._register(node), inputs))
            if not self.keeps_nodes:
                node.operands = NO_NODES

    def select_block(self, block: MachineBlock) -> None:
        self.matcher.enter(block)
        nodes = self.nodes = self.graph.nodes[block.id]
        self.emitted = block.instructions
        self.index = len(nodes) - 1
        while self.index >= 0:
            node = nodes[self.index]
            if node.marks & Mark.NEEDED or is_kept(node):
                origin = node.origin
                self.location = None if origin is None else origin.location
                if self.graph.points:
                    self.point = 0 if origin is None else self.graph.points[origin.id]
                self.first_emitted = len(self.emitted)
                self._select(node)
                _reverse_from(self.emitted, self.first_emitted)
            self.index -= 1
            while len(nodes) > self.index + REACH + 1 and not self.keeps_nodes:
                nodes.pop()
        if not self.keeps_nodes:
            self.graph.nodes[block.id] = self.graph.phis[block.id] = NO_NODES
        self.emitted.reverse()
        if self.for_phis and block in self.for_phis:
            self.emitted[-1:-1] = self.for_phis[block]

    def _register(self, node: Node) -> int:
        if node.register == NO_REGISTER:
            node.register = self.function.new_register(self.graph.machine.class_of(node.type))
        return node.register

    def _add(self, instruction: MachineInstruction) -> MachineInstruction:
        instruction.location = self.location
        instruction.point = self.point
        classes = self.function.classes
        ties = instruction.ties
        for index in range(len(ties)):
            tie = ties[index]
            if tie >= 0:  # The instruction overwrites this input, so it gets a copy.
                copy = self.function.new_register(classes[instruction.defs[index]])
                self._add(MachineInstruction(COPY, [copy], [instruction.uses[tie]]))
                instruction.uses[tie] = copy
        self.emitted.append(instruction)
        return instruction

    def _holder(self, node: Node) -> Node:
        """Where floats are in integer registers, a float and its bits are one value."""
        while self.has_floats_in_integers and (node.op == Dag.TO_BITS or node.op == Dag.FROM_BITS):
            node = node.operands[0]
        return node

    def _read(self, node: Node) -> int:
        """The register that holds the node's value."""
        node = self._holder(node)
        if not DagIs.LEAF[node.op]:
            node.marks |= Mark.NEEDED
            return self._register(node)
        if node.is_number(0):
            return self.zero
        register = self.function.new_register()
        self._compute_leaf(node, register)
        return register

    def _compute_leaf(self, node: Node, register: int) -> None:
        kind = (
            CONSTANT
            if node.op == Dag.CONSTANT
            else ADDRESS
            if node.op == Dag.SYMBOL
            else FRAME_ADDRESS
        )
        made = self._add(MachineInstruction(kind, [register], [], node.value))
        made.symbol = node.symbol
        made.slot = node.slot

    def _select(self, node: Node) -> None:
        op = node.op
        if op == Dag.MACHINE or op == Dag.CHOSEN:
            instruction = node.instruction
            assert instruction is not None
            if node.operands:
                instruction.uses[:0] = [self._read(each) for each in node.operands]
            if op == Dag.CHOSEN:
                instruction.defs.insert(0, self._register(node))
                instruction.is_volatile = node.marks & Mark.VOLATILE != 0
            self._add(instruction)
        elif op == Dag.CHOSEN_SECOND or self._holder(node) is not node:
            self._read(node.operands[0])
        elif op == Dag.READ_REGISTER:
            self._add(MachineInstruction(COPY, [self._register(node)], [node.value]))
        elif op == Dag.WRITE_REGISTER:
            value = self._holder(node.operands[0])
            if DagIs.LEAF[value.op]:
                self._compute_leaf(value, node.value)
            else:
                self._add(MachineInstruction(COPY, [node.value], [self._read(value)]))
        elif op == Dag.BRANCH:
            self._select_branch(node.operands[0])
        elif op == Dag.SELECT and not (node.type.is_int or node.type.is_float):
            self._select_selects(node)
        elif op != Dag.RESULT and not self._select_by_pattern(node):
            if op != Dag.SELECT:
                raise self._cannot_select(node)
            self._select_selects(node)

    def _select_branch(self, condition: Node) -> None:
        graph = self.graph
        if not DagIs.COMPARISON[condition.op]:
            op = Dag.NE
            if condition.op == Dag.XOR and condition.operands[1].is_number(1):
                if (
                    condition.operands[0].zeros >= graph.width - 1
                    and condition.demanded >= graph.width
                ):
                    op = Dag.EQ
                    condition = condition.operands[0]
            condition = graph.node(op, graph.word, [condition, graph.number(0)])
        branch = graph.node(Dag.BRANCH, graph.word, [condition])
        if not self._select_by_pattern(branch):
            raise self._cannot_select(branch)

    def _select_selects(self, last: Node) -> None:
        """One branch serves a run of selects on one condition."""
        self.has_selects = True
        condition = last.operands[0]
        group = [last]
        while self.index > 0:
            earlier = self.nodes[self.index - 1]
            if earlier.demanded:
                if earlier.op != Dag.SELECT or earlier.operands[0] is not condition:
                    break
                if len(group) > REACH or any(earlier in each.operands for each in group):
                    break
                if earlier.marks & Mark.NEEDED:
                    group.append(earlier)
            self.index -= 1
        arms = [[self._read(each) for each in node.operands[1:]] for node in group]
        self._select_branch(condition)
        for node, uses in zip(group, arms):
            self._add(MachineInstruction(SELECT, [self._register(node)], uses))

    def _cannot_select(self, node: Node) -> InputError:
        from imugi.codegen.isel.dag_trace import describe

        origin = self.nodes[self.index].origin
        name = OPERATION_NAMES[node.op]
        does = f"{name}({', '.join(['rs1', 'rs2', 'rs3'][: len(node.operands)])})"
        if node.op == Dag.BRANCH:
            does = f"branch({OPERATION_NAMES[node.operands[0].op]}(rs1, rs2))"
        elif DagIs.LOAD[node.op] or DagIs.STORE[node.op]:
            does = does.replace("rs1", "rs1 + imm")
        lines = [] if origin is None else [f"It comes from: {origin!r}".rstrip()]
        lines.append(f'The target needs an instruction with does="{does}", or a pattern for that.')
        return InputError(f"cannot select {describe(node)}", detail="\n".join(lines))

    def _select_by_pattern(self, node: Node) -> bool:
        pattern = self.matcher.find(node, self.index)
        if pattern is None:
            return False
        result = NO_REGISTER if DagIs.EFFECT[node.op] else self._register(node)
        self._emit(pattern.step, result, pattern, node)
        return True

    def _emit(self, step: Step, result: int, pattern: Pattern, node: Node) -> None:
        declaration = step.declaration
        assert declaration is not None
        made = MachineInstruction(declaration, [] if result == NO_REGISTER else [result], [])
        is_access = declaration.reads_memory or declaration.writes_memory
        for operand, each in zip(declaration.inputs, step.operands):
            if not operand.is_register and operand.index:
                made.later_immediates = [*made.later_immediates, each.value]
            elif not operand.is_register:
                made.immediate += each.value
            elif each.declaration is not None:
                type = node.type if each.declaration.defs[0].is_float else self.graph.word
                inner = self.function.new_register(self.graph.machine.class_of(type))
                self._emit(each, inner, pattern, node)
                made.uses.append(inner)
            else:
                value = (
                    self.matcher.bound[each.binding]
                    if each.binding >= 0
                    else self.graph.number(each.value)
                )
                is_base = is_access and operand.name == "rs1" and not declaration.is_custom
                if value.op == Dag.FRAME and is_base:
                    made.slot = value.slot
                    made.immediate += value.value
                    made.uses.append(self.graph.machine.registers.stack_pointer)
                else:
                    made.uses.append(self._read(value))
        made.is_volatile = node.marks & Mark.VOLATILE != 0
        if is_access and step is pattern.step:
            made.memory = _memory_of(node, made)
        second = self.matcher.second
        if second is not None and step is pattern.step:
            made.defs.insert(pattern.second_def, self._take_over(second))
        self._add(made)

    def _take_over(self, node: Node) -> int:
        """The node's register, which another instruction will now set."""
        register = self._register(node)
        node.op = Dag.RESULT
        # If it stands later in the block, it has been selected already.
        first = self.first_emitted
        later = [each for each in self.emitted[:first] if register not in each.defs]
        self.emitted[:first] = later
        self.first_emitted = len(later)
        return register
