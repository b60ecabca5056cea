"""Gives a narrow counter the width of a register, if the loop extends values derived from it.

A value whose exact recurrence steps by a multiple of the counter's step is that multiple of the
wide counter, plus something invariant. Extensions and comparisons are rebuilt in that form, and
other uses read the wide counter's low bits.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.scev.recurrences import Recurrences, reading_of
from imugi.analysis.loops.scev.sums import Reading, Recurrence, Sum, number
from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, is_equality_predicate
from imugi.ir.types import Type, int_type
from imugi.ir.value import Value
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.expand import Expander
from imugi.transform.loop_form import latch_of, preheader_of

_widened: Final = Statistic("indvars", "Counters widened")
_MAX_DERIVED: Final = 200


def widen_counters(values: Recurrences) -> bool:
    native = max(values.layout.native_widths, default=0)
    changed = False
    for phi in values.loop.header.phis:
        if phi.parent is None or not phi.type.is_int or not 1 < phi.type.width < native - 1:
            continue
        if phi.incoming(latch_of(values.loop)).opcode not in (Op.ADD, Op.SUB, Op.OR):
            continue
        uses = _extensions_and_tests(phi, values)
        if not any(each.opcode != Op.ICMP and each.type.width == native for each in uses):
            continue
        for reading in (Reading.SIGNED, Reading.UNSIGNED):
            exact = values.of(phi, reading)
            if exact is not None and not exact.is_invariant:
                _WideCounter(phi, exact, reading, values, int_type(native)).replace(uses)
                _widened.add()
                changed = True
                break
    return changed


def _extensions_and_tests(phi: Instruction, values: Recurrences) -> list[Instruction]:
    """Those of the values that the loop derives from `phi` by arithmetic."""
    derived = [phi]
    found: dict[Instruction, None] = {}
    for value in derived:
        for user in value.users_view():
            if not values.loop.contains(user.block):
                continue
            if user.opcode == Op.ICMP:
                found[user] = None
            elif user.opcode == Op.SEXT or user.opcode == Op.ZEXT:
                if values.of(user) is not None:
                    found[user] = None
            elif Is.INTEGER_BINARY[user.opcode] or user.opcode == Op.PHI:
                if (
                    len(derived) < _MAX_DERIVED
                    and user not in derived
                    and values.of(user) is not None
                ):
                    derived.append(user)
    return list(found)


@final
class _WideCounter:
    def __init__(
        self, narrow: Instruction, exact: Recurrence, reading: int, values: Recurrences, type: Type
    ) -> None:
        self.narrow = narrow
        self.exact = exact
        self.reading = reading
        self.values = values
        self.type = type
        preheader = preheader_of(values.loop)
        latch = latch_of(values.loop)
        self.expander = Expander(preheader.terminator)
        self.phi = Builder(values.loop.header).phi(type)
        self.phi.name = narrow.name
        increment = narrow.incoming(latch)
        assert isinstance(increment, Instruction)
        self.increment = increment
        step = self.expander.expand(exact.step, type)
        self.next = Builder(increment).binary(Op.ADD, self.phi, step, Flag.NSW)
        self.phi.set_operands(
            [self.expander.expand(exact.start, type), self.next], [preheader, latch]
        )

    def replace(self, uses: list[Instruction]) -> None:
        for use in uses:
            if use.opcode == Op.ICMP:
                self._widen_test(use)
            elif use.type is self.type:
                found = self.values.of(use)
                if found is not None and self._multiple(found) is not None:
                    use.replace_all_uses_with(self._rebuild(found, use.operands[0], use))
        flag = Flag.NSW if self.reading == Reading.SIGNED else Flag.NUW
        is_next_exact = self.values.of(self.increment, self.reading) is not None
        type = self.narrow.type
        low = Builder(self.increment).cast(Op.TRUNC, self.next, type, flag if is_next_exact else 0)
        self.increment.replace_all_uses_with(low)
        builder = Builder(self.narrow.block.insertion_point or self.increment)
        self.narrow.replace_and_erase(builder.cast(Op.TRUNC, self.phi, type, flag))
        for each in [*uses, self.increment, low]:
            erase_if_dead(each)

    def _multiple(self, value: Recurrence) -> Sum | None:
        """Its step over the counter's."""
        step = self.exact.step
        if value.step == step:
            return number(1)
        return value.step.divided(step.constant) if step.is_constant else None

    def _rebuild(self, value: Recurrence, narrow: Value, before: Instruction) -> Value:
        factor = self._multiple(value)
        assert factor is not None
        rest = value.start.minus(self.exact.start.times(factor))
        if narrow is self.increment and rest == self.exact.step:
            return self.next
        builder = Builder(before)
        wide: Value = self.phi
        if factor.is_zero:
            return self.expander.expand(rest, self.type)
        if factor == number(-1):
            return builder.binary(Op.SUB, self.expander.expand(rest, self.type), wide, Flag.NSW)
        if factor != number(1):
            wide = builder.binary(Op.MUL, wide, self.expander.expand(factor, self.type))
        if rest.is_zero:
            return wide
        # The counter and the result are both narrow numbers, so their difference is small too.
        flags = Flag.NSW if wide is self.phi else 0
        return builder.binary(Op.ADD, wide, self.expander.expand(rest, self.type), flags)

    def _widen_test(self, test: Instruction) -> None:
        reading = (
            self.reading if is_equality_predicate(test.predicate) else reading_of(test.predicate)
        )
        sides: list[Recurrence] = []
        for operand in test.operands:
            found = self.values.of(operand, reading)
            if found is None or self._multiple(found) is None:
                return
            sides.append(found)
        left, right = [self._rebuild(side, old, test) for side, old in zip(sides, test.operands)]
        test.replace_all_uses_with(Builder(test).compare(test.predicate, left, right))
