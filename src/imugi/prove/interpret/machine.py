"""The meaning of calls, attributes and metadata, and of one step of a function."""

from __future__ import annotations

from abc import abstractmethod
from typing import Final

from imugi.analysis.memory.effects import is_memory_intrinsic, is_volatile
from imugi.ir.attribute_table import FLOAT_CLASSES
from imugi.ir.attributes import Attribute, AttributeList, AttributeSet, attribute_set
from imugi.ir.constants import ConstantInt
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDValue
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import Type
from imugi.prove.interpret.accessor import Accessor
from imugi.prove.interpret.objects import WILD
from imugi.prove.interpret.values import Lanes, Scalar, Unmodelled, scalars_of
from imugi.support.operations import Truth, Word

_UNMODELLED_PARAMETERS: Final = (
    "byval inalloca preallocated swifterror dead_on_return allocalign".split()
)
_UNMODELLED_FUNCTIONS: Final = "null_pointer_is_valid strictfp returns_twice naked".split()
_SIZES: Final = ("dereferenceable", "dereferenceable_or_null")
_IDLE_INTRINSICS: Final = ("donothing", "experimental.noalias.scope.decl")


class AbstractMachine(Accessor):
    @abstractmethod
    def require_defined(self, scalar: Scalar) -> None:
        """Behaviour is undefined if it is poison or undef."""

    @abstractmethod
    def allocate(self, inst: Instruction, size: int) -> Scalar:
        """A pointer to a new object, whose bytes are undef."""

    @abstractmethod
    def set_alive(self, tag: Word, is_alive: bool) -> None:
        """Makes an alloca's bytes undef; or makes them poison, and forbids writing them."""

    @abstractmethod
    def transfer(self, inst: Instruction, target: Scalar, source: Scalar, length: Word) -> None:
        """A memcpy, memmove or memset whose operands have been checked."""

    @abstractmethod
    def call(self, inst: Instruction, arguments: list[Lanes]) -> Lanes:
        """A call of anything but a known intrinsic."""

    def enter(self, function: Function, arguments: list[Lanes]) -> None:
        _check_attributes(function.attributes)
        for argument, lanes in zip(function.arguments, arguments):
            self.values[argument] = self.constrain(lanes, argument.type, argument.attributes)

    def result_of(self, inst: Instruction) -> Lanes:
        """What a `ret` gives."""
        function = inst.function
        self.forbid(function.has_attribute("noreturn"))
        if not inst.operands:
            return []
        lanes = self.read(inst.operands[0])
        for argument in function.arguments:
            if argument.attributes.has("returned") and argument.type is function.return_type:
                pairs = zip(lanes, self.values[argument])
                lanes = [self.poisoned(x, x.word != given.word) for x, given in pairs]
        return self.constrain(lanes, function.return_type, function.attributes.result)

    def step(self, inst: Instruction) -> None:
        """Runs anything but a phi or a terminator."""
        opcode = inst.opcode
        if Is.COMPUTATION[opcode]:
            self.values[inst] = self.compute(inst)
        elif opcode == Op.LOAD:
            self.values[inst] = self._obey_metadata(inst, self.load(inst))
        elif opcode == Op.STORE:
            self.store(inst)
        elif opcode == Op.CALL:
            self.values[inst] = self._obey_metadata(inst, self._call(inst))
        elif opcode == Op.ALLOCA:
            self.values[inst] = [self._alloca(inst)]
        else:
            raise Unmodelled(inst.opcode_name)

    def _alloca(self, inst: Instruction) -> Scalar:
        count = inst.operands[0]
        scalars_of(inst.type)
        if not isinstance(count, ConstantInt) or inst.subtype.holds_scalable:
            raise Unmodelled("an alloca of variable size")
        size = count.unsigned * self.layout.size_of(inst.subtype)
        if max(size, inst.alignment) >= self.objects.room // 2:
            raise Unmodelled("so large an alloca")
        pointer = self.allocate(inst, size)
        if any(user.intrinsic == "lifetime.start" for user in inst.users_view()):
            self.set_alive(pointer.tag, False)
        return pointer

    def constrain(self, lanes: Lanes, type: Type, attributes: AttributeSet) -> Lanes:
        """A value as it is after passing a parameter or a result that has these attributes."""
        if not attributes.attributes or not lanes:
            return lanes
        a = self.a
        results: Lanes = []
        for scalar, each in zip(lanes, scalars_of(type)):
            breaks = self._breaches(scalar, each, attributes)
            scalar = self.poisoned(scalar, a.any(breaks)) if breaks else scalar
            if attributes.has("noundef") or any(attributes.has(name) for name in _SIZES):
                self.require_defined(scalar)
            for name in _SIZES:
                if attributes.has(name):
                    self._require_bytes(scalar, attributes.number(name), name != _SIZES[0])
            results.append(scalar)
        return results

    def _require_bytes(self, pointer: Scalar, size: int, may_be_null: bool) -> None:
        a = self.a
        self.require_fixed(pointer)
        self.doubt(a.both(pointer.tag == WILD, pointer.word != 0), "a pointer made from an integer")
        has_bytes = self.holds(pointer, a.number(size, self.objects.width))
        self.forbid(a.unless(a.either(has_bytes, may_be_null and pointer.word == 0)))

    def _breaches(self, scalar: Scalar, type: Type, attributes: AttributeSet) -> list[Truth]:
        breaks: list[Truth] = []
        bounds, classes = attributes.range(), attributes.get("nofpclass")
        if bounds is not None:
            breaks.append(self.a.unless(self.is_between(scalar.word, *bounds, type.width)))
        if classes is not None:
            bits = sum({FLOAT_CLASSES[word] for word in classes.argument.split()})
            breaks.append(self.is_in_classes(scalar.word, type, bits))
        if attributes.has("nonnull"):
            breaks.append(scalar.word == 0)
        if attributes.has("align"):
            breaks.append(self.is_misaligned(scalar, attributes.number("align")))
        return breaks

    def _obey_metadata(self, inst: Instruction, lanes: Lanes) -> Lanes:
        if inst.metadata is None:
            return lanes
        node = inst.get_metadata("range")
        if node is not None:
            ends, width = numbers_in(node), self.width_of(inst.type)
            spans = list(zip(ends[::2], ends[1::2]))
            inside = [[self.is_between(x.word, *span, width) for span in spans] for x in lanes]
            lanes = [self.poisoned(x, self.a.unless(self.a.any(i))) for x, i in zip(lanes, inside)]
        alike = [
            Attribute(kind, "".join(map(str, numbers_in(node))))
            for kind, node in inst.metadata.items()
            if kind in ("nonnull", "noundef", "align", *_SIZES)
        ]
        return self.constrain(lanes, inst.type, attribute_set(alike))

    def _call(self, inst: Instruction) -> Lanes:
        if inst.intrinsic in _IDLE_INTRINSICS or inst.intrinsic.startswith("dbg."):
            return []
        if inst.details.bundles:
            raise Unmodelled("operand bundles")
        callee = inst.called_function
        if callee is None and not Is.LOCAL[inst.callee.opcode]:
            raise Unmodelled("inline assembly, or a call of something that is no such function")
        self.forbid(callee is not None and callee.calling_convention != inst.predicate)
        lists = [inst.attributes] if callee is None else [inst.attributes, callee.attributes]
        arguments = [self.read(argument) for argument in inst.arguments]
        for each in lists:
            _check_attributes(each)
            for index, argument in enumerate(inst.arguments):
                attributes = each.parameter(index)
                if is_memory_intrinsic(inst):
                    attributes = attributes.without(["align"])  # It holds only if bytes move.
                arguments[index] = self.constrain(arguments[index], argument.type, attributes)
        lanes = self._intrinsic(inst, arguments) if inst.intrinsic else None
        if lanes is None:
            lanes = self.obey_math(inst, self.call(inst, arguments))
            self.forbid(inst.has_attribute("noreturn"))
        for each in lists:
            lanes = self.constrain(lanes, inst.type, each.result)
        return lanes

    def _intrinsic(self, inst: Instruction, arguments: list[Lanes]) -> Lanes | None:
        name = inst.intrinsic
        if name == "assume":
            self.require_fixed(arguments[0][0])
            self.forbid(arguments[0][0].word == 0)
        elif name in ("lifetime.start", "lifetime.end"):
            if inst.operands[0].opcode == Op.ALLOCA:
                self.set_alive(arguments[0][0].tag, name == "lifetime.start")
        elif is_memory_intrinsic(inst):
            self._move_bytes(inst, arguments[0][0], arguments[1][0], arguments[2][0])
        else:
            return self.compute_intrinsic(inst, arguments) if arguments else None
        return []

    def _move_bytes(self, inst: Instruction, target: Scalar, source: Scalar, count: Scalar) -> None:
        a, width = self.a, self.objects.width
        if is_volatile(inst):
            raise Unmodelled("volatile and atomic accesses")
        self.require_fixed(count)
        length = a.zext(count.word, inst.operands[2].type.width, width)
        self.transfer(inst, target, source, length)

    def check_transfer(self, inst: Instruction, target: Scalar, source: Scalar, size: Word) -> None:
        """For one that moves at least a byte."""
        a, width = self.a, self.objects.width
        self.check_access(target, size, inst.attributes.parameter(0).number("align"), True)
        if not inst.intrinsic.startswith("memset"):
            self.check_access(source, size, inst.attributes.parameter(1).number("align"), False)
        if inst.intrinsic.startswith("memcpy"):
            gap = a.wrap(target.word - source.word, width)
            is_near = a.either(a.ult(gap, size), a.ult(a.wrap(-gap, width), size))
            self.forbid(a.all([target.tag == source.tag, gap != 0, is_near]))


def numbers_in(node: MDNode) -> list[int]:
    values = [each.value for each in node.operands if isinstance(each, MDValue)]
    return [value.unsigned for value in values if isinstance(value, ConstantInt)]


def _check_attributes(attributes: AttributeList) -> None:
    found = [name for name in _UNMODELLED_FUNCTIONS if attributes.function.has(name)]
    for each in attributes.parameters:
        found += [name for name in _UNMODELLED_PARAMETERS if each.has(name)]
    for each_name in ("denormal-fp-math", "denormal-fp-math-f32"):
        if attributes.function.string(each_name) not in (None, "ieee", "ieee,ieee"):
            found.append(each_name)
    if found:
        raise Unmodelled(f"the attribute {found[0]}")
