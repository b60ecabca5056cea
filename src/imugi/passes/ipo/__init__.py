"""Interprocedural passes, which look at the whole module."""
