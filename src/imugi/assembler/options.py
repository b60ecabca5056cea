"""The `.option` and `.attribute` directives, and the `.riscv.attributes` section."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from imugi.assembler.encoder import Encoder
from imugi.assembler.expressions import parse_bounded
from imugi.assembler.sections import Section, SectionType
from imugi.assembler.unit import Unit
from imugi.assembler.words import counted_operands, parse_string, split_operands
from imugi.cores.extensions import (
    apply_features,
    arch_string,
    canonical_extensions,
    check_extension_name,
    check_extensions,
    parse_isa,
    without_version,
)
from imugi.isa.table import InstructionSet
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
        self.extensions = canonical_extensions(unit.width, extensions)  # Of the whole file.
        self.attributes = {_ARCH: _full_isa(unit.width, extensions) + b"\0"}
        self._encoders: dict[str, Encoder] = {}
        self._stack: list[tuple[Encoder, bool, bool]] = []
        self.encoder = self._encoder(self.extensions, relax, is_pic, False)

    def _encoder(self, extensions: list[str], relax: bool, is_pic: bool, is_exact: bool) -> Encoder:
        key = f"{extensions} {is_exact}"
        if key not in self._encoders:
            self._encoders[key] = Encoder(
                self.unit, self.instructions(extensions), extensions, is_exact
            )
        encoder = self._encoders[key]
        encoder.relaxes = relax
        encoder.is_pic = is_pic
        self.unit.has_compressed = self.unit.has_compressed or encoder.compresses
        self.unit.may_shrink = self.unit.may_shrink or relax
        return encoder

    def _extensions_of(self, isa: str) -> list[str]:
        width, extensions = parse_isa(isa)
        if width != self.unit.width:
            raise InputError(f"'{isa}' is no ISA string for RV{self.unit.width}")
        return extensions

    def _changed(self, extensions: list[str], word: str) -> list[str]:
        """`word` is `+zbb`, `-c`, or a whole ISA string."""
        if not word.startswith(("+", "-")):
            return self._extensions_of(word)
        name = without_version(word[1:].strip())
        check_extension_name(name)
        width = self.unit.width
        changed = canonical_extensions(width, apply_features([*extensions, word[0] + name]))
        check_extensions(width, changed)
        return changed

    def option(self, rest: str) -> None:
        name, *words = split_operands(rest) or [""]
        extensions = self.encoder.extensions
        relax = self.encoder.relaxes
        is_pic = self.encoder.is_pic
        is_exact = self.encoder.is_exact
        if name == "push":
            self._stack.append((self.encoder, relax, is_pic))
        elif name == "pop":
            if not self._stack:
                raise InputError("no '.option push' comes before this")
            encoder, relax, is_pic = self._stack.pop()
            extensions = encoder.extensions
            is_exact = encoder.is_exact
        elif name == "relax" or name == "norelax":
            relax = name == "relax"
        elif name == "pic" or name == "nopic":
            is_pic = name == "pic"
        elif name == "exact" or name == "noexact":
            is_exact = name == "exact"
            relax = not is_exact
        elif name in ("rvc", "norvc", "arch"):
            for word in {"rvc": [] if "zca" in extensions else ["+c"], "norvc": ["-zca"]}.get(
                name, words
            ):
                extensions = self._changed(extensions, word)
        elif name not in ("csr-check", "no-csr-check"):
            raise InputError(f"unknown option '{name}'")
        self.encoder = self._encoder(extensions, relax, is_pic, is_exact)

    def attribute(self, rest: str) -> None:
        name, text = counted_operands(rest, 2, 2)
        tag = _TAGS.get(name.removeprefix("Tag_RISCV_")) or parse_bounded(self.unit, name, 0xFFFF)
        if tag == _ARCH:
            old = self.encoder
            self.extensions = self._extensions_of(from_bytes(parse_string(text)))
            self.encoder = self._encoder(self.extensions, old.relaxes, old.is_pic, old.is_exact)
            self.attributes[tag] = _full_isa(self.unit.width, self.extensions) + b"\0"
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
