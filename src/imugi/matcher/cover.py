"""Chooses which cones to replace, so that the function takes the fewest cycles.

Cones overlap, and share work. In

    t = slow(a, b);  x = t + 1;  y = t ^ a

an instruction for x alone saves little, since y still needs t; one for each saves all of it. This
is the covering problem of technology mapping, and it is solved in the same way.

Each of the function's instructions is a node, with a `Way` to compute it: a price, and the nodes
that it needs. An offer is another way. A node counts its users and costs nothing once it has none,
so to switch one way for another tells exactly what that saves. A phi needs the branches that decide
it, and a loop that only computes is needed as a whole, so those too can go.

A first pass is hopeful: it credits each offer with its share of the nodes that it has in common
with others. Exact passes then change one node at a time for as long as that pays.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Final, final

from imugi.analysis.loops.forest import Loop
from imugi.analysis.memory.effects import has_side_effects
from imugi.ir.block import Block
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.matcher.formula import Formula
from imugi.matcher.savings import Savings
from imugi.matcher.scratch import loop_to_leave
from imugi.matcher.search import ConeSearch, ProgramCone

_LONGEST_WALK: Final = 400
_PASSES: Final = 2
_NOISE: Final = 1e-6


@final
class Way:
    def __init__(self, price: float, needs: list[int], offer: Offer | None = None) -> None:
        self.price = price
        self.needs = needs
        self.offer = offer


@final
class Offer:
    """An instruction for a cone. Its figures are cycles, times the `weight` of the cone's block."""

    def __init__(self, cone: ProgramCone, node: int, weight: float) -> None:
        self.cone = cone
        self.node = node
        self.weight = weight
        self.is_joint = bool(cone.terms) or cone.stores is not None  # It stands for several nodes.
        self.way = Way(0.0, [], self)
        self.frees = 0.0  # With only its share of what other nodes need too.
        self.setting = 0.0  # To put a leaf in scratch state, which `way` leaves to a node.
        self.shares: list[tuple[int, float]] = []  # How much of each leaf's use is the cone's.

    @property
    def hope(self) -> float:
        return self.frees - self.way.price


@final
class Cover:
    """The search must have seen every block. `weights` tells how often each runs, by its id."""

    def __init__(self, search: ConeSearch, savings: Savings, weights: list[float]) -> None:
        self.search = search
        self.formulas = formulas = search.formulas
        self.savings = savings
        self.weights = weights
        self.instructions = [
            each for block in formulas.tree.reverse_postorder for each in block.instructions
        ]
        self._nodes: dict[object, int] = {each: at for at, each in enumerate(self.instructions)}
        loops = formulas.loops.innermost_first
        self._closed = {each for each in loops if formulas.inputs_of(each) is not None}
        self._plain = [self._plain_way(each) for each in self.instructions]
        self._ways = self._plain.copy()
        self._uses = [0] * len(self._plain)
        idle = self._idle_branches()
        kept = [
            at
            for at, each in enumerate(self.instructions)
            if (each not in idle if each.is_terminator else has_side_effects(each))
        ]
        self.total = self._count(kept, 1)
        self._plain_uses = self._uses.copy()
        self._walks: dict[ProgramCone, Offer] = {}

    # The graph.

    def _plain_way(self, instruction: Instruction) -> Way:
        loops = self.formulas.loops
        block = instruction.block
        needs = instruction.operands.copy()
        own = loops.loop_of(block)
        if instruction.opcode == Op.PHI:
            if own is not None and own in self._closed and own.header is block:
                needs = [each for each in needs if own.is_invariant(each)]  # No cycle is counted.
            needs += _choices_in(self.formulas.regions.get(instruction, []))
        for each in instruction.operands if self._closed else []:
            loop = loops.loop_of(each.block) if isinstance(each, Instruction) else None
            if loop is not None and loop in self._closed and loop is not own:
                needs += _choices_in(loop.blocks)
                needs += [value for phi in loop.header.phis for value in phi.operands]
        price = self.savings.price(instruction) * self.weights[block.id]
        return Way(price, self._nodes_of(needs))

    def _nodes_of(self, values: list[Value]) -> list[int]:
        return [self._nodes[each] for each in values if each in self._nodes]

    def _idle_branches(self) -> set[Value]:
        """Those that decide nothing but the values of phis."""
        regions = self.formulas.regions
        found = {each for loop in self._closed for each in _choices_in(loop.blocks)}
        for phi, blocks in regions.items():
            join = phi.block
            if phi is join.first and all([each in regions for each in join.phis]):
                if self._is_idle(blocks, join):
                    found.update(_choices_in(blocks))
        return found

    def _is_idle(self, blocks: list[Block], join: Block) -> bool:
        loops = self.formulas.loops
        for at, block in enumerate(blocks):
            loop = loops.loop_of(block)
            if loop is not loops.loop_of(join) and loop not in self._closed:
                return False
            if any([each not in blocks and each is not join for each in block.succs]):
                return False
            if at and any([has_side_effects(each) for each in block.instructions]):
                return False
        return True

    def _added(self, key: object, price: float, needs: list[int]) -> int:
        """A node for work that the function does not do yet, and that offers may share."""
        if key not in self._nodes:
            self._nodes[key] = len(self._plain)
            self._plain.append(Way(price, needs))
            self._ways.append(self._plain[-1])
            self._uses.append(0)
            self._plain_uses.append(0)
        return self._nodes[key]

    def _nodes_for(self, leaf: Formula) -> list[int]:
        group = self.search.words.get(leaf)
        if group is None:
            value = self.formulas.values.get(leaf)
            return [] if value is None else self._nodes_of([value])
        price = self.savings.prices.of_operation("load32") * self.weights[group.first.block.id]
        return [self._added(leaf, price, self._nodes_of(group.first.operands))]

    def _count(self, nodes: list[int], step: int) -> float:
        """Gives each a user more, or one fewer. Returns the change in cycles."""
        change = 0.0
        work = nodes.copy()
        while work:
            node = work.pop()
            self._uses[node] += step
            if self._uses[node] == (1 if step > 0 else 0):
                change += self._ways[node].price
                work += self._ways[node].needs
        return change * step

    def _switch(self, node: int, way: Way) -> float:
        """Returns the change in cycles."""
        old = self._ways[node]
        self._ways[node] = way
        if way is old or not self._uses[node]:
            return 0.0
        change = way.price - old.price + self._count(way.needs, 1)
        return change + self._count(old.needs, -1)

    # Offers.

    def offer(self, cone: ProgramCone, price: float, held: int = -1, setting: float = 0.0) -> Offer:
        """If leaf number `held` has to be put in a register of state, that costs `setting`."""
        block = cone.place.block
        made = Offer(cone, self._nodes[cone.place], self.weights[block.id])
        leaves = [self._nodes_for(each) for each in cone.cut.leaves]
        made.way.price = price * made.weight
        made.way.needs = [node for own in leaves for node in own]
        if held >= 0:
            leaf = cone.cut.leaves[held]
            value = self.formulas.values.get(leaf)
            loop: Loop | None = None
            if value is not None:
                loop = loop_to_leave(value, block, self.formulas.loops)
            home = block if loop is None else self.formulas.tree.immediate_dominator(loop.header)
            made.setting = setting * self.weights[(home or block).id]
            made.way.needs.append(self._added((leaf, home), made.setting, []))
            # The function must also save the state, and put it back.
            saving = 2 * setting * self.weights[self.instructions[0].block.id]
            made.way.needs.append(self._added("saving", saving, []))
        if self._walks.setdefault(cone, made) is made:
            self._share_out(made)
        else:
            made.frees, made.shares = self._walks[cone].frees, self._walks[cone].shares
        return made

    def _share_out(self, offer: Offer) -> None:
        """Each node passes its share on to those that it needs, divided among their users."""
        cone = offer.cone
        parts = [each.user.operands[each.index] for each in cone.terms]
        parts += [] if cone.stores is None else [each.operands[0] for each in cone.stores.accesses]
        shares: dict[int, float] = {} if parts else {offer.node: 1.0}
        for each in self._nodes_of(parts):
            shares[each] = shares.get(each, 0.0) + 1 / max(self._plain_uses[each], 1)
        if parts:  # The steps that add them up, or the stores.
            offer.frees = self._step(offer) * (len(parts) - (cone.rest is None))
        work = sorted([-each for each in shares])
        for _ in range(_LONGEST_WALK):
            if not work:
                break
            node = -heappop(work)
            instruction = self.instructions[node]
            formula = self.formulas.formulas.get(instruction)
            if node in offer.way.needs:
                offer.shares.append((node, shares[node]))
            elif formula is None or formula.op != "input":
                offer.frees += self._plain[node].price * shares[node]
                is_lane = instruction.opcode == Op.LOAD and formula in self.search.slices
                for each in [] if is_lane else self._plain[node].needs:
                    if each not in shares:
                        heappush(work, -each)
                    part = shares[node] / max(self._plain_uses[each], 1)
                    shares[each] = shares.get(each, 0.0) + part

    def _step(self, offer: Offer) -> float:
        return self.savings.prices.step * offer.weight

    def _apply(self, offer: Offer, undo: list[tuple[int, Way]]) -> float:
        """Returns the change in cycles, and adds the old ways to `undo`."""
        cone = offer.cone
        ways: dict[int, Way] = {}
        for store in [] if cone.stores is None else cone.stores.accesses:
            ways[self._nodes[store]] = Way(0.0, self._nodes_of(store.operands[1:]))
        for term in cone.terms:  # Each takes one step of the sum with it.
            node = self._nodes[term.user]
            old = ways.get(node, self._ways[node])
            ways[node] = Way(old.price - self._step(offer), old.needs.copy())
            for each in self._nodes_of([term.user.operands[term.index]]):
                ways[node].needs.remove(each)
        own = offer.way
        if offer.is_joint:
            rest = ways[offer.node]
            last = self._step(offer) if cone.rest is None else 0.0  # The store, or adding it in.
            own = Way(rest.price + own.price + last, rest.needs + own.needs)
        ways[offer.node] = own
        change = 0.0
        for node, way in ways.items():
            undo.append((node, self._ways[node]))
            change += self._switch(node, way)
        return change

    def _undo(self, undo: list[tuple[int, Way]]) -> None:
        for node, way in undo[::-1]:
            self._switch(node, way)

    def gain(self, offer: Offer) -> float:
        """If it alone is taken."""
        undo: list[tuple[int, Way]] = []
        change = self._apply(offer, undo)
        self._undo(undo)
        return -change

    # Choosing.

    def best(self, offers: list[Offer]) -> tuple[list[Offer], float]:
        """Those to take, the last in the function first, and the cycles that they save."""
        single: dict[int, list[Offer]] = {}
        joint: dict[Instruction, list[Offer]] = {}
        for each in offers:
            if each.is_joint:
                steps = each.cone.steps
                joint.setdefault(steps[-1] if steps else each.cone.place, []).append(each)
            else:
                single.setdefault(each.node, []).append(each)
        taken: list[Offer] = []
        most = 0.0
        for is_hopeful in (False, True) if len(single) > 1 else (False,):
            change = self._hope(single) if is_hopeful else 0.0
            change += self._improve(single)
            chosen: list[Offer] = []
            for group in joint.values():
                change += self._join(group, chosen)
            if -change > most * (1 + _NOISE):
                most = -change
                taken = [each for each in chosen if self._uses[each.node]]
                for node in single:
                    offer = self._ways[node].offer
                    if offer is not None and self._uses[node]:
                        taken.append(offer)
            self._ways = self._plain.copy()
            self._uses = self._plain_uses.copy()
        return sorted(taken, key=_node, reverse=True), most

    def _hope(self, single: dict[int, list[Offer]]) -> float:
        saved: dict[int, float] = {}  # By the best cover of all that a node needs.
        change = 0.0
        for node in range(min(single), max(single) + 1):
            way = self._plain[node]
            most = 0.0
            for each in way.needs:
                if each in saved:
                    most += saved[each] / max(self._plain_uses[each], 1)
            for offer in single.get(node, []):
                own = offer.hope - offer.setting / 2
                for leaf, share in offer.shares:
                    own += saved.get(leaf, 0.0) * share
                if own > most:
                    most = own
                    way = offer.way
            if most:
                saved[node] = most
                change += self._switch(node, way)
        return change

    def _improve(self, single: dict[int, list[Offer]]) -> float:
        total = 0.0
        for _ in range(_PASSES):
            before = total
            for node in sorted(single, reverse=True):
                offers = single[node]
                for way in [self._plain[node], *[each.way for each in offers]]:
                    old = self._ways[node]
                    if way is not old and self._uses[node]:
                        change = self._switch(node, way)
                        margin = _NOISE * offers[0].weight
                        if change < (margin if way.offer is None else -margin):
                            total += change
                        else:
                            self._switch(node, old)
            if total == before:
                break
        return total

    def _join(self, offers: list[Offer], chosen: list[Offer]) -> float:
        """The offers for one sum, or one stored word. They need its steps as they were."""
        first = offers[0].cone
        undo: list[tuple[int, Way]] = []
        total = 0.0
        for each in first.steps if first.stores is None else first.stores.accesses:
            node = self._nodes[each]
            undo.append((node, self._ways[node]))
            total += self._switch(node, self._plain[node])
        taken: list[Offer] = []
        spent: set[object] = set()
        for offer in sorted(offers, key=_loss):
            if spent.isdisjoint(offer.cone.terms or [first.stores]):
                own: list[tuple[int, Way]] = []
                change = self._apply(offer, own)
                if change < -_NOISE * offer.weight:
                    total += change
                    undo += own
                    taken.append(offer)
                    spent.update(offer.cone.terms or [first.stores])
                else:
                    self._undo(own)
        if not taken or total >= 0:
            self._undo(undo)
            return 0.0
        chosen += taken
        return total


def _choices_in(blocks: list[Block]) -> list[Value]:
    return [each.terminator for each in blocks if len(each.succs) > 1]


def _node(offer: Offer) -> int:
    return offer.node


def _loss(offer: Offer) -> float:
    return -offer.hope
