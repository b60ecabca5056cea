"""What conditions prove, what they must not, and why."""

from itertools import product

import pytest

from imugi.analysis.bits.conditions import DomConditions
from imugi.analysis.bits.inference import exclude_each_other
from imugi.analysis.bits.known_bits import (
    constant_at_use,
    is_non_zero,
    is_power_of_two,
    known_bits,
    never_overflows,
    reasons_at_use,
)
from imugi.analysis.bits.poison import drop_poison_sources, implies_poison, is_never_poison
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.opcodes import ICMP_PREDICATES, Op, Pred
from imugi.ir.types import I32
from imugi.support.operations import INTEGERS, OPERATIONS

HEAD = """
declare void @sink(...)
declare void @elsewhere()
declare void @llvm.assume(i1)
define void @f(i32 noundef %x, i32 noundef %y, i32 %maybe_undef, ptr %p) {
entry:
"""


@pytest.fixture
def build(parse):
    """Lines are split at `;`. Gives the function, its values by name, and the call of the sink."""

    def build(body, sunk="i32 %r"):
        tail = f"\ncall void (...) @sink({sunk})\nbr label %exit\nexit:\nret void\n}}\n"
        function = parse(HEAD + body.replace(";", "\n") + tail).get_function("f")
        values = {each.name: each for each in [*function.arguments, *function.instructions]}
        return function, values, function.blocks[-2].terminator.previous

    return build


def guard(test, name="c"):
    return f"%{name} = {test}; br i1 %{name}, label %{name}.true, label %exit; {name}.true: "


def truth(test):
    return f"%q = icmp {test}; %r = zext i1 %q to i32"


SMALL = guard("icmp ult i32 %x, 100")
CASES = {
    "true edge": (SMALL + "%r = and i32 %x, 128", 0),
    "false edge": (guard("icmp uge i32 %x, 100") + "%r = and i32 %x, 128", None),
    "computed before the branch": ("%r = and i32 %x, 128;" + SMALL, 0),
    "remainder": (
        "%m = urem i32 %x, 12;" + guard("icmp eq i32 %m, 0") + "%r = and i32 %x, 3",
        0,
    ),
    "equal to a shift": (
        "%s = shl i32 %y, 2;" + guard("icmp eq i32 %x, %s") + "%r = and i32 %x, 3",
        0,
    ),
    "bound of a bound": (
        guard("icmp ult i32 %y, 9", "d") + guard("icmp ult i32 %x, %y") + "%r = lshr i32 %x, 3",
        0,
    ),
    "relation": (guard("icmp slt i32 %x, %y") + truth("sge i32 %y, %x"), 1),
    "relation of another sign": (guard("icmp slt i32 %x, %y") + truth("ult i32 %x, %y"), None),
    "hole": (guard("icmp ne i32 %x, 5") + "%a = add i32 %x, 1;" + truth("eq i32 %a, 6"), 0),
    "bits round a range": (
        "%a = add i32 %x, -92; %m = and i32 %x, 15;"
        + guard("icmp ult i32 %a, 24")
        + guard("icmp eq i32 %m, 11", "d")
        + "%r = add i32 %x, 0",
        107,
    ),
    "cases of a masked switch": (
        "%m = and i32 %x, 3; switch i32 %m, label %exit [i32 1, label %odd i32 3, label %odd];"
        "odd: %r = and i32 %x, 1",
        1,
    ),
    "default of a switch": (
        "%m = and i32 %x, 1; switch i32 %m, label %rest [i32 0, label %exit];"
        "rest: %r = and i32 %x, 1",
        1,
    ),
    "case that shares the default": (
        "switch i32 %x, label %rest [i32 0, label %rest]; rest: " + truth("eq i32 %x, 0"),
        None,
    ),
    "both edges into a join": (
        "%a = icmp eq i32 %x, 4; br i1 %a, label %join, label %next;"
        "next: %b = icmp eq i32 %x, 12; br i1 %b, label %join, label %exit;"
        "join: %r = and i32 %x, 7",
        4,
    ),
    "a join with a dead edge": (
        "%c = icmp eq i32 %x, 4; br i1 %c, label %join, label %next;"
        "next: br i1 false, label %join, label %exit; join: %r = and i32 %x, 7",
        4,
    ),
    "both edges to one block": (
        "%c = icmp ult i32 %x, 100; br i1 %c, label %same, label %same;same: %r = and i32 %x, 128",
        None,
    ),
    "earlier iteration": (
        "br label %loop; loop: %old = phi i32 [0, %entry], [%new, %loop];"
        "%new = load volatile i32, ptr %p; %c = icmp eq i32 %new, 0;"
        "br i1 %c, label %done, label %loop; done: %r = add i32 %old, 0",
        None,
    ),
    "induction": (
        "br label %loop; loop: %i = phi i32 [0, %entry], [%n, %loop]; %n = add i32 %i, 4;"
        "%c = icmp ult i32 %n, 64; br i1 %c, label %loop, label %done;"
        "done: %r = and i32 %i, -61",
        0,
    ),
    "assume": (
        "%c = icmp eq i32 %x, 7; call void @llvm.assume(i1 %c); %r = add i32 %x, 1",
        8,
    ),
    "select arm": (
        "%c = icmp ult i32 %x, 8; %s = select i1 %c, i32 %x, i32 7; %r = lshr i32 %s, 3",
        0,
    ),
    "select arm that may be undef": (
        "%c = icmp ult i32 %maybe_undef, 8; %s = select i1 %c, i32 %maybe_undef, i32 7;"
        "%r = lshr i32 %s, 3",
        None,
    ),
    "frozen poison": ("%s = shl nuw i32 2, %x; %f = freeze i32 %s; %r = and i32 %f, 1", None),
    "conflict": (SMALL + guard("icmp ugt i32 %x, 200", "d") + "%r = and i32 %x, 128", None),
    "alignment": (
        "%a = alloca [9 x i32], align 16; %e = getelementptr i32, ptr %a, i32 %x;"
        "%n = ptrtoint ptr %e to i32; %r = and i32 %n, 3",
        0,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_constant_at_use(build, name):
    body, expected = CASES[name]
    constant = constant_at_use(build(body)[2], 0)
    assert (constant and constant.signed) == expected


def test_an_assume_says_nothing_before_a_call_that_may_not_return(build):
    _, values, sink = build(
        "%c = icmp eq i32 %x, 7; %r = add i32 %x, 1; call void @elsewhere();"
        "call void @llvm.assume(i1 %c)"
    )
    assert known_bits(values["x"], sink).is_constant
    assert known_bits(values["x"], values["r"]).is_unknown


def test_edits_of_a_branch_show_at_once(build):
    function, values, sink = build(SMALL + "%r = add i32 %x, %y")
    x, y, branch = values["x"], values["y"], function.entry.terminator
    conditions = DomConditions.of(function)
    assert known_bits(x, sink).umax == 99
    assert conditions.branches_for(x) == [branch]
    values["c"].set_operand(1, const_int(I32, 10))
    assert known_bits(x, sink).umax == 9
    branch.set_operand(0, Builder(branch).compare(Pred.EQ, y, const_int(I32, 3)))
    assert known_bits(x, sink).is_unknown and known_bits(y, sink).umax == 3
    assert (conditions.branches_for(x), conditions.branches_for(y)) == ([], [branch])
    branch.erase()
    Builder(function.entry).jump(sink.block)
    assert known_bits(y, sink).is_unknown


def test_reasons_name_only_the_branches_that_helped(build):
    body = SMALL + guard("icmp ult i32 %x, 200", "d") + guard("icmp eq i32 %y, 1", "e")
    _, values, sink = build(body + "%r = and i32 %x, 128")
    (reason,) = reasons_at_use(sink, 0)
    assert (reason.value, reason.condition) == (values["x"], values["c"])
    assert str(reason) == "%c is true on the edge %entry -> %c.true"


def test_the_nearest_of_thousands_of_conditions_count(build):
    tests = [guard(f"icmp ult i32 %x, {3000 - n}", f"c{n}") for n in range(2000)]
    function, values, sink = build("".join(tests), "i32 %x")
    assert known_bits(values["x"], sink).umax == 1000
    assert len(DomConditions.of(function).branches_near(values["x"], sink.block)) < 50


def test_facts_without_a_place_ignore_conditions(build):
    _, values, sink = build(SMALL + "%r = add i32 %x, 1")
    operands = values["r"].operands
    assert never_overflows(Op.ADD, True, *operands, sink)
    assert not never_overflows(Op.ADD, True, *operands)


def test_splats_ranges_and_pointers(build):
    _, values, sink = build(
        "%v = load <2 x i8>, ptr %p; %s = lshr <2 x i8> %v, splat (i8 5);"
        "%r = call range(i32 1, 9) i32 %p(); %b = shl i32 1, %x"
    )
    assert known_bits(values["s"]).umax == 7
    assert repr(known_bits(values["r"])) == "bits 0{28}????, range [1, 8]"
    assert is_non_zero(values["p"], sink) and not is_non_zero(values["p"], values["v"])
    assert is_power_of_two(values["b"]) and not is_power_of_two(values["r"])


def test_poison(build):
    _, values, _ = build(
        "%r = add nsw i32 %x, 1; %u = xor i32 %maybe_undef, 1; %m = mul i32 %r, %y"
    )
    assert not is_never_poison(values["m"])
    assert implies_poison(values["r"], values["m"])
    assert not implies_poison(values["u"], values["m"])
    drop_poison_sources(values["r"])
    assert is_never_poison(values["m"]) and not is_never_poison(values["u"])


def test_predicates_exclude_each_other_exactly_when_no_pair_satisfies_both():
    pairs = [list(pair) for pair in product(range(4), repeat=2)]
    for (first, p), (second, q) in product(ICMP_PREDICATES.items(), repeat=2):
        tests = [OPERATIONS[first].value, OPERATIONS[second].value]
        possible = any(all(test(INTEGERS, 2, 1, pair) for test in tests) for pair in pairs)
        assert exclude_each_other(p, q) != possible
