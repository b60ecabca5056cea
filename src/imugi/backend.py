"""The public API for new instructions, cores and targets."""

from imugi.cores.choose import core
from imugi.cores.model import Cache, FunctionalUnit, Timing, blocking
from imugi.isa.custom import instruction, pattern
from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3, R4, B, I, J, R, S, U
from imugi.isa.registers import Registers
from imugi.isa.table import InstructionSet
from imugi.machine.convention import Convention
from imugi.machine.syntax import Syntax
from imugi.machine.target import Emitter, Target, TargetOptions, target
from imugi.mir.code import MachineBlock, MachineFunction, MachineInstruction
from imugi.mir.operands import Access, Symbol

__all__ = [
    "CUSTOM_0",
    "CUSTOM_1",
    "CUSTOM_2",
    "CUSTOM_3",
    "R4",
    "Access",
    "B",
    "Cache",
    "Convention",
    "Emitter",
    "FunctionalUnit",
    "I",
    "InstructionSet",
    "J",
    "MachineBlock",
    "MachineFunction",
    "MachineInstruction",
    "R",
    "Registers",
    "S",
    "Symbol",
    "Syntax",
    "Target",
    "TargetOptions",
    "Timing",
    "U",
    "blocking",
    "core",
    "instruction",
    "pattern",
    "target",
]
