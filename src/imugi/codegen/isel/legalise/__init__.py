"""Legalisation: what is not legal is promoted, expanded, softened or made a library call."""
