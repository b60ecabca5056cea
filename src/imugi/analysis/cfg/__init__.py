"""The control-flow graph: orders, dominance, frequencies and dataflow."""
