"""The intrinsics behind `<riscv_vector.h>`. Start with `lower.py`."""
