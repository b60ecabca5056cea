"""Processors: the extensions that one may have, and how long each takes over an instruction.

`model.py` says what a core's timing is, `choose.py` finds one, and each has a file.
"""
