"""The directives that define and describe symbols."""

from __future__ import annotations

from typing import Final, final

from imugi.assembler.data import WIDEST_ALIGNMENT, DataDirectives
from imugi.assembler.expressions import parse_bounded, parse_expression
from imugi.assembler.sections import (
    AsmExpression,
    AsmSymbol,
    Binding,
    SymbolType,
)
from imugi.assembler.unit import Unit, usual_section
from imugi.assembler.words import counted_operands, parse_name, split_operands
from imugi.support.bits import mask
from imugi.support.errors import InputError

_BINDINGS: Final = {
    **{".globl": Binding.GLOBAL, ".global": Binding.GLOBAL},
    **{".weak": Binding.WEAK, ".local": Binding.LOCAL},
}
_VISIBILITIES: Final = {".internal": 1, ".hidden": 2, ".protected": 3}
_VARIANT_CONVENTION: Final = 0x80
_SYMBOL_TYPES: Final = {
    **dict.fromkeys(["notype", "STT_NOTYPE"], SymbolType.NONE),
    **dict.fromkeys(["object", "STT_OBJECT", "common", "gnu_unique_object"], SymbolType.OBJECT),
    **dict.fromkeys(["function", "STT_FUNC"], SymbolType.FUNCTION),
    **dict.fromkeys(["tls_object", "STT_TLS"], SymbolType.TLS),
    **dict.fromkeys(["gnu_indirect_function", "STT_GNU_IFUNC"], SymbolType.IFUNC),
}


@final
class SymbolDirectives:
    def __init__(self, unit: Unit, data: DataDirectives) -> None:
        self.unit = unit
        self.data = data
        self._weak_targets: list[AsmSymbol] = []  # Stand-ins for those that `.weakref` names.
        self._versions: list[tuple[AsmSymbol, str, bool]] = []  # And whether the plain name goes.

    def _symbol(self, text: str) -> AsmSymbol:
        return self.unit.symbol(parse_name(text))

    def run(self, name: str, rest: str) -> bool:
        unit = self.unit
        if name == ".type":
            first, second = counted_operands(rest, 1, 2)
            self._set_type(*([first, second] if second else ["", *first.rsplit(None, 1)][-2:]))
        elif name == ".size":
            first, second = counted_operands(rest, 2, 2)
            symbol = self._symbol(first)
            symbol.size = parse_expression(unit, second)
            symbol.line = unit.line
        elif name in _BINDINGS:
            for symbol in [self._symbol(each) for each in split_operands(rest)]:
                if symbol.binding != Binding.WEAK or _BINDINGS[name] != Binding.GLOBAL:
                    symbol.binding = _BINDINGS[name]
        elif name in _VISIBILITIES:
            for symbol in [self._symbol(each) for each in split_operands(rest)]:
                symbol.other = symbol.other & _VARIANT_CONVENTION | _VISIBILITIES[name]
        elif name == ".addrsig":
            unit.has_significance_table = True
        elif name == ".addrsig_sym":
            unit.significant.append(parse_name(rest))
        elif name == ".variant_cc":
            self._symbol(rest).other |= _VARIANT_CONVENTION
        elif name in (".set", ".equ", ".equiv"):
            first, second = counted_operands(rest, 2, 2)
            self.assign(parse_name(first), second, name in (".set", ".equ"))
        elif name in (".comm", ".common", ".lcomm"):
            self._common(rest, name == ".lcomm")
        elif name == ".weakref":
            first, second = counted_operands(rest, 2, 2)
            self._weak_targets.append(AsmSymbol(parse_name(second)))
            self._define(parse_name(first), AsmExpression(0, self._weak_targets[-1]), False)
        elif name == ".symver":
            first, second, third = counted_operands(rest, 2, 3)
            if "@" not in second or third not in ("", "remove"):
                raise InputError("expected '.symver name, name@version', and perhaps ', remove'")
            is_removed = bool(third) or "@@@" in second
            self._versions.append((self._symbol(first), parse_name(second), is_removed))
        else:
            return False
        return True

    def _set_type(self, name: str, text: str) -> None:
        symbol = self._symbol(name)
        word = text.strip('@%#"')
        if word not in _SYMBOL_TYPES:
            raise InputError(f"unknown type of symbol '{text}'")
        symbol.type = _SYMBOL_TYPES[word]
        if word == "gnu_unique_object":
            symbol.binding = Binding.UNIQUE

    def assign(self, name: str, text: str, may_repeat: bool) -> None:
        if name == ".":
            self.data.run_rare(".org", text)
        else:
            self._define(name, parse_expression(self.unit, text), may_repeat)

    def _define(self, name: str, value: AsmExpression, may_repeat: bool) -> None:
        unit = self.unit
        symbol = unit.symbol(name)
        if symbol.definition is not None and may_repeat:  # Earlier uses keep the old value.
            binding = symbol.binding
            symbol = unit.symbols[name] = AsmSymbol(name)
            symbol.binding = binding
        if symbol.is_defined:
            raise InputError(f"symbol '{name}' is already defined")
        symbol.definition = value
        symbol.line = unit.line

    def _common(self, rest: str, is_local: bool) -> None:
        unit = self.unit
        name, size, boundary = counted_operands(rest, 2, 3)
        symbol = self._symbol(name)
        alignment = parse_bounded(unit, boundary or "1", WIDEST_ALIGNMENT) or 1
        length = symbol.size = AsmExpression(parse_bounded(unit, size, mask(unit.width)))
        symbol.type = SymbolType.OBJECT
        if is_local or symbol.binding == Binding.LOCAL:
            section = unit.section
            unit.enter(usual_section(".bss"))
            self.data.align(alignment, b"", alignment)
            unit.define(symbol)
            self.data.repeat(length, b"\0")
            unit.fragment = section.fragments[-1]
        elif symbol.is_defined and not symbol.common_alignment:
            raise InputError(f"symbol '{symbol.name}' is already defined")
        else:
            symbol.common_alignment = alignment

    def finish(self) -> None:
        """Settles what depends on the rest of the file."""
        symbols = self.unit.symbols
        for target in self._weak_targets:
            named = symbols.setdefault(target.name, target)
            if named is target:
                target.binding = Binding.WEAK
            else:
                target.definition = AsmExpression(0, named)
        for symbol, name, is_removed in self._versions:
            is_defined = symbol.is_defined
            spelled = name.replace("@@@", "@@" if is_defined else "@")
            if is_defined and not is_removed:
                versioned = symbols[spelled] = AsmSymbol(spelled)
                versioned.definition = AsmExpression(0, symbol)
                versioned.binding = symbol.binding
                versioned.other = symbol.other
            else:
                symbol.name = spelled
