"""Instruction selection: IR becomes a graph of legal operations, and patterns cover it."""
