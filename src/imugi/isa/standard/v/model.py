"""What the table knows of a vector instruction.

A scalar instruction says by itself how wide its operands are. A vector instruction does not: that
is in `vtype`, which the last `vsetvli` set. It has SEW, the bits of an element, and LMUL, the
registers in a group. Each operand has its own width, EEW, which is a multiple of SEW or is fixed by
the mnemonic. All have the same number of elements, so an operand's group is LMUL * EEW / SEW.

With SEW = 16 and LMUL = 2, `vwadd.vv v4, v2, v6` reads 16-bit elements from v2-v3 and v6-v7, and
writes 32-bit ones to v4-v7. That overlaps a source, which is allowed because v6-v7 is the highest
part of the result: working upwards, no element is overwritten before it has been read.

Here LMUL is counted in eighths of a register, so that it is a whole number from 1 to 64.
"""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property

from imugi.isa.encoding import Field
from imugi.isa.signatures import float_effects
from imugi.support.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any

ELEMENT_WIDTHS = (8, 16, 32, 64)
GROUP_EIGHTHS = {0: 8, 1: 16, 2: 32, 3: 64, 5: 1, 6: 2, 7: 4}  # By the field of `vtype`.
UNMASKED = 1 << 25
# The operations that only vectors have. These round by `vxrm`, as if they had bits to spare.
FIXED_POINT = (
    "uadd_halved sadd_halved usub_halved ssub_halved smul_fraction lshr_rounded ashr_rounded"
).split()
_SATURATING = "uadd_sat sadd_sat usub_sat ssub_sat smul_fraction uclip sclip".split()
_ESTIMATES = {"reciprocal7": ("frm", "fflags"), "reciprocal_root7": ("", "fflags")}
_MARKS_TO_SPACES = {code: " " for code in range(128) if not f"_{chr(code)}".isidentifier()}


class OperandLayout(Enum):
    GROUP = auto()  # An element for each index below `vl`.
    MASK = auto()  # A bit for each index, in one register.
    FIRST = auto()  # Element 0 of one register, or its first group, whatever LMUL is.
    WHOLE = auto()  # As many registers as the instruction has `fields`.
    SCALAR = auto()  # An integer or float register that stands for every element.
    IMMEDIATE = auto()
    WORD = auto()  # All of an integer register: an address, a stride, a count or a position.
    TYPE = auto()  # A new `vtype`, as an immediate.


class VectorWalk(Enum):
    """How an instruction goes through its elements."""

    CONFIGURE = auto()
    EACH = auto()  # Element i of the result is the meaning, on element i of each source.
    SCAN = auto()  # The same, and `seen` counts the active bits of vs2 that are set below i.
    REDUCE = auto()  # The meaning folds each element of vs2 into vs1.
    COUNT = auto()
    FIND_FIRST = auto()
    TO_SCALAR = auto()
    FROM_SCALAR = auto()
    SLIDE_UP = auto()
    SLIDE_DOWN = auto()
    SLIDE_ONE_UP = auto()
    SLIDE_ONE_DOWN = auto()
    GATHER = auto()
    COMPRESS = auto()
    COPY_WHOLE = auto()
    ELEMENT_GROUPS = auto()  # As EACH, on `element_group` at once. `vl` is a multiple of that.
    UNIT_STRIDE = auto()  # From here on, loads and stores.
    FIRST_FAULT = auto()
    STRIDED = auto()
    INDEXED = auto()
    MASK_BYTES = auto()
    WHOLE_BYTES = auto()


class MaskUse(Enum):
    NEVER = auto()
    OPTIONAL = auto()  # With `v0.t`, only the elements whose bit is set are active.
    OPERAND = auto()  # v0 is a carry or a choice, and every element is active.


class GroupOverlap(Enum):
    """Where the result may share registers with a source."""

    ANYWHERE = auto()
    LOWEST = auto()  # The result is narrower, and is the lowest part of the source.
    HIGHEST = auto()  # The source is narrower, fills its registers, and is the highest part.
    NOWHERE = auto()


class VectorOperand:
    """Its elements have `bits` bits; or if that is 0, SEW * 2 ** `scale`."""

    def __init__(
        self,
        name: str,
        field: Field,
        layout: OperandLayout,
        scale: int = 0,
        bits: int = 0,
        is_float: bool = False,
        is_index: bool = False,
        is_bfloat: bool = False,
    ) -> None:
        self.name = name
        self.field = field
        self.layout = layout
        self.scale = scale
        self.bits = bits
        self.is_float = is_float
        self.is_index = is_index
        self.is_bfloat = is_bfloat

    def but(self, **changes: Any) -> VectorOperand:
        return VectorOperand(**vars(self) | changes)

    @property
    def is_vector(self) -> bool:
        return self.name[0] == "v"

    def width(self, sew: int) -> int:
        return 1 if self.layout is OperandLayout.MASK else self.bits or (sew << 3 + self.scale) >> 3

    def eighths(self, sew: int, lmul: int) -> int:
        """The size of one group of it."""
        return lmul * self.width(sew) // sew if self.layout is OperandLayout.GROUP else 8


class VectorInstruction:
    """`operands` are in the order of the syntax, without the mask.

    `does` is the meaning for one element. There `vs1` is also a scalar or an immediate in its
    place, `vd` is the old element, `v0` the mask's bit and `index` the element's number. It works
    at WIDTH, the bits of the widest operand. A narrower integer is extended with zeros unless
    `sext` is round it, and the result is cut to its own width. A conversion goes from the width of
    its operand to that of the result.
    """

    def __init__(
        self,
        mnemonic: str,
        bits: int,
        operands: list[VectorOperand],
        walk: VectorWalk,
        extension: str,
        does: str = "",
        mask: MaskUse = MaskUse.OPTIONAL,
        fields: int = 1,
        rounding: str = "",
        is_apart: bool = False,
        is_ordered: bool = False,
        may_share: str = "",
        widths: tuple[int, ...] = ELEMENT_WIDTHS,
        element_group: int = 1,
    ) -> None:
        self.mnemonic = mnemonic
        self.bits = bits
        self.operands = operands
        self.walk = walk
        self.extension = extension
        self.does = does
        self.mask = mask
        self.fields = fields  # Of a segment, each in a group of its own; or the whole registers.
        self.rounding = rounding  # `rtz` or `rod`, if it does not round by `frm`.
        self.is_apart = is_apart  # Its result overlaps no source, nor the mask.
        self.is_ordered = is_ordered  # Its sums or its accesses must go from the first element up.
        self.may_share = may_share  # The one source that `is_apart` is not about.
        self.widths = widths  # Any other SEW is reserved.
        self.element_group = element_group

    def without_sources(self, mnemonic: str) -> VectorInstruction:
        facts = self.walk, self.extension, self.does, self.mask
        return VectorInstruction(mnemonic, self.bits, self.operands[:1], *facts)

    @cached_property
    def fixed_mask(self) -> int:
        free = sum(each.field.mask for each in self.operands)
        return 0xFFFFFFFF ^ free ^ (UNMASKED if self.mask is MaskUse.OPTIONAL else 0)

    def encode(self, values: list[int], is_masked: bool = False) -> int:
        word = self.bits | (UNMASKED if self.mask is MaskUse.OPTIONAL and not is_masked else 0)
        return word | sum(each.field.encode(value) for each, value in zip(self.operands, values))

    def decode(self, word: int) -> list[int]:
        return [each.field.decode(word) for each in self.operands]

    def is_masked(self, word: int) -> bool:
        return self.mask is MaskUse.OPTIONAL and not word & UNMASKED

    def operand(self, *names: str) -> VectorOperand | None:
        return next((each for each in self.operands if each.name in names), None)

    # Effects.

    @cached_property
    def result(self) -> VectorOperand | None:
        return self.operand("vd", "rd", "fd")

    @cached_property
    def sources(self) -> list[VectorOperand]:
        """The vectors that it reads. The result is among them if the meaning adds to it."""
        return [
            each
            for each in self.operands
            if each.is_vector and (each is not self.result or "vd" in self.words)
        ]

    @cached_property
    def words(self) -> set[str]:
        """The names and operations in its meaning."""
        return set(self.does.translate(_MARKS_TO_SPACES).split())

    @property
    def reads_memory(self) -> bool:
        return self.walk.value >= VectorWalk.UNIT_STRIDE.value and not self.writes_memory

    @property
    def writes_memory(self) -> bool:
        return self.result is None

    @cached_property
    def _float_effects(self) -> set[str]:
        return {name for each in self.words for name in _ESTIMATES.get(each, float_effects(each))}

    @cached_property
    def reads(self) -> set[str]:
        """Among `vl`, `vtype`, `vxrm` and `frm`. With `vtype` come the parts that matter.

        Those are `sew`, and `ratio`, which is SEW / LMUL. A `vsetvli` that changes only the others
        is not needed. The policy matters wherever a result has a tail or inactive elements.
        """
        if self.walk in (VectorWalk.CONFIGURE, VectorWalk.WHOLE_BYTES):
            return set()
        if self.walk is VectorWalk.COPY_WHOLE:
            return {"vtype"}  # Any will do, if it is valid.
        layouts = [each.layout for each in self.operands if each.is_vector and not each.bits]
        facts = {
            "vtype": True,
            "vl": self.walk is not VectorWalk.TO_SCALAR,
            "sew": any(each is not OperandLayout.MASK for each in layouts),
            "ratio": self.walk not in (VectorWalk.TO_SCALAR, VectorWalk.FROM_SCALAR),
            "vxrm": not self.words.isdisjoint(FIXED_POINT),
            "frm": "frm" in self._float_effects and not self.rounding,
        }
        return {name for name, holds in facts.items() if holds}

    @cached_property
    def writes(self) -> set[str]:
        facts = {
            "vtype": self.walk is VectorWalk.CONFIGURE,
            "vl": self.walk in (VectorWalk.CONFIGURE, VectorWalk.FIRST_FAULT),
            "vxsat": not self.words.isdisjoint(_SATURATING),
            "fflags": "fflags" in self._float_effects,
        }
        return {name for name, holds in facts.items() if holds}

    # What is allowed.

    def is_in(self, extensions: Collection[str]) -> bool:
        """Does a processor with these extensions have it at all?"""
        is_included = self.extension == "zvknha" and "zvknhb" in extensions
        return is_included or self.extension in extensions

    def takes_width(self, sew: int, extensions: Collection[str]) -> bool:
        """Does a processor with these extensions have it at this SEW?"""
        only_converts = self.does in ("fpext(vs2)", "fptrunc(vs2)") and not self.rounding
        floats = {16: "zvfhmin" if only_converts else "zvfh", 32: "zve32f", 64: "zve64d"}
        integers = {8: "zve32x", 16: "zve32x", 32: "zve32x", 64: "zve64x"}
        needed = [integers[sew]]
        for each in self.operands:
            if each.layout in (OperandLayout.GROUP, OperandLayout.FIRST, OperandLayout.SCALAR):
                by_width = floats if each.is_float and not each.is_bfloat else integers
                needed.append(by_width.get(each.width(sew), ""))
        if sew == 64 and self.words & {"mulhs", "mulhu", "mulhsu", "smul_fraction"}:
            needed.append("v")
        if sew == 64 and self.extension == "zvknha":
            needed.append("zvknhb")
        return (
            sew in self.widths and self.is_in(extensions) and all(e in extensions for e in needed)
        )

    def registers(self, operand: VectorOperand, sew: int, lmul: int) -> int:
        """How many it covers, with all the fields of a segment."""
        return max(operand.eighths(sew, lmul) // 8, 1) * (1 if operand.is_index else self.fields)

    def alignment(self, operand: VectorOperand, sew: int, lmul: int) -> int:
        """Its first register is a multiple of this."""
        is_whole = operand.layout is OperandLayout.WHOLE
        return self.fields if is_whole else max(operand.eighths(sew, lmul) // 8, 1)

    def overlap(self, source: VectorOperand, sew: int, lmul: int) -> GroupOverlap:
        result = self.result
        if result is None or source is result or not result.is_vector:
            return GroupOverlap.ANYWHERE
        if self.is_apart and source.name != self.may_share:
            return GroupOverlap.NOWHERE
        if result.layout is OperandLayout.FIRST or result.width(sew) == source.width(sew):
            return GroupOverlap.ANYWHERE
        if result.width(sew) < source.width(sew):
            return GroupOverlap.LOWEST
        return GroupOverlap.HIGHEST if source.eighths(sew, lmul) >= 8 else GroupOverlap.NOWHERE

    @property
    def may_overwrite_mask(self) -> bool:
        """May its result be in v0 while it reads that?"""
        is_group = self.result is not None and self.result.layout is OperandLayout.GROUP
        return not (is_group or self.is_apart)

    def allows(self, word: int, sew: int, lmul: int) -> bool:
        """Do the registers of this word make proper groups, which overlap only as they may?"""
        spans = {}
        for each, first in zip(self.operands, self.decode(word)):
            if each.is_vector:
                count = self.registers(each, sew, lmul)
                if not each.eighths(sew, lmul) or count > 8 or first + count > 32:
                    return False
                if first % self.alignment(each, sew, lmul):
                    return False
                spans[each] = (first, first + count)
        if self.result not in spans:
            return True
        start, end = spans[self.result]
        if not (start or word & UNMASKED or self.may_overwrite_mask):
            return False
        for each, (first, last) in spans.items():
            rule = self.overlap(each, sew, lmul)
            if first < end and start < last and rule is not GroupOverlap.ANYWHERE:
                if rule is not (GroupOverlap.LOWEST if first == start else GroupOverlap.HIGHEST):
                    return False
                if first != start and last != end:
                    return False
        return True

    def reads_at_two_widths(self, word: int, sew: int, lmul: int) -> bool:
        """That is reserved too. Compilers have long emitted it, so `allows` lets it pass."""
        widths = {} if word & UNMASKED else {0: 1}
        for each in self.sources:
            first = each.field.decode(word)
            for register in range(first, first + self.registers(each, sew, lmul)):
                if widths.setdefault(register, each.width(sew)) != each.width(sew):
                    return True
        return False

    def writes_at_other_width(self, word: int, sew: int, lmul: int) -> bool:
        """Does its result overlap a source of another width? That makes it agnostic."""
        result = self.result
        if result is None or not result.is_vector:
            return False
        read = [] if word & UNMASKED else [(0, 1, 1)]
        for each in self.sources:
            read.append((each.field.decode(word), self.registers(each, sew, lmul), each.width(sew)))
        start = result.field.decode(word)
        end, own = start + self.registers(result, sew, lmul), result.width(sew)
        return any(at < end and start < at + count and width != own for at, count, width in read)

    def __repr__(self) -> str:
        is_access = self.reads_memory or self.writes_memory
        names = ["(rs1)" if is_access and e.name == "rs1" else e.name for e in self.operands]
        mask = {MaskUse.NEVER: "", MaskUse.OPTIONAL: "[, v0.t]", MaskUse.OPERAND: ", v0"}
        return f"{self.mnemonic} {', '.join(names)}{mask[self.mask]}"
