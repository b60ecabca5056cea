"""Turns the formulas of variables, over the IR's values, into terms over virtual registers.

`mir/variables.py` has the design. A value that selection folded into an instruction has no
register, and any value's register is reused in the end. So each may also be worked out again from
its operands, a few levels deep.
"""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.emit.dwarf.scopes import FunctionScopes
from imugi.codegen.isel.assignments import IN_MEMORY, UNKNOWN, AssignmentLog
from imugi.codegen.isel.graph import Graph, legal_parts
from imugi.codegen.isel.node import Node
from imugi.ir.constants import ConstantExpression, ConstantFloat, ConstantInt
from imugi.ir.debug.formulas import CONVERT, formula_of
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.isa.operations import Dag, DagIs
from imugi.isa.registers import NO_REGISTER
from imugi.mir.variables import HELD
from imugi.support.bits import mask, to_signed

_DEPTH: Final = 3
_MOST_HOLDERS: Final = 8
_ANY_WIDTH: Final = 64  # That of a number in an expression, which fits whatever it meets.
_MODULAR: Final = ("plus", "minus", "mul", "and", "or", "xor", "shl")
# How each of the others needs its operands extended to a word.
_EXTENDING: Final = {"shr": "zext", "eq": "zext", "ne": "zext", "shra": "sext", "div": "sext"}


@final
class TermMaker:
    """Make it once the graph is built, and call `finish` once instructions are selected."""

    def __init__(self, graph: Graph, values: list[Node | None], scopes: FunctionScopes) -> None:
        self.graph = graph
        self.values = values
        self.terms = graph.function.terms
        self.log = AssignmentLog(graph.function.source, scopes)
        self._numbers: dict[object, int] = {}
        self._known: dict[tuple[Value, int], int] = {}
        # For each node, the extensions of it and what it extends, with how many bits they share.
        self._relatives: dict[Node, list[tuple[Node, int]]] = {}
        slots = graph.function.variables
        self.is_needed = graph.optimises or any(
            [each.alloca not in slots for each in scopes.variables]
        )
        if self.is_needed:
            graph.points = self.log.points
            for nodes in graph.nodes:
                for node in nodes:
                    self._relate(node)

    def _relate(self, node: Node) -> None:
        bits = 8 << node.op - Dag.SEXT8 if DagIs.SIGN_EXTENSION[node.op] else 0
        if node.op == Dag.AND and node.operands[1].op == Dag.CONSTANT:
            number = node.operands[1].value
            bits = number.bit_length() if number == mask(number.bit_length()) else 0
        if bits:
            self._relatives.setdefault(node, []).append((node.operands[0], bits))
            self._relatives.setdefault(node.operands[0], []).append((node, bits))

    def finish(self) -> None:
        if not self.is_needed:
            return
        function = self.graph.function
        function.has_points = True
        function.variable_parts = self.log.parts
        made = {UNKNOWN: UNKNOWN}
        latest = [UNKNOWN] * len(self.log.parts)
        for point, part, formula in self.log.events:
            if formula not in made:
                made[formula] = self._of_formula(self.log.formulas[formula], _DEPTH)
            if made[formula] != latest[part]:
                latest[part] = made[formula]
                function.assignments.append((point, part, made[formula]))

    def _term(self, operation: str, width: int, numbers: list[int]) -> int:
        number = self._numbers.setdefault((operation, width, tuple(numbers)), len(self.terms))
        if number == len(self.terms):
            self.terms.append((operation, width, numbers))
        return number

    def _apply(self, operation: str, width: int, operands: list[int]) -> int:
        return UNKNOWN if UNKNOWN in operands else self._term(operation, width, operands)

    def _resized(self, term: int, width: int, extension: str) -> int:
        old = self.terms[term][1]
        return (
            term if old == width else self._term("low" if width < old else extension, width, [term])
        )

    def _of_formula(self, formula: list[str | Value], depth: int) -> int:
        stack: list[int] = []
        pending = formula[::-1]
        while pending:
            item = pending.pop()
            if isinstance(item, Value):
                stack.append(self._of_value(item, depth))
            else:
                stack.append(self._operate(item, pending, stack))
            if stack[-1] == UNKNOWN:
                return UNKNOWN
        return stack[0] if len(stack) == 1 else UNKNOWN

    def _operate(self, word: str, pending: list[str | Value], stack: list[int]) -> int:
        """Takes the operation's own numbers from `pending`, and its operands from the stack."""
        name = word.removeprefix("DW_OP_")
        word_width = self.graph.width
        number = 0
        if name in ("constu", "consts", "plus_uconst") or word == CONVERT:
            text = pending.pop() if pending else ""
            if not isinstance(text, str) or not text.isdigit():
                return UNKNOWN
            number = to_signed(int(text), 64)
        if name in ("constu", "consts", "plus_uconst"):
            stack.append(self._term("constant", _ANY_WIDTH, [number]))
            if name != "plus_uconst":
                return stack.pop()
            name = "plus"
        if not stack:
            return UNKNOWN
        top = stack.pop()
        if word == CONVERT:
            is_signed = bool(pending) and pending.pop() == "DW_ATE_signed"
            return self._resized(top, number, "sext" if is_signed else "zext")
        if word == IN_MEMORY or name == "deref":
            return self._term(name, word_width, [top])
        if not stack or not (name in _MODULAR or name in _EXTENDING):
            return UNKNOWN
        operands = [stack.pop(), top]
        width = min([self.terms[each][1] for each in operands])
        if name in _MODULAR and name != "shl":
            return self._term(name, width, operands)
        if width > word_width:
            return UNKNOWN
        extension = _EXTENDING.get(name, "zext")
        operands = [self._resized(each, width, extension) for each in operands]
        operands = [self._resized(each, word_width, extension) for each in operands]
        return self._term(name, 1 if name in ("eq", "ne") else width, operands)

    def _of_value(self, value: Value, depth: int) -> int:
        key = (value, depth)
        if key not in self._known:
            type = value.type
            width = self.graph.width if type.is_pointer else type.width
            if not (type.is_int or type.is_float or type.is_pointer):
                self._known[key] = UNKNOWN
            elif Is.LOCAL[value.opcode]:
                self._known[key] = self._of_local(value, width, depth)
            else:
                self._known[key] = self._of_constant(value, width)
        return self._known[key]

    def _of_constant(self, value: Value, width: int) -> int:
        if isinstance(value, ConstantInt):
            return self._term("constant", width, [value.signed]) if width <= 64 else UNKNOWN
        if isinstance(value, ConstantFloat):
            return self._term("constant", width, [value.bits]) if width <= 64 else UNKNOWN
        if value.opcode == Op.NULL:
            return self._term("constant", width, [0])
        if isinstance(value, ConstantExpression):
            instruction = Instruction(value.operator, value.type, value.operands.copy())
            instruction.subtype = value.subtype
            return self._of_formula(formula_of(instruction, self.graph.layout), 0)
        # To name a symbol that is defined elsewhere could change what is linked.
        if not isinstance(value, Global) or value.parent is None or value.is_declaration:
            return UNKNOWN
        is_local = isinstance(value, GlobalVariable) and bool(value.thread_local)
        if is_local or value.linkage == "available_externally":
            return UNKNOWN
        return self._term("@" + self.graph.symbols.of(value).name, width, [0])

    def _of_local(self, value: Value, width: int, depth: int) -> int:
        slot = self.graph.address_slots.get(value)
        if slot is not None:
            return self._term("deref", width, [self._term("frame", width, [slot.index, 0])])
        node = self.values[value.id] if 0 <= value.id < len(self.values) else None
        own = UNKNOWN
        if node is not None:
            parts = legal_parts([node])
            size = width if len(parts) == 1 else self.graph.width
            words = [self._of_node(each, size, value.opcode == Op.LOAD) for each in parts]
            own = words[0] if len(words) == 1 else self._apply("words", width, words)
        is_fixed = own != UNKNOWN and self.terms[own][0] in ("constant", "frame")
        if not depth or is_fixed or not isinstance(value, Instruction):
            return own
        again = self._of_formula(formula_of(value, self.graph.layout), depth - 1)
        if again == UNKNOWN or self.terms[again][1] < width:
            return own
        again = self._resized(again, width, "zext")
        return again if own == UNKNOWN else self._term("either", width, [own, again])

    def _of_node(self, node: Node, width: int, is_loaded: bool) -> int:
        if node.op == Dag.CONSTANT:
            return self._term("constant", width, [node.value])
        if node.op == Dag.FRAME and node.slot is not None:
            return self._term("frame", width, [node.slot.index, node.value])
        family = [node]
        for member in family:
            for other, bits in self._relatives.get(member, []):
                if bits >= width and other not in family and len(family) < _MOST_HOLDERS:
                    family.append(other)
        holders: list[int] = []
        for member in family:
            # The bits that nothing reads may be wrong, unless they came from outside.
            is_whole = member.op == Dag.READ_REGISTER or (is_loaded and DagIs.LOAD[member.op])
            if member.register != NO_REGISTER and (member.demanded >= width or is_whole):
                holders.append(member.register)
        return self._term(HELD, width, holders) if holders else UNKNOWN
