"""Passes that show or check the IR, and change nothing."""
