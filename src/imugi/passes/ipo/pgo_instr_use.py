"""Turns a profile into entry counts and branch weights.

It must see the code that `pgo-instr-gen` saw, so both belong at the very start of a pipeline.
"""

from imugi.ir.module import Module
from imugi.passes.registry import module_pass
from imugi.support.trace import warn
from imugi.transform.profiles import (
    counted_branches,
    file_named_by,
    is_profiled,
    profile_name,
    read_profile,
    shape_of,
)
from imugi.transform.weights import set_branch_weights, set_entry_count


@module_pass("pgo-instr-use", "Weights the branches by a profile.", parameters=True)
def use_profile(module: Module, words: list[str]) -> None:
    """`pgo-instr-use<FILE>` names the profile."""
    path = file_named_by(words)
    profile = read_profile(path)
    functions = [each for each in module.definitions if is_profiled(each)]
    if functions and not any([profile_name(each) in profile for each in functions]):
        warn(f"{path} has no counts for {module.source_filename or module.path}")
    for function in functions:
        by_shape = profile.get(profile_name(function))
        if by_shape is None:
            continue
        branches = counted_branches(function)
        counts = by_shape.get(shape_of(function), [])
        if len(counts) != 1 + sum([len(each.blocks) for each in branches]):
            warn(f"@{function.name} has changed since {path} was made, so its counts are not used")
            continue
        set_entry_count(function, counts[0])
        start = 1
        for branch in branches:
            weights = counts[start : start + len(branch.blocks)]
            start += len(weights)
            if max(weights):
                set_branch_weights(branch, weights)
