"""Rocket: five stages, one instruction a cycle. The latencies are those of LLVM's model."""

from imugi.cores.model import Core

CORE = Core(
    "rocket",
    load=2,
    multiply=4,
    divide=33,
    fadd=6,
    fmul=7,
    fma=7,
    fdiv=20,
    fsqrt=20,
    single={"fadd": 4, "fmul": 5, "fma": 5},
    instructions={"lb lbu lh lhu": 3, "fsqrt.d": 25},
    predictor="dynamic",
    mispredict=3,
)
