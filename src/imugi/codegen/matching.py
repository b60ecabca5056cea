"""The back end's work for custom instructions: matching them by meaning, and saying what happened.

Nothing imports this unless a plug-in has declared one.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.codegen.findings import InstructionEvent
from imugi.codegen.machine import Machine
from imugi.codegen.messages import source_place
from imugi.codegen.options import CodegenOptions
from imugi.codegen.pragmas import loop_place
from imugi.cores.model import Core
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode
from imugi.ir.module import Module
from imugi.ir.opcodes import Is
from imugi.isa.compression import long_forms
from imugi.isa.custom import loop_state, scratch_state
from imugi.isa.idioms import IdiomKind
from imugi.isa.instructions import Declaration
from imugi.matcher.cones import Cut
from imugi.matcher.formula import Formula
from imugi.matcher.matcher import matcher_for
from imugi.matcher.misses import NEEDS_SOLVER
from imugi.matcher.prices import CyclePrices
from imugi.mir.code import MachineInstruction, MachineLoop
from imugi.mir.function import MachineFunction
from imugi.support.terminal import report

_SELECTED: Final = 100.0  # Nearer than any miss.
_VECTOR_CODE: Final = ""  # In place of an instruction's name, in an event.
_IN_COPY: Final = ", but only in the scalar copy of a vectorised loop"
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
    vectorised = _vectorised_loops(source) if function.has_vectors else {}
    for block in function.blocks:
        is_copy = block.loop is not None and _is_scalar_copy(block.loop, vectorised)
        for each in block.instructions:
            for name in _custom_names(each, function):
                place = _place(source, each.location)
                found.append((name, _SELECTED, place, source.name, _IN_COPY if is_copy else ""))
    places = [loop_place(loop) for loop, is_vector in vectorised.items() if is_vector]
    if function.has_vectors and not places:
        places = [each.location for each in source.instructions if _computes_vector(each)][:1]
    return found + [(_VECTOR_CODE, 0.0, _place(source, each), source.name, "") for each in places]


def _custom_names(each: MachineInstruction, function: MachineFunction) -> list[str]:
    if each.assembly is not None:
        words = " ".join(each.assembly.pieces).replace(";", " ").split()
        known = function.target.isa.declarations
        return [word for word in words if word in known and known[word].is_custom]
    names = [each.declaration.name] if each.declaration.is_custom else []
    if each.declaration.is_custom and each.declaration.stands_for:
        names += [long.partition(" ")[0] for long in long_forms(each.declaration)]
    return names


def _computes_vector(instruction: Instruction) -> bool:
    return instruction.type.is_vector and not Is.LOAD_OR_STORE[instruction.opcode]


def _vectorised_loops(function: Function) -> dict[Loop, bool]:
    """Those that the vectoriser has left: True for a vector loop, False for its scalar copy."""
    return {
        loop: any([each.type.is_vector for each in loop.instructions])
        for loop in LoopInfo.of(function).innermost_first
        if loop.hint("llvm.loop.isvectorized") is not None
    }


def _is_scalar_copy(loop: MachineLoop, vectorised: dict[Loop, bool]) -> bool:
    if loop.source is not None and loop.source in vectorised:
        return not vectorised[loop.source]
    return loop.parent is not None and _is_scalar_copy(loop.parent, vectorised)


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
    missed.discard(_VECTOR_CODE)
    is_wanting = False  # Has the user been told of one that is not used, or hardly?
    is_brief = not is_thorough and len(missed) > _MOST_NAMED  # No program uses all of a big set.
    for name, behaviour in behaviours.items():
        own = [each for each in events if each[0] == name]
        chosen = [(at, function, how) for _, near, at, function, how in own if near == _SELECTED]
        listed = list(dict.fromkeys(chosen))
        if not is_thorough:
            is_sidelined = not is_quiet and all([each[2] == _IN_COPY for each in chosen])
            listed = listed[:1] if is_sidelined else []
            is_wanting = is_wanting or len(listed) > 0
        for place, function, how in listed:
            count = chosen.count((place, function, how))
            times = f" {count} times" if count > 1 else ""
            report(f"{place}: note: '{name}' is selected{times} in @{function}{how}")
        for _, near, place, function, text in own:
            if near == NEEDS_SOLVER:
                report(f"{place}: note: '{name}' is not selected in @{function}: {text}")
        if not chosen and _is_for_scratch(behaviour.declaration):
            continue
        if is_quiet or chosen or any([each[1] == NEEDS_SOLVER for each in own]):
            continue
        is_wanting = True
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
    vector_code = list(dict.fromkeys([(e[2], e[3]) for e in events if e[0] == _VECTOR_CODE]))
    for place, function in vector_code if is_thorough else vector_code[: int(is_wanting)]:
        report(
            f"{place}: note: custom instructions are not selected in the vector code of"
            f" @{function}; -fno-vectorize and -fno-slp-vectorize keep it scalar"
        )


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
