"""Calls of custom instructions by name, such as `__riscv_absdiff(a, b)`."""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words
from imugi.codegen.isel.lower.asm_template import result_in
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.codegen.isel.values import concatenate, lowered_type
from imugi.ir.instruction import Instruction
from imugi.ir.types import DOUBLE, FLOAT, HALF, VOID, Type, int_type
from imugi.isa.instructions import Declaration
from imugi.isa.operands import Operand
from imugi.isa.operations import Dag
from imugi.isa.signatures import FLOAT_WIDTHS
from imugi.mir.code import JOIN, SPLIT, MachineInstruction
from imugi.support.errors import InputError

_PREFIX: Final = "__riscv_"
_FLOATS: Final = {16: HALF, 32: FLOAT, 64: DOUBLE}


def custom_instruction(lowerer: Lowerer, call: Instruction) -> Declaration | None:
    """The one that a call of the undefined `__riscv_<mnemonic>` stands for."""
    name = call.callee.name
    callee = call.called_function
    if not name.startswith(_PREFIX) or callee is None or not callee.is_declaration:
        return None
    machine = lowerer.graph.machine
    for declaration in machine.custom.declarations.values():
        if _PREFIX + declaration.name.replace(".", "_") == name:
            if declaration.size == 2 and "zca" not in machine.target.extensions:
                raise InputError(f"{name} needs the C extension: '{declaration}' has 16 bits")
            return declaration
    return None


def lower_custom_call(lowerer: Lowerer, call: Instruction, declaration: Declaration) -> None:
    """The arguments are its inputs. The result is the first register that it sets."""
    graph = lowerer.graph
    _check_callable(call, declaration)
    instruction = MachineInstruction(declaration, [], [])
    operands: list[Node] = []
    immediates: list[int] = []
    for index, operand in enumerate(declaration.inputs):
        value = _argument(lowerer, call, index, declaration)
        if operand.is_register:
            operands.append(value)
        elif value.op == Dag.CONSTANT and operand.fits(value.value):
            immediates.append(value.value)
        else:
            raise InputError(
                f"{call.callee.name}: the argument for '{operand.name}' must be a constant that"
                " fits its field"
            )
    instruction.immediates = immediates
    registers = graph.machine.registers
    types = [_result_type(lowerer, call, declaration, each) for each in declaration.defs]
    for operand, type in zip(declaration.defs, types):
        is_pair = operand.register_class == "gpr_pair"
        own = registers.class_named("gpr_pair") if is_pair else graph.machine.class_of(type)
        instruction.defs.append(graph.function.new_register(own))
    graph.emit(instruction, operands)
    if call.type is VOID:
        return
    wanted = lowered_type(graph, call.type)
    if not types or (wanted is not types[0] and not (wanted.is_int and types[0].is_int)):
        raise InputError(f"{call.callee.name} cannot return a {call.type}, for '{declaration}'")
    if declaration.defs[0].register_class == "gpr_pair":
        result = out_of_pair(graph, instruction.defs[0])
    else:
        result = result_in(graph, instruction.defs[0], types[0])
    lowerer.define(call, result if wanted.is_float else graph.resize(result, wanted))


def _check_callable(call: Instruction, declaration: Declaration) -> None:
    name = call.callee.name
    state = [] if declaration.meaning is None else declaration.meaning.state
    unnamed = declaration.implicit_reads + declaration.implicit_writes
    has_fixed = any([each.startswith("x") and each not in state for each in unnamed])
    if declaration.is_jump or has_fixed or declaration.operand("label") is not None:
        raise InputError(
            f"{name} cannot be called: '{declaration}' jumps, or has a label or a fixed register",
            detail="Use it in assembly.",
        )
    if declaration.stands_for:
        raise InputError(
            f"{name} cannot be called: it is only short for '{declaration.stands_for}'"
        )
    if len(declaration.inputs) != call.argument_count:
        raise InputError(
            f"{name} must take {len(declaration.inputs)} arguments, for '{declaration}'"
        )


def _float_width(declaration: Declaration, operand: Operand) -> int:
    """0 if the meaning does not say."""
    meaning = declaration.meaning
    return 0 if meaning is None else FLOAT_WIDTHS.get(meaning.types[operand.name], 0)


def _check_float(lowerer: Lowerer, call: Instruction, width: int, operand: Operand) -> None:
    if width not in lowerer.graph.machine.registers.float_classes:
        raise InputError(
            f"{call.callee.name} needs registers for floats of {width} bits, for '{operand.name}'"
        )


def _result_type(
    lowerer: Lowerer, call: Instruction, declaration: Declaration, operand: Operand
) -> Type:
    if not operand.is_float:
        return lowerer.graph.word
    width = _float_width(declaration, operand) or (call.type.width if call.type.is_float else 32)
    _check_float(lowerer, call, width, operand)
    return call.type if call.type.is_float and call.type.width == width else _FLOATS[width]


def _argument(lowerer: Lowerer, call: Instruction, index: int, declaration: Declaration) -> Node:
    graph = lowerer.graph
    operand = declaration.inputs[index]
    argument = call.arguments[index]
    type = lowered_type(graph, argument.type)
    if operand.is_float:
        is_fit = type.is_float and _float_width(declaration, operand) in (0, type.width)
    else:
        is_fit = type.is_int
    if not is_fit:
        name = call.callee.name
        raise InputError(f"{name} is given a {argument.type} for operand '{operand.name}'")
    if operand.is_float:
        _check_float(lowerer, call, type.width, operand)
        return lowerer.value(argument)
    is_signed = not call.has_parameter_attribute(index, "zeroext")
    if operand.register_class != "gpr_pair":
        return lowerer.word(argument, is_signed)
    return in_pair(graph, lowerer.value(argument), is_signed)


def in_pair(graph: Graph, value: Node, is_signed: bool) -> Node:
    """An operand that stands for a pair of registers, which holds the value."""
    whole = graph.resize(value, int_type(2 * graph.width), is_signed)
    pair = graph.function.new_register(graph.machine.registers.class_named("gpr_pair"))
    graph.emit(MachineInstruction(JOIN, [pair], []), extended_words(graph, whole, is_signed))
    return result_in(graph, pair, graph.word)


def out_of_pair(graph: Graph, pair: int) -> Node:
    halves = [graph.function.new_register(), graph.function.new_register()]
    graph.emit(MachineInstruction(SPLIT, halves, [pair]), NO_NODES)
    return concatenate(graph, [result_in(graph, each, graph.word) for each in halves])
