"""A whole file: machine functions, a line that gives the version, and the IR that they came from.

    # Machine code for function f
    ...
    --- imugi-mir 1
    # after isel
    # flags [["mattr", "+m"]]
    ---
    define i64 @f(i64 %x) ...

The IR supplies all that the back end does not change: variables, attributes and debug info.
"""

from __future__ import annotations

import json
from typing import Final, final

from imugi.formats.text.reader import read_text
from imugi.formats.text.source import to_utf8
from imugi.ir.function import Function
from imugi.mir.function import MachineFunction
from imugi.mir.text.reader import read_function
from imugi.mir.text.shared import HEADING
from imugi.mir.text.tokens import MirLine
from imugi.mir.text.values import read_global
from imugi.support.errors import InputError
from imugi.support.names import from_bytes, to_bytes

VERSION: Final = 1
_MARK: Final = "--- imugi-mir"


def write_file(functions: str, stage: str, flags: list[tuple[str, str]], module: str) -> bytes:
    middle = f"{_MARK} {VERSION}\n# after {stage}\n# flags {json.dumps(flags)}\n---\n"
    return to_bytes(functions + middle + module)


@final
class MirFile:
    """Functions are parsed one by one, once their targets are known."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        self.texts = from_bytes(to_utf8(data, path)).split("\n")
        marks = [at for at, text in enumerate(self.texts) if text.startswith(_MARK)]
        if not marks:
            raise InputError(
                f"this is not machine IR: it has no line '{_MARK} {VERSION}'",
                path,
                1,
                1,
                "To get machine IR, run: imugi llc -stop-after=isel FILE.ll",
            )
        self.stage = ""
        self.stage_line = self.flags_line = self._line(marks[0])
        self.flags: list[tuple[str, str]] = []
        start = self._read_middle(marks[0])
        # Blank lines keep the line numbers of errors right.
        self.module = read_text(to_bytes("\n" * start + "\n".join(self.texts[start:])), path)
        self.extents: dict[Function, tuple[int, int]] = {}
        self._find_functions(marks[0])

    def _line(self, index: int) -> MirLine:
        return MirLine(self.path, index + 1, self.texts[index])

    def _read_middle(self, mark: int) -> int:
        """Returns where the IR starts."""
        line = self._line(mark)
        line.position = 2
        version = line.integer()
        if version != VERSION:
            raise line.error(f"this is version {version} of machine IR; Imugi reads {VERSION}", 1)
        for index in range(mark + 1, len(self.texts)):
            line = self._line(index)
            if line.accept("---"):
                if not self.stage:
                    raise line.error("expected a line such as '# after isel' before this", 1)
                return index + 1
            if line.tokens:
                line.expect("#")
                if line.accept("after"):
                    self.stage = line.take("a stage")
                    self.stage_line = line
                else:
                    line.expect("flags")
                    self._read_flags(line)
                line.finish()
        raise line.error("expected a line '---', and then the IR")

    def _read_flags(self, line: MirLine) -> None:
        self.flags_line = line
        line.expect("[")
        while line.has_item(not self.flags, "]"):
            line.expect("[")
            name = line.string()
            line.expect(",")
            self.flags.append((name, line.string()))
            line.expect("]")

    def _find_functions(self, end: int) -> None:
        starts = [at for at in range(end) if self.texts[at].startswith(HEADING)]
        for index in range(starts[0] if starts else end):
            if self._line(index).tokens:
                raise self._line(index).error(f"expected '{HEADING}NAME'")
        for start, stop in zip(starts, [*starts[1:], end]):
            line = self._line(start)
            line.position = len(HEADING.split())
            source = read_global(line, self.module)
            if not isinstance(source, Function) or source.is_declaration or source in self.extents:
                raise line.error("expected a function that the IR defines, and each only once", 1)
            line.finish()
            self.extents[source] = (start, stop)

    def fill(self, function: MachineFunction) -> None:
        if function.source not in self.extents:
            raise InputError("the file has no machine code for it")
        start, stop = self.extents[function.source]
        lines = [self._line(index) for index in range(start + 1, stop)]
        read_function(function, self._line(start), [each for each in lines if each.tokens])
