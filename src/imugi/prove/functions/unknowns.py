"""The world as Z3 variables, which both versions of a function share.

Memory is one term over two placeholders, a tag and an address. A write wraps it in an
if-then-else and a read substitutes for the placeholders, so no theory of arrays is needed.
"""

from __future__ import annotations

from typing import Any, Final

import z3

from imugi.ir.function import Function
from imugi.ir.types import Type
from imugi.prove.functions.terms import TERMS
from imugi.prove.interpret.objects import (
    FIRST_LOCAL,
    FIRST_OUTSIDE,
    FIRST_PRIVATE,
    NOTHING,
    TAG_WIDTH,
    WILD,
    Objects,
)
from imugi.prove.interpret.values import Lanes, Scalar, scalars_of
from imugi.support.operations import Truth, Word

COUNT_WIDTH: Final = 10
_OUTER_TAG: Final = FIRST_LOCAL.bit_length() - 1  # The bits of a tag that the caller can give.
_ESCAPED_TAG: Final = FIRST_PRIVATE.bit_length() - 1  # And of one that a callee can.


class Unknowns:
    def __init__(
        self, function: Function, objects: Objects, undef: list[int], has_poison_bytes: bool
    ) -> None:
        """`undef` lists the arguments that may be."""
        self.objects = objects
        self._has_poison_bytes = has_poison_bytes
        self.facts: list[Truth] = []  # They hold in every world.
        self.tags: dict[int, Word] = {}  # Those whose extent matters, by the id of the term.
        self.declared: set[int] = set()  # The globals that `facts` describe.
        self.allocas: list[tuple[int, int, int]] = []  # Of the first version: tag, size, alignment.
        self.alloca_count = 0
        self.tag = z3.BitVec("tag", TAG_WIDTH)
        self.address = z3.BitVec("address", objects.width)
        self.first_memory = self._contents("contents", _OUTER_TAG, self.tag, self.address)
        self.probe = z3.BitVec("probe tag", TAG_WIDTH), z3.BitVec("probe address", objects.width)
        self.arguments = [
            self.lanes(f"argument {x.index}", x.type, None) for x in function.arguments
        ]
        for argument, lanes in zip(function.arguments, self.arguments):
            for index, scalar in enumerate(lanes):
                if argument.attributes.has("noundef"):
                    scalar.poison = False
                elif argument.index in undef:
                    scalar.undef = z3.Bool(f"undef {argument.index} {index}")

    def ask(self, name: str, width: int, *about: Word) -> Any:
        """An unknown function of some terms; with no width, a truth."""
        sort = z3.BitVecSort(width) if width else z3.BoolSort()
        return z3.Function(f"{name} {width}", *[each.sort() for each in about], sort)(*about)

    def lanes(self, name: str, type: Type, count: Word | None) -> Lanes:
        """An argument, or with a `count` the result of that call."""
        about = [] if count is None else [count]
        found: Lanes = []
        for index, each in enumerate(scalars_of(type)):
            width = self.objects.width if each.is_pointer else each.width
            word = self.ask(f"{name} {index}", width, *about)
            found.append(Scalar(word, self.ask(f"{name} {index} poison", 0, *about)))
            if each.is_pointer:
                bits = _OUTER_TAG if count is None else _ESCAPED_TAG
                tag = self.ask(f"{name} {index} tag", bits, *about)
                found[-1].tag = TERMS.zext(tag, bits, TAG_WIDTH)
        return found

    def extent(self, tag: Word) -> tuple[Word, Word]:
        width = self.objects.width
        tag = z3.simplify(tag)
        start, size = self.ask("start", width, tag), self.ask("size", width, tag)
        if tag.get_id() not in self.tags:
            self.tags[tag.get_id()] = tag
            is_sane = z3.And(start != 0, size >= 0, z3.ULE(start, start + size))
            is_none = z3.Or(tag == NOTHING, tag == WILD)
            self.facts.append(z3.If(is_none, z3.And(start == 0, size == 0), is_sane))
        return start, size

    def is_constant(self, tag: Word) -> Truth:
        return z3.And(z3.ULT(tag, FIRST_LOCAL), self.ask("constant", 0, tag))

    def first_contents(self, tag: Word, address: Word) -> Word:
        return self.at(self.first_memory, tag, address)

    def written_contents(self, count: Word) -> Word:
        return self._contents("written", _ESCAPED_TAG, count, self.tag, self.address)

    def _contents(self, name: str, bits: int, *about: Word) -> Word:
        """The address comes last in `about`."""
        tag = TERMS.zext(self.ask(f"{name} tag", bits, *about), bits, TAG_WIDTH)
        is_poison = self.ask(
            f"{name} poison", 0, *(about if self._has_poison_bytes else about[:-1])
        )
        return pack(Scalar(self.ask(name, 8, *about), is_poison, tag))

    def at(self, memory: Word, tag: Word, address: Word) -> Word:
        return z3.substitute(memory, (self.tag, tag), (self.address, address))

    def tidiness(self, function: Function) -> list[Truth]:
        """What makes a world one that the interpreter can build."""
        objects = self.objects
        wishes: list[Truth] = []
        known = len(self.facts)
        given = [x.tag for lanes in self.arguments for x in lanes if x.tag is not None]
        for tag in given:
            self.extent(tag)
            wishes += [tag != each for each in objects.globals if objects.is_hidden(each)]
        for argument, lanes in zip(function.arguments, self.arguments):
            if argument.attributes.has("noalias") and argument.type.is_pointer:
                wishes += [z3.UGE(lanes[0].tag, FIRST_OUTSIDE)]
                wishes += [lanes[0].tag != tag for tag in given if tag is not lanes[0].tag]
        for tag in list(self.tags.values()):
            start, size = self.extent(tag)
            is_at_home = start == TERMS.zext(tag, TAG_WIDTH, objects.width) * objects.room
            is_outside = z3.And(z3.UGE(tag, FIRST_OUTSIDE), z3.ULT(tag, FIRST_OUTSIDE + 16))
            is_plain = z3.And(is_outside, z3.ULE(size, 4096), z3.Not(self.is_constant(tag)))
            is_named = z3.ULE(tag, len(objects.globals))
            is_own = z3.UGE(tag, FIRST_LOCAL)
            wishes.append(z3.Or(is_own, z3.And(is_at_home, z3.Or(is_plain, is_named))))
        return wishes + self.facts[known:]


def pack(cell: Scalar) -> Word:
    return z3.Concat(TERMS.bit(cell.undef), TERMS.bit(cell.poison), cell.tag, cell.word)


def unpack(word: Word) -> Scalar:
    is_poison = TERMS.part(word, 8 + TAG_WIDTH, 1) == 1
    cell = Scalar(TERMS.part(word, 0, 8), is_poison, TERMS.part(word, 8, TAG_WIDTH))
    cell.undef = TERMS.part(word, 9 + TAG_WIDTH, 1) == 1
    return cell
