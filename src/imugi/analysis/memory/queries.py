"""Alias analysis: may two accesses overlap, and what may an instruction do to a location?

An address is taken apart into a base, a constant, and indices with constant factors. The tests,
cheapest first:

1. With one base, subtract the rest. For 4-byte fields of 8-byte elements, `a[i].x` and `a[j].y` lie
   `8 * (j - i) + 4` apart. That is 4 modulo 8 whatever `i` and `j` are, so they never overlap.
2. With two bases, find the objects that each may be in. Allocas, globals and the results of
   `malloc` all differ from each other.
3. A local object is apart from a pointer that was loaded, or that a call returned, before the
   object's address got out. For the same reason, no call can reach it until then, except through
   an argument.
4. An access is not in an object that is smaller than it.
5. C forbids an `int` and a `float` to overlap, which `!tbaa` tags record.

`NO` and `MUST` are promises, and `MAY` is always a safe answer. An answer takes each SSA value to
have one value in both locations. So it holds within one iteration of a loop, and across iterations
if either pointer is invariant: `a[i]` and `a[i + 1]` are apart, though the next iteration's `a[i]`
is this one's `a[i + 1]`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.memory.addresses import Address, ScaledIndex, common_stride, subtract_terms
from imugi.analysis.memory.effects import (
    argument_effect,
    call_effects,
    is_memory_intrinsic,
    returns_twice,
)
from imugi.analysis.memory.escapes import EscapeAnalysis
from imugi.analysis.memory.pointers import (
    has_fixed_size,
    is_identified_object,
    object_size,
    underlying_objects,
    wrap_offset,
)
from imugi.analysis.memory.private_globals import private_globals
from imugi.analysis.memory.type_tags import AccessTag, access_tag, may_overlap
from imugi.ir.attributes import Effect
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Is, Op, Ordering
from imugi.ir.value import Value
from imugi.support.context import PerContext

UNKNOWN_SIZE: Final = -1  # Any part of the object, before the pointer or after it.
UNKNOWN_LENGTH: Final = -2  # From the pointer on.
_READ_WRITE: Final = Effect.READ | Effect.WRITE
# These claim to write memory only so that they stay in place.
_MARKERS: Final = frozenset(
    ["assume", "experimental.noalias.scope.decl", "sideeffect", "pseudoprobe"]
)
# Each touches elements from its pointer on, or on either side of it if it is strided.
_VECTOR_ACCESSES: Final = frozenset(
    """masked.load masked.store masked.compressstore vp.load vp.load.ff vp.store riscv.vle riscv.vse
    riscv.vle.mask riscv.vse.mask experimental.vp.strided.load experimental.vp.strided.store
    """.split()
)


class AliasResult:
    NO: Final = 0
    MAY: Final = 1
    PARTIAL: Final = 2  # They overlap, and start at different places.
    MUST: Final = 3  # They start at the same place.


@final
class Location:
    """The `size` bytes at `pointer`. It describes the pointer as it was when this was made."""

    def __init__(
        self, pointer: Value, size: int, layout: DataLayout, tbaa: MDNode | None = None
    ) -> None:
        self.pointer = pointer
        self.size = size
        self.address = Address(pointer, layout)
        self.objects = underlying_objects(self.address.base)
        self.tbaa = tbaa
        self.tag: AccessTag | None = None if tbaa is None else access_tag(tbaa)


def location_of(access: Instruction, is_typed: bool = True) -> Location:
    """What a load, store, atomicrmw or cmpxchg accesses."""
    layout = access.function.module.layout
    is_store = access.opcode == Op.STORE
    operands = access.operands
    type = access.type if access.opcode == Op.LOAD else operands[0 if is_store else 1].type
    size = layout.store_size(type) if has_fixed_size(type) else UNKNOWN_LENGTH
    tbaa = access.get_metadata("tbaa") if is_typed else None
    return Location(operands[1 if is_store else 0], size, layout, tbaa)


def argument_location(call: Instruction, index: int) -> Location:
    """What a call may access through one pointer argument."""
    size = UNKNOWN_SIZE
    tbaa: MDNode | None = None
    if is_memory_intrinsic(call):
        length = call.operands[2]
        size = length.unsigned if isinstance(length, ConstantInt) else UNKNOWN_LENGTH
        tbaa = call.get_metadata("tbaa")
    elif call.intrinsic in _VECTOR_ACCESSES and call.operands[index].type.is_pointer:
        size = UNKNOWN_SIZE if "strided" in call.intrinsic else UNKNOWN_LENGTH
        tbaa = call.get_metadata("tbaa")
    return Location(call.operands[index], size, call.function.module.layout, tbaa)


def distance(first: Location, second: Location, layout: DataLayout) -> int | None:
    """How many bytes after `first` `second` starts, if that is a constant."""
    one = first.address
    two = second.address
    if one.base is not two.base or len(one.terms) != len(two.terms):
        return None
    if one.terms and subtract_terms(one.terms, two.terms):
        return None
    return wrap_offset(two.offset - one.offset, one.base.type, layout)


_MOST_LOCATIONS: Final = 4096  # Searches are local, so more would only crowd the processor's cache.
_RULES: Final[PerContext[list[Callable[[Value, Value], bool]]]] = PerContext(list)


def disjointness_rule(rule: Callable[[Value, Value], bool]) -> Callable[[Value, Value], bool]:
    """Registers a plug-in's test of two pointers. True says that their objects differ."""
    _RULES.current.append(rule)
    return rule


@final
class AliasAnalysis:
    """Make one for a run of a pass. It outlives edits that let no new address out."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.layout = function.module.layout
        self._globals = private_globals(function.module)
        self._rules = _RULES.current
        self._escapes = EscapeAnalysis(function)
        self._locations: dict[Instruction, Location] = {}

    def location(self, access: Instruction) -> Location:
        """`location_of`, remembered while the access keeps its pointer and its type tag."""
        found = self._locations.get(access)
        if (
            found is None
            or found.pointer is not access.operands[1 if access.opcode == Op.STORE else 0]
            or found.tbaa is not access.get_metadata("tbaa")
            or _is_outdated(found)
        ):
            if len(self._locations) >= _MOST_LOCATIONS:
                self._locations.clear()
            found = self._locations[access] = location_of(access)
        return found

    def is_private(self, object: Value) -> bool:
        """Is it a local object that only pointers computed from it can reach?"""
        return self._escapes.is_private(object)

    def is_constant(self, location: Location) -> bool:
        """Is it memory that never changes while the function runs?"""
        if location.tag is not None and location.tag.is_constant:
            return True
        for object in location.objects:
            if isinstance(object, Argument):
                if not (object.attributes.has("noalias") and object.attributes.has("readonly")):
                    return False
            elif not (isinstance(object, GlobalVariable) and object.is_read_only):
                return False
        return True

    def alias(self, first: Location, second: Location) -> int:
        if first.size == 0 or second.size == 0:
            return AliasResult.NO
        if first.address.base is second.address.base:
            answer = self._by_distance(first, second)
            if answer != AliasResult.MAY:
                return answer
            if 0 < object_size(first.address.base, self.layout) <= max(first.size, second.size):
                return AliasResult.MAY  # One covers the object, whatever their types say.
        elif self._are_in_different_objects(first, second):
            return AliasResult.NO
        if first.tag is not None and second.tag is not None:
            if not may_overlap(first.tag, second.tag):
                return AliasResult.NO
        for rule in self._rules:
            if rule(first.pointer, second.pointer):
                return AliasResult.NO
        return AliasResult.MAY

    def may_modify(self, instruction: Instruction, location: Location) -> bool:
        if instruction.opcode == Op.LOAD and instruction.details.ordering <= Ordering.UNORDERED:
            return False
        return self._effect(instruction, location, Effect.WRITE) != 0

    def may_read(self, instruction: Instruction, location: Location) -> bool:
        return self._effect(instruction, location, Effect.READ) != 0

    def effect_on(self, instruction: Instruction, location: Location) -> int:
        """`Effect.READ`, `Effect.WRITE`, both or neither."""
        return self._effect(instruction, location, _READ_WRITE)

    def _effect(self, instruction: Instruction, location: Location, wanted: int) -> int:
        opcode = instruction.opcode
        if Is.CALL_SITE[opcode]:
            effect = self._call_effect(instruction, location, wanted)
        elif not Is.MEMORY_OR_PAD[opcode] or opcode == Op.LANDINGPAD or opcode == Op.CLEANUPPAD:
            effect = wanted if opcode == Op.CATCHRET else 0
        elif opcode == Op.FENCE or opcode == Op.VA_ARG or opcode == Op.CATCHPAD:
            effect = wanted
        else:
            effect = self._access_effect(instruction, location, wanted)
        if effect & Effect.WRITE and self.is_constant(location):
            return effect & Effect.READ
        return effect

    def _access_effect(self, access: Instruction, location: Location, wanted: int) -> int:
        if access.details.ordering > Ordering.UNORDERED:
            if not self.is_private_at(location, access):
                return wanted  # It may show or publish what another thread does.
        elif Is.LOAD_OR_STORE[access.opcode]:
            wanted &= Effect.READ if access.opcode == Op.LOAD else Effect.WRITE
        return (
            wanted
            if wanted and self.alias(self.location(access), location) != AliasResult.NO
            else 0
        )

    def is_private_at(self, location: Location, place: Instruction) -> bool:
        """Is it in local objects whose addresses cannot have got out by `place`?"""
        for object in location.objects:
            if not Is.LOCAL[object.opcode] or not self._escapes.is_private_at(object, place):
                return False
        return True

    def _call_effect(self, call: Instruction, location: Location, wanted: int) -> int:
        effects = call_effects(call)
        name = call.intrinsic
        if name in _MARKERS:
            return 0
        if call.details.bundles or name == "stackrestore" or returns_twice(call):
            return wanted if effects else 0
        effect = 0
        elsewhere = (effects >> 6 | effects >> 4) & wanted
        if elsewhere and not self.is_private_at(location, call):
            effect = elsewhere if _may_be_errno(location) else effects >> 6 & wanted
            if effect and self._globals.shifts:
                effect &= self._globals.effect_on(call, location.objects)
        if effect == wanted:
            return effect
        for index in range(len(call.operands) - 1):
            if call.operands[index].type.scalar.is_pointer:
                through = argument_effect(call, index, effects) & wanted & ~effect
                if (
                    through
                    and self.alias(argument_location(call, index), location) != AliasResult.NO
                ):
                    effect |= through
        return effect

    def _are_in_different_objects(self, first: Location, second: Location) -> bool:
        for one in first.objects:
            for two in second.objects:
                if one is two or not (
                    self._excludes(one, two, second.size) or self._excludes(two, one, first.size)
                ):
                    return False
        return True

    def _excludes(self, object: Value, other: Value, size: int) -> bool:
        """Is an access of `size` bytes, based on `other`, sure to be outside `object`?"""
        if not is_identified_object(object):
            return False
        if is_identified_object(other):
            return True
        opcode = other.opcode
        if Is.LOCAL[object.opcode]:
            if opcode == Op.ARGUMENT or opcode == Op.NULL or opcode == Op.ALIAS:
                return True
            if isinstance(other, Instruction) and _comes_from_outside(other):
                if self._escapes.is_private_at(object, other):
                    return True
        elif object in self._globals.shifts and (
            opcode == Op.ARGUMENT or _comes_from_outside(other)
        ):
            return True
        return 0 <= object_size(object, self.layout) < size

    def _by_distance(self, first: Location, second: Location) -> int:
        one = first.address
        two = second.address
        terms = subtract_terms(two.terms, one.terms)
        gap = wrap_offset(two.offset - one.offset, one.base.type, self.layout)
        if not terms and gap == 0:
            return AliasResult.MUST
        if first.size == UNKNOWN_SIZE or second.size == UNKNOWN_SIZE:
            return AliasResult.MAY
        if not terms:
            size = first.size if gap > 0 else second.size
            return (
                AliasResult.MAY
                if size < 0
                else AliasResult.NO
                if abs(gap) >= size
                else AliasResult.PARTIAL
            )
        if first.size < 0 or second.size < 0:
            return AliasResult.MAY
        is_exact = one.is_exact and two.is_exact and gap == two.offset - one.offset
        stride = common_stride(terms, is_exact)
        if first.size <= gap % stride <= stride - second.size:
            return AliasResult.NO
        low, high = _bounds(terms, gap)
        limit = 1 << self.layout.index_type(one.base.type).width - 2
        if is_exact or -limit < low <= high < limit:
            if low >= first.size or high <= -second.size:
                return AliasResult.NO
        return AliasResult.MAY


def _is_erased(value: Value) -> bool:
    return isinstance(value, Instruction) and value.parent is None


def _is_outdated(location: Location) -> bool:
    for term in location.address.terms:
        if _is_erased(term.value):
            return True
    for object in location.objects:
        if _is_erased(object):
            return True
    return _is_erased(location.address.base)


def _bounds(terms: list[ScaledIndex], constant: int) -> tuple[int, int]:
    low = high = constant
    for term in terms:
        least, most = _term_bounds(term)
        low += min(least * term.factor, most * term.factor)
        high += max(least * term.factor, most * term.factor)
    return low, high


def _term_bounds(term: ScaledIndex) -> tuple[int, int]:
    known = known_bits(term.value)
    return (known.smin, known.smax) if term.is_signed else (known.umin, known.umax)


def _comes_from_outside(pointer: Value) -> bool:
    """Could it point into a local object only if the address had been captured?"""
    opcode = pointer.opcode
    if isinstance(pointer, Instruction) and pointer.is_call:
        return not pointer.intrinsic
    return opcode == Op.LOAD or opcode == Op.INTTOPTR or opcode == Op.EXTRACTVALUE


def _may_be_errno(location: Location) -> bool:
    if location.size > 4:
        return False
    return not all(object.opcode == Op.ALLOCA for object in location.objects)
