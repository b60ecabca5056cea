"""The simulator's dealings with the computer that it runs on, and details of the ISA."""

import io
import socket
from pathlib import Path

import pytest
from assembly import object_of
from simulated_programs import BASE, BOARD_BASE, EXIT, executable, process, program

from imugi.simulate import native
from imugi.simulate.debugger import _GdbSession
from imugi.simulate.elf import open_elf
from imugi.simulate.endings import Fault
from imugi.simulate.process import Process

WRITE_AND_TRUNCATE, TEXT_FILE_BUSY = 0o1001, 26


def opening(label, flags):
    return f"li a0, -100; lla a1, {label}; li a2, {flags}; li a7, 56; ecall\n"


def test_the_name_of_a_standard_stream_follows_its_redirection(tmp_path, capfd):
    log = tmp_path / "log"
    log.touch()
    text = f"""{opening("log", 1)} li a1, 1; li a2, 0; li a7, 24; ecall
        {opening("stream", 1)} lla a1, stream; li a2, 4; li a7, 64; ecall; {EXIT}
        log: .asciz "{log}"
        stream: .asciz "/dev/stdout"
    """
    assert Process(program(64, text), ["program"]).run() == 4
    assert (log.read_text(), capfd.readouterr().out) == ("/dev", "")


@pytest.mark.parametrize(("flags", "status"), [(0, 7), (WRITE_AND_TRUNCATE, 256 - TEXT_FILE_BUSY)])
def test_a_program_can_read_its_own_file_and_not_write_it(tmp_path, flags, status):
    own = tmp_path / "own"
    own.write_text("7 bytes")
    text = f"""{opening("name", flags)} bltz a0, 1f; li a1, 0; li a2, 2; li a7, 62; ecall
        1: {EXIT}
        name: .asciz "/proc/self/exe"
    """
    assert Process(program(64, text), [str(own)]).run() == status
    assert own.read_text() == "7 bytes"


def test_a_relative_cache_folder_is_not_used(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    monkeypatch.setenv("HOME", "home")
    assert native.load_library("int answer(void) { return 42; }").answer() == 42
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("start", "cause", "a0"),
    [(b"+", "killed by gdb", 5), (b"POST / HTTP/1.1\r\n\r\n", "is not gdb", 0)],
)
def test_packets_in_a_web_request_are_not_carried_out(start, cause, a0):
    debugged = process(32, "nop")
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(Fault, match=cause):
        theirs.sendall(start + b"$Pa=05000000#00$k#00")
        debugged.run(_GdbSession(debugged, ours).serve)
    assert debugged.processor.register(10) == a0


def test_the_float_csrs_are_off_with_the_floats(xlen):
    with pytest.raises(Fault, match="set mstatus.FS"):
        Process(program(xlen, "frflags a0; ebreak", BOARD_BASE), ["image"]).run()
    turned_on = "li t0, 0x2000; csrs mstatus, t0; frflags a0; ebreak"
    with pytest.raises(Fault, match="breakpoint"):
        Process(program(xlen, turned_on, BOARD_BASE), ["image"]).run()


def test_the_trace_orders_writes_by_number_and_knows_the_width_of_floats():
    text = f"fmv.w.x f0, zero; fdiv.s f0, f0, f0; fsflags a0, zero; fsrm ra, zero; {EXIT}"
    code = open_elf(object_of(text, "rv32if"), "").get_section_by_name(".text").data()
    traced, file = Process(executable(32, code, BASE, "rv32i2p1_f2p2"), ["a"]), io.StringIO()
    traced.trace_to(file)
    assert traced.run() == 16
    assert [line.partition(") ")[2] for line in file.getvalue().splitlines()[1:4]] == [
        "f0  0x7fc00000 c1_fflags 0x00000010",
        "c1_fflags 0x00000000 x10 0x00000010",
        "x1  0x00000000 c2_frm 0x00000000",
    ]
