"""What `llc` is asked for. An empty string leaves the choice to the module."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, final

if TYPE_CHECKING:
    from imugi.codegen.pipeline import Compilation

STAGES: Final = ["isel", "machine-opt", "regalloc", "prologepilog", "block-placement"]


@final
class CodegenOptions:
    def __init__(self) -> None:
        self.level = 2
        self.triple = ""
        self.march = ""
        self.cpu = ""
        self.features: list[str] = []
        self.abi = ""
        self.relocation_model = ""
        self.code_model = ""
        self.filetype = "asm"
        self.function_sections = False
        self.data_sections = False
        self.frame_pointer = ""
        self.verify = False
        self.stop_after = ""
        self.print_after: list[str] = []
        self.dag_folder = ""  # Where to write each DAG as a dot file.
        # Told each function's compilation, the stage that has ended, and any listing of it.
        self.observer: Callable[[Compilation, str, str], None] | None = None
