"""Which extensions and which ABI the options and the module ask for."""

from typing import Final

from imugi.machine.target import TargetOptions
from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

# Those that go into the ISA string, in its order. Old assemblers reject any that they do not know,
# so others are left out: nothing here uses them.
KNOWN: Final = (
    "i e m a f d c v zicbom zicbop zicboz zicsr zifencei zihintpause zmmul zfh zfhmin "
    "zba zbb zbc zbkb zbkc zbkx zbs zknd zkne zknh zksed zksh"
).split()
_IMPLIED: Final = {
    "g": "m a f d zicsr zifencei",
    "b": "zba zbb zbs",
    "v": "d f zicsr",
    "d": "f zicsr",
    "f": "zicsr",
    "zfh": "f zicsr",
    "zfhmin": "f zicsr",
}
_CPUS: Final = {
    "": "generic generic-rv32 generic-rv64 rocket rocket-rv32 rocket-rv64 sifive-7-series",
    "m c": "sifive-e20 syntacore-scr1-max syntacore-scr3-rv32",
    "m a c": "sifive-e21 sifive-e31 sifive-s21 sifive-s51 syntacore-scr3-rv64",
    "m a f c": "sifive-e24 sifive-e34 sifive-e76",
    "m a c b": "rp2350-hazard3",
    "g c": "sifive-s54 sifive-s76 sifive-u54 sifive-u74 andes-ax45 andes-nx45",
    "g c b": "sifive-p450 sifive-p470 sifive-p670 spacemit-x60 veyron-v1 xiangshan-nanhu",
}
CPUS: Final = {name: extensions for extensions, names in _CPUS.items() for name in names.split()}
_FLOAT_WIDTHS: Final = {"": 0, "e": 0, "f": 32, "d": 64}


def _isa_words(isa: str) -> list[str]:
    """The extensions of a string such as rv64i2p1_m2p0_zba1p0, or rv64gc."""
    words: list[str] = []
    for part in isa[4:].split("_"):
        head, letter, minor = part.rpartition("p")
        if letter and minor.isdigit() and head[-1:].isdigit():
            part = head.rstrip("0123456789")
        words += [part] if part.startswith(("z", "s", "x")) else list(part)
    return words


def enabled_features(options: TargetOptions) -> list[str]:
    isa = options.isa
    architecture = options.triple.partition("-")[0]
    if not isa and architecture.startswith("riscv"):
        isa = "rv" + architecture[5:]
    asked = [f"+{each}" for each in CPUS.get(options.cpu, "").split() + _isa_words(isa)]
    enabled: dict[str, None] = {}
    for feature in asked + options.features:
        name = feature.lstrip("+-")
        if not feature.startswith("-"):
            enabled |= dict.fromkeys([name, *_IMPLIED.get(name, "").split()])
        elif name in enabled:
            enabled = {
                each: None
                for each in enabled
                if name != each and name not in _IMPLIED.get(each, "").split()
            }
    enabled.pop("i", None)
    return list(enabled) if "e" in enabled else ["i", *enabled]


def choose_abi(options: TargetOptions, width: int, features: list[str]) -> tuple[str, int]:
    """Its name, and the width of the floats that it passes in float registers."""
    base = "lp64" if width == 64 else "ilp32"
    abi = options.abi or base + next((each for each in "edf" if each in features), "")
    names = [base + each for each in _FLOAT_WIDTHS]
    if abi not in names:
        raise InputError(f"'{abi}' is no ABI of RV{width}{did_you_mean(abi, names)}")
    suffix = abi[len(base) :]
    if suffix in ("f", "d") and suffix not in features:
        raise InputError(f"ABI '{abi}' needs the {suffix.upper()} extension: add -mattr=+{suffix}")
    if "e" in features and suffix != "e":
        raise InputError(f"RV{width}E needs the ABI '{base}e', not '{abi}'")
    return abi, _FLOAT_WIDTHS[suffix]


def isa_string(width: int, extensions: list[str]) -> str:
    return f"rv{width}" + "".join([each if len(each) == 1 else f"_{each}" for each in extensions])
