"""Instructions that load and store, and narrow accesses that are packed into words."""

import pytest
from backend_tools import library
from matching import declare, listing, uses

from imugi.backend import CUSTOM_0, R, instruction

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


LOOP = """%a = getelementptr i8, ptr %p, i32 START; %b = getelementptr i8, ptr %p, i32 32
  br label %loop
loop:; %i = phi i32 [0, %entry], [%j, %loop]; %s = phi i32 [7, %entry], [%t, %loop]
%q = getelementptr i8, ptr %a, i32 %i; %u = load i8, ptr %q; %c = sext i8 %u to i32
%w = getelementptr i8, ptr %b, i32 %i; %v = load i8, ptr %w; %d = sext i8 %v to i32
%m = mul i32 %c, %d; %t = add i32 %s, %m; %j = add nuw i32 %i, 1
%more = icmp ne i32 %j, TRIPS; br i1 %more, label %loop, label %end
end:; %r = xor i32 %t, 1"""


@pytest.mark.parametrize(("start", "trips"), [("%x", "16"), ("%x", "19"), ("4", "%x")])
def test_a_loop_takes_a_word_a_trip_if_it_finds_its_arrays_aligned(start, trips):
    text = defined(LOOP.replace("START", start).replace("TRIPS", trips))
    plain = library(text, 32)
    declare(DOT)
    assert any(each.startswith("lw") for each in listing(text))
    packed = library(text, 32)
    for x in range(1, 10):
        assert packed.call("f", DATA, x) == plain.call("f", DATA, x)
    if start == "%x":
        assert any(each.startswith("andi") and each.endswith(" 3") for each in listing(text))


def test_a_word_is_not_loaded_before_a_store_that_has_been_put_off():
    """Lane 3 is stored before the other word's first load, and loaded after its last store."""
    body = "%o = shl i32 %x, 2; %d = getelementptr i8, ptr %p, i32 %o; "
    for i in range(4):
        body += byte(f"a{i}", i) + byte(f"b{i}", 8 + i) + f"%c{i} = add i8 %a{i}, %b{i}; "
        body += f"%t{i} = getelementptr i8, ptr %d, i32 {i}; "
    for i in (3, 2, 1):
        body += f"store i8 %c{i}, ptr %t{i}; "
    body += (
        byte("e0", 48)
        + "store i8 %c0, ptr %t0; "
        + "".join(byte(f"e{i}", 48 + i) for i in (1, 2, 3))
    )
    body += "%s0 = add i32 0, 0; "
    for i in range(4):
        body += f"%f{i} = sext i8 %e{i} to i32; %g{i} = mul i32 %f{i}, %f{i}; "
        body += f"%s{i + 1} = add i32 %s{i}, %g{i}; "
    text = defined(body + "%r = xor i32 %s4, 1")
    expected = library(text, 32).call("f", DATA, 12)
    declare(ADD)
    instruction("dot rd, rs1", R(CUSTOM_0, 1, 0), DOT.replace("rs2", "rs1"))
    assert library(text, 32).call("f", DATA, 12) == expected


@pytest.mark.parametrize("trips", ["16", "18", "%x"])
def test_a_loop_that_takes_two_elements_a_trip_gets_words_too(trips):
    second = "".join(
        f"%{name}2 = getelementptr i8, ptr %{name}, i32 1; %{name}3 = load i8, ptr %{name}2"
        f"; %{name}4 = sext i8 %{name}3 to i32; "
        for name in "qw"
    )
    loop = LOOP.replace("START", "%x").replace("TRIPS", trips).replace("%i, 1", "%i, 2")
    loop = loop.replace(
        "%t = add i32 %s,", f"{second}%n = mul i32 %q4, %w4; %o = add i32 %s, %n; %t = add i32 %o,"
    )
    text = defined(loop.replace("icmp ne", "icmp ult"))
    plain = library(text, 32)
    declare(DOT.removeprefix("rd + "))
    assert uses(text) > 0
    packed = library(text, 32)
    for x in range(1, 10):
        assert packed.call("f", DATA, x) == plain.call("f", DATA, x)
