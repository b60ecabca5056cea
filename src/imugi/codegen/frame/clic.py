"""What a handler does for SiFive's interrupt controller, the CLIC, beside saving registers.

A *preemptible* handler turns interrupts on again, so that a more urgent one can interrupt it. That
one would overwrite `mcause` and `mepc`, so they wait in the frame. One that *swaps the stack*
exchanges `sp` with `mscratchcsw`, which gives it a stack of its own if it has interrupted a less
privileged mode.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.frame.hardening import written_out
from imugi.codegen.machine import Machine
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction

TRAP_STATE: Final = ("mcause", "mepc")
_ENABLE: Final = 8  # The bit MIE of `mstatus`.
_SWAP: Final = "csrrw sp, 0x348, sp"  # Assemblers differ on the name of `mscratchcsw`.


def _is_kind(function: MachineFunction, word: str) -> bool:
    source = function.source
    kind = source.attributes.function.string("interrupt")
    return kind is not None and word in kind and not source.has_attribute("naked")


def is_preemptible(function: MachineFunction) -> bool:
    return _is_kind(function, "CLIC-preemptible")


def stack_swap(function: MachineFunction) -> list[MachineInstruction]:
    """The first thing that it does, and the last before it returns."""
    return [written_out(_SWAP, [], [])] if _is_kind(function, "stack-swap") else []


def allow_preemption(machine: Machine, offset: int) -> list[MachineInstruction]:
    """`offset` leads from the stack pointer to the room for `TRAP_STATE`."""
    scratch, sp = machine.registers.return_address, machine.registers.stack_pointer
    store = machine.stores[machine.registers.integers]
    made: list[MachineInstruction] = []
    for index, name in enumerate(TRAP_STATE):
        made.append(written_out("csrr {0}, " + name, [scratch], []))
        made.append(
            MachineInstruction(store, [], [scratch, sp], offset + index * machine.word_size)
        )
    return [*made, written_out(f"csrsi mstatus, {_ENABLE}", [], [])]


def end_preemption(machine: Machine, offset: int) -> list[MachineInstruction]:
    scratch, sp = machine.registers.return_address, machine.registers.stack_pointer
    load = machine.loads[machine.registers.integers]
    made = [written_out(f"csrci mstatus, {_ENABLE}", [], [])]
    for index, name in enumerate(TRAP_STATE):
        made.append(MachineInstruction(load, [scratch], [sp], offset + index * machine.word_size))
        made.append(written_out("csrw " + name + ", {0}", [], [scratch]))
    return made
