"""Vector arithmetic on floats. Zvfh and Zvfhmin add no instruction, only SEW = 16 to these."""

from imugi.isa.standard.v.families import OPF, VectorFamilies
from imugi.isa.standard.v.model import MaskUse, VectorInstruction


def declare(table: list[VectorInstruction]) -> None:
    opf = VectorFamilies(table, OPF, "zve32f")
    for code, name, forms, types, does in [
        (0x00, "vfadd", "vv vf", "fff", "fadd(vs2, vs1)"),
        (0x02, "vfsub", "vv vf", "fff", "fsub(vs2, vs1)"),
        (0x04, "vfmin", "vv vf", "fff", "fmin(vs2, vs1)"),
        (0x06, "vfmax", "vv vf", "fff", "fmax(vs2, vs1)"),
        (0x08, "vfsgnj", "vv vf", "fff", "copysign(vs2, vs1)"),
        (0x09, "vfsgnjn", "vv vf", "fff", "copysign(vs2, fneg(vs1))"),
        (0x0A, "vfsgnjx", "vv vf", "fff", "xorsign(vs2, vs1)"),
        (0x17, "vfmerge", "vfm", "fff", "select(v0, vs1, vs2)"),
        (0x18, "vmfeq", "vv vf", "mff", "feq(vs2, vs1)"),
        (0x19, "vmfle", "vv vf", "mff", "fle(vs2, vs1)"),
        (0x1B, "vmflt", "vv vf", "mff", "flt(vs2, vs1)"),
        (0x1C, "vmfne", "vv vf", "mff", "feq(vs2, vs1) == 0"),
        (0x1D, "vmfgt", "vf", "mff", "flt(vs1, vs2)"),
        (0x1F, "vmfge", "vf", "mff", "fle(vs1, vs2)"),
        (0x20, "vfdiv", "vv vf", "fff", "fdiv(vs2, vs1)"),
        (0x21, "vfrdiv", "vf", "fff", "fdiv(vs1, vs2)"),
        (0x24, "vfmul", "vv vf", "fff", "fmul(vs2, vs1)"),
        (0x27, "vfrsub", "vf", "fff", "fsub(vs1, vs2)"),
        (0x30, "vfwadd", "vv vf", "Fff", "fadd(fpext(vs2), fpext(vs1))"),
        (0x32, "vfwsub", "vv vf", "Fff", "fsub(fpext(vs2), fpext(vs1))"),
        (0x34, "vfwadd", "wv wf", "FFf", "fadd(vs2, fpext(vs1))"),
        (0x36, "vfwsub", "wv wf", "FFf", "fsub(vs2, fpext(vs1))"),
        (0x38, "vfwmul", "vv vf", "Fff", "fmul(fpext(vs2), fpext(vs1))"),
    ]:
        opf.binary(name, code, forms, types, does)
    opf.binary("vfmv", 0x17, "vf", "f-f", "vs1", mask=MaskUse.NEVER)
    opf.unary("vfsqrt.v", 0x13, 0x00, "ff", "sqrt(vs2)")
    opf.unary("vfrsqrt7.v", 0x13, 0x04, "ff", "reciprocal_root7(vs2)")
    opf.unary("vfrec7.v", 0x13, 0x05, "ff", "reciprocal7(vs2)")
    opf.unary("vfclass.v", 0x13, 0x10, "if", "fclass(vs2)")
    _fused(opf)
    _conversions(opf)
    for code, name, types, does in [
        (0x01, "vfredusum", "ff", "fadd(vs1, vs2)"),
        (0x03, "vfredosum", "ff", "fadd(vs1, vs2)"),
        (0x05, "vfredmin", "ff", "fmin(vs1, vs2)"),
        (0x07, "vfredmax", "ff", "fmax(vs1, vs2)"),
        (0x31, "vfwredusum", "Ff", "fadd(vs1, fpext(vs2))"),
        (0x33, "vfwredosum", "Ff", "fadd(vs1, fpext(vs2))"),
    ]:
        opf.reduction(name, code, types, does, is_ordered="osum" in name)
    _bfloats(table)


def _bfloats(table: list[VectorInstruction]) -> None:
    opf = VectorFamilies(table, OPF, "zvfbfmin")
    opf.unary("vfwcvtbf16.f.f.v", 0x12, 0x0D, "Fb", "fpext(vs2)", widths=(16,))
    opf.unary("vfncvtbf16.f.f.w", 0x12, 0x1D, "bF", "fptrunc(vs2)", widths=(16,))
    opf, does = VectorFamilies(table, OPF, "zvfbfwma"), "fma(fpext(vs1), fpext(vs2), vd)"
    opf.binary("vfwmaccbf16", 0x3B, "vv vf", "Fbb", does, widths=(16,))


def _fused(opf: VectorFamilies) -> None:
    for code, (plus, minus) in [(0x28, ("add", "sub")), (0x2C, ("acc", "sac"))]:
        for at, name in enumerate([f"m{plus}", f"nm{plus}", f"m{minus}", f"nm{minus}"]):
            factor = "fneg({0})" if at & 1 else "{0}"
            addend = "fneg({2})" if at in (1, 2) else "{2}"
            does = f"fma({factor}, {{1}}, {addend})"
            names = ("vs1", "vd", "vs2") if plus == "add" else ("vs1", "vs2", "vd")
            opf.binary(f"vf{name}", code + at, "vv vf", "fff", does.format(*names))
            if plus == "acc":
                widened = does.format("fpext(vs1)", "fpext(vs2)", "vd")
                opf.binary(f"vfw{name}", 0x3C + at, "vv vf", "Fff", widened)


def _conversions(opf: VectorFamilies) -> None:
    for first, name, suffix, to_integer, to_float in [
        (0x00, "vfcvt", "v", "if", "fi"),
        (0x08, "vfwcvt", "v", "If", "Fi"),
        (0x10, "vfncvt", "w", "iF", "fI"),
    ]:
        for code, (integer, sign) in enumerate([("xu", "u"), ("x", "s")], first):
            does, ending = f"fpto{sign}i(vs2)", f"{integer}.f.{suffix}"
            opf.unary(f"{name}.{ending}", 0x12, code, to_integer, does)
            opf.unary(f"{name}.rtz.{ending}", 0x12, code + 6, to_integer, does, rounding="rtz")
            opf.unary(f"{name}.f.{integer}.{suffix}", 0x12, code + 2, to_float, f"{sign}itofp(vs2)")
    opf.unary("vfwcvt.f.f.v", 0x12, 0x0C, "Ff", "fpext(vs2)")
    opf.unary("vfncvt.f.f.w", 0x12, 0x14, "fF", "fptrunc(vs2)")
    opf.unary("vfncvt.rod.f.f.w", 0x12, 0x15, "fF", "fptrunc(vs2)", rounding="rod")
