"""Takes every function of a module through built-in passes, in as many processes as that is worth.

The result is the same for any number of them. A function's new attributes stay hidden from the
others until the stage ends, new declarations are then put in order of name, and each body is left
normalised, as one that came from a worker is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.driver.workers import distribute, process_count
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.support.statistics import COUNTS

_DECLINED: Final = b""


@final
class FunctionStage:
    def __init__(self, module: Module, run: Callable[[Function], None]) -> None:
        self.module = module
        self.run_passes = run
        self.functions = module.definitions
        self.attributes = [function.attributes for function in self.functions]
        self.shared: dict[int, object] = {}

    def run(self, jobs: int) -> None:
        module = self.module
        known = len(module.functions)
        weights = [_weight(function) for function in self.functions]
        processes = process_count(weights, jobs)
        if processes > 1:
            from imugi.driver.transfer.format import shared_objects

            self.shared = shared_objects()
            distribute(weights, processes, self._run_here, self._run_away, self._receive)
            self.shared = {}
        else:
            for index in range(len(self.functions)):
                self._run_here(index)
        for function, attributes in zip(self.functions, self.attributes):
            function.attributes = attributes
        module.functions[known:] = sorted(module.functions[known:], key=_name)

    def _run_here(self, index: int) -> None:
        self.run_passes(self.functions[index])
        self._hide_attributes(index)

    def _run_away(self, index: int) -> bytes:
        from imugi.driver.transfer.encode import CannotSend, encode_body

        function = self.functions[index]
        known = len(self.module.functions)
        counts = COUNTS.current.copy()
        try:
            function.load()
            if function.has_labels:
                return _DECLINED
            self.run_passes(function)
            return encode_body(function, self.module.functions[known:], self.shared)
        except CannotSend:
            COUNTS.current.clear()
            COUNTS.current.update(counts)
            return _DECLINED
        finally:
            self._hide_attributes(index)

    def _receive(self, index: int, data: bytes) -> None:
        from imugi.driver.transfer.decode import decode_body

        if data == _DECLINED:
            self._run_here(index)
        else:
            decode_body(self.functions[index], data, self.shared)
            self._hide_attributes(index)

    def _hide_attributes(self, index: int) -> None:
        function = self.functions[index]
        function.attributes, self.attributes[index] = self.attributes[index], function.attributes


def _weight(function: Function) -> int:
    return function.value_limit if function.loader is None else function.size_hint


def _name(function: Function) -> str:
    return function.name
