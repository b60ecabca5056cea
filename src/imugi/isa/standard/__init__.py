"""The standard instructions: a file for each extension, or for a few that belong together.

Each file has a function `declare(isa, xlen, enabled)` that adds those of the enabled extensions.
"""

from __future__ import annotations

from typing import Final

from imugi.cores.extensions import canonical_extensions
from imugi.isa.table import InstructionSet
from imugi.support.loading import load_module

# Each file, and the extensions that it declares instructions for. Selection uses the first ones.
_SELECTED: Final = {
    "i": "i e",
    "m": "zmmul m",
    "zba": "zba",
    "zbb": "zbb",
    "zbs": "zbs",
    "zbkb": "zbkb",
    "zicond": "zicond",
    "f": "f d",
    "zfh": "zfhmin zfh zfbfmin",
    "zfinx": "zfinx zdinx zhinxmin zhinx",
}
_REST: Final = {
    "c": "zca zcf zcd",
    "zcb": "zcb",
    "system": "i e zicsr zifencei zicbom zicboz",
    "hints": "i e zicbop zihintntl zihintpause",
    "privileged": "i e h svinval smrnmi smctr ssctr",
    "a": "zaamo zalrsc zabha zacas zalasr zawrs",
    "zbc": "zbc zbkc",
    "zbkx": "zbkb zbkx",
    "zcmp": "zcmp zcmt",
    "zfa": "zfa",
    "zilsd": "zilsd zclsd",
    "zicfi": "i e zicfilp zicfiss",  # Before those that it redefines.
    "zimop": "zimop zcmop",
    "zkn": "zknd zkne zknh",
    "zks": "zksed zksh",
}
# The extensions whose instructions are here.
DECLARED_EXTENSIONS: Final = [
    name for names in (_SELECTED | _REST).values() for name in names.split()
]


def _declared(
    isa: InstructionSet, files: dict[str, str], xlen: int, enabled: list[str]
) -> InstructionSet:
    for file, names in files.items():
        wanted = [each for each in names.split() if each in enabled]
        if wanted:
            isa.extension = wanted[0]
            load_module(f"imugi.isa.standard.{file}").declare(isa, xlen, enabled)
    isa.extension = ""
    return isa


def instruction_set(xlen: int, features: list[str]) -> InstructionSet:
    """A new set, of the base and the extensions that the features name or imply."""
    enabled = canonical_extensions(xlen, features)
    isa = _declared(InstructionSet(), _SELECTED, xlen, enabled)
    isa.list_rest = lambda: _declared(InstructionSet(is_lazy=True), _REST, xlen, enabled)
    return isa
