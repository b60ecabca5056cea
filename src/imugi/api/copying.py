"""Cloning, inlining and changing a signature."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import overload

from imugi.analysis.global_uses import GlobalUses
from imugi.analysis.memory.pointers import is_in_frame
from imugi.api import core
from imugi.api.attributes import agree_with_callee, extension_for
from imugi.api.blocks import Block
from imugi.api.checks import adopt_type, block_of, checked_name, operand_for
from imugi.api.functions import Argument, Function
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.types import Type, function_type
from imugi.api.values import Value
from imugi.ir.types import VOID
from imugi.support.errors import EditError
from imugi.transform import signature
from imugi.transform.clone import Cloner
from imugi.transform.function_copy import copy_function
from imugi.transform.loop_copies import can_copy


class ValueMap:
    """What stands for each value and block in a copy: `copies[original]`.

    Anything that was not copied stands for itself, until you assign `copies[original] = other`.
    """

    __slots__ = ("_cloner",)

    def __init__(self, values: Mapping[Value, Value] | None = None) -> None:
        self._cloner = Cloner()
        for old, new in (values or {}).items():
            self[old] = new

    @overload
    def __getitem__(self, original: Block) -> Block: ...
    @overload
    def __getitem__(self, original: Value) -> Value: ...
    def __getitem__(self, original: Block | Value) -> Block | Value:
        if isinstance(original, Block):
            return wrap(self._cloner.block(original._ir))
        return wrap(self._cloner.value(unwrap(original, core.Value)))

    @overload
    def __setitem__(self, original: Block, other: Block) -> None: ...
    @overload
    def __setitem__(self, original: Value, other: Value) -> None: ...
    def __setitem__(self, original: Block | Value, other: Block | Value) -> None:
        if isinstance(original, Block):
            self._cloner.blocks[original._ir] = unwrap(other, core.Block)
            return
        old, new = unwrap(original, core.Value), unwrap(other, core.Value)
        if old.type is not new.type or old.is_constant:
            raise EditError(f"`{other!r}` cannot stand for `{original!r}`")
        self._cloner.values[old] = new

    def __iter__(self) -> Iterator[Block | Value]:
        return iter([*map(wrap, self._cloner.blocks), *map(wrap, self._cloner.values)])

    def __contains__(self, original: Block | Value) -> bool:
        return original._ir in self._cloner.blocks or original._ir in self._cloner.values

    def __repr__(self) -> str:
        return f"<ValueMap of {len(self._cloner.blocks)} blocks>"


def _or_new(values: ValueMap | None) -> ValueMap:
    if not isinstance(values, ValueMap | None):
        raise TypeError(f"expected ValueMap, not {type(values).__name__}: write ValueMap(values)")
    return values or ValueMap()


def can_clone(blocks: Iterable[Block]) -> bool:
    """False if one has its address taken, or holds something that must not be duplicated."""
    return can_copy([unwrap(each, core.Block) for each in blocks])


def clone_blocks(blocks: Iterable[Block], values: ValueMap | None = None) -> ValueMap:
    """Copies blocks of one function, so that the copies use and branch to one another.

    An instruction that `values` already has is left out, which is how a header's phi is replaced.
    Phis outside get entries for the copies that branch to them. The rest is for the caller: to add
    edges into the copies, to mend their phis, and to join values with an `SSAUpdater`.
    """
    handles = list(dict.fromkeys(blocks))
    copies = _or_new(values)
    if not handles:
        return copies
    function = unwrap(handles[0], core.Block).function
    originals = [block_of(function, each) for each in handles]
    cloner = copies._cloner
    if any(block in cloner.blocks for block in originals):
        raise EditError("each copy needs a ValueMap of its own")
    if not can_copy(originals):
        raise EditError("these blocks cannot be copied: ask can_clone")
    for block, twin in zip(originals, cloner.clone_blocks(originals, function, originals[-1])):
        twin.name = block.name
    for block in originals:
        for target in block.succs:
            for phi in [] if target in cloner.blocks else target.phis:
                phi.add_incoming(cloner.value(phi.incoming(block)), cloner.block(block))
    return copies


def clone_function(function: Function, name: str, values: ValueMap | None = None) -> Function:
    """A new internal function with the same body. Its name must be free.

    An argument that `values` maps to a constant is replaced by it, and `values` gains the rest.
    """
    original = unwrap(function, core.Function)
    cloner = _or_new(values)._cloner
    if original.is_declaration or original.has_labels:
        raise EditError(f"@{original.name} has no body, or takes the addresses of its blocks")
    if cloner.blocks or not all(each.is_constant for each in cloner.values.values()):
        raise EditError("a copy of a function needs a new ValueMap, which holds only constants")
    for argument in original.arguments:
        if argument in cloner.values and is_in_frame(argument):
            raise EditError(f"`{argument!r}` is a copy on the stack, so no constant stands for it")
    return wrap(copy_function(original, checked_name(name), cloner))


def _obstacle(call: core.Instruction) -> str:
    from imugi.passes.ipo.inline.legality import CalleeSummary, find_obstacle

    callee = call.called_function
    if callee is None or callee.is_declaration:
        return "it is no direct call of a definition"
    has_pads = call.function.personality is not None
    pads = CalleeSummary.of(call.function).exception_type if has_pads else None
    return find_obstacle(call, callee, pads)


def can_inline(call: Instruction) -> bool:
    """Whether `inline_call` would keep the meaning. It does not heed `noinline` or size."""
    return not _obstacle(unwrap(call, core.Instruction))


def inline_call(call: Instruction) -> list[Instruction]:
    """Replaces a call by its callee's body, and gives the calls that this brings in."""
    from imugi.passes.ipo.inline import expansion

    site = unwrap(call, core.Instruction)
    obstacle = _obstacle(site)
    if obstacle or site.called_function is None:
        raise EditError(f"cannot inline `{site!r}`: {obstacle}")
    made = expansion.inline_call(site, site.called_function)
    return [wrap(each) for each, _ in made if each.parent is not None]


def can_change_signature(function: Function) -> bool:
    """Whether it is a local definition, not variadic, that is only ever called directly.

    It must not be `optnone`, as all are from `clang -O0`, or have a string attribute of your own.
    """
    own = unwrap(function, core.Function)
    return signature.can_change_signature(own, GlobalUses(own.module))


def change_signature(
    function: Function,
    parameters: Sequence[Argument | Type],
    supply: Callable[[Instruction], Sequence[Value]] | None = None,
    *,
    drop_result: bool = False,
) -> None:
    """Removes, reorders and adds parameters, in a function and in all its calls.

    `parameters` lists the arguments to keep, and a type for each new one. `supply` gets each call,
    and gives the values for the new ones. What is removed must have no users.
    """
    own = unwrap(function, core.Function)
    uses = GlobalUses(own.module)
    if not signature.can_change_signature(own, uses):
        raise EditError(
            f"the signature of @{own.name} cannot change: it must be an internal definition that "
            "is only called directly, is neither variadic nor optnone, and has no unknown attribute"
        )
    kept = [each._ir for each in parameters if isinstance(each, Argument)]
    added = [each for each in parameters if not isinstance(each, Argument)]
    function_type(function.return_type, added)
    if len(set(kept)) < len(kept) or any(each.function is not own for each in kept):
        raise EditError(f"each argument to keep must be one of @{own.name}, listed once")
    if any(each.use_count for each in own.arguments if each not in kept):
        raise EditError("an argument to remove is still used")
    if drop_result and any(call.use_count for call in uses.calls(own)):
        raise EditError("the result of a call is still used")
    if added and supply is None and uses.calls(own):
        raise EditError("new parameters need `supply`, which gives their values at each call")
    arguments = [
        each._ir
        if isinstance(each, Argument)
        else core.Argument(own, -1, adopt_type(own.module, each._ir))
        for each in parameters
    ]
    sources = [each.index for each in arguments]
    signature.change_signature(own, arguments, VOID if drop_result else own.return_type)
    for index, source in enumerate(sources):
        if source < 0:
            extension = extension_for(arguments[index].type, own.module.triple)
            own.attributes = own.attributes.with_parameter(index, extension)
    for call in uses.calls(own):
        given = [] if supply is None else supply(wrap(call))
        if [each.type for each in given] != added:
            raise EditError(f"`supply` must give values of the types {added}")
        new = iter([operand_for(call.function, each) for each in given])
        block, following = call.block, call.next
        passed = [next(new) if source < 0 else call.operands[source] for source in sources]
        signature.change_call(call, passed, sources)
        made = block.terminator if following is None else following.previous
        assert made is not None
        agree_with_callee(made)
        if added:
            made.flags &= ~core.Flag.TAIL  # A new argument may point into the caller's frame.
