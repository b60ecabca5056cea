"""Compiles IR for a target with vectors, and runs it on the simulator at two lengths.

    for machine in vector_machines(text):
        x = pack("i32", range(4 * machine.vscale))
        machine.call("twice", x)
        assert unpack("i32", x) == [2 * n for n in range(4 * machine.vscale)]

The simulator is harsh, the registers start full of noise, and an import spoils them all.
"""

import random
import struct

from backend_tools import arithmetic_library, compiled

from imugi.simulate.library import FREESTANDING, Library
from imugi.simulate.memory import PAGE

FEATURES = "m f d v"
_CODES = {"half": "e", "float": "f", "double": "d"}
_BUFFERS, _ROOM = 0x40000000, 1 << 18


def pack(element, values):
    """`element` is a type of the IR. An integer may have either sign; `i1` takes a bit."""
    values = list(values)
    if element in _CODES:
        return bytearray(struct.pack(f"<{len(values)}{_CODES[element]}", *values))
    bits = int(element[1:])
    whole = sum(value % 2**bits << bits * at for at, value in enumerate(values))
    return bytearray(whole.to_bytes((bits * len(values) + 7) // 8, "little"))


def unpack(element, data, is_signed=False):
    if element in _CODES:
        return [each for (each,) in struct.iter_unpack(f"<{_CODES[element]}", data)]
    bits, whole = int(element[1:]), int.from_bytes(data, "little")
    values = [whole >> at & 2**bits - 1 for at in range(0, 8 * len(data) - bits + 1, bits)]
    return [each - (is_signed and each >> bits - 1 << bits) for each in values]


class VectorMachine:
    """A `length` of 0 is the least that the code allows."""

    def __init__(self, code, width, length=0, imports=None):
        imports = {**FREESTANDING, **arithmetic_library(width), **(imports or {})}
        spoiling = {name: self._spoiling(each) for name, each in imports.items()}
        self.library = Library(code, imports=spoiling, vector_length=length, is_harsh=True)
        self.processor = self.library.processor
        self.length = self.processor.vector_length
        self.vscale = self.length // 64
        for number in range(32):
            noise = random.Random(number).randbytes(self.length // 8)
            self.processor.vectors.set_register(number, noise)
        self._noise = self.processor.vectors.set_aside()
        self._mapped = 0

    def _spoiling(self, function):
        def call(processor, *words):
            processor.vectors.restore(self._noise)
            return function(processor, *words)

        return call

    def call(self, name, *arguments):
        """As `Library.call`. A bytearray gets what was stored in it. Past its end is a fault."""
        places, processor = {}, self.processor
        for at, each in enumerate(arguments):
            if isinstance(each, bytes | bytearray):
                for slot in range(self._mapped, len(places) + 1):
                    processor.map(_BUFFERS + _ROOM * slot, _ROOM - PAGE)
                    self._mapped = slot + 1
                places[at] = _BUFFERS + _ROOM * (len(places) + 1) - PAGE - len(each)
                processor.write(places[at], bytes(each))
        processor.vectors.restore(self._noise)
        result = self.library.call(name, *[places.get(*pair) for pair in enumerate(arguments)])
        for at, address in places.items():
            if isinstance(arguments[at], bytearray):
                arguments[at][:] = processor.read(address, len(arguments[at]))
        return result

    def __repr__(self):
        return f"RV{self.processor.xlen} with VLEN {self.length}"


def vector_machines(text, width=64, features=FEATURES, level=2, imports=None, lengths=(), **fields):
    """By default at the least length that `features` allow, and at four times that."""
    code = compiled(text, width, features, level, filetype="obj", **fields)
    if lengths:
        return [VectorMachine(code, width, each, imports) for each in lengths]
    least = VectorMachine(code, width, 0, imports)
    return [least, VectorMachine(code, width, 4 * least.length, imports)]
