"""Vector arithmetic on integers, on fixed-point numbers and on masks; and Zvkb and Zvbb."""

from imugi.isa.encoding import Field
from imugi.isa.standard.v.families import OPI, OPM, VectorFamilies, operand
from imugi.isa.standard.v.model import MaskUse, VectorInstruction, VectorWalk

_AMOUNT = "(vs1 & WIDTH - 1)"
_EXTREMES = {"minu": "umin", "min": "smin", "maxu": "umax", "max": "smax"}
_LOGIC = {"and": "&", "or": "|", "xor": "^"}


def declare(table: list[VectorInstruction]) -> None:
    opi, opm = VectorFamilies(table, OPI), VectorFamilies(table, OPM)
    _plain(opi)
    _products(opm)
    _widening(opm)
    _fixed_point(opi, opm)
    _reductions(opi, opm)
    _masks(opm)
    _bits(table)


def _plain(opi: VectorFamilies) -> None:
    add = opi.binary
    add("vadd", 0x00, "vv vx vi", "iii", "vs2 + vs1")
    add("vsub", 0x02, "vv vx", "iii", "vs2 - vs1")
    add("vrsub", 0x03, "vx vi", "iii", "vs1 - vs2")
    for code, (name, operation) in enumerate(_EXTREMES.items(), 0x04):
        add(f"v{name}", code, "vv vx", "iii", f"{operation}(vs2, vs1)")
    for code, (name, operator) in enumerate(_LOGIC.items(), 0x09):
        add(f"v{name}", code, "vv vx vi", "iii", f"vs2 {operator} vs1")
    for code, name, sign, overflows, forms in [
        (0x10, "adc", "+", "uaddo", "vv vx vi"),
        (0x12, "sbc", "-", "usubo", "vv vx"),
    ]:
        carrying, out = forms.replace(" ", "m ") + "m", f"{overflows}(vs2, vs1)"
        add(f"v{name}", code, carrying, "iii", f"vs2 {sign} vs1 {sign} v0")
        add(f"vm{name}", code + 1, carrying, "mii", f"{out} | {overflows}(vs2 {sign} vs1, v0)")
        add(f"vm{name}", code + 1, forms, "mii", out, mask=MaskUse.NEVER)
    add("vmerge", 0x17, "vvm vxm vim", "iii", "select(v0, vs1, vs2)")
    add("vmv", 0x17, "vv vx vi", "i-i", "vs1", mask=MaskUse.NEVER)
    for code, test in enumerate("eq ne ult slt ule sle ugt sgt".split(), 0x18):
        name = test[-2:] + "u" * test.startswith("u")
        forms = {"lt": "vv vx", "gt": "vx vi"}.get(name[:2], "vv vx vi")
        add(f"vms{name}", code, forms, "mii", f"{test}(vs2, vs1)")
    add("vsll", 0x25, "vv vx vu", "iii", f"vs2 << {_AMOUNT}")
    for code, (name, shift) in enumerate({"srl": "lshr", "sra": "ashr"}.items()):
        add(f"v{name}", 0x28 + code, "vv vx vu", "iii", f"{shift}(vs2, {_AMOUNT})")
        add(f"vn{name}", 0x2C + code, "wv wx wu", "iIi", f"{shift}(vs2, {_AMOUNT})")


def _products(opm: VectorFamilies) -> None:
    for code, name, does in [
        (0x20, "vdivu", "select(vs1 == 0, -1, udiv(vs2, vs1))"),
        (0x21, "vdiv", "select(vs1 == 0, -1, sdiv(vs2, vs1))"),
        (0x22, "vremu", "select(vs1 == 0, vs2, urem(vs2, vs1))"),
        (0x23, "vrem", "select(vs1 == 0, vs2, srem(vs2, vs1))"),
        (0x24, "vmulhu", "mulhu(vs2, vs1)"),
        (0x25, "vmul", "vs2 * vs1"),
        (0x26, "vmulhsu", "mulhsu(vs2, vs1)"),
        (0x27, "vmulh", "mulhs(vs2, vs1)"),
        (0x29, "vmadd", "vs2 + vs1 * vd"),
        (0x2B, "vnmsub", "vs2 - vs1 * vd"),
        (0x2D, "vmacc", "vd + vs1 * vs2"),
        (0x2F, "vnmsac", "vd - vs1 * vs2"),
    ]:
        opm.binary(name, code, "vv vx", "iii", does)


def _widening(opm: VectorFamilies) -> None:
    add = opm.binary
    for code, name in enumerate(("vwaddu", "vwadd", "vwsubu", "vwsub")):
        sign, extend = "+-"[code >> 1], ("zext", "sext")[code & 1]
        add(name, 0x30 + code, "vv vx", "Iii", f"{extend}(vs2) {sign} {extend}(vs1)")
        add(name, 0x34 + code, "wv wx", "IIi", f"vs2 {sign} {extend}(vs1)")
    add("vwmulu", 0x38, "vv vx", "Iii", "zext(vs2) * zext(vs1)")
    add("vwmulsu", 0x3A, "vv vx", "Iii", "sext(vs2) * zext(vs1)")
    add("vwmul", 0x3B, "vv vx", "Iii", "sext(vs2) * sext(vs1)")
    add("vwmaccu", 0x3C, "vv vx", "Iii", "vd + zext(vs1) * zext(vs2)")
    add("vwmacc", 0x3D, "vv vx", "Iii", "vd + sext(vs1) * sext(vs2)")
    add("vwmaccus", 0x3E, "vx", "Iii", "vd + zext(vs1) * sext(vs2)")
    add("vwmaccsu", 0x3F, "vv vx", "Iii", "vd + sext(vs1) * zext(vs2)")
    for code in range(2, 8):
        extend, fraction = ("zext", "sext")[code & 1], 16 >> code // 2
        opm.unary(f"v{extend}.vf{fraction}", 0x12, code, f"i{fraction}", f"{extend}(vs2)")


def _fixed_point(opi: VectorFamilies, opm: VectorFamilies) -> None:
    for code, name in enumerate(("addu", "add", "subu", "sub")):
        operation, forms = "us"[code & 1] + name[:3], "vv vx vi" if code < 2 else "vv vx"
        opi.binary(f"vs{name}", 0x20 + code, forms, "iii", f"{operation}_sat(vs2, vs1)")
        opm.binary(f"va{name}", 0x08 + code, "vv vx", "iii", f"{operation}_halved(vs2, vs1)")
    opi.binary("vsmul", 0x27, "vv vx", "iii", "smul_fraction(vs2, vs1)")
    for code, (shift, clip) in enumerate([("vssrl", "vnclipu"), ("vssra", "vnclip")]):
        shifted = f"{'la'[code]}shr_rounded(vs2, {_AMOUNT})"
        opi.binary(shift, 0x2A + code, "vv vx vu", "iii", shifted)
        opi.binary(clip, 0x2E + code, "wv wx wu", "iIi", f"{'us'[code]}clip({shifted})")


def _reductions(opi: VectorFamilies, opm: VectorFamilies) -> None:
    for code, (name, operator) in enumerate({"sum": "+", **_LOGIC}.items()):
        opm.reduction(f"vred{name}", code, "ii", f"vs1 {operator} vs2")
    for code, (name, operation) in enumerate(_EXTREMES.items(), 0x04):
        opm.reduction(f"vred{name}", code, "ii", f"{operation}(vs1, vs2)")
    opi.reduction("vwredsumu", 0x30, "Ii", "vs1 + zext(vs2)")
    opi.reduction("vwredsum", 0x31, "Ii", "vs1 + sext(vs2)")


def _masks(opm: VectorFamilies) -> None:
    logic = {"andn": "vs2 & ~vs1", **{name: f"vs2 {sign} vs1" for name, sign in _LOGIC.items()}}
    logic |= {"orn": "vs2 | ~vs1", "nand": "~(vs2 & vs1)", "nor": "~(vs2 | vs1)"}
    logic["xnor"] = "~(vs2 ^ vs1)"
    for code, (name, does) in enumerate(logic.items(), 0x18):
        opm.binary(f"vm{name}", code, "mm", "mmm", does, mask=MaskUse.NEVER)
    to_integer = [operand("rd", "x"), operand("vs2", "m")]
    opm.one("vcpop.m", 0x10, to_integer, VectorWalk.COUNT, vs1=0x10)
    opm.one("vfirst.m", 0x10, to_integer, VectorWalk.FIND_FIRST, vs1=0x11)
    for code, name, types, does in [
        (0x01, "vmsbf.m", "mm", "(seen == 0) & ~vs2"),
        (0x02, "vmsof.m", "mm", "(seen == 0) & vs2"),
        (0x03, "vmsif.m", "mm", "seen == 0"),
        (0x10, "viota.m", "im", "seen"),
    ]:
        opm.unary(name, 0x14, code, types, does, VectorWalk.SCAN, is_apart=True)
    opm.unary("vid.v", 0x14, 0x11, "i-", "index")


def _bits(table: list[VectorInstruction]) -> None:
    opi, opm = VectorFamilies(table, OPI, "zvkb"), VectorFamilies(table, OPM, "zvkb")
    opi.binary("vandn", 0x01, "vv vx", "iii", "vs2 & ~vs1")
    opi.binary("vror", 0x14, "vv vx", "iii", "rotr(vs2, vs1)")
    opi.binary("vrol", 0x15, "vv vx", "iii", "rotl(vs2, vs1)")
    six_bits = operand("uimm", "i").but(field=Field([(0, 5, 15), (5, 1, 26)]))
    operands = [operand("vd", "i"), operand("vs2", "i"), six_bits]
    opi.one("vror.vi", 0x14, operands, VectorWalk.EACH, "rotr(vs2, vs1)")
    opm.unary("vbrev8.v", 0x12, 0x08, "ii", "bswap(bitreverse(vs2))")
    opm.unary("vrev8.v", 0x12, 0x09, "ii", "bswap(vs2)")

    opi, opm = VectorFamilies(table, OPI, "zvbb"), VectorFamilies(table, OPM, "zvbb")
    opi.binary("vwsll", 0x35, "vv vx vu", "Iii", f"zext(vs2) << {_AMOUNT}")
    opm.unary("vbrev.v", 0x12, 0x0A, "ii", "bitreverse(vs2)")
    for code, count in enumerate(("ctlz", "cttz", "ctpop"), 0x0C):
        opm.unary(f"vc{count[2:]}.v", 0x12, code, "ii", f"{count}(vs2)")
