"""The columns of greatest variance."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, csr_columns, is_sparse
from eigenlens.linalg.moments import ratio
from eigenlens.prepare.step import Fold, Step


class _Spread(NamedTuple):
    """Of each column, over the cells that it has."""

    weight: Floats
    mean: Floats
    squares: Floats  # about the mean


@dataclass(frozen=True)
class Top(Step):
    count: int
    kept: NDArray[np.intp] | None = None  # their positions, in order

    forms = ("top:COUNT",)
    keeps_zeros = True
    invertible = True  # in the columns that it keeps

    def __post_init__(self) -> None:
        self.check_whole(self.count)
        if self.count < 1:
            raise self.refusal("it must keep at least one column")

    @property
    def learns(self) -> bool:
        return True

    def learn(self, fold: Fold) -> Self:
        spread = fold(_spread, _merged)
        variances = ratio(spread.squares, spread.weight)
        # Without their last bits, equal variances tie however the rows were split into blocks.
        fractions, exponents = np.frexp(variances)
        order = np.argsort(-np.ldexp(fractions.round(11), exponents), kind="stable")
        return replace(self, kept=np.sort(order[: self.count]))

    def columns(self, width: int) -> NDArray[np.intp]:
        assert self.kept is not None
        return self.kept

    def apply(self, tile: Block) -> Array:
        values = tile.values
        if self.count >= values.shape[1]:
            return values
        assert self.kept is not None
        return csr_columns(values, self.kept) if is_sparse(values) else values[:, self.kept]

    def describe(self) -> str:
        assert self.kept is not None
        return f"the {len(self.kept):,} columns of greatest variance were kept"


def _spread(tile: Block) -> _Spread:
    values = tile.values
    weights = np.ones(len(tile)) if tile.weights is None else tile.weights
    if is_sparse(values):
        return _sparse_spread(values.astype(np.float64, copy=False), weights)
    present = ~np.isnan(values)
    weight = weights @ present
    values = np.where(present, values, 0)
    mean = ratio(weights @ values, weight)
    deviations = (values - mean) * present
    return _Spread(weight, mean, weights @ deviations**2)


def _sparse_spread(values: Array, weights: Floats) -> _Spread:
    weight = np.full(values.shape[1], weights.sum())
    sums = values.T @ weights
    if np.isnan(sums).any():
        gaps = np.isnan(values.data)
        weight -= type(values)((gaps, values.indices, values.indptr), values.shape).T @ weights
        values.data[gaps] = 0
        sums = values.T @ weights
    mean = ratio(sums, weight)
    np.square(values.data, out=values.data)
    return _Spread(weight, mean, values.T @ weights - sums * mean)


def _merged(a: _Spread, b: _Spread) -> _Spread:
    weight, delta = a.weight + b.weight, b.mean - a.mean
    share = ratio(b.weight, weight)
    return _Spread(
        weight, a.mean + delta * share, a.squares + b.squares + delta**2 * a.weight * share
    )
