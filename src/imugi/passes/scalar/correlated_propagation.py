"""Uses the range of each operand where it is used to decide or cheapen an instruction.

No rewrite here changes the value of anything, so all are chosen first, on the function as it came,
while the analysis can reuse its answers, and are then made together.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.known_bits import (
    KnownBits,
    constant_at_use,
    decide_comparison,
    known_bits,
    may_be_guarded,
    never_overflows,
)
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.remarks import remark
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE, ConstantInt, const_ints
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import PICKS_FIRST, Flag, Is, Op, Pred
from imugi.ir.types import int_type
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.bits import is_power_of_two
from imugi.support.statistics import Statistic
from imugi.transform.cfg import fold_terminator
from imugi.transform.dead_code import erase_if_dead

_NAME: Final = "correlated-propagation"
_DECIDED: Final = Statistic(_NAME, "Instructions and operands decided")
_CHEAPENED: Final = Statistic(_NAME, "Instructions made unsigned or narrow")
_CASES: Final = Statistic(_NAME, "Switch cases removed")

_UNSIGNED: Final = {Op.SDIV: Op.UDIV, Op.SREM: Op.UREM, Op.ASHR: Op.LSHR, Op.SEXT: Op.ZEXT}
_DIVISION_WIDTHS: Final = (32, 64)


@final
class _Plan:
    def __init__(self) -> None:
        self.operands: list[tuple[Instruction, int, Value]] = []
        self.flags: list[tuple[Instruction, int]] = []
        self.constants: list[tuple[Instruction, Value]] = []
        self.picks: list[tuple[Instruction, int]] = []  # It equals the operand at this index.
        self.variants: list[tuple[Instruction, int, int]] = []  # Another opcode and width.
        self.switches: list[tuple[Instruction, KnownBits]] = []


@function_pass(_NAME, "Simplify with the ranges that conditions imply")
def propagate_correlated(function: Function) -> None:
    plan = _Plan()
    blocks = DominatorTree.of(function).reverse_postorder
    for block in blocks:
        for instruction in block.instructions:
            _examine(instruction, plan)
    _apply(plan)
    for switch, selector in plan.switches:
        _prune_cases(switch, selector)
    for block in blocks:
        last = block.terminator
        if last.operands and last.operands[0].opcode == Op.INT:
            fold_terminator(block)


def _examine(instruction: Instruction, plan: _Plan) -> None:
    if instruction.type.scalar.is_int and instruction.use_count and not instruction.is_call:
        known = known_bits(instruction, instruction)
        if known.is_constant:
            plan.constants.append((instruction, const_ints(instruction.type, known.smin)))
            return
    if instruction.opcode == Op.PHI:
        return
    for index, operand in enumerate(instruction.operands):
        if operand.type.is_int and may_be_guarded(operand, instruction):
            constant = constant_at_use(instruction, index)
            if constant is not None:
                plan.operands.append((instruction, index, constant))
    if instruction.opcode == Op.SWITCH:
        selector = known_bits(instruction.operands[0], instruction)
        if not selector.is_unknown and not selector.is_constant:
            plan.switches.append((instruction, selector))
    elif instruction.type.scalar.is_int:
        index = _equal_operand(instruction)
        if index >= 0:
            plan.picks.append((instruction, index))
        elif instruction.opcode in _UNSIGNED or instruction.opcode in (Op.UDIV, Op.UREM):
            _choose_variant(instruction, plan)
        else:
            _infer_flags(instruction, plan)


def _equal_operand(instruction: Instruction) -> int:
    """The index of an operand that is always the result, or -1."""
    opcode = instruction.opcode
    operands = instruction.operands
    if opcode == Op.AND:
        bits = known_bits(operands[1], instruction).ones
        return 0 if bits and bits | known_bits(operands[0], instruction).zeros == -1 else -1
    if opcode == Op.UREM:
        return 0 if decide_comparison(Pred.ULT, operands[0], operands[1], instruction) else -1
    if opcode == Op.SELECT:
        condition = constant_at_use(instruction, 0)
        return -1 if not isinstance(condition, ConstantInt) else 1 if condition is TRUE else 2
    name = instruction.intrinsic
    if name == "abs":
        return 0 if known_bits(operands[0], instruction).smin >= 0 else -1
    if name in PICKS_FIRST:
        first = decide_comparison(PICKS_FIRST[name], operands[0], operands[1], instruction)
        return -1 if first is None else 0 if first else 1
    return -1


def _choose_variant(instruction: Instruction, plan: _Plan) -> None:
    opcode = instruction.opcode
    width = instruction.type.scalar.width
    left = known_bits(instruction.operands[0], instruction)
    is_division = Is.DIVISION[opcode]
    right = known_bits(instruction.operands[1], instruction) if is_division else left
    if left.smin >= 0 and right.smin >= 0:
        opcode = _UNSIGNED.get(opcode, opcode)
    if is_division and not (right.is_constant and is_power_of_two(right.umin)):
        if opcode == Op.UDIV or opcode == Op.UREM:
            needed = max(left.umax, right.umax).bit_length()
        else:  # The dividend must not be the least value of the narrow type.
            needed = max(max(left.smax, -left.smin), max(right.smax, ~right.smin)).bit_length() + 1
        width = min([width, *[narrow for narrow in _DIVISION_WIDTHS if narrow >= needed]])
    if opcode != instruction.opcode or width != instruction.type.scalar.width:
        plan.variants.append((instruction, opcode, width))


def _infer_flags(instruction: Instruction, plan: _Plan) -> None:
    opcode = instruction.opcode
    operands = instruction.operands
    flags = instruction.flags
    if opcode == Op.ZEXT:
        if not flags and known_bits(operands[0], instruction).smin >= 0:
            flags |= Flag.NNEG
    elif Is.RING_OPERATOR[opcode] or opcode == Op.SHL:
        for flag in (Flag.NUW, Flag.NSW):
            signed = flag == Flag.NSW
            if not flags & flag:
                if never_overflows(opcode, signed, operands[0], operands[1], instruction):
                    flags |= flag
    if flags != instruction.flags:
        plan.flags.append((instruction, flags))


def _apply(plan: _Plan) -> None:
    replaced: list[Value] = []
    for instruction, index, constant in plan.operands:
        replaced.append(instruction.operands[index])
        instruction.set_operand(index, constant)
    for instruction, flags in plan.flags:
        instruction.set_flags(flags)
    for instruction, constant in plan.constants:
        remark(_NAME, instruction, "it has one value here")
        instruction.replace_all_uses_with(constant)
        replaced.append(instruction)
    for instruction, index in plan.picks:
        remark(_NAME, instruction, "it equals an operand here")
        instruction.replace_all_uses_with(instruction.operands[index])
        replaced.append(instruction)
    _DECIDED.add(len(replaced))
    _CHEAPENED.add(len(plan.variants))
    for instruction, opcode, width in plan.variants:
        instruction.replace_and_erase(_variant(instruction, opcode, width))
    for value in replaced:
        erase_if_dead(value)


def _variant(instruction: Instruction, opcode: int, width: int) -> Value:
    builder = Builder(instruction)
    type = instruction.type
    if opcode == Op.ZEXT:
        made: Value = builder.cast(opcode, instruction.operands[0], type, Flag.NNEG)
    else:
        narrow = type.with_scalar(int_type(width))
        left = builder.resize(instruction.operands[0], narrow)
        right = builder.resize(instruction.operands[1], narrow)
        result = builder.binary(opcode, left, right, instruction.flags)
        made = builder.resize(result, type, opcode == Op.SDIV or opcode == Op.SREM)
    made.name = instruction.name
    return made


def _prune_cases(switch: Instruction, selector: KnownBits) -> None:
    """Removes the cases that cannot match, and a default that cannot be reached."""
    block = switch.block
    operands: list[Value] = switch.operands[:1]
    targets: list[Block] = switch.blocks[:1]
    dropped: list[Block] = []
    for index in range(1, len(switch.operands)):
        key = switch.operands[index]
        if isinstance(key, ConstantInt) and not selector.contains(key.signed):
            dropped.append(switch.blocks[index])
        else:
            operands.append(key)
            targets.append(switch.blocks[index])
    is_covered = len(operands) - 1 >= _most_values(selector)
    if is_covered and targets[0].first_non_phi.opcode != Op.UNREACHABLE:
        dropped.append(targets[0])
        targets[0] = block.function.add_block("default.unreachable", block)
        Builder(targets[0]).unreachable()
    if not dropped:
        return
    _CASES.add(len(dropped))
    for target in dropped:
        target.remove_incoming(block)
    switch.set_operands(operands, targets)
    switch.set_metadata("prof", None)
    fold_terminator(block)


def _most_values(known: KnownBits) -> int:
    by_bits = 1 << (~(known.zeros | known.ones) & ((1 << known.width) - 1)).bit_count()
    return min(by_bits, min(known.smax - known.smin, known.umax - known.umin) + 1)
