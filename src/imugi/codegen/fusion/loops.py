"""Hardware loops: the processor counts the trips and jumps back, at no cost.

Whether a loop fits is known only at the very end, since a spill or a far offset changes its length.
So until then it stays an ordinary loop that counts down, which is right whatever becomes of it:

    loop:  lw.post a3, (a0), 4                 setup a1, end
           add a2, a2, a3                      lw.post a3, (a0), 4
           addi a1, a1, -1                     add a2, a2, a3
           bnez a1, loop                end:

1. Strength reduction gives a loop of one block such a counter, if it can show that the count is
   not zero. `mark_loops` notes that on the branch, as `is_counted`.
2. After allocation, `prepare_loops` draws the moves of the back edge into the body, pads a body
   that is too short, and notes whether anything else reads the counter. Our own later passes
   never come to rely on its last value. A plug-in's might, so with one of those the step stays.
3. Once blocks are placed, `make_loops` swaps the step and the branch for the set-up. `relax.py` has
   left room for the padding, so every other branch still reaches. The body is neither compressed
   nor relaxed, so its length is known.

Only innermost loops without calls are taken, so no two are ever active at once, unless an interrupt
handler runs one. A handler's own loops are left alone, and `handlers.py` guards its calls.
"""

from __future__ import annotations

import re

from imugi.codegen.fusion.branches import is_straight, step_of, swap_successors, tested_counter
from imugi.codegen.fusion.repertoire import LoopSetup, comparison_made_by
from imugi.codegen.machine import Machine
from imugi.isa.custom import loop_state
from imugi.isa.registers import units_of
from imugi.mir.code import COPY, JUMP, MachineBlock, MachineInstruction, directive
from imugi.mir.function import MachineFunction
from imugi.mir.liveness import LiveRegisters
from imugi.mir.operands import Symbol


def mark_loops(function: MachineFunction, machine: Machine, counters: list[int]) -> None:
    """`counters` are the results of phis that start at the number of trips."""
    if any([_may_touch_loops(each, function) for each in function.instructions]):
        return
    for block in function.blocks:
        own = [phi.result for phi in block.phis if phi.result in counters]
        branch = block.instructions[-1]
        if not own or machine.registers.zero not in branch.uses:
            continue
        for step in block.instructions:
            if step.declaration is machine.add_immediate and step.uses == own[:1]:
                if step.immediate == -1 and step.defs[0] in branch.uses:
                    _mark(block, branch, machine)


def _may_touch_loops(instruction: MachineInstruction, function: MachineFunction) -> bool:
    """A function that sets up loops of its own is left to them."""
    declarations = [instruction.declaration]
    if instruction.assembly is not None:
        words: list[str] = re.findall(r"[\w.]+", " ".join(instruction.assembly.pieces).lower())
        known = function.target.isa.declarations
        declarations = [known[each] for each in words if each in known]
    return any([name in loop_state() for each in declarations for name in each.implicit_writes])


def _mark(block: MachineBlock, branch: MachineInstruction, machine: Machine) -> None:
    if comparison_made_by(branch.declaration) == "eq" and branch.declaration in machine.inverses:
        branch.declaration = machine.inverses[branch.declaration]
        swap_successors(block)
    branch.is_counted = block.succs[0].succs == [block]


def _step_in(
    body: list[MachineInstruction], counter: int, machine: Machine
) -> MachineInstruction | None:
    writers = [each for each in body if each.writes(counter)]
    is_step = len(writers) == 1 and step_of(writers[0], counter, machine) == -1
    return writers[0] if is_step else None


def _may_be_in_body(instruction: MachineInstruction, setup: LoopSetup) -> bool:
    loop = setup.loop
    touched = instruction.declaration.implicit_reads + instruction.declaration.implicit_writes
    return is_straight(instruction) and not {loop.start, loop.end, loop.count} & set(touched)


def prepare_loops(
    function: MachineFunction, machine: Machine, setup: LoopSetup, keeps_steps: bool
) -> None:
    blocks = [each for each in function.blocks if each.instructions[-1].is_counted]
    live = LiveRegisters(function) if blocks else None
    zero = machine.registers.zero
    for block in blocks:
        assert live is not None
        *body, branch = block.instructions
        back, after = block.succs
        *moves, jump = back.instructions
        counter = tested_counter(branch, zero)
        needed = live.live_in(after)
        step = _step_in(body, counter, machine)
        branch.is_counted = False
        if step is None or jump.declaration is not JUMP or back.succs != [block]:
            continue
        if any([not (each.is_copy or each.is_rematerialisable) for each in moves]):
            continue
        # The moves will run on the last trip too.
        if any([n in needed or n == counter for each in moves for n in units_of(each.defs[0])]):
            continue
        body += moves
        if not all([e.is_copy or e.is_rematerialisable or _may_be_in_body(e, setup) for e in body]):
            continue
        branch.is_counted = True
        readers = [each for each in body if each.reads(counter)]
        step.is_local = not keeps_steps and counter not in needed and readers == [step]
        # Copies and addresses may yet vanish, so they do not count.
        length = len([e for e in body if e.declaration is not COPY and not e.is_rematerialisable])
        for _ in range(setup.loop.shortest - length + int(step.is_local)):
            body.append(MachineInstruction(machine.add_immediate, [zero], [zero]))
        back.instructions = [jump]
        block.instructions = [*body, branch]


def make_loops(function: MachineFunction, machine: Machine, setup: LoopSetup) -> None:
    for block in function.blocks:
        for at in range(max(len(block.instructions) - 2, 0), len(block.instructions)):
            branch = block.instructions[at]
            if branch.is_counted and branch.symbol is not None:
                if branch.symbol.name == function.label_of(block):
                    _make_loop(block, at, machine, setup)
                break


def _make_loop(block: MachineBlock, end: int, machine: Machine, setup: LoopSetup) -> None:
    branch = block.instructions[end]
    body = block.instructions[:end]
    counter = tested_counter(branch, machine.registers.zero)
    step = _step_in(body, counter, machine)
    if step is None or not all([_may_be_in_body(each, setup) for each in body]):
        return
    if _lacks_high_part(body):
        return
    drops_step = step.is_local and [each for each in body if each.reads(counter)] == [step]
    if drops_step:
        body.remove(step)
    declaration = setup.declaration
    distance = declaration.size + sum([each.declaration.size for each in body])
    label = declaration.operand("label")
    if label is None or not label.fits(distance) or not declaration.uses[0].fits(counter):
        return
    if len(body) < setup.loop.shortest or block.starts_in_frame != block.ends_in_frame:
        return
    is_compressed = "zca" in machine.target.extensions
    is_padded = setup.loop.is_aligned and is_compressed
    if any([each.declaration.size != 4 for each in body]):  # An assembler would refuse it there.
        return
    if setup.loop.is_aligned and declaration.size != 4:
        return
    made = MachineInstruction(declaration, [], [counter])
    made.immediates = setup.numbers
    made.symbol = Symbol(f".+{distance}")
    made.locate_at(branch)  # So a breakpoint on the body's first line is met on each trip.
    opening = [".p2align\t2"] if is_padded else []
    code = [directive(each) for each in [*opening, ".option\tpush", ".option\tnorelax"]]
    code += [made, directive(".option\tnorvc"), *body, directive(".option\tpop")]
    block.instructions[: end + 1] = code  # It is still its own successor, as debug info must know.
    if drops_step:
        block.holds = [(value, place) for value, place in block.holds if place != counter]


def _lacks_high_part(body: list[MachineInstruction]) -> bool:
    """The linker may delete a `lui` outside the body, and could not mend its users inside."""
    built: list[int] = []
    for each in body:
        if each.symbol is not None and each.uses and each.uses[-1] not in built:
            return True
        if each.symbol is not None:
            built += each.defs
    return False
