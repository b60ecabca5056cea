"""Gives a loop that counts in floats, as `for (float x = 0; x < 64; x++)`, an integer counter.

While the numbers are whole and small no sum is rounded, so the float is the integer, converted.
"""

from __future__ import annotations

from typing import Final

from imugi.analysis.fold.floats import real_of
from imugi.analysis.loops.forest import Loop
from imugi.ir.builder import Builder
from imugi.ir.constants import const_int
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred, inverse_predicate
from imugi.ir.types import DOUBLE, FLOAT, I32
from imugi.ir.value import Value
from imugi.transform.dead_code import erase_if_dead
from imugi.transform.loop_form import preheader_of

_EXACT: Final = 1 << 24  # A float holds every whole number up to this.
_AS_INTEGERS: Final = {
    Pred.OLT: Pred.SLT,
    Pred.OLE: Pred.SLE,
    Pred.OGT: Pred.SGT,
    Pred.OGE: Pred.SGE,
}


def count_in_integers(loop: Loop) -> None:
    latch = loop.latch
    if latch is None or latch.terminator.opcode != Op.BR or not latch.terminator.operands:
        return
    test = latch.terminator.operands[0]
    if not isinstance(test, Instruction) or test.opcode != Op.FCMP or not loop.is_exiting(latch):
        return
    following, bound = test.operands
    if following.opcode != Op.FADD or following.type not in (FLOAT, DOUBLE):
        return
    phi = following.operands[0]
    if not isinstance(phi, Instruction) or phi not in loop.header.phis:
        return
    preheader = preheader_of(loop)
    start, step, end = _whole(phi.incoming(preheader)), _whole(following.operands[1]), _whole(bound)
    if start is None or not step or end is None or phi.incoming(latch) is not following:
        return
    stays = latch.succs[0] is loop.header
    ordered = (test.predicate if stays else inverse_predicate(test.predicate)) & ~Pred.UNO
    if ordered not in ((Pred.OLT, Pred.OLE) if step > 0 else (Pred.OGT, Pred.OGE)):
        return
    if max(abs(start), abs(end)) + abs(step) > _EXACT:
        return
    if loop.header.first_non_phi.is_pad:
        return
    counter, builder = Builder(phi).phi(I32), Builder(latch.terminator)
    moved = builder.binary(Op.ADD, counter, const_int(I32, step), Flag.NSW)
    counter.add_incoming(const_int(I32, start), preheader)
    counter.add_incoming(moved, latch)
    predicate = _AS_INTEGERS[ordered] if stays else inverse_predicate(_AS_INTEGERS[ordered])
    latch.terminator.set_operand(0, builder.compare(predicate, moved, const_int(I32, end)))
    phi.replace_and_erase(Builder(loop.header.first_non_phi).cast(Op.SITOFP, counter, phi.type))
    erase_if_dead(test)


def _whole(value: Value) -> int | None:
    """None for minus zero too, which no integer converts to."""
    real = real_of(value)
    if real is None or real.bottom == 0 or real.top % real.bottom:
        return None
    return None if real.negative and real.top == 0 else real.signed_top // real.bottom
