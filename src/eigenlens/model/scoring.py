"""What a model does to rows. Each class is a kernel that any source can map."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import (
    Array,
    Floats,
    Precision,
    dense_copy,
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
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.table_operators import SLACK
from eigenlens.linalg.tiles import dense_tiles, row_squares, tiles, times, true_float32
from eigenlens.model.model import Model
from eigenlens.stats import missing


@dataclass(frozen=True)
class Imputer:
    """The part of a model that stands in for the cells that a row lacks."""

    scaling: Scaling
    axes: Floats
    eigenvalues: Floats
    noise: float

    @classmethod
    def of(cls, model: Model) -> "Imputer":
        return cls(model.scaling, model.axes, model.eigenvalues, model.noise)

    def standardised(
        self, block: Block, fill: bool = True
    ) -> Iterator[tuple[slice, Array, Array | None]]:
        """Dense tiles of standardised rows with their gaps filled, and where those were."""
        for rows, tile in dense_tiles(block.values, self.scaling.means):
            xp = namespace(tile)
            with np.errstate(all="ignore"):
                z = tile * like(tile, self.scaling.multipliers)
                sound = bool(xp.isfinite(xp.sum(z)))
            if sound:
                yield rows, z, None
                continue
            refuse_infinity(block.between(rows.start, rows.stop))
            gaps = xp.isnan(z)
            if fill:
                z = like(z, missing.fill(to_host(z), self.axes, self.eigenvalues, self.noise))
            yield rows, z, gaps

    def __call__(self, block: Block) -> Iterator[Array]:
        """The rows in their own units, with the gaps filled. An empty row gets the means."""
        for rows, z, gaps in self.standardised(block):
            values = dense_copy(block.between(rows.start, rows.stop).values)
            if gaps is not None:
                expected = np.nan_to_num(to_host(z)) * self.scaling.scales + self.scaling.means
                np.copyto(values, expected, where=to_host(gaps))
            yield _typed(like(z, values), precision(block.values))


def _typed(array: Array, dtype: Precision) -> Array:
    if dtype is np.float64:
        return array
    xp = namespace(array)
    return xp.astype(array, xp.float32, copy=False)


class Projector:
    """Standardised rows times `weights` (p, w), and then their squared lengths if `lengths`.

    A row with gaps is scored from the cells that it has, unless `gaps` is "skip", for NaN, or
    "raise".
    """

    def __init__(
        self, imputer: Imputer, weights: Floats, lengths: bool = False, gaps: str = "fill"
    ) -> None:
        self.imputer = imputer
        self.weights, self.lengths, self.gaps = weights, lengths, gaps
        self._well_spread = (
            not len(imputer.eigenvalues) or imputer.eigenvalues[0] < 1e4 * imputer.eigenvalues[-1]
        )
        self._prepared: dict[tuple[bool, Precision], tuple[Floats | None, Floats, Floats]] = {}

    def __call__(self, block: Block) -> Iterator[Array]:
        values, imputer = block.values, self.imputer
        stored, (n, p) = self.precision(precision(values)), values.shape
        if n * p <= tiling.FEW_CELLS and type(values) is np.ndarray:
            with np.errstate(all="ignore"):
                piece = self._of_standardised(
                    (values - imputer.scaling.means) * imputer.scaling.multipliers
                )
                sound = np.isfinite(piece.sum())
            yield _typed(piece if sound else self._carefully(block), stored)
            return
        single = stored is np.float32 and self._well_spread and imputer.scaling.suits_float32()
        dtype = np.float32 if single and true_float32(values) else np.float64
        origin, weights, shift = self._prepare(is_sparse(values), dtype)
        multipliers = imputer.scaling.multipliers
        squares = None
        for rows, tile in tiles(values, origin, dtype, weights.shape[1]):
            xp = np if is_sparse(tile) else namespace(tile)
            with np.errstate(all="ignore"):
                if rows.start == 0:
                    weights, shift = like(tile, weights), like(tile, shift)
                    squares = None if np.all(multipliers == 1) else like(tile, multipliers**2)
                piece = times(tile, weights)
                piece -= shift
                if self.lengths:
                    piece[:, -1] += row_squares(tile, squares)
                sound = xp.isfinite(xp.sum(piece[:, -1:]))
            if not sound:
                piece = self._carefully(block.between(rows.start, rows.stop))
            yield _typed(piece, stored)

    def precision(self, stored: Precision) -> Precision:
        """Of the results: that of the rows, unless squared lengths would leave its range."""
        squares = stored is np.float32 and self.lengths
        return np.float64 if squares and not self.imputer.scaling.suits_float32() else stored

    def _prepare(self, sparse: bool, dtype: Precision) -> tuple[Floats | None, Floats, Floats]:
        """The origin, and W and c such that the results are (x - origin) W - c, but for Σz²."""
        if (sparse, dtype) not in self._prepared:
            scaling = self.imputer.scaling
            slack = SLACK if self._well_spread else 0
            origin, offset = scaling.centring(slack, sparse, dtype is np.float32)
            with np.errstate(all="ignore"):
                offset = offset * scaling.multipliers
                weights, shift = self.weights, offset @ self.weights
                if self.lengths:
                    weights, shift = np.c_[weights, -2 * offset], np.r_[shift, -offset @ offset]
                weights = weights * scaling.multipliers[:, None]
            self._prepared[sparse, dtype] = origin, weights, shift
        return self._prepared[sparse, dtype]

    def _of_standardised(self, z: Array) -> Array:
        scores = z @ like(z, self.weights)
        if not self.lengths:
            return scores
        return namespace(z).concat([scores, row_squares(z, None)[:, None]], axis=1)

    def _carefully(self, block: Block) -> Array:
        if self.gaps == "raise" and (cell := first_cell(block, "isnan")):
            refuse_infinity(block)
            raise GapError(f"The cell at {block.cell(*cell)} is NaN. Fill it, or drop the row.")
        parts = self.imputer.standardised(block, fill=self.gaps == "fill")
        return stacked([self._of_standardised(z) for _, z, _ in parts])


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
                yield _typed(rows, stored)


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
