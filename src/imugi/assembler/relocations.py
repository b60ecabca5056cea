"""The psABI's relocations, and the operators such as `%lo` that ask for them."""

from __future__ import annotations

from typing import Final

from imugi.isa.encoding import I_IMMEDIATE, S_IMMEDIATE, U_IMMEDIATE, Field


class R:
    BRANCH: Final = 16
    JAL: Final = 17
    CALL_PLT: Final = 19
    TPREL_ADD: Final = 32
    ALIGN: Final = 43
    RVC_BRANCH: Final = 44
    RVC_JUMP: Final = 45
    RELAX: Final = 51
    SUB6: Final = 52
    SET6: Final = 53
    PCREL_32: Final = 57
    SET_ULEB128: Final = 60
    SUB_ULEB128: Final = 61


# By the size of the data.
ABSOLUTE: Final = {4: 1, 8: 2}
THREAD_OFFSET: Final = {4: 8, 8: 9}
ADD: Final = {1: 33, 2: 34, 4: 35, 8: 36}
SUBTRACT: Final = {1: 37, 2: 38, 4: 39, 8: 40}
SET: Final = {1: 54, 2: 55, 4: 56}

OPERATORS: Final[dict[str, dict[Field, int]]] = {
    "got_pcrel_hi": {U_IMMEDIATE: 20},
    "tls_ie_pcrel_hi": {U_IMMEDIATE: 21},
    "tls_gd_pcrel_hi": {U_IMMEDIATE: 22},
    "pcrel_hi": {U_IMMEDIATE: 23},
    "pcrel_lo": {I_IMMEDIATE: 24, S_IMMEDIATE: 25},
    "hi": {U_IMMEDIATE: 26},
    "lo": {I_IMMEDIATE: 27, S_IMMEDIATE: 28},
    "tprel_hi": {U_IMMEDIATE: 29},
    "tprel_lo": {I_IMMEDIATE: 30, S_IMMEDIATE: 31},
}
FOR_THREAD_LOCALS: Final = (8, 9, 21, 22, 29, 30, 31, 32)
NEVER_RELAXED: Final = (21, 22)
