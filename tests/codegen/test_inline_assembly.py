"""Constraints and templates. Whatever they are, the result is code or an error, never a crash."""

import contextlib
import random
import re

import pytest
from backend_tools import assembly, compiled, library

from imugi.support.errors import InputError


def statement(call, parameters="i64 %x, ptr %p"):
    return f"define void @f({parameters}) {{\n  {call}\n  ret void\n}}"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("1 $| 2 $) {3}", "1 | 2 } {3}"),
        ("$(first $0$|second $9$) $$|", "first a0 $|"),
        ("${0:a} ${0:N}", "0(a0) 10"),
    ],
)
def test_a_template_is_read_as_llvm_reads_it(template, expected):
    assert f"# {expected}" in assembly(statement(f'call void asm "# {template}", "r"(i64 %x)'))


@pytest.mark.parametrize(
    ("constraints", "arguments", "expected"),
    [
        ("r|r,r|I", "i64 %x, i64 5", "a0 5"),
        ("I|r,r|I", "i64 %x, i64 5", "a0 5"),
        ("*r|m,r", "ptr elementtype([9 x i64]) %p, i64 %x", "0(a1) a0"),
        ("f|r,i|r", "i64 %x, ptr %p", "a0 a1"),
    ],
)
def test_all_operands_take_one_alternative(constraints, arguments, expected):
    text = statement(f'call void asm "# $0 $1", "{constraints}"({arguments})')
    assert f"# {expected}" in assembly(text)


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize(
    ("template", "constraints"),
    [
        ("addi $0, $0, 1", "=*r,*0"),
        ("lw t0, $0\\0Aaddi t0, t0, 1\\0Asw t0, $0", "=*r|m,*m|0,~{t0}"),
    ],
)
def test_a_struct_goes_in_a_register_or_stays_in_memory(level, template, constraints):
    type = "{ i16, i16 }" if "m" not in constraints else "{ i32, [20 x i32] }"
    operand = f"ptr elementtype({type}) %p"
    text = f"""
    define i32 @f(ptr %p) {{
      call void asm "{template}", "{constraints}"({operand}, {operand})
      %r = load i32, ptr %p
      ret i32 %r
    }}"""
    assert library(text, level=level).call("f", b"\x01\0\x02\0" + bytes(80)) == 0x20002


@pytest.mark.parametrize("register", ["{a2}", "{t6}", "{t2}", "{ra}", "R", "r"])
def test_a_wide_value_comes_through_a_pair(register):
    text = f"""
    define i32 @f(i64 %x) {{
      %y = call i64 asm "addi $0, $0, 1", "={register},0"(i64 %x)
      %high = lshr i64 %y, 28
      %sum = add i64 %high, %y
      %r = trunc i64 %sum to i32
      ret i32 %r
    }}"""
    assert library(text, 32).call("f", 2, 5) == 0x53


TYPES = "i1 i8 i32 i64 i128 i1000 ptr half float double fp128".split()
TYPES += ["<2 x i16>", "<3 x i1>", "[3 x i8]", "[0 x i8]", "{ i32, ptr }", "{}"]
CODES = "r r r f m A i I J K n s X g p R ^cr ^cf ^cR ^vr 0 1 7 q { ^ ² & *".split()
CODES += "{a0} {a0} {a1} {t6} {zero} {ra} {sp} {s0} {fa0} {ft11} {x99}".split()
PIECES = "$0 $1 $2 ${0:z} ${1:N} ${0:i} ${2:n} ${0:a} ${:uid} $( $| $) $$ $ ${ $² ${0:q}".split()


def random_statement(chance):
    def constraint():
        count = chance.choice([1, 1, 2])
        sets = ["".join(chance.sample(CODES, chance.choice([1, 1, 2]))) for _ in range(count)]
        return "|".join(each + chance.choice(["", "", "r", "rm"]) for each in sets)

    results = chance.choices(TYPES, k=chance.choice([0, 1, 1, 2]))
    constraints = [chance.choice(["=", "=&"]) + constraint() for _ in results]
    loads, arguments = [], []
    for index, type in enumerate(chance.choices(TYPES, k=chance.randrange(4))):
        mark = chance.choice(["", "", "", "*", "=*"])
        constraints.append(mark + constraint())
        loads.append(f"%v{index} = load {type}, ptr %p")
        value = chance.choice([f"%v{index}", f"%v{index}", "zeroinitializer"])
        arguments.append(f"ptr elementtype({type}) %p" if mark else f"{type} {value}")
    constraints += ["~" + each for each in chance.sample(CODES[-11:], chance.randrange(3))]
    result = f"{{ {', '.join(results)} }}" if len(results) > 1 else "".join(results) or "void"
    template = "".join(chance.sample(PIECES, chance.choice([0, 0, 1, 3])))
    call = f'call {result} asm sideeffect "# {template}", "{",".join(constraints)}"'
    call += f"({', '.join(arguments)})"
    kept = f"%r = {call}\nstore {result} %r, ptr %p" if results else call
    return statement("\n".join([*loads, kept]), "ptr %p")


def test_no_statement_crashes_the_compiler():
    chance = random.Random(1)
    accepted = 0
    for _ in range(120):
        machine = chance.choice([32, 64]), chance.choice(["", "d c", "e"]), chance.choice([0, 2])
        with contextlib.suppress(InputError):
            accepted += bool(compiled(random_statement(chance), *machine))
    assert accepted > 20


def test_an_initial_dag_defines_each_node_that_it_uses(tmp_path):
    text = """
    define i8 @f(i32 %x, i8 %n) {
      %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 30)
      %y = xor i32 %r, %x
      %t = trunc i32 %y to i8
      %q = udiv i8 %t, 3
      %s = add i8 %q, %n
      ret i8 %s
    }"""
    compiled(text, 32, dag_folder=str(tmp_path))
    (path,) = tmp_path.glob("*initial.dot")
    dot = path.read_text()
    assert set(re.findall(r"-> (t\d+)", dot)) <= set(re.findall(r"(t\d+) \[", dot))
