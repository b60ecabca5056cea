"""Everything that `imugi hardware` writes, in one call."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from imugi.driver.files import protect_inputs, write_output
from imugi.hardware.bench import bench
from imugi.hardware.estimate import UnitSize, estimate_unit
from imugi.hardware.header import header
from imugi.hardware.interfaces import CFU, PCPI, UnitInterface
from imugi.hardware.reference import opcode_listing, reference_page
from imugi.hardware.synthesis import synthesise, yosys_command
from imugi.hardware.unit import FunctionUnit
from imugi.hardware.verilog import verilog
from imugi.isa.instructions import Declaration
from imugi.support.errors import InputError


def write_hardware(
    declarations: list[Declaration],
    folder: str,
    interfaces: Sequence[UnitInterface] = (CFU, PCPI),
    *,
    measures: bool = True,
    inputs: Sequence[str] = (),
    known: dict[str, tuple[UnitSize, bool]] | None = None,
) -> dict[str, tuple[UnitSize, bool]]:
    """Returns the size of each unit's file, and whether Yosys measured it, or it is an estimate.

    `known` has those that the caller has found already.
    If an instruction cannot be carried, it raises InputError and writes nothing.
    """
    units = {f"{each.name}.v": FunctionUnit(declarations, each) for each in interfaces}
    measures = measures and bool(yosys_command())
    files: dict[str, str] = {}
    sizes: dict[str, tuple[UnitSize, bool]] = {}
    for name, unit in units.items():
        files[name] = verilog(unit)
        files[f"{unit.interface.name}_bench.v"] = bench(declarations, unit.interface)
        size = synthesise(files[name], unit.interface.module) if measures else estimate_unit(unit)
        sizes[name] = (known or {}).get(name, (size, measures))
    files["instructions.h"] = header(declarations)
    files["rv_xcustom"] = opcode_listing(declarations)
    files["instructions.md"] = reference_page(declarations, list(interfaces), size_lines(sizes))
    for name in files:
        protect_inputs(os.path.join(folder, name), list(inputs))
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", folder) from None
    for name, text in files.items():
        write_output(os.path.join(folder, name), text.encode())
    return sizes


def remove_units(folder: str, inputs: Sequence[str]) -> None:
    """Those of an earlier run, which would not match an extension that has no Verilog."""
    for name in [f"{each.name}{end}" for each in (CFU, PCPI) for end in (".v", "_bench.v")]:
        path = os.path.join(folder, name)
        protect_inputs(path, list(inputs))
        Path(path).unlink(missing_ok=True)


def size_lines(sizes: dict[str, tuple[UnitSize, bool]]) -> list[str]:
    return [
        f"{name}: {size} ({'measured by Yosys' if is_measured else 'estimated'}, for iCE40)"
        for name, (size, is_measured) in sizes.items()
    ]
