"""Moving and merging instructions: what they claim must hold in the new place, or for both."""

from typing import Final

from imugi.analysis.memory.effects import DEMANDS_A_VALUE
from imugi.ir.attributes import NO_ATTRIBUTES, AttributeSet, attribute_list, attribute_set
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value

# Metadata and attributes whose breach gives poison are harmless on a speculated instruction.
_SPECULATABLE_METADATA: Final = ("range", "nonnull", "align", "fpmath", "annotation")
# Attributes that only promise something, so that a call may lose them.
_PROMISES: Final = (*DEMANDS_A_VALUE, "nonnull", "range", "nofpclass")
_DROPPABLE_FLAGS: Final = Flag.MAKES_POISON | Flag.FAST | Flag.TAIL


def hoist(instruction: Instruction, before: Instruction) -> None:
    """Moves a speculatable instruction to where it may run more often."""
    instruction.move_before(before)
    drop_assumptions(instruction)


def drop_assumptions(instruction: Instruction) -> None:
    """Drops the metadata and attributes that could make it undefined where it did not run."""
    metadata = instruction.metadata
    if metadata is not None:
        for kind in metadata:
            if kind not in _SPECULATABLE_METADATA:
                instruction.set_metadata(kind, None)
    _drop_attributes(instruction, list(DEMANDS_A_VALUE))


def _drop_attributes(instruction: Instruction, names: list[str]) -> None:
    old = instruction.attributes
    if old is not NO_ATTRIBUTES:
        parameters = [each.without(names) for each in old.parameters]
        instruction.attributes = attribute_list(old.function, old.result.without(names), parameters)


def is_same_operation(first: Instruction, second: Instruction) -> bool:
    """Given the same operands, could one stand for both, after `keep_common_claims`?"""
    return (
        first.opcode == second.opcode
        and first.type is second.type
        and first.predicate == second.predicate
        and first.subtype is second.subtype
        and len(first.operands) == len(second.operands)
        and (first.flags ^ second.flags) & ~_DROPPABLE_FLAGS == 0
        and (first.details is second.details or _have_same_details(first, second))
        and (first.attributes is second.attributes or _differ_in_promises(first, second))
    )


def is_identical(first: Instruction, second: Instruction) -> bool:
    """The same operation on the same operands."""
    if not is_same_operation(first, second):
        return False
    for index in range(len(first.operands)):
        if first.operands[index] is not second.operands[index]:
            return False
    if first.opcode == Op.PHI and first.parent is not second.parent:
        return False
    return first.blocks is second.blocks or first.blocks == second.blocks


def _have_same_details(first: Instruction, second: Instruction) -> bool:
    one = first.details
    two = second.details
    return (
        one.indices == two.indices
        and one.ordering == two.ordering
        and one.failure_ordering == two.failure_ordering
        and one.sync_scope == two.sync_scope
        and one.bundles == two.bundles
    )


def _differ_in_promises(first: Instruction, second: Instruction) -> bool:
    one = first.attributes
    two = second.attributes
    if one.function is not two.function:
        return False
    for index in range(max(len(one.parameters), len(two.parameters))):
        if one.parameter(index).without(_PROMISES) is not two.parameter(index).without(_PROMISES):
            return False
    return one.result.without(_PROMISES) is two.result.without(_PROMISES)


def _shared(first: AttributeSet, second: AttributeSet) -> AttributeSet:
    kept = []
    for attribute in first.attributes:
        other = second.get(attribute.key)
        if other is not None and other.argument == attribute.argument:
            kept.append(attribute)
    return attribute_set(kept)


def keep_common_claims(kept: Instruction, other: Instruction) -> None:
    """Weakens the flags, alignment, attributes and metadata of `kept` to what `other` has too."""
    kept.set_flags(kept.flags & (other.flags | ~_DROPPABLE_FLAGS))
    if other.alignment < kept.alignment:
        kept.alignment = other.alignment
    one = kept.attributes
    two = other.attributes
    if one is not two:
        parameters = [_shared(each, two.parameter(i)) for i, each in enumerate(one.parameters)]
        kept.attributes = attribute_list(one.function, _shared(one.result, two.result), parameters)
    metadata = kept.metadata
    if metadata is not None and metadata is not other.metadata:
        for kind, node in metadata.items():
            if other.get_metadata(kind) is not node:
                kept.set_metadata(kind, None)


def reuse_load(kept: Value, other: Instruction) -> None:
    """Lets a value, if it is a load that stays where it is, stand for `other`, a later one."""
    if not isinstance(kept, Instruction) or kept.opcode != Op.LOAD:
        return
    metadata = kept.metadata
    if metadata is None or "noundef" in metadata:
        return
    for kind in ("range", "nonnull", "align"):
        if kind in metadata and other.get_metadata(kind) is not metadata[kind]:
            kept.set_metadata(kind, None)
