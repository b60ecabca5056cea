"""What `-O0` to `-Oz`, and `-Og`, run.

A run of function passes is shared among worker processes, and bodies are costly to move, so there
are only two such runs, with the work on the whole module between them. The size levels differ
less here than in the passes, which read each function's `optsize` and `minsize`.
"""

from typing import Final

LEVELS: Final = ("O0", "O1", "O2", "O3", "Os", "Oz", "Og")
# Where a plug-in's passes may join a level.
PLACES: Final = ("start", "peephole", "loops", "last")

# Each row has the levels that run it, then its passes. `@` marks one of the places.
_PIPELINE: Final = (
    ("0123szg", "@start"),
    ("0     g", "always-inline"),
    # For debugging: each variable stays in its slot, and each store in its place.
    ("      g", "mark-optdebug lower-expect early-cse lower-constant-intrinsics fold-branches dce"),
    # Tidy each function, so that the inliner sees its true size.
    (" 123sz", "lower-expect sroa simplifycfg early-cse instcombine<no-conditions> @peephole"),
    (" 123sz", "simplifycfg"),
    (" 123sz", "tailcallelim"),
    # The whole module.
    (" 123sz", "inferattrs ipsccp globalopt"),
    (" 12 sz", "inline"),
    ("   3  ", "inline<threshold=250>"),
    (" 123sz", "argpromotion deadargelim globalopt elim-avail-extern globaldce switch-to-table"),
    ("    sz", "constmerge mergefunc"),
    ("  23  ", "crc-to-table"),
    ("  23sz", "infer-ranges"),
    (" 123sz", "globals-aa"),
    # Each function again: what inlining has exposed,
    (" 123sz", "sroa early-cse lower-constant-intrinsics<known-only>"),
    ("  23sz", "jump-threading"),
    ("   3  ", "correlated-propagation"),
    (" 123sz", "simplifycfg instcombine @peephole"),
    ("  23sz", "fold-branches constraint-elimination<only-checks>"),
    ("  23sz", "instcombine<only-changed> @peephole fold-branches"),
    # then loops,
    (" 123sz", "loop-rotate licm"),
    ("  23  ", "hoist-checks"),
    (" 12 sz", "simple-loop-unswitch"),
    ("   3  ", "simple-loop-unswitch<nontrivial>"),
    (" 123sz", "loop-idiom indvars @loops loop-deletion"),
    ("  2 sz", "loop-unroll-full"),
    ("   3  ", "loop-unroll-full<O3>"),
    # and what they have exposed.
    (" 123sz", "sroa memcpyopt"),
    ("  23sz", "gvn sccp reassociate"),
    (" 123sz", "lower-constant-intrinsics"),
    (" 123sz", "instcombine<only-changed> @peephole"),
    ("  23sz", "jump-threading dse licm"),
    ("  23sz", "fold-branches constraint-elimination<only-checks>"),
    ("  23  ", "hoist-checks"),
    ("  23s ", "loop-vectorize"),
    ("  23  ", "loop-load-elim"),
    ("  2   ", "loop-unroll<stalling-runtime>"),
    ("   3  ", "loop-unroll<O3>"),
    (" 123sz", "adce simplifycfg<hoist-common-insts;sink-common-insts>"),
    (" 123sz", "instcombine<only-changed;no-conditions> @peephole tailcallelim"),
    ("  23  ", "slp-vectorizer partially-inline-libcalls"),
    (" 123szg", "report-checks"),
    ("0123szg", "@last"),
)

# In each level that runs both passes of a row, some run of the first precedes some run of the
# second, for the reason given. tests/driver/test_levels.py checks it.
ORDERINGS: Final = (
    ("lower-expect", "simplifycfg", "the call hides the condition, and selects need the weights"),
    ("sroa", "instcombine", "rules match values, not stack slots"),
    ("tailcallelim", "inline", "a function that has become a loop can be inlined"),
    ("inferattrs", "inline", "attributes of callers are inferred from those of the library"),
    ("ipsccp", "inline", "constant arguments shrink a callee"),
    ("inline", "globaldce", "inlining leaves functions without callers"),
    ("inline", "lower-constant-intrinsics", "a size or a constant may show only in the caller"),
    ("inline", "switch-to-table", "a switch on a constant argument folds, but a table would stay"),
    ("elim-avail-extern", "globaldce", "the dropped bodies kept other symbols alive"),
    ("argpromotion", "globals-aa", "its record holds only while no function gains an access"),
    ("globals-aa", "licm", "calls in a loop would otherwise hold every variable in memory"),
    ("loop-rotate", "licm", "only a body that is sure to run can have its loads hoisted"),
    ("inline", "infer-ranges", "fewer calls remain, and their arguments are better known"),
    ("infer-ranges", "constraint-elimination", "a function pass cannot look at callers"),
    ("fold-branches", "constraint-elimination", "a dead edge keeps a branch from dominating"),
    ("constraint-elimination", "loop-rotate", "a check may stand before the loop's own test"),
    ("licm", "hoist-checks", "the test can read only what is computed before the loop"),
    ("hoist-checks", "indvars", "a loop with one exit and plain adds can be counted and widened"),
    ("gvn", "constraint-elimination", "two loads of one length must be one value"),
    ("licm", "simple-loop-unswitch", "a condition is invariant once it is computed outside"),
    ("loop-idiom", "loop-deletion", "a fill leaves an empty loop"),
    ("indvars", "loop-deletion", "a loop is dead once its results are computed after it"),
    ("loop-unroll-full", "sroa", "constant indices let a local array live in registers"),
    ("loop-unroll-full", "gvn", "the copies load the same places"),
    ("reassociate", "licm", "it brings the invariant parts of a sum together"),
    ("gvn", "dse", "a store is dead once its loads are gone"),
    ("loop-idiom", "loop-vectorize", "the back end has its own way with a fill or a copy"),
    ("loop-unroll-full", "loop-vectorize", "a short inner loop is gone, so the next is innermost"),
    ("hoist-checks", "loop-vectorize", "a check is an early exit"),
    ("loop-vectorize", "loop-load-elim", "in vectors, a second load is cheaper than a slide"),
    ("loop-vectorize", "loop-unroll", "copies would turn adjacent accesses into strided ones"),
    ("loop-load-elim", "loop-unroll", "it looks one trip back, and copies would hide that"),
    ("loop-unroll-full", "slp-vectorizer", "the copies of a body store to adjacent places"),
    ("adce", "simplifycfg", "it leaves empty blocks"),
    ("dse", "tailcallelim", "a call is a tail call only if no stack slot escapes"),
)


def pipeline_for(level: str, extras: dict[str, list[str]] | None = None) -> str:
    """The level in `-passes=` syntax. `extras` has the passes to add at each of `PLACES`."""
    passes: list[str] = []
    for levels, row in _PIPELINE:
        for word in row.split() if level[1] in levels else []:
            passes += (extras or {}).get(word[1:], []) if word[0] == "@" else [word]
    return ",".join(passes)
