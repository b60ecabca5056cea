"""Alias analysis. `queries` answers passes from what the other files find, and `public` users."""
