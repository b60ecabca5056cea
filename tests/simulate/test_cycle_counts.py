"""What a loop's body costs on a core, and what the profile says of it."""

import pytest
from simulated_programs import BASE, process

from imugi.backend import CUSTOM_0, Cache, FunctionalUnit, R, instruction
from imugi.cores.model import Core

CUSTOM = ".insn r CUSTOM_0, 0, 0, a0, a1, a2"


def looped(body, trips):
    return f"""li s0, {trips}; li a2, 3; lui s1, 0x7f000
        .balign 32
    1:  {body}
        addi s0, s0, -1; bnez s0, 1b"""


def cycles_a_trip(core, body):
    """It is the same with a profile, whose parts add up to it."""
    counts = []
    for trips, is_profiled in [(200, False), (400, False), (400, True)]:
        ran = process(32, looped(body, trips), core=core, is_profiled=is_profiled)
        ran.run()
        counts.append(ran.cycles)
    assert counts[1] == counts[2] == ran.profile().total.cycles
    return (counts[1] - counts[0]) / 200


# As measured on its Verilog. The loop itself takes 3.
@pytest.mark.parametrize("xlen", [32], indirect=True)
@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        ("lw a0, 0(s1); lw a0, 0(s1); addi a0, a0, 1", 8),
        ("slli a0, a0, 1; addi a0, a0, 1", 6),
        ("mul a0, a0, a0; addi a0, a0, 1", 7),
        ("div a0, a1, a2; addi a0, a0, 1; nop; nop", 41),
        ("j 2f; nop; 2:", 5),
        ("beqz zero, 2f; nop; 2:", 6),
        ("2: nop; bnez zero, 2b", 7),
        ("lla a0, 2f; jr a0; nop; 2:", 8),
        ("sw a0, 0(sp); nop; lw a1, 0(sp)", 11),
        ("sw a0, 0(sp); nop; nop; lw a1, 0(sp)", 7),
        ("lw a0, 0(s1); addi a0, a0, 1; addi s1, s1, 32; nop", 21),
        ("sw a0, 0(s1); addi s1, s1, 32", 5),
        (f"nop; nop; lw a4, 0(sp); {CUSTOM}; nop; nop", 11),
        (f"nop; nop; {CUSTOM}; {CUSTOM}; nop; nop", 9),  # With a unit from `imugi hardware`.
    ],
)
def test_vexriscv(xlen, body, cycles):
    instruction("sum rd, rs1, rs2", R(CUSTOM_0, 0, 0), "rs1 + rs2")
    assert cycles_a_trip("vexriscv", body) == cycles


@pytest.mark.parametrize(
    ("core", "body", "cycles"),
    [
        ("rocket", "lbu a0, 0(sp); addi a0, a0, 1", 6),
        ("rocket", "div a0, a1, a2; div a3, a1, a2", 66),
        ("rocket", "xori a3, a3, 1; beqz a3, 2f; 2:", 4),
        ("rocket", "xori a3, a3, 1; bnez a3, 2f; nop; 2:", 6),
        ("picorv32", "lw a0, 0(sp)", 13),
        ("cv32e40p", "mulh a0, a1, a2", 9),
        ("sifive-7-series", "li a0, 1; li a1, 1; li a3, 1; li a4, 1; li a5, 1", 4),
        ("sifive-7-series", "lw a0, 0(sp); lw a1, 0(sp); lw a3, 0(sp)", 4),
        ("sifive-7-series", "lw a0, 0(sp); addi a0, a0, 1", 3),
        ("sifive-7-series", "lw a0, 0(sp); mul a0, a0, a0", 5),
        (Core("two", width=2, units={"memory": FunctionalUnit(2)}), "lw a0, 0(sp); " * 3, 3),
        (Core("direct", data_cache=Cache(1024, miss=9)), "lw a0, 0(s1); lw a0, 1024(s1)", 22),
        (Core("2", data_cache=Cache(1024, miss=9, ways=2)), "lw a0, 0(s1); lw a0, 1024(s1)", 4),
        (Core("i", instruction_cache=Cache(64, line=32, miss=5)), "nop; " * 22, 34),
    ],
)
def test_other_cores(core, body, cycles):
    assert cycles_a_trip(core, body) == cycles


@pytest.mark.parametrize(("unit", "cycles"), [("", 5), ("blocking", 7), ("divider", 5)])
def test_a_custom_instruction_takes_its_declared_latency(xlen, unit, cycles):
    instruction("sum rd, rs1, rs2", R(CUSTOM_0, 0, 0), "rs1 + rs2", latency=3, unit=unit)
    assert cycles_a_trip("rocket", f"{CUSTOM}; nop; nop") == cycles


def test_the_profile_counts_each_instruction(xlen):
    instruction("dec rd, rs1", R(CUSTOM_0, 0, 0), "rs1 - 1")
    text = """li a2, 10
    1:  .half 0x0585, 0x952e  # c.addi a1, 1; c.add a0, a1
        .insn r CUSTOM_0, 0, 0, a2, a2, zero; bnez a2, 1b"""
    ran = process(xlen, text, is_profiled=True)
    assert ran.run() == 55
    assert ran.profile().by_mnemonic == {"addi": 12, "add": 10, "dec": 10, "bne": 10, "ecall": 1}
    assert "cycles" not in str(ran.profile()).lower()


def test_the_profile_says_what_each_stall_waited_for_and_finds_loops(xlen):
    text = """li s0, 5
    1:  li s1, 4
    2:  lw a0, 0(sp); mul a0, a0, a0; addi s1, s1, -1; bnez s1, 2b
        addi s0, s0, -1; bnez s0, 1b"""
    ran = process(xlen, text, core=Core("plain", load=3, taken_branch=2), is_profiled=True)
    ran.run()
    profile = ran.profile()
    assert profile.addresses[BASE + 12].stalls == {"result of lw": 40}
    assert profile.total.stalls == {"result of lw": 40, "unpredicted jump": 38}
    assert profile.jumps[BASE + 20, BASE + 8] == 15
    loops = {name[-7:]: (cost.instructions, cost.cycles) for name, cost in profile.loops.items()}
    assert loops == {"depth 1": (95, 173), "depth 2": (80, 150)}
