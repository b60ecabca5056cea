"""Reads the constraints of inline assembly, and chooses one code for each operand.

A constraint such as `=&r|m` has marks, then alternatives, each a set of codes. All operands must
take the same alternative: with `=r|m,r|I` the choices are (r, r) and (m, I). The choice is the
first that suits every operand and has the most constants. Within a set, a constant is preferred
to a register, and a register to memory, unless the operand is in memory already.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.pointers import strip_offset
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.asm_template import operand_number
from imugi.codegen.isel.values import lowered_type
from imugi.ir.constants import BlockAddress, ConstantExpression, ConstantInt, is_null
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import FLOAT, VOID, Kind, Type
from imugi.ir.value import Value
from imugi.isa.registers import FIRST_FLOAT, FIRST_VECTOR, NO_REGISTER, group_at
from imugi.support.errors import InputError

CONSTANT: Final = "i"
MEMORY: Final = "m"
ADDRESS: Final = "p"  # The operand's value is the address.
_RANGES: Final = {"I": (-2048, 2047), "J": (0, 0), "K": (0, 31)}
_SYNONYMS: Final = {"g": ["i", "m", "r"], "X": ["i", "m", "r"], "A": ["m"], "o": ["m"], "S": ["s"]}
_MOST_WORDS: Final = 8
NOT_MASK_REGISTER: Final = "^vd"
# With Zfinx, what a code means for a float of one word, and of two.
_IN_INTEGERS: Final = {
    **dict.fromkeys(["f", "r"], ["r", "R"]),
    **dict.fromkeys(["^cf", "^cr"], ["^cr", "^cR"]),
}


@final
class AsmOperand:
    def __init__(self, constraint: str) -> None:
        self.constraint = constraint
        self.is_output = constraint.startswith("=")
        self.is_label = constraint.startswith("!")
        self.is_indirect = "*" in constraint[: len(constraint) - len(constraint.lstrip("=&*%"))]
        self.is_early = self.is_output and "&" in constraint
        self.alternatives = [_codes(each) for each in constraint.split("|")]
        self.type = VOID  # Of the value, even if the argument is its address.
        self.argument: Value | None = None
        self.is_tied = False  # An input may have to start in this output's place.
        self.code = ""  # The chosen one.
        self.is_in_vectors = False  # That code names vector registers.

    def codes(self, alternative: int) -> list[str]:
        return self.alternatives[alternative if alternative < len(self.alternatives) else 0]


def _codes(text: str) -> list[str]:
    codes: list[str] = []
    at = 0
    while at < len(text):
        end = at + 1
        if text[at] == "{":
            end = text.find("}", at) + 1 or len(text)
        elif text[at] == "^":
            end = at + 3
        while text[at].isdigit() and text[end : end + 1].isdigit():
            end += 1
        codes += _SYNONYMS.get(text[at:end], [text[at:end]])
        at = end
    return codes


def named_register(graph: Graph, code: str) -> int:
    """Of a code such as `{a0}`."""
    if not code.startswith("{"):
        return NO_REGISTER
    return graph.machine.registers.numbers.get(code[1:-1].lower(), NO_REGISTER)


def float_carrier(graph: Graph, type: Type) -> Type:
    """A half that is not legal is boxed in a float."""
    return FLOAT if type.is_float and type.width == 16 and not graph.is_legal_type(type) else type


def read_operands(graph: Graph, call: Instruction, constraints: list[str]) -> list[AsmOperand]:
    """Those that `$n` can name, each with its code chosen."""
    operands = [AsmOperand(each) for each in constraints if not each.startswith("~")]
    results = (call.type.fields if call.type.kind == Kind.STRUCT else [call.type])[::-1]
    taken = 0
    for operand in operands:
        if operand.is_label:
            continue
        if operand.is_output and not operand.is_indirect:
            if not results or call.type is VOID:
                raise InputError("inline assembly has more outputs than results")
            operand.type = lowered_type(graph, results.pop())
            continue
        pointee = call.attributes.parameter(taken).type_of("elementtype")
        if taken >= call.argument_count or operand.is_indirect != (pointee is not None):
            raise InputError("the constraints of inline assembly do not match its arguments")
        operand.argument = call.operands[taken]
        operand.type = pointee or lowered_type(graph, operand.argument.type)
        taken += 1
        for codes in operand.alternatives:
            for number in [operand_number(each) for each in codes]:
                if 0 <= number < len(operands):
                    operands[number].is_tied = True
    if taken < call.argument_count or (results and call.type is not VOID):
        raise InputError("inline assembly has too few constraints")
    _choose(graph, operands)
    return operands


def _choose(graph: Graph, operands: list[AsmOperand]) -> None:
    best: list[str] | None = None
    unsuited: AsmOperand | None = None
    for alternative in range(max([len(each.alternatives) for each in operands], default=1)):
        chosen = [
            _best_code(graph, operands, index, each.codes(alternative))
            for index, each in enumerate(operands)
        ]
        if "" in chosen:
            unsuited = unsuited or operands[chosen.index("")]
        elif best is None or chosen.count(CONSTANT) > best.count(CONSTANT):
            best = chosen
    if best is None:
        assert unsuited is not None
        text = unsuited.constraint.lstrip("=&*%")
        if text.startswith("{") and named_register(graph, text) == NO_REGISTER:
            raise InputError(f"inline assembly: the target has no register {text}")
        raise InputError(f"inline assembly: constraint '{text}' cannot hold this {unsuited.type}")
    for operand, code in zip(operands, best):
        operand.code = code
        operand.is_in_vectors = code.startswith("^v") or named_register(graph, code) >= FIRST_VECTOR


def _best_code(graph: Graph, operands: list[AsmOperand], index: int, codes: list[str]) -> str:
    """Empty if none suits."""
    operand = operands[index]
    type = operand.type
    is_input = not operand.is_output
    if operand.is_label:
        return "!"
    if is_input and not operand.is_indirect and _allows_constant(graph, operand, codes):
        return CONSTANT
    for code in codes:
        if is_input and 0 <= operand_number(code) < index and operands[int(code)].is_output:
            return code
    for code in codes if graph.has_vectors else []:
        if _suits_vector(graph, code, type):
            return "{v0}" if code == "^vm" else code
    words = _word_count(graph, type)
    is_scalar = 0 < words <= 2 and not type.is_aggregate
    has_memory = MEMORY in codes and (
        operand.is_indirect or words >= 0 or graph.is_legal_type(type)
    )
    if has_memory and not (is_scalar and (operand.is_tied or not operand.is_indirect)):
        return MEMORY
    is_float = type.is_float and graph.is_legal_type(float_carrier(graph, type))
    fits = 0 < words <= _MOST_WORDS
    for code in codes:
        register = named_register(graph, code)
        if 0 <= register < FIRST_VECTOR and (fits if register < FIRST_FLOAT else is_float):
            return code
    if is_float and graph.machine.registers.has_floats_in_integers:
        for code in codes:
            if code in _IN_INTEGERS:
                return _IN_INTEGERS[code][words - 1]
    suited = [("f", is_float), ("^cf", is_float), ("r", fits), ("^cr", fits)]
    for code, suits in [*suited, ("R", 0 < words <= 2), ("^cR", 0 < words <= 2)]:
        if suits and code in codes:
            return code
    if ADDRESS in codes and is_input and type is graph.word and not operand.is_indirect:
        return ADDRESS
    return MEMORY if has_memory else ""


def _suits_vector(graph: Graph, code: str, type: Type) -> bool:
    pieces = graph.vector_pieces(type)
    if len(pieces) != 1:
        return False
    shape = graph.vectors.shape(pieces[0])
    first = named_register(graph, code)
    if first >= FIRST_VECTOR:
        group = group_at(first, shape.registers)
        return group != NO_REGISTER and shape.register_class.has[group]
    return code in ("^vr", NOT_MASK_REGISTER) or (code == "^vm" and shape.registers == 1)


def _word_count(graph: Graph, type: Type) -> int:
    """-1 for a type that has no size."""
    if type.holds_scalable or type.opaque or type.kind >= Kind.FUNCTION:
        return -1
    return -(-graph.layout.size_in_bits(type) // graph.width)


def _allows_constant(graph: Graph, operand: AsmOperand, codes: list[str]) -> bool:
    value = operand.argument
    if value is None or not value.is_constant or not constant_text(graph, value):
        return False
    number = _number_of(value)
    if number is None:
        return CONSTANT in codes or "s" in codes
    ranges = [_RANGES[each] for each in codes if each in _RANGES]
    return CONSTANT in codes or "n" in codes or any([a <= number <= b for a, b in ranges])


def _number_of(value: Value) -> int | None:
    if isinstance(value, ConstantInt):
        return value.unsigned if value.type.width == 1 else value.signed
    return 0 if is_null(value) and value.type.is_pointer else None


def constant_text(graph: Graph, value: Value) -> str:
    """Empty if assembly cannot spell it."""
    number = _number_of(value)
    if number is not None:
        return str(number) if abs(number) >> 128 == 0 else ""
    if isinstance(value, BlockAddress):
        return graph.symbols.block_label(value)
    while isinstance(value, ConstantExpression) and value.operator == Op.PTRTOINT:
        value = value.operands[0]
    if isinstance(value, ConstantExpression) and value.operator == Op.INTTOPTR:
        return constant_text(graph, value.operands[0])
    if not value.type.is_pointer:
        return ""
    base, offset = strip_offset(value, graph.layout)
    return graph.symbols.of(base).plus(offset) if isinstance(base, Global) else ""
