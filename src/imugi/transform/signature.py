"""Changes the parameters and result of a function whose calls are all known."""

from __future__ import annotations

from typing import Final

from imugi.analysis.global_uses import GlobalUses
from imugi.analysis.memory.pointers import is_tied_to_stack
from imugi.analysis.symbol_traits import are_understood, is_opaque
from imugi.ir.attributes import EMPTY_SET, AttributeList, attribute_list
from imugi.ir.constants import const_poison
from imugi.ir.function import Argument, Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import VOID, Type, function_type
from imugi.ir.value import Value
from imugi.transform.clone import Cloner

MAX_ARGUMENTS: Final = 256  # An edit of one rebuilds the attributes of all.
_ABOUT_THE_RESULT: Final = (
    "range nonnull noundef align dereferenceable dereferenceable_or_null fpmath nofpclass".split()
)
_PLAIN_CONVENTIONS: Final = (0, 8, 9)  # C, fastcc and coldcc.


def can_change_signature(function: Function, uses: GlobalUses) -> bool:
    if not uses.is_only_called(function) or uses.is_in_musttail(function):
        return False
    if function.value_type.variadic or function.calling_convention not in _PLAIN_CONVENTIONS:
        return False
    if is_opaque(function) or not are_understood(function.attributes):
        return False
    arguments = function.arguments
    if len(arguments) > MAX_ARGUMENTS or any(is_tied_to_stack(each) for each in arguments):
        return False
    for call in uses.calls(function):
        if call.opcode == Op.CALLBR or call.details.bundles or not are_understood(call.attributes):
            return False
    return True


def change_signature(function: Function, parameters: list[Argument], result: Type) -> None:
    """Keeps these of its arguments, and takes on any new ones, whose index must be -1.

    `result` is the old type or void. What still uses a dropped argument gets poison.
    """
    poisoner = Cloner()
    for argument in function.arguments:
        if argument not in parameters:
            poisoner.values[argument] = argument.replacement or const_poison(argument.type)
            argument.replace_all_uses_with(const_poison(argument.type))
    drops_result = result is not function.return_type
    for instruction in function.instructions:
        if instruction.debug_records is not None:
            instruction.debug_records = poisoner.clone_records(instruction.debug_records)
        if instruction.opcode == Op.RET and drops_result:
            instruction.set_operands([])
    sources = [argument.index for argument in parameters]
    function.attributes = _moved_attributes(function.attributes, sources, drops_result)
    function.value_type = function_type(result, [argument.type for argument in parameters])
    function.arguments = parameters
    for index, argument in enumerate(parameters):
        argument.index = argument.id = index
    function.count_cfg_edit()
    function.normalise()


def change_call(call: Instruction, arguments: list[Value], sources: list[int]) -> None:
    """Fits a call to its callee's new signature. `sources` has each argument's old index, or -1."""
    callee = call.callee
    assert isinstance(callee, Function)
    drops_result = call.type is not callee.return_type
    made = call.clone([*arguments, callee])
    made.subtype = callee.value_type
    made.attributes = _moved_attributes(call.attributes, sources, drops_result)
    if drops_result:
        made.type = VOID
        made.flags &= ~Flag.FAST
        for kind in _ABOUT_THE_RESULT:
            made.set_metadata(kind, None)
    else:
        made.name = call.name
    made.insert_before(call)
    if call.type is not VOID:
        call.replace_all_uses_with(const_poison(call.type) if drops_result else made)
    call.erase()


def _moved_attributes(old: AttributeList, sources: list[int], drops_result: bool) -> AttributeList:
    parameters = [EMPTY_SET if source < 0 else old.parameter(source) for source in sources]
    if drops_result:
        parameters = [each.without(["returned"]) for each in parameters]
    # Only the first two parameters may be `sret`, and `allocsize` names parameters by index.
    parameters[2:] = [each.without(["sret"]) for each in parameters[2:]]
    function = old.function.without(["allocsize", "allockind"])
    return attribute_list(function, EMPTY_SET if drops_result else old.result, parameters)
