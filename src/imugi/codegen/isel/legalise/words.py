"""Operations on whole registers: simplified, then placed if legal and expanded if not."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.constants import divide_by_constant, multiply_by_constant
from imugi.codegen.isel.legalise.expansions import call_arithmetic, expand_operation
from imugi.codegen.isel.legalise.selects import simplify_select
from imugi.codegen.isel.node import Mark, Node
from imugi.isa.operations import Dag, DagIs, inverse_comparison
from imugi.mir.operands import Access
from imugi.support.bits import fits_signed, is_power_of_two, log2, mask

# A machine must have these. If it does not, selection says which declaration is missing.
_BASIC: Final = (
    Dag.ADD,
    Dag.SUB,
    Dag.AND,
    Dag.OR,
    Dag.XOR,
    Dag.SHL,
    Dag.LSHR,
    Dag.ASHR,
    Dag.SELECT,
)


def legalise_word(graph: Graph, node: Node) -> Node:
    simpler = _simplify(graph, node)
    if simpler is not None:
        return simpler
    op = node.op
    table = graph.table
    if op in _BASIC or DagIs.COMPARISON[op] or table.is_legal(op):
        return graph.place(node)
    quotient = Dag.UDIV if op == Dag.UREM else Dag.SDIV if op == Dag.SREM else op
    if (op == Dag.MUL or DagIs.DIVISION[op]) and not table.is_legal(quotient):
        result = call_arithmetic(graph, node)
    else:
        result = expand_operation(graph, node)
    if table.wanted[op] and result.id > node.id and DagIs.ARITHMETIC[result.op]:
        result.meaning = node
    return result


def _simplify(graph: Graph, node: Node) -> Node | None:
    op = node.op
    operands = node.operands
    a = operands[0]
    if op == Dag.SELECT:
        return simplify_select(graph, a, operands[1], operands[2])
    if DagIs.SIGN_EXTENSION[op]:
        return a if a.sign_bits > graph.width - (8 << op - Dag.SEXT8) else None
    if len(operands) != 2:
        return None
    b = operands[1]
    if DagIs.COMPARISON[op]:
        return _simplify_comparison(graph, op, a, b)
    if b.op == Dag.CONSTANT:
        return _with_constant(graph, node, a, b.value)
    if a is b and (op == Dag.AND or op == Dag.OR):
        return a
    if (a is b and (op == Dag.SUB or op == Dag.XOR)) or (a.is_number(0) and DagIs.SHIFT[op]):
        return graph.number(0)
    if (op == Dag.ADD or op == Dag.SUB) and b.op == Dag.SUB and b.operands[0].is_number(0):
        return graph.binary(Dag.SUB if op == Dag.ADD else Dag.ADD, a, b.operands[1])
    return None


def _with_constant(graph: Graph, node: Node, a: Node, value: int) -> Node | None:
    op = node.op
    if op == Dag.SUB:
        return graph.with_number(Dag.ADD, a, -value)
    if op == Dag.MUL:
        return multiply_by_constant(graph, a, value) if value else graph.number(0)
    if DagIs.DIVISION[op]:
        return divide_by_constant(graph, node)
    if op == Dag.AND:
        return _and_constant(graph, a, value)
    if op == Dag.MULHU and 0 <= value <= 1:
        return graph.number(0)
    if value == 0 and (
        op == Dag.ADD or op == Dag.OR or op == Dag.XOR or DagIs.SHIFT[op] or DagIs.ROTATION[op]
    ):
        return a
    if op == Dag.ADD:
        return _add_constant(graph, a, value)
    if op == Dag.XOR and value == 1 and DagIs.COMPARISON[a.op]:
        return graph.compare(inverse_comparison(a.op), a.operands[0], a.operands[1])
    if op == Dag.XOR and a.op == Dag.XOR and a.operands[1].is_number(value):
        return a.operands[0]
    if DagIs.SHIFT[op]:
        return _shift_constant(graph, op, a, value)
    return None


def _add_constant(graph: Graph, a: Node, value: int) -> Node | None:
    slot = a.slot
    if slot is not None and fits_signed(a.value + value, 32):
        return graph.frame(slot, a.value + value)
    offsets = graph.machine.offsets
    symbol = a.symbol
    if symbol is not None and symbol.access == Access.DIRECT and not offsets.fits(value):
        return graph.symbol(symbol, a.value + value) if fits_signed(a.value + value, 24) else None
    if a.op == Dag.ADD and a.operands[1].op == Dag.CONSTANT and not a.marks & Mark.FEEDS_PHI:
        inner = a.operands[1].value
        if offsets.fits(inner + value) or (offsets.fits(inner) and not offsets.fits(value)):
            return graph.with_number(Dag.ADD, a.operands[0], inner + value)
    return None


def _and_constant(graph: Graph, a: Node, value: int) -> Node | None:
    possible = -1 if a.zeros == 0 else mask(graph.width - a.zeros)
    if value & possible == possible:
        return a
    if value & possible == 0:
        return graph.number(0)
    if a.op == Dag.AND and a.operands[1].op == Dag.CONSTANT:
        both = value & a.operands[1].value
        if graph.machine.offsets.fits(both) or not graph.machine.offsets.fits(value):
            return graph.with_number(Dag.AND, a.operands[0], both)
    return None


def _shift_constant(graph: Graph, op: int, a: Node, amount: int) -> Node | None:
    width = graph.width
    if not 0 <= amount < width or (op == Dag.LSHR and amount >= width - a.zeros):
        return graph.number(0)
    if op == Dag.ASHR and a.sign_bits == width:
        return a
    if op == Dag.ASHR and a.zeros:
        return graph.with_number(Dag.LSHR, a, amount)
    if DagIs.SHIFT[a.op] and a.operands[1].op == Dag.CONSTANT:
        x, inner = a.operands
        total = amount + inner.value
        if a.op == op:
            return graph.with_number(op, x, min(total, width - 1) if op == Dag.ASHR else total)
        if op == Dag.LSHR and a.op == Dag.ASHR and amount == width - 1:
            return graph.with_number(op, x, amount)
    return None


def _simplify_comparison(graph: Graph, op: int, a: Node, b: Node) -> Node | None:
    if a is b:
        return graph.number(int(op == Dag.EQ or op == Dag.SGE or op == Dag.UGE))
    if b.op != Dag.CONSTANT:
        if a.is_number(0) and DagIs.UNSIGNED_ORDER[op]:
            return graph.compare(Dag.NE if op == Dag.ULT else Dag.EQ, b, a)
        return None
    value = b.value
    if DagIs.UNSIGNED_ORDER[op] and 0 <= value <= 1:
        if value == 0:
            return graph.number(int(op == Dag.UGE))
        return graph.compare(Dag.EQ if op == Dag.ULT else Dag.NE, a, graph.number(0))
    if (op == Dag.SLT or op == Dag.SGE) and value == 1:
        return graph.compare(inverse_comparison(op), graph.number(0), a)
    if not DagIs.EQUALITY[op]:
        return None
    if a.zeros >= graph.width - 1 and 0 <= value <= 1:
        return a if (op == Dag.NE) == (value == 0) else graph.invert(a)
    if value == 0 and (a.op == Dag.XOR or a.op == Dag.SUB) and a.operands[1].op != Dag.CONSTANT:
        if graph.has_vectors and a.marks & Mark.FEEDS_PHI:  # The lanes that a loop has left to do.
            return None
        return graph.compare(op, a.operands[0], a.operands[1])
    if value == 0 and a.op == Dag.AND and a.operands[1].op == Dag.CONSTANT:
        return _test_bits(graph, op, a.operands[0], a.operands[1].value)
    return None


def _test_bits(graph: Graph, op: int, x: Node, bits: int) -> Node | None:
    """`x & bits` against zero, by a shift where the mask would need a register."""
    if graph.machine.offsets.fits(bits):
        return None
    zero = graph.number(0)
    unsigned = bits & mask(graph.width)
    spare = graph.width - unsigned.bit_length()
    if is_power_of_two(unsigned):
        top = graph.with_number(Dag.SHL, x, spare)
        return graph.compare(Dag.SGE if op == Dag.EQ else Dag.SLT, top, zero)
    if is_power_of_two(unsigned + 1):
        return graph.compare(op, graph.with_number(Dag.SHL, x, spare), zero)
    if is_power_of_two(-bits):
        return graph.compare(op, graph.with_number(Dag.LSHR, x, log2(-bits)), zero)
    return None
