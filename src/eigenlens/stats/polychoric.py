"""Polychoric correlations: those of the normal variables behind ratings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from eigenlens.errors import ConvergenceError, InputError
from eigenlens.linalg.moments import ratio
from eigenlens.stats.ordinal import levels, pairs

MOST_LEVELS = 12

# The tanh-sinh rule on (0, 1). Its nodes crowd at both ends, where the bivariate normal is steep.
_GRID = np.linspace(-3, 3, 49)
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_GRID)))
_WEIGHTS = np.pi * np.cosh(_GRID) * _NODES * _NODES[::-1] * (_GRID[1] - _GRID[0])


class Polychoric(NamedTuple):
    correlations: np.ndarray  # (p, p)
    information: np.ndarray
    """(p,): the share of its normal variable's variance that an item's levels tell. Near zero,
    the correlation of items j and k is as exact as Pearson's of n times both their shares."""
    kurtosis: np.ndarray  # (p,): the excess kurtosis of each item's levels


def polychoric(
    X: np.ndarray, names: Sequence[object], weights: np.ndarray | None = None
) -> Polychoric:
    """Correlations of the normal variables that, cut at thresholds, would give X (n, p).

    Thresholds come from each column's own margin, then each pair's correlation by maximum
    likelihood on its shared rows. A constant column gets zeros, as does a pair in whose shared
    rows one is constant. Every pair must share a row.
    """
    if weights is not None:
        X, weights = X[weights > 0], weights[weights > 0] / weights.max()
        weights = weights / weights.mean()
    instead = "spearman" if weights is None else "pearson"  # ranks take no weights
    codes = np.empty(X.shape[::-1], dtype=np.uint8)
    for row, name, (column, counts) in zip(codes, names, levels(X), strict=True):
        if len(counts) > MOST_LEVELS:
            raise InputError(
                "too-many-levels",
                "Column {name:quoted} has {values:,} different values, and polychoric correlations "
                "are for ratings of at most {limit} levels. Use `exclude={name}`, or "
                "`correlation={instead}`.",
                name=name,
                values=len(counts),
                limit=MOST_LEVELS,
                instead=instead,
                remedy={"correlation": instead},
            )
        row[:] = column

    sizes = codes.max(axis=1)
    side, varying = int(sizes.max()) + 1, sizes > 1
    margins = np.array([np.bincount(row, weights, side)[1:] for row in codes], dtype=float)
    margins[varying] /= margins[varying].sum(axis=1, keepdims=True)
    matrix = np.diag(varying.astype(float))
    if varying.sum() < 2:
        return Polychoric(matrix, np.ones(len(matrix)), np.zeros(len(matrix)))
    thresholds = _thresholds(margins)
    for i, j in pairs(varying & varying[:, None], 4 * side**2):
        cells = (codes[a] * side + codes[b] for a, b in zip(i, j, strict=True))
        tables = np.array([np.bincount(cell, weights, side**2) for cell in cells], dtype=float)
        tables = tables.reshape(-1, side, side)[:, 1:, 1:]
        _soften(tables)
        matrix[i, j] = matrix[j, i] = _maximum_likelihood(tables, thresholds[i], thresholds[j])
    information = np.where(varying, _information(margins, thresholds[:, 1]), 1)
    squares = (np.arange(side - 1) - margins @ np.arange(side - 1)[:, None]) ** 2
    kurtosis = ratio(np.vecdot(margins, squares**2), np.vecdot(margins, squares) ** 2) - 3
    return Polychoric(matrix, information, kurtosis)


def _thresholds(margins: np.ndarray) -> np.ndarray:
    """For each item (p, 2, levels + 1): the cumulative shares, less ½, and their normal scores.

    Both change sign when the item is reversed. A score of ±30 stands for infinity.
    """
    below = np.pad(np.cumsum(margins, axis=1), ((0, 0), (1, 0)))
    above = below[:, -1:] - below
    tails = np.minimum(below, above)
    scores = np.where(tails > 0, -scipy.special.ndtri(np.maximum(tails, 0)), 30.0)
    shares = (below - above) / 2
    return np.stack([shares, np.copysign(scores, shares)], axis=1)


def _information(margins: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Σ (φ(lower) - φ(upper))² / share over an item's levels: the variance of their means."""
    drops = np.diff(np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi), axis=1)
    return np.asarray(ratio(drops**2, margins).sum(axis=1))


def _soften(tables: np.ndarray) -> None:
    """Move half a row into the empty cells of each table that they alone would take to ±1.

    That is a table whose answers never disagree in their order, as happens by chance between
    rare and unrelated items. It is mixed with the table of independence, which keeps its margins,
    and by at most a half, which keeps the sign. Where one item's answer tells the other's, the
    association is real and is left.
    """
    filled = tables > 0
    ordered = _never_discordant(filled) | _never_discordant(filled[:, :, ::-1])
    chosen = ordered & (filled.sum(axis=1).max(axis=1) > 1) & (filled.sum(axis=2).max(axis=1) > 1)
    counts = tables[chosen]
    rows, columns = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    independent = rows * columns / rows.sum(axis=1, keepdims=True)
    in_empty = np.sum(independent, axis=(1, 2), where=counts == 0, keepdims=True)
    tables[chosen] += (independent - counts) / np.maximum(in_empty, 1) / 2


def _never_discordant(filled: np.ndarray) -> np.ndarray:
    """Whether no filled cell of a table lies both below and to the left of another."""
    rightmost = np.where(filled, np.arange(filled.shape[2]), -1).max(axis=2)
    leftmost = np.where(filled.any(axis=2), filled.argmax(axis=2), filled.shape[2])
    return np.asarray((leftmost[:, 1:] >= np.maximum.accumulate(rightmost, axis=1)[:, :-1]).all(1))


def _maximum_likelihood(tables: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The maximum-likelihood correlation of each table, by Newton's method in t = arccos |ρ|."""
    # The slope at ρ = 0 gives the sign. Reversing the second item then makes every ρ positive.
    slope, _ = _slopes(tables, first, second, np.full(len(tables), np.pi / 2))
    signs = np.where(slope > 0, -1, 1)
    reverse = signs[:, None, None] < 0
    tables = np.where(reverse, tables[:, :, ::-1], tables)
    second = np.where(reverse, -second[:, :, ::-1], second)

    rho = np.zeros(len(tables))
    spread = [np.count_nonzero(tables.sum(axis=axis), axis=1) > 1 for axis in (1, 2)]
    active = np.flatnonzero(spread[0] & spread[1])
    low, t, high, last = (np.full(len(active), each) for each in (0.0, 1.25, np.pi / 2, np.pi))
    for _ in range(200):
        if not len(active):
            return signs * rho
        slope, bend = _slopes(tables[active], first[active], second[active], t)
        low, high = np.where(slope > 0, t, low), np.where(slope > 0, high, t)
        with np.errstate(divide="ignore", invalid="ignore"):
            newton = t - slope / bend
        trusted = (bend < 0) & (low <= newton) & (newton <= high) & (abs(newton - t) < 0.7 * last)
        step = np.where(trusted, newton, (low + high) / 2) - t
        t, last = t + step, abs(step)
        rho[active] = np.cos(t)
        going = last > np.where(trusted, 1e-6 * t, 1e-9)
        active, low, t, high, last = (each[going] for each in (active, low, t, high, last))
    raise ConvergenceError(
        "polychoric-unsettled",
        "A polychoric correlation did not converge. Use `correlation=spearman`.",
        remedy={"correlation": "spearman"},
    )


def _slopes(
    tables: np.ndarray, first: np.ndarray, second: np.ndarray, t: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first two derivatives of each table's log likelihood in t, where ρ = cos t ≥ 0.

    At thresholds h and k, the bivariate normal distribution falls from its value at ρ = 1 at the
    rate exp(-q)/2π, with q = (h - k)²/(2 sin²t) + hk/(1 + cos t). Integrating from that end keeps
    the digits of the far cells' tiny probabilities, on which one stray answer can hang.
    """
    a, b = first[:, 0, :, None], second[:, 0, None, :]
    h, k = first[:, 1, 1:-1, None], second[:, 1, None, 1:-1]
    apart, product = (h - k) ** 2 / 2, h * k
    angles = t[:, None] * _NODES
    terms = np.stack([apart, product], axis=3).reshape(len(t), -1, 2)
    q = terms @ np.stack([np.sin(angles) ** -2, 1 / (1 + np.cos(angles))], axis=1)
    fallen = (np.exp(-np.minimum(q, 700)) @ _WEIGHTS * t[:, None]).reshape(apart.shape)

    sin, cos = np.sin(t)[:, None, None], np.cos(t)[:, None, None]
    rate = np.exp(-apart / sin**2 - product / (1 + cos))
    change = rate * (2 * apart * cos / sin**3 - product * sin / (1 + cos) ** 2)
    corners = np.pad([fallen, rate, change], ((0, 0), (0, 0), (1, 1), (1, 1))) / (-2 * np.pi)
    moved, slope, bend = np.diff(np.diff(corners, axis=2), axis=3)
    overlap = np.minimum(a[:, 1:], b[:, :, 1:]) - np.maximum(a[:, :-1], b[:, :, :-1])
    cells = np.maximum(overlap, 0) + moved

    possible = cells > 1e-290
    slope, bend = (each / np.where(possible, cells, np.inf) for each in (slope, bend))
    too_strong = ((tables > 0) & ~possible).any(axis=(1, 2))
    return (
        np.where(too_strong, np.inf, np.sum(tables * slope, axis=(1, 2))),
        np.sum(tables * (bend - slope**2), axis=(1, 2)),
    )
