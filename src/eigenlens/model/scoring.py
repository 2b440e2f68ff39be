"""What a model does to rows. Each class is a kernel that any source can map."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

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
from eigenlens.linalg import fused
from eigenlens.linalg import tiles as tiling
from eigenlens.linalg.eigenpairs import Projection
from eigenlens.linalg.measure import GapError, first_cell, refuse_infinity
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.table_operators import MAX_OFFSET
from eigenlens.linalg.tiles import (
    has_true_float32,
    in_precision,
    matmat,
    row_squares,
    tiles,
)
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model

_CENTRED_AFTER = {np.float32: 1e3, np.float64: 1e9}
"""Up to this cancellation, a score has the digits to take the mean off after the product."""
_SHORT_ROW = 32  # scores in a row, under which NumPy broadcasts slowly


class _TileProjector:
    """Projects z = (tile - offset) * multipliers without making z, in the type of `first`."""

    def __init__(self, first: Array, weights: Floats, offset: Floats, multipliers: Floats) -> None:
        offset, scaled = offset * multipliers, np.flatnonzero(multipliers != 1)
        self._centre = like(first, (offset @ weights)[None])
        if len(scaled):
            weights = np.multiply(weights, multipliers[:, None], order="C")
        self._weights = like(first, np.ascontiguousarray(weights))
        if isinstance(first, np.ndarray) and weights.shape[1] < _SHORT_ROW:
            # Subtracting a whole array is five times quicker than broadcasting a short row.
            self._centre = self._centre.repeat(len(first), axis=0)
        self._squares = like(first, multipliers**2) if len(scaled) else None
        only_constant = isinstance(first, np.ndarray) and not multipliers[scaled].any()
        self._constant_columns = scaled if len(scaled) and only_constant else None
        self._linear = like(first, 2 * offset * multipliers) if offset.any() else None
        self._constant = float(offset @ offset)

    def scores(self, tile: Array, compiled: bool) -> Array:
        scores = (fused.matmat if compiled else matmat)(tile, self._weights)
        scores -= self._centre[: min(tile.shape[0], self._centre.shape[0]), :]
        return scores

    def squared_lengths(self, tile: Array) -> Array:
        # In an unscaled fit the only multipliers are the zeros of constant columns. Where those
        # columns hold zeros, as blank pixels do, the quicker unweighted sum is the same.
        blank = self._constant_columns is not None and not tile[:, self._constant_columns].any()
        squares = row_squares(tile, None if blank else self._squares)
        if self._linear is not None:
            squares += self._constant - tile @ self._linear
        return squares


class Projector:
    """Standardised rows times `weights` (p, w).

    A row with missing values is scored from the cells that it has, unless `gaps` is "skip", for
    NaN, or "raise".
    """

    def __init__(self, imputer: Imputer, weights: Floats, gaps: str = "fill") -> None:
        self.imputer, self.weights, self.gaps = imputer, weights, gaps

    @cached_property
    def _cancellation(self) -> float:
        """The worst ratio of the variance of a score's terms, v'Dv, to the score's own."""
        axes, eigenvalues = self.imputer.axes, self.imputer.eigenvalues
        k = min(axes.shape[1], len(eigenvalues))
        variances, kept = self.imputer.scaling.variances, axes[:, :k]
        weighted = np.einsum("i,ij,ij->j", variances, kept, kept)
        magnitudes = ratio(weighted, np.einsum("ij,ij->j", kept, kept))
        return float(np.max(magnitudes / eigenvalues[:k], initial=1))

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
        fits = stored is np.float32 and self.imputer.scaling.suits_float32()
        return np.float32 if fits else np.float64

    def _pieces(self, block: Block, lengths: bool) -> Iterator[tuple[Array, Array | None]]:
        values, scaling = block.values, self.imputer.scaling
        n, p = values.shape
        if n * p <= tiling.FEW_CELLS and type(values) is np.ndarray:
            with np.errstate(all="ignore"):
                z = values - scaling.means
                if np.count_nonzero(scaling.multipliers != 1):
                    z *= scaling.multipliers
                scores, squares = z @ self.weights, row_squares(z, None) if lengths else None
                finite = isfinite((scores[:, -1:] if squares is None else squares).sum())
            yield from [(scores, squares)] if finite else self._with_gaps(block)
            return
        # Scores in float32 are nearly as exact as float32 rows are, short of the faintest axes.
        single = (
            precision(values) is np.float32 and self._cancellation < 1e8 and scaling.suits_float32()
        )
        dtype = np.float32 if single and has_true_float32(values) else np.float64
        max_offset = MAX_OFFSET if self._cancellation < _CENTRED_AFTER[dtype] else 0
        shift, offset = scaling.centring(max_offset, is_sparse(values), dtype is np.float32)
        kernel = None
        width = self.weights.shape[1]
        compiled = fused.suits_scores(values, width)
        # Scores are not added up over tiles, so those need only be long enough for BLAS.
        for rows, tile in tiles(values, shift, dtype, max(min(width, 64), width // 8)):
            with np.errstate(all="ignore"):
                kernel = kernel or _TileProjector(tile, self.weights, offset, scaling.multipliers)
                scores = kernel.scores(tile, compiled)
                squares = kernel.squared_lengths(tile) if lengths else None
                xp = namespace(scores)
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
        single = stored is np.float32 and has_true_float32(block.values)
        step = max((1 << 18) // len(self.means), 64)
        for start in range(0, len(block), step):
            part = block.between(start, start + step).values
            for _, scores in tiles(part, None, np.float32 if single else np.float64, step):
                rows = scores @ like(scores, self.weights)
                rows += like(scores, self.means)
                yield in_precision(rows, stored)


def need_rows(model: Model, what: str, pearson_only: bool = False) -> None:
    """Refuse what a fit without means, or one of ranks, cannot do to rows."""
    if model.from_matrix:
        raise InputError(
            "no-rows-in-matrix",
            "A fit from a matrix has no {what}, as it knows neither the rows nor their means. "
            "Fit the table itself, or multiply standardised rows by score_weights.",
            what=what,
        )
    if pearson_only and model.options.correlation != "pearson":
        raise InputError(
            "needs-pearson",
            "{what} does not combine with `correlation={correlation}`, whose matrix does not "
            "describe the values themselves. Fit with Pearson's correlations.",
            what=what,
            correlation=model.options.correlation,
        )
