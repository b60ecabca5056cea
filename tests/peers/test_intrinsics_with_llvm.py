"""Each intrinsic for cryptography becomes the instruction that llc makes of it."""

import pytest

FEATURES = "+m,+zk,+zks,+zbb,+zbc"
# The names, the width of the operands (0 for a register's), their number, and an immediate.
COMMON = [
    ("brev8 orc.b", 0, 1, None),
    ("clmulh clmulr xperm4 xperm8", 0, 2, None),
    ("sha256sig0 sha256sig1 sha256sum0 sha256sum1 sm3p0 sm3p1", 32, 1, None),
    ("sm4ed sm4ks", 32, 2, 3),
]
ONLY = {
    32: [
        ("zip unzip", 32, 1, None),
        ("aes32esi aes32esmi aes32dsi aes32dsmi", 32, 2, 2),
        ("sha512sig0h sha512sig0l sha512sig1h sha512sig1l sha512sum0r sha512sum1r", 32, 2, None),
    ],
    64: [
        ("aes64es aes64esm aes64ds aes64dsm aes64ks2", 64, 2, None),
        ("aes64im sha512sig0 sha512sig1 sha512sum0 sha512sum1", 64, 1, None),
        ("aes64ks1i", 64, 1, 10),
    ],
}


def function(name, type, count, immediate):
    given = [f"{type} %b", f"{type} %a"][:count] + [f"i32 {immediate}"] * (immediate is not None)
    return f"""define signext {type} @f.{name}({type} signext %a, {type} signext %b) nounwind {{
      %r = call {type} @llvm.riscv.{name}({", ".join(given)})
      ret {type} %r
    }}\n"""


def instructions(listing):
    lines = [line.split() for line in listing.splitlines() if line.startswith("\t")]
    return [line for line in lines if line[0][0] not in ".#"]


@pytest.mark.parametrize("width", [32, 64])
def test_intrinsics_for_cryptography(shell, width):
    functions = [
        function(name, f"i{size or width}", count, immediate)
        for names, size, count, immediate in COMMON + ONLY[width]
        for name in names.split()
    ]
    flags = f"-O2 -mtriple=riscv{width} -mattr={FEATURES} all.ll -o -"
    ours = instructions(shell(f"imugi llc {flags}", {"all.ll": "".join(functions)}))
    assert len(ours) == 2 * len(functions)
    assert ours == instructions(shell(f"llc-22 {flags}"))
