"""Why a statement is no instruction, or an operand does not fit."""

from __future__ import annotations

from imugi.assembler.aliases import aliases_of
from imugi.isa.encoding import COMPACT_REGISTERS, Field
from imugi.isa.operands import Operand, OperandKind
from imugi.isa.registers import ABI_NAMES, FIRST_FLOAT
from imugi.isa.standard import DECLARED_EXTENSIONS, instruction_set
from imugi.isa.table import InstructionSet
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean


def out_of_range(value: int, field: Field) -> InputError:
    if field.reserved is not None and value in field.reserved:
        return InputError(f"this instruction cannot take {value}")
    if field.values is not None:
        return InputError(f"{value} is none of the numbers that this instruction can hold")
    step = f"a multiple of {field.step} " if field.step > 1 else ""
    return InputError(f"{value} must be {step}from {field.lowest} to {field.highest}")


def misfit(operand: Operand, text: str, value: int) -> InputError:
    field = operand.field
    assert field is not None
    if operand.kind == OperandKind.IMMEDIATE and not operand.name.startswith("x"):
        return out_of_range(value, field)
    if operand.kind in (OperandKind.LABEL, OperandKind.CSR):
        return out_of_range(value, field)
    cause = f"this instruction cannot take '{text}'"
    first = FIRST_FLOAT if operand.register_class == "fpr" else 0
    if field.fits(value):
        cause += ": a pair goes by its even register"
    elif field.values == COMPACT_REGISTERS:
        cause += f": use {'f8 to f15' if first else 'x8 to x15'}"
    elif operand.is_register and len([n for n in range(32) if field.fits(n)]) <= 8:
        cause += ": use " + ", ".join([ABI_NAMES[first + n] for n in range(32) if field.fits(n)])
    return InputError(cause)


def unknown_instruction(
    mnemonic: str, isa: InstructionSet, width: int, enabled: list[str]
) -> InputError:
    if mnemonic in isa.removed:
        return InputError(f"the target has removed the instruction '{mnemonic}'")
    names = [mnemonic, *[alias.steps[0][0] for alias in aliases_of(mnemonic, width)[:1]]]
    extensions = [each for each in DECLARED_EXTENSIONS if each != "e" and "inx" not in each]
    for xlen in (width, 96 - width):
        everything = instruction_set(xlen, extensions)
        found = [each for name in names for each in everything.overloads(name)]
        if found and (xlen != width or found[0].extension == "zilsd"):
            return InputError(f"'{mnemonic}' is only for RV{96 - width}")
        if found:
            return InputError(_needs(mnemonic, found[0].extension, enabled))
    lacking = [each for each in enabled if each.startswith(("x", "q", "p")) or each == "zibi"]
    known = [each.mnemonic for each in isa.unread()]
    if mnemonic.startswith("v") and "zve32x" in enabled:
        from imugi.isa.standard.v import lacking_vector_extensions, vector_instructions

        known += list(vector_instructions(width))
        lacking += lacking_vector_extensions(enabled)
    hint = did_you_mean(mnemonic, known)
    if lacking:
        hint = f" that Imugi has; it lacks {', '.join(lacking)}, which a plug-in can declare"
    return InputError(f"'{mnemonic}' is no instruction of the enabled extensions{hint}")


def _needs(mnemonic: str, extension: str, enabled: list[str]) -> str:
    wanted = {"zca": "c", "zmmul": "m", "zaamo": "a", "zalrsc": "a"}.get(extension, extension)
    if extension in enabled:
        return f"'{mnemonic}' needs another extension beside {extension.capitalize()}"
    return f"'{mnemonic}' needs the {wanted.capitalize()} extension, which is not enabled"
