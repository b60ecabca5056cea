"""From IR instructions on vectors to the builder. Start with `dispatch.py`."""
