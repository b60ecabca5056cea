"""The intrinsics that compute or permute. Most are one instruction, in the form that suits best."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.node import Node
from imugi.codegen.vector.moves.lanes import first_lane
from imugi.codegen.vector.moves.splats import splat, words_for
from imugi.codegen.vector.riscv.call import IntrinsicCall
from imugi.codegen.vector.riscv.rows import (
    MIRRORS,
    checked_type,
    has_row,
    mnemonic_of,
    with_form,
)
from imugi.ir.constants import ConstantInt
from imugi.ir.types import FLOAT, I32, I64, Type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.isa.standard.v.model import OperandLayout, VectorOperand, VectorWalk
from imugi.mir.vectors import MASK_AGNOSTIC, TAIL_AGNOSTIC, vector_opcode
from imugi.support.bits import to_signed

_NOT_LESS: Final = {"vmsge": "vmslt", "vmsgeu": "vmsltu"}  # The table has no `vmsge`.
# With a constant, these become the same comparison with the number before it.
_ONE_LESS: Final = {"vmslt": "vmsle", "vmsltu": "vmsleu", "vmsge": "vmsgt", "vmsgeu": "vmsgtu"}
_NEGATED: Final = {"vsub": "vadd", "vrol": "vror"}


def lower_arithmetic(call: IntrinsicCall) -> Node | None:
    """None if the table has no such instruction."""
    values = call.sources
    mnemonic = mnemonic_of(call, call.name)
    if call.name in MIRRORS and values[1].type.is_vector:
        mnemonic, values = mnemonic_of(call, MIRRORS[call.name]), values[::-1]
    elif call.name in _NOT_LESS:
        mnemonic = mnemonic_of(call, _NOT_LESS[call.name])
    if not mnemonic:
        return None
    opcode = vector_opcode(mnemonic)
    if opcode.reads_result:
        values = [call.roles["old"], *values]
    type = checked_type(call, mnemonic, [each.type for each in values])
    operands: list[Node | int] = [call.vector(e) if e.type.is_vector else 0 for e in values]
    for at, value in enumerate(values):
        if not value.type.is_vector:
            return _with_scalar(call, mnemonic, type, operands, at, value)
    if opcode.walk is VectorWalk.TO_SCALAR:
        return first_lane(call.graph, call.vector(values[0]), call.type)
    made = call.emit(mnemonic, type, operands, call.type)
    return call.graph.resize(made, call.type, True) if call.type.is_int else made


def _with_scalar(
    call: IntrinsicCall,
    mnemonic: str,
    type: Type,
    operands: list[Node | int],
    at: int,
    value: Value,
) -> Node:
    """`value` belongs at that index among the operands."""
    operand = vector_opcode(mnemonic).inputs[at]
    sew = call.vectors.shape(type).sew
    if isinstance(value, ConstantInt):
        number = value.unsigned if operand.is_index else to_signed(value.signed, sew)
        short, operands[at] = _immediate_form(call.name, mnemonic, number, sew)
        if short:
            return call.emit(short, type, operands, call.type)
    if operand.layout is OperandLayout.IMMEDIATE:
        raise call.error("needs a constant from 0 to 31")
    if operand.is_bfloat:  # It is kept as an integer, so it is boxed here.
        bits = call.graph.resize(call.graph.bits_of(call.lowerer.value(value)), I32)
        operands[at] = call.graph.bitcast(call.graph.with_number(Dag.OR, bits, -1 << 16), FLOAT)
    elif operand.is_float:
        operands[at] = call.lowerer.value(value)
    elif operand.is_index:
        operands[at] = call.word(value)
    else:
        scalar = _scalar(call, operand, value, type)
        if scalar.type is not call.graph.word and not _is_amount(mnemonic):
            operands[at] = splat(call.graph, type, scalar, call.length())
            return _with_splat(call, mnemonic, type, operands)
        operands[at] = call.graph.resize(scalar, call.graph.word)
    if call.name in _NOT_LESS:
        return _not_less(call, mnemonic, type, operands)
    return call.emit(mnemonic, type, operands, call.type)


def _is_amount(mnemonic: str) -> bool:
    """Is its scalar that of a shift or a rotation, which reads only the lowest bits?"""
    return not vector_opcode(mnemonic).row.words.isdisjoint(["WIDTH", "rotl", "rotr"])


def _immediate_form(name: str, mnemonic: str, number: int, sew: int) -> tuple[str, int]:
    """The row that holds the constant, or "", and what it holds."""
    form = mnemonic.rpartition(".")[2]
    if name in _ONE_LESS:
        if number == 0 and name.endswith("u"):
            return "", 0
        mnemonic, number = f"{_ONE_LESS[name]}.{form}", number - 1
    elif name in _NEGATED:
        mnemonic, number = f"{_NEGATED[name]}.{form}", -number
    short = with_form(mnemonic, "i")
    if not has_row(short):
        return "", 0
    operands = vector_opcode(short).row.operands
    if _is_amount(short):
        number &= max([each.width(sew) for each in operands]) - 1
    return (short, number) if operands[-1].field.fits(number) else ("", 0)


def _scalar(call: IntrinsicCall, operand: VectorOperand, value: Value, type: Type) -> Node:
    """A word, unless it needs the two of RV32. The instruction extends a word with its sign."""
    graph, sew = call.graph, call.vectors.shape(type).sew
    node = call.lowerer.value(value)
    if value.type.width < operand.width(sew):
        return graph.resize(node, graph.word, True)
    if value.type.width <= graph.width:
        return graph.words_of(node)[0]
    wide = graph.resize(node, I64)
    return wide if sew > graph.width and len(words_for(graph, type, wide)) > 1 else wide.parts[0]


def _not_less(call: IntrinsicCall, less: str, type: Type, operands: list[Node | int]) -> Node:
    """Only the active bits are inverted, if the others must stay."""
    below = call.emit(less, type, operands, call.type)
    mask = None if call.policy() & MASK_AGNOSTIC else call.mask()
    if mask is None:
        return call.vectors.emit("vmnand.mm", call.type, [below, below], length=call.length())
    return call.vectors.emit("vmxor.mm", call.type, [below, mask], length=call.length())


def _with_splat(call: IntrinsicCall, mnemonic: str, type: Type, operands: list[Node | int]) -> Node:
    """The scalar is too wide for a register, so a vector of it has taken its place."""
    graph, vectors = call.graph, call.vectors
    walk, length = vector_opcode(mnemonic).walk, call.length()
    if call.name in MIRRORS:
        return call.emit(f"{MIRRORS[call.name]}.vv", type, operands[::-1], call.type)
    if walk is VectorWalk.EACH:
        return call.emit(with_form(mnemonic, "v"), type, operands, call.type)
    source, copies = operands[0], operands[-1]
    assert length is not None and isinstance(copies, Node)
    if walk is VectorWalk.FROM_SCALAR:
        made, length = copies, graph.compare(Dag.NE, length, graph.number(0))
    elif walk is VectorWalk.SLIDE_ONE_UP:
        made = vectors.emit("vslideup.vi", type, [source, 1], length=length, passthru=copies)
    else:
        last = graph.with_number(Dag.ADD, vectors.set_length(type, length), -1)
        slid = vectors.emit("vslidedown.vi", type, [source, 1], length=length)
        made = vectors.emit("vslideup.vx", type, [copies, last], length=length, passthru=slid)
    old, policy = call.passthru(), call.policy()
    if old is None:
        return made
    if policy & MASK_AGNOSTIC:
        return vectors.emit("vmv.v.v", type, [made], length=length, passthru=old)
    kept = None if policy & TAIL_AGNOSTIC else old
    return vectors.emit(
        "vmerge.vvm", type, [old, made], length=length, mask=call.mask(), passthru=kept
    )
