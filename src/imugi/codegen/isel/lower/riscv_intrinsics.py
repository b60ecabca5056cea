"""The intrinsics `llvm.riscv.*`, and `llvm.prefetch`.

Nearly each is named after an instruction, and takes that instruction's inputs in order. So the
declaration says what the arguments must be, and which extension is needed.
"""

from __future__ import annotations

from typing import Final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended
from imugi.codegen.isel.lower.asm_template import emit_template
from imugi.codegen.isel.node import Node
from imugi.ir.types import I32, Type
from imugi.isa.instructions import Declaration
from imugi.isa.operations import Dag
from imugi.isa.standard import instruction_set
from imugi.mir.code import MachineInstruction
from imugi.support.errors import InputError

# By extension: how the mnemonics of the instructions that have an intrinsic begin.
_FAMILIES: Final = {
    "zbb": ["orc.b"],
    "zbc": ["clmul"],
    "zbkb": ["brev8", "zip", "unzip"],
    "zbkx": ["xperm"],
    "zknd": ["aes"],
    "zkne": ["aes"],
    "zknh": ["sha"],
    "zksed": ["sm4"],
    "zksh": ["sm3"],
    "zimop": ["mop."],
}
_NUMBERED: Final = {"mopr": "mop.r.", "moprr": "mop.rr."}  # The last argument ends the mnemonic.
_ON_UPPER_HALVES: Final = ("clmulh", "clmulr")  # For 32 bits on RV64.


def lower_riscv_intrinsic(
    graph: Graph, mnemonic: str, type: Type, arguments: list[Node]
) -> Node | None:
    """None if there is no such intrinsic."""
    if mnemonic == "pause":  # A fence that orders nothing, so any processor has it.
        emit_template(graph, "pause", 0, [])
        return graph.number(0)
    title = f"intrinsic @llvm.riscv.{mnemonic}"
    if mnemonic in _NUMBERED and arguments and arguments[-1].op == Dag.CONSTANT:
        mnemonic = f"{_NUMBERED[mnemonic]}{arguments[-1].value}"
        arguments = arguments[:-1]
    if not any([mnemonic.startswith(each) for starts in _FAMILIES.values() for each in starts]):
        return None
    declaration = graph.machine.target.isa.find(mnemonic)
    if declaration is None:
        return _refuse(graph, title, mnemonic)
    inputs = declaration.inputs
    if (type is not graph.word and type is not I32) or len(inputs) != len(arguments):
        raise InputError(f"{title} on {type} does not suit '{declaration}' of RV{graph.width}")
    shift = graph.width - type.width if mnemonic in _ON_UPPER_HALVES else 0
    words: list[Node] = []
    immediate = 0
    for operand, argument in zip(inputs, arguments):
        if not operand.is_register:
            immediate = argument.value
            if argument.op != Dag.CONSTANT or not operand.fits(immediate):
                raise InputError(f"{title} needs a constant that fits '{declaration}'")
        elif argument.type is not type:
            raise InputError(f"{title} cannot take a {argument.type} and give a {type}")
        elif mnemonic.startswith("xperm"):  # An index past the value's end must find zeros.
            words.append(extended(graph, argument, False))
        else:
            words.append(graph.with_number(Dag.SHL, graph.words_of(argument)[0], shift))
    result = graph.chosen(declaration, graph.word, words, immediate)
    if mnemonic.startswith(("sha256", "sm")):
        result.know(graph.width - 31, 0)
    return graph.resize(graph.with_number(Dag.ASHR, result, shift), type)


def _refuse(graph: Graph, title: str, mnemonic: str) -> Node | None:
    for width in (graph.width, 96 - graph.width):
        found = instruction_set(width, list(_FAMILIES)).find(mnemonic)
        if found is not None and width != graph.width:
            raise InputError(f"{title} needs RV{width}")
        if found is not None:
            name = found.extension
            raise InputError(f"{title} needs the {name.title()} extension: add -mattr=+{name}")
    return None


def lower_prefetch(graph: Graph, address: Node, is_write: bool, is_data: bool) -> None:
    """Without Zicbop it is dropped, as a hint may be."""
    target = graph.machine.target
    name = "prefetch." + ("i" if not is_data else "w" if is_write else "r")
    declaration: Declaration | None = None
    if "zicbop" in target.extensions:
        declaration = target.isa.find(name)
    if declaration is None:
        return
    offset = 0
    if address.op == Dag.ADD and address.operands[1].op == Dag.CONSTANT:
        if declaration.immediates[0].fits(address.operands[1].value):
            offset = address.operands[1].value
            address = address.operands[0]
    graph.emit(MachineInstruction(declaration, [], [], offset), [address])
