"""Images on a board: memory, devices, traps and the timer."""

import pytest
from simulated_programs import BOARD_BASE, program

from imugi.simulate.boards import Board, Device, board
from imugi.simulate.endings import Fault
from imugi.simulate.process import Process
from imugi.support.errors import InputError

# The handler powers off, with s1 plus the low byte of `mcause` as the status.
HANDLED = """lla t0, handler; csrw mtvec, t0
    {}
    j .
handler:
    csrr a0, mcause; csrr s2, mtval; csrr s3, mepc; andi a0, a0, 0xff; add a0, a0, s1
    slli a0, a0, 16; li t0, 0x3333; or a0, a0, t0; li t0, 0x100000; sw a0, 0(t0)"""
ALARM = "li t0, 0x2004000; li t1, 5000; sw t1, 0(t0); li t0, 0x80; csrs mie, t0; csrsi mstatus, 8"
TO_USER = "lla t0, 1f; csrw mepc, t0; mret; 1:"


def boot(xlen, text, address=BOARD_BASE, **options):
    return Process(program(xlen, text, address), ["image"], **options)


@pytest.mark.parametrize(
    ("text", "cause", "value"),
    [
        ("ecall", 11, 0),
        (f"{TO_USER} ecall", 8, 0),
        (f"{TO_USER} csrr a0, mstatus", 2, 0x30002573),
        ("csrw mhartid, zero", 2, 0xF1401073),
        ("lw a0, 64(zero)", 5, 64),
        ("sb a0, 65(zero)", 7, 65),
        ("jalr 128(zero)", 1, 128),
        ("fmv.w.x fa0, a0", 2, 0xF0050553),
        ("li t0, 0x2000; csrs mstatus, t0; fmv.w.x fa0, a0; ecall", 11, 0),
        ("li t0, 0x2000000; li t1, 1; sw t1, 0(t0); csrsi mie, 8; csrsi mstatus, 8", 3, 0),
    ],
)
def test_a_trap_goes_to_the_handler(xlen, text, cause, value):
    image = boot(xlen, HANDLED.format(text))
    assert (image.run(), image.processor.register(18)) == (cause, value)


def test_the_timer_counts_cycles_and_wfi_sleeps_until_it_rings(xlen):
    spinning, sleeping = (boot(xlen, HANDLED.format(ALARM + end)) for end in ("", "; wfi"))
    assert spinning.run() == sleeping.run() == 7
    assert 50_000 <= spinning.cycles < 50_050 and sleeping.cycles < 50


def test_what_nothing_handles_ends_the_run(xlen):
    with pytest.raises(Fault, match="address 0x8 at 0x80000000, and board 'virt' has no handler"):
        boot(xlen, "sw zero, 8(zero)").run()
    with pytest.raises(InputError, match="waits at 0x80000000 for an interrupt that cannot come"):
        boot(xlen, "wfi").run()


def test_the_uart_prints_but_not_its_divisor(xlen, capfd):
    text = """li t0, 0x10000000; li t1, 0x80; sb t1, 3(t0); sb t1, 0(t0); sb zero, 3(t0)
        li t1, 'A'; sb t1, 0(t0); ebreak"""
    assert boot(xlen, HANDLED.format(text)).run() == 3
    assert capfd.readouterr().out == "A"


def test_a_declared_board_is_found_and_its_rom_and_ends_hold(xlen):
    seen = []
    probe = Device(0x4000, 8, load=lambda at, size: at + 20, store=lambda *each: seen.append(each))
    board("mine", rom=[(0x1000, 0x400)], ram=[(0x1400, 0x40)], power=0x100000, devices=[probe])
    text = "li t0, 0x4000; lw s1, 4(t0); li t1, 0x1400; sw s1, 60(t1); lh t2, 60(t1); sh t2, 2(t0)"
    for misuse, address in [("sw zero, -4(t1)", 0x13FC), ("sw zero, 64(t1)", 0x1440)]:
        image = boot(xlen, HANDLED.format(f"{text}; {misuse}"), 0x1000)
        assert (image.run(), image.processor.register(18)) == (24 + 7, address)
    assert seen == [(2, 2, 24)] * 2
    with pytest.raises(InputError, match="segment at 0x80000000 does not fit board 'mine'"):
        boot(xlen, "nop", board="mine")


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"ram": (0, 4096)}, "lists of pairs"),
        ({"ram": [(0, 4096)], "uart": 8}, "two things lie at 0x8"),
        ({"ram": [(1 << 32, 4096)]}, "not below 4 GiB"),
    ],
)
def test_a_bad_board_is_refused(properties, cause):
    with pytest.raises(InputError, match=cause):
        Board("bad", **properties)
