"""What a vector instruction takes of a core, for the scheduler."""

from __future__ import annotations

from typing import Final

from imugi.cores.model import Core
from imugi.isa.standard.v.timing import cycles_by_element, cycles_by_group
from imugi.mir.vectors import VectorState

_USUAL_VLEN: Final = 256  # If the target promises less.


def vector_cycles(state: VectorState, core: Core, least_vlen: int) -> int:
    """For how long it keeps the vector unit. A length that is not known is taken to be VLMAX."""
    row = state.opcode.row
    vlen = max(least_vlen, _USUAL_VLEN)
    lanes = state.length if state.length > 0 else vlen // state.ratio
    by_group = cycles_by_group(row, core.vector, vlen, state.sew, state.lmul)
    return by_group or lanes * cycles_by_element(row, core.vector)
