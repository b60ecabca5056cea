"""Runs small functions on integers and one array, to compare them before and after a pass."""

from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.fold.integer_operations import FLAG_BITS, operation_of
from imugi.ir.constants import ConstantInt, const_int, const_poison, element_of
from imugi.ir.opcodes import Op
from imugi.ir.types import I64
from imugi.support.operations import INTEGERS, OPERATIONS

LAYOUT = 'target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"\n'
BASE = 1 << 20


class Undefined(Exception):
    """The run branched on poison, used it as an address, or did not end."""


def breaks_a_flag(instruction, operands):
    """Constant folding ignores flags, but here they matter."""
    name = operation_of(instruction)
    if not name or not all(isinstance(each, ConstantInt) for each in operands):
        return False
    words = [each.unsigned for each in operands]
    return any(
        breaks(INTEGERS, operands[0].type.width, instruction.type.width, words)
        for flag, breaks in OPERATIONS[name].poison.items()
        if flag and instruction.flags & FLAG_BITS[flag]
    )


def defined(value):
    if not isinstance(value, ConstantInt):
        raise Undefined
    return value.unsigned


class Run:
    """Pointers are held as i64. `result` is None for poison; `counts` has each block's runs."""

    def __init__(self, function, *arguments):
        self.layout = function.module.layout
        self.memory = {}
        self.calls = []
        self.counts = {}
        self.values = {
            each: const_int(I64 if each.type.is_pointer else each.type, given)
            for each, given in zip(function.arguments, arguments)
        }
        for number, table in enumerate(function.module.variables, 2):
            self.values[table] = const_int(I64, number * BASE)
            size = self.layout.size_of(table.value_type.element)
            for index in range(table.value_type.count):
                entry = element_of(table.initializer, index).unsigned
                self.write(number * BASE + index * size, size, entry)
        self.result = self.run(function.entry)

    @property
    def outcome(self):
        changed = {at: byte for at, byte in self.memory.items() if at < 2 * BASE}
        return self.result, self.calls, {at: b for at, b in changed.items() if b != at % 23}

    def get(self, value):
        return self.values.get(value, value)

    def read(self, address, size):
        places = range(address, address + size)
        return int.from_bytes(bytes(self.memory.get(at, at % 23) for at in places), "little")

    def write(self, address, size, number):
        self.memory.update(enumerate(number.to_bytes(size, "little"), address))

    def run(self, block):
        source = None
        for _ in range(1500):
            self.counts[block.name] = self.counts.get(block.name, 0) + 1
            self.values.update({phi: self.get(phi.incoming(source)) for phi in block.phis})
            *body, end = block.instructions[len(block.phis) :]
            for each in body:
                self.values[each] = self.evaluate(each, [self.get(o) for o in each.operands])
            if end.opcode == Op.RET:
                value = self.get(end.operands[0])
                return value.unsigned if isinstance(value, ConstantInt) else None
            taken = defined(self.get(end.operands[0])) if end.operands else 1
            source, block = block, end.blocks[1 - taken]
        raise Undefined

    def evaluate(self, instruction, operands):
        opcode, type = instruction.opcode, instruction.type
        if opcode == Op.GETELEMENTPTR:
            if not all(isinstance(each, ConstantInt) for each in operands):
                return const_poison(I64)
            offset = operands[1].signed * self.layout.size_of(instruction.subtype)
            return const_int(I64, operands[0].signed + offset)
        if opcode == Op.LOAD:
            return const_int(type, self.read(defined(operands[0]), type.width // 8))
        if opcode == Op.STORE:
            size = operands[0].type.width // 8
            return self.write(defined(operands[1]), size, defined(operands[0]))
        if opcode == Op.CALL:
            return self.call(instruction.intrinsic, [defined(each) for each in operands[:-1]])
        if opcode == Op.PTRTOINT:
            return operands[0]
        if opcode == Op.FREEZE:
            return operands[0] if isinstance(operands[0], ConstantInt) else const_int(type, 0)
        if breaks_a_flag(instruction, operands):
            return const_poison(type)
        return fold_instruction(instruction, operands, self.layout)

    def call(self, intrinsic, arguments):
        if not intrinsic:
            return self.calls.append(arguments)
        target, source, size, _ = arguments
        if intrinsic == "memset":
            return self.write(target, size, int.from_bytes(bytes([source]) * size, "little"))
        assert intrinsic == "memmove" or abs(target - source) >= size
        return self.write(target, size, self.read(source, size))


def assert_refines(before, after, inputs):
    """@f of both modules agrees wherever the first is defined. Returns how often that was."""
    compared = 0
    for arguments in inputs:
        try:
            expected = Run(before.get_function("f"), *arguments)
        except Undefined:
            continue
        if expected.result is not None:
            assert Run(after.get_function("f"), *arguments).outcome == expected.outcome, arguments
            compared += 1
    return compared
