"""An instruction is selected however it and the program are spelled, and only where it is right."""

import sys

import pytest
from matching import declare, function, listing, results, samples, uses

from imugi.backend import CUSTOM_2, I, instruction, pattern
from imugi.support.errors import InputError

ROTATE = "%a = lshr T %x, 7; %b = shl T %x, 25; %r = or T %a, %b"
AVERAGE = "(rs1 & rs2) + ((rs1 ^ rs2) >> 1)"
HALVES = "%a = lshr T %x, 1; %b = lshr T %y, 1; %c = and T %x, %y; %s = add T %a, %b; "
CLIP = "smax(smin(rs1, 127), -128)"
BRANCHES = """%a = icmp sgt T %x, 127; br i1 %a, label %end, label %low
low:; %b = icmp slt T %x, -128; br i1 %b, label %end, label %same
same:; br label %end
end:; %r = phi T [127, %entry], [-128, %low], [%x, %same]"""
COUNT = """%go = icmp ne T %x, 0; br i1 %go, label %loop, label %end
loop:; %v = phi T [%x, %entry], [%w, %loop]; %n = phi T [0, %entry], [%m, %loop]
%m = add T %n, 1; %u = add T %v, -1; %w = and T %v, %u; %more = icmp ne T %w, 0; LIMIT
br i1 %again, label %loop, label %end, !llvm.loop !0
end:; %r = phi T [0, %entry], [%m, %loop]"""
REVERSE = """br label %loop
loop:; %v = phi T [%x, %entry], [%w, %loop]; %n = phi T [0, %entry], [%m, %loop]
%t = phi T [0, %entry], [%r, %loop]; %a = shl T %t, 1; %b = and T %v, 1; %r = or T %a, %b
%w = lshr T %v, 1; %m = add T %n, 1; %more = icmp ult T %m, 32; br i1 %more, label %loop, label %end
end:"""
ENTRY = "%i = and T %x, 3; %p = getelementptr i8, ptr @t, T %i; %b = load i8, ptr %p; "
HEAD = """@t = constant [4 x i8] c"\\03\\01\\04\\09"
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}"""

SAME = {
    "rotation": ("rotr(rs1, 7)", ROTATE),
    "by a product": (
        "rotl(rs1, 25)",
        "%a = zext T %x to i64; %b = mul i64 %a, 4294967297; %c = lshr i64 %b, 7"
        "; %r = trunc i64 %c to T",
    ),
    "choice": (
        "(rs1 & rs2) ^ (~rs1 & rs3)",
        "%a = xor T %x, %z; %b = and T %a, %y; %r = xor T %b, %z",
    ),
    "average": (AVERAGE, HALVES + "%d = and T %c, 1; %r = add T %s, %d"),
    "branches": (CLIP, BRANCHES),
    "switch": (
        "select(rs1 == 1, 5, select(rs1 == 4, rs2, 0))",
        "switch T %x, label %end [T 1, label %a T 4, label %b]; a:; br label %end; b:"
        "; br label %end; end:; %r = phi T [0, %entry], [5, %a], [%y, %b]",
    ),
    "loop": ("ctpop(rs1)", COUNT.replace("LIMIT", "%again = and i1 %more, true")),
    "counted loop": ("bitreverse(rs1)", REVERSE),
    "carry-less loop": (
        "clmul(rs1, rs2)",
        "br label %loop; loop:; %n = phi T [0, %entry], [%m, %loop]"
        "; %t = phi T [0, %entry], [%r, %loop]; %a = lshr T %y, %n; %b = trunc T %a to i1"
        "; %c = shl T %x, %n; %d = xor T %t, %c; %r = select i1 %b, T %d, T %t; %m = add T %n, 1"
        "; %more = icmp ult T %m, 32; br i1 %more, label %loop, label %end; end:",
    ),
    "frozen": (
        "rotr(rs1, 7)",
        ROTATE.replace("%a = l", "%f = freeze T %x; %a = l").replace("%x, 7", "%f, 7"),
    ),
    "guard": (
        "if ult(rs1, rs2): rd = rs1 ^ rs2",
        "%a = icmp uge T %x, %y; %b = xor T %x, %y; %r = select i1 %a, T %z, T %b",
    ),
    "table": ("box[rs1]", ENTRY + "%r = zext i8 %b to T"),
    "overflow": (
        "uadd_sat(rs1, rs2)",
        "%p = call {T, i1} @llvm.uadd.with.overflow(T %x, T %y); %s = extractvalue {T, i1} %p, 0"
        "; %o = extractvalue {T, i1} %p, 1; %r = select i1 %o, T -1, T %s",
    ),
    "short immediate": ("rotr(rs1, imm)", ROTATE),
    "short formula of an immediate": (
        "smin(smax(rs1, -(1 << imm - 1)), (1 << imm - 1) - 1)",
        BRANCHES,
    ),
    "long immediate": ("(rs1 + imm) * 2", "%a = add T %x, 500; %r = shl T %a, 1"),
    "one value twice": (
        "rs1 * rs2 + rs3 * 2",
        "%a = mul T %x, %x; %b = shl T %y, 1; %r = add T %b, %a",
    ),
}
# Each differs from its meaning only at the values given.
NEAR = {
    "one value": (
        AVERAGE,
        HALVES + "%e = sub T %x, %y; %f = icmp ne T %e, 51647890; %g = zext i1 %f to T"
        "; %d = and T %c, %g; %r = add T %s, %d",
        (51647891, 1, 0),
    ),
    "last trip": (
        "ctpop(rs1)",
        COUNT.replace("LIMIT", "%few = icmp ult T %m, 31; %again = and i1 %more, %few"),
        (-1, 0, 0),
    ),
    "a product": (
        "rs1 * rs2 + rs3",
        "%a = mul T %x, %y; %b = add T %a, %z; %c = xor T %b, %x; %d = icmp eq T %c, 123456789"
        "; %e = zext i1 %d to T; %r = add T %b, %e",
        (0, 0, 123456789),
    ),
    "many trips": (
        "rs1 * rs2",
        "br label %loop; loop:; %n = phi T [0, %entry], [%m, %loop]"
        "; %r = phi T [0, %entry], [%s, %loop]; %a = mul T %x, %y; %late = icmp eq T %n, 99"
        "; %s = select i1 %late, T 0, T %a; %m = add T %n, 1; %c = icmp eq T %x, 7654321"
        "; %last = select i1 %c, T 100, T 1; %more = icmp ult T %n, %last"
        "; br i1 %more, label %loop, label %end; end:",
        (7654321, 3, 0),
    ),
}


@pytest.fixture
def without_z3(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)


@pytest.mark.parametrize("name", SAME)
def test_the_whole_function_becomes_the_instruction(name, without_z3):
    does, body = SAME[name]
    text = function(body, head=HEAD)
    expected = results(text, 32, samples())
    declare(does, imm=5 if "short" in name else 12, tables={"box": [3, 1, 4, 9]})
    others = [each.split()[0] for each in listing(text) if not each.startswith("mv ")]
    assert others == ["new", "ret"]
    assert results(text, 32, samples()) == expected


@pytest.mark.parametrize("name", NEAR)
def test_a_near_miss_stays_right(name):
    does, body, rare = NEAR[name]
    text = function(body, head=HEAD)
    expected = results(text, 32, samples(10, [rare]))
    declare(does)
    assert results(text, 32, samples(10, [rare])) == expected


def test_constants_may_go_in_registers():
    text = function(BRANCHES)
    expected = results(text, 32, samples())
    declare("smin(smax(rs1, rs2), rs3)")
    assert uses(text) == 1 and results(text, 32, samples()) == expected


def test_terms_are_picked_out_of_a_sum():
    text = function(
        "%a = and T %x, %y; %b = add T %z, %a; %c = add T %b, 9; %d = xor T %x, %y"
        "; %e = lshr T %d, 1; %r = add T %c, %e"
    )
    expected = results(text, 32, samples())
    declare(AVERAGE)
    assert uses(text) == 1 and results(text, 32, samples()) == expected


@pytest.mark.parametrize("flag", ["nsw", ""])
def test_only_poison_may_differ(flag):
    declare("ashr(rs1, 1) + ashr(rs2, 1) + (rs1 & rs2 & 1)")
    assert uses(function(f"%a = add {flag} T %x, %y; %r = ashr T %a, 1")) == bool(flag)


def test_a_long_shift_is_poison():
    declare("rs1 >> (rs2 & 31) & 1")
    assert uses(function("%a = lshr T %x, %y; %r = and T %a, 1")) == 1


@pytest.mark.parametrize("type", ["i8", "i16", "i32"])
@pytest.mark.parametrize("shift", ["lshr", "ashr"])
def test_narrow_values_are_extended_as_the_proof_supposed(type, shift):
    extend = "zext" if shift == "lshr" else "sext"
    text = function(
        f"%u = xor T %x, %z; %v = add T %y, %z; %a = {extend} T %u to i128"
        f"; %b = {extend} T %v to i128; %c = add i128 %a, %b; %d = {shift} i128 %c, 1"
        "; %r = trunc i128 %d to T",
        type,
    )
    bits = int(type[1:])
    expected = results(text, 64, samples(), bits)
    declare("ashr(rs1 + rs2, 1)")
    assert uses(text, 64) == 1 and results(text, 64, samples(), bits) == expected


def test_upper_bits_that_do_not_matter_are_left_alone():
    declare("rs1 * rs2 + rs3")
    body = "%a = mul T %x, %y; %r = add T %a, %z"
    assert listing(function(body, "i16"), 64) == ["new a0, a0, a1, a2", "ret"]


def test_z3_proves_what_diagrams_cannot(capsys, monkeypatch):
    declare("rs1 * rs2 + rs1 * rs3")
    text = function("%a = add T %y, %z; %r = mul T %x, %a")
    assert uses(text) == 1
    monkeypatch.setitem(sys.modules, "z3", None)
    assert uses(text) == 0
    assert "the proof needs Z3" in capsys.readouterr().err


def test_a_condition_may_ask_for_a_mask():
    instruction("new rd, rs1, imm", I(CUSTOM_2, 0, width=10))
    pattern("(x >> C1) & C2", "new(x, C1 + (ctpop(C2) - 1 << 5))", when="is_mask(C2)")
    assert listing(function("%a = lshr T %x, 5; %r = and T %a, 8191"))[0] == "new a0, a0, 389"
    assert uses(function("%a = lshr T %x, 5; %r = and T %a, 8190")) == 0
    with pytest.raises(InputError, match="unknown operation 'is_odd'"):
        pattern("x & C", "new(x, C)", when="is_odd(C)")
