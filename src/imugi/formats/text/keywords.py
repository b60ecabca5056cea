"""Keywords that the parser and the printer share."""

from typing import Final

from imugi.ir.opcodes import Flag

# In the order in which they are printed. One that covers several bits comes before them.
FLAGS: Final = {
    "fast": Flag.FAST,
    "reassoc": Flag.REASSOC,
    "nnan": Flag.NNAN,
    "ninf": Flag.NINF,
    "nsz": Flag.NSZ,
    "arcp": Flag.ARCP,
    "contract": Flag.CONTRACT,
    "afn": Flag.AFN,
    "inbounds": Flag.INBOUNDS | Flag.NUSW,
    "nusw": Flag.NUSW,
    "nuw": Flag.NUW,
    "nsw": Flag.NSW,
    "exact": Flag.EXACT,
    "disjoint": Flag.DISJOINT,
    "nneg": Flag.NNEG,
    "samesign": Flag.SAMESIGN,
    "weak": Flag.WEAK,
    "volatile": Flag.VOLATILE,
    "inalloca": Flag.INALLOCA,
    "swifterror": Flag.SWIFTERROR,
}
TAIL_MARKERS: Final = {"tail": Flag.TAIL, "musttail": Flag.MUSTTAIL, "notail": Flag.NOTAIL}
