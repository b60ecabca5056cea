"""Ordinary float code that is inlined into a `strictfp` function becomes constrained.

There the rounding mode may change, and only constrained operations keep their place among the calls
that change it.
"""

from __future__ import annotations

from typing import Final

from imugi.ir.builder import Builder
from imugi.ir.instruction import Instruction
from imugi.ir.metadata import MDString, MetadataOperand
from imugi.ir.opcodes import PREDICATE_NAMES, Flag, Op, Pred
from imugi.ir.value import Value

_ROUNDS: Final = frozenset(
    """fadd fsub fmul fdiv frem fma fmuladd fptrunc sitofp uitofp sqrt pow powi ldexp sin cos tan
    asin acos atan atan2 sinh cosh tanh exp exp2 log log10 log2 rint nearbyint lrint llrint
    """.split()
)
_IGNORES_THE_MODE: Final = frozenset(
    """fcmp fptosi fptoui fpext maxnum minnum maximum minimum ceil floor round roundeven trunc
    lround llround""".split()
)


def constrain(inlined: list[Instruction]) -> None:
    for instruction in inlined:
        if instruction.parent is None:
            continue
        name = instruction.intrinsic if instruction.is_call else instruction.opcode_name
        if instruction.opcode != Op.TRUNC and (name in _ROUNDS or name in _IGNORES_THE_MODE):
            if name != "fcmp" or instruction.predicate not in (Pred.FALSE, Pred.TRUE):
                instruction = _replace(instruction, name)
        if instruction.is_call:
            attributes = instruction.attributes
            instruction.attributes = attributes.with_function(
                attributes.function.adding("strictfp")
            )


def _replace(old: Instruction, name: str) -> Instruction:
    arguments: list[Value] = old.arguments if old.is_call else old.operands.copy()
    source = arguments[-1 if name == "ldexp" else 0].type
    overloads = [source] if name == "fcmp" or source is old.type else [old.type, source]
    words = [PREDICATE_NAMES[old.predicate]] if name == "fcmp" else []
    words += ["round.tonearest"] if name in _ROUNDS else []
    arguments += [MetadataOperand(MDString(word)) for word in [*words, "fpexcept.ignore"]]
    base = f"experimental.constrained.{name}"
    made = Builder(old).intrinsic(base, overloads, old.type, arguments)
    if old.type.scalar.is_float:
        made.set_flags(old.flags & Flag.FAST)
    old.replace_and_erase(made)
    return made
