"""Whether packs are worth making, in cycles of the core. Where in doubt, the scalars are cheap."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import LoopInfo
from imugi.analysis.memory.effects import is_removable
from imugi.cores.model import Core
from imugi.ir.constants import ConstantInt, is_null
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1, Type
from imugi.ir.value import Value
from imugi.passes.vector.slp_vectorizer.packs import Pack, Packer, PackKind
from imugi.support.bits import fits_signed, log2

_LEAST_GAIN: Final = 2  # Cycles, besides an eighth of what the scalars take.
_LONGEST_IMMEDIATE: Final = 31  # Of the lengths that `vsetivli` can set.
_STEPS: Final = {"fcmp": 2, "abs": 2, "fshl": 6, "fshr": 6}  # The instructions that each may take.


@final
class Prices:
    def __init__(self, packer: Packer, core: Core) -> None:
        self._packer = packer
        self._core = core
        self._loops = LoopInfo.of(packer.place.function)  # A loop makes its constants only once.

    def beats(self, type: Type) -> int:
        """For how long an instruction on this vector keeps the unit."""
        packer = self._packer
        if type.element is I1:
            return 1
        # The group is chosen for the shortest registers that the target allows.
        registers = -(-packer.layout.size_in_bits(type) // packer.limits.least)
        group = 1 << (registers - 1).bit_length()
        width = self._core.vector.width
        return group * (max(packer.limits.least // width, 1) if width else 1)

    def access(self, type: Type, pointer: Value) -> int:
        """A vector access has no offset, so its address may take an instruction of its own."""
        has_offset = pointer.opcode == Op.GETELEMENTPTR and pointer.operands[-1].is_constant
        is_ready = not (has_offset or pointer.is_constant or pointer.opcode == Op.ALLOCA)
        return self.beats(type) + (0 if is_ready else 1)

    def reduction(self, type: Type) -> int:
        """With the moves into its first lane and out of it."""
        unit = self._core.vector
        return self.beats(type) + unit.reduction + unit.latency + 3

    def pays(self, roots: list[Pack], own_cost: int, replaced: list[Instruction]) -> bool:
        """`own_cost` is of the vector code that uses `roots`. `replaced` are sure to go."""
        packs = _reachable(roots)
        vector = own_cost + sum([self._of_pack(each) for each in packs])
        vector += 2 if roots[0].type.count > _LONGEST_IMMEDIATE else 1  # Setting the length.
        gone = _dying(packs, replaced)
        scalar = sum([self._of_scalar(each) for each in gone])
        place = self._packer.place
        if roots[0].kind == PackKind.CONSTANT and not self._loops.depth_of(place.block):
            scalar += sum([_steps_to_make(each) for each in set(roots[0].lanes)])
        scalar //= self._core.width
        return vector + _LEAST_GAIN + scalar // 8 <= scalar

    def _of_pack(self, pack: Pack) -> int:
        beats = self.beats(pack.type)
        first = pack.lanes[0]
        if pack.kind == PackKind.LOAD:
            return self.access(pack.type, first.operands[0])
        if pack.kind == PackKind.GATHER:
            return (beats + 1) * len(pack.lanes)
        if pack.kind == PackKind.CONSTANT and any([each is not first for each in pack.lanes]):
            return beats + 2  # It is loaded from a pool.
        if pack.kind != PackKind.OPERATION:
            return beats + self._of_scalar_operand(first)
        model = pack.members[0]
        source = pack.operands[0].type
        if model.opcode == Op.BITCAST:
            return 0
        if Is.CAST[model.opcode]:
            # Each change of width needs a new setting, and only an extension can more than double.
            steps = abs(log2(source.element.width) - log2(pack.type.element.width))
            steps = 1 if model.opcode in (Op.ZEXT, Op.SEXT) else max(steps, 1)
            return steps * (max(beats, self.beats(source)) + 1)
        if model.opcode == Op.FDIV:
            return self._core.vector.float_divide * len(pack.lanes)
        return max(beats, self.beats(source)) * _STEPS.get(model.intrinsic or model.opcode_name, 1)

    def _of_scalar_operand(self, value: Value) -> int:
        if is_null(value) or (isinstance(value, ConstantInt) and fits_signed(value.signed, 5)):
            return 0
        if value.type.is_int and value.type.width > self._packer.layout.pointer_width():
            return 6  # Its halves go through memory.
        return 1 if value.is_constant else 0

    def _of_scalar(self, scalar: Instruction) -> int:
        opcode = scalar.opcode
        if Is.INTEGER_CAST[opcode] or opcode == Op.BITCAST:
            return 0  # A load or a store mostly does it.
        if opcode == Op.FDIV:
            return self._core.latency("fdiv")
        return 1


def _steps_to_make(constant: Value) -> int:
    if isinstance(constant, ConstantInt) and not fits_signed(constant.signed, 12):
        return 2 if constant.signed & 0xFFF else 1
    return 0 if is_null(constant) else 1


def _reachable(roots: list[Pack]) -> list[Pack]:
    found = list(dict.fromkeys(roots))
    position = 0
    while position < len(found):
        found += [each for each in dict.fromkeys(found[position].operands) if each not in found]
        position += 1
    return found


def _dying(packs: list[Pack], replaced: list[Instruction]) -> list[Instruction]:
    """The scalars that nothing would use any more."""
    members = {each for pack in packs for each in pack.members}
    needed = {each for pack in packs if not pack.members for each in pack.lanes}
    lost_uses: dict[Instruction, int] = {}
    gone = replaced.copy()
    position = 0
    while position < len(gone):
        for operand in gone[position].operands:
            if isinstance(operand, Instruction) and operand in members and operand not in needed:
                lost_uses[operand] = lost_uses.get(operand, 0) + 1
                if lost_uses[operand] == operand.use_count and is_removable(operand):
                    gone.append(operand)
        position += 1
    return gone
