"""Gives declarations of intrinsics today's names, signatures and attributes."""

from typing import Final

from imugi.ir.function import Function
from imugi.ir.intrinsics.attributes import intrinsic_attributes
from imugi.ir.intrinsics.names import intrinsic_name
from imugi.ir.intrinsics.signatures import Intrinsic, find_intrinsic, is_target_intrinsic
from imugi.ir.types import I1, PTR, Kind, Type, function_type, struct_type

DEBUG_INTRINSICS: Final = ("dbg.value", "dbg.declare", "dbg.addr", "dbg.assign", "dbg.label")
SPLICES: Final = ("vector.splice", "experimental.vector.splice")

# The first match counts.
_OLD_PREFIXES: Final = {
    # Before `v2`, these might ignore their first argument, so they have no successor.
    "experimental.vector.reduce.fadd.": "experimental.vector.reduce.fadd.",
    "experimental.vector.reduce.fmul.": "experimental.vector.reduce.fmul.",
    "experimental.vector.extract.last.": "experimental.vector.extract.last.",
    "experimental.vector.partial.reduce.": "vector.partial.reduce.",
    "experimental.vector.reduce.v2.": "vector.reduce.",
    "experimental.vector.reduce.": "vector.reduce.",
    "experimental.vector.extract.": "vector.extract.",
    "experimental.vector.insert.": "vector.insert.",
    "experimental.vector.reverse.": "vector.reverse.",
    "experimental.vector.interleave2.": "vector.interleave2.",
    "experimental.vector.deinterleave2.": "vector.deinterleave2.",
    "experimental.stepvector.": "stepvector.",
    "invariant.group.barrier": "launder.invariant.group",
    "aarch64.thread.pointer": "thread.pointer",
    "arm.thread.pointer": "thread.pointer",
    "flt.rounds": "get.rounding",
}

# By intrinsic and old number of parameters: the one that has gone, a size or an alignment.
LOST_PARAMETERS: Final = {
    ("lifetime.start", 2): 0,
    ("lifetime.end", 2): 0,
    ("memcpy", 5): 3,
    ("memmove", 5): 3,
    ("memset", 5): 3,
    ("masked.load", 4): 1,
    ("masked.gather", 4): 1,
    ("masked.store", 4): 2,
    ("masked.scatter", 4): 2,
}
# Likewise, those that have been added at the end. Old calls pass zero.
_GAINED_PARAMETERS: Final = {
    ("ctlz", 1): [I1],
    ("cttz", 1): [I1],
    ("objectsize", 2): [I1, I1],
    ("objectsize", 3): [I1],
    ("var.annotation", 4): [PTR],
    ("ptr.annotation", 4): [PTR],
}


def depends_on_calls(old: Function) -> bool:
    """Does the successor of this outdated intrinsic depend on its arguments?"""
    is_marker = old.intrinsic.startswith("lifetime.") and len(old.arguments) == 2
    return is_marker or old.intrinsic in SPLICES


def is_segment_access(base: str) -> bool:
    return base.startswith("riscv.v") and "seg" in base


def upgrade_declarations(functions: list[Function]) -> list[Function]:
    """Returns the outdated ones. As in LLVM, their successors go to the end of the module."""
    outdated: list[Function] = []
    successors: list[tuple[Function, str, Type]] = []
    waiting = functions.copy()
    for function in waiting:
        if not function.intrinsic or not function.is_declaration:
            continue
        name, signature = _modern_form(function)
        if function.intrinsic in DEBUG_INTRINSICS or function.intrinsic in SPLICES:
            outdated.append(function)
        elif name != function.name or signature is not function.value_type:
            outdated.append(function)
            successors.append((function, name, signature))
            holder = function.module.get_function(name)
            if holder is not None and holder.value_type is not signature and holder not in waiting:
                waiting.append(holder)  # It is outdated too, and must give up the name first.
        else:
            _reset_attributes(function)
    if not outdated:
        return outdated
    module = outdated[0].module
    module.remove([*outdated])
    for function, name, signature in successors:
        is_new = name not in module.symbols
        successor = module.declare_function(name, signature)
        if is_new and signature is function.value_type:
            successor.attributes = function.attributes
            successor.calling_convention = function.calling_convention
        _reset_attributes(successor)
        function.replacement = successor
        if is_segment_access(successor.intrinsic) and signature is not function.value_type:
            from imugi.ir.upgrade.segments import declare_tuple_access

            declare_tuple_access(function, successor)
    return outdated


def _reset_attributes(function: Function) -> None:
    intrinsic = find_intrinsic(function.name)
    if intrinsic is not None and intrinsic.full_name(function.value_type):
        function.attributes = intrinsic_attributes(intrinsic.base)


def _modern_form(function: Function) -> tuple[str, Type]:
    name = function.name.removeprefix("llvm.")
    for old, new in _OLD_PREFIXES.items():
        if name.startswith(old):
            name = new + name.removeprefix(old)
            break
    signature = function.value_type
    intrinsic = find_intrinsic("llvm." + name)
    if intrinsic is None:
        name = _without_pointees(function.name) if is_target_intrinsic(function.name) else ""
    elif intrinsic.base.startswith("lifetime.") and len(signature.fields) == 2:
        # LLVM 22 leaves this unused declaration behind. Calls declare the real successor.
        signature = function_type(signature.element, signature.fields[:1])
        name = intrinsic_name(intrinsic.base, signature.fields)
    else:
        signature = _modern_signature(intrinsic, signature)
        name = intrinsic.full_name(signature)
    taken = function.module.symbols.get(name)
    # LLVM tells structs without a name apart by a number of its own.
    parts = [signature.element, *signature.fields]
    is_numbered = any(each.identified and not each.name for each in parts)
    if not name or is_numbered or not (taken is None or isinstance(taken, Function)):
        return function.name, function.value_type
    return name, signature


def _modern_signature(intrinsic: Intrinsic, signature: Type) -> Type:
    if is_segment_access(intrinsic.base):
        from imugi.ir.upgrade.segments import segment_signature

        return segment_signature(intrinsic.base, signature)
    if intrinsic.base.startswith("riscv.v") and len(signature.fields) < len(intrinsic.parameters):
        from imugi.ir.upgrade.riscv_vectors import with_gained_parameters

        return with_gained_parameters(intrinsic.base, signature)
    key = (intrinsic.base, len(signature.fields))
    parameters = signature.fields + _GAINED_PARAMETERS.get(key, [])
    if key in LOST_PARAMETERS:
        del parameters[LOST_PARAMETERS[key]]
    result = signature.element
    if len(intrinsic.results) > 1 and result.kind == Kind.STRUCT:
        result = struct_type(result.fields)  # It could have a name before LLVM 15.
    return function_type(result, parameters, signature.variadic)


def _without_pointees(name: str) -> str:
    """Turns each suffix like `p0i8` or `v4p1f32` into `p0` or `v4p1`."""
    parts = name.split(".")
    for index, part in enumerate(parts):
        lanes, _, rest = part.partition("p")
        pointee = rest.lstrip("0123456789")
        is_pointer = lanes.rstrip("0123456789") in ("", "v", "nxv") and pointee != rest
        if is_pointer and pointee.startswith("s_"):
            return name  # The name of a struct may hold dots, so its end cannot be told.
        if is_pointer:
            parts[index] = part.removesuffix(pointee)
    return ".".join(parts)
