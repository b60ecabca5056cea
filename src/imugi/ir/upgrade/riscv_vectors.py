"""Parameters that the RISC-V vector intrinsics have gained, and what an old call passes for them.

LLVM 15 gave each result either an `old` value or a `policy`, and LLVM 17 added `rounding`. So the
number that a declaration lacks tells which they are.

Fixed-point arithmetic used to round by whatever `vxrm` held, which no call can say today. Such a
declaration stays as it is: `opt` keeps its calls, and `llc` refuses them.
"""

from __future__ import annotations

from typing import Final

from imugi.ir.constants import const_int, const_poison
from imugi.ir.intrinsics.riscv_vectors import parameter_roles
from imugi.ir.types import Type, function_type
from imugi.ir.value import Value

_DYNAMIC_ROUNDING: Final = 7


def _lacking(base: str, count: int) -> list[int]:
    """The places, among today's parameters, of those that a declaration with so many lacks."""
    roles = parameter_roles(base)
    newest_first = ["rounding", "policy" if "policy" in roles else "old"]
    gained = [roles.index(each) for each in newest_first if each in roles]
    return sorted(gained[: len(roles) - count]) if 0 < len(roles) - count <= len(gained) else []


def rounds_by_register(base: str, signature: Type) -> bool:
    """Is it fixed-point arithmetic of the old form?"""
    is_fixed_point = "rounding" in parameter_roles(base) and not base.startswith("riscv.vf")
    return is_fixed_point and bool(_lacking(base, len(signature.fields)))


def with_gained_parameters(base: str, old: Type) -> Type:
    has_length = bool(old.fields) and old.fields[-1].is_int
    if rounds_by_register(base, old) or not has_length or not old.element.is_vector:
        return old
    roles, parameters = parameter_roles(base), old.fields.copy()
    for place in _lacking(base, len(parameters)):
        parameters.insert(place, old.element if roles[place] == "old" else old.fields[-1])
    return function_type(old.element, parameters, old.variadic)


def with_gained_arguments(base: str, new: Type, arguments: list[Value]) -> list[Value]:
    """Without a policy, all of `old` was kept."""
    roles, result = parameter_roles(base), arguments.copy()
    for place in _lacking(base, len(arguments)):
        role, type = roles[place], new.fields[place]
        number = _DYNAMIC_ROUNDING if role == "rounding" else 0
        result.insert(place, const_poison(type) if role == "old" else const_int(type, number))
    return result
