"""Gives declarations of C library functions the attributes that the C standard implies."""

from __future__ import annotations

from typing import Final

from imugi.ir.attributes import (
    Attribute,
    AttributeSet,
    Effect,
    attribute_set,
    parse_memory_effects,
    spell_memory_effects,
)
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.ir.types import VOID, Type
from imugi.passes.registry import module_pass

_READS: Final = "argmem: read"
_WRITES: Final = "argmem: readwrite"
_PARSES: Final = "read, argmem: readwrite, errnomem: readwrite"
_ALLOCATES: Final = "inaccessiblemem: readwrite, errnomem: write"
_REALLOCATES: Final = f"argmem: readwrite, {_ALLOCATES}"
_ERRNO: Final = "errnomem: write"
_STREAMS: Final = ""  # May do anything to memory, and need not return.

# A letter for the result, and one for each parameter: v void, i integer, f float, n a pointer to
# new memory, p any pointer. These pointers are not captured: r only read, w only written, u used
# in any way. s is only read, but the result may point into it. A dot stands for `...`.
_TABLE: Final = [
    ("strlen", "i:r", _READS),
    ("strnlen", "i:ri", _READS),
    ("strcmp strspn strcspn", "i:rr", _READS),
    ("strncmp memcmp bcmp", "i:rri", _READS),
    ("strchr strrchr", "p:si", _READS),
    ("memchr memrchr", "p:sii", _READS),
    ("strstr strpbrk", "p:sr", _READS),
    ("strcasecmp strcoll", "i:rr", "read"),
    ("strncasecmp", "i:rri", "read"),
    ("atoi atol atoll", "i:r", "read"),
    ("atof", "f:r", "read"),
    ("strcpy stpcpy strcat", "p:pr", _WRITES),
    ("strncpy stpncpy strncat memcpy memmove mempcpy", "p:pri", _WRITES),
    ("memset", "p:pii", "argmem: write"),
    ("strtol strtoul strtoll strtoull", "i:sui", _PARSES),
    ("strtod strtof strtold", "f:su", _PARSES),
    ("abs labs llabs ffs ffsl ffsll isdigit isascii toascii", "i:i", "none"),
    ("malloc", "n:i", _ALLOCATES),
    ("calloc aligned_alloc", "n:ii", _ALLOCATES),
    ("strdup", "n:r", _REALLOCATES),
    ("strndup", "n:ri", _REALLOCATES),
    ("realloc", "n:ui", _REALLOCATES),
    ("free", "v:u", "argmem: readwrite, inaccessiblemem: readwrite"),
    ("putchar", "i:i", _STREAMS),
    ("getchar", "i:", _STREAMS),
    ("puts", "i:r", _STREAMS),
    ("printf", "i:r.", _STREAMS),
    ("fprintf sprintf fscanf", "i:ur.", _STREAMS),
    ("snprintf", "i:uir.", _STREAMS),
    ("sscanf", "i:rr.", _STREAMS),
    ("fputs", "i:ru", _STREAMS),
    ("fputc putc ungetc", "i:iu", _STREAMS),
    ("fgetc getc fflush feof ferror ftell", "i:u", _STREAMS),
    ("fread", "i:uiiu", _STREAMS),
    ("fwrite", "i:riiu", _STREAMS),
]
# Each also with the suffixes f and l.
_MATHEMATICS: Final = [
    ("fabs floor ceil trunc round rint nearbyint cbrt", "f:f", "none"),
    ("fmin fmax copysign", "f:ff", "none"),
    ("sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", "f:f", _ERRNO),
    ("exp exp2 expm1 log log2 log10 log1p", "f:f", _ERRNO),
    ("pow atan2 fmod remainder hypot fdim", "f:ff", _ERRNO),
    ("ldexp scalbn", "f:fi", _ERRNO),
    ("frexp modf", "f:fw", "argmem: write"),
]
_ALLOCATORS: Final = {
    "malloc": ("alloc,uninitialized", "0"),
    "calloc": ("alloc,zeroed", "0,1"),
    "realloc": ("realloc", "1"),
    "free": ("free", ""),
}
_ACCESS: Final = {"r": "readonly", "s": "readonly", "w": "writeonly"}


@module_pass("inferattrs", "Adds attributes to declarations of C library functions.")
def annotate_library_functions(module: Module) -> None:
    forbidden = {
        attribute.name
        for attributes in {function.attributes.function for function in module.definitions}
        for attribute in attributes.attributes
    }
    if "no-builtins" in forbidden:
        return
    for table, suffixes in ((_TABLE, [""]), (_MATHEMATICS, ["", "f", "l"])):
        for names, shape, memory in table:
            for name in [stem + suffix for stem in names.split() for suffix in suffixes]:
                function = module.get_function(name)
                if function is not None and f"no-builtin-{name}" not in forbidden:
                    if _is_library_function(function, shape):
                        _annotate(function, shape, memory)


def _letter(type: Type) -> str:
    if type is VOID:
        return "v"
    return "i" if type.is_int else "f" if type.is_float else "p" if type.is_pointer else "?"


def _is_library_function(function: Function, shape: str) -> bool:
    if not function.is_declaration or function.has_attribute("nobuiltin"):
        return False
    type = function.value_type
    found = f"{_letter(type.element)}:{''.join([_letter(each) for each in type.fields])}"
    wanted = "".join(["p" if letter in "nrwus" else letter for letter in shape])
    return found + ("." if type.variadic else "") == wanted


def _annotate(function: Function, shape: str, memory: str) -> None:
    attributes = function.attributes
    own = attributes.function.adding("nounwind")
    if function.name not in ("free", "realloc"):
        own = own.adding("nofree")
    if memory:
        effects = own.memory_effects & parse_memory_effects(memory)
        own = own.adding("willreturn").adding("nocallback")
        own = own.adding("memory", spell_memory_effects(effects))
        if not effects & Effect.INACCESSIBLE:
            own = own.adding("nosync")
    if function.name in _ALLOCATORS:
        own = _as_allocator(own, function.name)
        if shape[2] == "u":
            attributes = attributes.with_parameter(0, attributes.parameter(0).adding("allocptr"))
    attributes = attributes.with_function(own)
    if shape[0] == "n":
        attributes = attributes.with_result(attributes.result.adding("noalias"))
    for index, letter in enumerate(shape[2:]):
        attributes = attributes.with_parameter(index, _as_used(attributes.parameter(index), letter))
    function.attributes = attributes


def _as_allocator(attributes: AttributeSet, name: str) -> AttributeSet:
    kind, size = _ALLOCATORS[name]
    attributes = attributes.adding("allockind", kind)
    if size:
        attributes = attributes.adding("allocsize", size)
    family = Attribute("alloc-family", "malloc", is_string=True)
    return attribute_set([*attributes.attributes, family])


def _as_used(attributes: AttributeSet, letter: str) -> AttributeSet:
    if letter in "rwu":
        attributes = attributes.adding("captures", "none")
    access = _ACCESS.get(letter)
    taken = ("readnone", "readonly", "writeonly", "writable")
    if access is None or any(attributes.has(name) for name in taken):
        return attributes
    return attributes.adding(access)
