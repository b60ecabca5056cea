"""The back end's work for custom instructions: matching them by meaning, and saying what happened.

Nothing imports this unless a plug-in has declared one.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.findings import InstructionEvent
from imugi.codegen.machine import Machine
from imugi.codegen.messages import source_place
from imugi.codegen.options import CodegenOptions
from imugi.cores.model import Core
from imugi.ir.function import Function
from imugi.ir.metadata import MDNode
from imugi.ir.module import Module
from imugi.isa.compression import long_forms
from imugi.isa.custom import loop_state, scratch_state
from imugi.isa.idioms import IdiomKind
from imugi.isa.instructions import Declaration
from imugi.matcher.cones import Cut
from imugi.matcher.formula import Formula
from imugi.matcher.matcher import matcher_for
from imugi.matcher.misses import NEEDS_SOLVER
from imugi.matcher.prices import CyclePrices
from imugi.mir.function import MachineFunction
from imugi.support.terminal import report

_SELECTED: Final = 100.0  # Nearer than any miss.
_MOST_NAMED: Final = 8
_DEAREST: Final = 8  # Cycles for an instruction on lanes, past which no loop is unrolled for it.
_WANTED: Final = {
    IdiomKind.UPDATE: "no block has such an access beside a step of its pointer that fits",
    IdiomKind.COMPARE: "no branch makes its comparison with a constant that fits",
    IdiomKind.COUNT: "no loop ends by counting to zero in its steps",
}


def _place(function: Function, location: MDNode | None) -> str:
    file, line, column = source_place(location)
    if not line:
        file, line, column = source_place(function.get_metadata("dbg"))
    module = function.module
    return f"{file}:{line}:{column}" if line else module.path or module.source_filename or "imugi"


def _prices(function: Function, machine: Machine, core: Core) -> CyclePrices:
    is_small = function.has_attribute("optsize") or function.has_attribute("minsize")
    return CyclePrices(machine.target.isa, core, is_small)


def prepare_for_lanes(function: Function, machine: Machine, core: Core) -> None:
    """It goes before strength reduction, which then serves the unrolled loops too."""
    catalogue = matcher_for(machine.target.isa, machine.width).catalogue
    prices = _prices(function, machine, core)
    if catalogue.lane_words and not (prices.counts_size or function.has_labels):
        from imugi.matcher.unrolling import unroll_for_lanes

        def is_wanted(root: Formula, cut: Cut) -> bool:
            hits = catalogue.hits(root, cut) if len(cut.leaves) <= catalogue.most_sources else []
            return any([prices.of_instruction(e.behaviour.declaration) < _DEAREST for e in hits])

        unroll_for_lanes(function, machine.width, catalogue.lane_words, is_wanted)


def match_by_meaning(
    function: Function, machine: Machine, core: Core, is_thorough: bool
) -> list[InstructionEvent]:
    """Returns the nearest miss of each instruction that has one."""
    matcher = matcher_for(machine.target.isa, machine.width)
    misses = matcher.run(function, _prices(function, machine, core), is_thorough)
    return [
        (name, nearness, _place(function, place.location), function.name, text)
        for name, (nearness, place, text) in misses.nearest.items()
    ]


def selections(function: MachineFunction) -> list[InstructionEvent]:
    """By meaning, by a pattern or by name; or in inline assembly."""
    source = function.source
    found: list[InstructionEvent] = []
    for each in function.instructions:
        names = [each.declaration.name] if each.declaration.is_custom else []
        if each.declaration.is_custom and each.declaration.stands_for:
            names += [long.partition(" ")[0] for long in long_forms(each.declaration)]
        if each.assembly is not None:
            words = " ".join(each.assembly.pieces).replace(";", " ").split()
            known = function.target.isa.declarations
            names = [word for word in words if word in known and known[word].is_custom]
        for name in names:
            found.append((name, _SELECTED, _place(source, each.location), source.name, ""))
    return found


def report_instructions(
    events: list[InstructionEvent], machine: Machine, module: Module, options: CodegenOptions
) -> None:
    """Notes those that were never selected. If asked to, it also lists each selection."""
    is_thorough = options.reports_instructions
    level = options.warning_levels.get("unselected-instructions")
    is_quiet = not is_thorough and (level == "ignored" or not module.definitions)
    path = module.path or module.source_filename or "imugi"
    behaviours = matcher_for(machine.target.isa, machine.width).catalogue.behaviours
    unexplained: list[str] = []
    missed = {each[0] for each in events} - {each[0] for each in events if each[1] == _SELECTED}
    is_brief = not is_thorough and len(missed) > _MOST_NAMED  # No program uses all of a big set.
    for name, behaviour in behaviours.items():
        own = [each for each in events if each[0] == name]
        chosen = [(place, function) for _, near, place, function, _ in own if near == _SELECTED]
        for place, function in dict.fromkeys(chosen) if is_thorough else []:
            count = chosen.count((place, function))
            times = f" {count} times" if count > 1 else ""
            report(f"{place}: note: '{name}' is selected{times} in @{function}")
        for _, near, place, function, text in own:
            if near == NEEDS_SOLVER:
                report(f"{place}: note: '{name}' is not selected in @{function}: {text}")
        if not chosen and _is_for_scratch(behaviour.declaration):
            continue
        if is_quiet or chosen or any([each[1] == NEEDS_SOLVER for each in own]):
            continue
        if own and not is_brief:
            _, _, place, function, text = max(own, key=_nearness)
            miss = f"the nearest miss is in @{function}: {text}"
            report(f"{place}: note: '{name}' is never selected; {miss}")
        elif is_thorough:
            reason = _reason(behaviour.declaration, behaviour.obstacle, options.level)
            report(f"{behaviour.declaration.origin}:1: note: '{name}' is never selected: {reason}")
        else:
            unexplained.append(f"'{name}'")
    if unexplained:
        names = ", ".join(unexplained[:_MOST_NAMED])
        more = len(unexplained) - _MOST_NAMED
        names += f" and {more} more" if more > 0 else ""
        verb = "is" if len(unexplained) == 1 else "are"
        report(f"{path}: note: {names} {verb} never selected; -report-instructions says why")


def _is_for_scratch(declaration: Declaration) -> bool:
    """It only moves scratch state, for other instructions or for interrupt handlers."""
    state = declaration.implicit_reads + declaration.implicit_writes
    return len(declaration.operands) == len(state) == 1 and state[0] in scratch_state()


def _nearness(event: InstructionEvent) -> float:
    return event[1]


def _reason(declaration: Declaration, obstacle: str, level: int) -> str:
    if declaration.idiom is not None:
        return _WANTED[declaration.idiom.kind]
    if declaration.stands_for:
        return f"no '{declaration.stands_for}' has operands that fit it"
    if any([name in loop_state() for name in declaration.implicit_writes]):
        return "it is for a hardware loop, and no straight inner loop could be set up with it alone"
    if not level:
        return "at -O0, the program must have its very shape"
    if not obstacle:
        return "nothing in the optimised program is like it"
    if declaration.statements:
        return f"it {obstacle}, so the program must have its very shape, and has not"
    return f"it {obstacle}; call it by name, or use it in assembly"
