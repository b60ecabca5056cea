"""Turns gathers and scatters whose addresses are evenly spaced into strided accesses.

LLVM's vectoriser writes `a[i].x` as a gather, from a vector of the values of `i`:

    %i = phi [stepvector, %entry], [%i + splat(%vl), %loop]
    gather(getelementptr %struct, %a, %i)

Lane k of `%i` is `first + k`, where `first` is a scalar phi that steps by `%vl`. Sums, multiples
and addresses of such progressions are progressions too. So the gather needs only its first address
and a stride, and the vector of counters usually dies. All this is modulo the width of an address.

A strided store writes its elements in any order, and a scatter from the first up. So a scatter is
changed only if its elements are known not to overlap.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.codegen.vector.lower.context import splat_of
from imugi.codegen.vector.pieces import piece_types
from imugi.codegen.vector.shapes import VectorShapes
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int, element_of, is_undefined
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import I8, I32, PTR, VOID, Kind, Type
from imugi.ir.value import Value
from imugi.transform.dead_code import erase_dead_cycles, erase_if_dead

_INDEXED: Final = ("masked.gather", "masked.scatter", "vp.gather", "vp.scatter")
_MAX_DEPTH: Final = 16


@final
class _Progression:
    """Lane k is `first + k * stride`. Integers have the width of an address."""

    def __init__(self, first: Value, stride: Value) -> None:
        self.first = first
        self.stride = stride


def find_strides(function: Function, shapes: VectorShapes) -> None:
    finder = _StrideFinder(function)
    for access in function.instructions:
        if access.opcode == Op.CALL and access.intrinsic in _INDEXED:
            if piece_types(shapes, access.operands[0].type if access.type is VOID else access.type):
                finder.rewrite(access)
    for made in reversed(finder.made):
        erase_if_dead(made)
    for block in dict.fromkeys([phi.block for phi in finder.phis if phi.parent is not None]):
        erase_dead_cycles(block)


@final
class _StrideFinder:
    def __init__(self, function: Function) -> None:
        self.layout = function.module.layout
        self.index = self.layout.index_type(PTR)
        self.zero = const_int(self.index, 0)
        self.made: list[Instruction] = []  # And whatever else may be dead at the end.
        self.phis: list[Instruction] = []
        self._known: dict[Value, _Progression | None] = {}

    def rewrite(self, access: Instruction) -> None:
        arguments = access.arguments
        at = int(access.type is VOID)
        type = arguments[0].type if at else access.type
        size = self.layout.size_of(type.element)
        if self.layout.size_in_bits(type.element) != 8 * size or arguments[at].type.scalar != PTR:
            return
        found = self.progression(arguments[at], access, 0)
        if found is None:
            return
        stride = found.stride
        if at and not (isinstance(stride, ConstantInt) and abs(stride.signed) >= size):
            return
        builder = Builder(access)
        mask = arguments[at + 1]
        has_length = access.intrinsic.startswith("vp.")
        length = arguments[-1] if has_length else _lane_count(builder, type)
        made = builder.intrinsic(
            "experimental.vp.strided." + ("store" if at else "load"),
            [type, PTR, self.index],
            access.type,
            [*arguments[:at], found.first, stride, mask, length],
        )
        promised = access.attributes.parameter(at)
        if not has_length and not promised.has("align"):  # Silence means more to a `vp` access.
            promised = promised.adding("align", "1")
        made.attributes = made.attributes.with_parameter(at, promised)
        made.metadata = access.metadata
        if not at:
            keeps = not has_length and not is_undefined(arguments[2])
            access.replace_all_uses_with(
                builder.select(mask, made, arguments[2]) if keeps else made
            )
        self.made += [each for each in arguments if isinstance(each, Instruction)]
        access.erase()

    def progression(self, value: Value, user: Instruction, depth: int) -> _Progression | None:
        """A scalar stands for every lane."""
        if value.type.scalar.is_int and value.type.scalar.width < self.index.width:
            if value.type.is_vector and not value.is_constant and splat_of(value) is None:
                return None  # Its lanes might wrap round.
        scalar = splat_of(value) if value.type.is_vector else value
        if scalar is not None:
            return _Progression(self._resized(scalar, user), self.zero)
        if not isinstance(value, Instruction):
            return self._constant(value)
        if value not in self._known and depth < _MAX_DEPTH:
            self._known[value] = None  # For cycles.
            self._known[value] = self._look_into(value, depth + 1)
        return self._known.get(value)

    def _constant(self, value: Value) -> _Progression | None:
        lanes = [element_of(value, index) for index in range(value.type.count)]
        numbers = [each.signed for each in lanes if isinstance(each, ConstantInt)]
        if len(numbers) < max(len(lanes), 2):
            return None
        stride = numbers[1] - numbers[0]
        if any([each != numbers[0] + k * stride for k, each in enumerate(numbers)]):
            return None
        return _Progression(const_int(self.index, numbers[0]), const_int(self.index, stride))

    def _look_into(self, value: Instruction, depth: int) -> _Progression | None:
        opcode = value.opcode
        if value.intrinsic == "stepvector":
            return _Progression(self.zero, const_int(self.index, 1))
        if opcode == Op.PHI:
            return self._counter(value, depth)
        if opcode == Op.GETELEMENTPTR:
            return self._address(value, depth)
        if opcode == Op.TRUNC:
            return self.progression(value.operands[0], value, depth)
        if opcode == Op.OR and value.flags & Flag.DISJOINT:
            opcode = Op.ADD
        if opcode not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
            return None
        left = self.progression(value.operands[0], value, depth)
        right = None if left is None else self.progression(value.operands[1], value, depth)
        if left is None or right is None:
            return None
        if opcode == Op.MUL and left.stride is self.zero:
            left, right = right, left
        if opcode == Op.MUL or opcode == Op.SHL:
            if right.stride is not self.zero:
                return None
            amount = right.first
            if opcode == Op.SHL and value.type.scalar is not self.index:
                if not isinstance(amount, ConstantInt) or amount.unsigned >= self.index.width:
                    return None
            right = _Progression(amount, amount)
        return _Progression(
            self._binary(opcode, left.first, right.first, value),
            self._binary(opcode, left.stride, right.stride, value),
        )

    def _counter(self, phi: Instruction, depth: int) -> _Progression | None:
        """A phi to all of whose lanes each trip adds the same."""
        for back in range(2 if len(phi.operands) == 2 else 0):
            following = phi.operands[back]
            if not isinstance(following, Instruction) or following.opcode != Op.ADD:
                continue
            if phi not in following.operands or phi.blocks[0] is phi.blocks[1]:
                continue
            step = splat_of(following.operands[1 - following.operands.index(phi)])
            entry = phi.blocks[1 - back]
            if step is None or entry.terminator.opcode != Op.BR:
                continue
            start = self.progression(phi.operands[1 - back], entry.terminator, depth)
            # The stride is read after the phi, where only a value from outside is sure to be.
            if start is None or not self._dominates(start.stride, phi):
                continue
            first = Builder(phi.block).phi(self.index)
            first.add_incoming(start.first, entry)
            stepped = self._binary(Op.ADD, first, self._resized(step, following), following)
            first.add_incoming(stepped, phi.blocks[back])
            self.phis += [phi, first]
            return _Progression(first, start.stride)
        return None

    def _dominates(self, value: Value, phi: Instruction) -> bool:
        if not isinstance(value, Instruction):
            return True
        tree = DominatorTree.of(phi.function)
        return value.block is not phi.block and tree.dominates(value.block, phi.block)

    def _address(self, address: Instruction, depth: int) -> _Progression | None:
        base = self.progression(address.operands[0], address, depth)
        type = address.subtype
        if base is None or not has_fixed_size(type):
            return None
        offset: Value = self.zero
        stride = base.stride
        for position, operand in enumerate(address.operands[1:]):
            index = self.progression(operand, address, depth)
            if index is None:
                return None
            distance = index.first
            if position and type.kind == Kind.STRUCT:
                assert isinstance(distance, ConstantInt)
                field = distance.unsigned
                distance = const_int(self.index, self.layout.offset_of(type, field))
                type = type.fields[field]
            else:
                type = type.element if position else type
                size = const_int(self.index, self.layout.size_of(type))
                distance = self._binary(Op.MUL, distance, size, address)
                scaled = self._binary(Op.MUL, index.stride, size, address)
                stride = self._binary(Op.ADD, stride, scaled, address)
            offset = self._binary(Op.ADD, offset, distance, address)
        return _Progression(self._kept(Builder(address).gep(I8, base.first, [offset])), stride)

    def _binary(self, opcode: int, left: Value, right: Value, before: Instruction) -> Value:
        if opcode in (Op.ADD, Op.MUL) and left.is_constant:
            left, right = right, left
        return self._kept(Builder(before).binary(opcode, left, right))

    def _resized(self, value: Value, before: Instruction) -> Value:
        if value.type.is_pointer or value.type is self.index:
            return value
        made = Builder(before).resize(value, self.index, True)
        return self._kept(made) if isinstance(made, Instruction) else made

    def _kept(self, made: Instruction) -> Value:
        simpler = simplify_instruction(made)
        if simpler is None:
            self.made.append(made)
            return made
        made.erase()
        return simpler


def _lane_count(builder: Builder, type: Type) -> Value:
    count = const_int(I32, type.count)
    if not type.scalable:
        return count
    return builder.binary(Op.MUL, builder.intrinsic("vscale", [I32], I32, []), count, Flag.NUW)
