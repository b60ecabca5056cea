"""The parts of the writer, one for each kind of block."""
