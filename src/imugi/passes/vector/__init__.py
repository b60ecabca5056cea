"""Passes that make vector code."""
