"""What an instruction does: its `does`, parsed, typed, and with its effects worked out.

A meaning is statements, between semicolons or on lines of their own:

    old = load32s(rs1); if old == sext32(rd): store32(rs1, rs2); rd = old

A name that is assigned and is not an operand or state, as `old` here, is a local. Locals are
computed first, in order. All the other statements then read the old values and take effect
together, so their order does not matter. A lone expression goes to the result, `rd` or `fd`.

| A name                  | Is                                                             |
|-------------------------|----------------------------------------------------------------|
| An operand              | What the register holds, or the number in the field            |
| `ps1.lo`, `ps1.hi`      | The registers of a pair. The pair x0 is zero in both           |
| `x1` to `x31`           | That register, though no operand names it                      |
| `pc`, `next_pc`         | This instruction's address, and the next's. To set `pc` jumps  |
| `XLEN`                  | The width of a register, and so of every integer here          |
| State, such as `ssp`    | A register of its own, which the declaration lists             |

`signatures.py` lists the operations, and `notation.py` the shorthands.
"""

from __future__ import annotations

from typing import Final, final

from imugi.isa.notation import has_shorthands, written_out
from imugi.isa.operands import Operand
from imugi.isa.operations import SPELLINGS, operation_of, substitute
from imugi.isa.signatures import INTEGER, operation_type
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.support.errors import InputError

_SOME_FLOAT: Final = "float"  # A float operand's type, until an operation tells which.
_MOST_SELECTED: Final = 400  # Operations in a pattern, once its locals are written out.


@final
class MeaningStatement:
    """`target` is "" if `value` is an effect, such as a store. It acts unless `guard` is 0."""

    def __init__(self, target: str, value: Expression, guard: Expression | None) -> None:
        self.target = target
        self.value = value
        self.guard = guard


@final
class InstructionMeaning:
    def __init__(
        self, text: str, operands: list[Operand], tables: dict[str, list[int]], state: list[str]
    ) -> None:
        self.tables = tables
        self.state = state
        self.locals: list[tuple[str, Expression]] = []
        self.statements: list[MeaningStatement] = []
        self.types = {"XLEN": INTEGER}  # Of each operand, and of each other name that it has.
        self.operations: list[str] = []
        # Operands and state by name; also "memory", "pc", "csrs", "frm", "fflags" and so on.
        self.reads: list[str] = []
        self.writes: list[str] = []
        self._result = ""
        self._pairs: list[str] = []
        for each in operands:
            if each.register_class == "gpr_pair":
                self.types[f"{each.name}.lo"] = self.types[f"{each.name}.hi"] = INTEGER
                self._pairs.append(each.name)
                continue
            self.types[each.name] = _SOME_FLOAT if each.is_float else INTEGER
            if each.is_result:
                self._result = each.name
        for line in text.replace("\n", ";").split(";"):
            if line.strip():
                self._read_statement(line.strip())
        if not self.statements:
            raise InputError("its meaning does nothing: no statement sets an operand")

    def _parse(self, text: str) -> Expression:
        tree = parse_expression(text.strip())
        return written_out(tree, self.tables) if has_shorthands(text) else tree

    def _read_statement(self, text: str) -> None:
        guard: Expression | None = None
        if text.startswith("if "):
            condition, text = _split_at_colon(text[3:])
            guard = self._parse(condition)
            self._check(guard, INTEGER)
        target, equals, rest = text.partition("=")
        target = target.strip()
        if not (equals and target.replace(".", "_").isidentifier() and not rest.startswith("=")):
            target = ""
            rest = text
        value = self._parse(rest)
        type = self._check(value, "")
        if not type:
            if target:
                raise InputError(f"'{value.operation}' gives no value to put in '{target}'")
            self.statements.append(MeaningStatement("", value, guard))
            return
        target = target or self._result
        if not target:
            raise InputError("its syntax has no 'rd' to take the result")
        if self._is_local(target) or target in self.tables or target in ("XLEN", "next_pc"):
            raise InputError(f"its meaning cannot set '{target}', which has a value already")
        if target in self.types or self._is_implicit(target):
            self._note(self.writes, target)
            self._unify(target, type)
            self.statements.append(MeaningStatement(target, value, guard))
        elif guard is not None or Operand(target.partition(".")[0], None).is_register:
            raise InputError(f"its meaning names '{target}', which its syntax does not have")
        else:
            self.types[target] = type
            self.locals.append((target, value))

    def _is_local(self, name: str) -> bool:
        return any(name == each for each, _ in self.locals)

    def _is_implicit(self, name: str) -> bool:
        is_register = name[:1] == "x" and name[1:].isdigit() and 0 < int(name[1:]) < 32
        return is_register or name == "pc" or name == "next_pc" or name in self.state

    def _note(self, names: list[str], name: str) -> None:
        if name and name not in names:
            whole = name.partition(".")[0]
            if whole not in names:
                names.append(whole)

    def _unify(self, name: str, wanted: str) -> str:
        type = self.types.setdefault(name, INTEGER)
        if type == _SOME_FLOAT and wanted not in ("", INTEGER):
            type = self.types[name] = wanted
        if type == _SOME_FLOAT and not wanted:
            raise InputError(f"say which float '{name}' is, as in copysign.s({name}, {name})")
        if wanted and type != wanted:
            raise InputError(f"'{name}' is {_spelled(type)}, where {_spelled(wanted)} is needed")
        return type

    def _check(self, tree: Expression, wanted: str) -> str:
        """Its type, which must be `wanted` unless that is "". Notes what it reads and writes."""
        name = tree.operation
        if name == NAME:
            if tree.name in self._pairs:
                raise InputError(f"'{tree.name}' is a pair: say {tree.name}.lo or {tree.name}.hi")
            if tree.name not in self.types and not self._is_implicit(tree.name):
                raise InputError(f"its meaning names '{tree.name}', which its syntax does not have")
            if tree.name != "XLEN" and not self._is_local(tree.name):
                self._note(self.reads, tree.name)
            return self._unify(tree.name, wanted)
        type = INTEGER
        if name != NUMBER:
            signature = operation_type(name, len(tree.operands))
            type = signature.result
            if name not in self.operations:
                self.operations.append(name)
            self._note(self.reads, signature.reads)
            self._note(self.writes, signature.writes)
            for index, operand in enumerate(tree.operands):
                if index or (name != "lookup" and name != "number_of"):
                    self._check(operand, signature.operands[index])
                elif operand.name not in (self.tables if name == "lookup" else self.types):
                    raise InputError(f"'{name}' cannot take '{operand}'")
        if wanted and type != wanted:
            raise InputError(f"'{tree}' is {_spelled(type)}, where {_spelled(wanted)} is needed")
        return type

    def may_keep(self, name: str) -> bool:
        """Is the register set only at times, or is only half of the pair? Then it is read too."""
        targets = [name, f"{name}.lo", f"{name}.hi"] if name in self._pairs else [name]
        own = [each for each in self.statements if each.target in targets]
        if any(each.guard is not None for each in own):
            return True
        return name in self._pairs and len({each.target for each in own} - {name}) == 1

    def for_selection(self, plain: list[str]) -> list[tuple[str, Expression]]:
        """Each statement's target and value, without locals; none, if the graph cannot say it.

        `plain` lists the names that the graph has a counterpart for.
        """
        if any(operation_of(each) < 0 and each not in SPELLINGS for each in self.operations):
            return []
        if any(each not in plain for each in self.reads + self.writes):
            return []
        if any(each.guard is not None for each in self.statements):
            return []
        if not self.locals:
            return [(each.target, each.value) for each in self.statements]
        values: dict[str, Expression] = {}
        sizes: dict[str, int] = {}
        for name, value in self.locals:
            values[name] = substitute(value, values)
            sizes[name] = _size(value, sizes)
        if sum([_size(each.value, sizes) for each in self.statements]) > _MOST_SELECTED:
            return []
        return [(each.target, substitute(each.value, values)) for each in self.statements]


def _size(tree: Expression, sizes: dict[str, int]) -> int:
    return sizes.get(tree.name, 1) + sum([_size(each, sizes) for each in tree.operands])


def _spelled(type: str) -> str:
    named = {INTEGER: "an integer", _SOME_FLOAT: "a float", "": "a statement"}
    return named.get(type, f"a float of type .{type}")


def _split_at_colon(text: str) -> tuple[str, str]:
    for at, character in enumerate(text):
        if character == ":" and text.count("[", 0, at) == text.count("]", 0, at):
            return text[:at], text[at + 1 :].strip()
    raise InputError(f"expected ':' after the condition in 'if {text}'")
