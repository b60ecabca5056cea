"""4. Sparse conditional constant propagation, after Wegman and Zadeck.

A value that is not in `known` has not been reached yet. One that maps to None varies.
"""

from imugi import (
    Block,
    Constant,
    ConstantInt,
    Function,
    Instruction,
    Op,
    Value,
    fold,
    function_pass,
    is_removable,
    remove_unreachable_blocks,
    replace_with_jump,
)


class Solver:
    def __init__(self, function: Function) -> None:
        self.known: dict[Value, Constant | None] = dict.fromkeys(function.arguments)
        self.edges: set[tuple[Block, Block]] = set()
        self.reached = {function.entry}
        self.work = list(reversed(function.entry.instructions))
        while self.work:
            each = self.work.pop()
            if each.block in self.reached:
                self.visit(each)

    def value_of(self, value: Value) -> Constant | None:
        if isinstance(value, Constant):
            return None if value.is_undefined else value
        return self.known.get(value)

    def is_waiting(self, value: Value) -> bool:
        is_local = isinstance(value, Instruction)
        return is_local and value not in self.known

    def visit(self, each: Instruction) -> None:
        if each.opcode == Op.PHI:
            live = [value for value, source in each.entries if (source, each.block) in self.edges]
            found = {self.value_of(value) for value in live if not self.is_waiting(value)}
            if found:
                self.settle(each, found.pop() if len(found) == 1 else None)
        elif not any(self.is_waiting(operand) for operand in each.operands):
            self.settle(each, fold(each, [self.value_of(x) or x for x in each.operands]))
            for target in self.targets(each):
                self.take(each.block, target)

    def settle(self, each: Instruction, value: Constant | None) -> None:
        if self.known.get(each, value) is not value:
            value = None  # It has had two values.
        if each not in self.known or self.known[each] is not value:
            self.known[each] = value
            self.work += each.users

    def targets(self, branch: Instruction) -> list[Block]:
        is_choice = branch.is_conditional or branch.opcode == Op.SWITCH
        key = self.value_of(branch.condition) if is_choice else None
        if not isinstance(key, ConstantInt):
            return branch.successors
        if branch.opcode == Op.SWITCH:
            return [dict(branch.cases).get(key, branch.default)]
        return [branch.successors[0 if key.unsigned else 1]]

    def take(self, source: Block, target: Block) -> None:
        if (source, target) not in self.edges:
            self.edges.add((source, target))
            self.work += reversed(target.phis if target in self.reached else target.instructions)
            self.reached.add(target)


@function_pass("constant-propagation")
def constant_propagation(function: Function) -> None:
    """Fold what is constant on every path that can run"""
    solver = Solver(function)
    for each in function.instructions:
        constant = solver.value_of(each)
        if constant is not None and is_removable(each):
            each.replace_and_erase(constant)
    for block in function.blocks:
        targets = solver.targets(block.terminator)
        if len(targets) < len(block.successors):
            replace_with_jump(block.terminator, targets[0])
    remove_unreachable_blocks(function)
