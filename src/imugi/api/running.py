"""Calls a module's functions from Python, and Python's from them, on the simulator.

Python knows no calling convention here. Values cross in a row of 8-byte slots, and small functions
that are added to a copy of the module move them between the slots and a real call. The back end
compiles those like any others, so this is right for every target, ABI and convention.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from imugi.api.builder import Builder
from imugi.api.functions import Function
from imugi.api.modules import USUAL_TARGET, Module
from imugi.api.symbols import GlobalVariable
from imugi.api.tools import compile_module
from imugi.api.types import DOUBLE, FLOAT, I32, I64, PTR, VOID, Type, array_type, function_type
from imugi.api.values import ConstantInt, Value, const_int, const_null
from imugi.simulate.endings import Fault
from imugi.support.bits import align_up, to_signed, to_unsigned
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean, from_bytes, to_bytes

if TYPE_CHECKING:
    from imugi.simulate.processor import Processor

_SLOT = 8
_HEAP = 0x20000000
_HEAP_END = 0x60000000
_CHUNK = 1 << 20
_TARGETS = ("mtriple", "march")
_FEATURES = "-mattr=+m,+a,+f,+d"
# The back end turns `frem` and these intrinsics into calls, which `imports` may then answer.
_LIBRARY_CALLS = {
    **dict.fromkeys("sin cos tan exp exp2 log log2 log10".split(), 1),
    **dict.fromkeys(["pow", "fmod"], 2),
}


def jit(
    module: Module,
    imports: Mapping[str, Callable[..., Any]] | None = None,
    flags: Sequence[str] = (),
    limit: int = 1_000_000_000,
) -> Executable:
    """Compiles a module as it is now, and loads it: `jit(module)["fib"](10)` is then 55.

    `imports` has a Python function for each one that the module only declares. A parameter of it
    that is annotated `str` or `bytes` gets the C string, and any other pointer comes as an address.
    `malloc`, `calloc`, `free`, `memcpy`, `memmove`, `memset` and `memcmp` are supplied. `flags` are
    those of `imugi llc`, and the target is by default RV64. A call raises `RuntimeError` if
    the code faults, and `InputError` once it has run `limit` instructions. Constructors run now,
    and destructors never.
    """
    return Executable(module, imports or {}, flags, limit)


class Executable:
    """A loaded module. `executable[name]` is a Python function that calls the one of that name.

    It takes and gives ints of up to 64 bits, which come back signed, bools, floats and addresses. A
    pointer may also be `None`, a `str`, `bytes`, or a `bytearray`, which gets what was written.
    """

    def __init__(
        self,
        module: Module,
        imports: Mapping[str, Callable[..., Any]],
        flags: Sequence[str],
        limit: int,
    ) -> None:
        from imugi.simulate.library import Library

        self._limit = limit
        self._top = self._mapped = _HEAP
        self._hosts: list[tuple[Callable[..., Any], Type]] = []
        self._signatures = {each.name: each.value_type for each in module.definitions}
        copy = module.copy()
        if not copy.triple and not any(each.lstrip("-").startswith(_TARGETS) for each in flags):
            copy.triple = USUAL_TARGET
        constructors = _constructors(copy)
        _add_entries(copy)
        supplied: dict[str, Callable[..., Any]] = {
            "malloc": self.allocate,
            "calloc": lambda count, size: self.allocate(count * size),
            "free": lambda address: None,
        }
        for name, host in {**supplied, **imports}.items():
            self._add_import(copy, name, host)
        code = compile_module(copy, _FEATURES, *flags, "-filetype=obj")
        try:
            self._library = Library(code, imports={"imugi.host": self._call_host})
        except InputError as error:
            if not error.message.startswith("undefined symbol"):
                raise
            hint = "there is no C library, so define it or give a Python function in `imports`"
            raise InputError(f"{error.message}: {hint}") from None
        for name in constructors:
            self[name]()

    def __getitem__(self, name: str) -> Callable[..., Any]:
        signature = self._signatures.get(name)
        if signature is None:
            raise KeyError(
                f"the module defines no '{name}'{did_you_mean(name, [*self._signatures])}"
            )
        if not _can_cross(signature):
            raise TypeError(f"Python cannot call @{name}, which has type {signature}")
        return lambda *arguments: self._call(name, signature, arguments)

    @property
    def instructions(self) -> int:
        """How many instructions all calls so far have run."""
        return self._library.processor.instructions

    def address_of(self, name: str) -> int:
        """Where a global variable is."""
        return self._library.processor.load(
            self._library.symbols[f"imugi.address.{name}"], self._library.processor.xlen // 8
        )

    def allocate(self, size: int) -> int:
        """The address of this many new bytes, all zero. They are never freed."""
        address, end = self._top, self._top + align_up(max(size, 1), 16)
        if size < 0 or end > _HEAP_END:
            raise MemoryError("the simulated program has used up its heap of 1 GiB")
        if end > self._mapped:
            self._library.processor.map(self._mapped, align_up(end - self._mapped, _CHUNK))
            self._mapped += align_up(end - self._mapped, _CHUNK)
        self._top = end
        return address

    def read(self, address: int, size: int) -> bytes:
        """Bytes of its memory."""
        return self._library.processor.read(address, size)

    def write(self, address: int, data: bytes) -> None:
        """Changes bytes of its memory."""
        self._library.processor.write(address, bytes(data))

    def string(self, address: int) -> str:
        """The C string at an address, read as UTF-8."""
        return from_bytes(self._library.processor.string(address))

    def __repr__(self) -> str:
        return f"<Executable of {', '.join(self._signatures)}>"

    def _call(self, name: str, signature: Type, arguments: Sequence[Any]) -> Any:
        if len(arguments) != len(signature.fields):
            raise TypeError(
                f"@{name} takes {len(signature.fields)} arguments, not {len(arguments)}"
            )
        words = [self._encode(type, each) for type, each in zip(signature.fields, arguments)]
        slots = self._library.symbols["imugi.slots"]
        self.write(slots, b"".join(words))
        try:
            self._library.call(f"imugi.enter.{name}", limit=self._limit)
        except Fault as fault:
            raise RuntimeError(f"in @{self._running(name)}: {fault}") from None
        for each, word in zip(arguments, words):
            if isinstance(each, bytearray):
                each[:] = self.read(int.from_bytes(word, "little"), len(each))
        return self._decode(signature.element, slots)

    def _running(self, called: str) -> str:
        """The function that the processor is in: the last that starts at or before it."""
        symbols, pc = self._library.symbols, self._library.processor.pc
        starts = [(symbols[name], name) for name in self._signatures if name in symbols]
        return max([each for each in starts if each[0] <= pc], default=(0, called))[1]

    def _call_host(self, processor: Processor, number: int, slots: int, *_: int) -> None:
        host, signature = self._hosts[number]
        values = [self._decode(type, slots + _SLOT * i) for i, type in enumerate(signature.fields)]
        for index, wanted in enumerate(_annotations(host)[: len(values)]):
            if wanted in ("str", "bytes") and signature.fields[index].is_pointer:
                text = processor.string(values[index])
                values[index] = from_bytes(text) if wanted == "str" else text
        result = host(*values)
        if signature.element is not VOID:
            self.write(slots, self._encode(signature.element, 0 if result is None else result))

    def _encode(self, type: Type, value: Any) -> bytes:
        if type.is_float and isinstance(value, int | float):
            return struct.pack("<d" if type is DOUBLE else "<f4x", value)
        if type.is_pointer and isinstance(value, str | bytes | bytearray):
            data = to_bytes(value) if isinstance(value, str) else bytes(value)
            value = self.allocate(len(data) + 1)
            self.write(value, data)
        value = 0 if value is None and type.is_pointer else value
        if not isinstance(value, int):
            raise TypeError(f"cannot pass {value!r} as {type}")
        width = type.width or 64
        if not -(1 << width - 1) <= value < 1 << width:
            raise OverflowError(f"{value} does not fit {type}")
        return to_unsigned(value, width).to_bytes(_SLOT, "little")

    def _decode(self, type: Type, address: int) -> Any:
        if type is VOID:
            return None
        data = self.read(address, _SLOT)
        if type.is_float:
            return struct.unpack("<d" if type is DOUBLE else "<f4x", data)[0]
        width = type.width or self._library.processor.xlen
        number = to_unsigned(int.from_bytes(data, "little"), width)
        return (
            number if type.is_pointer else bool(number) if width == 1 else to_signed(number, width)
        )

    def _add_import(self, module: Module, name: str, host: Callable[..., Any]) -> None:
        function = module.get_function(name)
        if function is None and name in _LIBRARY_CALLS:
            signature = function_type(DOUBLE, [DOUBLE] * _LIBRARY_CALLS[name])
            function = module.declare_function(name, signature)
        if function is None or not function.is_declaration:
            return
        if not function.value_type.is_variadic:
            self._define(function, host)
            return
        for call in function.users:  # Each call says for itself what it passes.
            if call.is_call and call.callee is function:
                signature = function_type(call.type, [each.type for each in call.arguments])
                stub = module.declare_function(module.unique_name(f"imugi.{name}"), signature)
                self._define(stub, host)
                call._ir.subtype = signature._ir
                call.set_operand(len(call.operands) - 1, stub)

    def _define(self, function: Function, host: Callable[..., Any]) -> None:
        if not _can_cross(function.value_type):
            raise InputError(f"Python cannot stand in for @{function.name}: {function.value_type}")
        module = function.module
        function.linkage = "external"
        build = Builder(function.add_block())
        slots = build.alloca(array_type(I64, len(function.arguments) + 1))
        for argument in function.arguments:
            build.store(argument, _slot(build, slots, argument.index))
        gate = module.declare_function("imugi.host", function_type(VOID, [I32, PTR]))
        build.call(gate, [const_int(I32, len(self._hosts)), slots])
        build.ret(None if function.return_type is VOID else build.load(function.return_type, slots))
        self._hosts.append((host, function.value_type))


def _can_cross(signature: Type) -> bool:
    return not signature.is_variadic and all(
        type in (VOID, PTR, FLOAT, DOUBLE) or (type.is_int and type.width <= 64)
        for type in [signature.element, *signature.fields]
    )


def _slot(build: Builder, slots: Value, index: int) -> Value:
    return build.gep(I64, slots, [const_int(I32, index)])


def _add_entries(module: Module) -> None:
    """Gives each function an entry from Python, and each variable a word with its address."""
    functions = [each for each in module.definitions if _can_cross(each.value_type)]
    for variable in module.variables:
        if not (variable.name.startswith("llvm.") or variable.is_thread_local):
            if variable.name and not variable.is_declaration:
                module.add(GlobalVariable(f"imugi.address.{variable.name}", PTR, variable))
    row = array_type(I64, max([len(each.arguments) for each in functions], default=0) + 1)
    slots = module.add(GlobalVariable("imugi.slots", row, const_null(row)))
    for function in module.definitions:
        function.linkage = "external"  # So that a fault can be traced to its symbol.
    for function in [each for each in functions if each.name]:
        entry = module.declare_function(f"imugi.enter.{function.name}", function_type(VOID, []))
        build = Builder(entry.add_block())
        given = [build.load(a.type, _slot(build, slots, a.index)) for a in function.arguments]
        result = build.call(function, given)
        if result.type is not VOID:
            build.store(result, slots)
        build.ret()


def _constructors(module: Module) -> list[str]:
    table = module.get_variable("llvm.global_ctors")
    entries = [] if table is None or table.initializer is None else table.initializer.elements
    pairs = [each.elements[:2] for each in entries]
    pairs.sort(key=lambda pair: pair[0].unsigned if isinstance(pair[0], ConstantInt) else 0)
    return [function.name for _, function in pairs if isinstance(function, Function)]


def _annotations(host: Callable[..., Any]) -> list[str]:
    """That of each parameter of a function that is written in Python."""
    code = getattr(host, "__code__", None)
    names = () if code is None else code.co_varnames[hasattr(host, "__self__") : code.co_argcount]
    found = [host.__annotations__.get(name, "") for name in names]
    return [getattr(each, "__name__", each) for each in found]
