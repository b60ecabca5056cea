"""Every vector instruction and pseudo-instruction is what llvm-mc makes of it, both ways."""

import random
import re
import struct
import subprocess

import pytest
from assembly import contents, declarations, object_of

from imugi.assembler import vectors
from imugi.assembler.disassembler import Disassembler
from imugi.cores.extensions import parse_isa
from imugi.isa.standard.v import VECTOR_EXTENSIONS, vector_instructions
from imugi.support.errors import InputError

EVERYTHING = "rv64i_" + "_".join(VECTOR_EXTENSIONS)


def llvm(isa, text, *flags):
    features = "-mattr=+" + ",+".join(parse_isa(isa)[1])
    command = ["llvm-mc-22", f"-triple=riscv{isa[2:4]}", features, *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def llvm_results(isa, lines, *flags):
    """What it prints for each line, or None where it complains."""
    done = llvm(isa, "".join(f"{line}\n" for line in lines), *flags)
    refused = {int(n) - 1 for n in re.findall(r"<stdin>:(\d+):\d+: (?:error|warning)", done.stderr)}
    printed = iter([line.strip() for line in done.stdout.splitlines() if line.strip() != ".text"])
    return [None if at in refused else next(printed) for at in range(len(lines))]


def disassembler(isa):
    width, extensions = parse_isa(isa)
    return Disassembler(declarations(width, *extensions), width, extensions)


def sample_words(count):
    """Registers are often the same, so that aliases and overlaps turn up."""
    chance = random.Random(1)
    for each in vector_instructions(64).values():
        for _ in range(count if each.fields == 1 else 2):
            usual = [0, chance.choice([8, 16, 31])]
            values = [
                chance.choice([*usual, operand.field.decode(chance.getrandbits(32))])
                for operand in each.operands
            ]
            yield each.encode(values, chance.random() < 0.5)


def bytes_of(word):
    return " ".join(f"{byte:#04x}" for byte in struct.pack("<I", word))


@pytest.mark.parametrize("isa", [EVERYTHING, "rv32i_zve32x_zvkb", "rv32i_zve64f_zvknhb"])
def test_words_disassemble_as_with_llvm(isa):
    """Every opcode is tried too, so that none is missing from the table."""
    words = list(sample_words(6 if "zvbb" in isa else 1))
    words += [top << 25 | funct3 << 12 | 0x457 for top in range(128) for funct3 in range(8)]
    words += [top << 25 | n << 15 | 0x2477 for top in range(64, 96) for n in range(32)]
    unary = [(top, funct3) for top in (0x10, 0x12, 0x13, 0x14, 0x27) for funct3 in (1, 2, 3)]
    words += [t << 26 | 1 << 25 | n << 15 | f << 12 | 0x457 for t, f in unary for n in range(32)]
    words += [top << 20 | opcode for top in range(0x400) for opcode in (0x407, 0x6427)]
    words += [number << 20 | 0x7057 for number in range(0x110)]
    ours = disassembler(isa)
    theirs = llvm_results(isa, [f"[{bytes_of(word)}]" for word in words], "-disassemble")
    pairs = [(hex(word), ours.text(word), text or "") for word, text in zip(words, theirs)]
    assert [each for each in pairs if each[1] != each[2]][:8] == []


def test_lines_assemble_or_are_refused_as_with_llvm():
    isa = EVERYTHING
    reader = disassembler(isa)
    lines = [text for word in sample_words(3) if (text := reader.text(word))]
    # LLVM lets these overwrite the start of their source, which no type allows.
    reserved = re.compile(r"v(.ext|l.xseg)\S+\s(v\d+),.* \2\b")
    lines = [each for each in lines if not reserved.match(each)]
    theirs = llvm_results(isa, lines, "-show-encoding")
    good = [line for line, printed in zip(lines, theirs) if printed]
    accepted, refused = [], []
    for line, printed in zip(lines, theirs):
        try:
            printed or object_of(line, isa)
        except InputError:
            refused.append(line)
        else:
            accepted += [] if printed else [line]
    assert accepted == [] and len(refused) > 100
    expected = bytes(int(n, 16) for each in theirs if each for n in re.findall(r"0x(\w\w)\b", each))
    assert contents(object_of("\n".join(good), isa)) == expected


def test_pseudo_instructions_expand_as_with_llvm():
    lines = ["vle8.v v1, 0(a0)", "vsetvli a0, a1, 0xd1", "vsetivli a0, 3+4, e16, mf2, tu, ma"]
    lines += ["vsetvli a0, a1, e32", "vsetvli a0, a1, e32, m4", "VADD.VI v1, v2, -(1 << 4)"]
    for name, text in vectors._PSEUDOS.items():
        real, *words = text.split()
        instruction = vector_instructions(64)[real]
        texts = ["v8", "v16", "v24"][: len({each for each in words if each.isdigit()})]
        texts[0] = "a0" if instruction.operand("rd") else texts[0]
        texts[1:] = ["(a1)"] if instruction.reads_memory or instruction.writes_memory else texts[1:]
        lines.append(f"{name} {', '.join(texts)}")
        lines += [f"{lines[-1]}, v0.t"] if instruction.mask.name == "OPTIONAL" else []
    for name in vectors._ONE_LESS:
        lines += [f"{name} v1, v2, {n}{mask}" for n in (-15, 0, 1, 16) for mask in ("", ", v0.t")]
    for name in ("vmsge.vx", "vmsgeu.vx"):
        lines += [f"{name} v1, v2, a0{rest}" for rest in ("", ", v0.t", ", v0.t, v3")]
        lines += [f"{name} v0, v2, a0{rest}" for rest in ("", ", v0.t, v3")]
    done = llvm("rv64iv", "\n".join(lines), "-show-encoding")
    assert done.stderr == ""
    expected = bytes(int(n, 16) for n in re.findall(r"0x(\w\w)[],]", done.stdout))
    assert contents(object_of("\n".join(lines), "rv64iv")) == expected
