"""No one processor: code that hides these latencies runs well on most in-order cores."""

from imugi.cores.model import Core

CORE = Core(
    "generic",
    load=3,
    multiply=4,
    divide=33,
    fadd=5,
    fmul=5,
    fma=6,
    fcvt=3,
    fcmp=3,
    single={"fadd": 4, "fmul": 4, "fma": 5},
    predictor="dynamic",
    mispredict=4,
)
