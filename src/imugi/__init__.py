"""Imugi: LLVM's opt and llc for RISC-V, in Python."""

__version__ = "0.1.0"
