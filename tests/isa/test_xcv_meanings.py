"""What the CORE-V example's instructions give, beside values worked out from the manual."""

import pytest
from custom_machines import EXAMPLES

from imugi.codegen.options import CodegenOptions
from imugi.driver.assembly import assemble_for, target_for
from imugi.driver.plugins import load_plugin
from imugi.simulate.library import Library
from imugi.support.context import Context

# The text, and a0 after it, where a0 = 0x11223344, a1 = 0xC64A5933 and a2 = 0x0102FE83.
ROWS = [
    ("cv.bitrev a0, a1, 0, 4", 0x0CC9A526),
    ("cv.bitrev a0, a1, 1, 4", 0x0CC65A19),
    ("cv.bitrev a0, a1, 2, 4", 0x216B244B),
    ("cv.extract a0, a1, 7, 28", 0xFFFFFFFC),
    ("cv.extractu a0, a1, 7, 8", 0x59),
    ("cv.insert a0, a1, 7, 4", 0x11223334),
    ("cv.clb a0, a1", 1),
    ("cv.clip a0, a1, 0", 0xFFFFFFFF),
    ("cv.clipu a0, a2, 9", 255),
    ("cv.addurn a0, a1, a2, 4", 0x0C74D57B),
    ("cv.add.b a0, a1, a2", 0xC74C57B6),
    ("cv.sra.sci.h a0, a1, 4", 0xFC640593),
    ("cv.cmplt.sci.b a0, a2, 2", 0xFF00FFFF),
    ("cv.sdotsp.b a0, a1, a2", 0x11223344 - 58 + 2 * 74 - 2 * 89 - 125 * 51),
    ("cv.shuffle.b a0, a1, a2", 0x594A4AC6),
    ("cv.pack.h a0, a1, a2", 0xC64A0102),
    ("sw a1, -4(sp); addi a0, sp, -4; cv.lw a0, (a0), 8", 0xC64A5933),
    (
        """li a0, 0; li a3, 5; cv.setupi 1, 3, 2f
        cv.setup 0, a3, 1f; addi a0, a0, 1; nop; nop
        1: addi a0, a0, 100; nop
        2:""",
        315,
    ),
    (
        """cv.starti 0, 1f; cv.endi 0, 2f; cv.counti 0, 4; li a0, 0
        1: csrr a1, 0xcc2; nop; add a0, a0, a1
        2:""",
        4 + 3 + 2 + 1,
    ),
]


@pytest.fixture(scope="module")
def code():
    options = CodegenOptions()
    options.triple = "riscv32"
    text = "\n".join(f".globl f{n}; f{n}: {row[0]}\nret" for n, row in enumerate(ROWS))
    with Context():
        load_plugin(EXAMPLES / "xcv.py")
        yield Library(assemble_for(target_for(options), text, []))


@pytest.mark.parametrize("index", range(len(ROWS)), ids=[row[0].split()[0] for row in ROWS])
def test_it_gives(code, index):
    assert code.call(f"f{index}", 0x11223344, 0xC64A5933, 0x0102FE83) % 2**32 == ROWS[index][1]
