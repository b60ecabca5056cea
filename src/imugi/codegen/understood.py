"""All that a module may say to the back end. `vetting.py` refuses whatever is not listed here.

A name is either carried out, or harmless. It is harmless if code made without a look at it is
right, and as well protected as LLVM's: a fact or a permission that only optimisers use, a hint, or
a note for another tool. String attributes start with a quote, as their keys do.
"""

from typing import Final


def _strings(names: str) -> list[str]:
    return [f'"{each}' for each in names.split()]


CARRIED_OUT_ATTRIBUTES: Final = [
    *"naked returns_twice optnone optsize minsize strictfp nounwind uwtable".split(),
    *"nomerge optdebug noimplicitfloat vscale_range".split(),
    *"ssp sspstrong sspreq shadowcallstack nocf_check alignstack".split(),
    *"align byval elementtype nest signext zeroext".split(),
    *_strings(
        "target-cpu target-features frame-pointer interrupt disable-tail-calls no-jump-tables "
        "dontcall-error dontcall-warn warn-stack-size trap-func-name stack-protector-buffer-size "
        "patchable-function-entry patchable-function-prefix patchable-function-entry-section "
        "instrument-function-entry instrument-function-entry-inlined instrument-function-exit "
        "instrument-function-exit-inlined "
        "probe-stack stack-probe-size hw-shadow-stack stackrealign nooutline "
        "implicit-section-name bss-section data-section rodata-section relro-section"
    ),
]
HARMLESS_ATTRIBUTES: Final = [
    # Facts about functions, and about values.
    *(
        "allockind allocsize convergent memory mustprogress nocallback nocreateundeforpoison "
        "nodivergencesource nofree norecurse noreturn nosync null_pointer_is_valid speculatable "
        "willreturn allocalign allocptr byref captures dead_on_return dead_on_unwind "
        "dereferenceable dereferenceable_or_null immarg initializes noalias noext nofpclass "
        "nonnull noundef range readnone readonly returned writable writeonly"
    ).split(),
    *_strings("alloc-family alloc-variant-zeroed modular-format no-prototype thunk llvm.assume"),
    # Orders and hints for passes that have run, or that Imugi does not have.
    *(
        "alwaysinline builtin cold hot inlinehint nobuiltin noduplicate noinline "
        "noprofile skipprofile optforfuzzing jumptable coro_elide_safe "
        "coro_only_destroy_when_complete disable_sanitizer_instrumentation nosanitize_bounds "
        "nosanitize_coverage"
    ).split(),
    *_strings(
        "function-inline-cost function-inline-cost-multiplier function-inline-threshold "
        "call-inline-cost call-threshold-bonus "
        "no-builtins no-inline-line-tables inline-max-stacksize use-sample-profile "
        "profile-sample-accurate sample-profile-suffix-elision-policy vector-function-abi-variant "
        "uniform-work-group-size cfi-canonical-jump-table sanitize_thread_no_checking_at_run_time "
        "tune-cpu min-legal-vector-width prefer-vector-width xray-skip-entry xray-skip-exit "
        "xray-ignore-loops xray-log-args no-vectorize-loops no-vectorize-slp"
    ),
    # Permission to be less exact with floats than Imugi is.
    *_strings(
        "approx-func-fp-math correctly-rounded-divide-sqrt-fp-math denormal-fp-math "
        "denormal-fp-math-f32 less-precise-fpmad no-infs-fp-math no-nans-fp-math "
        "no-signed-zeros-fp-math no-trapping-math reciprocal-estimates unsafe-fp-math"
    ),
    # True of all that Imugi makes, or without a meaning in RISC-V's conventions.
    *"noredzone nonlazybind inreg sret swiftself swiftasync".split(),
    *_strings("no-realign-stack no-stack-arg-probe"),
]
HARMLESS_PREFIXES: Final = ('"no-builtin-', '"_ZGV')  # The second offers vector variants.
# Each asks a pass for checks. If the module names that run-time library, the pass has run.
SANITIZER_LIBRARIES: Final = {
    "sanitize_address": "__asan_",
    "sanitize_hwaddress": "__hwasan_",
    "sanitize_memory": "__msan_",
    "sanitize_thread": "__tsan_",
    "sanitize_type": "__tysan_",
    "sanitize_realtime": "__rtsan_",
    "sanitize_realtime_blocking": "__rtsan_",
    "sanitize_numerical_stability": "__nsan_",
}

CARRIED_OUT_FLAGS: Final = [
    *["PIC Level", "PIE Level", "Code Model", "Dwarf Version", "SemanticInterposition"],
    *"SmallDataLimit target-abi riscv-isa stack-protector-guard stack-protector-guard-reg".split(),
    *"stack-protector-guard-offset stack-protector-guard-symbol".split(),
    *"cf-protection-branch cf-protection-return cf-branch-label-scheme".split(),
]
HARMLESS_FLAGS: Final = [
    # Defaults for functions that passes make; the others have the attribute.
    *"uwtable frame-pointer probe-stack stack-probe-size".split(),
    # Choices among ways that link and run alike.
    *"RtLibUseGOT direct-access-external-data DWARF64 MaxTLSAlign".split(),
    *["Large Data Threshold", "CG Profile"],
    # Notes for passes, and for the linking of IR.
    *(
        "wchar_size min_enum_size openmp EnableSplitLTOUnit ThinLTO UnifiedLTO LTOPostLink "
        "ProfileSummary CSProfileSummary EnableValueProfiling StrictVTablePointers "
        "StrictVTablePointersRequirement debug-info-assignment-tracking cfi-normalize-integers "
        "kcfi kcfi-offset kcfi-hash "
        "nosanitize_address nosanitize_hwaddress nosanitize_memory nosanitize_thread"
    ).split(),
    *["Debug Info Version", "SDK Version", "Virtual Function Elim", "CFI Canonical Jump Tables"],
    "Unique Source File Identifier",
]

# Attributes and module flags that are harmless with this value, which turns them off.
OFF: Final = {
    '"zero-call-used-regs': "skip",
    '"function-instrument': "xray-never",
    '"use-soft-float': "false",
    '"branch-target-enforcement': "false",
    '"sign-return-address': "none",
    **dict.fromkeys(
        (
            "branch-target-enforcement branch-protection-pauth-lr guarded-control-stack "
            "sign-return-address sign-return-address-all sign-return-address-with-bkey CodeView "
            "NumRegisterParameters"
        ).split(),
        "0",
    ),
}

CARRIED_OUT_METADATA: Final = "dbg associated exclude func_sanitize kcfi_type".split()
HARMLESS_METADATA: Final = (
    "prof section_prefix type vcall_visibility callback absolute_symbol annotation srcloc guid "
    "PGOFuncName PGOName thinlto_src_module thinlto_src_file"
).split()
# Named metadata means something to a compiler only if its name starts with `llvm.`.
CARRIED_OUT_LISTS: Final = (
    "module.flags dbg.cu dependent-libraries linker.options commandline".split()
)
HARMLESS_LISTS: Final = (
    "ident errno.tbaa asan.globals embedded.objects gcov debugify mir.debugify"
).split()
NAMED_REGISTER: Final = "llvm.named.register."  # Clang's note of each global register variable.
CARRIED_OUT_BUNDLES: Final = ["kcfi"]
HARMLESS_BUNDLES: Final = ["convergencectrl"]  # And any on `llvm.assume`.

# Beside the extensions, which only allow instructions.
CARRIED_OUT_FEATURES: Final = [
    *"32bit 64bit relax unaligned-scalar-mem forced-atomics save-restore".split(),
    *[f"reserve-x{number}" for number in range(1, 32)],
]
HARMLESS_FEATURES: Final = (
    "experimental andes45 mips-p8700 sifive7 ventana-veyron dlen-factor-2 log-vrgather "
    "no-default-unroll no-rvc-hints no-sink-splat-operands no-trailing-seq-cst-fence "
    "seq-cst-trailing-fence no-optimized-zero-stride-load no-strip-w-suffix permissive-zalrsc "
    "predictable-select-expensive single-element-vec-fp64 unaligned-vector-mem "
    "fast-unaligned-access use-postra-scheduler vl-dependent-latency vxrm-pipeline-flush "
    "zilsd-4byte-align"
).split()
TUNING_WORDS: Final = (
    "fusion",
    "misched",
    "sched-heuristic",
    "optimized-",
    "prefer-",
    "short-forw",
)

# For messages: the flag of clang that asks for what is refused.
CLANG_FLAGS: Final = {
    "safestack": "-fsanitize=safe-stack",
    "speculative_load_hardening": "-mspeculative-load-hardening",
    "fn_ret_thunk_extern": "-mfunction-return",
    "split-stack": "-fsplit-stack",
    "override-stack-alignment": "-mstack-alignment",
    "zero-call-used-regs": "-fzero-call-used-regs",
    **dict.fromkeys(["function-instrument", "xray-instruction-threshold"], "-fxray-instrument"),
}
