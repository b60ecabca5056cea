"""What `-debug`, `-dag-dot-dir` and `-print-after` show. The stages know nothing of it."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Final

from imugi.codegen.isel.as_built import Operands
from imugi.codegen.isel.dag_trace import DagTrace, block_title, dag_dot, dag_text
from imugi.codegen.options import CodegenOptions, StageObserver
from imugi.mir.code import MachineBlock
from imugi.mir.spelling import function_text, register_text
from imugi.support.trace import channel

if TYPE_CHECKING:
    from imugi.codegen.pipeline import Compilation

_ISEL: Final = channel("isel")
_LEGALISE: Final = channel("legalize-types")
_ALLOCATION: Final = channel("regalloc")


def observers_for(options: CodegenOptions) -> list[StageObserver]:
    table: list[tuple[bool, StageObserver]] = [
        (_ISEL.on or _LEGALISE.on or bool(options.dag_folder), _show_selection),
        (_ALLOCATION.on, _show_allocation),
        (bool(options.print_after), _print_after),
    ]
    return [observer for is_wanted, observer in table if is_wanted] + options.observers


def _print_after(compilation: Compilation, event: str) -> None:
    if event in compilation.options.print_after:
        text = function_text(compilation.function)
        print(f"# *** IR Dump After {event} ***\n{text}", file=sys.stderr)


def _show_allocation(compilation: Compilation, event: str) -> None:
    function = compilation.function
    for piece in compilation.pieces if event == "regalloc" else []:
        spans = [
            f"{register_text(function, each.register)}[{each.start},{each.end})"
            for each in piece.spans
        ]
        place = register_text(function, piece.location) if piece.location >= 0 else "the stack"
        _ALLOCATION.say(f"assigning {' '.join(spans)} to {place}")


def _show_selection(compilation: Compilation, event: str) -> None:
    trace = compilation.trace
    if event == "isel" and _ISEL.on:
        _ISEL.say(f"Selected selection DAG:\n{function_text(compilation.function)}")
    if event != "dag" or trace is None:
        return
    folder = compilation.options.dag_folder
    for block in compilation.function.blocks:
        _show_dag(trace, block, "Initial", trace.as_built(block), folder)
        if _LEGALISE.on and trace.steps(block):
            _LEGALISE.say(trace.steps(block))
        _show_dag(trace, block, "Legalized", trace.as_legalised(block), folder)


def _show_dag(
    trace: DagTrace, block: MachineBlock, state: str, nodes: Operands, folder: str
) -> None:
    title = f"{state} selection DAG: {block_title(trace.graph, block)}"
    if _ISEL.on:
        _ISEL.say(dag_text(title, nodes))
    if folder:
        name = f"dag.{trace.graph.function.index}.bb{block.id}.{state.lower()}.dot"
        with open(os.path.join(folder, name), "w", encoding="utf-8", errors="replace") as file:
            file.write(dag_dot(title, nodes))
