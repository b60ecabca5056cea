"""Which section each global goes in, and the directives that introduce a symbol.

A section that the user names gets its flags from all that it holds: it is writable if one member
is, and executable if one is a function. A member that the linker must treat apart, as by keeping it
when nothing refers to it, goes in another section of the same name, told apart by a number.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.symbols import Symbols, listed_in, spell_symbol
from imugi.codegen.messages import error_in
from imugi.ir.constants import is_null, is_undefined
from imugi.ir.function import Function
from imugi.ir.globals import Global, GlobalVariable
from imugi.ir.metadata import MDValue
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.support.errors import InputError

_WEAK: Final = ("weak", "weak_odr", "linkonce", "linkonce_odr", "extern_weak")
# By the start of a section's name: its flags and type.
_KINDS: Final = {
    ".text": ("ax", "progbits"),
    ".bss": ("aw", "nobits"),
    ".sbss": ("aw", "nobits"),
    ".tbss": ("awT", "nobits"),
    ".tdata": ("awT", "progbits"),
    ".data": ("aw", "progbits"),
    ".sdata": ("aw", "progbits"),
    ".rodata": ("a", "progbits"),
    ".srodata": ("a", "progbits"),
    ".gcc_except_table": ("a", "progbits"),
    ".ctors": ("aw", "progbits"),
    ".dtors": ("aw", "progbits"),
    ".init_array": ("aw", "init_array"),
    ".fini_array": ("aw", "fini_array"),
    ".preinit_array": ("aw", "preinit_array"),
    ".note": ("a", "note"),
}
# By the usual section: the attribute with which `#pragma clang section` names another.
_PRAGMAS: Final = {
    ".text": "implicit-section-name",
    ".bss": "bss-section",
    ".data": "data-section",
    ".rodata": "rodata-section",
    ".data.rel.ro": "relro-section",
}


def _kind_of(name: str) -> tuple[str, str] | None:
    return _KINDS.get("." + name[1:].partition(".")[0]) if name.startswith(".") else None


def _usual_kind(usual: str) -> tuple[str, str]:
    return _KINDS["." + usual.split(".")[1]]


def _directive(
    name: str, flags: str, type: str, group: str, linked: str = "", number: int = -1
) -> str:
    """`group` is as the directive spells it, and `linked` is a symbol whose fate it shares."""
    flags += ("o" if linked else "") + ("G" if group else "")
    rest = [each for each in (linked, group, f"unique,{number}" if number >= 0 else "") if each]
    if name in (".text", ".data", ".bss") and not rest:
        return f"\t{name}"
    return ",".join([f'\t.section\t{spell_symbol(name)},"{flags}",@{type}', *rest])


def _comdat(group: str) -> str:
    return f"{spell_symbol(group)},comdat" if group else ""


def section_directive(name: str, usual: str, group: str = "") -> str:
    """For a section of the compiler's own. `usual` is the standard one that it is like."""
    flags, type = _usual_kind(usual)
    return _directive(name, flags, type, _comdat(group))


def section_about(symbols: Symbols, function: Function, name: str, flags: str) -> str:
    """For a record about a function, which the linker drops along with it."""
    return _directive(name, flags, "progbits", _group(function), symbols.of(function).name)


def group_of(value: Global) -> str:
    comdat = value.comdat
    return "" if comdat is None or comdat.selection == "nodeduplicate" else comdat.name


def _group(value: Global) -> str:
    comdat = value.comdat
    return "" if comdat is None else _comdat(group_of(value)) or spell_symbol(comdat.name)


def _has_address(value: Value) -> bool:
    if isinstance(value, Global) or value.opcode == Op.BLOCK_ADDRESS:
        return True
    return any(_has_address(each) for each in value.operands)


def _is_zero(value: Global) -> bool:
    if not isinstance(value, GlobalVariable) or value.table is not None:
        return False
    return value.initializer is not None and _is_blank(value.initializer)


def _is_blank(value: Value) -> bool:
    if value.opcode == Op.AGGREGATE:  # Zeros, with undefined padding between them.
        return all(_is_blank(each) for each in value.operands)
    return is_null(value) or is_undefined(value)


def usual_section(symbols: Symbols, value: Global) -> str:
    """The standard section for what it holds."""
    if not isinstance(value, GlobalVariable):
        return ".text"
    if value.thread_local or not value.is_read_only:
        is_blank = symbols.requests.zeros_in_bss and _is_zero(value)
        return (".t" if value.thread_local else ".") + ("bss" if is_blank else "data")
    contents = value.initializer if value.table is None else None
    is_relocated = symbols.options.is_pic and contents is not None and _has_address(contents)
    return ".data.rel.ro" if is_relocated else ".rodata"


def is_small_data(symbols: Symbols, variable: GlobalVariable) -> bool:
    """Does it go where the linker can reach it from the global pointer, in one instruction?"""
    limit = symbols.small_data_limit
    if not limit or variable.is_read_only or variable.thread_local:
        return False
    return 0 < symbols.module.layout.size_of(variable.value_type) <= limit


def small_section(symbols: Symbols, variable: GlobalVariable) -> str:
    """Its usual section, or the one for small data that stands for that."""
    usual = usual_section(symbols, variable)
    return f".s{usual[1:]}" if is_small_data(symbols, variable) else usual


def plan_sections(symbols: Symbols) -> None:
    """Fills `symbols.sections`, for the globals that need more than their usual section."""
    module = symbols.module
    retained = listed_in(module, "llvm.used")
    shared: dict[tuple[str, str, str], list[Global]] = {}
    blank: set[Global] = set()  # Those that a pragma lets take no room in the file.
    values: list[Global] = [*module.variables, *module.functions]
    for value in values:
        if value.is_declaration or value.linkage in ("available_externally", "appending"):
            continue
        if _follow_pragma(symbols, value) == ".bss":
            blank.add(value)
        marks = ("R" if value in retained else "") + _marks_of_metadata(value)
        if value.section and value.section != "llvm.metadata":
            apart = f"{marks}{symbols.global_index[value]}" if "o" in marks else marks
            shared.setdefault((value.section, _group(value), apart), []).append(value)
        elif marks and not value.section and value.linkage != "common":
            usual = usual_section(symbols, value)
            flags, type = _usual_kind(usual)
            name = _own_name(symbols, value, usual)
            symbols.sections[value] = _marked(symbols, value, name, flags, type, marks, True)
    for (name, _, apart), members in shared.items():
        flags, type = _shared_kind(symbols, name, members)
        if _kind_of(name) is None and all([each in blank for each in members]):
            type = "nobits"
        # The compiler's own sections have standard names, and an assembler knows their flags.
        is_unusual = _kind_of(name) not in (None, (flags, type))
        marks = apart.rstrip("0123456789")
        directive = _marked(symbols, members[0], name, flags, type, marks, is_unusual)
        for member in members:
            symbols.sections[member] = directive


def _follow_pragma(symbols: Symbols, value: Global) -> str:
    """Returns the usual section, if a pragma has put it in another."""
    if isinstance(value, Function):
        value.section = value.section or value.attributes.function.string(_PRAGMAS[".text"]) or ""
    elif isinstance(value, GlobalVariable) and value.attributes.attributes and not value.section:
        usual = usual_section(symbols, value)
        value.section = value.attributes.string(_PRAGMAS.get(usual, "")) or ""
        return usual if value.section else ""
    return ""


def _marks_of_metadata(value: Global) -> str:
    if not value.metadata:
        return ""
    marks = "" if value.get_metadata("exclude") is None else "e"
    return marks if value.get_metadata("associated") is None else marks + "o"


def _shared_kind(symbols: Symbols, name: str, members: list[Global]) -> tuple[str, str]:
    named_flags, type = _kind_of(name) or ("", "progbits")
    needed = ""
    for member in members:
        if bool(member.thread_local) != bool(members[0].thread_local):
            problem = f"section '{name}' would hold both thread-local and other data"
            raise error_in(member, InputError(problem))
        if type == "nobits" and not _is_zero(member):
            raise error_in(member, InputError(f"section '{name}' can hold only zeros"))
        needed += _usual_kind(usual_section(symbols, member))[0]
    if "T" in named_flags and "T" not in needed:
        raise error_in(members[0], InputError(f"section '{name}' is for thread-local data"))
    if all([each in named_flags for each in needed]):
        return named_flags, type
    return "".join([each for each in "awxT" if each in needed]), type


def _marked(
    symbols: Symbols, value: Global, name: str, flags: str, type: str, marks: str, is_apart: bool
) -> str:
    linked = ""
    node = value.get_metadata("associated")
    if node is not None:
        operand = node.operands[0] if node.operands else None
        other = operand.value if isinstance(operand, MDValue) else None
        linked = "0"
        if isinstance(other, Global) and other.parent is not None and not other.is_declaration:
            linked = symbols.of(other).name
    flags = ("" if "e" in marks else flags) + marks.replace("o", "")
    number = symbols.global_index[value] if marks or is_apart else -1
    return _directive(name, flags, type, _group(value), linked, number)


def _own_name(symbols: Symbols, value: Global, usual: str) -> str:
    return f"{usual}.{symbols.raw_name(value)}" if symbols.requests.unique_section_names else usual


def section_for(symbols: Symbols, value: Global, usual: str, is_separate: bool) -> str:
    planned = symbols.sections.get(value)
    if planned is not None:
        return planned
    flags, type = _usual_kind(usual)
    if not is_separate and value.comdat is None:
        return _directive(usual, flags, type, "")
    number = -1 if symbols.requests.unique_section_names else symbols.global_index[value]
    return _directive(_own_name(symbols, value, usual), flags, type, _group(value), "", number)


def binding_directives(symbols: Symbols, value: Global) -> list[str]:
    name = symbols.of(value).name
    lines = [f"\t.{value.visibility}\t{name}"] if value.visibility else []
    if value.linkage in _WEAK:
        lines.append(f"\t.weak\t{name}")
    elif not value.is_local and not value.is_declaration and value.linkage != "common":
        lines.append(f"\t.globl\t{name}")
    return lines
