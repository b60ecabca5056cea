"""Two helpers of indirect calls: KCFI's check of the callee's type, and trampolines."""

from __future__ import annotations

from typing import Final

from imugi.codegen.emit.sections import section_about
from imugi.codegen.frame.hardening import GUARDED_JUMP
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.asm_template import Placeholder, parse_template
from imugi.codegen.isel.memory import offset_address, store
from imugi.codegen.isel.node import Node
from imugi.codegen.messages import number_attribute
from imugi.ir.constants import ConstantInt
from imugi.ir.instruction import Instruction
from imugi.ir.types import I32
from imugi.isa import encoding as e
from imugi.mir.code import ASSEMBLY, MachineInstruction
from imugi.support.errors import InputError

_LANDING_PAD: Final = 0x17  # auipc x0, 0


def kcfi_check(graph: Graph, call: Instruction) -> MachineInstruction | None:
    """Traps unless the word before the callee is the type that the call's bundle gives.

    The callee is in the register of tail calls, so it is not spilt between check and call. The
    trap is listed in `.kcfi_traps`, where a kernel looks to tell it from other breakpoints.
    """
    position = call.argument_count
    for tag, count in call.details.bundles:
        if tag == "kcfi":
            break
        position += count
    else:
        return None
    type = call.operands[position]
    if not isinstance(type, ConstantInt):
        raise InputError("the operand bundle 'kcfi' needs a constant")
    function = graph.function
    attributes = function.source.attributes.function
    padding = number_attribute(attributes, "patchable-function-prefix", 0, 500)
    offset = -4 - padding * graph.machine.target.code_alignment
    section = section_about(graph.symbols, function.source, ".kcfi_traps", "a")
    trap, passed = function.new_label("kcfi"), function.new_label("kcfi")
    lines = [f"lw $0, {offset}($2)", f"li $1, {type.signed}", f"beq $0, $1, {passed}"]
    lines += [f"{trap}:", "ebreak", "$3", f".word {trap} - .", ".popsection", f"{passed}:"]
    callee = graph.machine.convention.tail_call
    places = [
        Placeholder("", "def", 0),
        Placeholder("", "def", 1),
        Placeholder("", "fixed", callee),
    ]
    places.append(Placeholder(section.strip().replace(".section", ".pushsection", 1)))
    check = MachineInstruction(ASSEMBLY, [function.new_register() for _ in range(2)], [callee])
    check.early_defs = [0, 1]
    check.assembly = parse_template(graph, "\n".join(lines), places)
    return check


def write_trampoline(graph: Graph, start: Node, callee: Node, chain: Node) -> Node:
    """Writes code that sets the `nest` register and jumps, then its two words. Returns its end."""
    machine = graph.machine
    size = machine.word_size
    has_pads = machine.target.has_landing_pads
    base = machine.convention.chain
    through = GUARDED_JUMP if has_pads and base != GUARDED_JUMP else machine.convention.tail_call
    load = e.LOAD | (3 if size == 8 else 2) << 12 | base << 15
    code = [_LANDING_PAD] if has_pads else []
    code += [e.AUIPC | base << 7, load | through << 7 | 16 + size << 20]
    code += [load | base << 7 | 16 << 20, e.JALR | through << 15]
    for index, word in enumerate(code):
        store(graph, graph.constant(I32, word), offset_address(graph, start, 4 * index), 4)
    end = offset_address(graph, start, 4 * len(code))
    store(graph, chain, end, 4)
    store(graph, callee, offset_address(graph, end, size), 4)
    return end
