"""Reads the text form of the IR.

The top level is read first, with a skip over each function body. A body is parsed, upgraded and
verified when it is first needed, which may be in a worker. Those few bodies that bear on the rest
of the module, through a `blockaddress` or an intrinsic that nothing declares, are read at once.
"""

from __future__ import annotations

import re
from typing import Final, final

from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.upgrade import upgrade_declaration, upgrade_function, upgrade_module
from imugi.text.parse.bodies import Body, parse_body
from imugi.text.parse.parser import Parser
from imugi.text.parse.top_level import parse_top_level
from imugi.text.source import to_utf8

_INTRINSIC: Final = re.compile(rb'@"?(llvm\.[-\w$.]*)')


def read_text(data: bytes, path: str, lazy: bool = False) -> Module:
    """The verified module. With `lazy`, an error in a body is raised when that body is loaded."""
    return _Reader(to_utf8(data, path), path).read(lazy)


@final
class _Reader:
    def __init__(self, data: bytes, path: str) -> None:
        self._parser = Parser(data, path)
        self._bodies: dict[Function, Body] = {}
        self._positions: dict[Function, list[int]] = {}  # Of bodies parsed but not yet verified.

    def read(self, lazy: bool) -> Module:
        p = self._parser
        for body in parse_top_level(p):
            self._bodies[body.function] = body
            body.function.loader = self._load
        self._number_lines()
        upgrade_module(p.module)
        self._parse_entangled_bodies()
        for function in list(self._positions):
            self._finish(function)
        if not lazy:
            for function in self._bodies:
                function.load()
        return p.module

    def _number_lines(self) -> None:
        p = self._parser
        line = 1
        counted = 0
        for function in p.module.functions:
            position = p.positions[function]
            line += p.data.count(b"\n", counted, position)
            counted = position
            function.line = line

    def _load(self, function: Function) -> None:
        self._parse(function)
        self._finish(function)

    def _parse(self, function: Function) -> None:
        if function not in self._positions:
            function.loader = None
            self._positions[function] = parse_body(self._parser, self._bodies[function])

    def _finish(self, function: Function) -> None:
        self._positions.pop(function)
        upgrade_function(function)

    def _parse_entangled_bodies(self) -> None:
        p = self._parser
        marks = [name for name in set(_INTRINSIC.findall(p.data)) if p.named(name).symbol is None]
        if b"blockaddress" in p.data:
            marks.append(b"blockaddress")
            p.labels = {}
        for function, body in self._bodies.items():
            if any(p.data.find(mark, body.start, body.end) >= 0 for mark in marks):
                self._parse(function)
        self._bind_block_addresses()
        for _, function in sorted(p.implied_intrinsics.items(), key=lambda item: item[0]):
            if function.name in p.module.symbols:
                raise p.error("this intrinsic is called with two types", p.positions[function])
            p.module.add(function)
            upgrade_declaration(function)

    def _bind_block_addresses(self) -> None:
        p = self._parser
        for function, addresses in p.block_addresses.items():
            if function in self._bodies:
                self._parse(function)
            labels = (p.labels or {}).get(function, {})
            for word, address in addresses.items():
                block = address.block = labels.get(word)
                if block is None:
                    message = f"the function has no block '%{word.spelling}'"
                    raise p.error(message, p.positions[address])
                block.address = address
        p.labels = None
