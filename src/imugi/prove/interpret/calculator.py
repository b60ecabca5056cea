"""The meaning of the instructions that only compute, for the interpreter and the prover alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Final

from imugi.analysis.fold.integer_operations import FLAG_BITS, flags_of, operation_of
from imugi.ir.attribute_table import FLOAT_CLASSES
from imugi.ir.constants import ConstantExpression, ConstantFloat, ConstantInt, element_of
from imugi.ir.floats import fraction_width, infinity
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES, Flag, Is, Op
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.prove.interpret.objects import NOTHING, TAG_WIDTH, WILD, Objects
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, member_span, scalars_of
from imugi.prove.interpret.words import Words
from imugi.rewrite.semantics import Outcome, apply
from imugi.support.bits import mask
from imugi.support.operations import OPERATIONS, Truth, Word

_LOOSE_MATH: Final = Flag.FAST & ~(Flag.NNAN | Flag.NINF)
_FLOAT_INTRINSICS: Final = "sqrt fma floor ceil trunc round roundeven rint nearbyint".split()
_SIGN_INTRINSICS: Final = ("fabs", "copysign")
_REDUCTION: Final = "vector.reduce."


class Calculator(ABC):
    def __init__(self, words: Words, objects: Objects) -> None:
        self.a = words
        self.objects = objects
        self.layout = objects.layout
        self.values: dict[Value, Lanes] = {}

    @abstractmethod
    def forbid(self, truth: Truth) -> None:
        """Behaviour is undefined if it holds."""

    @abstractmethod
    def arbitrary(self, width: int, is_undef: bool) -> Scalar:
        """Any word: the same at each use, unless it is undef."""

    @abstractmethod
    def use(self, scalar: Scalar, width: int) -> Scalar:
        """What one use of a value sees."""

    @abstractmethod
    def derive(self, result: Scalar, inputs: Lanes, width: int, by: Instruction | None) -> Scalar:
        """Notes that `result`, of this width, is as uncertain as the inputs make it."""

    @abstractmethod
    def select(self, condition: Scalar, if_true: Scalar, if_false: Scalar, width: int) -> Scalar:
        """One of two scalars, by a condition of one bit."""

    @abstractmethod
    def freeze(self, scalar: Scalar, width: int) -> Scalar:
        """Neither poison nor undef."""

    @abstractmethod
    def any_nan(self, result: Scalar, type: Type) -> Scalar:
        """The result of float arithmetic, which if it is a NaN may be any."""

    @abstractmethod
    def address_of(self, symbol: Global) -> Scalar:
        """A pointer to a global."""

    def tag(self, number: int) -> Word:
        return self.a.number(number, TAG_WIDTH)

    def width_of(self, type: Type) -> int:
        return self.objects.width if type.scalar.is_pointer else type.scalar.width

    def read(self, value: Value) -> Lanes:
        if not Is.LOCAL[value.opcode]:
            return self._constant(value)
        lanes = self.values[value]
        if len(lanes) == 1 and not value.type.is_aggregate:
            return [self.use(lanes[0], self.width_of(value.type))]
        return [self.use(x, self.width_of(t)) for x, t in zip(lanes, scalars_of(value.type))]

    def filled(self, type: Type, opcode: int) -> Lanes:
        """`NULL`, `UNDEF` or `POISON` in each scalar."""
        lanes: Lanes = []
        for each in scalars_of(type):
            width = self.width_of(each)
            if opcode == Op.UNDEF:
                lanes.append(self.arbitrary(width, True))
            else:
                lanes.append(Scalar(self.a.number(0, width), opcode == Op.POISON))
            lanes[-1].tag = self.tag(NOTHING) if each.is_pointer else None
        return lanes

    def _constant(self, value: Value) -> Lanes:
        type = value.type
        scalars_of(type)
        if isinstance(value, ConstantInt):
            return [Scalar(self.a.number(value.unsigned, type.width))]
        if isinstance(value, ConstantFloat):
            return [Scalar(self.a.number(value.bits, type.width))]
        if value.opcode in (Op.NULL, Op.UNDEF, Op.POISON):
            return self.filled(type, value.opcode)
        if isinstance(value, Global):
            return [self.address_of(value)]
        if isinstance(value, ConstantExpression) and Is.COMPUTATION[value.operator]:
            inst = Instruction(value.operator, type, value.operands.copy())
            inst.flags, inst.subtype = value.flags, value.subtype
            return self.compute(inst)
        members = [element_of(value, index) for index in range(type.member_count)]
        if not members or None in members:
            raise Unmodelled(OPCODE_NAMES[value.opcode].replace("_", " "))
        return [scalar for member in members if member for scalar in self._constant(member)]

    def compute(self, inst: Instruction) -> Lanes:
        """Any instruction from `fneg` to `insertvalue`."""
        opcode = inst.opcode
        types = scalars_of(inst.type)
        if opcode == Op.SHUFFLEVECTOR:
            return self._shuffle(inst)
        operands = [self.read(operand) for operand in inst.operands]
        if opcode == Op.FREEZE:
            return [self.freeze(x, self.width_of(t)) for x, t in zip(operands[0], types)]
        if opcode == Op.SELECT:
            conditions = operands[0] * (len(types) // len(operands[0]))
            rows = zip(conditions, operands[1], operands[2], types)
            return self.obey_math(inst, [self.select(*r[:3], self.width_of(r[3])) for r in rows])
        if opcode == Op.BITCAST:
            return self._bitcast(inst, operands[0])
        if opcode in (Op.EXTRACTVALUE, Op.INSERTVALUE):
            span = member_span(inst.operands[0].type, inst.details.indices)
            if opcode == Op.EXTRACTVALUE:
                return operands[0][span]
            return operands[0][: span.start] + operands[1] + operands[0][span.stop :]
        if opcode in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
            return self._element(inst, operands)
        return self._each_lane(inst, operands)

    def compute_intrinsic(self, inst: Instruction, arguments: list[Lanes]) -> Lanes | None:
        """None unless it is one that only computes, and is known."""
        name = inst.intrinsic
        if operation_of(inst) or name in _FLOAT_INTRINSICS or name in _SIGN_INTRINSICS:
            return self._each_lane(inst, arguments)
        width = self.width_of(inst.operands[0].type)
        if name.endswith(".with.overflow"):
            pairs = [list(pair) for pair in zip(*arguments)]
            return [
                self.derive(self._integer(operation, 0, pair, width, width), pair, to, None)
                for operation, to in ((name[1:4], width), (name[:4] + "o", 1))
                for pair in pairs
            ]
        if name.startswith(_REDUCTION) and name.removeprefix(_REDUCTION) in OPERATIONS:
            total, *rest = arguments[0]
            for lane in rest:
                total = self._integer(name.removeprefix(_REDUCTION), 0, [total, lane], width, width)
            return [self.derive(total.copy(), arguments[0], width, None)]
        return arguments[0] if name in ("expect", "expect.with.probability") else None

    def _each_lane(self, inst: Instruction, operands: list[Lanes]) -> Lanes:
        results: Lanes = []
        for lane in range(inst.type.count if inst.type.is_vector else 1):
            inputs = [each[lane % len(each)] for each in operands]
            result = self.compute_lane(inst, inputs)
            results.append(self.derive(result, inputs, self.width_of(inst.type), inst))
        return results

    def compute_lane(self, inst: Instruction, inputs: Lanes) -> Scalar:
        width, to = self.width_of(inst.operands[0].type), self.width_of(inst.type)
        name = operation_of(inst)
        if name:
            inputs = inputs[: OPERATIONS[name].arity]
            return self._integer(name, flags_of(inst, inst.operands), inputs, width, to)
        if inst.opcode in (Op.PTRTOINT, Op.PTRTOADDR, Op.INTTOPTR):
            tag = self.tag(WILD) if inst.opcode == Op.INTTOPTR else None
            return Scalar(self.a.zext(inputs[0].word, width, to), inputs[0].poison, tag)
        return self._float(inst, inputs)

    def _integer(self, name: str, flags: int, inputs: Lanes, width: int, to: int) -> Scalar:
        named = [flag for flag, bit in FLAG_BITS.items() if flags & bit] if flags else []
        outcome = apply(self.a, name, named, [Outcome(x.word, x.poison) for x in inputs], width, to)
        self.forbid(outcome.undefined)
        return Scalar(outcome.word, outcome.poison)

    def _float(self, inst: Instruction, inputs: Lanes) -> Scalar:
        a = self.a
        source, type = inst.operands[0].type.scalar, inst.type.scalar
        words = [each.word for each in inputs]
        sign = 1 << source.width - 1
        if inst.opcode == Op.FNEG:
            result = Scalar(words[0] ^ sign)
        elif inst.intrinsic in _SIGN_INTRINSICS:
            result = Scalar(words[0] & sign - 1 | (words[1] & sign if words[1:] else 0))
        else:
            result = a.float_operation(inst, words)
            result = self.any_nan(result, type) if type.is_float else result
        breaks = [self._breaks_math(inst, word, source) for word in words]
        breaks.append(self._breaks_math(inst, result.word, type))
        if inst.opcode == Op.UITOFP and inst.flags & Flag.NNEG:
            breaks.append(words[0] & sign != 0)
        result.poison = a.any([result.poison, *breaks, *[each.poison for each in inputs]])
        return result

    def _breaks_math(self, inst: Instruction, word: Word, type: Type) -> Truth:
        if inst.flags & _LOOSE_MATH:
            raise Unmodelled("fast-math flags other than nnan and ninf")
        nan = FLOAT_CLASSES["nan"] if inst.flags & Flag.NNAN else 0
        infinite = FLOAT_CLASSES["inf"] if inst.flags & Flag.NINF else 0
        return type.is_float and self.is_in_classes(word, type, nan | infinite)

    def obey_math(self, inst: Instruction, lanes: Lanes) -> Lanes:
        """Applies the fast-math flags of a select, a phi or a call to its result."""
        if not inst.flags & Flag.FAST:
            return lanes
        pairs = zip(lanes, scalars_of(inst.type))
        return [self.poisoned(x, self._breaks_math(inst, x.word, type)) for x, type in pairs]

    def poisoned(self, scalar: Scalar, truth: Truth) -> Scalar:
        """Poison too where `truth`, which tests its word, holds."""
        made = scalar.copy()
        made.poison = self.a.any([scalar.poison, truth, scalar.free != 0])
        return made

    def is_in_classes(self, word: Word, type: Type, classes: int) -> Truth:
        """`classes` has bits of `FLOAT_CLASSES`."""
        if not classes:
            return False
        a, width = self.a, type.width
        top, normal = infinity(type), 1 << fraction_width(type)
        size = word & mask(width - 1)
        is_negative = size != word
        spans = {"snan": (top + 1, top + normal // 2), "qnan": (top + normal // 2, top + normal)}
        signed = {"zero": (0, 1), "sub": (1, normal), "norm": (normal, top), "inf": (top, top + 1)}
        spans |= {sign + name: span for name, span in signed.items() for sign in "np"}
        tests: list[Truth] = []
        for name, (low, high) in spans.items():
            if classes & FLOAT_CLASSES[name]:
                sign = {"n": is_negative, "p": a.unless(is_negative)}.get(name[0], True)
                tests.append(a.both(sign, self.is_between(size, low, high, width)))
        return a.any(tests)

    def is_between(self, word: Word, low: int, high: int, width: int) -> Truth:
        """From `low` up to but not including `high`, which may wrap."""
        a = self.a
        return a.ult(a.wrap(word - a.number(low, width), width), a.number(high - low, width))

    def _shuffle(self, inst: Instruction) -> Lanes:
        first, second, order = inst.operands
        lanes: Lanes = []
        for lane in range(inst.type.count):
            index = element_of(order, lane)
            if isinstance(index, ConstantInt):
                half, at = divmod(index.unsigned, first.type.count)
                lanes.append(self.read(second if half else first)[at])
            else:
                lanes += self.filled(inst.type.element, Op.POISON)
        return lanes

    def _element(self, inst: Instruction, operands: list[Lanes]) -> Lanes:
        a, vector, index = self.a, operands[0], operands[-1][0]
        width, index_width = self.width_of(inst.type), inst.operands[-1].type.width
        reachable = range(min(len(vector), 1 << index_width))
        tests = [index.word == lane for lane in reachable]
        is_bad = a.any([index.poison, index.free != 0, a.unless(a.any(tests))])
        hits = [self.derive(Scalar(a.bit(test), is_bad), [index], 1, None) for test in tests]
        if inst.opcode == Op.INSERTELEMENT:
            hits += [Scalar(a.number(0, 1), is_bad)] * (len(vector) - len(hits))
            return [self.select(hit, operands[1][0], x, width) for hit, x in zip(hits, vector)]
        result = vector[0]
        for hit, lane in zip(hits, vector):
            result = self.select(hit, lane, result, width)
        return [result]

    def _bitcast(self, inst: Instruction, lanes: Lanes) -> Lanes:
        width, to = self.width_of(inst.operands[0].type), self.width_of(inst.type)
        if width == to:
            return lanes
        step = -1 if self.layout.big_endian else 1
        lanes = lanes[::step]
        whole = self.a.join([each.word for each in lanes], width)
        results: Lanes = []
        for low in range(0, width * len(lanes), to):
            inputs = lanes[low // width : (low + to - 1) // width + 1]
            result = Scalar(self.a.part(whole, low, to), self.a.any([x.poison for x in inputs]))
            results.append(self.derive(result, inputs, to, None))
        return results[::step]
