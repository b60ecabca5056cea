"""System calls about the process itself: who it is, what time it is, and its end."""

from __future__ import annotations

import errno
import os
import resource
import struct
import time

from imugi.simulate.endings import Exit
from imugi.simulate.linux.calls import CallGroup, failure, system_call, unsupported
from imugi.simulate.memory import WRITABLE

STACK_SIZE = 64 << 20
_CLOCKS = {
    **dict.fromkeys([0, 5], time.CLOCK_REALTIME),
    **dict.fromkeys([1, 4, 6], time.CLOCK_MONOTONIC),
    **dict.fromkeys([2, 3], time.CLOCK_PROCESS_CPUTIME_ID),
    7: getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC),
}
_STACK_LIMIT, _FILE_LIMIT = 3, 7
_FUTEX_WAITS, _FUTEX_WAKES = (0, 9), (1, 10)
_TICKS = 100


def _clock(number: int) -> int:
    if number not in _CLOCKS:
        raise failure(errno.EINVAL)
    return _CLOCKS[number]


class ProcessCalls(CallGroup):
    @system_call(93, 94)
    def _exit(self, status: int, *_: int) -> None:
        raise Exit(status & 0xFF)

    @system_call(96, 172, 178)
    def _identity(self, *_: int) -> int:
        """The one thread's is the process's. No other is there to hear of its end."""
        return os.getpid()

    @system_call(173)
    def _parent(self, *_: int) -> int:
        return os.getppid()

    @system_call(174)
    def _user(self, *_: int) -> int:
        return os.getuid()

    @system_call(175)
    def _effective_user(self, *_: int) -> int:
        return os.geteuid()

    @system_call(176)
    def _group(self, *_: int) -> int:
        return os.getgid()

    @system_call(177)
    def _effective_group(self, *_: int) -> int:
        return os.getegid()

    @system_call(160)
    def _system_name(self, address: int, *_: int) -> None:
        names = ["Linux", os.uname().nodename, "6.1.0", "Imugi", f"riscv{self.word * 8}", "(none)"]
        self.memory.write(address, struct.pack("64sx" * 6, *map(os.fsencode, names)))

    @system_call(124)
    def _yield(self, *_: int) -> None:
        os.sched_yield()

    @system_call(rv64=98, rv32=422)
    def _futex(self, address: int, operation: int, expected: int, *_: int) -> None:
        """With one thread, nothing is there to wake."""
        if operation & 0x7F in _FUTEX_WAITS:
            if self.processor.load(address, 4) != expected & 0xFFFFFFFF:
                raise failure(errno.EAGAIN)
        if operation & 0x7F not in _FUTEX_WAKES:
            raise unsupported()

    @system_call(261)
    def _limit(self, process: int, kind: int, new: int, old: int, *_: int) -> None:
        if process or new or kind not in (_STACK_LIMIT, _FILE_LIMIT):
            raise unsupported()
        is_stack = kind == _STACK_LIMIT
        limits = [STACK_SIZE] * 2 if is_stack else resource.getrlimit(resource.RLIMIT_NOFILE)
        if old:
            self.memory.write(old, struct.pack("<2q", *limits))

    @system_call(278)
    def _random(self, address: int, size: int, *_: int) -> int:
        size = min(size, 1 << 25)
        self.memory.require(address, size, WRITABLE)
        self.memory.write(address, os.urandom(size))
        return size

    @system_call(rv64=113, rv32=403)
    def _time(self, clock: int, address: int, *_: int) -> None:
        now = time.clock_gettime_ns(_clock(clock))
        self.memory.write(address, struct.pack("<qq", *divmod(now, 10**9)))

    @system_call(rv64=114, rv32=406)
    def _resolution(self, clock: int, address: int, *_: int) -> None:
        step = round(time.clock_getres(_clock(clock)) * 1e9)
        if address:
            self.memory.write(address, struct.pack("<qq", 0, step))

    @system_call(rv64=169)
    def _time_of_day(self, address: int, zone: int, *_: int) -> None:
        if address:
            self.put_words(address, *divmod(time.time_ns() // 1000, 10**6))
        if zone:
            self.memory.write(zone, bytes(8))

    @system_call(153)
    def _times(self, address: int, *_: int) -> int:
        times = os.times()
        if address:
            self.put_words(address, int(times.user * _TICKS), int(times.system * _TICKS), 0, 0)
        return int(times.elapsed * _TICKS)

    @system_call(165)
    def _usage(self, whose: int, address: int, *_: int) -> None:
        if whose > 1:
            raise unsupported()
        usage = resource.getrusage(resource.RUSAGE_SELF)
        user, system = (divmod(int(each * 1e6), 10**6) for each in (usage.ru_utime, usage.ru_stime))
        self.put_words(address, *user, *system, *map(int, usage[2:]))
