"""What is written as bitcode reads back the same."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from imugi.formats.bitcode.bit_reader import BLOCK, BlockExtent, Cursor, Stream
from imugi.formats.bitcode.bit_writer import BlockWriter
from imugi.formats.bitcode.reader import read_bitcode
from imugi.formats.bitcode.writer import write_bitcode
from imugi.formats.text.printer import print_module
from imugi.ir.attributes import Attribute, attribute_set
from imugi.support.errors import InputError
from imugi.support.names import quote_bytes

SAMPLES = Path(__file__).parent / "samples"
UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
seeded = settings(max_examples=40, derandomize=True, database=None, **UNTIMED)


def through_bitcode(module):
    return read_bitcode(write_bitcode(module), module.path)


def assert_unchanged(module):
    assert print_module(through_bitcode(module)) == print_module(module)


@pytest.mark.parametrize("name", ["globals.ll", "instructions.ll", "debug.ll"])
def test_samples(parse, name):
    assert_unchanged(parse((SAMPLES / name).read_text()))


@seeded
@given(st.lists(st.tuples(st.integers(0, 99), st.lists(st.integers(0, 2**64 - 1))), min_size=1))
def test_records(records):
    block, file = BlockWriter(30), BlockWriter()
    for code, fields in records:
        block.record(code, fields)
    file.block(block)
    stream = Stream(file.finish())
    top = Cursor(stream, BlockExtent(-1, 2, 0, len(stream.words)))
    assert top.advance() == BLOCK
    assert Cursor(stream, top.inner).records() == records


@st.composite
def typed_constants(draw, depth=2):
    kind = draw(st.sampled_from(["int", "double", "bytes"] + ["array", "struct"] * (depth > 0)))
    if kind == "int":
        width = draw(st.sampled_from([2, 8, 33, 63, 64, 65, 128, 200]))
        return f"i{width}", str(draw(st.integers(-(2 ** (width - 1)), 2 ** (width - 1) - 1)))
    if kind == "double":
        return "double", f"0x{draw(st.integers(0, 2**64 - 1)):016X}"
    if kind == "bytes":
        data = draw(st.binary(max_size=9))
        return f"[{len(data)} x i8]", "c" + quote_bytes(data)
    members = draw(st.lists(typed_constants(depth - 1), min_size=1, max_size=3))
    if kind == "array":
        type, value = members[0]
        return f"[3 x {type}]", f"[{type} {value}, {type} zeroinitializer, {type} {value}]"
    listed = ", ".join(f"{type} {value}" for type, value in members)
    return "{" + ", ".join(type for type, _ in members) + "}", "{" + listed + "}"


@seeded
@given(constant=typed_constants(), name=st.binary(min_size=1).filter(lambda name: 0 not in name))
def test_constants_and_names(parse, constant, name):
    assert_unchanged(parse(f"@{quote_bytes(name)} = global {constant[0]} {constant[1]}"))


@seeded
@given(order=st.permutations(range(1, 7)), opcode=st.sampled_from(["add nsw", "xor", "ashr exact"]))
def test_values_used_before_their_definition(parse, order, opcode):
    blocks = [f"b{i}:\n%v{i} = {opcode} i32 %v{i - 1}, {i}\nbr label %b{i + 1}\n" for i in order]
    body = f"br label %b1\nb7:\nret i32 %v6\n{''.join(blocks)}"
    assert_unchanged(parse(f"define i32 @f(i32 %v0) {{\n{body}}}"))


def test_bodies_wait_until_they_are_used(parse):
    data = write_bitcode(parse((SAMPLES / "instructions.ll").read_text()))
    module = read_bitcode(data, "lazy.bc", lazy=True)
    assert len(module.get_function("funclets").blocks) == 5
    waiting = [function.name for function in module.functions if function.loader]
    assert waiting == ["arithmetic", "memory", "itanium"]


def test_a_block_whose_address_another_body_takes_is_known_at_once(parse):
    text = """define void @f() { br label %b  b: ret void }
              define ptr @g() { ret ptr blockaddress(@f, %b) }"""
    module = read_bitcode(write_bitcode(parse(text)), "lazy.bc", lazy=True)
    assert module.get_function("f").blocks[1].address is not None


def test_the_wrapper_header(parse):
    data = write_bitcode(parse("@g = global i8 7"))
    header = b"".join(word.to_bytes(4, "little") for word in (0x0B17C0DE, 0, 20, len(data), 0))
    assert "@g = global i8 7" in print_module(read_bitcode(header + data + b"junk", "apple.bc"))


def declaration_with(parse, attribute):
    module = parse("declare void @f()")
    function = module.functions[0]
    function.attributes = function.attributes.with_function(attribute_set([attribute]))
    return module


def test_an_unknown_attribute_stays_in_bitcode_and_warns_in_text(parse, capsys):
    module = through_bitcode(declaration_with(parse, Attribute("#900", "1 900 42")))
    assert module.functions[0].attributes.function.get("#900").argument == "1 900 42"
    assert not capsys.readouterr().err
    assert not parse(print_module(module)).functions[0].attributes.function.attributes
    assert "warning" in capsys.readouterr().err


def test_an_attribute_without_a_number_warns(parse, capsys):
    module = through_bitcode(declaration_with(parse, Attribute("from_the_future")))
    assert not module.functions[0].has_attribute("from_the_future")
    assert "warning: bitcode cannot hold the attribute 'from_the_future'" in capsys.readouterr().err


def test_metadata_that_names_a_removed_global_reads_as_null(parse):
    module = parse("@g = global i8 0\n!named = !{!0}\n!0 = !{ptr @g}")
    module.remove(module.variables)
    assert "!0 = !{null}" in print_module(through_bitcode(module))


def test_metadata_in_a_bundle(parse):
    call = 'call void @f(i8 0) [ "tag"(metadata !"a", i8 %x, metadata !"b") ]'
    assert_unchanged(parse(f"define void @f(i8 %x) {{ {call} ret void }}"))


def test_metadata_among_variadic_arguments_is_refused(parse):
    module = parse('define void @f() { call void (...) @llvm.fake.use(metadata !"a") ret void }')
    with pytest.raises(InputError, match="bitcode cannot hold metadata"):
        write_bitcode(module)
