"""All that the middle end knows of the machine. No pass asks about the target in any other way.

`opt` has only the function's attributes to go by. `llc` knows the target itself, and tells the
passes that it runs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.cores.choose import core_named, find_core
from imugi.cores.model import Core
from imugi.ir.attributes import AttributeSet
from imugi.ir.function import Function
from imugi.support.context import PerContext

if TYPE_CHECKING:
    from imugi.ir.vector_limits import VectorLimits

OFFSET_BITS: Final = 12  # Of the signed constant that a load or a store adds to its register.
_TEMPORARIES: Final = 5  # Registers that a loop's body needs for what does not outlive a trip.


@final
class MachineCosts:
    """The defaults are those of RV64GC. Register counts are of integer registers."""

    def __init__(
        self,
        core: Core,
        *,
        registers: int = 27,
        saved_registers: int = 12,
        argument_registers: int = 8,
        widest_float: int = 64,
        vectors: VectorLimits | None = None,
        counts_bits: bool = False,
    ) -> None:
        self.core = core
        self.registers = registers  # That the allocator hands out.
        self.saved_registers = saved_registers  # Those of them that survive a call.
        self.argument_registers = argument_registers
        self.widest_float = widest_float  # That has instructions; 0 if none has.
        self.vectors = vectors  # None if the machine has none.
        self.counts_bits = counts_bits  # Ones and leading zeros, in one instruction.

    @staticmethod
    def of(function: Function) -> MachineCosts:
        attributes = function.attributes.function
        known = _BY_ATTRIBUTES.current
        found = known.get(attributes)
        if found is None:
            found = known[attributes] = _from_attributes(function)
        return found

    def loop_registers(self, has_calls: bool) -> int:
        """How many values can stay in registers throughout a loop."""
        if has_calls:
            return self.saved_registers - 1
        return self.registers - min(_TEMPORARIES, self.registers // 3)


_BY_ATTRIBUTES: Final[PerContext[dict[AttributeSet, MachineCosts]]] = PerContext(
    dict, is_cache=True
)


def core_for(function: Function, tune: str = "", cpu: str = "") -> Core:
    """The core that `-mtune`, `-mcpu` or else the function's attributes name."""
    attributes = function.attributes.function
    name = cpu or attributes.string("tune-cpu") or attributes.string("target-cpu")
    # Another machine's IR names processors that we do not know, and gets the generic core.
    return (core_named(name) if name and not tune else None) or find_core(tune)


def _from_attributes(function: Function) -> MachineCosts:
    attributes = function.attributes.function
    features = (attributes.string("target-features") or "+d").split(",")
    is_embedded = "+e" in features
    return MachineCosts(
        core_for(function),
        registers=11 if is_embedded else 27,
        saved_registers=2 if is_embedded else 12,
        argument_registers=6 if is_embedded else 8,
        widest_float=64 if "+d" in features else 32 if "+f" in features else 0,
        vectors=_vector_limits(function, features),
        counts_bits="+zbb" in features or "+b" in features,
    )


def _vector_limits(function: Function, features: list[str]) -> VectorLimits | None:
    if not any([each == "+v" or each.startswith("+zve") for each in features]):
        return None
    from imugi.cores.extensions import apply_features
    from imugi.ir.vector_limits import VectorLimits, stated_lengths

    # Clang spells out what an extension implies, but IR from elsewhere need not.
    names = apply_features([each for each in features if each.startswith("+")])
    least, greatest = stated_lengths(function)
    return VectorLimits(names, least, greatest)
