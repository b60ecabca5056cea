"""The meaning of the instructions that make pointers and use them."""

from __future__ import annotations

from abc import abstractmethod

from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Kind, Type
from imugi.prove.interpret.calculator import Calculator
from imugi.prove.interpret.objects import WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, offsets_of, scalars_of
from imugi.rewrite.semantics import Outcome, apply
from imugi.support.operations import Truth, Word


class Accessor(Calculator):
    @abstractmethod
    def doubt(self, truth: Truth, what: str) -> None:
        """If it holds, the run does something that is not modelled."""

    @abstractmethod
    def require_fixed(self, scalar: Scalar) -> None:
        """Behaviour is undefined if this address or length is poison or undef."""

    @abstractmethod
    def extent(self, tag: Word) -> tuple[Word, Word]:
        """An object's address and size."""

    @abstractmethod
    def permits(self, tag: Word, writes: bool) -> Truth:
        """May the object be read now, or written?"""

    @abstractmethod
    def read_bytes(self, pointer: Scalar, type: Type) -> Lanes:
        """The bytes of a scalar, in the order of their addresses."""

    @abstractmethod
    def write_bytes(self, pointer: Scalar, cells: Lanes) -> None:
        """Stores bytes, in the order of their addresses."""

    @abstractmethod
    def assemble(self, result: Scalar, cells: Lanes, type: Type) -> Scalar:
        """Notes that `result` was loaded from these bytes, of which the first is the lowest."""

    def compute_lane(self, inst: Instruction, inputs: Lanes) -> Scalar:
        if inst.opcode == Op.GETELEMENTPTR:
            return self._index(inst, inputs[0], inputs[1:])
        if inst.opcode == Op.ADDRSPACECAST:
            raise Unmodelled("address spaces")
        return super().compute_lane(inst, inputs)

    def moved(self, pointer: Scalar, offset: int) -> Scalar:
        if not offset:
            return pointer
        return Scalar(self.a.wrap(pointer.word + offset, self.objects.width), False, pointer.tag)

    def holds(self, pointer: Scalar, size: Word) -> Truth:
        """Does its object have `size` bytes from where it points?"""
        a = self.a
        start, length = self.extent(pointer.tag)
        offset = a.wrap(pointer.word - start, self.objects.width)
        return a.unless(a.either(a.ult(length, offset), a.ult(length - offset, size)))

    def check_access(self, pointer: Scalar, size: Word, alignment: int, writes: bool) -> None:
        a = self.a
        self.require_fixed(pointer)
        self.doubt(a.both(pointer.tag == WILD, pointer.word != 0), "a pointer made from an integer")
        is_valid = a.both(self.holds(pointer, size), self.permits(pointer.tag, writes))
        self.forbid(a.either(a.unless(is_valid), self.is_misaligned(pointer, alignment)))

    def is_misaligned(self, pointer: Scalar, alignment: int) -> Truth:
        return alignment > 1 and pointer.word & alignment - 1 != 0

    def _index(self, inst: Instruction, base: Scalar, indices: Lanes) -> Scalar:
        a, width = self.a, self.objects.width
        if self.layout.index_type(inst.type).width != width:
            raise Unmodelled("pointers that are wider than their indices")
        flags = [name for name, bit in (("nsw", Flag.NUSW), ("nuw", Flag.NUW)) if inst.flags & bit]
        zero = a.number(0, width)
        total, pointer = Outcome(zero), Scalar(base.word, False, base.tag)
        breaks = [base.poison]
        stops = [base]
        for offset in self._offsets(inst, indices, flags):
            total = apply(a, "add", flags, [total, offset], width, width)
            after = Scalar(a.wrap(pointer.word + offset.word, width), False, base.tag)
            wraps = a.ult(after.word, pointer.word)
            if "nsw" in flags:
                breaks.append(wraps != a.slt(offset.word, zero, width))
            if "nuw" in flags:
                breaks.append(wraps)
            pointer = after
            stops.append(after)
        if inst.flags & Flag.INBOUNDS:
            moves = a.any([index.word != 0 for index in indices])
            self.doubt(a.both(moves, base.tag == WILD), "a pointer made from an integer")
            breaks.append(a.both(moves, a.unless(a.all([self.holds(x, zero) for x in stops]))))
        pointer.poison = a.any([*breaks, total.poison, *[index.poison for index in indices]])
        return pointer

    def _offsets(self, inst: Instruction, indices: Lanes, flags: list[str]) -> list[Outcome]:
        a, width = self.a, self.objects.width
        type = inst.subtype
        offsets: list[Outcome] = []
        for position, (operand, index) in enumerate(zip(inst.operands[1:], indices)):
            if position and type.kind == Kind.STRUCT:
                field = operand.operands[0] if operand.opcode == Op.SPLAT else operand
                number = field.unsigned if isinstance(field, ConstantInt) else 0
                if self.layout.offset_of(type, number):
                    offsets.append(Outcome(a.number(self.layout.offset_of(type, number), width)))
                type = type.member(number)
                continue
            type = type.element if position else type
            if type.holds_scalable:
                raise Unmodelled(f"the type {type}")
            if isinstance(operand, ConstantInt) and not operand.signed:
                continue
            own = operand.type.scalar.width
            resize = ("trunc", flags) if own > width else ("sext", [])
            count = apply(a, *resize, [Outcome(index.word)], own, width)
            offsets.append(self._scaled(count, self.layout.size_of(type), flags))
        return offsets

    def _scaled(self, count: Outcome, size: int, flags: list[str]) -> Outcome:
        """As `mul`, with overflow told by comparisons, which a solver finds far easier."""
        a, width = self.a, self.objects.width
        breaks = [count.poison]
        if size > 1 and "nsw" in flags:
            half = 1 << width - 1
            low, high = -(half // size), (half - 1) // size + 1
            breaks.append(a.unless(self.is_between(count.word, low, high, width)))
        if size > 1 and "nuw" in flags:
            breaks.append(a.ult(a.number(((1 << width) - 1) // size, width), count.word))
        return Outcome(a.wrap(count.word * size, width), a.any(breaks))

    def _checked_pointer(self, inst: Instruction, type: Type) -> Scalar:
        if not inst.is_simple:
            raise Unmodelled("volatile and atomic accesses")
        scalars_of(type)
        pointer = self.read(inst.operands[-1])[0]
        size = self.a.number(self.layout.store_size(type), self.objects.width)
        self.check_access(pointer, size, inst.alignment, inst.opcode == Op.STORE)
        return pointer

    def load(self, inst: Instruction) -> Lanes:
        a = self.a
        pointer = self._checked_pointer(inst, inst.type)
        lanes: Lanes = []
        for offset, type in zip(offsets_of(inst.type, self.layout), scalars_of(inst.type)):
            cells = self.read_bytes(self.moved(pointer, offset), type)
            cells = cells[::-1] if self.layout.big_endian else cells
            whole, width = a.join([cell.word for cell in cells], 8), self.width_of(type)
            breaks = [cell.poison for cell in cells]
            if width % 8:
                spare = a.part(whole, width, -width % 8)
                breaks.append(a.both(spare != 0, a.unless(cells[-1].undef)))
            tag = cells[0].tag if type.is_pointer else None
            result = Scalar(a.part(whole, 0, width), a.any(breaks), tag)
            lanes.append(self.assemble(result, cells, type))
        return lanes

    def store(self, inst: Instruction) -> None:
        type = inst.operands[0].type
        pointer = self._checked_pointer(inst, type)
        cells = self.bytes_of(self.read(inst.operands[0]), type)
        self.write_bytes(pointer, cells)

    def bytes_of(self, lanes: Lanes, type: Type) -> Lanes:
        """What storing a value writes. Padding is undef."""
        padding = Scalar(self.a.number(0, 8), False, self.tag(WILD))
        padding.undef = True
        cells = [padding] * self.layout.store_size(type)
        for scalar, offset, each in zip(lanes, offsets_of(type, self.layout), scalars_of(type)):
            size = self.layout.store_size(each)
            whole = self.a.zext(scalar.word, self.width_of(each), size * 8)
            for index in range(size):
                cell = scalar.copy()
                cell.word = self.a.part(whole, index * 8, 8)
                cell.free = scalar.free >> index * 8 & 255
                cell.tag = scalar.tag if each.is_pointer else padding.tag
                cells[offset + (size - 1 - index if self.layout.big_endian else index)] = cell
        return cells
