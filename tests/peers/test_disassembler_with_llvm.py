"""The disassembler's text beside LLVM's."""

import random
import re
import subprocess

import pytest
from assembly import declarations
from isa_samples import ISAS, random_operands

from imugi.assembler.disassembler import Disassembler
from imugi.cores.extensions import parse_isa


def llvm_texts(words, isa, *flags):
    """Each word's text, or "" if it is no instruction."""
    width, extensions = parse_isa(isa)
    features = ",+".join(extensions).replace("zicfi", "experimental-zicfi")
    lines = [
        "[" + " ".join(map(hex, word.to_bytes(4 if word & 3 == 3 else 2, "little"))) + "]\n"
        for word in words
    ]
    command = ["llvm-mc-22", "-disassemble", f"-triple=riscv{width}", f"-mattr=+{features}", *flags]
    done = subprocess.run(command, input="".join(lines), capture_output=True, text=True)
    invalid = {int(each) - 1 for each in re.findall(r"<stdin>:(\d+):.*invalid", done.stderr)}
    texts = iter(done.stdout.splitlines())
    return ["" if at in invalid else next(texts).strip() for at in range(len(words))]


def differences(words, isa, uses_aliases):
    width, extensions = parse_isa(isa)
    ours = Disassembler(declarations(width, *extensions), width, extensions)
    ours.uses_aliases = uses_aliases
    theirs = llvm_texts(words, isa, *[] if uses_aliases else ["-M", "no-aliases"])
    # LLVM has some hints only as aliases, and cannot decode these valid words.
    known = r"mop.r.28\tzero|mop.rr.7\tzero, zero" + r"|fcvt.(d.h|h.d)" * isa.startswith("rv32im")
    known += "" if uses_aliases else r"|lpad|(c.)?ntl|pause"
    theirs = [re.sub(r"cm.mvsa01\t(s\d), \1", "", each) for each in theirs]  # It is reserved.
    found = [(hex(word), ours.text(word), text) for word, text in zip(words, theirs)]
    return [each for each in found if each[1] != each[2] and not re.match(known, each[1])]


@pytest.mark.parametrize("uses_aliases", [True, False])
@pytest.mark.parametrize("isa", ISAS[2:])
def test_writes_every_instruction_as_llvm_does(isa, uses_aliases):
    width, extensions = parse_isa(isa)
    chance = random.Random(3)
    words = [
        each.encode(random_operands(each, chance))
        for each in declarations(width, *extensions).everything()
        for _ in range(30 if each.extension in ("i", "zca", "zicsr") else 3)
    ]
    assert differences(list(dict.fromkeys(words)), isa, uses_aliases)[:8] == []


@pytest.mark.parametrize("isa", ISAS[2:])
def test_refuses_the_words_that_llvm_does(isa):
    chance = random.Random(4)
    words = [chance.getrandbits(32) & chance.getrandbits(32) | 3 for _ in range(3000)]
    words = [each for each in words if each & 0x1C != 0x1C]
    words += [each for each in chance.sample(range(1 << 16), 3000) if each & 3 != 3]
    assert differences(words, isa, False)[:8] == []
