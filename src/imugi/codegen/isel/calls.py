"""Calls, returns and incoming arguments: values to and from where the convention puts them."""

from __future__ import annotations

from typing import Final, final

from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words
from imugi.codegen.isel.memory import load, offset_address, store
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.codegen.isel.signature import CallSignature, put_together, taken_apart
from imugi.codegen.isel.values import is_composite
from imugi.ir.attributes import EMPTY_SET, AttributeSet
from imugi.ir.types import FLOAT, I32, VOID, Type, int_type
from imugi.isa.operations import Dag, DagIs
from imugi.isa.registers import FIRST_FLOAT, NO_REGISTER
from imugi.machine.convention import Passed
from imugi.mir.code import CALL, RETURN, TAIL_CALL, MachineInstruction, VectorDuty
from imugi.mir.operands import Symbol
from imugi.support.bits import align_up, common_alignment
from imugi.support.errors import InputError

SIGN_EXTENDED: Final = EMPTY_SET.adding("signext")


@final
class Call:
    """One call, lowered in two steps, as an `invoke` ends its block between them."""

    def __init__(self, graph: Graph, signature: CallSignature) -> None:
        self.graph = graph
        self.signature = signature
        self._result_address: Node | None = None
        self.spoils_floats = False  # Even those that the C convention keeps.
        self.vector_duty = VectorDuty.NONE  # The callee's.
        self.check: MachineInstruction | None = None  # Of a callee in the register of tail calls.
        self._pushed = 0
        self._addresses: dict[int, Node] = {}
        self._unnamed: list[tuple[int, Node]] = []

    def inherit(self, own: CallSignature, variadic_start: Node | None) -> None:
        """For `musttail`: hands on the caller's memory, and any unnamed arguments."""
        graph = self.graph
        size = graph.machine.word_size
        self._addresses = own.addresses
        if variadic_start is not None:
            for index, register in enumerate(_unnamed_registers(graph, own)):
                address = offset_address(graph, variadic_start, size * index)
                self._unnamed.append((register, load(graph, graph.word, address, size)))

    def start(self, callee: Node | Symbol, arguments: list[Node], is_tail: bool = False) -> None:
        graph = self.graph
        signature = self.signature
        function = graph.function
        scalars: list[Node] = []
        for index, argument in enumerate(arguments):
            scalars += taken_apart(graph, argument, index >= signature.fixed_count)
        if signature.returns_in_memory:
            self._result_address = self._addresses.get(0) or temporary(graph, signature.result)
            scalars.insert(0, self._result_address)
        area = graph.frame(function.outgoing)
        if is_tail and signature.stack_size:
            area = graph.frame(function.fixed_slot(0))
        writes = self._unnamed.copy()
        stores: list[tuple[int, Node]] = []
        copies = self._addresses.copy()
        for index, scalar in enumerate(scalars):
            place = signature.places[index]
            attributes = signature.attributes[index]
            if place.vector is not None:
                from imugi.codegen.vector.calls import passed_vector

                passed = passed_vector(graph, scalar, signature.places, index, copies)
                if passed is None:
                    continue
                scalar = passed
            elif place.is_indirect:
                copy = self._addresses.get(index) or temporary(graph, scalar.type)
                store(graph, scalar, copy, _alignment(graph, scalar.type))
                scalar = copy
            _pass(graph, scalar, attributes, place, writes, stores)
        if not is_tail:
            self._reserve()
        for offset, word in stores:
            alignment = common_alignment(graph.machine.word_size, offset)
            store(graph, word, offset_address(graph, area, offset), alignment)
        instruction = MachineInstruction(TAIL_CALL if is_tail else CALL, [], [])
        instruction.immediate = 0 if is_tail else self.vector_duty
        operands = NO_NODES
        if isinstance(callee, Symbol):
            instruction.symbol = callee
        elif (
            is_tail or self.check is not None
        ):  # Any other register might be restored by the epilogue.
            writes.insert(0, (graph.machine.convention.tail_call, callee))
        else:
            operands = [callee]
        instruction.uses = write_all(graph, writes)
        if self.check is not None:
            graph.emit(self.check, NO_NODES)
        if not is_tail and not signature.returns_in_memory:
            instruction.defs = _registers_of(signature.results)
            _refuse_reserved(graph, instruction.defs)
        if self.spoils_floats and not is_tail:
            instruction.defs += [
                n for n in graph.machine.convention.callee_saved if n >= FIRST_FLOAT
            ]
        graph.emit(instruction, operands)

    def finish(self) -> Node:
        """The result; anything for a void one."""
        graph = self.graph
        signature = self.signature
        scalars: list[Node] = []
        if not signature.returns_in_memory:
            attributes = [signature.result_attributes] * len(signature.results)
            scalars = _receive(graph, signature.result_types, attributes, signature.results, {})
        self.release()
        address = self._result_address
        if address is not None:
            return load(graph, signature.result, address, _alignment(graph, signature.result))
        if signature.result is VOID:
            return graph.number(0)
        return put_together(graph, signature.result, scalars[::-1])

    def release(self) -> None:
        _move_stack(self.graph, self._pushed)

    def _reserve(self) -> None:
        function = self.graph.function
        size = align_up(self.signature.stack_size, self.graph.machine.convention.stack_alignment)
        if function.has_dynamic_stack:
            self._pushed = size
            _move_stack(self.graph, -size)
        else:
            function.outgoing.size = max(function.outgoing.size, size)


def call_library(graph: Graph, name: str, result: Type, arguments: list[Node]) -> Node:
    """Calls a C function. Its `int` and `unsigned` arguments are sign-extended, as C's are."""
    parameters = [
        (each.type, SIGN_EXTENDED if each.type is I32 else EMPTY_SET) for each in arguments
    ]
    signature = CallSignature(graph, result, parameters, len(parameters))
    if result is I32:
        signature.result_attributes = SIGN_EXTENDED
    call = Call(graph, signature)
    call.start(graph.symbols.routine(name, len(arguments), graph.function.source), arguments)
    return call.finish()


def receive_arguments(graph: Graph, signature: CallSignature) -> list[Node]:
    """The values of the function's arguments."""
    addresses = signature.addresses
    scalars = _receive(graph, signature.types, signature.attributes, signature.places, addresses)
    if signature.returns_in_memory:
        addresses[0] = scalars.pop(0)
    scalars.reverse()
    return [put_together(graph, each, scalars) for each in signature.parameters]


def _unnamed_registers(graph: Graph, signature: CallSignature) -> list[int]:
    taken = _registers_of(signature.places)
    registers = [] if signature.stack_size else graph.machine.convention.arguments
    return [each for each in registers if each not in taken]


def save_variadic_arguments(graph: Graph, signature: CallSignature) -> Node:
    """Puts unnamed argument registers just below those on the stack. Returns their address."""
    size = graph.machine.word_size
    free = _unnamed_registers(graph, signature)
    start = graph.frame(graph.function.fixed_slot(signature.stack_size - size * len(free)))
    graph.function.varargs_size = align_up(size * len(free), 2 * size)
    for index, register in enumerate(free):
        word = graph.read_register(register, graph.word)
        store(graph, word, offset_address(graph, start, size * index), size)
    return start


def return_value(graph: Graph, signature: CallSignature, value: Node | None) -> None:
    writes: list[tuple[int, Node]] = []
    if value is not None and signature.returns_in_memory:
        store(graph, value, signature.addresses[0], _alignment(graph, signature.result))
    elif value is not None:
        for scalar, place in zip(taken_apart(graph, value, False), signature.results):
            _pass(graph, scalar, signature.result_attributes, place, writes, [])
    graph.emit(MachineInstruction(RETURN, [], write_all(graph, writes)), NO_NODES)


def temporary(graph: Graph, type: Type) -> Node:
    """The address of a new slot."""
    if graph.has_vectors:
        from imugi.codegen.vector.scalable import vector_slot

        return vector_slot(graph, type)
    return graph.frame(graph.function.new_slot(graph.layout.size_of(type), _alignment(graph, type)))


def _alignment(graph: Graph, type: Type) -> int:
    return min(graph.layout.alignment_of(type), graph.machine.convention.stack_alignment)


def _move_stack(graph: Graph, distance: int) -> None:
    if distance:
        pointer = graph.machine.registers.stack_pointer
        moved = offset_address(graph, graph.read_register(pointer, graph.word), distance)
        graph.write_register(pointer, moved)


def _registers_of(places: list[Passed]) -> list[int]:
    found: list[int] = []
    for place in places:
        own = place.own_register
        found += place.registers if own == NO_REGISTER else [own]
    return found


def _refuse_reserved(graph: Graph, registers: list[int]) -> None:
    for register in registers:
        if register in graph.machine.target.reserved:
            name = graph.machine.registers.names[register]
            raise InputError(f"register {name} is reserved, but an argument or a result needs it")


def write_all(graph: Graph, writes: list[tuple[int, Node]]) -> list[int]:
    if graph.machine.target.reserved:
        _refuse_reserved(graph, [register for register, _ in writes])
    # Leaves go last: they need no register until then, and so leave theirs free for others.
    for register, value in writes:
        if not DagIs.LEAF[value.op]:
            graph.write_register(register, value)
    for register, value in writes:
        if DagIs.LEAF[value.op]:
            graph.write_register(register, value)
    return [register for register, _ in writes]


def _pass(
    graph: Graph,
    value: Node,
    attributes: AttributeSet,
    place: Passed,
    writes: list[tuple[int, Node]],
    stores: list[tuple[int, Node]],
) -> None:
    type = value.type
    if place.vector is not None and not place.is_indirect:
        if place.vector.register == NO_REGISTER:
            stores.append((place.offset, value))
        else:
            writes.append((place.vector.register, value))
        return
    assert not is_composite(type)
    if place.float_register != NO_REGISTER:
        if not graph.is_legal_type(type):  # It has 16 bits, and is boxed in a NaN.
            bits = graph.with_number(Dag.OR, graph.resize(graph.bits_of(value), I32), -0x10000)
            value = graph.bitcast(bits, FLOAT)
        writes.append((place.float_register, value))
        return
    if type.is_int and (attributes.has("signext") or attributes.has("zeroext")):
        words = extended_words(graph, value, attributes.has("signext"))
    else:
        words = graph.words_of(graph.bits_of(value))
    count = len(place.registers)
    for index, word in enumerate(words):
        if index < count:
            writes.append((place.registers[index], word))
        else:
            stores.append((place.offset + (index - count) * graph.machine.word_size, word))


def _receive(
    graph: Graph,
    types: list[Type],
    attributes: list[AttributeSet],
    places: list[Passed],
    addresses: dict[int, Node],
) -> list[Node]:
    """Also notes in `addresses` where the indirect ones are."""
    # All registers are read first, since a conversion may call the library.
    read: list[list[Node]] = []
    for type, place in zip(types, places):
        own = place.own_register
        if own == NO_REGISTER:
            read.append([graph.read_register(each, graph.word) for each in place.registers])
        else:
            carrier = type if graph.is_legal_type(type) else FLOAT
            read.append([graph.read_register(own, carrier)])
    scalars: list[Node] = []
    for index, words in enumerate(read):
        if places[index].vector is not None:
            from imugi.codegen.vector.calls import receive_vector

            scalars.append(receive_vector(graph, types[index], places, index, words, addresses))
            continue
        scalars.append(_assemble(graph, types[index], attributes[index], places[index], words))
        if places[index].is_indirect:
            addresses[index] = words[0]
    return scalars


def _assemble(
    graph: Graph, type: Type, attributes: AttributeSet, place: Passed, words: list[Node]
) -> Node:
    if place.float_register != NO_REGISTER:
        if words[0].type is not type:
            return graph.bitcast(graph.resize(graph.bits_of(words[0]), int_type(type.width)), type)
        return words[0]
    size = graph.machine.word_size
    for index in range(place.words - len(place.registers)):
        slot = graph.function.fixed_slot(place.offset + index * size)
        words.append(load(graph, graph.word, graph.frame(slot), size))
    if place.is_indirect:
        return load(graph, type, words[0], _alignment(graph, type))
    spare = -type.width % graph.width
    if type.is_int and attributes.has("signext"):
        words[-1].know(spare + 1, 0)
    elif type.is_int and attributes.has("zeroext"):
        words[-1].know(0, spare)
    return graph.bitcast(graph.from_words(int_type(type.width), words), type)
