"""What the lowerings of vector instructions share: values, their pieces, masks and lengths."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from imugi.codegen.isel.node import Node
from imugi.codegen.isel.values import from_pieces, scalars_of
from imugi.codegen.vector.moves.subvectors import clamped
from imugi.ir.constants import element_of, is_null, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.ir.value import Value

if TYPE_CHECKING:
    from imugi.codegen.isel.lower.lowerer import Lowerer
    from imugi.codegen.vector.lanewise.emit import TermEmitter


def splat_of(value: Value) -> Value | None:
    """The scalar that is in every lane of a vector, if that is plain to see."""
    if not value.type.is_vector:
        return None
    if value.opcode in (Op.SPLAT, Op.NULL, Op.UNDEF, Op.POISON):
        return element_of(value, 0)
    if value.opcode == Op.SHUFFLEVECTOR and is_null(value.operands[2]):
        first = value.operands[0]
        if first.opcode == Op.INSERTELEMENT and is_null(first.operands[2]):
            return first.operands[1]
    if value.opcode == Op.AGGREGATE:
        known = [each for each in value.operands if not is_undefined(each)]
        if known and all([each is known[0] for each in known]):
            return known[0]
    return None


def is_predicated(name: str) -> bool:
    """Has the intrinsic an explicit length, as its last argument?"""
    return name.startswith("vp.") or name.startswith("experimental.vp.")


@final
class VectorForm:
    """A vector of `type` lies in `count` pieces of the type `part`. See `pieces.py`."""

    def __init__(self, type: Type, part: Type, count: int) -> None:
        self.type = type
        self.part = part
        self.count = count


@final
class VectorLowerer:
    def __init__(self, lowerer: Lowerer) -> None:
        self.lowerer = lowerer
        self.graph = lowerer.graph
        self.vectors = lowerer.graph.vectors
        self.by_lanes = False  # The current instruction takes its vectors as scalars.
        self.emitter: TermEmitter | None = None

    def value(self, value: Value) -> Node:
        return self.lowerer.value(value)

    def length(self, instruction: Instruction) -> Node | None:
        """Its explicit length, as a word. None stands for all the lanes."""
        if not instruction.is_call or not is_predicated(instruction.intrinsic):
            return None
        return self.lowerer.word(instruction.arguments[-1])

    def form(self, type: Type) -> VectorForm | None:
        """None if such a value is not kept in vector registers."""
        pieces = self.graph.vector_pieces(type)
        return VectorForm(type, pieces[0], len(pieces)) if pieces else None

    def parts(self, node: Node) -> list[Node]:
        return scalars_of(node)

    def join(self, type: Type, parts: list[Node]) -> Node:
        """The inverse of `parts`. They need only be in registers of the right kind."""
        piece = self.graph.vector_pieces(type)[0]
        return from_pieces(self.graph, type, [self.vectors.resized(each, piece) for each in parts])

    def part_length(self, form: VectorForm, index: int, length: Node | None) -> Node | None:
        """How many of the first `length` lanes are in that part. None stands for all of its own."""
        return clamped(self.graph, length, form.type, index * form.part.count, form.part)
