"""Instructions with random operands, and between them the ISAs that have every declared one."""

from imugi.isa.operands import OperandKind
from imugi.isa.registers import ABI_NAMES
from imugi.isa.spelling import listed_size, spell_operand

_MOST = (
    "h_zicbom_zicbop_zicboz_zicond_zihintntl_zihintpause_zimop_zicfilp_zicfiss_zabha_zacas_zalasr"
    "_zawrs_zfa_zfbfmin_zfh_zbc_zkn_zks_smctr_smrnmi_svinval"
)
_HINTS = "_zifencei_zicbop_zihintntl_zihintpause_zicfilp"
ISAS = [
    *[f"rv{width}gb{_MOST}" for width in (32, 64)],
    *[f"rv{width}gcb{_MOST}_zcb_zcmop" for width in (32, 64)],
    f"rv32im_zce_zdinx_zhinx_zbkb_zclsd{_HINTS}",
    f"rv64im_zce_zdinx_zhinx_zbkb{_HINTS}",
]


def random_operands(declaration, chance):
    """One for each that is encoded. A number is often a power of two, or at an end of its range."""
    while True:
        values = []
        for field in [each.field for each in declaration.encoded]:
            edges = [0, field.lowest, field.highest, 1 << chance.randrange(field.width + 1)]
            is_edge = chance.random() < 0.3
            values.append(chance.choice(edges) if is_edge else field.decode(chance.getrandbits(32)))
        if declaration.takes(values):
            return values


def line_of(declaration, values, isa):
    width = int(isa[2:4])
    line = declaration.mnemonic + " "
    for operand, gap, value in zip(declaration.operands, declaration.separators, values):
        if operand.is_register:
            text = ABI_NAMES[value + 32 * (operand.register_class == "fpr")]
        elif operand.kind == OperandKind.STACK_ADJUSTMENT:
            text = str(value + listed_size(values[0], width))
        else:
            text = spell_operand(operand.kind, value, width)
        line += gap + text
    line += declaration.separators[-1]
    if len(values) > len(declaration.operands):
        line += ", " + spell_operand(OperandKind.ROUNDING, values[-1], width)
    return line
