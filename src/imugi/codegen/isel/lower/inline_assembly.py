"""Inline assembly: operands go where their constraints say, and the text is kept as a template."""

from __future__ import annotations

from typing import final

from imugi.codegen.isel.calls import temporary
from imugi.codegen.isel.lower.asm_constraints import (
    ADDRESS,
    CONSTANT,
    MEMORY,
    NOT_MASK_REGISTER,
    AsmOperand,
    constant_text,
    named_register,
    read_operands,
)
from imugi.codegen.isel.lower.asm_template import (
    Placeholder,
    operand_number,
    parse_template,
    result_in,
)
from imugi.codegen.isel.lower.asm_values import (
    class_for,
    from_registers,
    stored,
    to_registers,
    word_types,
)
from imugi.codegen.isel.lower.copies import copy_memory
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.codegen.isel.values import lowered_type
from imugi.ir.constants import InlineAsm
from imugi.ir.instruction import Instruction
from imugi.ir.layout import refuse_scalable
from imugi.ir.opcodes import Op
from imugi.ir.types import VOID, Kind, Type
from imugi.isa.registers import (
    FIRST_FLOAT,
    FIRST_VECTOR,
    FIRST_VIRTUAL,
    NO_REGISTER,
    Bank,
    group_at,
    overlap,
)
from imugi.mir.code import ASSEMBLY, COPY, SPLIT, MachineInstruction
from imugi.support.errors import InputError


@final
class _Output:
    def __init__(self, operand: AsmOperand, address: Node | None) -> None:
        self.operand = operand
        self.address = address  # Where it ends up in memory, if it does.
        self.first = 0  # Its first register's index in `defs`.
        self.types: list[Type] = []  # Of its words in registers; none if it stays in memory.
        self.has_input = False


def lower_inline_assembly(lowerer: Lowerer, call: Instruction) -> None:
    _Statement(lowerer, call).lower()


@final
class _Statement:
    def __init__(self, lowerer: Lowerer, call: Instruction) -> None:
        self.lowerer = lowerer
        self.graph = lowerer.graph
        self.registers = lowerer.graph.machine.registers
        self.call = call
        self.instruction = MachineInstruction(ASSEMBLY, [], [])
        self.instruction.ties = []
        self.early: list[int] = []
        self.named: list[int] = []  # The registers that constraints name.
        self.outputs: dict[int, _Output] = {}  # By operand number.
        self.inputs: list[Node] = []
        self.writes: dict[int, Node] = {}  # The inputs in fixed registers.

    def lower(self) -> None:
        call = self.call
        graph = self.graph
        source = call.callee
        assert isinstance(source, InlineAsm)
        if call.opcode == Op.INVOKE:
            raise InputError("inline assembly that may unwind is not supported")
        constraints = [each for each in source.constraints.split(",") if each]
        operands = read_operands(graph, call, constraints)
        self.named = [named_register(graph, each.code) for each in operands]
        places: list[Placeholder] = []
        labels = 0
        for number, operand in enumerate(operands):
            if operand.is_label:
                labels += 1
                places.append(Placeholder("", "label", labels))
            else:
                places.append(
                    self._output(number, operand) if operand.is_output else self._input(operand)
                )
        if labels != (len(call.blocks) - 1 if call.opcode == Op.CALLBR else 0):
            raise InputError("the labels of inline assembly do not match its targets")
        for constraint in constraints:
            if constraint.startswith("~"):
                self._clobber(constraint[1:])
        graph.function.has_vectors |= any([each.is_in_vectors for each in operands])
        if any([each.code == NOT_MASK_REGISTER for each in operands]):
            self._occupy_mask_register()
        self.instruction.early_defs = self.early
        self.instruction.assembly = parse_template(graph, source.text, places)
        self.instruction.assembly.is_users = True
        # The return address is the scratch register of any reload, so it is set last.
        for register in sorted(self.writes, key=lambda n: n == self.registers.return_address):
            graph.write_register(register, self.writes[register])
            self.instruction.uses.append(register)
        graph.emit(self.instruction, self.inputs)
        if labels:
            self._go_on()
        else:
            self._collect()
            if call.opcode == Op.CALLBR:
                self.lowerer.jump(call.block, call.blocks[0])

    def _go_on(self) -> None:
        """Ends the block of an `asm goto`."""
        graph = self.graph
        block = graph.block
        count = len(graph.nodes[block.id])
        self._collect()
        if len(graph.nodes[block.id]) != count:
            raise InputError("an output of asm goto must be a value in a register of its own kind")
        doors = [
            graph.side_block(block.frequency / len(self.call.blocks)) for _ in self.call.blocks
        ]
        block.has_side_exits = True
        for door in doors:
            graph.add_edge(door, door.frequency, NO_NODES)
        for door, target in zip(doors, self.call.blocks):
            graph.enter(door)
            self.lowerer.jump(self.call.block, target)

    def _clobber(self, code: str) -> None:
        register = named_register(self.graph, code)
        if code.startswith("{v") and self.graph.has_vectors:
            self.graph.function.has_vectors = True
        elif code.startswith("{v") and self.lowerer.function.has_attribute('"interrupt'):
            raise InputError("an interrupt handler can save vector state only if its target has V")
        if register != NO_REGISTER and not self.instruction.writes(register):
            self._define(register, True)

    def _occupy_mask_register(self) -> None:
        """Keeps the operands out of v0, but for those that name it."""
        is_read = any([overlap(each, FIRST_VECTOR) for each in self.writes])
        defs = self.instruction.defs
        found = [index for index, each in enumerate(defs) if overlap(each, FIRST_VECTOR)]
        if not found:
            self._define(FIRST_VECTOR, not is_read)
        elif not is_read and found[0] not in self.early:
            self.early.append(found[0])

    def _define(self, register: int, is_early: bool) -> None:
        if is_early:
            self.early.append(len(self.instruction.defs))
        self.instruction.defs.append(register)
        self.instruction.ties.append(-1)

    def _fixed_registers(self, operand: AsmOperand, count: int) -> list[int]:
        """A wide value goes on into the next registers, or if those are not free, into any."""
        first = named_register(self.graph, operand.code)
        if first == NO_REGISTER:
            return [NO_REGISTER] * count
        if operand.is_in_vectors:
            whole = self.graph.machine.class_of(word_types(self.graph, operand)[0])
            return [group_at(first, whole.units)]
        found = [first]
        for register in range(first + 1, first + count):
            is_free = register < FIRST_FLOAT and register in self.registers.order
            is_taken = register == self.registers.frame_pointer or register in self.named
            found.append(register if is_free and not is_taken else NO_REGISTER)
        return found

    # Operands.

    def _memory(self, address: Node) -> Placeholder:
        self.inputs.append(address)
        return Placeholder("0(", "use", len(self.inputs) - 1, ")")

    def _output(self, number: int, operand: AsmOperand) -> Placeholder:
        graph = self.graph
        address = None if operand.argument is None else self.lowerer.value(operand.argument)
        output = self.outputs[number] = _Output(operand, address)
        if operand.code == MEMORY:
            output.address = place = address or temporary(graph, operand.type)
            return self._memory(place)
        output.first = len(self.instruction.defs)
        output.types = word_types(graph, operand)
        own = class_for(graph, operand.code, output.types[0])
        for register in self._fixed_registers(operand, max(len(output.types) // own.units, 1)):
            if register == NO_REGISTER:
                register = graph.function.new_register(own)
            elif self.instruction.writes(register):
                raise InputError(f"inline assembly has two outputs in {operand.code}")
            self._define(register, operand.is_early)
        return Placeholder("", "def", output.first)

    def _input(self, operand: AsmOperand) -> Placeholder:
        graph = self.graph
        code = operand.code
        assert operand.argument is not None
        if code == CONSTANT:
            return Placeholder(constant_text(graph, operand.argument))
        value = self.lowerer.value(operand.argument)
        if code == ADDRESS or (code == MEMORY and operand.is_indirect):
            return self._memory(value)
        if code == MEMORY:
            return self._memory(stored(graph, value))
        if operand_number(code) >= 0:
            return self._tied_input(operand, value, self.outputs[int(code)])
        types = word_types(graph, operand)
        own = class_for(graph, code, types[0])
        words = to_registers(graph, operand, value, types, own)
        return self._pass(words, self._fixed_registers(operand, len(words)), -1)

    def _tied_input(self, operand: AsmOperand, value: Node, output: _Output) -> Placeholder:
        graph = self.graph
        if output.has_input:
            raise InputError(f"inline assembly ties two inputs to output {operand.code}")
        output.has_input = True
        if output.types:
            defs = self.instruction.defs[output.first :]
            own = class_for(graph, output.operand.code, output.types[0])
            words = to_registers(graph, operand, value, output.types, own)
            fixed = [each if each < FIRST_VIRTUAL else NO_REGISTER for each in defs[: len(words)]]
            return self._pass(words, fixed, output.first)
        address = output.address
        assert address is not None
        if not operand.is_indirect or value is not address:
            source = value if operand.is_indirect else stored(graph, value)
            types = [lowered_type(graph, each.type) for each in (operand, output.operand)]
            for type in types:
                refuse_scalable(type, "inline assembly: an input that is tied to memory")
            size = graph.number(min([graph.layout.store_size(each) for each in types]))
            copy_memory(graph, "memmove", address, source, size, 1, 0)
        return self._memory(address)

    def _pass(self, words: list[Node], fixed: list[int], tie: int) -> Placeholder:
        """`tie` is the index of the def that the first word must share its register with."""
        place = Placeholder("", "use", len(self.inputs))
        for index, word in enumerate(words):
            register = fixed[index]
            if register == NO_REGISTER:
                if tie >= 0:
                    self.instruction.ties[tie + index] = len(self.inputs)
                self.inputs.append(word)
            elif self.writes.setdefault(register, word) is not word or self._is_shared(register):
                name = self.registers.names[register]
                raise InputError(f"inline assembly has two inputs in {{{name}}}")
        return place if fixed[0] == NO_REGISTER else Placeholder("", "fixed", fixed[0])

    def _is_shared(self, register: int) -> bool:
        return any([each != register and overlap(each, register) for each in self.writes])

    # Results.

    def _words_of(self, output: _Output) -> list[Node]:
        graph = self.graph
        function = graph.function
        defs = self.instruction.defs[output.first :]
        if not output.types:
            return []
        own = function.classes[defs[0]]
        if own is own.element or own.bank == Bank.VECTOR:
            return [result_in(graph, each, type) for each, type in zip(defs, output.types)]
        # The value's users may take any register.
        parts = [function.new_register(own.element) for _ in output.types]
        if own.units > 1:
            graph.emit(MachineInstruction(SPLIT, parts, defs[:1]), NO_NODES)
        else:
            for part, register in zip(parts, defs):
                graph.emit(MachineInstruction(COPY, [part], [register]), NO_NODES)
        return [result_in(graph, part, type) for part, type in zip(parts, output.types)]

    def _collect(self) -> None:
        graph = self.graph
        outputs = list(self.outputs.values())
        read = [self._words_of(each) for each in outputs]
        results: list[Node] = []
        for output, words in zip(outputs, read):
            address = output.address
            if output.operand.is_indirect and not words:
                continue
            type = lowered_type(graph, output.operand.type)
            if words:
                value = from_registers(graph, words, type)
                if address is not None:
                    store(graph, value, address, 1)
                    continue
                if not type.is_aggregate:
                    results.append(value)
                    continue
                address = stored(graph, value)
            assert address is not None
            results.append(load(graph, type, address, 1))
        if self.call.type.kind == Kind.STRUCT:
            self.lowerer.define(self.call, graph.bundle(self.call.type, results))
        elif self.call.type is not VOID:
            self.lowerer.define(self.call, results[0])
