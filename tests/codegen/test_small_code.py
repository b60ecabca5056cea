"""What `optsize` and `minsize` functions get, and frames made by Zcmp or by library routines."""

import io
import re

import pytest
from backend_tools import assembly, compiled, library
from elftools.elf.elffile import ELFFile

TINY = "minsize optsize nounwind"
TWO_CALLS = """
declare i32 @g(i32)
define i32 @f(i32 %a, i32 %b) ATTRIBUTES {
  %x = call i32 @g(i32 %a)
  %y = call i32 @g(i32 %b)
  %s = add i32 %x, %y
  %t = add i32 %s, %a
  ret i32 %t
}"""


def two_calls(attributes=TINY):
    return TWO_CALLS.replace("ATTRIBUTES", attributes)


def text_size(text, features="m c", **fields):
    elf = ELFFile(io.BytesIO(compiled(text, 32, features, filetype="obj", **fields)))
    return sum(each["sh_size"] for each in elf.iter_sections() if each.name.startswith(".text"))


def keeping(count, local_words, width, attributes):
    """It holds `count` values across a call, and returns their sum."""
    word = f"i{width}"
    lines = [f"%room = alloca [{local_words} x {word}]", f"store volatile {word} %a, ptr %room"]
    lines += [f"%v{n} = call {word} @next({word} {n})" for n in range(count + 1)]
    lines.append(f"%s0 = load volatile {word}, ptr %room")
    lines += [f"%s{n + 1} = xor {word} %s{n}, %v{count - n}" for n in range(count + 1)]
    body = "\n".join(lines)
    return f"""declare {word} @next({word})
        define {word} @f({word} %a) {attributes} {{\n{body}\nret {word} %s{count + 1}\n}}"""


@pytest.mark.parametrize("attributes", [TINY, "nounwind"])
def test_zcmp_makes_and_leaves_the_frame(attributes):
    lines = assembly(two_calls(attributes), 32, "m c zcb zcmp", outlines=False)
    assert re.fullmatch(r"cm.push \{ra, s0-s\d\}, -16", lines[0])
    assert lines[1].startswith("cm.mvsa01") and lines[-1].startswith("cm.popret {ra")


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("count, local_words", [(0, 1), (2, 3), (5, 20), (11, 1), (14, 900)])
def test_a_pushed_frame_keeps_registers_and_locals(width, count, local_words):
    text = keeping(count, local_words, width, TINY)
    assert assembly(text, width, "c zcmp")[0].startswith("cm.push")
    code = library(text, width, "c zcmp", imports={"next": lambda _, n, *rest: 2 << n})
    assert code.call("f", 1) == (4 << count) - 1


def test_unwind_rules_say_where_each_way_puts_the_registers():
    def offsets(features):
        text = compiled(keeping(2, 1, 32, "minsize optsize"), 32, features).decode()
        return dict(re.findall(r"\.cfi_offset (\w+), (-\d+)", text))

    assert offsets("c zcmp") == {"ra": "-12", "s0": "-8", "s1": "-4"}
    assert offsets("c save-restore") == {"ra": "-4", "s0": "-8", "s1": "-12"}


def test_save_restore_calls_the_library():
    lines = assembly(two_calls(), 32, "m c save-restore", outlines=False)
    count = re.fullmatch(r"call t0, __riscv_save_(\d)", lines[0])[1]
    assert lines[-1] == f"tail __riscv_restore_{count}"


@pytest.mark.parametrize("features", ["c zcmp", "c save-restore"])
def test_a_list_never_restores_a_reserved_register_or_leaves_a_handler(features):
    handler = """declare void @g()
        define void @f() minsize optsize "interrupt"="machine" {\ncall void @g()\nret void\n}"""
    for lines in (
        assembly(handler, 32, features),
        assembly(two_calls(), 32, features + " reserve-x9"),
    ):
        assert not any("cm.p" in each or "__riscv" in each for each in lines)


def test_returning_zero_is_part_of_the_pop():
    text = f"declare void @g()\ndefine i32 @f() {TINY} {{\ncall void @g()\nret i32 0\n}}"
    assert assembly(text, 32, "c zcmp") == ["cm.push {ra}, -16", "call g", "cm.popretz {ra}, 16"]


def test_values_take_the_registers_that_compress():
    text = f"""define i32 @f(i32 %a, i32 %b, i32 %c) {TINY} {{
        %x = xor i32 %a, %b\n%y = lshr i32 %x, 3\n%z = mul i32 %y, %c\n%w = and i32 %z, 255
        ret i32 %w\n}}"""
    assert text_size(text, "m c zcb") == 5 * 2


VARIABLES = "".join(f"@{name} = internal global i8 0\n" for name in "abcdef")
STORES = "\n".join(f"store volatile i8 %x, ptr @{name}" for name in "abcdef")
SETTER = f"""{VARIABLES}@alone = internal global i8 0
    define void @set(i8 %x) {TINY} {{\n{STORES}\nret void\n}}
    define void @other() {TINY} {{\nstore volatile i8 1, ptr @alone\nret void\n}}"""


def test_data_sections_cost_no_bytes_and_keep_strangers_apart():
    together = text_size(SETTER)
    assert text_size(SETTER, data_sections=True) == together
    assert text_size(SETTER, groups_variables=False) > together
    listing = compiled(SETTER, 32, data_sections=True).decode()
    assert re.findall(r"\.section\t(\.bss\S*?),", listing) == [".bss.a", ".bss.alone"]


@pytest.mark.parametrize("model, small", [("static", [".sdata", ".sbss"]), ("pic", [])])
def test_small_data_goes_near_the_global_pointer(model, small):
    text = """@one = global i32 1\n@none = global i64 0\n@large = global [3 x i32] zeroinitializer
        !llvm.module.flags = !{!0}\n!0 = !{i32 8, !"SmallDataLimit", i32 8}"""
    listing = compiled(text, 32, relocation_model=model).decode()
    assert re.findall(r"\.section\t(\.s\w+)", listing) == small and "\t.bss" in listing


def dispatcher(width, cases, attributes=TINY, mark=""):
    word = f"i{width}"
    keys = " ".join(f"{word} {n}, label %c{n}" for n in range(cases))
    arms = "".join(
        f"c{n}:\n%r{n} = call {word} @g({word} {n * 3 + 1}, {word} 7) {mark}\n"
        f"%s{n} = add {word} %r{n}, 100\nret {word} %s{n}\n"
        for n in range(cases)
    )
    return f"""declare {word} @g({word}, {word})
        define dso_local {word} @f({word} %k) {attributes} {{
        switch {word} %k, label %none [{keys}]\n{arms}none:\nret {word} -1\n}}"""


def test_tails_are_merged_unless_a_call_forbids_it():
    assert assembly(dispatcher(32, 4), 32, "c").count("call g") == 1
    assert assembly(dispatcher(32, 4, mark="nomerge"), 32, "c").count("call g") == 4


@pytest.mark.parametrize(
    "width, attributes, model, entry",
    [(32, TINY, "static", ".half"), (64, "optsize", "pic", ".word"), (64, "", "pic", ".quad")],
)
def test_jump_tables_are_as_narrow_as_the_level_asks(width, attributes, model, entry):
    text = dispatcher(width, 20, attributes)
    listing = compiled(text, width, "c", relocation_model=model).decode()
    assert listing.count(f"\t{entry}\t.LBB") == 20
    imports = {"g": lambda _, a, b, *rest: a * b}
    code = library(text, width, "c", imports=imports, relocation_model=model)
    assert [code.call("f", n) for n in (0, 7, 19, 20)] == [107, 254, 506, -1]


def mixers(attributes, calls):
    """Four functions that differ only in their last step."""
    steps = """%b = mul i32 %a, 40503\n%c = lshr i32 %b, 7\n%d = xor i32 %c, %b
        %e = mul i32 %d, 12345\n%f = xor i32 %e, 1234"""
    first = "%a = call i32 @g(i32 %x)" if calls else "%a = add i32 %x, 1"
    return "declare i32 @g(i32)\n" + "\n".join(
        f"define i32 @f{n}(i32 %x) {attributes} {{\n{first}\n{steps}\n"
        f"%r = add i32 %f, {n + 1}\nret i32 %r\n}}"
        for n in range(4)
    )


@pytest.mark.parametrize("calls", [False, True], ids=["through t0", "through ra"])
def test_repeats_are_outlined(calls):
    text = mixers(TINY, calls)
    assert sum(each.startswith("mul") for each in assembly(text, 32, "m c")) == 2
    assert text_size(text) < text_size(text, outlines=False)
    imports = {"g": lambda _, x, *rest: x + 1}
    product = 6 * 40503
    mixed = ((product >> 7 ^ product) * 12345 ^ 1234) % 2**32
    code = library(text, 32, "m c", imports=imports)
    assert [code.call(f"f{n}", 5) % 2**32 for n in range(4)] == [mixed + n + 1 for n in range(4)]


@pytest.mark.parametrize("attributes", ["optsize", f"{TINY} nooutline", f'{TINY} section ".ram"'])
def test_some_functions_are_kept_whole(attributes):
    assert "outlined" not in compiled(mixers(attributes, True), 32, "m c").decode()


def test_no_call_through_t0_is_made_while_t1_holds_a_value():
    """GNU as builds the address for `call t0, f` in t1."""
    text = mixers(TINY, False).replace(
        "%a = add i32 %x, 1", '%t = call i32 asm sideeffect "", "={x6}"()\n%a = add i32 %x, %t'
    )
    assert "t0, outlined" not in compiled(text, 32, "m c relax", function_sections=True).decode()


def test_no_call_becomes_a_tail_call_if_t1_is_reserved():
    text = "declare i32 @g(i32, i32)\n" + "".join(
        f"define i32 @f{n}() {TINY} {{\n%a = call i32 @g(i32 123456, i32 654321)\n"
        f"%r = add i32 %a, {n + 1}\nret i32 %r\n}}\n"
        for n in range(4)
    )
    assert "tail g" in assembly(text, 32, "c")
    assert "tail g" not in assembly(text, 32, "c reserve-x6")


def test_unwind_rules_do_not_change_the_code():
    for features in ("m c", "m c zcmp", "m c save-restore"):
        for text in mixers(TINY, True), dispatcher(32, 8):
            described = assembly(text, 32, features, has_debug_frame=True)
            assert described == assembly(text, 32, features)


def test_routines_that_stand_together_share_an_unwind_entry():
    def family(name, constant):
        return "".join(
            f"""define i64 @{name}{number}(i64 %x, ptr %p) {TINY} uwtable {{
              %a = mul i64 %x, %x
              %b = xor i64 %a, {constant}
              %c = mul i64 %b, %x
              %d = or i64 %c, {constant + 2}
              store volatile i64 %d, ptr %p
              ret i64 {number}
            }}"""
            for number in range(4)
        )

    shifts = family("g", 700).replace("mul", "sdiv").replace("i64 %d, ptr", "i64 %b, ptr")
    text = compiled(
        family("f", 300) + family("h", 500).replace("mul", "udiv") + shifts, 64, "m c"
    ).decode()
    assert len(re.findall(r"^outlined\.\d+:", text, re.M)) >= 2
    assert text.count(".cfi_startproc") == 12 + 1
