"""The Zicond extension: conditional zeroing, from which any select is made without a branch."""

from imugi.backend import R, instruction, pattern

instruction("czero.eqz rd, rs1, rs2", R(0x33, funct3=5, funct7=7), does="select(rs2 == 0, 0, rs1)")
instruction("czero.nez rd, rs1, rs2", R(0x33, funct3=7, funct7=7), does="select(rs2 != 0, 0, rs1)")

pattern("select(c, x, 0)", "czero.eqz(x, c)")
pattern("select(c, 0, x)", "czero.nez(x, c)")
pattern("select(c != 0, x, y)", "or(czero.eqz(x, c), czero.nez(y, c))")
pattern("select(c, x, y)", "or(czero.eqz(x, c), czero.nez(y, c))")
