"""Replaces a loop that computes a CRC bit by bit with a look-up in a table.

The loop is run on symbolic bits. If its trips are fixed and its result is linear, that
result is a matrix over the bits of its inputs. A CRC's matrix shifts the state, apart from eight
columns, which the data shares. Those eight span the table. The look-up is put in the header:
`licm` then hoists it, and `loop-deletion` removes the loop.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.linear_bits import Bits, apply, as_constant, column, constant_bits, select
from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.loops.bodies import is_used_outside
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.remarks import remark
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import Constant, ConstantInt, const_aggregate, const_int
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Is, Op
from imugi.ir.types import I8, array_type
from imugi.ir.value import Value
from imugi.passes.registry import module_pass
from imugi.support.statistics import Statistic
from imugi.transform.tables import add_table, may_read_tables

_replaced: Final = Statistic("crc-to-table", "Loops replaced by tables")
_MAX_BLOCKS: Final = 5
_MAX_SIZE: Final = 32
_MAX_STEPS: Final = 32
_INDEX_BITS: Final = 8


@module_pass("crc-to-table", "Replaces loops that compute a CRC bit by bit with tables")
def tabulate_crcs(module: Module) -> None:
    tables: dict[Constant, GlobalVariable] = {}
    for function in module.definitions:
        if function.has_attribute("optsize") or function.has_attribute("optnone"):
            continue
        if not may_read_tables(function):
            continue
        for loop in LoopInfo.of(function).outermost_first if _may_have_crc(function) else []:
            is_small = len(loop.nest) <= _MAX_BLOCKS and len(loop.blocks) <= _MAX_BLOCKS
            if is_small and len(loop.instructions) <= _MAX_SIZE:
                _tabulate(loop, tables)


def _may_have_crc(function: Function) -> bool:
    for block in function.blocks:
        for phi in block.phis:
            for value in phi.operands:
                if Is.INTEGER_CAST[value.opcode]:
                    source = value.operands[0]
                    if source.opcode in (Op.SELECT, Op.ICMP, Op.PHI, Op.LOAD):
                        value = source
                if value.opcode in (Op.XOR, Op.SELECT, Op.TRUNC, Op.OR, Op.AND):
                    return True
    return False


@final
class _SymbolicRun:
    """One run of a loop from entry to exit."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.values: dict[Value, Bits] = {}
        self.inputs: dict[Value, int] = {}  # The member of the sets that each one's bit 0 is.
        self._members = 1

    def bits(self, value: Value) -> Bits:
        width = value.type.width
        if isinstance(value, ConstantInt):
            return constant_bits(value.signed, width)
        if value not in self.values:
            self.inputs[value] = self._members
            self.values[value] = [1 << self._members + each for each in range(width)]
            self._members += width
        return self.values[value]

    def reaches_exit(self, source: Block) -> bool:
        """After enough steps for a table to pay."""
        block = self.loop.header
        self.values.update(self._inputs(source, block))
        for step in range(1, _MAX_STEPS):
            if not self._execute(block):
                return False
            branch = block.terminator
            taken = as_constant(self.bits(branch.operands[0])) if branch.operands else 1
            target = self._take_both(branch) if taken is None else branch.blocks[1 - taken]
            if target is None or not self.loop.contains(target):
                return taken is not None and step >= _INDEX_BITS
            if taken is not None:
                self.values.update(self._inputs(block, target))
            block = target
        return False

    def _inputs(self, source: Block, block: Block) -> dict[Value, Bits]:
        return {phi: self.bits(phi.incoming(source)) for phi in block.phis}

    def _take_both(self, branch: Instruction) -> Block | None:
        """Runs the two sides of an `if`, and returns the block where they join."""
        ends: list[tuple[Block, Block]] = []
        for side in branch.blocks:
            if not self.loop.contains(side):
                return None
            if len(side.preds) > 1:
                ends.append((branch.block, side))
            elif len(side.succs) == 1 and not side.phis and self._execute(side):
                ends.append((side, side.succs[0]))
        if len(ends) != 2 or ends[0][1] is not ends[1][1]:
            return None
        condition = self.bits(branch.operands[0])
        if_true, if_false = [self._inputs(*end) for end in ends]
        for phi in if_true:
            chosen = select(condition, if_true[phi], if_false[phi])
            if chosen is None:
                return None
            self.values[phi] = chosen
        return ends[0][1]

    def _execute(self, block: Block) -> bool:
        for instruction in block.instructions[len(block.phis) : -1]:
            result = self._evaluate(instruction)
            if result is None:
                return False
            self.values[instruction] = result
        return True

    def _evaluate(self, instruction: Instruction) -> Bits | None:
        operands = [self.bits(operand) for operand in instruction.operands]
        constants: list[Value] = [
            const_int(operand.type, number)
            for operand, bits in zip(instruction.operands, operands)
            if (number := as_constant(bits)) is not None
        ]
        if len(constants) < len(operands):
            return apply(instruction, operands)
        folded = fold_instruction(instruction, constants, instruction.function.module.layout)
        return self.bits(folded) if isinstance(folded, ConstantInt) else None


def _is_plain(instruction: Instruction) -> bool:
    if not all(each.type.is_int and each.type.width <= 64 for each in instruction.operands):
        return False
    if instruction.opcode == Op.BR:
        return True
    is_small = instruction.type.is_int and instruction.type.width <= 64
    return is_small and Is.PURE[instruction.opcode]


def _tabulate(loop: Loop, tables: dict[Constant, GlobalVariable]) -> None:
    instructions = loop.instructions
    entries = [block for block in loop.header.preds if not loop.contains(block)]
    if len(entries) != 1 or not all(_is_plain(each) for each in instructions):
        return
    results = [each for each in instructions if is_used_outside(each, loop)]
    run = _SymbolicRun(loop)
    if len(results) != 1 or len(loop.exiting_blocks) != 1 or not run.reaches_exit(entries[0]):
        return
    result = results[0]
    bits = run.bits(result)
    columns = {
        value: [column(bits, first + each) for each in range(value.type.width)]
        for value, first in run.inputs.items()
    }
    columns = {value: found for value, found in columns.items() if any(found)}
    if result.type.width not in (8, 16, 32, 64) or not 0 < len(columns) <= 2:
        return
    for found in columns.values():
        for offset in range(0, len(found) - _INDEX_BITS + 1, _INDEX_BITS):
            span = found[offset : offset + _INDEX_BITS]
            parts = [_CrcInput(value, own, span) for value, own in columns.items()]
            if all(span) and all(part.fits for part in parts):
                table = _table_for(result, span, column(bits, 0), tables)
                _replace(result, loop, parts, table)
                return


@final
class _CrcInput:
    """One input: a byte of it goes into the index, and its bits under `mask` are shifted."""

    def __init__(self, value: Value, columns: list[int], span: list[int]) -> None:
        self.value = value
        starts = [at for at in range(len(columns)) if columns[at : at + _INDEX_BITS] == span]
        self.offset = starts[0] if starts else -1
        self.mask = 0
        self.shift = 0
        self.fits = bool(starts)
        for position, image in enumerate(columns):
            if image and not self.offset <= position < self.offset + _INDEX_BITS:
                if not self.mask:
                    self.shift = image.bit_length() - 1 - position
                self.mask |= 1 << position
                target = position + self.shift
                self.fits = self.fits and target >= 0 and image == 1 << target


def _table_for(
    result: Instruction, span: list[int], constant: int, tables: dict[Constant, GlobalVariable]
) -> GlobalVariable:
    entries = [constant]
    for image in span:
        entries += [entry ^ image for entry in entries]
    type = array_type(result.type, len(entries))
    contents = const_aggregate(type, [const_int(result.type, entry) for entry in entries])
    if contents not in tables:
        tables[contents] = add_table(result.function.module, "crc.table", contents)
    return tables[contents]


def _replace(
    result: Instruction, loop: Loop, parts: list[_CrcInput], table: GlobalVariable
) -> None:
    remark("crc-to-table", result, "computed from a table")
    users = [user for user in result.users if not loop.contains(user.block)]
    builder = Builder(loop.header.first_non_phi)
    index: Value = const_int(I8, 0)
    rest: Value = const_int(result.type, 0)
    for part in parts:
        value = part.value
        byte = builder.binary(Op.LSHR, value, const_int(value.type, part.offset))
        index = builder.binary(Op.XOR, builder.resize(byte, I8), index)
        kept = builder.binary(Op.AND, value, const_int(value.type, part.mask))
        low = builder.binary(Op.LSHR, kept, const_int(value.type, max(-part.shift, 0)))
        amount = const_int(result.type, max(part.shift, 0))
        rest = builder.binary(
            Op.XOR, builder.binary(Op.SHL, builder.resize(low, result.type), amount), rest
        )
    # Poison may come out of the loop, but must not go into an address.
    position = builder.resize(builder.freeze(index), table.module.layout.index_type(table.type))
    entry = builder.load(result.type, builder.gep(result.type, table, [position], Flag.INBOUNDS))
    total = builder.binary(Op.XOR, entry, rest)
    for user in users:
        user.replace_operand(result, total)
    _replaced.add()
