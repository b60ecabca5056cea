"""Seeded random integer functions, and an interpreter with poison to compare them by."""

import random

from imugi.analysis.fold.constants import fold_operation
from imugi.analysis.fold.integer_operations import FLAG_BITS, flags_of, operation_of
from imugi.ir.builder import Builder
from imugi.ir.constants import ConstantInt, const_bool, const_int
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.opcodes import ICMP_PREDICATES, OPCODE_NAMES, Op
from imugi.ir.types import I1, VOID, function_type, int_type
from imugi.prove.rules import width_choices
from imugi.rewrite.semantics import Outcome, apply
from imugi.rewrite.terms import TermKind, TypedRule
from imugi.support.operations import INTEGERS, OPERATIONS

_CALLS = "smin smax umin umax abs ctlz cttz ctpop fshl uadd_sat usub_sat sadd_sat bitreverse"
# Each family is thick with what one kind of fold looks for.
FAMILIES = {
    "bitwise": "and or xor not",
    "linear": "add sub sub mul shl not neg",
    "ranges": "test test logic add sub lshr ashr udiv sdiv mul shl xor and cast umin smax abs",
    "logic": "test test logic logic logic and or add",
    "selects": "test test select select logic cast add sub and or shl udiv",
    "casts": "cast cast trunc add mul and or xor shl lshr ashr udiv smin umax select",
    "bits": "and and or or shl lshr ashr xor add fshl bitreverse cast",
    "anything": f"test logic select cast freeze not neg {' '.join(OPCODE_NAMES[30:43])} {_CALLS}",
}


class Generator:
    def __init__(self, seed, width):
        self.chance = random.Random(seed)
        self.type = int_type(width)
        self.module = Module()
        self.function = Function("f", function_type(self.type, [self.type, self.type, I1]))
        self.module.add(self.function)
        self.builder = Builder(self.function.add_block())
        self.values = list(self.function.arguments)

    def pick(self, type, constant=0.0):
        fitting = [value for value in self.values if value.type is type]
        if not fitting or self.chance.random() < constant:
            bit = 1 << self.chance.randrange(type.width)
            numbers = [0, 1, -1, bit, bit - 1, -bit, type.width - 1, self.chance.getrandbits(16)]
            return const_int(type, self.chance.choice(numbers))
        return self.chance.choice(fitting[-2:] if self.chance.random() < 0.5 else fitting)

    def flags(self, name):
        names = [flag for flag in OPERATIONS[name].poison if flag]
        return sum({FLAG_BITS[flag] for flag in names if self.chance.random() < 0.2})

    def step(self, name):
        builder, chance = self.builder, self.chance
        type = chance.choice(
            [value.type for value in self.values[-3:] if value.type is not I1] or [self.type]
        )
        first, second = self.pick(type, 0.08), self.pick(type, 0.55)
        if name == "test":
            predicate = chance.choice(list(ICMP_PREDICATES))
            flags = self.flags(predicate) if chance.random() < 0.3 else 0
            return builder.compare(ICMP_PREDICATES[predicate], first, second, flags)
        if name == "logic":
            a, b, c = self.pick(I1), self.pick(I1), self.pick(I1, 0.8)
            if chance.random() < 0.5:
                return builder.select(a, *chance.sample([b, c], 2))
            return builder.binary(chance.choice([Op.AND, Op.OR, Op.XOR]), a, self.pick(I1, 0.2))
        if name == "select":
            return builder.select(self.pick(I1), *chance.sample([first, second], 2))
        if name == "freeze":
            return builder.freeze(first)
        if name in ("cast", "trunc"):
            return self.cast(chance.choice(self.values[-3:]))
        if name in ("not", "neg"):
            opcode, number = (Op.XOR, -1) if name == "not" else (Op.SUB, 0)
            return builder.binary(opcode, const_int(type, number), first)
        if name in OPCODE_NAMES:
            return builder.binary(OPCODE_NAMES.index(name), first, second, self.flags(name))
        operands = [first, self.pick(type), second][-OPERATIONS[name].arity :]
        operands = [first] if len(operands) == 1 else operands
        if len(OPERATIONS[name].poison) == 1:
            operands.append(const_bool(chance.random() < 0.3))
        return builder.intrinsic(name.replace("_", "."), [type], type, operands)

    def cast(self, value):
        width = self.type.width
        widths = [
            each for each in (1, width - 1, width, width, 2 * width) if each != value.type.width
        ]
        type = int_type(self.chance.choice(widths))
        name = "trunc" if type.width < value.type.width else self.chance.choice(["zext", "sext"])
        return self.builder.cast(OPCODE_NAMES.index(name), value, type, self.flags(name))

    def finish(self, family):
        for _ in range(self.chance.randint(2, 7)):
            self.values.append(self.step(self.chance.choice(FAMILIES[family].split())))
        for value in self.values[3:]:
            if self.chance.random() < (0.1 if value.use_count else 0.3) or value is self.values[-1]:
                use = function_type(VOID, [value.type])
                self.builder.call(self.module.declare_function(f"use.{value.type}", use), [value])
        self.builder.ret(const_int(self.type, 0))
        return self.function


def random_function(family, seed, width=4):
    return Generator(f"{family} {seed}", width).finish(family)


def inputs_for(function, count, seed=0):
    """Tuples of words, with None for poison."""
    chance = random.Random(seed)
    choices = []
    for argument in function.arguments:
        size = 1 << argument.type.width
        edges = [0, 1, size - 1, size // 2, size // 2 - 1, None]
        choices.append(
            [*range(size), None]
            if size <= 16
            else edges + [chance.randrange(size) for _ in range(9)]
        )
    return [[chance.choice(words) for words in choices] for _ in range(count)]


def run(function, arguments, frozen):
    """What it passes to calls, with None for poison. None if anything is allowed or undefined.

    `frozen` is what poison freezes to; None gives up on such a run.
    """
    values = {
        each: Outcome(word or 0, word is None) for each, word in zip(function.arguments, arguments)
    }

    def get(value):
        if isinstance(value, ConstantInt):
            return Outcome(value.unsigned)
        return Outcome(0, True) if value.opcode == Op.POISON else values[value]

    seen = []
    for inst in function.instructions[:-1]:
        name = operation_of(inst)
        first = get(inst.operands[0])
        if inst.opcode == Op.FREEZE:
            if first.poison and frozen is None:
                return None
            values[inst] = Outcome(frozen % (1 << inst.type.width) if first.poison else first.word)
        elif name:
            sources = inst.operands[: OPERATIONS[name].arity]
            flags = [flag for flag, bit in FLAG_BITS.items() if flags_of(inst, inst.operands) & bit]
            operands = [get(each) for each in sources]
            values[inst] = apply(
                INTEGERS, name, flags, operands, sources[-1].type.width, inst.type.width
            )
            if values[inst].undefined:
                return None
        elif inst.type is VOID:
            seen.append(None if first.poison else first.word)
        elif inst.opcode == Op.EXTRACTVALUE:
            values[inst] = first
        else:  # Only the flag of an operation with overflow is ever taken.
            operands = [first, get(inst.operands[1])]
            values[inst] = apply(
                INTEGERS, inst.intrinsic[:4] + "o", [], operands, inst.operands[0].type.width, 1
            )
    return seen


def counterexample(function, transform, count=40):
    """Arguments on which the function does something new once `transform` has edited it."""
    rows = inputs_for(function, count)
    allowed = [run(function, row, None) for row in rows]
    transform(function)
    for number, (row, before) in enumerate(zip(rows, allowed)):
        if before is not None:
            after = run(function, row, number)
            if after is None or any(old not in (None, new) for old, new in zip(before, after)):
                return row, before, after
    return None


def rule_instance(rule, chance):
    """A function that computes the rule's pattern, with constants that often suit its condition."""
    typed = TypedRule(rule)
    choices = width_choices(typed, 8) or width_choices(typed, 16)
    widths = chance.choice(choices)
    variables = {term.name: term for term in typed.pattern.walk() if term.form == TermKind.VARIABLE}
    types = [int_type(widths[term.size]) for term in variables.values()]
    function = Function("f", function_type(VOID, types))
    Module().add(function)
    builder = Builder(function.add_block())
    built = {(name, each.type.width): each for name, each in zip(variables, function.arguments)}

    def build(term):
        key = (term.text, widths[term.size])
        if key not in built:
            built[key] = make(term, int_type(widths[term.size]))
        return built[key]

    def make(term, type):
        if term.is_constant:
            bit = 1 << chance.randrange(type.width)
            numbers = {
                "W": type.width,
                "SMIN": 1 << type.width - 1,
                "SMAX": ~(-1 << type.width - 1),
            }
            if term.form == TermKind.OPERATION:
                operands = [build(each) for each in term.operands]
                return fold_operation(term.name, operands, type)
            if term.form == TermKind.CONSTANT:
                return const_int(type, chance.choice([1, 2, 3, 4, bit, bit - 1, -bit]))
            return const_int(type, numbers.get(term.name, term.number))
        operands = [build(each) for each in term.operands]
        flags = sum(FLAG_BITS[flag] for flag in term.flags)
        if term.name in ICMP_PREDICATES:
            return builder.compare(ICMP_PREDICATES[term.name], *operands, flags)
        if term.name == "select":
            return builder.select(*operands)
        if term.name in ("trunc", "zext", "sext"):
            return builder.cast(OPCODE_NAMES.index(term.name), operands[0], type, flags)
        if term.name in OPCODE_NAMES:
            return builder.binary(OPCODE_NAMES.index(term.name), *operands, flags)
        overloads = [type, operands[0].type] if term.name.endswith("cmp") else [type]
        operands += [const_bool(flags != 0)] * len(OPERATIONS[term.name].poison)
        return builder.intrinsic(term.name.replace("_", "."), overloads, type, operands)

    result = build(typed.pattern)
    builder.call(
        function.module.declare_function("use", function_type(VOID, [result.type])), [result]
    )
    builder.ret()
    return function
