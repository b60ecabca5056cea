"""The operands of inline assembly: which registers hold a value, and how it gets in and out."""

from __future__ import annotations

from imugi.codegen.isel.calls import temporary
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words
from imugi.codegen.isel.lower.asm_constraints import AsmOperand, float_carrier, named_register
from imugi.codegen.isel.lower.asm_template import result_in
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces, lowered_type, reinterpret, scalars_of
from imugi.ir.types import FLOAT, I32, Type, int_type
from imugi.isa.operations import Dag
from imugi.isa.registers import FIRST_FLOAT, Bank, RegisterClass
from imugi.mir.code import COPY, JOIN, MachineInstruction
from imugi.support.errors import InputError


def word_types(graph: Graph, operand: AsmOperand) -> list[Type]:
    code = operand.code
    if operand.is_in_vectors:
        return graph.vector_pieces(operand.type)
    if code in ("f", "^cf") or named_register(graph, code) >= FIRST_FLOAT:
        return [float_carrier(graph, operand.type)]
    count = 2 if code in ("R", "^cR") else graph.word_count(_bits_type(graph, operand.type))
    return [graph.word] * count


def class_for(graph: Graph, code: str, type: Type) -> RegisterClass:
    """Of an operand whose register is not fixed."""
    usual = graph.machine.class_of(type)
    names = {"R": "gpr_pair", "^cR": "gprc_pair", "^cr": "gprc", "^cf": f"fprc{usual.width}"}
    return graph.machine.registers.class_named(names[code]) if code in names else usual


def to_registers(
    graph: Graph, operand: AsmOperand, value: Node, types: list[Type], own: RegisterClass
) -> list[Node]:
    type = lowered_type(graph, operand.type)
    if not graph.layout.size_in_bits(type):
        raise InputError(f"inline assembly: no register can hold this {type}")
    if operand.is_indirect or type.is_aggregate:
        address = value if operand.is_indirect else stored(graph, value)
        value = load(graph, _bits_type(graph, type) if type.is_aggregate else type, address, 1)
    if own.bank == Bank.VECTOR:
        pieces = scalars_of(value)
        if len(pieces) != 1 or not graph.vector_pieces(pieces[0].type):
            raise InputError(f"inline assembly: no vector register can hold this {type}")
        return [graph.vectors.resized(pieces[0], types[0])]
    words = [value]
    if types[0] is not value.type:
        bits = _recast(graph, value, _bits_type(graph, value.type))
        if not types[0].is_float:
            words = extended_words(graph, bits, bits.type is I32)
        elif bits.type.width == 16 and types[0] is FLOAT:
            boxed = graph.with_number(Dag.OR, graph.resize(bits, I32), -0x10000)
            words = [graph.bitcast(boxed, FLOAT)]
        else:
            words = [graph.bitcast(graph.resize(bits, int_type(types[0].width)), types[0])]
    words = [*words, *[graph.number(0)] * len(types)][: len(types)]
    if own.units > 1:
        return [_moved(graph, words, own)]
    return words if own is own.element else [_moved(graph, [each], own) for each in words]


def from_registers(graph: Graph, words: list[Node], type: Type) -> Node:
    """An aggregate is left as an integer."""
    if words[0].type is type:
        return words[0]
    if words[0].type.is_vector:
        return from_pieces(graph, type, words)
    bits = _bits_type(graph, type)
    if words[0].type.is_float:
        whole = graph.resize(graph.bits_of(words[0]), bits)
    else:
        whole = graph.from_words(bits, words[: graph.word_count(bits)])
    return whole if type.is_aggregate else _recast(graph, whole, type)


def stored(graph: Graph, value: Node) -> Node:
    address = temporary(graph, value.type)
    alignment = min(graph.layout.alignment_of(value.type), graph.machine.word_size)
    store(graph, value, address, alignment)
    return address


def _bits_type(graph: Graph, type: Type) -> Type:
    return int_type(graph.layout.size_in_bits(type))


def _moved(graph: Graph, words: list[Node], register_class: RegisterClass) -> Node:
    """The value in a register of that class."""
    register = graph.function.new_register(register_class)
    graph.emit(MachineInstruction(JOIN if len(words) > 1 else COPY, [register], []), words)
    return result_in(graph, register, words[0].type)


def _recast(graph: Graph, value: Node, type: Type) -> Node:
    """A short vector may be given in scalar registers, though it is kept in a vector one."""
    if not graph.vector_pieces(value.type) and not graph.vector_pieces(type):
        return reinterpret(graph, value, type)
    from imugi.codegen.vector.moves.bitcasts import bitcast

    made = None if value.type.scalable or type.scalable else bitcast(graph, value, type)
    if made is None:
        raise InputError("inline assembly: only a vector register can hold a scalable vector")
    return made
