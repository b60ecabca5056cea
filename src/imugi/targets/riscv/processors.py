"""The processors that `-mcpu` names, and the extensions of each."""

from typing import Final

_BY_NAMES: Final = {
    "generic generic-ooo generic-rv32 generic-rv64 rocket sifive-7-series andes-45-series": "",
    "andes-a25 andes-a45 andes-ax25 andes-ax45 andes-n45 andes-nx45": "g c xandesperf",
    "andes-ax45mpv": "g c v xandesperf",
    "mips-p8700": "g c zba zbb xmipscbop xmipscmov xmipsexectl xmipslsp",
    "rocket-rv32 rocket-rv64": "zicsr zifencei",
    "rp2350-hazard3": "m a c b zicsr zifencei zcb zcmp zbkb",
    "sifive-e20 syntacore-scr1-max syntacore-scr3-rv32": "m c zicsr zifencei",
    "sifive-e21 sifive-e31 sifive-s21 sifive-s51 syntacore-scr3-rv64": "m a c zicsr zifencei",
    "sifive-e24 sifive-e34 sifive-e76": "m a f c zifencei",
    "sifive-p450": (
        "g c b zic64b zicbom zicbop zicboz ziccamoa ziccif zicclsm ziccrse zihintntl "
        "zihintpause zihpm za64rs zfhmin zkt"
    ),
    "sifive-p470": (
        "g c b v zic64b zicbom zicbop zicboz ziccamoa ziccif zicclsm ziccrse zihintntl "
        "zihintpause zihpm za64rs zfhmin zkt zvbb zvknc zvkng zvksc zvksg xsifivecdiscarddlone "
        "xsifivecflushdlone"
    ),
    "sifive-p550": "g c zba zbb",
    "sifive-p670": (
        "g c b v zic64b zicbom zicbop zicboz ziccamoa ziccif zicclsm ziccrse zihintntl "
        "zihintpause zihpm za64rs zfhmin zkt zvbb zvknc zvkng zvksc zvksg"
    ),
    "sifive-p870": "rva23u64 zifencei zama16b zfh zkr zvfbfwma zvfh zvknc zvkng zvksc zvksg",
    "sifive-s54 sifive-u54 sifive-u74": "g c",
    "syntacore-scr4-rv64 syntacore-scr5-rv32 syntacore-scr5-rv64": "g c",
    "sifive-s76": "g c zihintpause",
    "sifive-x280": "g c v zfh zba zbb zvfh zvl512b",
    "spacemit-x60": (
        "rva22s64 v zicond zfh zbc zbkc zvfh zvkt zvl256b sscofpmf sstc svnapot xsmtvdot"
    ),
    "syntacore-scr1-base": "c zicsr zifencei",
    "syntacore-scr4-rv32": "m d c zifencei",
    "syntacore-scr7": "g c b v zbc zkn",
    "tt-ascalon-d8": "rva23s64 zfh zvfbfwma zvfh zvknc zvkng zvl256b smaia ssaia ssstrict",
    "veyron-v1": "g c b zicbom zicbop zicboz zicntr zihintpause zihpm zbc xventanacondops",
    "xiangshan-kunminghu": (
        "rva23s64 zacas zfh zbc zkn zks zvfh smaia smcsrind smdbltrp smmpm smnpm smrnmi "
        "smstateen ssaia sscsrind ssdbltrp sspm ssstrict"
    ),
    "xiangshan-nanhu": "g c b zicbom zicboz zbc zkn zks svinval",
}
CPUS: Final = {name: each for names, each in _BY_NAMES.items() for name in names.split()}
