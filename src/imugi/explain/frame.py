"""What lies where in a function's frame."""

from __future__ import annotations

from imugi.codegen.isel.lower.stack import is_static
from imugi.codegen.isel.node import Node
from imugi.codegen.pipeline import Compilation
from imugi.explain.naming import spelled
from imugi.explain.story import Json
from imugi.ir.opcodes import Op
from imugi.mir.operands import UNIT_BYTES, Slot


def describe_frame(compilation: Compilation) -> Json:
    """Each cell has its offset from the stack pointer, a kind, a label and the values in it.

    Space that is taken as the function runs has no offset.
    """
    function, machine = compilation.function, compilation.machine
    size = function.frame_size
    names: dict[Slot, list[str]] = {}
    alignments: dict[Slot, int] = {}  # Of the locals that are found inside a larger slot.
    growing: list[tuple[None, str, str, list[str]]] = []
    for alloca in [each for each in function.source.instructions if each.opcode == Op.ALLOCA]:
        if not is_static(alloca):
            label = f"variable length, in units of {alloca.subtype.text}"
            growing.append((None, "local", label, [spelled(alloca)]))
        elif slot := function.variables.get(alloca) or _slot_in(compilation.values[alloca.id]):
            names.setdefault(slot, []).append(spelled(alloca))
            if alloca.alignment > slot.alignment:
                alignments[slot] = alloca.alignment
    spell = machine.target.object_syntax.register
    area = function.scalable_size // UNIT_BYTES
    # Each starts with its place: so many vector registers and bytes above the stack pointer.
    cells: list[tuple[tuple[int, int], str, str, list[str]]] = [
        ((area, size + offset), "saved", f"saved {spell(register)}", [])
        for register, offset in function.saved
    ]
    for slot in function.slots:
        distance, multiple = function.place_of(slot)
        place = (area + multiple, size + distance)
        if slot.size and (slot.offset or slot.is_fixed):
            kind = "spill" if slot.is_spill else "guard" if slot is function.guard else "local"
            label = f"{kind} FI({slot.index}), {slot.size}{' × vscale' * slot.is_scalable} bytes"
            label += f", with room to align to {alignments[slot]}" if slot in alignments else ""
            cells.append((place, kind, label, names.get(slot, [])))
        elif slot.is_fixed and slot.offset >= 0:
            cells.append((place, "argument", f"argument FI({slot.index})", []))
    if function.varargs_size:
        label = f"variadic arguments, {function.varargs_size} bytes"
        cells.append(((area, size - function.varargs_size), "argument", label, []))
    if function.outgoing.size:
        cells.append(
            ((0, 0), "argument", f"outgoing arguments, {function.outgoing.size} bytes", [])
        )
    shown = [(_amount(*place), *rest) for place, *rest in sorted(cells, reverse=True)]
    return {"size": _amount(area, size), "cells": [*shown, *growing]}


def _amount(vectors: int, size: int) -> int | str:
    return f"{size}+{vectors}×vlenb" if vectors else size


def _slot_in(address: Node | None) -> Slot | None:
    """The slot that an address is rounded from."""
    if address is None or address.slot is not None:
        return address and address.slot
    return next(filter(None, map(_slot_in, address.operands)), None)
