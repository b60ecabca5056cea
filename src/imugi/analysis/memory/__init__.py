"""What pointers reach and instructions touch. `queries` answers passes, and `public` users."""
