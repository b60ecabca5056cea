"""The simulator's vectors: lengths, traps, signals and cycles. QEMU checks the arithmetic."""

import io

import pytest
from simulated_programs import BOARD_BASE, executable, process, program

from imugi.backend import Cache, VectorUnit
from imugi.cores.model import Core
from imugi.simulate.endings import Fault
from imugi.simulate.process import Process
from imugi.support.errors import InputError

ON = ".option arch, +v\n"
WORDS = "vsetivli zero, 4, e32, m1, ta, ma"
EDGE = "li a1, 0x7fff1000 - 5"  # The stack's top has one readable page above it.


def run(xlen, text, **options):
    return process(xlen, ON + text, **options).run()


@pytest.mark.parametrize(
    "attributes, asked, size",
    [("", 0, 16), ("rv64i_zve32x_zvl32b", 0, 4), ("rv64iv_zvl256b", 0, 32), ("rv64iv", 512, 64)],
)
def test_the_length_is_what_is_asked_or_promised(attributes, asked, size):
    code = program(64, "csrr a0, vlenb; li a7, 93; ecall")[4096:]
    data = executable(64, code, attributes=attributes)
    assert Process(data, ["program"], vector_length=asked).run() == size


def test_a_length_below_the_promise_is_refused():
    with pytest.raises(InputError, match="at least 256 bits, not 128"):
        Process(executable(64, bytes(4), attributes="rv64iv_zvl256b"), ["a"], vector_length=128)


@pytest.mark.parametrize(
    "text",
    [
        "vadd.vv v1, v2, v3",
        "vsetivli zero, 1, e64, mf2, ta, ma; vmv1r.v v1, v2",
        "vsetivli zero, 1, e8, m2, ta, ma; vadd.vv v1, v2, v4",
        "vsetivli zero, 1, e8, m1, ta, ma; vfadd.vv v1, v2, v4",
        "vsetivli zero, 1, e64, m1, ta, ma; vwadd.vv v2, v4, v5",
        f"{WORDS}; fsrmi 5; vfadd.vv v1, v2, v4",
        f"{WORDS}; csrwi vstart, 1; vredsum.vs v1, v2, v4",
        "csrwi vl, 1",
    ],
)
def test_what_is_illegal(xlen, text):
    with pytest.raises(Fault, match="illegal instruction"):
        run(xlen, text)


def test_a_scalar_is_extended_with_its_sign(xlen):
    text = """vsetivli zero, 1, e64, m1, ta, ma; li a0, -2; vslide1up.vx v1, v2, a0
        li a1, 56; vsrl.vx v1, v1, a1; vmv.x.s a0, v1"""
    assert run(xlen, text) == 255


def test_a_first_fault_load_stops_at_the_edge_of_memory(xlen):
    start = f"vsetivli zero, 16, e8, m1, ta, ma; {EDGE}"
    assert run(xlen, f"{start}; vle8ff.v v1, (a1); csrr a0, vl") == 5
    assert run(xlen, f"{start}; vmv.v.i v0, 0; vle8.v v1, (a1), v0.t; csrr a0, vl") == 16
    for text in ("vle8.v v1, (a1)", "addi a1, a1, 5; vle8ff.v v1, (a1)"):
        with pytest.raises(Fault, match="address 0x7fff1000"):
            run(xlen, f"{start}; {text}")


def test_a_signal_handler_leaves_the_vectors_as_they_were(xlen):
    text = f"""lla t0, handler; addi sp, sp, -32; sw t0, 0(sp)
        li a0, 10; mv a1, sp; li a2, 0; li a3, 8; li a7, 134; ecall
        {WORDS}; vmv.v.i v1, 7
        li a7, 172; ecall; li a1, 10; li a7, 129; ecall
        vredsum.vs v1, v1, v2; vmv.x.s a0, v1; lw t0, 28(sp); add a0, a0, t0; j 1f
    handler: vsetivli zero, 1, e8, m1, ta, ma; vmv.v.i v1, 0; li t0, 100; sw t0, 28(s1); ret
    1:"""
    assert run(xlen, f"addi s1, sp, -32; {text}") == 128


def test_a_board_starts_with_its_vectors_off(xlen):
    def boot(text):
        end = "slli a0, a0, 16; li t0, 0x3333; or a0, a0, t0; li t0, 0x100000; sw a0, 0(t0)"
        return Process(program(xlen, f"{ON}{text}; {end}", BOARD_BASE), ["image"]).run()

    with pytest.raises(Fault, match="set mstatus.VS"):
        boot(WORDS)
    assert boot(f"li t0, 0x200; csrs mstatus, t0; {WORDS}; csrr a0, vl") == 4


def test_the_trace_has_each_access(xlen):
    ran, file = process(xlen, f"{ON}{WORDS}; vle32.v v1, (sp); csrwi vxrm, 2"), io.StringIO()
    ran.trace_to(file)
    ran.run()
    lines = file.getvalue().splitlines()
    assert lines[1].count(" mem ") == 4 and "c10_vxrm" in lines[2] and lines[2].endswith("02")


def test_the_trace_has_the_registers_of_a_group(xlen):
    ran, file = process(xlen, f"{ON}vsetivli a0, 5, e32, m2, tu, mu; vid.v v8"), io.StringIO()
    ran.trace_to(file)
    ran.run()
    first, second = [" ".join(line.split()[5:]) for line in file.getvalue().splitlines()[:2]]
    five, type = f"0x{5:0{xlen // 4}x}", f"0x{0x11:0{xlen // 4}x}"
    assert first == f"x10 {five} c3104_vl {five} c3105_vtype {type}"
    assert second == f"e32 m2 l5 v8 0x00000003000000020000000100000000 v9 0x{4:032x}"


@pytest.mark.parametrize(
    "text, usual, harsh",
    [
        ("li a0, 6; vsetvli a0, a0, e32, m1, ta, ma", 4, 3),
        ("vsetivli zero, 2, e8, m1, ta, ma; vsetvli zero, zero, e16, m2; csrr a0, vl", 2, 2),
        ("vsetivli zero, 2, e8, m1, ta, ma; vsetvli zero, zero, e16, m1; csrr a0, vl", 2, 0),
        ("vsetivli zero, 1, e8, m1, ta, ma; vmv.s.x v1, zero; {second}", 0, 255),
        ("vsetivli zero, 1, e8, m1, tu, ma; vid.v v1; {second}", 0, 0),
        ("vsetivli zero, 2, e8, m1, tu, ma; vid.v v1, v0.t; {second}", 0, 255),
        ("vsetivli zero, 0, e8, m1, ta, ma; vid.v v1; {second}", 0, 0),
        ("vsetivli zero, 1, e8, m1, tu, mu; vmclr.m v1; {second}", 0, 255),
        ("vsetivli zero, 1, e8, mf2, tu, mu; vnsrl.wi v1, v1, 0; {second}", 0, 255),
        ("vsetivli zero, 1, e8, mf2, tu, mu; vnsrl.wi v1, v2, 0; {second}", 0, 0),
    ],
)
def test_the_harsh_choices(xlen, text, usual, harsh):
    second = "vsetivli zero, 1, e8, m1, ta, ma; vslidedown.vi v2, v1, 1; vmv.x.s a0, v2"
    text = text.format(second=second)
    assert (run(xlen, text), run(xlen, text, is_harsh=True)) == (usual, harsh)


@pytest.mark.parametrize(
    "isa, text",
    [("rv64i_zve32x_zvl128b", "vwadd.vv v2, v4, v5"), ("rv64iv", "vwadd.wv v2, v4, v5")],
)
def test_what_only_a_harsh_processor_refuses(isa, text):
    code = program(64, f"{ON}{WORDS}; {text}; li a0, 0; li a7, 93; ecall")[4096:]
    data = executable(64, code, attributes=isa)
    assert Process(data, ["program"]).run() == 0
    with pytest.raises(Fault, match="illegal instruction"):
        Process(data, ["program"], is_harsh=True).run()


@pytest.mark.parametrize(
    "core, body, cycles",
    [
        ({}, "vadd.vv v8, v8, v16", 4),
        ({}, "vadd.vv v8, v8, v16; nop", 4),
        ({}, "vwadd.vv v8, v16, v20", 8),
        ({}, "vrgather.vv v8, v16, v20", 16),
        ({}, "vlseg2e32.v v8, (sp)", 16),
        ({}, "vlse32.v v8, (sp), zero", 10),
        ({}, "vdiv.vv v8, v8, v16", 40),
        ({}, "vredsum.vs v8, v8, v16; vmv.x.s a0, v8; addi a0, a0, 1", 18),
        ({}, "andi t0, s0, 1; addi t0, t0, 4; vsetvli x0, t0, e32, m4; vdiv.vv v8, v8, v8", 18),
        ({"vector": VectorUnit(64)}, "vadd.vv v8, v8, v16", 8),
        ({"data_cache": Cache(64, miss=9)}, "vle32.v v8, (sp); addi sp, sp, -64", 13),
    ],
)
def test_the_cycles_of_a_trip(core, body, cycles):
    counts = []
    for trips in (100, 200):
        text = (
            f"li s0, {trips}; vsetivli zero, 10, e32, m4; 1: {body}; addi s0, s0, -1; bnez s0, 1b"
        )
        ran = process(64, ON + text, core=Core("test", **core), is_profiled=True)
        ran.run()
        assert ran.profile().total.cycles == ran.cycles
        counts.append(ran.cycles)
    assert counts[1] - counts[0] == 100 * cycles
