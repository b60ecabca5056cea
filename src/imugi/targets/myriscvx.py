"""MYRISCVX, a teaching target: base integer RISC-V, whole in one file, on the public API alone.

It has no multiplier and no floats, so those become library calls. Its listings are in a dialect
of its own; its objects are standard RISC-V, and link with any other compiler's.
"""

from imugi.backend import (
    Access,
    B,
    Convention,
    Emitter,
    I,
    InstructionSet,
    J,
    MachineFunction,
    MachineInstruction,
    R,
    Registers,
    S,
    Symbol,
    Syntax,
    Target,
    TargetOptions,
    U,
    target,
)

# Major opcodes.
LOAD = 0x03
OP_IMM = 0x13
AUIPC = 0x17
OP_IMM_32 = 0x1B
STORE = 0x23
OP = 0x33
LUI = 0x37
OP_32 = 0x3B
BRANCH = 0x63
JALR = 0x67
JAL = 0x6F
SYSTEM = 0x73

ZERO = 0
RETURN_ADDRESS = 1
THREAD_POINTER = 4


# Registers, and how functions call each other.


def named(*numbers: int) -> list[str]:
    return [f"x{number}" for number in numbers]


ARGUMENTS = named(*range(10, 18))
TEMPORARIES = named(5, 6, 7, 28, 29, 30, 31)
CALLEE_SAVED = named(8, 9, *range(18, 28))


def make_registers(width: int) -> Registers:
    return Registers(
        named(*range(32)),
        width=width,
        order=TEMPORARIES + ARGUMENTS + CALLEE_SAVED,
        zero="x0",
        return_address="x1",
        stack_pointer="x2",
        frame_pointer="x8",
    )


def make_convention(registers: Registers) -> Convention:
    return Convention(
        registers,
        arguments=ARGUMENTS,
        callee_saved=CALLEE_SAVED,
        tail_call="x6",
        chain="x7",
        stack_alignment=16,
    )


# Instructions. Selection picks each by its meaning.


def declare_arithmetic(isa: InstructionSet, width: int) -> None:
    for name, funct3, does in [
        ("add", 0, "rs1 + rs2"),
        ("slt", 2, "slt(rs1, rs2)"),
        ("sltu", 3, "ult(rs1, rs2)"),
        ("xor", 4, "rs1 ^ rs2"),
        ("or", 6, "rs1 | rs2"),
        ("and", 7, "rs1 & rs2"),
    ]:
        with_immediate = "sltiu" if name == "sltu" else name + "i"
        isa.instruction(f"{name} rd, rs1, rs2", R(OP, funct3, 0), does)
        encoding = I(OP_IMM, funct3)
        isa.instruction(f"{with_immediate} rd, rs1, imm", encoding, does.replace("rs2", "imm"))
    isa.instruction("sub rd, rs1, rs2", R(OP, 0, 0x20), "rs1 - rs2")
    isa.instruction("lui rd, imm", U(LUI), "sext32(imm << 12)")
    isa.instruction("auipc rd, imm", U(AUIPC))

    bits = 6 if width == 64 else 5
    for name, funct3, funct7, operation in [
        ("sll", 1, 0, "shl"),
        ("srl", 5, 0, "lshr"),
        ("sra", 5, 0x20, "ashr"),
    ]:
        # The hardware masks the amount. The IR does not care, which the pattern says.
        does = f"{operation}(rs1, rs2 & XLEN - 1)"
        isa.instruction(f"{name} rd, rs1, rs2", R(OP, funct3, funct7), does)
        isa.pattern(f"{operation}(x, y)", f"{name}(x, y)")
        encoding = I(OP_IMM, funct3, width=bits, upper=funct7 >> bits - 5)
        isa.instruction(f"{name}i rd, rs1, imm", encoding, f"{operation}(rs1, imm)")

    # There are two comparisons. Patterns make the other four.
    isa.pattern("x == y", "sltiu(xor(x, y), 1)")
    isa.pattern("x != y", "sltu(0, xor(x, y))")
    isa.pattern("sge(x, y)", "xori(slt(x, y), 1)")
    isa.pattern("uge(x, y)", "xori(sltu(x, y), 1)")

    if width == 64:
        # These are optional: without them, shifts would do the extension.
        isa.instruction("addiw rd, rs1, imm", I(OP_IMM_32, 0), "sext32(rs1 + imm)")
        isa.instruction("addw rd, rs1, rs2", R(OP_32, 0, 0), "sext32(rs1 + rs2)")
        isa.instruction("subw rd, rs1, rs2", R(OP_32, 0, 0x20), "sext32(rs1 - rs2)")
        isa.pattern("sext32(x)", "addiw(x, 0)")


def declare_memory(isa: InstructionSet, width: int) -> None:
    for funct3, letter in enumerate("bhwd"):
        bits = 8 << funct3
        if bits > width:
            break
        loaded = f"load{bits}(rs1 + imm)"
        stored = f"store{bits}(rs1 + imm, rs2)"
        isa.instruction(f"s{letter} rs2, imm(rs1)", S(STORE, funct3), stored)
        if bits == width:
            isa.instruction(f"l{letter} rd, imm(rs1)", I(LOAD, funct3), loaded)
        else:
            isa.instruction(f"l{letter} rd, imm(rs1)", I(LOAD, funct3), f"sext{bits}({loaded})")
            isa.instruction(f"l{letter}u rd, imm(rs1)", I(LOAD, funct3 + 4), loaded)


def declare_control(isa: InstructionSet) -> None:
    for name, funct3, test in [
        ("beq", 0, "eq"),
        ("bne", 1, "ne"),
        ("blt", 4, "slt"),
        ("bge", 5, "sge"),
        ("bltu", 6, "ult"),
        ("bgeu", 7, "uge"),
    ]:
        isa.instruction(f"{name} rs1, rs2, label", B(BRANCH, funct3), f"branch({test}(rs1, rs2))")
    isa.instruction("jal rd, label", J(JAL))
    isa.instruction("jalr rd, imm(rs1)", I(JALR, 0))
    isa.instruction("ebreak", I(SYSTEM, 0, width=0, upper=1))
    # The assembler's macros have no encoding here, only a size.
    for macro in ("call label", "tail label", "jump label, rs1"):
        isa.instruction(macro, size=8)
    for macro in ("lla", "la.tls.ie", "la.tls.gd"):
        isa.instruction(f"{macro} rd, label", size=8)


# The dialect of its listings.


class Dialect(Syntax):
    def __init__(self, registers: Registers) -> None:
        super().__init__(registers)
        self.has_call_frame_information = False  # `.frame` and `.mask` say it.

    def register(self, number: int) -> str:
        return "$" + super().register(number)

    def instruction(self, instruction: MachineInstruction) -> str:
        is_jump = instruction.declaration.mnemonic == "jalr" and instruction.defs == [ZERO]
        if is_jump and instruction.uses == [RETURN_ADDRESS]:
            return f"\tret\t{self.register(RETURN_ADDRESS)}"
        return super().instruction(instruction)

    def function_start(self, function: MachineFunction) -> list[str]:
        registers = self.registers
        base = registers.frame_pointer if function.has_frame_pointer else registers.stack_pointer
        saved = sum([1 << register for register, _ in function.saved])
        highest = max([offset for _, offset in function.saved], default=0)
        link = self.register(RETURN_ADDRESS)
        return [
            f"\t.ent\t{function.name}",
            f"{function.name}:",
            f"\t.frame\t{self.register(base)},{function.frame_size},{link}",
            f"\t.mask\t{saved:#010x},{highest}",
            "\t.set\tnoreorder",
            "\t.set\tnomacro",
        ]

    def function_end(self, function: MachineFunction) -> list[str]:
        return ["\t.set\tmacro", "\t.set\treorder", f"\t.end\t{function.name}"]


# The target: what takes more than one instruction to say.


class MyRiscvX(Target):
    def __init__(self, options: TargetOptions) -> None:
        widths = {"myriscvx32": 32, "myriscvx64": 64}
        width = widths.get(options.name, options.pointer_width)
        isa = InstructionSet()
        declare_arithmetic(isa, width)
        declare_memory(isa, width)
        declare_control(isa)
        registers = make_registers(width)
        wide_integers = "i64:64-i128:128-n32:64" if width == 64 else "i64:64-n32"
        super().__init__(
            options,
            architecture="riscv",
            data_layout=f"e-m:e-p:{width}:{width}-{wide_integers}-S128",
            registers=registers,
            convention=make_convention(registers),
            isa=isa,
        )
        self.syntax = Dialect(registers)
        self.keeps_frame_pointers = False

    def constant(self, out: Emitter, register: int, value: int) -> None:
        """The low twelve bits are added last. They are signed, so the rest may round up."""
        low = (value + 0x800 & 0xFFF) - 0x800
        high = value - low >> 12
        if high == 0:
            out.emit("addi", register, ZERO, low)
            return
        if -0x80000 <= high < 0x80000 or self.registers.width == 32:
            out.emit("lui", register, high & 0xFFFFF)
        else:
            self.constant(out, register, high)
            out.emit("slli", register, register, 12)
        if low:
            out.emit("addi", register, register, low)

    def address(self, out: Emitter, register: int, symbol: Symbol, offset: int) -> None:
        name = symbol.plus(offset)
        if symbol.access == Access.GOT:
            here = out.label("got")
            out.emit("auipc", register, f"%got_pcrel_hi({name})")
            load = "ld" if self.registers.width == 64 else "lw"
            out.emit(load, register, f"%pcrel_lo({here})", register)
        elif symbol.access == Access.GENERAL_DYNAMIC:
            out.emit("la.tls.gd", register, name)
        elif symbol.access != Access.DIRECT:
            out.emit("la.tls.ie", register, name)
            out.emit("add", register, register, THREAD_POINTER)
        elif self.options.is_pic or self.options.code_model != "small":
            out.emit("lla", register, name)
        else:
            out.emit("lui", register, f"%hi({name})")
            out.emit("addi", register, register, f"%lo({name})")

    def call(self, out: Emitter, callee: str | int, is_tail: bool) -> None:
        if isinstance(callee, str):
            out.emit("tail" if is_tail else "call", callee)
        else:
            out.emit("jalr", ZERO if is_tail else RETURN_ADDRESS, 0, callee)

    def jump(self, out: Emitter, target: str | int) -> None:
        if isinstance(target, str):
            out.emit("jal", ZERO, target)
        else:
            out.emit("jalr", ZERO, 0, target)

    def far_jump(self, out: Emitter, label: str, scratch: int) -> None:
        out.emit("jump", label, scratch)

    def trap(self, out: Emitter, is_breakpoint: bool) -> None:
        out.emit("ebreak")

    def fence(self, ordering: str, access: str) -> tuple[str, str]:
        """Atomic accesses are library calls, so only a plain fence comes here."""
        return "fence rw, rw", ""


target("myriscvx", "myriscvx32", "myriscvx64")(MyRiscvX)
