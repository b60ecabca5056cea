"""The proof obligations of `analysis/fold/simplify.py`, for its identities on integers.

It looks at most two instructions deep, and only asks which values are the same and what a constant
is. So at a small width, every case can be listed: the shipped code runs on each instruction whose
operands are variables, constants, `undef`, `poison` or one operation on variables. Whatever it
gives must refine that instruction.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any, Final

import z3

from imugi.analysis.fold import simplify
from imugi.formats.text.reader import read_text
from imugi.ir.constants import ConstantInt, const_int, const_poison, const_undef
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import ICMP_PREDICATES, OPCODE_NAMES, PREDICATE_NAMES, Op
from imugi.ir.types import I1, Type, int_type
from imugi.ir.value import Value
from imugi.prove import symbolic
from imugi.prove.algebra import TERMS
from imugi.prove.obligation import Claim, Obligation
from imugi.rewrite.semantics import Outcome, apply

_BINARY: Final = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor".split()
_WIDEST: Final = 4


def _instruction(name: str, operands: list[Value], to: Type | None = None) -> Instruction:
    is_comparison = name in ICMP_PREDICATES
    opcode = Op.ICMP if is_comparison else OPCODE_NAMES.index(name)
    inst = Instruction(opcode, to or (I1 if is_comparison else operands[-1].type), [])
    inst.predicate = ICMP_PREDICATES.get(name, 0)
    inst.operands = operands
    return inst


def _constants(type: Type) -> list[Value]:
    numbers = [const_int(type, each) for each in range(1 << type.width)]
    return [*numbers, const_undef(type), const_poison(type)]


def _cases(name: str, x: Value, y: Value, flag: Value) -> Iterator[Instruction]:
    """Without those of constants alone, which are folded by the meaning that proofs use."""
    type = x.type
    if name == "trunc":
        for cast in ("zext", "sext"):
            yield _instruction(name, [_instruction(cast, [x], int_type(2 * type.width))], type)
        return
    if name == "select":
        arms = [x, y, *_constants(type), *([flag] if type is I1 else [])]
        choices: list[list[Value]] = [[flag, *_constants(I1)], arms, arms]
    else:
        inner: list[Value] = [_instruction(each, [x, y]) for each in _BINARY]
        inner += [] if type is I1 else [_instruction(c, [flag], type) for c in ("zext", "sext")]
        choices = [[x, y, *_constants(type), *inner]] * 2
    for operands in product(*choices):
        if not all(each.is_constant for each in operands):
            yield _instruction(name, list(operands))


def _outcome(value: Value, undefs: list[Any]) -> Outcome:
    """Each undef takes the next of `undefs` for its word."""
    width = value.type.width
    if isinstance(value, ConstantInt):
        return Outcome(TERMS.number(value.unsigned, width))
    if value.opcode == Op.UNDEF:
        return Outcome(undefs.pop(0))
    if value.opcode == Op.POISON:
        return Outcome(TERMS.number(0, width), True)
    if not isinstance(value, Instruction):
        return Outcome(z3.BitVec(value.name, width), z3.Bool(f"{value.name} is poison"))
    is_comparison = value.opcode == Op.ICMP
    name = PREDICATE_NAMES[value.predicate] if is_comparison else OPCODE_NAMES[value.opcode]
    operands = [_outcome(each, undefs) for each in value.operands]
    return apply(TERMS, name, [], operands, value.operands[-1].type.width, width)


def _refines(result: Value, inst: Instruction) -> Any:
    """An undef in the result may be anything. For one in `inst`, some choice must do."""
    after = _outcome(result, [z3.BitVec("undef", result.type.width)])
    widths = [each.type.width for each in inst.operands if each.opcode == Op.UNDEF]
    ways = []
    for choice in product(*[range(1 << width) for width in widths]):
        before = _outcome(inst, list(map(TERMS.number, choice, widths)))
        is_same = z3.And(z3.Not(after.poison), after.word == before.word)
        ways.append(z3.Or(before.undefined, before.poison, is_same))
    return z3.Or(ways)


def _claims(name: str, width: int) -> list[Claim]:
    if width > _WIDEST:
        return []
    text = f"define void @f(i{width} %x, i{width} %y, i1 %flag) {{ ret void }}"
    module = read_text(text.encode(), "<identity>")
    arguments = module.definitions[0].arguments
    cases = {}
    for inst in _cases(name, *arguments):
        result = simplify.simplify_with(inst, inst.operands, module.layout)
        if result is not None:
            cases[f"{_text(inst)} is {_text(result)}"] = _refines(result, inst)
    shown = {each.name: z3.BitVec(each.name, each.type.width) for each in arguments}
    return [Claim(z3.And(*cases.values()), shown, parts=cases)]


def _text(value: Value) -> str:
    if isinstance(value, Instruction):
        return f"{OPCODE_NAMES[value.opcode]}({', '.join(map(_text, value.operands))})"
    if isinstance(value, ConstantInt):
        return str(value.signed)
    return value.name if not value.is_constant else OPCODE_NAMES[value.opcode]


def identity_obligations() -> list[Obligation]:
    source = symbolic.source_of("imugi.analysis.fold.simplify")
    return [
        Obligation(f"identities of {name}", None, partial(_claims, name), source=source)
        for name in [*_BINARY, *ICMP_PREDICATES, "select", "trunc"]
    ]
