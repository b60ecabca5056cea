"""What an instruction needs of `vl` and `vtype`. The same record says what is known of them."""

from __future__ import annotations

from typing import final

from imugi.codegen.vector.passes.lengths import VectorLength
from imugi.isa.standard.v.model import VectorWalk
from imugi.mir.vectors import AGNOSTIC, VectorState


@final
class Setting:
    """A field that is 0 or None is free, or unknown. For agnostic lanes, either policy does."""

    def __init__(
        self, length: VectorLength | None, is_positive: bool, sew: int, ratio: int, policy: int
    ) -> None:
        self.length = length
        self.is_positive = is_positive or (length is not None and length.is_positive)  # Of `vl`.
        self.sew = sew
        self.ratio = ratio
        self.policy = policy

    def serves(self, need: Setting) -> bool:
        return (
            (need.length is None or need.length is self.length)
            and (self.is_positive or not need.is_positive)
            and (not need.sew or need.sew == self.sew)
            and (not need.ratio or need.ratio == self.ratio)
            and not self.policy & ~need.policy
        )

    def shared_with(self, other: Setting) -> Setting:
        """What holds of both. If that is all of this one, it is this one."""
        if other.serves(self):
            return self
        return Setting(
            self.length if self.length is other.length else None,
            self.is_positive and other.is_positive,
            self.sew if self.sew == other.sew else 0,
            self.ratio if self.ratio == other.ratio else 0,
            self.policy | other.policy,
        )

    def joined_with(self, other: Setting, elen: int) -> Setting | None:
        """The least that serves both, if anything does."""
        length = self.length or other.length
        sew = self.sew or other.sew
        ratio = self.ratio or other.ratio
        is_positive = self.is_positive or other.is_positive
        if length is not None and is_positive and not length.is_positive:
            return None
        made = Setting(length, is_positive, sew, ratio, self.policy & other.policy)
        is_real = not (sew and ratio) or is_type(sew, ratio, elen)
        return made if is_real and made.serves(other) else None


def is_type(sew: int, ratio: int, elen: int) -> bool:
    """Is there such a `vtype`?"""
    return ratio <= elen and sew <= 8 * ratio


def nothing_known() -> Setting:
    return Setting(None, False, 0, 0, AGNOSTIC)


def need_of(state: VectorState, length: VectorLength | None) -> Setting:
    opcode = state.opcode
    sew = state.sew if opcode.reads_width else 0
    if opcode.walk is VectorWalk.FROM_SCALAR and length is not None and length.is_positive:
        return Setting(None, True, sew, 0, state.policy)
    return Setting(length, False, sew, 0 if length is None else state.ratio, state.policy)
