"""Prologues and epilogues that are out of the ordinary, and the protections that live in them."""

import re

import pytest
from backend_tools import assembly, compiled, library

from imugi.support.errors import InputError

USE = "declare void @use(...)\n"


def function(attributes, body="call void @use()", head="void @f()"):
    return f"{USE}define {head} {attributes} {{\n{body}\nret void\n}}\n"


def stored(lines):
    return {each.split()[1].rstrip(",") for each in lines if re.match(r"f?s[wd] ", each)}


@pytest.mark.parametrize("level", [0, 2])
def test_nothing_is_added_to_a_naked_function(level):
    attributes = (
        'naked sspreq shadowcallstack alignstack(32) "frame-pointer"="all" '
        '"instrument-function-entry"="mcount" "probe-stack"="inline-asm"'
    )
    text = f'define i64 @f(i64, ...) {attributes} {{\ncall void asm "ret", ""()\nunreachable\n}}'
    assert assembly(text, features="zicfilp", level=level) == ["#APP", "ret", "#NO_APP"]


def test_a_naked_function_cannot_have_a_frame():
    with pytest.raises(InputError, match="naked"):
        compiled(function("naked", "%a = alloca i32\ncall void (...) @use(ptr %a)"))


HANDLER = '"interrupt"="machine"'


def test_a_handler_saves_whole_floats_and_their_status():
    lines = assembly(function(HANDLER), 32, "d", abi="ilp32f")
    assert len([each for each in lines if each.startswith("fsd ")]) == 32
    assert lines.index("frcsr ra") < lines.index("call use") < lines.index("fscsr ra")
    assert not any(each.startswith("fsd fs") for each in assembly(function(HANDLER), 32, "d"))
    assert assembly(function(HANDLER, ""), 32, "d") == ["mret"]


def test_a_resumable_handler_returns_with_mnret():
    lines = assembly(function('"interrupt"="rnmi"'), 32, "smrnmi")
    assert lines[-1] == "mnret" and {"ra", "t0", "a7"} <= stored(lines)


@pytest.mark.parametrize("body", ["", "%a = alloca [5000 x i8]\ncall void (...) @use(ptr %a)"])
def test_a_clic_handler_swaps_the_stack_first_and_last(body):
    kind = '"interrupt"="SiFive-CLIC-preemptible-stack-swap"'
    lines = assembly(function(kind, body), 32, "xsfmclic")
    assert lines[0] == lines[-2] == "csrrw sp, 0x348, sp" and lines[-1] == "mret"
    steps = [each for each in lines[1:-2] if each.startswith("csr")]
    assert steps == [
        *["csrr ra, mcause", "csrr ra, mepc", "csrsi mstatus, 8"],
        *["csrci mstatus, 8", "csrw mcause, ra", "csrw mepc, ra"],
    ]


def test_a_handler_saves_the_registers_that_landing_pads_set_aside():
    assert {"t0", "t2"} <= stored(assembly(function(HANDLER), features="zicfilp"))


def test_a_handler_cannot_save_vectors_that_its_target_lacks():
    with pytest.raises(InputError, match="vector state"):
        compiled(function(HANDLER, 'call void asm "", "~{v8}"()'))


@pytest.mark.parametrize("callee", ["%p", "@use"])
def test_a_tail_call_leaves_a_reserved_register_alone(callee):
    text = function("", f"tail call void {callee}()", "void @f(ptr %p)")
    assert not re.search(r"\bt1\b|tail", "\n".join(assembly(text, features="reserve-x6")))


@pytest.mark.parametrize(
    ("number", "attributes", "body"),
    [
        (11, "", "call void (...) @use(i64 1, i64 2)"),
        (10, "", "call i64 @use()"),
        (1, "", "call void @use()"),
        (2, "", "call void @use()"),
        (8, '"frame-pointer"="all"', ""),
    ],
)
def test_a_reserved_register_that_the_convention_needs_is_an_error(number, attributes, body):
    with pytest.raises(InputError, match="is reserved"):
        compiled(function(attributes, body), features=f"reserve-x{number}")


def test_preserve_most_keeps_the_temporaries_but_returns_its_result():
    text = """
    define preserve_mostcc i64 @kept(i64 %x) {
      call void asm sideeffect "li a1, 0\\0Ali t4, 0", "~{a1},~{t4}"()
      %y = add i64 %x, 1
      ret i64 %y
    }
    define i64 @f() {
      %sum = call i64 asm "li a0, 1\\0Ali a1, 10\\0Ali t4, 100\\0Acall kept\\0Aadd a0, a0, a1\\0Aadd a0, a0, t4", "={a0},~{a1},~{t4},~{ra}"()
      ret i64 %sum
    }"""  # noqa: E501
    assert library(text).call("f") == 112


def test_a_call_of_preserve_most_keeps_no_float():
    """As in LLVM, whose callees save none."""
    lines = assembly(function("", "call preserve_mostcc void @use()"), features="d")
    assert {f"fs{n}" for n in range(12)} <= stored(lines)


def test_eh_return_moves_the_stack_and_goes_to_the_handler():
    text = """
    define void @resume(i64 %offset, ptr %handler) {
      call void @llvm.eh.return.i64(i64 %offset, ptr %handler)
      unreachable
    }
    define i64 @f() {
      %r = call i64 asm "mv t6, sp\\0Aaddi sp, sp, -48\\0Ali a0, 48\\0Alla a1, 1f\\0Acall resume\\0Ali t6, 1\\0A1: sub a0, t6, sp", "={a0},~{a1},~{t6},~{ra}"()
      ret i64 %r
    }"""  # noqa: E501
    assert library(text).call("f") == 0
    assert {"a0", "a3", "s0", "s11"} <= stored(assembly(text))


def test_alignstack_aligns_the_stack_pointer():
    text = """
    define i64 @f() alignstack(256) {
      %sp = call i64 asm "andi $0, sp, 255", "=r"()
      ret i64 %sp
    }"""
    assert library(text).call("f") == 0


@pytest.mark.parametrize(("size", "is_guarded"), [(4, True), (5, False)])
def test_the_protector_obeys_its_buffer_size(size, is_guarded):
    body = "%a = alloca [4 x i8]\ncall void (...) @use(ptr %a)"
    lines = assembly(function(f'ssp "stack-protector-buffer-size"="{size}"', body))
    assert ("call __stack_chk_fail" in lines) == is_guarded


@pytest.mark.parametrize("level", [0, 2])
def test_arrays_lie_between_the_other_locals_and_the_guard(level):
    body = """
      %record = alloca { i64, i64, i64, i64, i64, i64 }
      %small = alloca [2 x i8]
      %number = alloca i64
      %large = alloca [16 x i8], align 32
      call void (...) @use(ptr %record, ptr %number, ptr %small, ptr %large)"""
    text = "@__stack_chk_guard = global i64 1\n" + function("sspstrong", body)
    seen = []
    imports = {"use": lambda _, *words: seen.extend(words[:4]), "__stack_chk_fail": None}
    library(text, level=level, imports=imports).call("f")
    assert max(seen[:2]) < seen[2] < seen[3]


def test_the_guard_is_checked_before_a_throw():
    body = "%a = alloca [16 x i8]\ncall void (...) @use(ptr %a) noreturn\nunreachable\nlast:"
    assert "call __stack_chk_fail" in assembly(function("ssp", body))


def test_the_software_shadow_stack_outlasts_a_smashed_return_address():
    text = """
    @shadow = global [4 x i64] zeroinitializer
    define void @smashed() shadowcallstack "frame-pointer"="all" {
      call void asm sideeffect "sd zero, -8(s0)", ""()
      ret void
    }
    define i64 @f() {
      call void asm sideeffect "mv gp, $0", "r"(ptr @shadow)
      call void @smashed()
      %moved = call i64 asm sideeffect "sub $0, gp, $1", "=r,r"(ptr @shadow)
      ret i64 %moved
    }"""
    assert library(text).call("f") == 0


def test_the_hardware_shadow_stack_needs_its_extension():
    text = function('"hw-shadow-stack"')
    lines = assembly(text, features="zicfiss")
    assert (lines[0], lines[-2]) == ("sspush ra", "sspopchk ra")
    named, raw = [compiled(text, features=each, filetype="obj") for each in ("zicfiss", "zimop")]
    assert named[64:96] == raw[64:96]
    with pytest.raises(InputError, match="Zicfiss"):
        compiled(text)


PADS = """
declare i32 @setjmp() returns_twice
define internal void @only_called() {
  ret void
}
define void @exempt() nocf_check {
  ret void
}
define void @f(ptr %p) {
  call void @only_called()
  call i32 @setjmp()
  indirectbr ptr %p, [label %there]
there:
  store ptr blockaddress(@f, %there), ptr %p
  ret void
}
"""


def test_landing_pads_stand_where_an_indirect_jump_can_arrive():
    text = compiled(PADS, features="c zicfilp").decode()
    lines = [
        each.strip() for each in text.splitlines() if not re.match(r"\t\.(cfi|opt)|\.LBB", each)
    ]
    before = [lines[index - 1] for index, each in enumerate(lines) if each == "lpad 0"]
    assert before == ["f:", "call\tsetjmp", ".Laddress3_0:"]
    assert compiled(PADS, features="c zicfilp relax", filetype="obj")


def test_a_jump_table_goes_through_the_unchecked_register():
    cases = " ".join(f"i64 {n}, label %b{n}" for n in range(8))
    blocks = "".join(f"b{n}:\ncall void (...) @use(i64 {n})\nret void\n" for n in range(8))
    text = function("", f"switch i64 %x, label %end [{cases}]\n{blocks}end:", "void @f(i64 %x)")
    assert [each for each in assembly(text, features="zicfilp") if "jr" in each] == ["jr t2"]


def test_only_the_unlabeled_scheme_of_landing_pads_is_taken():
    flags = """!llvm.module.flags = !{!0, !1}
    !0 = !{i32 8, !"cf-protection-branch", i32 1}
    !1 = !{i32 1, !"cf-branch-label-scheme", !"unlabeled"}"""
    assert assembly(function("", "") + flags) == ["auipc x0, 0", "ret"]
    assert b"0xc0000000, 4, 1" in compiled(function("", "") + flags)
    with pytest.raises(InputError, match="func-sig"):
        compiled(function("", "") + flags.replace("unlabeled", "func-sig"))


ATOMICS = """
define i32 @f(ptr %p) {
  %a = load atomic i32, ptr %p acquire, align 4
  %b = atomicrmw add ptr %p, i32 %a seq_cst
  %c = cmpxchg ptr %p, i32 %a, i32 %b seq_cst seq_cst
  ret i32 %b
}"""


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("zaamo", "__atomic_load_4 __atomic_fetch_add_4 __atomic_compare_exchange_4"),
        ("zalrsc", "fence lr lr"),
        ("forced-atomics", "fence __sync_fetch_and_add_4 __sync_val_compare_and_swap_4"),
        ("forced-atomics zaamo", "fence amoadd __sync_val_compare_and_swap_4"),
        ("a ztso", "amoadd lr"),
    ],
)
def test_atomics_use_what_the_machine_has(features, expected):
    text = "\n".join(assembly(ATOMICS, 32, features))
    assert re.findall(r"__\w+|fence|amoadd|\blr\b", text) == expected.split()


def test_an_unknown_kind_of_handler_is_refused_though_it_never_returns():
    with pytest.raises(InputError, match="'SiFive-CLIC-stack-swap'"):
        compiled('define void @f() "interrupt"="SiFive-CLIC-stack-swap" {\nunreachable\n}')


@pytest.mark.parametrize(
    ("text", "is_saved"), [("nop; fdiv.s $0, $0, $0", True), ("fence.i", False)]
)
def test_a_handler_saves_the_flags_that_its_assembly_may_raise(text, is_saved):
    handler = f"""define void @f() "interrupt"="machine" {{
      call i32 asm sideeffect "{text}", "=r"()
      ret void
    }}"""
    assert ("fscsr ra" in assembly(handler, 32, "zfinx")) == is_saved
