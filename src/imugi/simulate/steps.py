"""From a word to a step of the run loop: its handler, its operands, and what the pipeline needs.

Handlers are compiled an extension at a time, when a program first uses one of its instructions. All
the plug-ins' instructions count as one more extension, so they run as the others do.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from functools import cache

from imugi.isa.custom import custom_instructions
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.instructions import Declaration
from imugi.isa.meaning import InstructionMeaning, MeaningStatement
from imugi.isa.spelling import listed_count
from imugi.isa.standard import DECLARED_EXTENSIONS, instruction_set
from imugi.isa.table import InstructionSet
from imugi.rewrite.expression import Expression
from imugi.rewrite.semantics import evaluate
from imugi.simulate.native import C, load_library, run_loop, runtime_text, structure
from imugi.simulate.translate import FIRST_FLOAT, access_bytes, handler_body
from imugi.support.errors import InputError

FIRST_STATE, NO_REGISTER = 64, 255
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


class DecodedWord:
    """`reads` and `writes` are places among the hart's registers. A short word is expanded."""

    def __init__(self, word: int, declaration: Declaration, fields: dict[str, int]) -> None:
        self.word = word
        self.size = 4 if word & 3 == 3 else 2
        self.declaration = declaration
        self.operands = list(fields.values())
        self.reads: list[int] = []
        self.writes: list[int] = []
        self.accesses = 0
        self.access_size = 0
        self.control: int = C.FALLS
        self.stands_alone = False  # It needs the counters up to date, or may stop the run.
        self.uses_floats = False


class _Catalogue:
    """A set of instructions, with their handlers."""

    def __init__(self, isa: InstructionSet, xlen: int) -> None:
        self.decoder = InstructionDecoder(isa)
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
                    if len(each.encoded) + len(meaning.state) > _MOST_OPERANDS:
                        raise InputError(f"the simulator takes at most {_MOST_OPERANDS} operands")
                    body = handler_body(each, self._xlen)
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
    return _Catalogue(instruction_set(xlen, [*usual, *sorted(requested)]), xlen)


class WordDecoder:
    """Knows the standard instructions, and those of the plug-ins that are loaded so far."""

    def __init__(self, xlen: int, extensions: list[str]) -> None:
        self._xlen = xlen
        self._standard = _standard(xlen, frozenset(_ON_REQUEST.keys() & extensions))
        self._custom = _Catalogue(custom_instructions(xlen), xlen)
        self._known: dict[int, DecodedWord | None] = {}
        self._state: dict[str, int] = {}

    def decode(self, word: int) -> DecodedWord | None:
        """None if it is no instruction, or one with no meaning."""
        if word not in self._known:
            self._known[word] = None
            for catalogue in (self._custom, self._standard):
                if declaration := catalogue.decoder.decode(word):
                    declaration, long = catalogue.decoder.expand(declaration, word)
                    if declaration.meaning is not None:
                        self._known[word] = self._describe(word, declaration, long)
                    break
        return self._known[word]

    def uses_floats(self, word: int) -> bool:
        decoded = self.decode(word)
        return decoded is not None and decoded.uses_floats

    def handler(self, declaration: Declaration) -> int:
        return (self._custom if declaration.is_custom else self._standard).handler(declaration)

    def state_register(self, name: str) -> int:
        return self._state.setdefault(name, FIRST_STATE + len(self._state))

    def _describe(self, word: int, declaration: Declaration, long: int) -> DecodedWord:
        meaning, fields = declaration.meaning, declaration.decode(long)
        assert meaning is not None
        decoded = DecodedWord(word, declaration, fields)
        decoded.operands += map(self.state_register, meaning.state)
        reads, writes, sizes = _uses(declaration)
        if "rlist" in fields and not declaration.is_custom:
            reads, writes, sizes = _uses_of(meaning, _listed(meaning, fields["rlist"], self._xlen))
        decoded.reads = self._places(reads, declaration, fields)
        decoded.writes = self._places(writes, declaration, fields)
        decoded.accesses, decoded.access_size = len(sizes), max(sizes, default=0)
        decoded.uses_floats = any(each.register_class == "fpr" for each in declaration.operands)
        decoded.stands_alone = (
            declaration.timing == "csr" or "csrs" in meaning.reads + meaning.writes
        )
        jumps = [each for each in meaning.statements if each.target == "pc"]
        if declaration.is_branch or any(each.guard is not None for each in jumps):
            decoded.control = C.BRANCHES
        elif jumps and not decoded.reads:
            decoded.control = C.JUMPS
        elif jumps:
            is_return = decoded.reads[0] in _LINKS or "rlist" in fields
            decoded.control = C.RETURNS if is_return else C.JUMPS_INDIRECTLY
        return decoded

    def _places(self, names: list[str], of: Declaration, fields: dict[str, int]) -> list[int]:
        places = []
        for name in names:
            operand = of.operand(name)
            if operand is None:
                if of.meaning is not None and name in of.meaning.state:
                    places.append(self.state_register(name))
                elif name[0] == "x" and name[1:].isdigit():
                    places.append(int(name[1:]))
            elif operand.register_class == "fpr":
                places.append(FIRST_FLOAT + fields[name])
            elif operand.is_register and fields[name]:
                places.append(fields[name])
                places += [fields[name] + 1] if operand.register_class == "gpr_pair" else []
        return places


def _nodes(tree: Expression) -> Iterator[Expression]:
    yield tree
    for operand in tree.operands:
        yield from _nodes(operand)


@cache
def _uses(declaration: Declaration) -> tuple[list[str], list[str], list[int]]:
    assert declaration.meaning is not None
    return _uses_of(declaration.meaning, declaration.meaning.statements)


def _uses_of(
    meaning: InstructionMeaning, statements: list[MeaningStatement]
) -> tuple[list[str], list[str], list[int]]:
    """The names that those statements read and write, and the size of each access."""
    trees = [tree for _, tree in meaning.locals]
    trees += [tree for each in statements for tree in (each.value, each.guard) if tree is not None]
    nodes = [node for tree in trees for node in _nodes(tree)]
    named = {node.name.partition(".")[0] for node in nodes}
    written = dict.fromkeys(each.target.partition(".")[0] for each in statements if each.target)
    sizes = [size for node in nodes if (size := access_bytes(node.operation))]
    return [name for name in meaning.reads if name in named], list(written), sizes


def _listed(meaning: InstructionMeaning, register_list: int, xlen: int) -> list[MeaningStatement]:
    """The statements of a push or a pop that act. Their guards ask how long its list is."""
    count = {"count": listed_count(register_list)}
    return [
        each
        for each in meaning.statements
        if each.guard is None or evaluate(each.guard, count, xlen)
    ]
