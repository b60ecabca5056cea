"""Joins modules of IR into one. Start with `join.py`."""
