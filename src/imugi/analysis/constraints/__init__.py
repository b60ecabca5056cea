"""What holds round loops and between values. `queries` is the way in."""
