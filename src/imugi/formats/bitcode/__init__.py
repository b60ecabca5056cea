"""The reader and writer of bitcode (.bc)."""
