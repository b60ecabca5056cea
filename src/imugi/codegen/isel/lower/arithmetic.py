"""Instructions that only compute: operators, comparisons, casts, addresses, vectors, aggregates."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.memory import scaled_index
from imugi.codegen.isel.node import Mark, Node
from imugi.codegen.isel.values import lowered_type, member_types, reinterpret, zero_of
from imugi.ir.constants import ConstantInt, element_of
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import (
    Flag,
    Is,
    Op,
    Pred,
    is_signed_predicate,
    is_unordered_predicate,
    swapped_predicate,
)
from imugi.ir.types import I1, I32, Kind, Type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.support.bits import mask
from imugi.support.errors import InputError

_OPERATORS: Final = {
    **{Op.ADD: Dag.ADD, Op.SUB: Dag.SUB, Op.MUL: Dag.MUL, Op.AND: Dag.AND, Op.OR: Dag.OR},
    **{Op.XOR: Dag.XOR, Op.UDIV: Dag.UDIV, Op.SDIV: Dag.SDIV, Op.UREM: Dag.UREM},
    **{Op.SREM: Dag.SREM, Op.SHL: Dag.SHL, Op.LSHR: Dag.LSHR, Op.ASHR: Dag.ASHR},
    **{Op.FADD: Dag.FADD, Op.FSUB: Dag.FSUB, Op.FMUL: Dag.FMUL, Op.FDIV: Dag.FDIV},
    **{Op.FREM: Dag.FREM, Op.FNEG: Dag.FNEG, Op.FPTRUNC: Dag.FPTRUNC, Op.FPEXT: Dag.FPEXT},
    **{Op.FPTOUI: Dag.FPTOUI, Op.FPTOSI: Dag.FPTOSI, Op.UITOFP: Dag.UITOFP, Op.SITOFP: Dag.SITOFP},
}
_COMPARISONS: Final = {
    Pred.EQ: Dag.EQ,
    Pred.NE: Dag.NE,
    Pred.SLT: Dag.SLT,
    Pred.SGE: Dag.SGE,
    Pred.ULT: Dag.ULT,
    Pred.UGE: Dag.UGE,
}


def compute(lowerer: Lowerer, instruction: Instruction) -> Node:
    graph = lowerer.graph
    opcode = instruction.opcode
    type = lowered_type(graph, instruction.type)
    if opcode == Op.SELECT and instruction.operands[0].type is I1:
        condition, a, b = instruction.operands
        return graph.select(lowerer.condition(condition), lowerer.value(a), lowerer.value(b))
    operands = [lowerer.value(each) for each in instruction.operands]
    if opcode == Op.FREEZE:  # A register holds some one value, whatever the IR calls it.
        return operands[0]
    if opcode == Op.BITCAST:
        return reinterpret(graph, operands[0], type)
    if Is.MEMBER_OPERATION[opcode]:
        return _rearrange(graph, instruction, operands)
    if not type.is_vector:
        return scalar_instruction(graph, instruction, type, operands)
    element = lowered_type(graph, type.element)
    lanes = range(len(member_types(type)))
    return graph.bundle(
        type, [scalar_instruction(graph, instruction, element, lane(operands, i)) for i in lanes]
    )


def lane(operands: list[Node], index: int) -> list[Node]:
    return [each.parts[index] if each.type.is_vector else each for each in operands]


def scalar_instruction(
    graph: Graph, instruction: Instruction, type: Type, operands: list[Node]
) -> Node:
    opcode = instruction.opcode
    flags = instruction.flags
    a = operands[0]
    if opcode == Op.GETELEMENTPTR:
        return _address(graph, instruction, operands)
    if opcode == Op.ICMP:
        return graph.resize(compare_integers(graph, instruction.predicate, a, operands[1]), I1)
    if opcode == Op.FCMP:
        return graph.resize(compare_floats(graph, instruction.predicate, a, operands[1]), I1)
    if opcode == Op.SELECT:
        return graph.select(extended(graph, a, False), operands[1], operands[2])
    op = _OPERATORS.get(opcode)
    if op is None:
        if not Is.CAST[opcode]:
            raise InputError(f"'{instruction.opcode_name}' is not supported")
        return graph.resize(a, type, opcode == Op.SEXT or _may_sign_extend(graph, instruction, a))
    if op == Dag.OR and flags & Flag.DISJOINT and _is_offset(graph, operands[1]):
        op = Dag.ADD
    elif op == Dag.UITOFP and flags & Flag.NNEG:
        op = Dag.SITOFP
    elif (op == Dag.FADD or op == Dag.FSUB) and flags & Flag.CONTRACT:
        fused = _fuse(graph, instruction, operands)
        if fused is not None:
            return fused
    marks = (Mark.EXACT if flags & Flag.EXACT else 0) | (Mark.NSW if flags & Flag.NSW else 0)
    return graph.make(op, type, operands, marks)


def _is_offset(graph: Graph, amount: Node) -> bool:
    """Is this `or` better as an addition, which an address or a short encoding can take?"""
    return amount.op == Dag.CONSTANT and amount.type is graph.word and 0 < amount.value < 2048


def _may_sign_extend(graph: Graph, instruction: Instruction, value: Node) -> bool:
    """For a `zext` of what is not negative: is extending the sign the cheaper?"""
    if instruction.opcode != Op.ZEXT or value.type.width >= graph.width or not graph.optimises:
        return False
    word = value.parts[0]
    spare = graph.width - value.type.width
    if word.zeros >= spare or not (value.type is I32 or word.sign_bits > spare):
        return False
    if instruction.flags & Flag.NNEG:
        return True
    from imugi.analysis.bits.known_bits import is_non_negative

    return instruction.parent is not None and is_non_negative(instruction.operands[0], instruction)


def _fuse(graph: Graph, instruction: Instruction, operands: list[Node]) -> Node | None:
    for index, source in enumerate(instruction.operands):
        product = operands[index]
        may_fuse = isinstance(source, Instruction) and source.flags & Flag.CONTRACT != 0
        if (
            may_fuse
            and source.use_count == 1
            and product.op == Dag.FMUL
            and product.block is not None
        ):
            if not graph.has_float(Dag.FMA, product.type):
                return None
            x, y = product.operands
            other = operands[1 - index]
            if instruction.opcode == Op.FSUB and index == 0:
                other = graph.unary(Dag.FNEG, other)
            elif instruction.opcode == Op.FSUB:
                x = graph.unary(Dag.FNEG, x)
            return graph.make(Dag.FMA, product.type, [x, y, other])
    return None


def compare_integers(graph: Graph, predicate: int, a: Node, b: Node) -> Node:
    op = _COMPARISONS.get(predicate)
    if op is not None:
        return graph.compare(op, a, b)
    signed = is_signed_predicate(predicate)
    highest = mask(a.type.width - 1) if signed else -1
    if b.op == Dag.CONSTANT and b.value != highest and b.value != 0:
        # `a > C` is `a >= C + 1`, and `a <= C` is `a < C + 1`: the constant stays on the right.
        is_greater = predicate == Pred.SGT or predicate == Pred.UGT
        if not is_greater or b.value == -1 or a.type.width > graph.width:
            op = (Dag.SLT if signed else Dag.ULT) + int(is_greater)
            return graph.compare(op, a, graph.constant(b.type, b.value + 1))
    return graph.compare(_COMPARISONS[swapped_predicate(predicate)], b, a)


def compare_floats(graph: Graph, predicate: int, a: Node, b: Node) -> Node:
    if is_unordered_predicate(predicate):
        return graph.invert(compare_floats(graph, predicate ^ 15, a, b))
    if predicate == Pred.FALSE:
        return graph.number(0)
    if predicate == Pred.OEQ:
        return graph.compare(Dag.FEQ, a, b)
    if predicate == Pred.ONE:
        return graph.binary(Dag.OR, graph.compare(Dag.FLT, a, b), graph.compare(Dag.FLT, b, a))
    if predicate == Pred.ORD:
        first = graph.compare(Dag.FEQ, a, a)
        if b is a or _is_plain_number(b):
            return first
        return graph.binary(Dag.AND, first, graph.compare(Dag.FEQ, b, b))
    op = Dag.FLE if predicate & 1 else Dag.FLT
    return graph.compare(op, b, a) if predicate & 2 else graph.compare(op, a, b)


def _is_plain_number(value: Node) -> bool:
    """Is it the zero that stands for "any number" in a test for NaN?"""
    inner = value.parts or value.operands
    is_conversion = value.op == Dag.PARTS or value.op == Dag.FROM_BITS or value.op == Dag.SITOFP
    return is_conversion and inner[0].is_number(0)


def _address(graph: Graph, instruction: Instruction, operands: list[Node]) -> Node:
    """The constant part goes last, where a load or a store can take it."""
    layout = graph.layout
    address = operands[0]
    type = instruction.subtype
    offset = 0
    for position in range(1, len(operands)):
        index = operands[position]
        if position > 1 and type.kind == Kind.STRUCT:
            place = layout.offset_of(type, index.value)
            if type.holds_scalable:
                distance = scaled_index(graph, graph.number(1), type, place)
                address = graph.binary(Dag.ADD, address, distance)
            else:
                offset += place
            type = type.fields[index.value]
            continue
        if position > 1:
            type = type.element
        scale = layout.size_of(type)
        index = graph.resize(index, graph.word, True)
        if type.holds_scalable:
            address = graph.binary(Dag.ADD, address, scaled_index(graph, index, type, scale))
            continue
        if index.op == Dag.CONSTANT:
            offset += index.value * scale
            continue
        if graph.optimises and _is_only_accessed(instruction):
            if _has_offset(graph, index, scale) and instruction.operands[position].use_count == 1:
                offset += index.operands[1].value * scale
                index = index.operands[0]
            if _has_offset(graph, address, 1) and _is_unshared(
                instruction.operands[0], address, graph
            ):
                offset += address.operands[1].value
                address = address.operands[0]
        address = graph.binary(Dag.ADD, address, graph.with_number(Dag.MUL, index, scale))
    return graph.with_number(Dag.ADD, address, offset)


def _has_offset(graph: Graph, node: Node, scale: int) -> bool:
    if node.op != Dag.ADD or node.operands[1].op != Dag.CONSTANT or node.marks & Mark.FEEDS_PHI:
        return False
    return graph.machine.offsets.fits(node.operands[1].value * scale)


def _is_unshared(base: Value, node: Node, graph: Graph) -> bool:
    """Would folding the base's offset leave no addition behind in this loop?"""
    block = node.block
    return base.use_count <= 1 or (block is not None and block.loop is graph.block.loop)


def _is_only_accessed(address: Instruction) -> bool:
    for user in address.users_view():
        is_stored = user.opcode == Op.STORE and user.operands[0] is not address
        if not (user.opcode == Op.LOAD or is_stored or user.opcode == Op.GETELEMENTPTR):
            return False
    return True


def _rearrange(graph: Graph, instruction: Instruction, operands: list[Node]) -> Node:
    opcode = instruction.opcode
    whole = operands[0]
    if opcode == Op.EXTRACTVALUE:
        for index in instruction.details.indices:
            whole = whole.parts[index]
        return whole
    if opcode == Op.INSERTVALUE:
        return _with_member(graph, whole, instruction.details.indices, operands[1])
    if opcode == Op.SHUFFLEVECTOR:
        both = whole.parts + operands[1].parts
        picks = [element_of(instruction.operands[2], i) for i in range(instruction.type.count)]
        lanes = [both[each.unsigned if isinstance(each, ConstantInt) else 0] for each in picks]
        return graph.bundle(instruction.type, lanes)
    place = operands[-1]
    lanes = whole.parts
    if place.op == Dag.CONSTANT:
        number = place.value & mask(place.type.width)
        if number >= len(lanes):
            return zero_of(graph, instruction.type)
        if opcode == Op.EXTRACTELEMENT:
            return lanes[number]
        return _with_member(graph, whole, [number], operands[1])
    place = graph.resize(place, graph.word)
    hits = [graph.compare(Dag.EQ, place, graph.number(i)) for i in range(len(lanes))]
    if opcode == Op.INSERTELEMENT:
        changed = [graph.select(hit, operands[1], old) for hit, old in zip(hits, lanes)]
        return graph.bundle(whole.type, changed)
    result = lanes[0]
    for hit, each in zip(hits[1:], lanes[1:]):
        result = graph.select(hit, each, result)
    return result


def _with_member(graph: Graph, whole: Node, indices: list[int], member: Node) -> Node:
    if not indices:
        return member
    parts = whole.parts.copy()
    parts[indices[0]] = _with_member(graph, parts[indices[0]], indices[1:], member)
    return graph.bundle(whole.type, parts)
