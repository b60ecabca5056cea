"""Reads a machine function's lines, and verifies what they say."""

from __future__ import annotations

import re
from typing import Final, final

from imugi.isa.instructions import Declaration
from imugi.mir.code import DIRECTIVE, FRAME_ADDRESS, PSEUDOS, MachineBlock, MachineInstruction, Phi
from imugi.mir.function import MachineFunction
from imugi.mir.spelling import takes_offset
from imugi.mir.text.shared import implied_predecessors
from imugi.mir.text.tokens import MirLine
from imugi.mir.text.values import ValueReader
from imugi.mir.verifier import verify_machine_function
from imugi.support.errors import InvalidCode
from imugi.support.names import did_you_mean

_BLOCK_HEADING: Final = re.compile(r"bb\.([0-9]{1,7})(?:\.(.+))?:")


def read_function(function: MachineFunction, heading: MirLine, lines: list[MirLine]) -> None:
    """Fills in an empty function, whose `form` is set."""
    reader = _MirReader(function)
    reader.read(heading, lines)
    try:
        verify_machine_function(function)
    except InvalidCode as fault:
        line = reader.lines.get(fault.subject, heading)
        line.position = 0
        raise line.error(fault.cause) from None


@final
class _MirReader:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.values = ValueReader(function)
        self.lines: dict[object, MirLine] = {}  # Of each block, phi and instruction.
        self.phi_sources: list[tuple[MachineBlock, Phi, list[MachineBlock]]] = []

    def read(self, heading: MirLine, lines: list[MirLine]) -> None:
        function = self.function
        starts = {line: self._new_block(line) for line in lines if line.peek().startswith("bb.")}
        if not starts:
            raise heading.error("the function has no blocks")
        block: MachineBlock | None = None
        with_preds: set[MachineBlock] = set()
        for line in lines:
            if line in starts:
                block = starts[line]
                if "preds" in self._properties(line, "MachineBlock", block):
                    with_preds.add(block)
            elif block is None:
                self._properties(line, "MachineFunction", function)
            else:
                self._statement(line, block)
        function.block_limit = max(function.block_limit, max(self.values.blocks) + 1)
        for block, predecessors in implied_predecessors(function.blocks).items():
            if block not in with_preds:
                block.preds = predecessors
        for block, phi, sources in self.phi_sources:
            inputs = dict(zip(sources, phi.inputs))
            if len(sources) != len(block.preds) or set(sources) != set(block.preds):
                raise self.lines[phi].error("a PHI needs one input for each predecessor", 1000)
            phi.inputs = [inputs[each] for each in block.preds]

    def _new_block(self, line: MirLine) -> MachineBlock:
        found = _BLOCK_HEADING.fullmatch(line.peek())
        if found is None:
            raise line.error("expected a block's heading, such as 'bb.3:'")
        block = MachineBlock(int(found[1]), 1.0, None)
        block.name = found[2] or ""
        if self.values.blocks.setdefault(block.id, block) is not block:
            raise line.error(f"there are two blocks bb.{block.id}")
        line.position += 1
        self.function.blocks.append(block)
        self.lines[block] = line
        return block

    def _properties(self, line: MirLine, kind: str, owner: object) -> list[str]:
        names = self.values.properties(line, kind, owner, "") if line.accept("#") else []
        line.finish()
        return names

    def _statement(self, line: MirLine, block: MachineBlock) -> None:
        defs: list[int] = []
        while "=" in line.tokens and line.has_item(not defs, "="):
            defs.append(self.values.register(line, True))
        if line.accept("PHI"):
            if len(defs) != 1 or block.instructions:
                raise line.error("a PHI has one result, and comes first in its block", 1)
            self._phi(line, block, Phi(defs[0], []))
            return
        made = MachineInstruction(self._declaration(line), defs, [])
        self._operands(line, made)
        self._properties(line, "MachineInstruction", made)
        self.lines[made] = line
        block.instructions.append(made)

    def _phi(self, line: MirLine, block: MachineBlock, phi: Phi) -> None:
        sources: list[MachineBlock] = []
        while not sources or line.accept(","):
            line.expect("[")
            phi.inputs.append(self.values.register(line))
            line.expect(",")
            sources.append(self.values.block(line))
            line.expect("]")
        line.finish()
        block.phis.append(phi)
        self.lines[phi] = line
        self.phi_sources.append((block, phi, sources))

    def _declaration(self, line: MirLine) -> Declaration:
        name = line.take("an instruction")
        isa = self.function.target.isa
        found = PSEUDOS.get(name) or isa.find(name)
        if found is None and self.function.target.vectors is not None:
            from imugi.mir.text.vectors import find_vector_opcode

            opcode = find_vector_opcode(name)
            if opcode is not None and "vector" not in line.tokens:
                raise line.error(f"'{name}' needs its state, such as # vector {{e8 m1 ta ma}}", 1)
            found = None if opcode is None else opcode.declaration
        if found is None:
            hint = did_you_mean(name, [*PSEUDOS, *isa.declarations])
            raise line.error(f"the target has no instruction '{name[:40]}'{hint}", 1)
        return found

    def _operands(self, line: MirLine, made: MachineInstruction) -> None:
        values = self.values
        numbers: list[int] = []
        is_first = True
        while line.peek() not in ("", "#"):
            if not is_first:
                line.expect(",")
            is_first = False
            if line.is_at_integer():
                numbers.append(line.integer())
            elif made.declaration is DIRECTIVE:
                made.directive = line.string()
            elif line.peek() != "@" and line.peek(1) != "(":
                made.uses.append(values.register(line))
            elif made.symbol is not None or made.slot is not None or numbers:
                raise line.error("only one symbol or slot is allowed, before any numbers")
            elif line.peek() == "FI":
                made.slot = values.slot(line)
                numbers.append(line.integer() if line.is_at_integer() else 0)
                if made.declaration is not FRAME_ADDRESS:
                    made.uses.append(self.function.target.registers.stack_pointer)
            else:
                made.symbol, offset = values.symbol(line)
                if takes_offset(made.declaration):
                    numbers.append(offset)
        if len(numbers) < len(made.declaration.immediates):
            raise line.error(f"too few immediates for '{made.declaration}'")
        made.immediates = numbers
