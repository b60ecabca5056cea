"""Machine IR as people read it. `mir/text/` adds what a file needs in order to be read back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from imugi.isa.instructions import Declaration
from imugi.isa.registers import FIRST_VIRTUAL, units_of
from imugi.mir.code import CONSTANT, DIRECTIVE, MachineBlock, MachineInstruction, Phi
from imugi.mir.operands import ACCESS_NAMES, Symbol

if TYPE_CHECKING:
    from imugi.mir.function import MachineFunction

_PLAIN: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"


def is_plain_name(name: str) -> bool:
    return bool(name) and not name.strip(_PLAIN) and not name[0].isdigit()


def _quoted(text: str) -> str:
    import json

    return json.dumps(text)


def name_text(name: str) -> str:
    return name if is_plain_name(name) else _quoted(name)


def register_text(function: MachineFunction, register: int) -> str:
    """`%3`, `a0`, or for a group its first and last units: `a0_a1`."""
    if register >= FIRST_VIRTUAL:
        return f"%{register - FIRST_VIRTUAL}"
    names = function.target.registers.names
    if register < 0 or not names[register]:
        return f"<register {register}>"
    units = units_of(register)
    return names[register] if len(units) == 1 else f"{names[units[0]]}_{names[units[-1]]}"


def _result_text(function: MachineFunction, register: int) -> str:
    text = register_text(function, register)
    if not FIRST_VIRTUAL <= register < len(function.classes):
        return text
    own = function.classes[register]
    return text if own is function.target.registers.integers else f"{text}:{own.name}"


def symbol_text(symbol: Symbol, offset: int) -> str:
    """`@x+4`, `%lo(@x+4)` or `got(@x)`."""
    text = f"@{name_text(symbol.name)}{offset:+}" if offset else f"@{name_text(symbol.name)}"
    if symbol.relocation:
        return f"%{symbol.relocation}({text})"
    return f"{ACCESS_NAMES[symbol.access]}({text})" if symbol.access else text


def takes_offset(declaration: Declaration) -> bool:
    """Is its first immediate an offset from its symbol? Not if it has a label besides."""
    return not declaration.immediates or declaration.operand("label") is None


def block_name(block: MachineBlock) -> str:
    return f"bb.{block.id}.{block.name}" if is_plain_name(block.name) else f"bb.{block.id}"


def block_heading(block: MachineBlock) -> str:
    depth = "" if block.loop is None else f", loop depth {block.loop.depth}"
    return f"{block_name(block)}:  # frequency {block.frequency:.3g}{depth}"


def phi_text(function: MachineFunction, block: MachineBlock, phi: Phi) -> str:
    inputs = [
        f"[{register_text(function, each)}, bb.{source.id}]"
        for each, source in zip(phi.inputs, block.preds)
    ]
    return f"{_result_text(function, phi.result)} = PHI {', '.join(inputs)}"


def operation_text(function: MachineFunction, instruction: MachineInstruction) -> str:
    """Its results, its name, its uses, any symbol or slot, and its immediates."""
    declaration = instruction.declaration
    operands = [register_text(function, each) for each in instruction.uses]
    numbers = instruction.immediates
    state = instruction.vector
    has_number = declaration is CONSTANT or (state is not None and state.opcode.has_immediate)
    if not (declaration.immediates or has_number or instruction.immediate or len(numbers) > 1):
        numbers = []
    if declaration is DIRECTIVE:
        operands.append(_quoted(instruction.directive))
    elif instruction.slot is not None:
        operands[-1:] = [f"{instruction.slot.name}{instruction.immediate:+}"]
        numbers = numbers[1:]
    elif instruction.symbol is not None and takes_offset(declaration):
        operands.append(symbol_text(instruction.symbol, instruction.immediate))
        numbers = numbers[1:]
    elif instruction.symbol is not None:
        operands.append(symbol_text(instruction.symbol, 0))
    operands += [str(each) for each in numbers]
    results = ", ".join([_result_text(function, each) for each in instruction.defs])
    head = f"{results} = " if results else ""
    return f"{head}{declaration.name} {', '.join(operands)}".rstrip()


def instruction_text(function: MachineFunction, instruction: MachineInstruction) -> str:
    text = operation_text(function, instruction)
    if instruction.vector is not None:
        return f"{text}  # vector {instruction.vector.text}"
    assembly = instruction.assembly
    return text if assembly is None else f"{text}  # {_quoted('$'.join(assembly.pieces))}"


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
