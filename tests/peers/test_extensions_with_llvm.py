"""Versions, implications and profiles beside LLVM's."""

import random
import re
import subprocess

from imugi.cores.extensions import PROFILES, VERSIONS, arch_string, parse_isa
from imugi.support.errors import InputError


def test_knows_the_extensions_and_profiles_that_clang_lists():
    command = ["clang-22", "--target=riscv64", "--print-supported-extensions"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ +(\w+) +(\d+)\.(\d+)", listed, re.M)
    assert {name: f"{major}p{minor}" for name, major, minor in rows} == VERSIONS
    assert sorted(re.findall(r"^ +(rv\w+) *$", listed, re.M)) == sorted(PROFILES)


def test_arch_strings_are_llvms():
    chance = random.Random(1)
    names = [each for each in VERSIONS if each not in ("i", "e")]
    scalar = [each for each in names if len(each) == 1 or each.startswith(("zc", "zb", "zk", "za"))]
    lists = [[each] for each in names] + [chance.sample(scalar, 7) for _ in range(400)]
    isas = [*PROFILES] + [
        f"rv{width}i_" + "_".join([each + VERSIONS[each] for each in sorted(words, key=len)])
        for words in lists
        for width in (32, 64)
    ]
    text = "".join([f'.attribute arch, "{each}"\n.byte 1\n' for each in isas])
    done = subprocess.run(
        ["llvm-mc-22", "-triple=riscv32"], input=text, capture_output=True, text=True
    )
    theirs = [re.findall('"(.*)"', each) for each in done.stdout.split(".byte")]
    wrong = []
    for isa, expected in zip(isas, theirs):
        try:
            found = [arch_string(*parse_isa(isa))]
        except InputError:
            found = []
        # LLVM also wants some extension with vectors named beside these.
        if found != expected and (expected or not re.search("zvl|xsfvfbfexp", isa)):
            wrong.append((isa, found, expected))
    assert wrong[:3] == []
