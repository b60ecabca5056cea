"""Programs here are put together from the declarations, so that no compiler is needed."""

import struct

import pytest

from imugi.isa import encoding
from imugi.isa.custom import custom_instructions, instruction
from imugi.isa.standard import instruction_set
from imugi.simulate.process import Process
from imugi.simulate.processor import Fault
from imugi.support.context import Context
from imugi.support.errors import InputError

SP, A0, A1, A2, A7 = 2, 10, 11, 12, 17
EXIT = [("addi", A7, 0, 93), ("ecall",)]


def program(xlen, *lines):
    known = instruction_set(xlen, ["zbb"]).declarations | custom_instructions(xlen).declarations
    words = [
        line if isinstance(line, int) else known[line[0]].encode(list(line[1:])) for line in lines
    ]
    code = struct.pack(f"<{len(words)}I", *words)
    header, entry_size = (64, 56) if xlen == 64 else (52, 32)
    start, word = header + entry_size, "Q" if xlen == 64 else "I"
    size = start + len(code)
    fields = (2, 243, 1, 0x10000 + start, header, 0, 0, header, entry_size, 1, 0, 0, 0)
    data = b"\x7fELF" + struct.pack(f"<3B9xHHI3{word}I6H", xlen // 32, 1, 1, *fields)
    if xlen == 64:
        return data + struct.pack("<II6Q", 1, 7, 0, 0x10000, 0, size, size, 4096) + code
    return data + struct.pack("<8I", 1, 0, 0x10000, 0, size, size, 7, 4096) + code


def status(xlen, *lines):
    return Process(program(xlen, *lines, *EXIT), ["program"]).run()


@pytest.fixture(params=[32, 64])
def xlen(request):
    with Context():
        yield request.param


def test_it_gets_arguments_and_writes_output(xlen, capfd):
    second = ("lw", A1, xlen // 4, SP)
    write = [("addi", A0, 0, 1), second, ("addi", A2, 0, 5), ("addi", A7, 0, 64), ("ecall",)]
    assert Process(program(xlen, *write, *EXIT), ["program", "hello"]).run() == 5
    assert capfd.readouterr().out == "hello"


def test_it_sees_no_descriptors_of_ours(xlen, tmp_path):
    with open(tmp_path / "ours", "wb") as ours:
        write = [("addi", A0, 0, ours.fileno()), ("addi", A1, SP, 0), ("addi", A2, 0, 1)]
        assert status(xlen, *write, ("addi", A7, 0, 64), ("ecall",)) == -9 % 256


def test_an_extension_that_unicorn_lacks_runs_from_its_declaration(xlen):
    assert status(xlen, ("addi", A0, 0, -1), ("cpop", A0, A0)) == xlen


def test_the_statements_of_a_custom_instruction_read_the_old_values(xlen):
    meaning = "rd = load8s(rs1); rs1 = rs1 + imm"
    instruction("lb.post rd, imm(rs1)", encoding.I(encoding.CUSTOM_0, 0), meaning)
    prepare = [("addi", A0, 0, -3), ("sb", A0, 0, SP), ("addi", A1, SP, 0)]
    combine = [("sub", A1, A1, SP), ("srai", A0, A0, 8), ("add", A0, A0, A1)]
    assert status(xlen, *prepare, ("lb.post", A0, 8, A1), *combine) == 7


def test_the_profile_counts_each_instruction(xlen):
    instruction("dec rd, rs1", encoding.R(encoding.CUSTOM_0, 0, 0), "rs1 - 1")
    two_compressed = 0x852E_0585  # c.addi a1, 1; c.mv a0, a1
    loop = [("addi", A2, 0, 10), two_compressed, ("dec", A2, A2), ("bne", A2, 0, -8)]
    process = Process(program(xlen, *loop, *EXIT), ["program"], is_profiled=True)
    assert process.run() == 10
    assert process.profile().by_mnemonic == {
        "addi": 12,
        "add": 10,
        "dec": 10,
        "bne": 10,
        "ecall": 1,
    }


@pytest.mark.parametrize(
    ("line", "signal", "cause"),
    [
        (("lw", A0, 16, 0), 11, "address 0x10"),
        (0x0000000B, 4, "illegal instruction 0x0000000b"),
        (("ebreak",), 5, "breakpoint"),
    ],
)
def test_faults(xlen, line, signal, cause):
    with pytest.raises(Fault, match=cause) as caught:
        status(xlen, line)
    assert caught.value.signal == signal


@pytest.mark.parametrize("length", [3, 40, 70])
def test_a_truncated_program_is_refused(length):
    with pytest.raises(InputError, match="no valid ELF"):
        Process(program(64, *EXIT)[:length], ["program"])
