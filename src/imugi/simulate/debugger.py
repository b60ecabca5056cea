"""Serves gdb's remote protocol on loopback: registers, memory, breakpoints and watchpoints."""

from __future__ import annotations

import select
import socket
import sys
from collections.abc import Callable

from imugi.cores.extensions import apply_features
from imugi.isa.csrs import csr_names
from imugi.isa.registers import ABI_NAMES
from imugi.simulate.endings import SIGTRAP, BadAddress, Exit, Fault
from imugi.simulate.memory import MAPPED
from imugi.simulate.process import Process
from imugi.simulate.steps import VECTOR_CSRS
from imugi.support.errors import InputError

_PC, _FIRST_FLOAT, _FIRST_CSR, _FIRST_VECTOR = 32, 33, 65, 4162  # gdb's numbers for registers.
_FCSR = _FIRST_CSR + 3
_MACHINE_CSRS = (0x300, 0x304, 0x305, 0x340, 0x341, 0x342, 0x343, 0x344, 0xB00, 0xB02)
_LANES = {"b": 8, "s": 16, "w": 32, "l": 64}  # The views of a vector, as QEMU names them.
_SIGINT, _SIGKILL = 2, 9
_SIGNALS = {7: 10, 10: 30, 12: 31}  # Where gdb's number is not Linux's.
_WATCHES = {"2": "watch", "3": "rwatch", "4": "awatch"}
_SLICE = 1 << 18  # The instructions between two looks for Ctrl-C.
_LONGEST_PACKET = 0x4000
_BETWEEN_PACKETS = b"+-\3"  # Acknowledgements, and Ctrl-C.


class _WatchpointHit(Exception):
    pass


def run_under_gdb(process: Process, port: int) -> int:
    """Waits for one connection, and then returns or raises as `Process.run` does."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
    with listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        print(f"imugi: waiting for gdb: target remote {address}", file=sys.stderr, flush=True)
        connection = listener.accept()[0]
    with connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return process.run(_GdbSession(process, connection).serve)


def _vector_type(length: int) -> str:
    views = {name: bits for name, bits in _LANES.items() if bits <= length}
    text = "".join(
        f'<vector id="{name}" type="uint{bits}" count="{length // bits}"/>'
        for name, bits in views.items()
    )
    fields = "".join(f'<field name="{name}" type="{name}"/>' for name in views)
    return f'{text}<union id="lanes">{fields}</union>'


class _GdbSession:
    def __init__(self, process: Process, connection: socket.socket) -> None:
        self._process, self._processor = process, process.processor
        self._connection = connection
        self._received = b""
        self._breakpoints: set[int] = set()
        self._watchpoints: set[tuple[str, int, int]] = set()
        self._stop = f"S{SIGTRAP:02x}"
        self._fault: Fault | None = None
        self._commands: dict[str, Callable[[str], str]] = {
            "?": lambda _: self._stop,
            "H": lambda _: "OK",
            "g": lambda _: "".join(self._read_register(f"{n:x}") for n in range(_PC + 1)),
            "p": self._read_register,
            "P": self._write_register,
            "m": self._read_memory,
            "M": self._write_memory,
            "Z": lambda text: self._set_point(text, True),
            "z": lambda text: self._set_point(text, False),
            "q": self._query,
            "c": lambda _: self._resume(False),
            "s": lambda _: self._resume(True),
            "C": lambda _: self._resume(False, True),
            "S": lambda _: self._resume(True, True),
        }

    def serve(self) -> None:
        while (packet := self._receive()) not in ("k", "D"):
            try:
                command = self._commands.get(packet[:1])
                self._send(command(packet[1:]) if command else "")
            except (ValueError, BadAddress):
                self._send("E01")
        if packet == "k":
            raise Fault(_SIGKILL, "killed by gdb")
        self._send("OK")
        self._watchpoints.clear()
        self._update_watcher()
        self._processor.resume(set())

    def _fill(self) -> None:
        try:
            data = self._connection.recv(_LONGEST_PACKET)
        except OSError:
            data = b""
        if not data or len(self._received) > 4 * _LONGEST_PACKET:
            raise Fault(_SIGKILL, "the connection to gdb was lost")
        self._received += data

    def _receive(self) -> str:
        """TCP has checked the bytes already. A web page's request may hold packets: refuse it."""
        while True:
            before, _, after = self._received.partition(b"$")
            if before.strip(_BETWEEN_PACKETS):
                raise Fault(_SIGKILL, "what connected to the port is not gdb")
            packet, _, rest = after.partition(b"#")
            if len(rest) >= 2:
                self._received = rest[2:]
                self._write(b"+")
                return packet.decode("latin-1")
            self._fill()

    def _write(self, data: bytes) -> None:
        try:
            self._connection.sendall(data)
        except OSError:
            raise Fault(_SIGKILL, "the connection to gdb was lost") from None

    def _send(self, text: str) -> None:
        self._write(b"$%s#%02x" % (text.encode(), sum(text.encode()) & 0xFF))

    def _query(self, text: str) -> str:
        if text.startswith("Supported"):
            return f"PacketSize={_LONGEST_PACKET:x};qXfer:features:read+"
        if text.startswith("Xfer:features:read:target.xml:"):
            start, size = (int(each, 16) for each in text.rpartition(":")[2].split(","))
            rest = self._description()[start:]
            return ("m" if len(rest) > size else "l") + rest[:size]
        if text == "Offsets":
            return ";".join(f"{part}={self._process.base:x}" for part in ("Text", "Data", "Bss"))
        return "0" if text == "Attached" else ""

    def _description(self) -> str:
        xlen = self._processor.xlen
        integers = [(name, n, xlen, "int") for n, name in enumerate(ABI_NAMES[:32])]
        floats = [(f"f{n}", _FIRST_FLOAT + n, 64, "ieee_double") for n in range(32)]
        features = {
            "cpu": [*integers, ("pc", _PC, xlen, "code_ptr")],
            "fpu": [*floats, ("fcsr", _FCSR, 32, "int")],
        }
        csrs = [] if self._process.board is None else list(_MACHINE_CSRS)
        length = self._processor.vector_length
        if "zve32x" in apply_features(self._processor.extensions):
            features["vector"] = [(f"v{n}", _FIRST_VECTOR + n, length, "lanes") for n in range(32)]
            csrs += VECTOR_CSRS
        if csrs:
            features["csr"] = [(csr_names(xlen)[n], _FIRST_CSR + n, xlen, "int") for n in csrs]
        text = f"<target><architecture>riscv:rv{xlen}</architecture>"
        for feature, registers in features.items():
            text += f'<feature name="org.gnu.gdb.riscv.{feature}">'
            text += _vector_type(length) if feature == "vector" else ""
            for name, number, bits, kind in registers:
                text += f'<reg name="{name}" regnum="{number}" bitsize="{bits}" type="{kind}"/>'
            text += "</feature>"
        return text + "</target>"

    def _read_register(self, text: str) -> str:
        processor, number = self._processor, int(text, 16)
        size = processor.xlen // 8
        if number < 0:
            raise ValueError
        if _FIRST_VECTOR <= number < _FIRST_VECTOR + 32:
            return processor.vectors.register(number - _FIRST_VECTOR).hex()
        if number <= _PC:
            value: int | None = processor.pc if number == _PC else processor.register(number)
        elif number < _FIRST_CSR:
            value, size = processor.float_register(number - _FIRST_FLOAT), 8
        elif number == _FCSR:
            value, size = processor.fcsr, 4
        elif number - _FIRST_CSR in VECTOR_CSRS:
            value = processor.vectors.read_csr(number - _FIRST_CSR)
        else:
            value = processor.system.read_csr(number - _FIRST_CSR)
        return "xx" * size if value is None else value.to_bytes(16, "little")[:size].hex()

    def _write_register(self, text: str) -> str:
        name, _, digits = text.partition("=")
        processor, number = self._processor, int(name, 16)
        value = int.from_bytes(bytes.fromhex(digits)[:8], "little")
        if number < 0:
            raise ValueError
        if number < _PC:
            processor.set_register(number, value)
        elif number == _PC:
            processor.jump(value)
        elif number < _FIRST_CSR:
            processor.set_float_register(number - _FIRST_FLOAT, value)
        elif number == _FCSR:
            processor.fcsr = value
        elif _FIRST_VECTOR <= number < _FIRST_VECTOR + 32:
            processor.vectors.set_register(number - _FIRST_VECTOR, bytes.fromhex(digits))
        elif number - _FIRST_CSR in VECTOR_CSRS:
            if not processor.vectors.write_csr(number - _FIRST_CSR, value):
                raise ValueError
        elif not processor.system.write_csr(number - _FIRST_CSR, value):
            raise ValueError
        return "OK"

    def _read_memory(self, text: str) -> str:
        address, size = (int(each, 16) for each in text.split(","))
        return self._processor.memory.read(address, min(abs(size), _LONGEST_PACKET), MAPPED).hex()

    def _write_memory(self, text: str) -> str:
        place, _, digits = text.partition(":")
        self._processor.memory.write(int(place.split(",")[0], 16), bytes.fromhex(digits), MAPPED)
        return "OK"

    def _set_point(self, text: str, is_set: bool) -> str:
        kind, place, length = text.split(",")
        address = int(place, 16)
        if kind in _WATCHES:
            point = (_WATCHES[kind], address, int(length, 16))
            (self._watchpoints.add if is_set else self._watchpoints.discard)(point)
            self._update_watcher()
        else:
            (self._breakpoints.add if is_set else self._breakpoints.discard)(address)
        return "OK"

    def _update_watcher(self) -> None:
        others = [each for each in self._processor.watchers if each != self._watch]
        self._processor.watchers = [self._watch, *others] if self._watchpoints else others

    def _watch(self, is_store: bool, address: int, size: int, _value: int) -> None:
        """It stops before the access, and gdb then steps over it."""
        for kind, start, length in self._watchpoints:
            is_wanted = kind == "awatch" or is_store == (kind == "watch")
            if is_wanted and address < start + length and start < address + size:
                raise _WatchpointHit(f"T{SIGTRAP:02x}{kind}:{max(address, start):x};")

    def _resume(self, is_one_step: bool, passes_signal: bool = False) -> str:
        fault, self._fault = self._fault, None
        if fault is not None and passes_signal:
            self._send(f"X{_SIGNALS.get(fault.signal, fault.signal):02x}")
            raise fault
        try:
            self._stop = f"S{self._run(is_one_step):02x}"
        except _WatchpointHit as hit:
            self._stop = str(hit)
        except Fault as new:
            self._fault, self._stop = new, f"S{_SIGNALS.get(new.signal, new.signal):02x}"
        except Exit as end:
            self._send(f"W{end.status:02x}")
            raise
        return self._stop

    def _run(self, is_one_step: bool) -> int:
        processor = self._processor
        if is_one_step:
            processor.resume(set(), 1)
            return SIGTRAP
        while True:
            processor.resume(self._breakpoints, _SLICE)
            if processor.pc in self._breakpoints:
                return SIGTRAP
            if select.select([self._connection], [], [], 0)[0]:
                self._fill()
            if b"\3" in self._received:
                self._received = b""
                return _SIGINT
