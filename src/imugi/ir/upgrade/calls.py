"""Rewrites the calls of outdated intrinsics, and the `callbr` of LLVM 14 and before."""

from typing import Final

from imugi.ir.attributes import EMPTY_SET, NO_ATTRIBUTES, attribute_list
from imugi.ir.builder import Builder
from imugi.ir.constants import (
    BlockAddress,
    ConstantInt,
    InlineAsm,
    const_int,
    const_null,
    const_poison,
    is_null,
)
from imugi.ir.debug.schema import RECORD_SIZES, record_holds_value
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.metadata import DebugRecord, MDNode, MDWord, Metadata, MetadataOperand
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import VOID, Kind, Type, function_type
from imugi.ir.upgrade.declarations import (
    DEBUG_INTRINSICS,
    LOST_PARAMETERS,
    SPLICES,
    is_segment_access,
)
from imugi.ir.value import Value
from imugi.support.errors import InputError

_MOST_CASTS: Final = 1000  # Unreachable code may hold a cycle of them.
# LLVM makes calls of these anew even where only the name has changed.
_ALWAYS_REMADE: Final = ("ctpop", "convert.from.fp16", "objectsize", "thread.pointer")


def upgrade_intrinsic_call(call: Instruction, old: Function) -> None:
    """`old` is the callee, which has left the module."""
    new = old.replacement
    is_debug = old.intrinsic in DEBUG_INTRINSICS
    if not isinstance(new, Function) and not is_debug and old.intrinsic not in SPLICES:
        return
    if call.subtype is not old.value_type:
        raise _invalid(call, old)
    is_renamed = isinstance(new, Function) and new.value_type is old.value_type
    if isinstance(new, Function) and is_renamed and new.intrinsic not in _ALWAYS_REMADE:
        call.retype_operand(len(call.operands) - 1, new)
    elif call.opcode != Op.CALL or call.argument_count != len(old.arguments):
        raise _invalid(call, old)
    elif is_debug:
        _make_debug_record(call, old)
    elif not isinstance(new, Function):
        _upgrade_splice(call, old)
    elif is_segment_access(new.intrinsic):
        from imugi.ir.upgrade.segments import upgrade_segment_call

        upgrade_segment_call(call, old, new)
    elif new.return_type is not old.return_type:
        _repack_result(call, old, new)
    elif new.intrinsic.startswith("riscv.v"):
        from imugi.ir.upgrade.riscv_vectors import with_gained_arguments

        arguments = with_gained_arguments(new.intrinsic, new.value_type, call.arguments)
        _call_instead(call, new, arguments)
    elif new.intrinsic.startswith("lifetime."):
        _upgrade_lifetime_marker(call, old, new.intrinsic)
    elif (new.intrinsic, len(old.arguments)) in LOST_PARAMETERS:
        _move_alignment_to_attributes(call, old, new)
    else:
        added = [const_null(each.type) for each in new.arguments[len(old.arguments) :]]
        _call_instead(call, new, [*call.arguments, *added])


def _invalid(call: Instruction, callee: Function) -> InputError:
    function = call.function
    message = f"in @{function.name}: invalid call of @{callee.name}"
    return InputError(message, function.module.path, function.line, 1)


def _call_instead(call: Instruction, callee: Function, arguments: list[Value]) -> None:
    """As in LLVM, only the name and the location outlast the change."""
    call.set_operands([*arguments, callee])
    call.subtype = callee.value_type
    call.attributes = NO_ATTRIBUTES
    call.flags = call.predicate = 0
    call.metadata = None
    if call.details.bundles:
        call.own_details().bundles = []


def _declared(call: Instruction, base: str, overload: Type, signature: Type) -> Function:
    name = intrinsic_name(base, [overload])
    module = call.function.module
    if name in module.symbols and module.get_function(name) is None:
        raise InputError(f"@{name} is the name of an intrinsic", module.path)
    callee = module.declare_function(name, signature)
    callee.attributes = intrinsic_attributes(base)
    return callee


def _upgrade_splice(call: Instruction, old: Function) -> None:
    """The sign of the offset said which way to go."""
    arguments = call.arguments
    offset = arguments[2] if len(arguments) == 3 else None
    if not isinstance(offset, ConstantInt):
        raise _invalid(call, old)
    base = "vector.splice.left" if offset.signed >= 0 else "vector.splice.right"
    arguments[2] = const_int(offset.type, abs(offset.signed))
    _call_instead(call, _declared(call, base, call.type, call.subtype), arguments)
    call.name = ""  # As in LLVM.


def _repack_result(call: Instruction, old: Function, new: Function) -> None:
    """The result was a struct with a name, which is now built from the one without."""
    fields = call.type.fields
    if fields != new.return_type.fields or call.subtype.fields != new.value_type.fields:
        raise _invalid(call, old)
    if call.type.kind != Kind.STRUCT or new.return_type.kind != Kind.STRUCT:
        raise _invalid(call, old)
    builder = Builder(call)
    parts = builder.call(new, call.arguments)
    parts.attributes = call.attributes
    whole: Value = const_poison(call.type)
    for index in range(len(fields)):
        whole = builder.insert_value(whole, builder.extract_value(parts, [index]), [index])
    call.replace_and_erase(whole)


def _upgrade_lifetime_marker(call: Instruction, old: Function, base: str) -> None:
    """Markers now apply to whole allocas. One on anything else had no effect."""
    if call.type is not VOID or len(old.arguments) != 2:
        raise _invalid(call, old)
    pointer = _without_casts(call.operands[1])
    if pointer.opcode != Op.ALLOCA:
        call.erase()
        return
    marker = _declared(call, base, pointer.type, function_type(VOID, [pointer.type]))
    _call_instead(call, marker, [pointer])


def _without_casts(pointer: Value) -> Value:
    for _ in range(_MOST_CASTS):
        source = _same_address(pointer) if isinstance(pointer, Instruction) else None
        if source is None:
            break
        pointer = source
    return pointer


def _same_address(pointer: Instruction) -> Value | None:
    """The operand whose address it only hands on."""
    if pointer.is_call:
        for index, argument in enumerate(pointer.arguments):
            if pointer.has_parameter_attribute(index, "returned"):
                return argument
    opcode = pointer.opcode
    is_start = opcode == Op.GETELEMENTPTR and all(is_null(i) for i in pointer.operands[1:])
    is_cast = opcode == Op.BITCAST or opcode == Op.ADDRSPACECAST
    return pointer.operands[0] if is_start or is_cast else None


def _move_alignment_to_attributes(call: Instruction, old: Function, new: Function) -> None:
    base = new.intrinsic
    arguments = call.arguments
    lost = LOST_PARAMETERS[base, len(arguments)]
    alignment = arguments.pop(lost)
    if not isinstance(alignment, ConstantInt) or alignment.unsigned & (alignment.unsigned - 1):
        raise _invalid(call, old)
    flags, metadata, attributes = call.flags, call.metadata, call.attributes
    _call_instead(call, new, arguments)
    amount = alignment.unsigned
    if base.startswith("masked."):
        call.flags, call.metadata = flags & ~Flag.FAST, metadata
        pointers = [lost - 1]
        data = call.type if lost == 1 else arguments[0].type
        amount = amount or call.function.module.layout.alignment_of(data.scalar)
    else:
        parameters = [attributes.parameter(index).without(["align"]) for index in (0, 1, 2, 4)]
        call.attributes = attribute_list(attributes.function, EMPTY_SET, parameters)
        pointers = [0] if base == "memset" else [0, 1]
    for index in pointers if amount else []:
        aligned = call.attributes.parameter(index).adding("align", str(amount))
        call.attributes = call.attributes.with_parameter(index, aligned)


def _make_debug_record(call: Instruction, callee: Function) -> None:
    if call.type is not VOID:
        raise _invalid(call, callee)
    if call.location is None and call.function.module.flag("Debug Info Version") != 3:
        call.erase()  # It is of a form too old to have an equivalent.
        return
    kind = callee.intrinsic.removeprefix("dbg.")
    arguments = call.arguments
    if kind == "value" and len(arguments) == 4 and not is_null(arguments.pop(1)):
        call.erase()  # An offset into the variable, which has no equivalent.
        return
    operands: list[Metadata | None] = [
        each.metadata for each in arguments if isinstance(each, MetadataOperand)
    ]
    if len(operands) != len(arguments) or len(operands) + 1 != RECORD_SIZES.get(kind, 4):
        raise _invalid(call, callee)
    # Faulty debug information is kept, with an empty node where a record must have one.
    for index, operand in enumerate(operands):
        if not isinstance(operand, MDNode) and not record_holds_value(kind, index):
            operands[index] = MDNode([])
    expression = operands[-1]
    if kind == "addr" and isinstance(expression, MDNode):
        kind = "value"
        operands[-1] = _dereferenced(expression)
    call.debug_records = call.debug_records or []
    call.debug_records.append(DebugRecord(kind, [*operands, call.location or MDNode([])]))
    call.erase()


def _dereferenced(expression: MDNode) -> MDNode:
    words = expression.operands.copy()
    last = words[-3] if len(words) >= 3 else None
    has_fragment = isinstance(last, MDWord) and last.text == "DW_OP_LLVM_fragment"
    words.insert(len(words) - 3 if has_fragment else len(words), MDWord("DW_OP_deref"))
    return MDNode(words, expression.kind)


def upgrade_callbr(call: Instruction) -> None:
    """Labels were passed as `blockaddress` arguments; now they have `!` constraints."""
    assembly = call.callee
    labels = len(call.blocks) - 1
    if not isinstance(assembly, InlineAsm) or not labels or "!" in assembly.constraints:
        return
    arguments = call.arguments
    addresses = [i for i, each in enumerate(arguments) if isinstance(each, BlockAddress)][-labels:]
    constraints = assembly.constraints.split(",")
    passed = [i for i, each in enumerate(constraints) if "*" in each or each[:1] not in "=~"]
    if len(addresses) != labels or len(passed) != len(arguments):
        return
    for index in addresses:
        constraints[passed[index]] = "!" + constraints[passed[index]]
    kept = [index for index in range(len(arguments)) if index not in addresses]
    old = call.attributes
    call.attributes = attribute_list(old.function, old.result, [old.parameter(i) for i in kept])
    call.subtype = function_type(call.type, [arguments[index].type for index in kept])
    callee = InlineAsm(assembly.text, ",".join(constraints), assembly.keywords)
    bundled = call.operands[len(arguments) : -1]
    call.set_operands([*[arguments[index] for index in kept], *bundled, callee])
