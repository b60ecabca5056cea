"""Matches that pay only together, loops with several results, and operands in scratch state."""

import pytest
from backend_tools import compiled, library
from matching import function, listing, results, samples

from imugi.backend import CUSTOM_0, R, instruction, state


def mnemonics(text):
    return [each.split()[0] for each in listing(text)]


def same_after(text, declare, arguments=None):
    arguments = arguments or samples(30)
    expected = results(text, 32, arguments)
    declare()
    assert results(text, 32, arguments) == expected
    return mnemonics(text)


SHARED = "%a = xor T %x, %y; %b = add T %a, %x; %c = lshr T %b, 3; %d = sub T %c, %y; "
CHAIN = "t = (((rs1 ^ rs2) + rs1) >> 3) - rs2"


@pytest.mark.parametrize("has_both", [True, False])
def test_two_that_share_their_work_are_taken_together(has_both):
    def declare():
        instruction("one rd, rs1, rs2", R(CUSTOM_0, 0, 0), f"{CHAIN}; t | rs1", latency=2)
        if has_both:
            instruction("two rd, rs1, rs2", R(CUSTOM_0, 1, 0), f"{CHAIN}; t & rs2", latency=2)

    text = function(SHARED + "%e = or T %d, %x; %f = and T %d, %y; %r = mul T %e, %f")
    found = same_after(text, declare)
    assert sorted(found) == ["mul", "one", "ret", "two"] if has_both else "one" not in found


def test_a_loop_through_a_table_goes_once_each_result_has_an_instruction():
    text = function(
        "br label %loop; loop:; %i = phi T [0, %entry], [%j, %loop]"
        "; %a = phi T [%x, %entry], [%c, %loop]; %b = phi T [%y, %entry], [%d, %loop]"
        "; %p = getelementptr inbounds T, ptr @keys, T %i; %k = load T, ptr %p"
        "; %c = xor T %b, %k; %d = add T %a, %c; %j = add nuw T %i, 1; %more = icmp ne T %j, 3"
        "; br i1 %more, label %loop, label %end; end:; %r = mul T %c, %d",
        head="@keys = constant [3 x i32] [i32 5, i32 99, i32 1000]",
    )
    steps = "c1 = rs2 ^ 5; d1 = rs1 + c1; c2 = d1 ^ 99; d2 = c1 + c2; c3 = d2 ^ 1000"

    def declare():
        instruction("one rd, rs1, rs2", R(CUSTOM_0, 0, 0), f"{steps}; c3")
        instruction("two rd, rs1, rs2", R(CUSTOM_0, 1, 0), f"{steps}; c2 + c3")

    assert sorted(same_after(text, declare)) == ["mul", "one", "ret", "two"]


def test_an_address_that_wraps_round_into_a_table_is_no_poison():
    text = function(
        "%p = getelementptr T, ptr @t, T %x; %v = load T, ptr %p; %w = mul T %v, %v"
        "; %r = add T %w, %x",
        head="@t = constant [4 x i32] [i32 1, i32 2, i32 3, i32 4]",
    )
    does = "select(ult(rs1, 4), (rs1 + 1) * (rs1 + 1), 1 + 3 * (rs1 & 3 & rs1 >> 2)) + rs1"
    same_after(
        text,
        lambda: instruction("new rd, rs1", R(CUSTOM_0, 0, 0), does),
        [(2, 0, 0), (2**30 + 2, 0, 0)],
    )


def with_state(is_scratch=True, can_save=True):
    state("third", scratch=is_scratch)
    instruction("hold rs1", R(CUSTOM_0, 0, 0), "third = rs1")
    if can_save:
        instruction("held rd", R(CUSTOM_0, 1, 0), "rd = third")
    instruction("new rd, rs1, rs2", R(CUSTOM_0, 2, 0), "umin(rs1 * 5 ^ rs2, third) - (rs2 & third)")


def use(name, a, b, c):
    return (
        f"%{name}1 = mul T {a}, 5; %{name}2 = xor T %{name}1, {b}"
        f"; %{name}3 = call T @llvm.umin.i32(T %{name}2, T {c}); %{name}4 = and T {b}, {c}"
        f"; %{name} = sub T %{name}3, %{name}4"
    )


CALLEE = function(use("r", "%x", "%y", "%z")).replace("@f", "@g")
CALL = "%c = call T @g(T %a, T %x, T %y)"


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        (f"{use('a', '%x', '%y', '%z')}; {use('r', '%a', '%x', '%z')}", 1),
        (f"{use('a', '%x', '%y', '%z')}; {use('r', '%a', '%x', '%y')}", 2),
        (f"{use('a', '%x', '%y', '%z')}; {CALL}; {use('r', '%c', '%x', '%z')}", 2),
    ],
)
def test_state_is_set_again_only_if_it_may_have_changed(body, holds):
    found = same_after(function(body, head=CALLEE), with_state)
    assert (found.count("hold") - 3, found.count("new") - 1) == (holds, 2)  # @g, and restoring.


@pytest.mark.parametrize("has_call", [False, True])
def test_state_is_set_before_a_loop_that_leaves_it_alone(has_call):
    text = function(
        "br label %loop; loop:; %i = phi T [0, %entry], [%j, %loop]"
        f"; %s = phi T [%x, %entry], [%r, %loop]; {use('a', '%s', '%i', '%z')}"
        f"; {CALL if has_call else '%c = mul T %a, %y'}; %r = add T %c, %s; %j = add T %i, 1"
        "; %more = icmp ne T %j, 99; br i1 %more, label %loop, label %end; end:",
        head=CALLEE,
    )
    same_after(text, with_state)
    own = compiled(text, 32).decode().partition("\nf:")[2]
    assert ("\n.LBB" in own[own.index("# hold") : own.index("# new")]) != has_call


CROWD = "; ".join(f"%v{n} = load volatile T, ptr @m" for n in range(30))
DRAIN = "; ".join(f"store volatile T %v{n}, ptr @m" for n in range(30))


@pytest.mark.parametrize(
    "body",
    [
        use("r", "%x", "%y", "%z"),
        f"{CROWD}; {use('r', '%x', '%y', '%z')}; {DRAIN}",
        f"{use('a', '%x', '%y', '%z')}; %r = tail call T @g(T %a, T %x, T %y)",
    ],
    ids=["leaf", "spills", "tail call"],
)
def test_a_plain_function_leaves_state_as_an_interrupt_found_it(body):
    text = function(body, head=f"@m = global i32 0\n{CALLEE}")
    assert "new" in same_after(text, with_state)
    text += """
    define i32 @interrupted(i32 %x) {
      call void asm sideeffect "hold $0", "r"(i32 %x)
      call i32 @f(i32 1, i32 2, i32 3)
      %r = call i32 asm sideeffect "held $0", "=r"()
      ret i32 %r
    }"""
    assert library(text, 32).call("interrupted", 1234) == 1234


def test_state_that_cannot_be_saved_is_never_borrowed():
    found = same_after(function(use("r", "%x", "%y", "%z")), lambda: with_state(can_save=False))
    assert "hold" not in found and "new" not in found


def test_state_that_is_the_programs_own_is_never_borrowed():
    found = same_after(function(use("r", "%x", "%y", "%z")), lambda: with_state(False))
    assert "hold" not in found and "new" not in found


def test_a_sum_is_not_regrouped_once_another_match_reads_one_of_its_steps():
    text = function(
        "%a = and T %x, %y; %b = xor T %x, %y; %c = lshr T %b, 1; %s = add T %z, %a"
        "; %t = add T %s, %c; %u = udiv T %t, 77; %r = mul T %u, %t"
    )

    def declare():
        instruction("mean rd, rs1, rs2", R(CUSTOM_0, 0, 0), "(rs1 & rs2) + ((rs1 ^ rs2) >> 1)")
        instruction("new rd, rs1, rs2", R(CUSTOM_0, 1, 0), "udiv(rs1 + (rs2 >> 1), 77)")

    assert "new" in same_after(text, declare)
