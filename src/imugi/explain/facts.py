"""The known bits of each value, where it is defined and where it is used, and their reasons."""

from __future__ import annotations

from imugi.analysis.bits import known_bits as first_step
from imugi.analysis.bits.domain import KnownBits
from imugi.analysis.bits.reasons import Reason
from imugi.analysis.constraints import queries
from imugi.analysis.constraints.checks import Checks
from imugi.explain.naming import spelled
from imugi.explain.story import Story
from imugi.formats.text.names import LocalNames
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is
from imugi.ir.value import Value

_WIDEST = 128


def add_facts(story: Story, lines: dict[Instruction, int], names: LocalNames) -> list[int]:
    """Returns indices in `story.facts`. `lines` has the line of each instruction.

    A use is listed only if more is known there than at the definition.
    """
    found: list[int] = []
    # Each stage asks about every value, so the second step is kept for functions with checks.
    is_thorough = any([Checks.of(each.function).found for each in list(lines)[:1]])
    known_bits = queries.known_bits if is_thorough else first_step.known_bits
    known_bits_at_use = queries.known_bits_at_use if is_thorough else first_step.known_bits_at_use
    reasons_for = queries.reasons_for if is_thorough else first_step.reasons_for
    reasons_at_use = queries.reasons_at_use if is_thorough else first_step.reasons_at_use

    def add(value: Value, at: Instruction, known: KnownBits, reasons: list[Reason]) -> None:
        why = tuple([_why(each, lines, names) for each in reasons])
        fact = (spelled(value), lines[at], repr(known), _digits(known), why)
        found.append(story.facts.add(fact, fact))

    defined: dict[Value, list[int]] = {}
    for instruction in lines:
        if _has_bits(instruction):
            known = known_bits(instruction, instruction)
            defined[instruction] = known.fields
            if not known.is_unknown:
                add(instruction, instruction, known, reasons_for(instruction, instruction))
    for user in lines:
        for index, operand in enumerate(user.operands):
            if Is.LOCAL[operand.opcode] and _has_bits(operand):
                known = known_bits_at_use(user, index)
                if not known.is_unknown and known.fields != defined.get(operand):
                    add(operand, user, known, reasons_at_use(user, index))
    return list(dict.fromkeys(found))


def _why(reason: Reason, lines: dict[Instruction, int], names: LocalNames) -> object:
    """In words, and the lines of the branch and of its condition."""
    condition = reason.condition
    test = lines[condition] if isinstance(condition, Instruction) else None
    return reason.describe(names), lines[reason.branch], test


def _has_bits(value: Value) -> bool:
    scalar = value.type.scalar
    return scalar.is_pointer or (scalar.is_int and scalar.width <= _WIDEST)


def _digits(known: KnownBits) -> str:
    """From the highest bit down."""
    if known.is_empty:
        return ""
    zeros, ones = known.zeros, known.ones
    bits = range(min(known.width, _WIDEST) - 1, -1, -1)
    return "".join(["1" if ones >> bit & 1 else "0" if zeros >> bit & 1 else "?" for bit in bits])
