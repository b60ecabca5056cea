"""SpacemiT's X60, in the K1: two instructions a cycle. The latencies are those of LLVM's model."""

from imugi.cores.model import Core, FunctionalUnit, VectorUnit

CORE = Core(
    "spacemit-x60",
    width=2,
    units={"memory": FunctionalUnit(2), "multiplier": FunctionalUnit(2)},
    load=4,
    atomic=12,
    multiply=6,
    divide=20,
    fadd=5,
    fmul=5,
    fma=6,
    fdiv=22,
    fsqrt=22,
    fcvt=5,
    fmove=4,
    fcmp=6,
    single={"fadd": 4, "fmul": 4, "fma": 5, "fdiv": 15, "fsqrt": 15},
    instructions={"mulw": 3, "divw divuw remw remuw": 12},
    vector=VectorUnit(128),
    predictor="dynamic",
    mispredict=9,
)
