"""LLVM's target-independent intrinsics."""
