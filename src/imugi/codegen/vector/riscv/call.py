"""One call of a vector intrinsic: its arguments by their roles, and the checks of them."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import Mark, Node
from imugi.cores.extensions import apply_features
from imugi.ir.constants import ConstantInt, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.riscv_vectors import parameter_roles
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.vectors import (
    AGNOSTIC,
    ANY_ROUNDING,
    MASK_AGNOSTIC,
    TAIL_AGNOSTIC,
    VectorOpcode,
    vector_opcode,
)
from imugi.support.errors import InputError

_ROUNDINGS: Final = {"vxrm": (0, 1, 2, 3), "frm": (0, 1, 2, 3, 4, 7)}
# What a target may lack for some width of element, from the least to the most.
_FOR_WIDTHS: Final = ("zve32x", "zve32f", "zvfhmin", "zvfh", "zve64x", "zve64d", "v", "zvknhb")


@final
class IntrinsicCall:
    """For `llvm.riscv.vadd.mask.nxv2i32.i32.i64`, the name is `vadd`."""

    def __init__(self, lowerer: Lowerer, instruction: Instruction, base: str) -> None:
        self.lowerer = lowerer
        self.graph = lowerer.graph
        self.vectors = lowerer.graph.vectors
        self.base = base
        self.name = base.removeprefix("riscv.").removesuffix(".mask")
        self.type = instruction.type
        self.sources: list[Value] = []
        self.roles: dict[str, Value] = {}
        for role, argument in zip(parameter_roles(base), instruction.arguments):
            if role == "source":
                self.sources.append(argument)
            else:
                self.roles[role] = argument

    def error(self, cause: str) -> InputError:
        return InputError(f"intrinsic @llvm.{self.base} {cause}")

    def lacks(self, extension: str) -> InputError:
        return self.error(f"needs the {extension.capitalize()} extension: add -mattr=+{extension}")

    # Arguments.

    def check_shape(self, type: Type) -> None:
        shapes = self.vectors.shapes
        shape = shapes.of(type)
        if shape is None and type.scalable and shapes.elen < 64:
            if type.element.width == 64 or type.count == 1:
                raise self.lacks("zve64x")
        if shape is None or shape.lanes:
            raise self.error(f"cannot work on {type}, which is no group of vector registers")

    def vector(self, value: Value) -> Node:
        self.check_shape(value.type)
        if is_undefined(value):
            return self.vectors.undefined(value.type)
        return self.lowerer.value(value)

    def word(self, value: Value, is_signed: bool = False) -> Node:
        type = value.type
        if not (type.is_pointer or (type.is_int and type.width <= self.graph.width)):
            raise self.error(f"is given {type} where RV{self.graph.width} has a register")
        return self.lowerer.word(value, is_signed)

    def number(self, value: Value, what: str, choices: tuple[int, ...]) -> int:
        if not isinstance(value, ConstantInt) or value.unsigned not in choices:
            listed = ", ".join([str(each) for each in choices[:-1]])
            raise self.error(f"needs {what} of {listed} or {choices[-1]}")
        return value.unsigned

    def length(self) -> Node | None:
        return self.word(self.roles["length"]) if "length" in self.roles else None

    def mask(self) -> Node | None:
        return self.vector(self.roles["mask"]) if "mask" in self.roles else None

    def policy(self) -> int:
        """With a bit set for each kind of element that need not be taken from `old`."""
        policy = 0
        if "policy" in self.roles:
            policy = self.number(self.roles["policy"], "a policy", (0, 1, 2, 3))
        if "old" not in self.roles or is_undefined(self.roles["old"]):
            return AGNOSTIC
        if self.type.is_vector and self.type.element.width == 1:
            policy |= TAIL_AGNOSTIC  # The tail of a mask is never kept.
        return policy if self.base.endswith(".mask") else policy | MASK_AGNOSTIC

    def passthru(self) -> Node | None:
        return None if self.policy() == AGNOSTIC else self.vector(self.roles["old"])

    # The instruction.

    def require(self, mnemonic: str, type: Type) -> None:
        """That the target has the instruction, with the SEW and LMUL of this type."""
        self.check_shape(type)
        if self.vectors.has(mnemonic, type):
            return
        row, sew = vector_opcode(mnemonic).row, self.vectors.shape(type).sew
        present = self.vectors.shapes.extensions
        if not row.is_in(present):
            raise self.lacks(row.extension)
        if not row.takes_width(sew, present):
            for each in _FOR_WIDTHS:
                if row.takes_width(sew, [*present, *apply_features([each])]):
                    raise self.lacks(each)
        raise self.error(f"has no form for {type} on RV{self.graph.width}")

    def emit(self, mnemonic: str, type: Type, operands: list[Node | int], result: Type) -> Node:
        """With this call's mask, length, policy and rounding."""
        opcode = vector_opcode(mnemonic)
        passthru = None if opcode.reads_result else self.passthru()
        if opcode.walk is VectorWalk.SLIDE_UP:  # Whatever the policy, it skips the first elements.
            passthru = self.vector(self.roles["old"])
        is_strict = "fflags" in opcode.row.writes and self.lowerer.function.has_attribute(
            "strictfp"
        )
        return self.vectors.emit(
            mnemonic,
            type,
            operands,
            length=self.length(),
            mask=self.mask(),
            passthru=passthru,
            policy=self.policy(),
            rounding=self._rounding(opcode),
            result=result if opcode.result is not None and opcode.result.is_vector else None,
            marks=Mark.VOLATILE if is_strict else 0,
        )

    def _rounding(self, opcode: VectorOpcode) -> int:
        if "rounding" not in self.roles:
            return ANY_ROUNDING
        return self.number(self.roles["rounding"], "a rounding mode", _ROUNDINGS[opcode.rounds_by])
