"""Random control flow with more live values than registers, and the checker that guards it."""

import random

import pytest
from backend_tools import assembly, library, signed

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.support.errors import InternalError

MASK = 2**32 - 1
FUEL = 150


def random_program(chance, variables, blocks):
    """Each block is a list of (target, operation, first, second), and two successors."""

    def statement():
        operation = chance.choice(["add", "xor", "sub", "mul", "copy", "copy", "call", "set"])
        return (chance.randrange(variables), operation, *chance.sample(range(variables), 2))

    return [
        (
            [statement() for _ in range(chance.randrange(12))],
            (index + 1) % blocks,
            chance.randrange(blocks),
        )
        for index in range(blocks)
    ]


def model(program, variables, seed):
    values = [(seed + index) * (2 * index + 1) & MASK for index in range(variables)]
    block = 0
    for _ in range(FUEL):
        statements, onward, other = program[block]
        for target, operation, first, second in statements:
            a, b = values[first], values[second]
            results = {"add": a + b, "xor": a ^ b, "sub": a - b, "mul": a * b, "copy": a}
            values[target] = {**results, "call": 3 * a + b, "set": 99991 * first}[operation] & MASK
        block = other if values[block % variables] & 4 else onward
    total = 0
    for value in values:
        total = (total * 31 + value) & MASK
    return signed(total, 32)


def as_ir(program, variables):
    lines = ["declare i32 @outside(i32, i32)", "define signext i32 @f(i32 %seed) {"]
    lines += ["%fuel = alloca i32", f"store i32 {FUEL}, ptr %fuel"]
    for i in range(variables):
        lines += [f"%v{i} = alloca i32", f"%s{i} = add i32 %seed, {i}"]
        lines += [f"%m{i} = mul i32 %s{i}, {2 * i + 1}", f"store i32 %m{i}, ptr %v{i}"]
    lines.append("br label %b0")
    for index, (statements, onward, other) in enumerate(program):
        lines.append(f"b{index}:")
        for place, (target, operation, first, second) in enumerate(statements):
            a, b, r = (f"%{letter}{index}.{place}" for letter in "xyr")
            special = {
                "copy": f"load i32, ptr %v{first}",
                "set": f"add i32 0, {99991 * first}",
                "call": f"call i32 @outside(i32 {a}, i32 {b})",
            }
            lines += [f"{a} = load i32, ptr %v{first}", f"{b} = load i32, ptr %v{second}"]
            lines.append(f"{r} = {special.get(operation, f'{operation} i32 {a}, {b}')}")
            lines.append(f"store i32 {r}, ptr %v{target}")
        lines.append(
            f"""%f{index} = load i32, ptr %fuel
            %g{index} = sub i32 %f{index}, 1
            store i32 %g{index}, ptr %fuel
            %d{index} = icmp eq i32 %g{index}, 0
            br i1 %d{index}, label %out, label %c{index}
            c{index}:
            %t{index} = load i32, ptr %v{index % variables}
            %u{index} = and i32 %t{index}, 4
            %w{index} = icmp ne i32 %u{index}, 0
            br i1 %w{index}, label %b{other}, label %b{onward}"""
        )
    lines += ["out:", "%h0 = add i32 0, 0"]
    for i in range(variables):
        lines += [f"%l{i} = load i32, ptr %v{i}", f"%k{i} = mul i32 %h{i}, 31"]
        lines.append(f"%h{i + 1} = add i32 %k{i}, %l{i}")
    return "\n".join([*lines, f"ret i32 %h{variables}", "}"])


def outside(processor, a, b, *_):
    for number in (5, 6, 7, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31):
        processor.set_register(number, 0xBAD)
    return 3 * a + b


@pytest.mark.parametrize("seed", range(12))
def test_values_survive_spilling_and_splitting(optimise, seed):
    chance = random.Random(seed)
    variables = chance.choice([8, 20, 40])
    program = random_program(chance, variables, chance.randrange(3, 12))
    text = optimise(as_ir(program, variables), "mem2reg")
    xlen, features, level = [(64, "m", 2), (32, "m e", 2), (32, "m c", 0)][seed % 3]
    code = library(text, xlen, features, level, {"outside": outside})
    for start in (1, 77, 123456):
        assert code.call("f", start) == model(program, variables, start)


def test_the_checker_catches_two_values_in_one_register(parse):
    from imugi.codegen.regalloc.checker import AllocationChecker
    from imugi.machine.target import TargetOptions
    from imugi.mir.code import RETURN, MachineInstruction
    from imugi.mir.function import MachineFunction
    from imugi.riscv import RiscV

    target = RiscV(TargetOptions("riscv64", 64))

    def check(second_place):
        function = MachineFunction(parse("declare void @f()").functions[0], "f", 0, target)
        function.blocks = [function.new_block(1.0, None)]
        x, y = function.new_register(), function.new_register()
        function.blocks[0].instructions = [
            function.make("addi", x, 10, 1),
            function.make("addi", y, 10, 2),
            function.make("add", 10, x, y),
            MachineInstruction(RETURN, [], [10]),
        ]
        checker = AllocationChecker(function)
        places = {10: 10, x: 5, y: second_place}
        for each in function.instructions:
            each.defs = [places[register] for register in each.defs]
            each.uses = [places[register] for register in each.uses]
        checker.check()

    check(6)
    with pytest.raises(InternalError, match="reads %0 from t0"):
        check(5)


EARLY_RETURN = """
declare i64 @slow(i64)
define i64 @f(i64 %x) nounwind {
  %quick = icmp ult i64 %x, 10
  br i1 %quick, label %done, label %work
work:
  %y = call i64 @slow(i64 %x)
  %z = add i64 %y, %x
  br label %done
done:
  %r = phi i64 [%x, %0], [%z, %work]
  ret i64 %r
}"""


def test_an_early_return_touches_no_stack():
    code = library(EARLY_RETURN, imports={"slow": lambda _, x, *rest: x * x})
    assert code.call("f", 3, limit=4) == 3
    assert code.call("f", 20) == 420


def test_a_counter_and_its_increment_share_a_register():
    lines = assembly(
        """define void @f(ptr %p, ptr %end) {
        entry:
          br label %loop
        loop:
          %at = phi ptr [%p, %entry], [%next, %loop]
          %next = getelementptr i8, ptr %at, i64 8
          store volatile ptr %next, ptr %at
          %more = icmp ne ptr %next, %end
          br i1 %more, label %loop, label %done
        done:
          ret void
        }"""
    )
    assert not [line for line in lines if line.startswith("mv")]


def test_output_is_the_same_for_any_job_count(parse, optimise):
    chance = random.Random(5)
    bodies = [as_ir(random_program(chance, 10, 12), 10).partition("\n")[2] for _ in range(6)]
    text = "declare i32 @outside(i32, i32)\n" + "\n".join(
        body.replace("@f(", f"@f{index}(") for index, body in enumerate(bodies)
    )
    options = CodegenOptions()
    options.triple = "riscv64"
    assert compile_module(parse(text), options, 1) == compile_module(parse(text), options, 2)
