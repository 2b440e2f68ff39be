"""A table that arrives a block at a time: from a file, a list or an iterator."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, chain

import numpy as np

from eigenlens.data.source import Block, BlockStep, Locator, Source, T, in_turn
from eigenlens.data.storage import is_sparse, precision, stacked, stored_cells
from eigenlens.data.threads import Results, in_order, reduced
from eigenlens.errors import InputError

BLOCK_CELLS = 1 << 19  # smaller blocks are joined, since each costs a fixed amount of Python
SMALL_CELLS = 1 << 22  # a table up to this size is simply held in memory
HELD_CELLS = 1 << 28  # 2 GiB of float64: the most that is held of a table wider than it is long
_SAMPLE_ROWS = 32


def joined(blocks: list[Block]) -> Block:
    """Consecutive blocks as one."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    weights = [block.weights for block in blocks if block.weights is not None]
    frames = [block.others for block in blocks if block.others is not None]
    return Block(
        stacked([block.values for block in blocks]),
        first.variables,
        np.concatenate(weights) if weights else None,
        frames[0].followed_by(frames[1:]) if frames else None,
        locator_among([(len(block), block.locate) for block in blocks]),
    )


def locator_among(parts: list[tuple[int, Locator]]) -> Locator:
    """The locator of consecutive parts as one, given the length and the locator of each."""
    starts = [0, *accumulate(length for length, _ in parts)]
    return partial(_locate_among, starts, [locate for _, locate in parts])


def _locate_among(starts: list[int], locators: list[Locator], row: int) -> str:
    which = bisect_right(starts, row) - 1
    return locators[which](row - starts[which])


def _size(block: Block) -> int:
    """Its cells. A table of nothing but categories has no values, and still takes room."""
    others = block.others.names() if block.others else ()
    return stored_cells(block.values) or len(block) * len(others)


def first_rows(blocks: Iterator[Block]) -> tuple[list[Block], bool]:
    """Blocks for as long as they are few or smaller than their covariance, and if that was all."""
    held: list[Block] = []
    cells = 0
    for block in blocks:
        held.append(block)
        cells += _size(block)
        if cells > min(max(SMALL_CELLS, block.values.shape[1] ** 2), HELD_CELLS):
            return held, False
    return held, True


class StreamSource(Source):
    """`read` starts a pass. The first has begun: it gave `head`, and `rest` is still to come."""

    uniform = False

    def __init__(
        self,
        head: list[Block],
        rest: Iterator[Block],
        read: Callable[[], Iterator[Block]],
        share_read: Callable[[], float | None] = lambda: None,
    ) -> None:
        values = head[0].values
        self.n_columns, self.precision = values.shape[1], precision(values)
        if is_sparse(values):
            cells = sum(stored_cells(block.values) for block in head)
            self.density = cells / (sum(map(len, head)) * self.n_columns)
        self._sample = _sample_of(head)
        self._begun = [chain(emptying(head), rest)]
        self._read, self._share_read = read, share_read

    def blocks(self) -> Iterator[Block]:
        """One pass over the rows."""
        blocks = self._begun.pop() if self._begun else self._read()
        rows = 0
        for block in blocks:
            rows += len(block)
            if len(block):
                yield block
        if self.n_rows not in (None, rows):
            raise InputError(
                "data-changed",
                "The data gave {first:count row} when first read and {then:,} when read again. "
                "Keep it unchanged during the fit, or pass it as an iterator.",
                first=self.n_rows,
                then=rows,
            )
        self.n_rows = rows

    def each(self, kernel: Callable[[Block], T], rows: int = 1) -> Results[T]:
        """The kernel's result for each block of at least `rows` rows, in order."""
        results = in_order(kernel, _coalesced(self.blocks(), rows))
        return self._reported(results, lambda _: self._share_read())

    def each_block(self, kernel: Callable[[Block], T]) -> Results[T]:
        return self.each(kernel)

    def transformed(self, step: BlockStep) -> "StreamSource":
        return _TransformedStream(self, step)

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        # A result is about `work` rows' worth of numbers, and merging should not cost as much.
        rows = min(2 * work, HELD_CELLS / 16 / max(self.n_columns, 1))
        return reduced(merge, self.each(kernel, int(rows)))


class _TransformedStream(StreamSource):
    """Each pass is a pass over another stream. The step runs on the threads of the kernel."""

    def __init__(self, inner: StreamSource, step: BlockStep) -> None:
        self._inner, self._step = inner, step
        self._sample = step(inner._sample)
        values = self._sample.values
        self.n_rows = inner.n_rows
        self.n_columns = values.shape[1]
        self.precision = precision(values)
        if is_sparse(values):
            self.density = stored_cells(values) / max(values.shape[0] * values.shape[1], 1)
        self.rereadable, self.pass_cost = inner.rereadable, inner.pass_cost
        self.progress, self.passes = inner.progress, inner.passes

    def blocks(self) -> Iterator[Block]:
        yield from map(self._step, self._inner.blocks())
        self.n_rows = self._inner.n_rows

    def each(self, kernel: Callable[[Block], T], rows: int = 1) -> Results[T]:
        self._inner.progress = self.progress
        yield from self._inner.each(partial(in_turn, self._step, kernel), rows)
        self.n_rows = self._inner.n_rows


def _sample_of(head: list[Block]) -> Block:
    """A few rows, on which a step shows the width, type and density of its results."""
    block = next(filter(len, head), head[0])
    return block.between(0, _SAMPLE_ROWS)


def emptying(blocks: list[T]) -> Iterator[T]:
    """Yield the blocks, and let go of each."""
    blocks.reverse()
    while blocks:
        yield blocks.pop()


def _coalesced(blocks: Iterator[Block], least_rows: int) -> Iterator[Block]:
    held: list[Block] = []
    rows = cells = 0
    for block in blocks:
        held.append(block)
        rows += len(block)
        cells += _size(block)
        if cells >= BLOCK_CELLS and rows >= least_rows:
            yield joined(held)
            held, rows, cells = [], 0, 0
    if held:
        yield joined(held)
