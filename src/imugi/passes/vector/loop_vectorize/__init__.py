"""Runs many trips of a loop at once, one in each lane of a vector.

    for (i = 0; i < n; i++)           for (left = n; left > 0; left -= vl, p += vl) {
      if (p[i] < 0) p[i] *= 3;          vl = get.vector.length(left);
                                        x = vp.load(p, true, vl);
                                        vp.store(x * 3, p, x < 0, vl);
                                      }

RISC-V lets each trip choose its length, so no scalar loop has to finish the work, and the code is
right for registers of any size. A loop goes through these files, and any of them may refuse it:

| `preparing` | A few harmless edits make the scalar loop easier to understand.               |
| `admitting` | Each instruction must have a vector form.                                     |
| `edges`     | Tests that matter only on the first or the last trips are settled.            |
| `flatten`   | The body becomes a graph of `recipes`. Branches become masks.                 |
| `carried`   | Each phi is understood: as a reduction, a choice, or an earlier value.        |
| `narrowing` | Each integer gets the narrowest lanes that hold it.                           |
| `accesses`  | Each load and store gets a form: adjacent, strided, segment or indexed.       |
| `ordering`  | The recipes are put in order.                                                 |
| `hazards`   | That order is checked against the dependences, now or at run time.            |
| `costs`     | The number of lanes is chosen, or the scalar loop found to be quicker.        |
| `rewriting` | The plan is carried out: `emitter` writes the body, and this the rest.        |

The scalar loop is kept in two cases. It is the *fallback* if a test at run time may fail. And it
*resumes* where the vector loop stops, if the last trip is special: it may leave midway, or compute
values that are used afterwards. The vector loop then does only whole and ordinary trips.
"""

import sys
from typing import Final

from imugi.analysis.machine_costs import MachineCosts
from imugi.ir.function import Function
from imugi.passes.registry import function_pass

# Recipes are walked by recursion. A loop's size caps the depth, but not within Python's limit.
_MOST_FRAMES: Final = 10_000


@function_pass("loop-vectorize", "Runs many trips of a loop at once, in vector registers")
def loop_vectorize(function: Function) -> None:
    limits = MachineCosts.of(function).vectors
    if limits is not None:
        from imugi.passes.vector.loop_vectorize.choosing import vectorize_loops

        frames = sys.getrecursionlimit()
        sys.setrecursionlimit(max(frames, _MOST_FRAMES))
        try:
            vectorize_loops(function, limits)
        finally:
            sys.setrecursionlimit(frames)
