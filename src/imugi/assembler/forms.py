"""Real instructions: those that the target declares, and those that only assembly can name."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.operands import Shape
from imugi.isa import encoding as e
from imugi.isa.encoding import Field, bit_field
from imugi.isa.instructions import ROUNDING_MODES, Declaration


@final
class Form:
    """`fields` are in the order of the syntax."""

    def __init__(self, syntax: str, bits: int, fields: list[Field]) -> None:
        self.shape = Shape(syntax)
        self.bits = bits
        self.fields = fields


def declared_forms(declaration: Declaration) -> list[Form]:
    encoding = declaration.encoding
    if encoding is None:
        return []
    fields = [each.field for each in declaration.operands if each.field is not None]
    if not declaration.rounding:
        return [Form(declaration.syntax, encoding.bits, fields)]
    usual = ROUNDING_MODES["rne" if declaration.rounding == "rne" else "dyn"]  # "rne": it is exact.
    return [
        Form(declaration.syntax, encoding.bits | e.ROUNDING.encode(usual), fields),
        Form(f"{declaration.syntax}, rm", encoding.bits, [*fields, e.ROUNDING]),
    ]


_FIELDS: Final = {
    **{"rd": e.RD, "rs1": e.RS1, "rs2": e.RS2, "uimm": e.RS1, "csr": bit_field(20, 12)},
    **{"xd": e.RD, "xs1": e.RS1, "xs2": e.RS2, "xs3": e.RS3},
    **{"pred": bit_field(24, 4), "succ": bit_field(20, 4)},
    **{"opcode": bit_field(0, 7), "funct3": e.ROUNDING},
    **{"funct2": bit_field(25, 2), "funct7": bit_field(25, 7)},
}
# By the extension that they need. The CSR instructions were once in the base, so they need none.
_UNDECLARED: Final = {
    "": {
        "csrrw rd, csr, rs1": 0x1073,
        "csrrs rd, csr, rs1": 0x2073,
        "csrrc rd, csr, rs1": 0x3073,
        "csrrwi rd, csr, uimm": 0x5073,
        "csrrsi rd, csr, uimm": 0x6073,
        "csrrci rd, csr, uimm": 0x7073,
        "fence pred, succ": 0x0F,
        "fence.tso": 0x8330000F,
        "fence.i": 0x100F,
        "pause": 0x0100000F,
        "dret": 0x7B200073,
        "unimp": 0xC0001073,
    },
    "zicbom": {"cbo.inval (rs1)": 0x200F, "cbo.clean (rs1)": 0x10200F, "cbo.flush (rs1)": 0x20200F},
    "zicboz": {"cbo.zero (rs1)": 0x40200F},
    "zicond": {"czero.eqz rd, rs1, rs2": 0x0E005033, "czero.nez rd, rs1, rs2": 0x0E007033},
    "zbc": {
        "clmul rd, rs1, rs2": 0x0A001033,
        "clmulr rd, rs1, rs2": 0x0A002033,
        "clmulh rd, rs1, rs2": 0x0A003033,
    },
}
# The formats of `.insn`, with the place of the immediate or the label.
_RAW: Final = {
    "r opcode, funct3, funct7, xd, xs1, xs2": e.RD,
    "r opcode, funct3, funct2, xd, xs1, xs2, xs3": e.RD,
    "r4 opcode, funct3, funct2, xd, xs1, xs2, xs3": e.RD,
    "i opcode, funct3, xd, xs1, imm": e.I_IMMEDIATE,
    "i opcode, funct3, xd, imm(xs1)": e.I_IMMEDIATE,
    "s opcode, funct3, xs2, imm(xs1)": e.S_IMMEDIATE,
    "b opcode, funct3, xs1, xs2, label": e.B_OFFSET,
    "sb opcode, funct3, xs1, xs2, label": e.B_OFFSET,
    "u opcode, xd, imm": e.U_IMMEDIATE,
    "j opcode, xd, label": e.J_OFFSET,
    "uj opcode, xd, label": e.J_OFFSET,
}
_OPCODE_NAMES: Final = (
    "LOAD LOAD_FP CUSTOM_0 MISC_MEM OP_IMM AUIPC OP_IMM_32 - STORE STORE_FP CUSTOM_1 AMO OP LUI "
    "OP_32 - MADD MSUB NMSUB NMADD OP_FP OP_V CUSTOM_2 - BRANCH JALR - JAL SYSTEM OP_VE CUSTOM_3"
)
OPCODES: Final = {name: at << 2 | 3 for at, name in enumerate(_OPCODE_NAMES.split()) if name != "-"}


def _form(syntax: str, bits: int, other: Field) -> Form:
    return Form(syntax, bits, [_FIELDS.get(name, other) for name in Shape(syntax).names])


def undeclared_forms(mnemonic: str, extensions: list[str]) -> list[Form]:
    return [
        _form(syntax, bits, e.RD)
        for extension in ["", *extensions]
        for syntax, bits in _UNDECLARED.get(extension, {}).items()
        if syntax.partition(" ")[0] == mnemonic
    ]


def raw_forms(name: str) -> list[Form]:
    return [_form(syntax, 0, last) for syntax, last in _RAW.items() if syntax.split()[0] == name]
