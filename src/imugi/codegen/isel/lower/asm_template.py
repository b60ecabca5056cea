"""The text of inline assembly, and of the target's own sequences: `$0`, `${1:z}` and the like."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.ir.types import Type
from imugi.isa.operations import Dag
from imugi.isa.registers import FIRST_VIRTUAL
from imugi.machine.sequences import read_sequence
from imugi.mir.code import ASSEMBLY, MachineInstruction
from imugi.mir.operands import Assembly
from imugi.support.errors import InputError

_SPECIALS: Final = {"comment": "#", "private": ".L"}
_DIGITS: Final = "0123456789"
_MOST_DIGITS: Final = 6


@final
class Placeholder:
    """What `$n` stands for: text, or a register between two pieces of text."""

    def __init__(self, text: str, kind: str = "", index: int = 0, after: str = "") -> None:
        self.text = text
        self.kind = kind
        self.index = index
        self.after = after


def operand_number(text: str) -> int:
    """-1 if it is none."""
    is_number = text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS
    return int(text) if is_number else -1


def _first_dialect(text: str) -> str:
    """`$(a$|b$)` offers a text for each dialect of assembly. RISC-V has only the first."""
    pieces = text.split("$")
    kept = [pieces[0]]
    dialect = -1  # Outside any choice.
    index = 1
    while index < len(pieces):
        piece = pieces[index]
        mark = piece[:1]
        if not piece and index + 1 < len(pieces):  # The first of `$$`.
            index += 1
            piece = "$$" + pieces[index]
        elif mark == "(":
            if dialect >= 0:
                raise InputError("inline assembly has a choice of dialects inside another")
            dialect = 0
            piece = piece[1:]
        elif mark == "|" or mark == ")":
            piece = piece[1:] if dialect >= 0 else ("|" if mark == "|" else "}") + piece[1:]
            dialect = dialect + 1 if mark == "|" and dialect >= 0 else -1
        else:
            piece = "$" + piece
        if dialect <= 0:
            kept.append(piece)
        index += 1
    return "".join(kept)


def parse_template(graph: Graph, text: str, operands: list[Placeholder]) -> Assembly:
    if "$(" in text or "$|" in text or "$)" in text:
        text = _first_dialect(text)
    pieces = [""]
    places: list[tuple[str, int]] = []
    unique = graph.function.new_label("")[2:] if "${:uid}" in text else ""
    position = 0
    while (start := text.find("$", position)) >= 0:
        pieces[-1] += text[position:start]
        position = start + 1
        if text.startswith("$", position):
            pieces[-1] += "$"
            position += 1
            continue
        if text.startswith("{", position):
            end = text.find("}", position)
            if end < 0:
                raise InputError("inline assembly has a '${' without its '}'")
            name, _, modifier = text[position + 1 : end].partition(":")
            position = end + 1
        else:
            while position < len(text) and text[position] in _DIGITS:
                position += 1
            name = text[start + 1 : position]
            modifier = ""
        if not name and (modifier in _SPECIALS or modifier == "uid"):
            pieces[-1] += _SPECIALS.get(modifier, unique)
            continue
        if not 0 <= operand_number(name) < len(operands):
            raise InputError(
                f"inline assembly has no operand '{text[start : max(position, start + 2)]}'"
            )
        operand = _modified(graph, operands[int(name)], modifier)
        pieces[-1] += operand.text
        if operand.kind:
            places.append((operand.kind, operand.index))
            pieces.append(operand.after)
    pieces[-1] += text[position:]
    return Assembly(pieces, places)


def _modified(graph: Graph, operand: Placeholder, modifier: str) -> Placeholder:
    is_register = operand.kind not in ("", "label") and not operand.after
    if modifier == "i":
        return Placeholder("" if operand.kind else "i")
    if modifier == "z" and operand.text == "0":
        return Placeholder(graph.machine.registers.names[graph.machine.registers.zero])
    if modifier == "n" and not operand.kind:
        return Placeholder(f"-({operand.text})")
    if modifier == "N" and is_register:
        return Placeholder("", operand.kind + "N", operand.index)
    if modifier == "a" and is_register:
        return Placeholder("0(", operand.kind, operand.index, ")")
    if modifier not in ("", "z", "c", "l", "a"):
        raise InputError(f"inline assembly: the modifier '{modifier}' does not suit its operand")
    return operand


def result_in(graph: Graph, register: int, type: Type) -> Node:
    """The value that the instruction just placed leaves in this register."""
    if register < FIRST_VIRTUAL:
        return graph.read_register(register, type)
    node = graph.node(Dag.RESULT, type, NO_NODES)
    node.register = register
    return node


def emit_template(graph: Graph, text: str, outputs: int, inputs: list[Node]) -> list[Node]:
    """A target's sequence on words. Its outputs come first, and share no register with an input.

    It stays text only if it is more than one instruction, or one that the target does not declare.
    """
    function = graph.function
    defs = [function.new_register() for _ in range(outputs)]
    # Until selection gives the inputs their registers, numbers past all others stand for them.
    stand_ins = [len(function.classes) + index for index in range(len(inputs))]
    sequence = read_sequence(function, text, defs + stand_ins) or []
    if len(sequence) == 1 and not sequence[0].is_terminator:
        made = sequence[0]
        zero = graph.number(0)
        nodes = [inputs[stand_ins.index(n)] if n in stand_ins else zero for n in made.uses]
        if all([each in stand_ins or each == 0 for each in made.uses]):
            made.uses = []
            graph.emit(made, nodes)
            return [result_in(graph, register, graph.word) for register in defs]
    operands = [Placeholder("", "def", index) for index in range(outputs)]
    operands += [Placeholder("", "use", index) for index in range(len(inputs))]
    instruction = MachineInstruction(ASSEMBLY, defs, [])
    instruction.assembly = parse_template(graph, text, operands)
    instruction.early_defs = list(range(outputs)) if "\n" in text else None
    graph.emit(instruction, inputs)
    return [result_in(graph, register, graph.word) for register in defs]
