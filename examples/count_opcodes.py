"""Counts instructions by opcode: an analysis of one's own, and an option."""

import sys
from collections import Counter

from imugi import Analysis, Function, Option, function_pass

top = Option("top", 3, "How many opcodes count-opcodes lists")


class OpcodeCounts(Analysis):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.counts = Counter(each.opcode_name for each in function.instructions)


@function_pass("count-opcodes")
def count_opcodes(function: Function) -> None:
    """List the commonest opcodes"""
    commonest = OpcodeCounts.of(function).counts.most_common(top.value)
    listed = ", ".join(f"{count} {opcode}" for opcode, count in commonest)
    print(f"{function.name}: {listed}", file=sys.stderr)
