"""`dot-cfg` with only the names of the blocks."""

from imugi.ir.function import Function
from imugi.passes.print.dot_cfg import write_graph
from imugi.passes.registry import function_pass


@function_pass("dot-cfg-only", "As dot-cfg, without the instructions")
def dot_cfg_only(function: Function) -> None:
    write_graph(function, False)
