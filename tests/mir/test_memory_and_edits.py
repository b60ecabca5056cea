import pytest
from backend_tools import assembly, compiled

from imugi.mir.aliasing import may_alias
from imugi.mir.dependences import must_follow
from imugi.support.errors import EditError

TYPES = """
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
@g = global [4 x i32] zeroinitializer
@h = global [4 x i32] zeroinitializer
declare void @use(ptr)
"""


def after(stage, look):
    return {"observers": [lambda each, event: look(each.function) if event == stage else None]}


def ask(question, body, stage):
    """About the function's first and last stores of words."""
    answers = []

    def look(function):
        stores = [each for each in function.instructions if each.mnemonic == "sw"]
        answers.append(question(function, stores[-1], stores[0]))

    head = "define void @f(ptr %p, ptr %q, ptr noalias %n, i64 %i)"
    compiled(f"{TYPES}{head} {{\n{body}\nret void\n}}", **after(stage, look))
    return answers[0]


ADDRESSES = """
%a = alloca [4 x i32]
%b = alloca [4 x i32]
call void @use(ptr %a)
call void @use(ptr %b)
%ai = getelementptr i32, ptr %a, i64 %i
%gi = getelementptr i32, ptr @g, i64 %i
%pi = getelementptr i32, ptr %p, i64 %i
%pi2 = getelementptr i8, ptr %pi, i64 2
%pi4 = getelementptr i8, ptr %pi, i64 4
%loaded = load ptr, ptr %q
"""


@pytest.mark.parametrize("stage", ["isel", "regalloc", "block-placement"])
@pytest.mark.parametrize(
    "first, second, expected",
    [
        ("%p", "%q", True),
        ("%p", "%n", False),
        ("%p", "@g", True),
        ("%gi", "@h", False),
        ("%gi", "@g", True),
        ("%pi", "%pi4", False),
        ("%pi", "%pi2", True),
        ("%pi", "%p", True),
        ("%a", "%b", False),
        ("%a", "%ai", True),
        ("%ai", "%b", False),
        ("%ai", "%p", False),
        ("%a", "%loaded", True),
        ("%p, !tbaa !4", "%q, !tbaa !5", False),
        ("%p, !tbaa !4", "%q, !tbaa !4", True),
    ],
)
def test_may_alias(first, second, expected, stage):
    body = f"{ADDRESSES}store i32 0, ptr {first}\nstore i32 0, ptr {second}"
    assert ask(may_alias, body, stage) == expected


def test_variables_that_share_a_slot_are_one_object_whatever_their_types():
    body = """%a = alloca [4 x i32]
    %b = alloca [4 x i32]
    call void @llvm.lifetime.start.p0(ptr %a)
    call void @use(ptr %a)
    %into_a = load ptr, ptr %q
    store i32 0, ptr %into_a, !tbaa !4
    call void @llvm.lifetime.end.p0(ptr %a)
    call void @llvm.lifetime.start.p0(ptr %b)
    %bi = getelementptr i32, ptr %b, i64 %i
    store i32 0, ptr %bi, !tbaa !5
    call void @use(ptr %b)
    call void @llvm.lifetime.end.p0(ptr %b)"""
    assert ask(may_alias, body, "isel")


def test_the_pieces_of_a_split_access_are_apart():
    assert not ask(may_alias, "store i64 0, ptr %p, align 4", "isel")


def test_volatile_accesses_keep_their_order_though_they_are_apart():
    body = "store volatile i32 0, ptr %p\nstore volatile i32 0, ptr %n"
    assert not ask(may_alias, body, "isel")
    assert ask(must_follow, body, "isel")
    assert not ask(must_follow, body.replace("volatile", "", 1), "isel")


def test_no_pointer_reaches_a_spill_slot():
    loads = "\n".join(f"%v{n} = load volatile i64, ptr %p" for n in range(40))
    stores = "\n".join(f"store volatile i64 %v{n}, ptr %p" for n in range(40))
    seen = []

    def look(function):
        accesses = [each for each in function.instructions if each.mnemonic in ("ld", "sd")]
        for spill in [each for each in accesses if each.slot is not None]:
            for other in accesses:
                seen.append(may_alias(function, spill, other))
                assert seen[-1] == (other.slot is spill.slot)

    compiled(
        f"define void @f(ptr %p) {{\n{loads}\n{stores}\nret void\n}}", **after("regalloc", look)
    )
    assert set(seen) == {True, False}


TRIPLE = "define i64 @f(i64 %x, i64 %y) nounwind {\n%r = mul i64 %x, %y\nret i64 %r\n}"


def test_an_instruction_is_replaced_while_its_block_is_walked():
    def rewrite(function):
        for each in function.instructions:
            if each.mnemonic == "mul":
                twice = function.new_register()
                each.replace_with(
                    function.make("slli", twice, each.uses[0], 1),
                    function.make("add", each.defs[0], twice, each.uses[1]),
                )

    code = assembly(TRIPLE, **after("isel", rewrite))
    assert code == ["slli a5, a0, 1", "add a0, a5, a1", "ret"]


@pytest.mark.parametrize(
    "edit, words",
    [
        (lambda code: code[-1].insert_after(code[0].copy()), "ends its block"),
        (lambda code: code[1].insert_before(code[0]), "in a block already"),
        (lambda code: [code[0].erase(), code[0].erase()], "in no block"),
    ],
)
def test_a_bad_edit_is_refused(edit, words):
    with pytest.raises(EditError, match=words):
        compiled(TRIPLE, **after("isel", lambda function: edit(function.instructions)))
