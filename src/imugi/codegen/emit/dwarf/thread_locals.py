"""Where a debugger finds a thread-local variable.

It needs the variable's offset among those of its module. RISC-V has a relocation for that, but lld
refuses it. So the expression works the offset out from a plain relocation, `A`, for which lld gives
the offset itself, and GNU ld gives an address in the segment's image:

- If `A` is below its own section's address, it is the offset.
- If not, the offset is `A - __tdata_start`, which GNU ld's script defines for an executable.
- If that is not defined either, the expression divides by zero, and no value is shown.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.dwarf.entries import Linked
from imugi.codegen.emit.dwarf.expressions import operation
from imugi.codegen.emit.sections import section_for, usual_section
from imugi.codegen.emit.symbols import Symbols
from imugi.ir.globals import GlobalVariable
from imugi.mir.operands import Access
from imugi.support.leb128 import signed_leb

SEGMENT_START: Final = "__tdata_start"


def _operations(names: str) -> bytes:
    return b"".join([operation(each) for each in names.split()])


def thread_local_address(
    symbols: Symbols, variable: GlobalVariable, word_size: int
) -> list[bytes | Linked]:
    def push(name: str) -> list[bytes | Linked]:
        return [operation(f"const{word_size}u"), Linked(name, word_size)]

    symbol = symbols.of(variable)
    usual = usual_section(symbols, variable)
    directive = section_for(symbols, variable, usual, symbols.requests.data_sections)
    section = directive.split("\t")[-1].partition(',"')[0]
    halve = operation("lit1") + operation("shr")  # DWARF compares with signs.
    is_offset = [*push(symbol.name), halve, *push(section), halve, operation("lt")]
    # With no initialised variable, the script's symbol may fall short of the segment's alignment.
    alignment = max(
        [1, *[each.alignment for each in symbols.module.variables if each.thread_local]]
    )
    negated = operation("consts") + signed_leb(-alignment)
    start = [*push(SEGMENT_START), operation("neg") + negated + _operations("and neg")]
    found = [*push(symbol.name), *start, *is_offset, _operations("lit1 xor mul minus")]
    found += [*is_offset, *push(SEGMENT_START), _operations("lit0 ne or div")]
    if symbol.access == Access.LOCAL_EXEC:  # At `tp`, which needs no help from a thread library.
        return [*found, operation("breg4") + b"\0" + operation("plus")]
    return [*found, operation("form_tls_address")]
