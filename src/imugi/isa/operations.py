"""The operations of the low-level graph, which are also the names that `does` may use.

A name is its constant in lower case. A float operation has `.h`, `.s` or `.d` after it.
"""

from typing import Final

from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.support.errors import InputError
from imugi.support.membership import membership
from imugi.support.names import did_you_mean


class Dag:
    """A node's `op`."""

    # Leaves. They belong to no block, and are computed wherever they are used.
    CONSTANT: Final = 0
    SYMBOL: Final = 1
    FRAME: Final = 2

    # Commutative.
    ADD: Final = 3
    MUL: Final = 4
    MULHU: Final = 5
    MULHS: Final = 6
    AND: Final = 7
    OR: Final = 8
    XOR: Final = 9
    SMIN: Final = 10
    SMAX: Final = 11
    UMIN: Final = 12
    UMAX: Final = 13
    EQ: Final = 14
    NE: Final = 15

    # The other comparisons. All give 0 or 1.
    SLT: Final = 16
    SGE: Final = 17
    ULT: Final = 18
    UGE: Final = 19

    SUB: Final = 20
    MULHSU: Final = 21
    UDIV: Final = 22
    SDIV: Final = 23
    UREM: Final = 24
    SREM: Final = 25
    SHL: Final = 26
    LSHR: Final = 27
    ASHR: Final = 28
    ROTL: Final = 29
    ROTR: Final = 30
    FSHL: Final = 31
    FSHR: Final = 32
    ABS: Final = 33
    CTPOP: Final = 34
    CTLZ: Final = 35
    CTTZ: Final = 36
    BSWAP: Final = 37
    BITREVERSE: Final = 38
    SEXT8: Final = 39
    SEXT16: Final = 40
    SEXT32: Final = 41
    SELECT: Final = 42

    # Saturating arithmetic, and tests for overflow.
    SADD_SAT: Final = 43
    UADD_SAT: Final = 44
    SSUB_SAT: Final = 45
    USUB_SAT: Final = 46
    SSHL_SAT: Final = 47
    USHL_SAT: Final = 48
    SADDO: Final = 49
    UADDO: Final = 50
    SSUBO: Final = 51
    USUBO: Final = 52
    SMULO: Final = 53
    UMULO: Final = 54

    # On the low 32 bits of a 64-bit register: see `MACROS`.
    SHL32: Final = 55
    LSHR32: Final = 56
    ASHR32: Final = 57
    ROTL32: Final = 58
    ROTR32: Final = 59
    UDIV32: Final = 60
    SDIV32: Final = 61
    UREM32: Final = 62
    SREM32: Final = 63
    CTPOP32: Final = 64
    CTLZ32: Final = 65
    CTTZ32: Final = 66

    # On floats.
    FADD: Final = 67
    FSUB: Final = 68
    FMUL: Final = 69
    FDIV: Final = 70
    FREM: Final = 71
    FNEG: Final = 72
    FABS: Final = 73
    COPYSIGN: Final = 74
    SQRT: Final = 75
    FMA: Final = 76
    FMIN: Final = 77
    FMAX: Final = 78
    FEQ: Final = 79
    FLT: Final = 80
    FLE: Final = 81

    # Conversions. Those of integers never outlive legalisation.
    FPEXT: Final = 82
    FPTRUNC: Final = 83
    FPTOSI: Final = 84
    FPTOUI: Final = 85
    FPTOSI32: Final = 86
    FPTOUI32: Final = 87
    SITOFP: Final = 88
    UITOFP: Final = 89
    TO_BITS: Final = 90
    FROM_BITS: Final = 91
    ZEXT: Final = 92
    SEXT: Final = 93
    TRUNC: Final = 94
    BITCAST: Final = 95

    # A value of an illegal type, held in `parts`; a phi; a further result of a node.
    PARTS: Final = 96
    PHI: Final = 97
    RESULT: Final = 98

    # Loads zero-extend, or with an S sign-extend. LOAD is of a float, or of any type as built.
    LOAD: Final = 99
    LOAD8: Final = 100
    LOAD16: Final = 101
    LOAD32: Final = 102
    LOAD64: Final = 103
    LOAD8S: Final = 104
    LOAD16S: Final = 105
    LOAD32S: Final = 106
    READ_REGISTER: Final = 107

    # Effects.
    STORE: Final = 108
    STORE8: Final = 109
    STORE16: Final = 110
    STORE32: Final = 111
    STORE64: Final = 112
    WRITE_REGISTER: Final = 113
    MACHINE: Final = 114
    BRANCH: Final = 115

    # A machine instruction that was chosen by name and has no effect; and its second result.
    CHOSEN: Final = 116
    CHOSEN_SECOND: Final = 117


OPERATION_NAMES: Final = (
    "constant symbol frame add mul mulhu mulhs and or xor smin smax umin umax eq ne slt sge ult "
    "uge sub mulhsu udiv sdiv urem srem shl lshr ashr rotl rotr fshl fshr abs ctpop ctlz cttz "
    "bswap bitreverse sext8 sext16 sext32 select sadd_sat uadd_sat ssub_sat usub_sat sshl_sat "
    "ushl_sat saddo uaddo ssubo usubo smulo umulo shl32 lshr32 ashr32 rotl32 rotr32 udiv32 "
    "sdiv32 urem32 srem32 ctpop32 ctlz32 cttz32 fadd fsub fmul fdiv frem fneg fabs copysign "
    "sqrt fma fmin fmax feq flt fle fpext fptrunc fptosi fptoui fptosi32 fptoui32 sitofp uitofp "
    "to_bits from_bits zext sext trunc bitcast parts phi result load load8 load16 load32 load64 "
    "load8s load16s load32s read_register store store8 store16 store32 store64 write_register "
    "machine branch chosen chosen_second"
).split()
OPERATIONS: Final = {name: op for op, name in enumerate(OPERATION_NAMES)}

# Operations that are defined by others, for proofs and simulation.
MACROS: Final = {
    "shl32": "sext32(a << (b & 31))",
    "lshr32": "sext32(zext32(a) >> (b & 31))",
    "ashr32": "ashr(sext32(a), b & 31)",
    "rotl": "fshl(a, a, b)",
    "rotr": "fshr(a, a, b)",
    "rotl32": "sext32(a << (b & 31) | zext32(a) >> (-b & 31))",
    "rotr32": "sext32(zext32(a) >> (b & 31) | a << (-b & 31))",
    "udiv32": "sext32(udiv(zext32(a), zext32(b)))",
    "sdiv32": "sext32(sdiv(sext32(a), sext32(b)))",
    "urem32": "sext32(urem(zext32(a), zext32(b)))",
    "srem32": "sext32(srem(sext32(a), sext32(b)))",
    "ctpop32": "ctpop(zext32(a))",
    "ctlz32": "ctlz(zext32(a)) - 32",
    "cttz32": "cttz(a | 0x100000000)",
}
# Other spellings, which selection turns into the graph's own.
SPELLINGS: Final = {
    "neg": "0 - a",
    "not": "a ^ -1",
    "zext8": "a & 0xff",
    "zext16": "a & 0xffff",
    "zext32": "a & 0xffffffff",
    "sgt": "slt(b, a)",
    "sle": "sge(b, a)",
    "ugt": "ult(b, a)",
    "ule": "uge(b, a)",
}
_UNARY: Final = (
    "neg not zext sext abs ctpop ctlz cttz bswap bitreverse load branch "
    "fneg fabs sqrt fpext fptrunc fptosi fptoui sitofp uitofp to_bits from_bits"
).split()
_TERNARY: Final = ("select", "fshl", "fshr", "fma")


def _named(names: str, *others: list[bool]) -> list[bool]:
    return membership(OPERATION_NAMES, names, others)


class DagIs:
    """Properties of operations, each a table: `DagIs.SHIFT[op]`."""

    LEAF: Final = _named("constant symbol frame")

    BITWISE: Final = _named("and or xor")
    EXTREME: Final = _named("smin smax umin umax")
    EQUALITY: Final = _named("eq ne")
    UNSIGNED_ORDER: Final = _named("ult uge")
    COMPARISON: Final = _named("slt sge", EQUALITY, UNSIGNED_ORDER)  # Of integers.
    COMMUTATIVE: Final = _named("add mul mulhu mulhs fadd fmul feq", BITWISE, EXTREME, EQUALITY)
    DIVISION: Final = _named("udiv sdiv urem srem")
    SHIFT: Final = _named("shl lshr ashr")
    ROTATION: Final = _named("rotl rotr")
    BIT_COUNT: Final = _named("ctpop ctlz cttz")
    SIGN_EXTENSION: Final = _named("sext8 sext16 sext32")
    INTEGER_OPERATOR: Final = _named(
        "add sub mul mulhu mulhs mulhsu fshl fshr abs bswap bitreverse",
        *[BITWISE, EXTREME, COMPARISON, DIVISION, SHIFT, ROTATION, BIT_COUNT, SIGN_EXTENSION],
    )
    SATURATING_SUM: Final = _named("sadd_sat uadd_sat ssub_sat usub_sat")
    SATURATING: Final = _named("sshl_sat ushl_sat", SATURATING_SUM)
    OVERFLOW_TEST: Final = _named("saddo uaddo ssubo usubo smulo umulo")
    SHIFT32: Final = _named("shl32 lshr32 ashr32 rotl32 rotr32")
    DIVISION32: Final = _named("udiv32 sdiv32 urem32 srem32")
    BIT_COUNT32: Final = _named("ctpop32 ctlz32 cttz32")
    INTEGER_CAST: Final = _named("zext sext trunc")

    FLOAT_COMPARISON: Final = _named("feq flt fle")
    FLOAT_CONVERSION: Final = _named("fpext fptrunc fptosi fptoui fptosi32 fptoui32 sitofp uitofp")
    FLOAT_OPERATION: Final = _named(
        "fadd fsub fmul fdiv frem fneg fabs copysign sqrt fma fmin fmax to_bits from_bits",
        *[FLOAT_COMPARISON, FLOAT_CONVERSION],
    )

    # A function of its operands alone, so equal nodes can be shared.
    ARITHMETIC: Final = _named(
        "select bitcast",
        *[LEAF, INTEGER_OPERATOR, SATURATING, OVERFLOW_TEST, SHIFT32, DIVISION32, BIT_COUNT32],
        *[INTEGER_CAST, FLOAT_OPERATION],
    )
    LOAD: Final = _named("load load8 load16 load32 load64 load8s load16s load32s")
    STORE: Final = _named("store store8 store16 store32 store64")
    EFFECT: Final = _named("write_register machine branch", STORE)  # Kept even if nothing uses it.


def inverse_comparison(op: int) -> int:
    return ((op - Dag.EQ) ^ 1) + Dag.EQ


def operation_of(name: str) -> int:
    """The operation that a name such as `fadd.d` or `uadd.sat` means; -1 if none."""
    if "." not in name:
        return OPERATIONS.get(name, -1)
    plain = name.removesuffix(".h").removesuffix(".s").removesuffix(".d")
    plain = plain.removesuffix(".h").removesuffix(".nsw")  # As in `fptrunc.h.d`.
    return OPERATIONS.get(plain.replace(".", "_"), -1)


def check_operations(tree: Expression, owner: str) -> None:
    name = tree.operation
    if name == NAME or name == NUMBER:
        return
    if operation_of(name) < 0 and name not in SPELLINGS:
        hint = did_you_mean(name, [*OPERATIONS, *SPELLINGS])
        if name in ("less", "at_most", "greater", "at_least"):
            raise InputError(f"{owner}: say whether a comparison is signed, as in slt() or ult()")
        raise InputError(f"{owner}: unknown operation '{name}'{hint}")
    family = name.partition(".")[0].removesuffix("s" if name.startswith("load") else "")
    wanted = 3 if family in _TERNARY else 1 if family.rstrip("0123456789") in _UNARY else 2
    if len(tree.operands) != wanted:
        raise InputError(f"{owner}: '{name}' takes {wanted} operands, not {len(tree.operands)}")
    for operand in tree.operands:
        check_operations(operand, owner)


def substitute(tree: Expression, values: dict[str, Expression]) -> Expression:
    if tree.operation == NAME:
        return values.get(tree.name, tree)
    if tree.operation == NUMBER:
        return tree
    return Expression(tree.operation, [substitute(each, values) for each in tree.operands])


def expand(tree: Expression, definitions: dict[str, str]) -> Expression:
    """The tree with each defined operation written out. Definitions call operands a, b and c."""
    if not tree.operands:
        return tree
    operands = [expand(each, definitions) for each in tree.operands]
    definition = definitions.get(tree.operation)
    if definition is None:
        return Expression(tree.operation, operands)
    return substitute(parse_expression(definition), dict(zip("abc", operands)))
