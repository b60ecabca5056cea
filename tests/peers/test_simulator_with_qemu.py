"""Every instruction's meaning computes what QEMU does.

One program tries each with random operands. A case is a block of data, which the program loads
into the registers, and stores back after the instruction. At the end it prints all the blocks.
"""

import os
import random
import shutil
import struct
import subprocess

import pytest
from isa_samples import random_operands
from simulated_programs import BASE, executable

from imugi.cores.extensions import canonical_extensions
from imugi.isa.decoder import InstructionDecoder
from imugi.isa.standard import instruction_set
from imugi.simulate.process import Process

INTEGER = "zba zbb zbc zbs zbkb zbkc zbkx zknd zkne zknh zksed zksh zicond zimop zabha zacas"
MACHINES = {
    "usual": ("m a f d c", f"{INTEGER} zcb zcmop zicboz zawrs zfh zfa zfbfmin"),
    "small": ("m", "zca zcmp zfinx zdinx zhinx"),
}
WITHOUT_FLOATS = ",f=false,d=false,c=false,zfa=false"
UNWRITTEN = ("fsgnjn.h", "fsgnjx.h")  # With Zhinx on RV32, QEMU drops their result.
MARK, CASE, LINK = 29, 30, 31  # The registers of the harness.
FLOATS, FCSR, SCRATCH, MIDDLE, SIZE = 256, 512, 576, 768, 1024  # Offsets in a case.
FORMATS = {"h": (5, 10), "bf": (8, 7), "s": (8, 23), "d": (11, 52)}
DATA, FIRST_CASE = BASE + (1 << 20), 2048


def random_integer(chance, bits):
    edge = chance.choice([0, 1 << chance.randrange(bits), 1 << 31, 1 << bits - 1])
    choices = [edge + chance.randint(-1, 1), -edge, chance.getrandbits(chance.randint(1, bits))]
    return chance.choice([*choices, chance.getrandbits(bits)]) % 2**bits


def random_float(chance, kind):
    """Often special, tiny, huge, near a whole number, or with a run of ones to carry through."""
    exponent_bits, fraction_bits = FORMATS[kind]
    top = 2**exponent_bits - 1
    near = top // 2 + chance.choice([0, 0, 0, -15, 15, -127, 127, 31, 63, fraction_bits])
    exponents = [0, 1, top - 1, top, chance.randint(0, top), *[near + chance.randint(-2, 2)] * 5]
    exponent = min(max(chance.choice(exponents), 0), top)
    fraction = chance.choice([0, *[random_integer(chance, 64)] * 3, chance.getrandbits(64)])
    head = chance.getrandbits(1) << exponent_bits | exponent
    bits = head << fraction_bits | fraction % 2**fraction_bits
    # QEMU reads a bfloat16 with a broken box as a half's NaN, which is a number.
    is_boxed = kind == "bf" or chance.random() < 0.97
    box = -1 << exponent_bits + fraction_bits + 1 if is_boxed else 0
    return (bits | box) % 2**64


class Trial:
    def __init__(self, xlen, extensions):
        self.xlen, self.chance = xlen, random.Random(xlen)
        self.isa = instruction_set(xlen, extensions)
        self.decoder = InstructionDecoder(self.isa)
        self.has_floats = "f" in extensions
        self.code, self.cases, self.names = bytearray(), [], []
        self.emit("jal", 0, FIRST_CASE)
        self.enter = self.transfer("l")
        self.leave = self.transfer("s")
        self.code += bytes(FIRST_CASE - len(self.code))
        self.emit("lui", CASE, DATA >> 12)

    def emit(self, mnemonic, *values):
        self.code += struct.pack("<I", self.isa.find(mnemonic).encode(list(values)))

    def transfer(self, way):
        start, size = len(self.code), "w" if self.xlen == 32 else "d"
        if way == "l":
            self.emit("lw", 1, FCSR, CASE)
            self.emit("csrrw", 0, 3, 1)
        for number in range(1, CASE):
            self.emit(way + size, number, 8 * number, CASE)
        for number in range(32 * self.has_floats):
            self.emit(f"f{way}d", number, FLOATS + 8 * number, CASE)
        if way == "s":
            self.emit("csrrs", 1, 3, 0)
            self.emit("sw", 1, FCSR, CASE)
            self.emit("addi", CASE, CASE, SIZE)
        self.emit("jalr", 0, 0, LINK)
        return start

    def choose(self, short):
        """A word that leaves the harness alone. If it jumps, it jumps over the next."""
        while True:
            values = random_operands(short, self.chance)
            for index, operand in enumerate(short.encoded):
                chosen = {"label": 8, "csr": self.chance.randint(1, 3)}
                values[index] = chosen.get(operand.name, values[index])
            word = short.encode(values)
            long, expanded = self.decoder.expand(short, word)
            fields = long.decode(expanded)
            used = [fields[each.name] for each in long.encoded if "gpr" in each.register_class]
            needs_base = long.reads_memory or long.writes_memory or long.is_jump
            if max(used, default=0) < MARK - 1 and not (needs_base and fields.get("rs1") == 0):
                return word, long, fields

    def add(self, short):
        word, long, fields = self.choose(short)
        chance, xlen = self.chance, self.xlen
        self.emit("jal", LINK, self.enter - len(self.code))
        target = BASE + len(self.code) + 8
        self.code += struct.pack("<I", word if short.size == 4 else word | 1 << 16)  # c.nop
        self.emit("addi", MARK, MARK, 1)
        self.emit("jal", LINK, self.leave - len(self.code))

        registers, scratch = [0] * 64, chance.randbytes(SIZE - SCRATCH)
        for name in long.implicit_reads:
            if name[1:].isdigit():
                registers[int(name[1:])] = random_integer(chance, xlen)
        for operand in [each for each in long.encoded if each.is_register]:
            kind, number = long.meaning.types.get(operand.name), fields[operand.name]
            bits = random_float(chance, kind) if kind in FORMATS else random_integer(chance, 64)
            if operand.register_class == "gpr_pair":
                registers[number + 1] = bits >> 32
            registers[number + 32 * (operand.register_class == "fpr")] = bits
        middle = DATA + SIZE * len(self.cases) + MIDDLE
        if "rlist" in fields:
            registers[2] = middle
            if long.is_jump:
                scratch = target.to_bytes(xlen // 8, "little") * (len(scratch) * 8 // xlen)
        elif "rs1" in fields and (long.reads_memory or long.writes_memory or long.is_jump):
            registers[fields["rs1"]] = (target if long.is_jump else middle) - fields.get("imm", 0)
            if long.mnemonic.startswith("amocas") and chance.random() < 0.5:
                expected = fields.get("rd", fields.get("pd"))
                held = [each % 2**xlen for each in registers[expected : expected + 2]]
                match = b"".join(each.to_bytes(xlen // 8, "little") for each in held)
                scratch = match * (len(scratch) // len(match))
        fcsr = chance.randrange(5) << 5 | chance.choice([0, 0, 0, chance.getrandbits(5)])
        self.cases.append(struct.pack("<64QI60x", *[r % 2**64 for r in registers], fcsr) + scratch)
        self.names.append(f"{short.mnemonic} {fields}")

    def program(self, extensions):
        size = SIZE * len(self.cases)
        self.emit("addi", 10, 0, 1)
        self.emit("lui", 11, DATA >> 12)
        self.emit("sub", 12, CASE, 11)
        for number in (64, 93):  # write, exit
            self.emit("addi", 17, 0, number)
            self.emit("ecall")
            self.emit("addi", 10, 0, 0)
        assert len(self.code) < DATA - BASE and size
        image = bytes(self.code).ljust(DATA - BASE, b"\0") + b"".join(self.cases)
        return executable(self.xlen, image, attributes="_".join([f"rv{self.xlen}i", *extensions]))


def can_be_tried(declaration, decoder):
    """Not those that trap, that need privilege, or that wait."""
    if declaration.stands_for:
        word = declaration.encode(random_operands(declaration, random.Random(0)))
        declaration = decoder.expand(declaration, word)[0]
    is_system = declaration.timing == "csr" and not declaration.mnemonic.startswith("csr")
    return declaration.meaning is not None and not is_system


def qemu_command(xlen, machine, path):
    """Debian's own QEMU may be too old, so `.ci/run` unpacks another."""
    qemu = shutil.which(f"qemu-riscv{xlen}", path="/opt/qemu-10/usr/bin:" + os.environ["PATH"])
    cpu = f"rv{xlen}" + (WITHOUT_FLOATS if machine == "small" else "")
    return [
        qemu,
        "-cpu",
        ",".join([cpu, *[f"{e}=true" for e in MACHINES[machine][1].split()]]),
        path,
    ]


def difference(trial, index, ours, theirs):
    given, start = trial.cases[index], index * SIZE
    rows = zip(
        *[
            struct.iter_unpack("<Q", each)
            for each in (given, ours[start:][:SIZE], theirs[start:][:SIZE])
        ]
    )
    shown = [
        f"  {at}: {was:#x} -> ours {mine:#x}, QEMU's {other:#x}"
        for at, ((was,), (mine,), (other,)) in enumerate(rows)
        if mine != other or (was and at <= FCSR // 8)
    ]
    return "\n".join([trial.names[index], *shown])


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("xlen", [32, 64])
def test_each_meaning_computes_what_qemu_does(xlen, machine, tmp_path, capfdbinary):
    path = tmp_path / "trial"
    extensions = canonical_extensions(xlen, " ".join(MACHINES[machine]).split())
    trial = Trial(xlen, extensions)
    for declaration in trial.isa.everything():
        is_wrong_in_qemu = (xlen, machine) == (32, "small") and declaration.mnemonic in UNWRITTEN
        if can_be_tried(declaration, trial.decoder) and not is_wrong_in_qemu:
            rounds = 120 if declaration.rounding else 3 if declaration.timing == "atomic" else 24
            for _ in range(rounds):
                trial.add(declaration)
    path.write_bytes(trial.program(extensions))
    path.chmod(0o700)
    command = qemu_command(xlen, machine, path)
    theirs = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    assert Process(path.read_bytes(), ["trial"]).run() == 0
    ours = capfdbinary.readouterr().out
    assert len(ours) == len(theirs) == SIZE * len(trial.cases)
    wrong = {
        trial.names[n].partition(" ")[0]: n
        for n in range(len(trial.cases))
        if ours[n * SIZE : (n + 1) * SIZE] != theirs[n * SIZE : (n + 1) * SIZE]
    }
    assert not wrong, "\n".join(
        difference(trial, n, ours, theirs) for n in list(wrong.values())[:9]
    )
