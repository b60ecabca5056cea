"""A node of the low-level graph, and what is known of the top bits of its register."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.instruction import Instruction
from imugi.ir.types import Type
from imugi.isa.operations import Dag, DagIs
from imugi.isa.registers import NO_REGISTER
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.operands import Slot, Symbol

NO_NODES: Final[list[Node]] = []


class Mark:
    """The bits of a node's `marks`."""

    VOLATILE: Final = 1
    INVARIANT: Final = 2
    FEEDS_PHI: Final = 4  # Folding it into a user would keep the phi's old value alive.
    NSW: Final = 8
    EXACT: Final = 16
    NEEDED: Final = 32  # Selection has chosen a user that reads it from a register.
    OF_ORIGIN: Final = 64  # It is all or part of the access that its `origin` makes.


@final
class Node:
    """A value of a legal type is a node in a block. Any other is a node whose `parts` hold it:

    - a narrow integer: one word, whose upper bits may be anything;
    - a wide integer: its words, the lowest first, and the top of the last may be anything;
    - a float without registers: the integer of its bits;
    - a vector, a struct or an array: its members.
    """

    def __init__(self, op: int, type: Type, operands: list[Node], id: int) -> None:
        self.op = op
        self.type = type
        self.operands = operands
        self.id = id
        self.value = 0  # A constant's, signed; an offset; a register.
        self.parts = NO_NODES
        self.block: MachineBlock | None = None
        self.marks = 0
        self.sign_bits = 1  # Leading bits known to be equal.
        self.zeros = 0  # Leading bits known to be zero.
        self.demanded = 0  # Low bits that some user reads.
        self.uses = 0
        self.register = NO_REGISTER
        self.symbol: Symbol | None = None
        self.slot: Slot | None = None
        self.instruction: MachineInstruction | None = None  # MACHINE's or CHOSEN's, less operands.
        self.origin: Instruction | None = None
        self.meaning: Node | None = None  # The operation that this is an expansion of.
        self.replacement: Node | None = None

    def is_number(self, value: int) -> bool:
        return self.op == Dag.CONSTANT and self.value == value

    def know(self, sign_bits: int, zeros: int) -> None:
        self.zeros = max(zeros, 0)
        self.sign_bits = max(max(sign_bits, zeros), 1)


_LOADED_BITS: Final = {Dag.LOAD8: 8, Dag.LOAD16: 16, Dag.LOAD32: 32}
_EXTENDED_FROM: Final = {
    **{Dag.LOAD8S: 8, Dag.LOAD16S: 16, Dag.LOAD32S: 32, Dag.FPTOSI32: 32, Dag.FPTOUI32: 32},
    **{Dag.SEXT8: 8, Dag.SEXT16: 16, Dag.SEXT32: 32},
}


def infer_top_bits(node: Node, width: int) -> None:
    """Sets what holds of the register whatever the program's input, poison or not."""
    op = node.op
    if DagIs.COMPARISON[op] or DagIs.FLOAT_COMPARISON[op]:
        node.know(0, width - 1)
    elif op in _LOADED_BITS:
        node.know(0, width - _LOADED_BITS[op])
    elif op in _EXTENDED_FROM:
        node.know(width - _EXTENDED_FROM[op] + 1, 0)
    elif DagIs.BIT_COUNT[op] or DagIs.BIT_COUNT32[op]:
        node.know(0, width - 7)
    elif op == Dag.TO_BITS:
        node.know(width - node.operands[0].type.width + 1, 0)
    elif op == Dag.SELECT:
        _, a, b = node.operands
        node.know(min(a.sign_bits, b.sign_bits), min(a.zeros, b.zeros))
    elif len(node.operands) == 2:
        _infer_binary(node, node.operands[0], node.operands[1], width)


def _infer_binary(node: Node, a: Node, b: Node, width: int) -> None:
    op = node.op
    signs = min(a.sign_bits, b.sign_bits)
    zeros = min(a.zeros, b.zeros)
    amount = b.value if b.op == Dag.CONSTANT and 0 <= b.value < width else 0
    if op == Dag.AND or op == Dag.UMIN:
        node.know(signs, max(a.zeros, b.zeros))
    elif DagIs.EXTREME[op] or op in (Dag.OR, Dag.XOR):
        node.know(signs, zeros)
    elif op == Dag.ADD:
        node.know(signs - 1, zeros - 1)
    elif op == Dag.SUB:
        node.know(signs - 1, 0)
    elif op == Dag.MUL:
        node.know(a.sign_bits + b.sign_bits - width - 1, a.zeros + b.zeros - width)
    elif op == Dag.MULHU:
        node.know(0, min(a.zeros + b.zeros, width))
    elif op == Dag.LSHR:
        node.know(0, min(a.zeros + amount, width))
    elif op == Dag.ASHR:
        node.know(min(a.sign_bits + amount, width), min(a.zeros + amount, width) if a.zeros else 0)
    elif op == Dag.SHL and amount:
        node.know(a.sign_bits - amount, a.zeros - amount)
    elif op == Dag.UREM or op == Dag.UDIV:  # Division by zero is undefined.
        node.know(0, max(a.zeros, b.zeros) if op == Dag.UREM else a.zeros)
    elif op == Dag.SREM:
        node.know(a.sign_bits, 0)
    elif op == Dag.LSHR32 and amount & 31:
        node.know(0, 32 + (amount & 31))
    elif DagIs.SHIFT32[op] or DagIs.DIVISION32[op]:
        node.know(33, 0)
