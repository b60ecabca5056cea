"""What the table of vectors works out, and what the assembler makes of it."""

import subprocess
import sys

import pytest
from assembly import contents, declarations, object_of

from imugi.assembler.disassembler import Disassembler
from imugi.cores.extensions import parse_isa
from imugi.isa.standard.v import decode_vector, vector_instructions
from imugi.isa.standard.v.model import ELEMENT_WIDTHS
from imugi.support.errors import InputError

TABLE = vector_instructions(64)


def word_of(line, isa="rv64gcv_zvbb"):
    return int.from_bytes(contents(object_of(line, isa)), "little")


def test_no_word_is_two_instructions():
    every = list(TABLE.values())
    for at, one in enumerate(every):
        assert one.bits & one.fixed_mask == one.bits
        for other in every[:at]:
            assert (one.bits ^ other.bits) & one.fixed_mask & other.fixed_mask, (one, other)


@pytest.mark.parametrize(
    "mnemonic, reads, writes",
    [
        ("vadd.vi", "vl vtype sew ratio", ""),
        ("vle16.v", "vl vtype ratio", ""),
        ("vle16ff.v", "vl vtype ratio", "vl"),
        ("vluxei16.v", "vl vtype sew ratio", ""),
        ("vmand.mm", "vl vtype ratio", ""),
        ("vmv.x.s", "vtype sew", ""),
        ("vmv2r.v", "vtype", ""),
        ("vs4r.v", "", ""),
        ("vsetivli", "", "vl vtype"),
        ("vsadd.vv", "vl vtype sew ratio", "vxsat"),
        ("vnclip.wi", "vl vtype sew ratio vxrm", "vxsat"),
        ("vfmacc.vf", "vl vtype sew ratio frm", "fflags"),
        ("vfcvt.rtz.x.f.v", "vl vtype sew ratio", "fflags"),
        ("vfsgnj.vv", "vl vtype sew ratio", ""),
    ],
)
def test_the_state_that_an_instruction_uses(mnemonic, reads, writes):
    found = TABLE[mnemonic]
    assert (found.reads, found.writes) == (set(reads.split()), set(writes.split()))


@pytest.mark.parametrize(
    "isa, mnemonic, widths",
    [
        ("zve32x", "vadd.vv", [8, 16, 32]),
        ("zve32x", "vwadd.vv", [8, 16]),
        ("zve32x", "vfadd.vv", []),
        ("zve64f", "vfadd.vv", [32]),
        ("zve64d", "vmulh.vv", [8, 16, 32]),
        ("v", "vmulh.vv", [8, 16, 32, 64]),
        ("v", "vsext.vf4", [32, 64]),
        ("v", "vfwcvt.f.x.v", [16, 32]),
        ("v", "vclz.v", []),
        ("v_zvfhmin", "vfncvt.f.f.w", [16, 32]),
        ("v_zvfhmin", "vfncvt.rod.f.f.w", [32]),
        ("v_zvfh", "vfwcvt.f.x.v", [8, 16, 32]),
    ],
)
def test_the_widths_of_each_subset(isa, mnemonic, widths):
    extensions = parse_isa(f"rv64i_{isa}")[1]
    assert [sew for sew in ELEMENT_WIDTHS if TABLE[mnemonic].takes_width(sew, extensions)] == widths


@pytest.mark.parametrize(
    "line, lmul, is_legal",
    [
        ("vadd.vv v2, v4, v7", 8, True),
        ("vadd.vv v2, v4, v7", 16, False),
        ("vnsrl.wi v0, v0, 3", 8, True),
        ("vnsrl.wi v1, v0, 3", 8, False),
        ("vzext.vf4 v0, v6", 64, True),
        ("vzext.vf4 v0, v4", 64, False),
        ("vwadd.vv v2, v3, v4", 8, True),
        ("vwadd.vv v0, v16, v24", 64, False),
        ("vmseq.vv v8, v8, v10", 16, True),
        ("vmseq.vv v9, v8, v10", 16, False),
        ("vredsum.vs v9, v8, v3", 16, True),
        ("vlseg3e32.v v8, (a0)", 16, True),
        ("vlseg3e32.v v8, (a0)", 32, False),
        ("vlseg3e32.v v30, (a0)", 8, False),
    ],
)
def test_groups_and_their_overlap(line, lmul, is_legal):
    word = word_of(line)
    assert decode_vector(word, 64).allows(word, 32, lmul) == is_legal


@pytest.mark.parametrize(
    "line, word",
    [
        ("vsetvli\tt0, zero, e8, m1, ta, ma", 0x0C0072D7),
        ("vadd.vv\tv8, v4, v20, v0.t", 0x004A0457),
        ("vnot.v\tv8, v4", 0x2E4FB457),
        ("vle8.v\tv8, (a0)", 0x02050407),
    ],
)
def test_text_and_words(line, word):
    extensions = parse_isa("rv64gcv")[1]
    assert word_of(f".option arch, +v\n{line}", "rv64gc") == word
    assert Disassembler(declarations(64, *extensions), 64, extensions).text(word) == line


@pytest.mark.parametrize(
    "isa, line, cause",
    [
        ("rv64iv", "vadd.vv v1, v2", r"expected 'vadd.vv vd, vs2, vs1\[, v0.t\]'"),
        ("rv64iv", "vadd.vx v1, v2, v3", "wrong operands"),
        ("rv64iv", "vle8.v v1, 4(a0)", r"expected 'vle8.v vd, \(rs1\)"),
        ("rv64iv", "vneg.v", "takes 2, not 0"),
        ("rv64iv", "vadd.vi v1, v2, 16", "from -16 to 15"),
        ("rv64iv", "vadd.vi v1, v2, later", "must be a number"),
        ("rv64iv", "vadd.vv v0, v1, v2, v0.t", "holds the mask"),
        ("rv64iv", "vslideup.vi v1, v1, 1", "holds a source"),
        ("rv64iv", "vmv2r.v v1, v2", "multiple of 2"),
        ("rv64iv", "vmsge.vx v0, v1, a0, v0.t", "scratch"),
        ("rv64iv", "vsetvli a0, a1, e8, ta, m1", "'m1' does not belong"),
        ("rv64iv", "vaddd.vv v1, v2, v3", "vadd.vv"),
        ("rv64iv", "vclz.v v1, v2", "needs the Zvbb extension"),
        ("rv32iv", "vluxei64.v v1, (a0), v2", "only for RV64"),
        ("rv32i_zve32x", "vle64.v v1, (a0)", "its subset Zve64x"),
        ("rv32e_zve32x", "vmv.x.s a6, v1", "no integer register"),
    ],
)
def test_what_the_assembler_refuses(isa, line, cause):
    with pytest.raises(InputError, match=cause):
        object_of(line, isa)


@pytest.mark.parametrize("statement, is_loaded", [("nop", False), ("vmv.v.i v8, 0", True)])
def test_llc_loads_it_only_for_vector_assembly(statement, is_loaded):
    assembly = f'call void asm sideeffect ".option arch, +v; {statement}", ""()'
    text = f"define void @f() {{\n {assembly}\n ret void\n}}"
    script = """if True:
        import atexit, os, runpy, sys
        os._exit = sys.exit
        atexit.register(lambda: os.write(1, b"%d" % ("imugi.isa.standard.v" in sys.modules)))
        runpy.run_module("imugi", run_name="__main__")"""
    flags = ["llc", "-mtriple=riscv64", "-filetype=obj", "-o", "/dev/null"]
    command = [sys.executable, "-c", script, *flags]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert done.stdout == str(int(is_loaded))
