"""Which RISC-V a build is for: its width, extensions and ABI."""

from __future__ import annotations

import os
import re

from imugi.support.errors import InputError
from imugi.toolchain.cc1 import Cc1Line
from imugi.toolchain.programs import ask_plan, find_clang, find_zig

_FLOAT_ABIS = ("", "f", "d", "q")  # By two bits of an ELF file's flags.


class ClangTarget:
    """What the flags leave open is derived from the rest, as clang 22 derives it."""

    def __init__(self, triple: str, march: str, abi: str, cpu: str = "") -> None:
        if triple and not re.match("riscv(32|64)(?!be)", triple):
            raise InputError(f"the target '{triple}' is not RISC-V, little-endian")
        self.triple = triple
        self.is_bare = bool(triple) and "linux" not in triple
        named = re.search("32|64", triple or march or abi)
        self.xlen = int(named[0]) if named else 64
        self.cpu = "" if march else cpu  # Only if it chooses the extensions.
        if self.cpu:
            self.march = self._march_of_cpu([self.xlen] if named else [64, 32])
        else:
            self.march = march or self._default_march(abi)
        self.extensions = _extensions_of(self.march)  # With those that they imply.
        self.letters = "".join(name for name in self.extensions if len(name) == 1)
        self.abi = abi or ("ilp32" if self.xlen == 32 else "lp64") + next(
            (letter for letter in "edf" if letter in self.letters), ""
        )

    @property
    def float_letters(self) -> str:
        """The extensions that the ABI needs for passing floats."""
        return {"f": "f", "d": "fd"}.get(self.abi[-1], "")

    def flags(self, system: str) -> list[str]:
        triple = self.triple or f"riscv{self.xlen}-{system}"
        march = [] if self.cpu else [f"-march={self.march}"]
        return [f"--target={triple}", *march, f"-mabi={self.abi}"]

    def _default_march(self, abi: str) -> str:
        if abi.endswith("e"):
            return f"rv{self.xlen}e"
        if self.is_bare and not abi:
            return f"rv{self.xlen}imac"
        return f"rv{self.xlen}{'imafdc' if self.triple else 'gc'}"

    def _march_of_cpu(self, widths: list[int]) -> str:
        """Clang knows every processor. Where there is none, the back end's table has to do."""
        clang, zig = find_clang(), find_zig()
        program = [clang] if clang else [zig, "clang"] if zig else []
        for width in widths if program else []:
            flags = [f"--target=riscv{width}", f"-mcpu={self.cpu}", "-###", "-c", "-xc", os.devnull]
            line = Cc1Line(ask_plan([*program, *flags]))
            if line.last("-target-cpu") == self.cpu:
                self.xlen = width
                return isa_string_of(width, line.values("-target-feature"))
        from imugi.targets.riscv.processors import CPUS

        if program or self.cpu not in CPUS:
            kinds = " or ".join(f"RV{width}" for width in widths)
            raise InputError(f"-mcpu={self.cpu} names no {kinds} processor that is known")
        return isa_string_of(self.xlen, [f"+{name}" for name in CPUS[self.cpu].split()])


def isa_string_of(width: int, features: list[str]) -> str:
    from imugi.cores.extensions import VERSIONS

    names = [each[1:] for each in features if each[0] == "+" and each[1:] in {*VERSIONS, "g"}]
    base = next((name for name in "eg" if name in names), "i")
    return "_".join([f"rv{width}{base}", *[name for name in names if name not in ("i", base)]])


def _extensions_of(march: str) -> list[str]:
    from imugi.cores.extensions import parse_isa

    return parse_isa(march)[1]


def march_for_abi(abi: str) -> str:
    """For a build that takes its ABI from its inputs, and so knows nothing else of the machine."""
    if abi.endswith("e"):
        return f"rv{32 if '32' in abi else 64}emac"
    return {"ilp32": "rv32imac", "ilp32f": "rv32gc", "ilp32d": "rv32gc"}.get(abi, "rv64gc")


def elf_abi(header: bytes) -> str:
    """The ABI that the first 64 bytes of an ELF file name; empty if it is not for RISC-V."""
    if len(header) < 52 or header[:4] != b"\x7fELF" or header[18:20] != b"\xf3\0":
        return ""
    flags = header[36 if header[4] == 1 else 48]
    suffix = "e" if flags & 8 else _FLOAT_ABIS[flags >> 1 & 3]
    return ("ilp32" if header[4] == 1 else "lp64") + suffix
