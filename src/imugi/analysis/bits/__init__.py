"""What is known of integers. `known_bits` is the way in."""
