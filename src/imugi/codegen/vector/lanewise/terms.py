"""A term says what happens in one lane, and leaves out how many lanes there are.

One vector instruction often does the work of several in the IR, and one in the IR often takes
several of the machine's. Both are easiest to see in an expression over elements. So each lane-wise
IR instruction becomes a term, whose operands are the terms of its own operands:

    %x = zext <vscale x 4 x i8> %a to <vscale x 4 x i32>      zext32(a)
    %y = zext <vscale x 4 x i8> %b to <vscale x 4 x i32>      zext32(b)
    %p = mul <vscale x 4 x i32> %x, %y                        zext32(mul(zext16(a), zext16(b)))
    %s = add <vscale x 4 x i32> %p, %t                        add(%p, t)

`simplify.py` builds terms, and keeps each at the narrowest width that holds its range, as it did
for `%p`. `choose.py` turns the top of a term into an instruction: `vwmulu.vv` for the product, and
`vwaddu.wv` for the sum. `emit.py` places that, once for each register group of a long vector.

Every IR instruction is emitted where it stands. One that its users have looked through, as they did
through all three extensions here, is read by nothing, and the selector drops it.

A term need be right only in the lanes where the IR's value is not poison. That is why the mask of
an `llvm.vp` operation can be ignored: no vector instruction traps on its data.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.ir import floats
from imugi.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, I1, Type, int_type
from imugi.ir.vector_limits import VectorLimits
from imugi.isa.operations import Dag
from imugi.isa.standard.v import vector_instructions
from imugi.mir.code import MachineBlock
from imugi.support.bits import mask, to_signed

FLOAT_OF_WIDTH: Final = {16: HALF, 32: FLOAT, 64: DOUBLE}


class NoVectorCodeError(Exception):
    """The machine lacks an instruction or a width that the operation needs."""


@final
class LaneTerm:
    """`op` is an operation of the expression language, or a mnemonic, or one of these:

    - `value`: whatever is in `nodes`;
    - `constant`: `number` in every lane; that is signed, or the bits of a float;
    - `splat`: `scalar` in every lane;
    - `index`: the number of the lane.
    """

    def __init__(self, op: str, type: Type, operands: list[LaneTerm]) -> None:
        self.op = op
        self.type = type  # Of an element.
        self.operands = operands
        self.number = 0
        self.scalar: Node | None = None
        self.low = -1 << type.width - 1  # The range of an integer, read as signed.
        self.high = ~self.low
        self.flags = 0  # Those of fast math.
        self.rounding = ""
        self.is_shared = False  # It has more than one user.
        self.block: MachineBlock | None = None
        self.birth = 0  # Which IR instruction made it.
        self.nodes = NO_NODES  # The register groups that hold it, once it is emitted.
        # Of an instruction: its active lanes, and what the others keep.
        self.mask: LaneTerm | None = None
        self.passthru: LaneTerm | None = None

    @property
    def is_uniform(self) -> bool:
        return self.op == "constant" or self.op == "splat"

    @property
    def is_instruction(self) -> bool:
        return "." in self.op

    @property
    def is_extension(self) -> bool:
        return (self.op == "sext" or self.op == "zext") and self.operands[0].type is not I1

    @property
    def unsigned(self) -> int:
        return self.number & mask(self.type.width)

    def is_number(self, value: int) -> bool:
        return self.op == "constant" and self.number == value

    def fits(self, bits: int, signed: bool) -> bool:
        return range_fits(self.low, self.high, bits, signed)

    def within(self, low: int, high: int) -> LaneTerm:
        """Notes a range, unless it wraps."""
        if range_fits(low, high, self.type.width, True):
            self.low, self.high = max(self.low, low), min(self.high, high)
        return self


def range_fits(low: int, high: int, bits: int, signed: bool) -> bool:
    if signed:
        return low >= -1 << bits - 1 and high < 1 << bits - 1
    return low >= 0 and high < 1 << bits


def halved(type: Type) -> Type:
    return FLOAT_OF_WIDTH[type.width // 2] if type.is_float else int_type(type.width // 2)


@final
class LaneTerms:
    """Makes terms exactly as asked, and knows what the machine can do with them."""

    def __init__(self, graph: Graph, limits: VectorLimits) -> None:
        self.graph = graph
        self.limits = limits
        self.table = vector_instructions(graph.width)
        self.extensions = graph.machine.target.extensions
        self.birth = 0
        self.bits_in_lane = 0  # An element wider than this needs a group of several registers.
        self.is_strict = False  # Float operations must raise exactly the exceptions of the IR.
        self._known: dict[object, LaneTerm] = {}

    def begin(self, bits_in_lane: int) -> None:
        """Starts on the next IR instruction."""
        self.birth += 1
        self.bits_in_lane = bits_in_lane
        self._known = {}

    def new(self, op: str, type: Type, operands: list[LaneTerm]) -> LaneTerm:
        made = LaneTerm(op, type, operands)
        made.block = self.graph.block
        made.birth = self.birth
        return made

    def raw(self, op: str, type: Type, operands: list[LaneTerm], rounding: str = "") -> LaneTerm:
        key = (op, type, tuple(operands), rounding)
        found = self._known.get(key)
        if found is None:
            found = self._known[key] = self.new(op, type, operands)
            found.rounding = rounding
        else:
            found.is_shared = True
        return found

    def constant(self, type: Type, number: int) -> LaneTerm:
        number = number if type.is_float else to_signed(number, type.width)
        found = self._known.get((type, number))
        if found is None:
            found = self._known[type, number] = self.new("constant", type, [])
            found.number = found.low = found.high = number
        return found

    def real(self, type: Type, whole: int) -> LaneTerm:
        return self.constant(type, floats.from_ratio(type, whole))

    def splat(self, scalar: Node) -> LaneTerm:
        type = scalar.type
        if scalar.op == Dag.CONSTANT:
            return self.constant(type, scalar.value)
        made = self.new("splat", type, [])
        made.scalar = scalar
        width = self.graph.width
        if type.is_float or type.width > 2 * width:
            return made
        words = self.graph.words_of(scalar)
        low = words[0]
        if len(words) > 1:
            high = words[1]
            if high.is_number(0):
                return made.within(0, mask(width - low.zeros))
            is_sign = high.op == Dag.ASHR and high.operands[1].is_number(width - 1)
            if not (is_sign and high.operands[0] is low):
                return made
        top = mask(width - low.sign_bits)
        return made.within(0, mask(width - low.zeros)) if low.zeros else made.within(~top, top)

    def extend(self, a: LaneTerm, type: Type, signed: bool) -> LaneTerm:
        if a.type is type:
            return a
        if a.op == "constant":
            return self.constant(type, a.number if signed else a.unsigned)
        if a.scalar is not None and self.is_here(a):
            made = self.splat(self.graph.resize(a.scalar, type, signed))
        elif a.op == "zext" or (a.op == "sext" and (signed or a.low >= 0)):
            made = self.raw(a.op, type, a.operands)
        else:
            made = self.raw("sext" if signed else "zext", type, [a])
        if signed or a.low >= 0:
            return made.within(a.low, a.high)
        return made.within(0, mask(a.type.width))

    def low_half(self, a: LaneTerm) -> LaneTerm | None:
        """The lower half of each integer, if that takes no instruction of the full width."""
        if a.type.width < 16:
            return None
        type = halved(a.type)
        if a.op == "constant":
            return self.constant(type, a.number)
        if a.scalar is not None:
            return self.splat(self.graph.resize(a.scalar, type)).within(a.low, a.high)
        if a.is_extension and (a.operands[0].type is type or self.is_here(a)):
            return self.extend(a.operands[0], type, a.op == "sext")
        return None

    def half(self, a: LaneTerm, signed: bool) -> LaneTerm | None:
        """The same, if extending it gives `a` back."""
        return self.low_half(a) if a.fits(max(a.type.width // 2, 1), signed) else None

    def float_half(self, a: LaneTerm) -> LaneTerm | None:
        """A float of half the width that has arithmetic, and the same value."""
        if a.type.width // 2 not in self.limits.float_widths:
            return None
        type = halved(a.type)
        if a.op == "fpext":
            return a.operands[0] if a.operands[0].type is type else None
        if a.scalar is not None and a.scalar.op == Dag.FPEXT and a.scalar.operands[0].type is type:
            return self.splat(a.scalar.operands[0])
        if a.op == "constant" and floats.is_finite(a.type, a.number):
            bits = floats.convert(a.type, a.number, type)
            if floats.convert(type, bits, a.type) == a.number:
                return self.constant(type, bits)
        return None

    # What may be folded.

    def is_here(self, a: LaneTerm) -> bool:
        """Would its work be done no more often here than where it stands?"""
        return a.block is not None and a.block.loop is self.graph.block.loop

    def is_private(self, a: LaneTerm) -> bool:
        """May its user do its work, or overwrite its registers?"""
        return not a.is_shared and self.is_here(a)

    # What the machine has.

    def has(self, mnemonic: str, sew: int) -> bool:
        return self.table[mnemonic].takes_width(sew, self.extensions)

    def has_arithmetic(self, type: Type) -> bool:
        return type is not BFLOAT and type.width in self.limits.float_widths

    def fits_register(self, a: LaneTerm) -> bool:
        """Can a scalar register stand for it? An integer one is extended by its sign."""
        if not a.is_uniform or a.type is I1:
            return False
        if a.type.is_float:
            return self.has_arithmetic(a.type) and self.graph.is_legal_type(a.type)
        return a.fits(self.graph.width, True)
