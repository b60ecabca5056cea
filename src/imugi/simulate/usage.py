"""What an instruction reads, writes and accesses, which the pipeline and the trace need to know."""

from __future__ import annotations

from collections.abc import Iterator

from imugi.isa.custom import loop_state
from imugi.isa.instructions import Declaration
from imugi.isa.meaning import MeaningStatement
from imugi.isa.spelling import listed_count
from imugi.rewrite.expression import Expression
from imugi.rewrite.semantics import evaluate
from imugi.simulate.translate import FIRST_FLOAT, access_bytes


class RegisterPlaces:
    """Finds some of an instruction's registers among the hart's, given a step's operands."""

    def __init__(self, names: list[str], declaration: Declaration) -> None:
        assert declaration.meaning is not None
        classes = {each.name: each.register_class for each in declaration.encoded}
        classes |= dict.fromkeys(declaration.meaning.state, "state")
        self._named: list[tuple[int, int]] = []  # An operand's index, and what to add to its value.
        self._fixed: list[int] = []
        for name in names:
            if classes.get(name):
                offsets = {"fpr": [FIRST_FLOAT], "gpr_pair": [0, 1]}.get(classes[name], [0])
                self._named += [(list(classes).index(name), offset) for offset in offsets]
            elif name not in classes and name[0] == "x" and name[1:].isdigit():
                self._fixed.append(int(name[1:]))

    def given(self, operands: list[int]) -> list[int]:
        """`x0` is left out, and so is its pair."""
        places = self._fixed.copy()
        for index, offset in self._named:
            if operands[index] or offset == FIRST_FLOAT:
                places.append(operands[index] + offset)
        return places


class InstructionUsage:
    """What all words of an instruction share; for a push or a pop, all with one register list."""

    def __init__(self, declaration: Declaration, register_list: int | None, xlen: int) -> None:
        meaning = declaration.meaning
        assert meaning is not None
        statements = meaning.statements
        if register_list is not None:
            statements = _acting(statements, register_list, xlen)
        trees = [tree for _, tree in meaning.locals]
        trees += [each.value for each in statements]
        trees += [each.guard for each in statements if each.guard is not None]
        nodes = [node for tree in trees for node in _nodes(tree)]
        named = {node.name.partition(".")[0] for node in nodes}
        written = dict.fromkeys(each.target.partition(".")[0] for each in statements if each.target)
        sizes = [size for node in nodes if (size := access_bytes(node.operation))]
        jumps = [each for each in meaning.statements if each.target == "pc"]
        self.reads = RegisterPlaces([name for name in meaning.reads if name in named], declaration)
        self.writes = RegisterPlaces(list(written), declaration)
        self.accesses, self.access_size = len(sizes), max(sizes, default=0)
        self.has_floats = any(each.register_class == "fpr" for each in declaration.operands)
        self.jumps = bool(jumps)
        self.branches = declaration.is_branch or any(each.guard is not None for each in jumps)
        # It needs the counters up to date, or may stop the run.
        self.stands_alone = declaration.timing == "csr" or "csrs" in meaning.reads + meaning.writes
        self.stands_alone |= any(name in written for name in loop_state())
        self.stepped = -1  # Which operand is a base that it moves on, without waiting for memory.
        if declaration.idiom is not None and declaration.reads_memory:
            self.stepped = [each.name for each in declaration.encoded].index(
                declaration.idiom.register
            )


def _nodes(tree: Expression) -> Iterator[Expression]:
    yield tree
    for operand in tree.operands:
        yield from _nodes(operand)


def _acting(
    statements: list[MeaningStatement], register_list: int, xlen: int
) -> list[MeaningStatement]:
    """The guards of a push or a pop ask how long its list is."""
    count = {"count": listed_count(register_list)}
    return [each for each in statements if each.guard is None or evaluate(each.guard, count, xlen)]
