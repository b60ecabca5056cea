"""OpenHW's CV32E40P: four stages, no prediction. The figures are those of its manual.

A division takes 3 to 35 cycles, by the divisor; most divisors are small, and those take longest.
"""

from imugi.cores.model import Core, blocking

CORE = Core(
    "cv32e40p",
    load=2,
    multiply=1,
    divide=blocking(32),
    instructions={"mulh mulhsu mulhu": blocking(5)},
    fadd=1,
    fmul=1,
    fma=1,
    fcvt=1,
    fmove=1,
    fcmp=1,
    fdiv=12,
    fsqrt=12,
    waits_for_custom=True,
    taken_branch=1,
    mispredict=2,
    indirect_jump=1,
)
