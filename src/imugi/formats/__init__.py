"""Readers and writers of LLVM's two forms of IR."""
