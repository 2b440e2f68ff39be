"""Threads change no bits, leave BLAS as they found it, and stop when told."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from support import latent
from threadpoolctl import threadpool_info, threadpool_limits

import eigenlens as el
from eigenlens.data import memory, threads
from eigenlens.data.source import Block
from eigenlens.data.threads import blas_held, thread_count

X = latent(20_000, 60)


@pytest.fixture(autouse=True)
def threaded(monkeypatch):
    monkeypatch.setattr(memory, "_THREADED_WORK", 0)


def limits():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_overlapping_fits_give_the_same_bits_and_restore_the_limit():
    with threadpool_limits(2):
        alone = el.pca(X, 3).scores
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda _: el.pca(X, 3).scores, range(12)))
        assert limits() == {2}
    assert all(np.array_equal(each, alone) for each in together)


def test_the_users_limit_is_kept():
    before = limits()
    with threadpool_limits(1):
        el.pca(X, 3)
        assert thread_count() == 1
        assert limits() == {1}
    assert limits() == before


def test_progress_is_told_and_an_interrupt_stops_the_pass(monkeypatch):
    monkeypatch.setattr(memory, "_PART_WORK", 1e6)
    told, before = [], limits()
    el.pca(X, 3, progress=lambda *where: told.append(where))
    assert told == sorted(told)
    assert told[-1] == (2, 1)

    def interrupt(number, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        el.pca(X, 3, progress=interrupt)
    assert caught.traceback  # which is still alive, with every frame in it
    assert limits() == before


def test_a_limit_that_another_thread_enters_during_a_fit_does_not_outlive_it():
    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with threadpool_limits(1):
            entered.set()
            may_leave.wait()

    with threadpool_limits(2):
        with blas_held():
            (thread := threading.Thread(target=other)).start()
            entered.wait()
        assert limits() == {1}  # the other thread's, for as long as it wants
        may_leave.set()
        thread.join()
        deadline = time.monotonic() + 10
        while limits() != {2} and time.monotonic() < deadline:
            time.sleep(0.01)
        assert limits() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_fit_has_the_users_limit():
    with threadpool_limits(2), blas_held():
        if not (child := os.fork()):
            os._exit(0 if limits() == {2} else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(("asked", "count"), [("3", 3), ("2,1", 2), ("64", 8), ("", 8), ("x", 8)])
def test_without_a_blas_to_ask_the_environment_and_the_cores_decide(asked, count, monkeypatch):
    monkeypatch.setattr(threads, "blas_libraries", list)
    monkeypatch.setattr(threads, "core_limit", lambda: 8)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert thread_count() == count


def test_the_parts_of_a_sparse_table_share_its_stored_cells(monkeypatch):
    monkeypatch.setattr(memory, "thread_count", lambda: 2)
    rows = np.zeros((1000, 200))
    rows[:100] = 1
    source = memory.MemorySource(Block(sparse.csr_array(rows), range(200)))
    parts = list(source.each(lambda block, _: (len(block), block.values.nnz), 1))
    assert sum(length for length, _ in parts) == 1000
    assert [cells for _, cells in parts] == pytest.approx([10_000, 10_000], rel=0.1)


def test_the_caller_takes_a_part_and_is_itself_again_after_an_error():
    def part(number):
        assert threads.blas_is_serial()
        return 1 / number, threading.current_thread()

    with threadpool_limits(2):
        was_serial = threads.blas_is_serial()
        values, workers = zip(*threads.at_once(part, [1, 2]), strict=True)
        assert values == (1, 0.5)
        assert workers[0] is threading.current_thread() is not workers[1]
        for numbers in ([0, 1], [1, 0]):
            with pytest.raises(ZeroDivisionError):
                list(threads.at_once(part, numbers))
            assert limits() == {2}
            assert threads.blas_is_serial() == was_serial
