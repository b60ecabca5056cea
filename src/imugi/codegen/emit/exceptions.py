"""The table that tells the personality routine where each call lands, and what it catches.

Its layout is that of the Itanium C++ ABI's language-specific data area: call sites, a chain of
actions for each landing pad, and the caught types, counted backwards from their end.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.sections import group_of, section_directive
from imugi.codegen.emit.symbols import Symbols, spell_symbol
from imugi.ir.constants import element_of
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError
from imugi.support.leb128 import signed_leb, unsigned_leb

_INDIRECT_RELATIVE: Final = 0x9B  # DW_EH_PE_indirect | DW_EH_PE_pcrel | DW_EH_PE_sdata4
_RELATIVE: Final = 0x1B
_UNSIGNED_4: Final = 0x03
_OMITTED: Final = 0xFF


def _pointer_name(symbols: Symbols, value: Global) -> str:
    prefix = ".Lpointer." if value.is_local else "DW.ref."
    return spell_symbol(prefix + symbols.raw_name(value))


def pointer_to(symbols: Symbols, value: Global, size: int) -> list[str]:
    """A word that holds the address, so that read-only tables need no dynamic relocation."""
    name = _pointer_name(symbols, value)
    plain = "DW.ref." + symbols.raw_name(value)
    head = ["\t.data"]
    if not value.is_local:
        head = [
            f"\t.hidden\t{name}",
            f"\t.weak\t{name}",
            section_directive(f".data.{plain}", ".data", plain),
        ]
    word = ".quad" if size == 8 else ".word"
    return [*head, f"\t.balign\t{size}", f"{name}:", f"\t{word}\t{symbols.of(value).name}"]


def personality_of(function: MachineFunction) -> Global | None:
    personality = function.source.personality
    if not function.invokes or personality is None:
        return None
    if not isinstance(personality, Global):
        raise InputError("the personality must be a function")
    return personality


def table_directives(function: MachineFunction, symbols: Symbols, personality: Global) -> list[str]:
    return [
        f"\t.cfi_personality {_INDIRECT_RELATIVE}, {_pointer_name(symbols, personality)}",
        f"\t.cfi_lsda {_RELATIVE}, .Lexception{function.index}",
    ]


class _Actions:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.lines: list[str] = []
        self.size = 0
        self.filters: list[int] = []  # Selectors, each list ended by 0.
        self.known: dict[tuple[int, ...], int] = {}

    def start_for(self, pad: Instruction) -> int:
        """One more than the offset of the pad's first action; 0 if it only cleans up."""
        selectors: list[int] = []
        for clause in pad.operands:
            if clause.type.is_aggregate:
                selectors.append(-1 - sum([len(unsigned_leb(each)) for each in self.filters]))
                allowed = [element_of(clause, index) for index in range(clause.type.count)]
                self.filters += [
                    self.function.selector_of(each) for each in allowed if each is not None
                ] + [0]
            else:
                selectors.append(self.function.selector_of(clause))
        if not selectors:
            return 0
        key = tuple(selectors + [0] if pad.flags & Flag.CLEANUP else selectors)
        if key not in self.known:
            self.known[key] = self.size + 1
            for index, selector in enumerate(key):
                self.lines += [f"\t.sleb128\t{selector}", f"\t.byte\t{int(index < len(key) - 1)}"]
                self.size += len(signed_leb(selector)) + 1
        return self.known[key]


def exception_table(function: MachineFunction, symbols: Symbols, begin: str, end: str) -> list[str]:
    """Code between the invokes has entries too, as a call with no entry would end the program."""
    actions = _Actions(function)
    sites: list[str] = []
    size = 0

    def add_site(start: str, stop: str, pad: str, action: int) -> None:
        nonlocal size
        sites.extend(
            [
                f"\t.word\t{start}-{begin}",
                f"\t.word\t{stop}-{start}",
                f"\t.word\t{pad}",
                f"\t.uleb128\t{action}",
            ]
        )
        size += 12 + len(unsigned_leb(action))

    reached = begin
    for block in function.blocks:
        if block in function.invokes:
            start, stop = function.invokes[block]
            landing = block.succs[1]
            assert landing.landing_pad is not None
            add_site(reached, start, "0", 0)
            add_site(
                start,
                stop,
                f"{function.label_of(landing)}-{begin}",
                actions.start_for(landing.landing_pad),
            )
            reached = stop
    add_site(reached, end, "0", 0)
    types = [
        f"\t.word\t{_pointer_name(symbols, each)}-." if isinstance(each, Global) else "\t.word\t0"
        for each in function.caught_types[::-1]
    ]
    has_types = bool(types or actions.filters)
    distance = 1 + len(unsigned_leb(size)) + size + actions.size + 4 * len(types)
    group = group_of(function.source)
    name = (
        f".gcc_except_table.{symbols.raw_name(function.source)}" if group else ".gcc_except_table"
    )
    return [
        section_directive(name, ".gcc_except_table", group),
        "\t.p2align\t2",
        f".Lexception{function.index}:",
        f"\t.byte\t{_OMITTED}",
        f"\t.byte\t{_INDIRECT_RELATIVE if has_types else _OMITTED}",
        *([f"\t.uleb128\t{distance}"] if has_types else []),
        f"\t.byte\t{_UNSIGNED_4}",
        f"\t.uleb128\t{size}",
        *sites,
        *actions.lines,
        *types,
        *[f"\t.uleb128\t{each}" for each in actions.filters],
    ]
