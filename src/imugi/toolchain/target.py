"""Which RISC-V a build is for: its width, extensions and ABI."""

import re

from imugi.support.errors import InputError

_FLOAT_ABIS = ("", "f", "d", "q")  # By two bits of an ELF file's flags.


class Target:
    def __init__(self, triple: str, march: str, abi: str, cpu: str = "") -> None:
        """What is empty is derived from the rest."""
        if triple and not triple.startswith(("riscv32", "riscv64")):
            raise InputError(f"the target '{triple}' is not RISC-V")
        hint = triple.removeprefix("riscv") or march.removeprefix("rv") or abi.removeprefix("ilp")
        self.xlen = 32 if hint.startswith("32") else 64
        self.triple = triple
        self.is_bare = bool(triple) and "linux" not in triple
        self.march = march or _march_of_cpu(self.xlen, cpu) or _default_march(self.xlen, abi)
        base = re.sub(r"\dp\d|[\d_]|_?[zsx].*", "", self.march[4:]).replace("g", "imafd")
        self.letters = "imafdc" if self.march.startswith(("rva", "rvb")) else base
        self.abi = abi or ("ilp32" if self.xlen == 32 else "lp64") + (
            "e" if "e" in self.letters else "d" if "d" in self.letters else ""
        )

    @property
    def extensions(self) -> list[str]:
        """Beyond the base set, without their versions."""
        longer = re.findall(r"[zsx][a-z0-9]*?(?=(?:\d+p\d+)?(?:_|$))", self.march[4:])
        return [*self.letters.replace("i", ""), *longer]

    @property
    def float_letters(self) -> str:
        """The extensions that the ABI needs for passing floats."""
        return {"f": "f", "d": "fd"}.get(self.abi[-1], "")

    def flags(self, system: str) -> list[str]:
        triple = self.triple or f"riscv{self.xlen}-{system}"
        return [f"--target={triple}", f"-march={self.march}", f"-mabi={self.abi}"]


def _march_of_cpu(xlen: int, cpu: str) -> str:
    if not cpu:
        return ""
    from imugi.targets.riscv.features import CPUS

    letters = CPUS.get(cpu, "").replace(" ", "").replace("b", "_zba_zbb_zbs")
    return letters and f"rv{xlen}{'' if letters.startswith('g') else 'i'}{letters}"


def _default_march(xlen: int, abi: str) -> str:
    if abi.endswith("e"):
        return f"rv{xlen}emac"
    return f"rv{xlen}gc" if xlen == 64 or abi.endswith(("f", "d")) else "rv32imac"


def elf_abi(header: bytes) -> str:
    """The ABI that the first 64 bytes of an ELF file name; empty if it is not for RISC-V."""
    if len(header) < 52 or header[:4] != b"\x7fELF" or header[18:20] != b"\xf3\0":
        return ""
    flags = header[36 if header[4] == 1 else 48]
    suffix = "e" if flags & 8 else _FLOAT_ABIS[flags >> 1 & 3]
    return ("ilp32" if header[4] == 1 else "lp64") + suffix
