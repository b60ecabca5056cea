"""Values and memory as Z3 terms.

Whatever a function may do in several ways is a *choice*: a variable of its own. An undef value
lists the choices in it, and each use after the first takes a copy with new ones.
"""

from __future__ import annotations

from abc import ABC
from typing import Final

import z3

from imugi.analysis.memory.effects import is_lifetime_marker, is_memory_intrinsic
from imugi.ir.attribute_table import FLOAT_CLASSES
from imugi.ir.floats import nan
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import I8, Type
from imugi.prove.functions.terms import TERMS, formula, occurring, simplified
from imugi.prove.functions.unknowns import COUNT_WIDTH, Unknowns, pack, unpack
from imugi.prove.interpret.machine import AbstractMachine
from imugi.prove.interpret.objects import FIRST_LOCAL, FIRST_OUTSIDE, FIRST_PRIVATE, NOTHING, WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled
from imugi.support.operations import Truth, Word

_MAX_CHOICES: Final = 150
_MAX_CONSTANT: Final = 512  # Larger constants hold anything, as far as the prover knows.


class Symbolic(AbstractMachine, ABC):
    def __init__(self, unknowns: Unknowns, is_first: bool) -> None:
        super().__init__(TERMS, unknowns.objects)
        self.unknowns = unknowns
        self.is_first = is_first
        self.undefined: list[Truth] = []
        self.doubts: list[tuple[Truth, str]] = []
        self.choices: list[Word] = []
        self.origins: dict[int, str] = {}  # Of each choice, by the id of its term.
        self.escaping: list[int] = []  # The tags of the allocas that callees may reach.
        self.stored_choices: list[list[Word]] = []  # For each write.
        # What differs from path to path:
        self.reach: Truth = True
        self.memory: Word = unknowns.first_memory
        self.dead: Word = z3.BoolVal(False)  # Of the placeholder for a tag.
        self.calls: Word = z3.BitVecVal(0, COUNT_WIDTH)
        self.frees: Word = self.calls  # The calls that may have freed something.

    def forbid(self, truth: Truth) -> None:
        self.undefined.append(TERMS.both(self.reach, truth))

    def doubt(self, truth: Truth, what: str) -> None:
        truth = simplified(truth)
        if truth is not False:
            is_defined = TERMS.unless(TERMS.any(self.undefined))
            self.doubts.append((TERMS.all([self.reach, truth, is_defined]), what))

    def choose(self, width: int, origin: str) -> Word:
        if len(self.choices) == _MAX_CHOICES:
            raise Unmodelled("so many uses of undef")
        self.choices.append(z3.FreshConst(z3.BitVecSort(width)))
        self.origins[self.choices[-1].get_id()] = origin
        return self.choices[-1]

    def arbitrary(self, width: int, is_undef: bool) -> Scalar:
        made = Scalar(self.choose(width, "undef" if is_undef else "freeze"))
        made.variables = [made.word] if is_undef else []
        return made

    def use(self, scalar: Scalar, width: int) -> Scalar:
        if not scalar.variables:
            return scalar
        was_used, scalar.is_used = scalar.is_used, True
        return self.renewed(scalar) if was_used else scalar.copy()

    def renewed(self, scalar: Scalar) -> Scalar:
        if not scalar.variables:
            return scalar
        pairs = [(x, self.choose(x.size(), self.origins[x.get_id()])) for x in scalar.variables]
        parts = [scalar.word, scalar.poison, scalar.tag]
        made = Scalar(*[z3.substitute(x, *pairs) if z3.is_expr(x) else x for x in parts])
        made.variables = [new for _, new in pairs]
        return made

    def derive(self, result: Scalar, inputs: Lanes, width: int, by: Instruction | None) -> Scalar:
        result.variables = choices_in(inputs)
        if by is not None and by.opcode == Op.ICMP and inputs[0].tag is not None:
            self._keep_apart(inputs[0], inputs[1])
        return result

    def _keep_apart(self, first: Scalar, second: Scalar) -> None:
        """Live objects do not overlap, though constants may."""
        one = TERMS.number(1, self.objects.width)
        tests = [first.tag != second.tag]
        for each in (first, second):
            is_dead = self.unknowns.at(self.dead, each.tag, each.word)
            tests += [self.holds(each, one), z3.Not(is_dead), self.permits(each.tag, False)]
        is_merged = z3.And([self.unknowns.is_constant(each.tag) for each in (first, second)])
        tests += [z3.Not(is_merged), self.frees == 0]
        self.unknowns.facts.append(TERMS.implies(TERMS.all(tests), first.word != second.word))

    def blend(self, truth: Truth, first: Scalar, second: Scalar) -> Scalar:
        if first is second:
            return first
        parts = zip((first.word, first.poison, first.tag), (second.word, second.poison, second.tag))
        made = Scalar(*[TERMS.choose(truth, *pair) for pair in parts])
        made.is_used = first.is_used or second.is_used
        return self.derive(made, [first, second], 0, None)

    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar, width: int) -> Scalar:
        made = self.blend(condition.word == 1, if_true, if_false).copy()
        made.poison = TERMS.either(condition.poison, made.poison)
        return self.derive(made, [condition, made], width, None)

    def freeze(self, scalar: Scalar, width: int) -> Scalar:
        if scalar.poison is False:
            return Scalar(scalar.word, False, scalar.tag)
        word = TERMS.choose(scalar.poison, self.choose(width, "freeze"), scalar.word)
        if scalar.tag is None:
            return Scalar(word)
        return Scalar(word, False, TERMS.choose(scalar.poison, self.tag(NOTHING), scalar.tag))

    def any_nan(self, result: Scalar, type: Type) -> Scalar:
        is_nan = self.is_in_classes(result.word, type, FLOAT_CLASSES["nan"])
        return Scalar(z3.If(is_nan, self.choose(type.width, "nan") | nan(type), result.word))

    def require_defined(self, scalar: Scalar) -> None:
        varies = bool(scalar.variables) and self.renewed(scalar).word != scalar.word
        self.forbid(TERMS.either(scalar.poison, varies))

    def require_fixed(self, scalar: Scalar) -> None:
        self.require_defined(scalar)

    def extent(self, tag: Word) -> tuple[Word, Word]:
        return self.unknowns.extent(tag)

    def permits(self, tag: Word, writes: bool) -> Truth:
        unknowns = self.unknowns
        may_go = z3.And(z3.UGE(tag, FIRST_OUTSIDE), z3.ULT(tag, FIRST_PRIVATE))
        is_freed = z3.And(may_go, z3.ULT(unknowns.ask("lifespan", COUNT_WIDTH, tag), self.frees))
        is_shut = [unknowns.is_constant(tag), unknowns.at(self.dead, tag, unknowns.address)]
        return z3.Not(z3.Or(is_freed, *is_shut) if writes else is_freed)

    def make_lasting(self, tag: Word) -> Truth:
        return self.unknowns.ask("lifespan", COUNT_WIDTH, tag) == -1

    def address_of(self, symbol: Global) -> Scalar:
        unknowns, objects = self.unknowns, self.objects
        number = objects.tag_of(symbol)
        tag = self.tag(number)
        start, size = self.extent(tag)
        pointer = Scalar(start, False, tag)
        unknowns.facts.append(start & objects.alignment_of(symbol) - 1 == 0)
        if number not in unknowns.declared:
            unknowns.declared.add(number)
            least = objects.size_of(symbol)
            unknowns.facts.append(size == least if symbol.is_exact else size >= least)
            unknowns.facts.append(unknowns.is_constant(tag) == objects.is_read_only(number))
            if isinstance(symbol, GlobalVariable) and least <= _MAX_CONSTANT:
                self._declare_contents(symbol, pointer)
        return pointer

    def _declare_contents(self, variable: GlobalVariable, pointer: Scalar) -> None:
        contents = variable.known_contents
        for offset, piece in self.objects.pieces(contents) if contents else []:
            lanes = self.read(piece)
            if any(each.variables for each in lanes):
                continue
            for at, cell in enumerate(self.bytes_of(lanes, piece.type), offset):
                found = unpack(self.unknowns.first_contents(pointer.tag, pointer.word + at))
                facts = [found.word == cell.word, found.poison == formula(cell.poison)]
                facts.append(z3.Or(cell.tag == WILD, found.tag == cell.tag))
                self.unknowns.facts += facts

    def allocate(self, inst: Instruction, size: int) -> Scalar:
        """One that escapes shares its tag with a like one of the first version, if there is any."""
        unknowns = self.unknowns
        unknowns.alloca_count += 1
        number = FIRST_PRIVATE + unknowns.alloca_count
        if _escapes(inst):
            number = FIRST_LOCAL + unknowns.alloca_count
            if self.is_first:
                unknowns.allocas.append((number, size, inst.alignment))
            for twin, twin_size, alignment in unknowns.allocas:
                if twin not in self.escaping and twin_size == size and alignment <= inst.alignment:
                    number = twin
                    break
            self.escaping.append(number)
        tag = self.tag(number)
        start, length = self.extent(tag)
        unknowns.facts += [length == size, start & inst.alignment - 1 == 0, self.make_lasting(tag)]
        self._blank(tag, True)
        return Scalar(start, False, tag)

    def _blank(self, tag: Word, is_undef: bool) -> None:
        cell = Scalar(TERMS.number(0, 8), not is_undef, self.tag(NOTHING))
        cell.undef = is_undef
        self.memory = z3.If(self.unknowns.tag == tag, pack(cell), self.memory)

    def set_alive(self, tag: Word, is_alive: bool) -> None:
        self._blank(tag, is_alive)
        self.dead = z3.If(self.unknowns.tag == tag, not is_alive, self.dead)

    def read_bytes(self, pointer: Scalar, type: Type) -> Lanes:
        cells: Lanes = []
        for at in range(self.layout.store_size(type)):
            found = self.unknowns.at(self.memory, pointer.tag, pointer.word + at)
            cells.append(unpack(z3.simplify(found)))
            cells[-1].undef = simplified(cells[-1].undef)
        return cells

    def write_bytes(self, pointer: Scalar, cells: Lanes) -> None:
        unknowns = self.unknowns
        inner = self.memory
        for at, cell in enumerate(cells):
            inner = z3.If(unknowns.address == pointer.word + at, pack(cell), inner)
        self.memory = z3.If(unknowns.tag == pointer.tag, inner, self.memory)
        self.stored_choices.append(choices_in(cells))

    def assemble(self, result: Scalar, cells: Lanes, type: Type) -> Scalar:
        stored = [choice for each in self.stored_choices for choice in each]
        result.variables = occurring(stored, [result.word, result.poison])
        result = self.renewed(result)
        if any(cell.undef is not False for cell in cells):
            width = self.width_of(type)
            masks = [z3.If(cell.undef, TERMS.number(255, 8), 0) for cell in cells]
            unset, choice = TERMS.part(TERMS.join(masks, 8), 0, width), self.choose(width, "undef")
            result.word = result.word & ~unset | choice & unset
            result.variables = [*result.variables, choice]
        return result

    def transfer(self, inst: Instruction, target: Scalar, source: Scalar, length: Word) -> None:
        unknowns, reach = self.unknowns, self.reach
        self.reach = TERMS.both(reach, simplified(length != 0))
        self.check_transfer(inst, target, source, length)
        self.reach = reach
        offset = unknowns.address - target.word
        if inst.intrinsic.startswith("memset"):
            contents = pack(self.bytes_of([source], I8)[0])
            self.stored_choices.append(source.variables)
        else:
            contents = unknowns.at(self.memory, source.tag, source.word + offset)
        is_inside = z3.And(unknowns.tag == target.tag, z3.ULT(offset, length))
        self.memory = z3.If(is_inside, contents, self.memory)


def choices_in(lanes: Lanes) -> list[Word]:
    return list({x.get_id(): x for each in lanes for x in each.variables}.values())


def _escapes(alloca: Instruction) -> bool:
    pointers = [alloca]
    for pointer in pointers:
        for user in pointer.users_view():
            is_address = user.opcode == Op.STORE and user.operands[0] is not pointer
            if user.opcode in (Op.GETELEMENTPTR, Op.PHI, Op.SELECT, Op.BITCAST, Op.FREEZE):
                pointers += [] if user in pointers else [user]
            elif not is_address and user.opcode not in (Op.LOAD, Op.ICMP):
                if not is_lifetime_marker(user) and not is_memory_intrinsic(user):
                    return True
    return False
