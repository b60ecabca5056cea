"""Puts vector instructions into the graph. It is `graph.vectors`, and all lowering goes through it.

    total = vectors.emit("vadd.vv", type, [a, b])
    vectors.emit("vse32.v", type, [total, address], length=count, mask=active)

There is one call for one row of the table, with its operands in the order of the syntax. No caller
writes a `vsetvli`: each instruction carries the state that it needs (`mir/vectors.py`).

A vector in registers is one node, whose type has a shape (`shapes.py`). Such a node is chosen as it
is built, so no pattern is matched on it. It goes if nothing uses it, and equal ones are shared. A
vector that needs several groups is a bundle of such nodes (`pieces.py`).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.codegen.isel.memory import nontemporal_domain
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.vector.pieces import piece_types
from imugi.codegen.vector.shapes import VectorShape, VectorShapes
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, I1, I8, Type, int_type
from imugi.ir.vector_limits import LONGEST_VECTOR
from imugi.isa.instructions import Declaration
from imugi.isa.operations import Dag
from imugi.isa.standard.v.model import OperandLayout, VectorOperand, VectorWalk
from imugi.mir.code import COPY, JOIN, SPLIT, UNDEFINED, MachineInstruction
from imugi.mir.operands import MemoryOperand
from imugi.mir.vectors import (
    AGNOSTIC,
    ANY_ROUNDING,
    AS_SET,
    IN_REGISTER,
    LONGEST_IMMEDIATE,
    MASK_AGNOSTIC,
    VLMAX,
    VectorOpcode,
    VectorState,
    vector_instruction,
    vector_opcode,
)
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.codegen.isel.graph import Graph

_FLOATS: Final = {16: HALF, 32: FLOAT, 64: DOUBLE}
_LENGTH_BITS: Final = LONGEST_VECTOR.bit_length()
_DYNAMIC_FRM: Final = 7


@final
class VectorBuilder:
    def __init__(self, graph: Graph, shapes: VectorShapes) -> None:
        self.graph = graph
        self.shapes = shapes
        self._known: dict[object, Node] = {}
        self._parts: dict[tuple[int, Type], list[Node]] = {}
        self._wholes: dict[Node, tuple[Node, int]] = {}  # Of each part, with its first register.

    def shape(self, type: Type) -> VectorShape:
        found = self.shapes.of(type)
        if found is None:
            raise InputError(f"the target's vector registers cannot hold a value of type {type}")
        return found

    def pieces(self, type: Type) -> list[Type]:
        return piece_types(self.shapes, type)

    def has(self, mnemonic: str, type: Type) -> bool:
        """Has the target this instruction, at the SEW and LMUL of the type?"""
        shape = self.shapes.of(type)
        if shape is None:
            return False
        key = (mnemonic, shape.sew, shape.lmul)
        if key not in self.shapes.instructions:
            self.shapes.instructions[key] = self._has(mnemonic, shape)
        return self.shapes.instructions[key]

    def _has(self, mnemonic: str, shape: VectorShape) -> bool:
        row = vector_opcode(mnemonic).row
        for each in row.operands:
            if each.is_vector and not each.eighths(shape.sew, shape.lmul):
                return False
            if each.is_vector and row.registers(each, shape.sew, shape.lmul) > 8:
                return False
            if each.is_index and each.bits > self.graph.width:
                return False
        return row.takes_width(shape.sew, self.shapes.extensions)

    # Instructions.

    def emit(
        self,
        mnemonic: str,
        type: Type,
        operands: list[Node | int],
        *,
        length: Node | int | None = None,
        mask: Node | None = None,
        passthru: Node | None = None,
        policy: int = -1,
        rounding: int = ANY_ROUNDING,
        result: Type | None = None,
        marks: int = 0,
    ) -> Node:
        """`type` is a vector whose SEW and LMUL are those of `vtype`; for segments, one field.

        The operands leave out the result, unless the instruction reads it, and v0, which is `mask`.
        The length is by default all the lanes of the type. The policy is by default to keep all of
        the passthru. `result` replaces the type that follows from the table. `marks` are those of
        a load or a store; VOLATILE also keeps any other instruction in its place.
        """
        graph = self.graph
        opcode = vector_opcode(mnemonic)
        shape = self.shape(type)
        assert len(operands) == len(opcode.inputs), f"wrong operands for {opcode.row}"
        assert opcode.may_be_masked or (mask is not None) == opcode.needs_mask, opcode.row
        state = VectorState(opcode, shape.sew, shape.lmul, AS_SET)
        own = self._result_type(opcode, type, shape) if result is None else result
        uses: list[Node] = []
        immediate = 0
        for operand, given in zip(opcode.inputs, operands):
            if operand.name.endswith("imm"):
                assert isinstance(given, int) and operand.field.fits(given), f"{mnemonic} {given}"
                immediate = given
            elif isinstance(given, int):
                uses.append(graph.number(given))
            elif operand is opcode.result:
                uses.append(self._fitted(given, own))
            else:
                uses.append(self._source(state, operand, given))
        if passthru is not None and not self.is_undefined(passthru):
            assert not opcode.reads_result, f"{mnemonic} keeps lanes of its first operand"
            state.has_passthru = True
            uses.append(self._fitted(passthru, own))
        if state.kept_index >= 0:
            state.policy = policy if policy >= 0 else 0 if state.has_passthru else AGNOSTIC
        if mask is not None:
            state.is_masked = True
            uses.append(mask)
        if mask is None or opcode.needs_mask:
            state.policy |= MASK_AGNOSTIC
        if opcode.reads_length:
            self._give_length(state, shape, length, uses)
        if opcode.rounds_by and rounding != _DYNAMIC_FRM:
            state.rounding = rounding
        assert opcode.rounds_by != "vxrm" or state.rounding >= 0, f"{mnemonic} needs a rounding"
        return self._place(vector_instruction(state, [], [], immediate), own, uses, marks)

    def set_length(self, type: Type, wanted: Node | int | None = None) -> Node:
        """The `vl` that a `vsetvli` gives for so many lanes of the type; with none, VLMAX."""
        shape = self.shape(type)
        state = VectorState(vector_opcode("LENGTH"), shape.sew, shape.lmul, VLMAX)
        uses: list[Node] = []
        if wanted is not None:
            self._give_length(state, shape, wanted, uses)
        made = self._place(vector_instruction(state, [], []), self.graph.word, uses, 0)
        made.know(0, self.graph.width - _LENGTH_BITS)
        return made

    def length_after(self, load: Node) -> Node:
        """The lanes that a fault-only-first load has read. Ask at once, and once."""
        made = self._further_result(load, self.graph.word)
        made.know(0, self.graph.width - _LENGTH_BITS)
        return made

    def _source(self, state: VectorState, operand: VectorOperand, given: Node) -> Node:
        if operand.is_vector:
            needed = state.registers_of(operand)
            if self.shape(given.type).registers >= needed:
                return given
            return self.resized(given, self.shapes.filling(I8, needed))
        if operand.layout is OperandLayout.SCALAR and given.parts and not operand.is_float:
            assert given.type.width >= operand.width(state.sew) and len(given.parts) == 1
            return given.parts[0]  # Only the low SEW bits are read.
        assert self.graph.is_legal_type(given.type), f"{state.opcode.row} is given {given.type}"
        return given

    def _fitted(self, value: Node, type: Type) -> Node:
        is_alike = self.shape(value.type).register_class is self.shape(type).register_class
        return value if is_alike else self.resized(value, type)

    def _give_length(
        self, state: VectorState, shape: VectorShape, length: Node | int | None, uses: list[Node]
    ) -> None:
        graph = self.graph
        if length is None:
            length = shape.lanes or VLMAX
        node = graph.number(length) if isinstance(length, int) else graph.resize(length, graph.word)
        if node.op == Dag.CONSTANT and VLMAX <= node.value <= LONGEST_IMMEDIATE:
            state.length = node.value
        else:
            state.length = IN_REGISTER
            uses.append(node)

    def _result_type(self, opcode: VectorOpcode, type: Type, shape: VectorShape) -> Type:
        result = opcode.result
        if result is None:
            return type
        width = result.width(shape.sew)
        if not result.is_vector:
            return _FLOATS[width] if result.is_float else self.graph.word
        if result.layout is OperandLayout.MASK:
            return type.with_scalar(I1)
        element = _FLOATS[width] if result.is_float else int_type(width)
        element = BFLOAT if result.is_bfloat else element
        is_typed = any([each.is_float for each in opcode.row.operands])
        if width == shape.sew and not is_typed and not shape.is_mask:
            element = type.element
        if result.layout is OperandLayout.WHOLE:
            return self.shapes.filling(element, opcode.row.fields)
        if opcode.walk is VectorWalk.REDUCE:
            return self.shapes.filling(element)
        one = type.with_scalar(element)
        return one if opcode.row.fields == 1 else self.shapes.tuple_of(one, opcode.row.fields)

    def _place(self, made: MachineInstruction, type: Type, uses: list[Node], marks: int) -> Node:
        graph = self.graph
        state = made.vector
        assert state is not None
        graph.function.has_vectors = True
        if made.declaration.is_pure and not marks & Mark.VOLATILE and graph.optimises:
            key = (state.key, made.immediate, type, tuple([each.id for each in uses]))
            found = self._known.get(key)
            if found is None or not graph.is_at_hand(found):
                found = self._known[key] = self._chosen(made, type, uses)
            return found
        if not made.declaration.is_pure and marks & (Mark.OF_ORIGIN | Mark.INVARIANT):
            made.memory = MemoryOperand(0, graph.origin if marks & Mark.OF_ORIGIN else None)
            made.memory.is_invariant = marks & Mark.INVARIANT != 0
            if made.memory.access is not None and made.memory.access.metadata is not None:
                made.memory.nontemporal = nontemporal_domain(made.memory.access)
        made.is_volatile = marks & Mark.VOLATILE != 0
        if made.declaration.writes_memory:
            return graph.emit(made, uses)
        node = self._chosen(made, type, uses)
        node.marks |= marks & Mark.VOLATILE
        return node

    def _chosen(self, made: MachineInstruction, type: Type, uses: list[Node]) -> Node:
        graph = self.graph
        node = graph.raw(Dag.CHOSEN, type, uses)
        node.instruction = made
        state = made.vector
        if state is not None and type is graph.word:
            if state.opcode.walk is VectorWalk.TO_SCALAR:
                node.know(graph.width - state.sew + 1, 0)
            elif state.opcode.walk is VectorWalk.COUNT:
                node.know(0, graph.width - _LENGTH_BITS)
            elif state.opcode.walk is VectorWalk.FIND_FIRST:
                node.know(graph.width - _LENGTH_BITS, 0)
        return node

    def _further_result(self, first: Node, type: Type) -> Node:
        graph = self.graph
        assert first.instruction is not None
        made = graph.raw(Dag.CHOSEN_SECOND, type, [first])
        made.register = graph.function.new_register(graph.machine.class_of(type))
        first.instruction.defs.append(made.register)
        return made

    # Values, and their registers. These cost nothing if the allocator can follow its hints.

    def undefined(self, type: Type) -> Node:
        """Whatever some registers hold, which may differ from one use to the next."""
        self.shape(type)
        return self.graph.chosen(UNDEFINED, type, NO_NODES)

    def is_undefined(self, value: Node) -> bool:
        return _is_made_by(value, UNDEFINED)

    def zero(self, type: Type) -> Node:
        shape = self.shape(type)
        if shape.fields > 1:
            return self.join(type, [self.zero(type.fields[0])] * shape.fields)
        if shape.is_mask:
            return self.constant_mask(type, False)
        return self.emit("vmv.v.i", type, [0])

    def constant_mask(self, type: Type, is_set: bool) -> Node:
        """`vmset.m` or `vmclr.m`."""
        return self.emit("vmset.m" if is_set else "vmclr.m", type, [])

    def resized(self, value: Node, type: Type) -> Node:
        """The same bits as another type: the low part of a group, or with undefined ones above."""
        if value.type is type:
            return value
        if self.is_undefined(value):
            return self.undefined(type)
        old, new = self.shape(value.type), self.shape(type)
        if old.register_class is new.register_class:
            source = value.operands[0] if _is_made_by(value, COPY) else value
            return source if source.type is type else self.graph.chosen(COPY, type, [source])
        return self.join(type, [value]) if old.registers < new.registers else self.part(value, type)

    def part(self, whole: Node, type: Type, index: int = 0) -> Node:
        """Of a group or a tuple. The index counts parts of that type, each in whole registers."""
        return self.parts(whole, type)[index]

    def parts(self, whole: Node, type: Type) -> list[Node]:
        graph = self.graph
        step = self.shape(type).registers
        offsets = list(range(0, self.shape(whole.type).registers - step + 1, step))
        if self.is_undefined(whole):
            return [self.undefined(type)] * len(offsets)
        if self.shape(whole.type).register_class is self.shape(type).register_class:
            return [self.resized(whole, type)]
        while _is_made_by(whole, COPY):
            whole = whole.operands[0]
        made = whole.instruction
        if made is not None and made.declaration is JOIN:
            if all([self.shape(each.type).registers == step for each in whole.operands]):
                given = dict(zip(made.immediates, whole.operands))
                return [
                    self.resized(given[each], type) if each in given else self.undefined(type)
                    for each in offsets
                ]
        plain = self.shapes.filling(I8, step) if self.shape(type).fields == 1 else type
        found = self._parts.get((whole.id, plain))
        if found is None or not graph.is_at_hand(found[0]):
            first = graph.chosen(SPLIT, plain, [whole])
            assert first.instruction is not None
            first.instruction.immediates = offsets
            found = [first, *[self._further_result(first, plain) for _ in offsets[1:]]]
            self._parts[whole.id, plain] = found
            for each, offset in zip(found, offsets):
                self._wholes[each] = (whole, offset)
        return [self.resized(each, type) for each in found]

    def join(self, type: Type, parts: list[Node]) -> Node:
        """A group or a tuple of parts, each in whole registers. Those left out are undefined."""
        given: list[Node] = []
        offsets: list[int] = []
        offset = 0
        for each in parts:
            if not self.is_undefined(each):
                given.append(each.operands[0] if _is_made_by(each, COPY) else each)
                offsets.append(offset)
            offset += self.shape(each.type).registers
        assert offset <= self.shape(type).registers
        if not given:
            return self.undefined(type)
        whole = self._wholes.get(given[0], (given[0], 0))[0]
        if self.shape(whole.type).register_class is self.shape(type).register_class:
            if all([self._wholes.get(e, (e, 0)) == (whole, n) for e, n in zip(given, offsets)]):
                return self.resized(whole, type)
        made = self.graph.chosen(JOIN, type, given)
        assert made.instruction is not None
        made.instruction.immediates = offsets
        return made

    def with_part(self, whole: Node, part: Node, index: int) -> Node:
        parts = self.parts(whole, part.type)
        parts[index] = part
        return self.join(whole.type, parts)


def _is_made_by(value: Node, pseudo: Declaration) -> bool:
    return value.instruction is not None and value.instruction.declaration is pseudo
