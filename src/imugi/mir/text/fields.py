"""The fields that a file stores, and how. The writer and the reader both go by these tables.

A new field of a machine IR class needs a row here, or a place in `OTHERWISE`; a test sees to that.
A field that still has the value that it started with is not written.
"""

from __future__ import annotations

from typing import Final, final


@final
class Codec:
    """How a value is spelt: as one of the scalars below, or as a list, tuple or dict of `parts`."""

    def __init__(self, kind: str, *parts: Codec) -> None:
        self.kind = kind
        self.parts = list(parts)


INTEGER: Final = Codec("integer")
REAL: Final = Codec("real")
TRUTH: Final = Codec("truth")
STRING: Final = Codec("string")
BYTES: Final = Codec("bytes")
STORAGE: Final = Codec("storage")
REGISTER: Final = Codec("register")
SYMBOL: Final = Codec("symbol")
SLOT: Final = Codec("slot")  # A reference to one.
BLOCK: Final = Codec("block")
FORMER_BLOCK: Final = Codec("former block")  # One that layout may have dropped.
LOOP: Final = Codec("loop")
# The IR's own objects go by an instruction that is or has one.
IR_INSTRUCTION: Final = Codec("instruction")
LOCATION: Final = Codec("location")
TYPE_TAG: Final = Codec("type tag")
GLOBAL: Final = Codec("global")
VECTOR_STATE: Final = Codec("vector state")
# Records, each with its table in `FIELDS`.
SLOT_RECORD: Final = Codec("Slot")
MEMORY_RECORD: Final = Codec("MemoryOperand")
ASSEMBLY_RECORD: Final = Codec("Assembly")


def list_of(item: Codec) -> Codec:
    return Codec("list", item)


def tuple_of(*items: Codec) -> Codec:
    return Codec("tuple", *items)


def dict_of(key: Codec, value: Codec) -> Codec:
    return Codec("dict", key, value)


FIELDS: Final[dict[str, dict[str, Codec]]] = {
    "MachineFunction": {
        "slots": list_of(SLOT_RECORD),
        "outgoing": SLOT_RECORD,
        "guard": SLOT,
        "variables": dict_of(IR_INSTRUCTION, SLOT),
        "has_points": TRUTH,
        "variable_parts": list_of(tuple_of(INTEGER, INTEGER, INTEGER)),
        "terms": list_of(tuple_of(STRING, INTEGER, list_of(INTEGER))),
        "assignments": list_of(tuple_of(INTEGER, INTEGER, INTEGER)),
        "varargs_size": INTEGER,
        "has_frame_pointer": TRUTH,
        "has_dynamic_stack": TRUTH,
        "has_vectors": TRUTH,
        "has_vector_settings": TRUTH,
        "has_addresses": TRUTH,
        "reuses_stack": TRUTH,
        "returns_twice": TRUTH,
        "frame_size": INTEGER,
        "scalable_size": INTEGER,
        "scalable_depth": INTEGER,
        "vector_duty": INTEGER,
        "unwind_states": dict_of(TRUTH, list_of(STRING)),
        "saved": list_of(tuple_of(REGISTER, INTEGER)),
        "constants": dict_of(BYTES, SYMBOL),
        "jump_tables": list_of(tuple_of(SYMBOL, list_of(BLOCK))),
        "distance_size": INTEGER,
        "lost_labels": list_of(STRING),
        "caught_types": list_of(GLOBAL),
        "invokes": dict_of(FORMER_BLOCK, tuple_of(STRING, STRING)),
        "block_limit": INTEGER,
        "label_count": INTEGER,
    },
    "MachineBlock": {
        "frequency": REAL,
        "loop": LOOP,
        "succs": list_of(BLOCK),
        "preds": list_of(FORMER_BLOCK),
        "first_flow": REAL,
        "second_flow": REAL,
        "name": STRING,
        "address_label": STRING,
        "landing_pad": IR_INSTRUCTION,
        "has_side_exits": TRUTH,
        "holds": list_of(tuple_of(INTEGER, INTEGER)),
        "has_copies": TRUTH,
        "starts_in_frame": TRUTH,
        "ends_in_frame": TRUTH,
    },
    "MachineInstruction": {
        "assembly": ASSEMBLY_RECORD,
        "vector": VECTOR_STATE,
        "ties": list_of(INTEGER),
        "early_defs": list_of(INTEGER),
        "memory": MEMORY_RECORD,
        "is_volatile": TRUTH,
        "is_local": TRUTH,
        "is_counted": TRUTH,
        "is_framing": TRUTH,
        "location": LOCATION,
        "point": INTEGER,
        "holds": list_of(tuple_of(INTEGER, INTEGER)),
    },
    "Slot": {
        "size": INTEGER,
        "alignment": INTEGER,
        "offset": INTEGER,
        "is_fixed": TRUTH,
        "is_spill": TRUTH,
        "is_scalable": TRUTH,
    },
    "MemoryOperand": {
        "size": INTEGER,
        "is_invariant": TRUTH,
        "nontemporal": INTEGER,
        "storage": STORAGE,
        "object": STRING,
        "base": STRING,
        "offset": INTEGER,
        "type_tag": TYPE_TAG,
    },
    "Assembly": {
        "pieces": list_of(STRING),
        "operands": list_of(tuple_of(STRING, INTEGER)),
        "is_users": TRUTH,
    },
}

# Fields that have a syntax of their own, follow from the rest, or do not outlive a stage.
OTHERWISE: Final = {
    "MachineFunction": "source target name index form blocks classes address_names",
    "MachineBlock": "id instructions phis scope_start scope_end",
    "MachineInstruction": (
        "declaration defs uses immediate later_immediates symbol slot directive block"
    ),
    "Slot": "index name",
    "MemoryOperand": "access",
    "Assembly": "",
}

STORAGE_NAMES: Final = ["unknown", "argument", "global", "local", "spill"]
