"""A block of rows, and the contract of every source of them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.frames import Frame
from eigenlens.data.storage import Array, Floats, Precision, row_range, select_rows, stacked
from eigenlens.data.threads import Results
from eigenlens.names import quoted

T = TypeVar("T")
S = TypeVar("S")
Locator = Callable[[int], str]
"""Words for where a row is, such as "a.csv, line 12", from its position in a block."""
Progress = Callable[[int, float | None], None]
"""Told the number of a pass over the rows, from 1, and the share of it done, if that is known."""


def row_number(row: int) -> str:
    return f"row {row} (counting from 0)"


def shifted(locate: Locator, rows: Any, row: int) -> str:
    """Where a row is, in a block that holds these `rows` of the table that `locate` knows."""
    return locate(int(rows[row]))


@dataclass(slots=True)
class Block:
    """Some rows of a table."""

    values: Array  # (m, p)
    variables: Sequence[Any]
    weights: Floats | None = None
    others: Frame | None = None  # the columns that are not among `values`
    locate: Locator = row_number

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def cell(self, row: int, column: int) -> str:
        """Where a cell is, in the user's terms."""
        return f"{self.locate(row)}, column {quoted(self.variables[column])}"

    def between(self, start: int, stop: int) -> "Block":
        if start == 0 and stop >= len(self):
            return self
        return self._with(row_range(self.values, start, stop), slice(start, stop))

    def only(self, rows: NDArray[np.intp]) -> "Block":
        """The rows at these increasing positions."""
        return self if len(rows) == len(self) else self.at(rows)

    def at(self, rows: NDArray[np.intp]) -> "Block":
        """The rows at these positions, which may repeat and be in any order."""
        return self._with(select_rows(self.values, rows), rows)

    def _with(self, values: Array, rows: slice | NDArray[np.intp]) -> "Block":
        return Block(
            values,
            self.variables,
            None if self.weights is None else self.weights[rows],
            None if self.others is None else self.others.rows(rows),
            partial(
                shifted, self.locate, range(len(self))[rows] if isinstance(rows, slice) else rows
            ),
        )


RowKernel = Callable[[Block], Iterator[Array]]
"""Yields a row of results for each row of a block, in consecutive pieces."""

RowsKernel = Callable[[Block], Iterator[tuple[Array, ...]]]
"""The same for several arrays of results at once."""


def as_several(kernel: RowKernel) -> RowsKernel:
    return lambda block: ((piece,) for piece in kernel(block))


def mapped_several(kernel: RowsKernel, block: Block) -> tuple[Array, ...]:
    return tuple(stacked(list(pieces)) for pieces in zip(*kernel(block), strict=True))


BlockStep = Callable[[Block], Block]
"""Gives the same rows other values and variables. It is pure, and can be pickled."""


def in_turn(first: Callable[[Block], Block], then: Callable[[Block], T], block: Block) -> T:
    """Two functions of a block as one that, with `partial`, can be sent to a worker."""
    return then(first(block))


def merge_present(merge: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    """Merge two results, where a block that has no row for the kernel gives None."""
    if a is None or b is None:
        return b if a is None else a
    return merge(a, b)


def mapped(kernel: RowKernel, block: Block) -> Array:
    return stacked(list(kernel(block)))


class Source:
    """Visits the blocks of one table. Kernels are pure, and never see an empty block."""

    n_rows: int | None = None  # None until a pass has counted them
    n_columns: int
    precision: Precision
    density: float | None = None  # the share of cells stored, if the blocks are sparse
    rereadable = True
    in_memory = False  # so it has `block`, and can also be read by columns
    block: Block  # all the rows
    lazy = False  # results for its rows stay where the rows are, until they are computed
    lazily: Callable[..., Any]  # a lazy source's `map`: see `DaskSource`
    lazy_frame: Callable[..., Any]
    uniform = True  # all its blocks are known to have one precision
    pass_cost = 0.0  # seconds a cell to read it once more, beyond the memory traffic
    progress: Progress | None = None
    passes = 0
    left_out = 0  # rows of the table that this source skips

    @abstractmethod
    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        """Merge the kernel's results in a fixed order. `work` is its arithmetic for each cell."""

    def each_block(self, kernel: Callable[[Block], T]) -> Iterable[T]:
        """The kernel's result for each block in order, unless the source is `lazy`."""
        raise NotImplementedError

    def each_by_columns(self, kernel: Callable[[Array, slice], T], work: float) -> Results[T]:
        """The kernel's result for each range of columns in order, if the rows are `in_memory`."""
        raise NotImplementedError

    def map_several(
        self, kernel: RowsKernel, shapes: Sequence[tuple[int, ...]], dtype: Precision, work: float
    ) -> tuple[Array, ...]:
        """The kernel's arrays for all the rows `in_memory`. `shapes` are those of one row's."""
        raise NotImplementedError

    def map(self, kernel: RowKernel, width: int, dtype: Precision, work: float) -> Array:
        """The same for one array, of `width` numbers for each row."""
        return self.map_several(as_several(kernel), [(width,)], dtype, work)[0]

    def transformed(self, step: BlockStep) -> "Source":
        """The same kind of source, whose blocks have passed through `step`."""
        raise NotImplementedError

    def _reported(self, results: Results[T], done: Callable[[int], float | None]) -> Results[T]:
        """Pass the results through, and tell `progress` the share that `done` gives for each."""
        self.passes += 1
        with closing(results):
            for count, result in enumerate(results, 1):
                if self.progress:
                    self.progress(self.passes, done(count))
                yield result


class Relay(Source):
    """A source that does something more on its way through the blocks of another."""

    def __init__(self, inner: Source) -> None:
        self.inner = inner
        for name in ("n_columns", "precision", "density", "rereadable", "uniform", "pass_cost"):
            setattr(self, name, getattr(inner, name))


class SideFold(Relay, Generic[S]):
    """Folds a second kernel during the first pass over a source, and so spares it a pass."""

    def __init__(
        self, inner: Source, kernel: Callable[[Block], S], merge: Callable[[S, S], S]
    ) -> None:
        super().__init__(inner)
        self.n_rows, self._kernel, self._merge = inner.n_rows, kernel, merge
        self.result: S | None = None  # until a pass has ended

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        if self.result is not None:
            return self.inner.fold(kernel, merge, work)
        kernels = partial(_both_results, kernel, self._kernel)
        both = self.inner.fold(kernels, partial(_both_merged, merge, self._merge), work)
        self.n_rows, self.result = self.inner.n_rows, both[1]
        return both[0]


def _both_results(
    first: Callable[[Block], T], second: Callable[[Block], S], block: Block
) -> tuple[T, S]:
    return first(block), second(block)


def _both_merged(
    first: Callable[[T, T], T], second: Callable[[S, S], S], a: tuple[T, S], b: tuple[T, S]
) -> tuple[T, S]:
    return first(a[0], b[0]), second(a[1], b[1])
