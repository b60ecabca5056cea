"""Alias analysis as users ask it: about loads and stores, and afresh after each edit."""

from typing import final

from imugi.analysis.cache import Analysis
from imugi.analysis.memory.queries import AliasAnalysis, AliasResult, Location
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op


@final
class Aliasing(Analysis):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self._analysis = AliasAnalysis(function)

    def may_alias(self, first: Instruction, second: Instruction) -> bool:
        """Could these two loads or stores touch the same byte?"""
        return self._analysis.alias(self._location(first), self._location(second)) != AliasResult.NO

    def must_alias(self, first: Instruction, second: Instruction) -> bool:
        """Do they surely start at the same address?"""
        return (
            self._analysis.alias(self._location(first), self._location(second)) == AliasResult.MUST
        )

    def may_modify(self, instruction: Instruction, access: Instruction) -> bool:
        """Could an instruction of any kind write what this load or store touches?"""
        return self._analysis.may_modify(instruction, self._location(access))

    def _location(self, access: Instruction) -> Location:
        if access.opcode != Op.LOAD and access.opcode != Op.STORE:
            raise ValueError(f"expected a load or a store, not `{access!r}`")
        return self._analysis.location(access)
