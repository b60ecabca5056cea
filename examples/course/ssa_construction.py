"""5. Put local variables into SSA form, after Cytron and others: place phis, then rename."""

from imugi import (
    Block,
    Builder,
    DominanceFrontier,
    DominatorTree,
    Flag,
    Function,
    Instruction,
    Op,
    Value,
    const_undef,
    function_pass,
    remove_unreachable_blocks,
)


def is_plain_use(user: Instruction, slot: Instruction) -> bool:
    if user.opcode not in (Op.LOAD, Op.STORE):
        return user.intrinsic.startswith("lifetime.")
    escapes = user.opcode == Op.STORE and user.stored_value is slot
    return (
        not escapes and not user.flags & Flag.VOLATILE and user.accessed_type is slot.allocated_type
    )


@function_pass("ssa-construction")
def ssa_construction(function: Function) -> None:
    """Replace loads and stores of local variables by values and phis"""
    remove_unreachable_blocks(function)
    allocas = [each for each in function.entry.instructions if each.opcode == Op.ALLOCA]
    slots = [each for each in allocas if all(is_plain_use(user, each) for user in each.users)]

    slot_of: dict[Instruction, Value] = {}
    for slot in slots:
        writers = [user.block for user in slot.users if user.opcode == Op.STORE]
        for block in DominanceFrontier.of(function).iterated(writers):
            slot_of[Builder(block).phi(slot.allocated_type, name=slot.name)] = slot

    tree = DominatorTree.of(function)
    unset: dict[Value, Value] = {slot: const_undef(slot.allocated_type) for slot in slots}
    stack: list[tuple[Block, dict[Value, Value]]] = [(function.entry, unset)]
    while stack:
        block, current = stack.pop()
        for each in block.instructions:
            if each in slot_of:
                current[slot_of[each]] = each
            elif each.opcode == Op.LOAD and each.pointer in current:
                each.replace_and_erase(current[each.pointer])
            elif each.opcode == Op.STORE and each.pointer in current:
                current[each.pointer] = each.stored_value
                each.erase()
        for successor in block.successors:
            for phi in successor.phis:
                if phi in slot_of:
                    phi.add_incoming(current[slot_of[phi]], block)
        stack += [(child, dict(current)) for child in tree.children(block)]

    for slot in slots:
        for marker in slot.users:
            marker.erase()
        slot.erase()
