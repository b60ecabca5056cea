"""The NIST ciphers: Zkne and Zknd, which encrypt and decrypt with AES, and Zknh, for SHA-2."""

from typing import Final

from imugi.isa import encoding as e
from imugi.isa.encoding import Format, R
from imugi.isa.standard.galois import affine, inverses, multiply
from imugi.isa.table import InstructionSet

_MODULUS: Final = 0x11B
MIXING: Final = [2, 1, 1, 3]
UNMIXING: Final = [14, 9, 13, 11]
ROUND_CONSTANTS: Final = [1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1B, 0x36, 0]
# Each function's code, and its amounts for SHA-256 and SHA-512. The last of a sigma is a shift.
SHA_FUNCTIONS: Final = {
    "sum0": (0, [2, 13, 22], [28, 34, 39]),
    "sum1": (1, [6, 11, 25], [14, 18, 41]),
    "sig0": (2, [7, 18, 3], [1, 8, 7]),
    "sig1": (3, [17, 19, 10], [19, 61, 6]),
}
# On RV32, each gives the half of the result that `rs1` is of the source.
_SHA512_HALVES: Final = {
    "sum0r": (0x28, "rs1 << 25 ^ rs1 << 30 ^ rs1 >> 28 ^ rs2 >> 7 ^ rs2 >> 2 ^ rs2 << 4"),
    "sum1r": (0x29, "rs1 << 23 ^ rs1 >> 14 ^ rs1 >> 18 ^ rs2 >> 9 ^ rs2 << 18 ^ rs2 << 14"),
    "sig0l": (0x2A, "rs1 >> 1 ^ rs1 >> 7 ^ rs1 >> 8 ^ rs2 << 31 ^ rs2 << 25 ^ rs2 << 24"),
    "sig0h": (0x2E, "rs1 >> 1 ^ rs1 >> 7 ^ rs1 >> 8 ^ rs2 << 31 ^ rs2 << 24"),
    "sig1l": (0x2B, "rs1 << 3 ^ rs1 >> 6 ^ rs1 >> 19 ^ rs2 >> 29 ^ rs2 << 26 ^ rs2 << 13"),
    "sig1h": (0x2F, "rs1 << 3 ^ rs1 >> 6 ^ rs1 >> 19 ^ rs2 >> 29 ^ rs2 << 13"),
}


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    if "zkne" in enabled or "zknd" in enabled:
        _declare_aes(isa, xlen, enabled)
    if "zknh" in enabled:
        isa.extension = "zknh"
        _declare_sha(isa, xlen)


def aes_box() -> list[int]:
    return [affine(each, [0, 1, 2, 3, 4], 0x63) for each in inverses(3, _MODULUS)]


def mixed_bytes(box: list[int], factors: list[int]) -> list[int]:
    """What each byte, in the first row, adds to its column. Other rows rotate that."""
    return [
        sum([multiply(byte, factor, _MODULUS) << 8 * row for row, factor in enumerate(factors)])
        for byte in box
    ]


def _declare_aes(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    box = aes_box()
    if xlen == 64:
        _declare_key_schedule(isa, box)
    if "zkne" in enabled:
        isa.extension = "zkne"
        _declare_round(isa, xlen, "es", 0, box, 1)
        _declare_round(isa, xlen, "esm", 2, mixed_bytes(box, MIXING), 1)
    if "zknd" in enabled:
        isa.extension = "zknd"
        back = [box.index(each) for each in range(256)]
        unmixed = mixed_bytes(list(range(256)), UNMIXING)
        _declare_round(isa, xlen, "ds", 4, back, -1)
        _declare_round(isa, xlen, "dsm", 6, [unmixed[each] for each in back], -1)
        if xlen == 64:
            column = "xor(rotl32(table[rs1.b[4 * c + r]], 8 * r) for r in range(4))"
            does = f"words({column} for c in range(2))"
            encoding = R(e.OP_IMM, 1, 0x18)
            isa.instruction(
                "aes64im rd, rs1", encoding, does, tables={"table": unmixed}, timing="alu"
            )


def _declare_round(
    isa: InstructionSet, xlen: int, name: str, code: int, table: list[int], direction: int
) -> None:
    """On RV32 a byte of a round, and on RV64 two columns. Rows shift in `direction`."""
    if xlen == 32:
        syntax = f"aes32{name}i rd, rs1, rs2, imm"
        encoding = Format(f"imm[1:0] {0x11 + code:05b} rs2 rs1 000 rd 0110011")
        does = "rs1 ^ rotl(table[rs2.b[imm]], 8 * imm)"
    else:
        syntax = f"aes64{name} rd, rs1, rs2"
        encoding = R(e.OP, 0, 0x19 + code)
        columns: list[str] = []
        for column in range(2):
            places = [(column + direction * row) % 4 * 4 + row for row in range(4)]
            terms = [f"rotl32(table[rs{1 + at // 8}.b[{at % 8}]], {at % 4 * 8})" for at in places]
            columns.append(" ^ ".join(terms))
        does = f"words({columns[0]}, {columns[1]})"
    isa.instruction(syntax, encoding, does, tables={"table": table}, timing="alu")


def _declare_key_schedule(isa: InstructionSet, box: list[int]) -> None:
    isa.instruction(
        "aes64ks1i rd, rs1, imm",
        Format("00110001 imm[3:0] rs1 001 rd 0010011", reserved={"imm": list(range(11, 16))}),
        """
        turned = select(imm == 10, rs1.w[1], rotr32(rs1.w[1], 8))
        word = bytes(box[turned.b[i]] for i in range(4)) ^ constants[imm]
        rd = words(word, word)
        """,
        tables={"box": box, "constants": ROUND_CONSTANTS},
    )
    does = "word = rs1.w[1] ^ rs2.w[0]; rd = words(word, word ^ rs2.w[1])"
    isa.instruction("aes64ks2 rd, rs1, rs2", R(e.OP, 0, 0x3F), does)


def _sha_function(name: str, amounts: list[int], size: str) -> str:
    first, second, third = amounts
    last = "rotr" if name.startswith("sum") else "lshr"
    return f"rotr{size}(rs1, {first}) ^ rotr{size}(rs1, {second}) ^ {last}{size}(rs1, {third})"


def _declare_sha(isa: InstructionSet, xlen: int) -> None:
    add = isa.instruction
    for name, (code, narrow, wide) in SHA_FUNCTIONS.items():
        does = _sha_function(name, narrow, "32" if xlen == 64 else "")
        add(f"sha256{name} rd, rs1", R(e.OP_IMM, 1, 0x08, rs2=code), does)
        if xlen == 64:
            does = _sha_function(name, wide, "")
            add(f"sha512{name} rd, rs1", R(e.OP_IMM, 1, 0x08, rs2=4 + code), does)
    if xlen == 32:
        for name, (funct7, does) in _SHA512_HALVES.items():
            add(f"sha512{name} rd, rs1, rs2", R(e.OP, 0, funct7), does)
