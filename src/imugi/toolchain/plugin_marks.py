"""Tells `make`, `ccache` and a later link that an object depends on the plug-ins that shaped it."""

import os
import re

from imugi.driver.files import read_bytes


def _digest(path: str) -> bytes:
    import hashlib

    return hashlib.sha256(read_bytes(path)).digest()


def line_markers(paths: list[str]) -> bytes:
    """For the end of preprocessed text.

    ccache checks each file that a marker names, and hashes the text, where the line numbers
    spell a digest of the file. They mean nothing to a compiler, as no line follows.
    """
    lines: list[bytes] = []
    for path in paths:
        digest = _digest(path)
        name = re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
        for start in range(0, 15, 3):
            lines.append(b'# %d "%s"\n' % (int.from_bytes(digest[start : start + 3]) + 1, name))
    return b"".join(lines)


def plugin_digests(paths: list[str], flags: list[str]) -> list[str]:
    """Equal for two commands that load the same plug-ins, with the same options."""
    digests = sorted([_digest(path).hex() for path in paths])
    own = re.compile(r"--?(j|jobs|load|load-pass-plugin|harmless|report-instructions)(\d*|=.*)")
    return digests and digests + [flag for flag in flags if not own.fullmatch(flag)]


def dependency_rules(rules: bytes, paths: list[str]) -> bytes:
    """Adds files to the first rule of a dependency file."""
    names = [
        re.sub(rb"[ #]", rb"\\\g<0>", os.fsencode(path)).replace(b"$", b"$$") for path in paths
    ]
    end = re.search(rb"(?<!\\)\n|\Z", rules)
    assert end is not None
    return rules[: end.start()] + b" " + b" ".join(names) + rules[end.start() :]
