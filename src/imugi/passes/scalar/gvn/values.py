"""Removes a computation on phis that the predecessors have already done on the phis' inputs."""

from typing import Final

from imugi.analysis.cfg.dominators import DominatorTree
from imugi.analysis.fold.constants import fold_instruction
from imugi.analysis.fold.simplify import simplify_with
from imugi.analysis.memory.effects import is_speculatable
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.value import Value
from imugi.support.statistics import Statistic
from imugi.transform.cfg import jump_target
from imugi.transform.motion import is_same_operation, keep_common_claims

_MAX_EDGES: Final = 16
_MAX_USERS: Final = 24
_MAX_PHIS: Final = 32
_REMOVED: Final = Statistic("gvn", "Values taken from the predecessors")


def value_from_predecessors(
    instruction: Instruction, dominators: DominatorTree
) -> Instruction | None:
    """A phi that may replace the instruction: one that is there, or a new one that saves work."""
    opcode = instruction.opcode
    if not (
        Is.BINARY[opcode]
        or Is.INTEGER_CAST[opcode]
        or Is.FLOAT_CAST[opcode]
        or opcode == Op.GETELEMENTPTR
    ):
        return None
    join = _join_of(instruction, dominators)
    if join is None or not 1 < len(join.preds) <= _MAX_EDGES:
        return None
    found = _equal_phi(instruction, join)
    if found is None and join is instruction.parent and _is_work(instruction):
        found = _new_phi(instruction, join, dominators)
    if found is not None:
        _REMOVED.add()
    return found


def _join_of(instruction: Instruction, dominators: DominatorTree) -> Block | None:
    """The block at whose start all the operands are known, and none could be later."""
    join: Block | None = None
    for operand in instruction.operands:
        if isinstance(operand, Instruction) and operand.opcode == Op.PHI:
            if join is None or dominators.dominates(join, operand.block):
                join = operand.block
    if join is None:
        join = instruction.block
    for operand in instruction.operands:
        if isinstance(operand, Instruction) and dominators.dominates(join, operand.block):
            if operand.opcode != Op.PHI or operand.parent is not join:
                return None
    return join


def _operands_from(instruction: Instruction, join: Block, source: Block) -> list[Value]:
    return [
        each.incoming(source) if isinstance(each, Instruction) and each.parent is join else each
        for each in instruction.operands
    ]


def _computes(value: Value, instruction: Instruction, operands: list[Value]) -> bool:
    return (
        isinstance(value, Instruction)
        and is_same_operation(value, instruction)
        and value.operands == operands
    )


def _equal_phi(instruction: Instruction, join: Block) -> Instruction | None:
    phi = join.first
    for _ in range(_MAX_PHIS):
        if phi is None or phi.opcode != Op.PHI:
            break
        if phi.type is instruction.type and _is_equal(phi, instruction, join):
            for value in phi.operands:
                if isinstance(value, Instruction) and value.opcode == instruction.opcode:
                    keep_common_claims(value, instruction)
            phi.set_flags(0)
            return phi
        phi = phi.next
    return None


def _is_equal(phi: Instruction, instruction: Instruction, join: Block) -> bool:
    for value in phi.operands:
        if value.opcode != instruction.opcode and not value.is_constant:
            return False
    layout = join.function.module.layout
    for index in range(len(phi.operands)):
        value = phi.operands[index]
        operands = _operands_from(instruction, join, phi.blocks[index])
        if value.is_constant:
            if simplify_with(instruction, operands, layout) is not value:
                return False
        elif not _computes(value, instruction, operands):
            return False
    return True


def _is_work(instruction: Instruction) -> bool:
    """Is it worth a register of its own? Addresses and narrow casts fold into their users."""
    opcode = instruction.opcode
    return not Is.INTEGER_CAST[opcode] and opcode != Op.GETELEMENTPTR


def _new_phi(
    instruction: Instruction, join: Block, dominators: DominatorTree
) -> Instruction | None:
    sources = join.preds
    missing: Block | None = None
    values: list[Value] = []
    for source in sources:
        if dominators.dominates(join, source):
            return None
        value = _available(
            instruction, _operands_from(instruction, join, source), source, dominators
        )
        if value is None:
            if (
                missing is not None
                or jump_target(source) is None
                or not is_speculatable(instruction)
            ):
                return None
            missing = source
        values.append(value or instruction)
    if not any([value is not instruction and not value.is_constant for value in values]):
        return None
    for index in range(len(values)):
        value = values[index]
        if value is instruction:
            values[index] = made = instruction.clone(
                _operands_from(instruction, join, sources[index])
            )
            made.insert_before(sources[index].terminator)
        elif isinstance(value, Instruction):
            keep_common_claims(value, instruction)
    phi = Instruction(Op.PHI, instruction.type, values, sources.copy())
    join.link(phi, join.first)
    return phi


def _available(
    instruction: Instruction, operands: list[Value], source: Block, dominators: DominatorTree
) -> Value | None:
    for operand in operands:
        if not operand.is_constant:
            if operand.use_count <= _MAX_USERS:
                for user in operand.users_view():
                    if _computes(user, instruction, operands):
                        if dominators.dominates(user.block, source):
                            return user
            return None
    return fold_instruction(instruction, operands, source.function.module.layout)
