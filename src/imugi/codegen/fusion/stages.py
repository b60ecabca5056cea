"""What `pipeline.py` does between its stages, if a plug-in has declared instructions."""

from __future__ import annotations

from imugi.codegen.frame.saving import is_handler
from imugi.codegen.fusion.branches import fold_compared_constants, fold_counters
from imugi.codegen.fusion.handlers import save_scratch, save_state
from imugi.codegen.fusion.loops import make_loops, mark_loops, prepare_loops
from imugi.codegen.fusion.operands import narrow_operands, shorten
from imugi.codegen.fusion.repertoire import Repertoire
from imugi.codegen.fusion.updates import fold_updates
from imugi.codegen.isel.node import Node
from imugi.codegen.machine import Machine
from imugi.isa.operations import Dag
from imugi.mir.function import MachineFunction


def after_selection(
    function: MachineFunction, machine: Machine, repertoire: Repertoire, counters: list[Node | None]
) -> None:
    """`counters` are the phis that strength reduction has made to count trips down."""
    if repertoire.may_use_loops(function.source):
        phis = [each.register for each in counters if each is not None and each.op == Dag.PHI]
        mark_loops(function, machine, phis)
    if is_handler(function):
        save_state(function, repertoire)
    else:
        save_scratch(function, repertoire)
    if repertoire.compares:
        fold_compared_constants(function, repertoire)


def before_scheduling(function: MachineFunction, machine: Machine, repertoire: Repertoire) -> None:
    if repertoire.updates:
        fold_updates(function, machine, repertoire)
    if repertoire.narrow_classes:
        narrow_operands(function, repertoire)


def before_framing(
    function: MachineFunction, machine: Machine, repertoire: Repertoire, has_late_passes: bool
) -> None:
    """With `has_late_passes`, a plug-in's pass is yet to run."""
    if repertoire.setup is not None:
        prepare_loops(function, machine, repertoire.setup, has_late_passes)


def before_printing(function: MachineFunction, machine: Machine, repertoire: Repertoire) -> None:
    """After every pass of a plug-in, which could else change the length of a hardware loop."""
    if repertoire.setup is not None:
        make_loops(function, machine, repertoire.setup)
    if repertoire.counts:
        fold_counters(function, machine, repertoire)
    if repertoire.short_forms:
        shorten(function, repertoire)
