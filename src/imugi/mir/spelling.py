"""Machine IR as people read it. `mir/text/` adds what a file needs in order to be read back."""

from __future__ import annotations

from imugi.isa.registers import FIRST_VIRTUAL, units_of
from imugi.mir.code import (
    CONSTANT,
    DIRECTIVE,
    LABEL,
    MachineBlock,
    MachineFunction,
    MachineInstruction,
    Phi,
)


def register_text(function: MachineFunction, register: int) -> str:
    """`%3`, `a0`, or for a group its first and last units: `a0_a1`."""
    if register >= FIRST_VIRTUAL:
        return f"%{register - FIRST_VIRTUAL}"
    names = function.target.registers.names
    units = units_of(register)
    return names[register] if len(units) == 1 else f"{names[units[0]]}_{names[units[-1]]}"


def _result_text(function: MachineFunction, register: int) -> str:
    text = register_text(function, register)
    own = function.classes[register]
    is_usual = register < FIRST_VIRTUAL or own is function.target.registers.integers
    return text if is_usual else f"{text}:{own.name}"


def block_heading(block: MachineBlock) -> str:
    name = f".{block.name}" if block.name.isprintable() and block.name else ""
    depth = "" if block.loop is None else f", loop depth {block.loop.depth}"
    return f"bb.{block.id}{name}:  # frequency {block.frequency:.3g}{depth}"


def phi_text(function: MachineFunction, block: MachineBlock, phi: Phi) -> str:
    inputs = [
        f"[{register_text(function, each)}, bb.{source.id}]"
        for each, source in zip(phi.inputs, block.preds)
    ]
    return f"{_result_text(function, phi.result)} = PHI {', '.join(inputs)}"


def instruction_text(function: MachineFunction, instruction: MachineInstruction) -> str:
    declaration = instruction.declaration
    symbol = instruction.symbol
    if declaration is DIRECTIVE:
        return instruction.directive.strip()
    if declaration is LABEL and symbol is not None:
        return f"{symbol.name}:"
    operands = [register_text(function, each) for each in instruction.uses]
    if instruction.assembly is not None:
        operands.insert(0, repr("$".join(instruction.assembly.pieces)))
    elif symbol is not None:
        operands.append(f"@{symbol.plus(instruction.immediate)}")
    elif instruction.slot is not None:
        operands[-1:] = [f"{instruction.slot.name}{instruction.immediate:+}"]
    elif declaration.immediates or declaration is CONSTANT:
        operands += [str(each) for each in instruction.immediates]
    results = ", ".join([_result_text(function, each) for each in instruction.defs])
    head = f"{results} = " if results else ""
    return f"{head}{declaration.name} {', '.join(operands)}".rstrip()


def function_text(function: MachineFunction) -> str:
    lines = [f"# Machine code for function {function.source.name}"]
    for slot in function.slots:
        place = f", at SP[{slot.offset}]" if slot.offset or slot.is_fixed else ""
        kind = "spill of " if slot.is_spill else ""
        lines.append(f"#   {slot.name}: {kind}{slot.size} bytes{place}")
    for block in function.blocks:
        lines.append(block_heading(block))
        lines += [f"  {phi_text(function, block, each)}" for each in block.phis]
        lines += [f"  {instruction_text(function, each)}" for each in block.instructions]
        if block.succs:
            lines.append(f"  # successors: {', '.join([f'bb.{each.id}' for each in block.succs])}")
    return "\n".join([*lines, ""])
