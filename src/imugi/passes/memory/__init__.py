"""Passes that remove loads, stores and stack slots."""
