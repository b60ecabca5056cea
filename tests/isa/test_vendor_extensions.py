"""Instructions like T-Head's and Qualcomm's, declared as their manuals have them."""

import pytest
from backend_tools import compiled, library
from custom_machines import agrees, loop, mnemonics
from matching import function

from imugi.backend import CUSTOM_0, Format, R, instruction
from imugi.isa.custom import custom_instructions

pytestmark = pytest.mark.usefixtures("own_context")


def indexed(funct5, funct3):
    return Format(f"{funct5} by[1:0] rs2 rs1 {funct3} rd 0001011")


def stepping(funct5, funct3):
    return Format(f"{funct5} by[1:0] imm rs1 {funct3} rd 0001011", signed="imm")


def test_a_store_may_have_its_data_in_rd():
    instruction("srw rd, rs1, rs2, by", indexed("01000", "101"), "store32(rs1 + (rs2 << by), rd)")
    does = "store32(rs1, rd); rs1 = rs1 + (imm << by)"
    instruction("swia rd, (rs1), imm, by", stepping("01011", "101"), does)
    scattered = "%j = and i32 %x, 15 ; %to = getelementptr i32, ptr %p, i32 %j"
    for name, body in [("srw", f"{scattered} ; store i32 %s, ptr %to"), ("swia", "")]:
        text = loop(f"%t = add i32 %s, %x ; {body or 'store i32 %t, ptr %q'}")
        assert name in mnemonics(text) and agrees(text)


def test_a_load_may_be_at_the_new_pointer():
    does = """moved = rs1 + (imm << by)  # A comment; it runs to the end of the line.
              rs1 = moved; rd = load32(moved)"""
    instruction("lwib rd, (rs1), imm, by", stepping("01001", "100"), does)
    text = """define i32 @f(ptr %p) {
        %q = getelementptr i32, ptr %p, i32 3
        %x = load i32, ptr %q
        %n = ptrtoint ptr %q to i32
        %r = xor i32 %x, %n
        ret i32 %r
    }"""
    assert "lwib" in mnemonics(text) and agrees(text, rows=[()])


@pytest.mark.parametrize("order", ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"])
def test_a_guarded_move_is_selected_whichever_value_is_tested(order):
    instruction("mveqz rd, rs1, rs2", R(CUSTOM_0, 1, 0x20), "if rs2 == 0: rd = rs1")
    text = function("%c = icmp eq T %{}, 0; %r = select i1 %c, T %{}, T %{}".format(*order))
    assert "mveqz" in mnemonics(text)
    for tested, expected in [(0, 6), (5, 7)]:
        values = dict(zip(order, [tested, 6, 7]))
        assert library(text, 32).call("f", *[values[each] for each in "xyz"]) == expected


def test_a_float_meaning_may_use_a_value_twice():
    instruction("fsq.s fd, fs1, fs2", R(CUSTOM_0, 0, 1), "d = fsub.s(fs1, fs2); fmul.s(d, d)")
    text = function(
        "%a = sitofp T %x to float; %b = sitofp T %y to float; %d = fsub float %a, %b"
        "; %e = fmul float %d, %d; %r = fptosi float %e to T"
    )
    names = mnemonics(text, 32, "f")
    assert "fsq.s" in names and "fsub.s" not in names
    assert library(text, 32, "f").call("f", 1, 4, 0) == 9


def test_a_table_may_be_any_sequence():
    instruction("box rd, rs1", R(CUSTOM_0, 0, 0), "t[rs1]", tables={"t": bytes.fromhex("637c777b")})
    text = "declare i32 @__riscv_box(i32)\n" + function("%r = call T @__riscv_box(T %x)")
    assert library(text, 32).call("f", 2, 0, 0) == 0x77


def test_to_set_half_of_a_pair_keeps_the_other():
    instruction("setlo pd, rs1", R(CUSTOM_0, 0, 0), "pd.lo = rs1")
    text = "declare i64 @__riscv_setlo(i64, i32)\n" + function(
        "%a = zext T %x to i64; %b = shl i64 %a, 32; %c = call i64 @__riscv_setlo(i64 %b, T %y)"
        "; %d = lshr i64 %c, 32; %e = add i64 %c, %d; %r = trunc i64 %e to T"
    )
    assert custom_instructions(32).declarations["setlo"].ties == [0]
    assert library(text, 32).call("f", 30, 4, 0) == 34


def test_a_field_that_lacks_only_zero_needs_no_copy():
    layout = Format("0000000 rs2 rs1 000 rd 0001011", reserved={"rs1": [0], "rs2": [0]})
    instruction("new rd, rs1, rs2", layout, "rs1 * rs2 + 1")
    head = "declare i32 @__riscv_new(i32, i32)\n"
    kept = head + function("%a = call T @__riscv_new(T %x, T %y); %r = add T %a, %x")
    assert mnemonics(kept) == ["new", "add", "ret"]
    zero = head + function("%r = call T @__riscv_new(T %x, T 0)")
    assert "zero" not in compiled(zero, 32).decode().partition("# new")[2].splitlines()[0]
    assert library(zero, 32).call("f", 5, 0, 0) == 1


def test_a_short_form_may_stand_for_a_standard_instruction():
    instruction("c.sltu rd, rs2", Format("100 111 rd' 11 rs2' 00"), stands_for="sltu rd, rd, rs2")
    text = function("%c = icmp ult T %x, %y; %r = zext i1 %c to T")
    assert mnemonics(text, 32, "c") == ["c.sltu", "ret"]
    assert [library(text, 32, "c").call("f", each, 5, 0) for each in (4, 5)] == [1, 0]


def test_a_fused_instruction_that_is_not_selected_says_what_it_wants(capsys):
    does = "rd = load32(rs1); rs1 = rs1 + (imm << by)"
    instruction("lwia rd, (rs1), imm, by", stepping("01011", "100"), does)
    compiled(function("%r = add T %x, %y"), 32, reports_instructions=True)
    assert "no block has such an access beside a step" in capsys.readouterr().err


def test_pairs_may_be_spilt_round_a_call():
    does = "low = pd.lo + rs1 * rs2; pd.lo = low; pd.hi = pd.hi + mulhs(rs1, rs2) + ult(low, pd.lo)"
    instruction("mac pd, rs1, rs2", R(CUSTOM_0, 0, 0), does, xlen=32)
    each = """%a# = phi i64 [#, %entry], [%b#, %loop] |
        %u# = xor i32 %t, 7# ; %e# = sext i32 %u# to i64
        %m# = mul i64 %w, %e# ; %b# = add i64 %a#, %m#
        %q# = getelementptr i64, ptr %p, i32 -1# ; store volatile i64 %b#, ptr %q#"""
    phis, steps = zip(*[each.replace("#", str(n)).split("|") for n in range(16)])
    callee = "define i32 @g(i32 %a) noinline { ; %b = mul i32 %a, -99999 ; ret i32 %b ; }"
    body = ["%w = sext i32 %x to i64 ; %t = call i32 @g(i32 %x)", *steps]
    text = loop("\n".join(body), head=callee).replace("%q = get", "\n".join([*phis, "%q = get"]))
    assert mnemonics(text, verify=True).count("mac") == 16 and agrees(text)
