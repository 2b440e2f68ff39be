"""What partial_fit remembers: exact moments, and rows still too few to be worth merging."""

from copy import deepcopy
from typing import Any

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import (
    Array,
    Precision,
    is_sparse,
    materialised,
    stacked,
    stored_cells,
    to_host,
)
from eigenlens.data.stream import BLOCK_CELLS, HELD_CELLS
from eigenlens.errors import InputError
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.pearson import pearson, pearson_without_rows
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.one_pass import extended


class Batches:
    """The rows that `partial_fit` has seen, of p features."""

    def __init__(self, p: int, precision: Precision) -> None:
        self.p, self.precision, self.rows = p, precision, 0
        self.attributes: dict[str, Any] | None = None  # of the rows so far, once they are asked for
        self._moments: Moments | None = None
        self._held: list[Array] = []
        self._held_cells = 0

    def add(self, source: Source) -> None:
        """Take in more rows. If they are refused, nothing changes."""
        held = MemorySource(source.block) if source.in_memory else None
        if held is None or (held.n_rows > self.p and held.cells >= BLOCK_CELLS // 8):
            self.rows += self._merge(source)
        else:
            self._hold(held)
        self.attributes = None
        if source.precision is np.float64:
            self.precision = np.float64

    def _hold(self, source: MemorySource) -> None:
        if self._held_cells + source.cells > HELD_CELLS < self.p**2:
            raise self._too_wide()
        values = materialised(source.block.values)
        values = values.tocsr(copy=True) if is_sparse(values) else np.array(to_host(values))
        if not np.isfinite(values.data if is_sparse(values) else values).all():
            moments_of(source, np.float64, cross=False)  # which names the cell
        self._held.append(values)
        self._held_cells += stored_cells(values)
        self.rows += source.n_rows
        if self._held_cells > max(BLOCK_CELLS, self.p**2):
            self._flush()

    def _too_wide(self) -> InputError:
        return InputError(
            "too-wide-for-batches",
            "An exact partial_fit of {p:,} features must hold their rows, and these are past the "
            "limit of {limit:,} cells. Call fit on a memory-mapped or Dask array.",
            p=self.p,
            limit=HELD_CELLS,
        )

    def _merge(self, source: Source) -> int:
        if self.p**2 > HELD_CELLS:
            raise self._too_wide()
        before = 0 if self._moments is None else self._moments.totals.rows
        self._moments = extended(self._moments, source)
        return self._moments.totals.rows - before

    def _held_rows(self) -> MemorySource:
        return MemorySource(Block(stacked(self._held), range(self.p)))

    def _flush(self) -> None:
        if self._held:
            self._merge(self._held_rows())
            self._held, self._held_cells = [], 0

    def column_moments(self) -> Moments:
        return self._moments or moments_of(self._held_rows(), np.float64, cross=False)

    def estimate(self, spec: Specification) -> Estimate:
        if self._moments is None and (
            self.rows <= self.p or self._held_cells < self.p**2 > BLOCK_CELLS
        ):
            return pearson(self._held_rows(), spec)
        self._flush()
        assert self._moments is not None
        return pearson_without_rows(deepcopy(self._moments), self.precision, spec)

    def __getstate__(self) -> dict[str, Any]:
        """Rows go into a pickle only while they are fewer than the features."""
        if self.rows > self.p and self.p**2 <= HELD_CELLS:
            self._flush()
        return vars(self)
