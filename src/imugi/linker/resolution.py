"""Chooses, for each name that modules share, the global that stands for it."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.function import Function
from imugi.ir.globals import Comdat, Global, GlobalAlias, GlobalVariable
from imugi.ir.layout import DataLayout
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.support.errors import InputError

# The stronger of two wins, and of equals the first. A declaration that is not weak has 1.
_DECLARED: Final = 1
_STRENGTHS: Final = {
    "extern_weak": 0,
    "available_externally": 2,
    "linkonce": 3,
    "linkonce_odr": 3,
    "weak": 4,
    "weak_odr": 4,
    "common": 5,
    "external": 6,
}
# Of two, the result is the one that comes first.
_VISIBILITIES: Final = ["hidden", "protected", ""]
_UNNAMED_ADDRESSES: Final = ["", "local_unnamed_addr", "unnamed_addr"]


def base_of(symbol: Global) -> Global:
    """The function or variable that an alias leads to. Anything else is its own."""
    value: Value = symbol
    while isinstance(value, GlobalAlias) or value.opcode == Op.EXPRESSION:
        value = value.target if isinstance(value, GlobalAlias) else value.operands[0]
    return value if isinstance(value, Global) else symbol


@final
class Resolution:
    def __init__(self, modules: list[Module], layout: DataLayout) -> None:
        self._layout = layout
        self.winners: dict[Global, Global] = {}  # For each loser.
        self.beaten: set[Global] = set()  # Definitions that have lost, alone or with their comdat.
        self.orphans: list[Global] = []  # The locals of comdats that have lost.
        self.tables: dict[str, list[GlobalVariable]] = {}  # Those with appending linkage.
        self._choose_comdats(modules)
        rivals: dict[str, list[Global]] = {}
        for module in modules:
            for symbol in module.globals:
                if symbol.name and not symbol.is_local:
                    rivals.setdefault(symbol.name, []).append(symbol)
        for symbols in rivals.values():
            winner = self._choose(symbols)
            if winner in self.beaten:  # The comdat that won has nothing by this name.
                winner = _declaration_like(winner)
            for symbol in symbols:
                if symbol is not winner:
                    self.winners[symbol] = winner
                    if not symbol.is_declaration:
                        self.beaten.add(symbol)

    def _choose_comdats(self, modules: list[Module]) -> None:
        """The members of a comdat win or lose together."""
        chosen: dict[str, tuple[Comdat, Module]] = {}
        losers: set[Comdat] = set()
        for module in modules:
            for comdat in dict.fromkeys([each.comdat for each in module.globals]):
                if comdat is None:
                    continue
                earlier, home = chosen.setdefault(comdat.name, (comdat, module))
                if earlier is comdat:
                    continue
                if self._replaces(comdat, module, earlier, home):
                    chosen[comdat.name] = (comdat, module)
                    losers.add(earlier)
                elif comdat.selection != "nodeduplicate":
                    losers.add(comdat)
        for module in modules:
            members = [each for each in module.globals if base_of(each).comdat in losers]
            self.beaten.update(members)
            for member in members:
                if member.is_local:
                    member.comdat = None
                    self.orphans.append(member)

    def _replaces(self, comdat: Comdat, module: Module, earlier: Comdat, home: Module) -> bool:
        def refusal(cause: str) -> InputError:
            message = f"the comdat ${comdat.name} cannot be linked with that of {home.path}"
            return InputError(f"{message}: {cause}", module.path)

        if {comdat.selection, earlier.selection} == {"any", "largest"}:
            comdat.selection = earlier.selection = "largest"
        selection = comdat.selection
        if selection != earlier.selection:
            raise refusal(f"one is '{earlier.selection}', and the other '{selection}'")
        if selection in ("any", "nodeduplicate"):
            return False
        keys = [each.symbols.get(comdat.name) for each in (home, module)]
        old, new = [None if each is None else base_of(each) for each in keys]
        if not isinstance(old, GlobalVariable) or not isinstance(new, GlobalVariable):
            raise refusal(f"'{selection}' needs a variable of the same name")
        if selection == "exactmatch" and repr(old.initializer) != repr(new.initializer):
            raise refusal("their contents differ")
        if selection == "samesize" and self._size(old) != self._size(new):
            raise refusal("their sizes differ")
        return selection == "largest" and self._size(new) > self._size(old)

    def _size(self, symbol: Global) -> int:
        return self._layout.size_of(symbol.value_type)

    def _strength(self, symbol: Global) -> int:
        if symbol in self.beaten or (symbol.is_declaration and symbol.linkage == "external"):
            return _DECLARED
        return _STRENGTHS[symbol.linkage]

    def _choose(self, symbols: list[Global]) -> Global:
        winner = symbols[0]
        if any([each.linkage == "appending" for each in symbols]):
            for symbol in symbols:
                if symbol.linkage != "appending" or not isinstance(symbol, GlobalVariable):
                    cause = f"@{symbol.name} has appending linkage in another module, but not here"
                    raise InputError(cause, symbol.module.path)
                self.tables.setdefault(symbol.name, []).append(symbol)
            return winner
        for symbol in symbols[1:]:
            strength, best = self._strength(symbol), self._strength(winner)
            if strength == best == _STRENGTHS["external"]:
                cause = f"@{symbol.name} is defined here, and in {winner.module.path} too"
                raise InputError(cause, symbol.module.path)
            if symbol.type is not winner.type:
                cause = f"@{symbol.name} is in another address space than in {winner.module.path}"
                raise InputError(cause, symbol.module.path)
            is_larger = symbol.linkage == winner.linkage == "common" and (
                self._size(symbol) > self._size(winner)
            )
            if strength > best or is_larger:
                winner = symbol
        for symbol in symbols:
            _agree(winner, symbol)
        return winner


def _agree(winner: Global, other: Global) -> None:
    """The code of each module must be right about the winner too."""
    if _VISIBILITIES.index(other.visibility) < _VISIBILITIES.index(winner.visibility):
        winner.visibility = other.visibility
    if _UNNAMED_ADDRESSES.index(other.unnamed_addr) < _UNNAMED_ADDRESSES.index(winner.unnamed_addr):
        winner.unnamed_addr = other.unnamed_addr
    if winner.is_declaration and not other.dso_local:
        winner.dso_local = winner.implies_dso_local
    if isinstance(winner, GlobalVariable) and isinstance(other, GlobalVariable):
        if winner.is_declaration and not other.is_read_only:
            winner.is_read_only = False
        if winner.linkage == other.linkage == "common":
            winner.alignment = max(winner.alignment, other.alignment)


def _declaration_like(symbol: Global) -> Global:
    """A declaration, which takes the place of a definition in its module."""
    module, base = symbol.module, base_of(symbol)
    made: Global
    if isinstance(base, Function):
        made = Function(symbol.name, base.value_type, symbol.type.address_space)
    else:
        made = GlobalVariable(symbol.name, symbol.value_type, None, symbol.type.address_space)
    made.visibility, made.thread_local = symbol.visibility, symbol.thread_local
    del module.symbols[symbol.name]
    module.add(made)
    return made
