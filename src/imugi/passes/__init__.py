"""One pass a file, named as in `-passes=` with underscores for dashes."""
