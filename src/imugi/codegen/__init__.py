"""From IR to assembly and objects, for any target."""
