"""The directives that people write and compilers do not."""

import pytest
from assembly import contents, object_of, read_elf, relocations

from imugi.support.errors import InputError


def symbols(data):
    table = read_elf(data).get_section_by_name(".symtab")
    return {
        each.name: (each["st_info"]["bind"][4:], each["st_shndx"] != "SHN_UNDEF", each["st_value"])
        for each in table.iter_symbols()
        if each.name
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".WORD 1; .IF 0; .Byte 2; .ELSE; .BYTE 3; .ENDIF", "01000000 03"),
        (".dc.a 1; .dc.b 2; .dc 3; .dc.s 1.0", "0100000000000000 02 0300 0000803f"),
        (".ds.b 1; .ds 1; .dcb.w 2, 0x102; .dcb.s 1, 2.0", "00 0000 02010201 00000040"),
        (
            ".half 9; .balignw 8, 0x102; .word 7; .p2alignl 4, 5",
            "0900020102010201 0700000005000000",
        ),
        ('.string16 "a"; .base64 "aGk="; .float16 1.0', "61000000 6869 003c"),
        ("a: .byte 1; .org 3, 9; .org a + 4; . = . + 1; .byte 2", "010909 00 00 02"),
        (".byte 1; .subsection 2; .byte 2; .text 1; .byte 3; .previous; .byte 4", "01 03 0204"),
        (".pushsection .text, 1; b: .byte b - a; .popsection; a: .byte 7, 7", "0707 02"),
        ('.ifeqs "a", "a"; .byte 1; .endif; .ifnes "a", "a"; .byte 2; .endif', "01"),
        (".rep 2; .byte 1; .endr; .end; .byte 2", "0101"),
        (r".macro m; .byte \+; .endmacro; m; m", "0001"),
        (
            ".altmacro; .macro m a, b; LOCAL x; x: .byte a, b; .endm; m %1+2, <4, 5>; m 6, 7",
            "0304050607",
        ),
        (r".altmacro; .macro m n; .byte 1&n; .endm; .noaltmacro; n = 3; m 0", "01"),
        (
            ".option exact; addi a0, a0, 1; c.nop; .option noexact; addi a0, a0, 1",
            "13051500 0100 0505",
        ),
        (".nop; .nop 4", "0100 01000100"),
        ("c.addi a0, 2f - 1f; 1: .byte 0; 2:", "0505 00"),
        (".option arch, +zbkb1p0, -c; brev8 t0, t0", "93d27268"),
        (".option arch, rv64i_zcmp; cm.push {x1, x8-x9, x18}, -48", "76b8"),
        (".option arch, +zfa; fli.s fa0, 0x1p-8; fli.d fa0, 1e0", "530512f0 530518f2"),
    ],
)
def test_makes_these_bytes(text, expected):
    assert contents(object_of(text)) == bytes.fromhex(expected)


def test_li_takes_a_sign_extended_number_on_rv32():
    assert contents(object_of("li a0, 0xffffffffffff8000", "rv32i")) == bytes.fromhex("3785ffff")


def test_a_weak_reference_is_weak_unless_its_target_is_named_too():
    data = object_of(".weakref a, x; .weakref b, y; .weakref c, z; .quad a, b, y")
    assert symbols(data) == {"x": ("WEAK", False, 0), "y": ("GLOBAL", False, 0)}
    assert [each[2] for each in relocations(data)] == ["x", "y", "y"]


def test_versions_rename_or_copy_symbols():
    text = ".symver f, f@V1; .symver g, g@@@V2; .symver h, h@@@V3; .globl f, g; nop; f: g: .quad h"
    defined = ("GLOBAL", True, 2)
    assert symbols(object_of(text)) == {
        **dict.fromkeys(["f", "f@V1", "g@@V2"], defined),
        "h@V3": ("GLOBAL", False, 0),
    }


def test_written_relocations_take_their_place():
    data = object_of("1: nop; .quad y; .reloc 1b, R_RISCV_NONE, x + 4; .reloc 6, BFD_RELOC_32, 8")
    assert relocations(data) == [(0, 0, "x", 4), (2, 2, "y", 0), (6, 1, "", 8)]


def test_the_linker_measures_across_a_subsection_if_it_may_shrink_code():
    data = object_of("a: .subsection 1; b: .word b - a; .previous; call f", relax=True)
    assert [(at, name) for at, _, name, _ in relocations(data)][2:] == [(8, "b"), (8, "a")]


def test_flags_tell_the_whole_files_isa():
    assert read_elf(object_of("", "rv64gc_ztso"))["e_flags"] == 0x15
    assert read_elf(object_of(".option arch, +c; nop", "rv32i"))["e_flags"] == 0


def test_a_section_has_the_flags_of_every_directive():
    data = object_of('.section a, "a"; .section a, "awR"; .section b, "e"')
    assert [read_elf(data).get_section_by_name(each)["sh_flags"] for each in "ab"] == [
        0x200003,
        0x80000000,
    ]


def test_a_tail_call_needs_no_landing_pad():
    assert contents(object_of("tail f", "rv64i_zicfilp")) == bytes.fromhex("97030000 67800300")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vsetvli t0, a0, e8, m1, ta, ma", "needs the V extension"),
        (".option arch, +v, +zvqdotq; vqdot.vv v1, v2, v3", "it lacks zvqdotq"),
        (".option arch, +xtheadba; th.addsl a0, a0, a0, 1", "it lacks xtheadba"),
        ("hfence.gvma", "needs the H extension"),
        ("zip a0, a0", "only for RV32"),
        (".option norvc; c.nop", "needs the C extension"),
        (".option arch, +zbbb", "unknown extension 'zbbb'"),
        ("csrr a0, mstatos", "no control and status register; did you mean 'mstatus'"),
        ("c.lw a6, 0(a0)", "cannot take 'a6': use x8 to x15"),
        ("c.lwsp a0, 0(a0)", "cannot take 'a0': use sp"),
        (".option arch, +zacas; amocas.q a1, a2, (a0)", "even register"),
        (".option arch, rv64i_zcmp; cm.push {ra, s1}, -16", "is no list"),
        (".option arch, rv64i_zcmp; cm.pop {ra, s0-s1}, 16", "from 32 to 80"),
        (".option arch, rv64i_zcmp; cm.mvsa01 s0, s0", "needs rs1 != rs2"),
        (".option arch, +zfa; fli.s fa0, 0.3", "none of the 32 constants"),
        (".option exact; c.j 1f; .space 4000; 1:", "cannot reach"),
        (".word 0; .org 2", "further on"),
        (".org elsewhere", "further on"),
        (".reloc 9, R_RISCV_NONE", "in this section"),
        (".macro m a:req; .endm; m", "needs a value for 'a'"),
        ('.include "absent.s"', "cannot find 'absent.s'"),
        (".endif", "no block"),
        (".err", "'.err' is reached"),
    ],
)
def test_says_what_is_wrong(text, cause):
    with pytest.raises(InputError, match=cause):
        object_of(text)
