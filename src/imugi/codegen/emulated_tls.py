"""Emulated TLS: thread-local variables on a system that keeps nothing in the thread pointer.

Each variable `v` gives way to a control object `__emutls_v.v`, and the run-time library (libgcc or
compiler-rt) finds the running thread's copy from that. The object has four words: the size, the
alignment, one for the library's own use, and the address of the first contents, or null for zeros.
"""

from __future__ import annotations

from imugi.analysis.global_uses import add_globals_in, globals_held_by, linking_instructions
from imugi.codegen.messages import error_in
from imugi.ir.builder import Builder
from imugi.ir.constants import (
    Constant,
    ConstantExpression,
    const_aggregate,
    const_int,
    const_null,
    is_null,
)
from imugi.ir.globals import Comdat, Global, GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import PTR, function_type, int_type, struct_type
from imugi.ir.value import Value
from imugi.support.errors import InputError


def emulate_tls(module: Module) -> None:
    variables = [each for each in module.variables if each.thread_local]
    if not variables:
        return
    for symbol in module.globals:
        if not symbol.name.startswith("llvm."):
            if any([each.thread_local for each in globals_held_by(symbol)]):
                cause = "with emulated TLS, only code can take a thread-local variable's address"
                raise error_in(symbol, InputError(cause))
    controls: dict[Value, GlobalVariable] = {each: _add_control(each) for each in variables}
    for function in module.definitions:
        function.load()
        for instruction in list(linking_instructions(function)):
            _rewrite(instruction, controls)
    for variable in variables:  # What stays is named only by debug info and by `llvm.used`.
        variable.initializer = None
        variable.linkage = "external"
        variable.visibility = ""
        variable.comdat = None
        variable.metadata = []


def _add_twin(variable: GlobalVariable, twin: GlobalVariable) -> GlobalVariable:
    module = variable.module
    if twin.name in module.symbols:
        raise error_in(variable, InputError(f"emulated TLS needs the name '{twin.name}'"))
    twin.linkage = "weak" if variable.linkage == "common" else variable.linkage
    twin.visibility = variable.visibility
    twin.dso_local = variable.dso_local
    if variable.comdat is not None:
        twin.comdat = module.comdats.setdefault(twin.name, Comdat(twin.name))
    module.add(twin)
    return twin


def _add_control(variable: GlobalVariable) -> GlobalVariable:
    module = variable.module
    layout = module.layout
    word = int_type(layout.pointer_width())
    type = struct_type([word, word, PTR, PTR])
    name = variable.name or module.unique_name("unnamed")
    control = _add_twin(variable, GlobalVariable(f"__emutls_v.{name}", type))
    contents = variable.initializer
    if contents is None:
        return control
    alignment = variable.alignment or layout.preferred_alignment(variable.value_type)
    first: Constant = const_null(PTR)
    if not is_null(contents):
        template = GlobalVariable(f"__emutls_t.{name}", variable.value_type, contents)
        template.is_read_only = True
        template.alignment = alignment
        first = _add_twin(variable, template)
    size = const_int(word, layout.size_of(variable.value_type))
    fields: list[Value] = [size, const_int(word, alignment), const_null(PTR), first]
    control.initializer = const_aggregate(type, fields)
    return control


def _is_thread_local(value: Value) -> bool:
    found: list[Global] = []
    if Is.SYMBOLIC_CONSTANT[value.opcode]:
        add_globals_in(value, found)
    return any([each.thread_local for each in found])


def _rewrite(instruction: Instruction, controls: dict[Value, GlobalVariable]) -> None:
    if instruction.is_call and instruction.intrinsic == "threadlocal.address":
        instruction.replace_and_erase(_address(instruction.operands[0], instruction, controls))
        return
    made: dict[object, Value] = {}  # A phi must take one value from a block that it names twice.
    for index, operand in enumerate(instruction.operands):
        if _is_thread_local(operand):
            is_phi = instruction.opcode == Op.PHI
            place = instruction.blocks[index].terminator if is_phi else instruction
            if (place, operand) not in made:
                made[place, operand] = _address(operand, place, controls)
            instruction.set_operand(index, made[place, operand])


def _address(value: Value, before: Instruction, controls: dict[Value, GlobalVariable]) -> Value:
    """Computes a constant that is built from thread-local addresses."""
    if not _is_thread_local(value):
        return value
    function = before.function
    if value in controls:
        type = function_type(PTR, [PTR])
        finder = function.module.declare_function("__emutls_get_address", type)
        return Builder(before).call(finder, [controls[value]], type)
    if not isinstance(value, ConstantExpression):
        cause = "with emulated TLS, an aggregate cannot hold a thread-local variable's address"
        raise error_in(function, InputError(cause))
    operands = [_address(each, before, controls) for each in value.operands]
    computed = Instruction(value.operator, value.type, operands)
    computed.subtype = value.subtype
    return Builder(before).insert(computed)
