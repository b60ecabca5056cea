"""Words to text, as LLVM writes it. All that it knows comes from the declarations and aliases."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.assembler.aliases import printed_aliases
from imugi.isa import encoding as e
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.instructions import Declaration
from imugi.isa.operands import OperandKind
from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT
from imugi.isa.spelling import listed_size, spell_operand
from imugi.isa.table import InstructionSet
from imugi.support.bits import mask, to_signed

_WORD: Final = re.compile(r"-?\w+")


@final
class Disassembler:
    def __init__(self, isa: InstructionSet, width: int, extensions: list[str]) -> None:
        self.uses_aliases = True  # And writes a 16-bit instruction as the one it stands for.
        self._width = width
        self._extensions = extensions
        self._register_count = 16 if "e" in extensions else 32
        self._decoder = InstructionDecoder(isa)
        self._aliases: dict[str, list[tuple[str, list[str]]]] = {}
        for syntax, expansion in printed_aliases(width, "f" in extensions or "zfinx" in extensions):
            mnemonic, _, rest = expansion.partition(" ")
            self._aliases.setdefault(mnemonic, []).append((syntax, _WORD.findall(rest)))

    def text(self, word: int, address: int = -1) -> str:
        """The mnemonic, a tab and the operands; "" if it is no instruction.

        With its `address`, numbers are hexadecimal and a label is an address. Without, the text
        assembles to the same instruction.
        """
        declaration = self._decoder.decode(word)
        if declaration is None and "zve32x" in self._extensions:
            from imugi.assembler.vectors import vector_text

            return vector_text(word, self._width, self._extensions, self.uses_aliases, address >= 0)
        if declaration is None:
            return ""
        if self.uses_aliases and not _is_hint(declaration, word):
            declaration, word = self._decoder.expand(declaration, word)
        values = list(declaration.decode(word).values())
        for operand, value in zip(declaration.operands, values):
            if operand.register_class.startswith("gpr") and value >= self._register_count:
                return ""
        texts = [self._spell(declaration, values, at, address) for at in range(len(values))]
        if self.uses_aliases and declaration.mnemonic in self._aliases:
            plain = [self._spell(declaration, values, at, -1) for at in range(len(values))]
            for syntax, words in self._aliases[declaration.mnemonic]:
                alias = _as_alias(syntax, words, plain, texts)
                if alias:
                    return alias
        line = "".join([gap + text for gap, text in zip(declaration.separators[:-1], texts)])
        line += declaration.separators[-1]
        option = declaration.option
        # A mode that is not the default is written, and without aliases so is `dyn`.
        if option is not None and (
            values[-1] != option.default or (option.default and not self.uses_aliases)
        ):
            line += f", {texts[-1]}"
        return f"{declaration.mnemonic}\t{line}".rstrip()

    def target(self, word: int, address: int, previous: int) -> int:
        """Where it jumps to, or -1. A far call needs the `previous` word to tell."""
        is_pair = previous & 0x7F == e.AUIPC and word & 0x7F == e.JALR
        if is_pair and e.RD.decode(previous) == e.RS1.decode(word):
            offset = to_signed(previous & ~0xFFF, 32) + e.I_IMMEDIATE.decode(word)
            return address - 4 + offset & mask(self._width)
        declaration = self._decoder.decode(word)
        if declaration is None or declaration.operand("label") is None:
            return -1
        return address + declaration.decode(word)["label"] & mask(self._width)

    def _spell(self, declaration: Declaration, values: list[int], index: int, address: int) -> str:
        operand = declaration.encoded[index]
        value = values[index]
        if operand.is_register:
            return ABI_NAMES[value + (FIRST_FLOAT if operand.register_class == "fpr" else 0)]
        if operand.kind == OperandKind.STACK_ADJUSTMENT:
            value += listed_size(values[0], self._width)
        elif operand.kind == OperandKind.LABEL and address >= 0:
            value = address + value & mask(self._width)
        text = spell_operand(operand.kind, value, self._width)
        is_number = text == str(value) and operand.kind != OperandKind.FENCE_SET
        return hex(value) if is_number and address >= 0 else text


def _is_hint(declaration: Declaration, word: int) -> bool:
    for operand in declaration.operands:
        field = operand.field
        if field is not None and field.hints is not None and field.decode(word) in field.hints:
            return True
    return False


def _as_alias(syntax: str, words: list[str], plain: list[str], shown: list[str]) -> str:
    """The alias, if the operands are what its expansion's `words` ask for; or else ""."""
    mnemonic, _, rest = syntax.partition(" ")
    names: list[str] = _WORD.findall(rest)
    for index, word in enumerate(words):
        if plain[index] != (plain[words.index(word)] if word in names else word):
            return ""
    operands = _WORD.sub(lambda name: shown[words.index(name[0])], rest)
    return f"{mnemonic}\t{operands}".rstrip()
