"""Assembles text for a target, with the instructions that it and the plug-ins add."""

from __future__ import annotations

import re
from functools import partial

from imugi.assembler.assemble import assemble
from imugi.codegen.options import CodegenOptions
from imugi.codegen.vetting import Vetter
from imugi.cores.extensions import apply_features
from imugi.driver.machines import Machines
from imugi.ir.module import Module
from imugi.isa.standard import instruction_set
from imugi.isa.table import InstructionSet
from imugi.machine.target import Target
from imugi.support.errors import InputError
from imugi.targets.riscv.target import RiscV


def target_for(options: CodegenOptions) -> Target:
    """The one that the options alone name."""
    module = Module()
    return Machines(module, [], options, Vetter(module, options.harmless)).main.target


def instructions_of(target: Target, extensions: list[str]) -> InstructionSet:
    """What assembly may use: RISC-V's own instructions, and those that the target adds."""
    if isinstance(target, RiscV) and extensions == target.extensions:
        return target.isa
    width = target.registers.width
    usual = instruction_set(width, target.extensions).declarations
    isa = instruction_set(width, extensions)
    for name, declaration in target.isa.declarations.items():
        if name not in usual:
            isa.declarations[name] = declaration
    return isa


def assemble_for(
    target: Target,
    text: str,
    include_folders: list[str],
    path: str = "",
    settings: list[str] | None = None,
    has_lines: bool = False,
) -> bytes:
    """`settings`, such as `DEBUG=1`, define symbols first. `has_lines` is for -g."""
    for each in settings or []:
        if not re.fullmatch(r"[A-Za-z_.$][\w.$]*=-?\w+", each):
            raise InputError(f"-defsym needs a name and a number, as in DEBUG=1, not '{each}'")
    return assemble(
        text,
        partial(instructions_of, target),
        target.registers.width,
        target.extensions,
        target.abi,
        relax="relax" in apply_features(target.options.features),
        is_pic=target.options.is_pic,
        include_folders=include_folders,
        path=path,
        prelude="\n".join(settings or []),
        has_lines=has_lines,
    )
