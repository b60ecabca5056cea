"""Calling conventions by their keywords, numbered as in bitcode."""

from typing import Final

# Each run of names is numbered from its key.
_RUNS: Final = {
    0: "ccc",
    8: "fastcc coldcc ghccc",
    13: "anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc tailcc cfguard_checkcc "
    "swifttailcc preserve_nonecc",
    64: "x86_stdcallcc x86_fastcallcc arm_apcscc arm_aapcscc arm_aapcs_vfpcc msp430_intrcc "
    "x86_thiscallcc ptx_kernel ptx_device",
    75: "spir_func spir_kernel intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc "
    "hhvm_ccc x86_intrcc avr_intrcc avr_signalcc",
    87: "amdgpu_vs amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel x86_regcallcc amdgpu_hs",
    95: "amdgpu_ls amdgpu_es aarch64_vector_pcs aarch64_sve_vector_pcs",
    100: "amdgpu_gfx",
    102: "aarch64_sme_preservemost_from_x0 aarch64_sme_preservemost_from_x2 amdgpu_cs_chain "
    "amdgpu_cs_chain_preserve m68k_rtdcc graalcc",
    110: "riscv_vector_cc aarch64_sme_preservemost_from_x1 "
    + " ".join([f"riscv_vls_cc({32 << step})" for step in range(12)])
    + " amdgpu_gfx_whole_wave cheriot_compartmentcallcc cheriot_compartmentcalleecc "
    "cheriot_librarycallcc",
}
CONVENTIONS: Final = {
    name: first + index for first, run in _RUNS.items() for index, name in enumerate(run.split())
}
CONVENTION_NAMES: Final = {number: name for name, number in CONVENTIONS.items()}
PRESERVE_MOST: Final = CONVENTIONS["preserve_mostcc"]
PRIVATE_CONVENTIONS: Final = [CONVENTIONS["fastcc"], CONVENTIONS["tailcc"]]  # Not in the psABI.
VECTOR_CONVENTION: Final = CONVENTIONS["riscv_vector_cc"]
FIXED_VECTOR_CONVENTIONS: Final = [
    number for name, number in CONVENTIONS.items() if name.startswith("riscv_vls_cc")
]
MAX_CONVENTION: Final = 1023
