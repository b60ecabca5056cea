"""Signals: those that the program raises or causes, and those that are sent to this process."""

from __future__ import annotations

import errno
import os
import signal
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from imugi.simulate.endings import SIGABRT, Fault
from imugi.simulate.linux.calls import CallGroup, as_int, failure, system_call, unsupported
from imugi.simulate.processor import A0, RA, SP, Processor
from imugi.support.bits import align_up

Result = TypeVar("Result")

SIGKILL, SIGPIPE, SIGSTOP, _LAST = 9, 13, 19, 64
RETURN_FROM_HANDLER = 139
_FROM_OUTSIDE = {1: "HUP", 2: "INT", 3: "QUIT", 10: "USR1", 12: "USR2", 14: "ALRM", 15: "TERM"}
_FROM_OUTSIDE |= {26: "VTALRM", 27: "PROF", 28: "WINCH"}
_HARMLESS, _STOPPING = (17, 18, 23, 28), (19, 20, 21, 22)
_UNBLOCKABLE = 1 << SIGKILL - 1 | 1 << SIGSTOP - 1
_DEFAULT, _IGNORE = 0, 1
_RESTART, _NO_DEFER, _RESET = 0x10000000, 0x40000000, 0x80000000
_INFO_SIZE, _FLOATS_SIZE = 128, 528
_FOR_EVER = 2**31  # Seconds.
_STATE_OFFSET = 272  # In the room that only floats of 128 bits would need.


class RestartCall(Exception):
    """A handler must run, and then the system call starts again."""


def _sender() -> bytes:
    return struct.pack("<II", os.getpid(), os.getuid())


class SignalCalls(CallGroup):
    def __init__(self, processor: Processor, handler_return: int) -> None:
        """`handler_return` is the address of code that makes the call RETURN_FROM_HANDLER."""
        super().__init__(processor)
        self._handler_return = handler_return
        self._actions = [(_DEFAULT, 0, 0)] * (_LAST + 1)  # The handler, flags, and what it blocks.
        self._blocked = self._pending = 0
        self._blocked_later: int | None = None  # After a call that waits with a mask of its own.
        self._awaited = 0
        self._is_waiting = self._is_listening = self.has_handlers = False
        self._vector_states: dict[int, bytes] = {}  # By the frame of the handler that is running.
        self._timers: set[int] = set()
        # Where `ucontext_t` keeps the blocked signals and the registers, after a `siginfo_t`.
        self._mask_offset = _INFO_SIZE + 5 * self.word
        self._registers_offset = align_up(self._mask_offset + 128, 16)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Meanwhile, signals to this process go to the program. Only a main thread gets them."""
        self._is_listening = threading.current_thread() is threading.main_thread()
        earlier = {}
        for number, name in _FROM_OUTSIDE.items() if self._is_listening else []:
            own = getattr(signal, f"SIG{name}")
            earlier[own] = signal.signal(own, self._receiver(number))
            if earlier[own] == signal.SIG_IGN:
                self._actions[number] = (_IGNORE, 0, 0)
        try:
            yield
        finally:
            for timer in self._timers:
                signal.setitimer(timer, 0)
            for own, handler in earlier.items():
                signal.signal(own, signal.SIG_DFL if handler is None else handler)

    def _receiver(self, number: int) -> Callable[..., None]:
        def receive(*_: object) -> None:
            self.send(number)
            if self._is_waiting and self._ends_wait():
                self._is_waiting = False
                raise failure(errno.EINTR)

        return receive

    def _is_ignored(self, number: int) -> bool:
        handler = self._actions[number][0]
        return handler == _IGNORE or (handler == _DEFAULT and number in _HARMLESS)

    def _next_due(self) -> int:
        due = self._pending & ~self._blocked
        return (due & -due).bit_length()

    def _ends_wait(self) -> bool:
        return bool(self._next_due() or self._pending & self._awaited)

    def send(self, number: int) -> None:
        if self._blocked >> number - 1 & 1 or self._actions[number][0] > _IGNORE:
            self._pending |= 1 << number - 1
        elif self._is_ignored(number):
            return
        elif number in _STOPPING:
            os.kill(os.getpid(), signal.SIGSTOP)
        else:
            raise Fault(number, "aborted" if number == SIGABRT else f"signal {number}")

    def wait(self, action: Callable[[], Result], restarts: bool = False) -> Result:
        """Does something slow, which a signal with a handler may cut short."""
        try:
            self._is_waiting = True
            if self._ends_wait():
                raise failure(errno.EINTR)
            return action()
        except InterruptedError:
            if restarts and self._actions[self._next_due()][1] & _RESTART:
                raise RestartCall from None
            raise
        finally:
            self._is_waiting = False

    def wait_with_mask(self, address: int, size: int, action: Callable[[], Result]) -> Result:
        """Meanwhile the set at `address` is blocked, and so it is in a handler that ends this."""
        if size != 8:
            raise failure(errno.EINVAL)
        earlier = self._blocked
        self._blocked = self.processor.load(address, 8) & ~_UNBLOCKABLE
        try:
            for number in range(1, _LAST + 1):
                if self._is_ignored(number):
                    self._pending &= ~(1 << number - 1) | self._blocked
            return self.wait(action)
        except InterruptedError:
            self._blocked_later = earlier
            raise
        finally:
            if self._blocked_later is None:
                self._blocked = earlier

    def deliver(self) -> None:
        while number := self._next_due():
            self._pending &= ~(1 << number - 1)
            if self._actions[number][0] > _IGNORE:
                self._enter_handler(number, _sender(), 0)
            else:
                self.send(number)
        if self._blocked_later is not None:  # No handler ran after all.
            self._blocked, self._blocked_later = self._blocked_later, None

    def raise_fault(self, fault: Fault, code: int, address: int) -> None:
        number = fault.signal
        if self._actions[number][0] <= _IGNORE or self._blocked >> number - 1 & 1:
            raise fault
        self._enter_handler(number, address.to_bytes(self.word, "little"), code)

    def _info(self, number: int, details: bytes, code: int) -> bytes:
        """A `siginfo_t`."""
        head = struct.pack("<3i", number, 0, code).ljust(align_up(12, self.word), b"\0")
        return (head + details).ljust(_INFO_SIZE, b"\0")

    def _enter_handler(self, number: int, details: bytes, code: int) -> None:
        processor = self.processor
        handler, flags, blocks = self._actions[number]
        size = self._registers_offset + 32 * self.word + _FLOATS_SIZE
        frame = processor.register(SP) - size & ~15
        self.memory.write(frame, self._info(number, details, code).ljust(size, b"\0"))
        later, self._blocked_later = self._blocked_later, None
        processor.store(frame + self._mask_offset, 8, self._blocked if later is None else later)
        saved = frame + self._registers_offset
        self.put_words(saved, processor.pc, *map(processor.register, range(1, 32)))
        floats = struct.pack("<32QI", *map(processor.float_register, range(32)), processor.fcsr)
        self.memory.write(saved + 32 * self.word, floats)
        places = processor.decoder.compilers_places  # The handler may use a hardware loop too.
        self.put_words(saved + 32 * self.word + _STATE_OFFSET, *map(processor.register, places))
        for count in processor.decoder.loop_places[2::3]:
            processor.set_register(count, 0)
        if processor.has_used_vectors:
            self._vector_states[frame] = processor.vectors.set_aside()
        entry = {RA: self._handler_return, SP: frame, A0: number, A0 + 1: frame}
        for register, value in {**entry, A0 + 2: frame + _INFO_SIZE}.items():
            processor.set_register(register, value)
        processor.jump(handler)
        self._blocked |= (blocks | (0 if flags & _NO_DEFER else 1 << number - 1)) & ~_UNBLOCKABLE
        if flags & _RESET:
            self._actions[number] = (_DEFAULT, flags, blocks)

    @system_call(RETURN_FROM_HANDLER)
    def _leave_handler(self, *_: int) -> int:
        processor = self.processor
        frame = processor.register(SP)
        saved = frame + self._registers_offset
        self._blocked = processor.load(frame + self._mask_offset, 8) & ~_UNBLOCKABLE
        pc, *registers = self.words(saved, 32)
        *floats, processor.fcsr = struct.unpack(
            "<32QI", self.memory.read(saved + 32 * self.word, 260)
        )
        for number, (value, bits) in enumerate(zip([0, *registers], floats)):
            processor.set_register(number, value)
            processor.set_float_register(number, bits)
        places = processor.decoder.compilers_places
        kept = self.words(saved + 32 * self.word + _STATE_OFFSET, len(places))
        for place, value in zip(places, kept):
            processor.set_register(place, value)
        if frame in self._vector_states:
            processor.vectors.restore(self._vector_states.pop(frame))
        processor.jump(pc)
        return processor.register(A0)

    @system_call(134)
    def _set_action(self, number: int, new: int, old: int, size: int, *_: int) -> None:
        if size != 8 or not 0 < number <= _LAST or (new and number in (SIGKILL, SIGSTOP)):
            raise failure(errno.EINVAL)
        layout = struct.Struct("<3Q" if self.word == 8 else "<2IQ")
        earlier = self._actions[number]
        if new:
            self._actions[number] = layout.unpack(self.memory.read(new, layout.size))
            self.has_handlers = any(action[0] > _IGNORE for action in self._actions)
            if self._is_ignored(number):
                self._pending &= ~(1 << number - 1)
        if old:
            self.memory.write(old, layout.pack(*earlier))

    @system_call(135)
    def _block(self, how: int, new: int, old: int, size: int, *_: int) -> None:
        if size != 8 or (new and how > 2):
            raise failure(errno.EINVAL)
        earlier = self._blocked
        if new:
            given = self.processor.load(new, 8) & ~_UNBLOCKABLE
            self._blocked = [earlier | given, earlier & ~given, given][how]
        if old:
            self.processor.store(old, 8, earlier)

    @system_call(136)
    def _list_pending(self, address: int, *_: int) -> None:
        self.processor.store(address, 8, self._pending)

    @system_call(133)
    def _suspend(self, blocked: int, size: int, *_: int) -> None:
        self.wait_with_mask(blocked, size, lambda: time.sleep(_FOR_EVER))

    @system_call(rv64=137, rv32=421)
    def _take_signal(self, wanted: int, info: int, timeout: int, size: int, *_: int) -> int:
        if size != 8:
            raise failure(errno.EINVAL)
        delay = self.seconds(timeout) if timeout else _FOR_EVER
        awaited = self._awaited = self.processor.load(wanted, 8) & ~_UNBLOCKABLE
        try:
            self.wait(lambda: time.sleep(delay))
            raise failure(errno.EAGAIN)
        except InterruptedError:
            found = self._pending & awaited
            if not found:
                raise
        finally:
            self._awaited = 0
        number = (found & -found).bit_length()
        self._pending &= ~(1 << number - 1)
        if info:
            self.memory.write(info, self._info(number, _sender(), 0))
        return number

    @system_call(129, 130)
    def _kill(self, process: int, number: int, *_: int) -> None:
        if as_int(process) != os.getpid():
            raise unsupported()
        if number > _LAST:
            raise failure(errno.EINVAL)
        if number:
            self.send(number)

    @system_call(131)
    def _kill_thread(self, _group: int, thread: int, number: int, *_: int) -> None:
        self._kill(thread, number)

    @system_call(103)
    def _set_timer(self, timer: int, new: int, old: int, *_: int) -> None:
        if timer > 2:
            raise failure(errno.EINVAL)
        if not self._is_listening:
            raise unsupported()
        fields = self.words(new, 4)
        interval, delay = (min(fields[n] + fields[n + 1] / 1e6, 2**31) for n in (0, 2))
        self._timers.add(timer)
        delay, interval = signal.setitimer(timer, delay, interval)
        if old:
            parts = [divmod(round(each * 1e6), 10**6) for each in (interval, delay)]
            self.put_words(old, *parts[0], *parts[1])

    def seconds(self, address: int) -> float:
        """Reads a `timespec`, whose nanoseconds are a `long`."""
        whole = int.from_bytes(self.memory.read(address, 8), "little", signed=True)
        nanoseconds = self.processor.load(address + 8, self.word)
        if whole < 0 or nanoseconds >= 10**9:
            raise failure(errno.EINVAL)
        return min(whole, _FOR_EVER) + nanoseconds / 1e9

    @system_call(rv64=101)
    def _sleep(self, wanted: int, left: int, *_: int) -> None:
        self._sleep_by(1, 0, wanted, left)

    @system_call(rv64=115, rv32=407)
    def _sleep_by(self, clock: int, is_absolute: int, wanted: int, left: int, *_: int) -> None:
        if clock > 1:
            raise unsupported()
        now = time.monotonic if clock else time.time
        end = self.seconds(wanted) + (0 if is_absolute else now())
        try:
            self.wait(lambda: time.sleep(max(end - now(), 0)))
        except InterruptedError:
            if left and not is_absolute:
                rest = divmod(int(max(end - now(), 0) * 1e9), 10**9)
                self.memory.write(left, struct.pack("<qq", *rest))
            raise
