"""RISC-V assembly, with the usual aliases."""

from typing import Final, final

from imugi.isa.operands import ROUND_BY_MODE, ROUNDING_MODES
from imugi.isa.registers import Registers
from imugi.machine.syntax import Syntax
from imugi.mir.code import MachineInstruction

# By mnemonic and immediate: the alias, which takes the destination and the source.
_WITH_IMMEDIATE: Final = {
    ("addi", 0): "mv",
    ("addiw", 0): "sext.w",
    ("xori", -1): "not",
    ("sltiu", 1): "seqz",
}
# The alias when the first source is the zero register, and when the second is.
_WITH_ZERO: Final = {
    "sub": ("neg", ""),
    "subw": ("negw", ""),
    "sltu": ("snez", ""),
    "slt": ("sgtz", "sltz"),
    "add.uw": ("", "zext.w"),
    "beq": ("beqz", "beqz"),
    "bne": ("bnez", "bnez"),
    "blt": ("bgtz", "bltz"),
    "bge": ("blez", "bgez"),
}
# By mnemonic, CSR, and whether it has a result. It has no other register.
_OF_A_CSR: Final = {
    ("csrrs", 0x002, True): "frrm",
    ("csrrw", 0x002, False): "fsrm",
    ("csrrs", 0xC00, True): "rdcycle",
    ("csrrs", 0xC01, True): "rdtime",
    ("csrrs", 0xC80, True): "rdcycleh",
    ("csrrs", 0xC81, True): "rdtimeh",
}
_WITH_EQUAL_SOURCES: Final = {
    f"{name}.{precision}": f"{alias}.{precision}"
    for name, alias in (("fsgnj", "fmv"), ("fsgnjn", "fneg"), ("fsgnjx", "fabs"))
    for precision in "hsd"
}
_MODE_NAMES: Final = {number: name for name, number in ROUNDING_MODES.items()}


@final
class RiscvSyntax(Syntax):
    def __init__(self, registers: Registers, isa: str, stack_alignment: int) -> None:
        super().__init__(registers)
        self.isa = isa
        self.stack_alignment = stack_alignment

    def file_start(self) -> list[str]:
        return [f"\t.attribute\t4, {self.stack_alignment}", f'\t.attribute\t5, "{self.isa}"']

    def switched(self, text: str) -> str:
        return f"\t.option\tpush\n\t.option\tarch, {self.isa}\n{text}\t.option\tpop\n"

    def instruction(self, instruction: MachineInstruction) -> str:
        mnemonic = instruction.declaration.mnemonic
        names = self.registers.names
        defs = instruction.defs
        uses = instruction.uses
        symbol = instruction.symbol
        if len(uses) == 1 and defs and symbol is None:
            if mnemonic.startswith(ROUND_BY_MODE):
                mode = _MODE_NAMES[instruction.immediate]
                return f"\tfround.{mnemonic[-1]}\t{names[defs[0]]}, {names[uses[0]]}, {mode}"
            if mnemonic == "addi" and uses[0] == 0:
                return f"\tli\t{names[defs[0]]}, {instruction.immediate}"
            alias = (
                _WITH_IMMEDIATE.get((mnemonic, instruction.immediate))
                if -1 <= instruction.immediate <= 1
                else None
            )
            if alias is not None:
                return f"\t{alias}\t{names[defs[0]]}, {names[uses[0]]}"
        elif len(uses) == 2 and (uses[0] == 0 or uses[1] == 0) and mnemonic in _WITH_ZERO:
            first, second = _WITH_ZERO[mnemonic]
            alias = second if uses[1] == 0 else first
            other = names[uses[0] or uses[1]]
            if alias and defs:
                return f"\t{alias}\t{names[defs[0]]}, {other}"
            if alias and symbol is not None:
                return f"\t{alias}\t{other}, {symbol.name}"
        elif len(uses) == 2 and uses[0] == uses[1] and mnemonic in _WITH_EQUAL_SOURCES:
            return f"\t{_WITH_EQUAL_SOURCES[mnemonic]}\t{names[defs[0]]}, {names[uses[0]]}"
        if instruction.is_volatile and len(uses) == len(defs) == 1 and not (defs[0] and uses[0]):
            alias = _OF_A_CSR.get((mnemonic, instruction.immediate, defs[0] != 0))
            if alias is not None:
                return f"\t{alias}\t{names[defs[0] or uses[0]]}"
        if mnemonic == "add.tp" and symbol is not None:
            offset = symbol.plus(instruction.immediate)
            return f"\tadd\t{names[defs[0]]}, {names[uses[0]]}, tp, {offset}"
        if not uses and not defs:
            if mnemonic == "call.t0" and symbol is not None:
                return f"\tcall\tt0, {symbol.name}"
            if mnemonic.startswith("cm.p"):
                return self._push_or_pop(instruction)
        if mnemonic == "jalr.ra":
            return f"\tjalr\t{names[uses[0]]}"
        return super().instruction(instruction)

    def _push_or_pop(self, instruction: MachineInstruction) -> str:
        """Assembly gives the whole change of sp, but the word holds only what the list leaves."""
        from imugi.isa.spelling import listed_size

        rlist, extra = instruction.immediates
        declaration = instruction.declaration
        listed = self.operand(instruction, declaration.operands[0])
        total = listed_size(rlist, self.registers.width) + extra
        return f"\t{declaration.mnemonic}\t{listed}{declaration.separators[1]}{total}"
