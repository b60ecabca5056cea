"""Records a function's IR each time that a pass changes it."""

from __future__ import annotations

import re

from imugi.analysis.constraints.reports import staying_checks
from imugi.explain.control_flow import add_control_flow
from imugi.explain.facts import add_facts
from imugi.explain.naming import spelled, successor_of
from imugi.explain.source import SourceFile
from imugi.explain.story import Story
from imugi.formats.text.instructions import write_instruction
from imugi.formats.text.names import LocalNames
from imugi.formats.text.printer import print_function
from imugi.formats.text.spelling import Speller
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction

_HEADER_NOISE = re.compile(r'("[^"]*")| #\d+| !\S+ !\d+')  # Except within quotes.
_ATTRIBUTE_GROUP = re.compile(r" #\d+$")


class IrRecorder:
    def __init__(self, story: Story, file: SourceFile, speller: Speller) -> None:
        self.story = story
        self.remarks: list[str] = []  # Of the pass that is running.
        self._file = file
        self._speller = speller
        self._signature: object = None
        self._edits = -1
        self._header: list[int] = []
        self._listing: list[int] = []
        self._instructions: dict[Instruction, int] = {}  # The line of each, in the last listing.
        self._first_line = 0
        self._own_lines: list[int] = []

    def record(self, function: Function, title: str, summary: str, is_trusted: bool) -> None:
        """Adds a stage if the text has changed. A pass that `is_trusted` counts all its edits."""
        remarks, self.remarks = self.remarks, []
        if is_trusted and (self._signature, self._edits) == (_signature(function), function.edits):
            return
        story = self.story
        gone = story.namer.rename(function)
        listing = self._list(function)
        if listing == self._listing:
            return
        if not self._listing:
            self._first_line = self._file.line_of(function.get_metadata("dbg"))
            self._own_lines = [story.lines.items[each][2] for each in listing]
        self._listing = listing
        for each in gone:
            successor = successor_of(each)
            if successor is not None:
                story.became[spelled(each)] = (len(story.stages), self._speller.value(successor))
        stage = story.add_stage("ir", title, summary, listing)
        stage.update(remarks=remarks, size=len(self._instructions))
        if story.is_detailed:
            self.analyse(function)

    def analyse(self, function: Function) -> None:
        """Adds the CFG and the facts to the last stage, which must be the function as it is."""
        stage = self.story.stages[-1]
        if "graph" in stage:
            return
        # What passes find in their caches must not depend on their being watched.
        cached, function.analyses = function.analyses, {}
        stage["graph"] = add_control_flow(self.story, function)
        stage["facts"] = add_facts(self.story, self._instructions, LocalNames(function))
        stage["checks"] = [message for _, message in staying_checks(function)]
        function.analyses = cached

    def finish(self) -> None:
        mentioned = [line[2] for line in self.story.lines.items]
        self.story.source = self._file.excerpt(self._first_line, self._own_lines, mentioned)

    def _list(self, function: Function) -> list[int]:
        pool = self.story.lines
        self._speller.names = LocalNames(function)
        if self._signature != _signature(function):
            self._signature = _signature(function)
            first = self._file.line_of(function.get_metadata("dbg"))
            self._header = [pool.add(text, (text, "", first, [])) for text in _header(function)]
        self._edits = function.edits
        listing = self._header.copy()
        lines = self._instructions = {}
        for block in function.blocks:
            label = spelled(block)
            listing.append(pool.add(label, (f"{label[1:]}:", label, 0, [])))
            for instruction in block.instructions:
                key = (instruction, self._text(instruction))
                index = pool.indices.get(key)
                if index is None:
                    place = self._file.line_of(instruction.location)
                    index = pool.add(key, (key[1], spelled(instruction), place, []))
                lines[instruction] = index
                listing.append(index)
        return [*listing, pool.add("}", ("}", "", 0, []))]

    def _text(self, instruction: Instruction) -> str:
        """Without metadata and attribute groups, whose numbers would mean nothing here."""
        pieces = ["  "]
        write_instruction(pieces, self._speller, instruction)
        attachments = (instruction.location is not None) + len(instruction.metadata or ())
        text = "".join(pieces).rsplit(", !", attachments)[0]
        return _ATTRIBUTE_GROUP.sub("", text) if instruction.is_call else text


def _signature(function: Function) -> object:
    """What the function's header shows."""
    names = [each.name for each in function.arguments]
    return function, function.attributes, function.linkage, function.calling_convention, names


def _header(function: Function) -> list[str]:
    lines = print_function(function).split("\n", 2)
    return [
        _HEADER_NOISE.sub(r"\1", line) for line in lines[: 2 if lines[0].startswith(";") else 1]
    ]
