"""How a pass, built in or a plug-in's, gets its name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

Run = TypeVar("Run", bound=Callable[..., None])


class Scope:
    MODULE: Final = "module"
    FUNCTION: Final = "function"
    LOOP: Final = "loop"


class Pass:
    """`run` takes the module, function or loop; with `parameters`, also the words in `<...>`."""

    def __init__(
        self, name: str, scope: str, run: Callable[..., None], summary: str, parameters: bool
    ) -> None:
        self.name = name
        self.scope = scope
        self.run = run
        self.summary = summary
        self.parameters = parameters


PASSES: Final[dict[str, Pass]] = {}


def _registrar(name: str, scope: str, summary: str, parameters: bool) -> Callable[[Any], Any]:
    def register(run: Any) -> Any:
        # Compiled functions have no docstring, so built-in passes give a summary.
        text = summary or (run.__doc__ or "").strip().partition("\n")[0]
        PASSES[name] = Pass(name, scope, run, text, parameters)
        return run

    return register


def module_pass(name: str, summary: str = "", *, parameters: bool = False) -> Callable[[Run], Run]:
    return _registrar(name, Scope.MODULE, summary, parameters)


def function_pass(
    name: str, summary: str = "", *, parameters: bool = False
) -> Callable[[Run], Run]:
    return _registrar(name, Scope.FUNCTION, summary, parameters)


def loop_pass(name: str, summary: str = "", *, parameters: bool = False) -> Callable[[Run], Run]:
    return _registrar(name, Scope.LOOP, summary, parameters)
