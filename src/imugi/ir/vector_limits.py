"""What is known, when compiling, of the machine's vector registers.

Their length, VLEN, is chosen by the processor. The extensions promise a least one, and a function's
`vscale_range` may narrow it from both sides. A scalable type counts in blocks of 64 bits, so
`vscale` is VLEN / 64.
"""

from __future__ import annotations

from typing import Final, final

from imugi.ir.function import Function

BLOCK_BITS: Final = 64
VECTOR_LENGTHS: Final = [32 << each for each in range(12)]  # In bits. Each has its Zvl.
LONGEST_VECTOR: Final = VECTOR_LENGTHS[-1]
# Attributes with which `imugi cc` tells the vectorisers of `-fno-vectorize` and its like.
NO_LOOP_VECTORS: Final = "no-vectorize-loops"
NO_STRAIGHT_VECTORS: Final = "no-vectorize-slp"


@final
class VectorLimits:
    """`extensions` must include all that they imply. `least` and `greatest` may narrow VLEN."""

    def __init__(self, extensions: list[str], least: int = 0, greatest: int = 0) -> None:
        promised = [each[3:-1] for each in extensions if each.startswith("zvl")]
        # VLEN, in bits.
        self.least = max([32, least, *[int(each) for each in promised if each.isdecimal()]])
        self.greatest = greatest or LONGEST_VECTOR
        self.elen = 64 if "zve64x" in extensions else 32  # Of the widest integer element.
        # Of the float elements that have arithmetic.
        self.float_widths = [
            width
            for width, name in [(16, "zvfh"), (32, "zve32f"), (64, "zve64d")]
            if name in extensions
        ]
        self.converts_half = "zvfhmin" in extensions  # To and from `float`.
        self.converts_bfloat = "zvfbfmin" in extensions
        self.allows_unaligned = "unaligned-vector-mem" in extensions  # Elements, in memory.

    @property
    def exact(self) -> int:
        """VLEN, or 0 if it may vary."""
        return self.least if self.least == self.greatest else 0


def stated_lengths(function: Function) -> tuple[int, int]:
    """The least and the greatest VLEN that `vscale_range` allows. 0 stands for no bound."""
    found = function.attributes.function.get("vscale_range")
    if found is None:
        return 0, 0
    bounds = [min(int(each) * BLOCK_BITS, LONGEST_VECTOR) for each in found.argument.split(",")]
    return bounds[0], bounds[-1]
