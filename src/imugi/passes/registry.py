"""How a pass, built in or a plug-in's, gets its name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

from imugi.support.context import PerContext

Run = TypeVar("Run", bound=Callable[..., object])


class Scope:
    MODULE: Final = "module"
    FUNCTION: Final = "function"
    LOOP: Final = "loop"


class Pass:
    """`run` takes the module, function or loop; with `parameters`, also the words in `<...>`."""

    def __init__(
        self, name: str, scope: str, run: Callable[..., object], summary: str, parameters: bool
    ) -> None:
        self.name = name
        self.scope = scope
        self.run = run
        self.summary = summary
        self.parameters = parameters
        self.is_built_in = str(getattr(run, "__module__", "")).startswith("imugi.")
        # Such passes print or count, so they run in the main process and in order.
        self.has_effects = not self.is_built_in or name.startswith(("print", "dot-", "verify"))


BUILT_IN_PASSES: Final[dict[str, Pass]] = {}
PLUGIN_PASSES: Final[PerContext[dict[str, Pass]]] = PerContext(dict)


def _registrar(name: str, scope: str, summary: str, parameters: bool) -> Callable[[Any], Any]:
    if not isinstance(name, str):
        raise TypeError(f'a pass needs a name: write @{scope}_pass("name")')

    def register(run: Any) -> Any:
        # Compiled functions have no docstring, so built-in passes give a summary.
        text = summary or (run.__doc__ or "").strip().partition("\n")[0]
        made = Pass(name, scope, run, text, parameters)
        (BUILT_IN_PASSES if made.is_built_in else PLUGIN_PASSES.current)[name] = made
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
