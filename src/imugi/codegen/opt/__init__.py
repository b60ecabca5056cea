"""Passes that improve machine IR."""
