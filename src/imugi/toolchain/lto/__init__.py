"""Link-time optimisation. Start with `optimise.py`."""
