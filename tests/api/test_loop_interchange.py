"""The example plug-in swaps the nests that it may, and no others."""

from pathlib import Path

import pytest
from loop_runner import BASE, Run

from imugi import Context, Dependences, LoopInfo, Op, load_plugin, parse, run_passes, verify

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
COLUMNS = (EXAMPLES / "columns.ll").read_text().replace("ret void", "ret i64 0")
COLUMNS = COLUMNS.replace("void @", "i64 @")


def flat(column):
    """The example, reading `a[i - 1][j + column]`, with an address that the outer loop computes."""
    return (
        COLUMNS.replace("[8 x i32], ptr %a, i64 %up, i64 %j", "[10 x i32], ptr %beside, i64 %up")
        .replace("[8 x i32], ptr %a, i64 %i, i64 %j", "[10 x i32], ptr %top, i64 %i")
        .replace(
            "br label %inner",
            f"""%top = getelementptr inbounds i32, ptr %a, i64 %j
            %beside = getelementptr inbounds i32, ptr %top, i64 {column}
            br label %inner""",
        )
    )


class Stores(Run):
    def write(self, address, size, number):
        self.calls.append(address - BASE)
        super().write(address, size, number)


def run(module):
    done = Stores(module.definitions[0]._ir, BASE)
    return done.memory, done.calls


@pytest.mark.parametrize(
    ("text", "is_swapped"),
    [
        (flat(0), True),
        (flat(-1), True),
        (flat(1), False),  # The direction is `<>`.
        (flat(0).replace("%i.next, 6", "%i.next, %j"), False),
        (flat(0).replace("store i32", "store volatile i32"), False),
    ],
)
def test_interchange(text, is_swapped):
    with Context():
        load_plugin(EXAMPLES / "loop_interchange.py")
        module = parse(text)
        memory, order = run(module)
        run_passes(module, "interchange")
        verify(module)
        assert run(module) == (memory, sorted(order) if is_swapped else order)
        assert order != sorted(order)


@pytest.mark.parametrize("rows", [-3, 1, 2, 6])
@pytest.mark.parametrize(("tested", "is_swapped"), [("1", True), ("%j", False)])
def test_an_inner_loop_behind_a_test(rows, tested, is_swapped):
    text = f"""
    define i64 @f(ptr %a, i64 %n) {{
    entry:
      br label %outer
    outer:
      %j = phi i64 [0, %entry], [%j.next, %latch]
      %any = icmp slt i64 {tested}, %n
      br i1 %any, label %before, label %latch
    before:
      br label %inner
    inner:
      %i = phi i64 [1, %before], [%i.next, %inner]
      %at = getelementptr inbounds [8 x i64], ptr %a, i64 %i, i64 %j
      store i64 %j, ptr %at
      %i.next = add nsw i64 %i, 1
      %more = icmp slt i64 %i.next, %n
      br i1 %more, label %inner, label %latch
    latch:
      %j.next = add nsw i64 %j, 1
      %again = icmp slt i64 %j.next, 8
      br i1 %again, label %outer, label %end
    end:
      ret i64 0
    }}"""
    with Context():
        load_plugin(EXAMPLES / "loop_interchange.py")
        module = parse(text)
        before = Stores(module.definitions[0]._ir, BASE, rows)
        run_passes(module, "interchange")
        after = Stores(module.definitions[0]._ir, BASE, rows)
        assert after.memory == before.memory
        assert after.calls == (sorted(before.calls) if is_swapped else before.calls)


def test_only_accesses_in_the_nest_are_compared():
    function = parse(COLUMNS).definitions[0]
    [nest] = LoopInfo.of(function)
    load = next(each for each in nest.instructions if each.opcode == Op.LOAD)
    with pytest.raises(ValueError, match="expected a load or a store"):
        Dependences.of(function).between(load, load.next, nest)
