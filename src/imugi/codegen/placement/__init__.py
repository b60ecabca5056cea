"""The order of blocks, and branches that reach."""
