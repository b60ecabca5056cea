"""Pipelines, plug-in loading and worker processes."""
