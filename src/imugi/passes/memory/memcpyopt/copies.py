"""Makes a copy read from where its source came from, or a call write to where its result goes."""

from typing import Final

from imugi.analysis.library import is_left_to_library
from imugi.analysis.memory.effects import (
    always_continues,
    is_lifetime_marker,
    is_memory_intrinsic,
    is_volatile,
)
from imugi.analysis.memory.pointers import (
    dereferenceable_bytes,
    has_fixed_size,
    known_alignment,
    object_size,
)
from imugi.analysis.memory.queries import (
    AliasAnalysis,
    AliasResult,
    Location,
    argument_location,
    distance,
    location_of,
)
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.function import Argument
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.value import Value
from imugi.support.bits import common_alignment
from imugi.support.statistics import Statistic
from imugi.transform.dead_code import erase_with_operands
from imugi.transform.debug_variables import forget_contents
from imugi.transform.memory_calls import declared_alignment, make_memory_call, set_pointer

_MAX_DISTANCE: Final = 100
_MIN_AGGREGATE_BYTES: Final = 17  # A smaller one travels in registers.
_REMOVED: Final = Statistic("memcpyopt", "Copies removed or forwarded")


def _last_write(
    start: Instruction, location: Location, aliases: AliasAnalysis, passed: list[Instruction]
) -> Instruction | None:
    """What last wrote or allocated the location, on the one path to `start`."""
    instruction = start
    while len(passed) < _MAX_DISTANCE:
        earlier = instruction.previous
        if earlier is None:
            preds = instruction.block.preds
            if len(preds) != 1:
                break
            earlier = preds[0].terminator
        if earlier is location.address.base or aliases.may_modify(earlier, location):
            return earlier
        passed.append(earlier)
        instruction = earlier
    return None


def _untyped(call: Instruction, index: int, aliases: AliasAnalysis) -> Location:
    return Location(call.operands[index], argument_location(call, index).size, aliases.layout)


def _emit_copy(
    before: Instruction,
    name: str,
    target: Value,
    source: Value,
    length: Value,
    alignments: tuple[int, int],
) -> None:
    made = make_memory_call(before, name, target, source, length)
    set_pointer(made, 0, target, alignments[0])
    set_pointer(made, 1, source, alignments[1])


def copy_aggregate(store: Instruction, aliases: AliasAnalysis) -> bool:
    """Turns the store of a large aggregate that was just loaded into a copy."""
    load = store.operands[0]
    type = load.type
    if not type.is_aggregate or not isinstance(load, Instruction) or load.opcode != Op.LOAD:
        return False
    layout = aliases.layout
    if not load.is_simple or load.use_count > 1 or not has_fixed_size(type):
        return False
    source = location_of(load, False)
    passed: list[Instruction] = []
    _last_write(store, source, aliases, passed)
    if load not in passed or source.size < _MIN_AGGREGATE_BYTES:
        return False
    length = const_int(layout.index_type(source.pointer.type), source.size)
    target = location_of(store, False)
    name = "memcpy" if aliases.alias(target, source) == AliasResult.NO else "memmove"
    alignments = (store.alignment, load.alignment)
    _emit_copy(store, name, target.pointer, source.pointer, length, alignments)
    erase_with_operands(store)
    return True


def simplify_copy(copy: Instruction, aliases: AliasAnalysis) -> None:
    target = _untyped(copy, 0, aliases)
    source = _untyped(copy, 1, aliases)
    passed: list[Instruction] = []
    writer = _last_write(copy, source, aliases, passed)
    if source.size == 0 or distance(target, source, aliases.layout) == 0:
        pass
    elif writer is not None and (
        _is_unwritten(writer, source)
        or _forward(copy, writer, target, source, passed, aliases)
        or _write_in_place(copy, writer, target, passed, aliases)
    ):
        forget_contents(copy)
        _REMOVED.add()
    elif (
        _may_become(copy, "memcpy")
        and copy.intrinsic == "memmove"
        and not _may_overlap(target, source, aliases)
    ):
        alignments = (declared_alignment(copy, 0), declared_alignment(copy, 1))
        _emit_copy(copy, "memcpy", target.pointer, source.pointer, copy.operands[2], alignments)
    else:
        return
    erase_with_operands(copy)


def _may_become(copy: Instruction, name: str) -> bool:
    return copy.intrinsic == name or is_left_to_library(name, copy.function)


def _may_overlap(target: Location, source: Location, aliases: AliasAnalysis) -> bool:
    return not aliases.is_constant(source) and aliases.alias(target, source) != AliasResult.NO


def _is_unwritten(writer: Instruction, source: Location) -> bool:
    base = source.address.base
    if base.opcode != Op.ALLOCA:
        return False
    return writer is base or (writer.intrinsic == "lifetime.start" and writer.operands[0] is base)


def _forward(
    copy: Instruction,
    writer: Instruction,
    target: Location,
    source: Location,
    passed: list[Instruction],
    aliases: AliasAnalysis,
) -> bool:
    """Inserts a copy from the writer's own source, or a memset like the writer."""
    if not is_memory_intrinsic(writer) or is_volatile(writer):
        return False
    written = _untyped(writer, 0, aliases)
    offset = distance(written, source, aliases.layout)
    length = copy.operands[2]
    if offset is None or not (
        (offset == 0 and length is writer.operands[2])
        or (offset >= 0 and source.size > 0 and offset + source.size <= written.size)
    ):
        return False
    alignment = declared_alignment(copy, 0)
    if writer.intrinsic.startswith("memset"):
        if not _may_become(copy, "memset"):
            return False
        made = make_memory_call(copy, "memset", target.pointer, writer.operands[1], length)
        set_pointer(made, 0, target.pointer, alignment)
        return True
    origin = _untyped(writer, 1, aliases)
    if writer.intrinsic == "memmove" or any([aliases.may_modify(each, origin) for each in passed]):
        return False
    weaker = common_alignment(declared_alignment(writer, 1), offset)
    if weaker < min(alignment, declared_alignment(copy, 1)):
        return False
    if distance(origin, target, aliases.layout) == offset:
        return True  # The bytes would go back to where they still are.
    # A memmove may be a call where both copies were inline.
    if _may_overlap(target, origin, aliases) or not _may_become(copy, "memcpy"):
        return False
    pointer = Builder(copy).offset(origin.pointer, offset, Flag.INBOUNDS)
    _emit_copy(copy, "memcpy", target.pointer, pointer, length, (alignment, weaker))
    return True


def _write_in_place(
    copy: Instruction,
    call: Instruction,
    target: Location,
    passed: list[Instruction],
    aliases: AliasAnalysis,
) -> bool:
    """Hands the call the copy's destination in place of a temporary that it fills."""
    temporary = copy.operands[1]
    destination = target.pointer
    layout = aliases.layout
    if not isinstance(temporary, Instruction) or temporary.opcode != Op.ALLOCA:
        return False
    if call.opcode != Op.CALL or call.parent is not copy.parent:
        return False
    if call.operands[0] is not temporary or not call.has_parameter_attribute(0, "sret"):
        return False
    if destination.type is not temporary.type or object_size(temporary, layout) != target.size:
        return False
    users = [user for user in temporary.users_view() if not is_lifetime_marker(user)]
    if len(users) != 2 or call not in users or not aliases.is_private(temporary):
        return False
    # Nobody may see the destination change early, not even if the call unwinds or jumps out.
    if not _is_own_memory(destination, [call, *passed]) or not aliases.is_private(destination):
        return False
    if dereferenceable_bytes(destination, layout) < target.size:
        return False
    if max(known_alignment(destination, layout), declared_alignment(copy, 0)) < temporary.alignment:
        return False
    if any([aliases.effect_on(each, target) for each in [call, *passed]]):
        return False
    call.replace_operand(temporary, destination)
    call.set_flags(call.flags & ~Flag.TAIL)
    call.metadata = None
    return True


def _is_own_memory(destination: Value, meanwhile: list[Instruction]) -> bool:
    if isinstance(destination, Argument):
        attributes = destination.attributes
        return attributes.has("sret") and (
            attributes.has("dead_on_unwind") or all([always_continues(each) for each in meanwhile])
        )
    if not isinstance(destination, Instruction) or destination.opcode != Op.ALLOCA:
        return False
    return not destination.block.preds and destination not in meanwhile
