"""Rows are split across our own threads while BLAS is held to one.

BLAS splits a skinny product badly, and its idle threads spin, which slows ours.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, reduce
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")
Results = Generator[T, None, None]

_lock = threading.Lock()
_holds = 0
_limits: list[int] = []  # the user's, while BLAS is held


@cache
def blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _is_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _hold_this_thread() -> None:
    for library in filter(_is_per_thread, blas_libraries()):
        library.set_num_threads(1)


def _set_for_process(library: Any, limit: int) -> None:
    # threadpoolctl heeds only the thread that set a limit first, but any fit may end last.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(limit)
    release(force=True)


def _count_holds(change: int) -> None:
    global _holds, _limits
    with _lock:
        if _holds == 0:
            _limits = [library.num_threads for library in blas_libraries()]
        _holds += change
        if _holds in (0, change):
            for library, limit in zip(blas_libraries(), _limits, strict=True):
                if not _is_per_thread(library):
                    _set_for_process(library, 1 if _holds else limit)


@contextmanager
def blas_held() -> Iterator[None]:
    """Hold BLAS to one thread until the last of any overlapping holders leaves."""
    _count_holds(+1)
    try:
        yield
    finally:
        _count_holds(-1)


def thread_count() -> int:
    """As many threads as the user allows BLAS."""
    with _lock:
        limits = _limits if _holds else [library.num_threads for library in blas_libraries()]
    return min(limits) if limits else os.cpu_count() or 1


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


def reduced(merge: Callable[[T, T], T], results: Results[T]) -> T:
    """`reduce` that frees the threads at once if it is interrupted, though a traceback lives on."""
    with closing(results):
        return reduce(merge, results)
