"""`-check-each` follows small random functions through `-O2`, and must find no pass wrong."""

import random
import re

import pytest
from loop_runner import LAYOUT

from imugi.cli.main import run_command

VARIABLES = ["%a", "%b", "%c"]
OPERATIONS = "add,add nsw,add nuw,sub,sub nsw,mul,and,or,xor,shl,lshr,ashr,udiv,srem".split(",")
PREDICATES = ["eq", "ne", "ult", "ugt", "slt", "sge"]


class RandomFunction:
    """As clang writes them: variables in memory, with nested conditions and short loops."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.counters = []
        self.lines = [f"{name} = alloca i8" for name in VARIABLES]
        for name, start in zip(VARIABLES, ["%x", "%y", self.chance.randrange(4)]):
            self.lines.append(f"store i8 {start}, ptr {name}")
        self.statements(2)
        result = self.emit(f"xor i8 {self.emit('load i8, ptr %a')}, {self.value(1)}")
        self.text = "\n".join(
            [
                f'{LAYOUT}target triple = "riscv64"',
                "@table = global [4 x i8] zeroinitializer",
                "declare void @show(i8)",
                "define i8 @f(i8 noundef %x, i8 noundef %y) {",
                *self.lines,
                f"ret i8 {result}\n}}",
            ]
        )

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def place(self):
        if self.chance.random() < 0.75:
            return self.chance.choice(VARIABLES)
        index = self.emit(f"and i8 {self.value(0)}, 3")
        return self.emit(f"getelementptr inbounds i8, ptr @table, i8 {index}")

    def value(self, depth):
        if depth == 0:
            return self.emit(f"load i8, ptr {self.chance.choice(VARIABLES + self.counters)}")
        if self.chance.random() < 0.2:
            return self.emit(f"load i8, ptr {self.place()}")
        operation = self.chance.choice(OPERATIONS)
        is_total = operation[:3] in ("add", "sub", "mul", "and", "or", "xor")
        right = self.operand() if is_total else self.chance.randrange(1, 8)
        return self.emit(f"{operation} i8 {self.value(depth - 1)}, {right}")

    def operand(self):
        return self.chance.choice([self.value(0), self.chance.choice([0, 1, 2, 7, 100, -1, -128])])

    def statements(self, depth):
        for _ in range(self.chance.randint(1, 2) + (depth == 2)):
            kinds = [self.assign, self.assign, self.show]
            self.chance.choice(kinds + [self.choose, self.choose, self.repeat] * depth)(depth - 1)

    def assign(self, depth):
        self.lines.append(f"store i8 {self.value(self.chance.randint(1, 2))}, ptr {self.place()}")

    def show(self, depth):
        self.lines.append(f"call void @show(i8 {self.value(1)})")

    def choose(self, depth):
        left = self.value(self.chance.randint(0, 1))
        test = self.emit(f"icmp {self.chance.choice(PREDICATES)} i8 {left}, {self.operand()}")
        at = len(self.lines)
        self.lines.append(f"br i1 {test}, label %yes{at}, label %no{at}\nyes{at}:")
        self.statements(depth)
        self.lines.append(f"br label %end{at}\nno{at}:")
        if self.chance.random() < 0.5:
            self.assign(depth)
        self.lines.append(f"br label %end{at}\nend{at}:")

    def repeat(self, depth):
        bound = self.chance.choice([3, self.emit(f"and i8 {self.value(0)}, 3")])
        at = len(self.lines)
        self.lines.insert(0, f"%i{at} = alloca i8")
        self.lines.append(f"store i8 0, ptr %i{at}\nbr label %test{at}\ntest{at}:")
        count = self.emit(f"load i8, ptr %i{at}")
        more = self.emit(f"icmp slt i8 {count}, {bound}")
        self.lines.append(f"br i1 {more}, label %body{at}, label %end{at}\nbody{at}:")
        self.counters.append(f"%i{at}")
        self.statements(depth)
        self.counters.pop()
        following = self.emit(f"add nsw i8 {count}, 1")
        self.lines.append(f"store i8 {following}, ptr %i{at}\nbr label %test{at}\nend{at}:")


def check(seed, tmp_path, capsys, *flags):
    (tmp_path / "f.ll").write_text(RandomFunction(seed).text)
    status = run_command(
        ["opt", "-O2", "-check-each", "-disable-output", *flags, f"{tmp_path}/f.ll"]
    )
    return status, capsys.readouterr().err


@pytest.mark.parametrize("seed", range(12))
def test_no_pass_is_wrong(seed, tmp_path, capsys):
    status, message = check(seed, tmp_path, capsys)
    assert status == 0, message
    proved, tested = re.search(r"(\d+) proved, (\d+) tested, 0 unchecked", message).groups()
    assert int(proved) + int(tested) >= 3


def test_a_wrong_rule_would_be_found(tmp_path, capsys):
    (tmp_path / "wrong.py").write_text('from imugi import rule\nrule("x ^ y", "x | y")\n')
    statuses = (check(seed, tmp_path, capsys, f"-load={tmp_path}/wrong.py")[0] for seed in range(4))
    assert 3 in statuses
