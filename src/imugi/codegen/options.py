"""What `llc` is asked for. An empty string leaves the choice to the module."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, final

from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.codegen.pipeline import Compilation
    from imugi.mir.text.file import MirFile

# Told of each stage as it ends, and of "codegen-prepare", "dag" and "asm-printer".
StageObserver = Callable[["Compilation", str], None]


@final
class CodegenOptions:
    def __init__(self) -> None:
        self.level = 2
        self.triple = ""
        self.march = ""
        self.cpu = ""
        self.tune = ""
        self.features: list[str] = []
        self.least_vector_bits = 0  # Bounds on VLEN, in place of `vscale_range`; 0 for none.
        self.greatest_vector_bits = 0
        self.abi = ""
        self.relocation_model = ""
        self.code_model = ""
        self.filetype = "asm"
        self.function_sections = False
        self.data_sections = False
        self.unique_section_names = True  # Else such sections share a name, and have a number.
        self.loop_alignment = 0  # In bytes, for the first block of each loop.
        self.outlines = True  # From `minsize` functions.
        self.groups_variables = True  # So that they share a base register.
        self.zeros_in_bss = True
        self.uses_init_array = True  # Else constructors go in `.ctors`.
        self.emulated_tls = False
        self.trap_function = ""  # Called for `llvm.trap`, unless the call names its own.
        self.has_debug_frame = False  # Even without debug info.
        self.lists_significant_addresses = False
        self.stack_size_section = False
        self.stack_usage_file = ""  # Where to write each function's frame size.
        self.include_folders: list[str] = []  # For `.incbin` and `.include`.
        # By clang's name for a warning, such as "frame-larger-than": "error" or "ignored".
        self.warning_levels: dict[str, str] = {}
        self.harmless: list[str] = []  # Attributes and the like that the user vouches for.
        self.frame_pointer = ""
        self.verify = False
        self.reports_instructions = False  # Where each custom one is selected, or why it is not.
        self.allocator = ""  # A plug-in's name for one, or "default"; else the latest.
        self.scheduler = ""
        self.stop_after = ""
        self.stored_flags: list[tuple[str, str]] = []  # For the file that `stop_after` asks for.
        self.start_after = ""
        self.machine_ir: MirFile | None = None  # What to start from.
        self.print_after: list[str] = []
        self.dag_folder = ""  # Where to write each DAG as a dot file.
        self.observers: list[StageObserver] = []

    def bound_vectors(self, flag: str, value: str) -> None:
        """Carries out LLVM's `riscv-v-vector-bits-min` or `riscv-v-vector-bits-max`."""
        from imugi.ir.vector_limits import LONGEST_VECTOR, VECTOR_LENGTHS

        is_least = flag.endswith("min")
        unbounded = "-1" if is_least else "0"
        if value != unbounded and value not in [str(each) for each in VECTOR_LENGTHS[1:]]:
            raise InputError(
                f"-{flag} takes a power of two from 64 to {LONGEST_VECTOR}, or {unbounded},"
                f" not '{value}'"
            )
        if is_least:
            self.least_vector_bits = max(int(value), 0)
        else:
            self.greatest_vector_bits = int(value)
