"""Registers, which are numbers, and the classes that values are given them from.

    0 to 31     x0 to x31       Each of these is a unit: the least that
    32 to 63    f0 to f31       an instruction can read or write.
    64 to 95    v0 to v31
    96 to 351   groups          Neighbouring units that hold one value.
    from 352    virtual         `%0`, `%1` and so on, until allocation.

A group is a pair of integer registers, or from two to eight vector registers. It has a number of
its own, so an operand says by itself how much it covers. Two registers overlap if they share a
unit. For any physical register, `number & 31` is what an instruction's field holds.
"""

from __future__ import annotations

from typing import Final, final

from imugi.support.errors import InputError

FIRST_FLOAT: Final = 32
FIRST_VECTOR: Final = 64
FIRST_GROUP: Final = 96
FIRST_VIRTUAL: Final = 352
LISTED_REGISTERS: Final = [1, 8, 9, *range(18, 28)]  # A list of Zcmp's is the first few.
NO_REGISTER: Final = -1
PHYSICAL_REGISTERS: Final = list(range(FIRST_VIRTUAL))
MOST_UNITS: Final = 8  # In a group.
_FIRST_VECTOR_GROUP: Final = 128
# RISC-V's, which the assembler reads whatever a target calls its registers.
ABI_NAMES: Final = (
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 "
    "t3 t4 t5 t6 ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 "
    "fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11"
).split()


class Bank:
    """A file of 32 units."""

    INTEGER: Final = 0
    FLOAT: Final = 1
    VECTOR: Final = 2


def is_virtual(register: int) -> bool:
    """Whether the register allocator has yet to choose a real register for it."""
    return register >= FIRST_VIRTUAL


def first_unit(register: int) -> int:
    if register < FIRST_GROUP:
        return register
    return (register & 31) + (0 if register < _FIRST_VECTOR_GROUP else FIRST_VECTOR)


def unit_count(register: int) -> int:
    if register < _FIRST_VECTOR_GROUP:
        return 1 if register < FIRST_GROUP else 2
    return 2 + (register - _FIRST_VECTOR_GROUP >> 5)


def units_of(register: int) -> list[int]:
    """Those of a physical register. A virtual one stands for itself."""
    if not FIRST_GROUP <= register < FIRST_VIRTUAL:
        return [register]
    first = first_unit(register)
    return PHYSICAL_REGISTERS[first : first + unit_count(register)]


def bank_of(register: int) -> int:
    return first_unit(register) >> 5


def group_at(first: int, count: int) -> int:
    """The register made of `count` units from `first` on, or NO_REGISTER if there is none."""
    if not 0 <= first < FIRST_GROUP or (first & 31) + count > 32:
        return NO_REGISTER
    if count == 1:
        return first
    if first >= FIRST_VECTOR and count <= MOST_UNITS:
        return _FIRST_VECTOR_GROUP + 32 * (count - 2) + (first & 31)
    return FIRST_GROUP + first if first < FIRST_FLOAT and count == 2 else NO_REGISTER


def overlap(one: int, other: int) -> bool:
    """Would writing one change the other?"""
    if one == other:
        return True
    if not FIRST_GROUP <= max(one, other) < FIRST_VIRTUAL:
        return False
    start = first_unit(one)
    other_start = first_unit(other)
    return start < other_start + unit_count(other) and other_start < start + unit_count(one)


def is_kept_vector(unit: int) -> bool:
    """Is it one of v1 to v7 and v24 to v31, which the vector calling convention preserves?"""
    return FIRST_VECTOR < unit < FIRST_VECTOR + 8 or FIRST_VECTOR + 24 <= unit < FIRST_GROUP


def vector_class_name(group: int, fields: int = 1) -> str:
    """That of a tuple of so many groups, each of so many registers."""
    if fields > 1:
        return f"vrn{fields}m{group}"
    return f"vrm{group}" if group > 1 else "vr"


@final
class RegisterClass:
    """The registers that can hold a kind of value. Classes may share registers, or their units."""

    def __init__(
        self, name: str, index: int, members: list[int], width: int, element: RegisterClass | None
    ) -> None:
        self.name = name
        self.index = index  # Among the target's classes.
        self.members = members
        self.has = [False] * FIRST_VIRTUAL  # By register.
        for each in members:
            self.has[each] = True
        self.bank = bank_of(members[0])
        self.units = unit_count(members[0])  # In each member.
        self.width = width  # The bits of each unit that the value fills.
        # The widest class of single units like these. Copies and spills go a unit at a time.
        self.element: RegisterClass = self if element is None else element

    @property
    def size(self) -> int:
        """The bytes of a spill slot."""
        return self.units * self.width // 8

    def __repr__(self) -> str:
        return self.name


@final
class Registers:
    """`order` lists the allocatable ones, the preferred first.

    The return address is never among them: once saved, it is the scratch register for far offsets,
    far jumps and cycles of moves.
    """

    def __init__(
        self,
        names: list[str],
        *,
        width: int,
        order: list[str],
        zero: str,
        stack_pointer: str,
        frame_pointer: str,
        return_address: str,
        float_names: list[str] | None = None,
        float_width: int = 0,
        has_halves: bool = False,
    ) -> None:
        self.width = width
        self.float_width = float_width  # Of the float registers; 0 if there are none.
        self.has_floats_in_integers = False
        self.names = [*names, *[""] * (FIRST_FLOAT - len(names)), *(float_names or [])]
        # Inline assembly may also call them x5 and f5.
        self.numbers = {
            spelling: number
            for number, name in enumerate(self.names)
            if name
            for spelling in (f"{'xfv'[number >> 5]}{number & 31}", name)
        }
        self.names += [""] * (FIRST_VIRTUAL - len(self.names))  # A group has its first unit's.
        self.zero = self.number(zero)
        self.stack_pointer = self.number(stack_pointer)
        self.frame_pointer = self.number(frame_pointer)
        self.return_address = self.number(return_address)
        self.order = self.numbered(order)
        for special in (zero, stack_pointer, return_address):
            if self.number(special) in self.order:
                raise InputError(f"register {special} has a fixed job: take it out of `order`")
        self.classes: dict[str, RegisterClass] = {}
        self.integers = self._add("gpr", list(range(len(names))), width, None)
        self.physical_classes = [self.integers] * FIRST_VIRTUAL  # The widest that has each.
        self.float_classes: dict[int, RegisterClass] = {}  # By the width of the value.
        self._add_standard_classes(len(float_names or []), has_halves)

    def _add_standard_classes(self, float_count: int, has_halves: bool) -> None:
        floats = list(range(FIRST_FLOAT, FIRST_FLOAT + float_count))
        for width in [16, 32, 64] if has_halves else [32, 64]:
            if floats and width <= self.float_width:
                made = self.float_classes[width] = self._add(f"fpr{width}", floats, width, None)
                self.physical_classes[FIRST_FLOAT:FIRST_VECTOR] = [made] * 32
        count = len(self.integers.members)
        for name, element, firsts, units in [
            ("gpr_pair", self.integers, range(2, count - 1, 2), 2),
            ("gprc", self.integers, range(8, min(count, 16)), 1),
            ("gprc_pair", self.integers, range(8, min(count - 1, 16), 2), 2),
            *[(f"fprc{n}", each, range(40, 48), 1) for n, each in self.float_classes.items()],
        ]:
            if firsts:
                self.add_class(name, element, list(firsts), units)

    def _add(
        self, name: str, members: list[int], width: int, element: RegisterClass | None
    ) -> RegisterClass:
        made = self.classes[name] = RegisterClass(name, len(self.classes), members, width, element)
        return made

    def add_class(
        self, name: str, element: RegisterClass, firsts: list[int], units: int = 1
    ) -> RegisterClass:
        """Some of the registers of `element`; or the groups of `units` that start at those."""
        members = [group_at(each, units) for each in firsts]
        if name in self.classes or not members or NO_REGISTER in members:
            raise InputError(f"register class '{name}' needs a new name and registers that exist")
        made = self._add(name, members, element.width, element.element)
        for each in members:
            if not self.names[each]:
                self.names[each] = self.names[first_unit(each)]
                self.physical_classes[each] = made
        return made

    def add_vectors(self) -> None:
        """A unit's width is the least: that for `vscale` = 1. Masks want v0, so it comes last."""
        units = list(range(FIRST_VECTOR, FIRST_GROUP))
        for each in units:
            self.names[each] = f"v{each & 31}"
            self.numbers[self.names[each]] = each
        single = self._add(vector_class_name(1), units, 64, None)
        self.physical_classes[FIRST_VECTOR:FIRST_GROUP] = [single] * 32
        self.order = [*self.order, *units[8:], *units[1:8], units[0]]
        self.add_class("vmv0", single, units[:1])
        for group in (8, 4, 2, 1):
            for fields in range(1 if group > 1 else 2, MOST_UNITS // group + 1):
                firsts = units[: 33 - group * fields : group]
                self.add_class(vector_class_name(group, fields), single, firsts, group * fields)

    def hold_floats_in_integers(self, widths: list[int]) -> None:
        """Makes floats of these widths legal, as Zfinx does. One wider than a word takes a pair."""
        self.has_floats_in_integers = True
        for width in widths:
            self.float_classes[width] = self.classes["gpr" if width <= self.width else "gpr_pair"]

    def class_named(self, name: str) -> RegisterClass:
        if name not in self.classes:
            known = ", ".join(self.classes)
            raise InputError(f"the target has no register class '{name}'; it has {known}")
        return self.classes[name]

    def number(self, name: str) -> int:
        if name not in self.numbers:
            raise InputError(f"the target has no register named '{name}'")
        return self.numbers[name]

    def numbered(self, names: list[str]) -> list[int]:
        return [self.number(name) for name in names]

    def reserve(self, *names: str) -> None:
        """Keeps the allocator away from these."""
        reserved = self.numbered(list(names))
        self.order = [each for each in self.order if each not in reserved]
