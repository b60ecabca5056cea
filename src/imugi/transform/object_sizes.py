"""How many bytes of its object lie ahead of a pointer, for `llvm.objectsize`.

A pointer is traced back through offsets, phis, selects and loads to the objects that it may be in.

    %a = alloca [8 x i8]
    %m = call ptr @malloc(i64 %n)
    %p = select i1 %c, ptr %a, ptr %m
    %q = getelementptr i8, ptr %p, i64 2

If every size and offset is a constant, or a choice of a few, the answer is a list of numbers, of
which the caller takes the least or the greatest. Otherwise a size and an offset are computed beside
each pointer, by the same choices: for `%q` they are `select %c, 8, %n` and 2. A pointer outside its
object has 0 bytes ahead.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.analysis.memory.pointers import (
    constant_offset,
    has_fixed_size,
    indexed_type,
    object_size,
    wrap_offset,
)
from imugi.ir.builder import Builder
from imugi.ir.constants import TRUE, ConstantInt, const_int, is_undefined
from imugi.ir.globals import GlobalAlias, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op, Pred
from imugi.ir.types import Kind
from imugi.ir.value import Value
from imugi.transform.allocations import allocated_by, allocated_into, library_name

_MAX_POINTERS: Final = 200
_MAX_CHOICES: Final = 64
_MAX_NUMBER_DEPTH: Final = 4
_RETURN_THEIR_TARGET: Final = "strcpy strncpy strcat strncat memcpy memmove memset".split()
_SAME_POINTER: Final = ("launder.invariant.group", "strip.invariant.group", "threadlocal.address")


@final
class SizeQuery:
    """One call of `llvm.objectsize`. `loaded` has what some loads of pointers are sure to give."""

    def __init__(self, call: Instruction, loaded: dict[Value, Value]) -> None:
        self._call = call
        self._loaded = loaded
        self._layout = call.function.module.layout
        self._pointer = call.operands[0]
        self._type = self._layout.index_type(self._pointer.type)
        self._wants_least = call.operands[1] is TRUE
        self._objects: dict[Value, list[Value]] = {}  # The factors of each one's size.
        self._choices: dict[Value, list[tuple[int, int]] | None] = {}
        self._built: dict[Value, tuple[Value, Value]] = {}

    def exact(self) -> Value | None:
        """The very number, if it can be had. This inserts what a dynamic answer needs."""
        if self.find_obstacle() is not None or self._has_only_bounds():
            return None
        ahead = self._bytes_ahead()
        if len(ahead) == 1:
            return self.bound()
        return self._build_answer() if self._call.operands[3] is TRUE else None

    def bound(self) -> Value:
        """The least or the greatest that it may be, as the call asks."""
        type = self._call.type
        ahead = self._bytes_ahead() if self.find_obstacle() is None else set()
        if not ahead or max(ahead) >> type.width:
            return const_int(type, 0 if self._wants_least else -1)
        return const_int(type, min(ahead) if self._wants_least else max(ahead))

    def _bytes_ahead(self) -> set[int]:
        choices = self._constant_choices(self._pointer) or []
        return {size - offset if 0 <= offset <= size else 0 for size, offset in choices}

    def find_obstacle(self) -> Value | None:
        """A pointer on the way that cannot be traced, such as a load that is not in `loaded`."""
        pointers = [self._pointer]
        for pointer in pointers:
            sources = self._sources(pointer)
            if not sources:
                factors = self._size_factors(pointer)
                if factors is None:
                    return pointer
                self._objects[pointer] = factors
            if len(pointers) + len(sources) > _MAX_POINTERS:
                return self._call
            pointers += [each for each in dict.fromkeys(sources) if each not in pointers]
        return None

    def _has_only_bounds(self) -> bool:
        """Is a size only the least that the object may have, as a declaration's is?"""
        return any(
            isinstance(each, GlobalVariable) and object_size(each, self._layout) < 0
            for each in self._objects
        )

    def _sources(self, pointer: Value) -> list[Value]:
        """The pointers that it is made from."""
        indexed = indexed_type(pointer)
        if indexed is not None:
            is_symbolic = pointer.is_constant and constant_offset(pointer, self._layout) is None
            return pointer.operands[:1] if has_fixed_size(indexed) and not is_symbolic else []
        if isinstance(pointer, GlobalAlias):
            is_known = pointer.opcode == Op.ALIAS and not pointer.is_interposable
            return [pointer.target] if is_known else []
        if not isinstance(pointer, Instruction):
            return []
        if pointer.opcode == Op.PHI or pointer.opcode == Op.SELECT:
            return pointer.operands[1:] if pointer.opcode == Op.SELECT else pointer.operands
        if pointer.opcode == Op.BITCAST or pointer.intrinsic in _SAME_POINTER:
            return pointer.operands[:1]
        if (
            library_name(pointer) in _RETURN_THEIR_TARGET
            and pointer.operands[0].type is pointer.type
        ):
            return pointer.arguments[:1]
        for index in range(pointer.argument_count if pointer.is_call else 0):
            if pointer.has_parameter_attribute(index, "returned"):
                return [pointer.operands[index]]
        return [self._loaded[pointer]] if pointer in self._loaded else []

    def _size_factors(self, object: Value) -> list[Value] | None:
        """Unsigned integers whose product is its size."""
        layout = self._layout
        size = object_size(object, layout)
        if is_undefined(object):
            size = 0
        elif object.opcode == Op.NULL:
            size = -1 if self._call.operands[2] is TRUE or object.type.address_space else 0
        elif isinstance(object, GlobalVariable) and self._wants_least:
            if object.linkage != "extern_weak" and has_fixed_size(object.value_type):
                size = layout.size_of(object.value_type)
        if size >= 0:
            return None if size >> self._type.width else [const_int(self._type, size)]
        if not isinstance(object, Instruction):
            return None
        if object.opcode == Op.ALLOCA and has_fixed_size(object.subtype):
            return [object.operands[0], const_int(self._type, layout.size_of(object.subtype))]
        if object.opcode == Op.LOAD:
            return allocated_into(object)
        return allocated_by(object) if object.is_call else None

    def _steps(self, pointer: Value) -> list[tuple[Value, int]]:
        """Signed integers, each with its factor, whose sum is what it adds to its source."""
        type = indexed_type(pointer)
        steps: list[tuple[Value, int]] = []
        if type is None:
            return steps
        for position, index in enumerate(pointer.operands[1:]):
            if position and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                steps.append((const_int(self._type, 1), self._layout.offset_of(type, index.signed)))
                type = type.fields[index.signed]
            else:
                type = type.element if position else type
                steps.append((index, self._layout.size_of(type)))
        return steps

    # With constants.

    def _constant_choices(self, pointer: Value) -> list[tuple[int, int]] | None:
        """Each size and offset that it may have; None if they vary."""
        if pointer not in self._choices:
            self._choices[pointer] = None  # For a pointer that steps round a loop.
            found = self._find_choices(pointer)
            if found is not None and len(found) <= _MAX_CHOICES:
                self._choices[pointer] = found
        return self._choices[pointer]

    def _find_choices(self, pointer: Value) -> list[tuple[int, int]] | None:
        if pointer in self._objects:
            sizes = [1]
            for factor in self._objects[pointer]:
                sizes = [
                    size * each.unsigned for size in sizes for each in self._numbers(factor, 0)
                ]
            is_known = sizes and max(sizes) >> self._type.width == 0
            return [(size, 0) for size in sizes] if is_known else None
        found: list[tuple[int, int]] = []
        for source in self._sources(pointer):
            choices = [] if source is pointer else self._constant_choices(source)
            if choices is None:
                return None
            found += choices
        for index, scale in self._steps(pointer):
            found = [
                (size, wrap_offset(offset + each.signed * scale, pointer.type, self._layout))
                for size, offset in found
                for each in self._numbers(index, 0)
            ]
            if len(found) > _MAX_CHOICES:
                return None
        return list(dict.fromkeys(found)) or None

    def _numbers(self, value: Value, depth: int) -> list[ConstantInt]:
        """The constants among which an integer is chosen; none if it may be anything else."""
        if isinstance(value, ConstantInt):
            return [value]
        if not isinstance(value, Instruction) or depth == _MAX_NUMBER_DEPTH:
            return []
        if Is.INTEGER_CAST[value.opcode]:
            sources = self._numbers(value.operands[0], depth + 1)
            casts = [fold_instruction(value, [each], self._layout) for each in sources]
            return [each for each in casts if isinstance(each, ConstantInt)]
        if value.opcode != Op.PHI and value.opcode != Op.SELECT:
            return []
        found: list[ConstantInt] = []
        for arm in value.operands[1:] if value.opcode == Op.SELECT else value.operands:
            numbers = self._numbers(arm, depth + 1)
            found += numbers
            if not numbers or len(found) > _MAX_CHOICES:
                return []
        return found

    # With instructions.

    def _build_answer(self) -> Value:
        size, offset = self._build(self._pointer)
        builder = Builder(self._call)
        ahead = builder.resize(_simplest(builder.binary(Op.SUB, size, offset)), self._call.type)
        is_outside = _simplest(builder.compare(Pred.ULT, size, offset))
        return _simplest(builder.select(is_outside, const_int(ahead.type, 0), ahead))

    def _build(self, pointer: Value) -> tuple[Value, Value]:
        """Its size and offset, computed just before it, so they are there wherever it is."""
        if pointer in self._built:
            return self._built[pointer]
        # What is not an instruction needs none either: all folds.
        builder = Builder(pointer if isinstance(pointer, Instruction) else self._call)
        if isinstance(pointer, Instruction) and pointer.opcode == Op.PHI:
            return self._build_phis(pointer)
        if pointer in self._objects:
            size: Value = const_int(self._type, 1)
            offset: Value = const_int(self._type, 0)
            for factor in self._objects[pointer]:
                size = _simplest(builder.binary(Op.MUL, builder.resize(factor, self._type), size))
        elif pointer.opcode == Op.SELECT:
            condition, first, second = pointer.operands
            pairs = zip(self._build(first), self._build(second), strict=True)
            size, offset = [_simplest(builder.select(condition, one, two)) for one, two in pairs]
        else:
            size, offset = self._build(self._sources(pointer)[0])
            for index, scale in self._steps(pointer):
                step = builder.resize(index, self._type, True)
                step = _simplest(builder.binary(Op.MUL, step, const_int(self._type, scale)))
                offset = _simplest(builder.binary(Op.ADD, offset, step))
        return self._built.setdefault(pointer, (size, offset))

    def _build_phis(self, phi: Instruction) -> tuple[Value, Value]:
        sizes = Builder(phi.block).phi(self._type)
        offsets = Builder(phi.block).phi(self._type)
        self._built[phi] = (sizes, offsets)  # Before its inputs, which a loop may make from it.
        for source, block in zip(phi.operands, phi.blocks, strict=True):
            size, offset = self._build(source)
            sizes.add_incoming(size, block)
            offsets.add_incoming(offset, block)
        return sizes, offsets


def _simplest(made: Instruction) -> Value:
    simpler = simplify_instruction(made)
    if simpler is None:
        return made
    made.erase()
    return simpler
