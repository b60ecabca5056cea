"""Instruction scheduling: an order for each block in which the core waits less."""
