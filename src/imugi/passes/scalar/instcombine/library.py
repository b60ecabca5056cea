"""Calls of the C library whose result is known, or that something cheaper can stand in for."""

from __future__ import annotations

from typing import Final

from imugi.analysis.float_signs import is_never_below_zero
from imugi.analysis.fold.memory import constant_bytes, constant_string
from imugi.analysis.library import is_builtin
from imugi.ir.builder import Builder
from imugi.ir.constants import FALSE, TRUE, ConstantInt, const_int, const_null
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.layout import DataLayout
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import DOUBLE, FLOAT, I8, I32, PTR, VOID, Type, function_type
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.powers import expanded_power
from imugi.passes.scalar.instcombine.worklist import Worklist

# The result and the parameters: p pointer, i int, z size_t, v void, d double, f float, . more.
_SIGNATURES: Final = {
    "strlen": "zp",
    "strcmp": "ipp",
    "strncmp": "ippz",
    "memcmp": "ippz",
    "bcmp": "ippz",
    "strchr": "ppi",
    "strrchr": "ppi",
    "memchr": "ppiz",
    "strcpy": "ppp",
    "memcpy": "pppz",
    "memmove": "pppz",
    "memset": "ppiz",
    "printf": "ip.",
    "puts": "ip",
    "putchar": "ii",
    "free": "vp",
    "abs": "ii",
    "labs": "zz",
    "isdigit": "ii",
    "isascii": "ii",
    "toascii": "ii",
    **{
        name + suffix: letter * (arity + 1)
        for arity, names in (
            (1, "fabs floor ceil trunc round rint nearbyint sqrt"),
            (2, "copysign fmin fmax pow"),
        )
        for name in names.split()
        for suffix, letter in (("", "d"), ("f", "f"))
    },
}
_INTRINSIC_NAMES: Final = {"fmin": "minnum", "fmax": "maxnum"}


def _signature(name: str, layout: DataLayout) -> Type:
    types = {"p": PTR, "i": I32, "z": layout.index_type(PTR), "v": VOID, "d": DOUBLE, "f": FLOAT}
    letters = _SIGNATURES[name]
    parameters = [types[letter] for letter in letters[1:].rstrip(".")]
    return function_type(types[letters[0]], parameters, letters.endswith("."))


def _is_available(name: str, caller: Function) -> bool:
    """Does the name mean the library's function here?"""
    found = caller.module.get_function(name)
    has_its_type = found is None or found.value_type is _signature(name, caller.module.layout)
    return has_its_type and is_builtin(name, caller)


def fold_library_call(work: Worklist, call: Instruction) -> bool:
    callee = call.called_function
    if callee is None:
        return False
    name = callee.name
    is_power = call.intrinsic == "pow" or call.intrinsic == "powi"
    if not is_power and (name not in _SIGNATURES or not _is_available(name, call.function)):
        return False
    if call.flags & Flag.MUSTTAIL or call.details.bundles or call.predicate:
        return False
    if call.has_attribute("nobuiltin") or call.has_attribute("strictfp"):
        return False
    previous = call.previous
    builder = Builder(call)
    if is_power:
        result = expanded_power(builder, call, False)
    elif call.type.is_float:
        result = _mathematics(builder, call, name[:-1] if call.type is FLOAT else name)
    elif name == "printf":
        result = _printf(builder, call)
    elif name == "free":
        result = call if call.operands[0].opcode == Op.NULL else None
    elif name.endswith("cmp"):
        result = _comparison(builder, call, name)
    elif call.operands[0].type.is_int:
        result = _integer(builder, name, call.operands[0])
    else:
        result = _copy(builder, call, name) or _search(builder, call, name)
    if result is None:
        return False
    made = call.previous
    while made is not None and made is not previous:
        work.push(made)
        made = made.previous
    if call.use_count:
        work.replace(call, result)
    else:
        work.erase(call)
    return True


def _byte(builder: Builder, pointer: Value) -> Value:
    return builder.resize(builder.load(I8, pointer, 1), I32)


def _comparison(builder: Builder, call: Instruction, name: str) -> Value | None:
    layout = call.function.module.layout
    first, second, count = call.operands[:3]
    limit = count.unsigned if isinstance(count, ConstantInt) else -1
    if first is second or limit == 0:
        return const_int(I32, 0)
    if limit == 1:
        return builder.binary(Op.SUB, _byte(builder, first), _byte(builder, second), Flag.NSW)
    if limit < 0 and name != "strcmp":
        return None
    is_string = name.startswith("str")
    left, right = [
        (constant_string if is_string else constant_bytes)(each, layout) for each in (first, second)
    ]
    if is_string and right == b"\0":
        return _byte(builder, first)
    if left is None or right is None or (not is_string and min(len(left), len(right)) < limit):
        return None
    if limit > 0:
        left, right = left[: min(limit, len(left))], right[: min(limit, len(right))]
    return const_int(I32, 0 if left == right else -1 if left < right else 1)


def _integer(builder: Builder, name: str, value: Value) -> Value | None:
    if name == "toascii":
        return builder.binary(Op.AND, value, const_int(I32, 127))
    if name == "isascii":
        return builder.resize(builder.compare(Pred.ULT, value, const_int(I32, 128)), I32)
    if name == "isdigit":
        digit = builder.binary(Op.SUB, value, const_int(I32, ord("0")))
        return builder.resize(builder.compare(Pred.ULT, digit, const_int(I32, 10)), I32)
    return (
        builder.intrinsic("abs", [value.type], value.type, [value, TRUE]) if "abs" in name else None
    )


def _copy(builder: Builder, call: Instruction, name: str) -> Value | None:
    if name not in ("strcpy", "memcpy", "memmove", "memset"):
        return None
    layout = call.function.module.layout
    target, source, size = call.operands[:3]
    if name == "strcpy":
        text = constant_string(source, layout)
        if text is None or not is_builtin("memcpy", call.function):
            return None
        name, size = "memcpy", const_int(layout.index_type(PTR), len(text))
    overloads = [PTR, size.type] if name == "memset" else [PTR, PTR, size.type]
    source = builder.resize(source, I8) if name == "memset" else source
    builder.intrinsic(name, overloads, VOID, [target, source, size, FALSE])
    return target


def _search(builder: Builder, call: Instruction, name: str) -> Value | None:
    layout = call.function.module.layout
    start = call.operands[0]
    data = (constant_bytes if name == "memchr" else constant_string)(start, layout)
    if data is None or name == "puts" or name == "strcpy":
        return None
    if name == "strlen":
        return const_int(call.type, len(data) - 1)
    wanted, count = call.operands[1:3]
    if name == "memchr":
        if not isinstance(count, ConstantInt) or count.unsigned > len(data):
            return None
        data = data[: count.unsigned]
    if not isinstance(wanted, ConstantInt):
        return None
    byte = wanted.unsigned & 0xFF
    position = data.rfind(byte) if name == "strrchr" else data.find(byte)
    return const_null(PTR) if position < 0 else builder.offset(start, position, Flag.INBOUNDS)


def _printf(builder: Builder, call: Instruction) -> Value | None:
    caller = call.function
    module = caller.module
    text = constant_string(call.operands[0], module.layout)
    argument = call.operands[1]
    if text is None or call.use_count:
        return None
    if text == b"\0":
        return call
    if len(text) == 2 and text != b"%\0":
        name, argument = "putchar", const_int(I32, text[0])
    elif call.argument_count == 2 and (text, argument.type) in ((b"%c\0", I32), (b"%s\n\0", PTR)):
        name = "putchar" if argument.type is I32 else "puts"
    else:
        return None
    if not _is_available(name, caller):
        return None
    made = builder.call(module.declare_function(name, _signature(name, module.layout)), [argument])
    if name == "putchar" and call.attributes.result.has("signext"):  # So the ABI extends an int.
        extended = made.attributes.parameter(0).adding("signext")
        made.attributes = made.attributes.with_parameter(0, extended)
    return made


def _mathematics(builder: Builder, call: Instruction, name: str) -> Value | None:
    arguments = call.arguments
    sets_errno = call.attributes.function.memory_effects != 0 and (name == "sqrt" or name == "pow")
    if name == "pow":
        return expanded_power(builder, call, sets_errno)
    if sets_errno and not is_never_below_zero(arguments[0]):
        return None
    made = builder.intrinsic(_INTRINSIC_NAMES.get(name, name), [call.type], call.type, arguments)
    made.set_flags(call.flags & Flag.FAST)
    return made
