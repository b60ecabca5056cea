"""Folds of phis, and of operations on them."""

from __future__ import annotations

from typing import Final

from imugi.analysis.bits.poison import is_never_poison
from imugi.analysis.fold.simplify import simplify_with
from imugi.ir.attributes import NO_ATTRIBUTES
from imugi.ir.block import Block
from imugi.ir.constants import ConstantInt, const_int, is_undefined
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Is, Op
from imugi.ir.types import I1
from imugi.ir.value import Value
from imugi.passes.scalar.instcombine.selects import is_operation
from imugi.passes.scalar.instcombine.worklist import Worklist
from imugi.rewrite.complements import invert
from imugi.rewrite.draft import Draft, is_pure
from imugi.rewrite.queries import is_better_width
from imugi.transform.dead_code import erase_together

_MAX_WEB: Final = 16
_MAX_ENTRIES: Final = 64
_MAX_SIBLINGS: Final = 16


def _new_phi(work: Worklist, model: Instruction, values: list[Value]) -> Instruction:
    phi = Instruction(Op.PHI, values[0].type, values, model.blocks.copy())
    phi.location = model.location
    phi.insert_before(model)
    work.push(phi)
    return phi


def erase_dead_cycle(work: Worklist, phi: Instruction) -> bool:
    """Erases a phi that feeds only itself, through other phis and pure operations."""
    if phi.use_count > 2:
        return False
    web = [phi]
    for inst in web:
        if inst.use_count > 2:
            return False
        for user in inst.users_view():
            if user not in web:
                if not is_pure(user) or len(web) == _MAX_WEB:
                    return False
                web.append(user)
    work.release(erase_together(web))
    return True


def replace_trivial_web(work: Worklist, phi: Instruction) -> bool:
    """Phis that take only each other and one value, or poison, are that value."""
    web = [phi]
    common: Value | None = None
    has_undef = False
    for member in web:
        for operand in member.operands:
            if is_undefined(operand):
                has_undef = has_undef or operand.opcode == Op.UNDEF
            elif operand is not common and operand not in web:
                may_join = operand.opcode == Op.PHI and len(web) < _MAX_WEB
                if may_join and _has_others(member, operand):
                    assert isinstance(operand, Instruction)
                    web.append(operand)
                elif common is None:
                    common = operand
                else:
                    return False
    if common is None or (has_undef and not is_never_poison(common)):
        return False
    if isinstance(common, Instruction):
        for member in web:  # One that comes before the value holds that of an earlier trip.
            if common.parent is member.parent or not work.tree.value_dominates(common, member):
                return False
    work.replace(phi, common)
    return True


def _has_others(phi: Value, operand: Value) -> bool:
    for other in phi.operands:
        if other is not operand and other is not phi and not is_undefined(other):
            return True
    return False


def merge_with_twin(work: Worklist, phi: Instruction) -> bool:
    other = phi.previous
    for _ in range(_MAX_SIBLINGS):
        if other is None:
            break
        if other.operands[0] is phi.operands[0] and other.operands == phi.operands:
            if other.blocks == phi.blocks and other.flags == phi.flags:
                work.replace(phi, other)
                return True
        other = other.previous
    return False


def replace_with_condition(work: Worklist, phi: Instruction) -> bool:
    """A phi of constants that only repeats what the dominating branch tested."""
    for operand in phi.operands:
        if operand.opcode != Op.INT:
            return False
    top = work.tree.immediate_dominator(phi.block)
    branch = None if top is None else top.last
    if branch is None or not Is.BRANCH[branch.opcode] or not branch.operands:
        return False
    condition = branch.operands[0]
    if condition.type is not phi.type or len(phi.operands) > _MAX_ENTRIES:
        return False
    keys = (
        branch.operands[1:] if branch.opcode == Op.SWITCH else [const_int(I1, 1), const_int(I1, 0)]
    )
    targets = branch.blocks[-len(keys) :] if keys else []
    for flip in (0, -1):
        for value, source in zip(phi.operands, phi.blocks):
            assert isinstance(value, ConstantInt)
            key = const_int(phi.type, value.signed ^ flip)
            if key not in keys or not _comes_by(
                work, branch, targets[keys.index(key)], source, phi
            ):
                break
        else:
            if phi.block.insertion_point is None:
                return False
            draft = Draft(phi, work.facts)
            result = invert(draft, condition) if flip else condition
            work.commit(draft)
            work.replace(phi, result)
            return True
    return False


def _comes_by(
    work: Worklist, branch: Instruction, target: Block, source: Block, phi: Instruction
) -> bool:
    if source is branch.parent:
        return target is phi.parent and branch.blocks.count(target) == 1
    return target is not phi.parent and work.tree.edge_dominates(branch.block, target, source)


def _is_only_used_by(value: Value, user: Instruction) -> bool:
    if value.use_count == 1:
        return True
    return value.use_count <= _MAX_ENTRIES and all(each is user for each in value.users_view())


def sink_common_operation(work: Worklist, phi: Instruction) -> bool:
    """`phi(a + x, b + x)` is `phi(a, b) + x`. A constant may pass for an extension."""
    model: Instruction | None = None
    count = 0
    for operand in phi.operands:
        if isinstance(operand, Instruction):
            if model is not None and operand.opcode != model.opcode:
                return False
            if not (
                Is.ELEMENTWISE[operand.opcode] or operand.opcode in (Op.FREEZE, Op.GETELEMENTPTR)
            ) or not _is_only_used_by(operand, phi):
                return False
            count += operand is not model
            model = model or operand
        elif operand.opcode != Op.INT:
            return False
    if model is None or count < 2:
        return False
    index = _differing_operand(work, phi, model)
    place = None if index < 0 else phi.block.insertion_point  # Finding it walks all the phis.
    if place is None:
        return False
    flags = model.flags
    values: list[Value] = []
    for operand in phi.operands:
        if isinstance(operand, Instruction):
            flags &= operand.flags
            values.append(operand.operands[index])
        else:
            assert isinstance(operand, ConstantInt)
            flags = 0
            values.append(const_int(model.operands[0].type, operand.signed))
    operands = model.operands.copy()
    operands[index] = _new_phi(work, phi, values)
    merged = model.clone(operands)
    merged.flags = flags
    merged.metadata = None
    merged.location = phi.location
    merged.insert_before(place)
    work.replace(phi, merged)
    work.push(merged)
    return True


def _differing_operand(work: Worklist, phi: Instruction, model: Instruction) -> int:
    """The one operand in which the entries differ; -1 if they cannot be merged."""
    differing = -1
    for entry in phi.operands:
        if isinstance(entry, ConstantInt):
            narrow = model.operands[0].type
            if model.opcode != Op.ZEXT or entry.unsigned >> narrow.width:
                return -1
            differing = 0
            continue
        assert isinstance(entry, Instruction)
        if entry.predicate != model.predicate or entry.subtype is not model.subtype:
            return -1
        if len(entry.operands) != len(model.operands):
            return -1
        for index, operand in enumerate(entry.operands):
            if operand is not model.operands[index]:
                if operand.type is not model.operands[index].type or 0 <= differing != index:
                    return -1
                differing = index
    differing = max(differing, 0)
    for index, operand in enumerate(model.operands):
        is_local = isinstance(operand, Instruction) and operand.parent is phi.parent
        if index != differing and (is_local or operand is phi):
            return -1
    varied = model.operands[differing]
    if not Is.CAST[model.opcode]:  # A constant or a stack slot is free where it is, not in a phi.
        kinds = [entry.operands[differing].opcode for entry in phi.operands]
        if Op.INT in kinds or Op.ALLOCA in kinds or differing > 1:
            return -1
    if Is.CAST[model.opcode] and varied.type.is_int and phi.type.is_int:
        return differing if is_better_width(varied.type.width, phi.type.width, work.layout) else -1
    is_division = Is.DIVISION[model.opcode]
    return -1 if (is_division and differing == 1) or model.opcode == Op.SELECT else differing


def hoist_into_phi(work: Worklist, inst: Instruction) -> bool:
    """An operation on phis of constants is a phi of constants, with at most one entry computed."""
    phi: Instruction | None = None
    for operand in inst.operands:
        if isinstance(operand, Instruction) and operand.opcode == Op.PHI:
            if (phi is not None and phi.parent is not operand.parent) or not _is_only_used_by(
                operand, inst
            ):
                return False
            phi = operand
        elif not operand.is_constant:
            return False
    if phi is None or len(phi.operands) > _MAX_ENTRIES:
        return False
    if not is_operation(inst) and inst.opcode != Op.SELECT and inst.opcode != Op.FREEZE:
        return False
    values: list[Value] = []
    computed = -1
    for index, source in enumerate(phi.blocks):
        found = simplify_with(inst, _on_edge(inst, source), work.layout)
        if found is None or found is inst:
            if computed >= 0 or not _can_compute_in(work, inst, phi, source):
                return False
            computed = index
        values.append(found or inst)
    if computed >= 0:
        if len(values) == 1:
            return False
        source = phi.blocks[computed]
        copy = values[computed] = inst.clone(_on_edge(inst, source))
        copy.attributes = NO_ATTRIBUTES
        copy.insert_before(source.terminator)
        work.push(copy)
    work.replace(inst, _new_phi(work, phi, values))
    return True


def _on_edge(inst: Instruction, source: Block) -> list[Value]:
    return [
        each.incoming(source) if isinstance(each, Instruction) else each for each in inst.operands
    ]


def _can_compute_in(work: Worklist, inst: Instruction, phi: Instruction, source: Block) -> bool:
    """Only earlier in the order of blocks, so that nothing chases itself round a loop."""
    if Is.DIVISION[inst.opcode] or source.terminator.opcode != Op.BR:
        return False
    if len(source.succs) > 1 or not 0 <= work.rank[source.id] < work.rank[phi.block.id]:
        return False
    narrow = phi.type.width
    return (
        not Is.CAST[inst.opcode]
        or not (phi.type.is_int and inst.type.is_int)
        or is_better_width(inst.type.width, narrow, work.layout)
    )
