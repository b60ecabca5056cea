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

A graph is not a tree, so a node may have other users, and folding it in then computes it twice.
`_may_fold` allows that only where it is free. A load is folded only if nothing between it and its
user writes memory.

The invariants:

- Blocks are taken last to first, and phis before any, so each user is seen before its operand.
- A node is selected only if it has an effect, or a selected user reads it from a register.
- Leaves (constants and addresses) are computed afresh at each use. `opt/hoist.py` shares them
  later, when it is known where that pays.
- An input that an instruction overwrites gets a copy, so the result is in SSA form.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.isel.dag_trace import describe
from imugi.codegen.isel.demand import is_kept
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.memory import nontemporal_domain
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.isel.patterns import (
    ANY,
    ANY_CONSTANT,
    MAX_BINDINGS,
    VARIANTS,
    Pattern,
    Shape,
    Step,
    variant_of,
)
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
from imugi.rewrite.expression import NAME, NUMBER, Expression
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import to_signed
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.matcher.prices import CyclePrices

_REACH: Final = 64  # How many nodes away a load, or an instruction's second result, is sought.
_DIRECT: Final = {"both", "either", "unless", "slt", "sub"}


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
        self.prices: CyclePrices | None = None
        self.keeps_nodes = keeps_nodes
        self.function = graph.function
        self.zero = graph.machine.registers.zero
        self.has_floats_in_integers = graph.machine.registers.has_floats_in_integers
        self.block = graph.block
        self.nodes: list[Node] = []
        self.index = 0
        self.bound = [graph.number(0)] * MAX_BINDINGS
        self.second: Node | None = None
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
        self.block = block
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
            while len(nodes) > self.index + _REACH + 1 and not self.keeps_nodes:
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
                if len(group) > _REACH or any(earlier in each.operands for each in group):
                    break
                if earlier.marks & Mark.NEEDED:
                    group.append(earlier)
            self.index -= 1
        arms = [[self._read(each) for each in node.operands[1:]] for node in group]
        self._select_branch(condition)
        for node, uses in zip(group, arms):
            self._add(MachineInstruction(SELECT, [self._register(node)], uses))

    def _cannot_select(self, node: Node) -> InputError:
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

    # Matching.

    def _select_by_pattern(self, node: Node) -> bool:
        meaning = node.meaning
        if meaning is not None and self._try_patterns(meaning, node):
            return True
        return self._try_patterns(node, node)

    def _try_patterns(self, root: Node, node: Node) -> bool:
        key = VARIANTS * root.op + variant_of(root.op, root.type, root.operands)
        for pattern in self.graph.table.patterns[key]:
            if pattern.outside_loops and self.block.loop is not None and not self.graph.is_small:
                continue
            if self._operands_match(pattern.shape, root, pattern) and self._applies(pattern):
                if pattern.is_custom and not self._is_worth_it(pattern, node):
                    continue
                has_result = not DagIs.EFFECT[node.op]
                self._emit(
                    pattern.step, self._register(node) if has_result else NO_REGISTER, pattern, node
                )
                return True
        return False

    def _is_worth_it(self, pattern: Pattern, node: Node) -> bool:
        from imugi.codegen.isel.worth import is_worth_it, prices_for

        if self.prices is None:
            self.prices = prices_for(self.graph)
        return is_worth_it(self.graph, self.prices, pattern, node, self.bound)

    def _operands_match(self, shape: Shape, node: Node, pattern: Pattern) -> bool:
        if shape.needs_nsw and not node.marks & Mark.NSW:
            return False
        shapes = shape.operands
        operands = node.operands
        is_access = DagIs.LOAD[node.op] or DagIs.STORE[node.op]
        for index in range(len(shapes)):
            if is_access and index == 0:
                if not self._address_matches(shapes[0], operands[0], pattern):
                    return False
            elif not self._matches(shapes[index], operands[index], pattern):
                return False
        return True

    def _address_matches(self, shape: Shape, address: Node, pattern: Pattern) -> bool:
        """Any address is `base + imm`, if need be with an offset of zero."""
        if shape.op != Dag.ADD or shape.operands[1].op != ANY_CONSTANT:
            return self._matches(shape, address, pattern)
        offset = self.graph.number(0)
        if address.op == Dag.ADD and address.operands[1].op == Dag.CONSTANT:
            field = pattern.numbers[0].field if pattern.numbers else None
            fits = field is None or field.fits(address.operands[1].value)
            if fits and not address.marks & Mark.FEEDS_PHI:
                address, offset = address.operands
        base_shape, offset_shape = shape.operands
        return self._matches(base_shape, address, pattern) and self._matches(
            offset_shape, offset, pattern
        )

    def _matches(self, shape: Shape, node: Node, pattern: Pattern) -> bool:
        op = shape.op
        if op < 0:
            if op != ANY and node.op != Dag.CONSTANT:
                return False
            if shape.is_first:
                self.bound[shape.value] = node
            return self.bound[shape.value] is node
        if op == Dag.CONSTANT:
            return node.is_number(shape.value)
        if node.op != op:
            meaning = node.meaning
            return (
                meaning is not None
                and meaning.op == op
                and self._operands_match(shape, meaning, pattern)
            )
        if shape.variant != variant_of(op, node.type, node.operands):
            return False
        return self._may_fold(node, pattern) and self._operands_match(shape, node, pattern)

    def _may_fold(self, node: Node, pattern: Pattern) -> bool:
        op = node.op
        if pattern.shape.op == Dag.BRANCH and DagIs.COMPARISON[op]:
            return True
        if self.graph.table.has_custom and not pattern.is_custom and self._suits_custom(node):
            return False
        home = node.block
        is_alone = node.uses == 1 and not node.marks & Mark.NEEDED
        if DagIs.LOAD[op]:
            is_plain = node.marks | Mark.OF_ORIGIN == Mark.OF_ORIGIN
            return is_alone and home is self.block and is_plain and self._is_undisturbed(node)
        if is_alone and (home is None or home.frequency >= self.block.frequency):
            return True
        if 1 < node.uses <= pattern.repeats and home is self.block:
            return True  # Its users may all be in the pattern. `worth.py` will see.
        # Doing it twice is free if it is cheap and takes no further instruction.
        is_cheap = (
            op != Dag.MUL
            and not DagIs.DIVISION[op]
            and (
                DagIs.INTEGER_OPERATOR[op]
                or DagIs.SATURATING[op]
                or DagIs.OVERFLOW_TEST[op]
                or op == Dag.SELECT
                or op == Dag.FNEG
            )
        )
        if node.marks & Mark.FEEDS_PHI or not is_cheap:
            return False
        return pattern.cost == 1 or (
            op == Dag.AND
            and node.operands[1].op == Dag.CONSTANT
            and not self.graph.machine.offsets.fits(node.operands[1].value)
            and home is self.block
        )

    def _suits_custom(self, node: Node) -> bool:
        """Would a custom instruction take this node, if it were left to stand alone?"""
        bound = self.bound
        self.bound = bound.copy()
        key = VARIANTS * node.op + variant_of(node.op, node.type, node.operands)
        found = any(
            each.is_custom and each.second is None and self._operands_match(each.shape, node, each)
            for each in self.graph.table.patterns[key]
        )
        self.bound = bound
        return found

    def _is_undisturbed(self, load: Node) -> bool:
        """Does nothing write memory between the load and here?"""
        for index in range(self.index - 1, max(self.index - _REACH, -1), -1):
            if self.nodes[index] is load:
                return True
            if is_kept(self.nodes[index]):
                break
        return False

    def _applies(self, pattern: Pattern) -> bool:
        self.second = None
        second = pattern.second
        if second is not None and not self._find_second(second, pattern):
            return False
        when = pattern.when
        if when is not None and self._value(when, pattern) == 0:
            return False
        for step in pattern.numbers:
            assert step.formula is not None
            step.value = self._value(step.formula, pattern)
            if step.field is not None and not step.field.fits(step.value):
                return False
        return True

    def _value(self, tree: Expression, pattern: Pattern) -> int:
        """Of a formula over the bound constants, signed. The commonest forms go a short way."""
        width = self.graph.width
        name = tree.operation
        if name == NAME:
            return self.bound[pattern.names.index(tree.name)].value
        if name == NUMBER:
            return to_signed(tree.number, width)
        if name not in _DIRECT:
            names = {each: self.bound[index].value for index, each in enumerate(pattern.names)}
            return to_signed(evaluate(tree, names, width), width)
        first = self._value(tree.operands[0], pattern)
        if name == "unless":
            return int(first == 0)
        if name == "both" and first == 0 or name == "either" and first != 0:
            return first
        second = self._value(tree.operands[1], pattern)
        if name == "sub":
            return to_signed(first - second, width)
        return int(first < second) if name == "slt" else second

    def _find_second(self, shape: Shape, pattern: Pattern) -> bool:
        """Seeks an earlier node of the block that nothing reads before here, or a later one."""
        nodes = self.nodes
        for index in range(max(self.index - _REACH, 0), min(self.index + _REACH, len(nodes))):
            node = nodes[index]
            if node.op != shape.op or not node.marks & Mark.NEEDED or index == self.index:
                continue
            if any(node in each.operands for each in nodes[index + 1 : self.index + 1]):
                continue
            if self._operands_match(shape, node, pattern) and self._has_early_operands(node, index):
                self.second = node
                return True
        return False

    def _has_early_operands(self, node: Node, index: int) -> bool:
        return not any(each in node.operands for each in self.nodes[self.index : index])

    # Emission.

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
                    self.bound[each.binding] if each.binding >= 0 else self.graph.number(each.value)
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
        second = self.second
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
