"""The state of one reading, and the small steps that every part of the syntax takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.formats.text.keywords import FLAGS
from imugi.formats.text.parse.scanner import Scanner, Token, Word
from imugi.ir import types
from imugi.ir.attributes import AttributeSet
from imugi.ir.block import Block
from imugi.ir.constants import BlockAddress
from imugi.ir.conventions import CONVENTIONS
from imugi.ir.function import Function
from imugi.ir.limits import MAX_ALIGNMENT, MAX_NESTING
from imugi.ir.metadata import MDNode, MDValue, MDWord
from imugi.ir.module import Module
from imugi.ir.opcodes import OPCODE_NAMES, Is, opcodes_in
from imugi.ir.types import Type
from imugi.ir.upgrade.newer import LostHints
from imugi.ir.value import Value
from imugi.support.bits import is_power_of_two
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean, from_bytes

SIMPLE_TYPES: Final = [
    types.VOID,
    types.LABEL,
    types.METADATA,
    types.TOKEN,
    types.X86_AMX,
    types.PTR,
    types.HALF,
    types.BFLOAT,
    types.FLOAT,
    types.DOUBLE,
    types.X86_FP80,
    types.FP128,
    types.PPC_FP128,
]
# Other words that may follow attributes, so cannot be unknown attributes themselves.
_RESERVED: Final = (
    "true false null none undef poison zeroinitializer c asm splat blockaddress to addrspace "
    "tail musttail notail section partition comdat gc prefix prologue personality declare define "
    "attributes module target source_filename uselistorder uselistorder_bb x86_mmx cc ... "
    "prefalign"
)


@final
class Parser(Scanner):
    def __init__(self, data: bytes, path: str) -> None:
        super().__init__(data, path)
        self.module = Module(path)
        self.depth = 0
        self.pointee: Type | None = None  # Of the last type, if it was written `T*`.
        self.is_in_group = False
        self.unknown_attributes: set[str] = set()
        self.lost_hints = LostHints(path)
        self.assembly: list[str] = []
        self.groups: dict[int, AttributeSet] = {}
        self.nodes: dict[int, MDNode] = {}
        self.number_words: dict[int, MDWord] = {}
        self.positions: dict[object, int] = {}  # Of globals, types and nodes, for messages.

        # References ahead. The top level is read once; what could not be finished is done after.
        self.has_all_globals = False
        self.is_incomplete = False  # Has the current constant met a global not yet defined?
        self.postponed: list[Callable[[], None]] = []
        self.undefined_types: dict[Word, int] = {}
        self.undefined_nodes: dict[int, int] = {}
        self.undefined_comdats: dict[str, int] = {}
        self.implied_intrinsics: dict[tuple[str, Type], Function] = {}
        self.block_addresses: dict[Function, dict[Word, BlockAddress]] = {}
        self.labels: dict[Function, dict[Word, Block]] | None = None
        self.next_global = 0

        # The body that is being read.
        self.function: Function | None = None
        self.next_local = 0
        self.locals: list[Word] = []
        self.defined_locals = 0  # How many of those.
        self.placeholders: list[Value] = []  # Of locals that were used before their definition.
        self.local_metadata: list[MDValue] = []

        for type in SIMPLE_TYPES:
            self._reserve(type.text).type = type
        for opcode in opcodes_in(Is.INSTRUCTION, Is.CONSTANT_OPERATOR):
            self._reserve(OPCODE_NAMES[opcode]).opcode = opcode
        for text, flag in FLAGS.items():
            self._reserve(text).flag = flag
        for text in [*_RESERVED.split(), *CONVENTIONS]:
            self._reserve(text)

    def _reserve(self, text: str) -> Word:
        word = self.named(text.encode())
        word.is_reserved = True
        return word

    def expected(self, what: str, known: list[str] | None = None) -> InputError:
        if self.kind == Token.END:
            return self.error(f"expected {what}, but the file ends", self.previous_end)
        found = self.data[self.start : min(self.end, self.start + 40)].decode("utf-8", "replace")
        found = "".join([each if each.isprintable() else "?" for each in found])
        hint = did_you_mean(found, known) if known and self.kind == Token.WORD else ""
        return self.error(f"expected {what}, found '{found}'{hint}")

    def accept(self, kind: int) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, mark: int) -> None:
        if self.kind != mark:
            raise self.expected(f"'{chr(mark)}'")
        self.advance()

    def at(self, keyword: str) -> bool:
        return self.kind == Token.WORD and self.word.text == keyword

    def accept_keyword(self, keyword: str) -> bool:
        if not self.at(keyword):
            return False
        self.advance()
        return True

    def expect_keyword(self, keyword: str) -> None:
        if not self.accept_keyword(keyword):
            raise self.expected(f"'{keyword}'")

    def accept_one_of(self, keywords: list[str]) -> str:
        """The keyword that was there; empty if none."""
        text = self.word.text
        if self.kind != Token.WORD or text not in keywords:
            return ""
        self.advance()
        return text

    def expect_one_of(self, keywords: list[str], what: str) -> str:
        text = self.accept_one_of(keywords)
        if not text:
            raise self.expected(what, keywords)
        return text

    def take_word(self, kind: int, what: str) -> Word:
        if self.kind != kind:
            raise self.expected(what)
        word = self.word
        self.advance()
        return word

    def take_string(self) -> str:
        if self.kind != Token.STRING:
            raise self.expected("a string in double quotes")
        text = from_bytes(self.string)
        self.advance()
        return text

    def take_number(self, low: int, high: int) -> int:
        if self.kind == Token.WORD:
            self.rescan_hexadecimal()
        if self.kind != Token.INTEGER:
            raise self.expected("an integer")
        number = self.number
        if not low <= number <= high:
            raise self.expected(f"an integer from {low} to {high}")
        self.advance()
        return number

    def rescan_hexadecimal(self) -> None:
        """Makes the current word an integer token if it is like `u0xFF` or `s0xFF`."""
        text = self.word.text
        digits = text[3:]
        if text[:3] in ("u0x", "s0x") and digits and not digits.strip("0123456789abcdefABCDEF"):
            number = int(digits, 16)
            self.kind = Token.INTEGER
            self.number = (
                number - (1 << number.bit_length()) if text[0] == "s" and number else number
            )

    def take_alignment(self) -> int:
        start = self.start
        alignment = self.take_number(1, MAX_ALIGNMENT)
        if not is_power_of_two(alignment):
            raise self.error("an alignment must be a power of two", start)
        return alignment

    def has_item(self, close: int, count: int) -> bool:
        """Steps through a list: passes the comma after `count` items, or the closing mark."""
        if self.kind == close:
            self.advance()
            return False
        if count:
            if self.kind != Token.COMMA:
                raise self.expected(f"',' or '{chr(close)}'")
            self.advance()
        return True

    def nest(self) -> None:
        """Call before a recursive step, and lower `depth` after it."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"this is nested more than {MAX_NESTING} deep")

    def skip_parentheses(self) -> str:
        """The text between the current `(` and its match."""
        start = self.end
        depth = 0
        while True:
            if self.kind == Token.END:
                raise self.error("this '(' has no closing ')'", start - 1)
            depth += int(self.kind == Token.OPEN_PAREN) - int(self.kind == Token.CLOSE_PAREN)
            end = self.start
            self.advance()
            if depth == 0:
                return from_bytes(self.data[start:end])
