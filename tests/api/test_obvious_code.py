"""What a beginner writes first is either right or refused at the call."""

import copy
import pickle
import subprocess
import sys

import pytest

from imugi import *

RV64 = 'target triple = "riscv64-unknown-linux-gnu"\n'
SIMPLE = """
@g = global i32 0
@table = global [1 x ptr] [ptr @ext]
declare i32 @ext(i32)
define i32 @f(i32 %x) {
  %a = add i32 %x, 1
  %c = call i32 @ext(i32 %a)
  ret i32 %c
}"""
SWITCH = """
define i32 @f(i32 %x) {
e:
  switch i32 %x, label %o [ i32 1, label %t  i32 2, label %t ]
t:
  %p = phi i32 [ 7, %e ], [ 7, %e ]
  ret i32 %p
o:
  ret i32 0
}"""
THROWS = """
declare i32 @g()
declare i32 @personality(...)
define i32 @f() personality ptr @personality {
e:
  %r = invoke i32 @g() to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  br label %done
done:
  %p = phi i32 [ %r, %e ], [ 0, %pad ]
  ret i32 %p
}"""
PURE = """
define range(i32 0, 2) i32 @leaf(ptr readonly captures(none) %p) #0 {
  %x = load i32, ptr %p
  %y = and i32 %x, 1
  ret i32 %y
}
define i32 @middle(ptr readonly captures(none) %p) #0 {
  %x = call i32 @leaf(ptr %p) #0
  ret i32 %x
}
define i32 @top(ptr %p) #0 {
  %x = call i32 @middle(ptr %p)
  ret i32 %x
}
define i32 @apart() #0 {
  ret i32 0
}
attributes #0 = { noinline nounwind willreturn norecurse memory(argmem: read) }"""
DEBUG = """
define void @f() !dbg !3 {
  %v = alloca i32
    #dbg_declare(ptr %v, !6, !DIExpression(), !5)
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 3, column: 9, scope: !3)
!6 = !DILocalVariable(name: "count", scope: !3)"""


@pytest.mark.parametrize("triple", ["", "riscv64-unknown-linux-gnu", "riscv32-unknown-elf"])
def test_a_built_module_has_its_targets_layout(triple):
    module = Module()
    module.triple = triple
    second = module.declare_function("second", function_type(I64, [PTR]))
    build, pair = Builder(second.add_block()), struct_type([I32, I64])
    field = build.gep(pair, second.arguments[0], [const_int(I32, 0), const_int(I32, 1)])
    build.ret(build.load(I64, field))
    module = module.copy()
    run_passes(module)
    assert jit(module)["second"](bytes(8) + b"\7" + bytes(7)) == 7
    assert module.layout.offset_of(pair, 1) == 8
    assert module.layout.size_type is (I32 if "32" in triple else I64)


def test_mtriple_sets_the_layout(imugi):
    text = "@n = global i64 0\ndefine void @f() {\n store i64 1, ptr @n\n ret void\n}"
    assert "align 8" in imugi("opt", "-S", "-mtriple=riscv64", input=text).stdout


def test_declarations_and_calls_follow_the_abi():
    module = parse(RV64 + SIMPLE)
    add = module.get_function("f").instructions[0]
    hook = module.declare_function("hook", function_type(VOID, [I32, I1, I8], variadic=True))
    arguments = (add, const_int(I1, 1), const_int(I8, 200), add)
    call = Builder.after(add).call(hook, arguments)
    assert "(i32 signext %a, i1 zeroext true, i8 signext -56, i32 signext %a)" in str(call)
    hook.arguments[2].attributes.add("zeroext")
    assert "i8 zeroext -56" in str(call) and "signext" not in hook.arguments[2].attributes
    indirect = Builder(call).call(const_null(PTR), [add], function_type(VOID, [I32]))
    assert "signext" in indirect.argument_attributes(0)


def test_an_edit_withdraws_promises_from_the_function_and_its_callers():
    module = parse(PURE)
    leaf, middle, top, apart = module.functions
    hook = module.declare_function("hook", function_type(VOID, [PTR]))
    Builder.at_start(leaf.entry).call(hook, leaf.arguments)
    for function in (leaf, middle, top):
        assert list(function.attributes) == ["noinline"]
        assert list(function.arguments[0].attributes) == []
    assert list(middle.instructions[0].attributes) == ["noinline"]
    assert "range" not in leaf.result_attributes
    assert apart.attributes.get("memory") == "argmem: read"


def test_promises_that_still_hold_are_kept():
    module = parse(PURE)
    leaf, _, top, _ = module.functions
    Builder(leaf.entry.terminator).freeze(const_int(I32, 0))
    assert {"nounwind", "willreturn", "memory(argmem: read)"} <= set(top.attributes)
    assert "readonly" in leaf.arguments[0].attributes


def test_new_recursion_ends_the_promise_to_return():
    module = parse(PURE)
    leaf, _, top, _ = module.functions
    Builder(leaf.entry.terminator).call(top, leaf.arguments)
    assert not top.has_attribute("willreturn") and not top.has_attribute("norecurse")


def test_a_call_is_no_tail_call_once_a_local_has_escaped():
    body = "define void @f() {\n %v = alloca i32\n tail call void @g(ptr null)\n ret void\n}"
    module = parse("declare void @g(ptr)\n" + body)
    slot, call, _ = module.definitions[0].instructions
    Builder(call).call(call.callee, [slot])
    assert "tail" not in str(module)


def test_a_function_reads_memory_once_its_constant_is_writable():
    module = parse("""
        @secret = constant i8 7
        define i8 @f() memory(none) {
          %x = load i8, ptr @secret
          ret i8 %x
        }""")
    module.variables[0].is_read_only = False
    assert module.definitions[0].attributes.get("memory").startswith("read")


def test_the_optimiser_keeps_a_plug_ins_counter():
    caller = "\ndefine void @main(ptr %p) {\n call i32 @top(ptr %p)\n ret void\n}"
    module = parse("@calls = global i32 0\n" + PURE + caller)
    with Context():

        @function_pass("count")
        def count(function):
            if function.name == "leaf":
                Builder.at_start(function.entry).store(const_int(I32, 1), module.variables[0])

        run_passes(module, "count,default<O2>")
    program = jit(module)
    program["main"](b"abcd")
    assert program.read(program.address_of("calls"), 4) == b"\1\0\0\0"


def test_one_of_two_parallel_edges_is_split():
    module = parse(SWITCH)
    entry, both, other = module.definitions[0].blocks
    middle = split_edge(entry, 2)
    assert entry.successors == [other, both, middle]
    with pytest.raises(EditError, match="no edge"):
        split_edge(other, both)
    assert [jit(module)["f"](x) for x in range(4)] == [0, 7, 7, 0]


def test_a_phis_parallel_entries_change_together():
    module = parse(SWITCH)
    module.definitions[0].blocks[1].phis[0].set_operand(0, const_int(I32, 9))
    assert jit(module)["f"](2) == 9


@pytest.mark.parametrize("trips", [100, 100_000, 4_000_000_000])
def test_measured_loops_have_no_cap(trips):
    text = (
        "define void @f(i1 %c) {\n br label %l\nl:\n br i1 %c, label %l, label %x\nx:\n ret void\n}"
    )
    function = parse(text).definitions[0]
    loop = function.blocks[1]
    loop.terminator.set_branch_weights([3 * (trips - 1), 3])
    function.entry_count = 3
    assert BlockFrequency.of(function).count(loop) == pytest.approx(3 * trips, rel=1e-4)


def test_renaming_works():
    module = parse(SIMPLE)
    function = module.get_function("ext")
    function.name = "other"
    assert module.get_function("other") is function and module.get_function("ext") is None
    assert "call i32 @other" in str(parse(str(module)))


WRONG = """
    f.name = "ext"
    f.name = "llvm.f"
    g.linkage = "static"
    g.initializer = const_int(I64, 0)
    g.alignment = 3
    ret.name = "r"
    add.set_flags(Flag.EXACT)
    Builder(ret).binary(Op.ADD, add, add, Flag.EXACT)
    Builder(ret).load(VOID, g)
    Builder(ret).load(I32, g, 3)
    Builder(ret).gep(struct_type([I32]), g, [add, add])
    Builder(ret).call(ext, [])
    Builder(ret).freeze(ret)
    Builder(ret).freeze(parse(SIMPLE).definitions[0].arguments[0])
    Builder(ret).load(I32, parse(SIMPLE).variables[0])
    Builder(ret).jump(f.entry)
    Builder(ret).intrinsic("sqrt", [add])
    Builder(f.entry).freeze(add)
    module.declare_function("ext", function_type(VOID, [PTR]))
    module.declare_function("g", function_type(VOID, []))
    module.declare_function("new", I32)
    module.remove([ext])
    module.add_constructor(f)
    f.attributes.add("nounwnd")
    f.attributes.add("nonnull")
    f.attributes.add("memory(all)")
    f.arguments[0].attributes.add("nonnull")
    add.set_metadata("range", Metadata("x"))
    add.replace_and_erase(call)
    const_aggregate(array_type(I32, 2), [const_int(I32, 1)])
    array_type(VOID, 1)
    int_type(0)
    function_type(VOID, [VOID])
""".strip().splitlines()
NO_EDITS = """
    ret.operands[0] = add
    call.arguments.append(add)
    f.blocks.reverse()
    f.entry.instructions.remove(add)
    module.functions.pop()
    f.value_type.fields.clear()
    Builder(ret).binary(Pred.SLT, add, add)
    Builder(ret).binary(Op.ADD, add, 1)
    add.pointer
    Builder(ret).extract_value(const_null(struct_type([I32])), 0)
    copy.deepcopy(add)
""".strip().splitlines()


@pytest.mark.parametrize("line", WRONG + NO_EDITS, ids=str.strip)
def test_a_wrong_edit_is_refused_and_changes_nothing(line):
    module = parse(SIMPLE)
    (ext, f), before = module.functions, str(module)
    add, call, ret = f.instructions
    with pytest.raises(EditError if line in WRONG else TypeError):
        exec(line.strip(), {**globals(), **locals(), "g": module.variables[0]})
    assert str(module) == before and (add.users, ext.users) == ([call], [call])


@pytest.mark.parametrize(
    ("fault", "message"),
    [("flags", "flags"), ("linkage", "no linkage"), ("name", "by this name")],
)
def test_the_verifier_refuses_what_the_parser_would(fault, message):
    module = parse(SIMPLE)
    function = module.definitions[0]._ir
    if fault == "flags":
        function.instructions[0].flags = int(Flag.EXACT)
    else:
        setattr(function, fault, "ext")
    with pytest.raises(InputError, match=message):
        verify(module)


def test_a_call_has_a_location_and_a_variable_has_its_name():
    function = parse(DEBUG).definitions[0]
    slot, end = function.instructions
    assert Builder(slot).call(function, []).get_metadata("dbg").field("line") == "0"
    assert str(Builder(end).call(function, []).location) == "f.c:3:9"
    assert (slot.source_name, slot.location, function.location.line) == ("count", None, 1)


def test_a_copy_of_a_function_has_its_own_scopes():
    function = parse(DEBUG).definitions[0]
    twin = clone_function(function, "twin")
    scope = twin.entry.terminator.get_metadata("dbg").field("scope")
    assert scope == twin.get_metadata("dbg") != function.get_metadata("dbg")
    assert twin.instructions[0].source_name == "count"


def test_a_walk_skips_what_is_erased():
    function = parse("define void @f() {\ne:\n ret void\ndead:\n ret void\n}").definitions[0]
    dead, seen = function.blocks[1], []
    for block in function.blocks:
        seen.append(block.name)
        function.erase_blocks([dead])
    assert seen == ["e"]
    with pytest.raises(EditError, match="erased"):
        dead.terminator  # noqa: B018


def test_pads_are_refused_or_stepped_over():
    module = parse(THROWS)
    entry, pad, done = module.definitions[0].blocks
    zero = const_int(I32, 0)
    assert not can_split_edge(entry, pad)
    for edit in (
        lambda: split_edge(entry, pad),
        lambda: split_block(pad.first_non_phi),
        lambda: Builder(pad.first_non_phi).freeze(zero),
        lambda: Builder(done.phis[0]).freeze(zero),
        lambda: entry.terminator.set_successor(0, pad),
    ):
        with pytest.raises(EditError, match="pad|phi"):
            edit()
    assert Builder.at_start(pad).freeze(zero).previous.is_pad
    Builder.after(entry.terminator).freeze(entry.terminator)
    verify(module)


def test_a_global_knows_its_users_and_can_be_replaced():
    module = parse(SIMPLE)
    ext, f = module.functions
    assert (ext.users, ext.use_count) == ([f.instructions[1]], 1)
    assert ext.holders == [module.get_variable("table")]
    assert ext.is_address_taken and not f.is_address_taken
    ext.replace_all_uses_with(f)
    module.remove([ext])
    assert module.get_variable("table").initializer.elements == [f]
    assert f.instructions[1].called_function is f


def test_a_replacement_keeps_its_own_use_of_the_old_value():
    module = parse(SIMPLE)
    add, call, _ = module.definitions[0].instructions
    frozen = Builder.after(add).freeze(add)
    add.replace_all_uses_with(frozen)
    assert (frozen.operands, call.arguments) == ([add], [frozen])


def test_a_module_is_copied_and_pickled():
    module = parse(SIMPLE)
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert str(twin) == str(module) and twin.functions[0] is not module.functions[0]


def test_a_bad_pattern_is_called_a_pattern():
    with pytest.raises(InputError, match=r"in the pattern `load\(p\)`:"):
        match("load(p)", parse(SIMPLE).definitions[0].instructions[0])


TYPED = """
from imugi import *
@function_pass("a")
def a(f: Function) -> None:
    found: list[Instruction] = f.instructions
    i, build = found[0], Builder(found[0])
    build.call(f, found), build.call(f, f.arguments), build.gep(I32, f, [const_int(I32, 0)])
    build.binary(Op.ADD, i, i, Flag.NSW | Flag.NUW), build.compare(i.predicate, i, i)
    build.binary(Pred.SLT, i, i)  # wrong
    build.compare(Op.ADD, i, i)  # wrong
    print(i.opcode == Pred.EQ)  # wrong
    build.binary(Op.ADD, i, 1)  # wrong
    f.linkage = "static"  # wrong
@function_pass("b")  # wrong
def b(m: Module) -> None: ...
"""


def test_mypy_catches_just_the_wrong_calls(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "typed.py"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    flagged = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert flagged == {n for n, line in enumerate(TYPED.split("\n"), 1) if "# wrong" in line}


def test_a_call_is_no_tail_call_once_it_is_given_a_local():
    module = parse("""
        declare ptr @malloc(i64)
        declare i32 @peek(ptr captures(none)) memory(argmem: read)
        define i32 @f(ptr %other) {
          %heap = tail call ptr @malloc(i64 8)
          %field = getelementptr i8, ptr %heap, i64 4
          store i32 7, ptr %field
          %a = tail call i32 @peek(ptr %field)
          %b = tail call i32 @peek(ptr %other)
          %sum = add i32 %a, %b
          ret i32 %sum
        }""")
    heap = module.definitions[0].instructions[0]
    heap.replace_and_erase(Builder(heap).alloca(I64))
    assert "%a = call" in str(module) and "%b = tail call" in str(module)
    run_passes(module)
    assert "store i32 7" in str(module)


@pytest.mark.parametrize("triple", ["", "riscv32-unknown-elf"])
def test_variadic_arguments_are_promoted_as_in_c(triple):
    module = Module(triple)
    printf = module.declare_function("printf", function_type(I32, [PTR], variadic=True))
    function = module.declare_function("f", function_type(VOID, [PTR, FLOAT, I1]))
    build = Builder(function.add_block())
    call = build.call(printf, function.arguments)
    assert "(ptr %0, double %4, i1 zeroext %2)" in str(call) and call.previous.opcode == Op.FPEXT
    with pytest.raises(EditError, match="double"):
        build.va_arg(function.arguments[0], FLOAT)


def test_a_function_is_inlined_by_hand():
    module = parse(
        SWITCH + "\ndefine i32 @caller(i32 %y) {\n %r = call i32 @f(i32 %y)\n ret i32 %r}"
    )
    callee, caller = module.definitions
    call = caller.instructions[0]
    rest = split_block(call)
    result = Builder(rest).phi(I32)
    copies = ValueMap(dict(zip(callee.arguments, call.arguments)))
    for block in callee.blocks:
        copies[block] = caller.add_block()
    for each in callee.instructions:
        build = Builder(copies[each.block])
        if each.opcode == Op.RET:
            result.add_incoming(copies[each.returned_value], build.jump(rest).block)
        else:
            copies[each] = build.copy(each, copies)
    caller.entry.terminator.set_successor(0, copies[callee.entry])
    call.replace_and_erase(result)
    assert set(callee.blocks) < set(copies)
    module.remove([callee])
    assert [jit(module)["caller"](x) for x in (0, 2)] == [0, 7]


def test_a_copy_that_is_passed_by_value_is_not_specialised():
    module = parse("@g = global i64 0\ndefine void @f(ptr byval(i64) %p) {\n ret void\n}")
    function, known = module.definitions[0], module.variables[0]
    with pytest.raises(EditError, match="copy on the stack"):
        clone_function(function, "twin", ValueMap({function.arguments[0]: known}))
    with pytest.raises(TypeError, match="ValueMap"):
        clone_function(function, "twin", {})


@pytest.mark.parametrize("use", [jit, compile_module, Module.copy])
def test_an_unfinished_function_is_named(use):
    module = Module()
    module.declare_function("unfinished", function_type(VOID, [])).add_block()
    with pytest.raises(InputError, match="in @unfinished"):
        use(module)


def test_a_fault_names_its_function():
    program = jit(
        parse("""
        define i32 @outer(ptr %p) {
          %x = call i32 @inner(ptr %p)
          ret i32 %x
        }
        define internal i32 @inner(ptr %p) {
          %x = load i32, ptr %p
          ret i32 %x
        }""")
    )
    with pytest.raises(RuntimeError, match="in @inner: invalid access to address 0x0"):
        program["outer"](None)
    assert program["outer"](b"\5\0\0") == 5


def test_the_base_of_analyses_can_be_asked_for():
    function = parse(SIMPLE).definitions[0]
    assert Analysis.of(function).function is function
    assert isinstance(LoopInfo.of(function), LoopInfo)
