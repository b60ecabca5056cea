"""Places the instructions for a term, and keeps the term of each IR value.

A term's `nodes` are the pieces of a vector of its element type. Wider elements make for more and
shorter pieces, so an instruction runs once for each piece of its widest operand, and the others are
cut to match.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.isel.values import lowered_type
from imugi.codegen.vector.lanewise.choose import choose_integer
from imugi.codegen.vector.lanewise.floats import choose_float, is_float_term
from imugi.codegen.vector.lanewise.terms import LaneTerm, LaneTerms, NoVectorCodeError
from imugi.codegen.vector.lower.context import VectorForm, VectorLowerer, splat_of
from imugi.codegen.vector.moves.splats import splat
from imugi.codegen.vector.moves.subvectors import concatenate, lane_count, part_at
from imugi.codegen.vector.pieces import held_element
from imugi.ir.constants import (
    ConstantFloat,
    ConstantInt,
    const_float,
    const_int,
    const_splat,
    is_undefined,
)
from imugi.ir.instruction import Instruction
from imugi.ir.types import I1, VOID, Type, int_type
from imugi.ir.value import Value
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.isa.standard.v.model import OperandLayout, VectorOperand
from imugi.mir.vectors import ANY_ROUNDING, vector_opcode

_ROUNDING_MODES: Final = {
    "frm": {"rne": 0, "rdn": 2, "rup": 3, "rmm": 4},
    "vxrm": {"rnu": 0, "rdn": 2},
}


def emitter_for(v: VectorLowerer, type: Type, length: Node | None) -> TermEmitter:
    """Starts on an IR instruction, whose vectors have the lanes of `type`."""
    if v.emitter is None:
        v.emitter = TermEmitter(v)
    v.emitter.begin(type, length)
    return v.emitter


@final
class TermEmitter:
    def __init__(self, v: VectorLowerer) -> None:
        limits = v.graph.machine.target.vectors
        assert limits is not None
        self.v = v
        self.terms = LaneTerms(v.graph, limits)
        self.lanes = VOID  # A vector type, of which only the count matters.
        self.length: Node | None = None
        self._of_values: dict[Value, LaneTerm] = {}
        self._borrowed: list[LaneTerm] = []

    def begin(self, type: Type, length: Node | None) -> None:
        for each in self._borrowed:
            each.nodes = NO_NODES
        self._borrowed = []
        self.lanes = type
        self.length = length
        register = BLOCK_BITS if type.scalable else self.v.vectors.shapes.least_vlen
        self.terms.begin(register // type.count)
        self.terms.is_strict = False

    def element(self, type: Type) -> Type:
        """That of the terms for such vectors."""
        if self.v.form(type) is None and not type.scalable:
            raise NoVectorCodeError
        return lowered_type(self.v.graph, held_element(type))

    def form(self, element: Type) -> VectorForm:
        found = self.v.form(self.lanes.with_scalar(element))
        if found is None or found.part.element is not element:
            raise NoVectorCodeError
        return found

    # Between IR values and terms.

    def term(self, value: Value) -> LaneTerm:
        t = self.terms
        found = self._of_values.get(value)
        if found is not None and (not t.is_strict or found.op == "fneg"):
            return found
        type = self.element(value.type)
        scalar = splat_of(value)
        if scalar is None:
            made = t.new("value", type, [])
        else:
            made = self.uniform(scalar, type)
            # A constant address may have just been computed, where other users cannot see it.
            if scalar.is_constant or made.op == "constant":
                return made
            if value.type.element.width not in (0, type.width):
                return made
        if self.v.form(value.type) is None:
            raise NoVectorCodeError
        made.nodes = self.v.parts(self.v.value(value))
        if not value.is_constant:
            made.block = made.nodes[0].block
            made.is_shared = value.use_count > 1
            self._of_values.setdefault(value, made)
        return made

    def uniform(self, scalar: Value, type: Type) -> LaneTerm:
        t = self.terms
        if isinstance(scalar, ConstantInt):
            return t.constant(type, scalar.signed)
        if isinstance(scalar, ConstantFloat):
            return t.constant(type, scalar.bits)
        if is_undefined(scalar):
            return t.constant(type, 0)
        node = self.v.value(scalar)
        return t.splat(node if type.is_float else self.v.graph.resize(node, type))

    def value(self, type: Type, term: LaneTerm) -> Node:
        return self.v.join(type, self.nodes(term))

    def define(self, instruction: Instruction, term: LaneTerm) -> Node:
        """Emits the term, and lets the instruction's users look into it."""
        is_held = self.v.form(instruction.type) is not None
        made = self.value(instruction.type, term) if is_held else self.v.graph.number(0)
        if not self.terms.is_strict and not term.is_instruction:
            self._of_values[instruction] = term
            term.is_shared |= instruction.use_count > 1
            if term.is_extension:
                term.operands[0].is_shared |= term.is_shared
        return made

    # Emitting.

    def nodes(self, term: LaneTerm) -> list[Node]:
        if not term.nodes:
            term.nodes = self._computed(term)
            if term.birth != self.terms.birth:  # Its other users may be elsewhere, or longer.
                self._borrowed.append(term)
        return term.nodes

    def _computed(self, term: LaneTerm) -> list[Node]:
        v = self.v
        t = self.terms
        if term.is_instruction:
            return self._instruction(term)
        form = self.form(term.type)
        for each in term.operands:
            self.form(each.type)  # The table has no answers for wider elements.
        if term.op == "constant":
            type = term.type
            one = const_float(type, term.number) if type.is_float else const_int(type, term.number)
            return [v.value(const_splat(form.part, one))] * form.count
        if term.scalar is not None:
            return [splat(v.graph, form.part, term.scalar)] * form.count
        if term.op == "bitcast":
            return [v.vectors.resized(each, form.part) for each in self.nodes(term.operands[0])]
        if term.op == "index":
            return self._indices(form)
        return self.nodes(choose_float(t, term) if is_float_term(term) else choose_integer(t, term))

    def _indices(self, form: VectorForm) -> list[Node]:
        v = self.v
        found = [v.vectors.emit("vid.v", form.part, [])]
        for index in range(1, form.count):
            start = lane_count(v.graph, form.part, index * form.part.count)
            found.append(v.vectors.emit("vadd.vx", form.part, [found[0], start]))
        return found

    def _instruction(self, term: LaneTerm) -> list[Node]:
        v = self.v
        opcode = vector_opcode(term.op)
        pairs = list(zip(opcode.inputs, term.operands))
        assert opcode.result is not None
        element = _vtype_element([(opcode.result, term), *pairs])
        if not self.terms.has(term.op, max(element.width, 8)):
            raise NoVectorCodeError
        widest = term.type
        for operand, each in pairs:
            if operand.is_vector and each.type.width > widest.width:
                widest = each.type
        form = self.form(widest)
        columns: list[list[Node | int]] = []
        for operand, each in pairs:
            if operand.is_vector:
                columns.append([piece for piece in self.cut(each, form)])
            else:
                columns.append([self._scalar(operand, each)] * form.count)
        masks = NO_NODES if term.mask is None else self.cut(term.mask, form)
        kept = NO_NODES if term.passthru is None else self.cut(term.passthru, form)
        rounding = ANY_ROUNDING
        if term.rounding:
            rounding = _ROUNDING_MODES[opcode.rounds_by][term.rounding]
        is_watched = self.terms.is_strict and "fflags" in opcode.row.writes
        made = [
            v.vectors.emit(
                term.op,
                form.part.with_scalar(element),
                [column[index] for column in columns],
                length=v.part_length(form, index, self.length),
                mask=masks[index] if masks else None,
                passthru=kept[index] if kept else None,
                rounding=rounding,
                result=form.part.with_scalar(term.type),
                marks=Mark.VOLATILE if is_watched else 0,
            )
            for index in range(form.count)
        ]
        return self._united(made, self.form(term.type))

    def _scalar(self, operand: VectorOperand, term: LaneTerm) -> Node | int:
        graph = self.v.graph
        if operand.name.endswith("imm"):
            return term.number
        if term.type.is_float:
            return term.scalar or self.v.value(const_float(term.type, term.number))
        return graph.number(term.number) if term.scalar is None else graph.words_of(term.scalar)[0]

    def cut(self, term: LaneTerm, form: VectorForm) -> list[Node]:
        """Its lanes in the pieces of a form, whose elements are no narrower."""
        own = self.nodes(term)
        if len(own) == form.count:
            return own
        step = form.part.count
        piece = form.part.with_scalar(term.type)
        if term.is_uniform:
            return [self.v.vectors.resized(own[0], piece)] * form.count
        v = self.v
        whole = v.join(self.lanes.with_scalar(term.type), own)
        return [part_at(v.graph, whole, index * step, piece) for index in range(form.count)]

    def _united(self, pieces: list[Node], form: VectorForm) -> list[Node]:
        if len(pieces) == form.count:
            return pieces
        return self.v.parts(concatenate(self.v.graph, form.type, pieces))


def _vtype_element(operands: list[tuple[VectorOperand, LaneTerm]]) -> Type:
    """An integer of SEW bits, or i1 if the instruction has only masks."""
    for operand, term in operands:
        if operand.layout is OperandLayout.GROUP:
            return int_type(term.type.width << 3 >> 3 + operand.scale)
    return I1
