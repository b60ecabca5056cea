"""Each mistake in a plug-in is an error at the line that makes it."""

from collections import Counter
from enum import IntEnum
from types import MappingProxyType

import pytest
from backend_tools import compiled

from imugi import backend
from imugi.driver.plugins import load_plugin
from imugi.isa.custom import scratch_state
from imugi.support.context import Context
from imugi.support.errors import InputError

HEAD = """from imugi.backend import *
state("a"); state("b"); state("c", csr=0x800)
instruction("old rd, rs1, rs2", R(CUSTOM_3, 0, 0), "rs1 * rs2 + 1")
"""
FREE = "R(CUSTOM_0, 0, 0)"
SHORT = "Format(\"100 100 rd' 11 rs2' 00\")"
MISTAKES = [
    (f'instruction("new rd, rs1", {FREE}, "rs1 +")', "'new'"),
    (f'instruction("new rd, rs1", {FREE}, "rs2")', "names 'rs2'"),
    (f'instruction("new rd, rs1, rs1", {FREE}, "rs1")', "'rs1' twice"),
    (f'instruction("new rd, rs1 # x", {FREE}, "rs1")', "cannot have '#'"),
    (f'instruction("", {FREE})', "does not start with a mnemonic"),
    (f'instruction("new rd, step", {FREE}, "step")', "'step' is no operand"),
    (f'instruction("new rs1", {FREE}, "branch(rs1)")', "no 'label'"),
    (f'instruction("new fd, fs1", {FREE}, "fabs(fs1)")', "fabs.s"),
    (f'instruction("new rd, rs1", {FREE}, "t[rs1]", tables={{"t": []}})', "table 't'"),
    (f'instruction("new rd, rs1", {FREE}, "rs1", latency=-1)', "latency=-1"),
    (f'instruction("new rd, rs1", {FREE}, "rs1", xlen=16)', "xlen=16"),
    (
        f'instruction("old rd, rs1, rs2", {FREE}, "rs1")',
        "has the name of 'old rd, rs1, rs2'; the other is declared at ",
    ),
    (f'instruction("new rd, rs1", {FREE}, "a = rs1")', "never sets 'rd'"),
    (f'instruction("new rd, rs1", {FREE}, "rd = rs1; rd = rd + 1")', "sets 'rd' twice"),
    (f'state("total"); instruction("new rd", {FREE}, "rd = total; totl = 0")', "mean 'total'"),
    (f'instruction("new rd, rs1", {FREE}, "rs1.b[4]", xlen=32)', "32 bits has no bit 32"),
    (f'instruction("new rd, rs1", {FREE}, "rs1.h[4]")', "64 bits has no bit 64"),
    (f'instruction("new rd, rs1", {FREE}, "load64(rs1)", xlen=32)', "'load64' does not fit"),
    (f'instruction("new rd, ps1", {FREE}, "ps1 + 1")', "say ps1.lo or ps1.hi"),
    (
        f'instruction("new rd, rs1", {FREE}, "u[rs1]", tables={{"u": [1, 0.5]}})',
        "['u'][1] must be int",
    ),
    (f'instruction("new rd", {FREE}, "1", latency="2")', "latency must be int, not str '2'"),
    (f'instruction("new rd", {FREE}, "1", latncy=2)', "did you mean 'latency'"),
    (f'instruction("new rd", {FREE}, "1", 32)', "only syntax, encoding, does may be given"),
    (f'instruction("new rd", {FREE}, "1", does="2")', "does is given twice"),
    (f'instruction("new rd", {FREE}, lambda: 1)', "does must be str, not function"),
    ('instruction("new rd", CUSTOM_0)', "encoding must be Encoding, not int 11"),
    ('instruction("new rd")', "instruction(): encoding is missing"),
    ('R(CUSTOM_0, "0", 0)', "R(): funct3 must be int"),
    ('Format("rd", values={"rd": 3})', "values['rd'] must be list"),
    (
        f'instruction("new rd", {FREE}, "u[0]", tables={{"u": {{1, 2}}}})',
        "must be Sequence, not set",
    ),
    ('state("d", scratch="no")', "scratch must be bool"),
    ('state("d", csr="0x801")', "csr must be int or None"),
    ('core("mine", load=1.5)', "core(): load must be int or Timing, not float 1.5"),
    ('core("mine", units={"alu": 2})', "units['alu'] must be FunctionalUnit"),
    ("target(Target)", "names must be str"),
    ('instruction("new rd, pred", Format("pred[19:0] rd 0001011"), "pred")', "'pred' cannot name"),
    ('Format("imm[19:0] rd 0001011", values={"im": [1, 2]})', "no field 'im'"),
    ('instruction("new rd, imm", I(CUSTOM_0, 0), "imm = rd")', "no register"),
    ('instruction("new rd, rs1", R(CUSTOM_3, 0, 0), "~rs1")', "collides with that of 'old'"),
    ('instruction("new rd, rs1, rs2", R(0x33, 0, 0), "rs1")', "collides with that of 'add'"),
    ("R(CUSTOM_0, 8, 0)", "funct3=8"),
    ('Format("imm[11:0] rs1 000 rd 001011")', "has 31 bits"),
    ('Format("imm[12:2|0] rs1 000 rd 0001011")', "skips or repeats"),
    ('Format("imm[11:0 rs1 000 rd 0001011 ?")', "neither bits nor a field"),
    ('instruction("new rd", Format("imm[11:0] rs1 000 rd 0001011", signed="x"))', "no field 'x'"),
    (f'instruction("c.new rd, rs2", {SHORT}, stands_for="none rd, rs2")', "'none' must name"),
    (f'instruction("c.new rd, rs2", {SHORT}, stands_for="old rd, rs2")', "operands of"),
    (f'instruction("c.new rd, rs2", {SHORT}, stands_for="old rd, rd, 5")', "does not use 'rs2'"),
    ('pattern("x * x", "none(x)")', "'none' is not declared"),
    ('pattern("x * x", "old(x)")', "has 2 inputs"),
    ('pattern("x * x", "old(x, y)")', "does not bind 'y'"),
    ('pattern("x * C", "old(x, C)", when="is_odd(C)")', "is_odd"),
    ('state("a")', "declared already"),
    ('state("rd")', "something else"),
    ('state("d", csr=0x300)', "'mstatus' already"),
    ('state("d", csr=0x800)', "'c' already"),
    ('hardware_loop("a", "b", "d")', "declare 'd' first"),
    ('hardware_loop("a", "b", "b")', "has a job already"),
    ('hardware_loop("a", "b", "c", shortest=0)', "shortest=0"),
]


@pytest.mark.parametrize(("line", "cause"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_it_is_an_error_at_its_line(tmp_path, line, cause):
    path = tmp_path / "p.py"
    path.write_text(f"{HEAD}{line}\n")
    with Context(), pytest.raises(InputError) as caught:
        load_plugin(path)
        compiled("define void @f() {\nret void\n}", 32)
    assert str(caught.value).startswith(f"{path}:4:1: error: ") and cause in str(caught.value)


def test_what_would_do_as_well_as_the_declared_type_is_taken():
    class Opcode(IntEnum):
        MINE = backend.CUSTOM_0

    layout = "0000000000 imm[1:0] rs1 000 rd 0001011"
    for values in [(2, 4, 6, 8), range(2, 9, 2), b"\2\4\6\10", (2 * n for n in range(1, 5))]:
        given = {"values": MappingProxyType({"imm": values}), "reserved": {"rd": {2, 0}}}
        fields = backend.Format(layout, **given).fields
        assert (fields["imm"].values, fields["rd"].reserved) == ([2, 4, 6, 8], [0, 2])
    assert backend.R(Opcode.MINE, True, False).bits == backend.R(backend.CUSTOM_0, 1, 0).bits
    backend.state("spare", scratch=1)
    assert scratch_state() == ["spare"]
    made = backend.core("mine", waits_for_custom=1, single=Counter(fadd=3))
    assert made.waits_for_custom is True and made.timing("fadd", "fadd.s").latency == 3
