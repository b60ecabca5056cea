"""System calls that name files."""

from __future__ import annotations

import errno
import os
import struct

from imugi.simulate.linux.calls import CallGroup, as_int, failure, system_call, unsupported
from imugi.simulate.linux.files import FileCalls, host_flags
from imugi.simulate.memory import LIBC, checked
from imugi.simulate.processor import Processor

_CURRENT_FOLDER = -100
_NO_FOLLOW, _REMOVE_FOLDER, _FOLLOW, _NO_AUTOMOUNT, _EMPTY_PATH = 0x100, 0x200, 0x400, 0x800, 0x1000
_SYNC_KINDS, _BASIC_STATUS = 0x6000, 0x7FF
_TRUNCATE = 0o1000
_SECOND = 10**9
_OWN_PROGRAM = b"/proc/self/exe"
_STREAMS = {b"/dev/stdin": b"/dev/fd/0", b"/dev/stdout": b"/dev/fd/1", b"/dev/stderr": b"/dev/fd/2"}


class PathCalls(CallGroup):
    """A path goes with a folder's descriptor, which it is relative to."""

    def __init__(self, processor: Processor, files: FileCalls, program: str) -> None:
        super().__init__(processor)
        self._files = files
        self._program = os.fsencode(os.path.realpath(program))

    def _place(self, folder: int, address: int) -> tuple[bytes, int | None]:
        path = self.processor.string(address)
        is_plain = as_int(folder) == _CURRENT_FOLDER or os.path.isabs(path)
        return path, None if is_plain else self._files.own(folder)

    def _as_the_program_sees(self, path: bytes) -> bytes:
        """These links stand for the program's files, where ours would be Python's."""
        path = _STREAMS.get(path, path)
        folder, _, number = path.rpartition(b"/")
        if folder in (b"/dev/fd", b"/proc/self/fd") and number.isdigit():
            return b"%s/%d" % (folder, self._files.own(int(number)))
        return self._program if path == _OWN_PROGRAM else path

    @system_call(56)
    def _open(self, folder: int, name: int, flags: int, mode: int, *_: int) -> int:
        path, base = self._place(folder, name)
        if path == _OWN_PROGRAM and flags & (os.O_WRONLY | os.O_RDWR | _TRUNCATE):
            raise failure(errno.ETXTBSY)
        path = self._as_the_program_sees(path)
        return self._files.add(os.open(path, host_flags(flags), mode & 0o7777, dir_fd=base), flags)

    def _status_of(self, folder: int, name: int, flags: int) -> os.stat_result:
        if flags & ~(_NO_FOLLOW | _NO_AUTOMOUNT | _EMPTY_PATH | _SYNC_KINDS):
            raise failure(errno.EINVAL)
        path, base = self._place(folder, name)
        if not path and flags & _EMPTY_PATH:
            return os.stat("." if base is None else base)
        if flags & _NO_FOLLOW:
            return os.lstat(path, dir_fd=base)
        return os.stat(self._as_the_program_sees(path), dir_fd=base)

    def _put_status(self, address: int, of: os.stat_result) -> None:
        fields = [of.st_dev, of.st_ino, of.st_mode, of.st_nlink, of.st_uid, of.st_gid, of.st_rdev]
        fields += [of.st_size, of.st_blksize, of.st_blocks]
        for time in (of.st_atime_ns, of.st_mtime_ns, of.st_ctime_ns):
            fields += divmod(time, _SECOND)
        self.memory.write(address, struct.pack("<2Q4IQ8xqi4xq6q8x", *fields))

    @system_call(rv64=79)
    def _status_by_name(self, folder: int, name: int, address: int, flags: int, *_: int) -> None:
        self._put_status(address, self._status_of(folder, name, flags))

    @system_call(rv64=80)
    def _status(self, descriptor: int, address: int, *_: int) -> None:
        self._put_status(address, os.fstat(self._files.own(descriptor)))

    @system_call(291)
    def _extended_status(self, folder: int, name: int, flags: int, *rest: int) -> None:
        of = self._status_of(folder, name, flags)
        fields = [_BASIC_STATUS, of.st_blksize, of.st_nlink, of.st_uid, of.st_gid, of.st_mode]
        fields += [of.st_ino, of.st_size, of.st_blocks]
        for time in (of.st_atime_ns, 0, of.st_ctime_ns, of.st_mtime_ns):
            fields += divmod(time, _SECOND)
        for device in (of.st_rdev, of.st_dev):
            fields += [os.major(device), os.minor(device)]
        self.memory.write(rest[1], struct.pack("<2I8x3IH2x3Q8x8q4I112x", *fields))

    @system_call(48)
    def _access(self, folder: int, name: int, mode: int, *_: int) -> None:
        if mode & ~7:
            raise failure(errno.EINVAL)
        path, base = self._place(folder, name)
        os.stat(path, dir_fd=base)  # For its error.
        if not os.access(path, mode, dir_fd=base):
            raise failure(errno.EACCES)

    @system_call(34)
    def _make_folder(self, folder: int, name: int, mode: int, *_: int) -> None:
        path, base = self._place(folder, name)
        os.mkdir(path, mode & 0o7777, dir_fd=base)

    @system_call(35)
    def _remove(self, folder: int, name: int, flags: int, *_: int) -> None:
        if flags & ~_REMOVE_FOLDER:
            raise failure(errno.EINVAL)
        path, base = self._place(folder, name)
        (os.rmdir if flags else os.unlink)(path, dir_fd=base)

    @system_call(36)
    def _link_symbolically(self, target: int, folder: int, name: int, *_: int) -> None:
        path, base = self._place(folder, name)
        os.symlink(self.processor.string(target), path, dir_fd=base)

    @system_call(37)
    def _link(self, old_folder: int, old: int, folder: int, new: int, flags: int, _: int) -> None:
        if flags & ~_FOLLOW:
            raise unsupported()
        (source, start), (target, base) = self._place(old_folder, old), self._place(folder, new)
        os.link(source, target, src_dir_fd=start, dst_dir_fd=base, follow_symlinks=bool(flags))

    @system_call(276)
    def _rename(self, old_folder: int, old: int, folder: int, new: int, flags: int, _: int) -> None:
        (source, start), (target, base) = self._place(old_folder, old), self._place(folder, new)
        if not flags:
            os.rename(source, target, src_dir_fd=start, dst_dir_fd=base)
        elif hasattr(LIBC, "renameat2"):
            first, second = (_CURRENT_FOLDER if each is None else each for each in (start, base))
            checked(LIBC.renameat2(first, source, second, target, as_int(flags)))
        else:
            raise unsupported()

    @system_call(78)
    def _read_link(self, folder: int, name: int, address: int, size: int, *_: int) -> int:
        if as_int(size) <= 0:
            raise failure(errno.EINVAL)
        path, base = self._place(folder, name)
        target = self._program if path == _OWN_PROGRAM else os.readlink(path, dir_fd=base)
        self.memory.write(address, target[:size])
        return len(target[:size])

    @system_call(53)
    def _change_mode(self, folder: int, name: int, mode: int, *_: int) -> None:
        path, base = self._place(folder, name)
        os.chmod(path, mode & 0o7777, dir_fd=base)

    @system_call(45)
    def _truncate(self, name: int, *size: int) -> None:
        os.truncate(self.processor.string(name), self.wide(*size))

    @system_call(17)
    def _folder_name(self, address: int, size: int, *_: int) -> int:
        name = os.getcwdb() + b"\0"
        if len(name) > size:
            raise failure(errno.ERANGE)
        self.memory.write(address, name)
        return len(name)

    @system_call(49)
    def _enter_folder(self, name: int, *_: int) -> None:
        os.chdir(self.processor.string(name))

    @system_call(50)
    def _enter_open_folder(self, descriptor: int, *_: int) -> None:
        os.fchdir(self._files.own(descriptor))

    @system_call(166)
    def _set_mask(self, bits: int, *_: int) -> int:
        return os.umask(bits & 0o777)
