"""M, and Zmmul, which is its multiplications alone."""

from imugi.isa import encoding as e
from imugi.isa.encoding import R
from imugi.isa.table import InstructionSet


def declare(isa: InstructionSet, xlen: int, enabled: list[str]) -> None:
    add = isa.instruction
    add("mul rd, rs1, rs2", R(e.OP, 0, 1), "rs1 * rs2")
    add("mulh rd, rs1, rs2", R(e.OP, 1, 1), "mulhs(rs1, rs2)")
    add("mulhsu rd, rs1, rs2", R(e.OP, 2, 1), "mulhsu(rs1, rs2)")
    add("mulhu rd, rs1, rs2", R(e.OP, 3, 1), "mulhu(rs1, rs2)")
    if xlen == 64:
        add("mulw rd, rs1, rs2", R(e.OP_32, 0, 1), "sext32(rs1 * rs2)")
    if "m" in enabled:
        isa.extension = "m"
        _divide(isa, xlen)


def _divide(isa: InstructionSet, xlen: int) -> None:
    """Division never traps: the meanings spell out what a divisor of 0 gives. Overflow wraps."""
    rows = [
        ("div", 4, "sdiv", "select(rs2 == 0, -1, sdiv(rs1, rs2))"),
        ("divu", 5, "udiv", "select(rs2 == 0, -1, udiv(rs1, rs2))"),
        ("rem", 6, "srem", "select(rs2 == 0, rs1, srem(rs1, rs2))"),
        ("remu", 7, "urem", "select(rs2 == 0, rs1, urem(rs1, rs2))"),
    ]
    for name, funct3, operation, does in rows:
        isa.instruction(f"{name} rd, rs1, rs2", R(e.OP, funct3, 1), does)
        isa.pattern(f"{operation}(x, y)", f"{name}(x, y)")
        if xlen == 64:
            by_zero = "-1" if name.startswith("div") else "sext32(rs1)"
            does = f"select(zext32(rs2) == 0, {by_zero}, {operation}32(rs1, rs2))"
            isa.instruction(f"{name}w rd, rs1, rs2", R(e.OP_32, funct3, 1), does)
            isa.pattern(f"{operation}32(x, y)", f"{name}w(x, y)")
