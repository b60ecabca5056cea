"""A long array of integers is kept packed, and that shows in nothing but the time taken."""

import random

import pytest

import imugi
from imugi.support.errors import InputError

COUNT = 9000  # Several batches.


def numbers(width):
    chance = random.Random(width)
    half = 1 << width - 1
    return [-half, half - 1, 0, *[chance.randrange(-half, half) for _ in range(COUNT - 3)]]


def table(width, members, kind="constant", separator=", "):
    body = separator.join([f"i{width} {each}" for each in members])
    return f"@g = {kind} [{len(members)} x i{width}] [{body}], align 8\n"


@pytest.mark.parametrize("width", [16, 32, 64])
@pytest.mark.parametrize("kind", ["constant", "global", "thread_local global"])
def test_it_prints_and_compiles_as_the_usual_form_does(width, kind):
    packed = imugi.parse(table(width, numbers(width), kind))
    usual = imugi.parse(table(width, numbers(width), kind, ",\n"))
    imugi.run_passes(packed, "default<O2>")
    imugi.run_passes(usual, "default<O2>")
    assert str(packed) == str(usual)
    flags = ["-mtriple=riscv64", "-relocation-model=pic"]
    assert imugi.compile_module(packed, *flags) == imugi.compile_module(usual, *flags)
    assert packed.variables[0]._ir.table is not None
    assert usual.variables[0]._ir.table is None
    assert packed.variables[0].initializer is usual.variables[0].initializer


def test_a_new_initializer_replaces_it():
    module = imugi.parse(table(32, numbers(32)))
    variable = module.variables[0]
    variable.initializer = imugi.const_null(variable.value_type)
    assert "x i32] zeroinitializer" in str(module)


def test_a_load_from_it_folds(optimise):
    load = (
        "define i32 @f() {\n%v = load i32, ptr getelementptr (i32, ptr @g, i64 299)\nret i32 %v\n}"
    )
    assert "ret i32 299" in optimise(table(32, range(300)) + load, "instcombine")


@pytest.mark.parametrize(
    ("last", "printed"), [("0", "zeroinitializer"), ("65535", "i16 -1]"), ("undef", "i16 undef]")]
)
def test_other_spellings_are_read_the_usual_way(parse, last, printed):
    assert printed in str(parse(table(16, [0] * 299 + [last])))


@pytest.mark.parametrize("last", ["1_0", "", "1 2", "1,", "1, i16 2", "1, i32 2", "--1"])
def test_a_fault_in_it_is_found(parse, last):
    with pytest.raises(InputError):
        parse(table(32, [1] * 299 + [last]))


def test_a_common_variable_cannot_hold_one(parse):
    with pytest.raises(InputError, match="must be zero"):
        parse(table(32, [1] * 300, "common global"))
