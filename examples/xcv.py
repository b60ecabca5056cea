"""CORE-V's XCV extensions, as the manual of the CV32E40P defines them.

    imugi run --cycles -march=rv32imc -mtune=cv32e40p -load=examples/xcv.py program.c

They are XCVmem, XCVhwlp, XCVbi, XCVbitmanip, XCValu, XCVmac and XCVsimd. The mnemonics, the order
of operands and the encodings are those of LLVM, which has all but the hardware loops.
"""

from functools import partial

from imugi.backend import (
    CUSTOM_0,
    CUSTOM_1,
    Format,
    I,
    R,
    S,
    hardware_loop,
    instruction,
    pattern,
    state,
)

declare = partial(instruction, xlen=32)


def plain(syntax: str, funct7: int, does: str) -> None:
    declare(syntax, R(CUSTOM_1, 3, funct7), does)


def with_shift(name: str, funct2: int, funct3: int, does: str) -> None:
    layout = f"{funct2:02b} shift rs2 rs1 {funct3:03b} rd 1011011"
    declare(f"cv.{name} rd, rs1, rs2, shift", Format(layout), does)


def shifted(value: str, by: str, is_signed: bool, rounds: bool) -> str:
    total = f"{value} + ((1 << {by}) >> 1)" if rounds else value
    return f"ashr({total}, {by})" if is_signed else f"({total}) >> {by}"


# XCVmem: accesses that move their pointer on, or that add two registers.

for name, funct3, load in [
    ("lb", 0, "sext8(load8({}))"),
    ("lh", 1, "sext16(load16({}))"),
    ("lw", 2, "load32({})"),
    ("lbu", 4, "load8({})"),
    ("lhu", 5, "load16({})"),
]:
    funct7 = funct3 & 3 | (funct3 & 4) << 1
    first = f"rd = {load.format('rs1')}"  # It comes last, so it wins if rd is rs1.
    declare(f"cv.{name} rd, (rs1), imm", I(CUSTOM_0, funct3), f"rs1 = rs1 + imm; {first}")
    plain(f"cv.{name} rd, (rs1), rs2", funct7, f"rs1 = rs1 + rs2; {first}")
    plain(f"cv.{name} rd, rs2(rs1)", funct7 | 4, load.format("rs1 + rs2"))

for log_size, name in enumerate(["sb", "sh", "sw"]):
    store = f"store{8 << log_size}"
    moving = Format(f"00100{log_size:02b} rs2 rs1 011 rs3 0101011")
    indexed = Format(f"00101{log_size:02b} rs2 rs1 011 rs3 0101011")
    declare(
        f"cv.{name} rs2, (rs1), imm", S(CUSTOM_1, log_size), f"{store}(rs1, rs2); rs1 = rs1 + imm"
    )
    declare(f"cv.{name} rs2, (rs1), rs3", moving, f"{store}(rs1, rs2); rs1 = rs1 + rs3")
    declare(f"cv.{name} rs2, rs3(rs1)", indexed, f"{store}(rs1 + rs3, rs2)")


# XCVhwlp: two hardware loops, of which 0 is the inner.

for loop in range(2):
    names = [f"lp{part}{loop}" for part in ("start", "end", "count")]
    for index, name in enumerate(names):
        state(name, csr=0xCC0 + 4 * loop + index)
    hardware_loop(*names, shortest=3, aligned=True)


def set_up(syntax: str, fields: str, funct4: int, **parts: str) -> None:
    does = [f"if L == {n}: lp{part}{n} = {value}" for n in (0, 1) for part, value in parts.items()]
    unsigned = "label" if "label" in fields else ""
    layout = Format(f"{fields} 100 {funct4:04b} L[0] 0101011", unsigned=unsigned)
    declare(syntax, layout, "; ".join(does))


set_up("cv.starti L, label", "label[13:2] 00000", 0, start="pc + label")
set_up("cv.start L, rs1", "000000000000 rs1", 1, start="rs1 & -4")
set_up("cv.endi L, label", "label[13:2] 00000", 2, end="pc + label")
set_up("cv.end L, rs1", "000000000000 rs1", 3, end="rs1 & -4")
set_up("cv.counti L, imm", "imm[11:0] 00000", 4, count="imm")
set_up("cv.count L, rs1", "000000000000 rs1", 5, count="rs1")
from_here = {"start": "next_pc", "end": "pc + label"}
set_up("cv.setupi L, imm, label", "imm[11:0] label[6:2]", 6, **from_here, count="imm")
set_up("cv.setup L, rs1, label", "label[13:2] rs1", 7, **from_here, count="rs1")


# XCVbi: branches on an immediate.

for name, funct3, test in [("beqimm", 6, "=="), ("bneimm", 7, "!=")]:
    layout = f"label[12|10:5] imm rs1 {funct3:03b} label[4:1|11] 0001011"
    declare(f"cv.{name} rs1, imm, label", Format(layout, signed="imm"), f"branch(rs1 {test} imm)")


# XCVbitmanip. A field has `more` + 1 bits, from bit `low` up.

FIELD = "field = (-1 >> 31 - more) << low"
for name, funct2, funct3, funct7, does in [
    ("extract", 0, 0, 0x18, "above = 31 - umin(more + low, 31); ashr(rs1 << above, above + low)"),
    ("extractu", 1, 0, 0x19, "rs1 >> low & -1 >> 31 - more"),
    ("insert", 2, 0, 0x1A, f"{FIELD}; rd & ~field | rs1 << low & field"),
    ("bclr", 0, 1, 0x1C, f"{FIELD}; rs1 & ~field"),
    ("bset", 1, 1, 0x1D, f"{FIELD}; rs1 | field"),
]:
    layout = f"{funct2:02b} more low rs1 {funct3:03b} rd 1011011"
    declare(f"cv.{name} rd, rs1, more, low", Format(layout), does)
    plain(f"cv.{name}r rd, rs1, rs2", funct7, f"more = rs2[9:5]; low = rs2[4:0]; {does}")

pattern("ashr(x << C1, C2)", "cv.extract(x, 31 - C2, C2 - C1)", when="ule(C1, C2)", xlen=32)

plain("cv.ror rd, rs1, rs2", 0x20, "rotr(rs1, rs2)")
plain("cv.ff1 rd, rs1", 0x21, "cttz(rs1)")
plain("cv.fl1 rd, rs1", 0x22, "select(rs1 == 0, 32, 31 - ctlz(rs1))")
plain("cv.clb rd, rs1", 0x23, "select(rs1 == 0, 0, ctlz(rs1 ^ ashr(rs1, 31)) - 1)")
plain("cv.cnt rd, rs1", 0x24, "ctpop(rs1)")
declare(
    "cv.bitrev rd, rs1, radix, shift",
    Format("11000 radix[1:0] shift rs1 001 rd 1011011"),
    """x = rs1 << shift
    ones = bitreverse(x)
    twos = (ones & 0x55555555) << 1 | ones >> 1 & 0x55555555
    threes = or((x >> 29 - 3 * i & 7) << 3 * i for i in range(10))
    select(radix == 1, twos, select(radix == 2, threes, ones))""",
)


# XCValu.

plain("cv.abs rd, rs1", 0x28, "abs(rs1)")
plain("cv.sle rd, rs1, rs2", 0x29, "sle(rs1, rs2)")
plain("cv.sleu rd, rs1, rs2", 0x2A, "ule(rs1, rs2)")
plain("cv.min rd, rs1, rs2", 0x2B, "smin(rs1, rs2)")
plain("cv.minu rd, rs1, rs2", 0x2C, "umin(rs1, rs2)")
plain("cv.max rd, rs1, rs2", 0x2D, "smax(rs1, rs2)")
plain("cv.maxu rd, rs1, rs2", 0x2E, "umax(rs1, rs2)")
plain("cv.exths rd, rs1", 0x30, "sext16(rs1)")
plain("cv.exthz rd, rs1", 0x31, "zext16(rs1)")
plain("cv.extbs rd, rs1", 0x32, "sext8(rs1)")
plain("cv.extbz rd, rs1", 0x33, "zext8(rs1)")

for is_unsigned, (name, least) in enumerate([("clip", "~most"), ("clipu", "0")]):
    clip = f"smin(smax(rs1, {least}), most)"
    encoding = I(CUSTOM_1, 3, width=5, upper=0x38 + is_unsigned)
    declare(f"cv.{name} rd, rs1, imm", encoding, f"most = ((1 << imm) - 1) >> 1; {clip}")
    plain(f"cv.{name}r rd, rs1, rs2", 0x3A + is_unsigned, f"most = rs2[30:0]; {clip}")

for subtracts, (stem, sign) in enumerate([("add", "+"), ("sub", "-")]):
    for kind, ending in enumerate(["n", "un", "rn", "urn"]):
        how = "u" not in ending, "r" in ending
        with_shift(stem + ending, kind, 2 + subtracts, shifted(f"rs1 {sign} rs2", "shift", *how))
        does = shifted(f"rd {sign} rs1", "rs2[4:0]", *how)
        plain(f"cv.{stem}{ending}r rd, rs1, rs2", 0x40 + 4 * subtracts + kind, does)


# XCVmac.

plain("cv.mac rd, rs1, rs2", 0x48, "rd + rs1 * rs2")
plain("cv.msu rd, rs1, rs2", 0x49, "rd - rs1 * rs2")
for funct3, (stem, sign) in enumerate([(a, b) for a in ("mul", "mac") for b in "su"], 4):
    for funct2, (half, rounds) in enumerate([(0, False), (1, False), (0, True), (1, True)]):
        extend = "sext" if sign == "s" else "zext"
        value = f"{extend}(rs1.h[{half}]) * {extend}(rs2.h[{half}])" + " + rd" * (stem == "mac")
        name = f"{stem}{'hh' * half}{sign}{'r' * rounds}n"
        with_shift(name, funct2, funct3, shifted(value, "shift", sign == "s", rounds))


# XCVsimd: two halves, or four bytes.

LANES = {"h": ("halves", 2, 16), "b": ("bytes", 4, 8)}


def packed(syntax: str, funct6: int, funct3: int, does: str, bit25: int = 0) -> None:
    declare(syntax, Format(f"{funct6:06b} {bit25} rs2 rs1 {funct3:03b} rd 1111011"), does)


def packed_with_immediate(
    name: str, funct6: int, funct3: int, does: str, bits: int = 6, is_signed: bool = False
) -> None:
    upper = f"imm[{bits - 1}:1]" if bits > 1 else ""
    layout = f"{funct6:06b} imm[0] {'0' * (6 - bits)} {upper} rs1 {funct3:03b} rd 1111011"
    declare(f"cv.{name} rd, rs1, imm", Format(layout, signed="imm" * is_signed), does)


def in_all_modes(name: str, funct6: int, signs: str, each: str, whole: str = "{pack}({})") -> None:
    """`each` is what a lane gives for {a} and {b}, which are signed or not as `signs` says."""
    first, second = ["sext" if sign == "s" else "zext" for sign in signs]
    for is_byte, (size, (pack, count, bits)) in enumerate(LANES.items()):
        a = f"{first}(rs1.{size}[i])"
        by_vector, by_scalar, by_immediate = [
            whole.format(f"{each} for i in range({count})".format(a=a, b=b, n=bits), pack=pack)
            for b in (f"{second}(rs2.{size}[i])", f"{second}(rs2.{size}[0])", "imm")
        ]
        packed(f"cv.{name}.{size} rd, rs1, rs2", funct6, is_byte, by_vector)
        packed(f"cv.{name}.sc.{size} rd, rs1, rs2", funct6, 4 + is_byte, by_scalar)
        width = bits.bit_length() - 1 if name in ("srl", "sra", "sll") else 6
        is_signed = second == "sext"
        packed_with_immediate(
            f"{name}.sci.{size}", funct6, 6 + is_byte, by_immediate, width, is_signed
        )


for funct5, (name, signs, each) in enumerate(
    [
        ("add", "ss", "{a} + {b}"),
        ("sub", "ss", "{a} - {b}"),
        ("avg", "ss", "ashr(sext{n}({a} + {b}), 1)"),
        ("avgu", "uu", "zext{n}({a} + {b}) >> 1"),
        ("min", "ss", "smin({a}, {b})"),
        ("minu", "uu", "umin({a}, {b})"),
        ("max", "ss", "smax({a}, {b})"),
        ("maxu", "uu", "umax({a}, {b})"),
        ("srl", "uu", "{a} >> ({b} & {n} - 1)"),
        ("sra", "su", "ashr({a}, {b} & {n} - 1)"),
        ("sll", "uu", "{a} << ({b} & {n} - 1)"),
        ("or", "ss", "{a} | {b}"),
        ("xor", "ss", "{a} ^ {b}"),
        ("and", "ss", "{a} & {b}"),
    ]
):
    in_all_modes(name, 2 * funct5, signs, each)

for funct5, test in enumerate("eq ne sgt sge slt sle ugt uge ult ule".split()):
    is_unsigned = test.startswith("u")
    name = f"cmp{test[-2:]}{'u' * is_unsigned}"
    in_all_modes(name, 2 * funct5 + 1, "uu" if is_unsigned else "ss", f"-{test}({{a}}, {{b}})")

for index, (name, signs) in enumerate([("dotup", "uu"), ("dotusp", "us"), ("dotsp", "ss")]):
    in_all_modes(name, 0x20 + 2 * index, signs, "{a} * {b}", "sum({})")
    in_all_modes(f"s{name}", 0x26 + 2 * index, signs, "{a} * {b}", "rd + sum({})")

for is_byte, (size, (pack, count, bits)) in enumerate(LANES.items()):
    each_lane, width = f"for i in range({count})", count.bit_length() - 1
    does = f"{pack}(abs(sext(rs1.{size}[i])) {each_lane})"
    packed(f"cv.abs.{size} rd, rs1", 0x1C, is_byte, does)
    packed_with_immediate(f"extract.{size}", 0x2E, is_byte, f"sext(rs1.{size}[imm])", width)
    packed_with_immediate(f"extractu.{size}", 0x2E, 2 + is_byte, f"rs1.{size}[imm]", width)
    does = f"at = imm * {bits}; rd & ~({2**bits - 1} << at) | rs1.{size}[0] << at"
    packed_with_immediate(f"insert.{size}", 0x2E, 4 + is_byte, does, width)
    place = f"{size}[rs2.{size}[i] & {count - 1}]"
    packed(f"cv.shuffle.{size} rd, rs1, rs2", 0x30, is_byte, f"{pack}(rs1.{place} {each_lane})")
    does = f"{pack}(select((rs2.{size}[i] & {count}) != 0, rs1.{place}, rd.{place}) {each_lane})"
    packed(f"cv.shuffle2.{size} rd, rs1, rs2", 0x38, is_byte, does)

packed_with_immediate("shuffle.sci.h", 0x30, 6, "halves(rs1.h[imm[0]], rs1.h[imm[1]])", 2)
for top in range(4):
    does = f"bytes(rs1.b[imm[1:0]], rs1.b[imm[3:2]], rs1.b[imm[5:4]], rs1.b[{top}])"
    packed_with_immediate(f"shufflei{top}.sci.b", 0x30 + 2 * top, 7, does)
packed("cv.pack rd, rs1, rs2", 0x3C, 0, "halves(rs2.h[0], rs1.h[0])")
packed("cv.pack.h rd, rs1, rs2", 0x3C, 0, "halves(rs2.h[1], rs1.h[1])", 1)
packed("cv.packlo.b rd, rs1, rs2", 0x3E, 1, "bytes(rs2.b[0], rs1.b[0], rd.b[2], rd.b[3])")
packed("cv.packhi.b rd, rs1, rs2", 0x3E, 1, "bytes(rd.b[0], rd.b[1], rs2.b[0], rs1.b[0])", 1)

# A complex number has its real part in the lower half.
PARTS = "a = sext(rs1.h[0]); b = sext(rs1.h[1]); c = sext(rs2.h[0]); d = sext(rs2.h[1])"
packed("cv.cplxconj rd, rs1", 0x17, 0, "halves(rs1.h[0], -rs1.h[1])")
for by, ending in enumerate(["", ".div2", ".div4", ".div8"]):
    halved = f"halves(ashr(sext16({{}}), {by}), ashr(sext16({{}}), {by}))"
    rows = [
        ("cplxmul.r", 0x15, 0, f"halves(ashr(a * c - b * d, {15 + by}), rd.h[1])"),
        ("cplxmul.i", 0x15, 1, f"halves(rd.h[0], ashr(a * d + b * c, {15 + by}))"),
        ("subrotmj", 0x19, 0, halved.format("b - d", "c - a")),
        ("add", 0x1B, 0, halved.format("a + c", "b + d")),
        ("sub", 0x1D, 0, halved.format("a - c", "b - d")),
    ]
    for name, funct6, bit25, does in rows if by else rows[:3]:
        packed(f"cv.{name}{ending} rd, rs1, rs2", funct6, 2 * by, f"{PARTS}; {does}", bit25)
