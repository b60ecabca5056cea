"""PicoRV32, which has no pipeline. The figures are those of its manual.

They are for BARREL_SHIFTER, ENABLE_MUL and ENABLE_DIV, and memory that answers in the same cycle.
The manual has none for `csr` and `custom`, which are estimates.
"""

from imugi.cores.model import Core, blocking

CORE = Core(
    "picorv32",
    alu=blocking(3),
    shift=blocking(3),
    branch=blocking(3),
    jump=blocking(3),
    csr=blocking(4),
    load=blocking(5),
    store=blocking(5),
    multiply=blocking(40),
    divide=blocking(40),
    instructions={"mulh mulhsu mulhu": blocking(72)},
    custom=blocking(4),
    waits_for_custom=True,
    mispredict=2,
    indirect_jump=3,
)
