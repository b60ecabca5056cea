"""What a statement may be matched to: a declared instruction, or a format of `.insn`."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.operands import SyntaxShape
from imugi.isa import encoding as e
from imugi.isa.encoding import Format, bit_field
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand


@final
class WrittenForm:
    """`operands` are in the order of the syntax. A format of `.insn` has no `declaration`."""

    def __init__(
        self,
        syntax: str,
        bits: int,
        size: int,
        operands: list[Operand],
        declaration: Declaration | None,
    ) -> None:
        classes = None if declaration is None else [each.register_class for each in operands]
        self.shape = SyntaxShape(syntax, classes)
        self.bits = bits
        self.size = size
        self.operands = operands
        self.declaration = declaration
        # Where each operand goes, if it may be any integer register; or else -1.
        self.shifts = [_shift_of(each) for each in operands]


def _shift_of(operand: Operand) -> int:
    field = operand.field
    if operand.register_class == "gpr" and field in (e.RD, e.RS1, e.RS2) and field is not None:
        return field.pieces[0][2]
    return -1


def declared_forms(declaration: Declaration) -> list[WrittenForm]:
    assert declaration.encoding is not None
    syntax = declaration.syntax
    bits = declaration.encoding.bits
    size = declaration.size
    option = declaration.option
    if option is None or option.field is None:
        return [WrittenForm(syntax, bits, size, declaration.operands, declaration)]
    usual = bits | option.field.encode(option.default)
    return [
        WrittenForm(syntax, usual, size, declaration.operands, declaration),
        WrittenForm(f"{syntax}, {option.name}", bits, size, declaration.encoded, declaration),
    ]


# The formats of `.insn`. A register whose name starts with x may be of either sort.
_FIELDS: Final = {
    **{"xd": e.RD, "xs1": e.RS1, "xs2": e.RS2, "xs3": e.RS3, "opcode": bit_field(0, 7)},
    **{"funct3": e.FUNCT3, "funct2": bit_field(25, 2), "funct7": bit_field(25, 7)},
}
_LONG: Final = {  # With the place of the immediate or the label.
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
_SHORT: Final = {  # With all but the opcode's two bits.
    "cr opcode, funct4, xd, xs2": "funct4[3:0] xd xs2",
    "ci opcode, funct3, xd, imm": "funct3[2:0] imm[5] xd imm[4:0]",
    "ciw opcode, funct3, xd, uimm": "funct3[2:0] uimm[7:0] xd'",
    "css opcode, funct3, xs2, uimm": "funct3[2:0] uimm[5:0] xs2",
    "cl opcode, funct3, xd, uimm(xs1)": "funct3[2:0] uimm[4:2] xs1' uimm[1:0] xd'",
    "cs opcode, funct3, xs2, uimm(xs1)": "funct3[2:0] uimm[4:2] xs1' uimm[1:0] xs2'",
    "ca opcode, funct6, funct2, xd, xs2": "funct6[5:0] xd' funct2[1:0] xs2'",
    "cb opcode, funct3, xs1, label": "funct3[2:0] label[8|4:3] xs1' label[7:6|2:1|5]",
    "cj opcode, funct3, label": "funct3[2:0] label[11|4|9:8|10|6|7|3:1|5]",
}
_OPCODE_NAMES: Final = (
    "LOAD LOAD_FP CUSTOM_0 MISC_MEM OP_IMM AUIPC OP_IMM_32 - STORE STORE_FP CUSTOM_1 AMO OP LUI "
    "OP_32 - MADD MSUB NMSUB NMADD OP_FP OP_V CUSTOM_2 - BRANCH JALR - JAL SYSTEM OP_VE CUSTOM_3"
)
OPCODES: Final = {"C0": 0, "C1": 1, "C2": 2} | {
    name: at << 2 | 3 for at, name in enumerate(_OPCODE_NAMES.split()) if name != "-"
}


def raw_forms(name: str) -> list[WrittenForm]:
    forms: list[WrittenForm] = []
    for syntax, last in _LONG.items():
        if syntax.startswith(name + " "):
            operands = [
                Operand(each, _FIELDS.get(each, last)) for each in SyntaxShape(syntax).names
            ]
            forms.append(WrittenForm(syntax, 0, 4, operands, None))
    for syntax, layout in _SHORT.items():
        if syntax.startswith(name + " "):
            fields = Format(f"{layout} opcode[1:0]", signed="imm", reserved={"opcode": [3]}).fields
            operands = [Operand(each, fields[each]) for each in SyntaxShape(syntax).names]
            forms.append(WrittenForm(syntax, 0, 2, operands, None))
    return forms
