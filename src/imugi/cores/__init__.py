"""Timing models: `model.py` says what a core is, `choose.py` finds one, and each has a file."""
