"""All that is outside a function: its arguments, the caller's memory, and what callees do."""

from __future__ import annotations

from collections.abc import Hashable
from random import Random
from typing import Final

from imugi.ir.constants import ConstantInt
from imugi.ir.floats import from_ratio, infinity, nan
from imugi.ir.function import Function
from imugi.ir.types import Type
from imugi.prove.interpret.objects import FIRST_OUTSIDE, NOTHING, WILD, Objects
from imugi.prove.interpret.values import Lanes, Scalar, scalars_of
from imugi.support.bits import mask

_OBJECT_SIZE: Final = 4096
_SHARED_OBJECTS: Final = 3


class World:
    """Invents each answer when it is first asked for, and gives the same one ever after.

    Even seeds keep to small numbers, which end loops soon and stay within arrays.
    """

    def __init__(self, objects: Objects, seed: int, landmarks: list[int], has_undef: bool) -> None:
        self.objects = objects
        self.random = Random(seed)
        self.arguments: list[Lanes] = []
        self.cells: dict[tuple[Hashable, int, int], Scalar] = {}
        self.results: dict[Hashable, Lanes] = {}
        self.is_fickle = False  # Has a run had to pick a value?
        self._seed = seed
        self._landmarks = landmarks or [0]
        self._has_undef = has_undef
        self._chances: dict[Hashable, bool] = {}

    @property
    def matters(self) -> bool:
        """Has any run depended on it?"""
        return bool(self.arguments or self.cells or self.results or self._chances or self.is_fickle)

    def size_of(self, tag: int) -> int:
        return _OBJECT_SIZE

    def stops(self, call: int) -> bool:
        """Does this call, counted from 0, never return?"""
        return self.happens(("stop", call), 0.05)

    def happens(self, what: Hashable, chance: float) -> bool:
        return self._chances.setdefault(what, self.random.random() < chance)

    def result(self, call: Hashable, type: Type) -> Lanes:
        """`call` is a count, or for a call without effects its callee and arguments."""
        if (call, type.text) not in self.results:
            self.results[call, type.text] = [self.scalar(each) for each in scalars_of(type)]
        return self.results[call, type.text]

    def given_cell(self, tag: int, address: int) -> Scalar | None:
        """A byte of the first contents of memory, unless it is to be invented."""
        return None

    def invent_arguments(self, function: Function) -> None:
        for argument in function.arguments:
            lanes = [self.scalar(each) for each in scalars_of(argument.type)]
            attributes = argument.attributes
            if argument.type.is_pointer and attributes.has("noalias"):
                tag = FIRST_OUTSIDE + 2 * _SHARED_OBJECTS + argument.index % 200
                lanes = [Scalar(self.objects.home(tag), False, tag)]
            for scalar in lanes if self._seed > 8 and not attributes.has("noundef") else []:
                scalar.poison = self.random.random() < 0.1
                scalar.undef = self._has_undef and self.random.random() < 0.05
            self.arguments.append(lanes)

    def scalar(self, type: Type) -> Scalar:
        random = self.random
        if type.is_pointer:
            if random.random() < 0.08:
                return Scalar(0, False, NOTHING)
            tag = FIRST_OUTSIDE + random.randrange(_SHARED_OBJECTS)
            return Scalar(
                self.objects.home(tag) + random.choice([64, 64, 64, 80, 1024]), False, tag
            )
        if type.is_float:
            small = from_ratio(type, random.randint(-20, 20), random.choice([1, 1, 2, 10]))
            sign = 1 << type.width - 1
            odd = [0, sign, 1, infinity(type), infinity(type, True), nan(type), infinity(type) - 1]
            return Scalar(random.choice([small] * 10 + odd + [random.getrandbits(type.width)]))
        return Scalar(self.word(type.width, self._seed % 2 == 0))

    def word(self, width: int, is_small: bool = False) -> int:
        random = self.random
        kind = 0 if is_small else random.randrange(5)
        if kind == 0:
            return random.randrange(12) & mask(width)
        if kind == 1:
            return random.getrandbits(width)
        centre = (0, 1 << width - 1, random.choice(self._landmarks))[kind - 2]
        return centre + random.randint(-1, 1) & mask(width)

    def pick(self, width: int) -> int:
        """A value for undef or for frozen poison."""
        self.is_fickle = True
        return self.word(width)


def blank(is_undef: bool) -> Scalar:
    """A byte that is undef, or else poison."""
    cell = Scalar(0, not is_undef, WILD)
    cell.undef = is_undef
    return cell


def landmarks_of(functions: list[Function]) -> list[int]:
    """The integers in the code, near which its behaviour is likely to change."""
    operands = [x for each in functions for inst in each.instructions for x in inst.operands]
    return sorted({each.signed for each in operands if isinstance(each, ConstantInt)})
