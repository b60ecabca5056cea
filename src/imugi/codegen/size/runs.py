"""Which instructions of a finished function the outliner may move, and where they are printed."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import mypyc_attr

from imugi.codegen.frame.saving import saves_more_than_usual
from imugi.codegen.machine import Machine
from imugi.codegen.size.measure import ruler_for
from imugi.codegen.size.motion import forbids_merging, is_plain_access
from imugi.mir.code import MachineInstruction, directive
from imugi.mir.function import MachineFunction

RETURN_LINK: Final = 1
OTHER_LINK: Final = 5  # t0, which processors also predict returns through.
_FAR_SCRATCH: Final = 6  # t1. `tail` spoils it, and so does `call t0` as GNU as expands it.
_MARK: Final = "\0outlinable"
_ALSO_MOVABLE: Final = ("lla", "call", "cm.mvsa01", "cm.mva01s")


@final
@mypyc_attr(serializable=True)
class Runs:
    """The lists go by instruction."""

    def __init__(self) -> None:
        self.lines: list[int] = []  # In the function's assembly.
        self.sizes: list[int] = []
        self.addresses: list[int] = []
        self.follows: list[bool] = []  # Does it run straight after the one before, and only then?
        self.link = 0  # The register that is free to hold a return address.
        self.size = 0
        self.has_unwind_table = False


def may_outline_from(function: MachineFunction) -> bool:
    """Code that is placed apart may not reach `.text`, and a group must go or stay as a whole."""
    source = function.source
    if source.section or source.comdat is not None or function.returns_twice:
        return False
    for name in ("naked", '"interrupt', '"nooutline', "shadowcallstack", '"hw-shadow-stack'):
        if source.has_attribute(name):
            return False
    return not (function.target.has_landing_pads or forbids_merging(source))


def _link_of(function: MachineFunction, machine: Machine) -> int:
    """0 if there is none."""
    everything = [each for block in function.blocks for each in block.instructions]
    if any([each.mnemonic.startswith(("lr.", "ntl.")) for each in everything]):
        return 0  # No jump may come between these and what follows them.
    if any(
        [each.declaration.is_custom and each.declaration.has_side_effects for each in everything]
    ):
        return 0  # It may set up a hardware loop, whose body must stay as it is.
    if not machine.is_allocatable[_FAR_SCRATCH]:
        return 0
    if any([each == RETURN_LINK for each, _ in function.saved]):
        return RETURN_LINK  # A `minsize` function has its frame from start to end.
    if not machine.is_allocatable[OTHER_LINK] or saves_more_than_usual(function):
        return 0
    spoilt = (OTHER_LINK, _FAR_SCRATCH)
    is_used = any([each.reads(r) or each.writes(r) for each in everything for r in spoilt])
    return 0 if is_used else OTHER_LINK


def _is_movable(instruction: MachineInstruction) -> bool:
    declaration = instruction.declaration
    symbol = instruction.symbol
    if instruction.is_framing or declaration.is_custom:
        return False
    for register in instruction.defs + instruction.uses:
        if register == RETURN_LINK:
            return False
    if instruction.writes(2) or (symbol is not None and "pcrel" in symbol.relocation):
        return False
    if declaration.mnemonic in _ALSO_MOVABLE or is_plain_access(instruction):
        return True
    return declaration.is_pure and declaration.mnemonic != "auipc"


def _is_near(call: MachineInstruction, function: MachineFunction) -> bool:
    """Is it likely to become a two-byte call?"""
    target = function.target
    callee = None if call.symbol is None else function.source.module.symbols.get(call.symbol.name)
    is_own = callee is not None and not callee.is_declaration
    return is_own and target.code_alignment == 2 and target.registers.width == 32


@final
class RunFinder:
    """Made before debug info adds its labels, which must not break a run."""

    def __init__(self, function: MachineFunction, machine: Machine) -> None:
        self._function = function
        self._chosen: set[MachineInstruction] = set()
        self._originals: list[list[MachineInstruction]] = []
        ruler = ruler_for(machine)
        runs = self.runs = Runs()
        runs.link = _link_of(function, machine)
        for block in function.blocks:
            self._choose(block.instructions if runs.link else [])
            follows = False
            for each in block.instructions:
                size = 0 if each.is_marker else ruler.size(each)
                if each.mnemonic == "call" and size == 4 and _is_near(each, function):
                    size = 2
                if each in self._chosen:
                    runs.sizes.append(size)
                    runs.addresses.append(runs.size)
                    runs.follows.append(follows)
                follows = each in self._chosen and each.mnemonic != "call"
                runs.size += size

    def _choose(self, instructions: list[MachineInstruction]) -> None:
        link = self.runs.link
        is_busy = False  # The link holds something that is yet to be read.
        for each in instructions[::-1]:
            if not is_busy and _is_movable(each):
                self._chosen.add(each)
            is_busy = each.reads(link) or (is_busy and not each.writes(link))

    def mark(self) -> None:
        """Has a line printed before each chosen instruction."""
        for block in self._function.blocks:
            self._originals.append(block.instructions)
            marked: list[MachineInstruction] = []
            for each in block.instructions:
                marked += [directive(_MARK), each] if each in self._chosen else [each]
            block.instructions = marked

    def unmarked(self, text: str) -> str:
        for block, instructions in zip(self._function.blocks, self._originals):
            block.instructions = instructions
        kept: list[str] = []
        for line in text.split("\n"):
            if line[1:] == _MARK:
                self.runs.lines.append(len(kept))
            else:
                kept.append(line)
        return "\n".join(kept)
