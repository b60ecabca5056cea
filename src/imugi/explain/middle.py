"""Records a function's IR each time that a pass changes it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from imugi.analysis.constraints.reports import staying_checks
from imugi.explain.control_flow import add_control_flow
from imugi.explain.facts import add_facts
from imugi.explain.naming import spelled, successor_of
from imugi.explain.source import SourceFile
from imugi.explain.story import Story, runs
from imugi.formats.text.instructions import write_instruction
from imugi.formats.text.names import LocalNames
from imugi.formats.text.printer import print_function
from imugi.formats.text.spelling import Speller
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import OPCODE_NAMES

_HEADER_NOISE = re.compile(r'("[^"]*")| #\d+| !\S+ !\d+')  # Except within quotes.
_ATTRIBUTE_GROUP = re.compile(r" #\d+$")


@dataclass
class Cause:
    """What may have changed a function. If it `is_trusted`, it counts all its edits."""

    title: str
    summary: str
    is_trusted: bool
    run: tuple[int, int] = (1, 1)  # Which run of the pass in the pipeline, and of how many.


class IrRecorder:
    def __init__(self, story: Story, file: SourceFile, speller: Speller) -> None:
        self.story = story
        self.remarks: list[tuple[Instruction, str]] = []  # Of the pass that is running.
        self.missed: list[tuple[Instruction, str]] = []  # What it says that it could not do.
        self._file = file
        self._speller = speller
        self._signature: object = None
        self._edits = -1
        self._header: list[int] = []
        self._listing: list[int] = []
        self._instructions: dict[Instruction, int] = {}  # The line of each, in the last listing.
        self._bare: dict[int, object] = {}  # For lines that have attributes, all the rest of them.
        self._unstaged: list[str] = []  # Passes since the last stage that changed only attributes.
        self._first_line = 0
        self._own_lines: list[int] = []

    def record(self, function: Function, cause: Cause) -> None:
        """Adds a stage if more than attributes have changed, or if the pass says why not."""
        remarks, self.remarks = self.remarks, []
        missed, self.missed = self.missed, []
        before, lines_before = self._listing, self._instructions
        gone: list[Instruction] = []
        state = (_signature(function), function.edits)
        if not cause.is_trusted or (self._signature, self._edits) != state:
            gone = self.story.namer.rename(function)
            self._listing = self._list(function)
        story, listing = self.story, self._listing
        if not missed and self._are_alike(listing, before):
            if listing != before:
                self._unstaged.append(cause.title)
            return
        if not before:
            [self._first_line, *_] = self._file.place_of(function.get_metadata("dbg")) or [0]
            self._own_lines = [line for each in listing for line in story.lines.items[each][2][-1:]]
        for each in gone:
            successor = successor_of(each)
            if successor is not None:
                story.became[spelled(each)] = (len(story.stages), self._speller.value(successor))
        stage = story.add_stage("ir", cause.title, cause.summary, listing)
        stage.update(run=cause.run, size=len(self._instructions))
        stage["remarks"] = [(self._line_of(each, lines_before), text) for each, text in remarks]
        stage["missed"] = [(self._line_of(each, lines_before), text) for each, text in missed]
        if self._unstaged:  # Their changes are not this pass's, so they stay out of its diff.
            stage.update(before=runs(before), unstaged=list(dict.fromkeys(self._unstaged)))
            self._unstaged = []
        if story.is_detailed:
            self.analyse(function)

    def _are_alike(self, one: list[int], other: list[int]) -> bool:
        return one == other or self._without_attributes(one) == self._without_attributes(other)

    def _without_attributes(self, listing: list[int]) -> list[object]:
        return [bare for each in listing if (bare := self._bare.get(each, each)) is not None]

    def _line_of(self, instruction: Instruction, lines_before: dict[Instruction, int]) -> int:
        """As the pass found it, or else as it left it."""
        line = lines_before.get(instruction, self._instructions.get(instruction))
        if line is None:
            text = f"  a new {OPCODE_NAMES[instruction.opcode]}, which did not outlast the pass"
            place = self._file.place_of(instruction.location)
            line = self.story.lines.add(instruction, (text, "", place, []))
        return line

    def analyse(self, function: Function) -> None:
        """Adds the CFG and the facts to the last stage, which must be the function as it is."""
        stage = self.story.stages[-1]
        if "graph" in stage:
            return
        # What passes find in their caches must not depend on their being watched.
        cached, function.analyses = function.analyses, {}
        stage["graph"] = add_control_flow(self.story, function)
        stage["facts"] = add_facts(self.story, self._instructions, LocalNames(function))
        stage["checks"] = [(self._instructions[at], text) for at, text in staying_checks(function)]
        function.analyses = cached

    def finish(self) -> None:
        mentioned = [number for line in self.story.lines.items for number in line[2]]
        self.story.source = self._file.excerpt(self._first_line, self._own_lines, mentioned)

    def _list(self, function: Function) -> list[int]:
        pool = self.story.lines
        self._speller.names = LocalNames(function)
        if self._signature != _signature(function):
            self._signature = _signature(function)
            first = self._file.place_of(function.get_metadata("dbg"))
            self._header = [pool.add(text, (text, "", first, [])) for text in _header(function)]
            self._bare.update(dict.fromkeys(self._header))
            self._bare[self._header[-1]] = _bare_signature(function)
        self._edits = function.edits
        listing = self._header.copy()
        lines = self._instructions = {}
        for block in function.blocks:
            label = spelled(block)
            listing.append(pool.add(label, (f"{label[1:]}:", label, (), [])))
            for instruction in block.instructions:
                key = (instruction, self._text(instruction))
                index = pool.indices.get(key)
                lines[instruction] = self._add_line(*key) if index is None else index
                listing.append(lines[instruction])
        return [*listing, pool.add("}", ("}", "", (), []))]

    def _add_line(self, instruction: Instruction, text: str) -> int:
        name, place = (
            self.story.namer.name_of(instruction),
            self._file.place_of(instruction.location),
        )
        index = self.story.lines.add((instruction, text), (text, name, place, []))
        if instruction.is_call:
            for each in [instruction.attributes.result, *instruction.attributes.parameters]:
                text = text.replace(self._speller.attributes(each), "", 1)
            self._bare[index] = (instruction, text)
        return index

    def _text(self, instruction: Instruction) -> str:
        """Without metadata and attribute groups, whose numbers would mean nothing here."""
        pieces = ["  "]
        write_instruction(pieces, self._speller, instruction)
        attachments = (instruction.location is not None) + len(instruction.metadata or ())
        text = "".join(pieces).rsplit(", !", attachments)[0]
        return _ATTRIBUTE_GROUP.sub("", text) if instruction.is_call else text


def _signature(function: Function) -> object:
    """What the function's header shows."""
    return function, function.attributes, _bare_signature(function)


def _bare_signature(function: Function) -> object:
    names = [each.name for each in function.arguments]
    return function.value_type, function.linkage, function.calling_convention, names


def _header(function: Function) -> list[str]:
    lines = print_function(function).split("\n", 2)
    return [
        _HEADER_NOISE.sub(r"\1", line) for line in lines[: 2 if lines[0].startswith(";") else 1]
    ]
