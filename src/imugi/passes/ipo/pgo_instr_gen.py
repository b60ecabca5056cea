"""Makes a program count its calls and branches. `transform.profiles` describes the counters."""

from __future__ import annotations

from typing import Final, final

from imugi.ir.builder import Builder
from imugi.ir.constants import const_int, const_null
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op, Pred
from imugi.ir.types import I32, I64, PTR, VOID, Type, array_type, function_type
from imugi.ir.value import Value
from imugi.passes.registry import module_pass
from imugi.support.names import to_bytes
from imugi.transform.edges import split_one_edge
from imugi.transform.profiles import (
    FILE_VARIABLE,
    HEADER,
    counted_branches,
    file_named_by,
    is_profiled,
    profile_name,
    shape_of,
)
from imugi.transform.symbols import DESTRUCTORS, add_string, add_structor, take_target_of_others

_BROKEN: Final = ("memory", "speculatable")  # The attributes that counting makes untrue.


@module_pass("pgo-instr-gen", "Adds counters that the program writes out.", parameters=True)
def instrument(module: Module, words: list[str]) -> None:
    """`pgo-instr-gen<FILE>` names the profile."""
    path = file_named_by(words)
    functions = [each for each in module.definitions if is_profiled(each)]
    if not functions:
        return
    for function in module.functions:
        _forget_purity(function)
    writer = _ProfileWriter(module, path)
    for function in functions:
        label = f"\n{shape_of(function)} {profile_name(function)}"
        writer.write(label, _add_counters(function))
    writer.finish()


def _forget_purity(function: Function) -> None:
    """Any function may now write counters, those of other files too."""
    if not function.intrinsic:
        own = function.attributes.function.without(_BROKEN)
        function.attributes = function.attributes.with_function(own)
    for call in function.instructions:
        if call.is_call and not call.intrinsic:
            own = call.attributes.function.without(_BROKEN)
            call.attributes = call.attributes.with_function(own)
            call.count_edit()


def _add_counters(function: Function) -> GlobalVariable:
    branches = counted_branches(function)
    type = array_type(I64, 1 + sum([len(each.blocks) for each in branches]))
    name = function.module.unique_name(f"profile.{function.name}")
    counters = GlobalVariable(name, type, const_null(type))
    counters.linkage = "private"
    function.module.add(counters)
    start = function.entry.first_non_phi
    while start.opcode == Op.ALLOCA:
        start = start.next or start
    _count(start, counters, 0)
    number = 1
    for branch in branches:
        for index in range(len(branch.blocks)):
            _count(split_one_edge(branch.block, index).terminator, counters, number)
            number += 1
    return counters


def _count(before: Instruction, counters: GlobalVariable, number: int) -> None:
    build = Builder(before)
    address = build.offset(counters, 8 * number)
    build.store(build.binary(Op.ADD, build.load(I64, address), const_int(I64, 1)), address)


@final
class _ProfileWriter:
    """Builds the destructor that appends the counts to the file."""

    def __init__(self, module: Module, path: str) -> None:
        self._module = module
        self._row = self._new_function("profile.row", [PTR, PTR, PTR, PTR])
        self._define_row()
        function = self._new_function("profile.write", [])
        add_structor(module, DESTRUCTORS, function, 0)  # After the program's own destructors.
        build = Builder(function.add_block())
        chosen = self._call(build, "getenv", PTR, [self._text(FILE_VARIABLE)])
        is_unset = build.compare(Pred.EQ, chosen, const_null(PTR))
        name = build.select(is_unset, self._text(path), chosen)
        self._file = self._call(build, "fopen", PTR, [name, self._text("a")])
        failed = Builder(function.add_block())
        self._call(failed, "perror", VOID, [name])
        failed.ret()
        self._build = Builder(function.add_block())
        build.branch(
            build.compare(Pred.EQ, self._file, const_null(PTR)), failed.block, self._build.block
        )
        self._call(self._build, "fputs", I32, [self._text(HEADER), self._file])

    def write(self, label: str, counters: GlobalVariable) -> None:
        end = self._build.offset(counters, 8 * counters.value_type.count)
        self._build.call(self._row, [self._file, self._text(label), counters, end])

    def finish(self) -> None:
        self._call(self._build, "fputs", I32, [self._text("\n"), self._file])
        self._call(self._build, "fclose", I32, [self._file])
        self._build.ret()

    def _define_row(self) -> None:
        file, label, first, end = self._row.arguments
        entry, loop, done = [self._row.add_block() for _ in range(3)]
        self._call(Builder(entry), "fputs", I32, [label, file])
        Builder(entry).jump(loop)
        build = Builder(loop)
        address = build.phi(PTR)
        type = function_type(I32, [PTR, PTR], True)
        arguments: list[Value] = [file, self._text(" %llu"), build.load(I64, address)]
        build.call(self._module.declare_function("fprintf", type), arguments, type)
        following = build.offset(address, 8)
        build.branch(build.compare(Pred.EQ, following, end), done, loop)
        address.add_incoming(first, entry)
        address.add_incoming(following, loop)
        Builder(done).ret()

    def _new_function(self, name: str, parameters: list[Type]) -> Function:
        module = self._module
        made = module.declare_function(module.unique_name(name), function_type(VOID, parameters))
        made.linkage = "internal"
        own = made.attributes.function.adding("noinline").adding("noprofile")
        made.attributes = made.attributes.with_function(own)
        take_target_of_others(made)
        return made

    def _text(self, text: str) -> Value:
        return add_string(self._module, to_bytes(text), "profile.text")

    def _call(self, build: Builder, name: str, result: Type, arguments: list[Value]) -> Value:
        type = function_type(result, [each.type for each in arguments])
        return build.call(self._module.declare_function(name, type), arguments, type)
