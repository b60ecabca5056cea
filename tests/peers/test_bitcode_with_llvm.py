"""LLVM 22 sees the same module before and after Imugi reads or writes its bitcode."""

import re
import subprocess
from pathlib import Path

import pytest

from imugi.formats.bitcode.reader import read_bitcode
from imugi.formats.bitcode.writer import write_bitcode
from imugi.formats.text.printer import print_module

SAMPLES = Path(__file__).parents[1] / "bitcode" / "samples"
TEXTS = ["globals.ll", "instructions.ll", "debug.ll"]


def opt(data, *flags):
    done = subprocess.run(["opt-22", *flags], input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def as_llvm_sees(data):
    return re.sub(rb"source_filename.*|;.*", b"", opt(data, "-S"))


def assert_both_forms_match(bitcode):
    module = read_bitcode(bitcode, "input.bc")
    assert as_llvm_sees(print_module(module).encode()) == as_llvm_sees(bitcode)
    assert as_llvm_sees(write_bitcode(module)) == as_llvm_sees(bitcode)


@pytest.mark.parametrize("name", TEXTS)
def test_samples(name):
    assert_both_forms_match(opt((SAMPLES / name).read_bytes()))


@pytest.mark.parametrize("clang", ["clang-14", "clang-22"])
def test_what_clang_writes(clang):
    flags = ["--target=riscv64-linux-gnu", "-O1", "-g", "-c", "-emit-llvm", "-o", "-"]
    made = subprocess.run([clang, *flags, SAMPLES / "versions.c"], check=True, capture_output=True)
    assert_both_forms_match(made.stdout)


@pytest.mark.parametrize("name", ["llvm7.bc", "clang9.bc"])
def test_old_bitcode(name):
    assert_both_forms_match((SAMPLES / name).read_bytes())


def test_old_intrinsics_are_upgraded_as_llvm_upgrades_them(parse):
    text = (SAMPLES.parents[1] / "text" / "samples" / "intrinsics.ll").read_text()
    assert as_llvm_sees(print_module(parse(text)).encode()) == as_llvm_sees(text.encode())


def test_metadata_in_a_bundle():
    call = b'call void @f(i8 0) [ "tag"(metadata !"a", i8 %x, metadata !"b") ]'
    assert_both_forms_match(opt(b"define void @f(i8 %x) { " + call + b" ret void }"))


@pytest.mark.parametrize(
    "triple",
    "riscv32be amdgcn spirv64 ve i686-pc-windows-gnu x86_64-pc-linux-gnux32 arm64_32-apple-watchos"
    " armv7k-apple-watchos mipsisa64r6el powerpc64-ibm-aix wasm32-unknown-emscripten".split(),
)
def test_default_layouts(parse, triple):
    types = ["i8", "i64", "i128", "double", "fp128", "x86_fp80", "<16 x i8>", "<64 x i8>", "{i8}"]
    types += [f"ptr addrspace({space})" for space in (0, 3, 7, 8, 270, 272)]
    loads = " ".join(f"load {type}, ptr %p" for type in types)
    text = f'target triple = "{triple}" define void @f(ptr %p) {{ {loads} ret void }}'
    expected = as_llvm_sees(text.encode())
    module = parse(text)
    assert as_llvm_sees(print_module(module).encode()) == expected
    assert module.layout.big_endian == (b'datalayout = "E' in expected)


def test_clang_23_becomes_what_llvm_22_reads():
    module = read_bitcode((SAMPLES / "clang23.bc").read_bytes(), "clang23.bc")
    assert b"define dso_local i32 @use(" in opt(write_bitcode(module), "-S")


def test_unversioned_debug_info_that_is_unsound(parse):
    module = parse("""!llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, imports: !{i32 0})
        !1 = !DIFile(filename: "a.c", directory: "")""")
    assert b"DICompileUnit" not in opt(write_bitcode(module), "-S")


def test_strict_calls_outside_strict_functions():
    assert_both_forms_match(opt(b"define void @f() {\n call void @f() strictfp\n ret void\n}"))


@pytest.mark.parametrize(
    "text",
    [
        'target triple = "amdgcn-amd-amdhsa"',
        'target triple = "spirv64-unknown-unknown"',
        """define void @f() {
            call <vscale x 8 x i1> @llvm.aarch64.sve.ptrue.nxv4i1(i32 31)
            call i64 @llvm.aarch64.sve.cntb(i32 31)
            ret void }""",
    ],
)
def test_what_text_leaves_unsaid(parse, text):
    assert as_llvm_sees(write_bitcode(parse(text))) == as_llvm_sees(text.encode())
