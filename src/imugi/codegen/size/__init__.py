"""What is done only where bytes matter more than cycles: in `optsize` and `minsize` functions."""
