"""Instructions to bytes, under one set of extensions."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.aliases import Alias, aliases_of
from imugi.assembler.compressed import compressions
from imugi.assembler.expressions import parse_bounded, parse_expression
from imugi.assembler.forms import OPCODES, Form, declared_forms, raw_forms, undeclared_forms
from imugi.assembler.operands import REGISTERS, Kind, control_registers
from imugi.assembler.relocations import NEVER_RELAXED, OPERATORS, R
from imugi.assembler.sections import Expression, Jump
from imugi.assembler.unit import Unit
from imugi.assembler.words import split_head, split_operands
from imugi.isa import encoding as e
from imugi.isa.encoding import Field
from imugi.isa.instructions import ROUNDING_MODES, InstructionSet
from imugi.machine.constants import constant_sequence
from imugi.support.bits import mask, to_signed
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_NO_VALUE: Final = Expression(0)
_NO_SHORT_FORM: Final = "none"
_HIGH_LABEL: Final = "000"  # A numbered label that nobody writes.


def check_fit(value: int, field: Field) -> None:
    if not field.fits(value):
        step = f"a multiple of {field.step} " if field.step > 1 else ""
        raise InputError(f"{value} must be {step}from {field.lowest} to {field.highest}")


def _fence_set(text: str) -> int:
    if text != "0" and text != "".join([each for each in "iorw" if each in text]):
        raise InputError("a fence's operand is letters of 'iorw', in that order")
    return sum([8 >> at for at, letter in enumerate("iorw") if letter in text])


@final
class Encoder:
    def __init__(self, unit: Unit, isa: InstructionSet, extensions: list[str]) -> None:
        self.unit = unit
        self.isa = isa
        self.extensions = extensions
        self.relaxes = False
        self.is_pic = False
        self.compresses = "c" in extensions or "zca" in extensions
        self.known: dict[str, bytes] = {}  # Statements that always give the same bytes.
        self._register_count = 16 if "e" in extensions else 32
        self._compressions = compressions(unit.width) if self.compresses else {}
        self._choices: dict[str, tuple[list[Form], list[Alias]]] = {}

    def statement(self, text: str, mnemonic: str, rest: str) -> None:
        unit = self.unit
        fragment = unit.fragment
        start = len(fragment.data)
        uses = unit.context_uses
        self._instruction(mnemonic.lower(), split_operands(rest), "")
        if unit.context_uses == uses and unit.fragment is fragment:
            self.known[text] = bytes(fragment.data[start:])

    def raw(self, text: str) -> None:
        """`.insn`: a format and its fields, or the whole instruction as a number."""
        name, rest = split_head(text)
        forms = raw_forms(name)
        if forms:
            if not self._encode_any(forms, split_operands(rest), _NO_SHORT_FORM):
                raise InputError(f"expected '{forms[0].shape.syntax}'")
            return
        numbers = [parse_bounded(self.unit, each, mask(63)) for each in split_operands(text)]
        word = numbers[-1] if numbers else 0
        size = 2 if word & 3 != 3 else 4 if word & 0x1C != 0x1C else 8 if word & 0x20 else 6
        if not numbers or numbers[:-1] not in ([], [size]) or word >> 8 * size:
            raise InputError("the instruction's length does not agree with its lowest bits")
        self.unit.emit_number(word, size)

    def _choices_for(self, mnemonic: str) -> tuple[list[Form], list[Alias]]:
        if mnemonic not in self._choices:
            declaration = self.isa.declarations.get(mnemonic)
            forms = [] if declaration is None else declared_forms(declaration)
            self._choices[mnemonic] = (
                forms or undeclared_forms(mnemonic, self.extensions),
                aliases_of(mnemonic, self.unit.width),
            )
        return self._choices[mnemonic]

    def _instruction(self, mnemonic: str, operands: list[str], short_name: str) -> None:
        """`short_name` is the compressed instruction that it must become, if any."""
        forms, aliases = self._choices_for(mnemonic)
        if self._encode_any(forms, operands, short_name) or self._special(mnemonic, operands):
            return
        usable = [each for each in aliases if self._choices_for(each.steps[0][0])[0]]
        for alias in usable:
            texts = alias.shape.match(operands)
            if texts is not None:
                self._expand(alias, texts)
                return
        syntaxes = [each.shape.syntax for each in forms] + [each.shape.syntax for each in usable]
        if syntaxes:
            raise InputError(f"wrong operands: expected '{syntaxes[0]}'")
        hint = did_you_mean(mnemonic, list(self.isa.declarations))
        raise InputError(f"'{mnemonic}' is no instruction of the enabled extensions{hint}")

    def _expand(self, alias: Alias, texts: list[str]) -> None:
        if alias.needs_label:
            self.unit.define_numbered_label(_HIGH_LABEL)
            texts.append(_HIGH_LABEL + "b")
        name = alias.shape.mnemonic
        for mnemonic, formats in alias.steps:
            operands = [each.format(*texts) for each in formats]
            self._instruction(mnemonic, operands, name if name.startswith("c.") else "")

    def _special(self, mnemonic: str, operands: list[str]) -> bool:
        """The pseudo-instructions that no fixed text can stand for."""
        count = len(operands)
        if mnemonic == "call" and 1 <= count <= 2:
            link = self._integer_register(operands[0]) if count == 2 else REGISTERS["ra"]
            self._far_jump(operands[-1], link, link)
        elif mnemonic == "tail" and count == 1:
            self._far_jump(operands[0], 0, REGISTERS["t1"])
        elif mnemonic == "jump" and count == 2:
            self._far_jump(operands[0], 0, self._integer_register(operands[1]))
        elif mnemonic == "li" and count == 2:
            self._load_immediate(operands[0], operands[1])
        elif mnemonic == "la" and count == 2:
            is_number = parse_expression(self.unit, operands[1]).is_constant
            self._instruction("li" if is_number else "lga" if self.is_pic else "lla", operands, "")
        elif mnemonic == "add" and count == 4 and operands[3].startswith("%tprel_add"):
            self._relocate(R.TPREL_ADD, parse_expression(self.unit, operands[3][10:]))
            self._instruction(mnemonic, operands[:3], _NO_SHORT_FORM)
        else:
            return False
        return True

    def _far_jump(self, target: str, link: int, scratch: int) -> None:
        self._relocate(R.CALL_PLT, parse_expression(self.unit, target))
        self.unit.emit_number(e.AUIPC | e.RD.encode(scratch), 4)
        self.unit.emit_number(e.JALR | e.RD.encode(link) | e.RS1.encode(scratch), 4)

    def _load_immediate(self, register: str, text: str) -> None:
        width = self.unit.width
        value = None if text.startswith("%") else parse_expression(self.unit, text)
        if value is None or not value.is_constant:
            self._instruction("addi", [register, "zero", text], "")
            return
        if not -(1 << width - 1) <= value.number <= mask(width):
            raise InputError(f"{value.number} does not fit in {width} bits")
        source = "zero"
        has_single_bit = "bseti" in self.isa.declarations
        for name, number in constant_sequence(
            to_signed(value.number, width), width, has_single_bit
        ):
            sources = [] if name == "lui" else [source]
            self._instruction(name, [register, *sources, str(number)], "")
            source = register

    def _relocate(self, relocation: int, value: Expression) -> None:
        unit = self.unit
        unit.fixup(value).relocation = relocation
        unit.context_uses += 1
        if self.relaxes and relocation not in NEVER_RELAXED:
            unit.fixup(_NO_VALUE).relocation = R.RELAX
            unit.section.epoch += 1

    def _integer_register(self, text: str) -> int:
        number = REGISTERS.get(text, 32)
        if number >= self._register_count:
            raise InputError(f"'{text}' is no integer register of this target")
        return number

    def _encode_any(self, forms: list[Form], operands: list[str], short_name: str) -> bool:
        for form in forms:
            texts = form.shape.match(operands)
            if texts is not None:
                self._encode(form, texts, short_name)
                return True
        return False

    def _encode(self, form: Form, texts: list[str], short_name: str) -> None:
        unit = self.unit
        shape = form.shape
        word = form.bits
        values: list[int] = []
        target: Expression | None = None
        fixups = len(unit.fragment.fixups)
        for index, field in enumerate(form.fields):
            text = texts[index]
            kind = shape.kinds[index]
            if kind == Kind.INTEGER:
                value = self._integer_register(text)
            elif kind <= Kind.REGISTER:
                value = REGISTERS[text] & 31
            elif shape.names[index] == "label":
                label = parse_expression(unit, text)
                target = None if label.is_constant else label
                value = label.number if target is None else 0
            else:
                value = self._number(shape.names[index], text, field)
            check_fit(value, field)
            values.append(value)
            word |= field.encode(value)
        is_complete = len(unit.fragment.fixups) == fixups
        short = self._shorten(shape.mnemonic, values, short_name) if is_complete else -1
        if short < 0 and short_name.startswith("c."):
            cause = "cannot take these operands" if self.compresses else "needs the C extension"
            raise InputError(f"'{short_name}' {cause}")
        if target is not None:
            jump = Jump(target, word, max(short, 0))
            jump.is_conditional = e.B_OFFSET in form.fields
            jump.can_invert = word & 0x7F == e.BRANCH and e.ROUNDING.decode(word) not in (2, 3)
            unit.end_fragment(jump)
        elif short >= 0:
            unit.emit_number(short, 2)
        else:
            unit.emit_number(word, 4)

    def _shorten(self, mnemonic: str, values: list[int], short_name: str) -> int:
        for compression in self._compressions.get(mnemonic, []):
            if not short_name or short_name == compression.name:
                short = compression.encode(values)
                if short >= 0:
                    return short
        return -1

    def _number(self, name: str, text: str, field: Field) -> int:
        """An operand's value; or 0, with a fixup."""
        if name == "rm":
            if text not in ROUNDING_MODES:
                raise InputError(f"'{text}' is no rounding mode")
            return ROUNDING_MODES[text]
        if name == "pred" or name == "succ":
            return _fence_set(text)
        if name == "csr" and text in control_registers():
            return control_registers()[text]
        if name == "opcode" and text in OPCODES:
            return OPCODES[text]
        if text.startswith("%"):
            return self._part_of_address(text, field)
        value = parse_expression(self.unit, text)
        if value.is_constant:
            return to_signed(value.number, self.unit.width if value.number >> 32 == 0 else 64)
        self.unit.fixup(value).field = field
        return 0

    def _part_of_address(self, text: str, field: Field) -> int:
        operator, bracket, rest = text[1:].partition("(")
        relocation = 0
        for place, number in OPERATORS.get(operator.strip(), {}).items():
            if place.pieces == field.pieces:
                relocation = number
        if not relocation:
            raise InputError(f"this instruction cannot take '%{operator}'")
        value = parse_expression(self.unit, bracket + rest)
        if value.is_constant and operator == "hi":
            return value.number + 0x800 >> 12 & mask(20)
        if value.is_constant and operator == "lo":
            return to_signed(value.number, 12)
        self._relocate(relocation, value)
        return 0
