"""Rows are split across our own threads while BLAS is held to one.

BLAS splits a skinny product badly, and its idle threads spin, which slows ours.
"""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, reduce
from typing import TypeVar

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from eigenlens.data.machine import core_limit

A = TypeVar("A")
T = TypeVar("T")
Results = Generator[T, None, None]


def blas_libraries() -> list[LibController]:
    return _find_blas(with_scipy="scipy.linalg" in sys.modules)


@cache
def _find_blas(with_scipy: bool) -> list[LibController]:
    """The search is slow, so it is repeated only once SciPy has loaded a BLAS of its own."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _is_per_thread(library: LibController) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


_this_thread = threading.local()


def blas_is_serial() -> bool:
    """Whether a product made here gets one thread: this is one of ours, or there is only one."""
    return getattr(_this_thread, "held", False) or thread_count() == 1


def _hold_this_thread() -> None:
    _this_thread.held = True
    for library in filter(_is_per_thread, blas_libraries()):
        library.set_num_threads(1)


@contextmanager
def _this_thread_held() -> Iterator[None]:
    """Make the caller's thread like one of ours for a while."""
    was_held = getattr(_this_thread, "held", False)
    limits = [(each, each.num_threads) for each in filter(_is_per_thread, blas_libraries())]
    try:
        _hold_this_thread()
        yield
    finally:
        _this_thread.held = was_held
        for library, limit in limits:
            library.set_num_threads(limit)


def _try_to_set(library: LibController, limit: int) -> bool:
    """False if another thread is inside `threadpool_limits`, which gives it sole control."""
    library.set_num_threads(limit)
    OpenBLASController.clear_controlling_thread()  # any fit may be the one to end last
    return bool(library.num_threads == limit)


class _Hold:
    """The process-wide limit of BLAS, held at one until the last of any overlapping fits ends."""

    def __init__(self) -> None:
        self.lock, self.holders = threading.Lock(), 0
        self.users_limits: dict[str, int] = {}  # of the libraries that are held, by file

    def acquire(self) -> None:
        with self.lock:
            self.holders += 1
            for library in blas_libraries():  # SciPy's may have been loaded during the hold
                if library.filepath in self.users_limits or _is_per_thread(library):
                    continue
                if (limit := library.num_threads) > 1:
                    self.users_limits[library.filepath] = limit
                    OpenBLASController.clear_controlling_thread(force=True)
                    _try_to_set(library, 1)

    def release(self) -> None:
        with self.lock:
            self.holders = max(self.holders - 1, 0)  # a fork has reset the count
            if self.holders or not self.users_limits:
                return
            for library in blas_libraries():
                if (limit := self.users_limits.get(library.filepath)) is None:
                    continue
                current = library.num_threads
                if not _try_to_set(library, limit):
                    threading.Thread(
                        target=self._restore, args=(library, limit), daemon=True
                    ).start()
                elif current != 1:  # the user set a new limit meanwhile
                    _try_to_set(library, current)
                del self.users_limits[library.filepath]  # last, so that a later fit mends a Ctrl-C

    def _restore(self, library: LibController, limit: int) -> None:
        """Outwait a `threadpool_limits` that began during the hold, and so will "restore" one."""
        start = time.monotonic()
        while True:
            time.sleep(min(0.001 + (time.monotonic() - start) / 1000, 0.5))
            with self.lock:
                if not self.holders and library.num_threads == 1 and _try_to_set(library, limit):
                    return

    def reset_in_child(self) -> None:
        """The threads that held BLAS, and perhaps the lock, do not survive a fork."""
        self.lock, self.holders = threading.Lock(), 0
        self.release()


_hold = _Hold()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_hold.reset_in_child)


@contextmanager
def blas_held() -> Iterator[None]:
    """Hold BLAS to one thread."""
    try:
        _hold.acquire()  # Ctrl-C may come while it is setting the limits
        yield
    finally:
        _hold.release()


def thread_count() -> int:
    """As many threads as the user allows BLAS, and at most one for each core."""
    with _hold.lock:
        limits = [
            _hold.users_limits.get(each.filepath) or each.num_threads for each in blas_libraries()
        ]
    if not limits:  # Apple's Accelerate cannot be asked, so these variables are all there is
        asked = (os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"))
        outermost = (text.partition(",")[0].strip() for text in asked)
        limits = [int(text) for text in outermost if text.isdecimal() and int(text)]
    return min([*limits, core_limit()])


def in_order(function: Callable[[A], T], items: Iterable[A]) -> Results[T]:
    """`map` on threads. Results keep their order, and few wait, which bounds the memory."""
    threads = thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    running: deque[Future[T]] = deque()
    with blas_held(), ThreadPoolExecutor(threads, initializer=_hold_this_thread) as pool:
        try:
            for item in items:
                running.append(pool.submit(function, item))
                if len(running) > threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def at_once(function: Callable[[A], T], items: Sequence[A]) -> Results[T]:
    """`map` with a thread for each item. The caller takes the first, and so need not be woken."""
    first, *others = items
    if not others:
        yield function(first)
        return
    with blas_held(), ThreadPoolExecutor(len(others), initializer=_hold_this_thread) as pool:
        running = [pool.submit(function, item) for item in others]
        with _this_thread_held():
            results = [function(first)]
        results += [each.result() for each in running]
    yield from results


def reduced(merge: Callable[[T, T], T], results: Results[T]) -> T:
    """`reduce` that frees the threads at once if it is interrupted, though a traceback lives on."""
    with closing(results):
        return reduce(merge, results)
