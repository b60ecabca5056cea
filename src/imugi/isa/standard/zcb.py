"""Zcb: more 16-bit forms, for bytes and halves, extension and multiplication."""

from imugi.isa.standard.c import declare_short as add
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    for long, layout in [
        ("lbu rd, imm(rs1)", "100000 rs1' imm[0|1] rd' 00"),
        ("lhu rd, imm(rs1)", "100001 rs1' 0 imm[1] rd' 00"),
        ("lh rd, imm(rs1)", "100001 rs1' 1 imm[1] rd' 00"),
        ("sb rs2, imm(rs1)", "100010 rs1' imm[0|1] rs2' 00"),
        ("sh rs2, imm(rs1)", "100011 rs1' 0 imm[1] rs2' 00"),
    ]:
        add(isa, f"c.{long}", layout, long)
    for name, code, long, needed in [
        ("zext.b", "000", "andi rd, rd, 255", "zcb"),
        ("sext.b", "001", "sext.b rd, rd", "zbb"),
        ("zext.h", "010", "zext.h rd, rd", "zbb"),
        ("sext.h", "011", "sext.h rd, rd", "zbb"),
        ("zext.w", "100", "add.uw rd, rd, zero", "zba" if xlen == 64 else ""),
        ("not", "101", "xori rd, rd, -1", "zcb"),
    ]:
        if needed in enabled:
            add(isa, f"c.{name} rd", f"100111 rd' 11 {code} 01", long)
    if "zmmul" in enabled:
        add(isa, "c.mul rd, rs2", "100111 rd' 10 rs2' 01", "mul rd, rd, rs2 | mul rd, rs2, rd")
