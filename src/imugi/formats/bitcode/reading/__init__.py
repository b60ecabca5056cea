"""The parts of the reader, one for each kind of block."""
