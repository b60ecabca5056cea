"""The vocabulary of debug information."""
