"""Machine IR as a file that can be read back. docs/machine-ir.md describes the format."""
