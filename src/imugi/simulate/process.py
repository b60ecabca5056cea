"""Loads a linked program and runs it: as a Linux process, or on a board."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TextIO

from elftools.common.exceptions import ELFError

from imugi.cores.choose import find_core
from imugi.cores.model import Core
from imugi.simulate.boards import Board, board_for
from imugi.simulate.elf import extensions_of, loadable_segments, open_elf, symbols_of
from imugi.simulate.endings import Exit
from imugi.simulate.linux.kernel import Kernel
from imugi.simulate.memory import MAPPED
from imugi.simulate.processor import Processor
from imugi.simulate.trace import CommitTrace
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.simulate.profile import Profile


class Process:
    """`arguments` begin with the program's name. `docs/simulator.md` explains the rest."""

    def __init__(
        self,
        data: bytes,
        arguments: list[str],
        is_profiled: bool = False,
        *,
        core: Core | str | None = None,
        board: Board | str = "",
        vector_length: int = 0,
        is_harsh: bool = False,
    ) -> None:
        path = arguments[0]
        self.board = board if isinstance(board, Board) else board_for(data, board)
        if isinstance(core, str) or (core is None and self.board is not None):
            core = find_core(core or "")  # A board's timer counts cycles.
        self._elf = elf = open_elf(data, path)
        self._is_profiled = is_profiled
        self._kernel: Kernel | None = None
        try:
            self.processor = Processor(
                elf.elfclass,
                extensions=extensions_of(elf),
                core=core,
                is_profiled=is_profiled,
                address_bits=36 if elf.elfclass == 64 and self.board is None else 32,
                vector_length=vector_length,
                is_harsh=is_harsh,
            )
            if self.board is None:
                self.processor.system = self._kernel = Kernel(self.processor, elf, arguments)
            else:
                self._load_image(elf, self.board, arguments)
        except ELFError as error:
            raise InputError(f"this is no valid ELF file: {error}", path) from None
        except OSError as error:
            raise InputError(f"cannot load it: {os.strerror(error.errno or 0)}", path) from None
        self.base = 0 if self._kernel is None else self._kernel.base

    def address_of(self, name: str) -> int | None:
        found = [each["st_value"] for each in symbols_of(self._elf) if each.name == name]
        return self.base + int(found[0]) if found else None

    def trace_to(self, file: TextIO) -> None:
        self.processor.trace = CommitTrace(self.processor, file)

    def _load_image(self, elf: Any, board: Board, arguments: list[str]) -> None:
        from imugi.simulate.bare_metal import BareMetal

        if len(arguments) > 1:
            raise InputError(f"a program on board '{board.name}' takes no arguments", arguments[0])
        self.processor.system = BareMetal(self.processor, board)
        for segment in loadable_segments(elf, arguments[0]):
            address, data = segment["p_paddr"], segment.data()
            if not board.holds(address, len(data)):
                cause = f"the segment at {address:#x} does not fit board '{board.name}'"
                raise InputError(cause, arguments[0])
            self.processor.memory.write(address, data, MAPPED)
        self.processor.jump(elf["e_entry"])

    @property
    def cycles(self) -> int:
        return self.processor.cycles

    def run(self, drive: Callable[[], None] | None = None) -> int:
        """The exit status. Raises `Fault` if a signal ends the program.

        A debugger passes `drive`, which resumes the processor until the program ends.
        """
        try:
            with nullcontext() if self._kernel is None else self._kernel.running():
                while True:
                    drive() if drive else self.processor.resume(set())
        except Exit as end:
            return end.status

    def profile(self) -> Profile:
        from imugi.simulate.profile import Profile

        if not self._is_profiled:
            raise InputError("there is no profile, since the process was not made with is_profiled")
        return Profile(self.processor, self._elf, self.base)
