"""The system calls that a single-threaded C program needs, answered by this process's own."""

from __future__ import annotations

import errno
import os
import struct
import time
from collections.abc import Callable

from imugi.simulate.processor import A0, A7, PAGE, T0, Fault, Processor
from imugi.support.bits import align_up, to_signed

_MAPPINGS = 0x20000000  # Up to the stack. The heap lies below.
STACK_TOP = 0x7FFF0000
STACK_SIZE = 64 << 20

_CURRENT_FOLDER = -100
_MAP_FIXED, _MAP_ANONYMOUS = 0x10, 0x20
_TERMINAL_QUERIES = (0x5401, 0x5413)  # C libraries ask these only to learn if it is a terminal.
_LONGEST_TRANSFER = 1 << 24
_OPEN_FLAGS = {0o100: os.O_CREAT, 0o200: os.O_EXCL, 0o1000: os.O_TRUNC, 0o2000: os.O_APPEND}
_CLOCKS = {0: time.time_ns, 2: time.process_time_ns, 3: time.process_time_ns, 5: time.time_ns}
# Linux's numbers for the errors that it shares with every host lie below 35.
_LAST_COMMON_ERROR, _ENOSYS = 34, 38
# Calls that may succeed by doing nothing: about locks, syncing, signal handlers and page advice.
_IGNORED = (25, 82, 83, 98, 99, 124, 132, 134, 135, 226, 233, 422)


class Exit(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class Kernel:
    """Each handler takes the six argument registers, and returns a0 or raises OSError."""

    def __init__(self, xlen: int, is_embedded: bool = False) -> None:
        """`is_embedded` is for the E ABIs, which have no a7 for the number of a call."""
        self._number_register = T0 if is_embedded else A7
        self.processor = Processor(xlen, self._dispatch)
        self._word = xlen // 8
        self._files = {0: 0, 1: 1, 2: 2}  # The program sees none of our other descriptors.
        self._heap_start = self._heap_end = self._heap_mapped = 0
        self._mappings: list[tuple[int, int]] = []
        self._handlers: dict[int, Callable[..., int]] = {
            17: self._folder_name,
            29: self._ioctl,
            35: self._unlink,
            46: self._truncate,
            48: self._access,
            56: self._open,
            57: self._close,
            62: self._seek,
            63: self._read,
            64: self._write,
            65: self._read_vector,
            66: self._write_vector,
            67: self._read_at,
            68: self._write_at,
            79: self._status_by_name,
            80: self._status,
            93: self._exit,
            94: self._exit,
            96: self._process_id,
            113: self._clock,
            129: self._kill,
            130: self._kill,
            131: lambda _group, *rest: self._kill(*rest),
            172: self._process_id,
            178: self._process_id,
            214: self._move_break,
            215: self._unmap,
            222: self._map,
            276: self._rename,
            278: self._random,
            403: self._clock,
        }

    def start_heap(self, address: int) -> None:
        self._heap_start = self._heap_end = self._heap_mapped = address

    def close_files(self) -> None:
        for descriptor in list(self._files):
            self._close(descriptor)

    def _dispatch(self) -> None:
        processor = self.processor
        number = processor.register(self._number_register)
        result = 0 if number in _IGNORED else -_ENOSYS
        if number in self._handlers:
            try:
                result = self._handlers[number](*[processor.register(A0 + n) for n in range(6)])
            except OSError as error:
                code = error.errno or errno.EIO
                result = -(code if code <= _LAST_COMMON_ERROR else errno.EIO)
        processor.set_register(A0, result)

    # Files.

    def _file(self, descriptor: int) -> int:
        if descriptor not in self._files:
            raise OSError(errno.EBADF, "")
        return self._files[descriptor]

    def _path(self, folder: int, address: int) -> bytes:
        path = self.processor.string(address)
        if to_signed(folder, 32) != _CURRENT_FOLDER and not os.path.isabs(path):
            raise OSError(errno.EINVAL, "")
        return path

    def _open(self, folder: int, name: int, flags: int, mode: int, *_: int) -> int:
        host_flags = flags & 3 | sum(own for bit, own in _OPEN_FLAGS.items() if flags & bit)
        opened = os.open(self._path(folder, name), host_flags, mode & 0o777)
        descriptor = next(n for n in range(len(self._files) + 1) if n not in self._files)
        self._files[descriptor] = opened
        return descriptor

    def _close(self, descriptor: int, *_: int) -> int:
        if self._file(descriptor) > 2:
            os.close(self._files[descriptor])
        del self._files[descriptor]
        return 0

    def _read(self, descriptor: int, address: int, size: int, *_: int) -> int:
        data = os.read(self._file(descriptor), min(size, _LONGEST_TRANSFER))
        self.processor.write(address, data)
        return len(data)

    def _write(self, descriptor: int, address: int, size: int, *_: int) -> int:
        data = self.processor.read(address, min(size, _LONGEST_TRANSFER))
        return self._send(descriptor, data)

    def _send(self, descriptor: int, data: bytes) -> int:
        try:
            return os.write(self._file(descriptor), data)
        except BrokenPipeError:
            raise Exit(128 + 13) from None

    def _offset(self, low: int, high: int) -> int:
        """A place in a file, which takes two registers on RV32."""
        return to_signed(high << 32 | low if self._word == 4 else low, 64)

    def _read_at(self, descriptor: int, address: int, size: int, *place: int) -> int:
        size = min(size, _LONGEST_TRANSFER)
        data = os.pread(self._file(descriptor), size, self._offset(*place[:2]))
        self.processor.write(address, data)
        return len(data)

    def _write_at(self, descriptor: int, address: int, size: int, *place: int) -> int:
        data = self.processor.read(address, min(size, _LONGEST_TRANSFER))
        return os.pwrite(self._file(descriptor), data, self._offset(*place[:2]))

    def _truncate(self, descriptor: int, *size: int) -> int:
        os.ftruncate(self._file(descriptor), self._offset(*size[:2]))
        return 0

    def _pieces(self, address: int, count: int) -> list[tuple[int, int]]:
        word = self._word
        fields = [self.processor.load(address + n * word, word) for n in range(2 * count)]
        return list(zip(fields[::2], fields[1::2], strict=True))

    def _read_vector(self, descriptor: int, address: int, count: int, *_: int) -> int:
        pieces = [piece for piece in self._pieces(address, count) if piece[1]]
        return self._read(descriptor, *pieces[0]) if pieces else 0

    def _write_vector(self, descriptor: int, address: int, count: int, *_: int) -> int:
        pieces = self._pieces(address, count)
        return self._send(descriptor, b"".join(self.processor.read(*piece) for piece in pieces))

    def _seek(
        self, descriptor: int, first: int, second: int, result: int, whence: int, _: int
    ) -> int:
        if self._word == 8:
            return os.lseek(self._file(descriptor), to_signed(first, 64), second)
        offset = self._offset(second, first)
        self.processor.store(result, 8, os.lseek(self._file(descriptor), offset, whence))
        return 0

    def _status(self, descriptor: int, address: int, *_: int) -> int:
        return self._put_status(os.fstat(self._file(descriptor)), address)

    def _status_by_name(self, folder: int, name: int, address: int, *_: int) -> int:
        if not self.processor.string(name):
            return self._status(folder, address)
        return self._put_status(os.stat(self._path(folder, name)), address)

    def _put_status(self, status: os.stat_result, address: int) -> int:
        fields = (status.st_ino, status.st_mode, status.st_nlink, status.st_size, PAGE)
        self.processor.write(
            address, struct.pack("<8xQII24xqi28xq32x", *fields, int(status.st_mtime))
        )
        return 0

    def _ioctl(self, descriptor: int, request: int, *_: int) -> int:
        is_terminal = os.isatty(self._file(descriptor))
        return 0 if is_terminal and request in _TERMINAL_QUERIES else -errno.ENOTTY

    def _access(self, folder: int, name: int, mode: int, *_: int) -> int:
        path = self._path(folder, name)
        os.stat(path)  # For its error.
        return 0 if os.access(path, mode & 7) else -errno.EACCES

    def _folder_name(self, address: int, size: int, *_: int) -> int:
        name = os.getcwdb() + b"\0"
        if len(name) > size:
            return -errno.ERANGE
        self.processor.write(address, name)
        return len(name)

    def _unlink(self, folder: int, name: int, *_: int) -> int:
        os.unlink(self._path(folder, name))
        return 0

    def _rename(self, old_folder: int, old: int, new_folder: int, new: int, *_: int) -> int:
        os.replace(self._path(old_folder, old), self._path(new_folder, new))
        return 0

    # Memory.

    def _move_break(self, address: int, *_: int) -> int:
        if self._heap_start <= address <= _MAPPINGS:
            if address > self._heap_mapped:
                # Unicorn slows down with each region, so they grow with the heap.
                end = min(align_up(2 * address - self._heap_start, 1 << 20), _MAPPINGS)
                self.processor.map(self._heap_mapped, end - self._heap_mapped)
                self._heap_mapped = end
            if address < self._heap_end:
                self.processor.write(address, bytes(self._heap_end - address))
            self._heap_end = address
        return self._heap_end

    def _map(self, address: int, size: int, _protection: int, flags: int, *_: int) -> int:
        size = align_up(size, PAGE)
        if not flags & _MAP_ANONYMOUS or not size:
            return -errno.ENODEV
        if not flags & _MAP_FIXED:
            address = _MAPPINGS
            for start, end in self._mappings:
                if start >= address + size:
                    break
                address = max(address, end)
        if address % PAGE or address + size > STACK_TOP - STACK_SIZE:
            return -errno.ENOMEM
        if flags & _MAP_FIXED:
            self._unmap(address, size)
        self.processor.map(address, size)
        self._mappings = sorted([*self._mappings, (address, address + size)])
        return address

    def _unmap(self, address: int, size: int, *_: int) -> int:
        if address % PAGE:
            return -errno.EINVAL
        limit = address + align_up(size, PAGE)
        self.processor.unmap(address, limit - address)
        below = [(start, min(end, address)) for start, end in self._mappings if start < address]
        above = [(max(start, limit), end) for start, end in self._mappings if end > limit]
        self._mappings = below + above
        return 0

    # The process.

    def _exit(self, status: int, *_: int) -> int:
        raise Exit(status & 0xFF)

    def _process_id(self, *_: int) -> int:
        return 1

    def _kill(self, _process: int, signal: int, *_: int) -> int:
        """The program is the only process that it can see."""
        if signal:
            raise Fault(signal, "aborted" if signal == 6 else f"signal {signal}")
        return 0

    def _clock(self, clock: int, address: int, *_: int) -> int:
        now = _CLOCKS.get(clock, time.monotonic_ns)()
        self.processor.write(address, struct.pack("<qq", *divmod(now, 10**9)))
        return 0

    def _random(self, address: int, size: int, *_: int) -> int:
        self.processor.write(address, os.urandom(min(size, 256)))
        return min(size, 256)
