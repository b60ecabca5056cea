"""Values and memory as plain numbers.

Undef, `freeze`, NaNs and the addresses of allocas let a function behave in many ways, and a
counterexample must differ from them all. So the version before a pass runs *widely*: it marks the
bits that could have been otherwise as free, and takes whatever might be poison or undefined to be
so. The version after runs *narrowly*: it picks one behaviour that it surely has.
"""

from __future__ import annotations

from abc import ABC
from collections.abc import Hashable
from typing import Final

from imugi.analysis.bits.poison import can_create_poison
from imugi.analysis.fold.integer_operations import operation_of
from imugi.ir.floats import is_nan
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, is_equality_predicate
from imugi.ir.types import I8, Type
from imugi.ir.value import Value
from imugi.prove.interpret.machine import AbstractMachine
from imugi.prove.interpret.objects import FIRST_LOCAL, FIRST_OUTSIDE, NOTHING, WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled
from imugi.prove.interpret.words import Words
from imugi.prove.interpret.world import World, blank
from imugi.support.bits import mask
from imugi.support.operations import OPERATIONS

_MAX_BYTES: Final = 1 << 14  # Of an initialiser, or of one memcpy.


class Undefined(Exception):
    """The run has undefined behaviour."""


class MemoryObject:
    """An object. A byte that is not in `cells` is `background`, or failing that the world's."""

    def __init__(self, tag: int, start: int, size: int) -> None:
        self.tag = tag
        self.start = start
        self.size = size
        self.cells: dict[int, Scalar] = {}  # By offset.
        self.background: Scalar | None = None
        self.writer: Hashable = None  # The call that last overwrote it all.
        self.is_alive = True

    def overwrite(self, background: Scalar | None, writer: Hashable = None) -> None:
        self.cells = {}
        self.background = background
        self.writer = writer

    def copy(self) -> MemoryObject:
        made = MemoryObject(self.tag, self.start, self.size)
        made.overwrite(self.background, self.writer)
        made.cells = self.cells.copy()
        return made


def is_local(tag: int | None) -> bool:
    return tag is not None and FIRST_LOCAL <= tag < WILD


class Concrete(AbstractMachine, ABC):
    def __init__(self, world: World, is_wide: bool, starts_afresh: bool) -> None:
        """With `starts_afresh`, the module's own globals hold their initialisers."""
        super().__init__(Words(), world.objects)
        self.world = world
        self.is_wide = is_wide
        self.starts_afresh = starts_afresh
        self.regions: dict[int, MemoryObject] = {}
        self.next_local = FIRST_LOCAL
        self.restricted: set[int] = set()  # The objects of noalias arguments.
        self.steps = 0
        self.is_whole_program = False  # Then all globals start from their initialisers.

    def forbid(self, truth: bool) -> None:
        if truth:
            raise Undefined

    def doubt(self, truth: bool, what: str) -> None:
        if truth:
            raise Unmodelled(what)

    def require_defined(self, scalar: Scalar) -> None:
        self.forbid(scalar.poison or scalar.undef)

    def require_fixed(self, scalar: Scalar) -> None:
        self.forbid(scalar.poison or scalar.undef or scalar.free != 0)

    def arbitrary(self, width: int, is_undef: bool) -> Scalar:
        made = Scalar(0 if self.is_wide else self.world.pick(width))
        made.free = mask(width) if self.is_wide else 0
        made.undef = is_undef
        return made

    def read(self, value: Value) -> Lanes:
        lanes = self.values.get(value)
        is_plain = lanes is not None and len(lanes) == 1 and not lanes[0].undef
        return lanes if lanes and is_plain else super().read(value)

    def use(self, scalar: Scalar, width: int) -> Scalar:
        if not scalar.undef or scalar.free or scalar.poison:
            return scalar
        made = self.arbitrary(width, True)
        made.tag = None if scalar.tag is None else NOTHING
        return made

    def derive(self, result: Scalar, inputs: Lanes, width: int, by: Instruction | None) -> Scalar:
        if not self.is_wide:
            return result
        if by is not None and self._reveals_address(by, inputs):
            result.free = mask(width)
            result.poison = result.poison or can_create_poison(by)
        elif any(each.free for each in inputs):
            if by is not None and Is.DIVISION[by.opcode]:
                self.forbid(inputs[1].free != 0 or inputs[1].word == mask(width))
            result.free |= mask(width) & (self._free_bits(by, inputs) if by else -1)
            result.undef = result.free != 0 and any(each.undef for each in inputs)
            result.poison = result.poison or (by is not None and can_create_poison(by))
        return result

    def is_movable(self, tag: int) -> bool:
        """May the other version have the object at another address?"""
        return is_local(tag) or self.objects.is_hidden(tag)

    def _reveals_address(self, inst: Instruction, inputs: Lanes) -> bool:
        """Does the result depend on where an alloca, or a global that may be merged, lies?"""
        if inst.opcode not in (Op.ICMP, Op.PTRTOINT, Op.PTRTOADDR):
            return False
        if not any(self.is_movable(each.tag) for each in inputs):
            return False
        if inst.opcode != Op.ICMP:
            return True
        if inputs[0].tag == inputs[1].tag:
            is_inside = all(self.holds(each, 0) for each in inputs)
            return not (is_inside or is_equality_predicate(inst.predicate))
        is_plain = all(each.word == 0 or self.holds(each, 1) for each in inputs)
        return not (is_plain and is_equality_predicate(inst.predicate))

    def _free_bits(self, inst: Instruction, inputs: Lanes) -> int:
        name, first, last = operation_of(inst), inputs[0], inputs[-1]
        either: int = first.free | last.free
        if name in ("and", "or"):
            flip = -1 if name == "or" else 0
            return int(either & (first.word ^ flip | first.free) & (last.word ^ flip | last.free))
        if name in ("xor", "zext", "trunc"):
            return either
        if name in ("add", "sub", "mul"):
            factor = last if first.free else first
            scale = factor.word & -factor.word if name == "mul" and not factor.free else 1
            return -(either & -either) * scale
        if name in ("shl", "lshr", "ashr") and not last.free:
            width = self.width_of(inst.type)
            return int(OPERATIONS[name].value(self.a, width, width, [first.free, last.word]))
        return -1

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar, width: int) -> Scalar:
        chosen = if_true if condition.word else if_false
        if not condition.poison and not condition.free:
            return chosen
        made = Scalar(
            chosen.word, condition.poison or if_true.poison or if_false.poison, chosen.tag
        )
        return self.derive(made, [condition, if_true, if_false], width, None)

    def freeze(self, scalar: Scalar, width: int) -> Scalar:
        made = self.arbitrary(width, False) if scalar.poison else scalar.copy()
        made.undef = False
        made.tag = NOTHING if scalar.poison and scalar.tag is not None else scalar.tag
        return made

    def any_nan(self, result: Scalar, type: Type) -> Scalar:
        if self.is_wide and is_nan(type, result.word):
            result.free = mask(type.width)
        return result

    def address_of(self, symbol: Global) -> Scalar:
        tag = self.objects.tag_of(symbol)
        return Scalar(self.objects.home(tag), False, tag)

    def allocate(self, inst: Instruction, size: int) -> Scalar:
        tag = self.next_local
        self.doubt(tag == WILD, "so many allocas")
        self.next_local += 1
        # No better aligned than was asked for, so that an access that assumes more is caught.
        region = self.regions[tag] = MemoryObject(
            tag, self.objects.home(tag) + inst.alignment, size
        )
        region.overwrite(blank(True))
        return Scalar(region.start, False, tag)

    def set_alive(self, tag: int, is_alive: bool) -> None:
        self.regions[tag].is_alive = is_alive
        self.regions[tag].overwrite(blank(is_alive))

    def extent(self, tag: int) -> tuple[int, int]:
        if tag in self.regions:
            return self.regions[tag].start, self.regions[tag].size
        if tag in (NOTHING, WILD):
            return 0, 0
        symbol = self.objects.globals.get(tag)
        size = self.world.size_of(tag) if symbol is None else self.objects.size_of(symbol)
        return self.objects.home(tag), size

    def region(self, tag: int) -> MemoryObject:
        if tag not in self.regions:
            region = self.regions[tag] = MemoryObject(tag, *self.extent(tag))
            symbol = self.objects.globals.get(tag)
            if isinstance(symbol, GlobalVariable):
                self._initialise(region, symbol)
        return self.regions[tag]

    def _initialise(self, region: MemoryObject, variable: GlobalVariable) -> None:
        is_fresh = self.is_whole_program or (self.starts_afresh and variable.is_local)
        contents = variable.initializer if is_fresh or variable.is_read_only else None
        if contents is None:
            return
        if contents.opcode == Op.NULL:
            region.background = Scalar(0, False, NOTHING)
            return
        self.doubt(region.size > _MAX_BYTES, "so large an initialiser")
        self.steps += region.size // 16
        region.background = blank(True)
        for offset, piece in self.objects.pieces(contents):
            region.cells.update(enumerate(self.bytes_of(self.read(piece), piece.type), offset))

    def admit(self, scalar: Scalar) -> Scalar:
        """Refuses a pointer from outside to what the outside cannot reach."""
        tag = scalar.tag
        if tag not in (None, NOTHING, WILD):
            is_public = tag in self.objects.globals and not self.objects.is_hidden(tag)
            is_known = is_public or FIRST_OUTSIDE <= tag < FIRST_LOCAL
            self.doubt(not is_known or tag in self.restricted, "a pointer that has got out")
        return scalar

    def cell(self, region: MemoryObject, offset: int, type: Type = I8, index: int = 0) -> Scalar:
        """The byte at `offset + index`, where a scalar of `type` is expected at `offset`."""
        found = region.cells.get(offset + index) or region.background
        if found is not None:
            return found
        cells, name = self.world.cells, 0 if is_local(region.tag) else region.tag
        key = (region.writer, name, offset + index)
        if key not in cells and region.writer is None:
            given = self.world.given_cell(region.tag, region.start + offset + index)
            cells.update({key: given} if given else {})
        if key not in cells:
            for at, cell in enumerate(self.bytes_of([self.world.scalar(type)], type), offset):
                cells.setdefault((region.writer, name, at), cell)
        return self.admit(cells[key]) if type.is_pointer else cells[key]

    def read_bytes(self, pointer: Scalar, type: Type) -> Lanes:
        region = self.region(pointer.tag)
        offset = pointer.word - region.start
        return [self.cell(region, offset, type, at) for at in range(self.layout.store_size(type))]

    def write_bytes(self, pointer: Scalar, cells: Lanes) -> None:
        if cells:
            region = self.region(pointer.tag)
            region.cells.update(enumerate(cells, pointer.word - region.start))

    def assemble(self, result: Scalar, cells: Lanes, type: Type) -> Scalar:
        width = self.width_of(type)
        if not self.is_wide:
            result.undef = all(cell.undef for cell in cells)
        for index, cell in enumerate(cells):
            is_address = not type.is_pointer and self.is_movable(cell.tag)
            if self.is_wide:
                free = cell.free or (255 if cell.undef else 0)
                result.free |= (255 if is_address else free) << 8 * index & mask(width)
                result.undef = result.undef or cell.undef
            if type.is_pointer and cell.tag != result.tag:
                result.tag = WILD
        return result

    def transfer(self, inst: Instruction, target: Scalar, source: Scalar, length: int) -> None:
        if not length:
            return
        self.check_transfer(inst, target, source, length)
        self.doubt(length > _MAX_BYTES, "so long a copy")
        self.steps += length // 16
        if inst.intrinsic.startswith("memset"):
            cells = self.bytes_of([source], I8) * length
        else:
            region = self.region(source.tag)
            cells = [self.cell(region, source.word - region.start + at) for at in range(length)]
            self.doubt(any(cell.tag in self.restricted for cell in cells), "a copied pointer")
        self.write_bytes(target, cells)
