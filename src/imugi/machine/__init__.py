"""The API that describes a target."""
