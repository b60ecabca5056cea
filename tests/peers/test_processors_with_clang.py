import re
import subprocess

import pytest

from imugi.cores.extensions import arch_string
from imugi.targets.riscv.processors import CPUS

ONE_OF_EACH = {extensions: name for name, extensions in CPUS.items() if extensions}


@pytest.mark.parametrize("name", ONE_OF_EACH.values())
def test_a_processor_has_the_extensions_that_clang_gives_it(name):
    command = ["clang-22", "--target=riscv64", f"-mcpu={name}", "--print-enabled-extensions"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    isa = re.search(r"ISA String: (\S+)", printed)[1]
    assert isa == arch_string(int(isa[2:4]), CPUS[name].split())
