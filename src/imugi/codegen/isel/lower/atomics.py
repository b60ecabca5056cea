"""Atomic operations: the target's sequences where it has them, else the library's `__atomic_*`."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.calls import call_library, temporary
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.legalise.expansions import build
from imugi.codegen.isel.lower.asm_template import emit_template, result_in
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.pure_intrinsics import float_extreme
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.isel.values import lowered_type, reinterpret
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import ORDERING_NAMES, RMW_OPERATIONS, Op, Ordering
from imugi.ir.types import I8, I32, VOID, Type, int_type
from imugi.isa.operations import Dag
from imugi.machine.sequences import compare_exchange_sequence
from imugi.mir.code import BARRIER, COMPARE_EXCHANGE, MachineInstruction
from imugi.support.bits import is_power_of_two, mask

_C_ORDERINGS: Final = [0, 0, 0, 2, 3, 4, 5]
_UPDATES: Final = {
    "add": "a + b",
    "sub": "a - b",
    "and": "a & b",
    "nand": "~(a & b)",
    "or": "a | b",
    "xor": "a ^ b",
    "max": "smax(a, b)",
    "min": "smin(a, b)",
    "umax": "umax(a, b)",
    "umin": "umin(a, b)",
    "uinc_wrap": "select(uge(a, b), 0, a + 1)",
    "udec_wrap": "select(uge(a - 1, b), b, a - 1)",
    "usub_cond": "select(uge(a, b), a - b, a)",
    "usub_sat": "usub_sat(a, b)",
}
_SYNC_UPDATES: Final = "xchg add sub and nand or xor max min umax umin".split()
_FLOAT_UPDATES: Final = {"fadd": Dag.FADD, "fsub": Dag.FSUB, "fmax": Dag.FMAX, "fmin": Dag.FMIN}


class _Access:
    """One atomic instruction's memory, as an integer."""

    def __init__(self, lowerer: Lowerer, instruction: Instruction, type: Type) -> None:
        graph = self.graph = lowerer.graph
        self.address = lowerer.value(instruction.operands[int(instruction.opcode == Op.STORE)])
        self.type = lowered_type(graph, type)
        self.size = graph.layout.store_size(type)
        self.bits = int_type(8 * self.size)
        self.alignment = instruction.alignment
        self.ordering = instruction.details.ordering
        if instruction.details.failure_ordering == Ordering.SEQ_CST:
            self.ordering = Ordering.SEQ_CST
        elif instruction.details.failure_ordering == Ordering.ACQUIRE:
            stronger = {Ordering.MONOTONIC: Ordering.ACQUIRE, Ordering.RELEASE: Ordering.ACQ_REL}
            self.ordering = stronger.get(self.ordering, self.ordering)
        self.ordering_name = ORDERING_NAMES[self.ordering]
        self.order = graph.constant(I32, _C_ORDERINGS[self.ordering])
        is_whole = self.alignment >= self.size and is_power_of_two(self.size)
        self.is_native = is_whole and 8 * self.size <= graph.machine.target.atomic_width
        self.has_sized_call = is_whole and self.size <= 2 * graph.machine.word_size

    def to_bits(self, value: Node) -> Node:
        if value.type.is_int:
            return self.graph.resize(value, self.bits)
        return reinterpret(self.graph, value, self.bits)

    def from_bits(self, bits: Node) -> Node:
        if self.type.is_int:
            return self.graph.resize(bits, self.type)
        return reinterpret(self.graph, bits, self.type)

    def in_memory(self, bits: Node) -> Node:
        address = temporary(self.graph, self.bits)
        store(self.graph, bits, address, 1)
        return address

    def call_sized(self, name: str, result: Type, arguments: list[Node]) -> Node:
        promoted = [self.graph.resize(n, I32) if n.type.width < 32 else n for n in arguments]
        inputs = [self.address, *promoted, self.order]
        return call_library(self.graph, f"__atomic_{name}_{self.size}", result, inputs)

    def call_sync(self, name: str, arguments: list[Node], signed: bool = False) -> Node:
        """These routines take no lock, so they go with plain loads and stores."""
        graph = self.graph
        promoted = [graph.resize(n, I32, signed) if self.size < 4 else n for n in arguments]
        return call_library(
            graph, f"__sync_{name}_{self.size}", self.bits, [self.address, *promoted]
        )

    def call_general(self, name: str, result: Type, arguments: list[Node]) -> Node:
        inputs = [self.graph.number(self.size), self.address, *arguments, self.order]
        return call_library(self.graph, f"__atomic_{name}", result, inputs)


def _barrier(graph: Graph, text: str) -> None:
    if text:
        emit_template(graph, text, 0, [])
    else:
        graph.emit(MachineInstruction(BARRIER, [], []), NO_NODES)


def lower_fence(lowerer: Lowerer, fence: Instruction) -> None:
    graph = lowerer.graph
    text = graph.machine.target.fence(ORDERING_NAMES[fence.details.ordering], "")[0]
    _barrier(graph, "" if fence.details.sync_scope == "singlethread" else text)


def lower_atomic_load(lowerer: Lowerer, instruction: Instruction) -> Node:
    graph = lowerer.graph
    access = _Access(lowerer, instruction, instruction.type)
    if access.is_native:
        before, after = graph.machine.target.fence(access.ordering_name, "load")
        _barrier(graph, before)
        bits = load(graph, access.bits, access.address, access.size, Mark.VOLATILE)
        _barrier(graph, after)
    elif access.has_sized_call:
        bits = access.call_sized("load", access.bits, [])
    else:
        copy = temporary(graph, access.bits)
        access.call_general("load", VOID, [copy])
        bits = load(graph, access.bits, copy, 1)
    return access.from_bits(bits)


def lower_atomic_store(lowerer: Lowerer, instruction: Instruction) -> None:
    graph = lowerer.graph
    access = _Access(lowerer, instruction, instruction.operands[0].type)
    bits = access.to_bits(lowerer.value(instruction.operands[0]))
    if access.is_native:
        before, after = graph.machine.target.fence(access.ordering_name, "store")
        _barrier(graph, before)
        store(graph, bits, access.address, access.size, Mark.VOLATILE)
        _barrier(graph, after)
    elif access.has_sized_call:
        access.call_sized("store", VOID, [bits])
    else:
        access.call_general("store", VOID, [access.in_memory(bits)])


def _exchange_word(access: _Access, inputs: list[Node]) -> Node:
    """The old word. The inputs are as for the target's `compare_exchange`."""
    graph = access.graph
    function = graph.function
    width = max(access.bits.width, 32)
    made = MachineInstruction(COMPARE_EXCHANGE, [0, 0], [0] * len(inputs))
    made.immediates = [width, access.ordering]
    if compare_exchange_sequence(function, made, "") is None:
        text = function.target.compare_exchange(width, access.ordering_name, len(inputs) > 3)
        return emit_template(graph, text, 2, inputs)[0]
    made.defs = [function.new_register(), function.new_register()]
    made.uses = []
    made.early_defs = [0, 1]
    made.is_volatile = True
    graph.emit(made, inputs)
    return result_in(graph, made.defs[0], graph.word)


def _compare_exchange(access: _Access, expected: Node, desired: Node) -> tuple[Node, Node]:
    """The old value, and whether it was replaced."""
    graph = access.graph
    if not access.is_native:
        copy = access.in_memory(expected)
        success = access.order
        access.order = graph.constant(I32, {3: 0, 4: 2}.get(success.value, success.value))
        if access.has_sized_call:
            done = access.call_sized("compare_exchange", I8, [copy, desired, success])
        else:
            done = access.call_general(
                "compare_exchange", I8, [copy, access.in_memory(desired), success]
            )
        return load(graph, access.bits, copy, 1), graph.compare(Dag.NE, done, graph.constant(I8, 0))
    if not graph.machine.target.has_compare_exchange:
        old = access.call_sync("val_compare_and_swap", [expected, desired])
        return old, graph.compare(Dag.EQ, old, expected)
    width = access.bits.width
    if width >= 32:
        inputs = [access.address, extended(graph, expected, True), graph.words_of(desired)[0]]
        old = _exchange_word(access, inputs)
    else:
        shift = build(graph, "(a & 3) << 3", [access.address])
        parts = [
            extended(graph, expected, False),
            extended(graph, desired, False),
            graph.number(mask(width)),
        ]
        moved = [graph.binary(Dag.SHL, each, shift) for each in parts]
        aligned = graph.with_number(Dag.AND, access.address, -4)
        old = graph.binary(Dag.LSHR, _exchange_word(access, [aligned, *moved]), shift)
    old = graph.resize(old, access.bits)
    return old, graph.compare(Dag.EQ, old, expected)


def lower_compare_exchange(lowerer: Lowerer, instruction: Instruction) -> Node:
    access = _Access(lowerer, instruction, instruction.operands[1].type)
    expected, desired = [access.to_bits(lowerer.value(each)) for each in instruction.operands[1:]]
    old, done = _compare_exchange(access, expected, desired)
    return lowerer.graph.bundle(instruction.type, [access.from_bits(old), lowerer.boolean(done)])


def lower_atomic_update(lowerer: Lowerer, instruction: Instruction) -> Node:
    graph = lowerer.graph
    access = _Access(lowerer, instruction, instruction.type)
    operation = RMW_OPERATIONS[instruction.predicate]
    value = lowerer.value(instruction.operands[1])
    if access.is_native:
        name = "add" if operation == "sub" else operation
        text = graph.machine.target.atomic_update(name, access.bits.width, access.ordering_name)
        if text:
            bits = build(graph, "-a", [value]) if operation == "sub" else access.to_bits(value)
            old = emit_template(graph, text, 1, [access.address, graph.words_of(bits)[0]])[0]
            return access.from_bits(graph.resize(old, access.bits))
        if not graph.machine.target.has_compare_exchange and operation in _SYNC_UPDATES:
            name = "lock_test_and_set" if operation == "xchg" else f"fetch_and_{operation}"
            old = access.call_sync(name, [access.to_bits(value)], operation in ("max", "min"))
            return access.from_bits(old)
    elif access.has_sized_call and instruction.predicate <= RMW_OPERATIONS.index("xor"):
        name = "exchange" if operation == "xchg" else f"fetch_{operation}"
        return access.from_bits(access.call_sized(name, access.bits, [access.to_bits(value)]))
    first = load(graph, access.bits, access.address, access.alignment, Mark.VOLATILE)
    seen = graph.begin_loop([first])[0]
    wanted = access.to_bits(_updated(graph, operation, access.from_bits(seen), value))
    old, done = _compare_exchange(access, seen, wanted)
    graph.end_loop([old], graph.invert(done))
    return access.from_bits(old)


def _updated(graph: Graph, operation: str, old: Node, value: Node) -> Node:
    if operation == "xchg":
        return value
    if old.type.is_vector:
        lanes = [_updated(graph, operation, a, b) for a, b in zip(old.parts, value.parts)]
        return graph.bundle(old.type, lanes)
    if operation in _UPDATES:
        return build(graph, _UPDATES[operation], [old, value])
    if operation in _FLOAT_UPDATES:
        return graph.binary(_FLOAT_UPDATES[operation], old, value)
    return float_extreme(graph, operation == "fmaximum", old, value)
