"""The public API: `from imugi import ...` gives these names, and only they are stable.

`handles` explains how it stands on the IR. docs/reference.md is made from the docstrings here.
"""

from imugi.api.analysis import Analysis, Dataflow, solve_dataflow
from imugi.api.attributes import Attributes
from imugi.api.blocks import Block
from imugi.api.builder import Builder
from imugi.api.copying import (
    ValueMap,
    can_change_signature,
    can_clone,
    can_inline,
    change_signature,
    clone_blocks,
    clone_function,
    inline_call,
)
from imugi.api.debug import SourceLocation
from imugi.api.dependences import Dependence, Dependences
from imugi.api.edits import (
    SSAUpdater,
    can_split_edge,
    insert_if,
    merge_into_predecessor,
    remove_unreachable_blocks,
    replace_with_jump,
    split_block,
    split_edge,
)
from imugi.api.effects import (
    Aliasing,
    fold,
    has_side_effects,
    is_removable,
    is_speculatable,
    may_read_memory,
    may_write_memory,
    underlying_object,
)
from imugi.api.enums import Flag, Op, Ordering, Pred
from imugi.api.evolution import Affine, Compound, Expression, Recurrence, ScalarEvolution
from imugi.api.facts import (
    DomConditions,
    KnownBits,
    Reason,
    decide_comparison,
    known_bits,
    known_bits_at_use,
    reasons_for,
    reasons_for_comparison,
)
from imugi.api.functions import Argument, Function
from imugi.api.graphs import (
    CFG,
    BlockFrequency,
    CallGraph,
    DominanceFrontier,
    DominatorTree,
    LocalNames,
    PostDominatorTree,
)
from imugi.api.instructions import Instruction
from imugi.api.loops import Loop, LoopInfo
from imugi.api.metadata import Metadata
from imugi.api.modules import Module
from imugi.api.plugins import (
    Channel,
    Context,
    Option,
    Statistic,
    add_to_pipeline,
    channel,
    disjointness_rule,
    function_pass,
    load_plugin,
    loop_pass,
    match,
    missed,
    module_pass,
    remark,
    rule,
)
from imugi.api.running import Executable, jit
from imugi.api.symbols import Global, GlobalAlias, GlobalVariable
from imugi.api.tools import compile_module, link, parse, read, run_passes, to_bitcode, verify
from imugi.api.types import (
    DOUBLE,
    FLOAT,
    I1,
    I8,
    I16,
    I32,
    I64,
    PTR,
    VOID,
    Layout,
    Type,
    array_type,
    function_type,
    int_type,
    struct_type,
    vector_type,
)
from imugi.api.values import (
    Constant,
    ConstantExpression,
    ConstantFloat,
    ConstantInt,
    Value,
    const_aggregate,
    const_bytes,
    const_float,
    const_int,
    const_null,
    const_poison,
    const_undef,
)
from imugi.support.errors import EditError, InputError

# The comments are the headings of the reference.
__all__ = [
    # Whole modules
    "parse", "read", "link", "verify", "run_passes", "to_bitcode", "compile_module", "InputError",
    "EditError",
    # Running
    "jit", "Executable",
    # The IR
    "Module", "Function", "Block", "Value", "Instruction", "Argument", "Global", "GlobalVariable",
    "GlobalAlias", "Attributes", "Metadata", "SourceLocation", "Op", "Pred", "Flag", "Ordering",
    "LocalNames", "CFG",
    # Types
    "Type", "VOID", "I1", "I8", "I16", "I32", "I64", "PTR", "FLOAT", "DOUBLE", "int_type",
    "array_type", "vector_type", "struct_type", "function_type", "Layout",
    # Constants
    "Constant", "ConstantInt", "ConstantFloat", "ConstantExpression", "const_int", "const_float",
    "const_null", "const_undef", "const_poison", "const_bytes", "const_aggregate",
    # Building
    "Builder",
    # Editing
    "split_block", "split_edge", "can_split_edge", "insert_if", "replace_with_jump",
    "merge_into_predecessor", "remove_unreachable_blocks", "SSAUpdater", "ValueMap", "clone_blocks",
    "can_clone", "clone_function", "inline_call", "can_inline", "change_signature",
    "can_change_signature",
    # Questions about instructions
    "match", "fold", "has_side_effects", "may_read_memory", "may_write_memory", "is_removable",
    "is_speculatable", "underlying_object",
    # Analyses
    "Analysis", "DominatorTree", "PostDominatorTree", "DominanceFrontier", "LoopInfo", "Loop",
    "BlockFrequency", "CallGraph", "Aliasing", "solve_dataflow", "Dataflow",
    # Scalar evolution
    "ScalarEvolution", "Recurrence", "Affine", "Expression", "Compound",
    # Dependences
    "Dependences", "Dependence",
    # Known bits
    "known_bits", "known_bits_at_use", "decide_comparison", "reasons_for", "KnownBits", "Reason",
    "DomConditions", "reasons_for_comparison",
    # Plug-ins
    "module_pass", "function_pass", "loop_pass", "add_to_pipeline", "rule", "disjointness_rule",
    "Option", "Statistic", "remark", "missed", "channel", "Channel", "Context", "load_plugin",
]  # fmt: skip
