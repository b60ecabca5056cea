"""The loop forest, and how values change as a loop goes round."""
