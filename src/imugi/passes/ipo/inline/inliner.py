"""The inliner's walk over the call graph.

Whether a call is worth inlining depends on the callee's size, and that changes as the callee is
itself inlined into. So callees come before their callers, and a function is judged by what it has
become: inlined into, cleaned up, and with its attributes inferred.

    int apply(int (*f)(int), int x) { return f(x); }
    int twice(int x) { return 2 * x; }
    int top(int x) { return apply(twice, x); }

`apply` has nothing to inline, as its call is indirect. Copying it into `top` makes that a call of
`twice`, so the calls that an inlining brings are tried in turn. Each remembers the site that it
came from, and none is inlined if its callee is already in that chain: that stops recursion from
unrolling. Budgets for each caller and for the module keep the work linear.

For one call, `legality` says whether it may be inlined, and `policy` whether that pays, by the
estimate of `growth`. `expansion` then makes the copy. Uses of each function are counted on the way,
since the last call of a local one is nearly free to inline: the original then goes.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.call_graph import CallGraph
from imugi.analysis.cfg.frequency import BlockFrequency
from imugi.analysis.global_uses import globals_used_by, linking_instructions
from imugi.analysis.memory.pointers import underlying_object
from imugi.analysis.remarks import remark, wants_remarks
from imugi.ir.block import Block
from imugi.ir.function import Function
from imugi.ir.globals import Global
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.types import Type
from imugi.passes.ipo.function_attrs import infer_attributes
from imugi.passes.ipo.globaldce import remove_if_unreachable
from imugi.passes.ipo.inline.cleanup import clean_up
from imugi.passes.ipo.inline.expansion import inline_call
from imugi.passes.ipo.inline.legality import CalleeSummary, find_deterrent, find_obstacle
from imugi.passes.ipo.inline.policy import InlineSite, Policy
from imugi.support.names import spell_name
from imugi.support.statistics import Statistic
from imugi.transform.cfg import remove_unreachable_blocks

_INLINED: Final = Statistic("inline", "Calls inlined")

# In IR instructions.
_CALLER_BUDGET: Final = 4000  # What may be copied into one function, beside its own size.
_MODULE_BUDGET: Final = 20_000  # What may be copied in all, beside the multiple below.
_MODULE_MULTIPLE: Final = 8
_FORCED_BUDGET: Final = 1_000_000  # By how much `alwaysinline` may overdraw the module's.
_MOST_ROUNDS: Final = 2
_TRIVIAL: Final = 4  # A callee this small is not charged to its caller.


@final
class Inliner:
    """Without a policy it inlines only what is `alwaysinline`, and changes nothing else."""

    def __init__(self, module: Module, policy: Policy | None) -> None:
        self._module = module
        self._policy = policy
        self._graph = CallGraph(module)
        self._uses: dict[Global, dict[Global, int]] = {}  # How often each user names a function.
        self._use_counts: dict[Global, int] = {}
        self._inlined: dict[Global, None] = {}
        self._budget = _MODULE_BUDGET
        # Of the present caller.
        self._room = 0
        self._exception_type: Type | None = None
        for symbol in module.globals:
            self._set_uses(symbol, globals_used_by(symbol))
        for function in module.definitions:
            self._budget += _MODULE_MULTIPLE * function.value_limit

    def run(self) -> None:
        for component in self._graph.components:
            for function in component:
                if not self._is_dead(function):
                    self._inline_into(function)
            if self._policy is not None:
                infer_attributes(component)
        forced = [each for each in self._module.definitions if each.has_attribute("alwaysinline")]
        self._inlined.update(dict.fromkeys(forced))
        candidates = [each for each in self._inlined if self._is_dead(each)]
        remove_if_unreachable(self._module, candidates)

    def _is_dead(self, symbol: Global) -> bool:
        return (
            symbol in self._inlined and symbol.is_discardable and not self._use_counts.get(symbol)
        )

    def _set_uses(self, user: Global, used: list[Global]) -> None:
        for symbol, count in self._uses.get(user, {}).items():
            self._use_counts[symbol] -= count
        self._uses[user] = {}
        for symbol in used:
            if symbol.opcode == Op.FUNCTION:
                self._add_use(user, symbol, 1)

    def _add_use(self, user: Global, symbol: Global, count: int) -> None:
        uses = self._uses[user]
        uses[symbol] = uses.get(symbol, 0) + count
        self._use_counts[symbol] = self._use_counts.get(symbol, 0) + count

    def _inline_into(self, caller: Function) -> None:
        self._room = _CALLER_BUDGET + caller.value_limit
        calls = [each for each in linking_instructions(caller) if each.is_call]
        for _ in range(_MOST_ROUNDS):
            calls = self._inline_calls(caller, calls)
            if not calls:
                break

    def _inline_calls(self, caller: Function, calls: list[Instruction]) -> list[Instruction]:
        """Returns the calls through pointers that this has made direct."""
        sites = [InlineSite(c, _frequency(c.block), None) for c in calls if self._is_candidate(c)]
        self._exception_type = (
            CalleeSummary.of(caller).exception_type if caller.personality else None
        )
        edits = caller.edits
        has_dead_calls = False
        for site in sites:  # It grows meanwhile.
            callee = site.callee
            if callee is None or not (site.frequency or site.call.has_attribute("alwaysinline")):
                continue
            # One that cannot run would still keep the callee, which may not compile.
            if site.frequency == 0:
                has_dead_calls = True
            elif self._decide(site, callee):
                self._inline(site, callee, sites)
        if caller.edits == edits and not has_dead_calls:
            return []
        remove_unreachable_blocks(caller)
        indirect: list[Instruction] = []
        if self._policy is not None and not caller.has_attribute("optnone"):
            indirect = _calls_through_locals(caller)
            if indirect or self._use_counts.get(caller):
                clean_up(caller)
        self._set_uses(caller, globals_used_by(caller))
        return [each for each in indirect if each.parent is not None and each.called_function]

    def _is_candidate(self, call: Instruction) -> bool:
        callee = call.called_function
        if callee is None or callee.is_declaration or call.attributes.function.has("noinline"):
            return False
        if call.has_attribute("alwaysinline"):
            return True
        if self._policy is None or callee.has_attribute("noinline"):
            return False
        return not call.function.has_attribute("optnone")

    def _decide(self, site: InlineSite, callee: Function) -> bool:
        objection = self._objection(site, callee)
        if wants_remarks():
            verdict = f"is not inlined: {objection}" if objection else "is inlined"
            remark("inline", site.call, f"@{spell_name(callee.name)} {verdict}")
        return not objection

    def _objection(self, site: InlineSite, callee: Function) -> str:
        call = site.call
        origin = site.parent
        while origin is not None:
            if origin.callee is callee:
                return "it is recursive"
            origin = origin.parent
        obstacle = find_obstacle(call, callee, self._exception_type)
        if obstacle:
            return obstacle
        size = CalleeSummary.of(callee).size
        if self._policy is None or call.has_attribute("alwaysinline"):
            return "the module has grown too much" if size > self._budget + _FORCED_BUDGET else ""
        deterrent = find_deterrent(call, callee)
        if deterrent:
            return deterrent
        if size > self._budget:
            return "the module has grown too much"
        if size > max(self._room, _TRIVIAL):
            return "the caller has grown too much"
        recurses = self._graph.is_recursive(call.function)
        return self._policy.objection(site, callee, self._use_counts.get(callee, 0), recurses)

    def _inline(self, site: InlineSite, callee: Function, sites: list[InlineSite]) -> None:
        caller = site.call.function
        size = CalleeSummary.of(callee).size
        self._budget -= size
        self._room -= size
        self._exception_type = self._exception_type or CalleeSummary.of(callee).exception_type
        self._inlined[callee] = None
        _INLINED.add()
        for call, origin in inline_call(site.call, callee):
            if self._is_candidate(call):
                sites.append(InlineSite(call, site.frequency * _frequency(origin), site))
        # Until the caller's uses are next counted, take it that it gained all the callee's.
        for symbol, count in self._uses[callee].items():
            self._add_use(caller, symbol, count)
        if self._uses[caller].get(callee, 0) > 0:
            self._add_use(caller, callee, -1)
        if self._is_dead(callee):
            self._set_uses(callee, [])


def _calls_through_locals(function: Function) -> list[Instruction]:
    """Those whose target is read from a local, such as a comparison function kept in a struct."""
    found: list[Instruction] = []
    for call in function.instructions if function.may_hold(Op.ALLOCA) else []:
        if call.is_call and call.callee.opcode == Op.LOAD:
            if underlying_object(call.callee.operands[0]).opcode == Op.ALLOCA:
                found.append(call)
    return found


def _frequency(block: Block) -> float:
    return 1.0 if block.previous is None else BlockFrequency.of(block.function).of_block(block)
