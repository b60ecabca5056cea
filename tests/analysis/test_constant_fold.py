import math
import random
import struct

import pytest

from imugi.analysis.fold.floats import fold_float, fold_float_intrinsic
from imugi.analysis.fold.simplify import simplify_instruction
from imugi.ir.constants import const_float
from imugi.ir.floats import from_double, to_double
from imugi.ir.opcodes import Op
from imugi.ir.types import DOUBLE

GLOBALS = """
@table = constant { i16, [2 x i32], ptr } { i16 258, [2 x i32] [i32 7, i32 -1], ptr @other }
@other = global i32 0
@weak = extern_weak global i32
@replaceable = weak constant i32 1
"""


def folded(parse, line, layout="e"):
    text = (
        f'target datalayout = "{layout}"\n{GLOBALS}define void @f() {{\n%r = {line}\nret void\n}}'
    )
    result = simplify_instruction(parse(text).get_function("f").entry.first)
    return result and (f"@{result.name}" if result.name else repr(result))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("add nsw i8 127, 1", "i8 -128"),
        ("sdiv i8 -7, 2", "i8 -3"),
        ("sdiv i8 -128, -1", "i8 poison"),
        ("lshr i128 -1, 127", "i128 1"),
        ("and i8 undef, 3", "i8 0"),
        ("shl <2 x i8> <i8 1, i8 1>, <i8 1, i8 8>", "<2 x i8> <i8 2, i8 poison>"),
        ("call i16 @llvm.bswap.i16(i16 1)", "i16 256"),
        ("call i8 @llvm.ctlz.i8(i8 0, i1 true)", "i8 8"),
        ("call {i8, i1} @llvm.uadd.with.overflow.i8(i8 -1, i8 2)", "{ i8, i1 } { i8 1, i1 true }"),
        ("fptosi double 3.0e9 to i32", "i32 poison"),
        ("fptoui double -0.5 to i32", "i32 0"),
        ("fcmp oeq double 0.0, -0.0", "i1 true"),
        ("bitcast <2 x i8> <i8 1, i8 2> to i16", "i16 513"),
        ("load i8, ptr getelementptr (i8, ptr @table, i64 1)", "i8 1"),
        ("load i64, ptr getelementptr (i8, ptr @table, i64 4)", "i64 -4294967289"),
        ("load ptr, ptr getelementptr (i8, ptr @table, i64 16)", "@other"),
        ("load i8, ptr getelementptr (i8, ptr @table, i64 16)", None),
        ("load volatile i16, ptr @table", None),
        ("load i32, ptr @replaceable", None),
        ("icmp eq ptr @table, @other", "i1 false"),
        ("icmp eq ptr @weak, null", None),
        ("icmp eq ptr getelementptr (i8, ptr @other, i64 4), @table", None),
    ],
)
def test_folds(parse, line, expected):
    assert folded(parse, line) == expected


def test_byte_order(parse):
    assert folded(parse, "load i8, ptr @table", "E") == "i8 1"
    assert folded(parse, "bitcast <2 x i8> <i8 1, i8 2> to i16", "E") == "i16 258"


def test_doubles_round_as_the_host_does():
    chance = random.Random(1)
    special = [0.0, -0.0, math.inf, -math.inf, 5e-324, 1.7e308, 0.5, -2.5]

    def sample():
        (any_bits,) = struct.unpack("d", chance.randbytes(8))
        return chance.choice([any_bits, chance.uniform(-9, 9), chance.choice(special)])

    def check(constant, expected):
        assert repr(to_double(DOUBLE, constant.bits)) == repr(expected)

    for _ in range(1500):
        a, b = sample(), sample()
        operands = [const_float(DOUBLE, from_double(DOUBLE, each)) for each in (a, b, abs(a))]
        check(fold_float(Op.FADD, 0, operands[:2], DOUBLE), a + b)
        check(fold_float(Op.FSUB, 0, operands[:2], DOUBLE), a - b)
        check(fold_float(Op.FMUL, 0, operands[:2], DOUBLE), a * b)
        check(fold_float_intrinsic("sqrt", operands[2:], DOUBLE), math.sqrt(abs(a)))
        if b and math.isfinite(a):
            check(fold_float(Op.FDIV, 0, operands[:2], DOUBLE), a / b)
            check(fold_float(Op.FREM, 0, operands[:2], DOUBLE), math.fmod(a, b))
            check(fold_float_intrinsic("rint", operands[:1], DOUBLE), math.copysign(round(a), a))
