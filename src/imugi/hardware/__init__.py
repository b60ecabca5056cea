"""From declarations to a function unit in Verilog. Start with `unit.py`."""
