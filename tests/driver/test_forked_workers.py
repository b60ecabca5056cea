import os
import select
import signal

import pytest

from imugi.driver.workers import WEIGHT_PER_PROCESS, parallel_map
from imugi.support.errors import InputError, InternalError
from imugi.support.statistics import Statistic


def map_with_a_worker(in_worker, count=4):
    """The main process stalls until a worker has begun a task, so that one surely does."""
    main = os.getpid()
    reader, writer = os.pipe()

    def work(item):
        if os.getpid() == main:
            assert select.select([reader], [], [], 60)[0]
            return item
        os.write(writer, b".")
        return in_worker(item)

    try:
        return parallel_map(work, range(count), [WEIGHT_PER_PROCESS] * count, 3)
    finally:
        os.close(reader)
        os.close(writer)


def test_results_come_in_order():
    assert map_with_a_worker(lambda item: item, 1000) == list(range(1000))


def test_large_results_and_counts_come_back():
    counter = Statistic("test", "Tasks that workers ran")
    results = map_with_a_worker(lambda item: counter.add() or b"x" * 3_000_000)
    assert results.count(b"x" * 3_000_000) == counter.value > 0


def test_light_work_stays_in_this_process():
    assert parallel_map(lambda _: os.getpid(), range(9), [1] * 9, 4) == [os.getpid()] * 9


def test_the_earliest_failure_is_raised():
    def work(item):
        if item >= 5:
            raise InputError(f"item {item}")

    with pytest.raises(InputError, match="item 5$"):
        parallel_map(work, range(40), [WEIGHT_PER_PROCESS + each for each in range(40)], 3)


def test_a_bug_in_a_worker_keeps_its_traceback():
    with pytest.raises(InternalError, match="(?s)in a worker.*lambda.*ZeroDivisionError"):
        map_with_a_worker(lambda item: 1 // 0)


def test_a_killed_worker_is_an_error():
    with pytest.raises(InputError, match="killed by signal 9"):
        map_with_a_worker(lambda item: os.kill(os.getpid(), signal.SIGKILL))


def test_results_that_are_not_plain_data_come_back():
    assert [range(3)] in map_with_a_worker(lambda _: [range(3)])
