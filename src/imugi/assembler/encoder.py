"""Instructions to bytes, under one set of extensions. Their encodings all come from `isa/`."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.aliases import Alias, aliases_of
from imugi.assembler.complaints import misfit, unknown_instruction
from imugi.assembler.expressions import parse_bounded, parse_expression
from imugi.assembler.forms import OPCODES, WrittenForm, declared_forms, raw_forms
from imugi.assembler.operands import REGISTERS, SyntaxKind
from imugi.assembler.relocations import NEVER_RELAXED, OPERATORS, R
from imugi.assembler.sections import AsmExpression, Jump
from imugi.assembler.unit import Unit
from imugi.assembler.words import split_head, split_operands
from imugi.isa import encoding as e
from imugi.isa.compression import Compression, Compressor, long_forms
from imugi.isa.decoder import instruction_size
from imugi.isa.encoding import Field
from imugi.isa.operands import Operand, OperandKind
from imugi.isa.spelling import listed_size, parse_operand
from imugi.isa.table import InstructionSet
from imugi.machine.constants import constant_sequence
from imugi.support.bits import mask, to_signed
from imugi.support.errors import InputError

_NO_VALUE: Final = AsmExpression(0)
_HIGH_LABEL: Final = "000"  # A numbered label that nobody writes.
# The fields of labels that relocations can fill in.
_BRANCHES: Final = [e.B_OFFSET.pieces, e.SHORT_B_OFFSET.pieces]
_JUMPS: Final = [e.J_OFFSET.pieces, e.SHORT_J_OFFSET.pieces]


@final
class Encoder:
    def __init__(
        self, unit: Unit, isa: InstructionSet, extensions: list[str], is_exact: bool
    ) -> None:
        self.unit = unit
        self.isa = isa
        self.extensions = extensions
        self.is_exact = is_exact  # Each instruction stays as it is written, short or long.
        self.relaxes = False
        self.is_pic = False
        self.compresses = "zca" in extensions
        self.known: dict[str, bytes] = {}  # Statements that always give the same bytes.
        self._register_count = 16 if "e" in extensions else 32
        self._compressor: Compressor | None = None
        self._forms: dict[str, list[WrittenForm]] = {}
        self._aliases: dict[str, list[Alias]] = {}

    def statement(self, text: str, mnemonic: str, rest: str) -> None:
        unit = self.unit
        fragment = unit.fragment
        start = len(fragment.data)
        uses = unit.context_uses
        self._instruction(mnemonic.lower(), split_operands(rest), True)
        if unit.context_uses == uses and unit.fragment is fragment:
            self.known[text] = bytes(fragment.data[start:])

    def raw(self, text: str) -> None:
        """`.insn`: a format and its fields, or the whole instruction as a number."""
        name, rest = split_head(text)
        forms = raw_forms(name)
        if forms:
            if not self._encode_any(forms, split_operands(rest), False):
                raise InputError(f"expected '{forms[0].shape.syntax}'")
            return
        numbers = [parse_bounded(self.unit, each, mask(64)) for each in split_operands(text)]
        word = numbers[-1] if numbers else 0
        size = instruction_size(word)
        if not numbers or numbers[:-1] not in ([], [size]) or word >> 8 * size:
            raise InputError("the instruction's length does not agree with its lowest bits")
        self.unit.emit_number(word, size)

    def _forms_of(self, mnemonic: str) -> list[WrittenForm]:
        forms = self._forms.get(mnemonic)
        if forms is None:
            forms = [form for each in self.isa.overloads(mnemonic) for form in declared_forms(each)]
            self._forms[mnemonic] = forms
        return forms

    def _aliases_of(self, mnemonic: str) -> list[Alias]:
        aliases = self._aliases.get(mnemonic)
        if aliases is None:
            aliases = self._aliases[mnemonic] = [
                alias
                for alias in aliases_of(mnemonic, self.unit.width)
                if all([self._forms_of(name) for name, _ in alias.steps])
            ]
        return aliases

    def _instruction(self, mnemonic: str, operands: list[str], may_shorten: bool) -> None:
        forms = self._forms_of(mnemonic)
        if self._encode_any(forms, operands, may_shorten) or self._special(mnemonic, operands):
            return
        aliases = self._aliases_of(mnemonic)
        for alias in aliases:
            texts = alias.shape.match(operands)
            if texts is not None:
                self._expand(alias, texts)
                return
        syntaxes = [each.shape.syntax for each in forms] + [each.shape.syntax for each in aliases]
        if syntaxes:
            raise InputError(f"wrong operands: expected '{syntaxes[0]}'")
        if mnemonic.startswith("v"):
            from imugi.assembler.vectors import VectorEncoder

            vectors = VectorEncoder(self.unit, self.extensions, self._integer_register)
            if vectors.emit(mnemonic, operands):
                return
        raise unknown_instruction(mnemonic, self.isa, self.unit.width, self.extensions)

    def _expand(self, alias: Alias, texts: list[str]) -> None:
        if alias.needs_label:
            self.unit.define_numbered_label(_HIGH_LABEL)
            texts.append(_HIGH_LABEL + "b")
        for mnemonic, formats in alias.steps:
            self._instruction(mnemonic, [each.format(*texts) for each in formats], True)

    def _special(self, mnemonic: str, operands: list[str]) -> bool:
        """The pseudo-instructions that no fixed text can stand for."""
        count = len(operands)
        last = operands[-1] if operands else ""
        if mnemonic == "call" and 1 <= count <= 2:
            link = self._integer_register(operands[0]) if count == 2 else REGISTERS["ra"]
            self._far_jump(last, link, link)
        elif mnemonic == "tail" and count == 1:
            # A jump through t2 needs no landing pad.
            self._far_jump(last, 0, REGISTERS["t2" if "zicfilp" in self.extensions else "t1"])
        elif mnemonic == "jump" and count == 2:
            self._far_jump(operands[0], 0, self._integer_register(last))
        elif mnemonic == "li" and count == 2:
            self._load_immediate(operands[0], last)
        elif mnemonic == "la" and count == 2:
            is_number = parse_expression(self.unit, last).is_constant
            self._instruction(
                "li" if is_number else "lga" if self.is_pic else "lla", operands, True
            )
        elif mnemonic == "add" and count == 4 and last.startswith("%tprel_add"):
            self._relocate(R.TPREL_ADD, parse_expression(self.unit, last[10:]))
            self._instruction(mnemonic, operands[:3], False)
        elif mnemonic == "jalr" and count == 3 and last.startswith("%tlsdesc_call"):
            self._relocate(R.TLSDESC_CALL, parse_expression(self.unit, last[13:]))
            self._instruction(mnemonic, operands[:2], False)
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
            self._instruction("addi", [register, "zero", text], True)
            return
        number = to_signed(value.number, 64) if value.number >> 64 == 0 else value.number
        if not -(1 << width - 1) <= number <= mask(width):
            raise InputError(f"{value.number} does not fit in {width} bits")
        source = "zero"
        has_single_bit = "bseti" in self.isa.declarations
        for name, part in constant_sequence(to_signed(number, width), width, has_single_bit):
            sources = [] if name == "lui" else [source]
            self._instruction(name, [register, *sources, str(part)], True)
            source = register

    def _relocate(self, relocation: int, value: AsmExpression) -> None:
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

    def _encode_any(self, forms: list[WrittenForm], operands: list[str], may_shorten: bool) -> bool:
        for form in forms:
            texts = form.shape.match(operands)
            if texts is not None:
                self._encode(form, texts, may_shorten)
                return True
        return False

    def _encode(self, form: WrittenForm, texts: list[str], may_shorten: bool) -> None:
        unit = self.unit
        fixups = unit.fragment.fixups
        word = form.bits
        values: list[int] = []
        target: AsmExpression | None = None
        is_conditional = False
        is_complete = True
        for index, operand in enumerate(form.operands):
            text = texts[index]
            if form.shifts[index] >= 0:
                values.append(self._integer_register(text))
                word |= values[-1] << form.shifts[index]
                continue
            kind = form.shape.kinds[index]
            field = operand.field
            assert field is not None
            waiting = len(fixups)
            if kind == SyntaxKind.INTEGER:
                value = self._integer_register(text)
            elif kind == SyntaxKind.FLOAT or kind == SyntaxKind.REGISTER:
                value = REGISTERS[text] & 31
            elif operand.kind == OperandKind.LABEL:
                label = parse_expression(unit, text)
                value = label.number if label.is_constant else 0
                is_conditional = field.pieces in _BRANCHES
                if not label.is_constant and (is_conditional or field.pieces in _JUMPS):
                    target = label
                elif not label.is_constant:
                    unit.fixup(parse_expression(unit, f"({text}) - .")).field = field
            else:
                value = self._number(operand, text, field)
            if operand.kind == OperandKind.STACK_ADJUSTMENT and len(fixups) == waiting:
                value = self._stack_adjustment(value, values[0], field)
            values.append(value)
            if len(fixups) != waiting:
                is_complete = False
            elif operand.fits(value):
                word |= field.encode(value)
            else:
                raise misfit(operand, text, value)
        declaration = form.declaration
        if declaration is not None and declaration.requires and not declaration.takes(values):
            raise InputError(f"'{declaration}' needs {declaration.requires}")
        short = word if form.size == 2 else -1
        if may_shorten and is_complete and form.size == 4 and self.compresses and not self.is_exact:
            short = self._shortened(form.shape.mnemonic, values)
        if target is not None:
            jump = Jump(target, word if form.size == 4 else self._long(form, word), max(short, 0))
            jump.is_conditional = is_conditional
            is_standard = jump.word & 0x7F == e.BRANCH and e.FUNCT3.decode(jump.word) not in (2, 3)
            jump.can_invert = is_standard and not self.is_exact
            unit.end_fragment(jump)
        elif short >= 0:
            unit.emit_number(short, 2)
        else:
            unit.emit_number(word, 4)

    def _shortened(self, mnemonic: str, values: list[int]) -> int:
        if self._compressor is None:
            self._compressor = Compressor(self.isa)
        return self._compressor.shorten(mnemonic, values)

    def _long(self, form: WrittenForm, word: int) -> int:
        """What a short jump becomes if it cannot reach; 0 if it must stay."""
        short = form.declaration
        if short is None or not short.stands_for or self.is_exact:
            return 0
        way = Compression(short, long_forms(short)[0])
        return self.isa.overloads(way.mnemonic)[0].encode(way.lengthen(word))

    def _stack_adjustment(self, total: int, rlist: int, field: Field) -> int:
        least = listed_size(rlist, self.unit.width)
        if not field.fits(total - least):
            most = least + field.highest
            raise InputError(f"this list needs a multiple of 16 bytes from {least} to {most}")
        return total - least

    def _number(self, operand: Operand, text: str, field: Field) -> int:
        """An operand's value; or 0, with a fixup."""
        named = -1 if operand.kind == OperandKind.IMMEDIATE else parse_operand(operand.kind, text)
        if named >= 0:
            return named
        if operand.name == "opcode" and text in OPCODES:
            return OPCODES[text]
        if text.startswith("%"):
            return self._part_of_address(text, field)
        value = parse_expression(self.unit, text)
        if value.is_constant:
            return to_signed(value.number, self.unit.width if value.number >> 32 == 0 else 64)
        fixup = self.unit.fixup(value)
        fixup.field = field
        fixup.is_csr = operand.kind == OperandKind.CSR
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
