"""Random loops with checks on narrow integers, and an interpreter for them that knows poison."""

from imugi.analysis.fold.integer_operations import FLAG_BITS, flags_of, operation_of
from imugi.ir.constants import ConstantInt, element_of
from imugi.ir.opcodes import Op
from imugi.support.operations import INTEGERS, OPERATIONS

ORDERS = "ult ule ugt uge slt sle sgt sge".split()
BINARY = "add add add sub sub mul shl lshr ashr and or xor udiv sdiv urem srem".split()
ARGUMENTS, LOCALS = ["a", "b", "n", "size"], ["x", "y", "sum"]


class Generator:
    """Variables are stack slots, so the text needs `sroa` first."""

    def __init__(self, chance):
        self.chance = chance
        self.width = chance.choice([8, 8, 16])
        self.type = f"i{self.width}"
        self.lines = []
        self.counters = []
        self.breaks = []
        self.count = 0
        self.takes_poison = False

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def emit(self, text):
        name = self.name()
        self.lines.append(f"%{name} = {text}")
        return f"%{name}"

    def load(self, variable):
        return self.emit(f"load {self.type}, ptr %{variable}.slot")

    def store(self, variable, value):
        self.lines.append(f"store {self.type} {value}, ptr %{variable}.slot")

    def constant(self):
        half = 1 << (self.width - 1)
        return str(self.chance.choice([0, 1, 1, 1, 2, 3, 4, 7, 10, 20, -1, -2, half - 1, -half]))

    def leaf(self):
        choice = self.chance.choice([*ARGUMENTS, *LOCALS, *self.counters * 4, "", ""])
        return self.load(choice) if choice else self.constant()

    def value(self, depth=1):
        kind = self.chance.random() if depth else 0
        if kind < 0.35:
            return self.leaf()
        left, type = self.value(depth - 1), self.type
        if kind < 0.75:
            return self.arithmetic(self.chance.choice(BINARY), left, self.leaf())
        if kind < 0.85:
            name = self.chance.choice(["smin", "smax", "umin", "umax", "usub.sat"])
            return self.emit(
                f"call {type} @llvm.{name}.{type}({type} {left}, {type} {self.leaf()})"
            )
        if kind < 0.92:
            return self.emit(f"select i1 {self.test(0)}, {type} {left}, {type} {self.leaf()}")
        narrow = self.emit(f"trunc {type} {left} to i4")
        return self.emit(f"{self.chance.choice(['zext', 'sext'])} i4 {narrow} to {type}")

    def arithmetic(self, name, left, right):
        type, choose = self.type, self.chance.choice
        if name[1:] in ("div", "rem") or "sh" in name:
            right = choose(["1", "2", "3", "3", right])
        if name in ("add", "sub", "mul") and self.chance.random() < 0.5:
            callee = f"@llvm.{choose('ssu')}{name}.with.overflow.{type}"
            pair = self.emit(f"call {{{type}, i1}} {callee}({type} {left}, {type} {right})")
            result = self.emit(f"extractvalue {{{type}, i1}} {pair}, 0")
            self.check(self.emit(f"extractvalue {{{type}, i1}} {pair}, 1"), False)
            return result
        flag = choose(["", "", "nsw", "nuw"]) if name in ("add", "sub", "mul", "shl") else ""
        if self.chance.random() < 0.15:
            flag = {"lshr": "exact", "ashr": "exact", "udiv": "exact", "or": "disjoint"}.get(
                name, flag
            )
        return self.emit(f"{name} {flag} {type} {left}, {right}")

    def test(self, depth=1):
        predicate = self.chance.choice([*ORDERS, "ult", "slt", "ne", "eq"])
        return self.emit(f"icmp {predicate} {self.type} {self.value(depth)}, {self.leaf()}")

    def branch(self, condition, if_true, if_false, next):
        self.lines += [f"br i1 {condition}, label %{if_true}, label %{if_false}", f"{next}:"]

    def check(self, condition, passes=True):
        good, bad = self.name(), self.name()
        self.branch(condition, *((good, bad) if passes else (bad, good)), bad)
        self.lines += [f"call void @__ubsan_fail(i32 {self.count})", "unreachable", f"{good}:"]

    def bounds_check(self):
        limit = self.chance.choice([self.load("size"), self.load("size"), "12", "40", "100"])
        predicate = self.chance.choice(["ult", "ult", "ult", "slt", "ule", "ne"])
        holds = self.emit(f"icmp {predicate} {self.type} {self.value(2)}, {limit}")
        if self.chance.random() < 0.2:
            holds = self.emit(f"select i1 {holds}, i1 {self.test()}, i1 false")
        self.check(holds)

    def statements(self, depth):
        for _ in range(self.chance.randint(1, 3)):
            kind, variable = self.chance.random(), self.chance.choice(LOCALS)
            if kind < 0.3:
                self.bounds_check()
            elif kind < 0.5:
                name = self.chance.choice(["add", "add", "add", "sub", "sub", "lshr"])
                self.store(variable, self.arithmetic(name, self.load(variable), self.value()))
            elif kind < 0.58:
                self.store(variable, self.value(2))
            elif kind < 0.7 or not depth:
                self.lines.append(f"call void @see({self.type} {self.leaf()})")
            elif kind < 0.88:
                self.conditional(depth - 1)
            else:
                self.loop(depth - 1)

    def conditional(self, depth, body=None):
        then, after = self.name(), self.name()
        self.branch(self.test(), then, after, then)
        (body or self.statements)(depth)
        leaves = self.breaks and self.chance.random() < 0.2
        self.lines += [f"br label %{self.breaks[-1] if leaves else after}", f"{after}:"]

    def loop(self, depth):
        choose = self.chance.choice
        counter = f"i{len(self.counters)}"
        head, body, after = self.name(), self.name(), self.name()
        predicate = choose([*ORDERS, "slt", "slt", "ult", "ult", "ult", "ne", "ne"])
        near, far = (
            choose(["0", "0", "1", self.leaf()]),
            choose([self.load("n")] * 3 + ["9", self.value()]),
        )
        start, end = (far, near) if "g" in predicate else (near, far)
        self.store(counter, start)
        self.lines += [f"br label %{head}", f"{head}:"]
        tested = self.load(counter)
        if self.chance.random() < 0.15:
            tested = self.arithmetic("add", tested, choose(["1", "3"]))
        self.branch(self.emit(f"icmp {predicate} {self.type} {tested}, {end}"), body, after, body)
        self.counters.append(counter)
        self.breaks.append(after)
        self.statements(depth)
        self.bounds_check()
        self.counters.pop()
        self.breaks.pop()
        name = choose(["sub"] * 5 + ["lshr"] if "g" in predicate else ["add"] * 8 + ["shl"])
        step = choose(["1", "1", "1", "1", "2", "3", self.load("b")])
        self.store(counter, self.arithmetic(name, self.load(counter), step))
        self.lines += [f"br label %{head}", f"{after}:"]

    def module(self):
        type = self.type
        for variable in ARGUMENTS + LOCALS + ["i0", "i1", "i2", "i3"]:
            self.lines.append(f"%{variable}.slot = alloca {type}")
            self.store(variable, f"%{variable}" if variable in ARGUMENTS else self.constant())
        if self.chance.random() < 0.4:
            self.conditional(2, self.loop)
        else:
            self.loop(2)
        self.statements(1)
        self.lines.append(f"ret {type} {self.load('sum')}")
        defined = self.chance.choice(["noundef", ""])
        self.takes_poison = not defined
        parameters = ", ".join(f"{type} {defined} %{name}" for name in ARGUMENTS)
        body = "\n".join(self.lines)
        return f"""target datalayout = "e-p:16:16-n8:16"
declare void @see({type})
declare void @__ubsan_fail(i32) noreturn
define {type} @f({parameters}) {{\n{body}\n}}"""

    def inputs(self, count):
        """Mostly such that the checks pass, or only just fail."""
        half = 1 << (self.width - 1)
        small, edges = [0, 1, 2, 3, 5, 9, 10, 11, 12], [-half, -2, -1, half - 2, half - 1, 40, 100]
        for _ in range(count):
            odds = self.chance.choice([0, 0.2, 0.5])
            pools = [edges if self.chance.random() < odds else small for _ in ARGUMENTS]
            pools[-1] = pools[-1] + [30, 100, 100, half - 1] * 2
            words = [self.chance.choice(pool) % (2 * half) for pool in pools]
            if self.takes_poison and self.chance.random() < 0.2:
                words[self.chance.randrange(len(words))] = None
            yield words


class Undefined(Exception):
    """The run branched on poison, divided by zero, or went on too long."""


def run(function, arguments, limit, observe=None):
    """What it shows, fails with or returns, in order. None stands for poison."""
    values = dict(zip(function.arguments, arguments))
    shown = []

    def get(value):
        return value.unsigned if isinstance(value, ConstantInt) else values.get(value)

    source, block = None, function.entry
    for _ in range(limit):
        values.update({phi: get(phi.incoming(source)) for phi in block.phis})
        for each in block.instructions[len(block.phis) :]:
            words = [get(operand) for operand in each.operands]
            if observe:
                observe(each, values)
            if each.is_call and not each.intrinsic:
                shown.append((each.callee.name, words[0]))
                if each.callee.name == "__ubsan_fail":
                    return shown
            elif not each.is_terminator:
                values[each] = evaluate(each, words)
        if each.opcode == Op.RET:
            return [*shown, ("ret", words[0])]
        if each.opcode == Op.UNREACHABLE or (words and words[0] is None):
            raise Undefined
        if each.opcode == Op.SWITCH:
            taken = words.index(words[0], 1) if words[0] in words[1:] else 0
        else:
            taken = 1 - words[0] if words else 0
        source, block = block, each.blocks[taken]
    raise Undefined


def evaluate(instruction, words):
    opcode, intrinsic = instruction.opcode, instruction.intrinsic
    if opcode == Op.FREEZE:
        return 1 if words[0] is None else words[0]
    if opcode == Op.SELECT:
        return None if words[0] is None else words[2 - words[0]]
    if opcode == Op.GETELEMENTPTR:
        return instruction.operands[0], words[-1]
    if opcode == Op.LOAD:
        table, index = words[0]
        return element_of(table.initializer, index).unsigned
    words = words[: instruction.argument_count] if intrinsic else words
    if intrinsic == "assume" or (
        "div" in instruction.opcode_name or "rem" in instruction.opcode_name
    ):
        if not words[-1]:
            raise Undefined
    if None in words or intrinsic == "assume":
        return None
    if opcode == Op.EXTRACTVALUE:
        return words[0][instruction.details.indices[0]]
    width = instruction.operands[0].type.width
    if intrinsic.endswith(".with.overflow"):
        parts = [(intrinsic[1:4], width), (intrinsic[:4] + "o", 1)]
        return [int(OPERATIONS[name].value(INTEGERS, width, to, words)) for name, to in parts]
    operation = OPERATIONS[operation_of(instruction)]
    arguments = (INTEGERS, width, instruction.type.width, words[: operation.arity])
    if operation.undefined is not None and operation.undefined(*arguments):
        raise Undefined
    flags = flags_of(instruction, instruction.operands)
    for flag, breaks in operation.poison.items():
        if (not flag or flags & FLAG_BITS[flag]) and breaks(*arguments):
            return None
    return int(operation.value(*arguments))


def refines(after, before):
    """The same events, but for the values that were poison."""
    if len(after) != len(before):
        return False
    return all(new == old or old == (new[0], None) for new, old in zip(after, before))
