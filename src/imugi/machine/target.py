"""What a back end must say about its machine. Built-in targets and plug-ins use this alike.

Most comes from the instruction declarations: the generic code finds how to add, load, store and
branch by looking at their meanings. A target adds what no one instruction can say.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeVar, final

from mypy_extensions import mypyc_attr

from imugi.cores.extensions import apply_features
from imugi.isa.registers import Registers
from imugi.isa.table import InstructionSet
from imugi.machine.convention import Convention
from imugi.machine.syntax import Syntax
from imugi.mir.code import MachineInstruction, label
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Symbol
from imugi.support.context import PerContext
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.ir.vector_limits import VectorLimits


@final
class TargetOptions:
    """What the command line and the module ask of a target."""

    def __init__(self, name: str, pointer_width: int) -> None:
        self.name = name  # As in -march.
        self.pointer_width = pointer_width  # The module's.
        self.triple = ""
        self.cpu = ""
        self.features: list[str] = []  # Such as "+m" and "-c", the strongest last.
        self.abi = ""
        self.is_pic = False
        self.code_model = "small"
        self.least_vector_bits = 0  # Bounds on VLEN, beyond what the features say; 0 for none.
        self.greatest_vector_bits = 0


@final
class Emitter:
    """Collects final instructions. Operands are as in the syntax, with registers by number."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.instructions: list[MachineInstruction] = []

    def emit(self, mnemonic: str, *operands: int | str | Symbol) -> MachineInstruction:
        """Appends what `MachineFunction.make` gives."""
        made = self.function.make_from(mnemonic, list(operands))
        self.instructions.append(made)
        return made

    def label(self, kind: str) -> str:
        """Puts a new local label here."""
        name = self.function.new_label(kind)
        self.instructions.append(label(name))
        return name


MachinePass = Callable[[MachineFunction], object]


def reserve_asked(registers: Registers, options: TargetOptions) -> list[int]:
    """Carries out features such as `+reserve-x5`, and returns those registers."""
    asked = apply_features([each for each in options.features if "reserve-x" in each])
    names = [each.removeprefix("reserve-") for each in asked[1:]]
    registers.reserve(*names)
    return registers.numbered(names)


@mypyc_attr(allow_interpreted_subclasses=True)
class Target:
    """A subclass's `__init__` takes `TargetOptions` and calls this one."""

    def __init__(
        self,
        options: TargetOptions,
        *,
        architecture: str,
        data_layout: str,
        registers: Registers,
        convention: Convention,
        isa: InstructionSet,
    ) -> None:
        self.options = options
        self.architecture = architecture  # The first word of the triples that it is meant for.
        self.data_layout = data_layout
        self.registers = registers
        self.convention = convention
        self.isa = isa
        self.syntax = Syntax(registers)  # For listings.
        self.object_syntax = self.syntax  # For the built-in assembler: standard RISC-V.
        self.abi = "lp64" if registers.width == 64 else "ilp32"  # For the object's flags.
        self.extensions = ["i"]  # That the object may use.
        self.vectors: VectorLimits | None = None  # If it has vector registers.
        self.code_alignment = 4
        self.allows_unaligned = False
        self.keeps_frame_pointers = True  # Where a function's attribute asks for one.
        self.atomic_width = 0  # Of the widest atomic access that needs no library call.
        self.has_compare_exchange = True  # Else updates within that width call `__sync_*`.
        self.interrupt_kinds: list[str] = []  # Those that `ret` can return from.
        self.reserved = reserve_asked(registers, options)  # The user's: they are never written.
        self.spare: list[int] = []  # Those that are not allocated, but that any code may change.
        self.has_landing_pads = False
        self.has_save_routines = False  # Frames may be made by `__riscv_save_N`.
        self.is_standard = False  # Its listing is for RISC-V's own assemblers and linkers.
        self.is_relaxed = False  # The linker will shorten calls.
        self.passes_before_allocation: list[MachinePass] = []
        self.passes_after_allocation: list[MachinePass] = []

    def use_landing_pads(self) -> None:
        """Marks where indirect jumps may land, and keeps them from the two unchecked registers."""
        self.has_landing_pads = True
        self.spare = [each for each in (5, 7) if each in self.registers.order]
        self.registers.reserve(*[f"x{each}" for each in self.spare])

    def is_compact(self, register: int) -> bool:
        """Has it a shorter encoding? Such registers go to the values that are used most."""
        return False

    def fold_addresses(self, function: MachineFunction) -> None:
        """After allocation: may move the low parts of addresses into the accesses that use them."""

    def add_hints(self, function: MachineFunction) -> None:
        """Once instructions have their last order: may put hints before those that they are for."""

    # These run after allocation, so they may write no register but the one that they are given.

    def constant(self, out: Emitter, register: int, value: int) -> None:
        """`value` is signed."""
        raise self._missing("constant")

    def address(self, out: Emitter, register: int, symbol: Symbol, offset: int) -> None:
        raise self._missing("address")

    def call(self, out: Emitter, callee: str | int, is_tail: bool) -> None:
        """`callee` is a symbol, or a register."""
        raise self._missing("call")

    def jump(self, out: Emitter, target: str | int) -> None:
        """`target` is a label within 1 MiB, or a register."""
        raise self._missing("jump")

    def far_jump(self, out: Emitter, label: str, scratch: int) -> None:
        raise self._missing("far_jump")

    def ret(self, out: Emitter) -> None:
        self.jump(out, self.registers.return_address)

    def trap(self, out: Emitter, is_breakpoint: bool) -> None:
        raise self._missing("trap")

    def copy_float(self, out: Emitter, register: int, source: int, width: int) -> None:
        raise self._missing("copy_float")

    # These give templates, with operands as in inline assembly. `sequences.py` reads them.

    def fence(self, ordering: str, access: str) -> tuple[str, str]:
        """What goes before and after an atomic "load" or "store"; or for "", a fence."""
        raise self._missing("fence")

    def atomic_update(self, operation: str, width: int, ordering: str) -> str:
        """Sets $0 to what is at $1 and combines $2 into that; "" to use `compare_exchange`."""
        return ""

    def compare_exchange(self, width: int, ordering: str, is_masked: bool) -> str:
        """Sets $0 to what is at $2 and, if that is $3, stores $4. $1 is scratch.

        If masked, only the bits in $5 are compared and stored.
        """
        raise self._missing("compare_exchange")

    def _missing(self, method: str) -> InputError:
        return InputError(f"target '{self.options.name}' does not define `{method}`")


TargetMaker = Callable[[TargetOptions], Target]
Maker = TypeVar("Maker", bound=TargetMaker)
_BUILT_IN: Final[dict[str, TargetMaker]] = {}  # Those whose modules have been imported.
_ADDED: Final[PerContext[dict[str, TargetMaker]]] = PerContext(dict)


def target(*names: str) -> Callable[[Maker], Maker]:
    """Registers a subclass of `Target` under these names for `-march`."""

    def register(maker: Maker) -> Maker:
        table = _BUILT_IN if maker.__module__.startswith("imugi.targets.") else _ADDED.current
        for name in names:
            table[name] = maker
        return maker

    return register


def added_targets() -> dict[str, TargetMaker]:
    return _ADDED.current


def known_targets() -> dict[str, TargetMaker]:
    return {**_BUILT_IN, **_ADDED.current}
