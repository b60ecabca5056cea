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
    TLSDESC_CALL: Final = 65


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
    "tlsdesc_hi": {U_IMMEDIATE: 62},
    "tlsdesc_load_lo": {I_IMMEDIATE: 63},
    "tlsdesc_add_lo": {I_IMMEDIATE: 64},
}
DATA_OPERATORS: Final = {"gotpcrel": 41, "pltpcrel": 59}
FOR_THREAD_LOCALS: Final = (8, 9, 21, 22, 29, 30, 31, 32, 62)
NEVER_RELAXED: Final = (21, 22, 63, 64, 65)
# For `.reloc`, in order. A dash is a gap.
_NAMES: Final = (
    "NONE 32 64 RELATIVE COPY JUMP_SLOT TLS_DTPMOD32 TLS_DTPMOD64 TLS_DTPREL32 TLS_DTPREL64 "
    "TLS_TPREL32 TLS_TPREL64 TLSDESC - - - BRANCH JAL CALL CALL_PLT GOT_HI20 TLS_GOT_HI20 "
    "TLS_GD_HI20 PCREL_HI20 PCREL_LO12_I PCREL_LO12_S HI20 LO12_I LO12_S TPREL_HI20 TPREL_LO12_I "
    "TPREL_LO12_S TPREL_ADD ADD8 ADD16 ADD32 ADD64 SUB8 SUB16 SUB32 SUB64 GOT32_PCREL - ALIGN "
    "RVC_BRANCH RVC_JUMP - - - - - RELAX SUB6 SET6 SET8 SET16 SET32 32_PCREL IRELATIVE PLT32 "
    "SET_ULEB128 SUB_ULEB128 TLSDESC_HI20 TLSDESC_LOAD_LO12 TLSDESC_ADD_LO12 TLSDESC_CALL"
)


def relocation_names() -> dict[int, str]:
    names = {at: f"R_RISCV_{name}" for at, name in enumerate(_NAMES.split()) if name != "-"}
    return names | {191: "R_RISCV_VENDOR"} | {at: f"R_RISCV_CUSTOM{at}" for at in range(192, 256)}
