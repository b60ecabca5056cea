"""What is read is printed back: samples, seeded random modules, and files as people save them."""

import random
import re
from pathlib import Path

import pytest

from imugi.formats.text.printer import print_function, print_module
from imugi.formats.text.reader import read_text
from imugi.ir.constants import const_int
from imugi.ir.types import I32
from imugi.support.errors import InputError
from imugi.support.names import quote_bytes, to_bytes

SAMPLES = sorted(Path(__file__).parent.parent.glob("*/samples/*.ll"))
CANONICAL = """\
source_filename = "all.c"
target triple = "riscv64-unknown-linux-gnu"

%list = type { ptr, [2 x %"a cell"] }
%"a cell" = type <{ i8, <2 x half> }>

$group = comdat any

@early = global ptr getelementptr inbounds (%list, ptr @late, i64 0, i32 1), comdat($group)
@late = internal thread_local(localexec) global %list zeroinitializer, section "s;{", align 8
@targets = constant [1 x ptr] [ptr blockaddress(@walk, %next)], !note !0

@other = weak alias i32, ptr @late

; Function Attrs: nounwind memory(argmem: read)
define signext i32 @walk(ptr noundef align 8 %p, i32 %0) #0 {
entry:
  br label %loop

loop:                                             ; preds = %next, %entry
  %sum = phi i32 [ %0, %entry ], [ %1, %next ]
  switch i32 %sum, label %next [
    i32 -1, label %2
  ]

next:                                             ; preds = %loop
  %item = load atomic volatile i32, ptr %p syncscope("}") acquire, align 4, !note !1
  %1 = tail call fastcc i32 (i32, ...) @more(i32 %item, { i8 } { i8 1 }) #1 [ "tag"(i1 true) ]
  br label %loop

2:                                                ; preds = %loop
  ret i32 %sum
}

declare fastcc i32 @more(i32, ...)

attributes #0 = { nounwind memory(argmem: read) "key"="value" }
attributes #1 = { cold }

!0 = distinct !{!0, ptr @walk}
!1 = !{!"text", null}
"""


def reprint(data, lazy=False):
    return print_module(read_text(to_bytes(data) if isinstance(data, str) else data, "", lazy))


def without_comments(text):
    return re.sub(r" *; preds = .*", "", text)


@pytest.mark.parametrize("lazy", [False, True])
def test_text_in_the_printed_form_comes_back_unchanged(lazy):
    assert reprint(CANONICAL, lazy) == CANONICAL


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_second_round_changes_nothing(sample):
    once = reprint(sample.read_bytes())
    assert without_comments(reprint(once)) == without_comments(once)


SAVED = {
    "CRLF": CANONICAL.replace("\n", "\r\n").encode(),
    "CR": CANONICAL.replace("\n", "\r").encode(),
    "mark": CANONICAL.encode("utf-8-sig"),
    "UTF-16": CANONICAL.encode("utf-16"),
    "UTF-16 without a mark": CANONICAL.encode("utf-16-be"),
    "UTF-32": CANONICAL.encode("utf-32"),
    "no-break spaces": CANONICAL.replace("\n  ", "\n\xa0\xa0").encode(),
    "Latin-1": CANONICAL.replace("\n  ", ' ; d\xe9j\xe0 " }\n\xa0').encode("latin-1"),
    "block comments": CANONICAL.replace("  br ", '/* } " ; */ br ').encode(),
    "one line": re.sub(r"(^| +); .*\n|\n", " ", CANONICAL, flags=re.M).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(way):
    assert reprint(SAVED[way]) == CANONICAL


def random_constant(chance, depth):
    """A type, and a value that is not all zeros."""
    choice = chance.randrange(6 if depth else 4)
    if choice == 0:
        width = chance.choice([2, 8, 33, 64, 65, 300])
        return f"i{width}", str(chance.randrange(-(1 << width - 1), 1 << width - 1) or 1)
    if choice == 1:
        return "fp128", f"0xL{chance.getrandbits(128) | 1:032X}"
    if choice == 2:
        data = chance.randbytes(chance.randrange(6)) + b"!"
        return f"[{len(data)} x i8]", "c" + quote_bytes(data)
    if choice == 3:
        return "ptr", f"@g{chance.randrange(4)}"
    members = [random_constant(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    if choice == 4:
        type, value = members[0]
        return f"[2 x {{ {type} }}]", f"[{{ {type} }} {{ {type} {value} }}, {{ {type} }} undef]"
    values = ", ".join(" ".join(member) for member in members)
    return f"{{ {', '.join(type for type, _ in members)} }}", f"{{ {values} }}"


@pytest.mark.parametrize("seed", range(20))
def test_random_constants_and_names_come_back_unchanged(seed):
    chance = random.Random(seed)
    names = [f"g{index}" for index in range(4)]
    names.append(quote_bytes(b" " + chance.randbytes(8).replace(b"\0", b"0")))
    text = "".join(f"\n@{name} = global {' '.join(random_constant(chance, 3))}" for name in names)
    assert reprint(text) == text + "\n"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_damaged_text_is_read_or_refused(sample):
    chance = random.Random(sample.name)
    tokens = re.findall(r"[-\w.%@!#]+|\s+|.", sample.read_text())
    refusals = 0
    for _ in range(40):
        damaged = tokens.copy()
        damaged[chance.randrange(len(tokens))] = chance.choice(tokens)
        try:
            printed = reprint("".join(damaged))
        except InputError:
            refusals += 1
        else:
            assert without_comments(reprint(printed)) == without_comments(printed)
    assert refusals > 0


def test_a_lazy_body_is_read_when_it_is_needed():
    module = read_text(
        b"define void @f() {\n  oops\n}\ndefine void @g() { ret void }", "a.ll", True
    )
    broken, sound = module.functions
    assert not broken.is_declaration and broken.size_hint > 0
    assert (len(sound.instructions), sound.line) == (1, 4)
    with pytest.raises(InputError, match="a.ll:2:3"):
        broken.load()


def test_undeclared_intrinsics_do_not_wait_for_their_bodies():
    text = b"define i8 @f(i8 %x) {\n  %y = call i8 @llvm.ctpop(i8 %x)\n  ret i8 %y\n}"
    assert list(read_text(text, "", True).symbols) == ["f", "llvm.ctpop.i8"]


def test_repeated_names_are_made_unique(parse):
    text = "define i32 @f(i32 %x) {\n%a = add i32 %x, 1\n%x1 = add i32 %a, 2\nret i32 %x1\n}"
    function = parse(text).functions[0]
    function.instructions[0].name = "x"
    assert "%x2 = add i32 %x, 1\n  %x1 = add i32 %x2, 2" in print_function(function)


def test_debug_records_follow_replaced_and_erased_values(parse):
    function = parse("""
        define void @f(i32 %x) {
          #dbg_value(i32 %a, !0, !DIExpression(), !0)
          #dbg_value(i32 %b, !0, !DIExpression(), !0)
          %a = add i32 %x, 1
          %b = add i32 %x, 2
          ret void
        }
        !0 = !{}""").functions[0]
    first, second, _ = function.instructions
    first.replace_and_erase(const_int(I32, 7))
    second.erase()
    assert re.findall(r"value\((i32 \w+)", print_function(function)) == ["i32 7", "i32 poison"]


def test_a_long_chain_of_metadata_needs_no_recursion():
    text = "".join(f"!{n} = !{{!{n + 1}}}\n" for n in range(5000)) + "!5000 = !{}\n"
    assert reprint("!all = !{!0}\n" + text).endswith(text)


def test_constants_may_nest_up_to_the_limit():
    text = "\n@g = global i8 " + "add (i8 1, i8 " * 200 + "2" + ")" * 200 + "\n"
    assert reprint(text) == text


def test_metadata_forgets_a_removed_global_inside_an_expression(parse):
    module = parse("""
        @g = global i8 0
        define void @f() {
          #dbg_value(ptr getelementptr (i8, ptr @g, i64 1), !0, !DIExpression(), !0)
          ret void
        }
        !0 = !{i64 ptrtoint (ptr @g to i64)}""")
    module.remove(module.variables)
    printed = print_module(module)
    assert "#dbg_value(ptr poison," in printed and "!0 = !{null}" in printed


def test_values_that_replace_each_other_leave_no_cycle(parse):
    function = parse("""
        define void @f() {
          %a = add i32 1, 1
          %b = add i32 1, 1
          #dbg_value(i32 %a, !0, !DIExpression(), !0)
          ret void
        }
        !0 = !{}""").functions[0]
    first, second, _ = function.instructions
    first.replace_all_uses_with(second)
    second.replace_and_erase(first)
    first.erase()
    assert "#dbg_value(i32 poison," in print_function(function)


def test_an_empty_line_of_assembly_is_kept():
    text = '\nmodule asm "a"\nmodule asm "\\0A"\nmodule asm "b"\n'
    assert read_text(text.encode(), "").assembly == "a\n\nb\n"
    assert reprint(text) == text


def test_a_block_may_be_named_by_a_sigil():
    assert "\n$: " in reprint("define void @f() { br label %$  $: ret void }")
