"""Reads what `VectorState.text` spells."""

from __future__ import annotations

from typing import Final

from imugi.isa.standard.v.model import ELEMENT_WIDTHS
from imugi.mir.text.tokens import MirLine
from imugi.mir.vectors import (
    AS_SET,
    GROUP_WORDS,
    IN_REGISTER,
    LONGEST_IMMEDIATE,
    MASK_AGNOSTIC,
    TAIL_AGNOSTIC,
    VLMAX,
    VectorOpcode,
    VectorState,
    vector_opcode,
)

_WIDTHS: Final = {f"e{each}": each for each in ELEMENT_WIDTHS}
_GROUPS: Final = {word: eighths for eighths, word in GROUP_WORDS.items()}
_LENGTHS: Final = {
    **{"max": VLMAX, "last": IN_REGISTER},
    **{str(each): each for each in range(LONGEST_IMMEDIATE + 1)},
}


def find_vector_opcode(mnemonic: str) -> VectorOpcode | None:
    try:
        return vector_opcode(mnemonic)
    except KeyError:
        return None


def read_vector_state(line: MirLine, opcode: VectorOpcode) -> VectorState:
    line.expect("{")
    state = VectorState(opcode, _one_of(line, _WIDTHS), _one_of(line, _GROUPS), AS_SET)
    state.policy = _one_of(line, {"ta": TAIL_AGNOSTIC, "tu": 0})
    state.policy |= _one_of(line, {"ma": MASK_AGNOSTIC, "mu": 0})
    if line.accept("vl"):
        state.length = _one_of(line, _LENGTHS)
    state.has_passthru = line.accept("passthru")
    state.is_masked = line.accept("masked")
    if line.accept("rounding"):
        state.rounding = line.integer()
    state.is_set = line.accept("set")
    line.expect("}")
    return state


def _one_of(line: MirLine, choices: dict[str, int]) -> int:
    if line.peek() not in choices:
        raise line.error(f"expected one of {', '.join(choices)}")
    return choices[line.take("")]
