"""Vector instructions in machine IR.

What a vector instruction does depends on registers that it does not name: `vl`, `vtype`, and the
rounding modes. Each instruction says in its `VectorState` what it needs of them, so passes may move
it like any other. Just before allocation, `codegen/vector/passes/settings.py` places the `vsetvli`s
that make it so, and from then on the state `is_set`.

    %3:vrm2 = vadd.vv %1, %2, %0, %4, %5  # vector {e32 m2 tu ma vl last passthru masked}

The uses are the sources in the order of the syntax, then whichever it has of the passthru (%0), the
mask (%4) and the length (%5). The passthru gives the lanes that the instruction leaves alone. A
source may be a larger group than the instruction reads, and so may the result.
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.instructions import Declaration
from imugi.isa.standard.v import vector_instructions
from imugi.isa.standard.v.model import (
    GroupOverlap,
    MaskUse,
    OperandLayout,
    VectorInstruction,
    VectorOperand,
    VectorWalk,
)
from imugi.mir.code import MachineInstruction
from imugi.mir.operands import UNIT_BYTES, Slot, slot_memory

# A length is one of these, or else a number up to LONGEST_IMMEDIATE.
VLMAX: Final = -1
IN_REGISTER: Final = -2  # The last use.
AS_SET: Final = -3  # Whatever `vl` holds.
LONGEST_IMMEDIATE: Final = 31

# The bits of a policy, as in LLVM's intrinsics. Without them, lanes are left undisturbed.
TAIL_AGNOSTIC: Final = 1
MASK_AGNOSTIC: Final = 2
AGNOSTIC: Final = 3

ANY_ROUNDING: Final = -1  # That of the program's `frm`.

GROUP_WORDS: Final = {1: "mf8", 2: "mf4", 4: "mf2", 8: "m1", 16: "m2", 32: "m4", 64: "m8"}
# Rows whose sources do not matter. LENGTH is the result of a `vsetvli`, without its effect.
_WITHOUT_SOURCES: Final = {"vmset.m": "vmxnor.mm", "vmclr.m": "vmxor.mm", "LENGTH": "vsetvli"}
_OPCODES: Final[dict[str, VectorOpcode]] = {}


@final
class VectorOpcode:
    """A row of the table, and what the back end often asks of it."""

    def __init__(self, row: VectorInstruction) -> None:
        self.row = row
        self.mnemonic = row.mnemonic
        self.walk = row.walk
        self.result = row.result
        self.has_vector_result = row.result is not None and row.result.is_vector
        self.reads_result = row.result is not None and row.result in row.sources
        # What it is given, and of that, what is in registers: the first of its uses.
        self.inputs = [each for each in row.operands if each is not row.result or self.reads_result]
        self.inputs = [each for each in self.inputs if each.layout is not OperandLayout.TYPE]
        self.sources = [each for each in self.inputs if not each.name.endswith("imm")]
        self.has_immediate = len(self.sources) < len(self.inputs)
        self.sets_type = row.walk is VectorWalk.CONFIGURE
        self.may_trap = row.walk is VectorWalk.ELEMENT_GROUPS  # If `vl` would split a group.
        self.reads_length = "vl" in row.reads
        self.reads_type = "vtype" in row.reads
        self.reads_width = "sew" in row.reads
        self.rounds_by = "vxrm" if "vxrm" in row.reads else "frm" if "frm" in row.reads else ""
        self.may_be_masked = row.mask is MaskUse.OPTIONAL
        self.needs_mask = row.mask is MaskUse.OPERAND
        declaration = self.declaration = Declaration(row.mnemonic, timing="alu")
        declaration.extension = row.extension
        declaration.reads_memory = row.reads_memory
        declaration.writes_memory = row.writes_memory
        declaration.has_side_effects = "vl" in row.writes and row.mnemonic != "LENGTH"
        is_access = row.reads_memory or row.writes_memory
        declaration.is_pure = not (is_access or declaration.has_side_effects)
        self._apart: dict[tuple[int, int], list[int]] = {}

    def sources_apart(self, sew: int, lmul: int) -> list[int]:
        """The indices of those that the result must keep clear of.

        Where it may overlap just one end of a group, it keeps clear of it all.
        """
        found = self._apart.get((sew, lmul))
        if found is None:
            found = self._apart[sew, lmul] = []
            for index, each in enumerate(self.sources):
                rule = (
                    self.row.overlap(each, sew, lmul) if each.is_vector else GroupOverlap.ANYWHERE
                )
                is_single = self.row.registers(each, sew, lmul) == 1
                if rule is not GroupOverlap.ANYWHERE:
                    if rule is not GroupOverlap.LOWEST or not is_single:
                        found.append(index)
        return found


def vector_opcode(mnemonic: str) -> VectorOpcode:
    """Raises KeyError if there is none."""
    found = _OPCODES.get(mnemonic)
    if found is None:
        table = vector_instructions(64)
        if mnemonic in _WITHOUT_SOURCES:
            row = table[_WITHOUT_SOURCES[mnemonic]]
            row = row.without_sources(mnemonic)
        else:
            row = table[mnemonic]
        found = _OPCODES[mnemonic] = VectorOpcode(row)
    return found


@final
class VectorState:
    """Instructions share these, so edit only a `copy`. `lmul` is in eighths of a register."""

    def __init__(self, opcode: VectorOpcode, sew: int, lmul: int, length: int) -> None:
        self.opcode = opcode
        self.sew = sew
        self.lmul = lmul
        self.length = length
        self.has_passthru = False
        self.is_masked = False  # It reads v0, also as a carry or a choice.
        self.policy = AGNOSTIC
        self.rounding = ANY_ROUNDING  # The value of `vxrm` or of `frm`.
        self.is_set = False  # It relies on the `vsetvli` before it, or is one that others rely on.

    def copy(self) -> VectorState:
        made = VectorState(self.opcode, self.sew, self.lmul, self.length)
        made.has_passthru = self.has_passthru
        made.is_masked = self.is_masked
        made.policy = self.policy
        made.rounding = self.rounding
        made.is_set = self.is_set
        return made

    @property
    def ratio(self) -> int:
        """SEW / LMUL. VLMAX is VLEN over this."""
        return 8 * self.sew // self.lmul

    @property
    def kept_index(self) -> int:
        """That of the use which the result overwrites, or -1."""
        if self.opcode.reads_result:
            return 0
        return len(self.opcode.sources) if self.has_passthru else -1

    @property
    def mask_index(self) -> int:
        return len(self.opcode.sources) + int(self.has_passthru) if self.is_masked else -1

    @property
    def length_index(self) -> int:
        """That of the use which is its length; if there is none, the number of its uses."""
        return len(self.opcode.sources) + int(self.has_passthru) + int(self.is_masked)

    @property
    def key(self) -> tuple[str, int, int, int, int, int]:
        """Equal for equal states."""
        flags = self.policy << 3 | int(self.has_passthru) << 2 | int(self.is_masked) << 1
        flags |= int(self.is_set)
        return self.opcode.mnemonic, self.sew, self.lmul, self.length, flags, self.rounding

    @property
    def type_words(self) -> list[str]:
        """As `vsetvli` spells them."""
        return [
            f"e{self.sew}",
            GROUP_WORDS[self.lmul],
            "ta" if self.policy & TAIL_AGNOSTIC else "tu",
            "ma" if self.policy & MASK_AGNOSTIC else "mu",
        ]

    @property
    def text(self) -> str:
        words = self.type_words
        if self.length != AS_SET:
            words += ["vl", {VLMAX: "max", IN_REGISTER: "last"}.get(self.length, str(self.length))]
        words += ["passthru"] * int(self.has_passthru) + ["masked"] * int(self.is_masked)
        words += [] if self.rounding == ANY_ROUNDING else ["rounding", str(self.rounding)]
        return "{" + " ".join(words + ["set"] * int(self.is_set)) + "}"

    def uses_apart(self) -> list[int]:
        """The indices of the uses that must share no register with the result."""
        apart = self.opcode.sources_apart(self.sew, self.lmul)
        is_mask_apart = self.is_masked and not self.opcode.row.may_overwrite_mask
        return [*apart, self.mask_index] if is_mask_apart else apart

    def use_widths(self) -> list[int]:
        """The EEW of each use but the length; 0 for a scalar."""
        result = self.opcode.result
        operands = self.opcode.sources + ([result] if self.has_passthru and result else [])
        widths = [each.width(self.sew) if each.is_vector else 0 for each in operands]
        return widths + [1] * int(self.is_masked)

    def scalar_width(self, index: int) -> int:
        """The bits that it reads of a source that stands for every element; else 0."""
        operand = self.opcode.sources[index]
        return operand.width(self.sew) if operand.layout is OperandLayout.SCALAR else 0

    def registers_of(self, operand: VectorOperand) -> int:
        return self.opcode.row.registers(operand, self.sew, self.lmul)


def vector_instruction(
    state: VectorState, defs: list[int], uses: list[int], immediate: int = 0
) -> MachineInstruction:
    made = MachineInstruction(state.opcode.declaration, defs, uses, immediate)
    made.vector = state
    return made


def whole_registers(mnemonic: str, defs: list[int], uses: list[int]) -> MachineInstruction:
    """One that has no length, such as a copy of whole registers."""
    state = VectorState(vector_opcode(mnemonic), 8, 8, AS_SET)
    state.is_set = True
    return vector_instruction(state, defs, uses)


def slot_access(
    is_load: bool, group: int, count: int, stack_pointer: int, slot: Slot, first: int
) -> MachineInstruction:
    """Reloads or spills `count` registers, from the slot's register number `first` on."""
    if is_load:
        made = whole_registers(f"vl{count}re8.v", [group], [stack_pointer])
    else:
        made = whole_registers(f"vs{count}r.v", [], [group, stack_pointer])
    made.immediate = first * UNIT_BYTES
    made.slot = slot
    made.memory = slot_memory(slot, made.immediate, count * UNIT_BYTES)
    return made


def vector_text(instruction: MachineInstruction, names: list[str], gap: str) -> str:
    """Its assembly. `names` are those of its defs and then of its uses."""
    state = instruction.vector
    assert state is not None
    opcode = state.opcode
    is_access = opcode.declaration.reads_memory or opcode.declaration.writes_memory
    words: list[str] = []
    for each in opcode.row.operands:
        if each is opcode.result:
            words.append(names[0])
        elif each in opcode.sources:
            name = names[len(instruction.defs) + opcode.sources.index(each)]
            words.append(f"({name})" if is_access and each.name == "rs1" else name)
        elif each.layout is OperandLayout.TYPE:
            words += state.type_words
        else:
            words.append(str(instruction.immediate))
    if state.is_masked:
        words.append("v0" if opcode.needs_mask else "v0.t")
    return f"{opcode.mnemonic}{gap}{', '.join(words)}"
