"""Damaged and absurd bitcode is refused, and nothing else happens."""

import random
from pathlib import Path

import pytest

from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.codes import MAGIC, BlockId, ConstantCode, ModuleCode, TypeCode
from imugi.formats.bitcode.reader import read_bitcode
from imugi.formats.bitcode.writer import write_bitcode
from imugi.formats.text.printer import print_module
from imugi.support.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
I8 = (TypeCode.INT, [8])


def module_of(types, constants=(), records=(), version=2):
    module = BlockWriter(BlockId.MODULE)
    module.record(ModuleCode.VERSION, [version])
    for kind, contents in ((BlockId.TYPES, types), (BlockId.CONSTANTS, constants)):
        block = BlockWriter(kind)
        for code, fields in contents:
            block.record(code, fields)
        module.block(block)
    for code, fields in records:
        module.record(code, fields)
    file = BlockWriter()
    file.block(module)
    return MAGIC + file.finish()


def shared_halves(depth):
    types = [I8] + [(TypeCode.ARRAY, [2, level]) for level in range(depth)]
    constants = [(ConstantCode.SET_TYPE, [0]), (ConstantCode.INT, [2])]
    for level in range(depth):
        constants += [(ConstantCode.SET_TYPE, [level + 1]), (ConstantCode.AGGREGATE, [level] * 2)]
    return module_of(types, constants)


ABSURD = {
    "holds no module": MAGIC,
    "before LLVM 5": module_of([I8], version=1),
    "unknown kind of type": module_of([(99, [])]),
    "unknown kind of record": module_of([I8], records=[(99, [])]),
    "refers to nothing": module_of([(TypeCode.ARRAY, [1, 2**63])]),
    "contains itself": module_of([(TypeCode.STRUCT, [0, 0])]),
    "a type nested": module_of([I8] + [(TypeCode.ARRAY, [1, level]) for level in range(300)]),
    "characters to spell": module_of(
        [I8] + [(TypeCode.LITERAL_STRUCT, [0, n, n]) for n in range(60)]
    ),
    "within itself": module_of([I8], [(ConstantCode.BINARY, [0, 0, 0])]),
    "too large": shared_halves(60),
}


@pytest.mark.parametrize("cause", ABSURD)
def test_absurd_modules(cause):
    with pytest.raises(InputError, match=f"^bad.bc: error: .*{cause}"):
        read_bitcode(ABSURD[cause], "bad.bc")


def test_a_file_cut_short_names_its_producer():
    with pytest.raises(InputError, match="(?s)cut short.*LLVM9"):
        read_bitcode((SAMPLES / "clang9.bc").read_bytes()[:900], "bad.bc")


@pytest.mark.parametrize("name", ["globals.ll", "instructions.ll", "debug.ll"])
def test_flipped_bits(parse, name):
    original = write_bitcode(parse((SAMPLES / name).read_text()))
    chance = random.Random(name)
    refused = 0
    for _ in range(60):
        data = bytearray(original)
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        try:
            print_module(read_bitcode(bytes(data), "bad.bc"))
        except InputError:
            refused += 1
    assert 0 < refused < 60
