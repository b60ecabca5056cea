"""The calls that matching by meaning leaves, each of which is one custom instruction."""

from __future__ import annotations

from imugi.codegen.isel.lower.by_name import in_pair, out_of_pair
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.node import NO_NODES
from imugi.codegen.isel.values import lowered_type
from imugi.ir.instruction import Instruction
from imugi.isa.operations import Dag
from imugi.matcher.calls import matched_name
from imugi.matcher.matcher import matcher_for
from imugi.mir.code import MachineInstruction


def lower_matched(lowerer: Lowerer, call: Instruction) -> None:
    """A narrow operand goes in as it is: the proof has shown that its upper bits do not matter."""
    graph = lowerer.graph
    catalogue = matcher_for(graph.machine.target.isa, graph.width).catalogue
    behaviour = catalogue.behaviours[matched_name(call)]
    declaration = behaviour.declaration
    words = [graph.words_of(lowerer.value(each))[0] for each in call.arguments]
    registers = behaviour.sources[: len(declaration.uses)]  # Scratch state is set already.
    sources = [words[at] for at in registers]
    for index, at in enumerate(registers):
        if declaration.inputs[at].register_class == "gpr_pair":
            sources[index] = in_pair(graph, lowerer.value(call.arguments[at]), False)
    instruction = MachineInstruction(declaration, [], [])
    instruction.immediates = [words[at].value for at in behaviour.immediates]
    if not declaration.defs:
        graph.emit(instruction, sources)
        return
    type = lowered_type(graph, call.type)
    if declaration.defs[0].register_class == "gpr_pair":
        pair = graph.function.new_register(graph.machine.registers.class_named("gpr_pair"))
        instruction.defs.append(pair)
        graph.emit(instruction, sources)
        lowerer.define(call, graph.resize(out_of_pair(graph, pair), type))
        return
    if declaration.is_pure:
        result = graph.chosen(declaration, graph.word, sources)
        result.instruction = instruction
    else:
        result = graph.node(Dag.RESULT, graph.word, NO_NODES)
        result.register = graph.function.new_register()
        instruction.defs.append(result.register)
        graph.emit(instruction, sources)
    if behaviour.width == graph.width:
        result.know(behaviour.sign_bits, graph.width - behaviour.result_bits)
    lowerer.define(call, graph.resize(result, type))
