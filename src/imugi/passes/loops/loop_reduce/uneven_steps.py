"""Strength reduction in a vector loop, whose counters step by a length that each trip sets.

Such a counter is no recurrence, since its step varies. Yet an address that is linear in it still
moves by a multiple of that step, and so can be a counter itself:

    for (i = 0; left; i += vl, left -= vl)       for (p = a; left; p += 4 * vl, left -= vl)
        vl = length(left); use(a + 4 * i);           vl = length(left); use(p);

A vector access takes no offset, so each costs an instruction either way. What is saved is `i`,
and all but one instruction of an address that took several.

Sums here are modulo the width of an address, so no flag is relied on, and none is given.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.sums import ZERO, Sum, number, of_term
from imugi.analysis.memory.pointers import has_fixed_size
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_int, const_null
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import PTR, Kind
from imugi.ir.value import Value
from imugi.passes.loops.loop_reduce.induction import REACH
from imugi.transform.dead_code import erase_dead_cycles, erase_if_dead
from imugi.transform.expand import Expander
from imugi.transform.loop_form import latch_of, preheader_of

_MAX_DEPTH: Final = 12
_MAX_TERMS: Final = 8
_MAX_POINTERS: Final = 16


@final
class _LinearForm:
    """`fixed`, plus each varying value times its factor. No sum changes in the loop."""

    def __init__(self, fixed: Sum, factors: dict[Value, Sum]) -> None:
        self.fixed = fixed
        self.factors = factors

    def plus(self, other: _LinearForm, scale: Sum) -> _LinearForm:
        factors = self.factors.copy()
        for value, factor in other.factors.items():
            factors[value] = factors.get(value, ZERO).plus(factor.times(scale))
            if factors[value].is_zero:
                del factors[value]
        return _LinearForm(self.fixed.plus(other.fixed.times(scale)), factors)

    @property
    def size(self) -> int:
        return len(self.fixed.terms) + sum([1 + len(e.terms) for e in self.factors.values()])


def _fixed_form(value: Sum) -> _LinearForm:
    return _LinearForm(value, {})


@final
class _SteppingPointer:
    def __init__(self, start: Sum, step: _LinearForm, phi: Instruction) -> None:
        self.start = start
        self.step = step
        self.phi = phi


def reduce_uneven_steps(loop: Loop) -> None:
    accesses = [
        each
        for block in loop.blocks
        if loop.info.loop_of(block) is loop
        for each in block.instructions
        if _accesses_vectors(each)
    ]
    if not accesses:
        return
    reducer = _UnevenReducer(loop)
    for access in accesses:
        for index, operand in enumerate(access.operands):
            if operand.type is PTR and not loop.is_invariant(operand):
                reducer.serve(access, index)
    erase_dead_cycles(loop.header)
    _test_what_is_left(loop)


def _test_what_is_left(loop: Loop) -> None:
    """`left != vl` becomes `left - vl != 0`, so that `left` can be counted down in its register."""
    latch = latch_of(loop)
    branch = latch.terminator
    test = branch.operands[0] if branch.opcode == Op.BR and branch.operands else None
    if not isinstance(test, Instruction) or test.opcode != Op.ICMP:
        return
    for phi in loop.header.phis if test.predicate in (Pred.EQ, Pred.NE) else []:
        rest = phi.incoming(latch)
        if isinstance(rest, Instruction) and rest.opcode == Op.SUB and rest.operands[0] is phi:
            if set(rest.operands) == set(test.operands):
                rest.set_flags(0)
                zero = const_null(rest.type)
                branch.set_operand(0, Builder(branch).compare(test.predicate, rest, zero))
                erase_if_dead(test)
                return


def _accesses_vectors(instruction: Instruction) -> bool:
    if instruction.opcode == Op.LOAD:
        return instruction.type.is_vector
    if instruction.opcode == Op.STORE:
        return instruction.operands[0].type.is_vector
    return instruction.intrinsic.startswith(("vp.", "experimental.vp.", "masked.", "riscv.v"))


@final
class _UnevenReducer:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.layout = loop.function.module.layout
        self.index = self.layout.index_type(PTR)
        self.setup = Expander(preheader_of(loop).terminator)
        self.pointers: list[_SteppingPointer] = []
        self._forms: dict[Value, _LinearForm] = {}
        self.steps: dict[Value, _LinearForm] = {}  # Of the counters.
        for phi in loop.header.phis:
            if phi.type is self.index:
                step = self.form(phi.incoming(latch_of(loop))).plus(self.form(phi), number(-1))
                if step.factors and phi not in step.factors:
                    self.steps[phi] = step

    def serve(self, access: Instruction, position: int) -> None:
        old = access.operands[position]
        address = self.form(old)
        start = address.fixed
        step = _fixed_form(ZERO)
        rest = _fixed_form(ZERO)  # A reversed access starts a length below its counter.
        for value, factor in address.factors.items():
            if isinstance(value, Instruction) and value in self.steps:
                first = self.form(value.incoming(preheader_of(self.loop)))
                start = start.plus(first.fixed.times(factor))
                step = step.plus(self.steps[value], factor)
            elif value.type.is_pointer:
                return
            else:
                rest.factors[value] = factor
        if not step.factors or not all([value in step.factors for value in rest.factors]):
            return
        pointer = self._pointer_near(start, step)
        if pointer is None:
            return
        here = Expander(access)
        moved = self._advance(here, pointer.phi, rest)
        access.set_operand(position, here.add(moved, start.minus(pointer.start).constant))
        erase_if_dead(old)

    def _pointer_near(self, start: Sum, step: _LinearForm) -> _SteppingPointer | None:
        for each in self.pointers:
            distance = start.minus(each.start)
            if distance.is_constant and abs(distance.constant) < REACH:
                if each.step.fixed == step.fixed and each.step.factors == step.factors:
                    return each
        if len(self.pointers) == _MAX_POINTERS:
            return None
        latch = latch_of(self.loop)
        phi = Builder(self.loop.header).phi(PTR)
        phi.add_incoming(self.setup.expand(start, PTR), preheader_of(self.loop))
        phi.add_incoming(self._advance(Expander(latch.terminator), phi, step), latch)
        self.pointers.append(_SteppingPointer(start, step, phi))
        return self.pointers[-1]

    def _advance(self, here: Expander, pointer: Value, distance: _LinearForm) -> Value:
        for value, factor in distance.factors.items():
            if not factor.is_constant:
                factor = of_term(self.setup.expand(factor, self.index))
            pointer = here.advance(pointer, here.expand(of_term(value).times(factor), self.index))
        return here.advance(pointer, self.setup.expand(distance.fixed, self.index))

    def form(self, value: Value, depth: int = 0) -> _LinearForm:
        """Of a pointer or an integer, which is read as signed if it is narrower than an address."""
        if isinstance(value, ConstantInt):
            return _fixed_form(number(value.signed))
        found = self._forms.get(value)
        if found is None:
            is_fixed = self.loop.is_invariant(value)
            if isinstance(value, Instruction) and not is_fixed and depth < _MAX_DEPTH:
                found = self._look_into(value, depth + 1)
            if found is None or found.size > _MAX_TERMS:
                found = (
                    _fixed_form(of_term(value))
                    if is_fixed
                    else _LinearForm(ZERO, {value: number(1)})
                )
            self._forms[value] = found
        return found

    def _look_into(self, value: Instruction, depth: int) -> _LinearForm | None:
        opcode = value.opcode
        operands = value.operands
        if opcode == Op.GETELEMENTPTR:
            return self._address(value, depth)
        if opcode == Op.SEXT or (opcode == Op.ZEXT and _is_length(value)):
            return self.form(operands[0], depth)
        if opcode == Op.XOR and operands[1] is const_int(value.type, -1):
            return _fixed_form(number(-1)).plus(self.form(operands[0], depth), number(-1))
        if opcode == Op.OR and value.flags & Flag.DISJOINT:
            opcode = Op.ADD
        elif value.type.width < self.index.width and not value.flags & Flag.NSW:
            return None
        if opcode not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
            return None
        left = self.form(operands[0], depth)
        right = self.form(operands[1], depth)
        if opcode == Op.ADD or opcode == Op.SUB:
            return left.plus(right, number(1 if opcode == Op.ADD else -1))
        if opcode == Op.SHL:
            amount = operands[1]
            if not isinstance(amount, ConstantInt) or amount.unsigned >= value.type.width:
                return None
            return _fixed_form(ZERO).plus(left, number(1 << amount.unsigned))
        if not right.factors:
            return _fixed_form(ZERO).plus(left, right.fixed)
        return None if left.factors else _fixed_form(ZERO).plus(right, left.fixed)

    def _address(self, address: Instruction, depth: int) -> _LinearForm | None:
        found = self.form(address.operands[0], depth)
        type = address.subtype
        if not has_fixed_size(type):
            return None
        for position, index in enumerate(address.operands[1:]):
            if position and type.kind == Kind.STRUCT:
                assert isinstance(index, ConstantInt)
                offset = self.layout.offset_of(type, index.unsigned)
                found = _LinearForm(found.fixed.offset(offset), found.factors)
                type = type.fields[index.unsigned]
                continue
            type = type.element if position else type
            found = found.plus(self.form(index, depth), number(self.layout.size_of(type)))
        return found


def _is_length(extension: Instruction) -> bool:
    """Is what a `zext` extends never negative?"""
    source = extension.operands[0]
    is_length = isinstance(source, Instruction) and source.intrinsic.endswith("get.vector.length")
    return is_length or extension.flags & Flag.NNEG != 0
