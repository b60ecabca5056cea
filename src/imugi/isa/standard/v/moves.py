"""The vector instructions that compute nothing: `vsetvli`, permutations, loads and stores."""

from imugi.isa import encoding as e
from imugi.isa.standard.v.families import OP_V, OPF, OPI, OPM, VectorFamilies, operand
from imugi.isa.standard.v.model import (
    ELEMENT_WIDTHS,
    UNMASKED,
    MaskUse,
    OperandLayout,
    VectorInstruction,
    VectorOperand,
    VectorWalk,
)

_WIDTH_CODES = {8: 0, 16: 5, 32: 6, 64: 7}
_WHOLE_COUNTS = (1, 2, 4, 8)


def declare(table: list[VectorInstruction], xlen: int) -> None:
    _configuration(table)
    _permutations(table)
    for width in ELEMENT_WIDTHS:
        _accesses(table, xlen, width, "l")
        _accesses(table, xlen, width, "s")


def _configuration(table: list[VectorInstruction]) -> None:
    def type_of(bits: int) -> VectorOperand:
        return VectorOperand("type", e.bit_field(20, bits), OperandLayout.TYPE)

    for name, top, length, type in [
        ("vsetvli", 0, "rs1", type_of(11)),
        ("vsetivli", 3, "uimm", type_of(10)),
        ("vsetvl", 2, "rs1", operand("rs2", "x")),
    ]:
        bits, walk = top << 30 | 7 << 12 | OP_V, VectorWalk.CONFIGURE
        operands = [operand("rd", "x"), operand(length, "x"), type]
        table.append(VectorInstruction(name, bits, operands, walk, "zve32x", mask=MaskUse.NEVER))


def _permutations(table: list[VectorInstruction]) -> None:
    opi, opm = VectorFamilies(table, OPI), VectorFamilies(table, OPM)
    opf, never = VectorFamilies(table, OPF, "zve32f"), MaskUse.NEVER
    opi.binary("vrgather", 0x0C, "vv vx vu", "iin", walk=VectorWalk.GATHER, is_apart=True)
    opi.binary("vrgatherei16", 0x0E, "vv", "iih", walk=VectorWalk.GATHER, is_apart=True)
    opi.binary("vslideup", 0x0E, "vx vu", "iin", walk=VectorWalk.SLIDE_UP, is_apart=True)
    opi.binary("vslidedown", 0x0F, "vx vu", "iin", walk=VectorWalk.SLIDE_DOWN)
    opm.binary("vcompress", 0x17, "vm", "iim", walk=VectorWalk.COMPRESS, is_apart=True, mask=never)
    for space, v, x, type, register in [(opm, "v", "x", "i", "r"), (opf, "vf", "f", "f", "f")]:
        up, down = VectorWalk.SLIDE_ONE_UP, VectorWalk.SLIDE_ONE_DOWN
        space.binary(f"{v}slide1up", 0x0E, f"v{x}", type * 3, walk=up, is_apart=True)
        space.binary(f"{v}slide1down", 0x0F, f"v{x}", type * 3, walk=down)
        operands = [operand(f"{register}d", type), operand("vs2", type, OperandLayout.FIRST)]
        space.one(f"{v}mv.{x}.s", 0x10, operands, VectorWalk.TO_SCALAR, mask=never)
        operands = [operand("vd", type, OperandLayout.FIRST), operand(f"{register}s1", type)]
        space.one(f"{v}mv.s.{x}", 0x10, operands, VectorWalk.FROM_SCALAR, mask=never)
    operands = [operand(name, "i", OperandLayout.WHOLE) for name in ("vd", "vs2")]
    for count in _WHOLE_COUNTS:
        walk = VectorWalk.COPY_WHOLE
        opi.one(f"vmv{count}r.v", 0x27, operands, walk, vs1=count - 1, mask=never, fields=count)


def _accesses(table: list[VectorInstruction], xlen: int, width: int, way: str) -> None:
    """The width is that of the data, or else of the indices."""
    is_load = way == "l"
    plain, base = operand("vd" if is_load else "vs3", "i"), operand("rs1", "x")
    data = plain.but(bits=width)

    def add(
        name: str, code: int, operands: list[VectorOperand], walk: VectorWalk, fields: int = 1
    ) -> VectorInstruction:
        bits = fields - 1 << 29 | code << 20 | _WIDTH_CODES[width] << 12
        bits |= e.LOAD_FP if is_load else e.STORE_FP
        extension = "zve64x" if width == 64 else "zve32x"
        mask = MaskUse.NEVER if bits & UNMASKED else MaskUse.OPTIONAL
        made = VectorInstruction(
            f"v{way}{name}.v", bits, operands, walk, extension, "", mask, fields
        )
        table.append(made)
        return made

    stride, indices = operand("rs2", "x"), operand("vs2", "n").but(bits=width)
    for fields in range(1, 9):
        name = f"seg{fields}e" if fields > 1 else "e"
        add(f"{name}{width}", 0x00, [data, base], VectorWalk.UNIT_STRIDE, fields)
        add(f"s{name}{width}", 0x80, [data, base, stride], VectorWalk.STRIDED, fields)
        if is_load:
            add(f"{name}{width}ff", 0x10, [data, base], VectorWalk.FIRST_FAULT, fields)
        for order, code in [("u", 0x40), ("o", 0xC0)] if width <= xlen else []:
            operands = [plain, base, indices]
            made = add(f"{order}x{name}i{width}", code, operands, VectorWalk.INDEXED, fields)
            made.is_ordered, made.is_apart = order == "o", is_load and fields > 1
    whole = data.but(layout=OperandLayout.WHOLE)
    for count in _WHOLE_COUNTS if is_load or width == 8 else ():
        name = f"{count}re{width}" if is_load else f"{count}r"
        add(name, 0x28, [whole, base], VectorWalk.WHOLE_BYTES, count)
    if width == 8:
        add("m", 0x2B, [operand(plain.name, "m"), base], VectorWalk.MASK_BYTES)
