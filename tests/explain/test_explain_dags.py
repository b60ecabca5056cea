"""The DAGs in the page of `imugi explain`."""

import pytest
from explain_pages import check_dags_as_built


def test_a_dag_as_built_joins_the_nodes_that_were_asked_for(explain):
    text = """define void @f(ptr %p) {
      %a = load i32, ptr %p
      %b = add nsw i32 %a, 1
      store i32 %b, ptr %p
      ret void
    }"""
    [block] = explain(text)["f"].stage("legalise")["blocks"]
    boxes = block["before"]["boxes"]
    assert not any(box["kind"] == "outer" for box in boxes)
    edges = [(boxes[a]["label"], boxes[b]["label"]) for a, b in block["before"]["edges"]]
    assert {("load32s", "add"), ("1", "add"), ("add", "store32")} <= set(edges)


def test_a_dag_as_built_joins_and_splits_the_words_of_a_wide_number(explain):
    text = """define i64 @f(i64 %a, i32 %b) {
    entry:
      %wide = sext i32 %b to i64
      br label %next
    next:
      %sum = add i64 %a, %wide
      ret i64 %sum
    }"""
    blocks = explain(text, "-O0", "-march=rv32i")["f"].stage("legalise")["blocks"]
    check_dags_as_built(blocks)
    operands = {}
    for dag in [block["before"] for block in blocks]:
        for upper, lower in dag["edges"]:
            operands.setdefault(dag["boxes"][lower]["label"], []).append(
                dag["boxes"][upper]["label"]
            )
    assert operands == {
        "build_pair": ["CopyFromReg $x10", "CopyFromReg $x11"],
        "sign_extend": ["CopyFromReg $x12"],
        "add": ["build_pair", "sign_extend"],
        "extract_element<0>": ["add"],
        "extract_element<1>": ["add"],
        "CopyToReg $x10": ["extract_element<0>"],
        "CopyToReg $x11": ["extract_element<1>"],
    }
    [pair] = [box for box in blocks[0]["before"]["boxes"] if box["label"] == "build_pair"]
    assert pair["owner"] == "%a" and pair["illegal"]


@pytest.mark.parametrize("march", ["rv32imac", "rv64gc"])
def test_a_dag_as_built_has_every_node_and_each_has_a_user(explain, march):
    text = """define i64 @f(ptr %p, i32 %n, i64 %start) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %latch ]
      %sum = phi i64 [ %start, %entry ], [ %total, %latch ]
      %at = getelementptr i8, ptr %p, i32 %i
      %byte = load i8, ptr %at
      %word = zext i8 %byte to i32
      %wide = zext i8 %byte to i64
      %is_digit = icmp ult i32 %word, 58
      br i1 %is_digit, label %latch, label %done
    latch:
      %total = add i64 %sum, %wide
      %next = trunc i64 %total to i32
      %more = icmp slt i32 %word, %n
      br i1 %more, label %loop, label %done
    done:
      ret i64 %sum
    }"""
    blocks = explain(text, "-O0", f"-march={march}")["f"].stage("legalise")["blocks"]
    check_dags_as_built(blocks)


def test_a_node_that_nothing_uses_is_marked(explain):
    text = """declare i32 @g()
    define i32 @f(i32 %x) {
      %ignored = call i32 @g()
      ret i32 %x
    }"""
    [block] = explain(text, "-march=rv32i")["f"].stage("legalise")["blocks"]
    assert [box["owner"] for box in block["before"]["boxes"] if box["unused"]] == ["%ignored"]
