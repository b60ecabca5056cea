"""The intrinsics `llvm.riscv.*` behind `<riscv_vector.h>`. Only a module that has one loads this.

A signature is written as in `table.py`, and also says what each parameter is for:

| Role       | Is                                                                          |
|------------|-----------------------------------------------------------------------------|
| `old`      | What the result holds where it is not written. Some instructions add to it  |
| `mask`     | The bits of v0                                                              |
| `rounding` | A value for `vxrm` or `frm`                                                 |
| `length`   | How many elements are wanted                                                |
| `policy`   | Bit 0 frees the tail from `old`, and bit 1 the elements that are masked off |
| `width`    | The logarithm of SEW, which the type of a tuple does not tell               |

Any other is a source. A role has its usual type, unless another follows `=`. A `word` is an
integer as wide as a register. A row with brackets is two intrinsics: `vadd` lacks what is in them,
and `vadd.mask` has it. `#` in a name stands for 2 to 8 fields.
"""

from __future__ import annotations

from typing import Final

_PLAIN: Final = "[mask] length [policy]"
_ROUNDED: Final = "[mask] rounding length [policy]"
_ADDRESS: Final = "Ptr+nocapture"
_LOADED: Final = "[mask=Vector] length [policy] width"
_STORED: Final = "[mask=Vector] length width"

# fmt: off
_ARITHMETIC: Final = [
    ("vadd vand vandn vclmul vclmulh vdiv vdivu vfmax vfmin vfsgnj vfsgnjn vfsgnjx vfslide1down "
     "vfslide1up vmax vmaxu vmin vminu vmul vmulh vmulhsu vmulhu vor vrem vremu vrol vror vrsub "
     "vsadd vsaddu vslide1down vslide1up vsll vsra vsrl vssub vssubu vsub vwadd.w vwaddu.w vwsub.w "
     "vwsubu.w vxor",
     f"Vector old 0 Any {_PLAIN}"),
    ("vaadd vaaddu vasub vasubu vfadd vfdiv vfmul vfrdiv vfrsub vfsub vfwadd.w vfwsub.w vsmul "
     "vssra vssrl",
     f"Vector old 0 Any {_ROUNDED}"),
    ("vnsra vnsrl vwadd vwaddu vwmul vwmulsu vwmulu vwsll vwsub vwsubu",
     f"Vector old Vector Any {_PLAIN}"),
    ("vfwadd vfwmul vfwsub vnclip vnclipu", f"Vector old Vector Any {_ROUNDED}"),
    ("vadc vfmerge vmerge vsbc", "Vector old 0 Any mask length"),
    ("vmadc vmsbc", "0:i1 Vector Any length"),
    ("vmadc.carry.in vmsbc.borrow.in", "0:i1 Vector Any mask length"),
    ("vmfeq vmfge vmfgt vmfle vmflt vmfne vmseq vmsge vmsgeu vmsgt vmsgtu vmsle vmsleu vmslt "
     "vmsltu vmsne",
     "0:i1 [old=0:i1] Vector Any [mask] length"),
    ("vmacc vmadd vnmsac vnmsub", "Vector old Any 0 [mask] length policy"),
    ("vfmacc vfmadd vfmsac vfmsub vfnmacc vfnmadd vfnmsac vfnmsub",
     "Vector old Any 0 [mask] rounding length policy"),
    ("vwmacc vwmaccsu vwmaccu vwmaccus", "Vector old Any Vector [mask] length policy"),
    ("vqdot vqdotsu vqdotu vqdotus", "Vector old Vector Any [mask] length policy"),
    ("vfwmacc vfwmaccbf16 vfwmsac vfwnmacc vfwnmsac",
     "Vector old Any Vector [mask] rounding length policy"),
    ("vbrev vbrev8 vclz vcpopv vctz vfrsqrt7 vrev8", f"Vector old 0 {_PLAIN}"),
    ("vfrec7 vfsqrt", f"Vector old 0 {_ROUNDED}"),
    ("vfclass", f"0:int old=0:int Vector {_PLAIN}"),
    ("vsext vzext", "Vector old Vector [mask=1:i1] length [policy]"),
    ("vfcvt.rtz.x.f.v vfcvt.rtz.xu.f.v vfncvt.rod.f.f.w vfncvt.rtz.x.f.w vfncvt.rtz.xu.f.w "
     "vfwcvt.f.f.v vfwcvt.f.f.v.alt vfwcvt.f.x.v vfwcvt.f.xu.v vfwcvt.rtz.x.f.v vfwcvt.rtz.xu.f.v "
     "vfwcvtbf16.f.f.v",
     f"Vector old Vector {_PLAIN}"),
    ("vfcvt.f.x.v vfcvt.f.xu.v vfcvt.x.f.v vfcvt.xu.f.v vfncvt.f.f.q vfncvt.f.f.q.alt vfncvt.f.f.w "
     "vfncvt.f.f.w.alt vfncvt.f.x.w vfncvt.f.xu.w vfncvt.sat.f.f.q vfncvt.sat.f.f.q.alt "
     "vfncvt.sat.f.f.w vfncvt.sat.f.f.w.alt vfncvt.x.f.w vfncvt.xu.f.w vfncvtbf16.f.f.w "
     "vfwcvt.x.f.v vfwcvt.xu.f.v",
     f"Vector old Vector {_ROUNDED}"),
    ("vfredmax vfredmin vredand vredmax vredmaxu vredmin vredminu vredor vredsum vredxor vwredsum "
     "vwredsumu",
     "Vector old Vector 0 [mask=1:i1] length"),
    ("vfredosum vfredusum vfwredosum vfwredusum",
     "Vector old Vector 0 [mask=1:i1] rounding length"),
    # Masks.
    ("vmand vmandn vmnand vmnor vmor vmorn vmxnor vmxor", "Vector 0 0 length"),
    ("vmclr vmset", "Vector length"),
    ("vcpop vfirst", "1 Vector [mask=0] length"),
    ("vmsbf vmsif vmsof", "Vector [old] 0 [mask=0] length"),
    ("viota", f"Vector old 0:i1 {_PLAIN}"),
    ("vid", f"Vector old {_PLAIN}"),
    # Moves.
    ("vmv.v.v", "Vector old 0 length"),
    ("vfmv.s.f vfmv.v.f vmv.s.x vmv.v.x", "Vector old 0:lane length"),
    ("vfmv.f.s vmv.x.s", "0:lane Vector"),
    ("vslidedown vslideup", "Vector old 0 word [mask] length policy"),
    ("vrgather.vv", f"Vector old 0 0:int {_PLAIN}"),
    ("vrgather.vx", f"Vector old 0 word {_PLAIN}"),
    ("vrgatherei16.vv", f"Vector old 0 0:i16 {_PLAIN}"),
    ("vcompress", "Vector old 0 0:i1 length"),
    ("vsetvli", "Int 0 0+immarg 0+immarg"),
    ("vsetvlimax", "Int 0+immarg 0+immarg"),
    # Cryptography.
    ("vaesdf.vv vaesdm.vv vaesef.vv vaesem.vv vgmul.vv vsm4r.vv", "Vector old 0 length policy"),
    ("vaesdf.vs vaesdm.vs vaesef.vs vaesem.vs vaesz.vs vsm4r.vs",
     "Vector old Vector length policy"),
    ("vaeskf1 vsm4k", "Vector old 0 Int+immarg length"),
    ("vaeskf2 vsm3c", "Vector old 0 Int+immarg length policy"),
    ("vghsh vsha2ch vsha2cl vsha2ms", "Vector old 0 Vector length policy"),
    ("vsm3me", "Vector old 0 Vector length"),
]
_OTHERS: Final = [
    ("tuple.extract", "Vector Any i32+immarg", "pure"),
    ("tuple.insert", "Any 0 Vector i32+immarg", "pure"),
    ("vle", f"Vector old {_ADDRESS} {_PLAIN}", "tame arguments:read"),
    ("vleff", f"Vector,word old {_ADDRESS} {_PLAIN}", "tame"),
    ("vlse", f"Vector old {_ADDRESS} word {_PLAIN}", "tame read"),
    ("vloxei vluxei", f"Vector old {_ADDRESS} Vector {_PLAIN}", "tame read"),
    ("vlm", f"Vector {_ADDRESS} length", "tame arguments:read"),
    ("vse", f"void Vector {_ADDRESS} [mask] length", "tame arguments:write"),
    ("vsse", f"void Vector {_ADDRESS} word [mask] length", "tame write"),
    ("vsoxei vsuxei", f"void Vector {_ADDRESS} Vector [mask] length", "tame write"),
    ("vsm", f"void Vector {_ADDRESS} length", "tame arguments:write"),
    ("vlseg#", f"Any old {_ADDRESS} {_LOADED}", "tame arguments:read"),
    ("vlseg#ff", f"Any,word old {_ADDRESS} {_LOADED}", "tame"),
    ("vlsseg#", f"Any old {_ADDRESS} word {_LOADED}", "tame read"),
    ("vloxseg# vluxseg#", f"Any old {_ADDRESS} Vector {_LOADED}", "tame read"),
    ("vsseg#", f"void Any {_ADDRESS} {_STORED}", "tame arguments:write"),
    ("vssseg#", f"void Any {_ADDRESS} word {_STORED}", "tame write"),
    ("vsoxseg# vsuxseg#", f"void Any {_ADDRESS} Vector {_STORED}", "tame write"),
]
# fmt: on

_USUAL_TYPES: Final = {
    "old": "0",
    "mask": "0:i1",
    "rounding": "word+immarg",
    "length": "word",
    "policy": "word+immarg",
    "width": "word+immarg",
}
_ROWS: Final[dict[str, tuple[str, str]]] = {}


def riscv_vector_rows() -> dict[str, tuple[str, str]]:
    """By base name: the signature with its roles and brackets, and the attributes."""
    if not _ROWS:
        rows = [(names, signature, "tame none") for names, signature in _ARITHMETIC] + _OTHERS
        for names, signature, attributes in rows:
            for name in names.split():
                for fields in "2345678" if "#" in name else "1":
                    base = "riscv." + name.replace("#", fields)
                    _ROWS[base] = (signature, attributes)
                    if "[" in signature:
                        _ROWS[base + ".mask"] = (signature, attributes)
    return _ROWS


def _slots(base: str) -> list[str]:
    slots = riscv_vector_rows()[base][0].split()
    return [each.strip("[]") for each in slots if each[0] != "[" or base.endswith(".mask")]


def parameter_roles(base: str) -> list[str]:
    names = [each.partition("=")[0] for each in _slots(base)[1:]]
    return [each if each in _USUAL_TYPES else "source" for each in names]


def riscv_vector_signature(base: str) -> str:
    """As `table.py` would have it. The first word is overloaded, and the others are like it."""
    slots = [_USUAL_TYPES.get(each, each.rpartition("=")[2]) for each in _slots(base)]
    before, word, after = " ".join(slots).partition("word")
    number = len([each for each in before.replace(",", " ").split() if each[0].isupper()])
    return f"{before}Int{after.replace(word, str(number))}" if word else before
