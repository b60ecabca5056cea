"""The named parts of each kind of instruction, which spare users the order of operands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from imugi.api import core
from imugi.api.attributes import OWN, RESULT, Attributes, settle_before_reading
from imugi.api.enums import Ordering, Pred
from imugi.api.handles import Row, wrap
from imugi.api.values import ConstantInt, Value
from imugi.ir.opcodes import OPCODE_NAMES, RMW_OPERATIONS

if TYPE_CHECKING:
    from imugi.api.blocks import Block
    from imugi.api.functions import Function
    from imugi.api.types import Type

CALLS = "call invoke callbr"
_ACCESSES = "load store atomicrmw cmpxchg"


class Parts(Value):
    __slots__ = ()
    _ir: core.Instruction

    def _as(self, opcodes: str, part: str) -> core.Instruction:
        instruction = self._ir
        name = OPCODE_NAMES[instruction.opcode]
        if name not in opcodes.split():
            kinds = ", ".join(opcodes.split())
            raise TypeError(f"'{part}' is for {kinds}, and this is a {name}: test `opcode` first")
        if instruction.parent is None:
            raise TypeError(f"this {name} is erased, so it has no '{part}'")
        return instruction

    @property
    def predicate(self) -> Pred:
        """Of an `icmp` or an `fcmp`. Any other instruction's is `Pred.NONE`."""
        return Pred(self._ir.predicate) if core.Is.COMPARISON[self._ir.opcode] else Pred.NONE

    @property
    def pointer(self) -> Value:
        """The address of a load, a store or an atomic access, or the base of a `getelementptr`."""
        instruction = self._as(f"{_ACCESSES} getelementptr", "pointer")
        return wrap(instruction.operands[instruction.opcode == core.Op.STORE])

    @property
    def stored_value(self) -> Value:
        """What a `store` or a `cmpxchg` writes, or what an `atomicrmw` combines with memory."""
        instruction = self._as("store atomicrmw cmpxchg", "stored_value")
        return wrap(instruction.operands[0 if instruction.opcode == core.Op.STORE else -1])

    @property
    def accessed_type(self) -> Type:
        """The type that a load, a store or an atomic access reads or writes."""
        instruction = self._as(_ACCESSES, "accessed_type")
        return self.type if instruction.opcode == core.Op.LOAD else self.stored_value.type

    @property
    def alignment(self) -> int:
        """Of an `alloca` or an access, in bytes."""
        return self._as(f"{_ACCESSES} alloca", "alignment").alignment

    @property
    def ordering(self) -> Ordering:
        """Of an access or a `fence`."""
        return Ordering(self._as(f"{_ACCESSES} fence", "ordering").details.ordering)

    @property
    def atomic_operation(self) -> str:
        """Of an `atomicrmw`, such as `add` or `xchg`."""
        return RMW_OPERATIONS[self._as("atomicrmw", "atomic_operation").predicate]

    @property
    def allocated_type(self) -> Type:
        """What an `alloca` makes room for, `allocated_count` times."""
        return wrap(self._as("alloca", "allocated_type").subtype)

    @property
    def allocated_count(self) -> Value:
        """Of an `alloca`. It is the constant 1 but for an array of variable length."""
        return wrap(self._as("alloca", "allocated_count").operands[0])

    @property
    def indexed_type(self) -> Type:
        """What the pointer of a `getelementptr` is taken to point to."""
        return wrap(self._as("getelementptr", "indexed_type").subtype)

    @property
    def indices(self) -> list[Value]:
        """Of a `getelementptr`. The first steps over whole objects of the `indexed_type`."""
        return Row(map(wrap, self._as("getelementptr", "indices").operands[1:]))

    @property
    def member_path(self) -> list[int]:
        """The indices of an `extractvalue` or an `insertvalue`."""
        return Row(self._as("extractvalue insertvalue", "member_path").details.indices)

    @property
    def is_conditional(self) -> bool:
        """Whether it is a `br` that has a condition."""
        return self._ir.opcode == core.Op.BR and bool(self._ir.operands)

    @property
    def condition(self) -> Value:
        """What a conditional `br`, a `switch` or a `select` tests."""
        operands = self._as("br switch select", "condition").operands
        if not operands:
            raise TypeError("this br has no condition: test `is_conditional` first")
        return wrap(operands[0])

    @property
    def successors(self) -> list[Block]:
        """Where a terminator leads, once for each edge. Any other instruction has none.

        The order is true then false for a `br`, the default then the cases for a `switch`, and the
        normal block then the landing pad for an `invoke`.
        """
        return Row(map(wrap, self._ir.blocks if self._ir.is_terminator else []))

    @property
    def default(self) -> Block:
        """Where a `switch` goes if no case matches."""
        return wrap(self._as("switch", "default").blocks[0])

    @property
    def cases(self) -> list[tuple[ConstantInt, Block]]:
        """Each key of a `switch`, with its block."""
        switch = self._as("switch", "cases")
        pairs = zip(switch.operands[1:], switch.blocks[1:])
        return Row(
            [(wrap(key), wrap(to)) for key, to in pairs if isinstance(key, core.ConstantInt)]
        )

    @property
    def returned_value(self) -> Value | None:
        """What a `ret` gives, if anything."""
        operands = self._as("ret", "returned_value").operands
        return wrap(operands[0]) if operands else None

    @property
    def entries(self) -> list[tuple[Value, Block]]:
        """Each value of a phi, with the block that it comes from, once for each edge."""
        phi = self._as("phi", "entries")
        return Row([(wrap(value), wrap(block)) for value, block in zip(phi.operands, phi.blocks)])

    def incoming(self, block: Block) -> Value:
        """What a phi takes from this block."""
        return wrap(self._as("phi", "incoming").incoming(block._ir))

    @property
    def callee(self) -> Value:
        """What a call calls: a function, or any pointer."""
        return wrap(self._as(CALLS, "callee").callee)

    @property
    def called_function(self) -> Function | None:
        """The function that a call names. It is `None` for an indirect call, or for no call."""
        callee = self._ir.called_function if self._ir.operands else None
        return callee and wrap(callee)

    @property
    def is_indirect_call(self) -> bool:
        """Whether it calls through a pointer that is computed as the program runs."""
        return self._ir.is_call and bool(core.Is.LOCAL[self._as(CALLS, "callee").callee.opcode])

    @property
    def intrinsic(self) -> str:
        """For a call of `llvm.memcpy.p0.p0.i64`, `memcpy`. It is empty for anything else."""
        return self._ir.intrinsic if self._ir.operands else ""

    @property
    def arguments(self) -> list[Value]:
        """Of a call. Argument `n` is operand `n`."""
        return Row(map(wrap, self._as(CALLS, "arguments").arguments))

    @property
    def function_type(self) -> Type:
        """The type with which a call is made."""
        return wrap(self._as(CALLS, "function_type").subtype)

    @property
    def attributes(self) -> Attributes:
        """A call's own function attributes."""
        return Attributes(self._as(CALLS, "attributes"), OWN)

    @property
    def result_attributes(self) -> Attributes:
        """Those of a call's result."""
        return Attributes(self._as(CALLS, "result_attributes"), RESULT)

    def argument_attributes(self, index: int) -> Attributes:
        """Those of one argument of a call."""
        call = self._as(CALLS, "argument_attributes")
        return Attributes(call, range(call.argument_count)[index])

    def has_attribute(self, name: str) -> bool:
        """Whether it is a call that has this function attribute, or whose callee has it."""
        call = self._ir
        if not call.is_call:
            return False
        settle_before_reading(call.function, name)
        return call.has_attribute(name) or call.has_attribute('"' + name)
