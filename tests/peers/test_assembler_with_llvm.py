"""The assembler's bytes beside llvm-mc's, and its objects through both linkers."""

import random
import re
import subprocess

import pytest
from assembly import contents, declarations, object_of, read_elf, relocations

from imugi.assembler import aliases, forms
from imugi.assembler.compressed import compressions
from imugi.assembler.operands import REGISTERS, control_registers
from imugi.isa.extensions import apply_features, isa_words
from imugi.isa.instructions import ROUNDING_MODES

EXTRAS = "_zba_zbb_zbc_zbs_zicbom_zicbop_zicboz_zicond_zihintpause"
ISAS = [f"rv{width}g{c}{EXTRAS}" for width in (32, 64) for c in ("", "c")]


def llvm_object(text, isa, relax=False):
    features = apply_features(isa_words(isa)) + ["relax"] * relax
    command = ["llvm-mc-22", f"-triple=riscv{isa[2:4]}", "-filetype=obj"]
    command.append("-mattr=" + ",".join(f"+{each}" for each in features if each != "g"))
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


def spell(operand, value):
    if operand.is_register:
        return f"{'f' if operand.is_float else 'x'}{value}"
    return value


def line_of(declaration, values):
    texts = {each.name: spell(each, value) for each, value in zip(declaration.operands, values)}
    return fill(declaration.syntax, texts.get)


def declared(isa):
    return declarations(int(isa[2:4]), *apply_features(isa_words(isa))).declarations


def edges(field):
    bits = [1 << bit for bit in range(field.width)]
    tried = [0, field.lowest, field.highest, *bits, *[-each for each in bits]]
    return [each for each in tried if field.fits(each)]


@pytest.mark.parametrize("isa", ISAS)
def test_encodes_every_declared_instruction(isa):
    chance = random.Random(1)
    lines = []
    for each in declared(isa).values():
        is_jump = each.operand("label") is not None
        for _ in range(1 if not each.operands else 24 if each.operands[-1].name == "imm" else 6):
            values = [chance.choice(edges(operand.field)) for operand in each.operands]
            if is_jump:
                values[-1] = max(min(values[-1], 4094), -4096)
            lines.append(line_of(each, values))
        if each.rounding:
            lines += [f"{lines[-1]}, {mode}" for mode in ROUNDING_MODES]
    assert_same_code(lines, isa)


@pytest.mark.parametrize("width", [32, 64])
def test_compresses_in_every_way_up_to_its_limits(width):
    isa = f"rv{width}gc"
    chance = random.Random(2)
    lines = []
    for mnemonic, ways in compressions(width).items():
        declaration = declared(isa).get(mnemonic)
        for way in ways if declaration else []:
            for _ in range(40):
                values = [0] * len(declaration.operands)
                for index, value in way.fixed:
                    values[index] = value
                for index, place in way.placed:
                    field = place.field
                    inside = chance.choice(edges(field))
                    outside = chance.choice([field.highest + field.step, field.lowest - field.step])
                    values[index] = (inside if chance.random() < 0.9 else outside) + place.bias
                for index, earlier in way.repeated:
                    values[index] = values[earlier]
                if mnemonic == "lui":
                    values[1] &= 0xFFFFF
                if all(op.field.fits(value) for op, value in zip(declaration.operands, values)):
                    lines.append(line_of(declaration, values))
    # Both may shorten a branch that compares zero with a register, but only one does.
    lines = [each for each in dict.fromkeys(lines) if not re.match(r"b(eq|ne) x0", each)]
    assert_same_code(lines, isa)


@pytest.mark.parametrize("isa", [*ISAS, "rv64g"])
def test_expands_every_alias(isa):
    width = int(isa[2:4])
    extensions = apply_features(isa_words(isa))
    operands = {
        "rd": "a0",
        "rs1": "a1",
        "rs2": "a2",
        "fd": "fa0",
        "fs1": "fa1",
        "fs2": "fa2",
        "uimm": 9,
    }
    operands |= {"label": 8, "csr": "mstatus", "pred": "rw", "succ": "io", "imm": 16}
    syntaxes = [each for group in forms._UNDECLARED for each in forms._UNDECLARED[group]]
    syntaxes = [each for each in syntaxes if forms.undeclared_forms(each.split()[0], extensions)]
    for rows in aliases._by_mnemonic(width).values():
        for syntax, expansion in rows:
            first = expansion.split("; ")[-1].split()[0]
            is_real = first in declared(isa) or forms.undeclared_forms(first, extensions)
            is_left_out = re.match(r"rd\w+h |f.sr " if width == 64 else r"zext.w|f.sr ", syntax)
            if is_real and "HIGH" not in expansion and not is_left_out:
                syntaxes.append(syntax)
    lines = []
    for syntax in syntaxes:
        special = {}
        if syntax.startswith("prefetch"):
            special = {"imm": 64}
        elif "sp" in syntax:
            special = {"rs1": "sp", "rd": "sp" if "16" in syntax else "a0"}
        if "c" in extensions or not syntax.startswith("c."):
            lines.append(fill(syntax, (operands | special).get))
    if "zicbop" not in extensions:
        lines = [each for each in lines if not each.startswith(("prefetch", "pause"))]
    assert_same_code(lines, isa)


def test_knows_registers_by_their_names():
    lines = [f"csrr a0, {name}" for name in control_registers()]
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
    assert named[0] == named[1]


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
