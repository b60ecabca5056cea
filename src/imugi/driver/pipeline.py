"""The syntax of `-passes=`.

A pipeline is parsed to a flat list of steps. Each pass knows its own scope, so `function(...)`,
`loop(...)` and their kin only check what they hold.
"""

from __future__ import annotations

from typing import Final, final

from imugi.driver.catalogue import all_passes, find_pass
from imugi.driver.hooks import HOOKS
from imugi.driver.levels import LEVELS, pipeline_for
from imugi.passes.registry import Pass, Scope
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

_MODULE_GROUPS: Final = ("module", "cgscc", "devirt")
_FUNCTION_GROUPS: Final = ("function", "loop", "loop-mssa")
_NEEDLESS: Final = ("require", "invalidate")  # Analyses look after themselves.
_MAX_DEPTH: Final = 50
_MAX_STEPS: Final = 100_000


@final
class PassRun:
    """One run of a pass. It `is_named` if the user wrote it, rather than a level or a hook."""

    def __init__(self, definition: Pass, parameters: list[str], is_named: bool) -> None:
        self.definition = definition
        self.name = definition.name
        self.parameters = parameters
        self.is_named = is_named
        self.text = f"{self.name}<{';'.join(parameters)}>" if parameters else self.name


def parse_pipeline(text: str) -> list[PassRun]:
    return _PipelineParser(text, True, 0).pipeline(False)


@final
class _PipelineParser:
    def __init__(self, text: str, is_named: bool, depth: int) -> None:
        self.text = text
        self.is_named = is_named
        self.depth = depth
        self.position = 0

    def error(self, message: str, position: int) -> InputError:
        line = self.text.replace("\n", " ")
        return InputError(message, detail=f"{line}\n{' ' * position}^")

    def peek(self) -> str:
        while self.text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.text[self.position : self.position + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        if found:
            self.position += 1
        return found

    def pipeline(self, in_function: bool) -> list[PassRun]:
        steps = self.sequence(in_function)
        if self.peek():
            raise self.error(f"expected ',' but found '{self.peek()}'", self.position)
        return steps

    def sequence(self, in_function: bool) -> list[PassRun]:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise self.error("the pipeline is nested too deeply", self.position)
        steps: list[PassRun] = []
        while self.peek() not in ("", ")"):
            steps.extend(self.element(in_function))
            if not self.take(","):
                break
        self.depth -= 1
        return steps

    def element(self, in_function: bool) -> list[PassRun]:
        text = self.text
        start = end = self.position
        while end < len(text) and text[end] not in ",()<>" and not text[end].isspace():
            end += 1
        if end == start:
            raise self.error("expected the name of a pass", start)
        self.position = end
        name = text[start:end]
        parameter = self.parameter()
        if self.take("("):
            return self.group(name, parameter, in_function, start)
        if name in _NEEDLESS and parameter:
            return []
        if name == "default":
            steps = self.level(parameter, start)
        else:
            steps = [self.step(name, parameter, start)]
        if in_function and any(step.definition.scope == Scope.MODULE for step in steps):
            raise self.error(f"'{name}' works on the module: move it out of the group", start)
        return steps

    def parameter(self) -> str:
        if not self.take("<"):
            return ""
        start = self.position
        end = self.text.find(">", start)
        if end < 0:
            raise self.error("this '<' is never closed", start - 1)
        self.position = end + 1
        return self.text[start:end]

    def group(self, name: str, parameter: str, in_function: bool, start: int) -> list[PassRun]:
        groups = ["repeat", *_MODULE_GROUPS, *_FUNCTION_GROUPS]
        if name not in groups:
            raise self.error(f"'{name}' cannot hold passes{did_you_mean(name, groups)}", start)
        steps = self.sequence(in_function or name in _FUNCTION_GROUPS)
        if not self.take(")"):
            raise self.error(f"expected ',' or the ')' that closes '{name}('", self.position)
        if name != "repeat":
            return steps
        if not parameter.isdecimal() or int(parameter) * max(len(steps), 1) > _MAX_STEPS:
            raise self.error(f"repeat<N> needs a count, of at most {_MAX_STEPS} passes", start)
        return steps * int(parameter)

    def level(self, level: str, start: int) -> list[PassRun]:
        if level not in LEVELS:
            raise self.error(f"default<...> takes one of {', '.join(LEVELS)}", start)
        return _PipelineParser(pipeline_for(level, HOOKS.current), False, self.depth).pipeline(
            False
        )

    def step(self, name: str, parameter: str, start: int) -> PassRun:
        whole = f"{name}<{parameter}>" if parameter else name
        found = find_pass(whole) if name == "print" else None
        if found is not None:
            return PassRun(found, [], self.is_named)
        found = find_pass(name)
        if found is None:
            known = [each.name for each in all_passes()]
            hint = did_you_mean(whole if name == "print" else name, known)
            raise self.error(f"unknown pass '{whole}'{hint or '; -print-passes lists them'}", start)
        if parameter and not found.parameters and not found.is_built_in:
            raise self.error(f"the pass '{name}' takes no parameters", start)
        # A built-in pass that takes none passes over those that tune LLVM's pass of its name.
        words = parameter.split(";") if parameter and found.parameters else []
        return PassRun(found, words, self.is_named)
