"""Lowering: each IR instruction becomes nodes of the graph."""
