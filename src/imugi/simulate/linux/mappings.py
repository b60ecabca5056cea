"""System calls on memory."""

from __future__ import annotations

import errno
import os
import stat

from imugi.simulate.linux.calls import CallGroup, failure, system_call, unsupported
from imugi.simulate.linux.files import FileCalls
from imugi.simulate.memory import EVERY_RIGHT, MAPPED, PAGE, READABLE, WRITABLE
from imugi.simulate.processor import Processor
from imugi.support.bits import align_up

_LOWEST = 0x10000
_SHARED, _PRIVATE, _FIXED, _ANONYMOUS, _FIXED_IF_FREE = 1, 2, 0x10, 0x20, 0x100000
_HINTS = 0x800 | 0x1000 | 0x4000 | 0x8000 | 0x10000 | 0x20000  # MAP_NORESERVE and the like.
_DISCARD = 4
_HARMLESS_ADVICE = (0, 1, 2, 3, 8, 14, 15, 16, 17)


def rights_for(protection: int) -> int:
    """RISC-V has no page that can be written and not read."""
    if protection & ~EVERY_RIGHT:
        raise failure(errno.EINVAL)
    return protection | (READABLE if protection & WRITABLE else 0)


class MappingCalls(CallGroup):
    def __init__(self, processor: Processor, files: FileCalls) -> None:
        super().__init__(processor)
        self._files = files
        self._first_mapping = 0x20000000 if self.word == 4 else 1 << 32  # The heap lies below.
        self._heap_start = self._heap_end = 0
        self._backed: set[int] = set()  # Pages that are shared, or that came from a file.

    def start_heap(self, address: int) -> None:
        """The program's image ends there."""
        self._heap_start = self._heap_end = address

    @system_call(214)
    def _move_break(self, address: int, *_: int) -> int:
        old, new = align_up(self._heap_end, PAGE), align_up(address, PAGE)
        if address < self._heap_start or (new > old and not self.memory.is_free(old, new - old)):
            return self._heap_end
        try:
            if new > old:
                self.memory.map(old, new - old, READABLE | WRITABLE)
            else:
                self.memory.unmap(new, old - new)
        except OSError:
            return self._heap_end
        self._heap_end = address
        return address

    def _place(self, address: int, size: int, flags: int) -> int:
        if flags & (_FIXED | _FIXED_IF_FREE):
            if address % PAGE or address < _LOWEST:
                raise failure(errno.EINVAL if address % PAGE else errno.EPERM)
            if address + size > self.memory.size:
                raise failure(errno.ENOMEM)
            if flags & _FIXED_IF_FREE and not self.memory.is_free(address, size):
                raise failure(errno.EEXIST)
            return address
        if address >= _LOWEST and not address % PAGE and self.memory.is_free(address, size):
            return address
        found = self.memory.find_free(self._first_mapping, size)
        if found is None:
            raise failure(errno.ENOMEM)
        return found

    @system_call(222)
    def _map(self, address: int, size: int, protection: int, flags: int, *source: int) -> int:
        size, rights = align_up(size, PAGE), rights_for(protection)
        offset = source[1] * (PAGE if self.word == 4 else 1)
        if not size or offset % PAGE or not flags & (_SHARED | _PRIVATE):
            raise failure(errno.EINVAL)
        if flags & ~(_SHARED | _PRIVATE | _FIXED | _ANONYMOUS | _FIXED_IF_FREE | _HINTS):
            raise unsupported()
        address = self._place(address, size, flags)
        if flags & _ANONYMOUS:
            self.memory.map(address, size, rights)
        else:
            file = self._files.own(source[0])
            if not stat.S_ISREG(os.fstat(file).st_mode):
                raise unsupported()
            if flags & _SHARED:
                self.memory.map_shared(address, size, rights, file, offset)
            else:
                self._copy_in(address, size, rights, file, offset)
        self._forget(address, size)
        if flags & _SHARED or not flags & _ANONYMOUS:
            self._backed.update(range(address, address + size, PAGE))
        return address

    def _copy_in(self, address: int, size: int, rights: int, file: int, offset: int) -> None:
        try:
            os.pread(file, 1, offset)
        except OSError:
            raise failure(errno.EACCES) from None
        self.memory.map(address, size, rights)
        done = 0
        while done < size and (data := os.pread(file, min(size - done, 1 << 24), offset + done)):
            self.memory.write(address + done, data, MAPPED)
            done += len(data)

    def _forget(self, address: int, size: int) -> None:
        if self._backed:
            self._backed.difference_update(range(address, address + size, PAGE))

    def _mapped(self, address: int, size: int) -> int:
        """The size in whole pages, all of which must be there."""
        if address % PAGE:
            raise failure(errno.EINVAL)
        if not self.memory.allows(address, size, MAPPED):
            raise failure(errno.ENOMEM)
        return align_up(size, PAGE)

    @system_call(215)
    def _unmap(self, address: int, size: int, *_: int) -> None:
        size = align_up(size, PAGE)
        if address % PAGE or not size or address + size > self.memory.size:
            raise failure(errno.EINVAL)
        self.memory.unmap(address, size)
        self._forget(address, size)

    @system_call(226)
    def _protect(self, address: int, size: int, protection: int, *_: int) -> None:
        if size := self._mapped(address, size):
            self.memory.protect(address, size, rights_for(protection))

    @system_call(233)
    def _advise(self, address: int, size: int, advice: int, *_: int) -> None:
        size = self._mapped(address, size)
        if advice in _HARMLESS_ADVICE:
            return
        is_backed = not self._backed.isdisjoint(range(address, address + size, PAGE))
        if advice != _DISCARD or is_backed or address < self._heap_start:
            raise unsupported()
        pages = slice(address // PAGE, (address + size) // PAGE)
        rights = self.memory.rights[pages]
        self.memory.map(address, size)
        self.memory.rights[pages] = rights

    @system_call(259)
    def _flush_instruction_cache(self, *_: int) -> None:
        self.memory.is_code_stale = True
