"""The RISC-V target: what its declarations alone do not say."""

from __future__ import annotations

from typing import Final

from mypy_extensions import mypyc_attr

from imugi.cores.extensions import canonical_extensions, check_extensions
from imugi.isa.operands import ROUND_BY_MODE
from imugi.isa.standard import instruction_set
from imugi.machine.constants import constant_sequence
from imugi.machine.target import Emitter, Target, TargetOptions, reserve_asked, target
from imugi.mir.function import MachineFunction
from imugi.mir.operands import Access, Symbol
from imugi.support.errors import InputError
from imugi.targets.riscv.abi import make_convention, make_registers
from imugi.targets.riscv.features import choose_abi, enabled_features, isa_string, vector_limits
from imugi.targets.riscv.fold_addresses import fold_addresses
from imugi.targets.riscv.syntax import RiscvSyntax

_LAYOUTS: Final = {32: "e-m:e-p:32:32-i64:64-n32", 64: "e-m:e-p:64:64-i64:64-i128:128-n32:64"}
_LONGEST_CONSTANT: Final = 3  # A longer one is loaded from memory.
_MACROS: Final = {
    4: ["j label", "jr rs1", "jalr.ra rs1", "ret", "unimp", "add.tp rd, rs1, imm"],
    8: [
        "call label",
        "call.t0 label",
        "tail label",
        "jump label, rs1",
        "lla rd, label",
        "la.tls.ie rd, label",
        "la.tls.gd rd, label",
    ],
}
_FENCES: Final = {
    "acquire": "fence r, rw",
    "release": "fence rw, w",
    "acq_rel": "fence.tso",
    "seq_cst": "fence rw, rw",
}
# For each ordering: the suffix of an AMO, of an LR and of an SC.
_ORDERINGS: Final = {
    "monotonic": ("", "", ""),
    "acquire": (".aq", ".aq", ""),
    "release": (".rl", "", ".rl"),
    "acq_rel": (".aqrl", ".aq", ".rl"),
    "seq_cst": (".aqrl", ".aqrl", ".rl"),
}
_AMOS: Final = {
    **{name: name for name in ("add", "and", "or", "xor", "min", "max")},
    **{"xchg": "swap", "umin": "minu", "umax": "maxu"},
}
_SIZES: Final = {8: "b", 16: "h", 32: "w", 64: "d"}
# By the kind of a handler: how it returns, and the extension that it needs.
_INTERRUPTS: Final = {
    "machine": ("mret", ""),
    "supervisor": ("sret", ""),
    "rnmi": ("mnret", "smrnmi"),
    "SiFive-CLIC-preemptible": ("mret", "xsfmclic"),
    "SiFive-CLIC-stack-swap": ("mret", "xsfmclic"),
    "SiFive-CLIC-preemptible-stack-swap": ("mret", "xsfmclic"),
}


@mypyc_attr(allow_interpreted_subclasses=True)
class RiscV(Target):
    """RV32 or RV64: as the target's name ends, or else as wide as the module's pointers."""

    def __init__(self, options: TargetOptions) -> None:
        width = {"32": 32, "64": 64}.get(options.name[-2:], options.pointer_width)
        features = enabled_features(options)
        abi, abi_float_width = choose_abi(options, width, features)
        if options.code_model not in ("small", "medium"):
            raise InputError(
                f"code model '{options.code_model}' is not supported: use medlow or medany"
            )
        registers = make_registers(width, features)
        reserve_asked(registers, options)  # The convention must choose among the others.
        convention = make_convention(registers, abi, abi_float_width, "zicfilp" in features)
        isa = instruction_set(width, features)
        for size, macros in _MACROS.items():
            for syntax in macros:
                isa.instruction(syntax, size=size)
        for letter, extension in (("h", "zfh"), ("s", "f"), ("d", "d")):
            if "zfa" in features and extension in features:  # `imm` is the rounding mode.
                isa.instruction(
                    f"{ROUND_BY_MODE}{letter} fd, fs1, imm", does=f"round.{letter}(fs1)"
                )
        layout = f"{_LAYOUTS[width]}-S{8 * convention.stack_alignment}"
        super().__init__(
            options,
            architecture="riscv",
            data_layout=layout,
            registers=registers,
            convention=convention,
            isa=isa,
        )
        self.abi = abi
        self.extensions = canonical_extensions(width, features)
        check_extensions(width, self.extensions)
        self.syntax = self.object_syntax = RiscvSyntax(
            registers, isa_string(width, self.extensions), convention.stack_alignment
        )
        if "zve32x" in features:
            self.vectors = vector_limits(options, features)
        self.code_alignment = 2 if "zca" in features else 4
        self.allows_unaligned = "unaligned-scalar-mem" in features
        self.interrupt_kinds = [
            kind
            for kind, (_, needed) in _INTERRUPTS.items()
            if not needed or needed in self.extensions
        ]
        # Libraries do not agree on the frames that they make for the embedded ABI.
        self.has_save_routines = "save-restore" in features and not abi.endswith("e")
        self.is_standard = True
        self.is_relaxed = "relax" in features
        self.has_compare_exchange = "zalrsc" in features
        self.atomic_width = width if "zalrsc" in features or "forced-atomics" in features else 0
        self.is_absolute = options.code_model == "small" and not options.is_pic

    def fold_addresses(self, function: MachineFunction) -> None:
        if function.has_addresses:
            fold_addresses(function, self.is_absolute)

    def add_hints(self, function: MachineFunction) -> None:
        if "zihintntl" in self.extensions:
            from imugi.targets.riscv.locality import hint_locality

            hint_locality(function)

    def is_compact(self, register: int) -> bool:
        return self.code_alignment == 2 and 8 <= register & 31 <= 15

    def constant(self, out: Emitter, register: int, value: int) -> None:
        sequence = constant_sequence(value, self.registers.width, "bseti" in self.isa.declarations)
        if len(sequence) > _LONGEST_CONSTANT:
            name = out.function.pooled(value.to_bytes(8, "little", signed=True)).name
            out.emit("ld", register, self._high_part(out, register, name), register)
            return
        source = self.registers.zero
        for mnemonic, immediate in sequence:
            if mnemonic == "lui":
                out.emit(mnemonic, register, immediate)
            else:
                out.emit(mnemonic, register, source, immediate)
            source = register

    def _high_part(self, out: Emitter, register: int, name: str) -> str:
        """Emits it, and returns the low part."""
        if self.is_absolute:
            out.emit("lui", register, f"%hi({name})")
            return f"%lo({name})"
        label = out.label("pcrel_hi")
        out.emit("auipc", register, f"%pcrel_hi({name})")
        return f"%pcrel_lo({label})"

    def address(self, out: Emitter, register: int, symbol: Symbol, offset: int) -> None:
        name = symbol.plus(offset)
        if symbol.access == Access.GOT:
            label = out.label("pcrel_hi")
            out.emit("auipc", register, f"%got_pcrel_hi({name})")
            out.emit(
                "ld" if self.registers.width == 64 else "lw",
                register,
                f"%pcrel_lo({label})",
                register,
            )
        elif symbol.access == Access.LOCAL_EXEC:
            out.emit("lui", register, f"%tprel_hi({name})")
            out.emit("add.tp", register, register, f"%tprel_add({name})")
            out.emit("addi", register, register, f"%tprel_lo({name})")
        elif symbol.access == Access.INITIAL_EXEC:
            out.emit("la.tls.ie", register, name)
            out.emit("add", register, register, self.registers.number("tp"))
        elif symbol.access == Access.GENERAL_DYNAMIC:
            out.emit("la.tls.gd", register, name)
        elif self.is_absolute:
            out.emit("addi", register, register, self._high_part(out, register, name))
        else:
            out.emit("lla", register, name)

    def call(self, out: Emitter, callee: str | int, is_tail: bool) -> None:
        if isinstance(callee, str):
            out.emit("tail" if is_tail else "call", callee)
        else:
            out.emit("jr" if is_tail else "jalr.ra", callee)

    def jump(self, out: Emitter, target: str | int) -> None:
        out.emit("j" if isinstance(target, str) else "jr", target)

    def far_jump(self, out: Emitter, label: str, scratch: int) -> None:
        out.emit("jump", label, scratch)

    def ret(self, out: Emitter) -> None:
        kind = out.function.source.attributes.function.string("interrupt")
        out.emit("ret" if kind is None else _INTERRUPTS[kind][0])

    def trap(self, out: Emitter, is_breakpoint: bool) -> None:
        out.emit("ebreak" if is_breakpoint else "unimp")

    def copy_float(self, out: Emitter, register: int, source: int, width: int) -> None:
        # A half is boxed in a NaN, so it can be copied as a float.
        out.emit("fsgnj.d" if width == 64 else "fsgnj.s", register, source, source)

    def fence(self, ordering: str, access: str) -> tuple[str, str]:
        if "ztso" in self.extensions:  # Only a store and a later load can pass each other.
            full = _FENCES["seq_cst"] if ordering == "seq_cst" else ""
            return ("", full) if access == "store" else (full, "")
        if not access:
            return _FENCES[ordering], ""
        if ordering not in _FENCES:
            return "", ""
        full = _FENCES["seq_cst"] if ordering == "seq_cst" else ""
        return (full, _FENCES["acquire"]) if access == "load" else (_FENCES["release"], full)

    def atomic_update(self, operation: str, width: int, ordering: str) -> str:
        if operation not in _AMOS or ("zabha" if width < 32 else "zaamo") not in self.extensions:
            return ""
        return f"amo{_AMOS[operation]}.{_SIZES[width]}{_ORDERINGS[ordering][0]} $0, $2, ($1)"

    def compare_exchange(self, width: int, ordering: str, is_masked: bool) -> str:
        size = _SIZES[width]
        both, load, store = _ORDERINGS[ordering]
        if "zacas" in self.extensions and not is_masked:
            # One that fails stores nothing, so its `.rl` would not order what came before.
            fence = [_FENCES[ordering]] if ordering == "seq_cst" else []
            return "\n".join([*fence, "addi $0, $3, 0", f"amocas.{size}{both} $0, $4, ($2)"])
        done = ".Lexchanged${:uid}"
        again = ".Lexchange${:uid}"
        middle = [f"bne $0, $3, {done}", f"sc.{size}{store} $1, $4, ($2)"]
        if is_masked:
            middle = ["and $1, $0, $5", f"bne $1, $3, {done}", "xor $1, $0, $3", "or $1, $1, $4"]
            middle.append(f"sc.{size}{store} $1, $1, ($2)")
        return "\n".join(
            [
                f"{again}:",
                f"lr.{size}{load} $0, ($2)",
                *middle,
                f"bne $1, zero, {again}",
                f"{done}:",
            ]
        )


target("riscv32", "riscv64")(RiscV)
