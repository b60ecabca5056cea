"""Random programs that copy, fill and branch must behave the same after each scalar pass."""

import random

import pytest
from loop_runner import BASE, LAYOUT, Run, defined

from imugi.driver.manager import run_pipeline
from imugi.driver.observers import Verifier
from imugi.ir.constants import const_int
from imugi.ir.opcodes import Op
from imugi.ir.types import I64
from imugi.transform.cfg import remove_unreachable_blocks
from imugi.transform.ssa_funnel import Funnel
from imugi.transform.ssa_shortcuts import Shortcuts
from imugi.transform.ssa_updater import SSAUpdater

HEAD = f"""{LAYOUT}
declare void @show(i64) memory(inaccessiblemem: readwrite)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
define i64 @f(ptr %p, ptr %q, i64 %n) {{
entry:"""
OBJECTS = ["%a", "%b", "%c", "%p", "%q"]
SCALARS = ["%x", "%y", "%z"]
PIPELINES = [
    "mem2reg,simplifycfg<hoist-common-insts;sink-common-insts>,jump-threading,adce",
    "memcpyopt,dse,gvn,dse,early-cse,sroa",
    "sroa,early-cse,simplifycfg,jump-threading,gvn,memcpyopt,dse,simplifycfg<no-keep-loops>,dce",
]


class Program:
    """Blocks jump forwards at random, or back while there is fuel."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [HEAD]
        self.objects = self.random.sample(OBJECTS, self.random.randint(2, 4))
        self.is_wild = seed % 2
        for name in OBJECTS[:3]:
            self.lines.append(f"{name} = alloca [32 x i8], align 8")
            self.lines.append(f"call void @llvm.memset.p0.i64(ptr {name}, i8 7, i64 32, i1 0)")
        for name, start in zip([*SCALARS, "%fuel"], ["%n", 1, 0, 3]):
            self.lines.append(f"{name} = alloca i64\nstore i64 {start}, ptr {name}")
        self.lines.append("br label %b0")
        count = self.random.randint(2, 12)
        for number in range(count):
            self.lines.append(f"b{number}:")
            for _ in range(self.random.choice([0, 0, 1, 1, 2, 5])):
                self.statement()
            self.leave(number, count)
        self.lines.append(f"b{count}:")
        total = self.emit(f"xor i64 {self.scalar()}, {self.load()}")
        self.lines.append(f"ret i64 {total}\n}}")

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def scalar(self):
        return self.emit(f"load i64, ptr {self.random.choice(SCALARS)}")

    def test(self):
        predicate = self.random.choice(["eq", "eq", "ne", "ult", "sgt"])
        return self.emit(f"icmp {predicate} i64 {self.scalar()}, {self.random.randrange(4)}")

    def address(self, size, base=None):
        base = base or self.random.choice(self.objects)
        offset = self.random.randrange(0, 17, min(size, 8))
        if self.is_wild and self.random.random() < 0.2:
            offset = self.emit(f"and i64 {self.scalar()}, 3")
            return self.emit(f"getelementptr inbounds i32, ptr {base}, i64 {offset}")
        return self.emit(f"getelementptr inbounds i8, ptr {base}, i64 {offset}")

    def load(self):
        size = self.random.choice([1, 2, 4, 8, 8])
        pointer = self.address(size)
        if self.random.random() < 0.15:
            pointer = self.emit(f"select i1 {self.test()}, ptr {pointer}, ptr {self.address(size)}")
        value = self.emit(f"load i{size * 8}, ptr {pointer}, align 1")
        return value if size == 8 else self.emit(f"zext i{size * 8} {value} to i64")

    def value(self):
        kind = self.random.randrange(5)
        if kind < 2:
            return self.random.choice([0, 0, 1, 2, 3])
        return self.emit(f"add i64 {self.scalar()}, 1") if kind == 2 else self.load()

    def statement(self):
        kind = self.random.randrange(9)
        size = self.random.choice([1, 2, 4, 8, 8] if kind < 3 else [3, 4, 8, 12, 16, 16])
        if kind < 3:
            value = self.value()
            if size < 8 and isinstance(value, str):
                value = self.emit(f"trunc i64 {value} to i{size * 8}")
            self.lines.append(f"store i{size * 8} {value}, ptr {self.address(size)}, align 1")
        elif kind < 6:
            self.lines.append(f"store i64 {self.value()}, ptr {self.random.choice(SCALARS)}")
        elif kind == 6:
            self.lines.append(f"call void @show(i64 {self.value()})")
        elif kind == 7:
            bases = self.random.sample(self.objects, 2)
            name = "memmove" if set(bases) == {"%p", "%q"} else "memcpy"
            ends = ", ".join(f"ptr align 4 {self.address(4, base)}" for base in bases)
            self.lines.append(f"call void @llvm.{name}.p0.p0.i64({ends}, i64 {size}, i1 0)")
        else:
            start = f"ptr {self.address(4)}, i8 {self.random.randrange(2)}"
            self.lines.append(f"call void @llvm.memset.p0.i64({start}, i64 {size}, i1 0)")

    def leave(self, number, count):
        def ahead():
            return f"label %b{min(number + self.random.choice([1, 1, 2, 3]), count)}"

        kind = self.random.randrange(8)
        if kind < 2:
            self.lines.append(f"br {ahead()}")
        elif kind < 6:
            self.lines.append(f"br i1 {self.test()}, {ahead()}, {ahead()}")
        elif kind == 6:
            cases = " ".join(f"i64 {key}, {ahead()}" for key in self.random.sample(range(5), 3))
            self.lines.append(f"switch i64 {self.scalar()}, {ahead()} [{cases}]")
        else:
            fuel = self.emit(f"add i64 {self.emit('load i64, ptr %fuel')}, -1")
            self.lines.append(f"store i64 {fuel}, ptr %fuel")
            test = self.emit(f"icmp sgt i64 {fuel}, 0")
            self.lines.append(f"br i1 {test}, label %b{self.random.randint(0, number)}, {ahead()}")


class StackRun(Run):
    def run(self, block):
        source = None
        while True:
            self.values.update({phi: self.get(phi.incoming(source)) for phi in block.phis})
            *body, end = block.instructions[len(block.phis) :]
            for each in body:
                self.values[each] = self.evaluate(each, [self.get(o) for o in each.operands])
            keys = [defined(self.get(operand)) for operand in end.operands]
            if end.opcode == Op.RET:
                return keys[0]
            if end.opcode == Op.SWITCH:
                index = keys.index(keys[0], 1) if keys[0] in keys[1:] else 0
            else:
                index = 1 - keys[0] if keys else 0
            source, block = block, end.blocks[index]

    def evaluate(self, instruction, operands):
        if instruction.opcode == Op.ALLOCA:
            return const_int(I64, 2 * BASE + 64 * instruction.id)
        if instruction.opcode == Op.SELECT:
            return operands[1 if defined(operands[0]) else 2]
        return super().evaluate(instruction, operands)


def outcomes(module):
    inputs = [(BASE, BASE + gap, n) for n, gap in enumerate([0, 8, 64, 4, 64])]
    return [StackRun(module.get_function("f"), *each).outcome for each in inputs]


def check_seed(parse, seed):
    text = "\n".join(Program(seed).lines)
    expected = outcomes(parse(text))
    for passes in PIPELINES:
        module = parse(text)
        run_pipeline(module, passes, observers=[Verifier()])
        assert outcomes(module) == expected, f"{passes} on\n{text}"


@pytest.mark.parametrize("seed", range(60))
def test_behaviour_is_kept(parse, seed):
    check_seed(parse, seed)


@pytest.mark.parametrize("seed", range(60, 80))
def test_shortcuts_give_the_updater_the_same_values(parse, seed):
    function = parse("\n".join(Program(seed).lines)).get_function("f")
    remove_unreachable_blocks(function)
    homes = [function.entry, *random.Random(seed).sample(function.blocks, 2)]
    walker, leaper = SSAUpdater(I64), SSAUpdater(I64)
    leaper.shortcuts = Shortcuts(function, homes)
    for number, block in enumerate(homes):
        walker.define(block, const_int(I64, number))
        leaper.define(block, const_int(I64, number))
    for block in function.blocks:
        assert origins(walker.value_at_end(block)) == origins(leaper.value_at_end(block))


def test_the_neck_of_a_funnel_has_the_value_of_all_beyond_it(parse):
    compared = 0
    for seed in range(80, 120):
        function = parse("\n".join(Program(seed).lines)).get_function("f")
        remove_unreachable_blocks(function)
        homes = function.blocks[:3]
        funnel, updater = Funnel(homes), SSAUpdater(I64)
        for number, block in enumerate(homes):
            updater.define(block, const_int(I64, number))
        for block in function.blocks:
            neck = funnel.neck_before(block)
            if neck not in (None, block):
                ours, theirs = updater.value_at_start(block), updater.value_at_start(neck)
                assert origins(ours) == origins(theirs)
                compared += 1
    assert compared > 10


def origins(value):
    found = [value]
    for each in found:
        found.extend(set(each.operands) - set(found))
    return {each for each in found if each.is_constant}
