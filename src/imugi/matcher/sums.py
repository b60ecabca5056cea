"""Sums whose terms a match may take in any order.

In `h + (x & y) + k + ((x ^ y) >> 1)`, no value is the average of x and y, though two of the terms
add up to it. So each long sum is split into its terms, and those that depend on the same few
leaves are tried together: alone, and added to the rest, for an instruction that accumulates. The
same goes for `xor`, `or` and `and`.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.fold.integer_operations import IDENTITIES
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.matcher.cones import Cones, Leaves
from imugi.matcher.formula import Formula

_MOST_TERMS: Final = 300
_NEIGHBOURS: Final = 3  # How far apart two terms may be whose cuts are joined.


@final
class SumTerm:
    """An operand of one of the sum's instructions."""

    def __init__(self, user: Instruction, index: int, formula: Formula) -> None:
        self.user = user
        self.index = index
        self.formula = formula


def _is_inner(instruction: Instruction, user: Instruction) -> bool:
    is_same = instruction.opcode == user.opcode and instruction.block is user.block
    return is_same and instruction.use_count == 1


def steps_of_sum(root: Instruction) -> list[Instruction]:
    """The instructions of the sum that ends here, in order; none if no long one does."""
    if root.opcode not in IDENTITIES or root.opcode == Op.MUL:
        return []
    if root.use_count == 1 and _is_inner(root, root.users_view()[0]):
        return []
    steps = [root]
    for step in steps:
        for each in step.operands:
            if isinstance(each, Instruction) and _is_inner(each, root) and len(steps) < _MOST_TERMS:
                steps.append(each)
    root.block.ensure_ordered()
    return sorted(steps, key=_position) if len(steps) > 1 else []


def _position(instruction: Instruction) -> int:
    return instruction.order


def related_terms(steps: list[Instruction], cones: Cones) -> list[tuple[Leaves, list[SumTerm]]]:
    """Sets of terms, each with a cut that they share."""
    inner = set(steps)
    terms = [
        SumTerm(step, index, cones.formulas.of(each))
        for step in steps
        for index, each in enumerate(step.operands)
        if each not in inner
    ]
    cuts = [cones.offered(each.formula) for each in terms]
    holders: dict[Leaves, list[int]] = {}
    for at, own in enumerate(cuts):
        for leaves in own:
            holders.setdefault(leaves, []).append(at)
    tried = dict.fromkeys(holders)
    for at in range(len(terms)):
        for other in cuts[at + 1 : at + 1 + _NEIGHBOURS]:
            tried.update(dict.fromkeys(cones.merged([cuts[at], other])[:4]))
            if cuts[at] and other:  # Their deepest cuts.
                tried.update(dict.fromkeys(cones.merged([cuts[at][-1:], other[-1:]])))
    found: list[tuple[Leaves, list[SumTerm]]] = []
    for leaves in tried:
        members: set[int] = set()
        for choice in range(1, 1 << len(leaves)):
            subset = tuple([each for at, each in enumerate(leaves) if choice >> at & 1])
            members.update(holders.get(subset, []))
        group = [terms[at] for at in sorted(members)]
        bare = cones.cut(leaves).leaves
        computed = [each for each in group if each.formula not in bare]
        with_constants = [terms[at] for at in sorted([*members, *holders.get((), [])])]
        for each in {len(own): own for own in (with_constants, computed, group)}.values():
            if computed and 1 < len(each) < len(terms):
                found.append((leaves, each))
    return found
