"""Replaces the stores of a loop that fills or copies an array by memset, memcpy or memmove.

It also counts the loops of `transform.bit_loops`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.memory import read_bytes
from imugi.analysis.loops.bodies import is_reducible, never_leaves_midway
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev import LoopEvolution
from imugi.analysis.loops.scev.sums import Recurrence, Sum
from imugi.analysis.machine_costs import MachineCosts
from imugi.analysis.memory.effects import may_read_memory, may_write_memory
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.analysis.memory.queries import UNKNOWN_SIZE, AliasAnalysis, AliasResult, Location
from imugi.analysis.remarks import remark
from imugi.ir.attributes import EMPTY_SET
from imugi.ir.constants import FALSE, Constant, const_int
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, VOID
from imugi.ir.value import Value
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.bit_loops import count_bit_loop
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.debug_variables import forget_contents
from imugi.transform.expand import Expander, pointer_base
from imugi.transform.loop_form import preheader_of, simple_loops
from imugi.transform.memory_calls import may_call_library

_replaced: Final = Statistic("loop-idiom", "Stores replaced by memset, memcpy or memmove")
_MAX_ACCESSES: Final = 32
_FEWEST_BYTES: Final = 17  # A loop that writes fewer, but no fixed number, is quicker than a call.


@function_pass("loop-idiom", "Replaces loops that fill or copy memory by memset and memcpy")
def recognise_idioms(function: Function) -> None:
    calls_library = may_call_library(function)
    for loop in simple_loops(function):
        if MachineCosts.of(function).counts_bits and count_bit_loop(loop):
            continue
        if not calls_library or loop.children or not is_reducible(loop):
            continue
        accesses = [i for i in loop.instructions if may_read_memory(i) or may_write_memory(i)]
        stores = [each for each in accesses if _is_candidate(each, loop)]
        if not stores or len(accesses) > _MAX_ACCESSES or not never_leaves_midway(loop):
            continue
        scev = LoopEvolution(loop)
        exit = scev.sole_exit
        for store in stores:
            if exit is not None and DominatorTree.of(function).dominates(store.block, exit.block):
                _Idiom(scev, exit.count, accesses, store).try_to_replace()


def _is_candidate(store: Instruction, loop: Loop) -> bool:
    if store.opcode != Op.STORE or not store.is_simple or store.get_metadata("nontemporal"):
        return False
    value = store.operands[0]
    if isinstance(value, Instruction) and not loop.is_invariant(value):
        return value.opcode == Op.LOAD and value.is_simple and value.use_count == 1
    return value.type is I8 or value.is_constant


@final
class _Idiom:
    def __init__(
        self, scev: LoopEvolution, count: Sum, accesses: list[Instruction], store: Instruction
    ) -> None:
        self.scev = scev
        self.count = count
        self.accesses = accesses
        self.store = store
        self.aliases = AliasAnalysis(store.function)
        self.layout = self.aliases.layout
        self.size = self.aliases.location(store).size

    def try_to_replace(self) -> None:
        value = self.store.operands[0]
        type = value.type
        if not has_fixed_size(type) or self.layout.size_in_bits(type) != 8 * self.size:
            return
        if type.scalar.address_space or type.is_aggregate:
            return
        target = self._sweep(self.store)
        most = self.scev.most_back_edges or 0
        is_short = not self.count.is_constant and (most + 1) * self.size < _FEWEST_BYTES
        if target is None or is_short:
            return
        if isinstance(value, Instruction) and not self.scev.loop.is_invariant(value):
            self._copy(value, target)
            return
        byte = self._byte_of(value)
        if byte is not None and not self._is_disturbed(self.store, target, None):
            self._replace("memset", target, byte)

    def _byte_of(self, value: Value) -> Value | None:
        if value.type is I8:
            return value
        assert isinstance(value, Constant)
        data = read_bytes(value, 0, self.size, self.layout)
        return const_int(I8, data[0]) if data and data.count(data[0]) == len(data) else None

    def _sweep(self, access: Instruction) -> Recurrence | None:
        """Its address, if each iteration's element adjoins the last."""
        pointer = access.operands[-1]
        found = None if pointer.type.address_space else self.scev.values.of(pointer)
        if found is None or not found.step.is_constant or abs(found.step.constant) != self.size:
            return None
        return found

    def _copy(self, load: Instruction, target: Recurrence) -> None:
        source = self._sweep(load)
        if source is None or source.step != target.step:
            return
        if self._is_disturbed(self.store, target, load) or self._is_disturbed(load, source, None):
            return
        name = "memcpy"
        if (
            self.aliases.alias(self._extent(load, source), self._extent(self.store, target))
            != AliasResult.NO
        ):
            # Overlap does no harm if each element is read before it is overwritten.
            lead = source.start.minus(target.start)
            if not lead.is_constant or lead.constant * target.step.constant <= 0:
                return
            name = "memmove"
        self._replace(name, target, source)

    def _extent(self, access: Instruction, address: Recurrence) -> Location:
        base = pointer_base(address.start)
        return Location(base, UNKNOWN_SIZE, self.layout, access.get_metadata("tbaa"))

    def _is_disturbed(
        self, access: Instruction, address: Recurrence, partner: Instruction | None
    ) -> bool:
        """Does the order of this access and the rest of the loop matter?"""
        extent = self._extent(access, address)
        for other in self.accesses:
            if other.parent is None or other is self.store or other is partner:
                continue
            if self.aliases.may_modify(other, extent):
                return True
            if access is self.store and self.aliases.may_read(other, extent):
                return True
        return False

    def _replace(self, name: str, target: Recurrence, source: Recurrence | Value) -> None:
        store = self.store
        pointer = store.operands[1].type
        index = self.layout.index_type(pointer)
        expander = Expander(preheader_of(self.scev.loop).terminator)
        expander.builder.location = store.location
        arguments = [expander.expand(self._lowest(target), pointer)]
        alignments = [store.alignment]
        if isinstance(source, Recurrence):
            load = store.operands[0]
            assert isinstance(load, Instruction)
            alignments.append(load.alignment)
            source = expander.expand(self._lowest(source), pointer)
        arguments += [source, expander.expand(self.count.offset(1).scaled(self.size), index), FALSE]
        overloads = [*[pointer for _ in alignments], index]
        call = expander.builder.intrinsic(name, overloads, VOID, arguments)
        for position, alignment in enumerate(alignments):
            aligned = EMPTY_SET.adding("align", str(min(alignment, self.size & -self.size)))
            call.attributes = call.attributes.with_parameter(position, aligned)
        remark("loop-idiom", store, f"replaced by {name} before the loop")
        forget_contents(store)
        erase_with_operands(store)
        _replaced.add()

    def _lowest(self, address: Recurrence) -> Sum:
        return address.start if address.step.constant > 0 else address.at(self.count)
