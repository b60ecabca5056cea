"""Says what makes the changes of instcombine on real programs: rules, or folds that are code."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from toolchain import PROGRAMS, TARGETS, VARIED, front_end, tool

KINDS = {
    " -> ": "rules",
    "by an identity": "identities",
    "by known bits": "constants from known bits",
    "flags that always hold": "flags from known bits",
    "one index at a time|two offsets|in an index": "addresses",
}


def kind_of(remark):
    return next((kind for text, kind in KINDS.items() if re.search(text, remark)), "other code")


def changes(source, folder):
    ir = front_end(source, TARGETS["rv64"], "-O2", folder)
    command = [*tool("imugi", "opt"), "-O2", "-pass-remarks=instcombine", "-disable-output", ir]
    remarks = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    lines = [re.sub("`.*?`|; .*", "", each) for each in remarks.splitlines() if "remark" in each]
    return Counter(map(kind_of, lines))


def main():
    with tempfile.TemporaryDirectory() as folder:
        counts = sum([changes(each, Path(folder)) for each in PROGRAMS + VARIED], Counter())
    for kind, count in counts.most_common():
        print(f"{kind}: {count} ({count / counts.total():.0%})")


if __name__ == "__main__":
    main()
