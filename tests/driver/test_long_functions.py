"""Functions longer than the caches and batches that keep a walk's memory small."""

from backend_tools import assembly, library

STEPS = 2500


def chain(start, steps, end):
    lines = [f"%v{i + 1} = {steps(i)}" for i in range(STEPS)]
    return "\n".join(["define i64 @f(i64 %x) {", f"%v0 = {start}", *lines, end, "}"])


def test_every_line_is_printed_and_emitted_once(parse):
    text = chain("add i64 %x, 1", lambda i: f"mul i64 %v{i}, %x", f"ret i64 %v{STEPS}")
    printed = [line.strip() for line in str(parse(text)).splitlines() if line.startswith("  ")]
    assert printed == text.splitlines()[1:-1]
    assert sum(line.startswith("mul ") for line in assembly(text)) == STEPS
    assert library(text).call("f", 3) % 2**64 == 4 * 3**STEPS % 2**64


def test_known_bits_are_found_again_once_forgotten(optimise):
    end = f"%low = and i64 %v0, 3\n%sum = add i64 %low, %v{STEPS}\nret i64 %sum"
    text = chain("shl i64 %x, 2", lambda i: f"udiv i64 %v{i}, %x", end)
    assert f"ret i64 %v{STEPS}" in optimise(text, "instcombine")
