"""Passes that reshape a function's control flow."""
