"""Runs random functions of two narrow arguments on every input, and checks each claimed fact."""

import random
from itertools import product

import pytest

from imugi.analysis.bits.conditions import is_guard
from imugi.analysis.bits.known_bits import is_power_of_two, known_bits, known_bits_at_use
from imugi.ir.constants import ConstantInt
from imugi.ir.opcodes import ICMP_PREDICATES, PREDICATE_NAMES, Flag, Op
from imugi.ir.types import I1
from imugi.passes.scalar.correlated_propagation import propagate_correlated
from imugi.rewrite.facts import Facts
from imugi.support.bits import to_signed
from imugi.support.operations import INTEGERS, OPERATIONS

BINARY = "add add add sub mul udiv sdiv urem srem shl lshr ashr and and and or xor".split()
INTRINSICS = "umin umax smin smax uadd.sat ssub.sat".split()
FLAGS = {name: getattr(Flag, name.upper()) for name in "nuw nsw exact disjoint nneg".split()}


class Writer:
    """Writes structured code with early exits, shared edges, joins and loops."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0
        self.block = "entry"

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def emit(self, text):
        name = self.fresh("%v")
        self.lines.append(f"{name} = {text}")
        return name

    def enter(self, block):
        self.lines.append(f"{block}:")
        self.block = block

    def pick(self, scope, constant=0.0):
        if self.random.random() < constant:
            return str(self.random.randrange(-8, 8))
        return self.random.choice(scope[:2] + scope[-3:])

    def flagged(self, name):
        flags = [flag for flag in OPERATIONS[name].poison if flag and self.random.random() < 0.25]
        return " ".join([name, *flags])

    def value(self, scope):
        choice, a, b = self.random.choice, self.pick(scope), self.pick(scope, 0.7)
        kind = self.random.randrange(12)
        if kind == 0:
            return self.emit(f"select i1 {self.condition(scope)}, i4 {a}, i4 {b}")
        if kind == 1:
            return self.emit(f"call i4 @llvm.{choice(INTRINSICS)}.i4(i4 {a}, i4 {b})")
        if kind == 2:
            narrow = self.emit(f"{self.flagged('trunc')} i4 {a} to i2")
            return self.emit(f"{self.flagged(choice(['zext', 'sext']))} i2 {narrow} to i4")
        if kind == 3:
            return self.emit(f"zext i1 {self.condition(scope)} to i4")
        if kind == 4:
            a, b = b, a
        return self.emit(f"{self.flagged(choice(BINARY))} i4 {a}, {b}")

    def condition(self, scope):
        choice = self.random.choice
        if self.random.random() < 0.06:
            return choice(["true", "false"])
        if self.random.random() < 0.25:
            a, b = self.condition(scope), self.condition(scope)
            forms = [f"{name} i1 {a}, {b}" for name in ("and", "or", "xor")]
            forms += [f"select i1 {a}, i1 {b}, i1 false", f"select i1 {a}, i1 true, i1 {b}"]
            return self.emit(choice([*forms, f"xor i1 {a}, true"]))
        if self.random.random() < 0.4:
            scope.append(self.value(scope))
        left, right = self.pick(scope), self.pick(scope, 0.7)
        return self.emit(f"icmp {choice(list(ICMP_PREDICATES))} i4 {left}, {right}")

    def statements(self, scope, depth):
        for _ in range(self.random.randrange(1, 4)):
            kind = self.random.randrange(8 if depth else 3)
            if kind < 2:
                scope.append(self.value(scope))
                self.lines.append(f"call void @sink(i4 {scope[-1]})")
            elif kind == 2 and self.random.random() < 0.3:
                self.lines.append(f"call void @llvm.assume(i1 {self.condition(scope)})")
            elif kind == 3:
                self.loop(scope, depth - 1)
            elif kind > 3:
                self.fork(scope, depth - 1)

    def fork(self, scope, depth):
        choice = self.random.choice
        arms, join = [self.fresh("arm") for _ in range(3)], self.fresh("join")
        if self.random.random() < 0.25:
            targets = [choice([*arms, join, "exit"]) for _ in range(5)]
            keys = self.random.sample(range(-8, 8), 4)
            cases = " ".join(f"i4 {key}, label %{to}" for key, to in zip(keys, targets[1:]))
            self.lines.append(f"switch i4 {self.pick(scope)}, label %{targets[0]} [{cases}]")
        else:
            targets = [choice([*arms, join]), choice([*arms, join, "exit"])]
            test = self.condition(scope)
            self.lines.append(f"br i1 {test}, label %{targets[0]}, label %{targets[1]}")
        incoming = [f"[{self.pick(scope, 0.3)}, %{self.block}]"] * targets.count(join)
        for arm in arms:  # One that nothing branches to is unreachable code.
            self.enter(arm)
            inner = scope.copy()
            self.statements(inner, depth if arm in targets else 0)
            leaves = self.random.random() < 0.4
            head = f"br i1 {self.condition(inner)}, label %exit," if leaves else "br"
            self.lines.append(f"{head} label %{join}")
            incoming.append(f"[{self.pick(inner, 0.3)}, %{self.block}]")
        self.enter(join)
        scope.append(self.emit(f"phi i4 {', '.join(incoming)}"))

    def loop(self, scope, depth):
        header, after, phi = self.fresh("loop"), self.fresh("after"), self.fresh("%i")
        start = f"[{self.pick(scope, 0.7)}, %{self.block}]"
        self.lines.append(f"br label %{header}")
        self.enter(header)
        position = len(self.lines)
        scope.append(phi)
        self.statements(scope, depth)
        operation = self.flagged(self.random.choice(BINARY))
        scope.append(self.emit(f"{operation} i4 {phi}, {self.pick(scope, 0.8)}"))
        carried = scope[-1] if self.random.random() < 0.7 else self.pick(scope)
        self.lines.append(f"br i1 {self.condition(scope)}, label %{header}, label %{after}")
        self.lines.insert(position, f"{phi} = phi i4 {start}, [{carried}, %{self.block}]")
        self.enter(after)

    def module(self):
        scope = ["%x", "%y"]
        self.statements(scope, 2)
        self.lines.append(f"call void @sink(i4 {self.value(scope)})")
        head = ["declare void @sink(i4)", "declare void @llvm.assume(i1)"]
        head += [f"declare i4 @llvm.{name}.i4(i4, i4)" for name in INTRINSICS]
        head += ["define void @f(i4 noundef %x, i4 noundef %y) {", "entry:"]
        return "\n".join([*head, *self.lines, "br label %exit", "exit:", "ret void", "}"])


class Undefined(Exception):
    pass


def compute(instruction, words):
    """The result of an operation; None is poison."""
    name = instruction.intrinsic.replace(".", "_") or instruction.opcode_name
    operation = OPERATIONS[PREDICATE_NAMES[instruction.predicate] if name == "icmp" else name]
    words = words[: operation.arity]
    if None in words:
        if operation.undefined:
            raise Undefined
        return None
    arguments = (INTEGERS, instruction.operands[0].type.width, instruction.type.width, words)
    if operation.undefined and operation.undefined(*arguments):
        raise Undefined
    for flag, test in operation.poison.items():
        if (not flag or instruction.flags & FLAGS.get(flag, 0)) and test(*arguments):
            return None
    return operation.value(*arguments)


def run(function, inputs, observe):
    """What reaches the sink, and whether the run ended well within its limit of steps."""
    state, sunk = dict(zip(function.arguments, inputs)), []

    def read(user, index):
        operand = user.operands[index]
        word = operand.unsigned if isinstance(operand, ConstantInt) else state.get(operand)
        if word is not None and not operand.is_constant:
            observe(user, index, word, state)
        return word

    previous, block = None, function.entry
    for _ in range(30):
        state.update({phi: read(phi, phi.incoming_index(previous)) for phi in block.phis})
        for each in block.instructions[len(block.phis) :]:
            if each.opcode == Op.SELECT:
                test = read(each, 0)
                state[each] = None if test is None else read(each, 1 if test else 2)
                continue
            words = [read(each, index) for index in range(len(each.operands))]
            if each.opcode == Op.RET:
                return sunk, True
            if each.is_terminator:
                if None in words or each.opcode == Op.UNREACHABLE:
                    return sunk, False
                if each.opcode == Op.BR:
                    index = 1 - words[0] if words else 0
                else:
                    index = words.index(words[0], 1) if words[0] in words[1:] else 0
                previous, block = block, each.blocks[index]
            elif each.intrinsic == "assume":
                if not words[0]:
                    return sunk, False
            elif each.is_call and not each.intrinsic:
                sunk.append(words[0])
            else:
                try:
                    state[each] = compute(each, words)
                except Undefined:
                    return sunk, False
    return sunk, False


def check(parse, seed):
    """Returns how many facts were put to the test."""
    text = Writer(seed).module()
    function = parse(text).get_function("f")
    seen = {}

    def observe(user, index, word, state):
        seen.setdefault((user, index), set()).add(word)
        for first, outcome, second, verdict in implications.get(user, []):
            if state.get(first) == outcome and state.get(second) is not None:
                assert state[second] == verdict, f"{first!r} and {second!r} in\n{text}"

    implications = {}
    facts = Facts(function)
    for guard in filter(is_guard, function.instructions):
        facts.register(guard)
    for user in function.instructions:
        if user.type is I1 and len(user.operands) == 2 and user.operands[0].type is I1:
            first, second = user.operands
            facts.focus(user)
            verdicts = [(first, o, second, facts.implies(first, o, second)) for o in (False, True)]
            implications[user] = [each for each in verdicts if each[3] is not None]
    inputs = list(product(range(16), repeat=2))
    before = [run(function, each, observe) for each in inputs]
    tested = 0
    uses = list(seen.items())
    random.Random(seed).shuffle(uses)  # Remembered answers must hold in any order of asking.
    for (user, index), words in uses:
        operand = user.operands[index]
        for known in (known_bits_at_use(user, index), known_bits(operand)):
            tested += not known.is_unknown
            for word in words:
                signed = to_signed(word, known.width)
                assert known.contains(signed), f"{operand!r} is {signed} at {user!r} in\n{text}"
        if user.opcode != Op.PHI and is_power_of_two(operand, user):
            assert {word.bit_count() for word in words} == {1}, text
    propagate_correlated(function)
    for each, (sunk, ended) in zip(inputs, before):
        if ended:
            now, ends = run(function, each, lambda *_: None)
            assert ends and len(now) == len(sunk), text
            assert all(old is None or old == new for old, new in zip(sunk, now)), text
    return tested


@pytest.mark.parametrize("group", range(4))
def test_facts_hold_on_every_run(parse, group):
    assert sum(check(parse, group * 100 + seed) for seed in range(8)) > 50
