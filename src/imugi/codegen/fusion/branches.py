"""Branches that take in a neighbour: the constant that they compare with, or a counter's step."""

from __future__ import annotations

from collections import Counter

from imugi.codegen.fusion.repertoire import Repertoire, comparison_made_by, opposite
from imugi.codegen.machine import Machine
from imugi.mir.code import CONSTANT, MachineBlock, MachineInstruction
from imugi.mir.function import MachineFunction


def fold_compared_constants(function: MachineFunction, repertoire: Repertoire) -> None:
    """Just after selection, while each constant still stands by its use."""
    reads = Counter([register for each in function.instructions for register in each.uses])
    reads.update([each for block in function.blocks for phi in block.phis for each in phi.inputs])
    for block in function.blocks:
        branch = block.instructions[-1]
        test = comparison_made_by(branch.declaration)
        for each in block.instructions if test else []:
            if each.declaration is CONSTANT and each.defs[0] in branch.uses:
                if reads[each.defs[0]] == 1 and _fold(block, each, test, repertoire):
                    break


def _fold(
    block: MachineBlock, constant: MachineInstruction, test: str, repertoire: Repertoire
) -> bool:
    branch = block.instructions[-1]
    is_left = branch.uses[0] == constant.defs[0]
    ways = _equal_tests(test, is_left, constant.immediate)
    for is_inverted in (False, True):
        for name, is_first, number in ways:
            key = (opposite(name) if is_inverted else name, is_first)
            for declaration in repertoire.compares.get(key, []):
                if declaration.immediates[0].fits(number):
                    made = MachineInstruction(declaration, [], [branch.uses[int(is_left)]], number)
                    made.locate_at(branch)
                    block.instructions[-1] = made
                    block.instructions.remove(constant)
                    if is_inverted:
                        swap_successors(block)
                    return True
    return False


def swap_successors(block: MachineBlock) -> None:
    block.succs.reverse()
    block.first_flow, block.second_flow = block.second_flow, block.first_flow


def _equal_tests(test: str, is_left: bool, number: int) -> list[tuple[str, bool, int]]:
    """`4 < x` is also `x >= 5`, unless the number would wrap round."""
    if test == "eq" or test == "ne":
        return [(test, False, number)]
    ways = [(test, is_left, number)]
    if test.startswith("s") or number != (-1 if is_left else 0):
        ways.append((opposite(test), not is_left, number + 1 if is_left else number - 1))
    return ways


def tested_counter(branch: MachineInstruction, zero: int) -> int:
    """The register that a branch is taken for unless it is zero; or else `zero`."""
    if comparison_made_by(branch.declaration) != "ne" or zero not in branch.uses:
        return zero
    return branch.uses[1] if branch.uses[0] == zero else branch.uses[0]


def step_of(instruction: MachineInstruction, counter: int, machine: Machine) -> int:
    """After allocation: the constant that it adds to the register; 0 if it does something else."""
    is_plain = instruction.declaration is machine.add_immediate and instruction.symbol is None
    is_own = instruction.defs == [counter] and instruction.uses == [counter]
    return instruction.immediate if is_plain and is_own and instruction.slot is None else 0


def fold_counters(function: MachineFunction, machine: Machine, repertoire: Repertoire) -> None:
    """Last of all, since nothing could be spilled after a branch that sets a register."""
    zero = machine.registers.zero
    for block in function.blocks:
        code = block.instructions
        for at in range(len(code) - 1, max(len(code) - 3, 0), -1):  # A jump may follow it.
            branch = code[at]
            counter = tested_counter(branch, zero)
            step = _last_to_touch(code, at, counter) if counter != zero else None
            declaration = repertoire.counts.get(step_of(step, counter, machine)) if step else None
            if step and declaration is not None and declaration.uses[0].fits(counter):
                made = code[at] = MachineInstruction(declaration, [counter], [counter])
                made.symbol = branch.symbol
                made.locate_at(branch)
                made.holds = step.holds
                code.remove(step)
                break


def _last_to_touch(
    code: list[MachineInstruction], end: int, register: int
) -> MachineInstruction | None:
    for at in range(end - 1, -1, -1):
        each = code[at]
        if not is_straight(each):
            return None
        if each.reads(register) or each.writes(register):
            return each
    return None


def is_straight(instruction: MachineInstruction) -> bool:
    """Is it one real instruction, which goes on to the next and names all that it touches?"""
    declaration = instruction.declaration
    meaning = declaration.meaning
    if meaning is None or declaration.encoding is None or declaration.is_branch:
        return False
    unnamed = declaration.implicit_reads + declaration.implicit_writes
    is_known = all([each in meaning.state or each in ("frm", "fflags") for each in unnamed])
    return is_known and not (declaration.reads_memory and declaration.writes_memory)
