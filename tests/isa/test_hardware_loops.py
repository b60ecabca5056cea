"""Which loops the processor is left to count, and that each still does what it did."""

import random
import signal

import pytest
from assembly import read_elf
from backend_tools import compiled
from custom_machines import agrees, declare_loop, declare_updates, loop, mnemonics
from simulated_programs import BASE, BOARD_BASE, EXIT, executable

from imugi.backend import machine_pass
from imugi.codegen.options import CodegenOptions
from imugi.driver.assembly import assemble_for, target_for
from imugi.isa.custom import instruction, state
from imugi.isa.encoding import CUSTOM_3, B, Format, R
from imugi.simulate.elf import open_elf
from imugi.simulate.linker import Image
from imugi.simulate.process import Process
from imugi.support.context import Context
from imugi.support.errors import InputError

pytestmark = pytest.mark.usefixtures("own_context")
SUM = "%m = mul i32 %s, 31 ; %t = add i32 %m, %x"
CALLEE = "define i32 @g(i32 %a) noinline { ; %b = xor i32 %a, 5 ; ret i32 %b ; }"
COUNTED = {
    "a sum": loop(SUM),
    "a short body": loop("%t = mul i32 %s, %k"),
    "a store": loop("%t = xor i32 %s, %x ; store i32 %t, ptr %q"),
    "the index": loop("%y = mul i32 %i, %x ; %t = add i32 %s, %y"),
    "a count that is read": loop("%y = sub i32 %n, %i ; %z = mul i32 %y, %s ; %t = xor i32 %z, %x"),
    "values that rotate": loop(
        "%t = add i32 %u, %x",
    ).replace("%q = get", "%u = phi i32 [%k, %entry], [%s, %loop]\n%q = get"),
    "a global": loop(
        "%v = load volatile i32, ptr @v ; %t = add i32 %s, %v ; store volatile i32 %x, ptr @v",
        head="@v = global i32 3",
    ),
}
UNCOUNTED = {
    "a call": loop("%t = call i32 @g(i32 %s)", head=CALLEE),
    "a library call": loop(
        "%w = zext i32 %x to i64 ; %h = shl i64 %w, 9 ; %d = zext i32 %n to i64"
        " ; %e = udiv i64 %h, %d ; %y = trunc i64 %e to i32 ; %t = add i32 %s, %y"
    ),
    "a branch": loop(
        "%c = icmp ult i32 %x, %s ; br i1 %c, label %then, label %latch"
        f" ; then: ; store i32 %s, ptr %q ; br label %latch ; latch: ; {SUM}"
    ),
    "an early exit": loop(
        f"%c = icmp eq i32 %i, %k ; br i1 %c, label %out, label %latch ; out: ; ret i32 %s"
        f" ; latch: ; {SUM}"
    ),
    "assembly": loop(f'call void asm sideeffect "j 1f\\0A1:", ""() ; {SUM}'),
    "the old value after": loop(SUM, after="ret i32 %old").replace(
        "%r = phi i32 [7, %entry], [%t,", "%old = phi i32 [7, %entry], [%s,"
    ),
    "a fence": loop(f"fence seq_cst ; {SUM}"),
    "small code": loop(SUM).replace("%k) {", "%k) optsize {"),
}
NEST = """
define i32 @f(ptr %p, i32 %n, i32 %k) {
entry:
  %m = add i32 %n, 1
  br label %outer
outer:
  %j = phi i32 [1, %entry], [%j1, %tail]
  %a = phi i32 [%k, %entry], [%t, %tail]
  br label %inner
inner:
  %i = phi i32 [0, %outer], [%i1, %inner]
  %s = phi i32 [%a, %outer], [%t, %inner]
  %q = getelementptr inbounds i32, ptr %p, i32 %i
  %x = load i32, ptr %q
  %y = mul i32 %s, %j
  %t = add i32 %y, %x
  %i1 = add nuw nsw i32 %i, 1
  %c = icmp ne i32 %i1, %j
  br i1 %c, label %inner, label %tail
tail:
  %j1 = add nuw nsw i32 %j, 1
  %d = icmp ne i32 %j, %m
  br i1 %d, label %outer, label %done
done:
  ret i32 %t
}"""

COUNTDOWN = """
define i32 @f(i32 %p, i32 %n, i32 %k) DEBUG {
entry:
  %any = icmp ne i32 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i32 [%n, %entry], [%next, %loop]
  %s = phi i32 [%p, %entry], [%t, %loop]
  RECORD
  %m = mul i32 %s, %k
  %t = add i32 %m, 1
  %next = add i32 %i, -1
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %done
done:
  %r = phi i32 [%p, %entry], [%t, %loop]
  %z = add i32 %r, %n
  ret i32 %z
}"""
VARIABLE = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0,
  type: !DISubroutineType(types: !{!6}))
!4 = !DILocalVariable(name: "i", scope: !3, file: !1, line: 1, type: !6)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"""


@pytest.mark.parametrize(("width", "features"), [(32, "m"), (64, "m c")])
@pytest.mark.parametrize("name", COUNTED)
def test_a_straight_loop_is_counted(name, width, features):
    declare_loop()
    declare_updates()
    assert mnemonics(COUNTED[name], width, features).count("repeat") == 1
    assert agrees(COUNTED[name], width, features)


@pytest.mark.parametrize("name", UNCOUNTED)
def test_any_other_is_not(name):
    declare_loop()
    assert "repeat" not in mnemonics(UNCOUNTED[name]) and agrees(UNCOUNTED[name])


def test_only_the_inner_loop_of_a_nest_is():
    declare_loop()
    assert mnemonics(NEST).count("repeat") == 1 and agrees(NEST)


def test_a_count_that_may_be_two_to_the_32_is_not_taken_for_zero():
    declare_loop()
    text = loop("%t = mul i32 %s, %k", guard="ne").replace("add nuw", "add")
    text = text.replace("%x = load i32, ptr %q", "")  # No array is that long.
    assert "repeat" in mnemonics(text)
    assert "repeat" not in mnemonics(text.replace("icmp ne i32 %n, 0", "icmp ne i32 %k, 0"))


def test_the_body_is_aligned_long_enough_and_never_shortened():
    declare_loop()
    listing = compiled(COUNTED["a short body"], 32, "m c").decode().split("\t.p2align\t2\n")[-1]
    lines = listing.partition("\t.option\tpop")[0].splitlines()
    assert [lines[1], lines[3]] == ["\t.option\tnorelax", "\t.option\tnorvc"]
    assert lines[2].endswith(".+16") and len(lines[4:]) == 3


def test_no_short_instruction_stands_where_assemblers_refuse_it():
    declare_loop(aligned=False)
    instruction("c.nand rd, rs2", Format("100 111 rd' 11 rs2' 00"), "~(rd & rs2)")
    nand = "%{0}a = and i32 {1}, {2} ; %{0} = xor i32 %{0}a, -1"
    body = [nand.format("u", "%s", "%x"), "%m = mul i32 %u, %x", nand.format("t", "%m", "%k")]
    names = mnemonics(loop(" ; ".join(body)), 32, "m c")
    assert names.count("c.nand") == 2 and "repeat" not in names


def test_a_late_pass_may_rely_on_the_counter_s_last_value():
    declare_loop()

    @machine_pass("add-zero", after="prologepilog")
    def add_the_counter(function):
        for each in function.instructions:
            if each.mnemonic == "bne":
                addition = function.make("add", 10, 10, max(each.uses))
                each.block.succs[1].instructions[0].insert_before(addition)

    text = COUNTDOWN.replace("RECORD", "").replace("DEBUG", "")
    assert "repeat" in mnemonics(text) and agrees(text, rows=[(1, 3), (9, 5)])


def test_a_debugger_is_not_sent_to_a_counter_that_no_longer_counts():
    def has_place():
        text = COUNTDOWN.replace("RECORD", "#dbg_value(i32 %i, !4, !DIExpression(), !5)")
        text = text.replace("DEBUG", "!dbg !3").replace("%s, %k", "%s, %k, !dbg !5") + VARIABLE
        dwarf = read_elf(compiled(text, 32, filetype="obj")).get_dwarf_info(False)
        entries = [e for e in next(dwarf.iter_CUs()).iter_DIEs() if e.tag == "DW_TAG_variable"]
        return any("DW_AT_location" in each.attributes for each in entries)

    with Context():
        assert has_place()
    declare_loop()
    assert not has_place()


def chain(count):
    steps = [f"%c{n + 1} = {'xor add'.split()[n % 2]} i32 %c{n}, %x" for n in range(count)]
    return " ; ".join(["%c0 = mul i32 %s, %k", *steps, f"%t = mul i32 %c{count}, %k"])


def test_a_body_past_the_label_s_reach_stays_a_loop():
    declare_loop(bits=4)
    texts = [loop(chain(count)) for count in range(7, 14)]
    counted = ["repeat" in mnemonics(text) for text in texts]
    assert counted == [True] * 4 + [False] * 3 and all(map(agrees, texts))


def test_spills_may_be_in_the_body():
    declare_loop()
    loads = [f"%a{n} = getelementptr i32, ptr %p, i32 {n}" for n in range(34)]
    loads += [f"%v{n} = load volatile i32, ptr %a{n}" for n in range(34)]
    steps = [f"%c{n + 1} = {'xor add'.split()[n % 2]} i32 %c{n}, %v{n}" for n in range(34)]
    body = " ; ".join(["%c0 = add i32 %s, %x", *steps, "%t = mul i32 %c34, %k"])
    text = loop(body, before=" ; ".join(loads))
    assert {"repeat", "sw"} <= set(mnemonics(text)) and agrees(text, features="m c")


def test_a_function_with_a_loop_of_its_own_is_left_alone():
    declare_loop()
    text = loop(SUM, before='call void asm sideeffect "repeat x0, 1f\\0A1:", ""()')
    assert mnemonics(text).count("repeat") == 1


def test_a_loop_may_be_only_for_assembly():
    declare_loop(select=False)
    assert "repeat" not in mnemonics(loop(SUM))


def test_a_branch_that_counts_down_is_used():
    instruction("dbnz rs1, label", B(CUSTOM_3, 6), "rs1 = rs1 - 1; branch(rs1 != 1)")
    assert "dbnz" in mnemonics(loop(SUM))
    assert all(agrees(each) for each in [*COUNTED.values(), *UNCOUNTED.values(), NEST])


def random_body(chance):
    names, lines = ["%s", "%x", "%i", "%k", "%n", "3"], []
    for index in range(chance.randrange(1, 9)):
        operator, a, b = chance.choice(["add", "xor", "mul", "sub"]), *chance.sample(names, 2)
        lines.append(f"%v{index} = {operator} i32 {a}, {b}")
        names.append(f"%v{index}")
        if chance.random() < 0.5:
            lines.append(f"%p{index} = getelementptr i32, ptr %q, i32 {chance.randrange(-2, 3)}")
            if chance.random() < 0.5:
                lines.append(f"store i32 {chance.choice(names)}, ptr %p{index}")
            else:
                lines.append(f"%l{index} = load i32, ptr %p{index}")
                names.append(f"%l{index}")
    return " ; ".join([*lines, f"%t = add i32 {names[-1]}, {chance.choice(names)}"])


def test_random_loops_do_what_they_did():
    declare_loop()
    declare_updates()
    chance = random.Random(20)
    for text in [loop(random_body(chance)) for _ in range(25)]:
        assert agrees(text), text


INTERRUPTED = """
@data = global [64 x i32] zeroinitializer
@rings = global i32 0
define i32 @work(i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %old = load volatile i32, ptr @data
  %new = add i32 %old, 1
  store volatile i32 %new, ptr @data
  %next = add nuw nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %new
}
define void @handler() align 4 "interrupt"="machine" {
  store volatile i32 -1, ptr inttoptr (i32 u0x2004004 to ptr)
  %seen = load volatile i32, ptr @data
  store volatile i32 %seen, ptr @rings
  call i32 @work(i32 5)
  ret void
}"""


def image(start, text, address):
    options = CodegenOptions()
    options.triple, options.features = "riscv32", ["+m"]
    first = assemble_for(target_for(options), start, [])
    text = text.replace("@data =", "@data = dso_local").replace("@rings =", "@rings = dso_local")
    objects = [open_elf(each, "") for each in (first, compiled(text, 32, filetype="obj"))]
    return executable(32, bytes(Image(objects, address, lambda name: None).data), address)


def test_a_handler_may_call_the_loop_that_it_interrupts():
    declare_loop()
    assert mnemonics(INTERRUPTED).count("repeat") == 1
    start = """lla sp, 1f; lla t0, handler; csrw mtvec, t0
        li t0, 0x2004000; li t1, 20; sw t1, 0(t0); sw zero, 4(t0)
        li t0, 0x80; csrs mie, t0; csrsi mstatus, 8
        li a0, 1000; call work; lw s1, rings; lw s2, data
        li a0, 0x5555; li t0, 0x100000; sw a0, 0(t0); .space 256; 1:"""
    board = Process(image(start, INTERRUPTED, BOARD_BASE), ["image"])
    assert board.run() == 0
    # The handler's additions are lost if it came between a load and a store.
    assert 0 < board.processor.register(9) < 100 and board.processor.register(18) in (1000, 1005)


def test_a_handler_that_cannot_save_the_loop_is_refused():
    declare_loop(csrs=False)
    with pytest.raises(InputError, match="must save 'first', .* no instruction reads it"):
        compiled(INTERRUPTED, 32)


def test_a_handler_saves_scratch_state_too():
    state("spare", scratch=True)
    instruction("put rs1", R(CUSTOM_3, 0, 0), "spare = rs1")
    instruction("get rd", R(CUSTOM_3, 1, 0), "rd = spare")
    names = mnemonics(INTERRUPTED)
    assert names.index("get") < names.index("call") < names.index("put")


def test_a_signal_handler_may_run_a_loop_too():
    declare_loop()
    start = f"""li a0, {signal.SIGSEGV}; lla a1, action; li a2, 0; li a3, 8; li a7, 134; ecall
        li s0, 0; li s1, 0; li t0, 9
        repeat t0, 1f; addi s0, s0, 1; lw t1, 0(s1); nop
        1: mv a0, s0; {EXIT}
        mend: sw sp, 128 + 160 + 4 * 9(sp); li a0, 5; tail work
        action: .word mend, 0, 0, 0"""
    text = INTERRUPTED.partition("define void @handler")[0]
    assert Process(image(start, text, BASE), ["program"]).run() == 9


def test_a_loop_that_is_unrolled_for_lanes_is_counted_too():
    declare_loop()
    does = "rd + sum(rs1.b[i] * rs2.b[i] for i in range(4))"
    instruction("dot rd, rs1, rs2", R(CUSTOM_3, 0, 0), does)
    text = loop(
        "%at = getelementptr inbounds i8, ptr %from, i32 %i ; %b = load i8, ptr %at"
        " ; %w = zext i8 %b to i32 ; %m = mul i32 %w, %w ; %t = add i32 %s, %m",
        before="%from = getelementptr i8, ptr %p, i32 %k",
    ).replace("%x = load i32, ptr %q", "")
    names = mnemonics(text)
    assert "dot" in names and names.count("repeat") == 2  # The other takes what is left over.
    assert agrees(text, rows=[(n, k) for n in (0, 3, 4, 9, 40) for k in (0, 1)])
