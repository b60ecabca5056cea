"""From a word to a step of the run loop: its handler, its operands, and what the pipeline needs.

Handlers are compiled an extension at a time, when a program first uses one of its instructions. All
the plug-ins' instructions count as one more extension, so they run as the others do.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import TYPE_CHECKING

from imugi.isa.custom import custom_instructions, declared_state, loop_state, scratch_state
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.instructions import Declaration
from imugi.isa.standard import DECLARED_EXTENSIONS, instruction_set
from imugi.isa.table import InstructionSet
from imugi.simulate.native import C, load_library, run_loop, runtime_text, structure
from imugi.simulate.translate import handler_body
from imugi.simulate.usage import InstructionUsage
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.isa.standard.v.model import VectorInstruction

FIRST_STATE, NO_REGISTER = 64, 255
FFLAGS, FRM, FCSR = 1, 2, 3
VECTOR_CSRS = (0x8, 0x9, 0xA, 0xF, 0xC20, 0xC21, 0xC22)
_VECTOR_OPCODES = (0x07, 0x27, 0x57, 0x77)  # The first two are shared with floats.
_LINKS = (1, 5)
_MOST_OPERANDS = len(structure("Step")().operands)
# A program gets every extension but these, unless it names them. Each then displaces some others.
_FLOATS = "f d zfa zfh zfhmin zfbfmin zcf zcd"
_ON_REQUEST = {
    **dict.fromkeys(["zfinx", "zdinx", "zhinx", "zhinxmin"], _FLOATS),
    **dict.fromkeys(["zcmp", "zcmt"], "zcd"),
    **dict.fromkeys(["zilsd", "e", "h", "svinval", "smrnmi", "smctr", "ssctr", "zicfiss"], ""),
    "zclsd": "zcf",
}
_usage_of = cache(InstructionUsage)


class DecodedWord:
    """`reads` and `writes` are places among the hart's registers. A short word is expanded."""

    vector: VectorInstruction | None = None

    def __init__(
        self, word: int, declaration: Declaration, usage: InstructionUsage, operands: list[int]
    ) -> None:
        self.word = word
        self.size = 4 if word & 3 == 3 else 2
        self.declaration = declaration
        self.usage = usage
        self.operands = operands
        self.reads = usage.reads.given(operands)
        self.writes = usage.writes.given(operands)
        self.uses_floats = usage.has_floats
        self.control: int = C.BRANCHES if usage.branches else C.FALLS
        if usage.jumps and not usage.branches:
            self.control = self._kind_of_jump()

    def _kind_of_jump(self) -> int:
        if not self.reads:
            return int(C.JUMPS)
        is_return = self.reads[0] in _LINKS or self.declaration.operand("rlist") is not None
        return int(C.RETURNS if is_return else C.JUMPS_INDIRECTLY)


class _Catalogue:
    """A set of instructions, with their handlers."""

    def __init__(self, isa: InstructionSet, xlen: int, places: dict[str, int]) -> None:
        self.decoder = InstructionDecoder(isa)
        self._places = places
        self._isa, self._xlen = isa, xlen
        self._handlers: dict[Declaration, int | InputError] = {}

    def handler(self, declaration: Declaration) -> int:
        if declaration not in self._handlers:
            self._compile(declaration.extension)
        found = self._handlers[declaration]
        if isinstance(found, InputError):
            file, _, line = declaration.origin.rpartition(":")
            cause = f"instruction '{declaration.mnemonic}': {found.message}"
            raise InputError(cause, file, int(line or "0"), 1)
        return found

    def _compile(self, extension: str) -> None:
        numbers: dict[str, int] = {}  # Instructions that mean the same share a function.
        compiled = {}
        for each in self._isa.unread():
            if each.extension == extension and each.does and (meaning := each.read().meaning):
                try:
                    unplaced = [name for name in meaning.state if name not in self._places]
                    if len(each.encoded) + len(unplaced) > _MOST_OPERANDS:
                        raise InputError(f"the simulator takes at most {_MOST_OPERANDS} operands")
                    body = handler_body(each, self._xlen, self._places)
                    compiled[each] = numbers.setdefault(body, len(numbers))
                except InputError as error:
                    self._handlers[each] = error
        code = "".join(
            f"Step *handler{number}(Hart *hart, Step *step) {{{body}\n}}\n"
            for body, number in numbers.items()
        )
        run_loop()
        if "(Format)" in code:
            load_library(runtime_text("hart.h", "floats.h", "floats.c"))
        headers = runtime_text("hart.h", "meanings.h", "floats.h")
        library = load_library(f"{headers}#define XLEN {self._xlen}\n{code}")
        for each, number in compiled.items():
            address = ctypes.cast(library[f"handler{number}"], ctypes.c_void_p)
            self._handlers[each] = address.value or 0


@cache
def _standard(xlen: int, requested: frozenset[str]) -> _Catalogue:
    displaced = [each for name in requested for each in _ON_REQUEST[name].split()]
    displaced += ["zcf"] if xlen == 64 else []
    usual = [each for each in DECLARED_EXTENSIONS if each not in [*_ON_REQUEST, *displaced]]
    return _Catalogue(instruction_set(xlen, [*usual, *sorted(requested)]), xlen, {})


class WordDecoder:
    """Knows the standard instructions, and those of the plug-ins that are loaded so far."""

    def __init__(self, xlen: int, extensions: list[str]) -> None:
        self._xlen = xlen
        self._has_float_registers = all(_ON_REQUEST.get(each) != _FLOATS for each in extensions)
        self._standard = _standard(xlen, frozenset(_ON_REQUEST.keys() & extensions))
        places = {name: FIRST_STATE + index for index, name in enumerate(declared_state())}
        self._custom = _Catalogue(custom_instructions(xlen), xlen, places)
        self._known: dict[int, DecodedWord | None] = {}
        self._state = places.copy()
        self.loop_places = [places[name] for name in loop_state()]
        self.compilers_places = self.loop_places + [places[name] for name in scratch_state()]
        self.state_csrs = {
            number: places[name] for name, number in declared_state().items() if number is not None
        }

    def decode(self, word: int) -> DecodedWord | None:
        """None if it is no instruction, or one with no meaning."""
        if word not in self._known:
            self._known[word] = None
            for catalogue in (self._custom, self._standard):
                if declaration := catalogue.decoder.decode(word):
                    declaration, long = catalogue.decoder.expand(declaration, word)
                    if declaration.stands_for:  # A plug-in's short form of a standard one.
                        declaration, long = self._standard.decoder.expand(declaration, word)
                    if declaration.meaning is not None:
                        self._known[word] = self._describe(word, declaration, long)
                    break
            else:
                if word & 0x7F in _VECTOR_OPCODES:
                    from imugi.simulate.vector_unit import decode_vector_word

                    self._known[word] = decode_vector_word(word, self._xlen)
        return self._known[word]

    def handler(self, declaration: Declaration) -> int:
        return (self._custom if declaration.is_custom else self._standard).handler(declaration)

    def state_register(self, name: str) -> int:
        place = self._state.setdefault(name, FIRST_STATE + len(self._state))
        if place >= NO_REGISTER:
            raise InputError(f"the simulator holds at most {NO_REGISTER - FIRST_STATE} states")
        return place

    def _describe(self, word: int, declaration: Declaration, long: int) -> DecodedWord:
        assert declaration.meaning is not None
        fields = declaration.decode(long)
        register_list = None if declaration.is_custom else fields.get("rlist")
        usage = _usage_of(declaration, register_list, self._xlen)
        operands = [*fields.values(), *map(self.state_register, declaration.meaning.state)]
        decoded = DecodedWord(word, declaration, usage, operands)
        if usage.stands_alone and fields.get("csr") in (FFLAGS, FRM, FCSR):
            decoded.uses_floats = self._has_float_registers
        return decoded
