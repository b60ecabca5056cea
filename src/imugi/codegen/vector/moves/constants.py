"""Makes vectors of numbers: as a splat, from the lanes' indices, from a scalar, or from memory."""

from __future__ import annotations

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.vector.moves.splats import splat
from imugi.ir.types import I1, Type, int_type, vector_type
from imugi.support.bits import fits_signed, is_power_of_two, log2, mask, to_signed


def number_vector(graph: Graph, type: Type, numbers: list[int | None]) -> Node:
    """Of a legal, fixed type. Each is a lane's bits; None, or none, if it does not matter."""
    vectors = graph.vectors
    shape = vectors.shape(type)
    width = 1 if shape.is_mask else shape.sew
    known = {i: each & mask(width) for i, each in enumerate(numbers) if each is not None}
    if not known:
        return vectors.undefined(type)
    values = list(known.values())
    if values.count(values[0]) == len(values):
        return splat(graph, type, graph.constant(int_type(width), values[0]))
    if type.element is not I1 and not type.element.is_float:
        made = _progression(graph, type, known)
        if made is not None:
            return made
    bits = 0
    for index, value in known.items():
        bits |= value << index * width
    size = max(1 << ((max(known) + 1) * width - 1).bit_length(), 8)
    if size <= min(graph.width, vectors.shapes.elen):
        number = to_signed(bits, size)
        if size <= 32 or graph.machine.constant_cost(number) <= 2:
            one = vector_type(int_type(size), 1)
            name = "vmv.v.i" if fits_signed(number, 5) else "vmv.s.x"
            return vectors.resized(vectors.emit(name, one, [number], result=one), type)
    data = bits.to_bytes(1 << ((type.count * width + 7) // 8 - 1).bit_length(), "little")
    address = graph.symbol(graph.function.pooled(data))
    name = "vlm.v" if shape.is_mask else f"vle{width}.v"
    return vectors.emit(name, type, [address], marks=Mark.INVARIANT, result=type)


def mask_of(graph: Graph, type: Type, places: list[int]) -> Node:
    """For an instruction on `type`. Made at that type if it can be, which saves a `vsetvli`."""
    vectors = graph.vectors
    shape = vectors.shape(type)
    flags = type.with_scalar(I1)
    if type.count > min(shape.sew, 16):
        chosen = set(places)
        return number_vector(graph, flags, [int(each in chosen) for each in range(type.count)])
    number = to_signed(sum([1 << each for each in places]), type.count)
    if fits_signed(number, 5) and shape.group == 1:
        return vectors.resized(vectors.emit("vmv.v.i", type, [number]), flags)
    return vectors.emit("vmv.s.x", type, [number], result=flags)


def _progression(graph: Graph, type: Type, known: dict[int, int]) -> Node | None:
    """`start + step * index`, if that takes no longer than a load and its address."""
    emit = graph.vectors.emit
    width = graph.vectors.shape(type).sew
    first, second = list(known)[:2]
    step = to_signed(known[second] - known[first], width) // (second - first)
    start = to_signed(known[first] - step * first, width)
    if any([(start + step * index) & mask(width) != value for index, value in known.items()]):
        return None
    if not fits_signed(step, 12) or not fits_signed(start, 12):
        return None
    made = emit("vid.v", type, [])
    scale = abs(step)
    if not is_power_of_two(scale):
        made = emit("vmul.vx", type, [made, scale])
    elif scale > 1:
        made = emit("vsll.vi", type, [made, log2(scale)])
    if start == 0 and step > 0:
        return made
    name = "vadd" if step > 0 else "vrsub"
    return emit(f"{name}.vi" if fits_signed(start, 5) else f"{name}.vx", type, [made, start])
