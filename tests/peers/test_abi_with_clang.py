"""Generated signatures, called from Imugi's code into clang's and back, under each ABI."""

import random
import subprocess

import pytest

from imugi.codegen.options import CodegenOptions
from imugi.driver.compile import compile_module
from imugi.simulate.library import Library

ABIS = {
    "ilp32": "rv32imc",
    "ilp32e": "rv32emc",
    "ilp32f": "rv32imfc",
    "ilp32d": "rv32imfdc",
    "lp64": "rv64imc",
    "lp64f": "rv64imfdc",
    "lp64d": "rv64imfdc",
}
INTEGERS = ["signed char", "unsigned short", "int", "unsigned", "long", "long long"]
FLOATS = {"float": 4, "double": 8, "long double": 16, "_Float16": 2}
PROMOTED = ["int", "long", "long long", "double", "long double"]
COUNT = 25


def generate(chance):
    """Callees and their callers. Each returns the number of the first value that is wrong."""
    types, callees, callers = [], [], []

    def new_type(scalars):
        if chance.random() < 0.6:
            return chance.choice(scalars), None
        members = [
            chance.choice([*INTEGERS, *FLOATS, "float", "double"])
            for _ in range(chance.randint(1, 3))
        ]
        fields = " ".join(f"{each} m{index};" for index, each in enumerate(members))
        types.append(f"typedef struct {{ {fields} }} S{len(types)};")
        return f"S{len(types) - 1}", members

    def constant(type):
        return (
            f"({type}){chance.randint(-900, 900) / 8 if type in FLOATS else chance.getrandbits(63)}"
        )

    def differs(name, type, value):
        if type not in FLOATS:
            return f"{name} != {value}"
        return f"differ(&{name}, &({type}){{{value}}}, {FLOATS[type]})"

    def value_and_test(name, type, members):
        if members is None:
            value = constant(type)
            return value, differs(name, type, value)
        values = [constant(each) for each in members]
        tests = [differs(f"{name}.m{i}", members[i], values[i]) for i in range(len(members))]
        return f"({type}){{{', '.join(values)}}}", " || ".join(tests)

    for number in range(COUNT):
        fixed = [
            new_type([*INTEGERS, *FLOATS, "float", "double"]) for _ in range(chance.randint(1, 14))
        ]
        extra = [new_type(PROMOTED) for _ in range(chance.choice([0, 0, 7]))]
        result = new_type([*INTEGERS, *FLOATS])
        pairs = [value_and_test(f"p{i}", *each) for i, each in enumerate(fixed + extra)]
        returned, is_wrong = value_and_test("r", *result)
        parameters = [f"{type} p{i}" for i, (type, _) in enumerate(fixed)] + ["..."] * bool(extra)
        head = f"{result[0]} f{number}({', '.join(parameters)})"
        body = ["__builtin_va_list list;", f"__builtin_va_start(list, p{len(fixed) - 1});"] * bool(
            extra
        )
        for index, (type, _) in enumerate(extra, len(fixed)):
            body.append(f"{type} p{index} = __builtin_va_arg(list, {type});")
        body += [f"if ({test}) wrong = {index};" for index, (_, test) in enumerate(pairs, 1)]
        callees.append(f"{head} {{ wrong = 0; {' '.join(body)} return {returned}; }}")
        call = f"{result[0]} r = f{number}({', '.join(value for value, _ in pairs)});"
        callers.append(
            f"{head}; int call{number}(void) {{ {call} return {is_wrong} ? -1 : wrong; }}"
        )
    common = """static __attribute__((noinline)) int differ(volatile void *a, void *b, int n) {
        while (n--) if (((volatile char *)a)[n] != ((char *)b)[n]) return 1;
        return 0; }\n""" + "\n".join(types)
    return (
        "\n".join([common, "int wrong = 99;", *callees]),
        "\n".join([common, "extern int wrong;", *callers]),
    )


@pytest.mark.parametrize("abi", ABIS)
def test_calls_cross_both_ways(parse, abi):
    def clang(source, *flags):
        target = [f"--target=riscv{ABIS[abi][2:4]}", f"-march={ABIS[abi]}", f"-mabi={abi}"]
        command = ["clang-22", *target, "-O1", "-w", *flags, "-xc", "-", "-o", "-"]
        return subprocess.run(
            command, input=source.encode(), capture_output=True, check=True
        ).stdout

    def ours(source):
        options = CodegenOptions()
        options.filetype = "obj"
        options.verify = True
        return compile_module(parse(clang(source, "-S", "-emit-llvm").decode()), options)

    callees, callers = generate(random.Random(abi))
    for objects in ([ours(callees), clang(callers, "-c")], [clang(callees, "-c"), ours(callers)]):
        code = Library(*objects)
        assert [code.call(f"call{number}") for number in range(COUNT)] == [0] * COUNT
