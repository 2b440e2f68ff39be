"""Threads change no bits, leave BLAS as they found it, and stop when told."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import latent
from threadpoolctl import threadpool_info, threadpool_limits

import eigenlens as el
from eigenlens.data import memory
from eigenlens.data.threads import thread_count

X = latent(20_000, 60)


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
