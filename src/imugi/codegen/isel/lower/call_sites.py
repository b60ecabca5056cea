"""Calls of functions: plain, tail, and `invoke` with its landing pad."""

from __future__ import annotations

from typing import Final

from imugi.analysis.memory.effects import is_lifetime_marker
from imugi.codegen.isel.calls import Call, call_library
from imugi.codegen.isel.graph import legal_parts
from imugi.codegen.isel.lower import hooks, protector
from imugi.codegen.isel.lower.control import before_leaving, lower_unreachable
from imugi.codegen.isel.lower.copies import copy_memory
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.lower.stack import static_object
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.codegen.isel.signature import CallSignature
from imugi.codegen.isel.values import from_scalars, scalar_types, scalars_of
from imugi.ir.attributes import AttributeSet, attribute_set
from imugi.ir.constants import is_undefined
from imugi.ir.conventions import CONVENTION_NAMES, CONVENTIONS, PRESERVE_MOST
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.layout import refuse_scalable
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import VOID, Type
from imugi.ir.value import Value
from imugi.mir.code import VectorDuty
from imugi.mir.operands import Symbol
from imugi.support.errors import InputError

# These pass arguments as C does. A call of the last gains nothing from what it preserves.
_LIKE_C: Final = [
    CONVENTIONS[each]
    for each in "ccc fastcc coldcc tailcc spir_func spir_kernel preserve_mostcc".split()
]


def check_convention(number: int) -> None:
    name = "" if number in _LIKE_C else CONVENTION_NAMES.get(number, f"cc {number}")
    if name and not name.startswith("riscv_v"):  # The front end has given those their types.
        raise InputError(f"the calling convention '{name}' is not supported")


def _joined(own: AttributeSet, declared: AttributeSet) -> AttributeSet:
    if own is declared or not declared.attributes:
        return own
    return attribute_set(declared.attributes + own.attributes)


def _own_byval(lowerer: Lowerer, index: int) -> Type | None:
    """Under `tailcc`, the caller's parameters need not be like the callee's."""
    return lowerer.function.attributes.parameter(index).type_of("byval")


def _prepare(lowerer: Lowerer, call: Instruction) -> tuple[CallSignature, list[Node]]:
    graph = lowerer.graph
    check_convention(call.predicate)
    callee = call.called_function
    declared = call.attributes if callee is None else callee.attributes
    key = (call.subtype, call.attributes, declared)
    known = lowerer.signatures.get(key)
    if known is not None:
        return known, [lowerer.value(each) for each in call.arguments]
    parameters = []
    arguments: list[Node] = []
    handed_on: list[tuple[Node, Node, int, int]] = []
    for index, argument in enumerate(call.arguments):
        attributes = _joined(call.attributes.parameter(index), declared.parameter(index))
        node = lowerer.value(argument)
        copied = attributes.type_of("byval")
        is_musttail = call.flags & Flag.MUSTTAIL != 0
        if copied is not None and (not is_musttail or _own_byval(lowerer, index) is copied):
            refuse_scalable(copied, "'byval'")
            size = graph.layout.size_of(copied)
            alignment = attributes.number("align") or graph.layout.alignment_of(copied)
            copy = static_object(graph, size, max(alignment, graph.machine.word_size))
            copy_memory(graph, "memcpy", copy, node, graph.number(size), alignment, 0)
            node = copy
            if is_musttail:  # Only the caller's own copy outlives its frame.
                node = lowerer.value(lowerer.function.arguments[index])
                handed_on.append((node, copy, size, alignment))
        parameters.append((argument.type, attributes))
        arguments.append(node)
    for own, copy, size, alignment in handed_on:
        copy_memory(graph, "memcpy", own, copy, graph.number(size), alignment, 0)
    signature = CallSignature(graph, call.type, parameters, len(call.subtype.fields))
    signature.result_attributes = _joined(call.attributes.result, declared.result)
    if not call.subtype.variadic and not any(each.has("byval") for _, each in parameters):
        lowerer.signatures[key] = signature
    return signature, arguments


def _callee(lowerer: Lowerer, call: Instruction) -> Node | Symbol:
    callee = call.callee
    if isinstance(callee, Global) and not callee.thread_local:
        return lowerer.graph.symbols.nearest(callee)
    return lowerer.value(callee)


def _callee_duty(lowerer: Lowerer, call: Instruction, signature: CallSignature) -> int:
    if call.opcode == Op.INVOKE:  # The unwinder gives back no vector register.
        return VectorDuty.NONE
    return signature.vector_duty(lowerer.graph, call.called_function, call.predicate)


def _new_call(
    lowerer: Lowerer, call: Instruction, signature: CallSignature, callee: Node | Symbol
) -> Call:
    made = Call(lowerer.graph, signature)
    made.spoils_floats = call.predicate == PRESERVE_MOST
    made.vector_duty = _callee_duty(lowerer, call, signature)
    if call.details.bundles and isinstance(callee, Node):
        from imugi.codegen.isel.lower.indirect import kcfi_check

        made.check = kcfi_check(lowerer.graph, call)
    return made


def lower_call(lowerer: Lowerer, call: Instruction) -> bool:
    """True if it was a tail call, which ends the block."""
    if lowerer.graph.has_vectors and _compare_in_line(lowerer, call):
        return False
    if lowerer.graph.function.guard is not None and call.has_attribute("noreturn"):
        if not call.has_attribute("nounwind"):  # The unwinder will trust the frame.
            protector.check_guard(lowerer.graph)
    signature, arguments = _prepare(lowerer, call)
    callee = _callee(lowerer, call)
    is_tail = _is_tail_call(lowerer, call, signature)
    if is_tail:
        before_leaving(lowerer)
    lowered = _new_call(lowerer, call, signature, callee)
    if call.flags & Flag.MUSTTAIL:
        lowered.inherit(
            lowerer.signature, lowerer.variadic_start if call.subtype.variadic else None
        )
    lowered.start(callee, arguments, is_tail)
    if not is_tail:
        lowerer.define(call, lowered.finish())
    return is_tail


def _compare_in_line(lowerer: Lowerer, call: Instruction) -> bool:
    from imugi.codegen.vector.copies import compare_with_vectors, is_comparison

    if call.flags & Flag.MUSTTAIL or not is_comparison(lowerer.graph, call):
        return False
    a, b, size = [lowerer.value(each) for each in call.arguments]
    result = compare_with_vectors(lowerer.graph, call, a, b, size)
    lowerer.define(call, lowerer.graph.resize(result, call.type))
    return True


def _is_tail_call(lowerer: Lowerer, call: Instruction, signature: CallSignature) -> bool:
    if not call.flags & (Flag.TAIL | Flag.MUSTTAIL):
        return False
    obstacle = _tail_call_obstacle(lowerer, call)
    if obstacle and call.flags & Flag.MUSTTAIL:
        raise InputError(f"a musttail call is not supported {obstacle}")
    if call.flags & Flag.MUSTTAIL:
        if signature.stack_size > lowerer.signature.stack_size or _indirect(signature) != _indirect(
            lowerer.signature
        ):
            raise InputError("a musttail call needs more room for arguments than its caller has")
        return True
    needs_copies = signature.returns_in_memory or bool(_indirect(signature))
    if obstacle or needs_copies or signature.stack_size:
        return False
    if _callee_duty(lowerer, call, signature) < lowerer.graph.function.vector_duty:
        return False
    if any(each.has("byval") for each in signature.attributes):
        return False
    callee = call.callee
    if isinstance(callee, Global) and callee.linkage == "extern_weak":
        return False
    own = lowerer.signature.result_attributes
    for name in ("signext", "zeroext"):
        if own.has(name) and not signature.result_attributes.has(name):
            return False
    return _may_leave_by(lowerer, call)


def _tail_call_obstacle(lowerer: Lowerer, call: Instruction) -> str:
    machine = lowerer.graph.machine
    if lowerer.function.has_attribute('"interrupt'):
        return "in an interrupt handler"
    if PRESERVE_MOST in (call.predicate, lowerer.function.calling_convention):
        return "with preserve_mostcc"
    through = machine.convention.tail_call
    if isinstance(call.callee, Global):  # The assembler chooses.
        through = 7 if "zicfilp" in machine.target.extensions else 6
    if through in machine.target.reserved:
        return f"while {machine.registers.names[through]} is reserved"
    return ""


def _indirect(signature: CallSignature) -> list[tuple[int, int]]:
    """The index and width of each scalar that is passed by its address."""
    return [(index, each.width) for index, each in enumerate(signature.places) if each.is_indirect]


def _may_leave_by(lowerer: Lowerer, call: Instruction) -> bool:
    """Does the function return at once, with the call's result if with any?"""
    graph = lowerer.graph
    attributes = lowerer.function.attributes.function
    if not graph.optimises or attributes.string("disable-tail-calls") == "true":
        return False
    if lowerer.signature.returns_in_memory or graph.avoids_tail_calls:
        return False
    if hooks.hooks_of(lowerer.function, hooks.EXIT):
        return False
    after = _next_that_matters(call.next)
    through: Value = call
    if after.opcode == Op.BR and len(after.blocks) == 1:
        target = after.blocks[0]
        for phi in target.phis:
            if phi.incoming(call.block) is call:
                through = phi
        after = _next_that_matters(target.first_non_phi)
    if after.opcode != Op.RET:
        return False
    return not after.operands or after.operands[0] is through or is_undefined(after.operands[0])


def _next_that_matters(instruction: Instruction | None) -> Instruction:
    while instruction is not None and is_lifetime_marker(instruction):
        instruction = instruction.next
    assert instruction is not None
    return instruction


def lower_invoke(lowerer: Lowerer, invoke: Instruction) -> None:
    """The call ends its block. Each outcome has a block of its own, which reads the registers."""
    graph = lowerer.graph
    source = invoke.block
    normal, unwind = invoke.blocks
    pad = unwind.first_non_phi
    if pad.opcode != Op.LANDINGPAD:
        raise InputError(f"'{pad.opcode_name}' is not supported: it is for Windows exceptions")
    signature, arguments = _prepare(lowerer, invoke)
    callee = _callee(lowerer, invoke)
    lowered = _new_call(lowerer, invoke, signature, callee)
    lowered.start(callee, arguments)
    returned = graph.side_block(graph.block.frequency)
    thrown = graph.side_block(lowerer.frequency.of_edge(source, unwind))
    thrown.landing_pad = pad
    graph.block.has_side_exits = True
    graph.add_edge(returned, returned.frequency, NO_NODES)
    graph.add_edge(thrown, thrown.frequency, NO_NODES)
    graph.enter(returned)
    lowerer.define(invoke, lowered.finish())
    lowerer.jump(source, normal)

    graph.enter(thrown)
    words = [graph.read_register(n, graph.word) for n in graph.machine.convention.arguments[:2]]
    lowered.release()
    types = scalar_types(graph, pad.type) if pad.use_count else []
    if len(types) > 2 or not all(each.is_int for each in types):
        raise InputError(f"a landingpad of type {pad.type} is not supported")
    caught = legal_parts([graph.resize(word, type) for word, type in zip(words, types)])
    graph.jump(lowerer.block(unwind), lowerer.phi_inputs(source, unwind) + caught)


def make_landing_pad(lowerer: Lowerer, pad: Instruction) -> None:
    """Its value is a phi of what each `invoke`'s own landing block reads."""
    graph = lowerer.graph
    block = lowerer.block(pad.block)
    if pad.use_count:
        scalars = [graph.phi(block, type) for type in scalar_types(graph, pad.type)]
        lowerer.define(pad, from_scalars(graph, pad.type, scalars))


def lower_resume(lowerer: Lowerer, resume: Instruction) -> None:
    exception = scalars_of(lowerer.value(resume.operands[0]))[:1]
    call_library(lowerer.graph, "_Unwind_Resume", VOID, exception)
    lower_unreachable(lowerer)
