"""Calls of intrinsics."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.pointers import known_alignment
from imugi.codegen.isel.calls import call_library, write_all
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.lower.arithmetic import lane
from imugi.codegen.isel.lower.copies import alignment_at, copy_memory
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.masked import ACCESS_FORMS, lower_masked_access
from imugi.codegen.isel.lower.protector import check_guard, guard_value
from imugi.codegen.isel.lower.pure_intrinsics import combine_lanes, scalar_intrinsic
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import NO_NODES, Mark, Node
from imugi.codegen.isel.values import lowered_type, member_types
from imugi.ir.constants import is_null
from imugi.ir.instruction import Instruction
from imugi.ir.layout import refuse_scalable
from imugi.ir.metadata import MDNode, MDString, MetadataOperand
from imugi.ir.opcodes import Op
from imugi.ir.types import I32, VOID, Type
from imugi.isa.operations import Dag
from imugi.mir.code import ASSEMBLY, TAIL_CALL, TRAP, MachineInstruction
from imugi.mir.operands import Assembly
from imugi.support.bits import align_up
from imugi.support.errors import InputError

_WITHOUT_CODE: Final = (
    "lifetime.start lifetime.end assume donothing sideeffect invariant.end var.annotation va_end "
    "experimental.noalias.scope.decl pseudoprobe fake.use codeview.annotation "
    "pcmarker"
).split()
_COPIES: Final = ("memcpy", "memmove", "memset", "memcpy.inline", "memset.inline")
_COUNTING: Final = (
    "get.active.lane.mask",
    "experimental.cttz.elts",
    "experimental.get.vector.length",
)
_OF_ENVIRONMENT: Final = (
    "get.rounding set.rounding get.fpenv set.fpenv reset.fpenv get.fpmode set.fpmode reset.fpmode"
).split()
_ANSWERS: Final = {
    "is.constant": 0,
    "invariant.start": 0,
    "allow.runtime.check": 1,
    "allow.ubsan.check": 1,
    "experimental.widenable.condition": 1,
    "get.dynamic.area.offset": 0,
}


def lower_intrinsic(lowerer: Lowerer, call: Instruction, name: str) -> None:
    if name in _WITHOUT_CODE or name.startswith("dbg."):
        return
    if name in _COPIES:
        _lower_copy(lowerer, call, name)
        return
    result = _with_effects(lowerer, call, name) or _computed(lowerer, call, name)
    if result is None:
        raise InputError(f"intrinsic @{call.callee.name} is not supported")
    lowerer.define(call, result)


def _lower_copy(lowerer: Lowerer, call: Instruction, name: str) -> None:
    graph = lowerer.graph
    to, source = [lowerer.value(each) for each in call.operands[:2]]
    alignment = 1 << 12
    for index, address in enumerate([to] if name.startswith("memset") else [to, source]):
        given = max(call.attributes.parameter(index).number("align"), 1)
        if graph.optimises:
            given = max(given, known_alignment(call.operands[index], graph.layout))
        alignment = min(alignment, alignment_at(graph, address, given))
    marks = 0 if is_null(call.operands[3]) else Mark.VOLATILE
    copy_memory(graph, name, to, source, lowerer.word(call.operands[2]), alignment, marks)


def _computed(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    if name.startswith("experimental.constrained."):
        from imugi.codegen.isel.lower.constrained import lower_constrained

        return lower_constrained(lowerer, call, name.rpartition(".")[2])
    if name.startswith("vp."):
        from imugi.codegen.isel.lower.predicated import lower_predicated

        return lower_predicated(lowerer, call, name[3:])
    if name in _ANSWERS:
        return graph.constant(lowered_type(graph, call.type), _ANSWERS[name])
    if any(each.opcode == Op.METADATA for each in call.operands):
        return None
    type = VOID if call.type is VOID else lowered_type(graph, call.type)
    arguments = [lowerer.value(each) for each in call.arguments]
    if name == "objectsize":
        return graph.constant(type, -1 if is_null(call.operands[1]) else 0)
    if name in _COUNTING:
        from imugi.codegen.isel.lower.predicated import lower_counting

        return lower_counting(graph, name, type, arguments)
    if name.startswith("vector.partial.reduce."):
        sums, op = arguments[0].parts.copy(), name.rpartition(".")[2]
        for index, part in enumerate(arguments[1].parts):
            sums[index % len(sums)] = combine_lanes(graph, op, sums[index % len(sums)], part)
        return graph.bundle(type, sums)
    if name.startswith("vector.reduce."):
        return _reduce(graph, name.rpartition(".")[2], arguments)
    if name.startswith("vector.") or name == "stepvector":
        return _rearranged(graph, name.removeprefix("vector."), type, arguments)
    shape = type.fields[0] if type.is_aggregate and type.fields else type
    if not shape.is_vector:
        return scalar_intrinsic(graph, name, type, arguments)
    scalar = type if type.is_aggregate else lowered_type(graph, type.element)
    lanes: list[Node] = []
    for index in range(len(member_types(lowered_type(graph, shape)))):
        if any(each.type.is_vector and each.type.count != shape.count for each in arguments):
            return None
        result = scalar_intrinsic(graph, name, scalar, lane(arguments, index))
        if result is None:
            return None
        lanes.append(result)
    if not type.is_aggregate:
        return graph.bundle(type, lanes)
    fields = [graph.bundle(f, [each.parts[i] for each in lanes]) for i, f in enumerate(type.fields)]
    return graph.bundle(type, fields)


def _rearranged(graph: Graph, name: str, type: Type, arguments: list[Node]) -> Node | None:
    if name == "stepvector":
        return graph.bundle(type, [graph.constant(type.element, n) for n in range(type.count)])
    lanes = arguments[0].parts
    start = arguments[-1].value
    if name == "reverse":
        lanes = lanes[::-1]
    elif name == "extract":
        lanes = lanes[start : start + type.count]
    elif name == "insert":
        lanes = lanes[:start] + arguments[1].parts + lanes[start + len(arguments[1].parts) :]
    elif name.startswith("interleave"):
        lanes = [each.parts[index] for index in range(len(lanes)) for each in arguments]
    elif name.startswith("deinterleave"):
        step = len(type.fields)
        return graph.bundle(
            type, [graph.bundle(each, lanes[n::step]) for n, each in enumerate(type.fields)]
        )
    else:
        return None
    return graph.bundle(type, lanes) if len(lanes) == type.count else None


def _reduce(graph: Graph, operation: str, arguments: list[Node]) -> Node:
    values = arguments[:-1] + arguments[-1].parts
    result = values[0]
    for value in values[1:]:
        result = combine_lanes(graph, operation, result, value)
    return result


def _with_effects(lowerer: Lowerer, call: Instruction, name: str) -> Node | None:
    graph = lowerer.graph
    registers = graph.machine.registers
    size = graph.machine.word_size
    operands = call.operands
    if name == "va_start":
        store(graph, lowerer.variadic_start, lowerer.value(operands[0]), size)
    elif name == "va_copy":
        position = load(graph, graph.word, lowerer.value(operands[1]), size)
        store(graph, position, lowerer.value(operands[0]), size)
    elif name == "load.relative":
        table = lowerer.value(operands[0])
        entry = graph.binary(Dag.ADD, table, lowerer.word(operands[1], True))
        return graph.binary(
            Dag.ADD, table, graph.resize(load(graph, I32, entry, 4), graph.word, True)
        )
    elif name in ACCESS_FORMS:
        return lower_masked_access(lowerer, call, name)
    elif name == "eh.unwind.init":
        _clobber_saved_registers(graph)
    elif name.startswith("riscv.v"):  # A machine with vectors never comes here.
        raise InputError(f"intrinsic @llvm.{name} needs the V extension: add -mattr=+v")
    elif name.startswith("riscv."):
        from imugi.codegen.isel.lower.riscv_intrinsics import lower_riscv_intrinsic

        arguments = [lowerer.value(each) for each in call.arguments]
        return lower_riscv_intrinsic(graph, name[6:], call.type, arguments)
    elif name == "vscale":
        from imugi.codegen.vector.scalable import times_vscale

        return graph.resize(times_vscale(graph, 1), call.type)
    elif name == "stackguard":
        return guard_value(graph)
    elif name == "stacksave" or name == "stackaddress":
        return graph.read_register(registers.stack_pointer, graph.word)
    elif name == "stackrestore":
        graph.write_register(registers.stack_pointer, lowerer.value(operands[0]))
    elif name in ("trap", "ubsantrap", "debugtrap"):
        _trap(lowerer, call, name)
    elif name == "frameaddress" or name == "returnaddress":
        return _walk_frames(lowerer, lowerer.value(operands[0]).value, name == "returnaddress")
    elif name == "eh.dwarf.cfa" or name == "sponentry":
        return graph.frame(graph.function.fixed_slot(0))
    elif name == "eh.typeid.for":
        return graph.constant(I32, graph.function.selector_of(operands[0]))
    elif name == "thread.pointer":
        return graph.read_register(registers.number("x4"), graph.word)
    elif name == "read_register" or name == "read_volatile_register":
        if graph.has_vectors and _register_name(call) == "vlenb":
            from imugi.codegen.vector.scalable import times_vscale

            return graph.resize(times_vscale(graph, 8), call.type)
        return graph.resize(
            graph.read_register(_named_register(lowerer, call), graph.word), call.type
        )
    elif name == "write_register":
        graph.write_register(_named_register(lowerer, call), lowerer.word(operands[1]))
    elif name == "clear_cache":
        _clear_cache(graph, [lowerer.value(each) for each in operands[:2]])
    elif name == "init.trampoline":
        from imugi.codegen.isel.lower.indirect import write_trampoline

        start, callee, chain = [lowerer.value(each) for each in operands[:3]]
        _clear_cache(graph, [start, write_trampoline(graph, start, callee, chain)])
    elif name == "adjust.trampoline":
        return lowerer.value(operands[0])
    elif name == "readcyclecounter" or name == "readsteadycounter":
        return _read_counter(lowerer, "cycle" if name == "readcyclecounter" else "time", call.type)
    elif name in _OF_ENVIRONMENT:
        from imugi.codegen.isel.lower.float_environment import lower_environment

        return lower_environment(graph, name, call.type, [lowerer.value(e) for e in call.arguments])
    elif name == "prefetch":
        from imugi.codegen.isel.lower.riscv_intrinsics import lower_prefetch

        lower_prefetch(
            graph, lowerer.value(operands[0]), not is_null(operands[1]), not is_null(operands[3])
        )
    else:
        return None
    return graph.number(0)


def _trap(lowerer: Lowerer, call: Instruction, name: str) -> None:
    graph = lowerer.graph
    handler = call.attributes.function.string("trap-func-name")
    handler = handler or graph.symbols.requests.trap_function
    if handler:
        call_library(graph, handler, VOID, [lowerer.word(each) for each in call.arguments])
    else:
        graph.emit(MachineInstruction(TRAP, [], [], int(name == "debugtrap")), NO_NODES)


def _clear_cache(graph: Graph, bounds: list[Node]) -> None:
    if "linux" in graph.symbols.options.triple:  # Only the kernel can reach the other harts.
        call_library(graph, "__riscv_flush_icache", VOID, [*bounds, graph.number(0)])
        return
    call_library(graph, "__clear_cache", VOID, bounds)
    if "zifencei" in graph.machine.target.extensions:  # libgcc's routine does nothing.
        from imugi.codegen.isel.lower.asm_template import emit_template

        emit_template(graph, "fence.i", 0, [])


def _clobber_saved_registers(graph: Graph) -> None:
    machine = graph.machine
    graph.function.has_frame_pointer = True  # Which saves that register, and keeps it from others.
    saved = [each for each in machine.registers.order if machine.is_callee_saved[each]]
    instruction = MachineInstruction(
        ASSEMBLY, [each for each in saved if each != machine.registers.frame_pointer], []
    )
    instruction.assembly = Assembly([""], [])
    graph.emit(instruction, NO_NODES)


def lower_eh_return(lowerer: Lowerer, call: Instruction) -> None:
    """A tail call to the handler. Every register comes from the frame, which the unwinder edits."""
    graph = lowerer.graph
    convention = graph.machine.convention
    if call.next is None or (call.next.opcode != Op.UNREACHABLE and call.next.opcode != Op.RET):
        raise InputError("a call of 'llvm.eh.return' must end its function")
    _clobber_saved_registers(graph)
    check_guard(graph)
    handler = (convention.tail_call, lowerer.value(call.operands[1]))
    offset = (convention.chain, lowerer.word(call.operands[0], True))
    graph.emit(MachineInstruction(TAIL_CALL, [], write_all(graph, [handler, offset]), 1), NO_NODES)


def _read_counter(lowerer: Lowerer, counter: str, type: Type) -> Node:
    from imugi.codegen.isel.lower.asm_template import emit_template

    graph = lowerer.graph
    if graph.width == 64:
        return emit_template(graph, f"csrrs $0, {counter}, zero", 1, [])[0]
    graph.begin_loop([])  # Until the low half does not carry into the high one meanwhile.
    high, low, again = [
        emit_template(graph, f"csrrs $0, {counter}{half}, zero", 1, [])[0]
        for half in ("h", "", "h")
    ]
    graph.end_loop([], graph.compare(Dag.NE, high, again))
    return graph.bundle(type, [low, high])


def _register_name(call: Instruction) -> str:
    operand = call.operands[0]
    node = operand.metadata if isinstance(operand, MetadataOperand) else None
    name = node.operands[0] if isinstance(node, MDNode) and node.operands else None
    return name.text if isinstance(name, MDString) else ""


def _named_register(lowerer: Lowerer, call: Instruction) -> int:
    registers = lowerer.graph.machine.registers
    register = registers.number(_register_name(call))
    if register in registers.order or register == registers.return_address:
        raise InputError(f"register {registers.names[register]} is not reserved, so it has no name")
    return register


def _walk_frames(lowerer: Lowerer, depth: int, wants_return_address: bool) -> Node:
    graph = lowerer.graph
    if wants_return_address and depth == 0:
        return lowerer.return_address
    if not 0 <= depth <= 1 << 12:
        raise InputError(f"a frame {depth} calls up is beyond the limit of 4096")
    size = graph.machine.word_size
    graph.function.has_frame_pointer = True
    frame = graph.read_register(graph.machine.registers.frame_pointer, graph.word)
    for _ in range(depth):
        frame = load(graph, graph.word, offset_address(graph, frame, -2 * size), size)
    if wants_return_address:
        return load(graph, graph.word, offset_address(graph, frame, -size), size)
    return frame


def lower_va_arg(lowerer: Lowerer, instruction: Instruction) -> Node:
    graph = lowerer.graph
    word = graph.machine.word_size
    list_address = lowerer.value(instruction.operands[0])
    position = load(graph, graph.word, list_address, word)
    refuse_scalable(instruction.type, "'va_arg'")
    size = graph.layout.size_of(instruction.type)
    is_indirect = size > 2 * word
    if not is_indirect and graph.layout.alignment_of(instruction.type) > word:
        if graph.machine.convention.stack_alignment > word:
            position = graph.with_number(
                Dag.AND, offset_address(graph, position, 2 * word - 1), -2 * word
            )
    taken = word if is_indirect else align_up(size, word)
    store(graph, offset_address(graph, position, taken), list_address, word)
    if is_indirect:
        position = load(graph, graph.word, position, word)
    return load(graph, instruction.type, position, word)
