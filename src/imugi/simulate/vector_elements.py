"""From a vector instruction's meaning to the C function that computes one element at one SEW."""

from __future__ import annotations

from imugi.isa.operations import MACROS, expand
from imugi.isa.signatures import FLOAT_LETTERS
from imugi.isa.standard import zkn, zks
from imugi.isa.standard.v.model import VectorInstruction
from imugi.rewrite.expression import NAME, NUMBER, Expression, parse_expression
from imugi.simulate.c_algebra import CAlgebra, CWord
from imugi.simulate.translate import FLOAT_FORMATS, FLOAT_TEMPLATES
from imugi.support.operations import OPERATIONS

PARAMETERS = "Hart *hart, Vectors *unit, int mode, u64 vs2, u64 vs1, u64 vd, u64 extra"
# As for scalars. {s} and {t} are the operands with their signs, and {to} is the result's width.
_TEMPLATES = FLOAT_TEMPLATES | {
    "uadd_halved": "rounded_shift(unit, (i128){0} + {1}, 1)",
    "sadd_halved": "rounded_shift(unit, {s} + {t}, 1)",
    "usub_halved": "rounded_shift(unit, (i128){0} - {1}, 1)",
    "ssub_halved": "rounded_shift(unit, {s} - {t}, 1)",
    "smul_fraction": "clipped(unit, rounded_shift(unit, {s} * {t}, {to} - 1), {to}, 1)",
    "lshr_rounded": "rounded_shift(unit, {0}, {1})",
    "ashr_rounded": "rounded_shift(unit, {s}, {1})",
    "uclip": "clipped(unit, {0}, {to}, 0)",
    "sclip": "clipped(unit, {s}, {to}, 1)",
    "clmul": "carryless_product({0}, {1})",
    "clmulh": "carryless_product({0}, {1}) >> {to}",
    "reciprocal7": "imugi_reciprocal(hart, {f}, mode, {0})",
    "reciprocal_root7": "imugi_reciprocal_root(hart, {f}, {0})",
}
_TO_ODD = "imugi_convert_to_odd(hart, {f}, {g}, {0})"
_MAKE_FLOATS = ("fpext", "fptrunc", "sitofp", "uitofp")


def element_body(instruction: VectorInstruction, sew: int) -> str:
    return _ElementTranslator(instruction, sew).body()


def cipher_tables() -> str:
    """Those that `vector_ciphers.c` reads. The scalar instructions have the same."""
    box, every = zkn.aes_box(), list(range(256))
    tables = {
        "u8 AES_BOX": box,
        "u8 AES_BACK": [box.index(each) for each in every],
        "u32 AES_MIX": zkn.mixed_bytes(every, zkn.MIXING),
        "u32 AES_UNMIX": zkn.mixed_bytes(every, zkn.UNMIXING),
        "u8 AES_ROUNDS": zkn.ROUND_CONSTANTS,
        "u8 SHA_AMOUNTS": [n for _, low, high in zkn.SHA_FUNCTIONS.values() for n in low + high],
        "u8 SM4_BOX": zks.sm4_box(),
    }
    return "".join(f"static const {name}[] = {{{str(tables[name])[1:-1]}}};\n" for name in tables)


class _ElementTranslator(CAlgebra):
    def __init__(self, instruction: VectorInstruction, sew: int) -> None:
        super().__init__()
        self._instruction = instruction
        self._widths = {
            each.name if each.is_vector else "vs1": each.width(sew) for each in instruction.operands
        }
        self._width = max(8, *self._widths.values())

    def body(self) -> str:
        result = self._value(expand(parse_expression(self._instruction.does), MACROS))
        result = self.wrap(result, self._widths["vd"])
        return "\n  ".join(["", *self.lines, f"return {result};"])

    def _value(self, tree: Expression) -> CWord:
        name, width = tree.operation, self._width
        if name == NUMBER or tree.name == "WIDTH":
            return self.number(tree.number if name == NUMBER else width, width)
        if name == NAME:
            return self.let(tree.name if tree.name in self._widths else "extra")
        values = [self._value(each) for each in tree.operands]
        source = self._widths.get(tree.operands[0].name, width)
        if name in ("sext", "zext"):
            return self.sext(values[0], source, width) if name == "sext" else values[0]
        if name in _TEMPLATES:
            return self._from_template(name, values, source)
        if name.endswith("_sat"):
            overflows = OPERATIONS[name.removesuffix("_sat") + "o"].value(self, width, 1, values)
            self.lines.append(f"unit->vxsat |= {overflows};")
        word: CWord = OPERATIONS[name].value(self, width, width, values)
        return word

    def _from_template(self, name: str, values: list[CWord], source: int) -> CWord:
        to = self._widths["vd"]
        own, integer = (to, source) if name in _MAKE_FLOATS else (source, to)
        formats = {bits: FLOAT_FORMATS[letter] for bits, letter in FLOAT_LETTERS.items()}
        if any(each.is_bfloat for each in self._instruction.operands):
            formats[16] = FLOAT_FORMATS["bf"]
        signed = [f"(i128)sign_extended({each}, {source})" for each in values]
        template = _TO_ODD if self._instruction.rounding == "rod" else _TEMPLATES[name]
        text = template.format(
            *values, f=formats.get(own), g=formats.get(source), s=signed[0], t=signed[-1], to=to
        )
        return self.wrap(self.let(text.replace("XLEN", str(integer))), self._width)
