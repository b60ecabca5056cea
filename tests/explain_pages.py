"""Reads back what `imugi explain` put in a page."""

import json
import re
import zlib
from base64 import b64decode

INLINED = """static int twice(int x) {
  return x * 2;
}
int f(int a, int b, void g(int)) {
  int unused = a - b;
  _Bool is_less = a < b;
  if (is_less)
    g(twice(a));
  return b;
}
"""
DEAD_STORES = """define void @f(ptr %p, i32 %x) {
  %zero = sub i32 %x, %x
  %same = getelementptr i8, ptr %p, i32 %zero
  store i32 1, ptr %p
  store i32 2, ptr %p
  store i32 3, ptr %same
  ret void
}
"""


class Story:
    def __init__(self, data):
        self.__dict__.update(data)

    def stage(self, title):
        return next(each for each in self.stages if each["title"] == title)

    def listing(self, stage):
        runs = stage["runs"]
        return [line for a, b in zip(runs[::2], runs[1::2]) for line in self.lines[a:b]]

    def texts(self, stage):
        return [line[0] for line in self.listing(stage)]


def read_page(path):
    blobs = re.findall(r'class="data">([^<]*)<', path.read_text(encoding="utf-8"))
    index, *stories = [json.loads(zlib.decompress(b64decode(each))) for each in blobs]
    return dict(zip(index["functions"], map(Story, stories)))


def nodes_in_steps(steps):
    """Those that are legalised, and their operands."""
    return set(re.findall(r"\bt\d+", " ".join(re.findall("Legalizing node: .*", steps))))


def check_dags_as_built(blocks):
    """Each node that a picture or its text uses is drawn, and each value has a user."""
    boxes = [box for block in blocks for box in block["before"]["boxes"]]
    made = {box["key"] for box in boxes if box["kind"] == "inner"}
    assert made and {box["key"] for box in boxes if box["kind"] == "outer"} <= made
    for block in blocks:
        dag = block["before"]
        assert not any(box["unused"] for box in dag["boxes"])
        used = {upper for upper, _ in dag["edges"]}
        for index, box in enumerate(dag["boxes"]):
            assert index in used or box["leaves"] or box["note"].endswith(": ch"), box
        drawn = {box["note"].partition(":")[0] for box in dag["boxes"]}
        assert nodes_in_steps(block["steps"]) <= drawn
