"""Reads the values in a function's text: operands, and the fields that `fields.py` lists."""

from __future__ import annotations

import re
from typing import Any, Final, final

from imugi.ir.constants import const_null
from imugi.ir.module import Module
from imugi.ir.types import PTR
from imugi.ir.value import Value
from imugi.isa.registers import FIRST_VIRTUAL, NO_REGISTER, group_at
from imugi.mir.code import MachineBlock, MachineInstruction, MachineLoop
from imugi.mir.function import MachineFunction
from imugi.mir.operands import ACCESS_NAMES, Slot, Symbol
from imugi.mir.text import fields
from imugi.mir.text.fields import FIELDS, STORAGE_NAMES, Codec
from imugi.mir.text.shared import blank_record, part_of
from imugi.mir.text.tokens import MirLine
from imugi.support.names import did_you_mean

_NAME_AND_OFFSET: Final = re.compile(r"([\w.$]+)([+-][0-9]{1,20})?", re.ASCII)
_REAL: Final = re.compile(r"[0-9]{1,20}(\.[0-9]+)?(e[+-]?[0-9]{1,2}|e-[0-9]{3})?")


def read_global(line: MirLine, module: Module) -> Value:
    """After its `@`."""
    if line.is_at_integer():
        index = line.integer()
        symbols = module.globals
        found = symbols[index] if 0 <= index < len(symbols) else None
    else:
        name = line.string() if line.peek().startswith('"') else line.take("a name")
        found = module.symbols.get(name)
    if found is None:
        raise line.error("the file's IR has no such global", 1)
    return found


@final
class ValueReader:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.registers = function.target.registers
        self.ir = function.source.instructions
        self.blocks: dict[int, MachineBlock] = {}
        self.former_blocks: dict[int, MachineBlock] = {}
        self.loops: dict[MachineBlock, MachineLoop] = {}

    def properties(self, line: MirLine, kind: str, owner: object, closing: str) -> list[str]:
        """Sets fields of the owner, and returns their names."""
        table = FIELDS[kind]
        names: list[str] = []
        while not names or line.accept(","):
            if not names and line.peek() == closing:
                break
            name = line.take("a property")
            if name not in table:
                hint = did_you_mean(name, list(table))
                raise line.error(f"a {kind} has no property '{name[:40]}'{hint}", 1)
            if table[name] is fields.VECTOR_STATE and isinstance(owner, MachineInstruction):
                _read_vector_state(line, owner)
                names.append(name)
                continue
            is_flag = table[name] is fields.TRUTH and line.peek() in ("", ",", "}")
            setattr(owner, name, True if is_flag else self._value(line, table[name], -1))
            names.append(name)
        return names

    def _value(self, line: MirLine, codec: Codec, index: int) -> Any:
        kind = codec.kind
        parts = codec.parts
        if kind in FIELDS:
            record = blank_record(kind, index)
            line.expect("{")
            self.properties(line, kind, record, "}")
            line.expect("}")
            return record
        if not parts:
            return self._scalar(line, codec)
        line.expect("[")
        items: list[Any] = []
        if kind == "tuple":
            for part in parts:
                if items:
                    line.expect(",")
                items.append(self._value(line, part, -1))
            line.expect("]")
            return tuple(items)
        item = parts[0] if kind == "list" else fields.tuple_of(*parts)
        while line.has_item(not items, "]"):
            items.append(self._value(line, item, len(items)))
        return items if kind == "list" else dict(items)

    def _scalar(self, line: MirLine, codec: Codec) -> Any:
        if codec is fields.INTEGER:
            return line.integer()
        if codec is fields.STRING:
            return line.string()
        if codec is fields.REGISTER:
            return self.register(line)
        if codec is fields.SYMBOL:
            return self.symbol(line)[0]
        if codec is fields.SLOT:
            return self.slot(line)
        if codec is fields.BLOCK or codec is fields.FORMER_BLOCK:
            return self.block(line, codec is fields.FORMER_BLOCK)
        if codec is fields.LOOP:
            return self._loop(line)
        if codec is fields.TRUTH:
            return _choice(line, ["false", "true"]) == 1
        if codec is fields.STORAGE:
            return _choice(line, STORAGE_NAMES)
        if codec is fields.REAL:
            if not _REAL.fullmatch(line.peek()):
                raise line.error("expected a number that is not negative")
            return float(line.take(""))
        if codec is fields.BYTES:
            text = line.string()
            if not re.fullmatch("(?:[0-9a-f]{2})+", text):
                raise line.error("expected pairs of hexadecimal digits", 1)
            return bytes.fromhex(text)
        if codec is fields.GLOBAL:
            if line.accept("null"):
                return const_null(PTR)
            line.expect("@")
            return read_global(line, self.function.source.module)
        number = line.numbered("ir.")
        found = part_of(self.ir[number], codec) if number < len(self.ir) else None
        if found is None:
            raise line.error(f"the function's IR has no {codec.kind} of that number", 1)
        return found

    def block(self, line: MirLine, may_be_gone: bool = False) -> MachineBlock:
        id = line.numbered("bb.")
        if id in self.blocks:
            return self.blocks[id]
        if not may_be_gone:
            raise line.error(f"the function has no block bb.{id}", 1)
        return self.former_blocks.setdefault(id, MachineBlock(id, 0.0, None))

    def _loop(self, line: MirLine) -> MachineLoop | None:
        loop: MachineLoop | None = None
        for header in self._value(line, fields.list_of(fields.FORMER_BLOCK), -1)[::-1]:
            inner = self.loops.setdefault(header, MachineLoop(header, loop))
            if inner.parent is not loop:
                raise line.error(f"the loop at bb.{header.id} was in another loop before", 1)
            loop = inner
        return loop

    def slot(self, line: MirLine) -> Slot:
        line.expect("FI")
        line.expect("(")
        index = line.integer()
        slots = self.function.slots
        if not -1 <= index < len(slots):
            raise line.error(f"the function has no slot FI({index})", 1)
        line.expect(")")
        return self.function.outgoing if index < 0 else slots[index]

    def symbol(self, line: MirLine) -> tuple[Symbol, int]:
        """And its offset."""
        if line.peek(1) == "(" and line.peek() != "@":
            is_relocation = line.peek().startswith("%")
            relocation = line.take("")[1:] if is_relocation else ""
            access = 0 if is_relocation else _choice(line, ACCESS_NAMES)
            line.expect("(")
            name, offset = _name_and_offset(line)
            line.expect(")")
            return Symbol(name, access, relocation), offset
        name, offset = _name_and_offset(line)
        return Symbol(name), offset

    def register(self, line: MirLine, may_declare: bool = False) -> int:
        text = line.peek()
        if text.startswith("%"):
            return self._virtual(line, may_declare)
        numbers = self.registers.numbers
        found = numbers.get(text, NO_REGISTER)
        first, _, last = text.partition("_")
        if found == NO_REGISTER and first in numbers and numbers.get(last, -1) > numbers[first]:
            found = group_at(numbers[first], numbers[last] - numbers[first] + 1)
        if found == NO_REGISTER or not self.registers.names[found]:
            raise line.error(f"expected a register of the target, not '{text[:40]}'")
        line.position += 1
        return found

    def _virtual(self, line: MirLine, may_declare: bool) -> int:
        digits, colon, name = line.peek()[1:].partition(":")
        if not re.fullmatch("[0-9]{1,7}", digits) or (colon and not may_declare):
            raise line.error("expected a virtual register such as %3, with a class only at its def")
        if colon and name not in self.registers.classes:
            known = ", ".join(self.registers.classes)
            raise line.error(f"the target has no register class '{name[:40]}'; it has {known}")
        register = FIRST_VIRTUAL + int(digits)
        classes = self.function.classes
        classes += [self.registers.integers] * (register + 1 - len(classes))
        if colon:
            classes[register] = self.registers.classes[name]
        line.position += 1
        return register


def _read_vector_state(line: MirLine, instruction: MachineInstruction) -> None:
    from imugi.mir.text.vectors import find_vector_opcode, read_vector_state

    opcode = find_vector_opcode(instruction.mnemonic)
    if opcode is None:
        raise line.error(f"'{instruction.mnemonic}' is no vector instruction", 1)
    instruction.vector = read_vector_state(line, opcode)


def _choice(line: MirLine, words: list[str]) -> int:
    if line.peek() not in words:
        raise line.error(f"expected one of {', '.join(words)}")
    return words.index(line.take(""))


def _name_and_offset(line: MirLine) -> tuple[str, int]:
    line.expect("@")
    if line.peek().startswith('"'):
        name = line.string()
        return name, line.integer() if line.is_at_integer() else 0
    found = _NAME_AND_OFFSET.fullmatch(line.peek())
    if found is None:
        raise line.error("expected a symbol's name")
    line.position += 1
    return found[1], int(found[2] or "0")
