"""What a model does to rows. Each class is a kernel that any source can map."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import (
    Array,
    Floats,
    Precision,
    is_sparse,
    like,
    namespace,
    precision,
    stacked,
    to_host,
)
from eigenlens.errors import InputError
from eigenlens.linalg import tiles as tiling
from eigenlens.linalg.measure import GapError, first_cell, refuse_infinity
from eigenlens.linalg.table_operators import SLACK
from eigenlens.linalg.tiles import (
    in_precision,
    row_squares,
    tiles,
    times,
    true_float32,
)
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model


class Projection(NamedTuple):
    """Of m standardised rows."""

    scores: Array  # (m, w)
    squared_lengths: Array  # (m,)


class Projector:
    """Standardised rows times `weights` (p, w).

    A row with missing values is scored from the cells that it has, unless `gaps` is "skip", for
    NaN, or "raise".
    """

    def __init__(self, imputer: Imputer, weights: Floats, gaps: str = "fill") -> None:
        self.imputer, self.weights, self.gaps = imputer, weights, gaps
        self._well_spread = (
            not len(imputer.eigenvalues) or imputer.eigenvalues[0] < 1e4 * imputer.eigenvalues[-1]
        )

    def __call__(self, block: Block) -> Iterator[Array]:
        """The scores, in consecutive pieces."""
        stored = precision(block.values)
        for scores, _ in self._pieces(block, lengths=False):
            yield in_precision(scores, stored)

    def projections(self, block: Block) -> Iterator[Projection]:
        """The scores with the rows' squared lengths, in consecutive pieces."""
        stored = self.precision(precision(block.values))
        for scores, squares in self._pieces(block, lengths=True):
            yield Projection(in_precision(scores, stored), in_precision(squares, stored))

    def project(self, block: Block) -> Projection:
        """`projections` in one piece, on the host."""
        pieces = zip(*self.projections(block), strict=True)
        return Projection(*(to_host(stacked(list(parts))) for parts in pieces))

    def precision(self, stored: Precision) -> Precision:
        """Of a projection: that of the rows, unless squared lengths would leave its range."""
        return stored if self.imputer.scaling.suits_float32() else np.float64

    def _pieces(self, block: Block, lengths: bool) -> Iterator[tuple[Array, Array | None]]:
        values, scaling = block.values, self.imputer.scaling
        n, p = values.shape
        if n * p <= tiling.FEW_CELLS and type(values) is np.ndarray:
            with np.errstate(all="ignore"):
                z = (values - scaling.means) * scaling.multipliers
                finite = np.isfinite(z.sum())
            yield from [self._of_standardised(z)] if finite else self._with_gaps(block)
            return
        single = precision(values) is np.float32 and self._well_spread and scaling.suits_float32()
        dtype = np.float32 if single and true_float32(values) else np.float64
        slack = SLACK if self._well_spread else 0
        shift, offset = scaling.centring(slack, is_sparse(values), dtype is np.float32)
        multipliers = scaling.multipliers
        with np.errstate(all="ignore"):
            offset = offset * multipliers
            weights, centre = self.weights * multipliers[:, None], offset @ self.weights
        for rows, tile in tiles(values, shift, dtype, weights.shape[1]):
            xp = np if is_sparse(tile) else namespace(tile)
            with np.errstate(all="ignore"):
                if rows.start == 0:
                    weights, centre = like(tile, weights), like(tile, centre)
                    column_weights = (
                        None if np.all(multipliers == 1) else like(tile, multipliers**2)
                    )
                scores, squares = times(tile, weights), None
                scores -= centre
                if lengths:
                    squares = row_squares(tile, column_weights) + float(offset @ offset)
                    squares -= tile @ like(tile, 2 * offset * multipliers)
                finite = xp.isfinite(xp.sum(scores[:, -1:] if squares is None else squares))
            if finite:
                yield scores, squares
            else:
                yield from self._with_gaps(block.between(rows.start, rows.stop))

    def _of_standardised(self, z: Array) -> Projection:
        return Projection(z @ like(z, self.weights), row_squares(z, None))

    def _with_gaps(self, block: Block) -> Iterator[Projection]:
        if self.gaps == "raise" and (cell := first_cell(block, "isnan")):
            refuse_infinity(block)
            raise GapError(
                "missing-value-to-score",
                "The cell at {cell} is NaN. Fill it, or drop the row.",
                cell=block.cell(*cell),
            )
        for _, z, _ in self.imputer.standardised(block, fill=self.gaps == "fill"):
            yield self._of_standardised(z)


@dataclass(frozen=True)
class Reconstructor:
    """From scores back to rows: scores @ weights + means."""

    weights: Floats  # (k, p)
    means: Floats

    def __call__(self, block: Block) -> Iterator[Array]:
        stored = precision(block.values)
        single = stored is np.float32 and true_float32(block.values)
        step = max((1 << 18) // len(self.means), 64)
        for start in range(0, len(block), step):
            part = block.between(start, start + step).values
            for _, scores in tiles(part, None, np.float32 if single else np.float64, step):
                rows = scores @ like(scores, self.weights)
                rows += like(scores, self.means)
                yield in_precision(rows, stored)


def need_rows(model: Model, what: str, ordinal: bool = True) -> None:
    """Refuse what a fit without means, or one of ranks, cannot do to rows."""
    if model.from_matrix:
        raise InputError(
            f"A fit from a matrix has no {what}, as it knows neither the rows nor their means. "
            "Fit the table itself, or multiply standardised rows by `score_weights`."
        )
    if not ordinal and model.options.correlation != "pearson":
        raise InputError(
            f"{what} does not combine with correlation={model.options.correlation!r}, whose matrix "
            "does not describe the values themselves. Fit with Pearson's correlations."
        )
