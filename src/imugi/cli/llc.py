"""`imugi llc`: IR in, RISC-V assembly or an object out."""

import os
from typing import Final

from imugi.cli.flags import JOBS, Arguments, CommandFlag, parse_flags
from imugi.cli.help import answer_help
from imugi.cli.plugin_flags import PLUGIN_FLAGS, load_plugins, set_plugin_options
from imugi.codegen.options import CodegenOptions
from imugi.codegen.pipeline import stage_names
from imugi.codegen.registry import ALLOCATORS, BUILT_IN, LATE_SCHEDULERS, SCHEDULERS
from imugi.codegen.stages import STAGES
from imugi.driver.compile import compile_module
from imugi.driver.files import protect_inputs, read_module, write_output
from imugi.ir.module import Module
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean
from imugi.support.terminal import PROGRESS
from imugi.support.trace import EVERYTHING, enable_channels, is_tracing

FLAGS: Final = [
    CommandFlag("O", "How hard to optimise: 0 to 3 (default 2)", "LEVEL", joined=True),
    CommandFlag("o", "Write to this file; by default the input's name with .s or .o", "FILE"),
    CommandFlag("filetype", "asm, obj, or null for no output", "TYPE"),
    CommandFlag("mtriple", "Compile for this triple rather than the module's", "TRIPLE"),
    CommandFlag("march", "riscv32, riscv64, myriscvx, or a plug-in's target", "TARGET"),
    CommandFlag("mcpu", "Use this processor's extensions, and tune for it", "CPU"),
    CommandFlag("mtune", "Tune for this core", "CORE"),
    CommandFlag("mattr", "Turn extensions on or off, as in +m,-c", "FEATURES"),
    CommandFlag("target-abi", "ilp32, ilp32e, ilp32f, ilp32d, lp64, lp64f or lp64d", "ABI"),
    CommandFlag("riscv-v-vector-bits-min", "Vector registers have at least so many bits", "BITS"),
    CommandFlag("riscv-v-vector-bits-max", "Vector registers have at most so many bits", "BITS"),
    CommandFlag("relocation-model", "static or pic", "MODEL"),
    CommandFlag("code-model", "small (medlow) or medium (medany)", "MODEL"),
    CommandFlag("frame-pointer", "Keep one in all, non-leaf or none of the functions", "WHICH"),
    CommandFlag("function-sections", "Put each function in a section of its own"),
    CommandFlag("data-sections", "Put each variable in a section of its own"),
    CommandFlag("unique-section-names", "=false gives those sections numbers rather than names"),
    CommandFlag("nozero-initialized-in-bss", "Put variables that start as zero in .data"),
    CommandFlag("enable-machine-outliner", "=never keeps minsize functions whole", "WHEN"),
    CommandFlag("use-ctors", "List constructors in .ctors rather than .init_array"),
    CommandFlag("trap-func", "Call this function for llvm.trap", "NAME"),
    CommandFlag("emulated-tls", "Reach thread-local variables through __emutls_get_address"),
    CommandFlag("force-dwarf-frame-section", "Describe every frame in .debug_frame"),
    CommandFlag("addrsig", "List the symbols whose address matters, for the linker's --icf=safe"),
    CommandFlag("stack-size-section", "List each frame's size in the section .stack_sizes"),
    CommandFlag("stack-usage-file", "Write each frame's size to this file", "FILE"),
    CommandFlag("I", "Look in this folder for .incbin and .include", "FOLDER", joined=True),
    CommandFlag(
        "harmless", "Ignore these attributes, module flags, metadata and features", "NAMES"
    ),
    JOBS,
    *PLUGIN_FLAGS,
    CommandFlag(
        "stop-after",
        f"Write machine IR after a stage: {', '.join([s.name for s in STAGES])}",
        "STAGE",
    ),
    CommandFlag("start-after", "Read machine IR, and go on from after this stage", "STAGE"),
    CommandFlag("regalloc", "Use a plug-in's allocator, or the default one", "NAME"),
    CommandFlag("misched", "Use a plug-in's scheduler, or the default one", "NAME"),
    CommandFlag("print-after", "Print machine IR after these stages", "STAGES"),
    CommandFlag("print-after-all", "Print machine IR after every stage"),
    CommandFlag("verify-machineinstrs", "Check machine IR after each stage, and the allocation"),
    CommandFlag(
        "report-instructions", "Say where each custom instruction is selected, or why it is not"
    ),
    CommandFlag("debug", "Tell what the back end does"),
    CommandFlag(
        "debug-only",
        "Of that, only isel, legalize-types, regalloc, shrink-wrap or prologepilog",
        "PARTS",
    ),
    CommandFlag("dag-dot-dir", "Write each block's DAGs to this folder, as dot files", "FOLDER"),
]
# Those that bear on the code. A file of machine IR keeps them, so they need not be given again.
_STORED: Final = [
    each.name
    for each in FLAGS[: FLAGS.index(JOBS)]
    if each.name not in ("o", "filetype", "stack-usage-file", "I")
]
_SUFFIXES: Final = {"asm": ".s", "obj": ".o"}


def main(arguments: list[str]) -> int:
    flags = load_plugins(arguments, FLAGS)
    parsed = parse_flags(arguments, flags)
    if answer_help("llc", parsed, flags):
        return 0
    set_plugin_options(parsed)
    path = parsed.one_input()
    if parsed.has("start-after") or path.endswith(".mir"):
        from imugi.cli.resume import read_machine_ir

        file = read_machine_ir(path, parsed, _STORED)
        options = options_from(parsed)
        options.machine_ir = file
        options.start_after = parsed.value("start-after", file.stage)
        module = file.module
    else:
        options = options_from(parsed)
        module = read_module(path, lazy=True)
    options.stored_flags = [each for each in parsed.given if each[0] in _STORED]
    if not (options.print_after or is_tracing()):
        PROGRESS.start()
    output = compile_module(module, options, parsed.jobs())
    PROGRESS.stop()
    if parsed.value("filetype", "") != "null":
        stem = path.rpartition(".")[0] if path.endswith((".ll", ".bc", ".mir")) else path
        suffix = ".mir" if options.stop_after else _SUFFIXES[options.filetype]
        destination = parsed.value("o", "-" if path == "-" else stem + suffix)
        protect_inputs(destination, [path, *parsed.values("load-pass-plugin")])
        write_output(destination, output)
    return 0


def compile_with(module: Module, parsed: Arguments) -> bytes:
    return compile_module(module, options_from(parsed), parsed.jobs())


def options_from(parsed: Arguments) -> CodegenOptions:
    options = CodegenOptions()
    options.level = int(parsed.choice("O", ["0", "1", "2", "3"], "2"))
    options.filetype = (
        "obj" if parsed.choice("filetype", ["asm", "obj", "null"], "asm") == "obj" else "asm"
    )
    options.triple = parsed.value("mtriple", "")
    options.march = parsed.value("march", "")
    options.tune = parsed.value("mtune", "")
    options.cpu = parsed.value("mcpu", "")
    options.features = parsed.words("mattr")
    for name, value in parsed.given:
        if name.startswith("riscv-v-vector-bits-"):
            options.bound_vectors(name, value)
    options.abi = parsed.value("target-abi", "")
    options.relocation_model = parsed.choice("relocation-model", ["static", "pic"], "")
    options.code_model = parsed.choice("code-model", ["small", "medium", "medlow", "medany"], "")
    options.frame_pointer = parsed.choice("frame-pointer", ["all", "non-leaf", "none"], "")
    options.function_sections = parsed.on("function-sections")
    options.data_sections = parsed.on("data-sections")
    options.unique_section_names = parsed.value("unique-section-names", "1") == "1"
    options.zeros_in_bss = not parsed.on("nozero-initialized-in-bss")
    outliner = parsed.value("enable-machine-outliner", "never")
    if outliner != "never":
        raise InputError("-enable-machine-outliner takes only 'never': minsize asks for outlining")
    options.outlines = not parsed.has("enable-machine-outliner")
    options.uses_init_array = not parsed.on("use-ctors")
    options.trap_function = parsed.value("trap-func", "")
    options.emulated_tls = parsed.on("emulated-tls")
    options.has_debug_frame = parsed.on("force-dwarf-frame-section")
    options.lists_significant_addresses = parsed.on("addrsig")
    options.stack_size_section = parsed.on("stack-size-section")
    options.stack_usage_file = parsed.value("stack-usage-file", "")
    options.include_folders = parsed.values("I")
    options.harmless = parsed.words("harmless")
    options.reports_instructions = parsed.on("report-instructions")
    options.verify = parsed.on("verify-machineinstrs")
    options.allocator = parsed.choice("regalloc", [BUILT_IN, "greedy", *ALLOCATORS.current], "")
    schedulers = {BUILT_IN: None, **SCHEDULERS.current, **LATE_SCHEDULERS.current}
    options.scheduler = parsed.choice("misched", list(schedulers), "")
    stages = stage_names()
    options.stop_after = parsed.choice("stop-after", stages, "")
    options.print_after = stages if parsed.on("print-after-all") else parsed.words("print-after")
    for stage in options.print_after:
        if stage not in stages:
            raise InputError(f"unknown stage '{stage}'{did_you_mean(stage, stages)}")
    options.dag_folder = parsed.value("dag-dot-dir", "")
    if options.dag_folder and not os.path.isdir(options.dag_folder):
        raise InputError(f"-dag-dot-dir: '{options.dag_folder}' is not a folder")
    enable_channels([EVERYTHING] if parsed.on("debug") else parsed.words("debug-only"))
    return options
