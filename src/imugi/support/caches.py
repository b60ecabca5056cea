"""Where the user keeps what is slow to make, and may be deleted."""

import os


def cache_folder(name: str) -> str:
    """Makes it if need be. Empty if it cannot be written."""
    folder = cache_path(name)
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError:
        return ""
    return folder if os.access(folder, os.W_OK) else ""


def cache_path(name: str) -> str:
    """Never a relative one: that would load code from whatever folder the program is in."""
    for home in (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")):
        if os.path.isabs(home):
            return os.path.join(home, name)
    return os.path.join(os.devnull, name)  # No folder can be made there, so nothing is kept.
