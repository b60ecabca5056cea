"""The builder, the larger edits and the analyses, judged by running what they make."""

import math

import pytest

from imugi import *

LOOP = """
define internal i32 @scale(i32 %unused, i32 %x, i32 %by) {
  %y = mul i32 %x, %by
  ret i32 %y
}
define i32 @sum(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr inbounds [2 x i8], ptr %p, i32 %i, i32 1
  %byte = load i8, ptr %at
  %wide = zext i8 %byte to i32
  %part = call i32 @scale(i32 0, i32 %wide, i32 2)
  %more = add i32 %total, %part
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}"""
DATA = bytes([0, 1, 0, 2, 0, 3])


def start(module, name, result, parameters=()):
    function = module.declare_function(name, function_type(result, parameters))
    return Builder(function.add_block()), *function.arguments


def i32(number):
    return const_int(I32, number)


def test_named_parts():
    module = parse(LOOP)
    scale, function = module.functions
    _, i, _, at, byte, _, part, more, _, again, branch, end = function.instructions
    assert (at.pointer, at.indexed_type) == (function.arguments[0], array_type(I8, 2))
    assert at.indices == [i, i32(1)] and module.layout.constant_offset(at) is None
    assert (byte.pointer, byte.accessed_type, byte.alignment) == (at, I8, 1)
    assert (part.callee, part.arguments[2], part.is_indirect_call) == (scale, i32(2), False)
    assert (branch.condition, again.predicate, more.predicate) == (again, Pred.SLT, Pred.NONE)
    assert i.entries[0] == (i32(0), function.entry) and end.returned_value is more
    assert fold(more, [i32(2), i32(3)]) is i32(5) and fold(more) is None
    assert is_speculatable(more) and not is_speculatable(byte)
    twin = Builder(more).copy(more)
    assert twin.is_identical(more) and len({twin.operation, more.operation}) == 1
    twin.set_flags(Flag.NSW)
    assert not twin.is_identical(more)


@pytest.mark.parametrize("triple", ["riscv64-unknown-elf", "riscv32-unknown-elf"])
def test_values_cross_in_both_directions(triple):
    module = Module(triple)
    types = [I1, I8, I64, FLOAT, PTR, *[DOUBLE] * 9, I32]
    host = module.declare_function("host", function_type(FLOAT, types))
    build, *arguments = start(module, "guest", FLOAT, types)
    build.ret(build.call(host, arguments))
    seen = []

    def record(truth, byte, wide, single, text: str, *rest):
        seen.extend([truth, byte, wide, single, text, *rest])
        return 0.5

    given = [True, -3, -(2**40), 1.5, "naïve", *[float(n) for n in range(9)], -7]
    guest = jit(module, {"host": record})["guest"]
    assert guest(*given) == 0.5 and seen == given
    with pytest.raises(OverflowError):
        guest(True, 256, *given[2:])


def test_variadic_imports_buffers_the_heap_and_constructors():
    module = Module("riscv64")
    state = module.add(GlobalVariable("state", I32, i32(0), linkage="internal"))
    (build,) = start(module, "early", VOID)
    build.store(i32(41), state)
    build.ret()
    module.add_constructor(build.block.function)
    log = module.declare_function("log_all", function_type(I32, [PTR], variadic=True))
    malloc = module.declare_function("malloc", function_type(PTR, [I64]))
    build, out = start(module, "run", I32, [PTR])
    cell = build.call(malloc, [const_int(I64, 4)])
    build.store(build.load(I32, state), cell)
    build.store(const_int(I8, 33), out)
    sine = build.intrinsic("sin", [const_float(DOUBLE, 0.5)])
    build.ret(build.call(log, [module.add_string("%d %f"), build.load(I32, cell), sine]))
    seen, buffer = [], bytearray(b"??")

    def log_all(template: bytes, *rest):
        seen.append((template, *rest))
        return -1

    assert jit(module, {"log_all": log_all, "sin": math.sin})["run"](buffer) == -1
    assert seen == [(b"%d %f", 41, math.sin(0.5))] and buffer == b"!?"
    with pytest.raises(InputError, match="undefined symbol '(log_all|sin)'"):
        jit(module)


def test_the_rarer_instructions():
    module = Module("riscv64")
    pair = module.add_struct("pair", [I8, I32])
    first = const_aggregate(pair, [const_int(I8, 1), i32(10)])
    held = module.add(GlobalVariable("held", pair, first))
    build, x = start(module, "f", I32, [I32])
    field = build.gep(pair, held, [i32(0), i32(1)])
    old = build.atomic_rmw("add", field, x)
    build.fence()
    swapped = build.extract_value(build.compare_exchange(field, i32(15), i32(100)), [1])
    lanes = build.insert_element(const_null(vector_type(I32, 2)), old, i32(0))
    turned = build.extract_element(build.shuffle(lanes, lanes, [None, 2]), i32(1))
    checked = build.intrinsic("sadd.with.overflow", [turned, build.load(I32, field)])
    doubled = build.assembly("slli $0, $1, 1", "=r,r", [build.extract_value(checked, [0])], I32)
    yes, no = [build.block.function.add_block() for _ in range(2)]
    build.indirect_branch(build.select(swapped, yes.take_address(), no.take_address()), [yes, no])
    Builder(yes).ret(doubled)
    Builder(no).ret(i32(-1))
    function = jit(parse(to_bitcode(module)))["f"]
    assert (function(5), function(5)) == (220, -1)
    assert module.layout.constant_offset(field) == 4 and pair.name == "pair"


def test_exceptions_and_switches_can_be_built():
    module = Module()
    thrower = module.declare_function("thrower", function_type(VOID, []))
    build, x = start(module, "f", VOID, [I32])
    function = build.block.function
    function.personality = module.declare_function("p", function_type(I32, [], variadic=True))
    calls, done, pad = [function.add_block() for _ in range(3)]
    build.switch(x, done).add_case(i32(4), calls)
    Builder(calls).invoke(thrower, [], done, pad)
    Builder(pad).resume(Builder(pad).landing_pad(cleanup=True))
    Builder(done).ret()
    entry = parse(str(module)).get_function("f").entry
    assert [key for key, _ in entry.terminator.cases] == [i32(4)]


def test_attributes_and_metadata_are_written_and_read_back():
    module = parse(LOOP)
    function = module.get_function("sum")
    function.attributes.add('"mine"="yes"')
    function.arguments[0].attributes.add("dereferenceable(6)")
    function.instructions[4].set_metadata("taint", Metadata("secret", i32(3), Metadata()))
    function = parse(to_bitcode(module)).get_function("sum")
    assert function.attributes.get("mine") == "yes"
    assert function.arguments[0].attributes.get("dereferenceable") == "6"
    assert function.instructions[4].get_metadata("taint").operands[:2] == ["secret", i32(3)]
    function.attributes.remove("mine")
    assert not function.has_attribute("mine")


def test_inlining_and_specialising():
    module = parse(LOOP)
    scale = module.get_function("scale")
    (call,) = scale.users
    triple = clone_function(scale, "triple", ValueMap({scale.arguments[2]: i32(3)}))
    call.replace_operand(scale, triple)
    assert jit(module)["sum"](DATA, 3) == 18
    assert can_inline(call) and inline_call(call) == [] and not triple.users
    assert jit(module)["sum"](DATA, 3) == 18


def test_changing_a_signature():
    module = parse(LOOP)
    scale, function = module.functions
    _, x, by = scale.arguments
    with pytest.raises(EditError, match="still used"):
        change_signature(scale, [x])
    assert not can_change_signature(function)
    change_signature(scale, [by, I32, x], lambda call: [call.function.arguments[1]])
    end = scale.entry.terminator
    end.set_operand(0, Builder(end).binary(Op.SUB, end.returned_value, scale.arguments[1]))
    assert jit(module)["sum"](DATA, 3) == 12 - 3 * 3


def test_scalar_evolution_gives_expressions():
    module = parse(LOOP)
    function = module.get_function("sum")
    p, n = function.arguments
    (loop,) = LoopInfo.of(function)
    evolution = ScalarEvolution.of(function)
    address = evolution.recurrence(function.instructions[3], loop)
    assert (address.start, address.step) == (Expression(p) + 1, 2)
    assert (address.at(5) - Expression(p)).constant == 11 and address.start.terms == {p: 1}
    assert str(address) == "{%p + 1, +, 2}"
    trips = evolution.symbolic_trip_count(loop)
    assert [trips.evaluate({n: each}) for each in (-4, 1, 3)] == [1, 1, 3]
    end = function.blocks[-1].terminator
    end.set_operand(0, (trips * 10).build(I32, end))
    assert [jit(module)["sum"](DATA, each) for each in (-4, 3)] == [10, 30]


def test_an_outdated_analysis_says_so():
    function = parse(LOOP).get_function("sum")
    tree = DominatorTree.of(function)
    with pytest.raises(ValueError, match="outdated"):
        tree.dominates(function.entry, split_edge(function.entry, 0))
