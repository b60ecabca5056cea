"""Finds the row of the table that an intrinsic stands for, and checks the types against it."""

from __future__ import annotations

from typing import Final

from imugi.codegen.vector.riscv.call import IntrinsicCall
from imugi.ir.types import BFLOAT, Type, int_type
from imugi.isa.standard.v import vector_instructions
from imugi.isa.standard.v.model import OperandLayout, VectorOperand
from imugi.mir.vectors import VectorOpcode, vector_opcode

_SPELLINGS: Final = {
    "vcpop": "vcpop.m",
    "vcpopv": "vcpop.v",
    "vmadc.carry.in": "vmadc",
    "vmsbc.borrow.in": "vmsbc",
}
# The same operation with its sources exchanged. The table has these only in some of their forms.
MIRRORS: Final = {
    "vmsge": "vmsle",
    "vmsgeu": "vmsleu",
    "vmsgt": "vmslt",
    "vmsgtu": "vmsltu",
    "vmfge": "vmfle",
    "vmfgt": "vmflt",
    "vrsub": "vsub",
    "vfrsub": "vfsub",
    "vfrdiv": "vfdiv",
}
_COPIES: Final = ("", "vs1", "select(v0, vs1, vs2)")  # Meanings that take floats as they do bits.


def has_row(mnemonic: str) -> bool:
    return mnemonic in vector_instructions(64)


def with_form(mnemonic: str, letter: str) -> str:
    """For `vadd.vx` and `i`, `vadd.vi`. The table may have no such row."""
    name, _, form = mnemonic.rpartition(".")
    return f"{name}.{letter}" if len(form) == 1 else f"{name}.{form[0]}{letter}{form[2:]}"


def mnemonic_of(call: IntrinsicCall, name: str) -> str:
    """The form that takes the sources as they are: as vectors, or one of them in a register."""
    name = _SPELLINGS.get(name, name)
    if name in ("vsext", "vzext"):
        name += f".vf{call.type.element.width // max(call.sources[0].type.element.width, 1)}"
    scalars = [each.type for each in call.sources if not each.type.is_vector]
    letter = "v" if not scalars else "f" if scalars[0].is_float else "x"
    if name == "vfmerge" and not scalars:
        name = "vmerge"
    if "mask" in call.roles and not call.base.endswith(".mask"):
        endings = [f".v{letter}m"]
    else:
        endings = ["", letter, f".v{letter}", f".w{letter}"]
        endings += [".vi"] if scalars else [".vs", ".mm", ".vm", ".m", ".v"]
    return next((name + each for each in endings if has_row(name + each)), "")


def checked_type(call: IntrinsicCall, mnemonic: str, inputs: list[Type]) -> Type:
    """The vector whose SEW and LMUL the instruction runs with. `inputs` are in its order."""
    opcode = vector_opcode(mnemonic)
    pairs = list(zip(opcode.inputs, inputs))
    if opcode.result is not None:
        pairs.append((opcode.result, call.type))
    for operand, given in pairs:
        if operand.is_vector:
            call.check_shape(given)
        if given.scalar is BFLOAT and operand.is_float and not operand.is_bfloat:
            raise call.error("on bfloat belongs to Zvfbfa, which is not supported")
    type = _leading_type(pairs)
    call.require(mnemonic, type)
    for operand, given in pairs:
        if not _suits(opcode, operand, given, type, call.vectors.shape(type).sew):
            raise call.error(f"cannot have {given} as {operand.name} of '{opcode.row}' on {type}")
    return type


def _leading_type(pairs: list[tuple[VectorOperand, Type]]) -> Type:
    for layout in (OperandLayout.GROUP, OperandLayout.FIRST, OperandLayout.MASK):
        for operand, given in reversed(pairs):
            if operand.layout is layout and not operand.scale and not operand.is_index:
                return given
    # Only a conversion's narrow side has SEW, and the others' is a scalar.
    return pairs[0][1].with_scalar(int_type(pairs[0][1].element.width // 2))


def _suits(opcode: VectorOpcode, operand: VectorOperand, given: Type, type: Type, sew: int) -> bool:
    element = given.scalar
    if operand.is_vector != given.is_vector or element.is_pointer:
        return False
    if given.is_vector and given.count != type.count and operand.layout is not OperandLayout.FIRST:
        return False
    if (given.is_vector or operand.is_float) and element.width != operand.width(sew):
        return False
    if operand.is_float:
        return element.is_float and (element is BFLOAT) == operand.is_bfloat
    is_copied = given.is_vector and opcode.row.does in _COPIES and not operand.is_index
    return element.is_int or is_copied
