"""Which values are kept in vector registers, and in how many pieces.

A type that has a shape is one piece. Any other is made to fit, in pieces of one type:

- `<vscale x 16 x i64>` is too long, and is two of `<vscale x 8 x i64>`, the lowest lanes first;
- `<vscale x 3 x i8>` lies in `<vscale x 4 x i8>`, whose last lanes may hold anything;
- `<vscale x 8 x i7>` lies in `<vscale x 8 x i8>`, and the top bit of each lane may be anything.

A fixed vector of elements that the machine lacks, such as `<8 x i7>`, is kept as scalars.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.shapes import VectorShapes
from imugi.ir.types import Type, int_type, vector_type
from imugi.ir.vector_limits import BLOCK_BITS
from imugi.isa.registers import MOST_UNITS

_MOST_PIECES: Final = 1024


def held_element(type: Type) -> Type:
    """The type of the elements in the registers that hold such a vector."""
    element = type.element
    if type.scalable and element.is_int and element.width > 1:
        return int_type(max(1 << (element.width - 1).bit_length(), 8))
    return element


def piece_types(shapes: VectorShapes, type: Type) -> list[Type]:
    """Each has a shape. With none, a fixed vector is kept as scalars, and any other is refused."""
    if shapes.of(type) is not None:
        return [type]
    if not type.is_vector or not type.count:
        return []
    whole = type.with_scalar(held_element(type))
    bits = MOST_UNITS * (BLOCK_BITS if type.scalable else shapes.least_vlen)
    count = min(bits // max(shapes.element_width(whole), 8), 1 << (type.count - 1).bit_length())
    if type.scalable:
        count = max(count, BLOCK_BITS // shapes.elen)
    piece = vector_type(whole.element, count, type.scalable)
    if shapes.of(piece) is None or type.count > count * _MOST_PIECES:
        return []
    return [piece] * ((type.count + count - 1) // count)
