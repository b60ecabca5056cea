"""The data layout of a module that names a triple but no layout."""

from typing import Final

from imugi.ir.layout import DataLayout

_GPU_VECTORS: Final = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512"
_SMALL_INTS: Final = "i8:8:32-i16:16:32"
_WIDE: Final = "i64:64-i128:128-n32:64-S128"
_X86: Final = "i386 i486 i586 i686"
_APPLE: Final = "apple darwin macos ios"
# Architectures, words of which the triple must have one, and the layout. The first match counts.
_LAYOUTS: Final = [
    ("riscv32 loongarch32", "", "p:32:32-i64:64-n32-S128"),
    ("riscv64 loongarch64 bpf bpfel", "", _WIDE),
    ("x86_64 amd64", "x32", "p:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"),
    ("x86_64 amd64", "", "i64:64-i128:128-f80:128-n8:16:32:64-S128"),
    (_X86, "windows win32 mingw cygwin", "p:32:32-i64:64-i128:128-f80:128-n8:16:32-a:0:32-S32"),
    (_X86, _APPLE, "p:32:32-i128:128-f64:32:64-f80:128-n8:16:32-S128"),
    (_X86, "", "p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128"),
    ("arm64_32", "", f"p:32:32-{_WIDE}"),
    ("aarch64_be", "", f"E-{_SMALL_INTS}-{_WIDE}"),
    ("aarch64 arm64", f"{_APPLE} windows", _WIDE),
    ("aarch64 arm64 mips64el", "", f"{_SMALL_INTS}-{_WIDE}"),
    ("armeb thumbeb", "", "E-p:32:32-i64:64-v128:64:128-a:0:32-n32-S64"),
    ("arm thumb", _APPLE, "p:32:32-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"),
    ("arm thumb", "", "p:32:32-i64:64-v128:64:128-a:0:32-n32-S64"),
    ("mips64", "", f"E-{_SMALL_INTS}-{_WIDE}"),
    ("mipsel", "", f"p:32:32-{_SMALL_INTS}-i64:64-n32-S64"),
    ("mips", "", f"E-p:32:32-{_SMALL_INTS}-i64:64-n32-S64"),
    ("powerpc64le ppc64le", "", _WIDE),
    ("powerpc64 ppc64 sparcv9 sparc64 bpfeb", "", f"E-{_WIDE}"),
    ("powerpc ppc", "", "E-p:32:32-i64:64-n32"),
    ("sparc", "", "E-p:32:32-i64:64-i128:128-f128:64-n32-S64"),
    ("s390x systemz", "", "E-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"),
    ("wasm32", "", f"p:32:32-p10:8:8-p20:8:8-{_WIDE}"),
    ("wasm64", "", f"p10:8:8-p20:8:8-{_WIDE}"),
    ("amdgcn", "", f"p2:32:32-p3:32:32-p5:32:32-p6:32:32-{_GPU_VECTORS}-n32:64-S32-A5-G1"),
    ("r600", "", f"p:32:32-{_GPU_VECTORS}-n32:64-S32-A5-G1"),
    ("nvptx64", "", "p6:32:32-i64:64-i128:128-i256:256-n16:32:64"),
    ("nvptx", "", "p:32:32-i64:64-i128:128-i256:256-n16:32:64"),
    ("spirv32", "", f"p:32:32-{_GPU_VECTORS}-n8:16:32:64-G1"),
    ("spir", "", f"{_GPU_VECTORS}-n8:16:32:64-G1"),
    ("dxil", "", "p:32:32-i1:32-i64:64-n8:16:32:64-v48:16:16-v96:32:32-v192:64:64"),
    ("hexagon", "", "p:32:32-a:0-n16:32-i64:64"),
    ("avr", "", "P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8"),
    ("msp430", "", "p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16"),
    ("m68k", "", "E-p:32:16:32-i32:16:32-n8:16:32-a:0:16-S16"),
    ("xtensa", "", f"p:32:32-{_SMALL_INTS}-i64:64-n32"),
    ("arc xcore", "", f"p:32:32-i1:8:32-{_SMALL_INTS}-i64:32-f64:32-a:0:32-n32"),
    ("csky", "", "S32-p:32:32-i64:32-f64:32-v64:32-v128:32-a:0:32-n32"),
    ("lanai", "", "E-p:32:32-i64:64-a:0:32-n32-S64"),
]


def default_layout(triple: str) -> DataLayout:
    """Its `text` is empty: what is written names no layout either, and LLVM infers the same."""
    system = "-".join(triple.split("-")[2:])
    for architectures, words, text in _LAYOUTS:
        has_word = not words or any(word in system for word in words.split())
        if has_word and triple.startswith(tuple(architectures.split())):
            layout = DataLayout(text)
            layout.text = ""
            return layout
    return DataLayout("")
