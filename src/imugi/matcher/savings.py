"""What each of a function's instructions costs, and so what a match saves if it goes."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.fold.integer_operations import operation_of
from imugi.analysis.memory.addresses import Address
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.matcher.dataflow import FunctionFormulas
from imugi.matcher.prices import CyclePrices
from imugi.matcher.search import ProgramCone

_LARGEST_IMMEDIATE: Final = 2047


@final
class Savings:
    def __init__(self, formulas: FunctionFormulas, prices: CyclePrices) -> None:
        self.formulas = formulas
        self.prices = prices
        self._prices: dict[Instruction, float] = {}

    def usual_weights(self) -> list[float]:
        """How much each block counts, by its id."""
        function = self.formulas.function
        weights = [1.0] * function.block_limit
        for block in [] if self.prices.counts_size else function.blocks:
            weights[block.id] = max(BlockFrequency.of(function).of_block(block), 1e-9)
        return weights

    def is_trifling(self, cone: ProgramCone) -> bool:
        """Is it one cheap operation, on leaves or on one step that others need too? Most are."""
        place = cone.place
        if cone.terms or cone.stores is not None or place.opcode == Op.PHI:
            return False
        for each in place.operands:
            if self._is_inside(each, cone):
                if each.use_count <= place.operands.count(each):
                    return False
                if any([self._is_inside(operand, cone) for operand in each.operands]):
                    return False
        return self.price(place) <= self.prices.step

    def _is_inside(self, value: Value, cone: ProgramCone) -> bool:
        if not isinstance(value, Instruction):
            return False
        return self.formulas.formulas.get(value) not in cone.cut.leaves

    def price(self, instruction: Instruction) -> float:
        price = self._prices.get(instruction)
        if price is None:
            price = self._prices[instruction] = self._price(instruction)
        return price

    def _price(self, instruction: Instruction) -> float:
        prices = self.prices
        step = prices.step
        opcode = instruction.opcode
        operands = instruction.operands
        if opcode == Op.PHI:
            return 0.0
        if Is.BRANCH[opcode]:
            return (prices.branch + step) * (len(instruction.blocks) - 1)
        if opcode == Op.LOAD:
            is_table = Address(operands[0], self.formulas.layout).base.is_constant
            return prices.of_operation("load32") + 0.5 * step * is_table
        if opcode == Op.GETELEMENTPTR:
            terms = Address(instruction, self.formulas.layout).terms
            is_variable = not all([each.is_constant for each in operands[1:]])
            return step * (1 + (terms[-1].factor != 1)) if terms and is_variable else 0.0
        if opcode == Op.ZEXT or opcode == Op.SEXT:
            return self.of_extension(operands[0], operands[0].type.width, opcode == Op.SEXT)
        name = operation_of(instruction)
        if not name or opcode == Op.TRUNC:
            return 0.0 if Is.COMPUTATION[opcode] else step
        price = step / 2 if opcode == Op.ICMP else prices.of_operation(name)  # Branches compare.
        if name in ("fshl", "fshr") and operands[0] is operands[1]:
            price = prices.of_operation("rotl")
        last = operands[-1]
        if isinstance(last, ConstantInt):
            if opcode == Op.MUL or Is.DIVISION[opcode]:
                steps = 1 if last.signed.bit_count() == 1 else 2 if name == "mul" else 4
                price = min(price, steps * step)
            price += 0.5 * step * (abs(last.signed) > _LARGEST_IMMEDIATE)
        return price * (2 if instruction.type.width > self.formulas.pointer_width else 1)

    def of_extension(self, value: Value, bits: int, is_signed: bool) -> float:
        """Loads and callers extend for nothing, as do RV64's operations on 32 bits."""
        if value.opcode in (Op.LOAD, Op.ARGUMENT) or bits == 1 or bits >= self.formulas.width:
            return 0.0
        if bits == 32:
            return 0.0 if is_signed else 1.5
        return self.prices.of_operation("sext8") if is_signed else self.prices.step
