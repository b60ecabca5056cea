"""Which variables should lie side by side, so that one address in a register reaches them all.

Variables that a function uses together are a family, and so on through all functions. Each family
has one section, even with `-fdata-sections`. That seldom keeps a variable that the linker would
have dropped, as it would keep or drop them together with that function.
"""

from __future__ import annotations

from typing import Final

from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.module import Module
from imugi.ir.opcodes import Op

_LARGEST: Final = 1024


def variable_families(module: Module, functions: list[Function]) -> dict[GlobalVariable, int]:
    """The number of each one's family. Those used most for their size come first."""
    families: dict[GlobalVariable, list[GlobalVariable]] = {}
    density: dict[GlobalVariable, float] = {}
    for function in functions:
        function.load()
        used: dict[GlobalVariable, None] = {}
        for instruction in function.instructions:
            for operand in instruction.operands:
                value = operand.operands[0] if operand.opcode == Op.EXPRESSION else operand
                if isinstance(value, GlobalVariable) and value.is_exact and not value.is_read_only:
                    size = module.layout.size_of(value.value_type)
                    if 0 < size <= _LARGEST:
                        used[value] = None
                        density[value] = density.get(value, 0.0) + 1 / size
        own = [families.setdefault(each, [each]) for each in used]
        largest = max(own, key=len, default=[])
        for each in used:
            if families[each] is not largest:
                others = families[each]
                largest += others
                families.update(dict.fromkeys(others, largest))
    numbers = {each: index for index, each in enumerate(families)}
    members = [each for each in families if len(families[each]) > 1]
    members.sort(key=lambda each: -density[each])
    return {each: numbers[families[each][0]] for each in members}
