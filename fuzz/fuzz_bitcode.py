"""Fuzzes the bitcode reader with atheris: `python fuzz/fuzz_bitcode.py CORPUS [libFuzzer flags]`.

The corpus folder is seeded from the tests' samples. Any input must be refused with InputError, or
else be printed, and be written as bitcode that reads again.
"""

import random
import sys
from pathlib import Path

import atheris

UNWATCHED = [
    "imugi.formats.bitcode.bit_reader",
    "imugi.formats.bitcode.bit_writer",
    "imugi.formats.text",
]

with atheris.instrument_imports(include=["imugi"], exclude=UNWATCHED):
    from imugi.formats.bitcode.bit_reader import BLOCK, END, Cursor, Span, Stream
    from imugi.formats.bitcode.bit_writer import BlockWriter
    from imugi.formats.bitcode.codes import MAGIC, BlockId
    from imugi.formats.bitcode.faults import Malformed
    from imugi.formats.bitcode.reader import read_bitcode
    from imugi.formats.bitcode.writer import write_bitcode
    from imugi.formats.text.printer import print_module
    from imugi.formats.text.reader import read_text
    from imugi.support.errors import InputError

SAMPLES = Path(__file__).parent.parent / "tests" / "bitcode" / "samples"


def try_input(data):
    try:
        module = read_bitcode(data, "input.bc")
        print_module(module)
        again = write_bitcode(module)
    except InputError:
        return
    read_bitcode(again, "output.bc")


def entries(stream, span):
    """A block as a list of [code, fields, blob], and of [BLOCK, kind, entries] for inner blocks."""
    cursor = Cursor(stream, span)
    found = []
    while cursor.index < span.end or span.kind >= 0:
        cursor.blob = b""
        code = cursor.advance()
        if code == END:
            break
        if code != BLOCK:
            found.append([code, cursor.fields, cursor.blob])
        elif cursor.inner.kind == BlockId.INFO:
            Cursor(stream, cursor.inner).read_shared_abbreviations()
        else:
            found.append([BLOCK, cursor.inner.kind, entries(stream, cursor.inner)])
    return found


def written(kind, listed):
    out = BlockWriter(kind)
    for code, fields, rest in listed:
        if code == BLOCK:
            out.block(written(fields, rest))
        elif rest:
            out.blob(code, fields, rest)
        else:
            out.record(code, fields)
    return out


def places(listed):
    for index, entry in enumerate(listed):
        yield from places(entry[2]) if entry[0] == BLOCK else [(listed, index)]


def mutate(data, max_size, seed):
    """Mostly edits whole records and fields, since most edits of bits derail all that follows."""
    chance = random.Random(seed)
    stream = Stream(data)
    try:
        top = entries(stream, Span(-1, 2, 1, len(stream.words)))
    except (Malformed, LookupError, RecursionError):
        top = []
    records = list(places(top))
    if not records or chance.random() < 0.1:
        return atheris.Mutate(data, max_size)
    listed, index = chance.choice(records)
    fields = listed[index][1]
    at = chance.randrange(len(fields) + 1)
    near = max(sum(fields[at : at + 1]) + chance.choice([-1, 1]), 0)
    number = chance.choice([near, near, 0, chance.randrange(70), (1 << chance.randrange(65)) - 1])
    way = chance.randrange(10)
    if way == 0:
        del listed[index]
    elif way == 1:
        listed.insert(chance.randrange(len(listed)), listed[index])
    elif way == 2:
        listed[index][0] = chance.randrange(70)
    else:
        fields[at : at + (way != 3)] = [] if way == 4 else [number]
    return (MAGIC + written(-1, top).finish())[:max_size]


def seed(corpus):
    corpus.mkdir(exist_ok=True)
    for sample in SAMPLES.glob("*.ll"):
        module = read_text(sample.read_bytes(), sample.name)
        (corpus / sample.stem).write_bytes(write_bitcode(module))
    for sample in SAMPLES.glob("*.bc"):
        (corpus / sample.stem).write_bytes(sample.read_bytes())


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, try_input, custom_mutator=mutate)
    atheris.Fuzz()
