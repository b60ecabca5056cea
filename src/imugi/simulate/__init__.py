"""A simulator that is generated from the instructions' declarations, and counts cycles.

`translate.py` turns meanings into C, `native.py` compiles that for this computer, and `steps.py`
decodes words for the loop in `runtime/`. `processor.py` drives the loop, under `linux/` or
`bare_metal.py`. `process.py` runs a program, and `library.py` calls a function.
"""
