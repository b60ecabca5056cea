"""When a name means the C library's function, and which names the back end may call unasked."""

from __future__ import annotations

from typing import Final

from imugi.ir.function import Function

_MEMORY: Final = frozenset(["memcpy", "memmove", "memset", "memcmp", "bcmp"])
# Each also with the suffixes f and l.
_MATHEMATICS: Final = frozenset(
    """acos asin atan atan2 ceil cos cosh exp exp10 exp2 floor fma fmax fmin fmod frexp ldexp llrint
    llround log log10 log2 lrint lround modf nearbyint pow rint round roundeven sin sincos sinh
    sqrt tan tanh trunc""".split()
)
_RUNTIME_PREFIXES: Final = ("__atomic_", "__sync_", "__stack_chk_", "__tls_get_", "__clear_cache")
# libgcc's names end in the type that they work on, and perhaps a count: `__udivdi3`.
_MODES: Final = ("si", "di", "ti", "hf", "bf", "sf", "df", "tf")


def is_runtime_routine(name: str) -> bool:
    """May the back end call it for an instruction or an intrinsic, in the C convention?"""
    if name.startswith("__"):
        return name.startswith(_RUNTIME_PREFIXES) or name.rstrip("234").endswith(_MODES)
    if name in _MEMORY or name in _MATHEMATICS:
        return True
    return name.endswith(("f", "l")) and name[:-1] in _MATHEMATICS


def is_left_to_library(name: str, caller: Function) -> bool:
    """Does the module have no function of its own, nor a variable, by this name?

    Its own may behave otherwise, and may be written in terms of the very code in hand: a new call
    of it would then recurse for ever.
    """
    found = caller.module.symbols.get(name)
    if found is None:
        return True
    if not isinstance(found, Function) or found is caller or found.calling_convention != 0:
        return False
    return found.is_declaration or found.linkage == "available_externally"


def is_builtin(name: str, caller: Function) -> bool:
    """May a pass reason about calls of this name in `caller`, and add some?"""
    attributes = caller.attributes.function
    if attributes.string("no-builtins") is not None:
        return False
    return attributes.string(f"no-builtin-{name}") is None and is_left_to_library(name, caller)
