"""What a machine's custom instructions offer to the passes of this folder."""

from __future__ import annotations

from itertools import product
from typing import Final, final

from imugi.ir.function import Function
from imugi.isa.compression import Compression, long_forms
from imugi.isa.custom import HardwareLoop, declared_loops
from imugi.isa.idioms import Idiom, IdiomKind, access_of, comparison_of, terms_of
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand
from imugi.isa.operations import OPERATION_NAMES, inverse_comparison, operation_of
from imugi.isa.registers import Bank, RegisterClass, first_unit
from imugi.isa.soundness import values_of
from imugi.machine.target import Target
from imugi.rewrite.expression import NAME, Expression
from imugi.rewrite.semantics import evaluate
from imugi.support.bits import to_signed

_MOST_STEPS: Final = 1 << 13  # Of the combinations of immediates that are tried in a formula.


def opposite(comparison: str) -> str:
    return OPERATION_NAMES[inverse_comparison(operation_of(comparison))]


@final
class LoopSetup:
    """An instruction that starts a hardware loop at the next address. `numbers` choose the loop."""

    def __init__(self, loop: HardwareLoop, declaration: Declaration, numbers: list[int]) -> None:
        self.loop = loop
        self.declaration = declaration
        self.numbers = numbers


@final
class Repertoire:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.width = target.registers.width
        self.updates: dict[str, list[tuple[Declaration, Idiom]]] = {}  # By the access.
        # By the comparison, and whether the immediate is on its left.
        self.compares: dict[tuple[str, bool], list[Declaration]] = {}
        self.counts: dict[int, Declaration] = {}  # By the step.
        self.setup: LoopSetup | None = None
        # By the state and whether it is written: an instruction that moves it, and its immediates.
        self.accessors: dict[tuple[str, bool], tuple[Declaration, list[int]]] = {}
        self.short_forms: dict[str, list[Compression]] = {}  # By the long form's mnemonic.
        # For an operand whose field cannot name every register of a class: those that it can.
        self.narrow_classes: dict[tuple[Operand, RegisterClass], RegisterClass] = {}
        self._steps: dict[Declaration, dict[int, list[int]]] = {}
        for declaration in target.isa.declarations.values():
            if declaration.is_custom:
                self._add(declaration)

    def wants_countdowns(self, function: Function) -> bool:
        """Does it cost nothing for a loop to count down to zero?"""
        return -1 in self.counts or self.may_use_loops(function)

    def may_use_loops(self, function: Function) -> bool:
        """They take room, and a handler may have interrupted one."""
        refused = ("optsize", "minsize", '"interrupt')
        return self.setup is not None and not any([function.has_attribute(e) for e in refused])

    def _add(self, declaration: Declaration) -> None:
        idiom = declaration.idiom
        if idiom is None:
            self._add_for_state(declaration)
        elif idiom.kind == IdiomKind.UPDATE:
            self.updates.setdefault(self._plain(idiom.operation), []).append((declaration, idiom))
        elif idiom.kind == IdiomKind.COMPARE:
            self.compares.setdefault((idiom.operation, idiom.is_first), []).append(declaration)
        else:
            self.counts.setdefault(idiom.step.number, declaration)
        for long in long_forms(declaration) if "zca" in self.target.extensions else []:
            way = Compression(declaration, long)
            self.short_forms.setdefault(way.mnemonic, []).append(way)
        for operand in declaration.operands:
            if operand.is_register and not declaration.stands_for:
                self._narrow(operand)

    def _add_for_state(self, declaration: Declaration) -> None:
        loops = [each for each in declared_loops() if each.is_selected]
        for numbers, effects in _effects(declaration, self.width):
            if loops and self.setup is None and _sets_up(declaration, effects, loops[0]):
                self.setup = LoopSetup(loops[0], declaration, numbers)
            move = _moved(declaration, effects)
            if move is not None:
                self.accessors.setdefault(move, (declaration, numbers))

    def _narrow(self, operand: Operand) -> None:
        field = operand.field
        if field is None or (field.width == 5 and field.step == 1 and not _is_listed(operand)):
            return
        registers = self.target.registers
        wholes = (
            [each for each in registers.float_classes.values() if each.bank == Bank.FLOAT]
            if operand.is_float
            else [registers.class_named(operand.register_class)]
        )
        for whole in wholes:
            members = [each for each in whole.members if field.fits(_number(each))]
            name = f"{whole.name}_{sum([1 << _number(each) for each in members]):x}"
            if name not in registers.classes:
                firsts = [first_unit(each) for each in members]
                registers.add_class(name, whole.element, firsts, whole.units)
            self.narrow_classes[operand, whole] = registers.classes[name]

    def _plain(self, access: str) -> str:
        return f"load{self.width}" if access == f"load{self.width}s" else access

    def access_made_by(self, declaration: Declaration) -> str:
        """The operation of a standard load or store; or else ""."""
        statements = declaration.statements
        access = access_of(statements[0][0], statements[0][1]) if len(statements) == 1 else None
        if access is None or terms_of(access[1]) != {"rs1": 1, "imm": 1}:
            return ""
        return self._plain(access[0])

    def immediates_for(self, declaration: Declaration, idiom: Idiom, step: int) -> list[int] | None:
        """Those with which it adds `step` to its base."""
        operands = declaration.immediates
        if idiom.step.operation == NAME:
            return [step] if operands and operands[0].fits(step) else None
        table = self._steps.get(declaration)
        if table is None:
            table = self._steps[declaration] = {}
            fields = [each.field for each in operands if each.field is not None]
            if 1 << sum([each.mask.bit_count() for each in fields]) <= _MOST_STEPS:
                for numbers in product(*[values_of(each) for each in fields]):
                    names = {each.name: number for each, number in zip(operands, numbers)}
                    added = evaluate(idiom.step, {**names, "XLEN": self.width}, self.width)
                    table.setdefault(to_signed(added, self.width), list(numbers))
        return table.get(step)

    def inverse_branches(self) -> dict[Declaration, Declaration]:
        return {
            each: other
            for (test, is_first), branches in self.compares.items()
            for each in branches
            for other in self.compares.get((opposite(test), is_first), [])
            if _limits(each) == _limits(other)
        }


def comparison_made_by(declaration: Declaration) -> str:
    """The comparison of a standard branch's first register with its second; or else ""."""
    if not declaration.is_branch or declaration.is_custom or len(declaration.statements) != 1:
        return ""
    test = comparison_of(declaration.statements[0][1])
    names = [each.name for each in declaration.uses]
    return test.operation if test and [each.name for each in test.operands] == names else ""


def _number(register: int) -> int:
    return first_unit(register) & 31


def _is_listed(operand: Operand) -> bool:
    field = operand.field
    return field is not None and (field.values is not None or field.reserved is not None)


def _limits(branch: Declaration) -> list[object]:
    fields = [each.field for each in branch.uses + branch.immediates if each.field is not None]
    return [(each.lowest, each.highest, each.step, each.values, each.reserved) for each in fields]


def _effects(declaration: Declaration, width: int) -> list[tuple[list[int], dict[str, Expression]]]:
    """For each number that could choose a loop: the immediates, and what it then assigns."""
    meaning = declaration.meaning
    immediates = declaration.immediates
    if meaning is None or not meaning.state or meaning.locals or len(immediates) > 1:
        return []
    guards = [each.guard for each in meaning.statements if each.guard is not None]
    chooser = immediates[0].name if immediates else ""
    if any([name != chooser for each in guards for name in each.names()]):
        return []
    found: list[tuple[list[int], dict[str, Expression]]] = []
    for number in range(max(len(declared_loops()), 1) if immediates else 1):
        if all([each.fits(number) for each in immediates]):
            acting = {
                each.target: each.value
                for each in meaning.statements
                if each.guard is None or evaluate(each.guard, {chooser: number}, width)
            }
            found.append(([number] if immediates else [], acting))
    return found


def _sets_up(declaration: Declaration, effects: dict[str, Expression], loop: HardwareLoop) -> bool:
    """Does it set the loop's start, end and count, and do nothing else?"""
    if [each.register_class for each in declaration.uses] != ["gpr"] or declaration.defs:
        return False
    wanted = {
        loop.start: [{"next_pc": 1}, {"pc": 1, "": declaration.size}],
        loop.end: [{"pc": 1, "label": 1}],
        loop.count: [{declaration.uses[0].name: 1}],
    }
    is_whole = sorted(effects) == sorted(wanted)
    return is_whole and all([terms_of(effects[name]) in wanted[name] for name in wanted])


def _moved(declaration: Declaration, effects: dict[str, Expression]) -> tuple[str, bool] | None:
    """The state that it copies to or from its one register, and whether it writes that state."""
    registers = declaration.defs + declaration.uses
    if len(effects) != 1 or [each.register_class for each in registers] != ["gpr"]:
        return None
    target, value = next(iter(effects.items()))
    for loop in declared_loops():  # The bits that no address of a loop has may be dropped.
        if value.operation == "and" and target in (loop.start, loop.end):
            if terms_of(value.operands[1]) in [{"": -2}, {"": -4 if loop.is_aligned else -2}]:
                value = value.operands[0]
    if value.operation != NAME or declaration.operand("label") is not None:
        return None
    if declaration.defs:
        return value.name, False
    return (target, True) if value.name == registers[0].name else None
