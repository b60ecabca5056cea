"""Takes a square root with the machine's instruction, and calls the library only to set `errno`.

y = sqrt(x);          y = x < 0 ? sqrt(x) : llvm.sqrt(x);
"""

from __future__ import annotations

from imugi.analysis.library import is_builtin
from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.builder import Builder
from imugi.ir.constants import const_null
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op, Pred
from imugi.ir.types import DOUBLE, FLOAT
from imugi.passes.registry import function_pass
from imugi.transform.cfg import split_block
from imugi.transform.weights import set_branch_weights


@function_pass("partially-inline-libcalls", "Calls sqrt only for a negative number.")
def partially_inline_libcalls(function: Function) -> None:
    for name, type in (("sqrt", DOUBLE), ("sqrtf", FLOAT)):
        root = function.module.get_function(name)
        if root is None or not is_builtin(name, function) or function.has_attribute("optsize"):
            continue
        if type.width > MachineCosts.of(function).widest_float:
            continue
        # From the end, so that no instruction is moved to a new block twice.
        for call in reversed(function.instructions):
            if call.opcode == Op.CALL and call.callee is root and call.type is type:
                if _is_plain(call):
                    _guard(call)


def _is_plain(call: Instruction) -> bool:
    if call.argument_count != 1 or call.operands[0].type is not call.type:
        return False
    if call.flags & Flag.MUSTTAIL or call.details.bundles:
        return False
    return not any([call.has_attribute(each) for each in ("nobuiltin", "strictfp", "cold")])


def _guard(call: Instruction) -> None:
    head, number, following = call.block, call.operands[0], call.next
    assert following is not None
    tail = split_block(following)
    slow = split_block(call)
    jump = head.terminator
    builder = Builder(jump)
    quick = builder.intrinsic("sqrt", [call.type], call.type, [number])
    is_negative = builder.compare(Pred.OLT, number, const_null(call.type))
    set_branch_weights(builder.branch(is_negative, slow, tail), [1, 2000])
    jump.erase()
    joined = Builder(following).phi(call.type)
    call.replace_all_uses_with(joined)
    joined.add_incoming(quick, head)
    joined.add_incoming(call, slow)
    # It is rare, and a second run of this pass leaves it alone.
    call.attributes = call.attributes.with_function(call.attributes.function.adding("cold"))
