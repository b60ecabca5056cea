"""`imugi cc` says what became of a loop's pragma, and of a custom instruction beside vectors."""

import re

import pytest

# A pragma, a loop, and what is not done to it at -O2 with vectors.
COUNTED = "for (int i = 0; i < n; i++)"
PRAGMAS = [
    ("clang loop vectorize(enable)", f"{COUNTED} p[i] = g(i);", "vectorised"),
    ("clang loop distribute(enable)", f"{COUNTED} p[i] = g(i);", "distributed"),
    ("clang loop unroll(full)", f"{COUNTED} p[i] = g(i);", "unrolled"),
    ("unroll 4", "while (*p) p += g(1);", "unrolled"),
    ("unroll 4", f"{COUNTED} p[i] = g(i);", ""),
    ("clang loop vectorize(enable) unroll_count(2)", f"{COUNTED} p[i * n] += q[i];", ""),
    ("clang loop vectorize_width(4)", f"{COUNTED} {{ if (p[i] == 3) break; p[i]++; }}", ""),
    ("clang loop vectorize(disable) distribute(disable)", f"{COUNTED} p[i]++;", ""),
]
LOOPS = {
    "a.c": "int g(int);\n"
    + "".join(
        f"void f{number}(int *p, int *q, int n) {{\n#pragma {pragma}\n{loop} }}\n"
        for number, (pragma, loop, _) in enumerate(PRAGMAS)
    )
}
ABSDIFF = {
    "new.py": """from imugi.backend import CUSTOM_0, R, instruction
instruction("absdiff rd, rs1, rs2", R(CUSTOM_0, 0, 1), does="smax(rs1, rs2) - smin(rs1, rs2)")""",
    "main.c": "int a[99], b[99]; void f(int *, int *, int); int main(void) { f(a, b, *a); }",
}


def test_only_pragmas_that_fail_are_warned_of(shell):
    said = shell("imugi cc -O2 -march=rv64gcv -Werror -c a.c", LOOPS)
    found = re.findall(r"a\.c:(\d+):1: warning: .* is not (\w+) as its pragma asks", said)
    assert found == [(str(3 * n + 4), each[2]) for n, each in enumerate(PRAGMAS) if each[2]]


@pytest.mark.parametrize(
    ("flags", "status", "text"),
    [
        ("-O2 -Werror=pass-failed", 1, "error: .* the target has no vector extension"),
        ("-O1 -march=rv64gcv", 0, "not vectorised .* needs -O2"),
        ("-O0", 0, r"\A\Z"),
        ("-O1 -Wno-pass-failed", 0, r"\A\Z"),
        ("-O1 -w -march=rv64gcv -Rpass=loop-vectorize", 0, "note: nothing is vectorised at -O1"),
        ("-O1 -w -Rpass-missed=loop-vectorize", 0, "note: rv64gc has no vector extension"),
        ("-O2 -w -march=rv64gcv -Rpass-analysis=loop-vectorize", 0, "scalar: it calls `g`"),
        ("-O2 -w -march=rv64gcv -Rpass-missed", 0, "scalar: it calls `g`"),
        ("-O2 -w -march=rv64gcv -Rpass-missed -Rno-pass-missed", 0, r"\A\Z"),
    ],
)
def test_flags_that_ask_why(shell, flags, status, text):
    first = {"a.c": LOOPS["a.c"].partition("void f1")[0]}
    assert re.search(text, shell(f"imugi cc {flags} -c a.c", first, status))


@pytest.mark.parametrize(
    ("kind", "count", "text"),
    [
        ("*restrict", "1024", "'absdiff' is never selected"),
        ("*restrict", "8", "'absdiff' is never selected"),
        ("*", "n", "in @f, but only in the scalar copy"),
    ],
)
def test_the_designer_hears_of_vector_code(shell, kind, count, text):
    y = "b[2 * i]" if count == "n" else "b[i]"  # Pointers out of step need a scalar copy.
    source = f"""void f(int {kind} a, int {kind} b, int n) {{
      for (int i = 0; i < {count}; i++) a[i] = a[i] > {y} ? a[i] - {y} : {y} - a[i]; }}"""
    command = "imugi cc -O2 -march=rv64gcv -load=new.py -c f.c"
    said = shell(command, ABSDIFF | {"f.c": source})
    assert text in said and "not selected in the vector code of @f" in said
    assert shell(f"{command} -fno-vectorize -fno-slp-vectorize") == ""


def test_with_lto_the_link_reports(shell):
    source = """void f(int *a, int *b, int n) {
    #pragma clang loop distribute(enable)
      for (int i = 0; i < n; i++) a[i] = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i]; }"""
    command = "imugi cc -O2 -flto -load=new.py"
    assert shell(f"{command} -c main.c f.c", ABSDIFF | {"f.c": source}) == ""
    said = shell(f"{command} -report-instructions main.o f.o").splitlines()
    assert len(said) == 2 and "not distributed" in said[0] and "selected in @main" in said[1]


@pytest.mark.parametrize(
    ("pragma", "runs"),
    [
        ("once", 1),
        ("clang loop vectorize(disable) distribute(disable) pipeline(disable)", 1),
        ("nounroll_and_jam", 1),
        ("clang loop vectorize_width(16)", 2),
    ],
)
def test_clang_runs_again_only_for_a_pragma_that_may_fail(shell, pragma, runs):
    source = f"void f(int *p, int n) {{\n#pragma {pragma}\n{COUNTED} p[i]++; }}"
    said = shell("imugi cc -O1 -w -v -S a.c", {"a.c": source})
    assert said.count("-disable-llvm-passes") == runs
