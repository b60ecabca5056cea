"""A simulated address space: one reserved range of our own, and a byte of rights for each page."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import weakref

from imugi.simulate.endings import BadAddress
from imugi.simulate.native import C
from imugi.support.bits import align_up
from imugi.support.errors import InputError

PAGE = 1 << C.PAGE_BITS
READABLE, WRITABLE = int(C.READABLE), int(C.WRITABLE)
EXECUTABLE, MAPPED = 4, 8
EVERY_RIGHT = READABLE | WRITABLE | EXECUTABLE

LIBC = ctypes.CDLL(None, use_errno=True)
_host_map = LIBC.mmap
_host_map.restype = ctypes.c_ssize_t
_host_map.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
LIBC.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
LIBC.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_FIXED = 0x10
_PRIVATE = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
_OPEN = mmap.PROT_READ | mmap.PROT_WRITE
_TAKEN = re.compile(b"[^\0]")


def checked(result: int) -> int:
    """Raises the error of a function of `LIBC` that failed."""
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def zeros(size: int) -> mmap.mmap:
    """A buffer that takes no memory until it is written."""
    return mmap.mmap(-1, size, _PRIVATE)


def address_of(buffer: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


class AddressSpace:
    """What is mapped, unmapped or protected is whole pages. Failing to map raises OSError."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.base: int = _host_map(None, size, 0, _PRIVATE, -1, 0)
        if self.base == -1:
            raise InputError(f"cannot reserve {size >> 30} GiB of addresses; see `ulimit -v`")
        weakref.finalize(self, LIBC.munmap, self.base, size)
        self.rights = zeros(size // PAGE)
        self.code_pages: set[int] = set()  # Those that instructions have been decoded from.
        self.is_code_stale = False

    def map(self, address: int, size: int, rights: int = EVERY_RIGHT) -> None:
        """Zeros, in place of whatever was there."""
        self._clear(address, size, _OPEN)
        self.protect(address, size, rights)

    def map_shared(self, address: int, size: int, rights: int, file: int, offset: int) -> None:
        protection = _OPEN if rights & WRITABLE else mmap.PROT_READ
        flags = mmap.MAP_SHARED | _FIXED
        checked(_host_map(self.base + address, size, protection, flags, file, offset))
        self.protect(address, size, rights)

    def unmap(self, address: int, size: int) -> None:
        self._clear(address, size, 0)
        self._set_rights(address, size, 0)

    def protect(self, address: int, size: int, rights: int) -> None:
        if rights & WRITABLE:  # A file that is shared may not allow it.
            self._open(address, size)
        self._set_rights(address, size, rights | MAPPED)

    def allows(self, address: int, size: int, right: int) -> bool:
        if address < 0 or address + size > self.size:
            return size == 0
        pages = self.rights[address // PAGE : (address + size - 1) // PAGE + 1]
        return size == 0 or all(each & right for each in set(pages))

    def is_free(self, address: int, size: int) -> bool:
        first, end = address // PAGE, (address + size) // PAGE
        return address + size <= self.size and not _TAKEN.search(self.rights, first, end)

    def find_free(self, lowest: int, size: int) -> int | None:
        page, count = lowest // PAGE, size // PAGE
        while (page := self.rights.find(b"\0", page)) >= 0 and page + count < len(self.rights):
            taken = _TAKEN.search(self.rights, page, page + count)
            if taken is None:
                return int(page * PAGE)
            page = taken.end()
        return None

    def require(self, address: int, size: int, right: int) -> None:
        if not self.allows(address, size, right):
            raise BadAddress(address)

    def read(self, address: int, size: int, right: int = READABLE) -> bytes:
        """A loader or a debugger asks for no more than the right MAPPED."""
        self.require(address, size, right)
        return ctypes.string_at(self.base + address, size) if size else b""

    def write(self, address: int, data: bytes, right: int = WRITABLE) -> None:
        self.require(address, len(data), right)
        if data:
            if right != WRITABLE:
                self._open(address, len(data))
            self._note_change(address, len(data))
            ctypes.memmove(self.base + address, data, len(data))

    def _set_rights(self, address: int, size: int, rights: int) -> None:
        self.rights[address // PAGE : (address + size) // PAGE] = bytes([rights]) * (size // PAGE)
        self._note_change(address, size)

    def _note_change(self, address: int, size: int) -> None:
        if not self.code_pages.isdisjoint(range(address // PAGE, (address + size - 1) // PAGE + 1)):
            self.is_code_stale = True

    def _open(self, address: int, size: int) -> None:
        start = address - address % mmap.PAGESIZE
        checked(LIBC.mprotect(self.base + start, address + size - start, _OPEN))

    def _clear(self, address: int, size: int, protection: int) -> None:
        """Our own pages may be larger than the program's, so the ends may be parts of pages."""
        end = address + size
        low = min(align_up(address, mmap.PAGESIZE), end)
        high = max(end - end % mmap.PAGESIZE, low)
        if low < high:
            checked(_host_map(self.base + low, high - low, protection, _PRIVATE | _FIXED, -1, 0))
        for start, stop in ((address, low), (high, end)):
            if start < stop:
                self._open(start, stop - start)
                ctypes.memset(self.base + start, 0, stop - start)
