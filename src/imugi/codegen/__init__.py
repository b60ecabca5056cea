"""From IR to assembly, for RISC-V and the targets that are derived from it."""
