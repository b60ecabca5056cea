"""Bad text is refused with its place and its cause."""

import pytest

from imugi.support.errors import InputError


def body(lines):
    return f"define i32 @f(i32 %count, ptr %p) {{\n{lines}\n}}"


def nested(opening, middle, closing):
    return opening * 5000 + middle + closing * 5000


CASES = [
    (body("%x = mull i32 1, 2"), "2:6", "did you mean 'mul'?"),
    (body("call void %p()\nstor i32 1, ptr %p"), "3:1", "did you mean 'store'?"),
    (body("ret i32 %cuont"), "2:9", "did you mean '%count'?"),
    (body("ret i32 count"), "2:9", "did you mean '%count'?"),
    (body("br label %ned\nend: ret i32 0"), "2:10", "did you mean '%end'?"),
    (body("call void @ff()"), "2:11", "did you mean '@f'?"),
    (body("call void @llvm.trpa()\nret i32 0"), "2:11", "did you mean 'llvm.trap'?"),
    (body("%x = icmp lt i32 1, 2"), "2:11", "expected a predicate"),
    (body("ret i64 %count"), "2:9", "has type i32, but i64 is expected"),
    (body("%x = add i32 1, 2"), "3:1", "expected a terminator"),
    (body("%count = add i32 1, 2"), "2:1", "defined twice"),
    (body("%2 = add i32 1, 2\n%1 = add i32 1, 2"), "3:1", "expected '%3' or greater"),
    (body("%x = store i32 1, ptr %p"), "2:1", "has no result"),
    (body("%x = add exact i32 1, 2"), "2:10", "'exact' does not apply"),
    (body("%x = zext i32 1 to i8"), "2:20", "cannot convert i32 to i8"),
    (body("%x = load i32, ptr %p, align 3"), "2:30", "power of two"),
    (body("%x = add i32 %y, 1\n%y = add i32 1, 1\nret i32 %x"), "2:1", "must dominate"),
    (body("ret i64 0"), "2:1", "the function returns i32"),
    ("define int @f()", "1:8", "did you mean 'i32'?"),
    ("declare void @g()\ndefnie void @f()", "2:1", "did you mean 'define'?"),
    ("define void @f() {\n  ret void", "1:18", "no closing '}'"),
    ("declare void @f(void*)", "1:21", "did you mean 'ptr'?"),
    ("declare cc1024 void @f()", "1:9", "from 0 to 1023"),
    ("declare void @f() prefix i8 mul (i8 1, i8 2)", "", "LLVM has removed"),
    (body("store <4000000 x i8> splat (i8 or (i8 1, i8 2)), ptr %p ret i32 0"), "1:1", "removed"),
    ("@g = global float 1", "1:19", "decimal point"),
    ("@g = global float 0x3FB999999999999A", "1:19", "cannot hold exactly"),
    ("@g = global [2 x i8] [i8 1]", "1:22", "has 2 elements, but this has 1"),
    ("@g = global [2 x i8] c\u201cab\u201d", "1:23", "use a plain"),
    ("@g = global i8", "1:15", "the file ends"),
    ("@g = global i8 0\n@g = global i8 0", "2:1", "defined twice"),
    ("@g = global i32 ptrtoint (ptr @h to i32)", "1:31", "neither defined nor declared"),
    ("\n@g = common constant i8 0", "2:1", "'common' variable"),
    ("%a = type { %b }\n%b = type { [2 x %a] }", "1:1", "contains itself"),
    ("!0 = !{!1}", "1:8", "not defined"),
    ("!0 = !DILocation(scope: !0, lime: 1)", "1:29", "did you mean 'line'?"),
    ("!0 = !DIBasicType(tag: DW_TAG_base_typ)", "1:24", "did you mean 'DW_TAG_base_type'?"),
    ("!0 = !DIFile()", "1:6", "needs the field 'filename'"),
    ('target datalayout = "q"', "1:21", "invalid data layout"),
    ("@g = global i65537 0", "1:13", "65536 bits"),
    ("@g = global i8 " + "9" * 100_001, "1:16", "100000 digits"),
    ("@g = global " + nested("{", "i8", "}"), "1:213", "nested more than 200"),
    ("!0 = " + nested("!{", "", "}"), "1:406", "nested more than 200"),
    ("@g = global i8 " + nested("add (i8 1, i8 ", "1", ")"), "1:2820", "nested more than 200"),
    ("".join(f"%{n} = type {{ %{n + 1} }}\n" for n in range(300)) + "%300 = type {}", "1:1", "200"),
    (
        "%0 = type i8\n" + "".join(f"%{n + 1} = type [1 x {{%{n}, %{n}}}]\n" for n in range(60)),
        "",
        "too large",
    ),
]


@pytest.mark.parametrize("text, place, cause", CASES, ids=[case[2] for case in CASES])
def test_the_place_and_the_cause(parse, text, place, cause):
    with pytest.raises(InputError) as caught:
        parse(text)
    assert str(caught.value).startswith(f"<test>:{place}")
    assert cause in caught.value.message


def test_the_caret_stands_under_the_fault(parse):
    with pytest.raises(InputError) as caught:
        parse('\n@"caf\u00e9" =\tglobal i8 oops\r\n')
    assert caught.value.detail == '@"caf\u00e9" = global i8 oops\n' + " " * 20 + "^"
