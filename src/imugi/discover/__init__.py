"""Finds the custom instructions that would make a program fastest, within a budget of area.

1. `workload.py` builds and runs the program, and `profiling.py` counts how often each block runs.
2. `candidates.py` lists the cones of the hot code that fit the core's ports, with the search that
   the compiler uses to select instructions. So what is found here is found again there.
3. `generalise.py` merges those that mean the same, and those that differ only in constants.
4. `choice.py` picks a set by its model of cycles, and `sizing.py` tells its area and latencies.
5. `trials.py` compiles and runs the program with each set that is worth a try, and keeps the best.
6. `plugin.py` writes it as declarations (`notation.py`, `naming.py`), and `report.py` as a page.
"""
