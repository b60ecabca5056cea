"""What is known of `vscale`, and of the lengths that vector code asks the machine for."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.domain import KnownBits, tighten, with_signed, with_unsigned
from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.constants import TRUE, ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.vector_limits import BLOCK_BITS, LONGEST_VECTOR, stated_lengths
from imugi.support.bits import mask

_LEAST_WIDTH: Final = 18  # Of a result that holds any number of lanes, even as a signed number.


def most_lanes(call: Instruction) -> tuple[int, int] | None:
    """Bounds on the lanes of the vector that `vscale`, `vsetvli` or the like speaks of.

    The least is 0 if the machine may have no such vector.
    """
    least, greatest = stated_lengths(call.function)
    greatest = greatest or LONGEST_VECTOR
    name = call.intrinsic
    if name == "vscale":
        return max(least // BLOCK_BITS, 1), greatest // BLOCK_BITS
    first, second = call.operands[-3:-1]
    if not isinstance(first, ConstantInt) or not isinstance(second, ConstantInt):
        return None
    if name == "experimental.get.vector.length":
        lanes = first.unsigned
        if second is not TRUE:
            return lanes, lanes
        return lanes * max(least // BLOCK_BITS, 1), lanes * greatest // BLOCK_BITS
    if first.unsigned > 3 or second.unsigned > 7 or second.unsigned == 4:
        return None
    # These are the fields of `vtype`: logarithms of SEW in bytes, and of LMUL, which is signed.
    ratio = 1 << (3 + first.unsigned - (second.unsigned ^ 4) + 4)
    limits = MachineCosts.of(call.function).vectors
    elen = 32 if limits is None else limits.elen  # `llc -mattr` may yet choose Zve32x.
    is_certain = ratio <= elen and 8 << first.unsigned <= elen
    return least // ratio if is_certain else 0, greatest // ratio


def length_facts(call: Instruction, wanted: KnownBits | None, top: KnownBits) -> KnownBits:
    """`wanted` has the facts of the length that it asks for, if it asks for one."""
    width = top.width
    bounds = most_lanes(call) if width >= _LEAST_WIDTH and call.parent is not None else None
    if bounds is None or bounds[1] > mask(width):
        return top
    least, most = bounds
    if wanted is None:  # It is a power of two.
        return tighten(with_unsigned(width, max(least - 1, 0), 0, least, most))
    if wanted.umax <= least:
        return tighten(with_unsigned(width, 0, 0, wanted.umin, wanted.umax))
    # The last two trips of a loop may share what is left, so a vector may be only half full.
    fewest = min(wanted.umin, (least + 1) // 2)
    return tighten(with_unsigned(width, 0, 0, fewest, min(wanted.umax, most)))


def lane_index_facts(top: KnownBits) -> KnownBits:
    """Of a count of lanes, or a lane's index that is -1 for none."""
    if top.width < _LEAST_WIDTH:
        return top
    return tighten(with_signed(top.width, 0, 0, -1, LONGEST_VECTOR))
