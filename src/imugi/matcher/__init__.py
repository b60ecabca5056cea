"""Finds the places where a program computes what a custom instruction means."""
