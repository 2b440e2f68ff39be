"""Regularised iterative PCA: the ordinary estimate of the table with its gaps filled."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.fit import checks
from eigenlens.fit.dense_rows import DenseRows, dense_rows, source_like
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.pairs import Pairs, can_be_bridged, gap_note, linked, never_together, unrelated
from eigenlens.fit.pairwise import pair_moments, pairwise, pairwise_matrix
from eigenlens.fit.pearson import pearson
from eigenlens.fit.selection import select, solve
from eigenlens.linalg.moments import ratio, totals_of
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model
from eigenlens.notes import Note
from eigenlens.stats.imputation import impute, with_means
from eigenlens.stats.null_model import count_weights, weight_histogram
from eigenlens.stats.retention import above_the_rest, leading_above, noise_eigenvalues

_ALWAYS_USED = 2  # components, if so many are asked for: the plane of a map
_MOST_UNASKED = 10  # components, unless a rule or a count asks for more
_TOLERATED_OVERFIT = 1.03
_STANDARD: dict[str, Any] = {"center": True, "scale": True}


class Imputation(NamedTuple):
    block: Block
    estimation: Estimation
    notes: tuple[Note, ...]
    noise: float | None  # with which a model of the components asked for fills the same cells
    residuals: Floats  # (p,): the standard deviation of a cell about what it is filled with

    def scattered(self, given: Floats, seed: int) -> Floats:
        """The filled rows with the scatter that their gaps would have had.

        Rows with many filled cells lie so near the model that, beside them, complete rows look
        like outliers. The noise goes by a row's content, so that the rows' order changes nothing.
        """
        rng, gaps = np.random.default_rng(seed), np.isnan(given)
        order = np.argsort(np.vecdot(np.where(gaps, 0, given), rng.random(given.shape[1])))
        noise = np.empty(given.shape)
        noise[order] = rng.standard_normal(given.shape)
        return np.asarray(self.block.values + noise * self.residuals * gaps)

    def applied_to(self, estimate: Estimate) -> Estimate:
        """The estimate of the filled rows, knowing that they were filled."""
        return replace(estimate, estimation=self.estimation).noting(*self.notes)


class _FirstLook(NamedTuple):
    """The table before it is filled. Filling strengthens the components that it uses, so those
    are counted here, and it is this matrix that parallel analysis compares with noise."""

    components: int  # that the options ask for
    estimation: Estimation
    notes: tuple[Note, ...] = ()


def imputed(source: Source, spec: Specification) -> Estimate:
    rows = dense_rows(source, spec.options)
    filled = fill_gaps(rows, rows.block.weights, spec)
    estimate = filled.applied_to(pearson(source_like(source, filled.block), spec))
    return estimate.noting(*rows.notes, imputation_noise=filled.noise)


def fill_gaps(rows: DenseRows, weights: Floats | None, spec: Specification) -> Imputation:
    """Fill the rows from a model of those that `weights` count."""
    options, block = spec.options, replace(rows.block, weights=weights)
    n, p = block.values.shape
    checks.check_totals(totals_of(block), options)
    first = _by_pairs(block, spec) if p <= min(n, MAX_MATRIX) else _by_means(block, spec)
    n_effective = totals_of(block).effective
    most, clear = _safe_count(first, n_effective, spec)
    fill = partial(
        impute,
        block.values,
        center=options.center,
        scale=options.scale,
        weights=weights,
        column_weights=spec.preparation.weights,
    )
    filled = fill(min(first.components, most))
    # Where all components are wanted, weak ones that show once the strong are filled count too.
    for _ in range(2 if options.n_components is None and filled.components else 0):
        count = min(above_the_rest(filled.spectrum, n_effective, p), most, _MOST_UNASKED)
        if count > filled.components:
            filled = fill(count)
    as_asked = clear and options.center and options.n_components == filled.components
    present = 1 - rows.gaps / n
    code = "gaps-imputed" if filled.components else "gaps-means"
    note = gap_note(code, rows.gaps, n, block.variables, components=filled.components)
    return Imputation(
        replace(rows.block, values=filled.values),
        first.estimation._replace(missing="impute"),
        (note, *first.notes),
        filled.noise if as_asked else None,
        filled.residuals / np.sqrt(np.maximum(present, 1 / n)),
    )


def _safe_count(first: _FirstLook, n: float, spec: Specification) -> tuple[int, bool]:
    """The most components to fill from, and whether any is clearly above noise.

    A filled cell is a regression on k scores, fitted to m rows. By generalised cross-validation
    its error is the unexplained variance over (1 - k/m)², which must stay under that of the means.
    """
    estimation, asked = first.estimation, first.components
    assert estimation.test_spectrum is not None
    p, present = len(spec.variables), 1 - estimation.gap_share
    m = max(n * present**2, 2)
    shares = estimation.test_spectrum[: max(asked, _ALWAYS_USED)]
    clear = leading_above(shares, noise_eigenvalues(m, p, count=len(shares)) / p)
    unexplained = max(1 - shares[:clear].sum() + clear / min(p, n), 0)
    without_overfitting = int(m * min(1 - (unexplained / _TOLERATED_OVERFIT) ** 0.5, 1 / 3))
    determined = int(0.9 * present * min(p, n))  # a row's cells must outnumber its scores
    safe = max(min(without_overfitting, determined), clear, _ALWAYS_USED)
    return (safe if spec.options.center else safe + 1), clear > 0


def _by_pairs(block: Block, spec: Specification) -> _FirstLook:
    moments = pair_moments(MemorySource(block), spec)
    pairs = Pairs.of(moments, np.float64, spec.options, spec.variables)
    if not can_be_bridged(apart := moments.counted < 2):
        raise never_together(apart, spec.variables)
    k = spec.options.n_components
    if not isinstance(k, int):
        counting = _counting(spec)
        estimate = pairwise(pairwise_matrix(pairs, np.float64, counting), pairs, counting)
        k = _count_of(solve(estimate, counting))
    estimation = pairs.estimation()._replace(
        ridge=pairs.sampling_error(spec.options),
        test_spectrum=pairs.spectrum(spec.preparation.weights),
    )
    return _FirstLook(k, estimation, pairs.thin_notes())


def _by_means(block: Block, spec: Specification) -> _FirstLook:
    """With the means in the gaps, a row weighs in proportion to the cells that it has."""
    present = ~np.isnan(block.values)
    if not (reached := linked(present)).all():
        sets = np.flatnonzero(reached), np.flatnonzero(~reached)
        raise unrelated(*sets, min(sets, key=len), spec.variables)
    weights = np.ones(len(block)) if block.weights is None else block.weights / block.weights.max()
    counted = present.astype(np.float64)
    shares = weights @ counted / weights.sum()
    effective = weights * (counted @ ratio(1.0, shares))
    histogram = weight_histogram(count_weights(effective))
    estimation = Estimation(
        present=shares,
        noise_rows=float(effective.sum() ** 2 / (effective @ effective)),
        weight_levels=None if histogram is None else histogram.levels,
        weight_counts=None if histogram is None else histogram.counts,
    )
    source = MemorySource(replace(block, values=with_means(block.values, ~present, weights)))

    def fitted(spec: Specification) -> Model:
        return solve(replace(pearson(source, spec), estimation=estimation), spec)

    k, first = spec.options.n_components, None
    if not isinstance(k, int):
        first = fitted(_counting(spec))
        k = _count_of(first)
    if first is None or not spec.options.standardised:
        count = max(min(k, source.n_rows - 1), 1)
        first = fitted(
            spec._replace(options=replace(spec.options, **_STANDARD, n_components=count))
        )
    # A column's variance is shared among one less than its own rows, and not the table's. Where
    # rows lack the same columns, that lifts all the contrasts between them.
    n = max(totals_of(block).effective, 2)
    lift = np.mean(np.maximum(n * shares, 2) / (np.maximum(n * shares, 2) - 1)) * (n - 1) / n
    spectrum = first.known_eigenvalues / first.total / lift
    return _FirstLook(k, estimation._replace(test_spectrum=spectrum))


def _count_of(solved: Model) -> int:
    """What the options keep, or 0 if their rule finds nothing. The means then fill the gaps."""
    model = select(solved)
    return 0 if model.rule_count == 0 else model.k


def _counting(spec: Specification) -> Specification:
    options = replace(spec.options, n_components=spec.options.n_components or "auto")
    return spec._replace(options=options, keep_matrix=True)
