"""An instruction's meaning as a formula."""

from __future__ import annotations

from math import prod
from typing import Final, final

from imugi.isa.custom import scratch_state
from imugi.isa.instructions import Declaration
from imugi.isa.operations import MACROS, expand
from imugi.matcher.formula import (
    Formula,
    applied,
    constant,
    in_order,
    looked_up,
    resized,
    used_bits,
    with_constant,
)
from imugi.rewrite.expression import NAME, NUMBER, Expression
from imugi.support.operations import OPERATIONS, Signature

MOST_SOURCES: Final = 4


class _Unsayable(Exception):
    """The meaning is more than a formula can say. The argument tells how."""


@final
class Behaviour:
    """What a custom instruction computes. `formula` is None if there is an `obstacle`.

    If it has a pair of registers, its inputs and its result are all as wide as a pair.
    """

    def __init__(self, declaration: Declaration, width: int) -> None:
        self.declaration = declaration
        self.xlen = width
        if any([each.register_class == "gpr_pair" for each in declaration.operands]):
            width *= 2
        self.width = width
        self.names = [each.name for each in declaration.inputs]
        self.sources = [at for at, each in enumerate(declaration.inputs) if each.is_register]
        self.immediates = [at for at in range(len(self.names)) if at not in self.sources]
        self.scratch = _scratch_read_by(declaration)  # If there is some, it is the last source.
        if self.scratch:
            self.sources.append(len(self.names))
            self.names.append(self.scratch)
        self.inputs = [Formula("input", width, [], at) for at in range(len(self.names))]
        self.is_pure = declaration.is_pure or bool(self.scratch)
        self.fields = [each.field for each in declaration.immediates if each.field is not None]
        self.choices = prod([(e.highest - e.lowest) // e.step + 1 for e in self.fields])
        self.formula: Formula | None = None
        self.order: list[Formula] = []
        self.obstacle = ""
        self.word_of_lanes = 0  # How many bytes of a source it takes apart into lanes.
        self.sign_bits = 1  # Leading bits of the result that are equal.
        self.result_bits = width  # Those above are zero.
        self._names = {"XLEN": constant(self.xlen, self.xlen)}
        for each, made in zip(declaration.inputs, self.inputs):
            if each.register_class == "gpr_pair":
                self._names[f"{each.name}.lo"] = resized(made, self.xlen)
                high = with_constant("lshr", made, self.xlen)
                self._names[f"{each.name}.hi"] = resized(high, self.xlen)
            else:
                self._names[each.name] = resized(made, self.xlen)
        if self.scratch:
            self._names[self.scratch] = self.inputs[-1]
        try:
            formula = self._read()
        except _Unsayable as error:
            self.obstacle = str(error)
        else:
            self.formula = formula
            self.order = in_order(formula)
            self.word_of_lanes = _word_of_lanes(self.order)
            if formula.op.startswith("sext"):
                bits = int(formula.op[4:] or formula.operands[0].width)
                self.sign_bits = max(width - bits + 1, 1)
            self.result_bits = used_bits(formula)

    def _read(self) -> Formula:
        declaration = self.declaration
        meaning = declaration.meaning
        if meaning is None:
            raise _Unsayable("has no meaning")
        if any([each.is_float for each in declaration.operands]):
            raise _Unsayable("works on floats")
        unseen = declaration.implicit_reads + declaration.implicit_writes
        if unseen and not self.scratch:
            raise _Unsayable(f"uses '{unseen[0]}', which C cannot name")
        if declaration.is_branch:
            raise _Unsayable("is a branch")
        if self.width > self.xlen and (self.width > 64 or not declaration.is_pure):
            raise _Unsayable("has a pair of registers, and is no arithmetic on 64 bits")
        halves = {e.target: e.value for e in meaning.statements if e.guard is None}
        is_pair = len(meaning.statements) == 2 and sorted(halves) == ["pd.hi", "pd.lo"]
        has_more = len(meaning.statements) > 1 or "." in meaning.statements[0].target
        if (has_more and not is_pair) or len(declaration.defs) + declaration.writes_memory != 1:
            raise _Unsayable("has several results")
        has_effects = declaration.has_side_effects and not self.scratch
        if has_effects or not (declaration.uses and len(self.sources) <= MOST_SOURCES):
            raise _Unsayable("is no function of its registers")
        for name, tree in meaning.locals:
            self._names[name] = self._of(expand(tree, MACROS))
        statement = meaning.statements[0]
        formula = self._of(expand(statement.value, MACROS))
        if statement.guard is not None:
            if not self.is_pure:
                raise _Unsayable("reaches memory only at times")
            guard = with_constant("ne", self._of(expand(statement.guard, MACROS)), 0)
            formula = applied("select", [guard, formula, self._names[statement.target]])
        if is_pair:
            low, high = [self._of(expand(halves[each], MACROS)) for each in ("pd.lo", "pd.hi")]
            above = with_constant("shl", resized(high, self.width), self.xlen)
            formula = applied("or", [resized(low, self.width), above])
        elif self.width > self.xlen:
            formula = resized(formula, self.width)
        parts = in_order(formula)
        if len([each for each in parts if each.op in ("load", "store")]) != (not self.is_pure):
            raise _Unsayable("reaches memory more than once")
        if any([each not in parts for each in self.inputs]):
            raise _Unsayable("has an operand that it does not use")
        return formula

    def _of(self, tree: Expression) -> Formula:
        name = tree.operation
        width = self.xlen
        if name == NUMBER:
            return constant(tree.number, width)
        if name == NAME:
            if tree.name not in self._names:
                raise _Unsayable(f"uses '{tree.name}', which C cannot name")
            return self._names[tree.name]
        if name == "lookup":
            assert self.declaration.meaning is not None
            entries = self.declaration.meaning.tables[tree.operands[0].name]
            index = with_constant("urem", self._of(tree.operands[1]), len(entries))
            return looked_up(entries, index, width)
        operands = [self._of(each) for each in tree.operands]
        size = name.removeprefix("load").removeprefix("store").removesuffix("s")
        if size.isdigit() and int(size) <= width:
            if name.startswith("load"):
                return resized(Formula("load", int(size), operands), width, name.endswith("s"))
            return Formula("store", int(size), [operands[0], resized(operands[1], int(size))])
        if name == "clmul" or name == "clmulh":
            return _carryless(operands[0], operands[1], name == "clmulh")
        if self.width > width and name in ("mul", "mulhs", "mulhu"):
            return self._half_of_product(name, operands)
        name = name.replace(".", "_")
        if name not in OPERATIONS or OPERATIONS[name].signature == Signature.RESIZE:
            raise _Unsayable(f"uses '{tree.operation}'")
        if name == "select":
            test = operands[0]
            is_bit = test.op == "zext" and test.operands[0].width == 1
            operands[0] = test.operands[0] if is_bit else with_constant("ne", test, 0)
        return resized(applied(name, operands), width)

    def _half_of_product(self, name: str, operands: list[Formula]) -> Formula:
        """Both are cut from the wide product that C has, so no proof need look into it."""
        assert self.declaration.meaning is not None
        is_signed = name != "mulhu" and "mulhs" in self.declaration.meaning.operations
        whole = applied("mul", [resized(each, self.width, is_signed) for each in operands])
        half = whole if name == "mul" else with_constant("lshr", whole, self.xlen)
        return resized(half, self.xlen)


def _scratch_read_by(declaration: Declaration) -> str:
    """If to read one register of it is all that keeps the instruction from being pure."""
    meaning = declaration.meaning
    reads = declaration.implicit_reads
    if meaning is None or len(reads) != 1 or reads[0] not in scratch_state():
        return ""
    if declaration.implicit_writes or declaration.reads_memory or declaration.writes_memory:
        return ""
    has_pair = any([each.register_class == "gpr_pair" for each in declaration.operands])
    return "" if has_pair or "nothing" in meaning.operations else reads[0]


def scratch_set_by(declaration: Declaration) -> str:
    """If all that it does is to copy its one operand there."""
    meaning = declaration.meaning
    if meaning is None or len(meaning.statements) != 1 or len(declaration.operands) != 1:
        return ""
    only, source = meaning.statements[0], declaration.operands[0]
    is_copy = only.guard is None and only.value.name == source.name
    is_plain = is_copy and source.register_class == "gpr" and not declaration.defs
    return only.target if is_plain and only.target in scratch_state() else ""


def scratch_saved_by(declaration: Declaration) -> str:
    """If all that it does is to copy that to its one operand."""
    meaning = declaration.meaning
    if meaning is None or len(meaning.statements) != 1 or len(declaration.operands) != 1:
        return ""
    only, target = meaning.statements[0], declaration.operands[0]
    is_copy = only.guard is None and only.target == target.name and target.register_class == "gpr"
    return only.value.name if is_copy and only.value.name in scratch_state() else ""


def _carryless(left: Formula, right: Formula, is_high: bool) -> Formula:
    width = left.width
    total = zero = constant(0, width)
    for at in range(width):
        row = with_constant("lshr", left, width - at) if is_high else with_constant("shl", left, at)
        is_set = resized(with_constant("lshr", right, at), 1)
        total = applied("xor", [total, applied("select", [is_set, row, zero])])
    return total


def _word_of_lanes(parts: list[Formula]) -> int:
    reach = 0
    for each in parts:
        if each.op == "bswap" or each.op == "ctpop":
            reach = max(reach, each.width - 8)
        elif each.op in ("lshr", "ashr", "and") and each.operands[1].op == "number":
            number = each.operands[1].number
            if each.op == "and" and number >> 16 and number.bit_length() % 8 in (0, 7):
                reach = max(reach, 16 if number >> 32 == 0 else 32)
            elif each.op != "and" and number % 8 == 0 and each.operands[0].op == "input":
                reach = max(reach, number)
    return 0 if reach < 16 else 4 if reach < 32 else 8
