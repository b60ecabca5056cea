"""Instructions that load and store, and narrow accesses that are packed into words."""

import pytest
from backend_tools import library
from matching import declare, listing, uses

DOT = "rd + sum(sext(rs1.b[i]) * sext(rs2.b[i]) for i in range(4))"
ADD = "bytes(rs1.b[i] + rs2.b[i] for i in range(4))"
DATA = bytes(37 * each * each + 91 & 255 for each in range(64))


def defined(body, pointer="ptr align 8"):
    lines = body.replace("; ", "\n")
    return f"define i32 @f({pointer} %p, i32 %x) {{\nentry:\n{lines}\nret i32 %r\n}}"


def byte(name, offset):
    return f"%{name}p = getelementptr i8, ptr %p, i32 {offset}; %{name} = load i8, ptr %{name}p; "


def dot(start=0, between="", count=8):
    body = "%s0 = add i32 %x, 5; "
    for i in range(count):
        body += byte(f"a{i}", start + i) + byte(f"b{i}", 32 + i) + (between if i == 1 else "")
        body += f"%c{i} = sext i8 %a{i} to i32; %d{i} = sext i8 %b{i} to i32; "
        body += f"%m{i} = mul i32 %c{i}, %d{i}; %s{i + 1} = add i32 %s{i}, %m{i}; "
    return body + f"%r = xor i32 %s{count}, 1"


def check(text, does, count, width=32, **keywords):
    expected = library(text, width).call("f", DATA, 12)
    declare(does, **keywords)
    assert uses(text, width) == count
    assert library(text, width).call("f", DATA, 12) == expected


def check_unpacked(text):
    expected = library(text, 32).call("f", DATA, 12)
    declare(DOT)
    assert not [each for each in listing(text) if each.startswith("lw") and "32(" not in each]
    assert library(text, 32).call("f", DATA, 12) == expected


@pytest.mark.parametrize("width", [32, 64])
def test_bytes_are_loaded_as_words(width):
    check(defined(dot()), DOT, 2, width)
    assert not [each for each in listing(defined(dot()), width) if each.startswith("lb")]


def test_an_assumption_tells_the_alignment():
    assumption = 'call void @llvm.assume(i1 true) ["align"(ptr %p, i32 4)]; '
    check(defined(assumption + dot(), "ptr"), DOT, 2)


def test_bytes_of_unknown_alignment_are_not():
    check_unpacked(defined(dot(), "ptr"))


def test_nor_are_bytes_that_straddle_words():
    check_unpacked(defined(dot(start=1, count=4)))


def test_nor_are_bytes_that_change_between_the_loads():
    change = "%q = getelementptr i8, ptr %p, i32 3; store i8 7, ptr %q; "
    check_unpacked(defined(dot(between=change, count=4)))


@pytest.mark.parametrize(("offset", "count"), [(16, 1), (0, 1), (1, 0), (9, 0)])
def test_bytes_are_stored_as_a_word(offset, count):
    body = ""
    for i in range(4):
        body += byte(f"a{i}", i) + byte(f"b{i}", 8 + i) + f"%c{i} = add i8 %a{i}, %b{i}; "
        body += f"%t{i} = getelementptr i8, ptr %p, i32 {offset + i}; store i8 %c{i}, ptr %t{i}; "
    body += f"%w = getelementptr i8, ptr %p, i32 {offset & -4}; %r = load i32, ptr %w"
    check(defined(body), ADD, count)


INDEXED = "%q = getelementptr i8, ptr %p, i32 %x; "


@pytest.mark.parametrize(
    ("does", "body", "count"),
    [
        ("load32(rs1 + rs2)", INDEXED + "%r = load i32, ptr %q", 1),
        ("load32(rs1 + rs2)", INDEXED + "%r = load i32, ptr %q, align 1", 0),
        (
            "load32(rs1 + rs2 * 4)",
            "%q = getelementptr i32, ptr %p, i32 %x; %r = load i32, ptr %q",
            1,
        ),
        ("sext8(load8(rs2 + rs1))", INDEXED + "%b = load i8, ptr %q; %r = sext i8 %b to i32", 1),
        ("load32(rs1 + rs2)", INDEXED + "%b = load i8, ptr %q; %r = sext i8 %b to i32", 0),
        (
            "load32(rs1) * 2 + rs2",
            "%a = load i32, ptr %p; %b = shl i32 %a, 1; %r = add i32 %x, %b",
            1,
        ),
        (
            "load32(rs1) * 2 + rs2",
            "%a = load i32, ptr %p; store i32 1, ptr %p; %b = shl i32 %a, 1; %r = add i32 %x, %b",
            0,
        ),
        (
            "store32(rs1 + rs2 * 2, rs3)",
            "%q = getelementptr i16, ptr %p, i32 %x; %v = xor i32 %x, 9; store i32 %v, ptr %q"
            "; %w = getelementptr i8, ptr %p, i32 24; %r = load i32, ptr %w",
            1,
        ),
    ],
)
def test_an_access_is_the_same_access(does, body, count):
    check(defined(body), does, count)
