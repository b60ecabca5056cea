"""The stack frame, with its prologues and epilogues."""
