"""From a word to its declaration."""

from __future__ import annotations

from typing import final

from imugi.isa.compression import Compression, long_forms
from imugi.isa.instructions import Declaration
from imugi.isa.table import InstructionSet


def instruction_size(word: int) -> int:
    """In bytes, from its lowest bits."""
    return 2 if word & 3 != 3 else 4 if word & 0x1C != 0x1C else 8 if word & 0x20 else 6


def _group(word: int) -> int:
    """The opcode, or the quadrant of a 16-bit instruction."""
    return word & 0x7F if word & 3 == 3 else word & 3


def _takes_any_operands(declaration: Declaration) -> bool:
    """Is every word with its fixed bits this instruction? Then its fields need not be read."""
    for operand in declaration.encoded:
        if operand.register_class == "gpr_pair" or (operand.field and operand.field.reserved):
            return False
    return not declaration.requires


@final
class InstructionDecoder:
    """Where two match, the one that fixes more bits is meant: `pause` is a case of `fence`."""

    def __init__(self, isa: InstructionSet) -> None:
        self._isa = isa
        self._unread: dict[int, list[Declaration]] = {}
        self._groups: dict[int, list[tuple[int, int, Declaration, bool]]] = {}
        self._expansions: dict[str, Compression] = {}
        for each in isa.unread():
            assert each.encoding is not None
            self._unread.setdefault(_group(each.encoding.bits), []).append(each)

    def decode(self, word: int) -> Declaration | None:
        """`word` may have more bits after a 16-bit instruction."""
        group = _group(word)
        if group not in self._groups:
            members = [each.read() for each in self._unread.get(group, [])]
            members.sort(key=lambda each: -each.fixed_mask.bit_count())
            self._groups[group] = [
                (each.fixed_mask, each.encoding.bits, each, _takes_any_operands(each))
                for each in members
                if each.encoding
            ]
        for fixed, bits, declaration, takes_any in self._groups[group]:
            if word & fixed == bits and (takes_any or declaration.matches(word)):
                return declaration
        return None

    def expand(self, declaration: Declaration, word: int) -> tuple[Declaration, int]:
        """The 32-bit instruction that a short one stands for, and its word. Others stay."""
        if not declaration.stands_for:
            return declaration, word
        if declaration.name not in self._expansions:
            self._expansions[declaration.name] = Compression(
                declaration, long_forms(declaration)[0]
            )
        way = self._expansions[declaration.name]
        longs = self._isa.overloads(way.mnemonic)
        return (longs[0], longs[0].encode(way.lengthen(word))) if longs else (declaration, word)
