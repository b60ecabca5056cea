"""Random vector moves store under QEMU what they should. LLVM's code is held to the same bytes."""

import pytest
from backend_tools import compiled
from random_vector_moves import INPUT, KINDS, OUTPUT_SIZE, Case
from test_vectors_with_qemu import run_in_qemu

ELEMENTS = ["i8", "i16", "i32", "i64", "float", "double"]
START = """
    .globl _start
_start:
{calls}
    li a0, 1; la a1, output; li a2, {size}; li a7, 64; ecall
    li a0, 0; li a7, 93; ecall
    .data
    .p2align 4
input: .incbin "input"
    .bss
    .p2align 4
output: .zero {size}
"""


@pytest.mark.parametrize(("compiler", "width"), [("imugi", 64), ("imugi", 32), ("llvm", 64)])
def test_random_moves(shell, tmp_path, compiler, width):
    seeds = range(10 * width, 10 * width + 4 * len(KINDS))
    is_tame = compiler == "llvm"
    cases = [Case(seed, 2, ELEMENTS, is_tame) for seed in seeds]
    text = "".join(each.text for each in cases)
    if is_tame:
        command = f"llc-22 -mtriple=riscv{width} -mattr=+m,+v -filetype=obj moves.ll"
        shell(command, {"moves.ll": text})
    else:
        (tmp_path / "moves.o").write_bytes(compiled(text, width, "m f d v", filetype="obj"))
    (tmp_path / "input").write_bytes(INPUT)
    calls = "\n".join(
        f"    la a0, input; la a1, output + {n * OUTPUT_SIZE}; call {each.name}"
        for n, each in enumerate(cases)
    )
    flags = f"--target=riscv{width} -march=rv{width}gv -nostdlib -fuse-ld=lld -static"
    start = START.format(calls=calls, size=len(cases) * OUTPUT_SIZE)
    shell(f"clang-22 {flags} start.s moves.o -o moves", {"start.s": start})
    # With longer registers, LLVM 22 goes wrong on a masked store of interleaved fixed vectors.
    for length in [128] if is_tame else [128, 512]:
        printed = run_in_qemu(tmp_path / "moves", width, length, is_harsh=True)
        for n, seed in enumerate(seeds):
            case = Case(seed, length // 64, ELEMENTS, is_tame)
            stored = printed[n * OUTPUT_SIZE : (n + 1) * OUTPUT_SIZE]
            assert case.faults(stored) == [], f"VLEN {length}\n{case.text}"
