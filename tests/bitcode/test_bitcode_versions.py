"""Bitcode from older and newer versions of LLVM. `samples/versions.c` is its source."""

from pathlib import Path

import pytest

from imugi.formats.bitcode.attribute_records import decode_attributes
from imugi.formats.bitcode.reader import read_bitcode
from imugi.formats.text.printer import print_module
from imugi.ir.upgrade.layout import upgrade_layout
from imugi.ir.upgrade.newer import LostHints

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("name", ["llvm7.bc", "clang9.bc", "clang23.bc"])
def test_all_versions_come_out_as_llvm_22(parse, name):
    text = print_module(read_bitcode((SAMPLES / name).read_bytes(), name))
    for expected in [
        "sret(%struct.big)",
        "byval(%struct.big)",
        "elementtype(%struct.big)",
        "captures(none)",
        "memory(read)",
        "call void @llvm.lifetime.start.p0(ptr ",
        "@llvm.memcpy.p0.p0.i64(",
        "#dbg_value(ptr ",
        "atomicrmw add ptr %0, i32 1 seq_cst, align 4",
        "icmp ne ptr @maybe, null",
        '!DIEnumerator(name: "MINUS", value: -1)',
    ]:
        assert expected in text
    assert ('asm sideeffect "", "!' in text) == (name != "llvm7.bc")
    assert parse(text).get_function("use") is not None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            [1, 86, 0b01_01_11],
            [
                (
                    "memory",
                    "read, argmem: readwrite, target_mem0: none, target_mem1: none",
                )
            ],
        ),
        ([0, 33], [("uwtable", "")]),
        ([1, 103, 2**64 - 1], [("dead_on_return", "")]),
        ([1, 103, 8], []),
        ([1, 106, 0b0101_0101], [("denormal-fp-math", "preserve-sign,preserve-sign")]),
    ],
)
def test_attributes_that_changed_form(fields, expected):
    decoded = decode_attributes(fields, [], LostHints(""))
    assert [(each.name, each.argument) for each in decoded] == expected


@pytest.mark.parametrize(
    ("triple", "old", "new"),
    [
        ("riscv64-linux-gnu", "e-m:e-i64:64-n64-S128", "e-m:e-i64:64-n32:64-S128"),
        ("riscv32-elf", "e-m:e-p:32:32-n32-S128", "e-m:e-p:32:32-n32-S128"),
        ("wasm32", "e-i64:64-n32:64", "e-i64:64-i128:128-n32:64"),
        (
            "x86_64-linux",
            "e-m:e-i64:64-S128",
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-S128",
        ),
    ],
)
def test_data_layouts(triple, old, new):
    assert upgrade_layout(old, triple) == new
    assert upgrade_layout(new, triple) == new


def test_a_sized_dead_on_return_gets_a_warning(capsys):
    decode_attributes([1, 103, 8, 1, 103, 4], [], LostHints("new.bc"))
    assert capsys.readouterr().err.count("new.bc: LLVM 22 has no 'dead_on_return'") == 1


def test_the_other_hints_of_llvm_23_get_warnings(capsys):
    text = print_module(read_bitcode((SAMPLES / "hints23.bc").read_bytes(), "hints23.bc"))
    assert 'module asm "nop"' in text and "= uitofp i32" in text
    warnings = capsys.readouterr().err
    assert [warnings.count(hint) for hint in ("module asm", "fast-math", "prefalign")] == [1] * 3


def test_local_types_of_llvm_23_do_not_wait_for_their_bodies():
    module = read_bitcode((SAMPLES / "hints23.bc").read_bytes(), "hints23.bc", lazy=True)
    [unit] = module.named_metadata["llvm.dbg.cu"]
    assert "local" in [each.text("name") for each in unit.node("retainedTypes").operands]


def test_a_lazy_module_has_all_its_declarations():
    data = (SAMPLES / "clang9.bc").read_bytes()
    lazy, eager = (read_bitcode(data, "clang9.bc", lazy) for lazy in (True, False))
    assert [each.name for each in lazy.functions] == [each.name for each in eager.functions]
