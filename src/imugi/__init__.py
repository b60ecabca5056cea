"""Imugi: LLVM's opt and llc for RISC-V, in Python."""
