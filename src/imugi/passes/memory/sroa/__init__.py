"""Scalar replacement of aggregates: splits stack slots into parts, and promotes the parts.

A front end keeps every struct and array in memory, but `mem2reg` can promote only a slot that is
loaded and stored whole. So a slot is first cut up. Its declared type is no guide, since unions,
`memcpy` and the calling convention all reach it under other types. Only the bytes of each access
count:

    %s = alloca {i32, i32, i64}
    store i32 %a, ptr %s                      ; bytes 0 to 4
    %p = getelementptr i8, ptr %s, i64 4
    store i32 %b, ptr %p                      ; bytes 4 to 8
    %w = load i64, ptr %s                     ; bytes 0 to 8

`slices` lists those ranges. `partition` chooses the parts: here 0 to 4 and 4 to 8, and none for the
bytes that nothing reads. `rewrite` gives each part an alloca, and turns the wide load into two,
joined by a shift and an `or`. Each new slot is then only accessed whole, and `%w` ends up as
`zext %a | zext %b << 32`.

A slot is split only if every use of its address is an access at a constant offset inside it.
`prepare` first unfolds the uses that hide such accesses. A slot whose address is stored in another
fails that test until the other is promoted, so rounds repeat.
"""

from typing import Final

from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.passes.memory.mem2reg import entry_allocas, is_promotable, promote
from imugi.passes.memory.sroa.partition import choose_parts
from imugi.passes.memory.sroa.rewrite import rewrite_slices
from imugi.passes.memory.sroa.slices import find_slices
from imugi.passes.registry import function_pass
from imugi.support.statistics import Statistic
from imugi.transform.debug_variables import declare_part, take_declarations

_MAX_ROUNDS: Final = 12
_SPLIT: Final = Statistic("sroa", "Stack slots split")


@function_pass("sroa", "Splits structs and arrays on the stack, and turns them into SSA values.")
def sroa(function: Function) -> None:
    for _ in range(_MAX_ROUNDS):
        edits = function.edits
        allocas = entry_allocas(function)
        promote(function, [each for each in allocas if _is_ready(each)])
        _split_all(function, [each for each in allocas if each.parent is not None])
        if function.edits == edits:
            return


def _is_ready(alloca: Instruction) -> bool:
    """Other aggregates are split first. A scalable one has no fixed offsets to split at."""
    type = alloca.subtype
    return (not type.is_aggregate or type.holds_scalable) and is_promotable(alloca)


def _split_all(function: Function, allocas: list[Instruction]) -> None:
    done: list[Instruction] = []
    placed: list[tuple[Instruction, Instruction, int, int]] = []
    # A slot that is only copied waits, to learn from its neighbours which fields are used.
    for needs_fields in (True, False):
        waiting: list[Instruction] = []
        for alloca in allocas:
            found = find_slices(alloca)
            if found is None:
                continue
            if needs_fields and not any([each.type is not None for each in found.slices]):
                waiting.append(alloca)
                continue
            parts = choose_parts(alloca, found.slices)
            if parts is None:
                continue
            rewrite_slices(alloca, found, parts)
            done.append(alloca)
            for part in parts:
                placed.append((alloca, part.slot, part.start, part.end))
        allocas = waiting
    if not done:
        return
    declarations = take_declarations(function, done)
    for alloca, slot, start, end in placed:
        if alloca in declarations:
            declare_part(declarations[alloca], slot, start, end)
    for alloca in done:
        alloca.erase()
    _SPLIT.add(len(done))
