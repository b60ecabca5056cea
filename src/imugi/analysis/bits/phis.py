"""Facts of a phi: what holds on every edge, with induction for `next = phi op step`.

Each operand is judged on its own edge, never at the place of the question: a condition there may
be about a later iteration's value.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.conditions import is_dead_edge
from imugi.analysis.bits.domain import (
    KnownBits,
    covers,
    empty,
    join,
    lowest_bit,
    tighten,
    unknown,
)
from imugi.analysis.bits.evaluator import Evaluator
from imugi.analysis.bits.inference import under_conditions
from imugi.analysis.bits.leaves import pointer_facts
from imugi.analysis.bits.place import Place
from imugi.analysis.bits.rules import rule_for
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value

_MAX_INCOMING: Final = 16
_MAX_GUESSES: Final = 3


def phi_facts(solver: Evaluator, phi: Instruction, place: Place, depth: int) -> KnownBits:
    width = solver.width_of(phi)
    if len(phi.operands) > _MAX_INCOMING:
        return unknown(width)
    start = empty(width)
    recurrences: list[int] = []
    is_walked = False
    for index, operand in enumerate(phi.operands):
        if phi.parent is not None and is_dead_edge(phi.blocks[index], phi.parent):
            continue
        if _is_step(operand, phi):
            recurrences.append(index)
        elif _walks_on(solver, operand, phi):
            is_walked = True
        elif operand is not phi and operand.opcode != Op.POISON:
            start = join(start, solver.evaluate(operand, _edge(phi, index, place), depth))
            if start.is_unknown:
                return start
    if is_walked:
        return pointer_facts(width, 1, not start.is_empty and start.umin > 0)
    if start.is_empty or not recurrences:
        return tighten(start)
    guess = start
    for attempt in range(_MAX_GUESSES + 1):
        reached = start
        for index in recurrences:
            reached = join(reached, _advance(solver, phi, index, guess, place, depth))
        if covers(guess, reached):
            return tighten(reached)
        guess = widen(guess, reached) if attempt < _MAX_GUESSES - 1 else unknown(width)
    return guess


def _edge(phi: Instruction, index: int, place: Place) -> Place:
    last = phi.blocks[index].last
    if place.block is None or last is None or phi.parent is None:
        return Place(None)
    return Place(last, phi.parent)


def _is_step(value: Value, phi: Instruction) -> bool:
    if not isinstance(value, Instruction) or value.opcode == Op.ICMP:
        return False
    rule = rule_for(value)
    if rule is None or rule.arity != 2:
        return False
    return value.operands[0] is phi or value.operands[1] is phi


def _walks_on(solver: Evaluator, value: Value, phi: Instruction) -> bool:
    """Is it a step of a pointer that cannot arrive at null?"""
    if value.opcode == Op.PHI and len(value.operands) == 2:  # As an `Option` of Rust leaves it.
        real = [each for each in value.operands if each.opcode != Op.POISON]
        value = real[0] if len(real) == 1 else value
    if not isinstance(value, Instruction) or value.opcode != Op.GETELEMENTPTR:
        return False
    return value.operands[0] is phi and solver.stays_non_null(value)


def _advance(
    solver: Evaluator, phi: Instruction, index: int, guess: KnownBits, place: Place, depth: int
) -> KnownBits:
    """What comes round on one edge if the phi was within `guess`; empty if nothing does."""
    step = phi.operands[index]
    assert isinstance(step, Instruction)
    rule = rule_for(step)
    assert rule is not None
    edge = _edge(phi, index, place)
    own = under_conditions(solver, phi, guess, edge, depth)
    if own.is_empty:
        return own
    side = 0 if step.operands[0] is phi else 1
    other = solver.other_operand(step, rule, side, edge, depth + 1)
    left, right = (own, other) if side == 0 else (other, own)
    result = tighten(rule.result(left, right, rule.detail(step)))
    return result if result.is_empty else under_conditions(solver, step, result, edge, depth)


def widen(old: KnownBits, new: KnownBits) -> KnownBits:
    """Gives up each bound that moved, and all bits from the lowest that did."""
    top = unknown(old.width)
    kept = lowest_bit(old.zeros & ~new.zeros | old.ones & ~new.ones) - 1
    widened = KnownBits(
        old.width,
        old.zeros & kept,
        old.ones & kept,
        old.smin if new.smin >= old.smin else top.smin,
        old.smax if new.smax <= old.smax else top.smax,
        old.umin if new.umin >= old.umin else 0,
        old.umax if new.umax <= old.umax else top.umax,
    )
    return tighten(widened)
