"""The program's functions as instruction selection will see them, and how often each block runs.

Loops over bytes and halves are unrolled here as if some instruction wanted their lanes, so that
such an instruction can be found. Then a copy of the program is given a counter in each block.
"""

from __future__ import annotations

from dataclasses import dataclass

from imugi.analysis.machine_costs import MachineCosts
from imugi.codegen.isel.prepare import prepare
from imugi.discover.workload import Measurement, Workload
from imugi.driver.files import parse_module
from imugi.formats.bitcode.writer import write_bitcode
from imugi.hardware.meanings import XLEN
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int, const_null
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import I64, array_type
from imugi.matcher.matcher import name_results_of_loops
from imugi.matcher.unrolling import unroll_for_lanes

WORD_OF_LANES = XLEN // 8
_COLDEST = 0.001  # A function's share of the cycles, below which it is not searched.
_MOST_FUNCTIONS = 60


@dataclass
class HotFunction:
    """`weights` has, by its id, each block's runs for each cycle of the program."""

    function: Function
    weights: list[float]

    @property
    def heat(self) -> float:
        return sum(self.weights[e.id] * len(e.instructions) for e in self.function.blocks)


def hot_functions(workload: Workload, before: Measurement) -> list[HotFunction]:
    found: dict[str, list[HotFunction]] = {}
    objects = {}
    for number, source in enumerate(workload.sources):
        module = source.module()
        for function in _searchable(module):
            _prepare(function)
        bitcode = write_bitcode(module)
        module, counted = (parse_module(bitcode, source.source.path) for _ in range(2))
        name = f"__imugi_counts_{number}"
        found[name] = [HotFunction(each, [0.0] * each.block_limit) for each in _searchable(module)]
        _add_counters(counted, name)
        objects[source.source] = workload.compiled(source, counted)
    for process, cycles in zip(workload.run(objects, is_timed=False), before.cycles):
        for name, functions in found.items():
            address = process.address_of(name)
            blocks = [(each, block) for each in functions for block in each.function.blocks]
            for at, (each, block) in enumerate(blocks) if address is not None else ():
                count = process.processor.load((address or 0) + 8 * at, 8)
                each.weights[block.id] += count / cycles / len(before.cycles)
    hot = [each for functions in found.values() for each in functions if each.heat >= _COLDEST]
    return sorted(hot, key=lambda each: -each.heat)[:_MOST_FUNCTIONS]


def _searchable(module: Module) -> list[Function]:
    unmatched = ("optnone", "strictfp", "naked")
    return [each for each in module.definitions if not any(map(each.has_attribute, unmatched))]


def _prepare(function: Function) -> None:
    """As the back end does, before it matches."""
    is_small = function.has_attribute("optsize") or function.has_attribute("minsize")
    if not (is_small or function.has_labels):
        unroll_for_lanes(function, XLEN, [WORD_OF_LANES], lambda _, cut: len(cut.leaves) <= 3)
    prepare(function, True, MachineCosts.of(function), None, 0)
    if not function.has_labels:
        name_results_of_loops(function, XLEN)


def _add_counters(module: Module, name: str) -> None:
    blocks = [block for function in _searchable(module) for block in function.blocks]
    type = array_type(I64, len(blocks))
    counters = GlobalVariable(name, type, const_null(type))
    module.add(counters)
    for at, block in enumerate(blocks):
        start = block.first_non_phi
        while start.opcode == Op.ALLOCA or start.is_pad:
            start = start.next or start
        build = Builder(start)
        address = build.offset(counters, 8 * at)
        build.store(build.binary(Op.ADD, build.load(I64, address), const_int(I64, 1)), address)
