"""The reader and printer of textual IR (.ll)."""
