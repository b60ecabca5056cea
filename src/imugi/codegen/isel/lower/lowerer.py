"""What the lowering of one function shares: the node of each IR value, and the edges."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.codegen.isel.calls import call_library
from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.signature import CallSignature
from imugi.codegen.isel.values import (
    from_scalars,
    lowered_type,
    member_types,
    scalar_types,
    scalars_of,
    zero_of,
)
from imugi.ir.attributes import AttributeList
from imugi.ir.block import Block
from imugi.ir.constants import (
    BlockAddress,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    element_of,
)
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, is_signed_predicate
from imugi.ir.types import I1, Kind, Type, int_type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.mir.code import MachineBlock
from imugi.mir.operands import Access, Symbol
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.codegen.vector.lower.context import VectorLowerer

_NARROW_PHI: Final = 8


class Lowerer:
    def __init__(self, graph: Graph, function: Function) -> None:
        self.graph = graph
        self.function = function
        self.frequency = BlockFrequency.of(function)
        self.values: list[Node | None] = [None] * function.value_limit
        self._integers: dict[Value, Node] = {}
        self.blocks: list[MachineBlock | None] = [None] * function.block_limit  # By id.
        parameters = [(each.type, each.attributes) for each in function.arguments]
        self.signature = CallSignature(graph, function.return_type, parameters, len(parameters))
        self.signature.result_attributes = function.attributes.result
        convention = function.calling_convention
        graph.function.vector_duty = self.signature.vector_duty(graph, function, convention)
        self.variadic_start = graph.number(0)
        self.return_address = graph.number(0)
        # Those of calls, by function type and both lists of attributes.
        self.signatures: dict[tuple[Type, AttributeList, AttributeList], CallSignature] = {}
        self._entries: dict[Instruction, dict[Block, Value]] = {}  # Of wide phis.
        self._vectors: VectorLowerer | None = None

    @property
    def vectors(self) -> VectorLowerer:
        """Only if the graph `has_vectors`."""
        if self._vectors is None:
            from imugi.codegen.vector.lower.context import VectorLowerer

            self._vectors = VectorLowerer(self)
        return self._vectors

    def lower_scalars(self, instruction: Instruction) -> bool:
        """Lowers it without vector instructions. True if it ends the block early."""
        raise NotImplementedError

    def compute(self, instruction: Instruction) -> Node:
        """Lowers an instruction that only computes a value."""
        raise NotImplementedError

    def value(self, value: Value) -> Node:
        if not Is.LOCAL[value.opcode]:
            return self._constant(value)
        node = self.values[value.id]
        assert node is not None
        return node

    def word(self, value: Value, signed: bool = False) -> Node:
        """An integer or a pointer, resized to a word."""
        return self.graph.resize(self.value(value), self.graph.word, signed)

    def condition(self, value: Value) -> Node:
        """For a branch or a select on an i1."""
        graph = self.graph
        if isinstance(value, Instruction) and value.opcode == Op.TRUNC and value.flags & Flag.NUW:
            whole = self.value(value.operands[0])
            return graph.compare(Dag.NE, whole, graph.constant(whole.type, 0))
        return extended(graph, self.value(value), False)

    def boolean(self, condition: Node) -> Node:
        return self.graph.resize(condition, I1)

    def _constant(self, value: Value) -> Node:
        graph = self.graph
        if isinstance(value, ConstantInt):
            if value.type is graph.word:
                return graph.number(value.signed)
            found = self._integers.get(value)
            if found is None:
                found = self._integers[value] = graph.constant(value.type, value.signed)
            return found
        if isinstance(value, Global):
            return self._address(value)
        type = lowered_type(graph, value.type)
        if isinstance(value, ConstantFloat):
            return graph.bitcast(graph.constant(int_type(type.width), value.bits), type)
        if graph.has_vectors and graph.vector_pieces(type) and value.opcode != Op.EXPRESSION:
            if not self.vectors.by_lanes:
                from imugi.codegen.vector.moves.dispatch import constant

                return constant(self, value)
        elif value.opcode in (Op.NULL, Op.UNDEF, Op.POISON):
            return zero_of(graph, type)
        if isinstance(value, BlockAddress):
            label = graph.symbols.block_label(value)
            return graph.symbol(Symbol(label)) if label else graph.number(1)
        if isinstance(value, ConstantExpression):
            if value.operator == Op.DSO_LOCAL_EQUIVALENT or value.operator == Op.NO_CFI:
                return self.value(value.operands[0])
            instruction = Instruction(value.operator, value.type, value.operands.copy())
            instruction.subtype = value.subtype
            if graph.has_vectors and is_for_vectors(instruction) and not self.vectors.by_lanes:
                from imugi.codegen.vector.lower.dispatch import lower_vector_expression

                return lower_vector_expression(self.vectors, instruction)
            return self.compute(instruction)
        members = [element_of(value, index) for index in range(len(member_types(type)))]
        if not value.is_constant:
            raise InputError("inline assembly and metadata cannot be used as values")
        return graph.bundle(type, [self.value(each) for each in members if each is not None])

    def _address(self, value: Global) -> Node:
        graph = self.graph
        anchored = graph.anchors.get(value)
        if anchored is not None:
            return graph.with_number(Dag.ADD, graph.symbol(anchored[0]), anchored[1])
        symbol = graph.symbols.nearest(value)
        if symbol.access == Access.GENERAL_DYNAMIC:
            return call_library(graph, "__tls_get_addr", graph.word, [graph.symbol(symbol)])
        return graph.symbol(symbol)

    # Phis. Narrow integers are extended on each edge, so that users can count on it; those
    # extensions that no user needs are dropped later.

    def make_phi(self, phi: Instruction, block: MachineBlock) -> Node:
        graph = self.graph
        scalars = [graph.phi(block, type) for type in scalar_types(graph, phi.type)]
        if self._is_extended(phi.type):
            spare = graph.width - phi.type.width
            signed = _is_mostly_signed(phi)
            scalars[0].parts[0].know(spare + 1 if signed else 0, 0 if signed else spare)
        return from_scalars(graph, phi.type, scalars)

    def _is_extended(self, type: Type) -> bool:
        return type.is_int and type.width < self.graph.width

    def phi_inputs(self, source: Block, target: Block) -> list[Node]:
        """The legal values for the target's phis, computed in the current block."""
        inputs: list[Node] = []
        phi = target.first if len(target.preds) > 1 else None
        while phi is not None and phi.opcode == Op.PHI:
            node = self.value(self._incoming(phi, source))
            if self._is_extended(phi.type):
                signed = self.value(phi).parts[0].zeros == 0
                inputs.append(extended(self.graph, node, signed))
            else:
                inputs += legal_parts(scalars_of(node))
            phi = phi.next
        return inputs

    def _incoming(self, phi: Instruction, source: Block) -> Value:
        if len(phi.blocks) <= _NARROW_PHI:
            return phi.incoming(source)
        entries = self._entries.get(phi)
        if entries is None:
            entries = self._entries[phi] = dict(zip(phi.blocks, phi.operands))
        return entries[source]

    def block(self, block: Block) -> MachineBlock:
        """The first machine block of a reachable one."""
        found = self.blocks[block.id]
        assert found is not None
        return found

    def jump(self, source: Block, target: Block) -> None:
        self.graph.jump(self.block(target), self.phi_inputs(source, target))

    def define(self, instruction: Value, node: Node) -> None:
        self.values[instruction.id] = node
        is_step = instruction.opcode == Op.ADD or instruction.opcode == Op.GETELEMENTPTR
        if is_step or (instruction.opcode == Op.SUB and self.graph.has_vectors):
            for user in instruction.users_view():
                if user.opcode == Op.PHI:
                    word = node.parts[0] if node.parts else node
                    word.marks |= Mark.FEEDS_PHI
                    if word.op == Dag.SEXT32:
                        word.operands[0].marks |= Mark.FEEDS_PHI


def _is_mostly_signed(phi: Instruction) -> bool:
    if phi.type.width == 32 or phi.type.width == 1:
        return phi.type.width == 32
    balance = 0
    for user in phi.users_view():
        if user.opcode == Op.SEXT or user.opcode == Op.ASHR:
            balance += 1
        elif user.opcode == Op.ZEXT or user.opcode == Op.LSHR:
            balance -= 1
        elif user.opcode == Op.ICMP and is_signed_predicate(user.predicate):
            balance += 1
    return balance > 0


def is_for_vectors(instruction: Instruction) -> bool:
    """Does it work on the lanes of a vector, and not just pass one on?"""
    opcode = instruction.opcode
    if opcode == Op.CALL:
        name = instruction.intrinsic
        if name.startswith("riscv.v") or name == "experimental.get.vector.length":
            return True
        if not name or name == "fake.use":
            return False
    elif opcode == Op.SELECT or opcode == Op.FREEZE or opcode == Op.ATOMICRMW:
        return instruction.type.is_vector
    elif opcode == Op.EXTRACTVALUE or opcode == Op.INSERTVALUE:
        return False
    elif not (Is.COMPUTATION[opcode] or opcode == Op.LOAD or opcode == Op.STORE):
        return False
    for operand in instruction.operands:
        if operand.type.is_vector or operand.type.kind == Kind.TARGET:
            return True
    return instruction.type.is_vector or instruction.type.kind == Kind.TARGET
