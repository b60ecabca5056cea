"""Works out from the debug records which value each variable has at each instruction of the IR.

It is a forward dataflow problem. A record binds a part of a variable to a formula. At a join, a
binding survives if every way in agrees on it, or if a phi there joins just those values. Any other
part is unknown, which a debugger shows as optimised out.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.codegen.emit.dwarf.scopes import FunctionScopes, Variable
from imugi.ir.block import Block
from imugi.ir.debug.formulas import STACK_VALUE, record_formula, split_fragment, words_of
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import DebugRecord
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.mir.variables import ENTRY_POINT

UNKNOWN: Final = -1
IN_MEMORY: Final = "at"  # Ends a formula that gives the variable's address.
_FREE_ROUNDS: Final = 6  # After these, bindings may only be lost, so that the search ends.


@final
class AssignmentLog:
    """`events` are as `MachineFunction.assignments`, but with indices in `formulas`."""

    def __init__(self, function: Function, scopes: FunctionScopes) -> None:
        self.parts: list[tuple[int, int, int]] = []
        self.formulas: list[list[str | Value]] = []
        self.events: list[tuple[int, int, int]] = []
        self.points = [0] * function.value_limit
        self._part_numbers: dict[tuple[int, int, int], int] = {}
        self._parts_of: dict[int, list[int]] = {}  # By variable.
        self._formula_numbers: dict[object, int] = {}
        self._bindings: dict[Instruction, list[tuple[int, int]]] = {}  # Parts, and their formulas.
        self._changes: dict[Block, list[tuple[int, int]]] = {}
        self._initial: dict[int, int] = {}
        order = DominatorTree.of(function).reverse_postorder
        for block in order:
            for instruction in block.instructions:
                for record in instruction.debug_records or []:
                    variable = scopes.variable_of(record)
                    if variable is not None:
                        self._read(record, variable, instruction)
        self._write(order, self._solve(order))

    def _read(self, record: DebugRecord, variable: Variable, place: Instruction) -> None:
        fragment = split_fragment(words_of(record.operands[2]))[1]
        key = (variable.index, 0, variable.size)
        if fragment and fragment[1].isdigit() and fragment[2].isdigit():
            key = (variable.index, int(fragment[1]), int(fragment[2]))
        if key not in self._part_numbers:
            self._part_numbers[key] = len(self.parts)
            self._parts_of.setdefault(variable.index, []).append(len(self.parts))
            self.parts.append(key)
        part = self._part_numbers[key]
        formula = _meaning(record)
        number = self._number(formula)
        self._bindings.setdefault(place, []).append((part, number))
        self._changes.setdefault(place.block, []).append((part, number))
        subject = formula[0] if formula else None
        if isinstance(subject, Value) and part not in self._initial:
            is_parameter = subject.opcode == Op.ARGUMENT and variable.is_own_parameter
            is_first = not place.block.preds and len(formula) == 1
            if (is_parameter and is_first) or (record.kind == "declare" and not fragment):
                self._initial[part] = number
            elif record.kind == "declare" and subject.opcode == Op.ALLOCA:
                self._initial[part] = number

    def _number(self, formula: list[str | Value]) -> int:
        if not formula:
            return UNKNOWN
        number = self._formula_numbers.setdefault(tuple(formula), len(self.formulas))
        if number == len(self.formulas):
            self.formulas.append(formula)
        return number

    def _assign(self, state: dict[int, int], part: int, formula: int) -> list[int]:
        """Returns the parts that it overlaps, itself included."""
        variable, start, size = self.parts[part]
        touched: list[int] = []
        for other in self._parts_of[variable]:
            _, offset, length = self.parts[other]
            if not size or not length or (offset < start + size and start < offset + length):
                touched.append(other)
                state.pop(other, None)
        if formula != UNKNOWN:
            state[part] = formula
        return touched

    def _solve(self, order: list[Block]) -> dict[Block, dict[int, int]]:
        entering: dict[Block, dict[int, int]] = {}
        leaving: dict[Block, dict[int, int]] = {}
        stale = {order[0]}
        rounds = 0
        while stale:
            rounds += 1
            for block in order:
                if block not in stale:
                    continue
                stale.remove(block)
                state = self._join(block, leaving) if block.preds else self._initial
                old = entering.get(block)
                if old is not None and rounds > _FREE_ROUNDS:
                    state = {part: each for part, each in state.items() if old.get(part) == each}
                if state != old:
                    entering[block] = state
                    state = state.copy() if block in self._changes else state
                    for part, formula in self._changes.get(block, []):
                        self._assign(state, part, formula)
                    leaving[block] = state
                    stale.update(block.succs)
        return entering

    def _join(self, block: Block, leaving: dict[Block, dict[int, int]]) -> dict[int, int]:
        sources = [each for each in dict.fromkeys(block.preds) if each in leaving]
        states = [leaving[each] for each in sources]
        if len(states) == 1:
            return states[0]
        joined = states[0].copy()
        differing: dict[int, None] = {}
        for state in states[1:]:
            for part in [part for part, each in joined.items() if state.get(part) != each]:
                del joined[part]
                differing[part] = None
        phis: dict[object, Instruction] = {}
        for phi in block.phis if differing else []:
            inputs = dict(zip(phi.blocks, phi.operands))
            phis[tuple([self._number([inputs[each]]) for each in sources])] = phi
        for part in differing if phis else {}:
            found = phis.get(tuple([state.get(part, UNKNOWN) for state in states]))
            if found is not None:
                joined[part] = self._number([found])
        return joined

    def _write(self, order: list[Block], entering: dict[Block, dict[int, int]]) -> None:
        point = ENTRY_POINT
        state = self._initial.copy()
        events = self.events
        events += [(point, part, formula) for part, formula in state.items()]
        for block in order:
            wanted = entering[block]
            events += [(point + 1, part, UNKNOWN) for part in state if part not in wanted]
            events += [(point + 1, part, n) for part, n in wanted.items() if state.get(part) != n]
            state = wanted.copy()
            for instruction in block.instructions:
                point += 1
                self.points[instruction.id] = point
                for part, formula in self._bindings.get(instruction, []):
                    for other in self._assign(state, part, formula):
                        events.append((point, other, state.get(other, UNKNOWN)))


def _meaning(record: DebugRecord) -> list[str | Value]:
    """A formula for the variable's value, or one that ends in IN_MEMORY."""
    formula = record_formula(record)
    if not formula or any([isinstance(each, Value) and _is_lost(each) for each in formula]):
        return []
    if record.kind == "declare":
        return [*formula, IN_MEMORY]
    if record.kind == "assign":
        return []  # Its slot may have lost stores, and those through a pointer have no record.
    last = formula[-1]
    if not isinstance(last, str):
        return formula
    if last == "DW_OP_deref":
        return [*formula[:-1], IN_MEMORY]
    return formula[:-1] if last == STACK_VALUE else []


def _is_lost(value: Value) -> bool:
    return value.opcode == Op.POISON or value.opcode == Op.UNDEF
