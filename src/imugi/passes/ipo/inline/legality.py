"""Whether a call may be inlined at all, and what the caller's attributes become if it is.

An obstacle forbids it. A deterrent is a change in behaviour that only `alwaysinline` asks for: the
code then sees its caller's return address, say, or is compiled with its caller's settings.
"""

from __future__ import annotations

from typing import Final, final

from imugi.analysis.cache import Analysis
from imugi.analysis.global_uses import globals_used_by
from imugi.analysis.memory.pointers import is_in_frame, is_static_alloca, is_tied_to_stack
from imugi.analysis.symbol_traits import are_understood, calls_hooks, is_understood
from imugi.ir.attribute_table import ATTRIBUTE_POSITIONS
from imugi.ir.attributes import Attribute, AttributeSet, attribute_set
from imugi.ir.function import Function
from imugi.ir.instruction import Instruction
from imugi.ir.opcodes import Flag, Op
from imugi.ir.types import Type, vectors_within
from imugi.ir.vector_limits import LONGEST_VECTOR, stated_lengths
from imugi.transform.tables import is_hidden_table, may_read_tables

# These mean nothing in another function than the one that holds them.
_OWN_FRAME_INTRINSICS: Final = (
    "va_start",
    "localescape",
    "icall.branch.funnel",
    "experimental.deoptimize",
    "experimental.convergence",
    "eh.sjlj",
    "seh.",
)
# These speak of the frame, or the entry, of whichever function holds them.
_FRAME_INTRINSICS: Final = (
    "frameaddress",
    "returnaddress",
    "addressofreturnaddress",
    "sponentry",
    "gcroot",
    "stackprotector",
    "experimental.guard",
    "coro.",
    "eh.dwarf.cfa",
    "eh.return",
    "eh.unwind.init",
)
_FUNCLET_OPCODES: Final = (Op.CATCHSWITCH, Op.CATCHPAD, Op.CLEANUPPAD)
# String attributes that may differ. Any other must be the same on both sides.
_HARMLESS: Final = frozenset(
    [
        "alloc-family",
        "disable-tail-calls",
        "frame-pointer",
        "min-legal-vector-width",
        "modular-format",
        "stack-protector-buffer-size",
        "target-cpu",
        "target-features",
        "tune-cpu",
        "warn-stack-size",
    ]
)
# Promises about all of a body, which the caller keeps only if the callee makes them too.
_PROMISES: Final = (
    "mustprogress",
    '"approx-func-fp-math',
    '"less-precise-fpmad',
    '"no-infs-fp-math',
    '"no-nans-fp-math',
    '"no-signed-zeros-fp-math',
    '"no-trapping-math',
    '"unsafe-fp-math',
)
# Demands that the caller takes over.
_DEMANDS: Final = ("noimplicitfloat", "speculative_load_hardening", '"no-jump-tables')
_STACK_PROTECTORS: Final = ("sspreq", "sspstrong", "ssp")
_BUFFER_SIZE: Final = "stack-protector-buffer-size"
_MUST_AGREE: Final = ("strictfp", "safestack", "shadowcallstack", "noprofile")
_COMPATIBLE: Final[dict[tuple[AttributeSet, AttributeSet], bool]] = {}


@final
class CalleeSummary(Analysis):
    """What a function holds that bears on inlining it."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.obstacle = ""
        self.deterrent = ""
        self.size = 0
        self.frame_size = 0
        self.has_dynamic_alloca = False
        self.passes_fixed_vectors = False  # In the calls that it makes.
        self.exception_type: Type | None = None  # What its landing pads give, if it has any.
        for argument in function.arguments:
            if is_tied_to_stack(argument):
                self.deterrent = "an argument is tied to the caller's stack"
        for block in function.blocks:
            if block.address is not None:
                self.obstacle = "the address of a block is taken"
            instruction = block.first
            while instruction is not None:
                self._note(instruction)
                instruction = instruction.next

    def _note(self, instruction: Instruction) -> None:
        self.size += 1
        opcode = instruction.opcode
        if opcode == Op.ALLOCA:
            if is_static_alloca(instruction):
                self.frame_size += self.function.module.layout.least.size_of(instruction.subtype)
            else:
                self.has_dynamic_alloca = True
        elif opcode == Op.LANDINGPAD or opcode == Op.RESUME:
            self.exception_type = (
                instruction.operands[0] if opcode == Op.RESUME else instruction
            ).type
        elif opcode == Op.INDIRECTBR or opcode in _FUNCLET_OPCODES:
            self.obstacle = f"it holds {instruction.opcode_name}"
        elif instruction.is_call:
            self._note_call(instruction)

    def _note_call(self, call: Instruction) -> None:
        function = self.function
        name = call.intrinsic
        if not name and _passes_fixed_vectors(call):
            self.passes_fixed_vectors = True
        if call.callee is function:
            self.obstacle = "it is recursive"
        elif call.has_attribute("returns_twice") and not function.has_attribute("returns_twice"):
            self.obstacle = "it calls a function that returns twice"
        elif call.flags & Flag.MUSTTAIL:
            self.deterrent = "it makes a musttail call"
            if function.value_type.variadic or any([is_in_frame(x) for x in function.arguments]):
                self.obstacle = "it passes its caller's stack on in a musttail call"
        elif call.opcode == Op.CALLBR:
            self.deterrent = "it holds callbr"
        elif call.has_attribute("noduplicate"):
            self.deterrent = "it makes a noduplicate call"
        elif name and name.startswith(_OWN_FRAME_INTRINSICS):
            self.obstacle = f"it calls llvm.{name}"
        elif name and name.startswith(_FRAME_INTRINSICS):
            self.deterrent = f"it calls llvm.{name}"


def find_obstacle(call: Instruction, callee: Function, exception_type: Type | None) -> str:
    """Why the call cannot be inlined; empty if it can. The caller's pads give `exception_type`."""
    caller = call.function
    if callee is caller:
        return "it is recursive"
    for name in ("naked", "presplitcoroutine"):
        if callee.has_attribute(name):
            return f"it is {name}"
    if call.opcode == Op.CALLBR or any(tag != "kcfi" for tag, _ in call.details.bundles):
        return "the call has more than arguments"
    if callee.has_attribute("strictfp") and not caller.has_attribute("strictfp"):
        return "it is strictfp, and the caller is not"
    if callee.gc and caller.gc and callee.gc != caller.gc:
        return "its collector differs from the caller's"
    body = CalleeSummary.of(callee)
    if body.exception_type is not None and caller.personality is not None:
        if caller.personality is not callee.personality:
            return "its personality differs from the caller's"
        if exception_type is not None and exception_type is not body.exception_type:
            return "its landing pads differ from the caller's"
    if body.passes_fixed_vectors and not _have_one_machine(caller, callee):
        if not _passes_fixed_vectors(call):  # Else the call itself would go wrong if it stayed.
            return "its calls would pass vectors in another way"
    if call.opcode == Op.INVOKE and call.blocks[1].first_non_phi.opcode != Op.LANDINGPAD:
        return "the call unwinds to a funclet"
    space = caller.module.layout.alloca_address_space
    for index, argument in enumerate(call.arguments):
        copied = call.parameter_attributes(index, "byval").type_of("byval")
        if copied is not None and argument.type.address_space != space:
            return "a byval argument is not on the stack"
        if copied is not None and copied.holds_scalable:
            return "a byval argument has no fixed size"
    return body.obstacle


def _passes_fixed_vectors(call: Instruction) -> bool:
    type = call.subtype
    if call.callee.opcode == Op.INLINE_ASM:
        return False
    for each in [type.element, *type.fields]:
        if each.is_vector or each.is_aggregate:
            if not all([vector.holds_scalable for vector in vectors_within([each])]):
                return True
    return False


def _have_one_machine(caller: Function, callee: Function) -> bool:
    """The extensions and the least VLEN decide which registers a fixed vector is passed in."""
    own, other = caller.attributes.function, callee.attributes.function
    return own is other or (
        _extensions(own) == _extensions(other)
        and own.string("target-cpu") == other.string("target-cpu")
        and stated_lengths(caller)[0] == stated_lengths(callee)[0]
    )


def find_deterrent(call: Instruction, callee: Function) -> str:
    """Why the call may be inlined only if it is `alwaysinline`; empty if nothing says so."""
    caller = call.function
    if callee.is_interposable:
        return "the linker may replace it"
    if callee.has_attribute("returns_twice"):
        return "it is returns_twice"
    if caller.has_attribute("naked"):
        return "the caller is naked"
    if call.details.bundles or not are_understood(call.attributes):
        return "the call has more than arguments"
    places = [callee.attributes.result, *callee.attributes.parameters]
    if not all(is_understood(each) for each in places):
        return "an attribute in its signature is unknown"
    is_unusual = callee.prologue is not None or calls_hooks(callee)
    if is_unusual or call.predicate != callee.calling_convention:
        return "it is not entered in the usual way"
    if not _are_compatible(caller.attributes.function, callee.attributes.function):
        return "its attributes differ from the caller's"
    if callee.has_attribute("vscale_range") and not _has_lengths_of(caller, callee):
        return "it knows more of the length of vectors than the caller"
    if callee.gc and callee.gc != caller.gc:
        return "its collector differs from the caller's"
    if callee.section and callee.section != caller.section:
        return "it belongs in another section than the caller"
    if not may_read_tables(caller) and any(is_hidden_table(x) for x in globals_used_by(callee)):
        return "it reads a table, which the caller may not"
    return CalleeSummary.of(callee).deterrent


def _are_compatible(caller: AttributeSet, callee: AttributeSet) -> bool:
    key = (caller, callee)
    found = _COMPATIBLE.get(key)
    if found is None:
        found = _COMPATIBLE[key] = (
            _has_features_of(caller, callee)
            and callee.string("target-cpu") in (None, caller.string("target-cpu"))
            and _settings(caller) == _settings(callee)
            and _is_protected(caller) == _is_protected(callee)
        )
    return found


def _has_lengths_of(caller: Function, callee: Function) -> bool:
    """The callee's code may need vectors to be as long, or as short, as it says."""
    least, greatest = stated_lengths(caller)
    needed, allowed = stated_lengths(callee)
    return least >= needed and (greatest or LONGEST_VECTOR) <= (allowed or LONGEST_VECTOR)


def _is_protected(attributes: AttributeSet) -> bool:
    return any(attributes.has(name) for name in _STACK_PROTECTORS)


def _guarded_size(attributes: AttributeSet) -> int:
    """The smallest array for which `ssp` gives the function a guard."""
    text = attributes.string(_BUFFER_SIZE) or ""
    return int(text) if text.isdecimal() and len(text) < 20 else 8


def _extensions(attributes: AttributeSet) -> set[str]:
    features = (attributes.string("target-features") or "").split(",")
    return {feature for feature in features if feature.startswith("+")}


def _has_features_of(caller: AttributeSet, callee: AttributeSet) -> bool:
    """Does the caller offer all that the callee's code may rely on?"""
    if not _feature_names(callee) <= _feature_names(caller):
        return False
    is_same = caller.string("target-features") == callee.string("target-features")
    return is_same or _extensions(callee) <= _extensions(caller)


def _feature_names(attributes: AttributeSet) -> set[str]:
    return {each.name for each in attributes.attributes if _is_feature(each.name)}


def _is_feature(name: str) -> bool:
    return name == "null_pointer_is_valid" or name.startswith("no-builtin")


def _settings(attributes: AttributeSet) -> dict[str, str]:
    settings: dict[str, str] = {}
    for each in attributes.attributes:
        if each.is_string:
            merged = each.key in _PROMISES or each.key in _DEMANDS or _is_feature(each.name)
            if not merged and each.name not in _HARMLESS and not _is_about_entry(each.name):
                settings[each.key] = each.argument
        elif (
            each.name in _MUST_AGREE
            or each.name.startswith("sanitize_")
            or each.name not in ATTRIBUTE_POSITIONS
        ):
            settings[each.key] = each.argument
    return settings


def _is_about_entry(name: str) -> bool:
    return name == "interrupt" or name.startswith(("patchable-function", "instrument-function"))


def merge_attributes(caller: Function, callee: Function) -> None:
    """Makes the caller's attributes true of the callee's code too."""
    caller.gc = caller.gc or callee.gc
    own = caller.attributes.function
    other = callee.attributes.function
    if own is other:
        return
    for key in _PROMISES:
        promise = other.get(key)
        if promise is None or promise.argument == "false":
            own = own.without([key])
    for key in _DEMANDS:
        demand = other.get(key)
        if demand is not None and demand.argument != "false":
            own = attribute_set([*own.attributes, demand])
    for each in other.attributes:  # Only `alwaysinline` lets a caller lack these.
        if (_is_feature(each.name) or each.name == "probe-stack") and own.get(each.key) is None:
            own = attribute_set([*own.attributes, each])
    if _is_protected(own):
        strongest = next(name for name in _STACK_PROTECTORS if own.has(name) or other.has(name))
        own = own.without(_STACK_PROTECTORS).adding(strongest)
        if _is_protected(other) and _guarded_size(other) < _guarded_size(own):
            size = Attribute(_BUFFER_SIZE, str(_guarded_size(other)), is_string=True)
            own = attribute_set([*own.without([size.key]).attributes, size])
    caller.attributes = caller.attributes.with_function(own)
