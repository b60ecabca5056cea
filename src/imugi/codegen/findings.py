"""What the user asked to be told of a compiled function: its calls, pragmas and frame."""

from __future__ import annotations

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.codegen.messages import as_warning, error_in, number_attribute, place_error, source_place
from imugi.codegen.options import CodegenOptions
from imugi.ir.function import Function
from imugi.ir.module import Module
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError
from imugi.support.terminal import report

Finding = tuple[bool, str, str, int, int]  # Whether it is an error; its message and its place.
# Of a custom instruction: its name, how near it came to being selected, where, in what, and why.
InstructionEvent = tuple[str, float, str, str, str]


def forbids_calls(module: Module) -> bool:
    """Has some function C's `error` or `warning` attribute?"""
    for function in module.functions:
        attributes = function.attributes.function
        if attributes.has('"dontcall-error') or attributes.has('"dontcall-warn'):
            return True
    return False


def _found(function: Function, problem: InputError, level: str) -> list[Finding]:
    if level == "ignored":
        return []
    placed = error_in(function, problem)
    return [(level == "error", placed.message, placed.file, placed.line, placed.column)]


def report_findings(findings: list[Finding]) -> None:
    """Prints them all, but for the last error, which is raised."""
    errors: list[InputError] = []
    for is_error, message, file, line, column in findings:
        problem = InputError(message, file, line, column)
        if is_error:
            errors.append(problem)
        else:
            report(as_warning(problem))
    for error in errors[:-1]:
        report(str(error))
    if errors:
        raise errors[-1]


def forbidden_calls(function: Function, options: CodegenOptions) -> list[Finding]:
    """Those that optimisation has left."""
    found: list[Finding] = []
    levels = {"error": "error", "warn": options.warning_levels.get("attribute-warning", "")}
    for block in DominatorTree.of(function).reverse_postorder:
        for call in block.instructions:
            callee = call.callee if call.is_call else None
            if not isinstance(callee, Function):
                continue
            for kind, level in levels.items():
                reason = callee.attributes.function.string(f"dontcall-{kind}")
                if reason is not None:
                    word = "error" if kind == "error" else "warning"
                    finding = InputError(
                        f"call to '{callee.name}' declared with '{word}' attribute: {reason}"
                    )
                    place_error(finding, call.location)
                    found += _found(function, finding, level)
    return found


def ignored_pragmas(function: Function, options: CodegenOptions) -> list[Finding]:
    """Only `cc` asks, since only it knows that the optimiser has run."""
    level = options.warning_levels.get("pass-failed", "ignored")
    if level == "ignored" or function.has_attribute("optnone"):
        return []
    from imugi.codegen.pragmas import unmet_pragmas

    found: list[Finding] = []
    for place, text in unmet_pragmas(function, options.level):
        finding = InputError(f"{text} [-Wpass-failed]")
        place_error(finding, place)
        found += _found(function, finding, level)
    return found


def large_frame(function: MachineFunction, options: CodegenOptions) -> list[Finding]:
    source = function.source
    size = function.frame_size
    limit = number_attribute(source.attributes.function, "warn-stack-size", size, 0xFFFFFFFF)
    if size <= limit:
        return []
    finding = InputError(f"stack frame size ({size}) exceeds limit ({limit})")
    return _found(source, finding, options.warning_levels.get("frame-larger-than", ""))


def stack_usage(function: MachineFunction) -> str:
    """Its line of a `.su` file."""
    source = function.source
    file, line, _ = source_place(source.get_metadata("dbg"))
    place = f"{file}:{line}" if line else source.module.source_filename or source.module.path
    kind = "dynamic" if function.has_dynamic_stack or function.scalable_size else "static"
    return f"{place}:{source.name}\t{function.frame_size}\t{kind}\n"
