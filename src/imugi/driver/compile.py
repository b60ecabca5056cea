"""A module's way through the back end: checking it, and putting the pieces together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, final

from imugi.codegen import findings
from imugi.codegen.emit.data import DataWriter, quoted
from imugi.codegen.emit.exceptions import personality_of, pointer_to
from imugi.codegen.emit.function import needs_unwind_table
from imugi.codegen.emit.notes import module_notes, stack_size_note
from imugi.codegen.emit.sections import plan_sections
from imugi.codegen.emit.symbols import Symbols
from imugi.codegen.messages import error_in
from imugi.codegen.options import CodegenOptions
from imugi.codegen.pipeline import Compilation, is_extended
from imugi.codegen.vetting import Vetter
from imugi.driver.failures import IN_PLUGIN
from imugi.driver.machines import Machines
from imugi.driver.workers import parallel_map
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.module import Module
from imugi.ir.types import Kind
from imugi.mir.function import MachineFunction
from imugi.support.errors import InputError
from imugi.support.names import to_bytes
from imugi.support.terminal import PROGRESS

if TYPE_CHECKING:
    from imugi.codegen.emit.dwarf.marks import Placement
    from imugi.codegen.emit.dwarf.scopes import FunctionScopes
    from imugi.codegen.emit.dwarf.unit import DebugInfo
    from imugi.codegen.size.runs import Runs


def compile_module(module: Module, options: CodegenOptions, jobs: int = 1) -> bytes:
    """Assembly or an object. The module is changed on the way."""
    return _ModuleCompiler(module, options).run(jobs)


@final
class _Compiled:
    """What comes back from one function, perhaps from another process."""

    def __init__(self, text: str, placement: Placement) -> None:
        self.text = text
        self.placement = placement
        self.pointed: list[int] = []  # The globals that its exception table points to.
        self.shadowed: list[str] = []  # Library routines that it needs, and that a local hides.
        self.findings: list[findings.Finding] = []
        self.events: list[findings.InstructionEvent] = []
        self.stack_usage = ""
        self.runs: Runs | None = None
        self.observed: list[int] = []  # The globals whose address it may look at.

    def fields(self) -> list[Any]:
        """These are usually plain data, which is quicker to send between processes."""
        plain: list[Any] = [self.text, self.placement, self.pointed, self.shadowed, self.observed]
        return [*plain, self.stack_usage, self.findings, self.events, self.runs]


def _from_fields(fields: list[Any]) -> _Compiled:
    result = _Compiled(fields[0], fields[1])
    result.pointed, result.shadowed, result.observed, result.stack_usage = fields[2:6]
    result.findings, result.events, result.runs = fields[6:]
    return result


def _is_local_with_vectors(function: Function) -> bool:
    """If only its module calls it, it need not keep the vector registers that the psABI asks."""
    types = [function.return_type, *function.value_type.fields]
    return function.is_local and any(each.is_vector or each.kind == Kind.TARGET for each in types)


@final
class _ModuleCompiler:
    def __init__(self, module: Module, options: CodegenOptions) -> None:
        self.module = module
        self.options = options
        self.functions = [f for f in module.definitions if f.linkage != "available_externally"]
        self.vetter = Vetter(module, options.harmless)
        self.machines = Machines(module, self.functions, options, self.vetter)
        self.machine = self.machines.main
        self.machines.fit_module()
        self.vetter.check_module()
        if options.emulated_tls:
            from imugi.codegen.emulated_tls import emulate_tls

            emulate_tls(module)
        # Assembly may look at any address, and with no table the linker assumes just that.
        self.lists_addresses = options.lists_significant_addresses and not module.assembly
        self.symbols = Symbols(module, self.machine.target.options, options, self.vetter)
        target = self.machine.target
        self.syntax = target.syntax if options.filetype == "asm" else target.object_syntax
        self.scopes_of: dict[Function, FunctionScopes] = {}
        self.forbids_calls = findings.forbids_calls(module)

    def run(self, jobs: int) -> bytes:
        options = self.options
        source = ""
        if options.stop_after:
            from imugi.formats.text.printer import print_module

            source = print_module(self.module)
        plan_sections(self.symbols)
        if self.machines.has_landing_pads() or any(map(_is_local_with_vectors, self.functions)):
            from imugi.analysis.global_uses import GlobalUses

            uses = GlobalUses(self.module)
            self.symbols.only_called = {f for f in self.functions if uses.is_only_called(f)}
            self.symbols.in_musttail = {f for f in self.functions if uses.is_in_musttail(f)}
        data = DataWriter(self.symbols, self.machine, options.data_sections)
        groups_variables = options.level > 0 and options.groups_variables
        if groups_variables and self._is_for_size():
            from imugi.codegen.size.families import variable_families

            data.anchor_small_variables(variable_families(self.module, self.functions))
        elif groups_variables and not options.data_sections:
            data.anchor_small_variables()
        tail = data.write()
        if self.machines.has_vectors():
            from imugi.codegen.emit.variants import variant_marks

            tail += variant_marks(self.symbols)
        debug = self._debug_info()
        is_watched = bool(options.observers or options.print_after)
        is_watched = is_watched or is_extended(self.machine.target)  # A plug-in may print or count.
        weights = [each.size_hint or len(each.instructions) for each in self.functions]
        if options.level == 0:  # So little is done to each that a fork pays only later.
            weights = [each // 2 for each in weights]
        sent = parallel_map(self._compile, self.functions, weights, 1 if is_watched else jobs)
        results = [_from_fields(each) for each in sent]
        shadowed = [name for result in results for name in result.shadowed]
        if shadowed:  # So rare that it is not worth finding out beforehand.
            return self._run_unshadowed(shadowed, jobs)
        self._report(results)
        bodies = "".join(self._outlined(results))
        if options.stop_after:
            from imugi.mir.text.file import write_file

            return write_file(bodies, options.stop_after, options.stored_flags, source)
        for index in dict.fromkeys([each for result in results for each in result.pointed]):
            tail += pointer_to(self.symbols, self.symbols.globals[index], self.machine.word_size)
        if self.lists_addresses:
            from imugi.codegen.emit.significance import significance_table

            observed = [each for result in results for each in result.observed]
            tail += significance_table(self.symbols, observed)
        if debug is not None:
            tail += debug.sections(dict(zip(self.functions, [each.placement for each in results])))
        text = "\n".join(
            [
                *self._head(debug),
                "",
                bodies,
                *tail,
                *module_notes(self.module, self.machine.word_size),
                "",
            ]
        )
        return self._assemble(text) if options.filetype == "obj" else to_bytes(text)

    def _is_for_size(self) -> bool:
        """A cold function has `optsize` at any level, so one is not enough to tell."""
        optimised = [each for each in self.functions if not each.has_attribute("optnone")]
        return 2 * sum([each.has_attribute("optsize") for each in optimised]) > len(optimised)

    def _outlined(self, results: list[_Compiled]) -> list[str]:
        texts = [each.text for each in results]
        runs = [each.runs for each in results]
        if all([each is None for each in runs]):
            return texts
        from imugi.codegen.size.outline import outline

        texts, inner_labels = outline(texts, runs, self.machine, self.symbols)
        for each in results if inner_labels else []:
            from imugi.codegen.emit.dwarf.marks import move_into_calls

            move_into_calls(each.placement, inner_labels)
        return texts

    def _run_unshadowed(self, names: list[str], jobs: int) -> bytes:
        module = self.module
        for name in dict.fromkeys(names):
            module.rename(module.symbols[name], module.unique_name(f"{name}.local"))
        self.symbols = Symbols(module, self.symbols.options, self.options, self.vetter)
        return self.run(jobs)

    def _report(self, results: list[_Compiled]) -> None:
        findings.report_findings([each for result in results for each in result.findings])
        if self.machine.table.has_custom_names and self.options.machine_ir is None:
            from imugi.codegen.matching import report_instructions

            events = [each for result in results for each in result.events]
            report_instructions(events, self.machine, self.module, self.options)
        if self.options.stack_usage_file:
            from imugi.driver.files import write_output

            usage = "".join([result.stack_usage for result in results])
            write_output(self.options.stack_usage_file, to_bytes(usage))

    def _debug_info(self) -> DebugInfo | None:
        listed = self.module.named_metadata.get("llvm.dbg.cu", [])
        if not listed or not self.syntax.has_call_frame_information:
            return None
        from imugi.codegen.emit.dwarf import scopes, unit

        units = [each for each in listed if scopes.is_wanted(each)]
        if not units:
            return None
        debug = unit.DebugInfo(units, self.symbols, self.functions, self.machine.word_size)
        self.scopes_of = debug.scopes_of
        return debug

    def _head(self, debug: DebugInfo | None) -> list[str]:
        module = self.module
        head = self.syntax.file_start()
        if module.source_filename:
            head.append(f"\t.file\t{quoted(to_bytes(module.source_filename))}")
        if debug is not None:
            head += debug.files.directives()
        if debug is not None or self.options.has_debug_frame:
            if not any([needs_unwind_table(each) for each in self.functions]):
                head.append("\t.cfi_sections\t.debug_frame")
            elif self.options.has_debug_frame:
                head.append("\t.cfi_sections\t.eh_frame, .debug_frame")
        if module.assembly:
            head += ["\t.text", "\t#APP", module.assembly.rstrip("\n"), "\t#NO_APP"]
        return head

    def _assemble(self, text: str) -> bytes:
        from imugi.driver.assembly import assemble_for

        PROGRESS.show("assembling")
        try:
            return assemble_for(self.machine.target, text, self.options.include_folders)
        except InputError as error:
            if error.line:
                raise
            raise InputError(error.message, self.module.path, detail=error.detail) from None

    def _compile(self, function: Function) -> list[Any]:
        if PROGRESS.on:
            PROGRESS.show(f"compiling @{function.name}")
        function.load()
        machine = self.machines.of(function)
        observed: list[Global] = []
        if self.lists_addresses:
            from imugi.codegen.emit.significance import observed_in

            observed = observed_in(function)
        compilation = Compilation(
            function, machine, self.symbols, self.options, self.scopes_of.get(function)
        )
        try:
            text = compilation.run()
            result = _Compiled(text, compilation.placement)
            result.events = compilation.events
            self._add_findings(compilation.function, result)
        except Exception as error:
            if compilation.running:
                error.add_note(f"{IN_PLUGIN} {compilation.running} on @{function.name}")
            elif not isinstance(error, InputError):
                error.add_note(f"in {compilation.stage} on @{function.name}")
            elif error.line or not error.file:
                raise error_in(function, error) from None
            raise
        is_switched = machine.target.extensions != self.machine.target.extensions
        if is_switched and not self.options.stop_after:
            result.text = machine.target.object_syntax.switched(result.text)
        else:
            result.runs = compilation.runs
        result.observed = [self.symbols.global_index[each] for each in observed]
        result.shadowed = self.symbols.shadowed.copy()
        personality = personality_of(compilation.function)
        if personality is not None:
            caught = [
                each for each in compilation.function.caught_types if isinstance(each, Global)
            ]
            result.pointed = [self.symbols.global_index[each] for each in [personality, *caught]]
        return result.fields()

    def _add_findings(self, function: MachineFunction, result: _Compiled) -> None:
        options = self.options
        if self.forbids_calls and options.machine_ir is None:
            result.findings += findings.forbidden_calls(function.source, options)
        result.findings += findings.ignored_pragmas(function.source, options)
        result.findings += findings.large_frame(function, options)
        if options.stack_usage_file:
            result.stack_usage = findings.stack_usage(function)
        if options.stack_size_section and not options.stop_after:
            note = stack_size_note(self.symbols, function, self.machine.word_size)
            result.text += "".join([f"{line}\n" for line in note])
