"""The ways to attach a unit to a core, and what each can carry."""

from __future__ import annotations

from dataclasses import dataclass

from imugi.cores import picorv32, vexriscv
from imugi.cores.model import Core
from imugi.hardware.meanings import XLEN, has_circuit
from imugi.isa.custom import declared_state, loop_state
from imugi.isa.encoding import CUSTOM_0, RD, RS1, RS2, Field
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand
from imugi.rewrite.expression import Expression
from imugi.support.bits import mask
from imugi.support.errors import InputError

MOST_CYCLES = 64
SOURCE_PORTS = {"rs1": RS1, "rs2": RS2}


@dataclass(frozen=True)
class UnitInterface:
    name: str
    module: str
    title: str
    core: Core
    opcode: int | None  # The only one that the core hands over, if there is only one.
    word_port: str
    visible: int  # The bits of the instruction that come in at that port, side by side.
    overhead: int  # The cycles of an instruction's latency that the core itself takes.
    overlaps: bool  # An instruction may start in the cycle in which the last one answers.

    def last_stage(self, declaration: Declaration) -> int:
        """How many cycles after it starts it must answer, to take as long as the core's model."""
        timing = self.core.timing("custom", "", declaration.latency, declaration.unit)
        return timing.latency - self.overhead - 1

    def seen(self, word: int) -> int:
        """What the port holds for this instruction."""
        places = [place for place in range(XLEN) if self.visible >> place & 1]
        return sum((word >> place & 1) << index for index, place in enumerate(places))


CFU = UnitInterface(
    "cfu", "Cfu", "VexRiscv's CFU", vexriscv.CORE, CUSTOM_0, "function_id", 0xFE007000, 0, True
)
PCPI = UnitInterface(
    "pcpi", "Pcpi", "PicoRV32's PCPI", picorv32.CORE, None, "insn", mask(XLEN), 3, False
)
INTERFACES = {each.name: each for each in (CFU, PCPI)}


def lies_at(operand: Operand, field: Field) -> bool:
    own = operand.field
    return own is not None and own.pieces == field.pieces and own.values is None


def port_of(operand: Operand) -> str:
    """The core reads registers by the place of their fields, whatever they are called."""
    return next((port for port, field in SOURCE_PORTS.items() if lies_at(operand, field)), "")


def check_carried(declarations: list[Declaration], interface: UnitInterface) -> None:
    """Raises InputError, at the first declaration that the interface cannot carry."""
    for index, each in enumerate(declarations):
        if why := why_not(each, interface, declarations[:index]):
            others = [
                other.name
                for other in INTERFACES.values()
                if not any(
                    why_not(d, other, declarations[:at]) for at, d in enumerate(declarations)
                )
            ]
            hint = "-interface=none writes all but the Verilog."
            if others:
                hint = f"-interface={others[0]} can carry all of these instructions."
            message = f"{interface.title} cannot carry '{each.mnemonic}': {why}"
            file, _, line = each.origin.rpartition(":")
            raise InputError(message, file, int(line or 0), 1, hint)


def why_not(declaration: Declaration, interface: UnitInterface, earlier: list[Declaration]) -> str:
    """Empty if it can be carried."""
    return (
        _beyond_any_unit(declaration)
        or _beyond_the_ports(declaration)
        or _unseen(declaration, interface)
        or _mistaken(declaration, interface, earlier)
    )


def _beyond_any_unit(declaration: Declaration) -> str:
    meaning = declaration.meaning
    if declaration.stands_for:
        return "it has 16 bits, and the core hands over only instructions of 32"
    if meaning is None or declaration.encoding is None:
        return "it has no `does` to build from"
    if declaration.size != 4:
        return "it has 16 bits, and the core hands over only instructions of 32"
    if declaration.reads_memory or declaration.writes_memory:
        return "it uses memory, which a unit cannot reach"
    if declaration.is_branch or declaration.is_jump:
        return "it branches, and a unit cannot set the program counter"
    if any(each.is_float for each in declaration.operands):
        return "it uses float registers, which the core does not have"
    for name in meaning.state:
        if name in loop_state():
            return f"'{name}' belongs to a hardware loop, and a unit cannot steer the fetch"
        if declared_state().get(name) is not None:
            return f"'{name}' is a CSR too, and the core hands over no access to a CSR"
    if declaration.operand("label") is not None:
        return "it has a label, and a unit does not see the program counter"
    for name in meaning.operations:
        if not has_circuit(name):
            return f"there is no circuit for '{name}'"
    for name in declaration.implicit_reads + declaration.implicit_writes:
        if name not in meaning.state:
            return f"it uses '{name}', which stays inside the core"
    if declaration.latency > MOST_CYCLES:
        return f"its latency is over {MOST_CYCLES} cycles"
    return ""


def _beyond_the_ports(declaration: Declaration) -> str:
    assert declaration.meaning is not None
    for each in declaration.defs + declaration.uses:
        if each.register_class != "gpr":
            return f"'{each.name}' is a pair, and the core passes single registers"
    for each in declaration.uses:
        if not port_of(each):
            return f"it reads '{each.name}', and the core passes only rs1 and rs2"
    for each in declaration.defs:
        if not lies_at(each, RD):
            return f"it writes '{each.name}', and the core writes only rd, in its usual field"
        if each.name not in declaration.meaning.writes:
            return f"its meaning gives '{each.name}' no value"
    for each in declaration.immediates:
        if each.name in declaration.meaning.writes:
            return f"it sets '{each.name}', which is no register"
    return ""


def _unseen(declaration: Declaration, interface: UnitInterface) -> str:
    meaning, encoding = declaration.meaning, declaration.encoding
    assert meaning is not None and encoding is not None
    if interface.opcode is None:
        return ""
    if encoding.bits & mask(7) != interface.opcode:
        return "the core hands over only instructions whose opcode is CUSTOM_0"
    trees = [tree for _, tree in meaning.locals]
    trees += [tree for each in meaning.statements for tree in (each.value, each.guard) if tree]
    numbered = [name for tree in trees for name in _numbered(tree)]
    for each in declaration.encoded:
        is_needed = each.name in numbered or (not each.is_register and each.name in meaning.reads)
        if is_needed and each.field is not None and each.field.mask & ~interface.visible:
            return f"the field of '{each.name}' is outside funct7 and funct3, which are all it sees"
    if not declaration.defs and (encoding.bits | ~declaration.fixed_mask) & RD.mask:
        return "the core always writes rd, so without a result that field must be zero"
    return ""


def _numbered(tree: Expression) -> list[str]:
    if tree.operation == "number_of":
        return [tree.operands[0].name]
    return [name for each in tree.operands for name in _numbered(each)]


def _mistaken(new: Declaration, interface: UnitInterface, earlier: list[Declaration]) -> str:
    for old in earlier:
        assert old.encoding is not None and new.encoding is not None
        telling = old.fixed_mask & new.fixed_mask & interface.visible
        if not (old.encoding.bits ^ new.encoding.bits) & telling:
            return f"the bits that the unit sees do not tell it from '{old.mnemonic}'"
    return ""
