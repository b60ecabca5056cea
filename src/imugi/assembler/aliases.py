"""The standard pseudo-instructions, as text to put in their place.

`HIGH` stands for the address of the expansion's first instruction, `LOAD` for the load of a whole
register, `PACK` for the instruction that packs two halves, and `REST`
for the register's width less 32.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Final, final

from imugi.assembler.operands import SyntaxShape

_FIXED: Final = {
    "nop": "addi zero, zero, 0",
    "mv rd, rs1": "addi rd, rs1, 0",
    "move rd, rs1": "addi rd, rs1, 0",
    "not rd, rs1": "xori rd, rs1, -1",
    "neg rd, rs1": "sub rd, zero, rs1",
    "negw rd, rs1": "subw rd, zero, rs1",
    "sext.b rd, rs1": "slli rd, rs1, REST+24; srai rd, rd, REST+24",
    "sext.h rd, rs1": "slli rd, rs1, REST+16; srai rd, rd, REST+16",
    "sext.w rd, rs1": "addiw rd, rs1, 0",
    "zext.b rd, rs1": "andi rd, rs1, 255",
    "zext.h rd, rs2": "PACK rd, rs2, zero",
    "zext.h rd, rs1": "slli rd, rs1, REST+16; srli rd, rd, REST+16",
    "zext.w rd, rs1": "add.uw rd, rs1, zero",
    "zext.w rd, rs2": "slli rd, rs2, 32; srli rd, rd, 32",
    "seqz rd, rs1": "sltiu rd, rs1, 1",
    "snez rd, rs1": "sltu rd, zero, rs1",
    "sltz rd, rs1": "slt rd, rs1, zero",
    "sgtz rd, rs1": "slt rd, zero, rs1",
    "sgt rd, rs1, rs2": "slt rd, rs2, rs1",
    "sgtu rd, rs1, rs2": "sltu rd, rs2, rs1",
    "beqz rs1, label": "beq rs1, zero, label",
    "bnez rs1, label": "bne rs1, zero, label",
    "blez rs1, label": "bge zero, rs1, label",
    "bgez rs1, label": "bge rs1, zero, label",
    "bltz rs1, label": "blt rs1, zero, label",
    "bgtz rs1, label": "blt zero, rs1, label",
    "bgt rs1, rs2, label": "blt rs2, rs1, label",
    "ble rs1, rs2, label": "bge rs2, rs1, label",
    "bgtu rs1, rs2, label": "bltu rs2, rs1, label",
    "bleu rs1, rs2, label": "bgeu rs2, rs1, label",
    "j label": "jal zero, label",
    "jal label": "jal ra, label",
    "jr rs1": "jalr zero, 0(rs1)",
    "jr imm(rs1)": "jalr zero, imm(rs1)",
    "jr rs1, imm": "jalr zero, imm(rs1)",
    "jalr rs1": "jalr ra, 0(rs1)",
    "jalr imm(rs1)": "jalr ra, imm(rs1)",
    "jalr rd, rs1": "jalr rd, 0(rs1)",
    "jalr rs1, imm": "jalr ra, imm(rs1)",
    "jalr rd, rs1, imm": "jalr rd, imm(rs1)",
    "ret": "jalr zero, 0(ra)",
    "lla rd, label": "auipc rd, %pcrel_hi(label); addi rd, rd, %pcrel_lo(HIGH)",
    "lga rd, label": "auipc rd, %got_pcrel_hi(label); LOAD rd, %pcrel_lo(HIGH)(rd)",
    "la.tls.ie rd, label": "auipc rd, %tls_ie_pcrel_hi(label); LOAD rd, %pcrel_lo(HIGH)(rd)",
    "la.tls.gd rd, label": "auipc rd, %tls_gd_pcrel_hi(label); addi rd, rd, %pcrel_lo(HIGH)",
    "fence": "fence iorw, iorw",
    "scall": "ecall",
    "sbreak": "ebreak",
    "csrr rd, csr": "csrrs rd, csr, zero",
    "fmv.x.s rd, fs1": "fmv.x.w rd, fs1",
    "fmv.s.x fd, rs1": "fmv.w.x fd, rs1",
}


def _families() -> dict[str, str]:
    table: dict[str, str] = {}
    for name in "add and or xor sll srl sra slt ror bclr bset binv bext".split():
        table[f"{name} rd, rs1, imm"] = f"{name}i rd, rs1, imm"
    for name in "add sll srl sra ror".split():
        table[f"{name}w rd, rs1, imm"] = f"{name}iw rd, rs1, imm"
    for name in ("sfence.vma", "hfence.vvma", "hfence.gvma"):
        table[name] = f"{name} zero, zero"
        table[f"{name} rs1"] = f"{name} rs1, zero"
    table["sltu rd, rs1, imm"] = "sltiu rd, rs1, imm"
    high = "auipc rs1, %pcrel_hi(label)"
    for name in "lb lbu lh lhu lw lwu ld".split():
        table[f"{name} rs1, label"] = f"{high}; {name} rs1, %pcrel_lo(HIGH)(rs1)"
    for name in "sb sh sw sd flh flw fld fsh fsw fsd".split():
        value = "fs2" if name.startswith("f") else "rs2"
        table[f"{name} {value}, label, rs1"] = f"{high}; {name} {value}, %pcrel_lo(HIGH)(rs1)"
    for p in "hsd":
        for alias, name in (("fmv", "fsgnj"), ("fneg", "fsgnjn"), ("fabs", "fsgnjx")):
            table[f"{alias}.{p} fd, fs1"] = f"{name}.{p} fd, fs1, fs1"
        for alias, name in (("fgt", "flt"), ("fge", "fle"), ("fgtq", "fltq"), ("fgeq", "fleq")):
            table[f"{alias}.{p} rd, fs1, fs2"] = f"{name}.{p} rd, fs2, fs1"
    for letter in "wsc":
        table[f"csr{letter} csr, rs1"] = f"csrr{letter} zero, csr, rs1"
        table[f"csr{letter} csr, imm"] = f"csrr{letter}i zero, csr, imm"
        table[f"csr{letter}i csr, imm"] = f"csrr{letter}i zero, csr, imm"
        table[f"csrr{letter} rd, csr, imm"] = f"csrr{letter}i rd, csr, imm"
    for name in "cycle time instret cycleh timeh instreth".split():
        table[f"rd{name} rd"] = f"csrrs rd, {name}, zero"
    for alias, name in (("csr", "fcsr"), ("rm", "frm"), ("flags", "fflags"), ("sr", "fcsr")):
        table[f"fr{alias} rd"] = f"csrrs rd, {name}, zero"
        table[f"fs{alias} rs1"] = f"csrrw zero, {name}, rs1"
        table[f"fs{alias} rd, rs1"] = f"csrrw rd, {name}, rs1"
        if name != "fcsr":
            table[f"fs{alias}i imm"] = f"csrrwi zero, {name}, imm"
            table[f"fs{alias}i rd, imm"] = f"csrrwi rd, {name}, imm"
    return table


@final
class Alias:
    def __init__(self, syntax: str, expansion: str) -> None:
        self.shape = SyntaxShape(syntax)
        self.needs_label = "HIGH" in expansion
        holes = {name: f"{{{index}}}" for index, name in enumerate([*self.shape.names, "HIGH"])}
        # Each instruction's mnemonic, and a format for each of its operands.
        self.steps: list[tuple[str, list[str]]] = []
        for step in expansion.split("; "):
            mnemonic, _, rest = step.partition(" ")
            text = "".join([holes.get(word, word) for word in re.split(r"(\w+)", rest)])
            self.steps.append((mnemonic, text.split(", ") if text else []))


@cache
def _by_mnemonic() -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    for syntax, expansion in (_FIXED | _families()).items():
        found.setdefault(syntax.partition(" ")[0], []).append((syntax, expansion))
    return found


def _for_width(text: str, width: int) -> str:
    load, pack = ("ld", "packw") if width == 64 else ("lw", "pack")
    return text.replace("LOAD", load).replace("PACK", pack).replace("REST", str(width - 32))


def aliases_of(mnemonic: str, width: int) -> list[Alias]:
    return [
        Alias(syntax, _for_width(text, width)) for syntax, text in _by_mnemonic().get(mnemonic, [])
    ]


# Those that a disassembly shows, each by the start of its syntax. The first that fits is used.
_PRINTED: Final = (
    "nop|mv |not |neg |negw |sext.w |zext.b |zext.h rd, rs2|zext.w rd, rs1|seqz |snez |sltz |sgtz "
    "|beqz |bnez |blez |bgez |bltz |bgtz |j |jal |ret|jr rs1$|jalr rs1$|jalr rd, rs1$|jr imm"
    "|jalr imm|fence|.fence.|rd|csrr |csr. csr, rs1|csr.i |fmv\\.. |fneg|fabs"
)
_PRINTED_WITH_FLOATS: Final = "f[rs](csr|rm|flags)"


def printed_aliases(width: int, has_floats: bool) -> list[tuple[str, str]]:
    """Each one's syntax, and the one instruction that it stands for."""
    table = {syntax: _for_width(text, width) for syntax, text in (_FIXED | _families()).items()}
    starts = [_PRINTED_WITH_FLOATS] * has_floats + _PRINTED.split("|")
    found = [each for start in starts for each in table.items() if re.match(start, each[0])]
    after_nop = found.index(("nop", table["nop"])) + 1
    return [*found[:after_nop], ("li rd, imm", "addi rd, zero, imm"), *found[after_nop:]]
