"""The back end for RVV. Nothing imports it for a target without vectors."""
