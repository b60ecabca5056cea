"""Seeded random instructions that a function unit can hold, for `imugi hardware`."""

from imugi.isa.encoding import CUSTOM_0, Format, R
from imugi.isa.instructions import Declaration

UNARY = "abs ctpop ctlz cttz bswap bitreverse sext8 sext16 zext8 zext16 neg not".split()
BINARY = """
    add add sub sub mul mul mul and or xor shl lshr ashr rotl rotr smin smax umin umax eq ne slt sge
    sgt sle ult uge ugt ule mulhu mulhs mulhsu sadd_sat uadd_sat ssub_sat usub_sat saddo uaddo ssubo
    usubo smulo umulo shl32 ashr32 rotr32
""".split()
DEAR = "udiv sdiv urem srem clmul clmulh".split()
NUMBERS = [0, 1, 2, 3, 7, 8, 10, 16, 24, 31, 32, 127, 255, -1, -128, 0xFF00, 0x55555555, 1 << 31]


def _expression(chance, names, depth):
    def inner():
        return _expression(chance, names, depth - 1)

    name, kind, low = chance.choice(names), chance.random(), chance.randrange(28)
    if depth <= 0:
        bits = f"{name}[{min(low + chance.randrange(12), 31)}:{low}]"
        lanes = [f"{name}.b[{low % 4}]", f"{name}.h[{low % 2}]", bits]
        number = chance.choice([*NUMBERS, chance.getrandbits(32)])
        part = chance.choice(lanes)
        return chance.choice([name, name, name, part, f"sext({part})", f"({number})"])
    if kind < 0.15:
        return f"{chance.choice(UNARY)}({inner()})"
    if kind < 0.25:
        operation = chance.choice(["select", "select", "fshl", "fshr"])
        return f"{operation}({inner()}, {inner()}, {inner()})"
    if kind < 0.30:
        return f"{chance.choice(['small', 'signs'])}[{inner()}]"
    if kind < 0.33:
        return f"{chance.choice(DEAR)}({inner()}, {inner()})"
    if kind < 0.40:
        return f"bytes({', '.join(_expression(chance, names, depth - 2) for _ in range(4))})"
    operation = chance.choice(BINARY)
    second = _expression(chance, names, chance.randrange(depth))
    if "sh" in operation and chance.random() < 0.7:
        second = f"{second} & {chance.choice([3, 24, 31])}"
    return f"{operation}({inner()}, {second})"


def random_declarations(chance, count):
    """Up to 64, which share two tables and two registers of state."""
    tables = {
        "small": [chance.getrandbits(chance.choice([4, 32])) for _ in range(16)],
        "signs": [chance.randrange(-40, 40) for _ in range(chance.randint(2, 40))],
    }
    found = []
    for index in range(count):
        syntax, encoding = f"i{index} rd, rs1, rs2", R(CUSTOM_0, index % 8, index // 8 << 4)
        names = ["rs1", "rs2"]
        if chance.random() < 0.25:
            layout = f"{index // 8:03b} imm[4:1] rs2 rs1 {index % 8:03b} rd 0001011"
            syntax, encoding = f"{syntax}, imm", Format(layout, signed=chance.choice(["", "imm"]))
            names.append("imm")
        statements = []
        if chance.random() < 0.3:
            statements.append(f"t = {_expression(chance, names, 1)}")
            names.append("t")
        if chance.random() < 0.3:
            names += ["acc", "other"]
            for target in chance.choices(["acc", "other"], k=chance.randint(1, 2)):
                guard = chance.choice(["", "if rs1[0]: ", "if ult(rs1, rs2): "])
                statements.append(f"{guard}{target} = rs2 + {_expression(chance, names, 1)}")
        statements.append(f"rd = {_expression(chance, names, chance.randint(1, 3))}")
        does = "; ".join(statements)
        found.append(Declaration(syntax, encoding, does, tables=tables, state=["acc", "other"]))
        found[-1].latency = chance.choice([0, 0, 0, 0, 2, 3, 3, 6])
    return found
