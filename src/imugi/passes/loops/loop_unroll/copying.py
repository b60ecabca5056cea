"""Chains copies of a loop's body.

The copies replace the loop, except when the trips may leave a remainder. Then they form a loop of
their own that runs first, and after it the last copy's own test decides if the original runs too.
For four copies of a loop that has `n` trips:

    whole = n & -4
    if whole == 0: goto original
    do { body; body; body; body; done += 4 } while (done != whole)
    if the last copy's test says to leave: goto exit
    original: do { body } while (test)

If `n` is too large for its type and wraps to 0, the original makes all the trips.
"""

from __future__ import annotations

from imugi.analysis.remarks import remark
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import const_bool, const_int
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDNode, MDString, Metadata
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.value import Value
from imugi.passes.loops.loop_unroll.planning import Plan
from imugi.transform.cfg import split_block
from imugi.transform.clone import Cloner
from imugi.transform.loop_copies import LoopCopier
from imugi.transform.loop_form import latch_of, preheader_of


def unroll(plan: Plan) -> list[Block]:
    """Returns the blocks of the copies, which still have to be folded."""
    loop = plan.loop
    header = loop.header
    preheader = preheader_of(loop)
    latch = latch_of(loop)
    phis = header.phis
    manner = "fully" if plan.is_full else "in part"
    remark("loop-unroll", latch.terminator, f"unrolled {manner}, into {plan.factor} copies")
    _forbid_more(latch.terminator, plan.is_full)
    copier = LoopCopier(loop)
    first = copier.copy({phi: phi.incoming(preheader) for phi in phis} if plan.is_full else {})
    last = first
    for _ in range(plan.factor - 1):
        before = last
        last = copier.copy({phi: before.value(phi.incoming(latch)) for phi in phis})
        _redirect(before, plan, last.block(header))
    if plan.is_full:
        dead_end = loop.function.add_block("", last.block(latch))
        Builder(dead_end).unreachable()
        _redirect(last, plan, dead_end)
    else:
        for phi in phis:
            copy = first.value(phi)
            assert isinstance(copy, Instruction)
            values = [phi.incoming(preheader), last.value(phi.incoming(latch))]
            copy.set_operands(values, [preheader, last.block(latch)])
    tail = last.block(latch)
    if plan.whole is not None:
        tail = _keep_remainder(plan, plan.whole, first, last)
    else:
        if not plan.is_full:
            _redirect(last, plan, first.block(header))
        header.remove_incoming(preheader)
        preheader.terminator.set_successor(0, first.block(header))
    copier.finish()
    if plan.whole is None:  # The original never runs, so none of its assignments is lost with it.
        for instruction in loop.instructions:
            instruction.debug_records = None
    exit = plan.exit
    for cloner in copier.copies:
        if exit is not None and (cloner is not last or plan.is_full):
            _decide(cloner.block(exit.block).terminator, (cloner is last) == (exit.stay == 1))
    return [*[cloner.block(block) for cloner in copier.copies for block in loop.blocks], tail]


def _redirect(cloner: Cloner, plan: Plan, target: Block) -> None:
    """Gives the back edge of one copy another target."""
    loop = plan.loop
    end = cloner.block(latch_of(loop)).terminator
    end.replace_successor(cloner.block(loop.header), target)


def _decide(branch: Instruction, result: bool) -> None:
    branch.set_operand(0, const_bool(result))
    branch.set_metadata("llvm.loop", None)


def _forbid_more(back_edge: Instruction, is_full: bool) -> None:
    """Replaces the loop's unrolling hints by one that disables it."""
    old = back_edge.get_metadata("llvm.loop")
    kept = [each for each in ([] if old is None else old.operands[1:]) if not _is_unroll_hint(each)]
    hints = MDNode([None, *kept, MDNode([MDString("llvm.loop.unroll.disable")])], distinct=True)
    hints.operands[0] = hints
    back_edge.set_metadata("llvm.loop", None if is_full else hints)


def _is_unroll_hint(entry: Metadata | None) -> bool:
    key = entry.operands[0] if isinstance(entry, MDNode) and entry.operands else None
    return isinstance(key, MDString) and key.text.startswith("llvm.loop.unroll.")


def _keep_remainder(plan: Plan, whole: Value, first: Cloner, last: Cloner) -> Block:
    """Returns the block that follows the loop of copies."""
    loop = plan.loop
    header = loop.header
    preheader = preheader_of(loop)
    latch = latch_of(loop)
    top = first.block(header)
    bottom = last.block(latch)
    type = whole.type
    _redirect(last, plan, header)
    for phi in header.phis:
        phi.add_incoming(last.value(phi.incoming(latch)), bottom)
    test = bottom.terminator
    after = split_block(test)

    entry = preheader.terminator
    is_short = Builder(entry).compare(Pred.EQ, whole, const_int(type, 0))
    entry.set_operands([is_short], [header, top])

    jump = bottom.terminator
    builder = Builder(jump)
    done = Builder(top).phi(type)
    flags = Flag.NUW if plan.shows_count else 0  # It cannot step over `whole`.
    more = builder.binary(Op.ADD, done, const_int(type, plan.factor), flags)
    done.set_operands([const_int(type, 0), more], [preheader, bottom])
    jump.set_operands([builder.compare(Pred.NE, more, whole)], [top, after])
    jump.set_metadata("llvm.loop", test.get_metadata("llvm.loop"))
    test.set_metadata("llvm.loop", None)
    return after
