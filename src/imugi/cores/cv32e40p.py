"""OpenHW's CV32E40P: four stages, no prediction. The figures are those of its manual.

A division takes 3 cycles and one for each leading zero of the divisor; most divisors are small.
The float unit is built with no pipeline stages, and takes nothing else while it divides. Left out
are the cycle that a jump loses to a misaligned target or to a register that was just written, and
the three that the CSRs of traps and counters add.
"""

from imugi.cores.model import Core, FunctionalUnit, Timing, blocking

CORE = Core(
    "cv32e40p",
    load=2,
    multiply=1,
    divide=blocking(32),
    instructions={"mulh mulhsu mulhu": blocking(5), "fence.i": blocking(2)},
    units={"float": FunctionalUnit(pipelined=False)},
    fadd=1,
    fmul=1,
    fma=1,
    fcvt=1,
    fmove=1,
    fcmp=1,
    fdiv=Timing(19, "float"),
    fsqrt=Timing(19, "float"),
    waits_for_custom=True,
    taken_branch=1,
    mispredict=2,
    indirect_jump=1,
)
