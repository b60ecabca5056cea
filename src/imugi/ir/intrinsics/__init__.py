"""LLVM's target-independent intrinsics, and those for RISC-V's vectors."""
