"""What a loop does to memory."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.effects import call_effects, may_read_memory, may_write_memory
from imugi.analysis.memory.queries import AliasAnalysis, Location, argument_location
from imugi.ir.attributes import Effect
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op

_QUERIES: Final = 4000  # For one loop. Past that, everything may alias.


@final
class LoopMemory:
    def __init__(self, loop: Loop, aliases: AliasAnalysis) -> None:
        self.aliases = aliases
        self.writers: list[Instruction] = []
        self.readers: list[Instruction] = []  # Those that do not write.
        self._budget = _QUERIES
        for block in loop.blocks:
            instruction = block.first
            while instruction is not None:
                if may_write_memory(instruction):
                    self.writers.append(instruction)
                elif may_read_memory(instruction):
                    self.readers.append(instruction)
                instruction = instruction.next

    def reads_the_same(self, reader: Instruction) -> bool:
        """Is all that it reads left alone by the loop?"""
        if not self.writers or not may_read_memory(reader):
            return True
        if reader.opcode == Op.LOAD:
            location = self.aliases.location(reader)
            if reader.get_metadata("invariant.load") or self.aliases.is_constant(location):
                return True
            return not self.is_written(location, set())
        if call_effects(reader) & ~Effect.ARGUMENTS:
            return False
        for index, argument in enumerate(reader.arguments):
            if argument.type.scalar.is_pointer and (
                argument.type.is_vector or self.is_written(argument_location(reader, index), set())
            ):
                return False
        return True

    def is_written(self, location: Location, ignored: set[Instruction]) -> bool:
        writers = self.writers
        for index in range(len(writers)):
            writer = writers[index]
            if writer.parent is not None and writer not in ignored:
                self._budget -= 1
                if self._budget < 0 or self.aliases.may_modify(writer, location):
                    writers[index] = writers[0]  # It is likely to clobber the next one too.
                    writers[0] = writer
                    return True
        return False

    def is_read(self, location: Location, ignored: set[Instruction]) -> bool:
        for reader in self.writers + self.readers:
            if reader.parent is not None and reader not in ignored:
                self._budget -= 1
                if self._budget < 0 or self.aliases.may_read(reader, location):
                    return True
        return False
