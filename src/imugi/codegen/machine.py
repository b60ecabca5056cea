"""A target, checked and made ready: its patterns, and the instructions that have standard jobs."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from imugi.analysis.machine_costs import MachineCosts
from imugi.codegen.isel.patterns import ANY, ANY_CONSTANT, VARIANTS, PatternTable, float_variant
from imugi.cores.model import Core
from imugi.ir.function import Function
from imugi.ir.layout import DataLayout
from imugi.ir.types import VOID, Type, function_type, int_type
from imugi.isa.custom import custom_instructions
from imugi.isa.instructions import Declaration
from imugi.isa.operations import Dag, DagIs, inverse_comparison
from imugi.isa.registers import (
    FIRST_GROUP,
    FIRST_VIRTUAL,
    NO_REGISTER,
    Bank,
    RegisterClass,
    group_at,
    units_of,
)
from imugi.isa.signatures import FLOAT_LETTERS
from imugi.machine.target import Emitter, Target
from imugi.mir.code import MachineInstruction
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.codegen.fusion.repertoire import Repertoire
    from imugi.codegen.size.measure import Ruler
    from imugi.codegen.vector.shapes import VectorShapes


@final
class Machine:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.name = target.options.name
        self.registers = target.registers
        self.convention = target.convention
        self.width = target.registers.width
        self.word = int_type(self.width)
        self.word_size = self.width // 8
        self.layout = self._checked_layout()
        self.custom = custom_instructions(self.width)
        target.isa.extend(self.custom)
        if "zca" not in target.extensions:  # All code must then lie at multiples of four bytes.
            target.isa.drop([e for e in self.custom.declarations.values() if e.size == 2])
        self.table = PatternTable(target.isa, self.width)
        self.table.has_custom_names |= bool(self.custom.declarations)
        self.add = self._needed(Dag.ADD, 0, [ANY, ANY], "rs1 + rs2")
        self.add_immediate = self._needed(Dag.ADD, 0, [ANY, ANY_CONSTANT], "rs1 + imm")
        assert self.add_immediate.immediate is not None
        self.offsets = self.add_immediate.immediate
        load = Dag.LOAD64 if self.width == 64 else Dag.LOAD32
        store = Dag.STORE64 if self.width == 64 else Dag.STORE32
        # By the class of the unit that they spill and reload.
        integers = self.registers.integers
        self.loads = {integers: self._needed(load, 0, [Dag.ADD], f"load{self.width}(rs1 + imm)")}
        meaning = f"store{self.width}(rs1 + imm, rs2)"
        self.stores = {integers: self._needed(store, 0, [Dag.ADD, ANY], meaning)}
        for width, floats in self.registers.float_classes.items():
            if floats.bank == Bank.FLOAT:
                letter = FLOAT_LETTERS[width]
                variant = float_variant(width)
                meaning = f"load.{letter}(rs1 + imm)"
                self.loads[floats] = self._needed(Dag.LOAD, variant, [Dag.ADD], meaning)
                meaning = f"store.{letter}(rs1 + imm, fs2)"
                self.stores[floats] = self._needed(Dag.STORE, variant, [Dag.ADD, ANY], meaning)
        self.has_zicond = self.table.plain(Dag.SELECT, 0, [Dag.NE, ANY, Dag.CONSTANT]) is not None
        self.has_push = "zcmp" in target.extensions
        self.has_zfa = "zfa" in target.extensions
        if self.registers.has_floats_in_integers:
            self._refuse_float_registers()
        self.vector_shapes: VectorShapes | None = None  # If it has vector registers.
        if target.vectors is not None and "vr" in self.registers.classes:
            from imugi.codegen.vector.shapes import VectorShapes

            self.vector_shapes = VectorShapes(self.registers, target.extensions, target.vectors)
        self.inverses = self._inverse_branches()
        self.repertoire: Repertoire | None = None  # If there are custom instructions.
        if self.table.has_custom_names:
            from imugi.codegen.fusion.repertoire import Repertoire

            self.repertoire = Repertoire(target)  # It may add register classes.
            self.inverses.update(self.repertoire.inverse_branches())
        # By physical register:
        self.is_callee_saved = self._wholly_in(self.convention.callee_saved)
        self.is_allocatable = self._wholly_in(self.registers.order)
        special = [self.registers.return_address, self.registers.stack_pointer]
        plain = [n for n in range(FIRST_GROUP) if not (self.is_callee_saved[n] or n in special)]
        self.needs_frame = [not each for each in self._wholly_in(plain)]
        # By whether there is a frame pointer.
        self.allocation_orders = [
            self._orders(NO_REGISTER),
            self._orders(self.registers.frame_pointer),
        ]
        self.ruler: Ruler | None = None  # Made when first needed.
        self._costs: dict[int, int] = {}
        self._middle_end_costs: dict[Core, MachineCosts] = {}
        self._trial = Emitter(MachineFunction(Function("", function_type(VOID, [])), "", 0, target))

    def _refuse_float_registers(self) -> None:
        for each in self.target.isa.declarations.values():
            if any([operand.register_class == "fpr" for operand in each.operands]):
                raise InputError(f"instruction '{each}' needs float registers, which Zfinx lacks")

    def _wholly_in(self, units: list[int]) -> list[bool]:
        table = [False] * FIRST_VIRTUAL
        for unit in units:
            table[unit] = True
        for each in self.registers.classes.values():
            for group in each.members if each.units > 1 else []:
                table[group] = all(table[unit] for unit in units_of(group))
        return table

    def _orders(self, reserved: int) -> list[list[int]]:
        """Two for each class: the usual order, and one with compact registers last."""
        orders: list[list[int]] = []
        for each in self.registers.classes.values():
            own = [
                register
                for register in [group_at(first, each.units) for first in self.registers.order]
                if register != NO_REGISTER and each.has[register]
                if self.is_allocatable[register] and reserved not in units_of(register)
            ]
            compact = [register for register in own if self.target.is_compact(register)]
            orders += [own, [register for register in own if register not in compact] + compact]
        return orders

    def costs_on(self, core: Core) -> MachineCosts:
        """What the passes on IR may know of it."""
        costs = self._middle_end_costs.get(core)
        if costs is None:
            integers = [each for each in self.registers.order if self.registers.integers.has[each]]
            costs = self._middle_end_costs[core] = MachineCosts(
                core,
                registers=len(integers),
                saved_registers=sum([self.is_callee_saved[each] for each in integers]),
                argument_registers=len(self.convention.arguments),
                widest_float=max([0, *self.registers.float_classes]),
            )
        return costs

    def survives_call(self, register: int, value: RegisterClass) -> bool:
        """Would a callee give back all of such a value there?"""
        if not self.is_callee_saved[register]:
            return False
        return value.bank != Bank.FLOAT or value.width <= self.convention.float_width

    def class_of(self, type: Type) -> RegisterClass:
        """Of the registers that hold a legal type."""
        registers = self.registers
        if self.vector_shapes is not None and not type.is_int:
            shape = self.vector_shapes.of(type)
            if shape is not None:
                return shape.register_class
        return registers.float_classes[type.width] if type.is_float else registers.integers

    def constant_cost(self, value: int) -> int:
        """The number of instructions that make it."""
        if self.offsets.fits(value):
            return 1
        cost = self._costs.get(value)
        if cost is None:
            cost = len(self.constant_steps(self.registers.return_address, value))
            self._costs[value] = cost
        return cost

    def constant_steps(self, register: int, value: int) -> list[MachineInstruction]:
        self._trial.instructions = []
        self.target.constant(self._trial, register, value)
        return self._trial.instructions

    def _checked_layout(self) -> DataLayout:
        text = self.target.data_layout
        try:
            layout = DataLayout(text)
        except ValueError as error:
            raise InputError(f"target '{self.name}': data layout '{text}': {error}") from None
        if self.width not in (32, 64):
            raise InputError(f"target '{self.name}': registers must have 32 or 64 bits")
        if layout.pointer_width() != self.width:
            raise InputError(
                f"target '{self.name}': its data layout '{text}' has {layout.pointer_width()}-bit"
                f" pointers, but its registers have {self.width} bits",
                detail=f"Put p:{self.width}:{self.width} in `data_layout`, or give `Registers`"
                f" width={layout.pointer_width()}.",
            )
        return layout

    def _needed(self, op: int, variant: int, operands: list[int], does: str) -> Declaration:
        found = self.table.plain(op, variant, operands)
        if found is None:
            raise InputError(
                f"target '{self.name}' cannot build a frame: it needs an instruction with"
                f' does="{does}"'
            )
        return found

    def _inverse_branches(self) -> dict[Declaration, Declaration]:
        by_test: dict[int, Declaration] = {}
        for pattern in self.table.patterns[VARIANTS * Dag.BRANCH]:
            test = pattern.shape.operands[0]
            declaration = pattern.step.declaration
            if [(each.op, each.value) for each in test.operands] == [(ANY, 0), (ANY, 1)]:
                if declaration is not None and pattern.names == ["rs1", "rs2"]:
                    by_test.setdefault(test.op, declaration)
        return {
            declaration: by_test[inverse_comparison(op)]
            for op, declaration in by_test.items()
            if DagIs.COMPARISON[op] and inverse_comparison(op) in by_test
        }
