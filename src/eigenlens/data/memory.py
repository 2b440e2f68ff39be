"""A table in memory, or mapped into it: read at will, by rows or by columns, on threads."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import (
    Block,
    BlockStep,
    RowsKernel,
    Source,
    T,
    mapped_several,
)
from eigenlens.data.storage import (
    Array,
    Lazy,
    Precision,
    column_range,
    is_sparse,
    materialised,
    on_device,
    precision,
    stored_cells,
)
from eigenlens.data.threads import Results, at_once, in_order, reduced, thread_count

_CELL_WORK = 30  # what reading a cell costs, in floating-point operations
_SPARSE_SLOWNESS = 5  # of an operation on a stored cell, beside one on a dense array
_THREADED_WORK = 1e8  # below this, starting threads costs more than they save
_MATRIX_WORK = 1500  # above this for each cell, the kernel is a large matrix product
_BLOCK_CELLS = 1 << 19
_PART_WORK = 4e10  # under a second, since Ctrl-C and progress wait for a part
_COPIED_CELLS = 1 << 20  # up to this many, a step's result is kept and not made for each pass


class _StepValues(Lazy):
    """What a step makes of a block's values, computed for the rows that are asked for."""

    def __init__(self, block: Block, step: BlockStep, first_row: Array) -> None:
        self._block, self._step = block, step
        self.shape, self.dtype = (len(block), first_row.shape[1]), first_row.dtype

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        if isinstance(rows, slice):
            start, stop, stride = rows.indices(len(self._block))
            rows = rows if stride == 1 else np.arange(start, stop, stride)
        part = self._block.between(start, stop) if isinstance(rows, slice) else self._block.at(rows)
        if not len(part):
            return np.empty((0, self.shape[1]), self.dtype)
        return np.asarray(materialised(self._step(part).values), self.dtype)


class MemorySource(Source):
    n_rows: int
    in_memory = True

    def __init__(self, block: Block, threaded: bool = True) -> None:
        self.block, self._threaded = block, threaded and not on_device(block.values)
        self.n_rows, self.n_columns = block.values.shape
        self.precision = precision(block.values)
        self.cells = stored_cells(block.values)
        if is_sparse(block.values):
            self.density = self.cells / max(self.n_rows * self.n_columns, 1)

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        if self._is_one_part(work):
            return kernel(self.block)
        return reduced(merge, self.each(lambda block, _: kernel(block), work))

    def transformed(self, step: BlockStep) -> "MemorySource":
        block = self.block
        first_row = step(block.between(0, 1))
        cells = len(block) * max(self.n_columns, first_row.values.shape[1])
        if cells <= _COPIED_CELLS or is_sparse(first_row.values) or on_device(first_row.values):
            result = step(block)
        else:
            values = _StepValues(block, step, first_row.values)
            result = replace(block, values=values, variables=first_row.variables)
        source = MemorySource(result, self._threaded)
        source.progress = self.progress
        return source

    def each(self, kernel: Callable[[Block, slice], T], work: float) -> Results[T]:
        """The kernel's result for each block, in order. It is also told which rows it has."""
        return self._in_parts(
            lambda start, stop: kernel(self.block.between(start, stop), slice(start, stop)),
            self.block.values,
            axis=0,
            work=work,
        )

    def each_block(self, kernel: Callable[[Block], T]) -> Results[T]:
        step = max(_BLOCK_CELLS * self.n_rows // max(self.cells, self.n_rows, 1), 1)
        starts = range(0, self.n_rows, step)
        return in_order(lambda start: kernel(self.block.between(start, start + step)), starts)

    def each_by_columns(self, kernel: Callable[[Array, slice], T], work: float) -> Results[T]:
        """The same for ranges of columns."""
        values = self._columnar
        return self._in_parts(
            lambda start, stop: kernel(column_range(values, start, stop), slice(start, stop)),
            values,
            axis=1,
            work=work,
        )

    def map_several(
        self, kernel: RowsKernel, shapes: Sequence[tuple[int, ...]], dtype: Precision, work: float
    ) -> tuple[Array, ...]:
        """The kernel's arrays for all the rows. `shapes` are those of one row's results."""
        if self._is_one_part(work):
            return mapped_several(kernel, self.block)
        results = tuple(np.empty((self.n_rows, *shape), dtype) for shape in shapes)

        def write(block: Block, rows: slice) -> None:
            start = rows.start
            for pieces in kernel(block):
                for result, piece in zip(results, pieces, strict=True):
                    result[start : start + len(piece)] = piece
                start += len(pieces[0])

        list(self.each(write, min(work, _MATRIX_WORK)))
        return results

    @cached_property
    def _columnar(self) -> Array:
        values = self.block.values
        return values.tocsc() if is_sparse(values) else materialised(values)

    def _is_one_part(self, work: float) -> bool:
        slowness = 1 if self.density is None else _SPARSE_SLOWNESS
        return not self._threaded or self.cells * (work + _CELL_WORK) * slowness < _THREADED_WORK

    def _in_parts(
        self, run: Callable[[int, int], T], values: Array, axis: int, work: float
    ) -> Results[T]:
        length = values.shape[axis]
        if self._is_one_part(work):
            return (run(*span) for span in [(0, length)])
        total = self.cells * (work + _CELL_WORK)
        # BLAS splits a large cross-product well, and then one copy of it serves all threads.
        by_blas = work > _MATRIX_WORK
        threads, total = (1, total / thread_count() / 4) if by_blas else (thread_count(), total)
        parts = min(threads * ceil(total / threads / _PART_WORK), length)
        spans = list(pairwise(_edges(values, length, parts)))
        if by_blas:
            results = (run(*span) for span in spans)
        else:
            results = (at_once if parts <= threads else in_order)(lambda span: run(*span), spans)
        return self._reported(results, lambda count: count / len(spans))


def _edges(values: Array, length: int, parts: int) -> list[int]:
    """Where to cut the rows, or columns, so that each part has about as many stored cells."""
    if not is_sparse(values):
        return [length * part // parts for part in range(parts + 1)]
    cells = values.indptr + np.arange(length + 1)  # an empty row is some work too
    return np.unique(np.searchsorted(cells, np.arange(parts + 1) * cells[-1] // parts)).tolist()
