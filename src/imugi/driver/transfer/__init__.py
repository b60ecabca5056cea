"""Carries a function's body from a forked worker back to the main process.

A fork keeps addresses, so a type, constant, attribute list or metadata node from before it is
named by its `id`. Any made since is described by a recipe, from which the main process makes its
own. Instructions travel as flat lists of numbers, which `marshal` reads quickly.
"""
