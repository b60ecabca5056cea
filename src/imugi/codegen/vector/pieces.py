"""Which values are kept in vector registers, and in how many pieces."""

from __future__ import annotations

from imugi.codegen.vector.shapes import VectorShapes
from imugi.ir.types import Type, vector_type


def piece_types(shapes: VectorShapes, type: Type) -> list[Type]:
    """Each has a shape. With none, a fixed vector is kept as scalars, and any other is refused."""
    if shapes.of(type) is not None:
        return [type]
    if not type.is_vector or type.count & 1 or not type.count:
        return []
    return piece_types(shapes, vector_type(type.element, type.count // 2, type.scalable)) * 2
