"""Columns that were not fitted, described by the components' scores. The sums merge by block."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from eigenlens.data.adapters import other_numbers
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, to_host
from eigenlens.errors import InputError
from eigenlens.linalg.measure import measure, refuse_infinity
from eigenlens.linalg.moments import Moments, merge, ratio
from eigenlens.linalg.tiles import rmatmat, tiles
from eigenlens.model.number_moments import NumberMoments
from eigenlens.names import level_order

MOST_LEVELS = 1000
NO_LEVEL = "(empty)"

LevelSums = dict[Hashable, dict[Any, Floats] | None]
"""For each column of groups, each level's [Σw, Σw·values]; None where it has too many levels."""


def level_sums(block: Block, groups: tuple[Hashable, ...]) -> LevelSums:
    sums: LevelSums = {}
    weights = np.ones(len(block)) if block.weights is None else block.weights
    for name in groups:
        if block.others is None or name not in (names := block.others.names()):
            raise InputError(
                "rows-lack-column",
                "Some rows lack the column {name:quoted}. Add it, or exclude it.",
                name=name,
            )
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
        return np.asarray(rmatmat(tile, members.T).T)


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
    """Of the scores alone, beside the supplementary numbers, and by group."""

    scores: Moments
    numbers: NumberMoments | None
    levels: LevelSums

    @classmethod
    def of(cls, scores: Any, block: Block, schema: Schema) -> "SupplementaryMoments":
        scores = np.asarray(to_host(scores), np.float64)
        weights = np.ones(len(scores)) if block.weights is None else block.weights
        if (absent := np.isnan(scores[:, 0])).any():  # rows without scores take no part
            scores, weights = np.nan_to_num(scores), ~absent * weights
        scored = Block(scores, range(scores.shape[1]), weights, block.others)
        numbers = None
        if schema.supplementary:
            values = other_numbers(block, schema.supplementary)
            refuse_infinity(Block(values, schema.supplementary, None, None, block.locate))
            numbers = NumberMoments.of(values, scores, weights)
        moments = measure(scored, np.float64, cross=False, pairwise=False)
        return cls(moments, numbers, level_sums(scored, schema.groups))

    def merged(self, other: "SupplementaryMoments") -> "SupplementaryMoments":
        return SupplementaryMoments(
            merge(self.scores, other.scores),
            self.numbers and other.numbers and self.numbers.merged(other.numbers),
            merge_levels(self.levels, other.levels),
        )

    def described(self) -> "SupplementaryTables":
        scores = self.scores.in_units(np.ones_like(self.scores.mean))
        variance = ratio(scores.squares, scores.weight)
        return describe(self.numbers, self.levels, scores.mean, variance, scores.totals.effective)


@dataclass(frozen=True)
class SupplementaryTables:
    correlations: Floats  # (numbers, k)
    levels: list[tuple[Hashable, Any]]  # column and level
    centroids: Floats  # (levels, k)
    v_test: Floats  # (levels, k)
    groups: list[Hashable]
    eta2: Floats  # (groups, k)
    p_values: Floats  # (numbers + groups, k)

    def to_record(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "SupplementaryTables":
        labels: dict[str, Any] = {name: list(record[name]) for name in ("levels", "groups")}
        return cls(**record | labels)


def describe(
    numbers: NumberMoments | None, sums: LevelSums, mean: Floats, variance: Floats, n: float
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
        found = list(levels)
        order = [found[at] for at in level_order(found)]
        totals = np.array([levels[level] for level in order])
        shares = totals[:, :1] / totals[:, 0].sum()
        centroid = totals[:, 1:] / totals[:, :1]
        error = np.sqrt(variance * (1 - shares) / (shares * (n - 1)))
        labels += [(name, level) for level in order]
        centroids.append(centroid)
        v_tests.append(ratio(centroid - mean, error))
        eta2.append(ratio(shares.T @ (centroid - mean) ** 2, variance))
    correlations = empty if numbers is None else numbers.correlations
    n_numbers = n if numbers is None else numbers.n_effective
    counts = [len(levels) for levels in described.values()]
    return SupplementaryTables(
        correlations,
        labels,
        np.vstack(centroids),
        np.vstack(v_tests),
        list(described),
        np.vstack(eta2),
        p_values(correlations, n_numbers, np.vstack(eta2), counts, n),
    )


def p_values(
    correlations: Floats, n_numbers: Any, eta2: Floats, levels: list[int], n: float
) -> Floats:
    """The F test of each column as the only predictor of a component: for a number, the t test.

    `n_numbers` counts the rows that have each number, and `levels` each group's levels.
    """

    def f_test(explained: Floats, terms: Any, rows: Any) -> Floats:
        # The share of variance that chance explains is a Beta variable.
        left = rows - terms - 1
        tail = scipy.special.betainc(left / 2, terms / 2, np.clip(1 - explained, 0, 1))
        return np.where((left > 0) & (terms > 0), tail, np.nan)

    return np.vstack([f_test(correlations**2, 1, n_numbers), f_test(eta2, np.c_[levels] - 1, n)])
