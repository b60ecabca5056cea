"""Why bitcode cannot be read or written."""


class Malformed(Exception):
    """The bitcode is damaged. `reader` turns this into an `InputError` that names the file."""


class Unsupported(Exception):
    """The bitcode may be sound, but holds something that cannot be kept."""
