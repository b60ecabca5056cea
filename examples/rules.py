"""Two more rules for instcombine. `imugi prove examples/rules.py` shows that they are right."""

from imugi import rule

rule("(x | y) + (x & y) + z", "x + y + z")
rule("umin(x, C) >> S", "x >> S", when="highest(x) >> S <= C >> S")
