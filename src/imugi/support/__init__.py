"""Errors, diagnostics, bit arithmetic and statistics: what every layer shares."""
