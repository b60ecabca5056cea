"""The SHA-256 instructions of Zknh, with the meanings that the specification gives them."""

from imugi.backend import I, instruction

for upper, name, result in [
    (0x100, "sum0", "rotr32(inb, 2) ^ rotr32(inb, 13) ^ rotr32(inb, 22)"),
    (0x101, "sum1", "rotr32(inb, 6) ^ rotr32(inb, 11) ^ rotr32(inb, 25)"),
    (0x102, "sig0", "rotr32(inb, 7) ^ rotr32(inb, 18) ^ (inb >> 3)"),
    (0x103, "sig1", "rotr32(inb, 17) ^ rotr32(inb, 19) ^ (inb >> 10)"),
]:
    instruction(
        f"sha256{name} rd, rs1",
        I(0x13, funct3=1, width=0, upper=upper),
        does=f"inb = rs1[31:0]; result = {result}; rd = sext32(result)",
    )
