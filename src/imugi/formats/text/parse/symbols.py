"""Global variables, aliases, ifuncs, comdats and the headers of functions."""

from __future__ import annotations

from typing import Final, final

from imugi.formats.text.parse.attributes import (
    FunctionAttributes,
    parse_convention,
    parse_value_attributes,
)
from imugi.formats.text.parse.bodies import Body
from imugi.formats.text.parse.metadata import parse_node
from imugi.formats.text.parse.parser import Parser
from imugi.formats.text.parse.scanner import Token, Word
from imugi.formats.text.parse.tables import accept_table
from imugi.formats.text.parse.types import (
    check_result_type,
    parse_address_space,
    parse_type,
    parse_value_type,
)
from imugi.formats.text.parse.values import (
    parse_constant,
    parse_expression,
    parse_then,
    parse_typed_constant,
)
from imugi.ir.attribute_table import Position
from imugi.ir.attributes import EMPTY_SET, AttributeSet, attribute_list
from imugi.ir.constants import Constant, const_poison
from imugi.ir.function import Function
from imugi.ir.globals import (
    CODE_MODELS,
    DLL_STORAGES,
    LINKAGES,
    SANITIZERS,
    SELECTIONS,
    THREAD_MODELS,
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    Comdat,
    Global,
    GlobalAlias,
    GlobalVariable,
)
from imugi.ir.metadata import MDNode
from imugi.ir.opcodes import Op
from imugi.ir.types import PTR, Type, function_type
from imugi.ir.upgrade.newer import PREFERRED_ALIGNMENT

_LINKAGES: Final = list(LINKAGES.values())
_SELECTIONS: Final = [*SELECTIONS.values(), "noduplicates"]
_BYTES_PER_INSTRUCTION: Final = 45


@final
class _Prefix:
    """The keywords that every kind of global may start with."""

    def __init__(self, p: Parser) -> None:
        self.linkage = p.accept_one_of(_LINKAGES)
        self.dso_local = p.accept_one_of(["dso_local", "dso_preemptable"]) == "dso_local"
        visibility = p.accept_one_of(["default", *VISIBILITIES])
        self.visibility = "" if visibility == "default" else visibility
        self.dll_storage = p.accept_one_of(DLL_STORAGES)

    def apply(self, symbol: Global) -> None:
        symbol.linkage = self.linkage or "external"
        symbol.visibility = self.visibility
        symbol.dll_storage = self.dll_storage
        symbol.dso_local = self.dso_local or symbol.implies_dso_local


def _add(p: Parser, word: Word, symbol: Global, position: int) -> None:
    if word.number < 0 and not word.text:
        word = p.numbered(p.next_global)
    if word.symbol is not None:
        raise p.error(f"'@{word.spelling}' is defined twice", position)
    if word.number >= 0:
        if word.number < p.next_global:
            raise p.error(f"numbers must rise: expected '@{p.next_global}' or greater", position)
        p.next_global = word.number + 1
    word.symbol = symbol
    p.positions[symbol] = position
    p.module.add(symbol)


def parse_comdat_definition(p: Parser) -> None:
    name = p.word.text or p.word.spelling
    if name in p.module.comdats and p.undefined_comdats.pop(name, -1) < 0:
        raise p.error(f"comdat '${p.word.spelling}' is defined twice")
    p.advance()
    p.expect(Token.EQUALS)
    p.expect_keyword("comdat")
    selection = p.expect_one_of(_SELECTIONS, "a kind of selection, such as 'any'")
    comdat = p.module.comdats.setdefault(name, Comdat(name))
    comdat.selection = "nodeduplicate" if selection == "noduplicates" else selection


def _parse_comdat_use(p: Parser, symbol: Global) -> None:
    start = p.start
    name = symbol.name
    p.advance()
    if p.accept(Token.OPEN_PAREN):
        word = p.take_word(Token.COMDAT, "the name of a comdat, such as $name")
        name = word.text or word.spelling
        p.expect(Token.CLOSE_PAREN)
    if not name:
        raise p.error("a global without a name must name its comdat", start)
    if name not in p.module.comdats:
        p.module.comdats[name] = Comdat(name)
        p.undefined_comdats[name] = start
    symbol.comdat = p.module.comdats[name]


def _parse_property(p: Parser, symbol: Global) -> bool:
    """One of those that variables and functions share, if it is there."""
    if p.accept_keyword("align"):
        symbol.alignment = p.take_alignment()
    elif p.accept_keyword("section"):
        symbol.section = p.take_string()
    elif p.accept_keyword("partition"):
        symbol.partition = p.take_string()
    elif p.at("comdat"):
        _parse_comdat_use(p, symbol)
    else:
        return False
    return True


def _parse_attachment(p: Parser) -> tuple[str, MDNode]:
    kind = p.take_word(Token.METADATA_NAME, "metadata").text
    return kind, parse_node(p)


def parse_global(p: Parser) -> None:
    """`@name = ...`"""
    start = p.start
    word = p.word
    p.advance()
    p.expect(Token.EQUALS)
    prefix = _Prefix(p)
    thread_local = ""
    if p.accept_keyword("thread_local"):
        thread_local = "generaldynamic"
        if p.accept(Token.OPEN_PAREN):
            thread_local = p.expect_one_of(THREAD_MODELS[2:], "a model, such as 'initialexec'")
            p.expect(Token.CLOSE_PAREN)
    unnamed_addr = p.accept_one_of(UNNAMED_ADDRESSES)
    symbol: Global
    if p.at("alias") or p.at("ifunc"):
        symbol = _parse_alias(p, word)
    else:
        symbol = _parse_variable(p, word, prefix.linkage not in ("external", "extern_weak"))
    prefix.apply(symbol)
    symbol.thread_local = thread_local
    symbol.unnamed_addr = unnamed_addr
    _add(p, word, symbol, start)


def _parse_variable(p: Parser, word: Word, is_defined: bool) -> GlobalVariable:
    address_space = parse_address_space(p, 0)
    externally_initialized = p.accept_keyword("externally_initialized")
    is_read_only = p.expect_one_of(["global", "constant"], "'global' or 'constant'") == "constant"
    type = parse_value_type(p)
    variable = GlobalVariable(word.text, type, None, address_space)
    variable.externally_initialized = externally_initialized
    variable.is_read_only = is_read_only

    def initialize(constant: Constant) -> None:
        variable.initializer = constant

    variable.table = accept_table(p, type) if is_defined else None
    if is_defined and variable.table is None:
        parse_then(p, lambda: parse_constant(p, type), initialize)
    while p.accept(Token.COMMA):
        if p.kind == Token.METADATA_NAME:
            variable.metadata.append(_parse_attachment(p))
        elif p.accept_keyword("code_model"):
            start = p.start
            variable.code_model = p.take_string()
            if variable.code_model not in CODE_MODELS[1:]:
                raise p.error(f"expected one of {', '.join(CODE_MODELS[1:])}", start)
        elif not _parse_property(p, variable):
            variable.sanitizers.append(p.expect_one_of(SANITIZERS, "a property, such as 'align'"))
    if p.kind == Token.GROUP or p.kind == Token.STRING:
        written = FunctionAttributes(p)

        def resolve() -> None:
            variable.attributes = written.resolve(p)

        p.postponed.append(resolve)
    return variable


def _parse_alias(p: Parser, word: Word) -> GlobalAlias:
    opcode = Op.ALIAS if p.at("alias") else Op.IFUNC
    p.advance()
    type = parse_type(p)
    p.expect(Token.COMMA)
    alias = GlobalAlias(opcode, word.text, type, const_poison(PTR))
    start = p.start

    def parse() -> Constant:
        is_untyped = p.kind == Token.WORD and p.word.opcode != 0
        return parse_expression(p, PTR) if is_untyped else parse_typed_constant(p)

    def aim(target: Constant) -> None:
        if not target.type.is_pointer:
            raise p.error("expected a pointer", start)
        alias.target = target
        alias.type = target.type

    parse_then(p, parse, aim)
    while p.accept(Token.COMMA):
        if p.kind == Token.METADATA_NAME and opcode == Op.IFUNC:
            alias.metadata.append(_parse_attachment(p))
        else:
            p.expect_keyword("partition")
            alias.partition = p.take_string()
    return alias


@final
class _Parameters:
    def __init__(self, p: Parser) -> None:
        self.types: list[Type] = []
        self.attributes: list[AttributeSet] = []
        self.names: list[Word] = []
        self.variadic = False
        seen: set[Word] = set()
        number = 0
        p.expect(Token.OPEN_PAREN)
        while p.has_item(Token.CLOSE_PAREN, len(self.types)):
            if p.accept_keyword("..."):
                self.variadic = True
                p.expect(Token.CLOSE_PAREN)
                break
            self.types.append(parse_value_type(p))
            self.attributes.append(parse_value_attributes(p, Position.PARAMETER))
            word = p.word if p.kind == Token.LOCAL else p.numbered(number)
            if word in seen:
                raise p.error(f"'%{word.spelling}' is defined twice")
            if 0 <= word.number < number:
                raise p.error(f"numbers must rise: expected '%{number}' or greater")
            number = max(number, word.number + 1)
            seen.add(word)
            self.names.append(word)
            p.accept(Token.LOCAL)


def parse_function(p: Parser) -> Body | None:
    """`declare ...`, or `define ...` with a skip over the body."""
    is_defined = p.at("define")
    p.advance()
    metadata: list[tuple[str, MDNode]] = []
    while not is_defined and p.kind == Token.METADATA_NAME:
        metadata.append(_parse_attachment(p))
    prefix = _Prefix(p)
    convention = parse_convention(p)
    result_attributes = parse_value_attributes(p, Position.RESULT)
    start = p.start
    result = parse_type(p)
    check_result_type(p, result, start)
    start = p.start
    word = p.take_word(Token.GLOBAL, "the name of the function, such as @main")
    parameters = _Parameters(p)
    unnamed_addr = p.accept_one_of(UNNAMED_ADDRESSES)
    address_space = parse_address_space(p, p.module.layout.program_address_space)
    type = function_type(result, parameters.types, parameters.variadic)

    function = Function(word.text, type, address_space)
    prefix.apply(function)
    function.unnamed_addr = unnamed_addr
    function.calling_convention = convention
    function.metadata = metadata
    function.attributes = attribute_list(EMPTY_SET, result_attributes, parameters.attributes)
    for index, name in enumerate(parameters.names):
        function.arguments[index].name = name.text
    _add(p, word, function, start)
    _parse_function_properties(p, function)
    if not is_defined:
        return None
    while p.kind == Token.METADATA_NAME:
        metadata.append(_parse_attachment(p))
    if p.kind != Token.OPEN_BRACE:
        raise p.expected("'{' to start the body")
    start = p.start
    p.skip_braces()
    function.size_hint = (p.previous_end - start) // _BYTES_PER_INSTRUCTION + 1
    return Body(function, start, p.previous_end, parameters.names)


def _parse_function_properties(p: Parser, function: Function) -> None:
    written = FunctionAttributes(p)
    preferred = 0

    def resolve() -> None:
        own = written.resolve(p)
        if own.has("align"):
            function.alignment = own.number("align")
            own = own.without(["align"])
        function.attributes = function.attributes.with_function(own)
        if preferred > function.alignment:
            p.lost_hints.add(PREFERRED_ALIGNMENT)

    p.postponed.append(resolve)
    while _parse_property(p, function):
        pass
    if p.accept_keyword("prefalign"):
        p.expect(Token.OPEN_PAREN)
        preferred = p.take_alignment()
        p.expect(Token.CLOSE_PAREN)
    if p.accept_keyword("gc"):
        function.gc = p.take_string()
    for keyword in ("prefix", "prologue", "personality"):
        if p.accept_keyword(keyword):
            _parse_function_constant(p, function, keyword)


def _parse_function_constant(p: Parser, function: Function, keyword: str) -> None:
    parse_then(p, lambda: parse_typed_constant(p), lambda value: setattr(function, keyword, value))
