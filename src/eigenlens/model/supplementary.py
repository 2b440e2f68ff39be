"""Columns that were not fitted, described by the components' scores. The sums merge by block."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.adapters import other_numbers
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block, Relay, Source, T
from eigenlens.data.storage import Floats, to_host
from eigenlens.errors import InputError
from eigenlens.linalg.measure import measure
from eigenlens.linalg.moments import Moments, merge, ratio
from eigenlens.linalg.tiles import gathered, tiles
from eigenlens.model.model import Model
from eigenlens.names import quoted

MOST_LEVELS = 1000
NO_LEVEL = "(empty)"

LevelSums = dict[Hashable, dict[Any, Floats] | None]
"""For each column of groups, each level's [Σw, Σw·values]; None where it has too many levels."""


def level_sums(block: Block, groups: tuple[Hashable, ...]) -> LevelSums:
    sums: LevelSums = {}
    weights = np.ones(len(block)) if block.weights is None else block.weights
    for name in groups:
        if block.others is None or name not in (names := block.others.names()):
            raise InputError(f"Some rows lack the column {quoted(name)}. Add it, or exclude it.")
        codes, levels = block.others.codes(names.index(name))
        if len(levels) > MOST_LEVELS:
            sums[name] = None
            continue
        codes = codes + 1
        totals = np.zeros((len(levels) + 1, 1 + block.values.shape[1]))
        totals[:, 0] = np.bincount(codes, weights, len(totals))
        for rows, tile in tiles(block.values, None, np.float64, 1):
            totals[:, 1:] += _by_level(codes[rows], weights[rows], len(totals), tile)
        pairs = zip([NO_LEVEL, *levels], totals, strict=True)
        sums[name] = {level: total for level, total in pairs if total[0] > 0}
    return sums


def _by_level(codes: Any, weights: Floats, count: int, tile: Floats) -> Floats:
    if count > 32:
        return np.stack([np.bincount(codes, weights * column, count) for column in tile.T], axis=1)
    members = np.zeros((count, len(codes)))
    members[codes, np.arange(len(codes))] = weights
    with np.errstate(invalid="ignore"):
        return np.asarray(gathered(tile, members.T).T)


def merge_levels(a: LevelSums, b: LevelSums) -> LevelSums:
    merged: LevelSums = {}
    for name, first in a.items():
        second = b[name]
        if first is None or second is None or len(first.keys() | second.keys()) > MOST_LEVELS + 1:
            merged[name] = None
        else:
            merged[name] = first | {level: first.get(level, 0) + x for level, x in second.items()}
    return merged


class SupplementaryMoments(NamedTuple):
    """Of the scores beside the supplementary numbers, and of the scores by group."""

    moments: Moments
    levels: LevelSums

    @classmethod
    def of(cls, scores: Any, block: Block, schema: Schema) -> "SupplementaryMoments":
        scores = np.asarray(to_host(scores), np.float64)
        absent = np.isnan(scores[:, 0])
        weights = block.weights
        if absent.any():  # rows without scores take no part
            scores, weights = np.nan_to_num(scores), ~absent * (1.0 if weights is None else weights)
        both = (
            np.hstack([scores, other_numbers(block, schema.numbers)]) if schema.numbers else scores
        )
        names = [*range(scores.shape[1]), *schema.numbers]
        moments = measure(
            Block(both, names, weights, None, block.locate), np.float64, bool(schema.numbers), True
        )
        return cls(moments, level_sums(Block(scores, names, weights, block.others), schema.groups))

    def merged(self, other: "SupplementaryMoments") -> "SupplementaryMoments":
        return SupplementaryMoments(
            merge(self.moments, other.moments), merge_levels(self.levels, other.levels)
        )

    def described(self, schema: Schema) -> "SupplementaryTables":
        moments, own = self.moments, self.moments.by_column()
        k = len(own.shift) - len(schema.numbers)
        correlations = np.empty((0, k))
        if moments.cross is not None:
            lengths = np.sqrt(np.broadcast_to(np.maximum(moments.squares, 0), moments.cross.shape))
            with np.errstate(all="ignore"):
                correlations = (moments.cross / lengths / lengths.T)[k:, :k]
        mean, variance = own.mean[:k], ratio(own.squares, own.weight)[:k]
        return describe(correlations, self.levels, mean, variance, moments.totals.effective)


@dataclass(frozen=True)
class SupplementaryTables:
    correlations: Floats  # (numbers, k)
    levels: list[tuple[Hashable, Any]]  # column and level
    centroids: Floats  # (levels, k)
    v_test: Floats  # (levels, k)
    groups: list[Hashable]
    eta2: Floats  # (groups, k)

    def to_record(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "SupplementaryTables":
        labels: dict[str, Any] = {name: list(record[name]) for name in ("levels", "groups")}
        return cls(**record | labels)


def describe(
    correlations: Floats, sums: LevelSums, mean: Floats, variance: Floats, n: float
) -> SupplementaryTables:
    """From the scores' sums by level, and their mean and variance (with divisor n) over all rows.

    A level's v-test is how many standard errors its centroid lies from the mean, were its rows
    drawn at random without replacement. η² is the share of the variance that lies between levels.
    """
    described = {name: levels for name, levels in sums.items() if levels}
    labels: list[tuple[Hashable, Any]] = []
    empty = np.empty((0, len(mean)))
    centroids, v_tests, eta2 = [empty], [empty], [empty]
    for name, levels in described.items():
        order = sorted(levels, key=str)
        with suppress(TypeError):
            order = sorted(levels)
        totals = np.array([levels[level] for level in order])
        shares = totals[:, :1] / totals[:, 0].sum()
        centroid = totals[:, 1:] / totals[:, :1]
        error = np.sqrt(variance * (1 - shares) / (shares * (n - 1)))
        labels += [(name, level) for level in order]
        centroids.append(centroid)
        v_tests.append(ratio(centroid - mean, error))
        eta2.append(ratio(shares.T @ (centroid - mean) ** 2, variance))
    return SupplementaryTables(
        correlations,
        labels,
        np.vstack(centroids),
        np.vstack(v_tests),
        list(described),
        np.vstack(eta2),
    )


class GroupSums(Relay):
    """Sums the variables by group during a fit's first pass. Scores are linear in complete rows,
    so those sums give the groups' centroids without another."""

    def __init__(self, inner: Source, groups: tuple[Hashable, ...]) -> None:
        super().__init__(inner)
        self.n_rows, self._groups = inner.n_rows, groups
        self._sums: LevelSums | None = None

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        if self._sums is not None:
            return self.inner.fold(kernel, merge, work)
        both = self.inner.fold(
            partial(_with_levels, kernel, self._groups), partial(_both, merge), work
        )
        result: T = both[0]
        self._sums = both[1]
        return result

    def described(self, model: Model) -> SupplementaryTables:
        assert self._sums is not None and model.n_effective is not None
        means, _, multipliers = model.scaling
        weights = model.reported(model.axes) * multipliers[:, None]
        sums: LevelSums = {
            name: {
                level: np.r_[x[0], (x[1:] - x[0] * means) @ weights] for level, x in levels.items()
            }
            for name, levels in self._sums.items()
            if levels
        }
        n, k = model.n_effective, model.k
        variance = model.variances * (n - model.options.ddof) / n
        return describe(np.empty((0, k)), sums, np.zeros(k), variance, n)


def _with_levels(kernel: Callable[[Block], T], groups: Any, block: Block) -> tuple[T, LevelSums]:
    return kernel(block), level_sums(block, groups)


def _both(merge: Callable[[T, T], T], a: Any, b: Any) -> tuple[T, LevelSums]:
    return merge(a[0], b[0]), merge_levels(a[1], b[1])
