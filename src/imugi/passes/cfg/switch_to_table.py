"""Replaces a switch that only chooses constants by arithmetic, a bit mask or a table.

Each case may pass through one empty block on its way to the block whose phis take the constants.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.global_uses import add_globals_in
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_aggregate, const_int, is_undefined
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import I1, array_type, int_type
from imugi.ir.value import Value
from imugi.passes.registry import module_pass
from imugi.support.bits import mask
from imugi.support.statistics import Statistic
from imugi.transform.cfg import remove_unreachable_blocks
from imugi.transform.tables import add_table, may_read_tables

_REPLACED: Final = Statistic("switch-to-table", "Switches made lookups")
_FEWEST_CASES: Final = 3
_LEAST_DENSITY: Final = 40  # In percent.
_MOST_RESULTS: Final = 8


@module_pass("switch-to-table", "Turns switches that choose constants into lookups.")
def switches_to_tables(module: Module) -> None:
    for function in module.definitions:
        if function.has_attribute("optnone") or not may_read_tables(function):
            continue
        edits = function.edits
        for block in function.blocks:
            switch = block.terminator
            if switch.opcode == Op.SWITCH and len(switch.operands) > _FEWEST_CASES:
                lookup = _Lookup(switch)
                if lookup.is_possible():
                    _REPLACED.add()
                    lookup.build()
        if function.edits != edits:
            remove_unreachable_blocks(function)


def _forwarded(block: Block) -> Block:
    """Where the block leads if it is empty; else itself."""
    last = block.terminator
    is_empty = block.first is last and last.opcode == Op.BR and not last.operands
    return last.blocks[0] if is_empty else block


def _fits_in_table(value: Value) -> bool:
    type = value.type
    if not value.is_constant or not (type.is_int or type.is_float or type.is_pointer):
        return False
    symbols: list[Global] = []
    add_globals_in(value, symbols)
    is_plain = value.opcode != Op.EXPRESSION or type.is_pointer
    return is_plain and not any([each.thread_local or each.dll_storage for each in symbols])


@final
class _Lookup:
    def __init__(self, switch: Instruction) -> None:
        self._switch = switch
        self._module = switch.function.module
        self._register = int_type(self._module.layout.pointer_width())
        self._join = _forwarded(switch.blocks[1])
        self._phis = self._join.phis
        self._keys = [key.signed for key in switch.operands[1:] if isinstance(key, ConstantInt)]
        self._low = min(self._keys)
        self._size = max(self._keys) - self._low + 1
        self._default: list[Value] | None = None
        self._rows: list[list[Value] | None] = []

    def is_possible(self) -> bool:
        switch = self._switch
        if not 0 < len(self._phis) <= _MOST_RESULTS or self._join is switch.block:
            return False
        if switch.operands[0].type.width > self._register.width:
            return False
        if (
            self._size > self._register.width
            and len(self._keys) * 100 < self._size * _LEAST_DENSITY
        ):
            return False
        self._default = self._results(switch.blocks[0])
        self._rows = [self._default] * self._size
        for key, target in zip(self._keys, switch.blocks[1:], strict=True):
            row = self._rows[key - self._low] = self._results(target)
            if row is None:
                return False
        if len(self._keys) * 100 < self._size * _LEAST_DENSITY:
            if not all(self._fits_in_register(phi) for phi in self._phis):
                return False
        needs_mask = self._default is None and len(self._keys) < self._size
        return not needs_mask or self._is_exhaustive() or self._size <= self._register.width

    def _results(self, target: Block) -> list[Value] | None:
        """What the phis take when the switch goes to `target`, if those are all constants."""
        if target is not self._join and _forwarded(target) is not self._join:
            return None
        source = self._switch.block if target is self._join else target
        results = [phi.incoming(source) for phi in self._phis]
        return results if all([_fits_in_table(result) for result in results]) else None

    def _is_exhaustive(self) -> bool:
        return self._switch.blocks[0].first_non_phi.opcode == Op.UNREACHABLE

    def _fits_in_register(self, phi: Instruction) -> bool:
        return phi.type.is_int and phi.type.width * self._size <= self._register.width

    def build(self) -> None:
        switch = self._switch
        home = switch.block
        default = switch.blocks[0]
        inputs = [(phi, phi.incoming(home)) for phi in default.phis]
        builder = Builder(switch)
        index = switch.operands[0]
        if self._low:
            index = builder.binary(Op.SUB, index, const_int(index.type, self._low))
        checks = not self._is_exhaustive()
        for target in switch.blocks:
            target.remove_incoming(home)
        switch.erase()
        builder.before = None
        if checks and self._size <= mask(index.type.width):
            bound = const_int(index.type, self._size)
            self._guard(builder, builder.compare(Pred.ULT, index, bound), default, inputs)
        index = builder.resize(index, self._register)
        if checks and None in self._rows:
            bits = sum([1 << place for place, row in enumerate(self._rows) if row is not None])
            shifted = builder.binary(Op.LSHR, const_int(self._register, bits), index)
            self._guard(builder, builder.cast(Op.TRUNC, shifted, I1), default, inputs)
        for column, phi in enumerate(self._phis):
            phi.add_incoming(self._look_up(builder, index, column), builder.block)
        builder.jump(self._join)

    def _guard(
        self, builder: Builder, test: Value, default: Block, inputs: list[tuple[Instruction, Value]]
    ) -> None:
        """Leaves for the default unless `test` holds."""
        block = builder.block
        following = block.function.add_block("switch.lookup", block)
        builder.branch(test, following, default)
        for phi, value in inputs:
            phi.add_incoming(value, block)
        builder.block = following

    def _look_up(self, builder: Builder, index: Value, column: int) -> Value:
        phi = self._phis[column]
        present = [row[column] for row in self._rows if row is not None]
        filler = next((value for value in present if not is_undefined(value)), present[0])
        values = [
            filler if row is None or is_undefined(row[column]) else row[column]
            for row in self._rows
        ]
        if all([value is filler for value in values]):
            return filler
        numbers = [value.unsigned for value in values if isinstance(value, ConstantInt)]
        type = phi.type
        if len(numbers) == len(values):
            step = numbers[1] - numbers[0]
            if numbers == [numbers[0] + step * n & mask(type.width) for n in range(len(numbers))]:
                scaled = builder.binary(Op.MUL, builder.resize(index, type), const_int(type, step))
                return builder.binary(Op.ADD, scaled, values[0])
            if self._fits_in_register(phi):
                bits = sum([number << n * type.width for n, number in enumerate(numbers)])
                shift = builder.binary(Op.MUL, index, const_int(index.type, type.width))
                word = builder.binary(Op.LSHR, const_int(index.type, bits), shift)
                return builder.resize(word, type)
        contents = const_aggregate(array_type(type, len(values)), values)
        table = add_table(self._module, f"switch.table.{self._join.function.name}", contents)
        return builder.load(type, builder.gep(type, table, [index], Flag.INBOUNDS))
