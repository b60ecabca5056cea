"""The public API: `from imugi import ...` gives these names, and only they are stable."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from imugi.analysis.bits.conditions import DomConditions
from imugi.analysis.bits.known_bits import (
    KnownBits,
    Reason,
    decide_comparison,
    known_bits,
    known_bits_at_use,
    reasons_for,
)
from imugi.analysis.cache import Analysis
from imugi.analysis.call_graph import CallGraph
from imugi.analysis.cfg.dataflow import Dataflow, solve_dataflow
from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.cfg.frontiers import DominanceFrontier
from imugi.analysis.cfg.picture import CFG
from imugi.analysis.cfg.post_dominators import PostDominatorTree
from imugi.analysis.loops.forest import Loop, LoopInfo
from imugi.analysis.loops.scev import ScalarEvolution
from imugi.analysis.memory.effects import has_side_effects
from imugi.analysis.memory.public import Aliasing
from imugi.analysis.memory.queries import disjointness_rule
from imugi.analysis.remarks import remark
from imugi.driver import manager
from imugi.driver.files import parse_module, read_module
from imugi.driver.hooks import add_to_pipeline
from imugi.driver.options import Option
from imugi.driver.plugins import load_installed_plugins, load_plugin
from imugi.formats.text.names import LocalNames
from imugi.ir.block import Block
from imugi.ir.builder import Builder
from imugi.ir.constants import (
    Constant,
    ConstantInt,
    const_aggregate,
    const_bytes,
    const_int,
    const_null,
    const_poison,
)
from imugi.ir.function import Argument, Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import (
    DOUBLE,
    FLOAT,
    I1,
    I8,
    I16,
    I32,
    I64,
    PTR,
    VOID,
    Type,
    array_type,
    function_type,
    int_type,
    struct_type,
    vector_type,
)
from imugi.ir.value import Value
from imugi.ir.verify import verify_module
from imugi.passes.registry import function_pass, loop_pass, module_pass
from imugi.rewrite.index import forget_matches
from imugi.rewrite.public import match, rule
from imugi.support.context import Context, current_context, drop_caches
from imugi.support.errors import EditError, InputError
from imugi.support.names import to_bytes
from imugi.support.statistics import Statistic
from imugi.support.trace import channel
from imugi.transform.cfg import split_block, split_edge

__all__ = [
    # Whole modules.
    "parse", "read", "verify", "run_passes", "to_bitcode", "compile_module", "InputError",
    "Context", "load_plugin",
    # The IR.
    "Module", "Function", "Block", "Instruction", "Value", "Argument", "GlobalVariable",
    "Constant", "ConstantInt", "Op", "Pred", "Flag", "LocalNames", "CFG",
    # Types and constants.
    "Type", "VOID", "I1", "I8", "I16", "I32", "I64", "PTR", "FLOAT", "DOUBLE",
    "int_type", "array_type", "vector_type", "struct_type", "function_type",
    "const_int", "const_null", "const_poison", "const_bytes", "const_aggregate",
    # Edits.
    "Builder", "split_block", "split_edge", "EditError",
    # Plug-ins.
    "module_pass", "function_pass", "loop_pass", "add_to_pipeline", "Option", "Statistic",
    "channel", "remark", "rule", "match", "disjointness_rule",
    # Analyses.
    "Analysis", "DominatorTree", "PostDominatorTree", "DominanceFrontier", "LoopInfo", "Loop",
    "BlockFrequency", "ScalarEvolution", "CallGraph", "Aliasing",
    "known_bits", "known_bits_at_use", "KnownBits", "decide_comparison", "reasons_for", "Reason",
    "DomConditions", "has_side_effects", "solve_dataflow", "Dataflow",
]  # fmt: skip


@contextmanager
def _forgetting() -> Iterator[None]:
    """Nothing of ours holds on to a module once the caller has it back."""
    try:
        yield
    finally:
        drop_caches()
        forget_matches()


def parse(source: str | bytes) -> Module:
    """The module that this text or bitcode holds. Raises `InputError` if it is not valid."""
    with _forgetting():
        return parse_module(to_bytes(source) if isinstance(source, str) else source, "<string>")


def read(path: str | os.PathLike[str]) -> Module:
    """As `parse`, from a file."""
    with _forgetting():
        return read_module(os.fspath(path))


def verify(module: Module) -> None:
    """Raises `InputError` if the module is not valid."""
    with _forgetting():
        verify_module(module)


def run_passes(module: Module, passes: str = "default<O2>") -> None:
    """Edits the module in place, as `imugi opt -passes=` would."""
    load_installed_plugins()
    with _forgetting():
        verify_module(module)
        manager.run_pipeline(module, passes)


def to_bitcode(module: Module) -> bytes:
    from imugi.formats.bitcode.writer import write_bitcode

    verify(module)
    return write_bitcode(module)


def compile_module(module: Module, *flags: str) -> bytes:
    """What `imugi llc` writes for it with these flags, such as "-O0" or "-filetype=obj"."""
    from imugi.cli import llc
    from imugi.cli.flags import parse_flags
    from imugi.cli.plugin_flags import load_plugins, set_plugin_options

    arguments = [*flags, "-j1"]  # A caller may have threads, which do not survive a fork.
    with Context(current_context()), _forgetting():  # The flags hold for this call alone.
        parsed = parse_flags(arguments, load_plugins(arguments, llc.FLAGS))
        if parsed.inputs or parsed.has("o"):
            raise InputError("compile_module takes no input or output file")
        set_plugin_options(parsed)
        return llc.compile_with(parse(str(module)), parsed)  # A copy, since compiling edits it.
