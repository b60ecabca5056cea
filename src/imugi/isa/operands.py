"""An instruction's operands. The name that one has in the syntax tells its kind."""

from __future__ import annotations

from typing import Final, final

from imugi.isa.encoding import Field

ROUNDING_MODES: Final = {"rne": 0, "rtz": 1, "rdn": 2, "rup": 3, "rmm": 4, "dyn": 7}
ROUND_BY_MODE: Final = "fround.rm."  # And a precision: `fround`, with its mode as an immediate.


class OperandKind:
    """Every operand is a number. The kind says how assembly spells it: see `spelling.py`."""

    REGISTER: Final = 0
    IMMEDIATE: Final = 1
    LABEL: Final = 2  # Its distance from the instruction.
    ROUNDING: Final = 3
    CSR: Final = 4
    FENCE_SET: Final = 5
    FLOAT_CONSTANT: Final = 6  # An index into the table of `fli`.
    REGISTER_LIST: Final = 7
    STACK_ADJUSTMENT: Final = 8  # The bytes beyond those that the register list needs.


class Role:
    """Where a machine instruction keeps an operand."""

    DEFINED: Final = 0
    USED: Final = 1
    IMMEDIATE: Final = 2
    LABEL: Final = 3


_CLASSES: Final = {"r": "gpr", "f": "fpr", "p": "gpr_pair"}
# Each register operand's class, and the field that holds it.
REGISTER_OPERANDS: Final = {
    letter + place: (register_class, "r" + place)
    for letter, register_class in _CLASSES.items()
    for place in ("d", "s1", "s2", "s3")
}
# Any other name of a field is that of an immediate.
_KINDS: Final = {
    "label": OperandKind.LABEL,
    "rm": OperandKind.ROUNDING,
    "csr": OperandKind.CSR,
    "pred": OperandKind.FENCE_SET,
    "succ": OperandKind.FENCE_SET,
    "constant": OperandKind.FLOAT_CONSTANT,
    "rlist": OperandKind.REGISTER_LIST,
    "spimm": OperandKind.STACK_ADJUSTMENT,
}


@final
class Operand:
    def __init__(self, name: str, field: Field | None) -> None:
        self.name = name
        self.field = field
        self.is_register = name in REGISTER_OPERANDS
        self.kind = (
            OperandKind.REGISTER if self.is_register else _KINDS.get(name, OperandKind.IMMEDIATE)
        )
        self.register_class = REGISTER_OPERANDS[name][0] if self.is_register else ""
        self.is_float = self.register_class == "fpr"  # Its value is; Zfinx changes only the class.
        self.is_result = self.is_register and name.endswith("d")
        self.role = Role.USED
        self.is_written = False  # It may be read as well.
        self.index = 0  # In the declaration's `defs`, `uses` or `immediates`.
        self.default = 0  # If assembly may leave it out.

    def fits(self, value: int) -> bool:
        """A pair goes by its even register."""
        assert self.field is not None
        return self.field.fits(value) and not (self.register_class == "gpr_pair" and value & 1)
