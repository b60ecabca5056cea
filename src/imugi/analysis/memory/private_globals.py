"""Variables whose address never leaves the instruction that names them, and who touches each.

No argument, load or call can give a pointer to such a variable, and a call can reach it only
through a function that names it. Finding this takes the whole module, which a function pass may
not read. So the `globals-aa` pass finds it beforehand, and alias analysis uses what is on record.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.call_graph import CallGraph
from imugi.analysis.global_uses import GlobalUses, mentions
from imugi.analysis.memory.effects import call_effects, is_memory_intrinsic
from imugi.analysis.memory.pointers import underlying_object
from imugi.analysis.symbol_traits import is_opaque, is_ordinary_variable
from imugi.ir.attributes import Effect
from imugi.ir.function import Function
from imugi.ir.globals import GlobalVariable
from imugi.ir.instruction import Instruction
from imugi.ir.module import Module
from imugi.ir.opcodes import Op
from imugi.ir.value import Value
from imugi.support.context import PerContext

_EVERYTHING: Final = -1
_ESCAPES: Final = -1


@final
class PrivateGlobals:
    """Each variable has two bits in a function's set of effects: `Effect.READ` and `WRITE`."""

    def __init__(self) -> None:
        self.shifts: dict[Value, int] = {}
        self.effects: dict[Function, int] = {}

    def effect_on(self, call: Instruction, objects: list[Value]) -> int:
        """What the callee may do to these objects, other than through its arguments."""
        callee = call.called_function
        effects = _EVERYTHING if callee is None else self.effects.get(callee, _EVERYTHING)
        effect = 0
        for object in objects:
            shift = self.shifts.get(object, -1)
            effect |= _EVERYTHING if shift < 0 else effects >> shift
        return effect & (Effect.READ | Effect.WRITE)


_NOTHING_KNOWN: Final = PrivateGlobals()
_ON_RECORD: Final[PerContext[dict[Module, PrivateGlobals]]] = PerContext(dict, is_cache=True)


def private_globals(module: Module) -> PrivateGlobals:
    return _ON_RECORD.current.get(module, _NOTHING_KNOWN)


def forget_private_globals() -> None:
    _ON_RECORD.current.clear()


def record_private_globals(module: Module) -> None:
    """The record holds until a pass lets an address out or gives a function new accesses."""
    forget_private_globals()
    candidates = [each for each in module.variables if each.is_local and not each.is_read_only]
    if not candidates:
        return
    found = PrivateGlobals()
    uses = GlobalUses(module)
    for variable in candidates:
        if not uses.is_held(variable) and is_ordinary_variable(variable):
            _add_if_private(variable, uses.other_users(variable), found)
    if found.shifts:
        _add_callees(module, found)
        _ON_RECORD.current[module] = found


def _add_if_private(
    variable: GlobalVariable, users: list[Instruction], found: PrivateGlobals
) -> None:
    work: list[tuple[Instruction, Value]] = []
    for user in users:
        for operand in user.operands:
            if underlying_object(operand) is variable:
                work.append((user, operand))
            elif operand.is_constant and mentions(operand, variable):
                return
    effects: dict[Function, int] = {}
    seen: set[Instruction] = set()
    while work:
        user, pointer = work.pop()
        effect = _effect_of_use(user, pointer)
        if effect == _ESCAPES:
            return
        effects[user.function] = effects.get(user.function, 0) | effect
        if not effect and user.opcode != Op.ICMP and user not in seen:
            seen.add(user)
            work.extend([(each, user) for each in user.users_view()])
    shift = found.shifts[variable] = 2 * len(found.shifts)
    for function, effect in effects.items():
        found.effects[function] = found.effects.get(function, 0) | effect << shift


def _effect_of_use(user: Instruction, pointer: Value) -> int:
    opcode = user.opcode
    if opcode == Op.LOAD:
        return Effect.READ
    if opcode == Op.STORE:
        return _ESCAPES if user.operands[0] is pointer else Effect.WRITE
    if opcode in (Op.GETELEMENTPTR, Op.PHI, Op.SELECT, Op.ICMP):
        return 0
    if is_memory_intrinsic(user):
        return Effect.READ | Effect.WRITE if user.operands[0] is pointer else Effect.READ
    return _ESCAPES


def _add_callees(module: Module, found: PrivateGlobals) -> None:
    for component in CallGraph(module).components:
        effects = 0
        for function in component:
            effects |= found.effects.setdefault(function, 0)
        for function in component:
            is_known = function.is_exact and not is_opaque(function)
            effects |= _effects_of_callees(function, found) if is_known else _EVERYTHING
        for function in component:
            found.effects[function] = effects


def _effects_of_callees(function: Function, found: PrivateGlobals) -> int:
    """Unknown code may call back, and an atomic may show what another thread has done."""
    effects = 0
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            if instruction.details.ordering or instruction.details.bundles:
                return _EVERYTHING
            if instruction.is_call and call_effects(instruction) & Effect.OTHER:
                callee = instruction.called_function
                if callee is None or callee.is_declaration:
                    return _EVERYTHING
                effects |= found.effects[callee]
            instruction = instruction.next
    return effects
