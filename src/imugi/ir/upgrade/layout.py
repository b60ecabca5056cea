"""What LLVM has added to its targets' data layouts over time. It upgrades only those of bitcode."""

from typing import Final

_SEGMENT_SPACES: Final = ["p270:32:32", "p271:32:32", "p272:64:64"]
_BUFFER_SPACES: Final = ["p7:160:256:256:32", "p8:128:128:128:48", "p9:192:256:256:32"]
_WIDE_ALIGNMENT: Final = "i128:128"
_GPU_VECTORS: Final = (
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
)
_AMD_END: Final = f"{_GPU_VECTORS}-v2048:2048-n32:64-S32-A5-G1"
# By the start of the triple. The first match counts.
_GPU_LAYOUTS: Final = {
    "amdgcn": "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-"
    f"{'-'.join(_BUFFER_SPACES)}-{_AMD_END}-ni:7:8:9",
    "r600": f"e-m:e-p:32:32-{_AMD_END}",
    "spirv64-amd-amdhsa": f"e-{_GPU_VECTORS}-n32:64-S32-G1-P4-A0",
    "spirv64-intel": f"e-{_GPU_VECTORS}-n8:16:32:64-G1-P9-A0",
    "spirv32": f"e-p:32:32-{_GPU_VECTORS}-n8:16:32:64-G1",
    "spirv64": f"e-{_GPU_VECTORS}-n8:16:32:64-G1",
}


def layout_to_state(triple: str) -> str:
    """For bitcode that has none. Without this LLVM would upgrade nothing into a wrong layout."""
    return next((text for start, text in _GPU_LAYOUTS.items() if triple.startswith(start)), "")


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
    elif machine.startswith(("sparc", "mips64", "powerpc64", "ppc64", "wasm")):
        if _WIDE_ALIGNMENT not in parts and "i64:64" in parts and "m:m" not in parts:
            parts.insert(parts.index("i64:64") + 1, _WIDE_ALIGNMENT)
    elif machine.startswith(("r600", "spirv32", "spirv64")) or machine in ("spir", "spir64"):
        _append_missing(parts, "G", "G1")
    elif machine == "amdgcn":
        _upgrade_amdgcn(parts)
    if machine in ("r600", "amdgcn") and "m:e" not in parts:
        parts.insert(0, "m:e")
    return "-".join(parts)


def _append_missing(parts: list[str], prefix: str, part: str) -> None:
    if not any(each.startswith(prefix) for each in parts):
        parts.append(part)


def _add_segment_spaces(parts: list[str]) -> None:
    if len(parts) > 2 and parts[1].startswith("m:") and _SEGMENT_SPACES[0] not in parts:
        at = 3 if parts[2] == "p:32:32" and len(parts) > 3 else 2
        parts[at:at] = _SEGMENT_SPACES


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
        parts[parts.index("p8:128:128")] = _BUFFER_SPACES[1]
    for space in _BUFFER_SPACES:
        _append_missing(parts, space[:2], space)
