"""The flags of `clang -cc1` that Imugi need not act on. `cc1.py` refuses those in no list.

Names end before any `=`, and `-fno-x` goes with `-fx`.
"""

# These choose the language, the headers and the diagnostics. The front end does all that they ask.
_FRONT_END = """
    -C -CC -H -MG -MP -MQ -MT -MV -P -dD -dI -dM -undef -v -w -x -o -std --std -pedantic
    -pedantic-errors --pedantic-errors -pthread -static-define -main-file-name -resource-dir
    -dependency-file -dependency-dot -sys-header-deps -header-include-file -module-dependency-dir
    -nobuiltininc -nostdinc++ -nostdsysteminc -c-isystem -cxx-isystem -stdlib -vfsoverlay
    --vfsoverlay --embed-dir --imacros --include --system-header-prefix --no-system-header-prefix
    --warning-suppression-mappings -working-directory -dumpdir -source-date-epoch -traditional-cpp
    -serialize-diagnostic-file -diagnostic-log-file -verify -disable-free -clear-ast-before-backend
    -target-linker-version -relocatable-pch -static-libclosure -detailed-preprocessing-record
    -faccess-control -faligned-allocation -faligned-alloc-unavailable -fallow-editor-placeholders
    -faltivec-src-compat -fansi-escape-codes -fapinotes -fapinotes-modules -fapinotes-swift-version
    -fapple-kext -fapple-pragma-pack
    -fapplication-extension -fasm-blocks -fassumptions -fblocks
    -fborland-extensions -fbracket-depth -fbuild-session-timestamp -fcaret-diagnostics
    -fcaret-diagnostics-max-lines -fchar8_t -fcolor-diagnostics -fcomment-block-commands
    -fcomplete-member-pointers -fconst-strings -fconstant-cfstrings -fconstant-string-class
    -fconstexpr-backtrace-limit -fconstexpr-depth -fconstexpr-steps -fcoroutines -fcoroutines-ts
    -fcoverage-compilation-dir -fcoverage-prefix-map -fdeclspec -fdefer-ts -fdefine-target-os-macros
    -fdelayed-template-parsing -fdeprecated-macro -fdigraphs -fdirectives-only
    -fdisable-block-signature-string -fdollars-in-identifiers -fdouble-square-bracket-attributes
    -fdwarf2-cfi-asm -felide-type -ferror-limit -fexperimental-late-parse-attributes
    -fexperimental-library -fexperimental-lifetime-safety -fexperimental-max-bitint-width
    -fexperimental-new-constant-interpreter -ffile-reproducible -ffixed-point -ffuchsia-api-level
    -fforce-enable-int128 -fgnu-inline-asm -fgnu-keywords -fgnu89-inline -fgnuc-version
    -fimplicit-module-maps -fimplicit-modules -fknr-functions -flax-vector-conversions
    -fmacro-backtrace-limit -fmacro-prefix-map -fmax-tokens -fmessage-length -fms-compatibility
    -fms-compatibility-version -fms-define-stdc -fms-extensions -fnamed-loops -fopenacc
    -foperator-arrow-depth -foperator-names -fparse-all-comments -fpascal-strings
    -fpch-instantiate-templates -fpch-timestamp -fprebuilt-module-path -fraw-string-literals
    -frecovery-ast -frelaxed-template-template-args -fretain-comments-from-system-headers
    -fsafe-buffer-usage-suggestions -fshow-column -fshow-overloads -fshow-skipped-includes
    -fshow-source-location -fskip-odr-check-in-gmf -fspell-checking -fspell-checking-limit
    -fswift-version-independent-apinotes -ftabstop -ftemp-file -ftemplate-backtrace-limit
    -ftemplate-depth -ftime-report -ftime-report-json -ftrigraphs -fuse-line-directives
    -fvalidate-ast-input-files-content -fvalidate-pch -fwchar -fxl-pragma-pack -fzos-extensions
"""
# The front end writes these into the IR. There the back end carries them out, or refuses them.
_IN_THE_IR = """
    -O0 -O1 -O2 -O3 -Os -Oz -Ofast -Og -Qn -Qy -pg -triple -target-abi -target-cpu -target-feature
    -tune-cpu -pic-level -pic-is-pie -mrelocation-model -mcmodel -mframe-pointer -msmall-data-limit
    -mconstructor-aliases -mno-constructor-aliases -mdisable-tail-calls -malign-double -mdouble
    -mlong-double-64 -mlong-double-128 -mregparm -mrecip -mprefer-vector-width -mno-fmv
    -menable-no-infs -menable-no-nans -menable-unsafe-fp-math -mreassociate -mfunction-return
    -mindirect-branch-cs-prefix -mno-stack-arg-probe -mspeculative-load-hardening -mstack-alignment
    -mstackrealign -mstack-probe-size -mstack-protector-guard -mstack-protector-guard-offset
    -mstack-protector-guard-reg -mstack-protector-guard-symbol -mcf-branch-label-scheme
    -mvscale-min -mvscale-max -mms-bitfields -munwind-tables -stack-protector
    -stack-protector-buffer-size -function-alignment -complex-range -default-function-attr
    -disable-O0-optnone -disable-lifetime-markers -disable-red-zone -discard-value-names
    -enable-noundef-analysis -no-enable-noundef-analysis -opaque-pointers -no-opaque-pointers
    -no-implicit-float -pointer-tbaa -no-pointer-tbaa -no-struct-path-tbaa -new-struct-path-tbaa
    -relaxed-aliasing -record-command-line --dependent-lib --linker-option
    -fapply-global-visibility-to-externs -fapprox-func -fassume-nothrow-exception-dtor
    -fassume-sane-operator-new -fassume-unique-vtables -fatomic-fine-grained-memory
    -fatomic-ignore-denormal-mode -fatomic-remote-memory -fautolink -fbitfield-type-align
    -fbfloat16-excess-precision -fbuiltin -fc++-abi -fc++-static-destructors -fcf-protection
    -fcheck-new -fclang-abi-compat -fcommon -fcomplex-arithmetic -fconvergent-functions
    -fcoro-aligned-allocation -fcx-fortran-rules -fcx-limited-range -fcxx-exceptions
    -fdelete-null-pointer-checks -fdenormal-fp-math -fdenormal-fp-math-f32
    -fdirect-access-external-data -felide-constructors -femit-all-decls -fenable-matrix
    -fescaping-block-tail-calls -fexceptions -fexperimental-omit-vtable-rtti
    -fexperimental-relative-c++-abi-vtables -fexperimental-strict-floating-point
    -fextend-variable-liveness -ffast-math -ffine-grained-bitfield-accesses -ffinite-loops
    -ffinite-math-only -ffloat16-excess-precision -fforce-emit-vtables -ffp-contract
    -ffp-eval-method -ffp-exception-behavior -ffreestanding -fhalf-no-semantic-interposition
    -fignore-exceptions -finline -finline-functions -finline-hint-functions -finline-max-stacksize
    -finstrument-function-entry-bare -finstrument-functions -finstrument-functions-after-inlining
    -fjump-tables -fkeep-persistent-storage-variables -fkeep-static-consts -fmath-builtin
    -fmath-errno -fmatrix-memory-layout -fmax-type-align -fmerge-all-constants
    -fms-layout-compatibility -fms-tls-guards -fms-volatile -fnative-half-type -fnew-alignment
    -fnew-infallible -foptimize-sibling-calls -fpack-struct -fpatchable-function-entry
    -fpatchable-function-entry-offset -fpatchable-function-entry-section -fplt -fprotect-parens
    -frandomize-layout-seed -frandomize-layout-seed-file -freciprocal-math
    -fregister-global-dtors-with-atexit -frounding-math -frtti -frtti-data
    -fsemantic-interposition -fshort-enums -fsigned-char -fsigned-wchar -fsigned-zeros
    -fsized-deallocation -fsplit-stack -fstack-clash-protection -fstrict-enums -fstrict-flex-arrays
    -fstrict-float-cast-overflow -fstrict-return -fstrict-vtable-pointers -fswift-async-fp
    -fthreadsafe-statics -ftls-model -ftrapv -ftrapv-handler -ftrivial-auto-var-init
    -ftrivial-auto-var-init-max-size -ftrivial-auto-var-init-stop-after -ftype-visibility
    -enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang
    -funique-internal-linkage-names -funique-source-file-identifier -funsafe-math-optimizations
    -funwind-tables -fuse-cxa-atexit -fwarn-stack-size -fwchar-type -fwrapv -fwrapv-pointer
    -fwritable-strings -fzero-call-used-regs
    -debug-info-kind -debug-forward-template-params -debugger-tuning -dwarf-debug-flags
    -dwarf-explicit-import -dwarf-version -fdebug-compilation-dir -fdebug-info-for-profiling
    -fdebug-prefix-map -feliminate-unused-debug-types -fuse-ctor-homing -gdwarf32 -gno-column-info
    -gno-inline-line-tables -gno-structor-decl-linkage-names -gomit-unreferenced-methods
    -gsimple-template-names -gstrict-dwarf -gtemplate-alias
"""
# A program behaves the same without these, and so does a debugger.
_HARMLESS = (
    # They allow an optimisation, or steer one of LLVM's.
    """
    -funroll-loops -freroll-loops -floop-interchange -fexperimental-loop-fusion -vectorize-loops
    -vectorize-slp -fveclib -fmerge-functions -fdevirtualize-speculatively -mlimit-float-precision
    -mthread-model -mrelax-all -fprofile-sample-accurate -fprofile-sample-use
    -fprofile-instrument-use -fprofile-instrument-use-path -fprofile-remapping-file -fprofile-update
    -fexperimental-new-pass-manager -flegacy-pass-manager -fsplit-lto-unit -funified-lto
    """
    # They choose between forms of the same assembly or debug info.
    """
    -fverbose-asm -fpreserve-as-comments -fdwarf-directory-asm -fbinutils-version
    --compress-debug-sections -fdebug-ranges-base-address -fsplit-dwarf-inlining -ggnu-pubnames
    -gpubnames -gkey-instructions -gcall-site-info -gno-call-site-info -object-file-name
    """
    # Imugi's objects never ask for an executable stack, and its assembler warns only at `.warning`.
    """
    -mnoexecstack -massembler-fatal-warnings -massembler-no-warn
    """
    # They are for other machines, or qualify a flag that is refused.
    """
    -meabi --mrelax-relocations -mrelax-relocations -mincremental-linker-compatible
    -femit-dwarf-unwind -femit-compact-unwind-non-canonical -fwinx64-eh-unwindv2
    -funique-basic-block-section-names
    """
    # `front_end.py` has clang stop at the IR with these.
    """
    -emit-obj -emit-llvm -disable-llvm-passes -disable-llvm-optzns -disable-llvm-verifier
    """
)
ACCEPTED = frozenset((_FRONT_END + _IN_THE_IR + _HARMLESS).split())
ACCEPTED_FAMILIES = (
    *("-D", "-U", "-I", "-F", "-W", "-R", "-i", "-fdiagnostics-", "-fdump-", "-fmodule"),
    *("-fbuiltin-", "-fvisibility", "-fopenmp", "-fobjc-", "-fsanitize-"),
)
# What clang's driver itself may pass to LLVM after `-mllvm`, and is harmless in the same ways;
# but `cc1.py` carries out the one that turns off outlining.
ACCEPTED_LLVM_OPTIONS = frozenset(
    """
    -treat-scalable-fixed-error-as-warning -enable-matrix -enable-machine-outliner -global-isel
    -global-isel-abort -generate-type-units -generate-arange-section -crash-diagnostics-dir
    -riscv-enable-global-merge -enable-global-merge -arm-restrict-it
    """.split()
)
# The checks that the front end writes out itself. The others are passes of LLVM's.
FRONT_END_SANITIZERS = frozenset(
    """
    alignment array-bounds bool builtin enum float-cast-overflow float-divide-by-zero function
    implicit-bitfield-conversion implicit-integer-sign-change implicit-signed-integer-truncation
    implicit-unsigned-integer-truncation integer-divide-by-zero nonnull-attribute null
    nullability-arg nullability-assign nullability-return object-size pointer-overflow return
    returns-nonnull-attribute shift-base shift-exponent signed-integer-overflow unreachable
    unsigned-integer-overflow unsigned-shift-base vla-bound vptr
    kcfi safe-stack shadow-call-stack
    """.split()
)
