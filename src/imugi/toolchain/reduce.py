"""Shrinks a module while a test still finds it interesting.

Each kind of cut is tried on all the places where it applies, then on halves, quarters and so on.
A candidate is kept if it is valid, smaller and interesting. Rounds go on until none helps.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from imugi.formats.text.printer import print_module
from imugi.formats.text.reader import read_text
from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.constants import const_null
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.support.errors import EditError, InputError
from imugi.support.names import spell_name, to_bytes
from imugi.transform.cfg import merge_into_predecessor, remove_unreachable_blocks, replace_with_jump

Cuts = Iterator[Callable[[], object]]
_GLOBAL_NAME: Final = re.compile(r'@("[^"]*"|[-\w$.]+)')


def reduce_module(module: Module, is_interesting: Callable[[str], bool]) -> str:
    """The text of the smallest interesting module found."""
    best = print_module(module)
    rejected: set[int] = set()
    before = ""
    while before != best:
        before = best
        for kind in _KINDS:
            best = _bisect(best, kind, is_interesting, rejected)
    return best


def _bisect(
    best: str, kind: Callable[[Module], Cuts], test: Callable[[str], bool], rejected: set[int]
) -> str:
    module = _parse(best)
    size, count = _size(module, best), len(list(kind(module)))
    chunk = count
    while chunk:
        start = 0
        while start < count:
            text = _cut(best, kind, slice(start, start + chunk))
            start += chunk
            if not text or hash(text) in rejected:
                continue
            module = _parse(text)
            if _size(module, text) < size and test(text):
                best, size, count = text, _size(module, text), len(list(kind(module)))
                start -= chunk
            else:
                rejected.add(hash(text))
        chunk = min(chunk // 2, count)
    return best


def _cut(text: str, kind: Callable[[Module], Cuts], chosen: slice) -> str:
    """Empty if the result is not valid."""
    module = _parse(text)
    with suppress(EditError, InputError):
        for cut in list(kind(module))[chosen]:
            cut()
        return print_module(_parse(print_module(module)))
    return ""


def _parse(text: str) -> Module:
    return read_text(to_bytes(text), "<candidate>")


def _size(module: Module, text: str) -> tuple[int, int, int]:
    return len(_instructions(module)), len(module.globals), len(text)


def _instructions(module: Module) -> list[Instruction]:
    return [inst for function in module.definitions for inst in function.instructions]


def _definitions(module: Module) -> Cuts:
    symbols: list[Function | GlobalVariable] = [*module.definitions, *module.variables]
    for symbol in symbols:
        if not symbol.is_declaration:
            yield partial(_declare, symbol)


def _declare(symbol: Function | GlobalVariable) -> None:
    if isinstance(symbol, Function):
        symbol.drop_body()
        symbol.personality = None
    else:
        symbol.initializer = None
    symbol.linkage, symbol.comdat, symbol.metadata = "external", None, []


def _unused_globals(module: Module) -> Cuts:
    mentions = Counter(_GLOBAL_NAME.findall(print_module(module)))
    for symbol in module.globals:
        if symbol.name and mentions[spell_name(symbol.name)] == 1:
            yield partial(module.remove, [symbol])


def _debug_info(module: Module) -> Cuts:
    def strip() -> None:
        module.named_metadata.pop("llvm.dbg.cu", None)
        for symbol in module.globals:
            symbol.metadata = []
        for inst in _instructions(module):
            inst.location = inst.debug_records = None

    yield strip


def _branches(index: int, module: Module) -> Cuts:
    def take(branch: Instruction) -> None:
        if branch.parent is not None:
            function = branch.function
            replace_with_jump(branch, branch.blocks[index])
            remove_unreachable_blocks(function)

    for inst in _instructions(module):
        if inst.opcode in (Op.BR, Op.SWITCH) and inst.operands:
            yield partial(take, inst)


def _jumps(module: Module) -> Cuts:
    for function in module.definitions:
        yield partial(remove_unreachable_blocks, function)
    for block in [block for function in module.definitions for block in function.blocks]:
        if len(block.preds) == 1 and len(block.preds[0].succs) == 1:
            yield partial(merge_into_predecessor, block)


def _values(stand_ins: Callable[[Instruction], list[Value]], module: Module) -> Cuts:
    def erase(inst: Instruction) -> None:
        alike = [each for each in stand_ins(inst) if each.type is inst.type and each is not inst]
        if not inst.use_count:
            inst.erase()
        elif alike:
            inst.replace_and_erase(alike[0])

    for inst in reversed(_instructions(module)):
        if not inst.is_terminator:
            yield partial(erase, inst)


def _trimmings(module: Module) -> Cuts:
    for name in module.named_metadata:
        yield partial(module.named_metadata.pop, name)
    for field in ("source_filename", "assembly"):
        if getattr(module, field):
            yield partial(setattr, module, field, "")
    holders: list[Function | Instruction] = [*module.functions, *_instructions(module)]
    for holder in holders:
        if holder.attributes is not NO_ATTRIBUTES:
            yield partial(setattr, holder, "attributes", NO_ATTRIBUTES)
        if isinstance(holder, Instruction) and holder.metadata:
            yield partial(setattr, holder, "metadata", None)
        if isinstance(holder, Instruction) and holder.flags:
            yield partial(holder.set_flags, 0)


_KINDS: Final[list[Callable[[Module], Cuts]]] = [
    _debug_info,
    _definitions,
    _unused_globals,
    partial(_branches, 0),
    partial(_branches, -1),
    _jumps,
    partial(_values, lambda inst: [*inst.function.arguments]),
    partial(_values, lambda inst: inst.operands),
    partial(_values, lambda inst: [const_null(inst.type)] if inst.use_count else []),
    _trimmings,
]
