"""The instructions of three protections.

Stack probes. A frame larger than the guard page below the stack could step over it. So the stack
pointer goes down half a page at a time, and touches each step. Less than a step is left untouched
at the end, and a callee touches its frame within a step, so no two touches are a page apart.

The shadow call stack. A function that saves its return address keeps a second copy out of an
overflow's reach: at `gp`, or with Zicfiss in memory that only `sspush` can write.

Landing pads. With Zicfilp, an indirect jump must land on an `lpad`, aligned to four bytes. Jumps
through `ra`, `t0` and `t2` are not checked, so no other value is allocated to those.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.machine import Machine
from imugi.codegen.messages import number_attribute
from imugi.ir.function import Function
from imugi.machine.target import Target
from imugi.mir.code import ASSEMBLY, MachineBlock, MachineInstruction
from imugi.mir.operands import Assembly
from imugi.support.errors import InputError

SHADOW_POINTER: Final = 3  # gp
GUARDED_JUMP: Final = 7  # t2
_PAGE: Final = 4096


def written_out(text: str, defs: list[int], uses: list[int]) -> MachineInstruction:
    """Assembly that later passes take as one instruction. `{0}` is the first of `defs + uses`."""
    registers = defs + uses
    first, *rest = text.split("{")
    made = MachineInstruction(ASSEMBLY, defs, uses)
    places = [("fixed", registers[int(each[0])]) for each in rest]
    made.assembly = Assembly([first, *[each[2:] for each in rest]], places)
    return made


def probe_step(function: Function) -> int:
    """How far the stack pointer may move between touches; 0 if it may move freely."""
    attributes = function.attributes.function
    if not attributes.string("probe-stack"):
        return 0
    page = number_attribute(attributes, "stack-probe-size", _PAGE, 0xFFFFFFFF)
    return max(min(page, _PAGE) // 2 & -16, 16)


def probe_loop(machine: Machine, label: str, step: int, end: int) -> MachineInstruction:
    """Goes down until the stack pointer equals the register `end`."""
    store = "sd" if machine.width == 64 else "sw"
    text = (
        f"{label}:\naddi {{0}}, {{0}}, {-step}\n{store} {{3}}, 0({{0}})\nbne {{0}}, {{2}}, {label}"
    )
    pointer = machine.registers.stack_pointer
    return written_out(text, [pointer], [pointer, end, machine.registers.zero])


class ShadowStack:
    NONE: Final = 0
    SOFTWARE: Final = 1
    HARDWARE: Final = 2


def shadow_stack_of(function: Function, target: Target) -> int:
    is_software = function.has_attribute("shadowcallstack")
    if function.has_attribute('"hw-shadow-stack'):
        if "zimop" in target.extensions:
            return ShadowStack.HARDWARE
        if not is_software:
            raise InputError("the attribute 'hw-shadow-stack' needs the extension Zicfiss")
    return ShadowStack.SOFTWARE if is_software else ShadowStack.NONE


def shadow_push(machine: Machine, kind: int) -> list[MachineInstruction]:
    address = machine.registers.return_address
    size = machine.word_size
    if kind == ShadowStack.HARDWARE:
        has_name = "zicfiss" in machine.target.extensions
        return [written_out("sspush {0}" if has_name else ".insn 0xce104073", [], [address])]
    store = machine.stores[machine.registers.integers]
    return [  # In this order, an interrupt between them does no harm.
        MachineInstruction(machine.add_immediate, [SHADOW_POINTER], [SHADOW_POINTER], size),
        MachineInstruction(store, [], [address, SHADOW_POINTER], -size),
    ]


def shadow_pop(machine: Machine, kind: int) -> list[MachineInstruction]:
    address = machine.registers.return_address
    size = machine.word_size
    if kind == ShadowStack.HARDWARE:
        has_name = "zicfiss" in machine.target.extensions
        return [written_out("sspopchk {0}" if has_name else ".insn 0xcdc0c073", [], [address])]
    load = machine.loads[machine.registers.integers]
    return [
        MachineInstruction(load, [address], [SHADOW_POINTER], -size),
        MachineInstruction(machine.add_immediate, [SHADOW_POINTER], [SHADOW_POINTER], -size),
    ]


def shadow_unwind_rule(machine: Machine) -> str:
    """The caller's `gp` is a word less: DW_CFA_val_expression, with DW_OP_breg3."""
    return f"escape 0x16, {SHADOW_POINTER}, 2, 0x73, {-machine.word_size & 0x7F:#x}"


def is_entered_indirectly(block: MachineBlock) -> bool:
    return bool(block.address_label) or block.landing_pad is not None


def landing_pad_text(target: Target) -> str:
    """Without the extension it is a hint, which does nothing."""
    return "lpad 0" if "zicfilp" in target.extensions else "auipc x0, 0"
