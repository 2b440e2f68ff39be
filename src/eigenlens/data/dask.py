"""A table on Dask's workers. Kernels go to the rows, and only their results come back."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any
from uuid import uuid4

import numpy as np

from eigenlens.data.adapters import as_piece, bind, locator
from eigenlens.data.cell_problems import raise_problems
from eigenlens.data.file_table import FileTable
from eigenlens.data.files import Files
from eigenlens.data.frames import SAMPLE_ROWS
from eigenlens.data.inference import columns_to_fetch, infer_schema
from eigenlens.data.metadata import MetadataJoin
from eigenlens.data.pandas_frames import PandasFrame
from eigenlens.data.polars_frames import FileFrame
from eigenlens.data.schema import Schema
from eigenlens.data.source import (
    Block,
    BlockStep,
    Locator,
    RowKernel,
    Source,
    T,
    in_turn,
    mapped,
    merge_present,
    row_number,
)
from eigenlens.data.storage import Array, Precision, is_sparse, precision
from eigenlens.data.threads import blas_held
from eigenlens.data.type_hints import Purpose
from eigenlens.errors import InputError, require
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import expand
from eigenlens.notes import Note
from eigenlens.options import Options

_FAN_IN = 8  # results merged by one task
_PASS_COST = 2e-9  # seconds a cell, as a partition may have to be loaded or computed again


@dataclass(frozen=True)
class _Place:
    """Where a partition lies in the table. `start` is NaN if the lengths before it are unknown."""

    number: int
    start: float = np.nan

    def __call__(self, within: Locator, row: int) -> str:
        if np.isnan(self.start):
            return f"partition {self.number}, {within(row)}"
        return row_number(int(self.start) + row)


@dataclass(frozen=True)
class _FilePart:
    path: Any
    options: ReadOptions
    watch_codes: bool

    def open(self, purpose: Purpose) -> FileTable:
        file = Files(self.path, self.options).open(purpose, self.watch_codes)
        if isinstance(file, ArrayFile):
            raise InputError(
                "array-on-workers",
                "Workers read tables such as CSV and Parquet, not {file}.",
                file=file.label,
            )
        return file


@dataclass(frozen=True)
class _Visit:
    """A kernel on its way to the workers, as one node of the graph however many tasks use it."""

    schema: Schema
    kernel: Callable[[Block], Any]
    join: MetadataJoin | None

    def over(
        self, part: Any, place: _Place, weights: Any = None, notes: list[Note] | None = None
    ) -> Iterator[Any]:
        """The kernel's results. A file's notes are added to `notes` after the last."""
        file = part.open(self.schema) if isinstance(part, _FilePart) else None
        if file is not None:
            pieces: Iterable[Any] = ((FileFrame(b.frame), b.locate) for b in file.batches())
        else:
            piece = as_piece(part)
            pieces = [(piece, partial(place, locator(piece)))]
        for piece, locate in pieces:
            piece = self.join(piece) if self.join else piece
            if len(block := bind(piece, self.schema, locate, weights)):
                yield self.kernel(block)
        if file is not None and notes is not None:
            notes += file.notes


_Folded = tuple[T | None, list[Note]]
"""A result, of which an empty partition has none, and what was noted in reading files for it."""


def _merged(merge: Callable[[T, T], T], parts: Sequence[_Folded[T]]) -> _Folded[T]:
    result = reduce(partial(merge_present, merge), (result for result, _ in parts), None)
    return result, [note for _, notes in parts for note in notes]


def _folded(
    visit: _Visit, merge: Callable[[T, T], T], part: Any, place: _Place, weights: Any
) -> _Folded[T]:
    notes: list[Note] = []
    results = visit.over(part, place, weights, notes)
    return reduce(partial(merge_present, merge), results, None), notes


def _merge_tree(
    visit: _Visit, merge: Callable[[T, T], T], parts: list[Any], places: list[_Place], weights: Any
) -> Any:
    """A task for each partition, and a fixed tree of merges, so the bits do not depend on timing.

    The tasks are made directly, as `dask.delayed` takes longer over each than a pass may.
    """
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph
    from dask.task_spec import DataNode, List, Task, TaskRef

    name = f"eigenlens-{uuid4().hex}"
    tasks: dict[Hashable, Any] = {name: DataNode(name, visit)}

    def add(function: Callable[..., Any], *arguments: Any) -> Any:
        key = (name, len(tasks))
        tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    shares = [TaskRef(each.key) for each in weights] or [None] * len(parts)
    level = [
        add(_folded, TaskRef(name), merge, TaskRef(part.key), place, own)
        for part, place, own in zip(parts, places, shares, strict=True)
    ]
    while len(level) > 1:
        groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
        level = [add(_merged, merge, List(*group)) for group in groups]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[*parts, *weights])
    return Delayed(level[0].key, graph, layer=name)


def _frame_rows(
    part: Any, visit: _Visit, empty: Array, names: Any, partition_info: Any = None
) -> Any:
    place = _Place(partition_info["number"] if partition_info else 0)
    return PandasFrame(part).like(next(visit.over(part, place), empty), names)


def _array_rows(
    part: Any,
    weights: Any = None,
    *,
    visit: _Visit,
    empty: Array,
    places: Any,
    block_id: Any = (0,),
) -> Any:
    weights = None if weights is None else weights[:, 0]
    return next(visit.over(part, places[block_id[0]], weights), empty)


class DaskSource(Source):
    pass_cost = _PASS_COST
    lazy = True

    def __init__(self, data: Any, purpose: Purpose, options: Options | None, weights: Any) -> None:
        """`options` are the fit's, also where its schema is known already."""
        self._dask = require("dask", "dask")
        self.notes: list[Note] = []
        self.is_frame = hasattr(data, "map_partitions")
        if hasattr(data, "chunks"):
            top = self._open_array(data)
        else:
            top = (
                self._open_frame(data, options)
                if self.is_frame
                else self._open_files(data, purpose, options)
            )
            self._places = [_Place(number) for number in range(len(self._parts))]
        self._join = MetadataJoin.of(top, options.metadata if options else None, purpose)
        top = self._join(top) if self._join else top
        if isinstance(purpose, Options):
            found = infer_schema(top, purpose, locator(top), self._join.names if self._join else ())
            raise_problems(found.problems)
            purpose = found.schema
            self.notes += found.notes
        self.schema = purpose
        self._steps: tuple[BlockStep, ...] = ()
        self._describe(bind(top, self.schema.for_new_rows, row_number).between(0, 0))
        self._weights = self._split(weights)

    def _describe(self, no_rows: Block) -> None:
        self._no_rows, values = no_rows, no_rows.values
        self.n_columns, self.precision = values.shape[1], precision(values)
        # A guess for the plan: counting would take a pass.
        self.density = 0.05 if is_sparse(values) else None

    def transformed(self, step: BlockStep) -> "DaskSource":
        source = copy(self)
        source._steps = (*self._steps, step)
        source._describe(step(self._no_rows))
        return source

    def _visit(self, kernel: Callable[[Block], Any]) -> _Visit:
        for step in reversed(self._steps):
            kernel = partial(in_turn, step, kernel)
        return _Visit(self.schema, kernel, self._join)

    def _open_array(self, data: Any) -> Any:
        if data.ndim != 2 or np.isnan(data.shape[1]):
            raise InputError(
                "dask-shape",
                "The Dask array has the shape {shape}. PCA needs two dimensions and a known "
                "number of columns: call compute_chunk_sizes() if that is unknown.",
                shape=data.shape,
            )
        self.data = data.rechunk({1: -1}) if data.numblocks[1] > 1 else data
        self._parts = list(self.data.to_delayed().ravel())
        starts = accumulate(self.data.chunks[0][:-1], initial=0)
        self._places = [_Place(number, start) for number, start in enumerate(starts)]
        self.n_rows = None if np.isnan(data.shape[0]) else int(data.shape[0])
        top = np.zeros((0, data.shape[1]), data.dtype)
        if hasattr(data._meta, "tocsr"):
            from scipy.sparse import csr_array

            return csr_array(top.shape, dtype=data.dtype)
        return as_piece(top)

    def _open_frame(self, data: Any, options: Options | None) -> Any:
        self.data, self._parts = data, data.to_delayed()
        if options is not None:
            # Only the columns whose cells decide their role are looked at, so few variables travel.
            seen = columns_to_fetch(PandasFrame(data._meta), options)
            tops = data[seen].map_partitions(_top)
            for count in (1, 20, data.npartitions) if seen else ():
                top = tops.partitions[:count].compute().head(SAMPLE_ROWS)
                if len(top) >= (SAMPLE_ROWS if count == 1 else 1):
                    unseen = [name for name in data.columns if name not in seen]
                    zeros = {name: np.zeros(len(top), np.float64) for name in unseen}
                    top = PandasFrame(top).with_columns(zeros).native[list(data.columns)]
                    return PandasFrame(top.astype(data.dtypes[unseen].to_dict()))
        return PandasFrame(data._meta)

    def _open_files(self, data: Files, purpose: Purpose, options: Options | None) -> Any:
        watch_codes = options is not None and not options.as_is
        parts = [_FilePart(p.resolve(), data.options, watch_codes) for p in expand(data.paths)]
        self._parts = [self._dask.delayed(part, traverse=False) for part in parts]
        first = parts[0].open(purpose)
        top = FileFrame(next(first.batches()).frame.head(SAMPLE_ROWS), first.row_names)
        self.notes += first.notes
        return top

    def _split(self, weights: Any) -> Any:
        if weights is None:
            return None
        if self.n_rows is None or np.shape(weights) != (self.n_rows,):
            raise InputError(
                "dask-weights",
                "With Dask, `weights` is a column's name, or a vector as long as an array whose "
                "length is known.",
            )
        array = require("dask.array", "dask")
        return array.asarray(weights).rechunk((self.data.chunks[0],))

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        weights = [] if self._weights is None else list(self._weights.to_delayed())
        root = _merge_tree(self._visit(kernel), merge, self._parts, self._places, weights)
        with blas_held():  # for a scheduler whose threads are in this process
            computed = (each.compute() for each in [root])  # a pass of one step, for `progress`
            ((result, notes),) = self._reported(computed, lambda _: 1.0)
        self.notes[:] = dict.fromkeys([*self.notes, *notes])
        if result is None:
            raise InputError("no-rows", "The table has no rows: every partition is empty.")
        return result

    def lazily(self, kernel: RowKernel, names: Sequence[Hashable], dtype: Precision) -> Any:
        """The kernel's results as a Dask array, or as a frame with these column names."""
        visit = self._visit(partial(mapped, kernel))
        empty = np.zeros((0, len(names)), dtype)
        if self.is_frame:
            meta = PandasFrame(self.data._meta).like(empty, names)
            rows = partial(_frame_rows, visit=visit, empty=empty, names=list(names))
            return self.data.map_partitions(rows, meta=meta)
        rows = partial(_array_rows, visit=visit, empty=empty, places=self._places)
        chunks = (self.data.chunks[0], (len(names),))
        weights = () if self._weights is None else (self._weights[:, None],)
        return self.data.map_blocks(rows, *weights, chunks=chunks, meta=empty)

    def lazy_frame(self, kernel: RowKernel, width: int, present: Callable[[Any, Any], Any]) -> Any:
        """A Dask frame of `present(results, index)` for each partition."""
        results = self.lazily(kernel, range(width), np.float64)
        if not self.is_frame:
            results = require("dask.dataframe", "dask").from_dask_array(results)
        return results.map_partitions(_presented, present, meta=_presented(results._meta, present))


def _presented(part: Any, present: Callable[[Any, Any], Any]) -> Any:
    return present(part.to_numpy(), part.index)


def _top(part: Any) -> Any:
    return part.head(SAMPLE_ROWS)
