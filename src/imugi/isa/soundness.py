"""Checks a plug-in's declaration, so that a mistake is found at its own line and not by a crash."""

from __future__ import annotations

import re
from typing import Final

from imugi.isa.compression import long_forms
from imugi.isa.custom import declared_state
from imugi.isa.encoding import Field
from imugi.isa.instructions import Declaration
from imugi.isa.meaning import InstructionMeaning
from imugi.isa.notation import has_shorthands
from imugi.isa.operands import REGISTER_OPERANDS, Operand, OperandKind
from imugi.isa.registers import ABI_NAMES
from imugi.rewrite.expression import NUMBER, Expression
from imugi.support.errors import InputError

_NAME: Final = r"[A-Za-z][A-Za-z0-9_]*"
# Meanings, or the lists of what they read and write, give these a sense of their own.
_TAKEN: Final = r"x\d+|pc|next_pc|XLEN|memory|csrs|frm|fflags|reservation|if|for|in|and|or|not"
# Assembly spells these operands in ways that only the standard instructions have a use for.
_SPELT_ODDLY: Final = ("constant", "pred", "succ", "rlist", "spimm")
USUAL_EXTENSIONS: Final = "m a f d zba zbb zbs zbc zbkb zicond zicsr".split()


def name_fault(name: str) -> str:
    """Why state or a table cannot be called so, if it cannot."""
    if not re.fullmatch(_NAME, name):
        return "a name is a letter, and then letters, digits and '_'"
    if re.fullmatch(_TAKEN, name) or name in REGISTER_OPERANDS or name in ("imm", "label"):
        return "meanings use that name for something else"
    return ""


def check_syntax(syntax: str, tables: dict[str, list[int]], state: list[str]) -> None:
    mnemonic, _, rest = syntax.partition(" ")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.]*", mnemonic):
        raise InputError(f"{syntax!r} does not start with a mnemonic and a space")
    head = f"instruction '{mnemonic}'"
    odd = re.search(r"[^A-Za-z0-9 ,()\[\]{}!+\-*@:=<>]", rest)
    if odd is not None:
        raise InputError(f"{head}: its syntax cannot have {odd[0]!r}")
    names: list[str] = re.findall(r"\w+", rest)
    for name in names:
        if re.fullmatch(_TAKEN, name) or name in state or name in tables or name in _SPELT_ODDLY:
            raise InputError(f"{head}: '{name}' cannot name an operand: it names something else")
        if names.count(name) > 1:
            raise InputError(f"{head}: its syntax has '{name}' twice")
    for name, entries in tables.items():
        cause = name_fault(name) or ("state has that name" if name in state else "")
        if not entries:
            cause = "it must be a list of whole numbers, with at least one"
        if cause:
            raise InputError(f"{head}: table '{name}': {cause}")


def check_declaration(declaration: Declaration, others: list[Declaration], xlen: int) -> None:
    cause = _operand_fault(declaration) or _short_form_fault(declaration, others, xlen)
    meaning = declaration.meaning
    if meaning is not None:
        cause = cause or _assignment_fault(declaration, meaning)
        cause = cause or _width_fault(meaning, xlen, has_shorthands(declaration.does))
    if cause:
        raise InputError(f"instruction '{declaration.mnemonic}': {cause}")


def _operand_fault(declaration: Declaration) -> str:
    if declaration.encoding is None:
        return "it needs an encoding"
    for name in declaration.encoding.unknown_names:
        return f"its format has no field '{name}' to be signed"
    if declaration.encoding.bits & 0x1F == 0x1F:
        return "its lowest five bits are ones, which is for instructions of over 32 bits"
    meaning = declaration.meaning
    for each in declaration.operands:
        field = each.field
        if each.is_register and field is not None and not 0 <= field.lowest <= field.highest < 32:
            return f"the field of '{each.name}' holds numbers that no register has"
        if meaning is not None and each.name in meaning.writes and not each.is_register:
            names = ", ".join(REGISTER_OPERANDS)
            return f"its meaning sets '{each.name}', which is no register; those are {names}"
    if declaration.is_branch and declaration.operand("label") is None:
        return "it branches, but its syntax has no 'label'"
    return ""


def _trees(meaning: InstructionMeaning) -> list[Expression]:
    guards = [each.guard for each in meaning.statements if each.guard is not None]
    return [*[e for _, e in meaning.locals], *[e.value for e in meaning.statements], *guards]


def _assignment_fault(declaration: Declaration, meaning: InstructionMeaning) -> str:
    always = [each.target for each in meaning.statements if each.target and each.guard is None]
    for name in always:
        if always.count(name) > 1:
            return f"its meaning sets '{name}' twice; keep the first value under a local name"
    read = [name for each in _trees(meaning) for name in each.names()] if meaning.locals else []
    registers = [each.name for each in declaration.operands if each.is_register]
    for name in [each for each, _ in meaning.locals if each not in read]:
        from difflib import get_close_matches

        for meant in get_close_matches(name, [*registers, *declared_state()], 1, 0.7):
            return f"its meaning sets '{name}', which nothing reads; did you mean '{meant}'?"
    for each in declaration.defs:
        if each.name not in meaning.writes and "nothing" not in meaning.operations:
            return f"its meaning never sets '{each.name}'"
    return ""


def _width_fault(meaning: InstructionMeaning, xlen: int, has_lanes: bool) -> str:
    """A lane past the end of a register would wrap round to another, as a shift's amount does."""
    width = xlen or 64
    work = _trees(meaning)
    while work:
        tree = work.pop()
        work += tree.operands
        if width == 32 and tree.operation in ("load64", "store64"):
            return f"'{tree.operation}' does not fit a register of 32 bits"
        if tree.operation in ("shl", "lshr", "ashr") and tree.operands[1].operation == NUMBER:
            if has_lanes and tree.operands[1].number >= width:
                return f"a register of {width} bits has no bit {tree.operands[1].number}"
    return ""


def _short_form_fault(short: Declaration, others: list[Declaration], xlen: int) -> str:
    """The assembler goes from a long form to a short one by the mnemonic alone."""
    if any([short.mnemonic == each.mnemonic and short.size != each.size for each in others]):
        return "its overloads must all have 16 bits, or all 32"
    if any([short.mnemonic == each.mnemonic for each in others]):
        for other in others:
            if short.mnemonic in [long.partition(" ")[0] for long in long_forms(other)]:
                return f"'{other.mnemonic}' stands for it, so it cannot be overloaded"
    if short.stands_for and (short.size != 2 or short.does):
        return "only a 16-bit instruction with no `does` can stand for another"
    for text in long_forms(short):
        mnemonic, _, rest = text.partition(" ")
        longs = [each for each in others if each.mnemonic == mnemonic]
        if not longs:
            from imugi.isa.standard import instruction_set

            longs = instruction_set(xlen or 64, USUAL_EXTENSIONS).overloads(mnemonic)
        if len(longs) != 1 or longs[0].size != 4:
            return f"'{mnemonic}' must name just one 32-bit instruction, which is declared already"
        words: list[str] = re.findall(r"-?\w+", rest)
        if len(words) != len(longs[0].operands):
            return f"'{text}' does not have the operands of '{longs[0]}'"
        for each in short.operands:
            if each.name not in words:
                return f"'{text}' does not use '{each.name}'"
        for word, operand in zip(words, longs[0].operands):
            if not _may_stand_for(short.operand(word), word, operand):
                return f"'{word}' does not fit operand '{operand.name}' of '{longs[0]}'"
    return ""


def _may_stand_for(own: Operand | None, word: str, long: Operand) -> bool:
    if own is not None and own.field is not None:
        is_alike = own.kind == long.kind and own.register_class == long.register_class
        return is_alike and all(
            [long.fits(each) for each in values_of(own.field) if own.fits(each)]
        )
    if long.is_register:
        return word in ABI_NAMES[:32] and not long.is_float and long.fits(ABI_NAMES.index(word))
    return re.fullmatch("-?[0-9]+", word) is not None and long.fits(int(word))


def values_of(field: Field) -> list[int]:
    """All that it can hold."""
    every = field.values or list(range(field.lowest, field.highest + 1, field.step))
    return [each for each in every if field.fits(each)]


def is_for_patterns(declaration: Declaration) -> bool:
    """Could a pattern of the low-level graph be emitted as this instruction?"""
    targets = [target for target, _ in declaration.statements]
    if any([each.register_class == "gpr_pair" for each in declaration.operands]):
        return False
    if sorted([each for each in targets if each]) != sorted([e.name for e in declaration.defs]):
        return False
    has_label = any([each.kind == OperandKind.LABEL for each in declaration.operands])
    if not has_label:
        return True
    # `.insn` can give a label only to the standard field.
    is_standard = declaration.encoding is not None and declaration.encoding.form == "b"
    return declaration.is_branch and is_standard and len(targets) == 1
