"""Selects, on machine IR, the custom instructions that no pattern can: see `isa/idioms.py`."""
