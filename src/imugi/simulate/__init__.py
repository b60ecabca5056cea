"""Runs RISC-V code in unicorn, including instructions that only a declaration knows."""
