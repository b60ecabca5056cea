"""Whole programs for the simulator, made with Imugi's own assembler and no linker."""

import struct

from assembly import object_of

from imugi.simulate.elf import open_elf
from imugi.simulate.linker import Image
from imugi.simulate.process import Process

BASE, BOARD_BASE = 0x10000, 0x80000000
EXIT = "li a7, 93; ecall"


def executable(xlen, code, address=BASE, attributes=""):
    """An ELF file of one segment with every right, which starts at its first byte."""
    header, entry_size, word = (64, 56, "Q") if xlen == 64 else (52, 32, "I")
    names = b"\0.riscv.attributes\0\5" + attributes.encode() + b"\0"
    section = struct.Struct(f"<II4{word}II2{word}")
    start = header + entry_size
    sections = bytes(section.size) + section.pack(1, 3, 0, 0, start, len(names), 0, 0, 1, 0)
    fields = (2, 243, 1, address, header, start + len(names), 0, header, entry_size, 1)
    data = b"\x7fELF" + struct.pack(
        f"<3B9xHHI3{word}I6H", xlen // 32, 1, 1, *fields, section.size, 2, 1
    )
    place = (4096, address, address, len(code), len(code))
    if xlen == 64:
        data += struct.pack("<II6Q", 1, 7, *place, 4096)
    else:
        data += struct.pack("<8I", 1, *place, 7, 4096)
    return (data + names + sections).ljust(4096, b"\0") + code


def program(xlen, text, address=BASE):
    code = object_of(text, f"rv{xlen}g_zbb")
    image = Image([open_elf(code, "")], address, lambda name: None)
    return executable(xlen, bytes(image.data), address)


def process(xlen, text, **options):
    """It exits with a0."""
    return Process(program(xlen, f"{text}\n{EXIT}"), ["program"], **options)


def status(xlen, text):
    return process(xlen, text).run()
