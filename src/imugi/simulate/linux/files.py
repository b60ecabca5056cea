"""System calls on open files. The program sees our standard streams, and no other of our files."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import select
import struct
import sys
from functools import partial

from imugi.simulate.linux.calls import CallGroup, as_int, failure, system_call, unsupported
from imugi.simulate.linux.signals import SIGPIPE, SignalCalls
from imugi.simulate.memory import LIBC, WRITABLE, checked
from imugi.simulate.processor import Processor

CLOSE_ON_EXEC = 0o2000000
_LARGE_FILE = 0o100000
# RISC-V's bit for each flag of `open`. Ours differ, and some may be missing.
_OPEN_FLAGS = {
    0o100: "O_CREAT",
    0o200: "O_EXCL",
    0o400: "O_NOCTTY",
    0o1000: "O_TRUNC",
    0o2000: "O_APPEND",
    0o4000: "O_NONBLOCK",
    0o10000: "O_DSYNC",
    0o200000: "O_DIRECTORY",
    0o400000: "O_NOFOLLOW",
    0o1000000: "O_NOATIME",
    0o4010000: "O_SYNC",
    0o10000000: "O_PATH",
    0o20200000: "O_TMPFILE",
}
_HOST_FLAGS = {bits: getattr(os, name) for bits, name in _OPEN_FLAGS.items() if hasattr(os, name)}
_DUPLICATE, _GET_FD, _SET_FD, _GET_FLAGS, _SET_FLAGS, _DUPLICATE_CLOSING = 0, 1, 2, 3, 4, 1030
_LOCKS = (fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW)
# Requests about terminals: the size of each one's argument, and whether it is a result.
_CONTROLS = {
    0x5401: (36, True),
    0x5413: (8, True),
    0x541B: (4, True),
    **dict.fromkeys([0x5402, 0x5403, 0x5404], (36, False)),
}
_MOST_FILES, _MOST_PIECES, _LONGEST_TRANSFER = 1 << 20, 1024, 0x7FFFF000
_LONGEST_POLL = 2**31 - 1  # Milliseconds, which Python keeps in an `int` of C.


def host_flags(flags: int) -> int:
    known = [bits for bits in _HOST_FLAGS if flags & bits == bits]
    rest, own = flags & 0xFFFFFFFF & ~(3 | _LARGE_FILE | CLOSE_ON_EXEC), flags & 3
    for bits in known:
        rest &= ~bits
        own |= _HOST_FLAGS[bits]
    if rest:
        raise unsupported()
    return own


def require_linux() -> None:
    """For a call that passes on one of Linux's structures or numbers."""
    if sys.platform != "linux":
        raise unsupported()


class FileCalls(CallGroup):
    def __init__(self, processor: Processor, signals: SignalCalls) -> None:
        super().__init__(processor)
        self._signals = signals
        self._files = {0: 0, 1: 1, 2: 2}
        self._closing: set[int] = set()  # Those marked to be closed by `exec`.

    def own(self, descriptor: int) -> int:
        if as_int(descriptor) not in self._files:
            raise failure(errno.EBADF)
        return self._files[as_int(descriptor)]

    def add(self, own: int, flags: int, lowest: int = 0) -> int:
        descriptor = next(n for n in range(lowest, 2 * _MOST_FILES) if n not in self._files)
        self._files[descriptor] = own
        if flags & CLOSE_ON_EXEC:
            self._closing.add(descriptor)
        return descriptor

    def close_all(self) -> None:
        for descriptor in list(self._files):
            self._close(descriptor)

    @system_call(57)
    def _close(self, descriptor: int, *_: int) -> None:
        own = self.own(descriptor)
        del self._files[as_int(descriptor)]
        self._closing.discard(as_int(descriptor))
        if own > 2:
            os.close(own)

    @system_call(23)
    def _duplicate(self, descriptor: int, *_: int) -> int:
        return self.add(os.dup(self.own(descriptor)), 0)

    @system_call(24)
    def _duplicate_to(self, old: int, new: int, flags: int, *_: int) -> int:
        if old == new or flags & ~CLOSE_ON_EXEC:
            raise failure(errno.EINVAL)
        if new >= _MOST_FILES:
            raise failure(errno.EBADF)
        copy = os.dup(self.own(old))
        if new in self._files:
            self._close(new)
        return self.add(copy, flags, new)

    @system_call(59)
    def _pipe(self, address: int, flags: int, *_: int) -> None:
        self.memory.require(address, 8, WRITABLE)
        is_blocking = not host_flags(flags) & os.O_NONBLOCK
        for index, end in enumerate(os.pipe()):
            os.set_blocking(end, is_blocking)
            self.processor.store(address + 4 * index, 4, self.add(end, flags))

    @system_call(25)
    def _control_file(self, descriptor: int, command: int, argument: int, *_: int) -> int:
        own = self.own(descriptor)
        if command in (_DUPLICATE, _DUPLICATE_CLOSING):
            if argument >= _MOST_FILES:
                raise failure(errno.EINVAL)
            return self.add(os.dup(own), CLOSE_ON_EXEC if command else 0, argument)
        if command == _GET_FD:
            return int(descriptor in self._closing)
        if command == _SET_FD:
            (self._closing.add if argument & 1 else self._closing.discard)(descriptor)
            return 0
        if command == _GET_FLAGS:
            flags = fcntl.fcntl(own, fcntl.F_GETFL)
            found = flags & 3 | _LARGE_FILE
            for bits, own_bits in _HOST_FLAGS.items():
                found |= bits if flags & own_bits == own_bits else 0
            return found
        if command == _SET_FLAGS:
            return fcntl.fcntl(own, fcntl.F_SETFL, host_flags(argument))
        lock = command - (5 if self.word == 8 else 12)
        if not 0 <= lock < len(_LOCKS):
            raise unsupported()
        require_linux()
        answer = fcntl.fcntl(own, _LOCKS[lock], self.memory.read(argument, 32))
        if lock == 0:
            self.memory.write(argument, answer)
        return 0

    @system_call(32)
    def _lock(self, descriptor: int, operation: int, *_: int) -> None:
        fcntl.flock(self.own(descriptor), as_int(operation))

    @system_call(29)
    def _control_device(self, descriptor: int, request: int, address: int, *_: int) -> None:
        own = self.own(descriptor)
        if request not in _CONTROLS:
            raise unsupported()
        require_linux()
        size, is_result = _CONTROLS[request]
        if is_result:
            self.memory.write(address, fcntl.ioctl(own, request, bytes(size)))
        else:
            fcntl.ioctl(own, request, self.memory.read(address, size))

    def _receive(self, descriptor: int, pieces: list[tuple[int, int]], place: int | None) -> int:
        own = self.own(descriptor)
        for piece in pieces:  # Before the data is taken from the file.
            self.memory.require(*piece, WRITABLE)
        size = min(sum(length for _, length in pieces), _LONGEST_TRANSFER)
        if size and self._signals.has_handlers and os.get_blocking(own):
            self._signals.wait(lambda: select.select([own], [], [own]), restarts=True)
        data = os.read(own, size) if place is None else os.pread(own, size, place)
        start = 0
        for address, length in pieces:
            self.memory.write(address, data[start : start + length])
            start += length
        return len(data)

    def _send(self, descriptor: int, pieces: list[tuple[int, int]], place: int | None) -> int:
        own = self.own(descriptor)
        data = b"".join(self.memory.read(at, min(size, _LONGEST_TRANSFER)) for at, size in pieces)
        try:
            return os.write(own, data) if place is None else os.pwrite(own, data, place)
        except BrokenPipeError:
            self._signals.send(SIGPIPE)
            raise

    def _pieces(self, address: int, count: int) -> list[tuple[int, int]]:
        if count > _MOST_PIECES:
            raise failure(errno.EINVAL)
        fields = self.words(address, 2 * count)
        return list(zip(fields[::2], fields[1::2]))

    @system_call(63)
    def _read(self, descriptor: int, address: int, size: int, *_: int) -> int:
        return self._receive(descriptor, [(address, size)], None)

    @system_call(64)
    def _write(self, descriptor: int, address: int, size: int, *_: int) -> int:
        return self._send(descriptor, [(address, size)], None)

    @system_call(65)
    def _read_pieces(self, descriptor: int, address: int, count: int, *_: int) -> int:
        return self._receive(descriptor, self._pieces(address, count), None)

    @system_call(66)
    def _write_pieces(self, descriptor: int, address: int, count: int, *_: int) -> int:
        return self._send(descriptor, self._pieces(address, count), None)

    @system_call(67)
    def _read_at(self, descriptor: int, address: int, size: int, *place: int) -> int:
        return self._receive(descriptor, [(address, size)], self.wide(*place))

    @system_call(68)
    def _write_at(self, descriptor: int, address: int, size: int, *place: int) -> int:
        return self._send(descriptor, [(address, size)], self.wide(*place))

    @system_call(rv64=62)
    def _seek(self, descriptor: int, offset: int, whence: int, *_: int) -> int:
        return os.lseek(self.own(descriptor), self.wide(offset, 0), as_int(whence))

    @system_call(rv32=62)
    def _seek_far(self, file: int, high: int, low: int, result: int, whence: int, _: int) -> None:
        place = os.lseek(self.own(file), self.wide(low, high), as_int(whence))
        self.processor.store(result, 8, place)

    @system_call(46)
    def _truncate(self, descriptor: int, *size: int) -> None:
        os.ftruncate(self.own(descriptor), self.wide(*size))

    @system_call(82, 83)
    def _synchronise(self, descriptor: int, *_: int) -> None:
        os.fsync(self.own(descriptor))

    @system_call(52)
    def _change_mode(self, descriptor: int, mode: int, *_: int) -> None:
        os.fchmod(self.own(descriptor), mode & 0o7777)

    @system_call(61)
    def _list_folder(self, descriptor: int, address: int, size: int, *_: int) -> int:
        own, size = self.own(descriptor), min(size, 1 << 20)
        if not hasattr(LIBC, "getdents64"):
            raise unsupported()
        self.memory.require(address, size, WRITABLE)
        buffer = ctypes.create_string_buffer(size)
        length = checked(LIBC.getdents64(own, buffer, ctypes.c_size_t(size)))
        self.memory.write(address, buffer.raw[:length])
        return length

    @system_call(rv64=73, rv32=414)
    def _poll(self, address: int, count: int, timeout: int, mask: int, size: int, *_: int) -> int:
        wanted = list(struct.iter_unpack("<ih2x", self.memory.read(address, 8 * count)))
        poller, events = select.poll(), dict[int, int]()
        for descriptor, bits in wanted:
            if descriptor in self._files:
                own = self._files[descriptor]
                events[own] = events.get(own, 0) | bits & 0xFFFF
                poller.register(own, events[own])
        is_bad = [number >= 0 and number not in self._files for number, _ in wanted]
        delay = min(self._signals.seconds(timeout) * 1000, _LONGEST_POLL) if timeout else None
        ready = dict(poller.poll(0))  # What is ready comes before any signal.
        if not ready and not any(is_bad):
            poll = partial(poller.poll, delay)
            signals = self._signals
            ready = dict(signals.wait_with_mask(mask, size, poll) if mask else signals.wait(poll))
        total = 0
        for index, (descriptor, bits) in enumerate(wanted):
            found = ready.get(self._files.get(descriptor, -1), 0)
            found &= bits | select.POLLERR | select.POLLHUP
            found = select.POLLNVAL if is_bad[index] else found
            self.processor.store(address + 8 * index + 6, 2, found)
            total += found != 0
        return total
