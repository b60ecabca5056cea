"""Machine IR and the API that describes a target."""
