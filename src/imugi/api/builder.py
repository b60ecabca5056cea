"""The builder: a method for each instruction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from imugi.api import core
from imugi.api.blocks import Block
from imugi.api.calls import CallBuilder
from imugi.api.checks import adopt_type, block_of, checked_name, operand_for, target_for
from imugi.api.enums import Flags, Op, Ordering, Pred, bits_of, number_of
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.types import Type
from imugi.api.values import ConstantInt, Value
from imugi.ir.constants import const_aggregate, const_int, const_poison
from imugi.ir.opcodes import RMW_OPERATIONS
from imugi.ir.type_rules import is_value_type
from imugi.ir.types import I1, I32, VOID, struct_type, vector_type
from imugi.support.errors import EditError
from imugi.transform.clone import drop_alias_scopes

if TYPE_CHECKING:
    from imugi.api.copying import ValueMap

AtomicOperation: TypeAlias = Literal[
    "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub",
    "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum",
]  # fmt: skip


def _member_path(path: Sequence[int]) -> list[int]:
    if not isinstance(path, Sequence) or not all(isinstance(each, int) for each in path):
        raise TypeError(f"a path is a list of Python's ints, such as [1], not {path!r}")
    return [*path]


class Builder(CallBuilder):
    """Inserts before an instruction, with its source location, or at the end of a block.

    Each method gives the new instruction, and folds nothing. One that has a result takes a `name`.
    """

    __slots__ = ()

    def binary(
        self, opcode: Op, left: Value, right: Value, flags: Flags = 0, *, name: str = ""
    ) -> Instruction:
        """Integer or float arithmetic, a shift or a bitwise operation."""
        code = number_of(opcode, Op)
        a, b, bits = self._value(left), self._value(right), bits_of(flags)
        return self._make(code, name, lambda build: build.binary(code, a, b, bits))

    def fneg(self, value: Value, flags: Flags = 0, *, name: str = "") -> Instruction:
        """A float with the other sign."""
        a, bits = self._value(value), bits_of(flags)
        return self._make(Op.FNEG, name, lambda build: build.fneg(a, bits))

    def compare(
        self, predicate: Pred, left: Value, right: Value, flags: Flags = 0, *, name: str = ""
    ) -> Instruction:
        """An `icmp` or an `fcmp`, as the predicate says."""
        test = number_of(predicate, Pred)
        a, b, bits = self._value(left), self._value(right), bits_of(flags)
        return self._make(Op.ICMP, name, lambda build: build.compare(test, a, b, bits))

    def cast(
        self, opcode: Op, value: Value, type: Type, flags: Flags = 0, *, name: str = ""
    ) -> Instruction:
        """A conversion, such as `Op.SITOFP` or `Op.PTRTOINT`."""
        code = number_of(opcode, Op)
        a, to, bits = self._value(value), self._type(type), bits_of(flags)
        return self._make(code, name, lambda build: build.cast(code, a, to, bits))

    def resize(self, value: Value, type: Type, signed: bool = False) -> Value:
        """An integer truncated, extended or left as it is, so that it has this type."""
        old, new = self._value(value).type, self._type(type)
        if old is new:
            return value
        widen = Op.SEXT if signed else Op.ZEXT
        return self.cast(Op.TRUNC if new.scalar.width < old.scalar.width else widen, value, type)

    def select(
        self, condition: Value, if_true: Value, if_false: Value, *, name: str = ""
    ) -> Instruction:
        """One of two values, by an `i1`."""
        test, a, b = self._value(condition), self._value(if_true), self._value(if_false)
        return self._make(Op.SELECT, name, lambda build: build.select(test, a, b))

    def freeze(self, value: Value, *, name: str = "") -> Instruction:
        """The value, or some fixed one if it is `undef` or `poison`, so that all uses agree."""
        a = self._value(value)
        return self._make(Op.FREEZE, name, lambda build: build.freeze(a))

    def phi(self, type: Type, *, name: str = "") -> Instruction:
        """A phi, which goes first in the block. Give it its entries with `add_incoming`."""
        self._ir.block = block_of(self._ir.block.function, self.block)
        if not is_value_type(self._type(type)):
            raise EditError(f"a phi cannot have type {type}")
        checked_name(name)
        made = self._ir.phi(self._type(type))
        made.name = name
        return wrap(made)

    def alloca(self, type: Type, count: Value | None = None, *, name: str = "") -> Instruction:
        """Room on the stack. `mem2reg` takes only those at `Builder.at_start(function.entry)`."""
        held, number = self._type(type), None if count is None else self._value(count)
        return self._make(Op.ALLOCA, name, lambda build: build.alloca(held, 0, number))

    def load(
        self,
        type: Type,
        pointer: Value,
        alignment: int = 0,
        flags: Flags = 0,
        ordering: Ordering = Ordering.NOT_ATOMIC,
        *,
        name: str = "",
    ) -> Instruction:
        """A read of memory. The alignment is by default the type's."""
        made = core.Instruction(core.Op.LOAD, self._type(type), [self._value(pointer)])
        return self._access(made, made.type, alignment, flags, ordering, name)

    def store(
        self,
        value: Value,
        pointer: Value,
        alignment: int = 0,
        flags: Flags = 0,
        ordering: Ordering = Ordering.NOT_ATOMIC,
    ) -> Instruction:
        """A write of memory."""
        made = core.Instruction(core.Op.STORE, VOID, [self._value(value), self._value(pointer)])
        return self._access(made, made.operands[0].type, alignment, flags, ordering, "")

    def gep(
        self,
        type: Type,
        pointer: Value,
        indices: Sequence[Value],
        flags: Flags = 0,
        *,
        name: str = "",
    ) -> Instruction:
        """A `getelementptr`. The first index steps over whole objects. A field's is an `i32`."""
        held, base, bits = self._type(type), self._value(pointer), bits_of(flags)
        steps = [self._value(each) for each in indices]
        return self._make(Op.GETELEMENTPTR, name, lambda build: build.gep(held, base, steps, bits))

    def atomic_rmw(
        self,
        operation: AtomicOperation,
        pointer: Value,
        value: Value,
        ordering: Ordering = Ordering.SEQ_CST,
        *,
        name: str = "",
    ) -> Instruction:
        """Combines a value with memory in one step, as by `add`, and gives what was there."""
        if operation not in RMW_OPERATIONS:
            raise EditError(f"the atomic operations are {', '.join(RMW_OPERATIONS)}")
        operands = [self._value(pointer), self._value(value)]
        made = core.Instruction(core.Op.ATOMICRMW, operands[1].type, operands)
        made.predicate = RMW_OPERATIONS.index(operation)
        return self._access(made, made.type, 0, 0, ordering, name)

    def compare_exchange(
        self,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering = Ordering.SEQ_CST,
        *,
        name: str = "",
    ) -> Instruction:
        """A `cmpxchg`. It gives a struct of what was there and whether that was `expected`."""
        operands = [self._value(pointer), self._value(expected), self._value(new)]
        made = core.Instruction(core.Op.CMPXCHG, struct_type([operands[1].type, I1]), operands)
        on_failure = {Ordering.RELEASE: Ordering.MONOTONIC, Ordering.ACQ_REL: Ordering.ACQUIRE}
        made.own_details().failure_ordering = on_failure.get(ordering, ordering).value
        return self._access(made, operands[1].type, 0, 0, ordering, name)

    def fence(self, ordering: Ordering = Ordering.SEQ_CST) -> Instruction:
        """A barrier between accesses to memory."""
        made = core.Instruction(core.Op.FENCE, VOID, [])
        made.own_details().ordering = number_of(ordering, Ordering)
        return self._insert(made, "")

    def extract_value(
        self, aggregate: Value, path: Sequence[int], *, name: str = ""
    ) -> Instruction:
        """A member of a struct or an array that is a value: the `path` `[1]` is its second."""
        whole, steps = self._value(aggregate), _member_path(path)
        return self._make(Op.EXTRACTVALUE, name, lambda build: build.extract_value(whole, steps))

    def insert_value(
        self, aggregate: Value, value: Value, path: Sequence[int], *, name: str = ""
    ) -> Instruction:
        """The struct or the array with one member replaced."""
        whole, part, steps = self._value(aggregate), self._value(value), _member_path(path)
        return self._make(Op.INSERTVALUE, name, lambda b: b.insert_value(whole, part, steps))

    def extract_element(self, vector: Value, index: Value, *, name: str = "") -> Instruction:
        """A lane of a vector."""
        operands = [self._value(vector), self._value(index)]
        made = core.Instruction(core.Op.EXTRACTELEMENT, operands[0].type.element, operands)
        return self._insert(made, name)

    def insert_element(
        self, vector: Value, value: Value, index: Value, *, name: str = ""
    ) -> Instruction:
        """The vector with one lane replaced."""
        operands = [self._value(vector), self._value(value), self._value(index)]
        made = core.Instruction(core.Op.INSERTELEMENT, operands[0].type, operands)
        return self._insert(made, name)

    def shuffle(
        self, first: Value, second: Value, lanes: Sequence[int | None], *, name: str = ""
    ) -> Instruction:
        """A vector of lanes picked from two, which are numbered on end. `None` picks poison."""
        picks: list[core.Value] = [
            const_poison(I32) if lane is None else const_int(I32, lane) for lane in lanes
        ]
        if not picks:
            raise EditError("a shuffle needs at least one lane")
        mask = const_aggregate(vector_type(I32, len(picks)), picks)
        operands = [self._value(first), self._value(second), mask]
        type = mask.type.with_scalar(operands[0].type.scalar)
        return self._insert(core.Instruction(core.Op.SHUFFLEVECTOR, type, operands), name)

    def jump(self, target: Block) -> Instruction:
        """An unconditional `br`."""
        to = self._target(target)
        return self._make(Op.BR, "", lambda build: build.jump(to))

    def branch(self, condition: Value, if_true: Block, if_false: Block) -> Instruction:
        """A `br` on an `i1`."""
        test, a, b = self._value(condition), self._target(if_true), self._target(if_false)
        return self._make(Op.BR, "", lambda build: build.branch(test, a, b))

    def switch(
        self, value: Value, default: Block, cases: Sequence[tuple[ConstantInt, Block]] = ()
    ) -> Instruction:
        """A `switch`. `add_case` gives it more cases."""
        test, other = self._value(value), self._target(default)
        pairs = [(unwrap(key, core.ConstantInt), self._target(block)) for key, block in cases]
        return self._make(Op.SWITCH, "", lambda build: build.switch(test, other, pairs))

    def indirect_branch(self, address: Value, targets: Sequence[Block]) -> Instruction:
        """A jump to what `Block.take_address` gave, which must be one of `targets`."""
        blocks = [self._target(each) for each in targets]
        made = core.Instruction(core.Op.INDIRECTBR, VOID, [self._value(address)], blocks)
        return self._insert(made, "")

    def ret(self, value: Value | None = None) -> Instruction:
        """A return."""
        result = None if value is None else self._value(value)
        return self._make(Op.RET, "", lambda build: build.ret(result))

    def unreachable(self) -> Instruction:
        """The end of a block that never finishes, as after a call of `abort`."""
        return self._make(Op.UNREACHABLE, "", lambda build: build.unreachable())

    def copy(
        self, original: Instruction, values: ValueMap | Mapping[Any, Any] | None = None
    ) -> Instruction:
        """A copy of any instruction, with `values[x]` for each value or block `x` that it names."""

        def mapped(each: Any) -> object:
            return values[each] if values is not None and each in values else each

        model = unwrap(original, core.Instruction)
        function = self._ir.block.function
        is_local = model.function is function
        operands = [operand_for(function, mapped(each)) for each in original.operands]
        blocks = [block_of(function, mapped(wrap(each))) for each in model.blocks]
        adopt_type(function.module, model.type)
        adopt_type(function.module, model.subtype)
        made = model.clone(operands)
        if blocks:
            made.blocks = blocks
        drop_alias_scopes(made)  # They hold within one copy of a body, not between two.
        if not is_local:  # These name the debug scopes of the other function.
            made.location = None
            made.set_metadata("DIAssignID", None)
            made.set_metadata("llvm.loop", None)
        return self._insert(made, model.name)

    def _target(self, block: Block) -> core.Block:
        return target_for(self._ir.block.function, block)

    def _access(
        self,
        made: core.Instruction,
        type: core.Type,
        alignment: int,
        flags: Flags,
        ordering: Ordering,
        name: str,
    ) -> Instruction:
        layout = self._ir.block.function.module.layout
        is_atomic = ordering is not Ordering.NOT_ATOMIC
        try:
            made.alignment = alignment or (layout.size_of if is_atomic else layout.alignment_of)(
                type
            )
            made.flags = bits_of(flags)
            if is_atomic:
                made.own_details().ordering = number_of(ordering, Ordering)
        except TypeError:
            made.erase()
            raise
        return self._insert(made, name)
