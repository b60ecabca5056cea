"""DWARF: line tables, and entries for functions, variables and types.

Each function is read before workers fork, so that its files, scopes and variables have numbers
that every process agrees on. A worker marks the finished code and reports, by those numbers, where
each scope and variable ended up. The entries are then made in the main process.

`mir/variables.py` tells how variables are followed through optimised code.
"""
