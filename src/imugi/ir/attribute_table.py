"""The attributes that LLVM 22 knows: where each may stand, and what their arguments are."""

from typing import Final


class Position:
    FUNCTION: Final = 1
    PARAMETER: Final = 2
    RESULT: Final = 4


_BY_POSITION: Final = {
    Position.FUNCTION: "allockind allocsize alwaysinline builtin cold convergent coro_elide_safe "
    "coro_only_destroy_when_complete disable_sanitizer_instrumentation fn_ret_thunk_extern hot "
    "hybrid_patchable inlinehint jumptable memory minsize mustprogress naked nobuiltin nocallback "
    "nocf_check nocreateundeforpoison nodivergencesource noduplicate noimplicitfloat noinline "
    "nomerge nonlazybind noprofile norecurse noredzone noreturn nosanitize_bounds "
    "nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing optnone "
    "optsize presplitcoroutine returns_twice safestack sanitize_address sanitize_alloc_token "
    "sanitize_hwaddress sanitize_memory sanitize_memtag sanitize_numerical_stability "
    "sanitize_realtime sanitize_realtime_blocking sanitize_thread sanitize_type shadowcallstack "
    "skipprofile speculatable speculative_load_hardening ssp sspreq sspstrong strictfp uwtable "
    "vscale_range willreturn",
    Position.PARAMETER: "allocalign allocptr byref byval captures dead_on_return dead_on_unwind "
    "elementtype immarg inalloca initializes nest readnone readonly returned sret swiftasync "
    "swifterror swiftself writable writeonly",
    Position.PARAMETER | Position.RESULT: "align dereferenceable dereferenceable_or_null inreg "
    "noalias noext nofpclass nonnull noundef range signext zeroext",
    Position.FUNCTION | Position.PARAMETER: "nofree preallocated",
    Position.FUNCTION | Position.PARAMETER | Position.RESULT: "alignstack",
}
ATTRIBUTE_POSITIONS: Final = {
    name: positions for positions, names in _BY_POSITION.items() for name in names.split()
}
TYPE_ATTRIBUTES: Final = ("byref", "byval", "elementtype", "inalloca", "preallocated", "sret")

# Those that say what a body does, so that an edit of the body can make them untrue.
FUNCTION_PROMISES: Final = (
    "memory nounwind willreturn noreturn norecurse nofree nosync nocallback speculatable "
    "nocreateundeforpoison allockind"
).split()
PARAMETER_PROMISES: Final = (
    "captures readnone readonly writeonly nofree returned initializes".split()
)
RESULT_PROMISES: Final = (
    "noalias nonnull range nofpclass align dereferenceable dereferenceable_or_null"
).split()
PROMISES: Final = frozenset([*FUNCTION_PROMISES, *PARAMETER_PROMISES, *RESULT_PROMISES])

# The words of `allockind(...)`, a bit each.
ALLOCATION_KINDS: Final = ["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"]
# The words of `captures(...)`, with the wider ones first.
CAPTURES: Final = {"address": 3, "address_is_null": 1, "provenance": 12, "read_provenance": 4}
# The words of `nofpclass(...)`, with the wider ones first.
FLOAT_CLASSES: Final = {
    "all": 1023,
    "nan": 3,
    "snan": 1,
    "qnan": 2,
    "inf": 516,
    "ninf": 4,
    "pinf": 512,
    "zero": 96,
    "nzero": 32,
    "pzero": 64,
    "sub": 144,
    "nsub": 16,
    "psub": 128,
    "norm": 264,
    "nnorm": 8,
    "pnorm": 256,
}


def covering_words(bits: int, sets: dict[str, int]) -> list[str]:
    """The first words of `sets` whose bits are all among these, each bit counted once."""
    words: list[str] = []
    for word, members in sets.items():
        if bits & members == members:
            words.append(word)
            bits &= ~members
    return words
