"""What lies where in a function's frame."""

from __future__ import annotations

from imugi.codegen.machine import Machine
from imugi.explain.naming import spelled
from imugi.explain.story import Json
from imugi.mir.code import MachineFunction
from imugi.mir.operands import Slot


def describe_frame(function: MachineFunction, machine: Machine) -> Json:
    """Each cell has its offset from the stack pointer, a kind, a label and the values in it."""
    size = function.frame_size
    names: dict[Slot, list[str]] = {}
    for alloca, slot in function.variables.items():
        names.setdefault(slot, []).append(spelled(alloca))
    spell = machine.target.object_syntax.register
    cells: list[tuple[int, str, str, list[str]]] = [
        (size + offset, "saved", f"saved {spell(register)}", [])
        for register, offset in function.saved
    ]
    for slot in function.slots:
        if slot.size and (slot.offset or slot.is_fixed):
            kind = "spill" if slot.is_spill else "guard" if slot is function.guard else "local"
            label = f"{kind} FI({slot.index}), {slot.size} bytes"
            cells.append((size + slot.offset, kind, label, names.get(slot, [])))
        elif slot.is_fixed and slot.offset >= 0:
            cells.append((size + slot.offset, "argument", f"argument FI({slot.index})", []))
    if function.varargs_size:
        label = f"variadic arguments, {function.varargs_size} bytes"
        cells.append((size - function.varargs_size, "argument", label, []))
    if function.outgoing.size:
        cells.append((0, "argument", f"outgoing arguments, {function.outgoing.size} bytes", []))
    return {"size": size, "cells": sorted(cells, reverse=True)}
