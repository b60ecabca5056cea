"""Attributes as users read and write them, and those that the ABI needs without being asked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from imugi.api import core
from imugi.api.checks import adopt_type, as_edit_error
from imugi.api.handles import unwrap
from imugi.formats.text.spelling import spell_attribute
from imugi.ir.attribute_table import ATTRIBUTE_POSITIONS, PROMISES, TYPE_ATTRIBUTES, Position
from imugi.ir.attributes import (
    EMPTY_SET,
    Attribute,
    AttributeList,
    AttributeSet,
    attribute_list,
    attribute_set,
)
from imugi.ir.types import function_type
from imugi.ir.verify.attributes import check_attributes
from imugi.support.errors import EditError, InputError
from imugi.support.names import did_you_mean, to_bytes
from imugi.transform.symbols import instructions_using

if TYPE_CHECKING:
    from imugi.api.types import Type

OWN = -2  # Positions, beside the indices of parameters.
RESULT = -1
_EXTENSIONS = ("signext", "zeroext", "noext")
# They say how a value is passed, so a call and its callee must agree on them.
_PASSING = (*_EXTENSIONS, "byval", "byref", "sret", "inreg", "nest", "inalloca", "swiftself")
_WIDE_TRIPLES = ("riscv64", "myriscvx64")


class Attributes:
    """The attributes in one position of a function or a call.

    `"nounwind" in attributes` tests one by name, and iterating gives each as the IR spells it.
    """

    __slots__ = ("_owner", "_position")

    def __init__(self, owner: core.Function | core.Instruction, position: int) -> None:
        self._owner = owner
        self._position = position

    def get(self, name: str) -> str | None:
        """The argument of one, such as `none` for `memory`. It is `None` if that is absent."""
        settle_before_reading(self._function(), name)
        own = self._set()
        found = own.get(name) or own.get('"' + name)
        return found and (found.argument if found.type is None else found.type.text)

    def add(self, text: str, type: Type | None = None) -> None:
        """Adds one as the IR spells it: `noinline`, `align 8`, `memory(read)` or `"key"="value"`.

        `byval` and `sret` take a `type`. `zeroext` replaces `signext`, and the other way round. One
        that says how a function's argument is passed goes on its calls too.
        """
        if type is None:
            made = _parse(text)
        elif text in TYPE_ATTRIBUTES:
            made = Attribute(text, "", adopt_type(self._function().module, unwrap(type, core.Type)))
        else:
            raise EditError(f"'{text}' takes no type")
        settle_before_reading(self._function(), made.name)  # Earlier edits must not withdraw it.
        kept = self._set().without(_EXTENSIONS if made.key in _EXTENSIONS else [])
        self._store(attribute_set([*kept.attributes, made]), made.key)

    def remove(self, name: str) -> None:
        """Removes the one of this name, if it is there."""
        self._store(self._set().without([name, '"' + name]), name)

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __iter__(self) -> Iterator[str]:
        settle(self._function().parent)
        return iter([spell_attribute(each) for each in self._set().attributes])

    def __len__(self) -> int:
        return len([*iter(self)])

    def __repr__(self) -> str:
        return f"<Attributes {' '.join(self)}>"

    def _function(self) -> core.Function:
        owner = self._owner
        return owner if isinstance(owner, core.Function) else owner.function

    def _set(self) -> AttributeSet:
        return _at(self._owner.attributes, self._position)

    def _store(self, own: AttributeSet, changed: str) -> None:
        owner = self._owner
        function = self._function()
        whole = _with(owner.attributes, self._position, own)
        if isinstance(owner, core.Function):
            signature = owner.value_type
        else:
            types = [each.type for each in owner.arguments]
            signature = function_type(owner.type, types, owner.subtype.variadic)
        with as_edit_error():
            check_attributes(whole, signature, function.module.layout)
        owner.attributes = whole
        is_trusted = function.edits == function.trusted_edits
        function.edits += 1  # Its analyses may have read the old ones.
        if is_trusted:
            function.trusted_edits = function.edits
        if isinstance(owner, core.Function) and changed in _PASSING:
            for call in instructions_using(owner):
                if call.called_function is owner:
                    agree_with_callee(call)


def settle(module: core.Module | None) -> None:
    """Withdraws the attributes that edits have made untrue."""
    if module is not None and module.has_untrusted_edits:
        from imugi.driver.promises import withdraw_broken_promises

        withdraw_broken_promises(module)


def settle_before_reading(function: core.Function, name: str) -> None:
    if name in PROMISES:
        settle(function.parent)


def _at(whole: AttributeList, position: int) -> AttributeSet:
    if position >= 0:
        return whole.parameter(position)
    return whole.function if position == OWN else whole.result


def _with(whole: AttributeList, position: int, own: AttributeSet) -> AttributeList:
    if position >= 0:
        return whole.with_parameter(position, own)
    return whole.with_function(own) if position == OWN else whole.with_result(own)


def _parse(text: str) -> Attribute:
    from imugi.formats.text.parse.attributes import parse_value_attributes
    from imugi.formats.text.parse.parser import Parser
    from imugi.formats.text.parse.scanner import Token

    name = re.split(r"[ (]", text)[0]
    if name in TYPE_ATTRIBUTES:
        raise EditError(f"give the type apart, as in add('{name}', type)")
    if name not in ATTRIBUTE_POSITIONS and not text.startswith('"'):
        hint = did_you_mean(name, list(ATTRIBUTE_POSITIONS))
        raise EditError(f"'{name}' is no attribute{hint or '; write one of your own in quotes'}")
    parser = Parser(to_bytes(text), "")
    try:
        parser.advance()
        found = parse_value_attributes(parser, Position.PARAMETER).attributes
    except InputError as error:
        raise EditError(f"in the attribute '{text}': {error.message}") from None
    if len(found) != 1 or parser.kind != Token.END:
        raise EditError(f"'{text}' is not one attribute")
    return found[0]


def extension_for(type: core.Type, triple: str) -> AttributeSet:
    """How the ABI widens a `bool`, or a signed integer, to a register.

    RV64 extends the sign of a 32-bit integer even if it is unsigned. A module with no triple
    may turn out to be for RV64, and on other targets the attribute does no harm.
    """
    if not type.is_int or type.width > 32:
        return EMPTY_SET
    if type.width == 32 and triple and not triple.startswith(_WIDE_TRIPLES):
        return EMPTY_SET
    return EMPTY_SET.adding("zeroext" if type.width == 1 else "signext")


def extensions_for(signature: core.Type, triple: str) -> AttributeList:
    parameters = [extension_for(each, triple) for each in signature.fields]
    return attribute_list(EMPTY_SET, extension_for(signature.element, triple), parameters)


def agree_with_callee(call: core.Instruction) -> None:
    """Makes a direct call pass its arguments as the function takes them.

    How the result comes back is for the function alone to say.
    """
    callee = call.called_function
    if callee is None:
        return
    call.predicate = callee.calling_convention
    call.attributes = call.attributes.with_result(call.attributes.result.without(_EXTENSIONS))
    for position in range(len(callee.arguments)):
        wanted = _at(callee.attributes, position)
        names = (*_PASSING, "align") if wanted.has("byval") else _PASSING
        passing = [each for each in wanted.attributes if each.key in names]
        kept = _at(call.attributes, position).without(_PASSING).attributes
        call.attributes = _with(call.attributes, position, attribute_set([*kept, *passing]))


def pass_as_the_abi_says(call: core.Instruction) -> None:
    """For a new call."""
    triple = call.function.module.triple
    if call.called_function is None:
        call.attributes = extensions_for(call.subtype, triple).with_result(EMPTY_SET)
    else:
        agree_with_callee(call)
    for index in range(len(call.subtype.fields), call.argument_count):
        type = call.operands[index].type
        if triple or type.width < 32:  # `va_arg` of an int reads 32 bits, so it needs no guess.
            call.attributes = call.attributes.with_parameter(index, extension_for(type, triple))
