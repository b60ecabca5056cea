"""What is worked out from a declaration, and the table as a whole."""

import random
import subprocess
import sys

import pytest
from assembly import contents, declarations, object_of
from isa_samples import ISAS, random_operands

from imugi.assembler.disassembler import Disassembler
from imugi.cores.extensions import parse_isa
from imugi.cores.model import CLASSES
from imugi.isa.custom import custom_instructions, instruction
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.encoding import CUSTOM_0, R4, Format, I, R
from imugi.isa.instructions import Declaration
from imugi.isa.operations import MACROS, expand
from imugi.isa.standard import instruction_set
from imugi.rewrite.semantics import evaluate
from imugi.support.context import Context
from imugi.support.errors import InputError


def declared(isa):
    width, extensions = parse_isa(isa)
    return declarations(width, *extensions)


@pytest.mark.parametrize("isa", ISAS[2:])
def test_every_instruction_disassembles_to_what_assembles_back(isa):
    width, extensions = parse_isa(isa)
    disassembler = Disassembler(declared(isa), width, extensions)
    disassembler.uses_aliases = False
    chance = random.Random(5)
    words = [(e.encode(random_operands(e, chance)), e.size) for e in declared(isa).everything() * 3]
    lines = [disassembler.text(word) for word, _ in words]
    assert all(lines)
    found = contents(object_of("\n".join([".option exact", *lines]), isa))
    assert found == b"".join(word.to_bytes(size, "little") for word, size in words)


@pytest.mark.parametrize("isa", ISAS[2:])
def test_every_unprivileged_instruction_has_a_meaning_and_a_timing(isa):
    decoder = InstructionDecoder(declared(isa))
    chance = random.Random(6)
    for each in declared(isa).everything():
        long, word = decoder.expand(each, each.encode(random_operands(each, chance)))
        assert long.matches(word) and long.timing in CLASSES, each
        assert long.meaning or long.mnemonic.startswith(("hlv", "hsv", "dret", "mnret", "sctr")), (
            each
        )


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("lw", {"reads_memory": True, "writes_memory": False, "access_size": 4, "timing": "load"}),
        ("fsh", {"writes_memory": True, "access_size": 2, "has_side_effects": False}),
        ("fadd.s", {"is_pure": True, "implicit_reads": ["frm"], "implicit_writes": ["fflags"]}),
        ("auipc", {"is_pure": False, "implicit_reads": ["pc"], "statements": []}),
        ("jalr", {"is_jump": True, "is_branch": False, "timing": "jump"}),
        ("amocas.w", {"has_side_effects": True, "ties": [0], "timing": "atomic"}),
        ("csrrsi", {"implicit_writes": ["csrs"], "timing": "csr"}),
        ("aes64es", {"is_pure": True, "statements": []}),
    ],
)
def test_effects_come_from_the_meaning(name, facts):
    declaration = declared(ISAS[1]).find(name)
    assert {fact: getattr(declaration, fact) for fact in facts} == facts


def test_a_name_with_load_in_it_reads_no_memory():
    made = Declaration("f rd, rs1", R(CUSTOM_0, 0, 0), "payload = rs1 + 1; rd = payload * payload")
    assert made.is_pure and repr(made.statements) == "[('rd', mul(add(rs1, 1), add(rs1, 1)))]"


@pytest.mark.parametrize(
    ("does", "value"),
    [
        ("rs3 + sum(sext(rs1.b[i]) * sext(rs2.b[i]) for i in range(4))", 100 - 5 + 12 + 21 + 32),
        ("bytes(rs1.b[3 - i] + 1 for i in range(4))", 0x00030405),
        ("halves(rs2.h[1], rs1[11:4])", 0x002F0807),
        ("sext(rs1[7:4]) + rs2[2] + smax(rs2.b[i] for i in range(3))", 7),
        ("both = rs1 & rs2\n rd = both + both.b[0]", 0x0003020A),
    ],
)
def test_shorthands_mean_what_they_say(does, value):
    made = Declaration("f rd, rs1, rs2, rs3", R4(CUSTOM_0, 0, 0), does)
    names = {"rs1": 0x040302FF, "rs2": 0x08070605, "rs3": 100}
    assert evaluate(expand(made.statements[0][1], MACROS), names, 32) == value


def test_the_ciphers_tables_start_and_end_as_published():
    isa = declared(ISAS[1])
    for name, ends in [("aes64ks1i", [0x63, 0x7C, 0x16]), ("sm4ed", [0xD6, 0x90, 0x48])]:
        box = isa.find(name).meaning.tables["box"]
        assert [box[0], box[1], box[255]] == ends and len(set(box)) == 256


@pytest.mark.parametrize(
    ("syntax", "does", "cause"),
    [
        ("f fd, fs1, fs2", "fabs(fsub(fs1, fs2))", "as in fabs.s or fabs.d"),
        ("f fd, fs1, fs2", "fadd.s(fs1, fneg.d(fs2))", "type .d, where a float of type .s"),
        ("f rd, fs1", "fs1 + 1", "'fs1' is a float, where an integer"),
        ("f rd, rs1", "store8(rs1, 1) + 1", "is a statement, where an integer"),
        ("f rd, rs1", "rs2 = rs1", "names 'rs2'"),
        ("f rd, rs1", "result = rs1", "no statement sets an operand"),
        ("f rd, rs1", "t = rs1; t = t + 1; rd = t", "has a value already"),
        ("f rd, rs1", "rs1[3:7]", "from the highest to the lowest"),
        ("f rd, rs1", "sum(rs1 for i in range(rs1))", "must be a number"),
        ("f rd, rs1", "clmul(rs1)", "takes 2 operands"),
        ("f rd, fd", "", "already taken"),
    ],
)
def test_a_bad_meaning_is_refused(syntax, does, cause):
    with pytest.raises(InputError, match=f"instruction 'f': .*{cause}"):
        Declaration(syntax, R(CUSTOM_0, 0, 0), does)


def test_a_format_has_named_scaled_and_scattered_fields():
    layout = Format("step[3:2|5] count[3:0] 00000 rs1 step[4] 01 rd 0001011", signed="step")
    made = Declaration("f rd, rs1, step, count", layout, "rs1 + step * count")
    assert made.encode([1, 2, -20, 9]) == 0b111_1001_00000_00010_0_01_00001_0001011
    assert made.decode(made.encode([1, 2, -20, 9])) == {"rd": 1, "rs1": 2, "step": -20, "count": 9}
    assert [each.name for each in made.immediates] == ["step", "count"]
    assert not made.takes([1, 2, 2, 0])
    with pytest.raises(InputError, match="has 31 bits"):
        Format("imm[18:0] rd 0001011")
    with pytest.raises(InputError, match="skips or repeats a bit of 'imm'"):
        Format("imm[20:2|0] rd 0001011")


def test_a_mnemonic_may_be_overloaded_but_not_repeated():
    with Context():
        instruction("pick rd, rs1, rs2", R(CUSTOM_0, 0, 0))
        instruction("pick rd, rs1, imm", I(CUSTOM_0, 1))
        assert list(custom_instructions(32).declarations) == ["pick", "pick_2"]
        with pytest.raises(InputError, match="has the name of"):
            instruction("pick rd, rs2, rs1", R(CUSTOM_0, 2, 0))
    assert not custom_instructions(32).declarations


def test_a_plug_in_may_declare_a_standard_instruction_but_not_take_its_bits():
    with Context():
        instruction("czero.eqz rd, rs1, rs2", R(0x33, 5, 7), "select(rs2 == 0, 0, rs1)")
        isa = instruction_set(64, ["zicond"])
        isa.extend(custom_instructions(64))
        assert [each.is_custom for each in isa.overloads("czero.eqz")] == [True]
        instruction("mine rd, rs1, rs2", R(0x33, 7, 7))
        with pytest.raises(InputError, match=r"collides with that of 'czero\.nez'"):
            instruction_set(64, ["zicond"]).extend(custom_instructions(64))


def test_selection_loads_only_its_own_extensions():
    program = """if True:
        import sys
        from imugi.isa.standard import instruction_set
        instruction_set(64, ["g", "c", "zk"])
        print(*sorted(name[19:] for name in sys.modules if name.startswith("imugi.isa.standard.")))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "f i m zbb zbkb\n"
