"""Passes that simplify and share computations."""
