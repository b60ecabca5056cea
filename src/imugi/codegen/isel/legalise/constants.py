"""Multiplication and division by constants, as cheaper operations.

Division multiplies by a reciprocal, after Granlund and Montgomery: with m = ceil(2^s / d), the
product x * m >> s is x / d for all n-bit x if m * d - 2^s is at most 2^(s - n).
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.legalise.expansions import build
from imugi.codegen.isel.node import Mark, Node
from imugi.isa.operations import Dag
from imugi.support.bits import is_power_of_two, log2, mask, trailing_zeros

_LONGEST_PRODUCT: Final = 8  # In shifts and additions, where there is a multiplier.


def multiply_by_constant(graph: Graph, x: Node, factor: int) -> Node | None:
    """`x` is a word."""
    terms = _signed_digits(factor, graph.width)
    # Each term but the first costs an addition, and each but a lowest one a shift.
    cost = len(terms) - 1 + len([1 for shift, _ in terms if shift])
    if all(sign < 0 for _, sign in terms):
        cost += 1
    limit = 1 if graph.is_tiny else 2
    if not graph.table.is_legal(Dag.MUL):
        limit = 3 if graph.is_tiny else 16
    elif not graph.is_small:
        # Other work can hide a multiplier's latency, unless it holds the whole pipeline.
        timing = graph.core.timing("multiply")
        limit = min(max(limit, timing.holds, timing.latency - 1), _LONGEST_PRODUCT)
        if graph.block.loop is None:
            limit += graph.machine.constant_cost(factor) - 1
    if cost > limit:
        return None
    terms.sort(key=_subtracts)
    total = graph.number(0)
    for shift, sign in terms:
        term = graph.with_number(Dag.SHL, x, shift)
        total = graph.binary(Dag.ADD if sign > 0 else Dag.SUB, total, term)
    return total


def _subtracts(term: tuple[int, int]) -> bool:
    return term[1] < 0


def _signed_digits(value: int, width: int) -> list[tuple[int, int]]:
    """The fewest (shift, sign) pairs that sum to the value."""
    terms: list[tuple[int, int]] = []
    shift = 0
    while value and shift < width:
        if value & 1:
            sign = -1 if value & 2 and value != 3 else 1
            terms.append((shift, sign))
            value -= sign
        value >>= 1
        shift += 1
    return terms


def divide_by_constant(graph: Graph, node: Node) -> Node | None:
    """For a division or a remainder of a word or of a wider integer."""
    x, divisor = node.operands
    signed = node.op == Dag.SDIV or node.op == Dag.SREM
    is_remainder = node.op == Dag.UREM or node.op == Dag.SREM
    d = divisor.value if signed else divisor.value & mask(x.type.width)
    if d == 0:
        return None
    if signed and x.zeros and d > 0:
        signed = False
    if not signed and is_power_of_two(d):
        if is_remainder:
            return graph.with_number(Dag.AND, x, d - 1)
        return graph.with_number(Dag.LSHR, x, log2(d))
    can_multiply = graph.table.is_legal(Dag.MULHU) and graph.table.is_legal(Dag.MULHS)
    is_worthwhile = graph.optimises and not graph.is_tiny
    if node.marks & Mark.EXACT:
        return _exact(graph, x, d, signed)
    if signed and is_power_of_two(abs(d)) and (is_worthwhile or abs(d) == 1):
        biased = _towards_zero(graph, x, log2(abs(d)))
        if is_remainder:
            return graph.binary(Dag.SUB, x, graph.with_number(Dag.AND, biased, -abs(d)))
        quotient = graph.with_number(Dag.ASHR, biased, log2(abs(d)))
    elif not (can_multiply and is_worthwhile and graph.word_count(x.type) <= 2):
        return None
    elif graph.is_small and x.type is not graph.word:
        return None
    else:
        quotient = _signed(graph, x, abs(d)) if signed else _unsigned(graph, x, d)
    if d < 0:
        quotient = build(graph, "-a", [quotient])
    return build(graph, "a - b * c", [x, quotient, divisor]) if is_remainder else quotient


def _exact(graph: Graph, x: Node, d: int, signed: bool) -> Node:
    shift = trailing_zeros(d, x.type.width)
    odd = graph.with_number(Dag.ASHR if signed else Dag.LSHR, x, shift)
    return graph.with_number(Dag.MUL, odd, pow(d >> shift, -1, 1 << x.type.width))


def _towards_zero(graph: Graph, x: Node, shift: int) -> Node:
    """Adds 2^shift - 1 to a negative `x`."""
    if shift == 0:
        return x
    width = x.type.width
    signs = x if x.sign_bits >= shift else graph.with_number(Dag.ASHR, x, width - 1)
    return graph.binary(Dag.ADD, x, graph.with_number(Dag.LSHR, signs, width - shift))


def reciprocal(d: int, bits: int, shift: int) -> tuple[int, int]:
    """The multiplier and the least shift, from `shift` up, for dividends below 2^bits."""
    while True:
        multiplier = (1 << shift) // d + 1
        if (multiplier * d - (1 << shift)) << bits <= 1 << shift:
            return multiplier, shift
        shift += 1


def _unsigned(graph: Graph, x: Node, d: int) -> Node:
    width = x.type.width
    bits = width - x.zeros
    if d.bit_length() >= bits:
        at_least = graph.compare(Dag.UGE, x, graph.constant(x.type, d))
        return graph.resize(at_least, x.type)
    multiplier, shift = reciprocal(d, bits, bits)
    if bits + multiplier.bit_length() <= width and graph.block.loop is None:
        return graph.with_number(Dag.LSHR, graph.with_number(Dag.MUL, x, multiplier), shift)
    if shift <= width:
        return graph.with_number(Dag.MULHU, x, multiplier << width - shift)
    if multiplier.bit_length() <= width:
        return graph.with_number(
            Dag.LSHR, graph.with_number(Dag.MULHU, x, multiplier), shift - width
        )
    if d & 1 == 0 and x.type is graph.word:
        low = trailing_zeros(d, width)
        return _unsigned(graph, graph.with_number(Dag.LSHR, x, low), d >> low)
    high = graph.with_number(Dag.MULHU, x, multiplier)  # The multiplier has one bit too many.
    return graph.with_number(
        Dag.LSHR, build(graph, "(a - b >> 1) + b", [x, high]), shift - width - 1
    )


def _signed(graph: Graph, x: Node, d: int) -> Node:
    width = x.type.width
    bits = width - x.sign_bits
    multiplier, shift = reciprocal(d, bits, bits)
    if bits + 1 + multiplier.bit_length() <= width and shift < width:
        floor = graph.with_number(Dag.ASHR, graph.with_number(Dag.MUL, x, multiplier), shift)
    else:
        multiplier, shift = reciprocal(d, bits, width)
        high = graph.with_number(Dag.MULHS, x, multiplier)
        if multiplier.bit_length() == width:  # As a signed factor, it lacked 2^width.
            high = graph.binary(Dag.ADD, high, x)
        floor = graph.with_number(Dag.ASHR, high, shift - width)
    return graph.binary(Dag.ADD, floor, graph.with_number(Dag.LSHR, x, width - 1))
