"""Recognises, by their meanings, the instructions that are selected on machine IR.

A pattern covers a tree of values. These do the work of two instructions that no value joins, or
change how a loop runs, so `codegen/fusion/` finds their uses once the others have been selected.

| Kind            | Its meaning is like                                                  |
|-----------------|----------------------------------------------------------------------|
| `UPDATE`        | `rd = load32(rs1); rs1 = rs1 + imm`, or with the new `rs1` as address |
| `COMPARE`       | `branch(slt(rs1, imm))`                                              |
| `COUNT`         | `rs1 = rs1 - 1; branch(rs1 != 1)`                                    |

Sums are compared as multiples of their terms, so `rs1 - 1 != 0` is the same test as `rs1 != 1`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.isa.operations import SPELLINGS, expand
from imugi.rewrite.expression import NAME, NUMBER, Expression, literal, named

if TYPE_CHECKING:
    from imugi.isa.instructions import Declaration

_COMPARISONS: Final = ("eq", "ne", "slt", "sge", "ult", "uge")


class IdiomKind:
    UPDATE: Final = 0
    COMPARE: Final = 1
    COUNT: Final = 2


@final
class Idiom:
    """`register` is the operand that it updates or tests."""

    def __init__(self, kind: int, register: str) -> None:
        self.kind = kind
        self.register = register
        self.operation = ""  # The access or the comparison.
        self.data = ""  # The operand that is loaded or stored.
        self.step = literal(0)  # What is added: a register, or a formula of the immediates.
        self.is_first = False  # The update comes before the access; the immediate is on the left.


def terms_of(tree: Expression) -> dict[str, int]:
    """A sum, as the multiple of each term by its text. That of "" is the constant."""
    found: dict[str, int] = {}
    work = [(tree, 1)]
    while work:
        each, factor = work.pop()
        if each.operation == "add" or each.operation == "sub":
            sign = 1 if each.operation == "add" else -1
            work += [(each.operands[0], factor), (each.operands[1], factor * sign)]
        elif each.operation == "neg":
            work.append((each.operands[0], -factor))
        elif each.operation == NUMBER:
            found[""] = found.get("", 0) + factor * each.number
        else:
            found[repr(each)] = found.get(repr(each), 0) + factor
    return {term: factor for term, factor in found.items() if factor}


def access_of(target: str, tree: Expression) -> tuple[str, Expression, str] | None:
    """The operation, address and data operand of a statement that is one plain load or store."""
    name = tree.operation
    bits = name.removeprefix("sext").removeprefix("zext")
    if bits != name and tree.operands[0].operation == f"load{bits}":
        suffix = "s" if name.startswith("s") else ""
        return f"load{bits}{suffix}", tree.operands[0].operands[0], target
    if name.startswith("load"):
        return name, tree.operands[0], target
    if name.startswith("store") and tree.operands[1].operation == NAME:
        return name, tree.operands[0], tree.operands[1].name
    return None


def comparison_of(tree: Expression) -> Expression | None:
    """That of a statement which branches on one."""
    test = expand(tree.operands[0], SPELLINGS) if tree.operation == "branch" else tree
    return test if tree.operation == "branch" and test.operation in _COMPARISONS else None


def idiom_of(declaration: Declaration) -> Idiom | None:
    statements = declaration.statements
    if any([each.register_class == "gpr_pair" for each in declaration.operands]):
        return None
    if not declaration.is_branch:
        if len(statements) != 2 or declaration.operand("label") is not None:
            return None
        return _update(declaration, statements) or _update(declaration, statements[::-1])
    is_standard = declaration.encoding is not None and declaration.encoding.form == "b"
    if not is_standard or len(declaration.uses) != 1 or not statements:
        return None
    return _count(declaration) if declaration.defs else _compare(declaration)


def _update(declaration: Declaration, statements: list[tuple[str, Expression]]) -> Idiom | None:
    access = access_of(statements[0][0], statements[0][1])
    base, update = statements[1]
    if access is None or update.operation not in ("add", "sub"):
        return None
    made = Idiom(IdiomKind.UPDATE, base)
    made.operation, address, made.data = access
    left, right = update.operands
    if left.name == base:
        made.step = right if update.operation == "add" else Expression("sub", [literal(0), right])
    elif right.name == base and update.operation == "add":
        made.step = left
    else:
        return None
    made.is_first = address.name != base
    if made.is_first and terms_of(address) != terms_of(update):
        return None
    registers = [each.name for each in declaration.operands if each.is_register]
    immediates = [each.name for each in declaration.immediates]
    is_by_register = made.step.name in registers and not immediates
    roles = [base, made.data, *([made.step.name] if is_by_register else [])]
    if sorted(roles) != sorted(registers) or len(declaration.defs) != 1 + bool(statements[0][0]):
        return None
    is_formula = sorted(made.step.names()) == sorted(immediates)
    is_one_access = "load" not in repr(made.step)
    return made if (is_by_register or is_formula) and is_one_access else None


def _compare(declaration: Declaration) -> Idiom | None:
    test = comparison_of(declaration.statements[0][1])
    if test is None or len(declaration.statements) != 1 or len(declaration.immediates) != 1:
        return None
    made = Idiom(IdiomKind.COMPARE, declaration.uses[0].name)
    names = [each.name for each in test.operands]
    if sorted(names) != sorted([made.register, declaration.immediates[0].name]):
        return None
    made.operation = test.operation
    made.is_first = names[0] != made.register and test.operation not in ("eq", "ne")
    return made


def _count(declaration: Declaration) -> Idiom | None:
    made = Idiom(IdiomKind.COUNT, declaration.uses[0].name)
    by_target = dict(declaration.statements)
    if len(declaration.statements) != 2 or set(by_target) != {"", made.register}:
        return None
    test = comparison_of(by_target[""])
    if test is None or test.operation != "ne" or len(declaration.operands) != 2:
        return None
    update = by_target[made.register]
    step = terms_of(Expression("sub", [update, named(made.register)]))
    differences = [
        terms_of(Expression("sub", each)) for each in (test.operands, test.operands[::-1])
    ]
    if list(step) != [""] or terms_of(update) not in differences:
        return None
    made.step = literal(step[""])
    return made
