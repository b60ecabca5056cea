"""`imugi.link`, `imugi link` and `internalize`."""

import itertools

import pytest

import imugi
from imugi import InputError

BY_STRENGTH = ["available_externally", "linkonce", "weak", ""]


def link(*texts):
    joined = imugi.link([imugi.parse(each) for each in texts])
    imugi.verify(joined)
    text = str(joined)
    imugi.parse(imugi.to_bitcode(imugi.parse(text)))
    return text


def flag(behaviour, value, name="x"):
    return f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !"{name}", {value}}}'


@pytest.mark.parametrize(("first", "second"), list(itertools.product(range(4), repeat=2))[:-1])
def test_the_stronger_definition_wins_and_of_equals_the_first(first, second):
    text = link(
        *[f"@g = {BY_STRENGTH[each]} global i32 {n}" for n, each in ((1, first), (2, second))]
    )
    assert f"global i32 {2 if second > first else 1}" in text and text.count("@g") == 1


def test_two_definitions_are_refused_and_the_inputs_are_left_alone():
    modules = [imugi.parse("@g = global i32 1"), imugi.parse("@g = global i32 2")]
    with pytest.raises(InputError, match="@g is defined here, and in <module 0> too"):
        imugi.link(modules)
    assert "@g = global i32 2" in str(modules[1])


def test_a_local_gives_way_to_a_name_that_others_see():
    text = link(
        "@n = internal global i32 1\n@a = global ptr @n",
        "@n = external global i32\n@b = global ptr @n",
    )
    assert "@a = global ptr @n.1" in text and "@b = global ptr @n\n" in text


def test_an_alias_keeps_the_body_that_has_lost():
    text = link(
        "define weak i32 @f() { ret i32 1 }\n@g = alias i32 (), ptr @f\n@p = global ptr @f",
        "define i32 @f() { ret i32 2 }",
    )
    assert "alias i32 (), ptr @f.1" in text and "@p = global ptr @f\n" in text
    assert "define internal i32 @f.1() {\n  ret i32 1" in text


def test_a_comdat_that_loses_takes_its_constructor_and_its_locals_along():
    def unit(more):
        return f"""$v = comdat any
        @v = linkonce_odr global i32 0, comdat
        @llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}}]
          [{{i32, ptr, ptr}} {{i32 9, ptr @init, ptr @v}}]
        define internal void @init() comdat($v) {{ ret void }}
        {more}"""

    text = link(unit(""), unit("@w = weak global i8 1, comdat($v)\n@p = global ptr @w"))
    assert "[1 x" in text and "@init.1" not in text and "@w = external global i8" in text


def test_the_labels_of_a_body_that_has_lost_are_forgotten():
    unit = """@t = internal global ptr blockaddress(@f, %b)
    define weak void @f() { br label %b\nb: ret void }"""
    text = link(unit, unit)
    assert "@t = internal global ptr blockaddress(@f, %b)" in text
    assert "@t.1 = internal global ptr inttoptr" in text


def test_structs_are_one_only_if_their_fields_are():
    use = "define void @{0}(ptr byval(%S) %p) {{ store %S zeroinitializer, ptr %p\nret void }}"
    text = link(
        "%S = type opaque\n@x = external global %S",
        "%S = type { i32 }\n" + use.format("a"),
        "%S = type { i64 }\n" + use.format("b"),
        "%S = type { i32 }\n" + use.format("c"),
    )
    assert "%S = type { i32 }\n%S.0 = type { i64 }\n\n" in text
    assert "@b(ptr byval(%S.0) %p) {\n  store %S.0 zero" in text and "@c(ptr byval(%S) " in text


def test_equal_metadata_is_one_node_and_distinct_metadata_is_not():
    unit = '!n = !{!0, !1, !2}\n!0 = !{!"int"}\n!1 = distinct !{!0}\n!2 = !{!2}'
    text = link(unit, unit)
    assert text.count('!"int"') == 1 and text.count("distinct") >= 2


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (flag(1, "i32 1"), flag(1, "i32 2"), "'x' is 2, but was 1"),
        (flag(1, "i32 1"), flag(7, "i32 1"), "merges otherwise"),
        ('target datalayout = "p:32:32"', 'target datalayout = "p:64:64"', "have 64 bits"),
        ("@t = appending global [0 x i8] undef", "@t = global i8 0", "appending linkage"),
        (*[f"@t = appending global [0 x i{n}] undef" for n in (8, 9)], "cannot be appended"),
        *[
            (
                f"$c = comdat {kind}\n@c = global i8 0, comdat",
                f"$c = comdat {other}\n@c = global i16 0, comdat",
                message,
            )
            for kind, other, message in [
                ("any", "samesize", "one is 'any'"),
                ("samesize", "samesize", "sizes differ"),
                ("exactmatch", "exactmatch", "contents differ"),
                ("nodeduplicate", "nodeduplicate", "defined here"),
            ]
        ],
    ],
)
def test_a_clash_is_refused(first, second, message):
    with pytest.raises(InputError, match=message):
        link(first, second)


def test_internalize_spares_what_may_be_used_unseen(optimise):
    text = optimise(
        """$c = comdat any
        $d = comdat any
        @llvm.used = appending global [1 x ptr] [ptr @used]
        @used = global i8 0
        @api_1 = weak global i8 0, comdat($c)
        @with_api = weak global i8 0, comdat($c)
        @d = weak hidden global i8 0, comdat
        @zeros = common global i8 0
        define void @memcpy() { ret void }""",
        "internalize<preserve-gv=api_*>",
    )
    assert "@d = internal global i8 0\n@zeros = internal global i8 0\n" in text
    assert text.count("internal") == 2


def test_the_command_internalizes_the_later_files_and_protects_them(tmp_path, capsys):
    from imugi.cli.main import run_command

    first, second, both = [tmp_path / name for name in ("a.ll", "b.ll", "c.ll")]
    first.write_text("@a = global ptr @b\n@b = external global i8")
    second.write_text("@b = global i8 1")
    command = ["link", "-S", "-internalize", str(first), str(second), "-o"]
    assert run_command([*command, str(both)]) == 0
    assert "@a = global ptr @b\n@b = internal global i8 1" in both.read_text()
    assert run_command([*command, str(second)]) == 1
    assert "would replace this input" in capsys.readouterr().err
