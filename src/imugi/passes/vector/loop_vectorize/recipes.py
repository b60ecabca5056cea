"""A recipe says how to compute one value of the loop, for any number of lanes.

Recipes form a graph apart from the IR, so a loop that is refused has not been touched. Each has the
type of one lane. A *uniform* one has the same value in all lanes, and is computed as a scalar.

Integer recipes have no flags such as `nsw`. They run in lanes whose branch was not taken, and sums
are regrouped, so the flags would no longer hold.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.loops.scev.nests import Affine
from imugi.ir.constants import FALSE, TRUE, ConstantInt, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Is, Op, Pred, inverse_predicate, swapped_predicate
from imugi.ir.types import I1, Type
from imugi.ir.value import Value
from imugi.passes.vector.loop_vectorize.intervals import interval_of, whole_interval

if TYPE_CHECKING:
    from imugi.passes.vector.loop_vectorize.accesses import LoopAccess


class Does:
    """The kinds of recipe that are no opcode. A lane-wise one has its opcode as its kind."""

    GIVEN: Final = 100  # `value`, which is computed before the loop.
    COUNTER: Final = 101  # `affine` in the trips of the loops.
    CARRY: Final = 102  # A phi: first its operand, then its `next`.
    UNKNOWN: Final = 103  # A phi that is not yet understood. It cannot be computed.
    SPLICE: Final = 104  # The second operand, one trip earlier; on the first trip, the first.
    LOAD: Final = 105  # A mask, then the address if it is indexed.
    STORE: Final = 106  # A mask, the value, then the address if it is indexed.
    EXIT: Final = 107  # Ends the vector trip before the first lane that its mask has.
    MERGE: Final = 108  # As a select, but lanes past the length keep the last operand.
    REDUCE: Final = 109  # A mask, a scalar, and a vector whose lanes are combined with it.
    COUNT: Final = 110  # How many lanes its mask has.
    DIVIDE: Final = 111  # A mask and two operands, for a division that may trap.
    NESTED: Final = 112  # An inner loop, which computes its operands.
    AFTER: Final = 113  # The last value that the first operand had in the second, a `NESTED`.


# The intrinsic that `select (a predicate b), a, b` is, but for NaNs and the sign of zero.
EXTREMES: Final = {
    Pred.SGT: "smax",
    Pred.SGE: "smax",
    Pred.SLT: "smin",
    Pred.SLE: "smin",
    Pred.UGT: "umax",
    Pred.UGE: "umax",
    Pred.ULT: "umin",
    Pred.ULE: "umin",
    Pred.OGT: "maxnum",
    Pred.OGE: "maxnum",
    Pred.OLT: "minnum",
    Pred.OLE: "minnum",
}
_PLAIN_FLOATS: Final = Flag.NNAN | Flag.NSZ


@final
class LaneRecipe:
    def __init__(
        self, kind: int, type: Type, operands: list[LaneRecipe], loop: Loop | None
    ) -> None:
        self.kind = kind
        self.type = type
        self.operands = operands
        self.loop = loop  # In which it is computed; None is before them all.
        self.is_uniform = False
        self.name = ""  # Of an intrinsic.
        self.gathers = ""  # How a `REDUCE`, or the `CARRY` of a reduction, combines lanes.
        self.predicate = 0  # Or the opcode of a `DIVIDE`.
        self.flags = 0
        self.low, self.high = whole_interval(type)  # Of an integer, read as signed.
        self.value: Value | None = None
        self.affine: Affine | None = None
        self.access: LoopAccess | None = None
        self.next: LaneRecipe | None = None
        self.inner: Loop | None = None  # What a `NESTED` runs.
        self.source: Instruction | None = None  # For messages and debug locations.

    @property
    def is_lane_wise(self) -> bool:
        return self.kind < Does.GIVEN

    @property
    def is_true(self) -> bool:
        return self.value is TRUE and self.kind == Does.GIVEN

    @property
    def is_false(self) -> bool:
        return self.value is FALSE and self.kind == Does.GIVEN

    @property
    def constant(self) -> int | None:
        value = self.value
        return value.signed if self.kind == Does.GIVEN and isinstance(value, ConstantInt) else None

    @property
    def is_extension(self) -> bool:
        return self.kind == Op.ZEXT or self.kind == Op.SEXT


@final
class Recipes:
    """Makes lane-wise recipes, each once, and folds the simplest."""

    def __init__(self) -> None:
        self.source: Instruction | None = None  # Of those that are made now.
        self._given: dict[Value, LaneRecipe] = {}
        self._made: dict[object, LaneRecipe] = {}
        self.true = self.given(TRUE)
        self.false = self.given(FALSE)

    def given(self, value: Value) -> LaneRecipe:
        found = self._given.get(value)
        if found is None:
            found = self._given[value] = LaneRecipe(Does.GIVEN, value.type, [], None)
            found.value = value
            found.is_uniform = True
            if isinstance(value, ConstantInt):
                found.low = found.high = value.signed
        return found

    def number(self, type: Type, value: int) -> LaneRecipe:
        return self.given(const_int(type, value))

    def special(
        self, kind: int, type: Type, operands: list[LaneRecipe], loop: Loop | None
    ) -> LaneRecipe:
        made = LaneRecipe(kind, type, operands, loop)
        made.source = self.source
        return made

    def make(
        self,
        opcode: int,
        type: Type,
        operands: list[LaneRecipe],
        name: str = "",
        predicate: int = 0,
        flags: int = 0,
    ) -> LaneRecipe:
        key = (opcode, type, tuple(operands), name, predicate, flags)
        found = self._made.get(key)
        if found is None:
            found = self._made[key] = self.special(opcode, type, operands, _innermost(operands))
            found.name, found.predicate, found.flags = name, predicate, flags
            found.is_uniform = all([each.is_uniform for each in operands])
            if type.is_int:
                bounds = [(each.low, each.high) for each in operands]
                found.low, found.high = interval_of(opcode, name, type, operands[0].type, bounds)
        return found

    def like(self, model: LaneRecipe, type: Type, operands: list[LaneRecipe]) -> LaneRecipe:
        return self.make(model.kind, type, operands, model.name, model.predicate, model.flags)

    def binary(
        self, opcode: int, left: LaneRecipe, right: LaneRecipe, flags: int = 0
    ) -> LaneRecipe:
        if Is.COMMUTATIVE[opcode] and left.is_uniform and not right.is_uniform:
            left, right = right, left
        if left.type is I1 and opcode == Op.XOR and right.is_true:
            return self.negation(left)
        neutral = -1 if opcode == Op.AND else 1 if opcode == Op.MUL else 0
        if right.constant == neutral and not Is.DIVISION[opcode]:
            return left
        return self.make(opcode, left.type, [left, right], "", 0, flags)

    def call(self, name: str, operands: list[LaneRecipe], flags: int = 0) -> LaneRecipe:
        return self.make(Op.CALL, operands[0].type, operands, name, 0, flags)

    def compare(
        self, predicate: int, left: LaneRecipe, right: LaneRecipe, flags: int = 0
    ) -> LaneRecipe:
        opcode = Op.FCMP if left.type.is_float else Op.ICMP
        if flags & Flag.NNAN and Pred.UEQ <= predicate <= Pred.UNE:
            predicate -= Pred.UNO
        return self.make(opcode, I1, [left, right], "", predicate, flags)

    def resize(self, value: LaneRecipe, type: Type, signed: bool) -> LaneRecipe:
        if value.type is type:
            return value
        if value.kind == Does.GIVEN and isinstance(value.value, ConstantInt):
            return self.number(type, value.value.signed if signed else value.value.unsigned)
        is_cut = type.width < value.type.width
        if value.is_extension and (is_cut or signed or value.kind == Op.ZEXT):
            return self.resize(value.operands[0], type, value.kind == Op.SEXT)
        if is_cut and value.kind == Op.TRUNC:
            value = value.operands[0]
        return self.make(Op.TRUNC if is_cut else Op.SEXT if signed else Op.ZEXT, type, [value])

    def select(self, condition: LaneRecipe, yes: LaneRecipe, no: LaneRecipe) -> LaneRecipe:
        if condition.is_true or yes is no:
            return yes
        if condition.is_false:
            return no
        if yes.is_true and no.is_false:
            return condition
        if condition.kind == Op.XOR and condition.operands[1].is_true and yes.type is not I1:
            return self.select(condition.operands[0], no, yes)
        flags = condition.flags
        is_plain = yes.type.is_int or flags & _PLAIN_FLOATS == _PLAIN_FLOATS
        if condition.kind in (Op.ICMP, Op.FCMP) and condition.predicate in EXTREMES:
            if is_plain and condition.operands == [yes, no]:
                return self.call(EXTREMES[condition.predicate], [yes, no], flags)
            if is_plain and condition.operands == [no, yes]:
                return self.call(EXTREMES[swapped_predicate(condition.predicate)], [no, yes], flags)
        return self.make(Op.SELECT, yes.type, [condition, yes, no])

    def negation(self, mask: LaneRecipe) -> LaneRecipe:
        if mask.is_true or mask.is_false:
            return self.false if mask.is_true else self.true
        if mask.kind == Op.ICMP or mask.kind == Op.FCMP:
            left, right = mask.operands
            return self.compare(inverse_predicate(mask.predicate), left, right, mask.flags)
        if mask.kind == Op.XOR and mask.operands[1].is_true:
            return mask.operands[0]
        return self.make(Op.XOR, I1, [mask, self.true])

    def both(self, first: LaneRecipe, second: LaneRecipe) -> LaneRecipe:
        """The second may be poison where the first is false."""
        return first if first is second else self.select(first, second, self.false)

    def either(self, first: LaneRecipe, second: LaneRecipe) -> LaneRecipe:
        return first if second.is_false else self.select(first, self.true, second)

    def all_of(self, masks: list[LaneRecipe]) -> LaneRecipe:
        total = self.true
        for each in masks:
            total = self.both(total, each)
        return total


def _innermost(operands: list[LaneRecipe]) -> Loop | None:
    found: Loop | None = None
    for each in operands:
        if each.loop is not None and (found is None or each.loop.depth > found.depth):
            found = each.loop
    return found


def conjuncts_of(mask: LaneRecipe) -> list[LaneRecipe]:
    """Masks that all hold where this one does, and only there. Each may guard the later ones."""
    found: list[LaneRecipe] = []
    work = [mask]
    seen: set[LaneRecipe] = set()
    while work:
        each = work.pop()
        if each in seen or each.is_true:
            continue
        seen.add(each)
        if each.kind == Op.AND or (each.kind == Op.SELECT and each.operands[2].is_false):
            work += [each.operands[1], each.operands[0]]
        else:
            found.append(each)
    return found
