"""The assembler's bytes beside llvm-mc's, and its objects through both linkers."""

import random
import re
import subprocess

import pytest
from assembly import contents, declarations, object_of, read_elf, relocations
from isa_samples import ISAS, line_of, random_operands

from imugi.assembler import aliases
from imugi.assembler.operands import REGISTERS
from imugi.cores.extensions import parse_isa
from imugi.isa.compression import Compression, long_forms
from imugi.isa.csrs import csr_numbers


def llvm_object(text, isa, relax=False):
    features = parse_isa(isa)[1] + ["relax"] * relax
    command = ["llvm-mc-22", f"-triple=riscv{isa[2:4]}", "-filetype=obj"]
    command.append("-mattr=+" + ",+".join(features).replace("zicfi", "experimental-zicfi"))
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout


def assert_same_code(lines, isa):
    text = "".join(f".p2align 4, 0xff\n{line}\n" for line in lines)
    ours, theirs = contents(object_of(text, isa)), contents(llvm_object(text, isa))
    pairs = [(ours[at : at + 16], theirs[at : at + 16]) for at in range(0, 16 * len(lines), 16)]
    assert [(line, a.hex(), b.hex()) for line, (a, b) in zip(lines, pairs) if a != b][:8] == []


def fill(syntax, choose):
    mnemonic, _, rest = syntax.partition(" ")
    return mnemonic + " " + re.sub(r"\w+", lambda found: str(choose(found.group())), rest)


def declared(isa):
    width, extensions = parse_isa(isa)
    return declarations(width, *extensions)


@pytest.mark.parametrize("isa", ISAS)
def test_encodes_every_declared_instruction(isa):
    chance = random.Random(1)
    lines = []
    for each in declared(isa).everything():
        for _ in range(24 if each.immediates or each.size == 2 else 6):
            values = random_operands(each, chance)
            lines.append(line_of(each, values[: chance.choice([len(each.operands), 9])], isa))
    assert_same_code(list(dict.fromkeys(lines)), isa)


@pytest.mark.parametrize("isa", [each for each in ISAS if "zca" in parse_isa(each)[1]])
def test_compresses_in_every_way_up_to_its_limits(isa):
    chance = random.Random(2)
    lines = []
    for short in declared(isa).everything():
        for way in [Compression(short, each) for each in long_forms(short)]:
            for long in declared(isa).overloads(way.mnemonic) * 30:
                values = way.lengthen(short.encode(random_operands(short, chance)))
                if values and chance.random() < 0.3:
                    values[chance.randrange(len(values))] += chance.choice([-16, -4, -1, 1, 2, 8])
                if long.takes(values):
                    lines.append(line_of(long, values, isa))
    # Both may shorten a branch that compares zero with a register, but only one does.
    lines = [each for each in dict.fromkeys(lines) if not re.match(r"b(eq|ne) zero", each)]
    assert_same_code(lines, isa)


@pytest.mark.parametrize("isa", ISAS)
def test_expands_every_alias(isa):
    width, extensions = parse_isa(isa)
    floats = ["a0", "a2", "a4"] if "zfinx" in extensions else ["fa0", "fa1", "fa2"]
    operands = {"rd": "a0", "rs1": "a1", "rs2": "a2", "label": 8, "csr": "mstatus", "imm": 16}
    operands |= dict(zip(["fd", "fs1", "fs2"], floats))
    # LLVM lacks these, or has them only with other extensions.
    left_out = r"rd\w+h |f.sr " if width == 64 else r"zext.w|f.sr "
    left_out += "" if "f" in extensions or "zfinx" in extensions else r"|f[rs](csr|rm|flags)"
    lines = [
        fill(alias.shape.syntax, operands.get)
        for mnemonic in aliases._by_mnemonic()
        for alias in aliases.aliases_of(mnemonic, width)
        if all(declared(isa).overloads(name) for name, _ in alias.steps)
        and not alias.needs_label
        and not re.match(left_out, alias.shape.syntax)
    ]
    assert_same_code(lines, isa)


def test_takes_the_short_formats_of_insn():
    lines = """cr 2, 9, a0, a1; ci C1, 0, a0, -3; ciw 0, 0, a0, 130; css 2, 6, a0, 37
        cl 0, 2, a0, 19(a1); cs C0, 6, a0, 6(a1); ca 1, 35, 3, a0, a1; cb 1, 6, a0, -30
        cj 1, 5, 1070; cj 1, 5, . + 6""".replace("\n", ";").split(";")
    assert_same_code([f".insn {each.strip()}" for each in lines], "rv64gc")


def test_knows_registers_by_their_names():
    lines = [f"csrr a0, {name}" for name in csr_numbers() if name != "mucounteren"]
    lines += [f"{'fmv.s' if n > 31 else 'mv'} {name}, {name}" for name, n in REGISTERS.items()]
    assert_same_code(lines, "rv32g")


SYMBOLIC = """
start: call f; tail f; jump f, t2; call t0, f@plt
  lla a0, x+8; lga a1, x; la a2, x; la.tls.ie a3, t; la.tls.gd a4, t
  lw a0, x; sd a0, x, t1; fld fa0, x, t1
  lui a0, %hi(x-4); addi a0, a0, %lo(x-4); sw a1, %lo(x)(a0)
  lui a0, %tprel_hi(t); add a0, a0, tp, %tprel_add(t); sw a1, %tprel_lo(t)(a0)
  lui a0, %hi(0x12345abc); addi a0, a0, %lo(0x12345abc)
  beqz a0, 1f; bltu a0, a1, 1f; j 1f; .space 5000
1: bnez a0, 1b; j f
  .insn r CUSTOM_0, 1, 2, a0, a1, fa2; .insn i 0x03, 2, a0, 8(a1); .insn s 0x23, 2, a0, -8(a1)
  .insn r4 MADD, 0, 1, fa0, fa1, fa2, fa3; .insn u 0x37, a0, 5; .insn 4, 0x13
  .word 1 + 2 * 3 | 4, -7 / 2, -7 % 2, 1 << 4 + 1, 3 > 2, !0, ~5, 'a', 010, 0b11, 1b - start
  .uleb128 300, 1b - start; .sleb128 -300; .ascii "a;#\\n\\x41\\101"; .fill 2, 3, 0x11223344
  .word %pltpcrel(f), %gotpcrel(x + 4); .reloc ., R_RISCV_NONE, x
2: auipc a0, %tlsdesc_hi(t); ld a1, %tlsdesc_load_lo(2b)(a0); addi a0, a0, %tlsdesc_add_lo(2b)
  jalr t0, 0(a1), %tlsdesc_call(2b)
  .double 1.5; .float -0.1
"""


@pytest.mark.parametrize("isa", ["rv64g", "rv64gc"])
def test_relocates_and_relaxes_branches_alike(isa):
    ours, theirs = object_of(SYMBOLIC, isa), llvm_object(SYMBOLIC, isa)
    assert len(contents(ours)) == len(contents(theirs))
    assert contents(ours)[:5000].hex(" ", 2) == contents(theirs)[:5000].hex(" ", 2)
    assert contents(ours)[-100:] == contents(theirs)[-100:]
    named = [
        [(at, type, "" if name.startswith(".L") else name, add) for at, type, name, add in each]
        for each in (relocations(ours), relocations(theirs))
    ]
    assert sorted(named[0]) == sorted(named[1])


def test_rare_directives_make_llvms_bytes():
    text = """.data; .dc.a 1; .dc 2; .dcb.l 2, 7; .ds.d 1; .half 1; .balignw 4, 0
        .p2alignl 5, 0x102
        .subsection 3; .base64 "aGk="; .subsection 1; .word 5; .previous; .org . + 3, 9
        .altmacro; .macro m a, b; .byte a, b, \\+; .endm; m %1+2, <4>; m 5, 6; .version "v1.0"
    """
    ours, theirs = object_of(text), llvm_object(text, "rv64gc")
    for name in (".data", ".note"):
        assert contents(ours, name) == contents(theirs, name)


SHRINKING = """
  .globl _start
  .file 1 "a.c"
_start: .cfi_startproc
  .loc 1 3
  call aligned
  .cfi_def_cfa_offset 16
  .loc 1 4
second: beqz a0, 1f
  call aligned
1: lla a1, table; lw a1, (a1); add a0, a0, a1
  li a7, 93; ecall
  .cfi_endproc
  .p2align 5
aligned: auipc a0, 0; andi a0, a0, 31; ret
  .data
table: .word 1b - second
"""


@pytest.mark.parametrize("linker", ["riscv64-linux-gnu-ld", "ld.lld-22"])
def test_linkers_shrink_code_and_keep_its_tables_true(linker, tmp_path):
    (tmp_path / "a.o").write_bytes(object_of(SHRINKING, relax=True))
    subprocess.run([linker, "a.o"], cwd=tmp_path, check=True)
    assert subprocess.run(["qemu-riscv64", "./a.out"], cwd=tmp_path).returncode == 6
    dwarf = read_elf((tmp_path / "a.out").read_bytes()).get_dwarf_info()
    rows = dwarf.EH_CFI_entries()[1].get_decoded().table
    assert [(each["pc"] - rows[0]["pc"], each["cfa"].offset) for each in rows] == [(0, 0), (4, 16)]
    command = ["llvm-dwarfdump-22", "--debug-line", tmp_path / "a.out"]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert re.search(rf"{rows[1]['pc']:x} +4 ", table)
