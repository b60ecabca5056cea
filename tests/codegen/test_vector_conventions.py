"""Who keeps which vector registers: callees, interrupt handlers and inline assembly."""

import io

import pytest
from backend_tools import assembly, compiled
from elftools.elf.elffile import ELFFile
from vector_tools import pack, unpack, vector_machines

from imugi.support.errors import InputError

ONE, TWO = "<vscale x 2 x i32>", "<vscale x 4 x i32>"
MASK = "<vscale x 4 x i1>"
KEPT = [*range(1, 8), *range(24, 32)]
SPOIL = (
    'call void asm sideeffect "vsetivli zero, 3, e16, m2, ta, ma; vmv.v.i v2, 0; vmv.v.i v30, 0; '
    'csrwi vxrm, 1", "~{v2},~{v3},~{v30},~{v31},~{vl},~{vtype}"()'
)
CALL = "call void @other()"


def function(head, body):
    return f"declare void @other()\ndefine {head} {{\n{body}\nret void\n}}\n"


def registers_of(machine, numbers):
    return [bytes(machine.processor.vectors.register(each)) for each in numbers]


def spoil(processor, *_):
    for number in range(32):
        processor.vectors.set_register(number, bytes(processor.vector_length // 8))


@pytest.mark.parametrize("body", [SPOIL, CALL, f"tail {CALL}", f"%a = alloca i8, i32 %n\n{CALL}"])
@pytest.mark.parametrize(
    "head",
    [
        *[f"{each} void @f(i32 %n)" for each in ("riscv_vector_cc", "riscv_vls_cc(128)")],
        f"void @f(i32 %n, {ONE} %v)",
    ],
)
def test_a_callee_gives_back_what_the_variant_keeps(head, body):
    text = function(head, body)
    assert b".variant_cc\tf" in compiled(text, features="v")
    machine = vector_machines(text, imports={"other": spoil}, lengths=[256])[0]
    before = registers_of(machine, KEPT)
    machine.call("f", 40)
    assert registers_of(machine, KEPT) == before


@pytest.mark.parametrize("head", ["void @f()", f"internal void @f({ONE} %v)"])
def test_no_other_callee_saves_vectors(head):
    code = compiled(function(head, f"{SPOIL}\n{CALL}"), features="v")
    assert b"vlenb" not in code and b"variant_cc" not in code


def test_a_local_function_takes_over_the_duty_at_a_musttail_call():
    def hand_on(head, callee):
        call = f"musttail call void @{callee}({ONE} %v)"
        return f"define {head}({ONE} %v) {{\n{call}\nret void\n}}\n"

    text = function(f"internal void @last({ONE} %v)", SPOIL)
    text += hand_on("void @f", "middle") + hand_on("internal void @middle", "last")
    machine = vector_machines(text, imports={"other": spoil}, lengths=[256])[0]
    before = registers_of(machine, KEPT)
    machine.call("f")
    assert registers_of(machine, KEPT) == before


def test_the_duty_is_handed_on_only_to_a_callee_that_has_it():
    def lines(own, other):
        body = f"tail call {other} void %p({ONE} %v)"
        return assembly(function(f"{own} void @f(ptr %p, {ONE} %v)", body), features="v")

    assert lines("", "")[-1] == lines("", "riscv_vector_cc")[-1] == "jr t1"
    assert any(each.startswith("vs8r.v v24") for each in lines("riscv_vector_cc", ""))


@pytest.mark.parametrize("body", [SPOIL, CALL, "%a = alloca [3000 x i8]\ncall void @other(ptr %a)"])
def test_a_handler_leaves_all_vector_state_as_it_was(body):
    """The handler's `mret` becomes a plain return, so that a program can call it."""
    handler = compiled(function('void @f() "interrupt"="machine"', body), features="m v").decode()
    state = ["vl", "vtype", "vcsr", "vstart"]
    driver = ".globl g; g: mv t1, ra; vsetivli zero, 2, e32, mf2, tu, ma; csrwi vcsr, 5"
    driver += "; csrwi vstart, 1; call f"
    driver += "".join(f"; csrr t0, {e}; sw t0, {4 * n}(a0)" for n, e in enumerate(state))
    lines = [*handler.replace("mret", "ret").splitlines(), ".text", f"{driver}; jr t1"]
    escaped = [each.replace('"', "\\22") for each in lines if ".attribute" not in each]
    text = "".join(f'module asm "{each}"\n' for each in escaped)
    for machine in vector_machines(text, imports={"other": spoil}):
        before, found = registers_of(machine, range(32)), bytearray(16)
        machine.call("g", found)
        assert unpack("i32", found) == [2, 0x97, 5, 1]
        assert registers_of(machine, range(32)) == before


def test_a_handler_without_vectors_saves_none():
    body = "call void @llvm.memset(ptr align 8 null, i8 0, i64 128, i1 0)"
    lines = assembly(function('void @f() "interrupt"="machine"', body), features="v")
    assert not any(each.startswith(("v", "csr")) for each in lines)


def test_results_that_fit_no_registers_come_back_in_memory():
    long = "<vscale x 16 x i32>"
    three = f"{{ {long}, {long}, {long} }}"
    text = f"""define {three} @g(ptr %p) {{
      %whole = load {three}, ptr %p
      ret {three} %whole
    }}
    define void @f(ptr %p) {{
      %whole = call {three} @g(ptr %p)
      %last = extractvalue {three} %whole, 2
      store {long} %last, ptr %p
      ret void
    }}"""
    for machine in vector_machines(text):
        lanes = 16 * machine.vscale
        x = pack("i32", range(3 * lanes))
        machine.call("f", x)
        assert unpack("i32", x)[:lanes] == list(range(2 * lanes, 3 * lanes))


@pytest.mark.parametrize("width", [32, 64])
def test_va_arg_finds_vectors(width):
    types = [TWO, "<2 x i8>", "<4 x i16>", "<3 x i32>", "<vscale x 32 x i32>", "<16 x i7>", "i32"]
    sizes = [32, 2, 8, 12, 256, 14, 4]
    places = [f"%p{n} = getelementptr i8, ptr %p, i32 {256 * n}" for n in range(len(types))]
    loads = [f"%v{n} = load {each}, ptr %p{n}" for n, each in enumerate(types)]
    moves = []
    for n, each in enumerate(types):
        if "vscale" in each:
            moves += [f"%a{n} = va_arg ptr %list, ptr", f"%v{n} = load {each}, ptr %a{n}"]
        else:
            moves += [f"%v{n} = va_arg ptr %list, {each}"]
        moves += [f"store {each} %v{n}, ptr %p{n}"]
    start = ["%list = alloca ptr", "call void @llvm.va_start(ptr %list)"]
    passed = ", ".join(f"{each} %v{n}" for n, each in enumerate(types))
    call = f"tail call void (ptr, ...) @g(ptr %to, {passed})"
    text = function("void @g(ptr %p, ...)", "\n".join(start + places + moves))
    text += "\n".join(["define void @f(ptr %to, ptr %p) {", *places, *loads, call, "ret void }"])
    given = bytes(range(1, 256)) * 8
    taken = bytearray(len(given))
    vector_machines(text, width, lengths=[128])[0].call("f", taken, given)
    for n, size in enumerate(sizes):
        assert taken[256 * n :][:size] == given[256 * n :][:size], types[n]


SET = "vsetvli t0, zero, e32, m2, ta, mu;"
ADD = f"{SET} vadd.vv $0, $1, $2"


@pytest.mark.parametrize(
    ("text", "constraints"),
    [
        (ADD, "=^vr,^vr,^vr"),
        (f"{SET} vmv.v.v $0, $1; vadd.vv $0, $0, $2", "=&^vr,^vr,^vr"),
        (f"{SET} vadd.vv $0, $0, $2", "=^vr,0,^vr"),
        (f"{SET} vadd.vv v4, v30, v8", "={v4},{v30},{v8}"),
        (f"{SET} vadd.vv v2, v2, $2", "={v2},0,^vr"),
        (f"{SET} vmv.v.i v8, 0; vmv.v.i v10, 0; {ADD}", "=^vr,^vr,^vr,~{v8},~{v9},~{v10},~{v11}"),
        (f"{SET} vmset.m v0; vadd.vv $0, $1, $2, v0.t", "=^vd,^vd,^vd"),
        (f"{SET} vl2re32.v $0, $2; vadd.vv $0, $0, $1".replace("$2", "($2)"), "=&^vr,^vr,r"),
    ],
)
def test_operands_of_inline_assembly(text, constraints):
    second = "ptr %q" if constraints.endswith(",r") else f"{TWO} %b"
    body = f"""%a = load {TWO}, ptr %p
      %b = load {TWO}, ptr %q
      %c = call {TWO} asm "{text}", "{constraints},~{{t0}}"({TWO} %a, {second})
      store {TWO} %c, ptr %p
      store {TWO} %a, ptr %q"""
    for machine in vector_machines(function("void @f(ptr %p, ptr %q)", body), lengths=[256]):
        x, y = pack("i32", range(16)), pack("i32", [100] * 16)
        machine.call("f", x, y)
        assert unpack("i32", x) == list(range(100, 116)) and unpack("i32", y) == list(range(16))


def test_masks_tuples_and_fixed_vectors_in_inline_assembly():
    pair = 'target("riscv.vector.tuple", <vscale x 16 x i8>, 2)'
    body = f"""%t = call {pair} asm "{SET} vlseg2e32.v $0, ($1)", "=^vr,r,~{{t0}}"(ptr %p)
      %m = call {MASK} asm "{SET} vmsgtu.vi $0, $1, 3", "=^vm,^vr,~{{t0}}"({pair} %t)
      %f = call <8 x i32> asm "{SET} vmv.v.i $0, 7; vadd.vi $0, $1, 1, $2.t",
          "=&^vd,^vr,^vm,~{{t0}}"({pair} %t, {MASK} %m)
      store <8 x i32> %f, ptr %p"""
    for machine in vector_machines(function("void @f(ptr %p)", body)):
        x = pack("i32", range(8 * machine.vscale))
        machine.call("f", x)
        assert unpack("i32", x)[:8] == [7, 7, 5, 7, 9, 11, 13, 15]


@pytest.mark.parametrize(
    ("constraints", "arguments", "cause"),
    [
        ("{v3}", f"{TWO} poison", "cannot hold"),
        ("^vm", f"{TWO} poison", "cannot hold"),
        ("^vr", "i32 0", "cannot hold"),
        ("^vr", "<vscale x 32 x i32> poison", "cannot hold"),
        ("r", f"{ONE} poison", "cannot hold"),
        ("{v2},{v3}", f"{TWO} poison, {ONE} poison", "two inputs"),
    ],
)
def test_an_operand_that_does_not_suit_is_refused(constraints, arguments, cause):
    body = f'call void asm "", "{constraints}"({arguments})'
    with pytest.raises(InputError, match=cause):
        compiled(function("void @f()", body), features="v")


def test_every_name_that_a_lazy_binder_may_meet_is_marked():
    text = f"""
    declare void @called({ONE})
    declare <4 x i32> @fixed()
    declare {{ {ONE}, i32 }} @pair()
    declare riscv_vector_cc void @keeper()
    declare void @stored({ONE})
    declare void @unused({ONE})
    declare void @plain(ptr)
    @table = global ptr @stored
    @second = alias void ({ONE}), ptr @quick
    @chosen = ifunc void ({ONE}), ptr @choose
    @chosen_keeper = ifunc void (), ptr @choose
    @chosen_plain = ifunc void (), ptr @choose
    define ptr @choose() {{\nret ptr null\n}}
    define fastcc void @quick({ONE} %v) {{\nret void\n}}
    define void @f() {{
      call void @plain(ptr null)
      call <4 x i32> @fixed()
      call {{ {ONE}, i32 }} @pair()
      call riscv_vector_cc void @keeper()
      call riscv_vector_cc void @chosen_keeper()
      call void @chosen_plain()
      %v = call {ONE} @llvm.stepvector()
      tail call void @called({ONE} %v)
      ret void
    }}"""
    table = ELFFile(io.BytesIO(compiled(text, features="v", filetype="obj")))
    symbols = list(table.get_section_by_name(".symtab").iter_symbols())
    marked = {each.name for each in symbols if each["st_other"]["local"] == 4}  # Bit 7.
    assert marked == set(
        "called fixed pair keeper stored second chosen chosen_keeper quick".split()
    )
    assert "unused" not in [each.name for each in symbols]


@pytest.mark.parametrize("level", [0, 2])
@pytest.mark.parametrize(
    "body", [CALL, f"tail {CALL}", "%q = fdiv fp128 %x, %x\nstore fp128 %q, ptr %p"]
)
def test_without_vectors_a_promise_cannot_be_kept_across_a_call(body, level):
    with pytest.raises(InputError, match="riscv_vector_cc function needs V"):
        compiled(function("riscv_vector_cc void @f(ptr %p, fp128 %x)", body), level=level)


@pytest.mark.parametrize(
    "body",
    [
        "",
        "call riscv_vector_cc void %p()\ntail call riscv_vector_cc void %p()",
        f"br i1 %c, label %fail, label %end\nfail:\n{CALL}\nunreachable\nend:",
    ],
)
def test_without_vectors_a_function_that_spoils_none_keeps_its_promise(body):
    text = function("riscv_vector_cc void @f(ptr %p, i1 %c)", body)
    assert b".variant_cc\tf\n" in compiled(text)
