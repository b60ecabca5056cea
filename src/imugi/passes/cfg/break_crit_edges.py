"""A critical edge leaves a fork and enters a join, so no block runs just when it is taken."""

from imugi.ir.function import Function
from imugi.passes.registry import function_pass
from imugi.transform.cfg import can_split_edge
from imugi.transform.edges import split_one_edge


@function_pass("break-crit-edges", "Puts a block on each critical edge.")
def break_critical_edges(function: Function) -> None:
    for source in function.blocks:
        targets = source.successors
        for index, target in enumerate(targets if len(targets) > 1 else []):
            if len(target.preds) > 1 and can_split_edge(source, target):
                name = f"{source.name}.{target.name}_crit_edge" if source.name else ""
                split_one_edge(source, index, name)
