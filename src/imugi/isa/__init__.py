"""Instructions: their operands, encodings and meanings."""
