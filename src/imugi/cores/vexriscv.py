"""VexRiscv's `FullCfu` build for LiteX, with memory that answers in the same cycle.

The figures are measured on its Verilog. Custom instructions go to its custom function unit, which
takes one each cycle if `imugi hardware` wrote it.
"""

from imugi.cores.model import Cache, Core, Timing

CORE = Core(
    "vexriscv",
    shift=2,
    load=3,
    multiply=3,
    divide=Timing(35, holds=34),
    custom=2,
    gaps={"load store branch -> custom": 3},
    waits_for_custom=True,
    predictor="static",
    taken_branch=1,
    mispredict=2,
    store_to_load=5,
    instruction_cache=Cache(4096, line=32, miss=12),
    data_cache=Cache(4096, line=32, miss=12, write_allocate=False),
)
