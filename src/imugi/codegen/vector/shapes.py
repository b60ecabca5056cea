"""How a value of an IR type lies in vector registers.

`<vscale x 4 x i32>` has 128 bits for every 64 of VLEN, so it takes two registers. `<4 x i32>` takes
the smallest group that holds it at the least VLEN that the target promises. Either way, vectors of
as many lanes have the same ratio of SEW to LMUL, so they can share one `vl`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.types import I8, Kind, Type, target_type, vector_type
from imugi.ir.vector_limits import BLOCK_BITS, VectorLimits
from imugi.isa.registers import MOST_UNITS, RegisterClass, Registers, vector_class_name

TUPLE_NAME: Final = "riscv.vector.tuple"
_WIDTHS: Final = (8, 16, 32, 64)


@final
class VectorShape:
    """`lmul` is in eighths of a register. A mask has the `sew` and `lmul` of as many bytes."""

    def __init__(
        self, sew: int, lmul: int, fields: int, lanes: int, is_mask: bool, registers: Registers
    ) -> None:
        self.sew = sew
        self.lmul = lmul
        self.fields = fields  # Of a tuple, each in a group of its own.
        self.lanes = lanes  # 0 if it is scalable, and so has VLMAX.
        self.is_mask = is_mask
        self.ratio = 8 * sew // lmul
        self.group = 1 if is_mask else max(lmul // 8, 1)  # The registers of one field.
        self.registers = self.group * fields
        self.register_class: RegisterClass = registers.classes[
            vector_class_name(self.group, fields)
        ]


@final
class VectorShapes:
    """Those of one target."""

    def __init__(self, registers: Registers, extensions: list[str], limits: VectorLimits) -> None:
        self._registers = registers
        self.extensions = frozenset(extensions)
        self.elen = limits.elen
        self.least_vlen = max(limits.elen, limits.least)
        self.instructions: dict[tuple[str, int, int], bool] = {}  # Which it has, by SEW and LMUL.
        self._known: dict[Type, VectorShape | None] = {}

    def of(self, type: Type) -> VectorShape | None:
        """None unless one group or tuple holds it as it is."""
        if type not in self._known:
            self._known[type] = self._find(type)
        return self._known[type]

    def element_width(self, type: Type) -> int:
        return self._registers.width if type.element.is_pointer else type.element.width

    def _find(self, type: Type) -> VectorShape | None:
        if is_tuple(type):
            field = self.of(type.fields[0])
            count = type.numbers[0]
            if field is None or field.is_mask or not 2 <= count <= MOST_UNITS // field.group:
                return None
            return VectorShape(field.sew, field.lmul, count, 0, False, self._registers)
        if not type.is_vector or not type.count:
            return None
        width = self.element_width(type)
        sew = 8 if width == 1 else width
        padded = 1 << (type.count - 1).bit_length()
        if type.scalable:
            ratio = BLOCK_BITS // padded if padded == type.count else 0
        else:
            ratio = min(self.least_vlen // padded, self.elen)
        if sew not in _WIDTHS or max(sew, ratio) > self.elen or sew > MOST_UNITS * ratio:
            return None
        lanes = 0 if type.scalable else type.count
        return VectorShape(sew, 8 * sew // ratio, 1, lanes, width == 1, self._registers)

    def filling(self, element: Type, registers: int = 1) -> Type:
        """The scalable vector that fills so many registers."""
        width = self._registers.width if element.is_pointer else element.width
        return vector_type(element, registers * BLOCK_BITS // width, True)

    def tuple_of(self, field: Type, count: int) -> Type:
        shape = self.of(field)
        assert shape is not None
        return target_type(TUPLE_NAME, [vector_type(I8, max(shape.lmul, 2), True)], [count])


def is_tuple(type: Type) -> bool:
    is_named = type.kind == Kind.TARGET and type.name == TUPLE_NAME
    return is_named and len(type.fields) == 1 and len(type.numbers) == 1
