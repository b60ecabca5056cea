"""The solver of forward analyses, on graphs whose order has nothing to do with their flow."""

import random

import pytest
from backend_tools import compiled

from imugi.mir.code import MachineBlock
from imugi.mir.edges import solve_forward


@pytest.mark.parametrize("seed", range(5))
def test_each_block_learns_of_all_that_lead_to_it(seed):
    functions = []
    observers = [lambda each, _: functions.append(each.function)]
    compiled("define void @f() {\nret void\n}", observers=observers)
    choose = random.Random(seed)
    blocks = functions[0].blocks = [MachineBlock(id, 1.0, None) for id in range(30)]
    for block in blocks:
        block.succs = choose.sample(blocks, choose.choice([1, 2, 2]))

    def after(start):
        found = list(start.succs)
        for block in found:
            found += [each for each in block.succs if each not in found]
        return found

    reached = {blocks[0], *after(blocks[0])}
    expected = {each: {other for other in reached if each in after(other)} for each in reached}
    found = solve_forward(functions[0], set(), lambda block, seen: seen | {block}, set.union)
    assert found == expected
