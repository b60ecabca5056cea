"""The primitives that IR needs beyond integer arithmetic, on plain numbers."""

from __future__ import annotations

from imugi.analysis.fold.floats import fold_float, fold_float_intrinsic
from imugi.ir.constants import ConstantFloat, ConstantInt, const_float, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.types import Type
from imugi.ir.value import Value
from imugi.prove.interpret.values import Scalar, Unmodelled
from imugi.support.bits import mask
from imugi.support.operations import Algebra, Truth, Word


class Words(Algebra):
    """The prover's subclass supplies the same on Z3 terms."""

    def part(self, word: Word, low: int, width: int) -> Word:
        return word >> low & mask(width)

    def join(self, words: list[Word], width: int) -> Word:
        """The first is the lowest, and each has `width` bits."""
        return sum(word << index * width for index, word in enumerate(words))

    def any(self, truths: list[Truth]) -> Truth:
        return any(truths)

    def all(self, truths: list[Truth]) -> Truth:
        return all(truths)

    def float_operation(self, inst: Instruction, words: list[Word]) -> Scalar:
        """Arithmetic, a comparison or a conversion. The bits of a NaN are the caller's to pick."""
        source: Type = inst.operands[0].type.scalar
        make = const_float if source.is_float else const_int
        operands: list[Value] = [make(source, word) for word in words]
        if inst.is_call:
            result = fold_float_intrinsic(inst.intrinsic, operands, inst.type.scalar)
        else:
            result = fold_float(inst.opcode, inst.predicate, operands, inst.type.scalar)
        if result is None:
            raise Unmodelled(f"{inst.intrinsic or inst.opcode_name} of a NaN")
        if isinstance(result, ConstantInt):
            return Scalar(result.unsigned)
        return Scalar(result.bits) if isinstance(result, ConstantFloat) else Scalar(0, True)
