"""`memcpy` and its kin, in line with vectors."""

import random

import pytest
from backend_tools import assembly
from vector_tools import vector_machines

SIZES = [1, 3, 7, 17, 31, 32, 40, 62, 100, 128, 129, 700]
DECLARATIONS = "declare i32 @memcmp(ptr, ptr, iXLEN)\ndeclare i32 @bcmp(ptr, ptr, iXLEN)\n"
BODIES = {
    "copy": "call void @llvm.memcpy(ptr align A %a, ptr align A %b, iXLEN N, i1 0)",
    "move": "call void @llvm.memmove(ptr align A %a, ptr align A %b, iXLEN N, i1 0)",
    "fill": "%c = load i8, ptr %b\ncall void @llvm.memset(ptr align A %a, i8 %c, iXLEN N, i1 0)",
    "ones": "call void @llvm.memset(ptr align A %a, i8 -1, iXLEN N, i1 0)",
    "five": "call void @llvm.memset(ptr align A %a, i8 5, iXLEN N, i1 0)",
    "order": "%r = call i32 @memcmp(ptr %a, ptr %b, iXLEN N)",
    "differ": "%r = call i32 @bcmp(ptr %a, ptr %b, iXLEN N)",
}


def function(kind, size, alignment=1, attributes=""):
    """It works on two places in one buffer. A size of None is the last argument."""
    body = BODIES[kind].replace(" A ", f" {alignment} ")
    body = body.replace(" N", " %n" if size is None else f" {size}")
    head = f"i32 @{kind}_{size}_{alignment}(ptr %p, iXLEN %i, iXLEN %j, iXLEN %n) {attributes}"
    places = "%a = getelementptr i8, ptr %p, iXLEN %i\n%b = getelementptr i8, ptr %p, iXLEN %j"
    return f"define {head} {{\n{places}\n{body}\nret i32 {'%r' if '%r' in body else 0}\n}}\n"


def module(functions, width=64):
    return (DECLARATIONS + "".join(functions)).replace("iXLEN", f"i{width}")


def check(machine, chance, kind, size, alignment, count):
    room = -(-count // 8) * 8
    data = bytearray(chance.randbytes(2 * room + 16))
    first, second = chance.sample([8, room + 16], 2)
    if kind == "move":
        first, second = chance.sample([0, 8, 16], 2)
    if kind in ("order", "differ"):
        same = chance.choice([count, chance.randint(0, count)])
        data[first : first + same] = data[second : second + same]
    a, b = data[first : first + count], data[second : second + count]
    written = {"copy": b, "move": b, "fill": b[:1] * count, "ones": b"\xff" * count}
    written["five"] = b"\5" * count
    expected = data[:first] + written.get(kind, a) + data[first + count :]
    if kind == "fill" and not count:
        second = 0
    result = machine.call(f"{kind}_{size}_{alignment}", data, first, second, count)
    assert data == expected, (kind, size, alignment, count, machine)
    if kind == "order":
        assert (result > 0, result < 0) == (a > b, a < b), (size, count, machine)
    if kind == "differ":
        assert (result != 0) == (a != b), (size, count, machine)


@pytest.mark.parametrize(("width", "features"), [(64, "m v zbb"), (32, "m zve32x")])
def test_each_size_and_alignment(width, features):
    chance = random.Random(width)
    cases = [
        (k, size, chance.choice([1, 2, 8])) for k in BODIES for size in chance.sample(SIZES, 6)
    ]
    unknown = [(kind, None, 1) for kind in BODIES]
    text = module([function(*each) for each in cases + unknown], width)
    calls = dict.fromkeys(["memcpy", "memmove", "memset", "memcmp", "bcmp"], pytest.fail)
    for machine in vector_machines(text, width, features, imports=calls):
        for case in cases:
            check(machine, chance, *case, case[1])
        for case in unknown:
            for count in [0, 1, 65, 300, 300, 1000]:
                check(machine, chance, *case, count)


def uses_vectors(*arguments, **keywords):
    lines = assembly(module([function(*arguments, **keywords)]), features="m v")
    return any(each.startswith("vset") for each in lines)


def test_vectors_are_used_only_where_they_pay():
    assert uses_vectors("copy", 16, 1) and uses_vectors("copy", 64, 8)
    assert not uses_vectors("copy", 16, 8) and not uses_vectors("ones", 24, 8)
    assert not uses_vectors("copy", None, attributes="optsize")


def test_vectors_are_not_used_where_they_are_forbidden():
    assert not uses_vectors("copy", 64, attributes="noimplicitfloat")
    assert not uses_vectors("order", 64, attributes="noimplicitfloat")
    assert not uses_vectors("order", 64, attributes='"no-builtin-memcmp"')
