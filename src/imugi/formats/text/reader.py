"""Reads the text form of the IR.

The top level is read first, with a skip over each function body. A body is parsed, upgraded and
verified when it is first needed, which may be in a worker. Those few bodies that bear on the rest
of the module, through a `blockaddress` or an intrinsic that they declare, are read at once.
"""

from __future__ import annotations

from typing import final

from imugi.formats.text.parse.bodies import Body, parse_body
from imugi.formats.text.parse.implied import declare_implied_intrinsics, hide_implied_intrinsics
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import end_of_name
from imugi.formats.text.parse.top_level import parse_top_level
from imugi.formats.text.source import to_utf8
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.upgrade import Upgrader
from imugi.ir.verify.bodies import check_body
from imugi.ir.verify.invalid import Invalid
from imugi.ir.verify.symbols import check_module
from imugi.support.names import to_bytes


def read_text(data: bytes, path: str, lazy: bool = False) -> Module:
    """The verified module. With `lazy`, an error in a body is raised when that body is loaded."""
    return _Reader(to_utf8(data, path), path).read(lazy)


def _intrinsics_named(data: bytes) -> set[bytes]:
    """One whose name is in quotes, and so may have escapes, counts as an empty name."""
    names: set[bytes] = set()
    at = data.find(b"@") + 1
    while at:
        if data[at] == 108 and data[at : at + 5] == b"llvm.":
            names.add(data[at : end_of_name(data, at)])
        elif data[at] == 34:  # "
            start = data[at + 1 : at + 6]
            if start == b"llvm." or start.lstrip(b"lvm").startswith(b"\\"):
                names.add(b"")
        at = data.find(b"@", at) + 1
    return names


@final
class _Reader:
    def __init__(self, data: bytes, path: str) -> None:
        self._parser = Parser(data, path)
        self._upgrader = Upgrader(self._parser.module)
        self._bodies: dict[Function, Body] = {}
        self._positions: dict[Function, list[int]] = {}  # Of bodies parsed but not yet verified.

    def read(self, lazy: bool) -> Module:
        p = self._parser
        module = p.module
        for body in parse_top_level(p):
            self._bodies[body.function] = body
            body.function.loader = self._load
        self._number_lines()
        self._parse_entangled_bodies()
        written = set(module.functions)
        implied = declare_implied_intrinsics(p, self._upgrader)
        self._upgrader.upgrade_module()
        try:
            check_module(module)
        except Invalid as fault:
            raise p.error(fault.message, p.positions.get(fault.subject, 0)) from None
        for function in list(self._positions):
            self._finish(function)
        self._load_declaring_bodies()
        self._order_declarations(written, implied)
        if not lazy:
            for function in self._bodies:
                function.load()
        return module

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
        positions = self._positions.pop(function)
        try:
            self._upgrader.upgrade_function(function)
            check_body(function)
        except Invalid as fault:
            subject = fault.subject
            position = self._parser.positions[function]
            if isinstance(subject, Instruction) and subject.id < len(positions):
                position = positions[subject.id]
            raise self._parser.error(fault.message, position) from None

    def _mentioning(self, mark: bytes) -> list[Function]:
        data = self._parser.data
        bodies = self._bodies.values()
        return [body.function for body in bodies if data.find(mark, body.start, body.end) >= 0]

    def _parse_entangled_bodies(self) -> None:
        p = self._parser
        entangled: list[Function] = []
        if b"blockaddress" in p.data:
            p.labels = {}
            entangled = self._mentioning(b"blockaddress")
        if any(p.named(name).symbol is None for name in _intrinsics_named(p.data)):
            entangled = list(self._bodies)
        for function in entangled:
            self._parse(function)
        self._bind_block_addresses()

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

    def _load_declaring_bodies(self) -> None:
        """Loads those whose calls of outdated intrinsics declare the successors."""
        data = self._parser.data
        for old in self._upgrader.unsettled:
            for function, body in self._bodies.items():
                has_spaces = data.find(b"addrspace", body.start, body.end) >= 0
                if self._upgrader.may_declare_more(old, has_spaces):
                    if data.find(to_bytes(old.name), body.start, body.end) >= 0:
                        function.load()

    def _order_declarations(self, written: set[Function], implied: list[Function]) -> None:
        """Puts those that the text does not have in LLVM's order."""
        upgrader = self._upgrader
        added: list[Function] = []
        for function in implied + upgrader.outdated:
            added += upgrader.successors(function) if function.parent is None else [function]
        added = [each for each in dict.fromkeys(added) if each not in written]
        module = self._parser.module
        if added:
            module.move_functions_last(added)
        replaced = [each for each in upgrader.outdated if each in written and each.replacement]
        if not replaced and not upgrader.unsettled:  # LLVM would declare hidden ones after those.
            hide_implied_intrinsics(added)
