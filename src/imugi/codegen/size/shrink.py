"""The order of the passes that shorten one function."""

from __future__ import annotations

from imugi.codegen.machine import Machine
from imugi.codegen.size.motion import forbids_merging
from imugi.codegen.size.pairs import return_in_place, use_zcmp
from imugi.codegen.size.rebase import rebase_accesses
from imugi.codegen.size.recolour import recolour
from imugi.codegen.size.reuse import reuse_values
from imugi.codegen.size.tails import empty_short_sides, merge_tails
from imugi.codegen.size.webs import has_plain_flow
from imugi.mir.function import MachineFunction


def shrink_allocated(function: MachineFunction, machine: Machine) -> None:
    """Before the frame is made, which then saves only what is still used."""
    if not has_plain_flow(function):
        return
    reuse_values(function, machine)
    usable = recolour(function, machine)
    reuse_values(function, machine)
    if not forbids_merging(function.source):
        merge_tails(function)
    if function.source.has_attribute("minsize"):
        empty_short_sides(function, machine)
    rebase_accesses(function, machine, usable)


def shrink_placed(function: MachineFunction, machine: Machine) -> None:
    """Before branches are written out."""
    return_in_place(function)
    if machine.has_push:
        use_zcmp(function, machine)
