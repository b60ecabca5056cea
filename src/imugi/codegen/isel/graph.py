"""One function's low-level SSA graph. A block's DAG is a view of it.

`make` legalises each node as it is built, by building smaller ones in turn, so only legal nodes
ever stand in a block. They stand in program order.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.isel.node import NO_NODES, Mark, Node, infer_top_bits
from imugi.codegen.isel.patterns import float_variant
from imugi.codegen.machine import Machine
from imugi.cores.model import Core
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.types import DOUBLE, FLOAT, HALF, VOID, Kind, Type, int_type
from imugi.ir.value import Value
from imugi.isa.instructions import Declaration
from imugi.isa.operations import OPERATION_NAMES, Dag, DagIs
from imugi.mir.code import JUMP, MachineBlock, MachineInstruction, MachineLoop, link
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Slot, Symbol
from imugi.support.bits import to_signed
from imugi.support.errors import InputError
from imugi.support.membership import membership

if TYPE_CHECKING:
    from imugi.codegen.vector.builder import VectorBuilder

_SHARED_AT_O0: Final = membership(
    OPERATION_NAMES, "add mul mulhu mulhs", [DagIs.BITWISE, DagIs.EXTREME, DagIs.COMPARISON]
)


MAX_INTEGER_WIDTH: Final = 8192


class Graph:
    def __init__(
        self,
        machine: Machine,
        core: Core,
        symbols: Symbols,
        function: MachineFunction,
        optimises: bool,
    ) -> None:
        self.machine = machine
        self.core = core
        self.symbols = symbols
        self.function = function
        self.optimises = optimises
        self.is_tiny = function.source.has_attribute("minsize")
        self.avoids_tail_calls = False
        self.is_small = self.is_tiny or function.source.has_attribute("optsize")
        self.table = machine.table
        self.layout = machine.layout.least  # Scalable sizes are multiplied by `vscale`.
        self.word = machine.word
        self.width = machine.width
        # By block id:
        self.nodes: list[list[Node]] = []
        self.phis: list[list[Node]] = []
        self.block = self.new_block(1.0, None)
        self.position = 0  # Of the current IR block in the dominator tree's preorder.
        self.origin: Instruction | None = None
        self.points: list[int] = []  # Of IR instructions, by id, if a debugger needs them.
        self.address_slots: dict[Value, Slot] = {}  # Those that hold the addresses of allocas.
        self.as_built: dict[Node, Node] = {}  # Comparisons, before their operands were extended.
        self.anchors: dict[Global, tuple[Symbol, int]] = {}  # Those that this function shares.
        self._count = 0
        self._numbers: dict[int, Node] = {}
        self._leaves: dict[tuple[object, int], Node] = {}
        self._known: dict[int, Node] = {}
        self._scratch: Slot | None = None
        self.has_vectors = machine.vector_shapes is not None
        self._vectors: VectorBuilder | None = None

    @property
    def vectors(self) -> VectorBuilder:
        """Only if it `has_vectors`."""
        if self._vectors is None:
            from imugi.codegen.vector.builder import VectorBuilder

            assert self.machine.vector_shapes is not None
            self._vectors = VectorBuilder(self, self.machine.vector_shapes)
        return self._vectors

    def vector_pieces(self, type: Type) -> list[Type]:
        """The types of the groups of vector registers that hold such a value, if any do."""
        if self.has_vectors and (type.is_vector or type.kind == Kind.TARGET):
            return self.vectors.pieces(type)
        return []

    def legalise(self, node: Node) -> Node:
        raise NotImplementedError

    def seal(self) -> None:
        """No more will be placed, so each node may go as soon as its block and its users do."""
        self._known = {}
        self._leaves = {}
        self.as_built = {}
        self._vectors = None

    # Nodes of any type.

    def node(self, op: int, type: Type, operands: list[Node]) -> Node:
        """One that is in no block."""
        self._count += 1
        return Node(op, type, operands, self._count)

    def make(self, op: int, type: Type, operands: list[Node], marks: int = 0) -> Node:
        node = self.node(op, type, operands)
        node.marks = marks
        return self.legalise(node)

    def unary(self, op: int, a: Node) -> Node:
        return self.make(op, a.type, [a])

    def binary(self, op: int, a: Node, b: Node) -> Node:
        return self.make(op, a.type, [a, b])

    def with_number(self, op: int, a: Node, value: int) -> Node:
        return self.make(op, a.type, [a, self.constant(a.type, value)])

    def compare(self, op: int, a: Node, b: Node) -> Node:
        """A word that is 0 or 1, as `select` takes."""
        result = self.make(op, self.word, [a, b])
        if self.table.has_custom and a.type is not self.word:
            self.as_built[result] = self.node(op, self.word, [a, b])
        return result

    def invert(self, condition: Node) -> Node:
        return self.with_number(Dag.XOR, condition, 1)

    def select(self, condition: Node, a: Node, b: Node) -> Node:
        if a.op == Dag.PARTS and not a.type.is_int and not a.type.is_float:
            return self.bundle(a.type, [self.select(condition, *x) for x in zip(a.parts, b.parts)])
        if a.type.is_vector or a.type.kind == Kind.TARGET:
            return self.raw(Dag.SELECT, a.type, [condition, a, b])
        return self.make(Dag.SELECT, a.type, [condition, a, b])

    def resize(self, a: Node, type: Type, signed: bool = False) -> Node:
        if a.type is type:
            return a
        op = Dag.TRUNC if type.width < a.type.width else Dag.SEXT if signed else Dag.ZEXT
        return self.make(op, type, [a])

    def bitcast(self, a: Node, type: Type) -> Node:
        return a if a.type is type else self.make(Dag.BITCAST, type, [a])

    def bits_of(self, a: Node) -> Node:
        return self.bitcast(a, int_type(a.type.width))

    def bundle(self, type: Type, parts: list[Node]) -> Node:
        made = self.node(Dag.PARTS, type, NO_NODES)
        made.parts = parts
        return made

    def from_words(self, type: Type, words: list[Node]) -> Node:
        return words[0] if type is self.word else self.bundle(type, words)

    def words_of(self, a: Node) -> list[Node]:
        return [a] if a.type is self.word else a.parts

    def word_count(self, type: Type) -> int:
        if type.width > MAX_INTEGER_WIDTH:
            raise InputError(f"{type} is wider than the limit of {MAX_INTEGER_WIDTH} bits")
        return (type.width + self.width - 1) // self.width

    def is_legal_type(self, type: Type) -> bool:
        if type is FLOAT or type is DOUBLE or type is HALF:
            return type.width in self.machine.registers.float_classes
        shapes = self.machine.vector_shapes
        return type is self.word or (shapes is not None and shapes.of(type) is not None)

    def has_float(self, op: int, type: Type) -> bool:
        """Is there an instruction for the operation on floats of this type?"""
        return self.is_legal_type(type) and self.table.is_legal(op, float_variant(type.width))

    def constant(self, type: Type, value: int) -> Node:
        if type is self.word:
            return self.number(value)
        made = self.node(Dag.CONSTANT, type, NO_NODES)
        made.value = value = to_signed(value, type.width)
        if type.width < 32:  # As loads and phis extend them.
            value &= (1 << type.width) - 1
        made.parts = [self.number(value >> i * self.width) for i in range(self.word_count(type))]
        return made

    # Legal nodes.

    def number(self, value: int) -> Node:
        found = self._numbers.get(value)
        if found is None:
            value = to_signed(value, self.width)
            found = self._numbers.get(value)
        if found is None:
            found = self._numbers[value] = self.node(Dag.CONSTANT, self.word, NO_NODES)
            found.value = value
            leading = self.width - (~value if value < 0 else value).bit_length()
            found.know(leading, 0 if value < 0 else leading)
        return found

    def symbol(self, symbol: Symbol, offset: int = 0) -> Node:
        made = self._leaf(Dag.SYMBOL, symbol.name, offset)
        made.symbol = symbol
        return made

    def frame(self, slot: Slot, offset: int = 0) -> Node:
        made = self._leaf(Dag.FRAME, slot, offset)
        made.slot = slot
        return made

    def scratch(self) -> Node:
        """The address of eight bytes for brief use."""
        if self._scratch is None:
            self._scratch = self.function.new_slot(8, 8)
        return self.frame(self._scratch)

    def _leaf(self, op: int, owner: object, offset: int) -> Node:
        found = self._leaves.get((owner, offset))
        if found is None:
            found = self._leaves[owner, offset] = self.node(op, self.word, NO_NODES)
            found.value = offset
        return found

    def place(self, node: Node) -> Node:
        """Appends a legal node to the block, unless an equal one is at hand."""
        op = node.op
        operands = node.operands
        if DagIs.ARITHMETIC[op] and len(operands) <= 2 and (self.optimises or _SHARED_AT_O0[op]):
            # A dictionary looks at the lowest bits first, so they must vary with either operand.
            first = operands[0].id
            key = ((op << 2) + (node.type.width >> 5) << 25 | first) << 26 | first + operands[-1].id
            found = self._known.get(key)
            if found is not None and found.operands == operands and self.is_at_hand(found):
                found.marks &= node.marks | ~Mark.NSW
                return found
            self._known[key] = node
        if node.type is self.word and (DagIs.ARITHMETIC[op] or DagIs.LOAD[op]):
            infer_top_bits(node, self.width)
        node.block = self.block
        node.origin = self.origin
        self.nodes[self.block.id].append(node)
        return node

    def is_at_hand(self, node: Node) -> bool:
        block = node.block
        if block is self.block or block is None:
            return True
        return self.optimises and block.scope_start <= self.position < block.scope_end

    def raw(self, op: int, type: Type, operands: list[Node]) -> Node:
        """A legal node, exactly as given."""
        return self.place(self.node(op, type, operands))

    def emit(self, instruction: MachineInstruction, operands: list[Node]) -> Node:
        """Places a machine instruction. The operands' registers will go before its `uses`."""
        node = self.raw(Dag.MACHINE, VOID, operands)
        node.instruction = instruction
        return node

    def chosen(
        self, declaration: Declaration, type: Type, operands: list[Node], immediate: int = 0
    ) -> Node:
        """The result of an instruction that has no effect, and so goes if nothing uses it."""
        node = self.raw(Dag.CHOSEN, type, operands)
        node.instruction = MachineInstruction(declaration, [], [], immediate)
        return node

    def read_register(self, register: int, type: Type) -> Node:
        node = self.raw(Dag.READ_REGISTER, type, NO_NODES)
        node.value = register
        return node

    def write_register(self, register: int, value: Node) -> None:
        self.raw(Dag.WRITE_REGISTER, VOID, [value]).value = register

    # Blocks.

    def new_block(self, frequency: float, loop: MachineLoop | None) -> MachineBlock:
        self.nodes.append([])
        self.phis.append(NO_NODES)
        return self.function.new_block(frequency, loop)

    def side_block(self, frequency: float) -> MachineBlock:
        """A further block for the current IR block."""
        return self.new_block(frequency, self.block.loop)

    def enter(self, block: MachineBlock) -> None:
        self.block = block
        self.function.blocks.append(block)

    def add_edge(self, target: MachineBlock, flow: float, inputs: list[Node]) -> None:
        """`inputs` are for the target's phis."""
        block = self.block
        if not block.succs:
            block.first_flow = flow
        elif len(block.succs) == 1:
            block.second_flow = flow
        link(block, target)
        for phi, value in zip(self.phis[target.id], inputs):
            phi.operands.append(value)

    def jump(self, target: MachineBlock, inputs: list[Node]) -> None:
        self.emit(MachineInstruction(JUMP, [], []), NO_NODES)
        self.add_edge(target, self.block.frequency, inputs)

    def branch(self, condition: Node) -> None:
        """Ends the block. Add the edge for true, then that for false."""
        self.raw(Dag.BRANCH, VOID, [condition])

    def phi(self, block: MachineBlock, type: Type) -> Node:
        """A scalar value whose legal parts are phis of the block."""
        if self.is_legal_type(type):
            made = self.node(Dag.PHI, type, [])
            made.block = block
            if not self.phis[block.id]:
                self.phis[block.id] = []
            self.phis[block.id].append(made)
            return made
        if type.is_float:
            return self.bundle(type, [self.phi(block, int_type(type.width))])
        return self.bundle(type, [self.phi(block, self.word) for _ in range(self.word_count(type))])

    def begin_loop(self, starts: list[Node]) -> list[Node]:
        """Starts a loop of one block. Returns the values that go round it."""
        body = self.side_block(self.block.frequency * 4)
        body.loop = MachineLoop(body, self.block.loop)
        values = [self.phi(body, start.type) for start in starts]
        self.jump(body, legal_parts(starts))
        self.enter(body)
        return values

    def end_loop(self, nexts: list[Node], again: Node) -> None:
        loop = self.block.loop
        assert loop is not None
        after = self.new_block(loop.header.frequency / 4, loop.parent)
        self.branch(again)
        self.add_edge(loop.header, after.frequency * 3, legal_parts(nexts))
        self.add_edge(after, after.frequency, NO_NODES)
        self.enter(after)


def legal_parts(values: list[Node]) -> list[Node]:
    found: list[Node] = []
    for value in values:
        if value.parts or value.op == Dag.PARTS:
            found += legal_parts(value.parts)
        else:
            found.append(value)
    return found
