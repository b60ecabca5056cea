"""RISC-V's extensions: their versions, which imply which, the profiles, and ISA strings.

A list of extensions is a list of lower-case names with the base, `i` or `e`, first.
"""

from typing import Final

from imugi.support.errors import InputError
from imugi.support.names import did_you_mean

# Older clangs list these parts as off, since the whole did not yet imply them.
_LATER_IMPLIED: Final = {
    "+a": ["-zaamo", "-zalrsc"],
    "+c": ["-zca"],
    "+m": ["-zmmul"],
    "+f": ["-zicsr"],
}
_BY_VERSION: Final = {
    "2p2": "f d q xwchc",
    "2p1": "i a",
    "2p0": "e m c zicntr zicsr zifencei zihintpause zihpm",
    "1p0": (
        "b v h zic64b zicbom zicbop zicboz ziccamoa ziccamoc ziccif zicclsm ziccrse zicfilp "
        "zicfiss zicond zihintntl zilsd zimop zmmul za128rs za64rs zaamo zabha zacas zalasr "
        "zalrsc zama16b zawrs zfa zfbfmin zfh zfhmin zfinx zdinx zca zcb zcd zce zcf zclsd zcmop "
        "zcmp zcmt zba zbb zbc zbkb zbkc zbkx zbs zk zkn zknd zkne zknh zkr zks zksed zksh zkt "
        "ztso zvbb zvbc zve32f zve32x zve64d zve64f zve64x zvfbfmin zvfbfwma zvfh zvfhmin zvkb "
        "zvkg zvkn zvknc zvkned zvkng zvknha zvknhb zvks zvksc zvksed zvksg zvksh zvkt zvl32b "
        "zvl64b zvl128b zvl256b zvl512b zvl1024b zvl2048b zvl4096b zvl8192b zvl16384b zvl32768b "
        "zvl65536b zhinx zhinxmin sdext sdtrig sha shcounterenw shgatpa shlcofideleg shtvala "
        "shvsatpa shvstvala shvstvecd smaia smcdeleg smcntrpmf smcsrind smctr smdbltrp smepmp "
        "smmpm smnpm smrnmi smstateen ssaia ssccfg ssccptr sscofpmf sscounterenw sscsrind ssctr "
        "ssdbltrp ssnpm sspm ssqosid ssstateen ssstrict sstc sstvala sstvecd ssu64xl supm svade "
        "svadu svbare svinval svnapot svpbmt svvptc xcvalu xcvbi xcvbitmanip xcvelw xcvmac xcvmem "
        "xcvsimd xmipscbop xmipscmov xmipsexectl xmipslsp xsfcease xsfvcp xsfvfnrclipxfqf "
        "xsfvfwmaccqqq xsfvqmaccdod xsfvqmaccqoq xsifivecdiscarddlone xsifivecflushdlone xsmtvdot "
        "xtheadba xtheadbb xtheadbs xtheadcmo xtheadcondmov xtheadfmemidx xtheadmac xtheadmemidx "
        "xtheadmempair xtheadsync xtheadvdot xventanacondops"
    ),
    "5p0": (
        "xandesbfhcvt xandesperf xandesvbfhcvt xandesvdot xandesvpackfph xandesvsinth "
        "xandesvsintload"
    ),
    "0p0": "zvqdotq",
    "0p1": "xqciio zibi zvfbfa xrivosvisni xrivosvizip xsfmclic xsfsclic",
    "0p2": (
        "xqcibi xqcicm xqcics xqcilb xqcili xqcilia xqcisim xqcisls xsfvfexpa xsfvfexpa64e "
        "zvfofp8min"
    ),
    "0p3": "xqccmp xqciac xqcicli xqcilo xqcisync svukte",
    "0p4": "xqcicsr",
    "0p5": "xsfvfbfexp16e xsfvfexp16e xsfvfexp32e",
    "0p6": (
        "xqcilsm xsfmm128t xsfmm16t xsfmm32a16f xsfmm32a32f xsfmm32a8f xsfmm32a8i xsfmm32t "
        "xsfmm64a64f xsfmm64t xsfmmbase smpmpmt"
    ),
    "0p7": "xqcia zvbc32e zvkgs",
    "0p8": "xqcibm",
    "0p10": "xqciint",
    "0p13": "xqci",
    "0p18": "p",
}
VERSIONS: Final = {name: each for each, names in _BY_VERSION.items() for name in names.split()}

# Each of these is the sum of its parts: it implies them, and together they imply it.
_SUMS: Final = {
    "a": "zaamo zalrsc",
    "b": "zba zbb zbs",
    "zce": "zca zcb zcmp zcmt",
    "zkn": "zbkb zbkc zbkx zknd zkne zknh",
    "zks": "zbkb zbkc zbkx zksed zksh",
    "zk": "zkn zkr zkt",
    "zvkn": "zvkb zvkned zvknhb zvkt",
    "zvknc": "zvbc zvkn",
    "zvkng": "zvkg zvkn",
    "zvks": "zvkb zvksed zvksh zvkt",
    "zvksc": "zvbc zvks",
    "zvksg": "zvkg zvks",
}
# An extension, and those that need it.
_NEEDED_BY: Final = {
    "zicsr": "f zicntr zihpm zfinx zcmt zve32x smdbltrp ssdbltrp zicfilp zicfiss",
    "zmmul": "m",
    "zaamo": "zabha zacas",
    "f": "d zfa zfbfmin zfhmin zcf zve32f xandesbfhcvt xandesvpackfph",
    "d": "q zcd zve64d",
    "zfhmin": "zfh zvfh",
    "zfbfmin": "zvfbfwma zvfbfa",
    "zfinx": "zdinx zhinxmin",
    "zhinxmin": "zhinx",
    "zca": (
        "c zcb zcd zcf zclsd zcmop zcmp zcmt xqccmp xqciac xqcibi xqcibm xqcicm xqciint xqcilb "
        "xqcili xqcilia xqcilo xqcisim xqcisync xwchc"
    ),
    "zilsd": "zclsd",
    "zimop": "zicfiss",
    "sscsrind": "smctr ssctr",
    "v": "xtheadvdot",
    "zve32x": (
        "zve32f zve64x zvkb zvkg zvkned zvknha zvksed zvksh zvbc32e zvqdotq xandesvdot "
        "xandesvsinth xandesvsintload xsfmmbase xsfvcp xsfvqmaccdod xsfvqmaccqoq"
    ),
    "zve32f": (
        "zve64f zvfbfmin zvfhmin zvfbfa zvfofp8min xandesvbfhcvt xsfmm32a16f xsfmm32a32f "
        "xsfmm32a8f xsfvfexp32e xsfvfexpa xsfvfnrclipxfqf xsmtvdot"
    ),
    "zve64x": "zve64f zvbc zvknhb",
    "zve64f": "zve64d",
    "zve64d": "v xsfmm64a64f xsfvfexpa64e",
    "zvfhmin": "zvfh",
    "zvfh": "xsfvfexp16e",
    "zvfbfmin": "zvfbfwma xsfvfwmaccqqq",
    "zvkb": "zvbb",
    "zvkg": "zvkgs",
    "zvl32b": "zvl64b zve32x",
    "zvl64b": "zvl128b zve64x xsfmm16t",
    "zvl128b": "zvl256b v xsfmm32t xsfvfwmaccqqq xsfvqmaccdod",
    "zvl256b": "zvl512b xsfmm64t xsfvqmaccqoq",
    "zvl512b": "zvl1024b xsfmm128t",
    **{f"zvl{1 << bits}b": f"zvl{2 << bits}b" for bits in range(10, 16)},
    "xsfmmbase": (
        "xsfmm128t xsfmm16t xsfmm32a16f xsfmm32a32f xsfmm32a8f xsfmm32a8i xsfmm32t xsfmm64a64f "
        "xsfmm64t"
    ),
    "xsfvfexpa": "xsfvfexpa64e",
}

_RVA20: Final = "i m a f d c ziccamoa ziccif zicclsm ziccrse zicntr"
_RVB22: Final = f"{_RVA20} b zic64b zicbom zicbop zicboz zihintpause zihpm za64rs zkt"
_RVB23: Final = f"{_RVB22} zicond zihintntl zimop zawrs zfa zcb zcmop"
_RVA23: Final = f"{_RVB23} v zfhmin zvbb zvfhmin zvkt supm"
_S20: Final = "zifencei ssccptr sstvala sstvecd svade svbare"
_S22: Final = f"{_S20} sscounterenw svinval svpbmt"
_S23: Final = f"{_S22} sscofpmf sstc ssu64xl svnapot"
PROFILES: Final = {
    "rvi20u32": "i",
    "rvi20u64": "i",
    "rva20u64": f"{_RVA20} za128rs",
    "rva20s64": f"{_RVA20} za128rs {_S20}",
    "rva22u64": f"{_RVB22} zfhmin",
    "rva22s64": f"{_RVB22} zfhmin {_S22}",
    "rva23u64": _RVA23,
    "rva23s64": f"{_RVA23} {_S23} sha ssnpm",
    "rvb23u64": _RVB23,
    "rvb23s64": f"{_RVB23} {_S23}",
    "rvm23u32": "i m b zce zcmop zicbop zicond zihintntl zihintpause zimop",
}
_SHORTHANDS: Final = {**PROFILES, "g": "i m a f d zicsr zifencei"}


def _implications() -> dict[str, list[str]]:
    implied = {name: parts.split() for name, parts in _SUMS.items()}
    implied["sha"] = "h shcounterenw shgatpa shtvala shvsatpa shvstvala shvstvecd ssstateen".split()
    implied["xqci"] = [each for each in VERSIONS if each.startswith("xqci") and each != "xqci"]
    for needed, names in _NEEDED_BY.items():
        for name in names.split():
            implied.setdefault(name, []).append(needed)
    return implied


IMPLIES: Final = _implications()
_EXCLUSIVE: Final = [("f", "zfinx"), ("zcd", "zcmp"), ("zcd", "zcmt"), ("zcf", "zclsd")]
_ONLY_RV32: Final = ("zcf", "zilsd", "zclsd", "xwchc", "xqci")
_LETTERS: Final = "iemafdqlcbkjtpvnh"
_DIGITS: Final = "0123456789"


def feature_name(feature: str) -> str:
    """`zicfilp` for `+experimental-zicfilp`."""
    return feature.lstrip("+-").removeprefix("experimental-")


def _enable(enabled: dict[str, None], name: str) -> None:
    pending = _SHORTHANDS.get(name, name).split()
    for each in pending:
        if each not in enabled:
            enabled[each] = None
            pending += IMPLIES.get(each, [])


def _disable(enabled: dict[str, None], name: str) -> None:
    if name in enabled:
        del enabled[name]
        for each in list(enabled):
            if name in IMPLIES.get(each, []):
                _disable(enabled, each)


def feature_words(features: str) -> list[str]:
    """The features in a function's `target-features`."""
    words = [each for each in features.split(",") if each]
    for whole, parts in _LATER_IMPLIED.items():
        if whole in words and all([each in words for each in parts]):
            words = [each for each in words if each not in parts]
    return words


def apply_features(features: list[str]) -> list[str]:
    """What is left on by features such as "+d", "m", "-c" and "+rva22u64", the base first.

    Features that are not extensions, such as `relax`, pass through.
    """
    enabled: dict[str, None] = {}
    for feature in features:
        name = feature_name(feature)
        if not feature.startswith("-"):
            _enable(enabled, name)
        elif name in enabled:
            # Whoever takes one of these away means its instructions, which its parts would keep.
            is_whole = name in ("a", "c") or (name == "m" and "+zmmul" not in features)
            for each in IMPLIES[name] if is_whole else [name]:
                _disable(enabled, each)
    base = "e" if "e" in enabled else "i"
    return [base, *[each for each in enabled if each != "i" and each != "e"]]


def _rank(extension: str) -> tuple[int, int, str]:
    if len(extension) == 1:
        return 0, _LETTERS.find(extension), extension
    kind = "zsx".find(extension[:1]) + 1
    return kind, _LETTERS.find(extension[1:2]) if kind == 1 else 0, extension


def canonical_extensions(width: int, features: list[str]) -> list[str]:
    """The extensions among the features, with all that they imply, in the standard order."""
    enabled = dict.fromkeys([each for each in apply_features(features) if each in VERSIONS])
    # C is Zca, and the compressed loads and stores of whichever floats there are.
    floats = ["zcf"] if "f" in enabled and width == 32 else []
    if "zce" in enabled:
        enabled |= dict.fromkeys(floats)
    floats += ["zcd"] if "d" in enabled else []
    if "c" in enabled:
        enabled |= dict.fromkeys(floats)
    elif all(each in enabled for each in ["zca", *floats]):
        enabled["c"] = None
    for name, parts in _SUMS.items():
        needed = parts.split() + (floats if name == "zce" else [])
        if all(each in enabled for each in needed):
            enabled[name] = None
    return sorted(enabled, key=_rank)


def check_extensions(width: int, extensions: list[str]) -> None:
    """Refuses a canonical list that no processor can have."""
    for one, other in _EXCLUSIVE:
        if one in extensions and other in extensions:
            hint = ", which C and D together imply" if one == "zcd" else ""
            raise InputError(f"extension '{other}' cannot go with '{one}'{hint}")
    for name in extensions:
        if width == 64 and name.startswith(_ONLY_RV32):
            raise InputError(f"extension '{name}' is only for RV32")


def arch_string(width: int, features: list[str]) -> str:
    """As an object's attributes have it: rv64i2p1_m2p0_zmmul1p0."""
    names = canonical_extensions(width, features)
    return f"rv{width}" + "_".join([each + VERSIONS[each] for each in names])


def without_version(word: str) -> str:
    """`zba` for `zba1p0` and `zba1`."""
    name = word.rstrip(_DIGITS)
    if name != word and name.endswith("p") and name[-2:-1].isdigit():
        return name[:-1].rstrip(_DIGITS)
    return name


def isa_words(isa: str) -> list[str]:
    """The names in a string such as rv64i2p1_m2p0_zba1p0, rv64gc or rva22u64_v, unchecked."""
    head, _, rest = isa.partition("_")
    words = PROFILES[head].split() if head in PROFILES else []
    for part in (rest if words else isa[4:]).split("_"):
        at = 0
        while at < len(part) and part[at] not in "zsx":
            is_point = part[at] == "p" and part[at - 1 : at].isdigit() and part[at + 1 :] != ""
            if part[at] not in _DIGITS and not (is_point and part[at + 1] in _DIGITS):
                words.append(part[at])
            at += 1
        if at < len(part):
            words.append(without_version(part[at:]))
    return words


def check_extension_name(name: str) -> None:
    if name not in VERSIONS and name != "g":
        raise InputError(f"unknown extension '{name}'{did_you_mean(name, list(VERSIONS))}")


def parse_isa(isa: str) -> tuple[int, list[str]]:
    """The register width and the canonical extensions of an ISA string or a profile."""
    head = isa.partition("_")[0]
    if head not in PROFILES and not (isa[:4] in ("rv32", "rv64") and isa[4:5] in ("i", "e", "g")):
        hint = did_you_mean(head, list(PROFILES))
        raise InputError(f"'{isa}' is neither an ISA string, such as rv64gc, nor a profile{hint}")
    width = int(head[-2:] if head in PROFILES else isa[2:4])
    words = isa_words(isa)
    for word in words:
        check_extension_name(word)
    extensions = canonical_extensions(width, words)
    check_extensions(width, extensions)
    return width, extensions
