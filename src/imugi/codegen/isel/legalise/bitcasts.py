"""Moves between floats and their bits, which is also how float constants are made."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.zfa import listed_constant, zfa_instruction
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import Mark, Node
from imugi.ir.types import DOUBLE, I64, Type
from imugi.isa.operations import Dag
from imugi.mir.code import JOIN, SPLIT


def legalise_bitcast(graph: Graph, value: Node, type: Type) -> Node:
    if not value.type.is_float:
        is_legal = graph.is_legal_type(type)
        return _from_bits(graph, value, type) if is_legal else graph.bundle(type, [value])
    if type.is_float:
        return graph.bitcast(graph.bits_of(value), type)
    return _to_bits(graph, value, type) if graph.is_legal_type(value.type) else value.parts[0]


def _to_bits(graph: Graph, value: Node, type: Type) -> Node:
    in_integers = graph.machine.registers.has_floats_in_integers
    if value.op == Dag.FROM_BITS:
        return graph.resize(value.operands[0], type)
    if _is_joined(value):
        return graph.bundle(type, value.operands.copy())
    if type.width <= graph.width:
        word = graph.raw(Dag.TO_BITS, graph.word, [value])
        if in_integers:  # No move extends it.
            word.know(1, 0)
        return graph.resize(word, type)
    if in_integers:
        return graph.bundle(type, _split(graph, value))
    moves = [zfa_instruction(graph, name) for name in ("fmvh.x.d", "fmv.x.w")]
    if moves[0] is not None and moves[1] is not None:
        low = graph.chosen(moves[1], graph.word, [value])
        return graph.bundle(type, [low, graph.chosen(moves[0], graph.word, [value])])
    return _through_memory(graph, value, type)


def _from_bits(graph: Graph, value: Node, type: Type) -> Node:
    in_integers = graph.machine.registers.has_floats_in_integers
    if value.op == Dag.CONSTANT and not in_integers:
        made = listed_constant(graph, value.value, type)
        if made is not None:
            return made
        if type is DOUBLE and not _is_cheap(graph, value.value):
            if value.value == 0:
                return graph.make(Dag.SITOFP, type, [graph.number(0)])
            symbol = graph.function.pooled(value.value.to_bytes(8, "little", signed=True))
            return load(graph, type, graph.symbol(symbol), 8, Mark.INVARIANT)
    words = graph.words_of(value)
    low = words[0]
    if len(words) == 1:
        if low.op == Dag.TO_BITS and low.operands[0].type is type:
            return low.operands[0]
        return graph.raw(Dag.FROM_BITS, type, [low])
    if words[1].op == Dag.CHOSEN_SECOND and words[1].operands[0] is low:
        return low.operands[0]
    join = JOIN if in_integers else zfa_instruction(graph, "fmvp.d.x")
    if join is None:
        return _through_memory(graph, value, type)
    return graph.chosen(join, type, words.copy())


def _is_joined(value: Node) -> bool:
    instruction = value.instruction
    return instruction is not None and instruction.declaration.name in ("JOIN", "fmvp.d.x")


def _split(graph: Graph, pair: Node) -> list[Node]:
    low = graph.chosen(SPLIT, graph.word, [pair])
    high = graph.raw(Dag.CHOSEN_SECOND, graph.word, [low])
    high.register = graph.function.new_register()
    assert low.instruction is not None
    low.instruction.defs.append(high.register)
    return [low, high]


def _through_memory(graph: Graph, value: Node, type: Type) -> Node:
    assert value.type is I64 or type is I64
    store(graph, value, graph.scratch(), 8)
    return load(graph, type, graph.scratch(), 8)


def _is_cheap(graph: Graph, bits: int) -> bool:
    return graph.width == 64 and graph.machine.constant_cost(bits) <= 2
