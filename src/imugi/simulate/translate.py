"""From an instruction's meaning to the C function that carries it out.

The function gets a step, whose `operands` are the decoded fields and then the places of the state
that it names. For `lw rd, imm(rs1)` on RV32 it amounts to

    u64 address = (hart->registers[step->operands[2]] + step->operands[1]) & 0xffffffff, value;
    if (!load(hart, step, address, 4, &value)) return step;
    hart->registers[step->operands[0]] = value;
    hart->registers[0] = 0;
    return step[1].run(hart, step + 1);

The lines come in this order: locals, traps, every statement's value, what may fail (stores and
CSRs), and last the registers. So all read the old values, and a trap leaves no register changed.
Names from the declaration never appear in the C.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from imugi.isa.instructions import Declaration
from imugi.isa.meaning import MeaningStatement
from imugi.isa.operations import MACROS, OPERATION_NAMES, operation_of
from imugi.isa.signatures import FLOAT_WIDTHS, INTEGER, operation_type
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.simulate.c_algebra import CAlgebra, CWord
from imugi.support.bits import mask
from imugi.support.errors import InputError
from imugi.support.operations import OPERATIONS

FIRST_FLOAT = 32  # Among the hart's registers.
FLOAT_FORMATS = {"h": "(Format){5, 10}", "bf": "(Format){8, 7}", "s": "(Format){8, 23}"}
FLOAT_FORMATS["d"] = "(Format){11, 52}"
# {f} is the operation's format, {g} a conversion's source, and {0} onwards the operands.
FLOAT_TEMPLATES = {
    "fadd": "imugi_add(hart, {f}, mode, {0}, {1})",
    "fsub": "imugi_add(hart, {f}, mode, {0}, {1} ^ sign_bit({f}))",
    "fmul": "imugi_multiply(hart, {f}, mode, {0}, {1})",
    "fdiv": "imugi_divide(hart, {f}, mode, {0}, {1})",
    "fma": "imugi_multiply_add(hart, {f}, mode, {0}, {1}, {2})",
    "sqrt": "imugi_square_root(hart, {f}, mode, {0})",
    "round": "imugi_round(hart, {f}, mode, {0}, 0)",
    "round_exact": "imugi_round(hart, {f}, mode, {0}, 1)",
    "fneg": "{0} ^ sign_bit({f})",
    "fabs": "{0} & ~sign_bit({f})",
    "copysign": "{0} ^ (({0} ^ {1}) & sign_bit({f}))",
    "xorsign": "{0} ^ ({1} & sign_bit({f}))",
    "fmin": "imugi_extreme(hart, {f}, {0}, {1}, LESS, 0)",
    "fmax": "imugi_extreme(hart, {f}, {0}, {1}, GREATER, 0)",
    "fminimum": "imugi_extreme(hart, {f}, {0}, {1}, LESS, 1)",
    "fmaximum": "imugi_extreme(hart, {f}, {0}, {1}, GREATER, 1)",
    "feq": "imugi_compare(hart, {f}, {0}, {1}, 1) == EQUAL",
    "flt": "imugi_compare(hart, {f}, {0}, {1}, 0) == LESS",
    "fle": "imugi_compare(hart, {f}, {0}, {1}, 0) <= EQUAL",
    "flt_quiet": "imugi_compare(hart, {f}, {0}, {1}, 1) == LESS",
    "fle_quiet": "imugi_compare(hart, {f}, {0}, {1}, 1) <= EQUAL",
    "fclass": "imugi_classify({f}, {0})",
    "fptosi": "imugi_to_integer(hart, {f}, mode, {0}, 1, XLEN)",
    "fptoui": "imugi_to_integer(hart, {f}, mode, {0}, 0, XLEN)",
    "fptosi32": "(int)imugi_to_integer(hart, {f}, mode, {0}, 1, 32)",
    "fptoui32": "(int)imugi_to_integer(hart, {f}, mode, {0}, 0, 32)",
    "fptosi32_modular": "(int)imugi_to_modular(hart, {f}, {0})",
    "sitofp": "imugi_from_integer(hart, {f}, mode, sign_extended({0}, XLEN), 1)",
    "uitofp": "imugi_from_integer(hart, {f}, mode, {0}, 0)",
    "fpext": "imugi_convert(hart, {f}, NEAREST_EVEN, {g}, {0})",
    "fptrunc": "imugi_convert(hart, {f}, mode, {g}, {0})",
    "to_bits": "sign_extended({0}, {width})",
    "high_bits": "{0} >> 32",
    "from_bits": "{0} & all_bits({f})",
    "from_halves": "({1} << 32 | (u32){0}) & all_bits({f})",
}
_TAKE_RAW_BITS = ("store", "to_bits", "high_bits")  # They do not check the NaN box.
_ON_INTEGERS = {
    "clmul": "carryless_product({0}, {1})",
    "clmulh": "carryless_product({0}, {1}) >> XLEN",
    "is_reserved": "hart->reservation == ({0} | 1)",
}
# Effects, by when they are made. A store may fail too.
_TRAPS, _MAY_FAIL, _CERTAIN, _STOPS = range(4)
_EFFECTS = {
    "trap": (
        _TRAPS,
        "return stop(hart, step, {0}, {0} == ILLEGAL_INSTRUCTION ? step->word : {a});",
    ),
    "write_csr": (_MAY_FAIL, "if (!imugi_csr(hart, WRITE_CSR, {0}, {1})) return step;"),
    "reserve": (_CERTAIN, "hart->reservation = {0} | 1;"),
    "release": (_CERTAIN, "hart->reservation = 0;"),
    "branch": (_CERTAIN, "step->address = {a}; hart->pc = {0} ? {a} : hart->pc;"),
    "fence": (_CERTAIN, ""),
    "nothing": (_CERTAIN, ""),
    "fence_instructions": (_STOPS, "return stop(hart, step, FENCE_INSTRUCTIONS, 0);"),
    "wait": (_STOPS, "return stop(hart, step, WAIT, 0);"),
    "trap_return": (_STOPS, "return stop(hart, step, TRAP_RETURN, {0});"),
}
_macro = cache(parse_expression)


def access_bytes(operation: str) -> int:
    """Of a load or a store; 0 for anything else."""
    family, _, precision = operation.partition(".")
    if not family.startswith(("load", "store")):
        return 0
    return (FLOAT_WIDTHS[precision] if precision else int(family.strip("loadstre"))) // 8


def handler_body(declaration: Declaration, xlen: int, places: dict[str, int] | None = None) -> str:
    """It needs `hart.h`, `meanings.h`, `floats.h` and the macro XLEN.

    State whose place among the registers is known already, and in `places`, takes no operand.
    """
    return _Translator(declaration, xlen, places or {}).body()


class _Translator(CAlgebra):
    def __init__(self, declaration: Declaration, xlen: int, places: dict[str, int]) -> None:
        super().__init__()
        assert declaration.meaning is not None
        self._declaration, self._meaning, self._xlen = declaration, declaration.meaning, xlen
        names = [*[each.name for each in declaration.encoded], *self._meaning.state]
        self._fields = {name: f"step->operands[{index}]" for index, name in enumerate(names)}
        self._fields |= {name: str(places[name]) for name in self._meaning.state if name in places}
        self._classes = {each.name: each.register_class for each in declaration.encoded}
        self._locals: dict[str, CWord] = {}

    def body(self) -> str:
        meaning = self._meaning
        for index, table in enumerate(meaning.tables.values()):
            entries = ", ".join(str(self.number(each, self._xlen)) for each in table)
            self.lines.append(f"static const u64 table{index}[] = {{{entries}}};")
        if "rm" in self._fields or "frm" in meaning.reads:
            given = self._fields.get("rm", "7")
            self.lines.append(f"int mode = {given} == 7 ? hart->frm : {given};")
            illegal = "return stop(hart, step, ILLEGAL_INSTRUCTION, step->word);"
            self.lines.append(f"if (mode > NEAREST_AWAY) {illegal}")
        for name, tree in meaning.locals:
            self._locals[name] = self._value(tree)
        deferred = []
        for each in sorted(meaning.statements, key=lambda each: each.value.operation != "trap"):
            guard = 1 if each.guard is None else self._value(each.guard)
            phase, line = self._statement(each, guard)
            if phase == _TRAPS:
                self.lines.append(f"if ({guard}) {{ {line} }}")
            else:
                deferred.append((phase, f"if ({guard}) {{ {line} }}"))
        self.lines += [line for _, line in sorted(deferred, key=lambda each: each[0])]
        return "\n  ".join(["", *self.lines, "return step[1].run(hart, step + 1);"])

    @contextmanager
    def _only_if(self, condition: object) -> Iterator[None]:
        self.lines.append(f"if ({condition}) {{")
        yield
        self.lines.append("}")

    def _statement(self, statement: MeaningStatement, guard: object) -> tuple[int, str]:
        """Computes what it needs, and returns the line that makes it take effect."""
        tree = statement.value
        size = 0 if statement.target else access_bytes(tree.operation)
        parts = [tree] if statement.target else tree.operands
        values = [self.let("0") for _ in parts]
        with self._only_if(guard):
            for value, part in zip(values, parts):
                self.lines.append(f"{value} = {self._value(part, is_raw=size > 0)};")
        if statement.target:
            return _CERTAIN, self._assignment(statement.target, values[0])
        if size:
            return (
                _MAY_FAIL,
                f"if (!store(hart, step, {values[0]}, {size}, {values[1]})) return step;",
            )
        address: object = 0
        if tree.operation == "branch":
            address = self.wrap(self._named("pc") + self._named("label"), self._xlen)
        elif tree.operation == "trap" and "rs1" in self._fields:
            address = self._named("rs1")
        phase, template = _EFFECTS[tree.operation]
        return phase, template.format(*values, a=address)

    def _register(self, name: str) -> str:
        """Empty if the name is not a register's."""
        operand, _, half = name.partition(".")
        if operand not in self._fields:
            return f"hart->registers[{int(name[1:])}]"
        if operand in self._classes and not self._classes[operand]:
            return ""
        offset = FIRST_FLOAT if self._classes.get(operand) == "fpr" else int(half == "hi")
        return f"hart->registers[{self._fields[operand]} + {offset}]"

    def _assignment(self, name: str, value: object) -> str:
        if name == "pc":
            return f"step->address = hart->pc = {value};"
        operand, _, half = name.partition(".")
        register, kind = self._register(name), self._meaning.types.get(name, INTEGER)
        if not register:
            raise InputError(f"its meaning sets '{name}', which is no register")
        if half:
            return f"if ({self._fields[operand]}) {register} = {value};"
        if self._classes.get(name) == "fpr":
            return f"{register} = boxed({FLOAT_FORMATS[kind]}, {value});"
        if self._classes.get(name) == "gpr_pair":
            high = self._register(f"{name}.hi")
            return f"if ({self._fields[name]}) {register} = (u32){value}, {high} = {value} >> 32;"
        if kind != INTEGER:
            value = f"sign_extended({value}, {FLOAT_WIDTHS[kind]}) & {mask(self._xlen)}ull"
        return f"{register} = {value}; hart->registers[0] = 0;"

    def _named(self, name: str, is_raw: bool = False) -> CWord:
        if name in self._locals:
            return self._locals[name]
        if name == "XLEN":
            return self.number(self._xlen, self._xlen)
        if name in ("pc", "next_pc"):
            address = "step->pc" if name == "pc" else "step->pc + step->size"
            return self.wrap(self.let(address), self._xlen)
        operand, _, half = name.partition(".")
        register, kind = self._register(name), self._meaning.types.get(name, INTEGER)
        if not register:
            return self.wrap(self.let(self._fields[name]), self._xlen)
        if self._classes.get(operand) == "gpr_pair":
            whole = register if half else f"{register} | {self._register(f'{name}.hi')} << 32"
            return self.let(f"{self._fields[operand]} ? {whole} : 0")
        if kind == INTEGER:
            return self.let(register)
        if self._classes[name] == "fpr" and not is_raw:
            return self.let(f"unboxed({FLOAT_FORMATS[kind]}, {register})")
        return self.let(f"{register} & all_bits({FLOAT_FORMATS[kind]})")

    def _value(self, tree: Expression, is_raw: bool = False) -> CWord:
        name, xlen = tree.operation, self._xlen
        family, _, precision = name.partition(".")
        if name == NAME:
            return self._named(tree.name, is_raw)
        if name == NUMBER:
            return self.number(tree.number, xlen)
        if name == "number_of":
            return self.let(self._fields[tree.operands[0].name.partition(".")[0]])
        if name == "lookup":
            table, tables = tree.operands[0].name, self._meaning.tables
            index = f"{self._value(tree.operands[1])} % {len(tables[table])}"
            return self.let(f"table{list(tables).index(table)}[{index}]")
        if family == "select":
            return self._select(*tree.operands)
        values = [self._value(each, family in _TAKE_RAW_BITS) for each in tree.operands]
        if size := access_bytes(name):
            loaded = self.let("0")
            self.lines.append(
                f"if (!load(hart, step, {values[0]}, {size}, &{loaded})) return step;"
            )
            if precision:
                return loaded
            return self.sext(loaded, 8 * size, xlen) if name[-1] == "s" else self.wrap(loaded, xlen)
        if name == "read_csr":
            self.lines.append(f"if (!imugi_csr(hart, READ_CSR, {values[0]}, 0)) return step;")
            return self.wrap(self.let("hart->answer"), xlen)
        if family in FLOAT_TEMPLATES:
            return self._on_floats(name, values)
        if name in _ON_INTEGERS:
            return self.wrap(self.let(_ON_INTEGERS[name].format(*values)), xlen)
        return self._on_integers(name, values)

    def _select(self, condition: Expression, *choices: Expression) -> CWord:
        """Only the chosen one is computed, since it may load."""
        truth, result = self._value(condition), self.let("0")
        for test, choice in zip((f"{truth}", f"!{truth}"), choices):
            with self._only_if(test):
                self.lines.append(f"{result} = {self._value(choice)};")
        return result

    def _on_floats(self, name: str, values: list[CWord]) -> CWord:
        family, precision = name.split(".")[:2]
        signature = operation_type(name, len(values))
        formats = {"f": FLOAT_FORMATS[precision], "g": FLOAT_FORMATS.get(signature.operands[0])}
        result = self.let(
            FLOAT_TEMPLATES[family].format(*values, **formats, width=FLOAT_WIDTHS[precision])
        )
        return self.wrap(result, self._xlen) if signature.result == INTEGER else result

    def _on_integers(self, name: str, values: list[CWord]) -> CWord:
        if operation_of(name) >= 0:
            name = OPERATION_NAMES[operation_of(name)]
        if name in MACROS:
            outer, self._locals = self._locals, dict(zip("abc", values))
            result = self._value(_macro(MACROS[name]))
            self._locals = outer
            return result
        if name not in OPERATIONS:
            raise InputError(f"the simulator cannot carry out '{name}'")
        word: CWord = OPERATIONS[name].value(self, self._xlen, self._xlen, values)
        return word
