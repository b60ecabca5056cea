"""Linux processes, custom instructions, faults and the trace."""

import io
import os
import random

import pytest
from simulated_programs import BASE, EXIT, process, program, status

from imugi.backend import CUSTOM_0, I, R, instruction
from imugi.isa.operations import OPERATIONS as GRAPH_OPERATIONS
from imugi.simulate.endings import Fault
from imugi.simulate.process import Process
from imugi.simulate.processor import Processor
from imugi.support.errors import InputError
from imugi.support.operations import INTEGERS, OPERATIONS, Signature

ENOSYS, EFAULT = -38 % 256, -14 % 256
MAP_PAGE = "li a0, 0; li a1, 4096; li a2, 3; li a3, 0x22; li a7, 222; ecall; mv s0, a0"


def call(number, *arguments):
    """An argument is a number, a register or a label."""
    ways = [
        "li" if isinstance(each, int) else "mv" if each in ("s0", "sp") else "lla"
        for each in arguments
    ]
    lines = [f"{way} a{n}, {each}" for n, (way, each) in enumerate(zip(ways, arguments))]
    return "\n".join([*lines, f"li a7, {number}; ecall\n"])


def test_it_gets_arguments_and_writes_output(xlen, capfd):
    code = program(xlen, f"lw s0, {xlen // 4}(sp)\n{call(64, 1, 's0', 5)}{EXIT}")
    assert Process(code, ["program", "hello"]).run() == 5
    assert capfd.readouterr().out == "hello"


def test_it_sees_no_descriptors_of_ours(xlen, tmp_path):
    with open(tmp_path / "ours", "wb") as ours:
        assert status(xlen, call(64, ours.fileno(), "sp", 1)) == -9 % 256


def test_a_call_that_is_not_carried_out_says_so(xlen):
    assert status(xlen, call(220, 17)) == ENOSYS  # clone
    assert status(xlen, call(64, 1, 16, 1)) == EFAULT


def test_files_are_not_lost_to_flags_and_our_folder_stays(xlen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / name).write_text(name)
    names = '.data\na: .asciz "a"\nb: .asciz "b"\nup: .asciz ".."\n.text\n'
    assert status(xlen, names + call(35, -100, "a", 0x200)) == -20 % 256  # rmdir
    assert status(xlen, names + call(276, -100, "a", -100, "b", 1)) == -17 % 256  # NOREPLACE
    assert [(tmp_path / name).read_text() for name in "ab"] == ["a", "b"]
    assert status(xlen, names + call(49, "up")) == 0
    assert os.getcwd() == str(tmp_path)


@pytest.mark.parametrize(
    "misuse",
    [
        call(226, "s0", 4096, 1) + "lb a0, 0(s0); sb a0, 0(s0)",
        call(215, "s0", 4096) + "lb a0, 0(s0)",
        "li a0, 4094; add a0, a0, s0; lw a0, 0(a0)",
        "jr s0",
    ],
)
def test_memory_is_protected(xlen, misuse):
    assert status(xlen, f"{MAP_PAGE}; li a0, 9; sw a0, 1(s0); lw a0, 1(s0)") == 9
    with pytest.raises(Fault, match="invalid access") as caught:
        status(xlen, f"{MAP_PAGE}\n{misuse}")
    assert caught.value.signal == 11


def test_code_that_is_rewritten_runs_anew_after_a_fence(xlen):
    text = """li a0, 0; li s1, 2
    1:  addi a0, a0, 1
        lla t0, 1b; li t1, 0x01050513; sw t1, 0(t0); fence.i  # addi a0, a0, 16
        addi s1, s1, -1; bnez s1, 1b"""
    assert status(xlen, text) == 17


def test_a_signal_handler_runs_and_returns(xlen):
    word = ".quad" if xlen == 64 else ".word"
    text = f"""{call(134, 10, "action", 0, 8)}li s1, 7
        li a7, 172; ecall; li a1, 10; li a7, 129; ecall
        lw a0, seen; add a0, a0, s1; j 1f
    handler: sw a0, seen, t0; li s1, 0; ret
    .balign 8
    action: {word} handler, 0, 0, 0
    seen: .word 0
    1:"""
    assert status(xlen, text) == 17


def test_the_statements_of_a_custom_instruction_read_the_old_values(xlen):
    instruction("lb.post rd, imm(rs1)", I(CUSTOM_0, 0), "rd = load8s(rs1); rs1 = rs1 + imm")
    text = """li a0, -3; sb a0, 0(sp); mv a1, sp
        .insn i CUSTOM_0, 0, a0, a1, 8
        sub a1, a1, sp; srai a0, a0, 8; add a0, a0, a1"""
    assert status(xlen, text) == 7


def test_each_integer_operation_gives_what_folding_does(xlen):
    names = [
        name
        for name, operation in OPERATIONS.items()
        if name in GRAPH_OPERATIONS and operation.signature != Signature.RESIZE
    ]
    for index, name in enumerate(names):
        operands = ", ".join(["rs1", "rs2", "rd"][: OPERATIONS[name].arity])
        instruction(f"op{index} rd, rs1, rs2", R(CUSTOM_0, 0, index), f"{name}({operands})")
    processor, chance = Processor(xlen), random.Random(xlen)
    processor.map(BASE, 4096)
    for index, name in enumerate(names):
        address = BASE + 4 * index
        processor.store(address, 4, index << 25 | 2 << 20 | 1 << 15 | 3 << 7 | CUSTOM_0)
        for _ in range(40):
            edges = [0, 1, -1, xlen, 1 << xlen - 1, chance.randrange(70), chance.getrandbits(xlen)]
            values = [chance.choice(edges) % 2**xlen for _ in range(OPERATIONS[name].arity)]
            for number, value in enumerate(values, 1):
                processor.set_register(number, value)
            processor.run(address, limit=1)
            expected = OPERATIONS[name].value(INTEGERS, xlen, xlen, values)
            assert processor.register(3) == expected, (name, values)


def test_a_meaning_that_cannot_be_run_is_refused_by_name(xlen):
    instruction("odd rd, rs1, rs2", R(CUSTOM_0, 0, 0), "sshl_sat(rs1, rs2)")
    with pytest.raises(InputError, match="instruction 'odd': .* cannot carry out 'sshl_sat'"):
        status(xlen, ".insn r CUSTOM_0, 0, 0, a0, a0, a0")


@pytest.mark.parametrize(
    ("rounding", "bits", "flags"), [("rne", 0x3F800000, 1), ("rup", 0x3F800001, 1)]
)
def test_floats_round_as_told_and_raise_flags(xlen, rounding, bits, flags):
    text = f"""li a0, 0x3f800000; fmv.w.x fa0, a0; li a0, 0x21800000; fmv.w.x fa1, a0
        fadd.s fa0, fa0, fa1, {rounding}; fmv.x.w s0, fa0; frflags a0"""
    ran = process(xlen, text)
    assert (ran.run(), ran.processor.register(8)) == (flags, bits)


@pytest.mark.parametrize(
    ("text", "signal", "cause"),
    [
        ("lw a0, 16(zero)", 11, "address 0x10 at 0x10000"),
        (".word 0xb", 4, "illegal instruction 0x0000000b at .*-load="),
        ("csrr a0, mstatus", 4, "illegal instruction 0x30002573"),
        ("mret", 4, "illegal instruction 0x30200073 at 0x10000$"),
        ("fsrmi 5; fadd.s fa0, fa0, fa0", 4, "at 0x10004"),
        ("addi a0, sp, 2; amoadd.w a0, a0, (a0)", 7, "misaligned"),
        ("ebreak", 5, "breakpoint"),
    ],
)
def test_faults(xlen, text, signal, cause):
    with pytest.raises(Fault, match=cause) as caught:
        status(xlen, text)
    assert caught.value.signal == signal


def test_the_trace_is_in_spikes_format():
    text = "auipc t0, 0; lhu a0, 0(t0); sh a0, 64(t0); fmv.w.x fa0, a0; fsrmi 2; .half 0x4505, 1"
    traced, file = process(32, text), io.StringIO()
    traced.trace_to(file)
    assert traced.run() == 1
    assert file.getvalue().splitlines()[:7] == [
        "core   0: 0 0x00010000 (0x00000297) x5  0x00010000",
        "core   0: 0 0x00010004 (0x0002d503) x10 0x00000297 mem 0x00010000",
        "core   0: 0 0x00010008 (0x04a29023) mem 0x00010040 0x0297",
        "core   0: 0 0x0001000c (0xf0050553) f10 0xffffffff00000297",
        "core   0: 0 0x00010010 (0x00215073) c2_frm 0x00000002",
        "core   0: 0 0x00010014 (0x4505) x10 0x00000001",
        "core   0: 0 0x00010016 (0x0001)",
    ]


@pytest.mark.parametrize("length", [3, 40, 70, 4098])
def test_a_truncated_program_is_refused(length):
    with pytest.raises(InputError, match="no valid ELF"):
        Process(program(64, EXIT)[:length], ["program"])
