"""The `.option` and `.attribute` directives, and the `.riscv.attributes` section."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.assembler.encoder import Encoder
from imugi.assembler.expressions import parse_bounded
from imugi.assembler.sections import Section, SectionType
from imugi.assembler.unit import Unit
from imugi.assembler.words import counted_operands, parse_string, split_operands
from imugi.isa.extensions import apply_features, arch_string, isa_words
from imugi.isa.instructions import InstructionSet
from imugi.support.errors import InputError
from imugi.support.leb128 import unsigned_leb
from imugi.support.names import from_bytes, to_bytes

Instructions = Callable[[list[str]], InstructionSet]

_ARCH: Final = 5
_TAGS: Final = {
    **{"stack_align": 4, "arch": _ARCH, "unaligned_access": 6, "priv_spec": 8},
    **{"priv_spec_minor": 10, "priv_spec_revision": 12, "atomic_abi": 14},
}


def _full_isa(width: int, extensions: list[str]) -> bytes:
    """Linkers want each extension in its place, and with its version."""
    return to_bytes(arch_string(width, extensions))


@final
class Options:
    def __init__(
        self,
        unit: Unit,
        instructions: Instructions,
        extensions: list[str],
        relax: bool,
        is_pic: bool,
    ) -> None:
        self.unit = unit
        self.instructions = instructions
        self.attributes = {_ARCH: _full_isa(unit.width, extensions) + b"\0"}
        self._encoders: dict[str, Encoder] = {}
        self._stack: list[tuple[list[str], bool, bool]] = []
        self.encoder = self._encoder(extensions, relax, is_pic)

    def _encoder(self, extensions: list[str], relax: bool, is_pic: bool) -> Encoder:
        key = " ".join(sorted(extensions))
        if key not in self._encoders:
            self._encoders[key] = Encoder(self.unit, self.instructions(extensions), extensions)
        encoder = self._encoders[key]
        encoder.relaxes = relax
        encoder.is_pic = is_pic
        self.unit.has_compressed = self.unit.has_compressed or encoder.compresses
        return encoder

    def _extensions_of(self, isa: str) -> list[str]:
        if not isa.startswith(f"rv{self.unit.width}") or isa[4:5] not in ("i", "e", "g"):
            raise InputError(f"'{isa}' is no ISA string for RV{self.unit.width}")
        return apply_features(isa_words(isa))

    def option(self, rest: str) -> None:
        name, *words = split_operands(rest) or [""]
        extensions = self.encoder.extensions
        relax = self.encoder.relaxes
        is_pic = self.encoder.is_pic
        if name == "push":
            self._stack.append((extensions, relax, is_pic))
        elif name == "pop":
            if not self._stack:
                raise InputError("no '.option push' comes before this")
            extensions, relax, is_pic = self._stack.pop()
        elif name == "relax" or name == "norelax":
            relax = name == "relax"
        elif name == "pic" or name == "nopic":
            is_pic = name == "pic"
        elif name in ("rvc", "norvc", "arch"):
            for word in {"rvc": ["+c"], "norvc": ["-c", "-zca"]}.get(name, words):
                is_change = word.startswith(("+", "-"))
                extensions = (
                    apply_features([*extensions, word]) if is_change else self._extensions_of(word)
                )
        elif name not in ("csr-check", "no-csr-check"):
            raise InputError(f"unknown option '{name}'")
        self.encoder = self._encoder(extensions, relax, is_pic)

    def attribute(self, rest: str) -> None:
        name, text = counted_operands(rest, 2, 2)
        tag = _TAGS.get(name.removeprefix("Tag_RISCV_")) or parse_bounded(self.unit, name, 0xFFFF)
        if tag == _ARCH:
            extensions = self._extensions_of(from_bytes(parse_string(text)))
            self.encoder = self._encoder(extensions, self.encoder.relaxes, self.encoder.is_pic)
            self.attributes[tag] = _full_isa(self.unit.width, extensions) + b"\0"
        elif tag & 1:
            self.attributes[tag] = parse_string(text) + b"\0"
        else:
            self.attributes[tag] = unsigned_leb(parse_bounded(self.unit, text, 0xFFFFFFFF))

    def write(self) -> None:
        unit = self.unit
        body = b"".join(
            [unsigned_leb(tag) + self.attributes[tag] for tag in sorted(self.attributes)]
        )
        for_file = b"\x01" + (len(body) + 5).to_bytes(4, "little") + body
        unit.enter(Section(".riscv.attributes", SectionType.ATTRIBUTES, 0))
        unit.emit(b"A" + (len(for_file) + 10).to_bytes(4, "little") + b"riscv\0" + for_file)
