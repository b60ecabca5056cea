"""The ShangMi ciphers: Zksed for SM4, and Zksh for SM3."""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, R
from imugi.isa.standard.galois import affine, inverses
from imugi.isa.table import InstructionSet

_SM4: Final = {
    "sm4ed": ("11000", "x ^ x << 8 ^ x << 2 ^ x << 18 ^ (x & 0x3f) << 26 ^ (x & 0xc0) << 10"),
    "sm4ks": ("11010", "x ^ (x & 7) << 29 ^ (x & 0xfe) << 7 ^ (x & 1) << 23 ^ (x & 0xf8) << 13"),
}


def _mapped(byte: int) -> int:
    return affine(byte, [0, 1, 3, 6, 7], 0xD3)


def sm4_box() -> list[int]:
    inverse = inverses(2, 0x1F5)
    return [_mapped(inverse[_mapped(each)]) for each in range(256)]


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    if "zksed" in enabled:
        box = sm4_box()
        for name, (funct5, spread) in _SM4.items():
            isa.instruction(
                f"{name} rd, rs1, rs2, imm",
                Format(f"imm[1:0] {funct5} rs2 rs1 000 rd 0110011"),
                f"x = box[rs2.b[imm]]; rd = sext32(rs1) ^ rotl32({spread}, 8 * imm)",
                tables={"box": box},
                timing="alu",
            )
    if "zksh" in enabled:
        isa.extension = "zksh"
        for code, (first, second) in enumerate([(9, 17), (15, 23)]):
            does = f"sext32(rs1) ^ rotl32(rs1, {first}) ^ rotl32(rs1, {second})"
            isa.instruction(f"sm3p{code} rd, rs1", R(e.OP_IMM, 1, 0x08, rs2=8 + code), does)
