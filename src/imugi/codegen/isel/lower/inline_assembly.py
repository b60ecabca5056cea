"""Inline assembly: operands go where their constraints say, and the text is kept as a template."""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.memory.pointers import strip_offset
from imugi.codegen.isel.calls import temporary
from imugi.codegen.isel.graph import Graph
from imugi.codegen.isel.integers import extended_words
from imugi.codegen.isel.lower.lowerer import Lowerer
from imugi.codegen.isel.memory import load, store
from imugi.codegen.isel.node import NO_NODES, Node
from imugi.codegen.isel.values import lowered_type, reinterpret
from imugi.ir.constants import BlockAddress, ConstantInt, InlineAsm, is_null
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.types import FLOAT, I32, VOID, Type, int_type
from imugi.ir.value import Value
from imugi.isa.operations import Dag
from imugi.isa.registers import FIRST_FLOAT, FIRST_VIRTUAL, NO_REGISTER, Bank, RegisterClass
from imugi.mir.code import ASSEMBLY, COPY, JOIN, SPLIT, MachineInstruction
from imugi.mir.operands import Assembly
from imugi.support.errors import InputError

_IMMEDIATES: Final = {"I": (-2048, 2047), "J": (0, 0), "K": (0, 31)}
_SPECIALS: Final = {"comment": "#", "private": ".L"}


@final
class _Operand:
    """What `$n` stands for: text, or a register between two pieces of text."""

    def __init__(self, text: str, kind: str = "", index: int = 0, after: str = "") -> None:
        self.text = text
        self.kind = kind
        self.index = index
        self.after = after


def _parse_template(graph: Graph, text: str, operands: list[_Operand]) -> Assembly:
    pieces = [""]
    places: list[tuple[str, int]] = []
    unique = graph.function.new_label("")[2:] if "${:uid}" in text else ""
    position = 0
    while (start := text.find("$", position)) >= 0:
        pieces[-1] += text[position:start]
        position = start + 1
        if text.startswith("$", position):
            pieces[-1] += "$"
            position += 1
            continue
        if text.startswith("{", position):
            end = text.find("}", position)
            name, _, modifier = text[position + 1 : end].partition(":")
            position = end + 1 if end >= 0 else len(text)
        else:
            while position < len(text) and text[position].isdigit():
                position += 1
            name = text[start + 1 : position]
            modifier = ""
        if not name and (modifier in _SPECIALS or modifier == "uid"):
            pieces[-1] += _SPECIALS.get(modifier, unique)
            continue
        if not name.isdigit() or int(name) >= len(operands):
            raise InputError(
                f"inline assembly has no operand '{text[start : max(position, start + 2)]}'"
            )
        operand = operands[int(name)]
        if modifier == "i":
            pieces[-1] += "" if operand.kind else "i"
        elif modifier == "z" and operand.text == "0":
            pieces[-1] += graph.machine.registers.names[graph.machine.registers.zero]
        elif modifier == "n" and not operand.kind:
            pieces[-1] += f"-({operand.text})"
        elif modifier not in ("", "z", "c", "l", "N"):
            raise InputError(f"inline assembly: unknown operand modifier '{modifier}'")
        else:
            pieces[-1] += operand.text
            if operand.kind:
                places.append((operand.kind + ("N" if modifier == "N" else ""), operand.index))
                pieces.append(operand.after)
    pieces[-1] += text[position:]
    return Assembly(pieces, places)


def _result(graph: Graph, register: int, type: Type) -> Node:
    if register < FIRST_VIRTUAL:
        return graph.read_register(register, type)
    node = graph.node(Dag.RESULT, type, NO_NODES)
    node.register = register
    return node


def emit_template(graph: Graph, text: str, outputs: int, inputs: list[Node]) -> list[Node]:
    """A target's sequence on words. Its outputs come first, and share no register with an input."""
    defs = [graph.function.new_register() for _ in range(outputs)]
    operands = [_Operand("", "def", index) for index in range(outputs)]
    operands += [_Operand("", "use", index) for index in range(len(inputs))]
    instruction = MachineInstruction(ASSEMBLY, defs, [])
    instruction.assembly = _parse_template(graph, text, operands)
    instruction.early_defs = list(range(outputs)) if "\n" in text else None
    graph.emit(instruction, inputs)
    return [_result(graph, register, graph.word) for register in defs]


@final
class _Output:
    def __init__(self, type: Type, first: int, types: list[Type], address: Node | None) -> None:
        self.type = type
        self.first = first  # Its first register's index in `defs`.
        self.types = types  # Of its registers.
        self.address = address  # Where it is to be stored, if it is no result.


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
        self.constraints: list[str] = []
        self.early: list[int] = []
        self.operands: list[_Operand] = []
        self.outputs: dict[int, _Output] = {}  # By operand number.
        self.inputs: list[Node] = []
        self.writes: list[tuple[int, Node]] = []
        self.results: list[Node | None] = []
        self.spilt: list[tuple[int, Type, Node]] = []  # Results that it leaves in memory.

    def lower(self) -> None:
        call = self.call
        graph = self.graph
        source = call.callee
        assert isinstance(source, InlineAsm)
        if call.opcode == Op.INVOKE:
            raise InputError("inline assembly that may unwind is not supported")
        constraints = self.constraints = [each for each in source.constraints.split(",") if each]
        named = [self._named(each.lstrip("=&*~")) for each in constraints]
        results = call.type.fields if call.type.is_aggregate else [call.type]
        argument = 0
        labels = 0
        for constraint, register in zip(constraints, named):
            if constraint.startswith("~"):
                if register != NO_REGISTER and register not in self.instruction.defs:
                    self._define(register, True)
            elif constraint.startswith("!"):
                labels += 1
                self.operands.append(_Operand("", "label", labels))
            elif constraint.startswith("=") and "*" not in constraint:
                self._output(constraint, results[len(self.results)], None)
                self.results.append(None)
            else:
                self._argument(constraint, argument)
                argument += 1
        self.instruction.early_defs = self.early
        self.instruction.assembly = _parse_template(graph, source.text, self.operands)
        self.instruction.assembly.is_users = True
        # The return address is the scratch register of any reload, so it is set last.
        self.writes.sort(key=lambda write: write[0] == self.registers.return_address)
        for register, value in self.writes:
            graph.write_register(register, value)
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

    def _named(self, codes: str) -> int:
        if not codes.startswith("{"):
            return NO_REGISTER
        return self.registers.numbers.get(codes[1:].partition("}")[0].lower(), NO_REGISTER)

    def _define(self, register: int, is_early: bool) -> None:
        if is_early:
            self.early.append(len(self.instruction.defs))
        self.instruction.defs.append(register)
        self.instruction.ties.append(-1)

    def _registers_for(self, codes: str, type: Type) -> tuple[list[Type], int]:
        """The types of the registers that hold an operand, and the first if it is fixed."""
        graph = self.graph
        fixed = self._named(codes)
        if codes.startswith("{") and fixed == NO_REGISTER:
            raise InputError(f"inline assembly: the target has no register {codes}")
        letters = "" if fixed != NO_REGISTER else codes
        carrier = FLOAT if type.is_float and type.width == 16 else type
        wants_float = fixed >= FIRST_FLOAT or (
            "f" in letters and ("r" not in letters or type.is_float)
        )
        if "R" in letters:
            return [graph.word] * 2, NO_REGISTER
        if wants_float and carrier.is_float and graph.is_legal_type(carrier):
            return [carrier], fixed
        is_integer = fixed != NO_REGISTER or any(letter in letters for letter in "rgX")
        if wants_float or not is_integer or letters.startswith("^v"):
            raise InputError(f"inline assembly: constraint '{codes}' cannot hold this {type}")
        return [graph.word] * graph.word_count(int_type(graph.layout.size_in_bits(type))), fixed

    def _class_for(self, codes: str, type: Type) -> RegisterClass:
        """Of an operand whose register is not fixed."""
        compact = "c" if codes.startswith("^c") else ""
        if "R" in codes:
            return self.registers.class_named(f"gpr{compact}_pair")
        usual = self.graph.machine.class_of(type)
        if compact:
            name = f"fprc{usual.width}" if usual.bank == Bank.FLOAT else "gprc"
            return self.registers.class_named(name)
        return usual

    def _moved(self, words: list[Node], register_class: RegisterClass) -> Node:
        """The value in a register of that class."""
        graph = self.graph
        register = graph.function.new_register(register_class)
        graph.emit(MachineInstruction(JOIN if len(words) > 1 else COPY, [register], []), words)
        return _result(graph, register, words[0].type)

    def _output(self, constraint: str, type: Type, address: Node | None) -> None:
        graph = self.graph
        codes = constraint.lstrip("=&*").partition("|")[0]
        if _is_memory_only(codes):
            place = temporary(graph, type)
            self.spilt.append((len(self.results), type, place))
            self._memory(place)
            return
        types, fixed = self._registers_for(codes, type)
        first = len(self.instruction.defs)
        if fixed != NO_REGISTER:
            registers = [fixed + index for index in range(len(types))]
        else:
            own = self._class_for(codes, types[0])
            registers = [graph.function.new_register(own) for _ in types[:: own.units]]
        for register in registers:
            self._define(register, "&" in constraint)
        self.outputs[len(self.operands)] = _Output(lowered_type(graph, type), first, types, address)
        self.operands.append(_Operand("", "def", first))

    def _memory(self, address: Node) -> None:
        self.operands.append(_Operand("0(", "use", len(self.inputs), ")"))
        self.inputs.append(address)

    def _argument(self, constraint: str, index: int) -> None:
        graph = self.graph
        value = self.call.operands[index]
        codes = constraint.lstrip("=&*%").partition("|")[0]
        letters = "" if codes.startswith("{") else codes
        pointee = self.call.attributes.parameter(index).type_of("elementtype")
        text = self._immediate(letters, value) if pointee is None else ""
        if text:
            self.operands.append(_Operand(text))
            return
        node = self.lowerer.value(value)
        is_tied = str(len(self.operands)) in self.constraints and not _is_memory_only(codes)
        if pointee is not None and not is_tied and any(letter in letters for letter in "mAogX"):
            self._memory(node)
        elif pointee is not None and constraint.startswith("="):
            self._output(constraint, pointee, node)
        elif letters == "p":
            self._memory(node)
        elif _is_memory_only(codes):
            place = temporary(graph, node.type)
            store(graph, node, place, 1)
            self._memory(place)
        else:
            self._input(codes, node if pointee is None else load(graph, pointee, node, 1))

    def _immediate(self, letters: str, value: Value) -> str:
        """Its text, if it is a constant that the constraint allows."""
        takes_any = any(letter in letters for letter in "iXg")
        if isinstance(value, ConstantInt) or (is_null(value) and value.type.is_pointer):
            number = 0
            if isinstance(value, ConstantInt):
                number = value.unsigned if value.type.width == 1 else value.signed
            ranges = [_IMMEDIATES[letter] for letter in letters if letter in _IMMEDIATES]
            fits = takes_any or "n" in letters or any(low <= number <= high for low, high in ranges)
            return str(number) if fits else ""
        if not value.is_constant or not (takes_any or "s" in letters or "S" in letters):
            return ""
        if isinstance(value, BlockAddress):
            return self.graph.symbols.block_label(value)
        base, offset = strip_offset(value, self.graph.layout)
        return self.graph.symbols.of(base).plus(offset) if isinstance(base, Global) else ""

    def _input(self, codes: str, value: Node) -> None:
        tied = self.outputs.get(int(codes)) if codes.isdigit() else None
        if tied is None:
            types, fixed = self._registers_for(codes, value.type)
        else:
            types = tied.types
            fixed = self.instruction.defs[tied.first]
        words = self._to_registers(value, types)
        if NO_REGISTER < fixed < FIRST_VIRTUAL:
            self.writes += [(fixed + index, word) for index, word in enumerate(words)]
            self.operands.append(_Operand("", "fixed", fixed))
            return
        own = (
            self._class_for(codes, types[0]) if tied is None else self.graph.function.classes[fixed]
        )
        if own.units > 1:
            words = [self._moved([*words, self.graph.number(0)][: own.units], own)]
        elif own is not own.element:
            words = [self._moved([each], own) for each in words]
        self.operands.append(_Operand("", "use", len(self.inputs)))
        for index, word in enumerate(words):
            if tied is not None:
                self.instruction.ties[tied.first + index] = len(self.inputs)
            self.inputs.append(word)

    def _to_registers(self, value: Node, types: list[Type]) -> list[Node]:
        graph = self.graph
        if types[0] is value.type:
            return [value]
        bits = reinterpret(graph, value, int_type(graph.layout.size_in_bits(value.type)))
        if types[0].is_float:
            return [
                graph.bitcast(graph.with_number(Dag.OR, graph.resize(bits, I32), -0x10000), FLOAT)
            ]
        return extended_words(graph, bits, bits.type is I32)[: len(types)]

    def _words_of(self, output: _Output) -> list[Node]:
        graph = self.graph
        function = graph.function
        defs = self.instruction.defs[output.first :]
        own = function.classes[defs[0]]
        if own is own.element:
            return [_result(graph, defs[index], type) for index, type in enumerate(output.types)]
        # The value's users may take any register.
        parts = [function.new_register(own.element) for _ in output.types]
        if own.units > 1:
            graph.emit(MachineInstruction(SPLIT, parts, defs[:1]), NO_NODES)
        else:
            for part, register in zip(parts, defs):
                graph.emit(MachineInstruction(COPY, [part], [register]), NO_NODES)
        return [_result(graph, part, type) for part, type in zip(parts, output.types)]

    def _collect(self) -> None:
        graph = self.graph
        outputs = list(self.outputs.values())
        read = [self._words_of(each) for each in outputs]
        for position, type, place in self.spilt:
            self.results[position] = load(graph, type, place, 1)
        for output, words in zip(outputs, read):
            value = words[0]
            if value.type is not output.type:
                bits = int_type(graph.layout.size_in_bits(output.type))
                whole = (
                    graph.bits_of(value)
                    if value.type.is_float
                    else graph.from_words(bits, words[: graph.word_count(bits)])
                )
                value = reinterpret(graph, graph.resize(whole, bits), output.type)
            if output.address is None:
                self.results[self.results.index(None)] = value
            else:
                store(graph, value, output.address, 1)
        values = [each for each in self.results if each is not None]
        if self.call.type.is_aggregate:
            self.lowerer.define(self.call, graph.bundle(self.call.type, values))
        elif self.call.type is not VOID:
            self.lowerer.define(self.call, values[0])


def _is_memory_only(codes: str) -> bool:
    if codes.startswith("{") or any(letter in codes for letter in "rfgX"):
        return False
    return any(letter in codes for letter in "mAo")
