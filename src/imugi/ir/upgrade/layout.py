"""What LLVM has added to its targets' data layouts over time. It upgrades only those of bitcode."""

from typing import Final

from imugi.ir.default_layouts import BUFFER_SPACES, SEGMENT_SPACES

_WIDE_ALIGNMENT: Final = "i128:128"


def upgrade_layout(layout: str, triple: str) -> str:
    parts = layout.split("-") if layout else []
    machine = triple.partition("-")[0]
    if machine in ("riscv64", "riscv64be", "loongarch64"):
        parts = ["n32:64" if part == "n64" else part for part in parts[:-1]] + parts[-1:]
    elif machine in ("x86_64", "x86_64h", "amd64", "i386", "i486", "i586", "i686", "i786"):
        _upgrade_x86(parts, triple)
    elif machine.startswith(("aarch64", "arm64")):
        if parts and "Fn32" not in parts:
            parts.append("Fn32")
        _add_segment_spaces(parts)
    elif machine.startswith(
        ("sparc", "mips64", "mipsisa64", "mipsn32", "powerpc64", "ppc64", "wasm")
    ):
        if _WIDE_ALIGNMENT not in parts and "i64:64" in parts and "m:m" not in parts:
            parts.insert(parts.index("i64:64") + 1, _WIDE_ALIGNMENT)
    elif machine.startswith(("r600", "spirv32", "spirv64")) or machine in ("spir", "spir64"):
        _append_missing(parts, "G", "G1")
    elif machine == "amdgcn":
        _upgrade_amdgcn(parts)
    if "-aix" in triple and parts and "f64:32:64" not in parts:
        parts.insert(parts.index("S128") if "S128" in parts else len(parts), "f64:32:64")
    if machine in ("r600", "amdgcn") and "m:e" not in parts:
        parts.insert(0, "m:e")
    return "-".join(parts)


def _append_missing(parts: list[str], prefix: str, part: str) -> None:
    if not any(each.startswith(prefix) for each in parts):
        parts.append(part)


def _add_segment_spaces(parts: list[str]) -> None:
    if len(parts) > 2 and parts[1].startswith("m:") and SEGMENT_SPACES[0] not in parts:
        at = 3 if parts[2] == "p:32:32" and len(parts) > 3 else 2
        parts[at:at] = SEGMENT_SPACES


def _upgrade_x86(parts: list[str], triple: str) -> None:
    _add_segment_spaces(parts)
    if parts[:1] == ["e"] and _WIDE_ALIGNMENT not in parts and "elfiamcu" not in triple:
        at = 1
        while at < len(parts) and parts[at].startswith(("m", "p", "i")):
            at += 1
        if not any(part.startswith(("m", "p", "i")) for part in parts[at:]):
            parts.insert(at, _WIDE_ALIGNMENT)
    is_msvc = "msvc" in triple or triple.endswith(("windows", "win32"))
    if is_msvc and triple.startswith("i") and "f80:32" in parts[:-1]:
        parts[parts.index("f80:32")] = "f80:128"


def _upgrade_amdgcn(parts: list[str]) -> None:
    _append_missing(parts, "G", "G1")
    if parts[-1] in ("ni:7", "ni:7:8"):
        parts.pop()
    _append_missing(parts, "ni", "ni:7:8:9")
    if "p8:128:128" in parts:
        parts[parts.index("p8:128:128")] = BUFFER_SPACES[1]
    for space in BUFFER_SPACES:
        _append_missing(parts, space[:2], space)
