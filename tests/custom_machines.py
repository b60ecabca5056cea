"""Loops in IR, and the means to compare their code for custom instructions with the plain code."""

import re
from pathlib import Path

from backend_tools import compiled, library

from imugi.isa.custom import hardware_loop, instruction, state
from imugi.isa.encoding import CUSTOM_0, CUSTOM_1, Format, I, R, S
from imugi.support.context import Context

EXAMPLES = Path(__file__).parent.parent / "examples"
DATA = bytes((37 * each * each + each) % 251 for each in range(1024))


def declare_updates():
    instruction("lwp rd, (rs1), imm", I(CUSTOM_0, 2), "rd = sext32(load32(rs1)); rs1 = rs1 + imm")
    instruction("swp rs2, (rs1), imm", S(CUSTOM_1, 2), "store32(rs1, rs2); rs1 = rs1 + imm")
    instruction("lwr rd, (rs1), rs2", R(CUSTOM_0, 3, 0), "rd = load32s(rs1); rs1 = rs1 + rs2")


def declare_loop(bits=12, csrs=True, **keywords):
    """Its label has so many bits."""
    for index, name in enumerate(["first", "last", "trips"]):
        state(name, csr=0x800 + index if csrs else None)
    hardware_loop("first", "last", "trips", **{"shortest": 3, "aligned": True, **keywords})
    layout = f"{'0' * (12 - bits)} label[{bits + 1}:2] rs1 100 00000 0101011"
    does = "first = next_pc; last = pc + label; trips = rs1"
    instruction("repeat rs1, label", Format(layout, unsigned="label"), does)


def loop(body, before="", after="", test="%again = icmp ne i32 %next, %n", head="", guard="sgt"):
    """`@f(%p, %n, %k)` returns the last `%t`. The body has `%i`, `%s` and `%x`, which is `p[i]`."""
    text = f"""{head}
    define i32 @f(ptr %p, i32 %n, i32 %k) {{
    entry: ; {before} ; %any = icmp {guard} i32 %n, 0 ; br i1 %any, label %loop, label %done
    loop:
      %i = phi i32 [0, %entry], [%next, %latch]
      %s = phi i32 [1, %entry], [%t, %latch]
      %q = getelementptr inbounds i32, ptr %p, i32 %i
      %x = load i32, ptr %q
      {body}
      %next = add nuw i32 %i, 1 ; {test} ; br i1 %again, label %loop, label %done
    done:
      %r = phi i32 [7, %entry], [%t, %latch] ; {after or "ret i32 %r"}
    }}"""
    return (text if "latch:" in text else text.replace("%latch", "%loop")).replace(" ; ", "\n")


def mnemonics(text, width=32, features="m", **fields):
    listing = compiled(text, width, features, **fields).decode()
    return re.findall(r"^\t(?:\.insn.*# )?([a-z][\w.]*)", listing, re.M)


def outcomes(text, width, features, rows):
    code = library(text, width, features)
    found = []
    for row in rows:
        code.processor.map(0x5000000, 8192)
        code.processor.write(0x5000000, DATA * 8)
        result = code.call("f", 0x5000800, *row, limit=1_000_000) % 2**32
        found.append((result, code.processor.read(0x5000000, 8192)))
    return found


def agrees(text, width=32, features="m", rows=((0, 3), (1, 5), (2, -1), (3, 0), (40, 9))):
    """Does it return and store what it would with no custom instruction?"""
    with Context():
        expected = outcomes(text, width, features, rows)
    return outcomes(text, width, features, rows) == expected
