"""The rows that a robust fit keeps.

As in ROBPCA, a search starts from the rows that are least outlying along many directions, and the
others join by their T2 and Q against the fit of those. Then the leading scores of the survivors are
searched for a cluster whose rows each look ordinary, but together pull an axis their way.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from eigenlens.errors import InputError
from eigenlens.linalg.scaling import Scaling, scaled
from eigenlens.stats.limits import left_out

FEWEST_ROWS = 8
SEARCHED_ROWS = 2000  # a longer table is judged by what a sample of this size shows
CORE = 0.72  # the share of rows that is taken to be clean: three quarters, and some slack
TRIM = 0.025  # the most that one cutoff may cost of the clean rows
# These were set by simulation, and scripts/robust_rates.py shows what they cost and gain.
CLUSTER_MARGIN = 2.5  # by how much the narrowest core of normal rows can fall short of its mean
CROWDING = 3.0  # a tail holds outliers if it has this many times the rows that chance gives it


class Robust(NamedTuple):
    """Which rows to fit, and the factor that gives their covariance back its trimmed tails."""

    keep: np.ndarray
    consistency: float


def regular_rows(
    X: np.ndarray,
    k: int | None,
    *,
    scale: bool | str = True,
    seed: int = 0,
    given: np.ndarray | None = None,
    column_weights: np.ndarray | None = None,
) -> Robust:
    """The rows of X (n, p), without gaps, that follow the k-component model of the majority.

    With k = None they must follow a model of up to ten components and, where rows are plenty,
    that of all components too. `given` is X before its gaps were filled: the last bits of a filled
    cell depend on the order of the rows, and the search must not.
    """
    n, p = X.shape
    if n < FEWEST_ROWS:
        raise InputError(
            "too-few-rows-for-robust",
            "A robust fit needs at least {least} rows, and the table has {rows}. "
            "Give it more rows, or leave out `robust`.",
            least=FEWEST_ROWS,
            rows=n,
        )
    rng = np.random.default_rng(seed)
    m = min(n, max(SEARCHED_ROWS, 4 * min(k or 0, p)))
    searched = _order_by_content(X if given is None else given, rng)[np.arange(m) * n // m]
    scaling, dither = _robust_scaling(X[searched], scale)
    if column_weights is not None:
        roots = np.sqrt(column_weights / column_weights.max())
        scaling, dither = scaling._replace(multipliers=scaling.multipliers * roots), dither * roots
    Z = _standardised(X[searched], scaling)
    Z[:, dither > 0] += dither[dither > 0] * rng.uniform(-0.5, 0.5, (m, np.count_nonzero(dither)))

    leading = min(k or min(10, math.isqrt(m // 2)), m // 2, p)
    first = _search(Z, leading, rng)
    regular, later = first.regular.copy(), []

    def narrow(view: np.ndarray) -> bool:
        """Search the survivors again, seen through `view` (p, d), and say whether any left."""
        rule = _search(Z[regular] @ view, view.shape[1], rng)
        # A search that rejects all it may has collapsed onto a dense patch, or met a second group.
        if rule.regular.all() or rule.exhausted or rule.regular.sum() <= m / 2:
            return False
        regular[regular] = rule.regular
        later.append((view, rule))
        return True

    every_component = k is None and leading < p <= m / 3
    for rank in [leading + 1, p] if every_component else [leading + 1]:
        for _ in range(3):
            direction = _cluster_direction(Z[regular], rank, rng)
            if direction is None or not narrow(direction):
                break
    if every_component:
        narrow(np.eye(p))

    def admits(rows: np.ndarray) -> np.ndarray:
        Z = _standardised(rows, scaling)
        return np.all([first.admits(Z), *(rule.admits(Z @ view) for view, rule in later)], axis=0)

    keep = _by_blocks(admits, X) if n > m else np.empty(n, bool)
    keep[searched] = regular
    return Robust(keep, 1.0 if keep.all() else float(_consistency(leading, first.trimmed[0])))


class _SubsetFit:
    """The PCA of some rows Z (n, p) with at most k components, and the two distances from it.

    They are T2, and Q over 1 + T2 / n: the error of the axes leaks that much of a row's scores into
    its residual. `own` (n, 2) holds them for each row of Z against the fit of the others. A clean
    row's distances are `units` times F variables with degrees of freedom `df1` and `df2`.
    """

    def __init__(self, Z: np.ndarray, k: int) -> None:
        n, p = Z.shape
        self.n, self.mean = n, Z.mean(axis=0)
        Z = Z - self.mean
        values, vectors = np.linalg.eigh(Z.T @ Z if n > p else Z @ Z.T)
        rounding = 1e-13 * max(values[-1], 1)
        nonzero = np.flatnonzero(values > rounding)[::-1]
        values, vectors = values[nonzero], vectors[:, nonzero]
        k = min(k, len(values))
        U = Z @ vectors / np.sqrt(values) if n > p else vectors
        self.axes = vectors[:, :k] if n > p else Z.T @ U[:, :k] / np.sqrt(values[:k])
        self.variances = values[:k] / (n - 1)

        shares = U**2 * n / (n - 1)
        if k < len(values):
            t2, q, _ = left_out(shares, values, k, n)
            # Satterthwaite's degrees of freedom, less the spread that sampling gave the rest.
            rest = values[k:] / values[k:].sum()
            df = 1 / max(rest @ rest - 1 / (n - 1 - k), 1 / (p - k))
        else:
            leverage = shares.sum(axis=1)
            t2 = n * (n - 2) / (n - 1) * leverage / np.maximum(1 - leverage, 1e-9)
            q, df = np.zeros(n), 1
        self.own = self._pair(t2, q)
        # Q's law rests on a median and on an estimated df, which are worth a quarter of the rows.
        self.df1, self.df2 = np.array([max(k, 1), df]), np.array([1, df / 4]) * (n - k)
        q_unit = max(np.median(self.own[:, 1]), rounding) / scipy.special.fdtri(df, df * n, 0.5)
        self.units = np.array([self.df1[0] * (n * n - 1) / (n * (n - k)), q_unit])

    def distances(self, Z: np.ndarray) -> np.ndarray:
        """The distances (rows, 2) of rows that were not fitted."""
        Z = Z - self.mean
        scores = Z @ self.axes
        Z -= scores @ self.axes.T
        return self._pair(scores**2 @ (1 / self.variances), np.vecdot(Z, Z))

    def _pair(self, t2: np.ndarray, q: np.ndarray) -> np.ndarray:
        return np.column_stack([t2, q / (1 + t2 / self.n)]).clip(0)


class _Cutoffs(NamedTuple):
    """What a search found, and how it judges further rows."""

    regular: np.ndarray
    fit: _SubsetFit
    cutoffs: np.ndarray
    trimmed: np.ndarray  # the share of clean rows beyond each cutoff
    exhausted: bool  # the cutoffs had to widen to keep a whole core

    def admits(self, Z: np.ndarray) -> np.ndarray:
        return np.all(self.fit.distances(Z) <= self.cutoffs, axis=1)


def _search(Z: np.ndarray, k: int, rng: np.random.Generator) -> _Cutoffs:
    """Grow the least outlying rows of Z (m, p) to all that are near their model.

    Tight cutoffs come first, so that the model settles before a nearby cluster can creep in. Then
    they relax as far as the rows beyond them are no more than chance gives.
    """
    m, h = len(Z), math.ceil(CORE * len(Z))
    regular = np.zeros(m, bool)
    regular[np.argsort(_outlyingness(Z, rng), kind="stable")[:h]] = True
    model = _SubsetFit(Z[regular], k)
    trimmed = np.full(2, TRIM)
    for relaxed in False, True:
        for _ in range(8):
            distances = np.empty((m, 2))
            distances[regular], distances[~regular] = model.own, model.distances(Z[~regular])
            # Up to four of the rows that are out may be clean: a small model is too tight by them.
            wrongly_out = min(1 - regular.mean(), 4 / m) if relaxed else 0
            units = model.units * _consistency(model.df1, trimmed + wrongly_out)
            if relaxed:
                trimmed = _crowded_tails(
                    scipy.special.fdtrc(model.df1, model.df2, distances / units)
                )
            cutoffs = units * scipy.special.fdtri(model.df1, model.df2, 1 - trimmed)
            excess = np.max(distances / cutoffs, axis=1)
            allowed = max(1, np.sort(excess)[h - 1])
            rule = _Cutoffs(excess <= allowed, model, cutoffs * allowed, trimmed, allowed > 1)
            if np.array_equal(regular, rule.regular):
                break
            regular = rule.regular
            model = _SubsetFit(Z[regular], k)
    return rule


def _crowded_tails(tails: np.ndarray) -> np.ndarray:
    """For each column of p-values (m, 2), the level under which most are not by chance."""
    expected = np.geomspace(0.01, TRIM * len(tails), 30)
    levels = expected / len(tails)
    counts = np.sum(tails[:, :, None] < levels, axis=0)
    return levels[np.argmax(counts - CROWDING * expected - 4 * np.sqrt(expected), axis=1)]


def _consistency(df: np.ndarray | int, trimmed: np.ndarray) -> np.ndarray:
    """The mean of a χ² variable over its mean without the top share `trimmed`."""
    return (1 - trimmed) / scipy.special.chdtr(df + 2, scipy.special.chdtri(df, trimmed))


def _outlyingness(Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Stahel and Donoho's: each row's largest robust distance along lines through pairs of rows."""
    m, p = Z.shape
    first = rng.integers(m, size=250)
    second = (first + rng.integers(1, m, size=250)) % m
    offsets, widths = _offsets_from_core((Z[first] - Z[second]) @ Z.T if p > 1 else Z.T)
    return np.max(np.abs(offsets) / np.maximum(widths, 1e-100), axis=0)


def _cluster_direction(Z: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray | None:
    """A direction (p, 1) among k leading axes that owes its variance to a minority of the rows.

    That is where the core of the whitened scores is narrowest. Each of many starts turns towards
    the rows that lie outside its core. None if normal rows would give as narrow a one.
    """
    model = _SubsetFit(Z, k)
    whitening = model.axes / np.sqrt(model.variances)
    scores = (Z - model.mean) @ whitening
    m, k = scores.shape
    if not k:
        return None
    # Start from the last axes, where a cluster that only just pulls one would be, and from rows.
    turned = np.vstack([np.eye(k)[-50:], scores[rng.choice(m, min(m, 50), replace=False)]])
    for _ in range(4):
        lengths = np.linalg.norm(turned, axis=1)
        directions = turned[lengths > 0] / lengths[lengths > 0, None]
        offsets, widths = _offsets_from_core(directions @ scores.T)
        turned = directions + (np.sign(offsets) * (np.abs(offsets) > 0.6 * widths)) @ scores
    # Normal rows seldom have a core narrower than this.
    by_chance = (
        2
        * scipy.special.ndtri((1 + CORE) / 2)
        * np.exp(-CLUSTER_MARGIN * np.cbrt(k) / np.sqrt(m - k))
    )
    return whitening @ directions[widths.argmin(), :, None] if widths.min() < by_chance else None


def _offsets_from_core(projections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offsets (lines, m) from the middle of each line's shortest core, and its width (lines, 1)."""
    h = math.ceil(CORE * projections.shape[1])
    ordered = np.sort(projections, axis=1)
    spans = ordered[:, h - 1 :] - ordered[:, : ordered.shape[1] - h + 1]
    start = spans.argmin(axis=1, keepdims=True)
    widths = np.take_along_axis(spans, start, axis=1)
    return projections - np.take_along_axis(ordered, start, axis=1) - widths / 2, widths


def _robust_scaling(X: np.ndarray, scale: bool | str) -> tuple[Scaling, np.ndarray]:
    """The scaling by medians and median deviations, and a width of dither (p,) for each column.

    In a column that is mostly one value, such as a dummy, the spread is the usual step away from
    that value. Undithered, the core would have no variance there, and every step be an outlier.
    """
    columns = np.sort(X.T, axis=1)
    m = len(X)
    centre = columns[:, m // 2].copy()
    deviations = np.sort(np.abs(columns - centre[:, None]), axis=1)
    ties = np.sum(deviations <= 4 * np.spacing(np.abs(centre))[:, None], axis=1)
    tied, constant = ties > m // 2, ties == m
    middle = np.where(tied, (ties + m - 1) // 2, m // 2)
    spread = deviations[np.arange(len(middle)), middle]
    usual = 1.0 if constant.all() else np.median(spread[~constant if tied.all() else ~tied])
    spread[constant] = usual
    # In units of the usual spread, so that unscaled columns too are of a size near one.
    multipliers = scaled(centre, spread / usual, scale).multipliers / usual
    dither = np.where(tied & ~constant, np.minimum(spread * multipliers, 1), 0)
    return Scaling(centre, spread, multipliers), dither


def _standardised(rows: np.ndarray, scaling: Scaling) -> np.ndarray:
    with np.errstate(over="ignore"):  # the clip keeps fourth powers finite
        return np.clip((rows - scaling.means) * scaling.multipliers, -1e40, 1e40)


def _order_by_content(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shuffle by a hash of each row's bits, the same however the rows were ordered."""
    multipliers = rng.integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)

    def hashed(rows: np.ndarray) -> np.ndarray:
        bits = rows.view(np.uint64)
        return (bits ^ (bits >> np.uint64(32))) @ multipliers

    return np.argsort(_by_blocks(hashed, X))


def _by_blocks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    """A function of each row, on blocks that stay in cache."""
    step = max(2**16 // X.shape[1], 64)
    return np.concatenate([function(X[i : i + step]) for i in range(0, len(X), step)])
