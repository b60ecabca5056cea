"""The public API for new instructions, cores, targets and machine passes."""

from imugi.codegen.decorators import machine_pass, machine_scheduler, register_allocator
from imugi.codegen.regalloc.ranges import LiveRange
from imugi.cores.choose import core
from imugi.cores.model import Cache, FunctionalUnit, Timing, VectorUnit, blocking
from imugi.cores.model import Core as _Core
from imugi.isa.custom import hardware_loop, instruction, pattern, state
from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, CUSTOM_2, CUSTOM_3, R4, B, Format, I, J, R, S, U
from imugi.isa.registers import RegisterClass, Registers, is_virtual
from imugi.isa.table import InstructionSet
from imugi.machine.convention import Convention
from imugi.machine.syntax import Syntax
from imugi.machine.target import Emitter, Target, TargetOptions, target
from imugi.mir.aliasing import may_alias
from imugi.mir.code import MachineBlock, MachineInstruction
from imugi.mir.dependences import must_follow
from imugi.mir.function import MachineFunction
from imugi.mir.liveness import LiveRegisters
from imugi.mir.operands import Access, Symbol
from imugi.support.arguments import check_arguments
from imugi.support.docstrings import restore_docstrings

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
    "Format",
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
    "VectorUnit",
    "U",
    "blocking",
    "core",
    "hardware_loop",
    "instruction",
    "pattern",
    "state",
    "target",
    "LiveRange",
    "LiveRegisters",
    "RegisterClass",
    "is_virtual",
    "machine_pass",
    "machine_scheduler",
    "register_allocator",
    "may_alias",
    "must_follow",
]
_CHECKED = "instruction pattern state hardware_loop Format R R4 I S B U J blocking target"
for _name in _CHECKED.split():
    check_arguments(globals(), _name)
check_arguments(globals(), "core", like=_Core)
restore_docstrings(globals())
