"""What the IR keeps beside itself, to spare walks, stays true through edits."""

from imugi.ir.builder import Builder
from imugi.ir.opcodes import Op

LOOP = """
define i32 @f(i32 %n) {
entry:
  br label %test
done:
  %twice = add i32 %next, %next
  ret i32 %twice
test:
  %i = phi i32 [ 0, %entry ], [ %next, %test ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %test, label %done
}
"""


def test_successors_follow_the_terminator(parse):
    entry, done, test = parse(LOOP).functions[0].blocks
    assert (entry.succs, done.succs, test.succs) == ([test], [], [test, done])
    entry.terminator.set_successor(0, done)
    assert entry.succs == [done]
    test.terminator.set_operands([], [done])
    assert test.succs == [done]
    entry.terminator.erase()
    assert entry.succs == []
    Builder(entry).jump(test)
    assert entry.succs == [test]


def test_a_function_may_hold_each_opcode_that_it_does(parse):
    function = parse(LOOP).functions[0]
    assert all(function.may_hold(each.opcode) for each in function.instructions)
    assert not function.may_hold_any([Op.SUB, Op.XOR])
    n = function.arguments[0]
    made = Builder(function.entry.terminator).binary(Op.XOR, n, n)
    assert function.may_hold_any([Op.SUB, Op.XOR])
    made.erase()
    function.normalise()
    assert not function.may_hold_any([Op.SUB, Op.XOR])
    assert function.may_hold_any([Op.XOR, Op.ADD])


def test_normalising_lists_users_in_the_order_of_the_text(parse):
    function = parse(LOOP).functions[0]
    function.normalise()
    following = next(each for each in function.instructions if each.name == "next")
    assert [each.name for each in following.users_view()] == ["twice", "twice", "i", "more"]
    assert following.use_count == 4
