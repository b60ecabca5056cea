"""Lowers the vector operations that move data and compute nothing. `dispatch.py` lists them."""
