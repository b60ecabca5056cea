"""RV32 and RV64: instruction declarations, the psABI, and assembly syntax."""
