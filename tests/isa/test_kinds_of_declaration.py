"""Each kind of declaration assembles, disassembles, runs, and is selected where C can say it."""

import pytest
from backend_tools import compiled, library
from custom_machines import agrees, declare_loop, declare_updates, loop, mnemonics
from matching import function, results, samples

from imugi.backend import CUSTOM_0, CUSTOM_1, Format, I, R, instruction, state
from imugi.hardware.interfaces import PCPI, check_carried
from imugi.isa.custom import custom_instructions
from imugi.support.context import Context
from imugi.support.errors import InputError

pytestmark = pytest.mark.usefixtures("own_context")
SHORT = Format("100 111 rd' 11 rs2' 00")


def is_right(text, bits=32):
    with Context():
        expected = results(text, 32, samples(), bits)
    return results(text, 32, samples(), bits) == expected


@pytest.mark.parametrize(
    ("does", "body"),
    [
        (
            "smin(smax(rs1, -(1 << (imm - 1))), (1 << (imm - 1)) - 1)",
            "%a = call T @llvm.smax(T %x, T -128); %r = call T @llvm.smin(T %a, T 127)",
        ),
        ("rs1 * rs1 + imm * 4", "%a = mul T %x, %x; %r = add T %a, 44"),
        ("rs1 * rs1 & ~imm", "%a = mul T %x, %x; %r = and T %a, -8"),
    ],
)
def test_an_immediate_may_be_computed_with(does, body):
    instruction("new rd, rs1, imm", I(CUSTOM_1, 3, width=5, upper=0x38), does)
    text = function(body.replace("smax(", "smax.i32(").replace("smin(", "smin.i32("))
    assert mnemonics(text) == ["new", "ret"] and is_right(text)


def test_there_may_be_several_immediates_and_scaled_ones():
    layout = Format("00 size step[6:2] rs1 000 rd 0001011", signed="step")
    instruction("new rd, rs1, size, step", layout, "(rs1 >> size) + step")
    near, odd = [function(f"%a = lshr T %x, 3; %r = add T %a, {each}") for each in (-24, -22)]
    assert "new a0, a0, 3, -24" in compiled(near, 32).decode() and is_right(near)
    assert "new" not in mnemonics(odd)


def test_a_float_meaning_is_selected_and_runs():
    instruction("fabd.s fd, fs1, fs2", R(CUSTOM_0, 0, 1), "fabs.s(fsub.s(fs1, fs2))")
    text = function(
        "%a = sitofp T %x to float; %b = sitofp T %y to float; %d = fsub float %a, %b"
        "; %e = call float @llvm.fabs.f32(float %d); %r = fptosi float %e to T"
    )
    assert "fabd.s" in mnemonics(text, 32, "f") and library(text, 32, "f").call("f", 1, 4, 0) == 3


PAIRED = {
    "a sum": (
        "new pd, ps1, ps2",
        "low = ps1.lo + ps2.lo; pd.lo = low; pd.hi = ps1.hi + ps2.hi + ult(low, ps1.lo)",
        "%r = add i64 %a, %b",
    ),
    "a product": (
        "new pd, rs1, rs2",
        "low = pd.lo + rs1 * rs2; pd.lo = low; pd.hi = pd.hi + mulhs(rs1, rs2) + ult(low, pd.lo)",
        "%c = sext T %y to i64; %d = sext T %z to i64; %m = mul i64 %c, %d; %r = add i64 %a, %m",
    ),
    "a count": (
        "new rd, ps1",
        "ctpop(ps1.lo) + ctpop(ps1.hi)",
        "%r = call i64 @llvm.ctpop.i64(i64 %a)",
    ),
}


def on_pairs(body):
    return f"""@g = global [2 x i64] zeroinitializer
    define i32 @f(i32 %x, i32 %y, i32 %z) {{
      store volatile i32 %x, ptr @g
      store volatile i32 %y, ptr getelementptr (i32, ptr @g, i32 1)
      store volatile i32 %z, ptr getelementptr (i32, ptr @g, i32 2)
      %a = load volatile i64, ptr @g
      %b = load volatile i64, ptr getelementptr (i64, ptr @g, i32 1)
      {body.replace("T", "i32")}
      store volatile i64 %r, ptr getelementptr (i64, ptr @g, i32 1)
      %l = load volatile i32, ptr getelementptr (i32, ptr @g, i32 2)
      %h = load volatile i32, ptr getelementptr (i32, ptr @g, i32 3)
      %k = mul i32 %h, 77
      %s = xor i32 %l, %k
      ret i32 %s
    }}""".replace("; ", "\n")


@pytest.mark.parametrize("name", PAIRED)
def test_a_pair_holds_64_bits(name):
    syntax, does, body = PAIRED[name]
    instruction(syntax, R(CUSTOM_0, 0, 0), does)
    assert "new" in mnemonics(on_pairs(body)) and is_right(on_pairs(body))


def test_a_pair_is_not_taken_for_what_it_nearly_does():
    syntax, does, body = PAIRED["a product"]
    instruction(syntax, R(CUSTOM_0, 0, 0), does)
    assert is_right(on_pairs(body.replace("sext", "zext")))


def test_a_pair_may_be_passed_by_name():
    instruction("new pd, ps1", R(CUSTOM_0, 0, 0), "pd.lo = ps1.hi; pd.hi = ps1.lo")
    text = on_pairs("%r = call i64 @__riscv_new(i64 %a)") + "\ndeclare i64 @__riscv_new(i64)"
    assert library(text, 32).call("f", 2, 1000, 0) == 1000 ^ 2 * 77


def test_a_short_instruction_gets_registers_that_it_can_name():
    instruction("c.new rd, rs2", SHORT, "rd * rs2 + 1")
    arguments = ", ".join(f"i32 %a{each}" for each in range(8))
    text = f"define i32 @f({arguments}) {{\n%m = mul i32 %a6, %a7\n%r = add i32 %m, 1\nret i32 %r}}"
    assert ".insn\t2, " in compiled(text, 32, "m c").decode()
    assert library(text, 32, "m c").call("f", *range(8)) == 43


def test_a_short_instruction_needs_a_target_that_has_such():
    instruction("c.new rd, rs2", SHORT, "rd * rs2 + 1")
    assert "c.new" not in mnemonics(function("%m = mul T %x, %y; %r = add T %m, 1"))
    call = function(
        "%r = call T @__riscv_c_new(T %x, T %y)", head="declare i32 @__riscv_c_new(i32, i32)"
    )
    with pytest.raises(InputError, match="has 16 bits"):
        compiled(call, 32)


def test_a_short_form_stands_in_where_it_can():
    instruction("new rd, rs1, rs2", R(CUSTOM_0, 0, 0), "rs1 * rs2 + 1")
    instruction("c.new rd, rs2", SHORT, stands_for="new rd, rd, rs2")
    fits, other = [function(f"%m = mul T %{each}, %y; %r = add T %m, 1") for each in "xz"]
    assert mnemonics(fits, 32, "m c")[0] == "c.new" and mnemonics(fits)[0] == "new"
    assert mnemonics(other, 32, "m c")[0] == "new"
    assert library(fits, 32, "m c").call("f", 6, 7, 0) == 43


def test_state_is_kept_in_order_and_may_be_a_csr():
    state("total", csr=0x800)
    instruction("add.total rs1", R(CUSTOM_0, 0, 0), "total = total * 10 + rs1", latency=5)
    instruction("take rd", R(CUSTOM_0, 1, 0), "rd = total; total = 0")
    text = function(
        'call void asm sideeffect "csrw 0x800, $0", "r"(T 9); %m = mul T %x, %y'
        "; call void @__riscv_add_total(T %m); call void @__riscv_add_total(T %z)"
        "; %a = call T @__riscv_take(); call T @__riscv_take()"
        '; call void @__riscv_add_total(T 4); %b = call T asm sideeffect "csrr $0, 0x800", "=r"()'
        "; %c = mul T %a, 10; %r = add T %c, %b",
        head="declare void @__riscv_add_total(i32)\ndeclare i32 @__riscv_take()",
    )
    assert library(text, 32).call("f", 2, 3, 5) == 9654


def declare_branches(*tests):
    for funct3, test in enumerate(tests):
        layout = Format(f"label[12|10:5] imm rs1 {funct3:03b} label[4:1|11] 0001011", signed="imm")
        instruction(f"b{funct3} rs1, imm, label", layout, f"branch({test}(rs1, imm))")


def branching(test, padding=0):
    return function(
        f"%c = icmp {test}; br i1 %c, label %yes, label %no"
        f'; yes:; call void asm sideeffect ".rept {padding}\\0Anop\\0A.endr", ""(); br label %no'
        "; no:; %r = phi T [1, %yes], [%y, %entry]"
    )


@pytest.mark.parametrize("test", ["eq", "ne", "slt", "sgt", "sle", "ult", "ugt", "uge"])
def test_a_branch_compares_with_an_immediate(test):
    declare_branches("eq", "slt", "uge")
    for number in (2, -2, 15, 16):
        text = branching(f"{test} T %x, {number}")
        code = library(text, 32)
        with Context():
            plain = library(text, 32)
        assert all(code.call("f", x, 0, 0) == plain.call("f", x, 0, 0) for x in range(-18, 19))
        assert abs(number) > 2 or {"b0", "b1", "b2"} & set(mnemonics(text))


@pytest.mark.parametrize("tests", [["eq"], ["ne"], ["eq", "ne"]])
def test_such_a_branch_may_be_far_from_its_target(tests):
    declare_branches(*tests)
    text = branching("eq T %x, 5", padding=1100)
    assert {"b0", "b1"} & set(mnemonics(text))
    assert [library(text, 32).call("f", x, 9, 0) for x in (5, 6)] == [1, 9]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%t = add i32 %s, %x", "lwp"),
        ("%t = add i32 %s, %x ; store i32 %t, ptr %q", "swp"),
        ("%t = add i32 %s, %x ; store ptr %q, ptr %q", ""),
        (
            "%b = getelementptr i32, ptr %q, i32 3 ; %y = load i32, ptr %b ; %t = sub i32 %x, %y",
            "lwp",
        ),
        (
            "%j = mul i32 %i, %k ; %b = getelementptr i32, ptr %p, i32 %j"
            " ; %y = load i32, ptr %b ; %t = add i32 %s, %y",
            "lwr",
        ),
    ],
)
def test_an_access_moves_its_pointer_on(body, expected):
    declare_updates()
    assert expected in ["", *mnemonics(loop(body))] and agrees(loop(body))


def test_it_may_move_it_first_and_by_a_scaled_step():
    does = "rs1 = rs1 + imm * 4; rd = load32(rs1 + imm * 4)"
    instruction("pre rd, imm(rs1)!", I(CUSTOM_0, 0, width=4), does, xlen=32)
    walk = """define i32 @f(ptr %p, i32 %n, i32 %k) {
      %q = getelementptr i8, ptr %p, i32 12
      %x = load i32, ptr %q
      store volatile ptr %q, ptr %q
      ret i32 %x
    }"""
    assert "pre" in mnemonics(walk) and agrees(walk) and agrees(loop("%t = add i32 %s, %x"))


def test_a_listing_spells_inline_assembly_for_any_assembler():
    instruction("new rd, rs1, rs2", R(CUSTOM_0, 0, 1), "rs1 * rs2 + 1")
    text = function('%r = call T asm "1: new $0, $1, $2", "=r,r,r"(T %x, T %y)')
    assert "1:\t.insn\tr 0x0b, 0, 1, x10, x10, x11" in compiled(text, 32).decode()


def declare_counter():
    state("seen", csr=0x800)
    instruction("new rs1", R(CUSTOM_0, 0, 0), "seen = seen + rs1")


@pytest.mark.parametrize(
    ("declare", "refusal"),
    [
        (declare_loop, "'repeat': 'first' belongs to a hardware loop"),
        (declare_counter, "'new': 'seen' is a CSR too"),
        (declare_updates, "'lwp': it uses memory"),
        (lambda: declare_branches("eq"), "'b0': it branches"),
        (lambda: instruction("c.new rd, rs2", SHORT, stands_for="mul rd, rd, rs2"), "has 16 bits"),
        (lambda: instruction(*PAIRED["a sum"][:1], R(11, 0, 0), PAIRED["a sum"][1]), "is a pair"),
    ],
)
def test_a_unit_refuses_what_it_cannot_carry(declare, refusal):
    declare()
    with pytest.raises(InputError, match=refusal):
        check_carried(list(custom_instructions(32).declarations.values()), PCPI)


@pytest.mark.parametrize("bit", [1, 13, 30])
def test_a_bit_becomes_a_mask_whatever_is_declared(bit):
    instruction("new rd, rs1", R(CUSTOM_0, 0, 0), "select(rs1 == 0, 0, ctlz(rs1) - 1)")
    text = function(f"%a = lshr T %x, {bit}; %c = trunc T %a to i1; %r = select i1 %c, T %y, T 0")
    assert mnemonics(text, tune="cv32e40p") == ["slli", "srai", "and", "ret"]
    code = library(text, 32, tune="cv32e40p")
    assert [code.call("f", x, 9, 0) for x in (1 << bit, ~(1 << bit))] == [9, 0]


def test_a_clamp_in_conditional_expressions_has_no_branch(optimise):
    text = function(
        "%c = icmp slt T %x, -128; br i1 %c, label %done, label %more"
        "; more:; %d = icmp sgt T %x, 127; br i1 %d, label %high, label %join"
        "; high:; br label %join; join:; %a = phi T [127, %high], [%x, %more]; br label %done"
        "; done:; %r = phi T [-128, %entry], [%a, %join]"
    )
    names = mnemonics(optimise(text, "default<O2>"), 32, "zbb")
    assert sorted(names) == ["li", "li", "max", "min", "ret"]
