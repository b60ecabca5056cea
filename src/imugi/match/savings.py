"""The cycles that a match saves: those of the instructions that nothing needs any longer."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.fold.integer_operations import operation_of
from imugi.analysis.memory.addresses import Address
from imugi.analysis.memory.effects import has_side_effects
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.match.dataflow import FunctionFormulas
from imugi.match.prices import CyclePrices

_LONGEST_WALK: Final = 400
LOOP_PRICE: Final = 20.0  # For a loop that goes. Its trips are not known.
_LARGEST_IMMEDIATE: Final = 2047


@final
class Savings:
    def __init__(self, formulas: FunctionFormulas, prices: CyclePrices) -> None:
        self.formulas = formulas
        self.prices = prices
        self.frequency = BlockFrequency.of(formulas.function)
        self._prices: dict[Instruction, float] = {}

    def without(
        self, gone: list[Instruction], unused: list[Value], kept: list[Value], place: Instruction
    ) -> float:
        """If these instructions go, and these values lose a use each. In cycles at `place`."""
        here = max(self.frequency.of_block(place.block), 1e-9)
        lost: dict[Value, int] = {}
        saved = 0.0
        work = unused.copy()
        for each in gone:
            saved += self.price(each)
            work += each.operands
        for _ in range(_LONGEST_WALK):
            if not work:
                break
            value = work.pop()
            if not isinstance(value, Instruction) or value in kept:
                continue
            lost[value] = lost.get(value, 0) + 1
            if lost[value] == value.use_count and not has_side_effects(value):
                saved += self.price(value) * min(self.frequency.of_block(value.block) / here, 1.0)
                work += value.operands
        return saved

    def price(self, instruction: Instruction) -> float:
        price = self._prices.get(instruction)
        if price is None:
            price = self._prices[instruction] = self._price(instruction)
        return price

    def _price(self, instruction: Instruction) -> float:
        prices = self.prices
        opcode = instruction.opcode
        operands = instruction.operands
        if opcode == Op.PHI:
            return self._of_branches(instruction)
        if opcode == Op.LOAD:
            is_table = Address(operands[0], self.formulas.layout).base.is_constant
            return prices.of_operation("load32") + 0.5 * is_table
        if opcode == Op.GETELEMENTPTR:
            terms = Address(instruction, self.formulas.layout).terms
            is_variable = not all([each.is_constant for each in operands[1:]])
            return 1.0 + (terms[-1].factor != 1) if terms and is_variable else 0.0
        if opcode == Op.ZEXT or opcode == Op.SEXT:
            return self.of_extension(operands[0], operands[0].type.width, opcode == Op.SEXT)
        name = operation_of(instruction)
        if not name or opcode == Op.TRUNC:
            return 0.0 if Is.COMPUTATION[opcode] else 1.0
        price = 0.5 if opcode == Op.ICMP else prices.of_operation(name)  # A branch compares too.
        if name in ("fshl", "fshr") and operands[0] is operands[1]:
            price = prices.of_operation("rotl")
        last = operands[-1]
        if isinstance(last, ConstantInt):
            if opcode == Op.MUL or Is.DIVISION[opcode]:
                price = min(price, 1.0 if last.signed.bit_count() == 1 else 2 + 2 * (name != "mul"))
            price += 0.5 * (abs(last.signed) > _LARGEST_IMMEDIATE)
        return price * (2 if instruction.type.width > self.formulas.pointer_width else 1)

    def of_extension(self, value: Value, bits: int, is_signed: bool) -> float:
        """Loads and callers extend for nothing, as do RV64's operations on 32 bits."""
        if value.opcode in (Op.LOAD, Op.ARGUMENT) or bits == 1 or bits >= self.formulas.width:
            return 0.0
        if bits == 32:
            return 0.0 if is_signed else 1.5
        return self.prices.of_operation("sext8") if is_signed else 1.0

    def _of_branches(self, phi: Instruction) -> float:
        """They go only if they decide nothing else."""
        blocks = self.formulas.regions.get(phi, [])
        if len(phi.block.phis) > 1:
            return 0.0
        here = max(self.frequency.of_block(phi.block), 1e-9)
        price = 0.0
        for at, block in enumerate(blocks):
            if any([each not in blocks and each is not phi.block for each in block.succs]):
                return 0.0
            if at and any([has_side_effects(each) for each in block.instructions]):
                return 0.0
            if len(block.succs) > 1:
                price += (self.prices.branch + 1) * min(self.frequency.of_block(block) / here, 1.0)
        return price
