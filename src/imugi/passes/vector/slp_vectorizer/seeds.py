"""Where packing starts: at runs of adjacent stores, and at the terms of a long sum or the like."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.queries import Location
from imugi.analysis.remarks import remark
from imugi.cores.model import Core
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import const_float
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.ir.vector_limits import NO_STRAIGHT_VECTORS, VectorLimits
from imugi.passes.vector.slp_vectorizer.packs import (
    Pack,
    Packer,
    PackKind,
    as_vector_access,
    build,
    first_load,
    inputs_of,
)
from imugi.passes.vector.slp_vectorizer.prices import Prices
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_if_dead, erase_with_operands
from imugi.transform.debug_variables import forget_contents

_NAME: Final = "slp-vectorizer"
_STORES: Final = Statistic(_NAME, "Runs of stores vectorised")
_REDUCTIONS: Final = Statistic(_NAME, "Reductions vectorised")
_REDUCIBLE: Final = frozenset("add and or xor smin smax umin umax fadd".split())
_LEAST_TERMS: Final = 4
_MAX_TERMS: Final = 256
_FORBIDDING: Final = (NO_STRAIGHT_VECTORS, "noimplicitfloat", "strictfp", "interrupt")


def vectorize_blocks(function: Function, limits: VectorLimits, core: Core) -> None:
    attributes = function.attributes.function
    if any([attributes.has(each) or attributes.string(each) is not None for each in _FORBIDDING]):
        return
    seeds = _Seeds(Packer(function.entry.terminator, limits), core)
    for block in function.blocks:
        # Code that is vector code already would have to change its settings back and forth.
        if not any([each.type.holds_scalable for each in block.instructions]):
            seeds.try_stores(block)
            for each in reversed(block.instructions):
                if each.parent is not None and _is_root(each):
                    seeds.try_reduction(each)


@final
class _Seeds:
    def __init__(self, packer: Packer, core: Core) -> None:
        self.packer = packer
        self.prices = Prices(packer, core)

    def try_stores(self, block: Block) -> None:
        stores = [
            each
            for each in block.instructions
            if each.opcode == Op.STORE and self.packer.most_lanes(each.operands[0].type)
        ]
        for run in self._runs(stores, stores) if len(stores) > 1 else []:
            most = self.packer.most_lanes(run[0].operands[0].type)
            start = 0
            while start + 1 < len(run) and self.packer.budget > 0:
                counts = _lengths(min(len(run) - start, most))
                taken = next((n for n in counts if self._try_run(run[start : start + n])), 1)
                start += taken

    def _runs(
        self, items: list[Instruction], accesses: list[Instruction]
    ) -> list[list[Instruction]]:
        """The items in runs whose accesses are adjacent. A place that comes again starts anew."""
        groups: list[dict[int, Instruction]] = []
        sizes: list[int] = []
        latest: dict[object, int] = {}
        for item, access in zip(items, accesses):
            location = self.packer.aliases.location(access)
            type = access.type if access.opcode == Op.LOAD else access.operands[0].type
            key = (item.opcode, type, _array_of(location))
            offset = location.address.offset
            if key not in latest or offset in groups[latest[key]]:
                latest[key] = len(groups)
                groups.append({})
                sizes.append(location.size)
            groups[latest[key]][offset] = item
        runs: list[list[Instruction]] = []
        for group, size in zip(groups, sizes):
            previous: int | None = None
            for offset in sorted(group):
                if previous != offset - size:
                    runs.append([])
                runs[-1].append(group[offset])
                previous = offset
        return [run for run in runs if len(run) > 1]

    def _try_run(self, stores: list[Instruction]) -> bool:
        last = stores[0]
        for each in stores:
            last = each if last.comes_before(each) else last
        packer = self.packer
        packer.start(last, stores)
        root = packer.pack([each.operands[0] for each in stores])
        pointer = stores[0].operands[1]
        if not self.prices.pays([root], self.prices.access(root.type, pointer), stores):
            return False
        if not packer.is_vector_access(stores):
            return False
        remark(_NAME, last, f"vectorised {len(stores)} stores")
        builder = Builder(last)
        as_vector_access(builder.store(build(root, builder), pointer), stores)
        for each in stores:
            forget_contents(each)
            erase_with_operands(each)
        _STORES.add()
        return True

    def try_reduction(self, root: Instruction) -> None:
        most = self.packer.most_lanes(root.type)
        nodes, terms = _tree(root)
        if len(terms) < _LEAST_TERMS or not most:
            return
        items: list[Instruction] = []
        loads: list[Instruction] = []
        for term in dict.fromkeys(terms):
            load = first_load(term)
            if isinstance(term, Instruction) and load is not None:
                items.append(term)
                loads.append(load)
        runs = self._runs(items, loads)
        for count in _lengths(min(max([len(run) for run in runs], default=0), most)):
            if count < _LEAST_TERMS or self.packer.budget <= 0:
                return
            self.packer.start(root, [])
            packs = [
                self.packer.pack(list(run[start : start + count]))
                for run in runs
                for start in range(0, len(run) - count + 1, count)
            ]
            packs = [each for each in packs if each.kind != PackKind.GATHER]
            if packs and self._try_packs(root, nodes, terms.copy(), packs):
                return

    def _try_packs(
        self, root: Instruction, nodes: list[Instruction], rest: list[Value], packs: list[Pack]
    ) -> bool:
        type = packs[0].type
        for pack in packs:
            for lane in pack.lanes:
                rest.remove(lane)
        if any([each in pack.lanes for each in rest for pack in packs]):
            return False  # A term that comes twice would keep its scalar.
        cost = self.prices.reduction(type) + (len(packs) - 1) * self.prices.beats(type) + len(rest)
        if not self.prices.pays(packs, cost, nodes):
            return False
        remark(_NAME, root, f"vectorised {len(packs) * type.count} terms of a reduction")
        builder = Builder(root)
        flags = Flag.FAST if root.type.is_float else 0
        for node in nodes:
            flags &= node.flags
        lanes = _combined(root, [build(each, builder) for each in packs], flags, builder)
        name = f"vector.reduce.{_operation(root)}"
        if root.type.is_float:  # It takes a start, and -0.0 changes nothing.
            start = const_float(root.type, 1 << root.type.width - 1)
            total = builder.intrinsic(name, [type], root.type, [start, lanes])
        else:
            total = builder.intrinsic(name, [type], root.type, [lanes])
        total.set_flags(flags)
        root.replace_all_uses_with(_combined(root, [*rest, total], flags, builder))
        erase_if_dead(root)
        _REDUCTIONS.add()
        return True


def _array_of(location: Location) -> object:
    """Equal for two places that are a constant apart."""
    address = location.address
    return address.base, frozenset([(e.value, e.is_signed, e.factor) for e in address.terms])


def _lengths(most: int) -> list[int]:
    """The numbers of lanes to try: all that there are, and then each power of two below."""
    powers = [1 << shift for shift in range(max(most - 1, 1).bit_length() - 1, 0, -1)]
    return [most, *powers] if most > 1 else []


def _operation(node: Instruction) -> str:
    """Empty unless its operands may be taken in any order."""
    name = node.intrinsic if node.opcode == Op.CALL else node.opcode_name
    if name not in _REDUCIBLE or node.details.bundles:
        return ""
    return name if name != "fadd" or node.flags & Flag.REASSOC else ""


def _is_inner(node: Instruction, user: Instruction) -> bool:
    is_own = node.use_count == 1 and node.parent is user.parent
    return is_own and _operation(node) == _operation(user)


def _is_root(node: Instruction) -> bool:
    return _operation(node) != "" and not any([_is_inner(node, u) for u in node.users_view()])


def _tree(root: Instruction) -> tuple[list[Instruction], list[Value]]:
    """Its operations and its terms."""
    nodes = [root]
    terms: list[Value] = []
    position = 0
    while position < len(nodes):
        for each in inputs_of(nodes[position]):
            if isinstance(each, Instruction) and len(nodes) < _MAX_TERMS and _is_inner(each, root):
                nodes.append(each)
            else:
                terms.append(each)
        position += 1
    return nodes, terms


def _combined(root: Instruction, values: list[Value], flags: int, builder: Builder) -> Value:
    total = values[0]
    for each in values[1:]:
        if root.is_call:
            total = builder.intrinsic(root.intrinsic, [each.type], each.type, [total, each])
        else:
            total = builder.binary(root.opcode, total, each, flags)
    return total
