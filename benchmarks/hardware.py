"""Compares the estimate of a function unit's size with what Yosys measures.

python benchmarks/hardware.py [NAME...]
"""

import random
import sys
import time
from statistics import median

from imugi.hardware.estimate import estimate
from imugi.hardware.interfaces import CFU
from imugi.hardware.synthesis import synthesise
from imugi.hardware.unit import FunctionUnit
from imugi.hardware.verilog import verilog
from imugi.isa.encoding import CUSTOM_0, R
from imugi.isa.instructions import Declaration

TABLES = {
    "box": random.Random(0).sample(range(256), 256),
    "steps": [round(7 * 1.1**each) for each in range(89)],
    "nibble": random.Random(0).sample(range(16), 16),
}
CRC = "c0 = rs1 ^ rs2.b[0]; " + "; ".join(
    f"c{at + 1} = c{at} >> 1 ^ (0xedb88320 & -(c{at} & 1))" for at in range(8)
)
# A meaning may end in @ and its latency.
UNITS = {
    "chacha": [f"rotl(rs1 ^ rs2, {by})" for by in (16, 12, 8, 7)],
    "sha256": [
        "rs2 + (rotr(rs1, 2) ^ rotr(rs1, 13) ^ rotr(rs1, 22))",
        "rs2 + (rotr(rs1, 6) ^ rotr(rs1, 11) ^ rotr(rs1, 25))",
        "rs2 + (rotr(rs1, 7) ^ rotr(rs1, 18) ^ rs1 >> 3)",
        "rs2 + (rotr(rs1, 17) ^ rotr(rs1, 19) ^ rs1 >> 10)",
    ],
    "crc": [f"{CRC}; c8"],
    "dot": [
        "acc = acc + sum(sext(rs1.b[i]) * sext(rs2.b[i]) for i in range(4)); rd = 0 @3",
        "rd = acc; acc = rs1",
    ],
    "sad": ["sum(abs(rs1.b[i] - rs2.b[i]) for i in range(4))"],
    "clamp": ["smin(smax(ashr(rs1 + rs2, 8), 0), 255)", "smax(rs1, rs2) - smin(rs1, rs2)"],
    "bits": ["ctpop(rs1 ^ rs2)", "ctlz(rs1)", "cttz(rs1)", "bitreverse(rs1)"],
    "shifts": ["rotr(rs1, rs2)", "rs1 >> (rs2 & 31) & 255", "rs1 | 1 << (rs2 & 31)"],
    "products": ["rs1 * rs2 + 1", "(rs1 ^ rs1 >> 16) * 0x45d9f3b", "rs1 * rs2 >> 8"],
    "fixed": ["mulhs(rs1, rs2) << 16 | rs1 * rs2 >> 16 @3"],
    "box": ["rs2 ^ box[rs1.b[0]]", "rs2 ^ box[rs1.b[1]] << 8"],
    "tables": ["steps[umin(rs1, 88)] + rs2", "bytes(nibble[rs1.b[i]] for i in range(4))"],
    "simd": [
        "bytes(umin(rs1.b[i] + rs2.b[i], 255) for i in range(4))",
        "halves(rs1.h[i] - rs2.h[i] for i in range(2))",
        "bytes(rs1.b[i] + rs2.b[i] + 1 >> 1 for i in range(4))",
    ],
    "modulo": ["urem(rs1.h[0] + rs2.h[0], 251) @3"],
    "xorshift": ["a = rs1 ^ rs1 << 13; b = a ^ a >> 17; b ^ b << 5", "rs1 * 33 + rs2.b[0]"],
    "galois": [
        "clmul(rs1.b[0], rs2.b[0])",
        "(rs1 & 0x7f7f7f7f) << 1 ^ (rs1 >> 7 & 0x1010101) * 27",
    ],
}


def declared(meanings: list[str]) -> list[Declaration]:
    found = []
    for at, each in enumerate(meanings):
        does, _, latency = each.partition("@")
        syntax = f"i{at} rd, rs1, rs2"
        found.append(Declaration(syntax, R(CUSTOM_0, at, 0), does, tables=TABLES, state=["acc"]))
        found[-1].latency = int(latency or 0)
    return found


def main() -> None:
    errors, misses = [], []
    for name in sys.argv[1:] or UNITS:
        declarations, start = declared(UNITS[name]), time.process_time()
        guess = estimate(declarations)
        seconds = time.process_time() - start
        real = synthesise(verilog(FunctionUnit(declarations, CFU)), CFU.module)
        print(f"{name:10} Yosys: {real!s:22} estimate: {guess!s:22} in {1000 * seconds:3.0f} ms")
        errors.append(abs(guess.cells / real.cells - 1))
        misses.append(abs(guess.depth - real.depth))
    print(f"cells are off by {median(errors):.0%} at the median, and {max(errors):.0%} at worst")
    print(f"depth is off by {median(misses):g} at the median, and {max(misses)} at worst")


if __name__ == "__main__":
    main()
