"""Turns the body of a loop, with its branches and inner loops, into one graph of recipes."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.bits.known_bits import known_bits
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.analysis.memory.effects import is_speculatable, may_write_memory
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred
from imugi.ir.types import I1, VOID, Type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.accesses import LoopAccess
from imugi.passes.vector.loop_vectorize.admitting import IGNORED, fits_a_lane
from imugi.passes.vector.loop_vectorize.counting import bound_counter
from imugi.passes.vector.loop_vectorize.idioms import (
    EXPANDED,
    arithmetic,
    choice,
    comparison,
    expansion,
    extreme,
)
from imugi.passes.vector.loop_vectorize.masks import Masks
from imugi.passes.vector.loop_vectorize.plan import StaysScalar, VectorPlan
from imugi.passes.vector.loop_vectorize.recipes import Does, LaneRecipe
from imugi.passes.vector.loop_vectorize.sharing import SharedLoads
from imugi.passes.vector.loop_vectorize.strides import address_of, scaled_indices
from imugi.transform.loop_form import latch_of, preheader_of

_LOOK_BACK: Final = 3  # Blocks.


@final
class Flattener:
    def __init__(self, plan: VectorPlan, counted: list[Block]) -> None:
        self.plan = plan
        self.recipes = plan.recipes
        self._counted = counted  # Their exits need no test.
        self._masks = Masks(plan, self.recipe_of)
        self._addresses = {
            each: address_of(plan, each, self._loop_of(each.block))
            for each in plan.loop.instructions
            if Is.LOAD_OR_STORE[each.opcode]
        }
        self._shared = SharedLoads(plan, self._addresses)
        self._nested: dict[Loop, LaneRecipe] = {}
        self._divisions: dict[Instruction, LaneRecipe] = {}
        self._after: dict[Value, dict[Loop, LaneRecipe]] = {}

    def run(self) -> None:
        plan = self.plan
        for block in plan.loop.blocks:
            loop = self._loop_of(block)
            mask = self._masks.of_block(block)
            if block is loop.header and loop is not plan.loop:
                self._enter(loop, mask)
            if mask.is_false:
                continue
            for each in block.instructions:
                self.recipes.source = each
                if not (each.is_terminator or each.intrinsic in IGNORED or each in plan.values):
                    plan.values[each] = self._translate(each, loop, mask)
            self._note_exits(block)
        for inner in plan.loop.nest[1:]:
            for phi in inner.header.phis:
                carry = plan.values[phi]
                if carry.kind == Does.CARRY:
                    carry.next = self.recipe_of(phi.incoming(latch_of(inner)), inner.header)
                    self._nested[inner].operands.append(carry)
        if plan.exits and plan.loop.children:
            raise StaysScalar("it has both an early exit and an inner loop")

    def recipe_of(self, value: Value, block: Block) -> LaneRecipe:
        """The value as it is in that block."""
        if not isinstance(value, Instruction) or self.plan.loop.is_invariant(value):
            return self._given(value)
        found = self.plan.values[value]
        while found.loop is not None and not found.loop.contains(block):
            inner = found.loop
            known = self._after.setdefault(value, {})
            if inner not in known:
                operands = [found, self._nested[inner]]
                made = self.recipes.special(Does.AFTER, found.type, operands, inner.parent)
                made.is_uniform = found.is_uniform
                known[inner] = made
                self._nested[inner].operands.append(found)
            found = known[inner]
        return found

    def _given(self, value: Value) -> LaneRecipe:
        found = self.recipes.given(value)
        if value not in self.plan.values and value.type.is_int and not value.is_constant:
            self.plan.values[value] = found
            source = value.operands[0] if value.opcode in (Op.ZEXT, Op.SEXT) else None
            if source is not None and fits_a_lane(source.type):
                # Its narrow form lets a widening instruction take it.
                narrow = self._given(source)
                self.plan.values[value] = self.recipes.resize(
                    narrow, value.type, value.opcode == Op.SEXT
                )
            else:
                _bound(found, value)
        return self.plan.values.get(value, found)

    def _loop_of(self, block: Block) -> Loop:
        loop = self.plan.loop.info.loop_of(block)
        assert loop is not None
        return loop

    def _enter(self, inner: Loop, mask: LaneRecipe) -> None:
        if not mask.is_true:
            raise StaysScalar("only some of its trips run the inner loop")
        made = self._nested[inner] = self.recipes.special(Does.NESTED, VOID, [], inner.parent)
        made.inner = inner
        self._add_effect(made)

    def _add_effect(self, recipe: LaneRecipe) -> None:
        nested = None if recipe.loop is None else self._nested.get(recipe.loop)
        (self.plan.effects if nested is None else nested.operands).append(recipe)

    def _note_exits(self, block: Block) -> None:
        loop = self.plan.loop
        if block in self._counted or not loop.is_exiting(block):
            return
        leaves = self.recipes.false
        for target in dict.fromkeys(block.succs):
            if not loop.contains(target):
                leaves = self.recipes.either(leaves, self._masks.of_edge(block, target))
        if not leaves.is_false or self.plan.last_trip is None:
            self.plan.exits.append(self.recipes.special(Does.EXIT, VOID, [leaves], loop))

    def _translate(self, each: Instruction, loop: Loop, mask: LaneRecipe) -> LaneRecipe:
        recipes = self.recipes
        opcode = each.opcode
        if opcode == Op.LOAD:
            earlier = self._shared.earlier(each)
            if earlier is not None:
                return earlier.recipe
            if not mask.is_true and self._shared.is_safe_in_all_lanes(each):
                mask = recipes.true
        if Is.LOAD_OR_STORE[opcode]:
            return self._access(each, loop, mask, self._addresses[each])
        counter = self._counter(each, loop)
        if counter is not None:
            return counter
        if opcode == Op.PHI:
            return self._carry(each, loop) if each.block is loop.header else self._blend(each)
        if opcode == Op.GETELEMENTPTR:
            return self._address(each)
        if opcode == Op.EXTRACTVALUE:
            call = each.operands[0]
            assert isinstance(call, Instruction)
            parts = [self.recipe_of(operand, each.block) for operand in call.arguments]
            return expansion(recipes, call.intrinsic, parts, each.type, each.details.indices[0])
        given = each.arguments if opcode == Op.CALL else each.operands
        operands = [self.recipe_of(operand, each.block) for operand in given]
        flags = each.flags & Flag.FAST
        if Is.DIVISION[opcode] and not is_speculatable(each):
            return self._division(each, [mask, *operands], loop)
        if each.intrinsic in EXPANDED:
            return expansion(recipes, each.intrinsic, operands, each.type, 0)
        if Is.BINARY[opcode]:
            return arithmetic(recipes, opcode, operands[0], operands[1], flags)
        if opcode == Op.SELECT:
            return choice(recipes, operands[0], operands[1], operands[2])
        if opcode == Op.ZEXT and _is_parity(each.operands[0], each.type):
            left, right = [self.recipe_of(e, each.block) for e in each.operands[0].operands]
            return recipes.binary(Op.XOR, left, right)
        if Is.INTEGER_CAST[opcode]:
            return recipes.resize(operands[0], each.type, opcode == Op.SEXT)
        if each.intrinsic in ("abs", "ctlz", "cttz"):
            operands[1] = recipes.false  # It makes no poison.
        if Is.COMPARISON[opcode]:
            return comparison(recipes, each.predicate, operands, flags)
        if each.intrinsic in ("smax", "smin", "umax", "umin"):
            return extreme(recipes, each.intrinsic, operands)
        return recipes.make(opcode, each.type, operands, each.intrinsic, 0, flags)

    def _division(self, each: Instruction, operands: list[LaneRecipe], loop: Loop) -> LaneRecipe:
        """A remainder comes from the quotient, if that is needed anyway."""
        recipes = self.recipes
        opcode = each.opcode
        twin = Op.SDIV if opcode == Op.SREM else Op.UDIV if opcode == Op.UREM else opcode
        for other in [] if twin == opcode else each.block.instructions:
            if other.opcode == twin and other.operands == each.operands:
                product = recipes.binary(Op.MUL, self._division(other, operands, loop), operands[2])
                return recipes.binary(Op.SUB, operands[1], product)
        if each not in self._divisions:
            self._divisions[each] = recipes.special(Does.DIVIDE, each.type, operands, loop)
            self._divisions[each].predicate = opcode
        return self._divisions[each]

    def _counter(self, each: Instruction, loop: Loop) -> LaneRecipe | None:
        if each.type is I1:
            return None
        affine = self.plan.settled.get(each) or self.plan.nest.of(each, loop)
        if affine is None:
            return None
        moving = [one for one, step in zip(affine.loops, affine.steps) if not step.is_zero]
        made = self.recipes.special(Does.COUNTER, each.type, [], moving[-1] if moving else None)
        made.affine = affine
        made.is_uniform = affine.steps[0].is_zero
        if each.type.is_int:
            _bound(made, each)
            bound_counter(self.plan, made, affine)
        if each.opcode == Op.PHI and each.block is self.plan.loop.header:
            self.plan.counters[each] = affine
        return made

    def _carry(self, phi: Instruction, loop: Loop) -> LaneRecipe:
        if loop is self.plan.loop:
            return self._reload(phi) or self.recipes.special(Does.UNKNOWN, phi.type, [], loop)
        preheader = preheader_of(loop)
        start = self.recipe_of(phi.incoming(preheader), preheader)
        made = self.recipes.special(Does.CARRY, phi.type, [start], loop)
        step = phi.incoming(latch_of(loop))
        if Is.BINARY[step.opcode] and not Is.DIVISION[step.opcode] and step.operands[0] is phi:
            made.is_uniform = start.is_uniform and step.operands[1].is_constant  # As `bit >>= 1`.
        return made

    def _reload(self, phi: Instruction) -> LaneRecipe | None:
        """Rotation makes `while (*p)` carry `*p` from the trip before. It is cheaper to load it."""
        plan = self.plan
        loop = plan.loop
        first, later = phi.incoming(preheader_of(loop)), phi.incoming(latch_of(loop))
        if not isinstance(first, Instruction) or not isinstance(later, Instruction):
            return None
        if first.opcode != Op.LOAD or later.opcode != Op.LOAD or later.parent is None:
            return None
        if loop.children or loop.is_invariant(later) or not _is_fresh(first, loop):
            return None
        if first.alignment < min(later.alignment, plan.layout.store_size(phi.type)):
            return None
        if not self._shared.lasts_to_next_trip(later):
            return None
        ahead, start = plan.nest.of(later.operands[0], loop), plan.nest.of(first.operands[0], loop)
        if ahead is None or start is None:
            return None
        if not plan.simplified(ahead.start.minus(ahead.steps[0]).minus(start.start)).is_zero:
            return None
        address = Affine(ahead.start.minus(ahead.steps[0]), ahead.loops, ahead.steps)
        made = self._access(later, loop, self.recipes.true, address)
        access = plan.reloaded[phi] = plan.accesses[-1]
        access.is_reload = True
        access.is_promised = False  # It reads what the trip before may have written.
        return made

    def _blend(self, phi: Instruction) -> LaneRecipe:
        """Where branches meet. The lanes of no other edge have come by the last one."""
        block = phi.block
        above = DominatorTree.of(phi.function).immediate_dominator(block)
        assert above is not None
        masks: dict[LaneRecipe, LaneRecipe] = {}
        for source, value in dict(zip(phi.blocks, phi.operands)).items():
            mask = self._masks.beyond(self._masks.of_edge(source, block), above)
            if not mask.is_false:
                chosen = self.recipe_of(value, block)
                masks[chosen] = self.recipes.either(masks.get(chosen, self.recipes.false), mask)
        # A phi that keeps its value goes last, so that the masks say when it changes.
        values = sorted(masks, key=lambda each: (each.kind == Does.UNKNOWN, _size(masks[each])))
        found = values.pop()
        for each in reversed(values):
            found = choice(self.recipes, masks[each], each, found)
        return found

    def _address(self, gep: Instruction) -> LaneRecipe:
        """A pointer plus bytes. All that varies among the lanes is gathered in the bytes."""
        recipes = self.recipes
        index = self.plan.index
        constant, indices = scaled_indices(gep, self.plan.layout)
        base = self.recipe_of(gep.operands[0], gep.block)
        offsets = [recipes.number(index, constant)] if constant else []
        if base.kind == Op.GETELEMENTPTR and not base.is_uniform:
            offsets.append(base.operands[1])
            base = base.operands[0]
        for value, size in indices:
            wide = recipes.resize(self.recipe_of(value, gep.block), index, True)
            if size > 1 and size & (size - 1) == 0:
                shift = recipes.number(index, size.bit_length() - 1)
                offsets.append(recipes.binary(Op.SHL, wide, shift))
            else:
                offsets.append(recipes.binary(Op.MUL, wide, recipes.number(index, size)))
        varying: LaneRecipe | None = None
        for offset in offsets:
            if offset.is_uniform and base.is_uniform:
                base = recipes.make(Op.GETELEMENTPTR, gep.type, [base, offset])
            else:
                varying = offset if varying is None else recipes.binary(Op.ADD, varying, offset)
        return (
            base if varying is None else recipes.make(Op.GETELEMENTPTR, gep.type, [base, varying])
        )

    def _access(
        self, each: Instruction, loop: Loop, mask: LaneRecipe, at: Affine | None
    ) -> LaneRecipe:
        is_store = each.opcode == Op.STORE
        operands = [mask, self.recipe_of(each.operands[0], each.block)] if is_store else [mask]
        if at is None:
            operands.append(self.recipe_of(each.operands[-1], each.block))
        kind = Does.STORE if is_store else Does.LOAD
        made = self.recipes.special(kind, each.type, operands, loop)
        made.access = LoopAccess(self.plan, each, made, loop, at)
        self.plan.accesses.append(made.access)
        self._add_effect(made)
        return made


def _bound(recipe: LaneRecipe, value: Value) -> None:
    """These bounds fail only where the value is poison, and then any result will do."""
    known = known_bits(value)
    if not known.is_empty:
        recipe.low, recipe.high = known.smin, known.smax


def _is_parity(test: Value, type: Type) -> bool:
    """Is it `a != b`, of numbers that are 0 or 1? So C spells `^` on `_Bool`."""
    if not isinstance(test, Instruction) or test.opcode != Op.ICMP or test.predicate != Pred.NE:
        return False
    return all([each.type is type and known_bits(each).umax <= 1 for each in test.operands])


def _size(mask: LaneRecipe) -> int:
    return 0 if mask.kind != Op.SELECT else 1 if mask.operands[2].is_false else 2


def _is_fresh(load: Instruction, loop: Loop) -> bool:
    """Is nothing written between the load and the start of the loop?"""
    block = preheader_of(loop)
    for _ in range(_LOOK_BACK):
        for each in reversed(block.instructions):
            if each is load:
                return load.is_simple
            if may_write_memory(each):
                return False
        if len(block.preds) != 1:
            break
        block = block.preds[0]
    return False
