"""Which branches an answer needs.

A first run notes each branch that narrows something on the way. That is too many: `a < b` bounds
`b - a`, yet the top bit of `(b - a) / 2` is zero without it. So the question is asked again with
each branch withheld in turn, and one that is not missed is left out for good.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.formats.text.names import LocalNames
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value

_MAX_TRIALS: Final = 32


@final
class Reason:
    """`branch` narrowed what is known of `value`.

    For a `br` or a `switch`, `target` is where the edge leads. For an `assume` or a `select` it is
    None. `outcome` is the truth of the condition there; a switch has none.
    """

    def __init__(
        self, value: Value, branch: Instruction, target: Block | None, outcome: bool | None
    ) -> None:
        self.value = value
        self.branch = branch
        self.target = target
        self.outcome = outcome

    @property
    def condition(self) -> Value:
        return self.branch.operands[0]

    def describe(self, names: LocalNames) -> str:
        """As in `%small is true on the edge %entry -> %then`."""
        condition = names.of(self.condition)
        source = names.of(self.branch.block)
        truth = f"{condition} is {'true' if self.outcome else 'false'}"
        if self.branch.opcode == Op.SELECT:
            return f"{truth} in this arm of {names.of(self.branch)}"
        if self.target is None:
            return f"{condition} is assumed in {source}"
        edge = f"the edge {source} -> {names.of(self.target)}"
        return (
            f"the switch on {condition} takes {edge}"
            if self.outcome is None
            else f"{truth} on {edge}"
        )

    def __repr__(self) -> str:
        return self.describe(LocalNames(self.branch.function))


@final
class Ledger:
    """Notes the branches that one run uses. With `allowed`, the run may use no others."""

    def __init__(self, allowed: set[Instruction] | None = None) -> None:
        self.reasons: dict[tuple[Instruction, Block | None, bool | None], Reason] = {}
        self._allowed = allowed

    def allows(self, branch: Instruction) -> bool:
        return self._allowed is None or branch in self._allowed

    def note(self, reason: Reason) -> None:
        self.reasons.setdefault((reason.branch, reason.target, reason.outcome), reason)

    def use(self, reason: Reason) -> Reason | None:
        """Notes the reason and gives it back, if it is allowed."""
        if not self.allows(reason.branch):
            return None
        self.note(reason)
        return reason


def needed_reasons(ask: Callable[[Ledger], object]) -> list[Reason]:
    """`ask` answers a question afresh, under a ledger. Its answers are compared with `==`."""
    ledger = Ledger()
    answer = ask(ledger)
    branches = list({reason.branch: None for reason in ledger.reasons.values()})
    needed = set(branches)
    for branch in branches[:_MAX_TRIALS]:
        trial = Ledger(needed - {branch})
        if ask(trial) == answer:
            needed.remove(branch)
            ledger = trial
    return list(ledger.reasons.values())
