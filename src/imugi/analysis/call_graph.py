"""Which functions call which."""

from __future__ import annotations

from typing import final

from imugi.analysis.global_uses import linking_instructions
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.support.components import strongly_connected_components


@final
class CallGraph:
    """The direct calls of a module when this was made. It does not follow later edits."""

    def __init__(self, module: Module) -> None:
        self._callees: dict[Function, list[Function]] = {}
        self._sites: dict[Function, list[Instruction]] = {}
        self._recursive: set[Function] = set()
        definitions = module.definitions
        for function in definitions:
            self._scan(function)
        numbers = {function: number for number, function in enumerate(definitions)}
        edges = [
            [numbers[callee] for callee in self._callees[function] if callee in numbers]
            for function in definitions
        ]
        # The defined functions, grouped by mutual recursion, callees before their callers.
        self.components: list[list[Function]] = []
        for members in strongly_connected_components(edges):
            component = [definitions[member] for member in members]
            self.components.append(component)
            if len(members) > 1 or members[0] in edges[members[0]]:
                self._recursive.update(component)

    def callees(self, function: Function) -> list[Function]:
        """Each once, in the order of the text, declarations too."""
        return self._callees.get(function, []).copy()

    def callers(self, function: Function) -> list[Function]:
        """Each once, in the order of the text."""
        return list({site.function: None for site in self._sites.get(function, [])})

    def call_sites(self, function: Function) -> list[Instruction]:
        """The instructions that call it."""
        return self._sites.get(function, []).copy()

    def is_recursive(self, function: Function) -> bool:
        """Does a chain of direct calls lead back to it?"""
        return function in self._recursive

    def _scan(self, function: Function) -> None:
        callees: dict[Function, None] = {}
        for instruction in linking_instructions(function):
            if instruction.is_call:
                callee = instruction.callee
                if isinstance(callee, Function):
                    callees[callee] = None
                    self._sites.setdefault(callee, []).append(instruction)
        self._callees[function] = list(callees)
