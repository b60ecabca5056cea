"""Spreads independent tasks over forked processes.

Tasks are cut into batches, heaviest first, and the batches' numbers are put in a pipe. Every
process, the main one too, takes the next number when it is free. Workers stream results back, and
the main process takes them in between its own tasks, so that this work is balanced as well.

Nothing depends on who ran what: of several failures, that of the earliest task is raised.
"""

from __future__ import annotations

import marshal
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, Final, NoReturn, TypeVar, final

from imugi.driver.failures import plugin_at_fault
from imugi.support.errors import InputError, InternalError
from imugi.support.statistics import COUNTS, add_counts, counts
from imugi.support.trace import is_tracing

Item = TypeVar("Item")
Result = TypeVar("Result")

WEIGHT_PER_PROCESS: Final = 1000  # Fewer instructions than this do not pay for a fork.
_BATCHES: Final = 250  # At most, so that a batch's number is one byte.
_LENGTH_BYTES: Final = 8
_PLAIN: Final = b"\0"  # No pickle starts so.
_RESULT: Final = 0
_FAILURE: Final = 1
_FINISHED: Final = 2


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], weights: list[int], jobs: int
) -> list[Result]:
    """`work` of each item, in order. A weight is roughly a count of instructions."""
    processes = process_count(weights, jobs)
    if processes == 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}

    def run_here(index: int) -> None:
        results[index] = work(items[index])

    def run_away(index: int) -> bytes:
        return _pack(work(items[index]))

    def receive(index: int, data: bytes) -> None:
        results[index] = _unpack(data)

    distribute(weights, processes, run_here, run_away, receive)
    return [results[index] for index in range(len(items))]


def _pack(result: Any) -> bytes:
    """Plain data does without `pickle`, whose import takes as long as a small function does."""
    try:
        return _PLAIN + marshal.dumps(result)
    except ValueError:
        from pickle import dumps

        return dumps(result)


def _unpack(data: bytes) -> Any:
    if data.startswith(_PLAIN):
        return marshal.loads(data[1:])
    from pickle import loads

    return loads(data)


def process_count(weights: list[int], jobs: int) -> int:
    """How many processes these tasks are worth."""
    if not hasattr(os, "fork") or is_tracing():
        return 1
    total = sum(weights)
    beside_heaviest = total - max(weights, default=0)
    return max(1, min(jobs, len(weights), 1 + beside_heaviest // WEIGHT_PER_PROCESS))


def distribute(
    weights: list[int],
    processes: int,
    run_here: Callable[[int], None],
    run_away: Callable[[int], bytes],
    receive: Callable[[int, bytes], None],
) -> None:
    """Runs each task either here, or in a worker whose result is then received here."""
    crew = _Crew(_batches(weights), receive)
    try:
        for _ in range(processes - 1):
            crew.hire(run_away)
        crew.work(run_here)
    finally:
        crew.dismiss()
    if crew.failures:
        raise crew.failures[min(crew.failures)]


def _batches(weights: list[int]) -> list[list[int]]:
    least = (sum(weights) + len(weights)) // _BATCHES + 1
    batches: list[list[int]] = []
    load = least
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        if load >= least:
            batches.append([])
            load = 0
        batches[-1].append(index)
        load += weights[index] + 1
    return batches


@final
class _Crew:
    """The main process's side."""

    def __init__(self, batches: list[list[int]], receive: Callable[[int, bytes], None]) -> None:
        self.batches = batches
        self.receive = receive
        self.failures: dict[int, BaseException] = {}
        self.workers: dict[int, _Worker] = {}  # By the pipe that each writes to.
        self.queue, feed = os.pipe()
        os.write(feed, bytes(range(len(batches))))
        os.close(feed)

    def next_batch(self) -> list[int]:
        number = os.read(self.queue, 1)
        return self.batches[number[0]] if number else []

    def is_wanted(self, index: int) -> bool:
        return not self.failures or index < min(self.failures)

    def hire(self, run: Callable[[int], bytes]) -> None:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None:
                stream.flush()
        ends: list[int] = []
        try:
            ends.extend(os.pipe())
            pid = os.fork()
        except OSError:  # Out of processes or descriptors: the others do its share.
            for end in ends:
                os.close(end)
            return
        if pid == 0:
            self._serve(run, ends[1], [ends[0], *self.workers])
        self.workers[ends[0]] = _Worker(pid)
        os.close(ends[1])
        os.set_blocking(ends[0], False)
        _widen(ends[0])

    def _serve(self, run: Callable[[int], bytes], pipe: int, unused: list[int]) -> NoReturn:
        status = 1
        try:
            for end in unused:  # So that a write fails once the main process is gone.
                os.close(end)
            COUNTS.current.clear()
            outbox = _Outbox(pipe)
            while batch := self.next_batch():
                for index in batch:
                    try:
                        if self.is_wanted(index):
                            outbox.put(_RESULT, index, run(index))
                    except (Exception, SystemExit) as error:
                        self.failures[index] = error
                        outbox.put(_FAILURE, index, _pack_failure(error))
                outbox.flush(False)
            outbox.put(_FINISHED, 0, counts())
            outbox.flush(True)
            status = 0
        finally:
            os._exit(status)

    def work(self, run: Callable[[int], None]) -> None:
        import select

        while batch := self.next_batch():
            for index in batch:
                try:
                    if self.is_wanted(index):
                        run(index)
                except Exception as error:
                    self.failures[index] = error
            self._collect()
        while self.workers:
            waiting = select.poll()
            for pipe in self.workers:
                waiting.register(pipe, select.POLLIN)
            waiting.poll()
            self._collect()

    def _collect(self) -> None:
        """Takes in whatever has arrived."""
        for pipe, worker in list(self.workers.items()):
            is_open = worker.read(pipe)
            for kind, index, payload in worker.messages():
                if kind == _RESULT:
                    self.receive(index, payload)
                elif kind == _FAILURE:
                    self.failures[index] = _unpack_failure(payload)
                else:
                    add_counts(payload)
                    worker.is_finished = True
            if worker.is_finished or not is_open:
                del self.workers[pipe]
                os.close(pipe)
                status = _reap(worker.pid)
                if not worker.is_finished:
                    raise _death(status)

    def dismiss(self) -> None:
        os.close(self.queue)
        for pipe, worker in self.workers.items():
            from signal import SIGKILL

            os.kill(worker.pid, SIGKILL)
            os.close(pipe)
            _reap(worker.pid)


@final
class _Worker:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.is_finished = False
        self.unread = bytearray()

    def read(self, pipe: int) -> bool:
        """False once the other end is closed."""
        try:
            while data := os.read(pipe, 1 << 18):
                self.unread += data
        except BlockingIOError:
            return True
        return False

    def messages(self) -> list[tuple[int, int, Any]]:
        found: list[tuple[int, int, Any]] = []
        unread = self.unread
        while len(unread) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(unread[:_LENGTH_BYTES])
            if len(unread) < end:
                break
            found.append(marshal.loads(unread[_LENGTH_BYTES:end]))
            del unread[:end]
        return found


@final
class _Outbox:
    """Holds what the pipe has no room for, so that a worker never waits while there is work."""

    def __init__(self, pipe: int) -> None:
        self.pipe = pipe
        self.unsent = bytearray()

    def put(self, kind: int, index: int, payload: Any) -> None:
        data = marshal.dumps((kind, index, payload))
        self.unsent += len(data).to_bytes(_LENGTH_BYTES)
        self.unsent += data

    def flush(self, wait: bool) -> None:
        os.set_blocking(self.pipe, wait)
        try:
            while self.unsent:
                del self.unsent[: os.write(self.pipe, self.unsent)]
        except BlockingIOError:
            pass


def _widen(pipe: int) -> None:
    import fcntl

    try:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    except (AttributeError, OSError):
        pass  # Only Linux allows it, and only so often.


def _reap(pid: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # Our parent left SIGCHLD ignored.
        return 1


def _death(status: int) -> Exception:
    import signal

    if -status in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT):
        return InternalError(f"a worker process crashed: {signal.strsignal(-status)}")
    cause = f"was killed by signal {-status}" if status < 0 else "ended early"
    return InputError(f"a worker process {cause}", detail="If memory ran out, -j1 needs less.")


def _pack_failure(error: BaseException) -> bytes:
    import pickle
    import traceback

    if isinstance(error, InputError | MemoryError):
        return pickle.dumps(error)
    text = "".join(traceback.format_exception(error)).rstrip()
    culprit = plugin_at_fault(error)
    if culprit:
        return pickle.dumps(InputError(f"{type(error).__name__} {culprit}", detail=text))
    return pickle.dumps(InternalError(f"in a worker process:\n{text}"))


def _unpack_failure(data: bytes) -> BaseException:
    import pickle

    error: BaseException = pickle.loads(data)
    return error
