import os

import pytest

from imugi.cli.building import count_jobs
from imugi.cli.flags import JOBS, parse_flags
from imugi.support.errors import InputError
from imugi.toolchain.plugin_marks import dependency_rules, line_markers
from imugi.toolchain.request import Request, Source, Stop
from imugi.toolchain.target import ClangTarget


def test_each_word_goes_to_its_step():
    request = Request("-O2 -I inc -DX=1 a.c -lm b.o -Wl,-s -L lib c.S -Wall -load=p.py -ox".split())
    assert request.front_end_flags == ["-O2", "-I", "inc", "-DX=1", "-Wall"]
    items = [item.language if isinstance(item, Source) else item for item in request.link_items]
    assert items == ["c", "-lm", "b.o", "-Wl,-s", "-L", "lib", "assembler-with-cpp"]
    assert (request.output, request.level, request.own_flags) == ("x", "O2", ["-load=p.py"])


def test_flags_are_seen_inside_lists():
    request = Request(["-Wl,--gc-sections,-T,a.ld", "a.o", "-Wp,-MMD,a.d"])
    assert request.linker_words == ["--gc-sections", "-T", "a.ld", "a.o"]
    assert request.has("-MMD") and request.last_value("-MF") == "a.d"


def test_the_earliest_stop_and_the_last_level_win():
    request = Request("-c -E -S -O3 -Os".split())
    assert (request.stop, request.level) == (Stop.PREPROCESS, "Os")


def test_a_language_holds_until_it_is_reset():
    request = Request("-x c++ a.c -x none b.c d.ll".split())
    assert [source.language for source in request.sources] == ["c++", "c", "ir"]


def test_no_source_is_left_for_the_linkers_driver_to_compile():
    request = Request("a.CPP b.asm c.hh d.h e.i".split(), is_cxx=True)
    languages = ["c++", "assembler", "c++-header", "c++-header", "c++-cpp-output"]
    assert [source.language for source in request.sources] == languages
    with pytest.raises(InputError, match=r"a\.m: error: a \.m file is not supported"):
        Request(["a.m"])
    assert Request("-x c a.m".split()).sources[0].language == "c"


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ("-fprofile-generate -fno-profile-use", "pgo-instr-gen"),
        ("-fprofile-use=a -fno-profile-generate", "pgo-instr-use"),
        ("-fprofile-generate -fno-profile-instr-generate", ""),
        ("-fprofile-use=a -fno-profile-use", ""),
    ],
)
def test_a_profile_flag_is_undone_only_by_its_own_opposite(flags, left):
    assert Request(flags.split()).profiling.partition("<")[0] == left


def test_response_files_nest_but_not_for_ever(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outer").write_text("-c @inner")
    (tmp_path / "inner").write_text("'a b.c'")
    assert Request(["@outer"]).inputs == ["a b.c"]
    (tmp_path / "inner").write_text("@outer")
    with pytest.raises(InputError, match="without end"):
        Request(["@outer"])


@pytest.mark.parametrize(
    ("given", "march", "abi"),
    [
        (("", "", ""), "rv64gc", "lp64d"),
        (("riscv32-unknown-elf", "", ""), "rv32imac", "ilp32"),
        (("", "", "ilp32d"), "rv32gc", "ilp32d"),
        (("", "rv32imc_zicond", ""), "rv32imc_zicond", "ilp32"),
        (("riscv64-unknown-elf", "", ""), "rv64imac", "lp64"),
        (("riscv32-linux-gnu", "", ""), "rv32imafdc", "ilp32d"),
        (("", "", "ilp32e"), "rv32e", "ilp32e"),
        (("", "rv32imafc", ""), "rv32imafc", "ilp32f"),
        (("", "rv32i_zfh", ""), "rv32i_zfh", "ilp32f"),
        (("", "rva22u64", ""), "rva22u64", "lp64d"),
        (("", "rv32em", ""), "rv32em", "ilp32e"),
        (("", "rv64i2p1_m2p0_f2p2_d2p2", ""), "rv64i2p1_m2p0_f2p2_d2p2", "lp64d"),
    ],
)
def test_what_is_not_said_of_the_target_is_derived(given, march, abi):
    target = ClangTarget(*given)
    assert (target.march, target.abi) == (march, abi)


def test_a_parallel_make_gets_one_process_a_job(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setenv("MAKEFLAGS", "s -- NAME=-j")
    assert count_jobs(parse_flags([], [JOBS])) == 8
    monkeypatch.setenv("MAKEFLAGS", "s -j4 --jobserver-auth=3,4")
    assert count_jobs(parse_flags([], [JOBS])) == 1
    assert count_jobs(parse_flags(["-j3"], [JOBS])) == 3


def test_a_plug_in_is_a_dependency(tmp_path):
    rules = dependency_rules(b"a.o: a.c \\\n a.h\na.h:\n", ["my plug.py"])
    assert rules == b"a.o: a.c \\\n a.h my\\ plug.py\na.h:\n"
    plugin = tmp_path / "plugin.py"
    plugin.write_text("one")
    before = line_markers([str(plugin)])
    plugin.write_text("two")
    assert line_markers([str(plugin)]) != before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cc", "no input files"),
        ("cc -o", "-o needs a value"),
        ("cc missing.c", "missing.c: error: no such file"),
        ("cc -c a.c a.c -o x", "several inputs"),
        ("cc --target=x86_64-linux-gnu a.c", "not RISC-V"),
        ("cc -save-temps a.c", "-save-temps is not supported"),
        ("cc -mcpu=vexriscv a.c", "add -march"),
        ("cc -mllvm stray a.c", "not 'stray'"),
        ("run --profile=no a.c", "takes no value"),
        ("cc -static", "no input files"),
        ("cc -c a.c", "imugi[run]"),
        ("run --emulator=spike a.c", "the choices are"),
        ("run --emulator=qemu a.c", "found no qemu-riscv64"),
    ],
)
def test_refusals(imugi, tmp_path, monkeypatch, arguments, message):
    (tmp_path / "a.c").write_text("")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("IMUGI_TOOLCHAIN", "system")
    done = imugi(*arguments.split(), cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr


def test_extensions_are_listed_without_versions():
    extensions = ClangTarget("", "rv32i2p1_m_zba1p0_zicond", "").extensions
    assert extensions == ["i", "m", "zicond", "zmmul", "zba"]


def test_a_value_is_never_taken_for_a_flag_or_an_input():
    request = Request("-MJ x -G 0 -resource-dir D -Xlinker -c --output=y -uhook -znow a.o".split())
    assert (request.inputs, request.output, request.stop) == (["a.o"], "y", Stop.LINK)
    assert request.link_items == ["-Xlinker", "-c", "-u", "hook", "-z", "now", "a.o"]
    assert request.link_flags == ["-G", "0", "-resource-dir", "D"]


DOUBLING = """
{head}
define void @double(ptr %p, i64 %n) {attributes} {{
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %old = load i32, ptr %at
  %new = shl i32 %old, 1
  store i32 %new, ptr %at
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""
RISCV = 'target triple = "riscv64"'
X86 = 'target triple = "x86_64-unknown-linux-gnu"'
WITH_ABI = f'{RISCV}\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !"target-abi", !"lp64d"}}'


@pytest.mark.parametrize(
    ("head", "features", "flags", "is_vectorised"),
    [
        ("", "", "-march=rv64gcv", True),
        (RISCV, "", "-march=rva23u64", True),
        (RISCV, "+m,+zicond", "-march=rv64gcv", True),
        (RISCV, "+v", "-march=rv64gc", True),
        (X86, "+sse2", "-march=rv64gcv", True),
        (RISCV, "", "-march=rv64gc", False),
        (WITH_ABI, "+m,+f,+d", "-march=rv64gcv", False),
    ],
)
def test_passes_know_the_extensions_that_ir_is_compiled_for(
    imugi, tmp_path, head, features, flags, is_vectorised
):
    attributes = f'"target-features"="{features}"' if features else ""
    (tmp_path / "a.ll").write_text(DOUBLING.format(head=head, attributes=attributes))
    done = imugi("cc", "-O2", "-S", *flags.split(), "a.ll", "-o", "-", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert ("vle32.v" in done.stdout) == is_vectorised


@pytest.mark.parametrize(
    ("own", "added", "is_vectorised"),
    [
        ("", "+v", True),
        ("+m,-v", "+rva23u64", True),
        ("+v,+zve32x", "+zbb", True),
        ("+v,+zve32x", "-zve32x", False),
        ("", "+m", False),
        ("+zve64x,-zve32x", "+zbb", False),
    ],
)
def test_opt_hands_its_extensions_on_to_llc(imugi, own, added, is_vectorised):
    text = DOUBLING.format(head=RISCV, attributes=f'"target-features"="{own}"')
    done = imugi("llc", input=imugi("opt", "-O2", "-S", f"-mattr={added}", input=text).stdout)
    assert done.returncode == 0, done.stderr
    assert ("vle32.v" in done.stdout) == is_vectorised


def test_opt_refuses_an_unknown_extension(imugi):
    done = imugi("opt", "-S", "-mattr=+zbbb", input="")
    assert done.returncode == 1 and "zbbb" in done.stderr
