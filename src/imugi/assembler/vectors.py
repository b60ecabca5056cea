"""Vector instructions and their pseudo-instructions: from text to words, and back."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from imugi.assembler.complaints import out_of_range
from imugi.assembler.expressions import parse_expression
from imugi.assembler.operands import REGISTERS
from imugi.assembler.unit import Unit
from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT
from imugi.isa.standard.v import decode_vector, vector_instructions
from imugi.isa.standard.v.model import (
    ELEMENT_WIDTHS,
    GROUP_EIGHTHS,
    GroupOverlap,
    MaskUse,
    OperandLayout,
    VectorInstruction,
    VectorOperand,
)
from imugi.support.bits import to_signed
from imugi.support.errors import InputError

_MASK = "v0.t"
_ENDINGS: dict[MaskUse, list[tuple[str, ...]]] = {
    MaskUse.NEVER: [()],
    MaskUse.OPTIONAL: [(), (_MASK,)],
    MaskUse.OPERAND: [("v0",)],
}
_VECTORS = {f"v{number}": number for number in range(32)}
_GROUPS = {f"m{n // 8}" if n >= 8 else f"mf{8 // n}": code for code, n in GROUP_EIGHTHS.items()}
# The parts of a type in their order, each with its bits. All but the first may be left out.
_TYPE_PARTS = [
    {f"e{width}": code << 3 for code, width in enumerate(ELEMENT_WIDTHS)},
    _GROUPS,
    {"tu": 0, "ta": 0x40},
    {"mu": 0, "ma": 0x80},
]
# What each pseudo-instruction stands for. A digit is one of its operands, and a mask is passed on.
_PRINTED = {
    "vneg.v": "vrsub.vx 0 1 zero",
    "vnot.v": "vxor.vi 0 1 -1",
    "vwcvt.x.x.v": "vwadd.vx 0 1 zero",
    "vwcvtu.x.x.v": "vwaddu.vx 0 1 zero",
    "vncvt.x.x.w": "vnsrl.wx 0 1 zero",
    "vfneg.v": "vfsgnjn.vv 0 1 1",
    "vfabs.v": "vfsgnjx.vv 0 1 1",
    "vmmv.m": "vmand.mm 0 1 1",
    "vmnot.m": "vmnand.mm 0 1 1",
    "vmclr.m": "vmxor.mm 0 0 0",
    "vmset.m": "vmxnor.mm 0 0 0",
    **{f"vl{count}r.v": f"vl{count}re8.v 0 1" for count in (1, 2, 4, 8)},
}
_PSEUDOS = {
    **_PRINTED,
    **{f"vm{kind}.vv": f"vm{kind.replace('g', 'l')}.vv 0 2 1" for kind in ("sgt", "sgtu", "fgt")},
    **{f"vm{kind}.vv": f"vm{kind.replace('g', 'l')}.vv 0 2 1" for kind in ("sge", "sgeu", "fge")},
    # The names that they had before version 1.0.
    **{f"v{way}e1.v": f"v{way}m.v 0 1" for way in "ls"},
    **{f"{name}sum.vs": f"{name}usum.vs 0 1 2" for name in ("vfred", "vfwred")},
    **{f"{name}not.mm": f"{name}n.mm 0 1 2" for name in ("vmand", "vmor")},
    "vpopc.m": "vcpop.m 0 1",
}
_SHOWN_AS = {text.split()[0]: (name, text.split()[1:]) for name, text in _PRINTED.items()}
_ONE_LESS = {"vmslt.vi": "vmsle.vi", "vmsltu.vi": "vmsleu.vi"}
_ONE_LESS |= {"vmsge.vi": "vmsgt.vi", "vmsgeu.vi": "vmsgtu.vi"}


class VectorEncoder:
    def __init__(
        self, unit: Unit, extensions: Collection[str], integer_register: Callable[[str], int]
    ) -> None:
        self._unit, self._extensions, self._integer_register = unit, extensions, integer_register
        self._table = vector_instructions(unit.width)

    def emit(self, mnemonic: str, texts: list[str]) -> bool:
        """False if there is no such instruction."""
        steps = self._steps(mnemonic, texts)
        if steps[0][0] not in self._table:
            if mnemonic in vector_instructions(64):
                raise InputError(f"'{mnemonic}' is only for RV64")
            return False
        extension = self._table[steps[0][0]].extension
        if not self._table[steps[0][0]].is_in(self._extensions):
            name = extension.capitalize()
            name = f"V extension or its subset {name}" if "Zve" in name else f"{name} extension"
            raise InputError(f"'{mnemonic}' needs the {name}, which is not enabled")
        for word in [self._encode(self._table[name], rest) for name, *rest in steps]:
            self._unit.emit_number(word, 4)
        return True

    def _steps(self, mnemonic: str, texts: list[str]) -> list[list[str]]:
        """The real instructions, each as its mnemonic and its operands."""
        mask = texts[-1:] if texts[-1:] == [_MASK] else []
        if mnemonic in _PSEUDOS:
            name, *words = _PSEUDOS[mnemonic].split()
            _expect(mnemonic, texts, len({each for each in words if each.isdigit()}), mask)
            return [[name, *[texts[int(e)] if e.isdigit() else e for e in words], *mask]]
        if mnemonic in _ONE_LESS:
            _expect(mnemonic, texts, 3, mask)
            result, source, number = texts[0], texts[1], self._number(texts[2])
            if not -15 <= number <= 16:
                raise InputError(f"{number} must be from -15 to 16")
            if number == 0 and "u" in mnemonic:  # Nothing is below it.
                return [
                    ["vmsne.vv" if "lt" in mnemonic else "vmseq.vv", result, *[source] * 2, *mask]
                ]
            return [[_ONE_LESS[mnemonic], result, source, str(number - 1), *mask]]
        if mnemonic in ("vmsge.vx", "vmsgeu.vx"):
            return _not_less(mnemonic, texts)
        return [[mnemonic, *texts]]

    def _encode(self, instruction: VectorInstruction, texts: list[str]) -> int:
        operands = instruction.operands
        if operands[-1].layout is OperandLayout.TYPE and len(texts) > 2:
            texts = [*texts[:2], ",".join(texts[2:])]
        mask = texts[len(operands) :]
        is_whole = len(texts) >= len(operands) and tuple(mask) in _ENDINGS[instruction.mask]
        values = [self._value(instruction, *pair) for pair in zip(operands, texts) if is_whole]
        numbers = [each for each in values if each is not None]
        if len(numbers) < len(operands):
            raise InputError(f"wrong operands: expected '{instruction}'")
        _check_registers(instruction, numbers, bool(mask))
        return instruction.encode(numbers, bool(mask))

    def _value(
        self, instruction: VectorInstruction, operand: VectorOperand, text: str
    ) -> int | None:
        if operand.is_vector:
            return _VECTORS.get(text)
        if _is_address(instruction, operand):
            found = re.fullmatch(r"0?\s*\(\s*(\w+)\s*\)", text)
            text = found[1] if found else ""
        if operand.name[0] == "r":
            return self._integer_register(text) if text in REGISTERS else None
        if operand.name[0] == "f":
            return REGISTERS[text] & 31 if REGISTERS.get(text, 0) >= FIRST_FLOAT else None
        if text in REGISTERS or text in _VECTORS or not text:
            return None
        is_spelled = operand.layout is OperandLayout.TYPE and re.match(r"e\d+$|.*,", text)
        number = _parse_type(text) if is_spelled else self._number(text)
        if not operand.field.fits(number):
            raise out_of_range(number, operand.field)
        return number

    def _number(self, text: str) -> int:
        value = parse_expression(self._unit, text)
        if not value.is_constant:
            raise InputError(f"'{text}' must be a number that is known here")
        return to_signed(value.number, self._unit.width if value.number >> 32 == 0 else 64)


def _expect(mnemonic: str, texts: list[str], count: int, mask: list[str]) -> None:
    if len(texts) - len(mask) != count:
        raise InputError(
            f"wrong operands: '{mnemonic}' takes {count}, not {len(texts) - len(mask)}"
        )


def _not_less(mnemonic: str, texts: list[str]) -> list[list[str]]:
    """`vmsge.vx vd, vs2, rs1`; then perhaps a mask, and after that a register for scratch."""
    if len(texts) not in (3, 4, 5) or texts[3:4] not in ([], [_MASK]):
        raise InputError(f"wrong operands: expected '{mnemonic} vd, vs2, rs1[, v0.t[, vt]]'")
    less, result, scratch = mnemonic.replace("ge", "lt"), texts[0], texts[-1]
    if len(texts) == 3:
        return [[less, *texts], ["vmnand.mm", result, result, result]]
    if len(texts) == 4 and result != "v0":
        return [[less, *texts], ["vmxor.mm", result, result, "v0"]]
    if scratch in (_MASK, "v0", result):
        raise InputError(f"'{mnemonic}' needs a last register for scratch, apart from v0 and vd")
    first = [less, scratch, *texts[1:3]]
    if result == "v0":
        return [first, ["vmandn.mm", result, result, scratch]]
    active, inactive = ["vmandn.mm", scratch, "v0", scratch], ["vmandn.mm", result, result, "v0"]
    return [first, active, inactive, ["vmor.mm", result, scratch, result]]


def _is_address(instruction: VectorInstruction, operand: VectorOperand) -> bool:
    return operand.name == "rs1" and (instruction.reads_memory or instruction.writes_memory)


def _check_registers(instruction: VectorInstruction, numbers: list[int], reads_mask: bool) -> None:
    """Refuses what is wrong whatever `vtype` will be."""
    if reads_mask and numbers[0] == 0 and not instruction.may_overwrite_mask:
        raise InputError("the result cannot be in v0, which holds the mask")
    for each, number in zip(instruction.operands, numbers):
        if each.layout is OperandLayout.WHOLE and number % instruction.fields:
            count = instruction.fields
            raise InputError(f"a group of {count} registers must start at a multiple of {count}")
        if each.is_vector and number == numbers[0]:
            rules = {instruction.overlap(each, sew, 8) for sew in ELEMENT_WIDTHS}
            if rules <= {GroupOverlap.HIGHEST, GroupOverlap.NOWHERE}:
                raise InputError(f"the result cannot be in v{number}, which holds a source")


def _parse_type(text: str) -> int:
    words, bits = text.split(","), 0
    for part in _TYPE_PARTS if words[0] in _TYPE_PARTS[0] else []:
        if words and words[0] in part:
            bits |= part[words.pop(0)]
    if words:
        raise InputError(f"'{words[0]}' does not belong there in a type such as e32, m1, ta, ma")
    return bits


def _spell_type(value: int) -> str:
    """Empty if it is reserved."""
    words = [
        word
        for part, field in zip(_TYPE_PARTS, (0x38, 7, 0x40, 0x80))
        for word, bits in part.items()
        if value & field == bits
    ]
    return ", ".join(words) if len(words) == len(_TYPE_PARTS) and value < 0x100 else ""


def vector_text(
    word: int, xlen: int, extensions: Collection[str], uses_aliases: bool, is_hexadecimal: bool
) -> str:
    """As `Disassembler.text`."""
    instruction = decode_vector(word, xlen)
    if instruction is None or not instruction.is_in(extensions):
        return ""
    texts = []
    for operand, value in zip(instruction.operands, instruction.decode(word)):
        number = hex(value) if is_hexadecimal else str(value)
        if operand.layout is OperandLayout.WHOLE and value % instruction.fields:
            return ""
        if operand.name[0] == "r" and value >= 16 and "e" in extensions:
            return ""
        if operand.name[0] in "rf":
            name = ABI_NAMES[value + FIRST_FLOAT * (operand.name[0] == "f")]
            texts.append(f"({name})" if _is_address(instruction, operand) else name)
        elif operand.layout is OperandLayout.TYPE:
            texts.append(_spell_type(value) or number)
        else:
            texts.append(f"v{value}" if operand.is_vector else number)
    mnemonic = instruction.mnemonic
    if uses_aliases and mnemonic in _SHOWN_AS:
        alias, words = _SHOWN_AS[mnemonic]
        wanted = [texts[int(each)] if each.isdigit() else each for each in words]
        if wanted == [text.replace("0x", "") for text in texts]:
            mnemonic, texts = alias, texts[: len({each for each in words if each.isdigit()})]
    texts += [_MASK] * instruction.is_masked(word) + ["v0"] * (instruction.mask is MaskUse.OPERAND)
    return f"{mnemonic}\t{', '.join(texts)}"
