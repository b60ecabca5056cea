"""Declarations. The selector, assembler, disassembler, simulator and prover all read these.

    Declaration("lw rd, imm(rs1)", I(LOAD, 2), "sext32(load32(rs1 + imm))")

The syntax names the operands (`operands.py`), the encoding has a field for each (`encoding.py`),
and the meaning says what is done with them (`meaning.py`). All else is worked out from those three:
that `lw` defines `rd` and uses `rs1`, reads four bytes of memory, and is timed as a load.

A 16-bit instruction has no meaning of its own. It `stands_for` a 32-bit one: see `compression.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from imugi.isa.conditions import read_condition
from imugi.isa.encoding import Encoding, Field
from imugi.isa.meaning import InstructionMeaning
from imugi.isa.operands import REGISTER_OPERANDS, ROUNDING_MODES, Operand, OperandKind, Role
from imugi.isa.operations import check_operations
from imugi.isa.signatures import FLOAT_WIDTHS
from imugi.isa.timing import timing_of
from imugi.rewrite.expression import Expression, parse_expression
from imugi.rewrite.semantics import evaluate
from imugi.support.errors import InputError

if TYPE_CHECKING:
    from imugi.isa.idioms import Idiom

# Code runs in the default float environment unless it says otherwise, so these order nothing.
_FLOAT_STATE: Final = ["frm", "fflags"]
_PLAIN_KINDS: Final = [OperandKind.REGISTER, OperandKind.IMMEDIATE]
_USUAL_NAMES: Final = [*REGISTER_OPERANDS, "imm", "label"]


@final
class Declaration:
    """An instruction. One without an encoding is an assembler's macro of `size` bytes.

    `rounding`, if it takes a rounding mode, is the one that selection means. `requires` is a
    condition on the operands' numbers. One that `is_lazy` is of no use until `read` is called.
    """

    def __init__(
        self,
        syntax: str,
        encoding: Encoding | None = None,
        does: str = "",
        size: int = 4,
        rounding: str = "",
        *,
        timing: str = "",
        stands_for: str = "",
        requires: str = "",
        tables: dict[str, list[int]] | None = None,
        state: list[str] | None = None,
        float_classes: dict[str, str] | None = None,
        is_lazy: bool = False,
    ) -> None:
        self.syntax = syntax
        self.mnemonic = syntax.partition(" ")[0]
        self.name = self.mnemonic  # Its key in a set. Overloads are `cv.lw_2` and so on.
        self.encoding = encoding
        self.does = does
        self.size = size if encoding is None else encoding.size
        self.rounding = rounding
        self.stands_for = stands_for
        self.requires = requires
        self.timing = timing
        self.latency = 0  # In cycles, where the class does not tell.
        self.unit = ""
        self.extension = ""
        self.is_custom = False  # Stock assemblers do not know it.
        self.origin = ""  # file:line, for a plug-in's.
        self.idiom: Idiom | None = None  # If it is selected on machine IR, and not by a pattern.
        self._tables = tables
        self._state = state
        self._float_classes = float_classes  # By type, where floats are not in float registers.
        self._is_read = False

        self.operands: list[Operand] = []
        self.separators: list[str] = []  # The text before each operand, and after the last.
        self.option: Operand | None = None  # A last operand that may be left out: `rm`.
        self.encoded: list[Operand] = []  # The operands, and the option.
        self.fixed_mask = 0  # The bits of the word that tell this instruction from others.

        self.meaning: InstructionMeaning | None = None
        # The meaning as selection sees it: each target, or "" for a store or a branch, and value.
        self.statements: list[tuple[str, Expression]] = []
        self.defs: list[Operand] = []
        self.uses: list[Operand] = []
        self.ties: list[int] = []  # For each of `defs`, the use that shares its register, or -1.
        self.immediates: list[Operand] = []  # All that are neither registers nor labels.
        self.inputs: list[Operand] = []  # What a pattern passes to it: uses and immediates.
        self.immediate: Field | None = None  # That of `imm`.
        self.implicit_reads: list[str] = []  # State and registers that no operand names.
        self.implicit_writes: list[str] = []
        self.reads_memory = False
        self.writes_memory = False
        self.access_size = 0  # In bytes, if it is one plain load or store.
        self.is_branch = False
        self.is_jump = False
        self.has_side_effects = True  # Beyond its operands and plain loads and stores.
        self.is_pure = False
        if not is_lazy:
            self.read()

    def read(self) -> Declaration:
        """Parses the syntax and the meaning, once."""
        if not self._is_read:
            self._is_read = True
            try:
                self._read_operands()
                if self.does:
                    self._read_meaning()
            except InputError as error:
                cause = f"instruction '{self.mnemonic}': {error.message}"
                raise InputError(cause, detail=error.detail) from None
            self._assign_roles()
        return self

    def operand(self, name: str) -> Operand | None:
        for each in self.encoded:
            if each.name == name:
                return each
        return None

    @property
    def shape(self) -> str:
        """What assembly can tell overloads by."""
        kinds = [each.register_class[:3] or "#" for each in self.read().operands]
        return "".join([gap.strip() + kind for gap, kind in zip(self.separators, [*kinds, ""])])

    def encode(self, values: list[int]) -> int:
        """The word, given the operands in the order of the syntax; registers by their number.

        If the rounding mode is left out, it is the one that selection means.
        """
        assert self.encoding is not None
        word = self.encoding.bits
        for index, each in enumerate(self.encoded):
            assert each.field is not None
            value = values[index] if index < len(values) else ROUNDING_MODES[self.rounding]
            word |= each.field.encode(value)
        return word

    def decode(self, word: int) -> dict[str, int]:
        return {each.name: each.field.decode(word) for each in self.encoded if each.field}

    def takes(self, values: list[int]) -> bool:
        """Can its fields hold these, and is that no reserved encoding?"""
        if not all([each.fits(value) for each, value in zip(self.encoded, values)]):
            return False
        if not self.requires:
            return True
        numbers = {each.name: value for each, value in zip(self.encoded, values)}
        return bool(evaluate(parse_expression(self.requires), numbers, 32))

    def matches(self, word: int) -> bool:
        if self.encoding is None or word & self.fixed_mask != self.encoding.bits:
            return False
        return self.takes(list(self.decode(word).values()))

    def _read_operands(self) -> None:
        self.fixed_mask = (1 << 8 * self.size) - 1 if self.encoding is not None else 0
        text = self.syntax[len(self.mnemonic) :].strip()
        passed = start = 0  # Where the last operand ended, and where the next may start.
        for end, character in enumerate(text + "\0"):
            if not character.isalnum():
                if end > start:
                    self.operands.append(self._new_operand(text[start:end]))
                    self.separators.append(text[passed:start])
                    passed = end
                start = end + 1
        self.separators.append(text[passed:])
        if self.rounding:
            option = self.option = self._new_operand("rm")
            # An exact conversion is written with no mode, and has zeros there.
            option.default = ROUNDING_MODES["rne" if self.rounding == "rne" else "dyn"]

    def _new_operand(self, name: str) -> Operand:
        encoding = self.encoding
        place = REGISTER_OPERANDS[name][1] if name in REGISTER_OPERANDS else name
        field = None if encoding is None else encoding.fields.get(place)
        if field is None and name not in _USUAL_NAMES:
            own = [] if encoding is None else [e for e in encoding.fields if e != "rm"]
            names = ", ".join(dict.fromkeys([*_USUAL_NAMES, *own]))
            raise InputError(f"'{name}' is no operand; the names are {names}")
        if encoding is not None:
            if field is None:
                form = f"format {encoding.form.upper()}" if encoding.form else "its format"
                raise InputError(f"operand '{name}' does not fit {form}, which has no such field")
            if (encoding.bits | ~self.fixed_mask) & field.mask:
                raise InputError(f"the field of operand '{name}' is already taken")
            self.fixed_mask &= ~field.mask
        self.encoded.append(Operand(name, field))
        return self.encoded[-1]

    def _read_meaning(self) -> None:
        meaning = InstructionMeaning(self.does, self.encoded, self._tables or {}, self._state or [])
        self.meaning = meaning
        named = ["memory", *[each.name for each in self.encoded]]
        plain = [each.name for each in self.operands if each.kind in _PLAIN_KINDS]
        self.statements = meaning.for_selection([*plain, "imm", "label", "memory", *_FLOAT_STATE])
        self.implicit_reads = [each for each in meaning.reads if each not in named]
        self.implicit_writes = [each for each in meaning.writes if each not in named]
        self.reads_memory = "memory" in meaning.reads
        self.writes_memory = "memory" in meaning.writes
        self.is_branch = "branch" in meaning.operations
        self.is_jump = "pc" in meaning.writes
        self.timing = self.timing or timing_of(meaning.operations, meaning.reads, meaning.writes)
        self.has_side_effects = (
            (self.reads_memory and self.writes_memory)
            or "nothing" in meaning.operations  # A hint is there for what it does unseen.
            or any(e not in _FLOAT_STATE for e in self.implicit_reads + self.implicit_writes)
        )
        is_access = self.reads_memory or self.writes_memory
        self.is_pure = not (is_access or self.is_branch or self.has_side_effects)
        if is_access and not self.has_side_effects:
            sizes = [size for each in meaning.statements for size in _access_sizes(each.value)]
            self.access_size = sizes[0] if len(sizes) == 1 and not meaning.locals else 0
        for each in self.operands:
            if each.is_float and self._float_classes is not None:
                each.register_class = self._float_classes[meaning.types[each.name]]

    def _assign_roles(self) -> None:
        meaning = self.meaning
        for each in self.operands:
            if each.kind == OperandKind.LABEL:
                each.role = Role.LABEL
                continue
            if not each.is_register:
                each.role = Role.IMMEDIATE
                each.index = len(self.immediates)
                self.immediates.append(each)
                self.inputs.append(each)
                if each.name == "imm":
                    self.immediate = each.field
                continue
            if meaning is not None and each.name in meaning.reads:
                # A store may keep its data in the field that is usually the result's.
                each.is_result = each.is_result and each.name in meaning.writes
            is_read = not each.is_result
            each.is_written = each.is_result
            if meaning is not None:
                each.is_written = each.is_written or each.name in meaning.writes
                is_read = is_read or each.name in meaning.reads or meaning.may_keep(each.name)
            if each.is_written:
                each.role = Role.DEFINED
                each.index = len(self.defs)
                self.defs.append(each)
                self.ties.append(len(self.uses) if is_read else -1)
            if is_read:
                each.role = Role.USED
                each.index = len(self.uses)
                self.uses.append(each)
                self.inputs.append(each)

    def __repr__(self) -> str:
        return self.syntax


def _access_sizes(tree: Expression) -> list[int]:
    sizes = [size for each in tree.operands for size in _access_sizes(each)]
    family, _, precision = tree.operation.partition(".")
    if family.startswith(("load", "store")):
        sizes.append((FLOAT_WIDTHS[precision] if precision else int(family.strip("loadstre"))) // 8)
    return sizes


@final
class SelectionPattern:
    """`source` is computed by `result`, a tree of instructions named by their mnemonics.

    In the source, `C`, `C1`... are constants, and other names are registers.
    """

    def __init__(self, source: str, result: str, when: str, outside_loops: bool) -> None:
        self.text = f"{source} => {result}" + (f" when {when}" if when else "")
        self.source = parse_expression(source)
        check_operations(self.source, f"pattern '{source}'")
        self.result = parse_expression(result)
        self.when = read_condition(when) if when else None
        self.outside_loops = outside_loops  # In a loop, hoisting the constant does better.
        self.origin = ""  # file:line, for a plug-in's.
