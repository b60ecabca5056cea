"""Attributes as the fields of a record: a form, then mostly a number for the name and a value.

An attribute whose number is unknown is named `#` and that number, and its argument lists its
fields, so that it can be written back.
"""

from collections.abc import Callable
from typing import Final

from imugi.formats.bitcode.attribute_arguments import decode_argument, encode_argument
from imugi.formats.bitcode.faults import Malformed, Unsupported
from imugi.formats.bitcode.fields import decode_range, decode_text, encode_range
from imugi.ir.attribute_table import TYPE_ATTRIBUTES
from imugi.ir.attributes import Attribute
from imugi.ir.types import Type
from imugi.ir.upgrade.newer import SIZED_DEAD_ON_RETURN, LostHints, translate_function_attribute
from imugi.support.names import to_bytes

FUNCTION_POSITION: Final = 0xFFFFFFFF  # The result is 0, and parameters follow.

_PLAIN: Final = 0
_NUMBER: Final = 1
_KEY: Final = 3
_KEY_AND_VALUE: Final = 4
_ABSENT_TYPE: Final = 5
_TYPE: Final = 6
_RANGE: Final = 7
_RANGES: Final = 8

_NAMES: Final = (
    "- align alwaysinline byval inlinehint inreg minsize naked nest noalias "
    "nobuiltin nocapture noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn "
    "nounwind optsize readnone readonly returned returns_twice signext alignstack ssp sspreq "
    "sspstrong sret sanitize_address sanitize_thread sanitize_memory uwtable zeroext builtin cold "
    "optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null convergent "
    "safestack argmemonly swiftself swifterror norecurse inaccessiblememonly "
    "inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress "
    "nocf_check optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree "
    "nosync sanitize_memtag preallocated nomerge null_pointer_is_valid noundef byref mustprogress "
    "nocallback hot noprofile vscale_range swiftasync nosanitize_coverage elementtype "
    "disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind "
    "presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable "
    "coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability "
    "initializes hybrid_patchable sanitize_realtime sanitize_realtime_blocking coro_elide_safe "
    "noext nodivergencesource sanitize_type captures dead_on_return sanitize_alloc_token "
    "nocreateundeforpoison"
).split()
_NUMBERS: Final = {name: number for number, name in enumerate(_NAMES)}
_FORMS: Final[dict[str, int]] = {
    **dict.fromkeys(TYPE_ATTRIBUTES, _TYPE),
    **dict.fromkeys(("align", "alignstack", "allockind", "allocsize", "captures"), _NUMBER),
    **dict.fromkeys(("dereferenceable", "dereferenceable_or_null", "memory"), _NUMBER),
    **dict.fromkeys(("nofpclass", "uwtable", "vscale_range"), _NUMBER),
    "range": _RANGE,
    "initializes": _RANGES,
}

# Two of LLVM 23, which LLVM 22 has as strings.
_DENORMALS: Final = 106
_NO_OUTLINE: Final = 107
_DENORMAL_MODES: Final = ["ieee", "preservesign", "positivezero", "dynamic"]
_NO_SIZE: Final = 0xFFFFFFFFFFFFFFFF  # As the argument that LLVM 23 gives `dead_on_return`.


def decode_attributes(fields: list[int], types: list[Type], lost: LostHints) -> list[Attribute]:
    """An old `byval`, `sret` or `inalloca` comes without its type."""
    found: list[Attribute] = []
    at = 0
    while at < len(fields):
        form = fields[at]
        if form == _KEY or form == _KEY_AND_VALUE:
            key, at = _decode_string(fields, at + 1)
            value, at = _decode_string(fields, at) if form == _KEY_AND_VALUE else ("", at)
            found.append(Attribute(key, value, None, True))
            continue
        argument, end = _decode_ranges(fields, at + 2, form)
        number = fields[at + 1]
        if number == _NUMBERS["dead_on_return"] and form == _NUMBER and fields[at + 2] != _NO_SIZE:
            lost.add(SIZED_DEAD_ON_RETURN)
        elif 0 < number < len(_NAMES):
            found.append(_known_attribute(_NAMES[number], fields[at:end], argument, types))
        else:
            found += _newer_attribute(fields[at:end], types)
        at = end
    return found


def _decode_string(fields: list[int], at: int) -> tuple[str, int]:
    end = at
    while fields[end]:
        end += 1
    return decode_text(fields[at:end]), end + 1


def _decode_ranges(fields: list[int], at: int, form: int) -> tuple[str, int]:
    """The argument if it is made of ranges, and in any case where the attribute ends."""
    if form == _PLAIN or form == _ABSENT_TYPE:
        return "", at
    if form == _NUMBER or form == _TYPE:
        return "", at + 1
    if form == _RANGE:
        low, high, end = decode_range(fields, at + 1, fields[at])
        return f"i{fields[at]} {low}, {high}", end
    if form != _RANGES:
        raise Unsupported("an attribute of an unknown form")
    ranges: list[str] = []
    end = at + 2
    for _ in range(fields[at]):
        low, high, end = decode_range(fields, end, fields[at + 1])
        ranges.append(f"({low}, {high})")
    return ", ".join(ranges), end


def _known_attribute(name: str, fields: list[int], text: str, types: list[Type]) -> Attribute:
    form = fields[0]
    expected = _FORMS.get(name, _PLAIN)
    if name == "dead_on_return" and form == _NUMBER:
        return Attribute(name)
    if form in (_PLAIN, _ABSENT_TYPE) and (expected == _TYPE or name == "uwtable"):
        return Attribute(name)
    if form != expected:
        raise Malformed(f"the attribute '{name}' has the wrong kind of argument")
    if form == _NUMBER:
        return Attribute(name, decode_argument(name, fields[2]))
    return Attribute(name, text, types[fields[2]] if form == _TYPE else None)


def _newer_attribute(fields: list[int], types: list[Type]) -> list[Attribute]:
    form, number = fields[0], fields[1]
    if number == _NO_OUTLINE:
        return translate_function_attribute(Attribute("nooutline"))
    if number == _DENORMALS and form == _NUMBER:
        modes = [_DENORMAL_MODES[fields[2] >> shift & 3] for shift in (0, 2, 4, 6)]
        usual, single = "|".join(modes[:2]), "|".join(modes[2:])
        text = usual if usual == single else f"{usual}, float: {single}"
        return translate_function_attribute(Attribute("denormal_fpenv", text))
    if form == _TYPE:
        return [Attribute(f"#{number}", "", types[fields[2]])]
    if form == _NUMBER and len(fields) < 3:
        raise Malformed("an attribute is cut short")
    return [Attribute(f"#{number}", " ".join([str(field) for field in fields]))]


def encode_attribute(attribute: Attribute, type_id: Callable[[Type], int]) -> list[int]:
    """Raises `Unsupported` for one that has no number."""
    name, text = attribute.name, attribute.argument
    if attribute.is_string:
        if "\0" in name or "\0" in text:
            raise Unsupported("a string attribute that holds a zero byte")
        key = [*to_bytes(name), 0]
        return [_KEY_AND_VALUE, *key, *to_bytes(text), 0] if text else [_KEY, *key]
    number = int(name[1:]) if name.startswith("#") else _NUMBERS.get(name)
    if number is None:
        raise Unsupported(f"the attribute '{name}'")
    if attribute.type is not None:
        return [_TYPE, number, type_id(attribute.type)]
    if name.startswith("#"):
        return [int(word) for word in text.split()]
    form = _FORMS.get(name, _PLAIN)
    if form == _NUMBER:
        return [form, number, encode_argument(name, text)]
    words = text.replace("(", " ").replace(")", " ").replace(",", " ").split()
    if form == _RANGE:
        width = int(words[0][1:])
        return [form, number, width, *encode_range(int(words[1]), int(words[2]), width)]
    if form == _RANGES:
        fields = [form, number, len(words) // 2, 64]
        for index in range(0, len(words), 2):
            fields += encode_range(int(words[index]), int(words[index + 1]), 64)
        return fields
    if text:
        raise Unsupported(f"the attribute '{name}({text})'")
    return [_PLAIN, number]
