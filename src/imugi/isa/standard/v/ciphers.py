"""Vector cryptography. Apart from Zvbc, it works on groups of four or eight elements.

Such a meaning names one step of a cipher, which the simulator has in `runtime/vector_ciphers.c`.
"""

from imugi.isa.standard.v.families import OPM, VectorFamilies, operand
from imugi.isa.standard.v.model import (
    UNMASKED,
    MaskUse,
    OperandLayout,
    VectorInstruction,
    VectorWalk,
)

_FIXED = UNMASKED | 2 << 12 | 0x77
# The extension, the name, the field of vs1, the forms and the step. With `vs`, one key serves all.
_ROUNDS = [
    ("zvkned", "vaesdm", 0x00, "vv vs", "aes_decrypt_middle"),
    ("zvkned", "vaesdf", 0x01, "vv vs", "aes_decrypt_final"),
    ("zvkned", "vaesem", 0x02, "vv vs", "aes_encrypt_middle"),
    ("zvkned", "vaesef", 0x03, "vv vs", "aes_encrypt_final"),
    ("zvkned", "vaesz", 0x07, "vs", "aes_add_key"),
    ("zvksed", "vsm4r", 0x10, "vv vs", "sm4_rounds"),
    ("zvkg", "vgmul", 0x11, "vv", "ghash_multiply"),
]
_OTHERS = [
    ("zvksh", "vsm3me.vv", 0x20, "sm3_schedule(vs2, vs1)"),
    ("zvksed", "vsm4k.vi", 0x21, "sm4_keys(vs2, vs1)"),
    ("zvkned", "vaeskf1.vi", 0x22, "aes128_key(vs2, vs1)"),
    ("zvkned", "vaeskf2.vi", 0x2A, "aes256_key(vd, vs2, vs1)"),
    ("zvksh", "vsm3c.vi", 0x2B, "sm3_rounds(vd, vs2, vs1)"),
    ("zvkg", "vghsh.vv", 0x2C, "ghash_add(vd, vs2, vs1)"),
    ("zvknha", "vsha2ms.vv", 0x2D, "sha2_schedule(vd, vs2, vs1)"),
    ("zvknha", "vsha2ch.vv", 0x2E, "sha2_high_rounds(vd, vs2, vs1)"),
    ("zvknha", "vsha2cl.vv", 0x2F, "sha2_low_rounds(vd, vs2, vs1)"),
]


def declare(table: list[VectorInstruction]) -> None:
    opm = VectorFamilies(table, OPM, "zvbc")
    for code, name in enumerate(("clmul", "clmulh"), 0x0C):
        opm.binary(f"v{name}", code, "vv vx", "iii", f"{name}(vs2, vs1)", widths=(64,))
    for extension, name, vs1, forms, step in _ROUNDS:
        for form in forms.split():
            bits = (0x28 if form == "vv" else 0x29) << 26 | vs1 << 15
            table.append(_on_groups(extension, f"{name}.{form}", bits, f"{step}(vd, vs2)"))
    table += [_on_groups(each, name, code << 26, does) for each, name, code, does in _OTHERS]


def _on_groups(extension: str, mnemonic: str, bits: int, does: str) -> VectorInstruction:
    has_one_key = mnemonic.endswith(".vs")
    layout = OperandLayout.FIRST if has_one_key else None
    operands = [operand("vd", "i"), operand("vs2", "i", layout)]
    if "vs1" in does:
        operands.append(operand("uimm" if mnemonic.endswith(".vi") else "vs1", "i"))
    walk = VectorWalk.ELEMENT_GROUPS
    made = VectorInstruction(
        mnemonic, bits | _FIXED, operands, walk, extension, does, MaskUse.NEVER
    )
    made.widths = (32, 64) if extension == "zvknha" else (32,)
    made.element_group = 8 if extension == "zvksh" else 4
    made.is_apart = has_one_key or extension in ("zvknha", "zvksh")
    made.may_share = "vs1" if extension == "zvksh" else ""
    return made
