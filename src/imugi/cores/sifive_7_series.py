"""SiFive's E76, S76 and U74: two instructions a cycle. The latencies are those of LLVM's model.

A second pair of ALUs late in the pipeline lets arithmetic and branches take a result early.
"""

from imugi.cores.model import Core, VectorUnit

CORE = Core(
    "sifive-7-series",
    width=2,
    load=3,
    atomic=3,
    multiply=3,
    divide=66,
    fadd=7,
    fmul=7,
    fma=7,
    fdiv=56,
    fsqrt=56,
    fcvt=3,
    fmove=3,
    fcmp=3,
    single={"fadd": 5, "fmul": 5, "fma": 5, "fdiv": 27, "fsqrt": 27},
    instructions={"divw divuw remw remuw": 34},
    bypasses={"load multiply divide -> alu shift branch": 2},
    vector=VectorUnit(256),
    predictor="dynamic",
    mispredict=3,
)
