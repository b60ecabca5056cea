"""Every vector instruction computes what QEMU does, at random types, lengths, masks and data.

A case is a block of data. The program loads all the registers from it, runs the instruction, and
stores them back. At the end it prints all the blocks.
"""

import os
import random
import shutil
import struct
import subprocess

import pytest
from assembly import contents, object_of
from simulated_programs import BASE, executable
from test_simulator_with_qemu import random_float, random_integer

from imugi.assembler.vectors import vector_text
from imugi.cores.extensions import apply_features
from imugi.isa.standard.v import VECTOR_EXTENSIONS, vector_instructions
from imugi.isa.standard.v.model import ELEMENT_WIDTHS, GROUP_EIGHTHS, VectorWalk
from imugi.simulate.process import Process

EXTENSIONS = apply_features(VECTOR_EXTENSIONS)
DATA = BASE + (1 << 18)
WORDS = "a0 a1 fa0 fcsr vcsr vl vtype".split()  # Eight bytes each, at the start of a case.
REGISTERS, SCRATCH = 64, 960
KINDS = {16: "h", 32: "s", 64: "d"}


def harness(xlen, length):
    """`enter` is at 4 and `leave` at 256. s0 points at the case, and s1 is its size."""
    size = "w" if xlen == 32 else "d"

    def transfer(way, whole):
        lines = [f"{way}{size} a0, 0(s0); {way}{size} a1, 8(s0); f{way}d fa0, 16(s0)"]
        lines += [f"addi t0, s0, {REGISTERS}"]
        return lines + [f"{whole} v{n}, (t0); addi t0, t0, {length}" for n in range(0, 32, 8)]

    lines = ["j 1f", *transfer("l", "vl8r.v"), "lw t0, 24(s0); fscsr t0"]
    lines += [f"lw t0, 32(s0); csrw vcsr, t0; lw t0, 40(s0); l{size} t1, 48(s0)"]
    lines += ["vsetvl zero, t0, t1; ret; .org 256", *transfer("s", "vs8r.v")]
    lines += [f"csrr t0, {e}; s{size} t0, {8 * WORDS.index(e)}(s0)" for e in WORDS[3:]]
    return [*lines, "add s0, s0, s1; ret; 1:"]


class Trial:
    def __init__(self, xlen, length, is_harsh=False):
        self.is_harsh = is_harsh
        self.xlen, self.length, self.chance = xlen, length, random.Random(xlen + length)
        # No case crosses a page: there QEMU may abort on a first-fault load.
        self.size = 1 << (REGISTERS + 4 * length + SCRATCH - 1).bit_length()
        self.scratch = self.size - SCRATCH
        self.cases, self.names, self.words = [], [], []
        # A case's registers are slices of these, since making each element anew is slow.
        self.pools = {
            (bits, is_float): b"".join(
                (self.element(bits, is_float) % 2**bits).to_bytes(bits // 8, "little")
                for _ in range(4096)
            )
            for bits in ELEMENT_WIDTHS
            for is_float in [False, True][: 1 + (bits > 8)]
        }

    def element(self, bits, is_float):
        if is_float:
            return random_float(self.chance, KINDS[bits])
        return random_integer(self.chance, bits)

    def slice(self, size, bits=64, is_float=False):
        pool = self.pools[bits, is_float]
        start = self.chance.randrange(len(pool) - size) & -8
        return pool[start : start + size]

    def choose(self, instruction, sew):
        """A legal word and group, if there are any. Operands are close, so that they overlap."""
        chance = self.chance
        for _ in range(60):
            code, lmul = chance.choice(list(GROUP_EIGHTHS.items()))
            near, values = chance.choice([0, 8, 16]), []
            for each in instruction.operands:
                if each.is_vector:
                    number = chance.choice([near + chance.randrange(8), chance.randrange(32)])
                    values.append(number & -instruction.alignment(each, sew, lmul))
                elif each.name[0] in "rf":
                    values.append(11 if each.name == "rs2" else 10)
                else:
                    values.append(each.field.decode(chance.getrandbits(32)))
            word = instruction.encode(values, chance.random() < 0.5)
            is_long = self.length // 8 * lmul // sew >= instruction.element_group
            if instruction.extension == "zvknha" and lmul < 8:
                continue  # QEMU wrongly refuses these.
            if sew <= 8 * lmul and is_long and instruction.allows(word, sew, lmul):
                if not instruction.reads_at_two_widths(word, sew, lmul):
                    return word, code, lmul
        return None

    def add(self, instruction, sew):
        chosen = self.choose(instruction, sew)
        if chosen is None:
            return
        (word, code, lmul), chance, step = chosen, self.chance, self.length // 8
        most, type = (
            step * lmul // sew,
            chance.getrandbits(2) << 6 | sew.bit_length() - 4 << 3 | code,
        )
        if self.is_harsh and instruction.writes_at_other_width(word, sew, lmul):
            type |= 0xC0  # It is agnostic whatever the policy, but QEMU goes by the policy.
        if instruction.walk is VectorWalk.FROM_SCALAR:
            type &= ~0x40  # QEMU never fills this one's tail.
        vl = chance.choice([most, most, chance.randint(0, most), chance.randint(0, most + 1)])
        if instruction.element_group > 1:
            vl = min(vl, most) & -instruction.element_group
        registers = bytearray(chance.randbytes(32 * step))
        a0, a1, fa0 = self.element(min(sew, self.xlen), False), 0, self.element(max(sew, 16), True)
        if "bf16" in instruction.mnemonic:
            fa0 |= 2**64 - 2**16  # With a broken box, QEMU reads a half's NaN.
        if chance.random() < 0.5:
            a0 = self.element(self.xlen, False)
        is_access = instruction.reads_memory or instruction.writes_memory
        for each in instruction.sources:
            size, bits = instruction.registers(each, sew, lmul) * step, max(each.width(sew), 8)
            data = self.slice(size, bits, each.is_float)
            if each.is_index and (is_access or chance.random() < 0.7):
                picks = chance.choices(
                    range(256 if is_access else min(most + 2, 256)), k=size * 8 // bits
                )
                data = b"".join(n.to_bytes(bits // 8, "little") for n in picks)
            elif each.width(sew) == 1 and chance.random() < 0.5:
                data = bytes(a & b & c for a, b, c in zip(data, self.slice(size), self.slice(size)))
            start = each.field.decode(word) * step
            registers[start : start + size] = data
        if is_access:
            a0 = DATA + self.size * len(self.cases) + self.scratch + 416 + chance.choice([0, 0, 3])
            a1 = chance.randint(-416 // most + 1, 416 // most)
        elif any(each.is_index for each in instruction.operands) and chance.random() < 0.8:
            a0 = chance.randint(0, most + 1)
        elif instruction.walk is VectorWalk.SLIDE_DOWN:
            a0 %= 2**31  # QEMU's sum of this and the index may wrap round.
        elif "slide1" in instruction.mnemonic and sew > self.xlen:
            a0 %= 2**31  # QEMU does not extend its sign.
        elif instruction.walk is VectorWalk.CONFIGURE:
            a0, a1 = chance.randint(0, 300), chance.choice([type, type, 4, 0x20, 0x100])
            word = instruction.encode([chance.choice([0, 10]), 10, 11 if word >> 30 == 2 else type])
        words = [a0 % 2**self.xlen, a1 % 2**self.xlen, fa0, chance.randrange(5) << 5]
        head = struct.pack("<7Q8x", *words, chance.randrange(4) << 1, vl, type)
        self.cases.append((head + registers).ljust(self.scratch, b"\0") + self.slice(SCRATCH))
        self.words.append(word)
        text = vector_text(word, self.xlen, EXTENSIONS, False, False)
        self.names.append(f"{text} with SEW {sew}, LMUL {lmul / 8}, vl {vl}")

    def program(self):
        def assembled(lines):
            return contents(object_of("\n".join(lines), f"rv{self.xlen}gv"))

        code = assembled([*harness(self.xlen, self.length), f"li s0, {DATA}; li s1, {self.size}"])
        code += assembled([f"li s2, {BASE}"])
        enter, leave = assembled(["jalr 4(s2)"]), assembled(["jalr 256(s2)"])
        code += b"".join(enter + struct.pack("<I", word) + leave for word in self.words)
        code += assembled([f"li a0, 1; li a1, {DATA}; sub a2, s0, a1; li a7, 64; ecall"])
        code += assembled(["li a0, 0; li a7, 93; ecall"])
        assert len(code) < DATA - BASE
        return executable(self.xlen, code.ljust(DATA - BASE, b"\0") + b"".join(self.cases))

    def difference(self, index, ours, theirs):
        rows = zip(*[struct.iter_unpack("<Q", each) for each in (self.cases[index], ours, theirs)])
        shown = [
            f"  {WORDS[at] if at < len(WORDS) else 8 * at - REGISTERS}: {was:#x}"
            f" -> ours {mine:#x}, QEMU's {other:#x}"
            for at, ((was,), (mine,), (other,)) in enumerate(rows)
            if mine != other
        ]
        return "\n".join([self.names[index], *shown[:3]])


def run_in_qemu(path, xlen, length, is_harsh=False):
    qemu = shutil.which(f"qemu-riscv{xlen}", path="/opt/qemu-10/usr/bin:" + os.environ["PATH"])
    extensions = ",".join(f"{each}=true" for each in ["zfh", "zfbfmin", *VECTOR_EXTENSIONS])
    cpu = f"rv{xlen},vlen={length},{extensions}"
    cpu += ",rvv_ta_all_1s=true,rvv_ma_all_1s=true,rvv_vl_half_avl=true" * is_harsh
    return subprocess.run([qemu, "-cpu", cpu, path], stdout=subprocess.PIPE, check=True).stdout


def assert_same(trial, path, capture):
    path.write_bytes(trial.program())
    path.chmod(0o700)
    theirs = run_in_qemu(path, trial.xlen, trial.length, trial.is_harsh)
    options = {"vector_length": trial.length, "is_harsh": trial.is_harsh}
    assert Process(path.read_bytes(), ["trial"], **options).run() == 0
    ours, size = capture.readouterr().out, trial.size
    assert len(ours) == len(theirs) == size * len(trial.cases)
    blocks = [(ours[at : at + size], theirs[at : at + size]) for at in range(0, len(ours), size)]
    wrong = {trial.names[n].split()[0]: n for n, (a, b) in enumerate(blocks) if a != b}
    shown = [trial.difference(n, *blocks[n]) for n in list(wrong.values())[:12]]
    assert not wrong, "\n".join([" ".join(wrong), *shown])


@pytest.mark.parametrize("xlen, length, is_harsh", [(64, 128, True), (32, 256, False)])
def test_each_instruction_computes_what_qemu_does(xlen, length, is_harsh, tmp_path, capfdbinary):
    trial, table = Trial(xlen, length, is_harsh), vector_instructions(xlen)
    for instruction in table.values():
        for sew in ELEMENT_WIDTHS:
            if instruction.takes_width(sew, EXTENSIONS):
                for _ in range(1 if instruction.fields > 1 else 3):
                    trial.add(instruction, sew)
    assert len({name.split()[0] for name in trial.names}) == len(table)
    assert_same(trial, tmp_path / "trial", capfdbinary)


def test_the_estimates_of_every_half_are_qemus(tmp_path, capfdbinary):
    trial = Trial(64, 1024)
    for name in ("vfrec7.v", "vfrsqrt7.v"):
        for first in range(0, 1 << 16, 512):
            head = struct.pack("<7Q8x", 0, 0, 0, first // 512 % 5 << 5, 0, 512, 0b001011)
            halves = struct.pack("<512H", *range(first, first + 512))
            trial.cases.append((head + halves).ljust(trial.size, b"\0"))
            trial.words.append(vector_instructions(64)[name].encode([8, 0]))
            trial.names.append(f"{name} from {first:#x}")
    assert_same(trial, tmp_path / "trial", capfdbinary)


def test_the_same_words_are_illegal(tmp_path, capfdbinary):
    """Each runs with no elements. A handler of SIGILL marks its byte, and skips it."""
    start = f"""j 1f
        ld t0, 176(a2); addi t0, t0, 4; sd t0, 176(a2); li t0, 1; sb t0, 0(s0); ret
    1:  li t0, {BASE + 4}; addi sp, sp, -1024; sd t0, 0(sp); sd zero, 8(sp); sd zero, 16(sp)
        li a0, 4; mv a1, sp; li a2, 0; li a3, 8; li a7, 134; ecall; li s0, {DATA}; mv a0, sp"""
    end = f"""li a0, 1; li a1, {DATA}; sub a2, s0, a1; li a7, 64; ecall
        li a0, 0; li a7, 93; ecall"""
    chance, table, lines, names = random.Random(2), vector_instructions(64), [start], []
    for instruction in [each for each in table.values() if each.walk is not VectorWalk.CONFIGURE]:
        for _ in range(1 if instruction.fields > 1 else 5):
            row, (code, lmul) = chance.randrange(4), chance.choice(list(GROUP_EIGHTHS.items()))
            numbers = [chance.choice([0, 0, 4, 6, 8, 8, 12, 16, 1, 7, 30]) for _ in range(3)]
            scalars = {"rs1": 10, "rd": 28}
            values = [
                number if each.is_vector else scalars.get(each.name, 0)
                for each, number in zip(instruction.operands, numbers)
            ]
            word, sew = instruction.encode(values, chance.random() < 0.3), 8 << row
            if sew <= 8 * lmul and not instruction.reads_at_two_widths(word, sew, lmul):
                lines.append(f"vsetivli zero, 0, {row << 3 | code}; .word {word}; addi s0, s0, 1")
                text = vector_text(word, 64, EXTENSIONS, False, False)
                names.append(f"{text or hex(word)} with SEW {sew}, LMUL {lmul / 8}")
    code = contents(object_of("\n".join([*lines, end]), "rv64gv"))
    path = tmp_path / "trial"
    path.write_bytes(executable(64, code.ljust(DATA - BASE + len(names), b"\0")))
    path.chmod(0o700)
    theirs = run_in_qemu(path, 64, 128)
    assert Process(path.read_bytes(), ["trial"]).run() == 0
    ours = capfdbinary.readouterr().out
    assert len(ours) == len(theirs) == len(names) and 0.2 < sum(ours) / len(ours) < 0.8
    wrong = [f"{name}: ours {a}" for name, a, b in zip(names, ours, theirs) if a != b]
    assert not wrong, "\n".join(wrong[:40])
