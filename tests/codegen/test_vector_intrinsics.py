"""The intrinsics behind `<riscv_vector.h>`. A peer test compares each of them with LLVM's code."""

import pytest
from backend_tools import assembly, compiled
from vector_tools import pack, unpack, vector_machines

from imugi.formats.text.printer import print_module
from imugi.simulate.library import Library
from imugi.support.errors import InputError

BYTES, WORDS, LONGS = "<vscale x 2 x i8>", "<vscale x 2 x i32>", "<vscale x 2 x i64>"
MASK, FLOATS = "<vscale x 2 x i1>", "<vscale x 2 x float>"
PAIR = 'target("riscv.vector.tuple", <vscale x 8 x i8>, 2)'
PARAMETERS = {"m": MASK, "a": WORDS, "b": WORDS, "f": FLOATS, "c": BYTES, "l": LONGS, "t": PAIR}
PARAMETERS |= {"x": "i32", "n": "i64", "p": "ptr"}


def calling(type, name, arguments):
    """An argument is a parameter's letter, a word, `poison`, or a type and a value."""
    spelled = {letter: f"{each} %{letter}" for letter, each in PARAMETERS.items()}
    words = [each.strip() for each in arguments.split(";")]
    used = [spelled[each] for each in spelled if each in words]
    spelled["poison"] = f"{type} poison"
    given = [spelled.get(each, each if " " in each else f"i64 {each}") for each in words]
    return f"""define {type} @f({", ".join(used)}) {{
      %r = call {type} @llvm.riscv.{name}({", ".join(given)})
      ret {type} %r
    }}"""


@pytest.mark.parametrize(
    "type, name, arguments, expected",
    [
        (WORDS, "vadd", "poison; a; b; n", "vsetvli zero, a0, e32, m1, ta, ma; vadd.vv v8, v8, v9"),
        (WORDS, "vadd", "a; b; x; 4", "vsetivli zero, 4, e32, m1, tu, ma; vadd.vx v8, v9, a0"),
        (WORDS, "vadd.mask", "a; b; i32 -16; m; n; 1", "ta, mu; vadd.vi v8, v9, -16, v0.t"),
        (WORDS, "vadd.mask", "a; b; i32 15; m; n; 2", "tu, ma; vadd.vi v8, v9, 15, v0.t"),
        (WORDS, "vsub", "poison; a; i32 16; n", "vadd.vi v8, v8, -16"),
        (BYTES, "vsll", "poison; c; 41; n", "vsll.vi v8, v8, 1"),
        (WORDS, "vrol", "poison; a; 1; n", "vror.vi v8, v8, 31"),
        (MASK, "vmslt", "a; i32 16; n", "vmsle.vi v0, v8, 15"),
        (MASK, "vmsgeu", "a; i32 1; n", "vmsgtu.vi v0, v8, 0"),
        (MASK, "vmsgt", "a; b; n", "vmslt.vv v0, v9, v8"),
        (WORDS, "vaadd", "poison; a; b; 2; n", "csrwi vxrm, 2"),
        # As clang 14 and 16 wrote them.
        (WORDS, "vadd", "a; b; n", "ta, ma; vadd.vv v8, v8, v9"),
        (WORDS, "vslidedown.mask", "a; b; 1; m; n", "tu, mu; vslidedown.vi v8, v9, 1, v0.t"),
        (FLOATS, "vfsqrt", "f; n", "ta, ma; vfsqrt.v v8, v8; ret"),
        (FLOATS, "vfmacc", "f; f; f; n", "tu, ma; vfmacc.vv v8, v8, v8; ret"),
        (FLOATS, "vfmacc", "f; f; f; n; 1", "ta, ma; vfmacc.vv v8, v8, v8; ret"),
    ],
)
def test_the_form_that_is_chosen(type, name, arguments, expected):
    assert expected in "; ".join(assembly(calling(type, name, arguments), features="v zvkb"))


@pytest.mark.parametrize(
    "features, type, name, arguments, cause",
    [
        ("m", "i64", "vsetvlimax", "0; 0", "needs the V extension"),
        ("v", WORDS, "vclz", "poison; a; n", "needs the Zvbb extension: add -mattr=.zvbb"),
        ("zve32x", "i64", "vmv.x.s", f"{LONGS} poison", "needs the Zve64x extension"),
        ("zve64x", FLOATS, "vfsqrt", "poison; f; 7; n", "needs the Zve32f extension"),
        ("zve64x", LONGS, "vmulh", "poison; l; l; n", "needs the V extension"),
        ("v", "<vscale x 2 x i8>", "vfcvt.x.f.v", "poison; c; 7; n", "no form for"),
        ("v zvfbfmin", "<vscale x 2 x bfloat>", "vfsqrt", "poison; poison; 7; n", "to Zvfbfa"),
        ("v", WORDS, "vqdot", "a; b; b; n; 0", "belongs to Zvqdotq, which is not supported"),
        ("v", WORDS, "vadd", "poison; a; c; n", "cannot have <vscale x 2 x i8> as vs1 of 'vadd.vv"),
        ("v", WORDS, "vadd", "poison; a; p; n", "cannot have ptr as rs1"),
        ("v", FLOATS, "vadd", "poison; f; f; n", "cannot have <vscale x 2 x float> as vs2"),
        ("v", FLOATS, "vfmin", "poison; f; x; n", "has no instruction that makes"),
        ("v", WORDS, "vzext", "poison; a; n", "has no instruction that makes"),
        ("v", WORDS, "vaadd", "poison; a; b; 4; n", "needs a rounding mode of 0, 1, 2 or 3"),
        ("v", WORDS, "vadd.mask", "a; a; b; m; n; 4", "needs a policy of 0, 1, 2 or 3"),
        ("v", WORDS, "vadd.mask", "a; a; b; m; n; n", "argument 6 .* must be a plain constant"),
        ("v", WORDS, "vadd", "a; n", "cannot have type"),
        ("v", WORDS, "vsub", "poison; a; p; n", "cannot have ptr as rs1"),
        ("v", WORDS, "vaadd", "poison; a; b; n", "lacks its rounding mode"),
        ("v", WORDS, "vid", "poison; i128 1", "is given i128 where RV64 has a register"),
        ("v", "<4 x i32>", "vid", "poison; n", "no group of vector registers"),
        ("v", "<vscale x 32 x i32>", "vid", "poison; n", "no group of vector registers"),
        ("v", "i64", "vsetvli", "n; 0; 4", "needs a code for LMUL"),
        ("v", WORDS, "vlm", "p; n", "cannot load <vscale x 2 x i32>"),
        ("v", WORDS, "vluxei", "poison; p; f; n", "cannot index"),
        ("v", PAIR, "vlseg3", "poison; p; n; 5", "needs a tuple of 3 vectors of i32"),
        ("v", PAIR, "vlseg2.mask", "poison; p; m; n; 0; 3", "needs a mask of type <vscale x 8"),
        ("v", WORDS, "tuple.extract", "t; i32 2", "needs an index of 0 or 1"),
        ("v", LONGS, "tuple.extract", "t; i32 0", "cannot find"),
    ],
)
def test_what_is_refused(features, type, name, arguments, cause):
    with pytest.raises(InputError, match=cause):
        assembly(calling(type, name, arguments), features=features)


@pytest.mark.parametrize("level", [0, 2])
def test_scalars_of_64_bits_on_rv32(level):
    calls = {
        "vrsub": ("%v, i64 %x, i32 3", lambda v, x: [x - each for each in v[:3]] + [7]),
        "vslide1up": ("%v, i64 %x, i32 3", lambda v, x: [x, *v[:2], 7]),
        "vslide1down": ("%v, i64 %x, i32 3", lambda v, x: [*v[1:3], x, 7]),
        "vmv.s.x": ("i64 %x, i32 3", lambda v, x: [x, 7, 7, 7]),
    }
    text = "".join(
        f"""define void @{name}(i64 %x, ptr %p) {{
          %v = call {LONGS} @llvm.riscv.vle({LONGS} poison, ptr %p, i32 4)
          %r = call {LONGS} @llvm.riscv.{name}({LONGS} splat (i64 7), {rest})
          call void @llvm.riscv.vse({LONGS} %r, ptr %p, i32 4)
          ret void
        }}""".replace("%v,", f"{LONGS} %v,")
        for name, (rest, _) in calls.items()
    )
    values, scalar = [1, 2**40, 3, 4], 0x1234_8765_4321
    for machine in vector_machines(text, 32, level=level):
        for name, (_, expected) in calls.items():
            data = pack("i64", values)
            machine.call(name, scalar % 2**32, scalar >> 32, data)
            assert unpack("i64", data) == expected(values, scalar), (name, machine)


@pytest.mark.parametrize("width, features", [(64, "m v"), (32, "m zve32x")])
def test_a_string_is_measured_up_to_the_end_of_its_page(width, features):
    word, bytes, mask = f"i{width}", "<vscale x 16 x i8>", "<vscale x 16 x i1>"
    text = f"""define {word} @length(ptr %text) {{
      %most = call {word} @llvm.riscv.vsetvlimax({word} 0, {word} 1)
      br label %loop
    loop:
      %at = phi {word} [0, %0], [%next, %loop]
      %p = getelementptr i8, ptr %text, {word} %at
      %both = call {{{bytes}, {word}}} @llvm.riscv.vleff({bytes} poison, ptr %p, {word} %most)
      %v = extractvalue {{{bytes}, {word}}} %both, 0
      %vl = extractvalue {{{bytes}, {word}}} %both, 1
      %ends = call {mask} @llvm.riscv.vmseq({bytes} %v, i8 0, {word} %vl)
      %first = call {word} @llvm.riscv.vfirst({mask} %ends, {word} %vl)
      %next = add {word} %at, %vl
      %again = icmp slt {word} %first, 0
      br i1 %again, label %loop, label %done
    done:
      %r = add {word} %at, %first
      ret {word} %r
    }}
    define {word} @size() {{
      %r = call {word} @llvm.read_register(metadata !{{!"vlenb"}})
      ret {word} %r
    }}
    define {word} @granted({word} %n) {{
      %r = call {word} @llvm.riscv.vsetvli({word} %n, {word} 2, {word} 1)
      ret {word} %r
    }}"""
    for machine in vector_machines(text, width, features):
        sizes = [0, 1, 31, 32, 200]
        assert [machine.call("length", b"x" * each + b"\0") for each in sizes] == sizes
        assert machine.call("size") == machine.length // 8
        assert [machine.call("granted", n) for n in (0, 2, -1)] == [0, 2, machine.length // 16]


def test_the_segments_of_clang_19_become_tuples(parse):
    two, fields = f"{WORDS}, {WORDS}", f"{WORDS} poison, {WORDS} poison"
    text = f"""
    declare {{{two}, i64}} @llvm.riscv.vlseg2ff.nxv2i32.i64({two}, ptr, i64)
    declare void @llvm.riscv.vsseg2.nxv2i32.i64({two}, ptr, i64)
    define i64 @swap(ptr %p) {{
      %all = call {{{two}, i64}} @llvm.riscv.vlseg2ff.nxv2i32.i64({fields}, ptr %p, i64 4)
      %a = extractvalue {{{two}, i64}} %all, 0
      %b = extractvalue {{{two}, i64}} %all, 1
      %vl = extractvalue {{{two}, i64}} %all, 2
      call void @llvm.riscv.vsseg2.nxv2i32.i64({WORDS} %b, {WORDS} %a, ptr %p, i64 %vl)
      ret i64 %vl
    }}"""
    assert f"vsseg2.triscv.vector.tuple_nxv8i8_2t.p0.i64({PAIR}, " in print_module(parse(text))
    for machine in vector_machines(text):
        data = pack("i32", range(6))
        assert machine.call("swap", data) == 3
        assert unpack("i32", data) == [1, 0, 3, 2, 5, 4]


def test_a_segment_load_of_clang_14_names_no_fields():
    text = f"""declare {{{WORDS}, {WORDS}}} @llvm.riscv.vlseg2.nxv2i32.i64(i32*, i64)
    define {WORDS} @second(i32* %p) {{
      %both = call {{{WORDS}, {WORDS}}} @llvm.riscv.vlseg2.nxv2i32.i64(i32* %p, i64 2)
      %r = extractvalue {{{WORDS}, {WORDS}}} %both, 1
      ret {WORDS} %r
    }}"""
    assert "vlseg2e32.v" in " ".join(assembly(text, features="v"))


def test_opt_keeps_fixed_point_arithmetic_that_rounds_by_the_register(imugi, tmp_path):
    declared = f"declare {WORDS} @llvm.riscv.vaadd.nxv2i32.i32.i64({WORDS}, i32, i64)\n"
    (tmp_path / "a.ll").write_text(declared + calling(WORDS, "vaadd.nxv2i32.i32.i64", "a; x; n"))
    done = imugi("opt", "-O2", "-S", tmp_path / "a.ll")
    assert f"vaadd.nxv2i32.i32.i64({WORDS} %a, i32 %x, i64 %n)" in done.stdout, done.stderr


@pytest.mark.parametrize("level", [0, 2])
def test_the_processor_says_whether_it_has_a_type(level):
    text = f"""define i64 @f(i64 %n, ptr %p) {{
      %v = call {WORDS} @llvm.riscv.vle({WORDS} poison, ptr %p, i64 2)
      %wide = call i64 @llvm.riscv.vsetvli(i64 %n, i64 3, i64 0)
      %none = call i64 @llvm.riscv.vsetvli(i64 0, i64 3, i64 0)
      %invalid = call i64 @llvm.riscv.vsetvlimax(i64 3, i64 5)
      call void @llvm.riscv.vse({WORDS} %v, ptr %p, i64 2)
      %sum = add i64 %wide, %none
      %r = add i64 %sum, %invalid
      ret i64 %r
    }}"""
    code = compiled(text, 64, "zve32x zvl128b", level, filetype="obj")
    for is_harsh, expected in [(False, 2), (True, 0)]:
        assert Library(code, is_harsh=is_harsh).call("f", 9, bytes(8)) == expected


def test_a_branch_reaches_over_assembly_that_is_four_instructions_a_line():
    text = """define void @f(i1 %c) {
      br i1 %c, label %long, label %end
    long:
      call void asm sideeffect ".rept 300; vmsge.vx v1, v2, a0, v0.t, v3; .endr", "~{v1},~{v3}"()
      br label %end
    end:
      call void asm sideeffect "nop", ""()
      ret void
    }"""
    assert any(each.startswith("j ") for each in assembly(text, features="v"))
