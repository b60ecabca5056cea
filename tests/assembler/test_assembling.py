"""Assembly to objects: encodings, layout, symbols, relocations and errors."""

import pytest
from assembly import contents, object_of, read_elf, relocations

from imugi.simulate.library import call
from imugi.support.errors import InputError

CALL, ADD32, SUB32, ALIGN, RVC_BRANCH, RELAX, PCREL32 = 19, 35, 39, 43, 44, 51, 57


def symbols(data):
    return {
        each.name: each for each in read_elf(data).get_section_by_name(".symtab").iter_symbols()
    }


@pytest.mark.parametrize(
    "text, expected",
    [
        ("addi a0, a1, -1", "1385f5ff"),
        ("ADDI x10, x11, -1 # a comment; nop", "1385f5ff"),
        ("add a0, a0, a1; ret", "2e958280"),
        (".option norvc; ret /* ;\n ret */; .option rvc; ret", "678000008280"),
        ("fcvt.w.d a0, fa0, rtz; fcvt.w.d a0, fa0", "531505c2537505c2"),
        ("csrr a0, mstatus; fence rw, w", "732500300f001003"),
        (".option arch, +zbb; clz a0, a0", "13150560"),
        (".set n, 1; li a0, n; .set n, n + 1; li a0, n", "05450945"),
        ("li a0, later; .equ later, (b - a) / 2; a: .word 0; b:", "1305200000000000"),
        (".rept 2; .byte 1; .endr; .irp n, 2, 3; .byte \\n; .endr", "01010203"),
        (".macro m a, b=7; .if \\a; .byte \\b; .else; .byte 0; .endif; .endm; m 1; m 0, 5", "0700"),
        ('.ascii "#;,", "\\0"; .byte \'#\'', "233b2c0023"),
        (".byte 1; .p2align 3; .byte 2", "010001001300000002"),
        (".uleb128 b - a; a: .fill 128; b:", "8001" + "00" * 128),
    ],
)
def test_gives_these_bytes(text, expected):
    assert contents(object_of(text)).hex() == expected


@pytest.mark.parametrize("isa", ["rv32i", "rv64gc"])
@pytest.mark.parametrize("gap", [0, 248, 252, 256, 4088, 4092, 4096, 70000])
def test_branches_reach_any_distance(isa, gap):
    text = f".globl f; 1: li a0, 5; ret; .space {gap}; f: beqz a0, 1b; bltz a0, 1f; ret\n"
    data = object_of(text + f".space {gap}; 1: li a0, 7; ret", isa)
    assert [call(data, "f", each) for each in (0, -1, 3)] == [5, 7, 3]


@pytest.mark.parametrize("value", [0, -1, 2048, 0x7FFFFFFF, 0x80000000, -0x123456789ABCDEF])
def test_li_makes_any_constant(value):
    assert call(object_of(f".globl f; f: li a0, {value}; ret"), "f") == value


def test_leaves_to_the_linker_only_what_it_may_shrink():
    text = "a: beqz a0, b; b: beqz a0, c; call f; .p2align 3; c: .data; .word b - a, c - a, f - ."
    data = object_of(text, relax=True)
    assert relocations(data) == [
        (2, RVC_BRANCH, "c", 0),
        (4, CALL, "f", 0),
        (4, RELAX, "", 0),
        (12, ALIGN, "", 6),
    ]
    assert contents(data, ".data")[0] == 2
    assert relocations(data, ".data") == [
        (4, ADD32, "c", 0),
        (4, SUB32, "a", 0),
        (8, PCREL32, "f", 0),
    ]
    assert relocations(object_of(text)) == [(4, CALL, "f", 0)]


def test_symbols_keep_what_is_said_of_them():
    found = symbols(
        object_of(
            '.weak "a \\"b"; .hidden "a \\"b"; .type "a \\"b", @function\n'
            'nop; "a \\"b": nop; .size "a \\"b", . - "a \\"b"; .globl c; c = "a \\"b"\n'
            ".comm d, 12, 8; .local e; .comm e, 4, 4; .Lhidden: .section .tbss; t: .zero 1 << 40"
        )
    )
    first, alias = found['a "b'], found["c"]
    assert (first["st_info"]["bind"], first["st_other"]["visibility"]) == ("STB_WEAK", "STV_HIDDEN")
    assert (alias["st_value"], alias["st_size"], alias["st_info"]["type"]) == (2, 2, "STT_FUNC")
    assert (found["d"]["st_shndx"], found["d"]["st_value"]) == ("SHN_COMMON", 8)
    assert found["e"]["st_info"]["bind"] == "STB_LOCAL"
    assert found["t"]["st_info"]["type"] == "STT_TLS"
    assert ".Lhidden" not in found


def test_groups_hold_their_sections_and_relocations():
    elf = read_elf(object_of('.pushsection .text.f,"axG",@progbits,f,comdat; call g; .popsection'))
    words = elf.get_section_by_name(".group").data()
    members = [elf.get_section(index).name for index in words[4::4]]
    assert (words[0], members) == (1, [".text.f", ".rela.text.f"])


def test_header_and_attributes_tell_the_isa():
    data = object_of(".attribute 4, 16", "rv32imafdc")
    assert (read_elf(data).elfclass, read_elf(data)["e_flags"]) == (32, 5)
    assert contents(data, ".riscv.attributes").endswith(
        b"\4\x10\5rv32i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_zicsr2p0_zmmul1p0_zaamo1p0_zalrsc1p0"
        b"_zca1p0_zcd1p0_zcf1p0\0"
    )


@pytest.mark.parametrize(
    "line, cause",
    [
        ("addd a0, a0, a1", "did you mean 'add'"),
        ("clz a0, a0", "needs the Zbb extension"),
        ("addi a0, a0, 2048", "must be from -2048 to 2047"),
        ("add a0, fa0, a1", "expected 'add rd, rs1, rs2'"),
        ("c.lw a0, 2(a1)", "must be a multiple of 4"),
        ("lui a0, %lo(x)", "cannot take '%lo'"),
        ("addi a0, a0, x", "must be a constant"),
        ("j 1f", "label '1' is never defined"),
        ("j 1f; .space 1 << 20; 1:", "cannot reach"),
        ("a: a:", "already defined"),
        (".byte 256", "does not fit"),
        (".word 1 / 0", "division by zero"),
        (".set a, b; .set b, a", "defined by itself"),
        (".macro m; m; .endm; m", "nested over"),
        (".rept 1 << 40; nop; .endr", "past the limit"),
        (".space 1 << 40", "over the limit"),
        (".cfi_offset ra, 4", "after '.cfi_startproc'"),
        (".bogus", "unknown directive"),
    ],
)
def test_errors_show_the_line(line, cause):
    with pytest.raises(InputError) as caught:
        object_of(f"nop\n\t{line}\nnop")
    assert cause in caught.value.message
    assert caught.value.detail.strip() == line
