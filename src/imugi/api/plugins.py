"""How a plug-in declares passes, rules, options and counters."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any, Generic, Literal, Self, TypeVar, overload

from imugi.analysis import remarks
from imugi.analysis.loops import forest
from imugi.analysis.memory import queries
from imugi.api import core
from imugi.api.functions import Function
from imugi.api.handles import unwrap, wrap
from imugi.api.instructions import Instruction
from imugi.api.loops import Loop, LoopInfo
from imugi.api.modules import Module
from imugi.api.values import Value
from imugi.driver import hooks, options, plugins
from imugi.passes import registry
from imugi.rewrite import public as rules
from imugi.support import context, statistics, trace

Setting = TypeVar("Setting")
OnModule = TypeVar("OnModule", bound=Callable[[Module], object])
OnFunction = TypeVar("OnFunction", bound=Callable[[Function], object])
OnLoop = TypeVar("OnLoop", bound=Callable[[Loop], object])
OnModuleWith = TypeVar("OnModuleWith", bound=Callable[[Module, list[str]], object])
OnFunctionWith = TypeVar("OnFunctionWith", bound=Callable[[Function, list[str]], object])
OnLoopWith = TypeVar("OnLoopWith", bound=Callable[[Loop, list[str]], object])


def _decorator(register: Callable[[Any], Any], show: Callable[[Any], object]) -> Any:
    def decorate(run: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(run)  # The registry reads whose it is, and its summary.
        def run_on_handle(unit: object, *words: list[str]) -> object:
            return run(show(unit), *[each.copy() for each in words])

        register(run_on_handle)
        return run

    return decorate


@overload
def module_pass(
    name: str, summary: str = "", *, parameters: Literal[False] = False
) -> Callable[[OnModule], OnModule]: ...
@overload
def module_pass(
    name: str, summary: str = "", *, parameters: Literal[True]
) -> Callable[[OnModuleWith], OnModuleWith]: ...
def module_pass(name: str, summary: str = "", *, parameters: bool = False) -> Any:
    """Decorates a function of a `Module`, which `-passes=name` then runs.

    The first line of its docstring is the summary in `--help`. With `parameters`, it also gets the
    words of `name<a;b>`. It replaces a built-in pass of the same name.
    """
    return _decorator(registry.module_pass(name, summary, parameters=parameters), wrap)


@overload
def function_pass(
    name: str, summary: str = "", *, parameters: Literal[False] = False
) -> Callable[[OnFunction], OnFunction]: ...
@overload
def function_pass(
    name: str, summary: str = "", *, parameters: Literal[True]
) -> Callable[[OnFunctionWith], OnFunctionWith]: ...
def function_pass(name: str, summary: str = "", *, parameters: bool = False) -> Any:
    """The same for a function of a `Function`. It runs on each definition, in order."""
    return _decorator(registry.function_pass(name, summary, parameters=parameters), wrap)


@overload
def loop_pass(
    name: str, summary: str = "", *, parameters: Literal[False] = False
) -> Callable[[OnLoop], OnLoop]: ...
@overload
def loop_pass(
    name: str, summary: str = "", *, parameters: Literal[True]
) -> Callable[[OnLoopWith], OnLoopWith]: ...
def loop_pass(name: str, summary: str = "", *, parameters: bool = False) -> Any:
    """The same for a function of a `Loop`. It runs on loops as they are, innermost first."""

    def show(loop: forest.Loop) -> Loop | None:
        return LoopInfo.of(wrap(loop.function)).loop_of(wrap(loop.header))

    return _decorator(registry.loop_pass(name, summary, parameters=parameters), show)


def add_to_pipeline(passes: str, *, at: Literal["start", "peephole", "loops", "last"]) -> None:
    """Adds passes to the levels: first, after each instcombine, among the loop passes, or last.

    The first and the last are in `-O0` too. These runs skip functions that are `optnone`.
    """
    hooks.add_to_pipeline(passes, at=at)


def rule(pattern: str, result: str, when: str = "", *, name: str = "") -> None:
    """Has instcombine rewrite what matches `pattern`. `imugi prove` says whether that is right."""
    rules.rule(pattern, result, when, name)


def match(pattern: str, value: Value) -> dict[str, Value] | None:
    """What each name in the pattern of a rewrite rule stands for, if the value matches it."""
    found = rules.match(pattern, unwrap(value, core.Value))
    return None if found is None else {name: wrap(each) for name, each in found.items()}


def disjointness_rule(test: Callable[[Value, Value], bool]) -> Callable[[Value, Value], bool]:
    """Decorates a function of two pointers that gives `True` if they point into different objects.

    Every pass's alias analysis then asks it, perhaps in a worker, so it must keep no state.
    """

    @functools.wraps(test)
    def test_handles(first: core.Value, second: core.Value) -> bool:
        return bool(test(wrap(first), wrap(second)))

    queries.disjointness_rule(test_handles)
    return test


def remark(pass_name: str, instruction: Instruction, message: str) -> None:
    """Makes a line for `-pass-remarks`. Call it while the instruction is still in its block."""
    remarks.remark(pass_name, unwrap(instruction, core.Instruction), message)


def missed(pass_name: str, instruction: Instruction, message: str) -> None:
    """The same for `-pass-remarks-missed`: it says why something was not done."""
    remarks.missed(pass_name, unwrap(instruction, core.Instruction), message)


def load_plugin(file: str | os.PathLike[str]) -> None:
    """Runs a plug-in's file, once in each context."""
    plugins.load_plugin(file)


class Option(Generic[Setting]):
    """A flag of `imugi opt`, written `-name=value`. The default is a bool, int, float or str."""

    def __init__(self, name: str, default: Setting, help: str = "") -> None:
        self._ir = options.Option(name, default, help)

    @property
    def value(self) -> Setting:
        """What the command line gave, or the default."""
        return self._ir.value

    @value.setter
    def value(self, value: Setting) -> None:
        self._ir.value = value

    def __repr__(self) -> str:
        return f"<Option -{self._ir.name}={self.value}>"


class Statistic:
    """A counter that `-stats` lists under the name of the pass that owns it."""

    def __init__(self, owner: str, description: str) -> None:
        self._ir = statistics.Statistic(owner, description)
        self._description = description

    @property
    def value(self) -> int:
        """The count so far."""
        return self._ir.value

    def add(self, amount: int = 1) -> None:
        """Counts."""
        self._ir.add(amount)

    def __repr__(self) -> str:
        return f"<Statistic {self.value} {self._description}>"


class Channel:
    """Commentary that `-debug-only=name` turns on. `channel` gives one."""

    def __init__(self, name: str) -> None:
        self._ir = trace.channel(name)

    @property
    def on(self) -> bool:
        """Whether it was asked for. Test this before calling `say`."""
        return self._ir.on

    def say(self, message: str) -> None:
        """Prints a line on standard error."""
        self._ir.say(message)

    def __repr__(self) -> str:
        return f"<Channel {self._ir.name}>"


def channel(name: str) -> Channel:
    """The commentary of this name."""
    return Channel(name)


class Context:
    """Owns plug-ins, targets, options and statistics. `with context:` makes it the current one.

    It starts with what is built in, or with a copy of what `parent` has been given.
    """

    def __init__(self, parent: Context | None = None) -> None:
        self._ir: context.Context = context.Context(None if parent is None else parent._ir)

    def __enter__(self) -> Self:
        self._ir.__enter__()
        return self

    def __exit__(self, *failure: object) -> None:
        self._ir.__exit__()

    def __repr__(self) -> str:
        return "<Context>"
