"""The data layout of a module that names a triple but no layout."""

from typing import Final

from imugi.ir.layout import DataLayout

# The address spaces of Microsoft's `__ptr32` and `__ptr64`, and of AMD's buffers.
SEGMENT_SPACES: Final = ["p270:32:32", "p271:32:32", "p272:64:64"]
BUFFER_SPACES: Final = ["p7:160:256:256:32", "p8:128:128:128:48", "p9:192:256:256:32"]

_SEGMENTS: Final = "-".join(SEGMENT_SPACES)
_GPU: Final = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_AMD: Final = f"{_GPU}-v2048:2048-n32:64-S32-A5-G1"
# By the start of the triple, exactly as LLVM spells them. The first match counts.
_GPU_LAYOUTS: Final = {
    "amdgcn": "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-"
    f"{'-'.join(BUFFER_SPACES)}-{_AMD}-ni:7:8:9",
    "r600": f"e-m:e-p:32:32-{_AMD}",
    "spirv64-amd-amdhsa": f"e-{_GPU}-n32:64-S32-G1-P4-A0",
    "spirv64-intel": f"e-{_GPU}-n8:16:32:64-G1-P9-A0",
    "spirv32": f"e-p:32:32-{_GPU}-n8:16:32:64-G1",
    "spirv64": f"e-{_GPU}-n8:16:32:64-G1",
    "spirv": f"e-{_GPU}-n8:16:32:64-G10",
    "spir": f"e-{_GPU}-n8:16:32:64-G1",
}

_SMALL_INTS: Final = "i8:8:32-i16:16:32"
_WIDE: Final = "i64:64-i128:128-n32:64-S128"
_X86: Final = "i386 i486 i586 i686 i786"
_X86_64: Final = f"{_SEGMENTS}-i64:64-i128:128-f80:128-n8:16:32:64-S128"
_X86_WINDOWS: Final = f"p:32:32-{_SEGMENTS}-i64:64-i128:128-n8:16:32-a:0:32-S32"
_X86_UNIX: Final = f"p:32:32-{_SEGMENTS}-i128:128-f64:32:64-n8:16:32-S128"
_ARM: Final = "p:32:32-i64:64-v128:64:128-a:0:32-n32-S64"
_WASM: Final = f"p10:8:8-p20:8:8-{_WIDE}-ni:1:10:20"
_APPLE: Final = "darwin macos ios tvos watchos xros driverkit macho"
# Architectures, words of which the rest of the triple must have one, and a layout that means the
# same as LLVM's. The first match counts.
_LAYOUTS: Final = [
    ("riscv32 loongarch32", "", "p:32:32-i64:64-n32-S128"),
    ("riscv64 loongarch64 bpf", "", _WIDE),
    ("x86_64 amd64", "-gnux32 -muslx32", f"p:32:32-{_X86_64}"),
    ("x86_64 amd64", "", _X86_64),
    (_X86, "iamcu", f"p:32:32-{_SEGMENTS}-i64:32-f64:32-f128:32-n8:16:32-a:0:32-S32"),
    (_X86, "windows-gnu windows-cygnus windows-itanium", f"{_X86_WINDOWS}-f80:32"),
    (_X86, "windows win32", f"{_X86_WINDOWS}-f80:128"),
    (_X86, _APPLE, f"{_X86_UNIX}-f80:128"),
    (_X86, "", f"{_X86_UNIX}-f80:32"),
    ("arm64_32 aarch64_32", "", f"p:32:32-{_SEGMENTS}-{_WIDE}"),
    ("aarch64 arm64", f"{_APPLE} windows win32", f"{_SEGMENTS}-{_WIDE}"),
    ("aarch64 arm64", "-gnu_ilp32", f"p:32:32-{_SEGMENTS}-{_SMALL_INTS}-{_WIDE}"),
    ("aarch64 arm64", "", f"{_SEGMENTS}-{_SMALL_INTS}-{_WIDE}"),
    ("armv7k thumbv7k", _APPLE, "p:32:32-i64:64-a:0:32-n32-S128"),
    ("thumbv6m thumbv7m thumbv7em thumbv8m thumbv8.1m", "", _ARM),
    ("arm thumb", "-eabi unknown-macho none-macho", _ARM),
    ("arm thumb", _APPLE, "p:32:32-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"),
    ("arm thumb xscale", "", _ARM),
    ("mipsn32", "", f"p:32:32-{_SMALL_INTS}-{_WIDE}"),
    ("mips64 mipsisa64", "-gnuabin32 -muslabin32", f"p:32:32-{_SMALL_INTS}-{_WIDE}"),
    ("mips64 mipsisa64", "", f"{_SMALL_INTS}-{_WIDE}"),
    ("mips", "", f"p:32:32-{_SMALL_INTS}-i64:64-n32-S64"),
    ("powerpc64 ppc64", "aix", f"{_WIDE}-f64:32:64"),
    ("powerpc64 ppc64", "lv2", f"p:32:32-{_WIDE}"),
    ("powerpc64 ppc64 sparcv9 sparc64", "", _WIDE),
    ("powerpc ppc", "aix", "p:32:32-i64:64-n32-f64:32:64"),
    ("powerpc ppc", "", "p:32:32-i64:64-n32"),
    ("sparc", "", "p:32:32-i64:64-i128:128-f128:64-n32-S64"),
    ("s390x systemz", "zos", "p1:32:32-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("s390x systemz", "", "i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("wasm32", "emscripten", f"p:32:32-{_WASM}-f128:64"),
    ("wasm32", "", f"p:32:32-{_WASM}"),
    ("wasm64", "emscripten", f"{_WASM}-f128:64"),
    ("wasm64", "", _WASM),
    ("nvptx64", "", "p6:32:32-i64:64-i128:128-i256:256-n16:32:64"),
    ("nvptx", "", "p:32:32-i64:64-i128:128-i256:256-n16:32:64"),
    ("dxil", "", "p:32:32-i1:32-i64:64-n8:16:32:64-v48:16:16-v96:32:32-v192:64:64"),
    ("hexagon", "", "p:32:32-a:0-n16:32-i64:64"),
    ("avr", "", "P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8"),
    ("msp430", "", "p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16"),
    ("m68k", "", "p:32:16:32-i32:16:32-n8:16:32-a:0:16-S16"),
    ("xtensa", "", f"p:32:32-{_SMALL_INTS}-i64:64-n32"),
    ("arc xcore", "", f"p:32:32-i1:8:32-{_SMALL_INTS}-i64:32-f64:32-a:0:32-n32"),
    ("csky", "", "S32-p:32:32-i64:32-f64:32-v64:32-v128:32-a:0:32-n32"),
    ("lanai", "", "p:32:32-i64:64-a:0:32-n32-S64"),
    ("ve", "", "i64:64-n32:64-S128-" + "-".join([f"v{64 << step}:64:64" for step in range(9)])),
]
_BIG_ENDIAN: Final = ("mips", "powerpc", "ppc", "sparc", "s390x", "systemz", "m68k", "lanai")


def gpu_layout(triple: str) -> str:
    """Empty for any other target. Bitcode must state these, or LLVM would upgrade their lack."""
    return next((text for start, text in _GPU_LAYOUTS.items() if triple.startswith(start)), "")


def default_layout(triple: str) -> DataLayout:
    """Its `text` is empty: what is written names no layout either, and LLVM infers the same."""
    layout = DataLayout(gpu_layout(triple) or _cpu_layout(triple))
    layout.text = ""
    machine = triple.partition("-")[0]
    if machine.startswith(_BIG_ENDIAN):
        layout.big_endian = not machine.endswith(("el", "le"))
    else:
        layout.big_endian = machine.endswith(("eb", "be")) or machine.startswith(
            ("armeb", "thumbeb")
        )
    return layout


def _cpu_layout(triple: str) -> str:
    system = "-".join(triple.split("-")[2:])
    for architectures, words, text in _LAYOUTS:
        has_word = not words or any(word in system for word in words.split())
        if has_word and triple.startswith(tuple(architectures.split())):
            return text
    return ""
