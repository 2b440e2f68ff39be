"""Steps applied in order to a block, a tile at a time, so that a tile stays in cache throughout."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import Block, T, shifted
from eigenlens.data.storage import (
    Array,
    is_sparse,
    materialised,
    namespace,
    on_device,
    precision,
    row_range,
    stacked,
    stored_cells,
    to_host,
)
from eigenlens.data.threads import in_order
from eigenlens.errors import InputError
from eigenlens.linalg.measure import refuse_infinity
from eigenlens.prepare.step import Step, first_cell, stored

_TILE_CELLS = 1 << 16
_SPARSE_TILE_CELLS = 1 << 20  # stored ones; SciPy's matrices cost more to make than arrays
_THREADED_CELLS = 1 << 22  # a smaller block is a part of some pass, which has its own threads


@dataclass(frozen=True)
class Chain:
    """Called on a block, it gives the block after all its steps."""

    inputs: Sequence[Any] = ()  # the names of the columns that come in
    steps: tuple[Step, ...] = ()
    passes_gaps: bool = False  # a row that a step needs whole becomes gaps, and is no error

    @cached_property
    def positions(self) -> list[NDArray[np.intp]]:
        """Which of the inputs there are before each step, and after the last."""
        positions = [np.arange(len(self.inputs))]
        for step in self.steps:
            positions.append(positions[-1][step.columns(len(positions[-1]))])
        return positions

    @cached_property
    def names(self) -> list[Sequence[Any]]:
        """The columns' names before each step, and after the last."""
        inputs = self.inputs
        return [
            inputs if len(kept) == len(inputs) else [inputs[j] for j in kept.tolist()]
            for kept in self.positions
        ]

    def __call__(self, block: Block) -> Block:
        values, names = block.values, self.names[-1]
        if not len(block):
            empty = np.empty((0, len(names)), precision(values))
            empty = type(values)(empty) if self._stays_sparse(values) else empty
            return replace(block, values=empty, variables=names)
        spans = self._spans(values)
        each: Any = in_order if stored_cells(values) > _THREADED_CELLS else map
        tiles = each(lambda rows: self._applied(block, rows).values, spans)
        if len(spans) == 1:
            (result,) = tiles
        elif not self._stays_sparse(values):
            result = np.empty((len(block), len(names)), precision(values))
            for rows, tile in zip(spans, tiles, strict=True):
                result[rows.start : rows.stop] = tile
        elif len(names) == len(self.inputs) and values.has_canonical_format:
            data = np.empty(values.nnz, precision(values))  # the pattern stays, and is shared
            for rows, tile in zip(spans, tiles, strict=True):
                data[values.indptr[rows.start] : values.indptr[rows.stop]] = tile.data
            result = type(values)((data, values.indices, values.indptr), values.shape)
        else:
            result = stacked(list(tiles))
        if on_device(values):
            result = namespace(values).asarray(result, device=values.device)
        return replace(block, values=result, variables=names)

    def fold(
        self, then: Step, kernel: Callable[[Block], T], merge: Callable[[T, T], T], block: Block
    ) -> T:
        """Merge a kernel's results for the tiles of a block, as the step `then` would get them."""
        return reduce(merge, map(kernel, self._tiles(block, then)))

    def _tiles(self, block: Block, then: Step) -> Iterator[Block]:
        for rows in self._spans(block.values):
            tile = self._applied(block, rows)
            self._refuse_gap(then, tile)
            yield tile

    def _stays_sparse(self, values: Array) -> bool:
        return is_sparse(values) and all(step.keeps_zeros for step in self.steps)

    def _spans(self, values: Array) -> list[range]:
        n, p = values.shape
        if self._stays_sparse(values):
            rows = max(_SPARSE_TILE_CELLS, 8 * p) * n // max(stored_cells(values), 1)
        else:
            rows = _TILE_CELLS // p
        rows = max(rows, 8)
        return [range(start, min(start + rows, n)) for start in range(0, n, rows)]

    def _applied(self, block: Block, rows: range) -> Block:
        tile = Block(
            _own_floats(row_range(block.values, rows.start, rows.stop)),
            self.inputs,
            None if block.weights is None else block.weights[rows.start : rows.stop],
            locate=partial(shifted, block.locate, rows),
        )
        finite = bool(np.isfinite(stored(tile.values)).all())
        if not finite:
            refuse_infinity(tile)
        for step, names in zip(self.steps, self.names[1:], strict=True):
            if not finite:
                self._refuse_gap(step, tile)
            if is_sparse(tile.values) and not step.keeps_zeros:
                tile.values = tile.values.toarray()
            try:
                tile.values, tile.variables = step.apply(tile), names
            except InputError as error:
                if better := error.fields.get("replacement"):
                    texts = (better if each is step else each.text for each in self.steps)
                    error.fields["remedy"] = {"prepare": ",".join(texts)}
                raise
        return tile

    def _refuse_gap(self, step: Step, tile: Block) -> None:
        if step.needs_whole_row and not self.passes_gaps and np.isnan(stored(tile.values)).any():
            raise InputError(
                "gap-in-whole-row",
                "The step {step:quoted} needs every value of a row, and the cell at {cell} is "
                "missing. Fill it (with 0, if nothing was counted), or leave such rows out, as a "
                "fit with `missing=drop` does.",
                step=step.text,
                cell=tile.cell(*first_cell(tile.values, np.isnan)),
                remedy={"missing": "drop"},
            )


def _own_floats(values: Array) -> Array:
    """A copy on the host that steps may overwrite. A sparse one shares its pattern if it can."""
    dtype = precision(values)
    if not is_sparse(values):
        return np.array(to_host(materialised(values)), dtype, order="C")
    from scipy.sparse import csr_array

    tile = csr_array((values.data.astype(dtype), values.indices, values.indptr), values.shape)
    if not tile.has_canonical_format:  # a cell may be stored as several terms
        tile = tile.copy()
        tile.sum_duplicates()
    return tile
