"""A module's way through the back end: choosing its target, and putting the pieces together."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Final, final

from imugi.codegen.emit.data import DataWriter, quoted
from imugi.codegen.emit.dwarf.marks import Placement
from imugi.codegen.emit.dwarf.survey import Survey, is_wanted
from imugi.codegen.emit.exceptions import personality_of, pointer_to
from imugi.codegen.emit.function import needs_unwind_table
from imugi.codegen.emit.symbols import Symbols, flag_text
from imugi.codegen.machine import Machine
from imugi.codegen.options import CodegenOptions
from imugi.codegen.pipeline import Compilation
from imugi.driver.workers import parallel_map
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.module import Module
from imugi.isa.extensions import apply_features
from imugi.isa.instructions import InstructionSet
from imugi.machine.target import TARGETS, TargetOptions
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean, to_bytes
from imugi.support.terminal import PROGRESS
from imugi.support.trace import warn

if TYPE_CHECKING:
    from imugi.codegen.emit.dwarf.unit import DebugInfo

_BUILT_IN: Final = {
    **dict.fromkeys(["riscv32", "riscv64"], "imugi.targets.riscv.target"),
    **dict.fromkeys(["myriscvx", "myriscvx32", "myriscvx64"], "imugi.targets.myriscvx"),
}
_CODE_MODELS: Final = {
    "medlow": "small",
    "medany": "medium",
    "1": "small",
    "3": "medium",
    "4": "large",
}
# Protections and probes that a user would otherwise believe to be there.
_IGNORED_ATTRIBUTES: Final = (
    "shadowcallstack hw-shadow-stack safestack probe-stack split-stack zero-call-used-regs "
    "function-instrument xray-instruction-threshold"
).split()


def compile_module(module: Module, options: CodegenOptions, jobs: int = 1) -> bytes:
    """Assembly or an object. The module is changed on the way."""
    return _ModuleCompiler(module, options).run(jobs)


def _target_name(module: Module, options: CodegenOptions) -> str:
    name = options.march or (options.triple or module.triple).partition("-")[0]
    if not options.march and name.startswith(("riscv32", "riscv64")) and not name.endswith("be"):
        name = name[:7]  # rustc's triples go on to name extensions.
    if name not in TARGETS and name in _BUILT_IN:
        importlib.import_module(_BUILT_IN[name])
    if name in TARGETS:
        return name
    if options.march:
        known = list(dict.fromkeys([*_BUILT_IN, *TARGETS]))
        raise InputError(
            f"unknown target '{name}'{did_you_mean(name, known)}",
            detail=f"Targets: {', '.join(known)}",
        )
    what = (
        f"the target triple is '{options.triple or module.triple}'"
        if name
        else "the module has no target triple"
    )
    raise InputError(
        f"{what}, and Imugi compiles only for RISC-V",
        module.path,
        detail="Make the IR with clang --target=riscv64-linux-gnu, or pass -mtriple=riscv64.",
    )


@final
class _ModuleCompiler:
    def __init__(self, module: Module, options: CodegenOptions) -> None:
        self.module = module
        self.options = options
        self.name = _target_name(module, options)
        self.pointer_width = module.layout.pointer_width()
        self.machines: dict[tuple[str, str], Machine] = {}
        self.functions = [f for f in module.definitions if f.linkage != "available_externally"]
        self.machine = self._machine_for(self.functions[0] if self.functions else None)
        self._check_fit()
        module.layout = self.machine.layout
        self.symbols = Symbols(module, self.machine.target.options)
        target = self.machine.target
        self.syntax = target.syntax if options.filetype == "asm" else target.object_syntax
        self.surveys: dict[Function, Survey] = {}

    def _machine_for(self, function: Function | None) -> Machine:
        cpu = features = ""
        if function is not None and self._is_own_triple():
            cpu = function.attributes.function.string("target-cpu") or ""
            features = function.attributes.function.string("target-features") or ""
        if (cpu, features) not in self.machines:
            self.machines[cpu, features] = Machine(
                TARGETS[self.name](self._target_options(cpu, features))
            )
        return self.machines[cpu, features]

    def _is_own_triple(self) -> bool:
        """Do the module's features speak of this kind of machine?"""
        return not self.module.triple or self.module.triple.startswith(("riscv", self.name))

    def _target_options(self, cpu: str, features: str) -> TargetOptions:
        module = self.module
        options = self.options
        made = TargetOptions(self.name, self.pointer_width)
        made.triple = options.triple or module.triple
        made.cpu = options.cpu or cpu
        made.isa = "" if features else flag_text(module, "riscv-isa")
        made.features = [each for each in features.split(",") if each] + options.features
        made.abi = (
            options.abi
            or flag_text(module, "target-abi")
            or (self.machine.target.abi if self.machines else "")
        )
        made.is_pic = options.relocation_model == "pic" or (
            not options.relocation_model and module.flag("PIC Level") != 0
        )
        model = options.code_model or str(module.flag("Code Model") or 1)
        made.code_model = _CODE_MODELS.get(model, model)
        return made

    def _check_fit(self) -> None:
        module = self.module
        machine = self.machine
        if module.layout.big_endian and not self.options.triple:
            raise InputError("the module is for a big-endian machine", module.path)
        if (
            not module.triple.startswith(machine.target.architecture)
            and module.triple
            and not self.options.triple
        ):
            warn(f"the module is for '{module.triple}', but is compiled for {self.name}")
        if (module.triple or module.layout.text) and self.pointer_width != machine.width:
            warn(
                f"the module has {self.pointer_width}-bit pointers, but {self.name} has"
                f" {machine.width}-bit ones, so sizes that the front end worked out are wrong"
            )

    def _warn_of_ignored_attributes(self) -> None:
        sets = dict.fromkeys([each.attributes.function for each in self.functions])
        for name in _IGNORED_ATTRIBUTES:
            if any([each.has(name) or each.string(name) is not None for each in sets]):
                warn(f"the function attribute '{name}' is not supported, and has no effect")

    def run(self, jobs: int) -> bytes:
        options = self.options
        if self._is_own_triple():
            self._warn_of_ignored_attributes()
        data = DataWriter(self.symbols, self.machine, options.data_sections)
        if options.level > 0 and not options.data_sections:
            data.anchor_small_variables()
        tail = data.write()
        for function in self.functions:
            self._machine_for(function)
        debug = self._debug_info()
        is_watched = options.observer is not None or bool(options.print_after)
        weights = [each.size_hint or len(each.instructions) for each in self.functions]
        results = parallel_map(self._compile, self.functions, weights, 1 if is_watched else jobs)
        bodies = "".join([result[0] for result in results])
        if options.stop_after:
            return to_bytes(bodies)
        for index in dict.fromkeys([each for result in results for each in result[1]]):
            tail += pointer_to(self.symbols, self.symbols.globals[index], self.machine.word_size)
        if debug is not None:
            tail += debug.sections(dict(zip(self.functions, [result[2] for result in results])))
        tail.append('\t.section\t".note.GNU-stack","",@progbits')
        text = "\n".join([*self._head(debug), "", bodies, *tail, ""])
        return self._assemble(text) if options.filetype == "obj" else to_bytes(text)

    def _debug_info(self) -> DebugInfo | None:
        units = [
            each for each in self.module.named_metadata.get("llvm.dbg.cu", []) if is_wanted(each)
        ]
        if not units or not self.syntax.has_call_frame_information:
            return None
        from imugi.codegen.emit.dwarf import unit

        debug = unit.DebugInfo(units, self.symbols, self.functions, self.machine.word_size)
        self.surveys = debug.surveys
        return debug

    def _head(self, debug: DebugInfo | None) -> list[str]:
        module = self.module
        head = self.syntax.file_start()
        if module.source_filename:
            head.append(f"\t.file\t{quoted(to_bytes(module.source_filename))}")
        if debug is not None:
            head += debug.files.directives()
            if not any([needs_unwind_table(each) for each in self.functions]):
                head.append("\t.cfi_sections\t.debug_frame")
        if module.assembly:
            head += ["\t.text", "\t#APP", module.assembly.rstrip("\n"), "\t#NO_APP"]
        return head

    def _assemble(self, text: str) -> bytes:
        from imugi.assembler.assemble import assemble

        PROGRESS.show("assembling")
        target = self.machine.target
        try:
            return assemble(
                text,
                self._instructions,
                self.machine.width,
                target.extensions,
                target.abi,
                relax="relax" in apply_features(target.options.features),
                is_pic=target.options.is_pic,
            )
        except InputError as error:
            raise InputError(error.message, self.module.path, detail=error.detail) from None

    def _instructions(self, extensions: list[str]) -> InstructionSet:
        """What the assembler may use: RISC-V's own instructions, and those that the target adds."""
        from imugi.targets.riscv.target import RiscV, declare_instructions

        target = self.machine.target
        if isinstance(target, RiscV) and sorted(extensions) == sorted(target.extensions):
            return target.isa
        usual = declare_instructions(self.machine.width, target.extensions).declarations
        isa = declare_instructions(self.machine.width, extensions)
        for mnemonic, declaration in target.isa.declarations.items():
            if mnemonic not in usual:
                isa.declarations[mnemonic] = declaration
        return isa

    def _compile(self, function: Function) -> tuple[str, list[int], Placement]:
        """Its assembly, the globals that its exception table points to, and its debug places."""
        if PROGRESS.on:
            PROGRESS.show(f"compiling @{function.name}")
        function.load()
        machine = self._machine_for(function)
        compilation = Compilation(
            function, machine, self.symbols, self.options, self.surveys.get(function)
        )
        try:
            text = compilation.run()
        except InputError as error:
            if error.file:
                raise
            message = f"in function @{function.name}: {error.message}"
            raise InputError(message, self.module.path, function.line, 1, error.detail) from None
        except Exception as bug:
            bug.add_note(f"in {compilation.stage} on @{function.name}")
            raise
        if machine is not self.machine and not self.options.stop_after:
            text = machine.target.object_syntax.switched(text)
        personality = personality_of(compilation.function)
        if personality is None:
            return text, [], compilation.placement
        pointed = [
            personality,
            *[each for each in compilation.function.caught_types if isinstance(each, Global)],
        ]
        return text, [self.symbols.global_index[each] for each in pointed], compilation.placement
