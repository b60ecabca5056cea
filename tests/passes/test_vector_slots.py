"""Stack slots that are reached both as vectors and under other types."""

import random

import pytest
from vector_tools import vector_machines

SIZES = {"i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4, "i64": 8, "double": 8, "i128": 16}


def random_accesses(seed):
    """Each is whether it stores, its type, its offset and its size. The first fills the slot."""
    choose = random.Random(seed)
    size = choose.choice([4, 8, 16, 16, 32])
    lanes = [lane for lane, own in SIZES.items() if own <= min(size, 8)]
    lanes = choose.sample(lanes, 2)
    vectors = [f"<{size // SIZES[lane]} x {lane}>" for lane in lanes]
    accesses = [(True, vectors[0], 0, size)]
    for _ in range(4):
        type, own = choose.choice([each for each in SIZES.items() if each[1] <= size])
        if choose.random() < 0.3:
            type, own = choose.choice(vectors), size
        is_usual = own in (size, min(SIZES[lane] for lane in lanes))
        stores = choose.random() < (0.6 if is_usual else 0.05)
        accesses.append((stores, type, choose.randrange(0, size, own), own))
    return [*accesses, (False, choose.choice(vectors), 0, size)]


def function_of(name, accesses):
    """Access n takes its value from 32 * n bytes into %data, or leaves it there."""
    lines = [f"define void @{name}(ptr %data) {{", "%slot = alloca [32 x i8], align 32"]
    for n, (stores, type, offset, _) in enumerate(accesses):
        source, target = (f"%out{n}", f"%in{n}") if stores else (f"%in{n}", f"%out{n}")
        lines += [
            f"%in{n} = getelementptr i8, ptr %slot, i64 {offset}",
            f"%out{n} = getelementptr i8, ptr %data, i64 {32 * n}",
            f"%x{n} = load {type}, ptr {source}",
            f"store {type} %x{n}, ptr {target}",
        ]
    return "\n".join([*lines, "ret void\n}\n"])


@pytest.mark.parametrize(("width", "features"), [(64, "m f d v"), (32, "m zve32x"), (64, "m")])
def test_every_view_sees_the_bytes_that_were_stored(optimise, width, features):
    programs = {f"f{seed}": random_accesses(seed) for seed in range(30)}
    text = optimise("".join(function_of(*each) for each in programs.items()), "sroa")
    assert text.count("alloca") < len(programs) // 2
    machine = vector_machines(text, width, features, lengths=[128])[0]
    for name, accesses in programs.items():
        data = bytearray(random.Random(name).choices(range(1, 120), k=32 * len(accesses)))
        slot, expected = bytearray(32), data.copy()
        for n, (stores, _, offset, size) in enumerate(accesses):
            if stores:
                slot[offset : offset + size] = data[32 * n : 32 * n + size]
            else:
                expected[32 * n : 32 * n + size] = slot[offset : offset + size]
        machine.call(name, data)
        assert data == expected, accesses


def test_a_vector_that_is_passed_as_an_integer_needs_no_memory(optimise):
    accesses = [(True, "i128", 0, 16), (False, "<4 x float>", 0, 16), (False, "i32", 4, 4)]
    text = optimise(function_of("f", accesses), "sroa")
    assert "alloca" not in text
    assert "bitcast i128 %x0 to <4 x float>" in text


@pytest.mark.parametrize(
    ("store", "is_promoted"),
    [(("i16", 2, 2), True), (("<2 x i32>", 0, 8), True), (("i32", 4, 4), False),
     (("i8", 1, 1), False), (("i16", 1, 2), False), (("ptr", 0, 8), False)],
)  # fmt: skip
def test_poison_stays_in_its_lane(optimise, store, is_promoted):
    accesses = [(True, "<4 x i16>", 0, 8), (True, *store), (False, "<4 x i16>", 0, 8)]
    text = optimise(function_of("f", accesses), "sroa")
    assert ("alloca" not in text) == is_promoted
    assert "bitcast <4 x i16>" not in text
