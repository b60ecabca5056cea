"""A match in the IR: a call of a function that is in no module, and that only lowering knows."""

from __future__ import annotations

from typing import Final

from imugi.ir.builder import Builder
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.types import Type, function_type
from imugi.ir.value import Value
from imugi.matcher.meanings import Behaviour

_INTRINSIC: Final = "matched instruction"  # No name in a file gives this.
_PREFIX: Final = "llvm.custom."


def call_of(
    behaviour: Behaviour, builder: Builder, type: Type, arguments: list[Value]
) -> Instruction:
    signature = function_type(type, [each.type for each in arguments])
    callee = Function(_PREFIX + behaviour.declaration.name, signature)
    callee.intrinsic = _INTRINSIC
    if behaviour.is_pure:
        callee.attributes = intrinsic_attributes("smax")
    return builder.call(callee, arguments)


def matched_name(instruction: Instruction) -> str:
    """That of the custom instruction which it stands for; else ""."""
    is_match = instruction.intrinsic == _INTRINSIC
    return instruction.callee.name.removeprefix(_PREFIX) if is_match else ""
