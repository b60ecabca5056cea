"""Writes all of a machine function."""

from __future__ import annotations

import json
from typing import Any, Final, final

from imugi.ir.globals import Global
from imugi.mir.aliasing import memory_of
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.mir.spelling import (
    block_name,
    is_plain_name,
    name_text,
    operation_text,
    phi_text,
    register_text,
    symbol_text,
)
from imugi.mir.text import fields
from imugi.mir.text.fields import FIELDS, STORAGE_NAMES, Codec
from imugi.mir.text.shared import HEADING, IrNumbering, blank_record, implied_predecessors

_OF_THE_IR: Final = (fields.IR_INSTRUCTION, fields.LOCATION, fields.TYPE_TAG)


def write_function(function: MachineFunction, numbering: IrNumbering) -> str:
    return "\n".join([*_MirWriter(function, numbering).lines(), "", ""])


def _annotated(text: str, properties: list[str]) -> str:
    return f"{text}  # {', '.join(properties)}" if properties else text


@final
class _MirWriter:
    def __init__(self, function: MachineFunction, numbering: IrNumbering) -> None:
        self.function = function
        self.numbers = numbering.numbers

    def lines(self) -> list[str]:
        function = self.function
        blank = MachineFunction(function.source, function.name, function.index, function.target)
        blank.block_limit = max([each.id for each in function.blocks]) + 1
        lines = [HEADING + self._global(function.source).removeprefix("@")]
        lines += [f"# {each}" for each in self._properties("MachineFunction", function, blank)]
        predecessors = implied_predecessors(function.blocks)
        for block in function.blocks:
            lines.append(self._heading(block, predecessors[block]))
            lines += [f"  {phi_text(function, block, each)}" for each in block.phis]
            lines += [self._instruction(each) for each in block.instructions]
        return lines

    def _heading(self, block: MachineBlock, predecessors: list[MachineBlock]) -> str:
        blank = MachineBlock(block.id, -1.0, None)
        blank.preds = predecessors
        blank.name = block.name if is_plain_name(block.name) else ""
        return _annotated(f"{block_name(block)}:", self._properties("MachineBlock", block, blank))

    def _instruction(self, instruction: MachineInstruction) -> str:
        memory_of(self.function, instruction)
        blank = MachineInstruction(instruction.declaration, [], [])
        properties = self._properties("MachineInstruction", instruction, blank)
        return _annotated(f"  {operation_text(self.function, instruction)}", properties)

    def _properties(self, kind: str, owner: object, blank: object) -> list[str]:
        found: list[str] = []
        for name, codec in FIELDS[kind].items():
            value = getattr(owner, name)
            if value == getattr(blank, name):
                continue
            if codec in _OF_THE_IR and value not in self.numbers:
                continue  # It was made by the back end, and nothing later knows it.
            text = self._value(codec, value)
            if text != "{}" or getattr(blank, name) is None:
                found.append(name if value is True else f"{name} {text}")
        return found

    def _value(self, codec: Codec, value: Any) -> str:
        kind = codec.kind
        parts = codec.parts
        if kind in FIELDS:
            return "{" + ", ".join(self._properties(kind, value, blank_record(kind, 0))) + "}"
        if kind == "list":
            items = [self._value(parts[0], each) for each in value]
        elif kind == "tuple":
            items = [self._value(part, each) for part, each in zip(parts, value)]
        elif kind == "dict":
            items = [self._value(fields.tuple_of(*parts), each) for each in value.items()]
        else:
            return self._scalar(codec, value)
        return f"[{', '.join(items)}]"

    def _scalar(self, codec: Codec, value: Any) -> str:
        if codec in _OF_THE_IR:
            return f"ir.{self.numbers[value]}"
        if codec is fields.BLOCK or codec is fields.FORMER_BLOCK:
            return f"bb.{value.id}"
        if codec is fields.LOOP:
            headers: list[str] = []
            while value is not None:
                headers.append(f"bb.{value.header.id}")
                value = value.parent
            return f"[{', '.join(headers)}]"
        if codec is fields.REGISTER:
            return register_text(self.function, value)
        if codec is fields.SYMBOL:
            return symbol_text(value, 0)
        if codec is fields.SLOT:
            return str(value.name)
        if codec is fields.GLOBAL:
            return self._global(value) if isinstance(value, Global) else "null"
        if codec is fields.VECTOR_STATE:
            return str(value.text)
        if codec is fields.STORAGE:
            return str(STORAGE_NAMES[value])
        if codec is fields.REAL:
            return repr(float(value)).removesuffix(".0")
        return json.dumps(value.hex() if codec is fields.BYTES else value)

    def _global(self, value: Global) -> str:
        """One without a name goes by its place among the module's globals."""
        return f"@{name_text(value.name) if value.name else value.module.globals.index(value)}"
