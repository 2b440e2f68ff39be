"""A source without its rows that have gaps."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Relay, Source, T, merge_present
from eigenlens.data.storage import like, precision, to_host
from eigenlens.errors import InputError
from eigenlens.linalg.tiles import tiles


def complete_rows(block: Block) -> NDArray[np.intp]:
    """The positions of the rows that have no gap."""
    complete = np.empty(len(block), bool)
    for rows, tile in tiles(block.values, None, precision(block.values), 1):
        with np.errstate(invalid="ignore", over="ignore"):
            sums = to_host(abs(tile) @ like(tile, np.ones(tile.shape[1])))
        complete[rows] = ~np.isnan(sums)
    return np.flatnonzero(complete)


def without_gaps(source: Source) -> Source:
    if not source.in_memory:
        return _Complete(source)
    parts = MemorySource(source.block)
    rows = np.concatenate(list(parts.each(lambda block, at: complete_rows(block) + at.start, 2)))
    if not len(rows):
        raise _nothing_left()
    complete = MemorySource(source.block.only(rows))
    complete.progress, complete.left_out = source.progress, parts.n_rows - len(rows)
    return complete


def _nothing_left() -> InputError:
    return InputError(
        "no-complete-rows",
        "Every row has a gap, so `missing=drop` leaves none. Exclude the emptiest columns, "
        "or use `missing=pairwise` or `missing=impute`.",
    )


class _Complete(Relay):
    """Drops the rows anew in each pass, where they are."""

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        result, self.left_out = self.inner.fold(
            partial(_on_complete, kernel), partial(_merge_counting, merge), work
        )
        if result is None:
            raise _nothing_left()
        return result  # type: ignore[no-any-return]


def _on_complete(kernel: Callable[[Block], T], block: Block) -> tuple[T | None, int]:
    rows = complete_rows(block)
    return kernel(block.only(rows)) if len(rows) else None, len(block) - len(rows)


def _merge_counting(
    merge: Callable[[T, T], T], a: tuple[T | None, int], b: tuple[T | None, int]
) -> tuple[T | None, int]:
    return merge_present(merge, a[0], b[0]), a[1] + b[1]
