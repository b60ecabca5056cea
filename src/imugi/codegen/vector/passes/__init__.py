"""The passes on machine IR that only vector code needs. `stages.py` gives their order."""
