"""One pass a file or folder, named as in `-passes=` with underscores for dashes."""
