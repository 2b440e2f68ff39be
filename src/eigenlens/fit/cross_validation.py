"""Q²: how well a fit that never saw a row predicts each of its cells from the others."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any
from zlib import crc32

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats, dense_copy, materialised, take_rows
from eigenlens.data.table import Table
from eigenlens.declarations import whole_number
from eigenlens.errors import InputError
from eigenlens.fit.estimate import Specification, estimate_by_matrix
from eigenlens.fit.estimators import estimate_covariance
from eigenlens.fit.refitting import fitted_table
from eigenlens.fit.selection import solve
from eigenlens.linalg.complete_rows import complete_rows, without_gaps
from eigenlens.linalg.measure import measure
from eigenlens.linalg.moments import Moments, merge, ratio
from eigenlens.linalg.plan import MAX_MATRIX, matrix_plan
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import dense_tiles
from eigenlens.model.cross_validation import CrossValidation
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult, model_of
from eigenlens.model.retention import resolve_auto
from eigenlens.stats.prediction import (
    Predictor,
    predictors,
    squared_errors,
    squared_errors_with_gaps,
)

FOLDS = 10
_FEWEST_ROWS = 5
_FIRST_COUNTS = 10  # tried at first; twice as many follow while the best is among the last
_MOST_STREAMED_VARIABLES = 3000  # each fold has a matrix of them
_ROWS_WITH_GAPS = 400  # of a fold. Each takes a system of its own, so more are sampled.
_MOST_UNASKED_CELLS = 4_000_000  # of a table that is fitted once for each fold, under "auto"
_NO_VARIANCE = 1e-12  # as a share of the total

PressOfFold = Callable[[range], Floats]
"""The held-out rows' PRESS for each of these counts of components, as far as there are so many."""


def cross_validate(fit: PCAResult, data: Any, *, folds: int = FOLDS, seed: int = 0) -> pd.Series:
    """Q² for each count of components from 0: the share of held-out variance that it predicts.

    `data` is the table (n, p) that was fitted. Its rows are dealt into folds, and each cell is
    predicted from the rest of its row by the fit of the other folds. Q² peaks at the count worth
    keeping, and is at most about 0 for noise. `.attrs` has its `standard_error` for each count,
    and the `n_components` that the rule "cv" keeps.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", exclude=["Rank", "Points"])
    >>> q2 = el.cross_validate(fit, "examples/decathlon.csv")
    >>> bool(q2[0] == 0 and 0.1 < q2[1] < 0.3)
    True
    """
    model = model_of(fit)
    table = fitted_table(model, data, "cross_validate")
    spec = Specification(model.options, model.schema, preparation=model.preparation)
    folds, seed = whole_number("folds", folds, least=2), whole_number("seed", seed, least=0)
    found = validate(table, spec, folds, seed, model.k)
    q2 = pd.Series(found.q2, name="Q2").rename_axis("components")
    q2.attrs = {"standard_error": found.standard_error.tolist(), "n_components": found.n_components}
    return q2


def with_cross_validation(table: Table, spec: Specification) -> Specification:
    """The specification with the Q² that its rule for the count needs, if it needs any."""
    options = spec.options
    if resolve_auto(options, None, cross_validated=True) != "cv":
        return spec
    folds = min(FOLDS, table.source.n_rows or FOLDS)
    if options.n_components == "cv":
        if table.one_shot:
            table.load("n_components", "cv")  # which refuses it
        return spec._replace(cross_validation=validate(table, spec, folds, options.seed))
    # "auto" goes by the share of variance wherever cross-validation does not apply, or is dear.
    if options.center and not table.one_shot:
        with suppress(InputError):
            found = validate(table, spec, folds, options.seed, most_cells=_MOST_UNASKED_CELLS)
            return spec._replace(cross_validation=found)
    return spec


def validate(
    table: Table,
    spec: Specification,
    folds: int,
    seed: int,
    least: int = 1,
    most_cells: float = np.inf,
) -> CrossValidation:
    """Q² up to at least `least` components, and on until it has passed its peak.

    A table of over `most_cells` is refused if each fold would need a fit of its own.
    """
    _check_predictable(spec)
    parts = _folds(table, spec, folds, seed, most_cells)
    counts = range(max(least, _FIRST_COUNTS) + 1)
    errors = [np.empty(0)] * len(parts)
    while True:
        errors = [np.append(known, fold(counts)) for known, fold in zip(errors, parts, strict=True)]
        press = np.array([each[: min(map(len, errors))] for each in errors])
        press = press[press[:, 0] > 0]
        total = press.sum(axis=0)
        q2 = 1 - total / total[0]
        if len(q2) < counts.stop or np.argmax(q2) <= counts[-1] - 3:
            spread = np.std(press / press[:, :1], axis=0, ddof=min(len(press) - 1, 1))
            return CrossValidation(q2, spread / np.sqrt(len(press)))
        counts = range(counts.stop, 2 * counts[-1] + 1)


def _check_predictable(spec: Specification) -> None:
    options = spec.options
    for clash, name, value, why in (
        (options.robust, "robust", True, "held-out outliers would rule the errors"),
        (
            options.correlation != "pearson",
            "correlation",
            options.correlation,
            "it predicts values",
        ),
        (spec.preparation.categories, "mixed", True, "a column's levels give each other away"),
    ):
        if clash:
            raise InputError(
                "options-clash",
                "Cross-validation, as by `n_components=cv`, does not combine with "
                "`{option}={value}`: {why}. Choose the count by another rule.",
                option=name,
                value=value,
                why=why,
            )


def _folds(
    table: Table, spec: Specification, folds: int, seed: int, most_cells: float
) -> list[PressOfFold]:
    """From the folds' moments, in one pass, unless the table is wide or has gaps."""
    source, p = table.source, table.source.n_columns
    if source.in_memory:
        by_moments = p <= min(MAX_MATRIX, (source.n_rows or 0) / 2)
    else:
        by_moments = p <= _MOST_STREAMED_VARIABLES
    if by_moments:
        if spec.options.missing == "drop" or source.lazy:
            source = without_gaps(source)
        moments = _moments_by_fold(source, folds, seed)
        _check_rows(sum(each.totals.counted for each in moments), folds)
        if not any(each.pairwise for each in moments):
            return [partial(_from_moments, moments, j, spec) for j in range(len(moments))]
    if (table.source.n_rows or np.inf) * p > most_cells:
        raise InputError("too-large-to-refit", "The table is too large to fit once for each fold.")
    block = table.load("n_components", "cv").block
    block = Block(materialised(block.values), block.variables, block.weights, None, block.locate)
    usable = np.ones(len(block), bool) if block.weights is None else block.weights > 0
    complete = np.isin(np.arange(len(block)), complete_rows(block))
    rows = np.flatnonzero(usable & complete if spec.options.missing == "drop" else usable)
    _check_rows(len(rows), folds)
    dealt = _deal(len(rows), folds, seed)
    return [
        partial(_by_refitting, block, complete, rows[dealt != j], rows[dealt == j], spec)
        for j in range(folds)
    ]


def _check_rows(rows: int, folds: int) -> None:
    if rows < max(folds, _FEWEST_ROWS):
        raise InputError(
            "too-few-rows-for-folds",
            "Cross-validation needs a row for each of its {folds:,} folds, and at least {fewest}, "
            "but there {rows:is/are} {rows:count row}. Ask for fewer folds, or use another rule.",
            folds=folds,
            fewest=_FEWEST_ROWS,
            rows=rows,
        )


def _deal(rows: int, folds: int, *seeds: int) -> np.ndarray:
    """Each row's fold, at random and in equal numbers."""
    rng = np.random.default_rng(seeds)
    return (rng.permutation(rows) + rng.integers(folds)) % folds


@dataclass(frozen=True)
class _ByFold:
    """A kernel of each fold's moments."""

    folds: int
    seed: int

    def __call__(self, block: Block) -> dict[int, Moments]:
        # A block does not know its place in the table, so its first row varies the deal.
        first = crc32(dense_copy(block.between(0, 1).values).tobytes())
        dealt = _deal(len(block), self.folds, self.seed, first)
        rows = {j: np.flatnonzero(dealt == j) for j in range(self.folds)}
        parts = {j: block.only(own) for j, own in rows.items() if len(own)}
        return {j: measure(part, np.float64, True, True) for j, part in parts.items()}

    @staticmethod
    def merged(a: dict[int, Moments], b: dict[int, Moments]) -> dict[int, Moments]:
        return a | {j: merge(a[j], moments) if j in a else moments for j, moments in b.items()}


def _moments_by_fold(source: Source, folds: int, seed: int) -> list[Moments]:
    by_fold = source.fold(_ByFold(folds, seed), _ByFold.merged, folds * source.n_columns)
    return [by_fold[j] for j in sorted(by_fold) if by_fold[j].totals.counted]


def _training(spec: Specification, counts: range, rule: int | str = 1) -> Specification:
    options = replace(spec.options, n_components=rule, rotate=None, solver="auto")
    return spec._replace(options=options, min_components=counts[-1])


def _from_moments(
    moments: list[Moments], held_out: int, spec: Specification, counts: range
) -> Floats:
    spec = _training(spec, counts)
    plan = matrix_plan(len(spec.variables), "auto", "a fold was held out")
    # The matrix is written over the moments, and a single fold's would be needed again.
    training = deepcopy(reduce(merge, moments[:held_out] + moments[held_out + 1 :]))
    model = solve(estimate_by_matrix(training, np.float64, spec, plan), spec)
    z = _factor(moments[held_out], model.scaling)
    return np.array([squared_errors(z, each) for each in _predictors(model, counts)])


def _factor(moments: Moments, scaling: Scaling) -> Floats:
    """A matrix with the same products as these rows have, once standardised by `scaling`."""
    unit = 1.0 if moments.unit is None else moments.unit
    correlations, lengths = moments.correlations()
    values, vectors = np.linalg.eigh(correlations)
    about_mean = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * lengths * unit
    mean = np.sqrt(moments.weight) * (moments.own_mean - scaling.means)
    return np.vstack([about_mean, mean]) * scaling.multipliers


def _by_refitting(
    block: Block, complete: Any, training: Any, held_out: Any, spec: Specification, counts: range
) -> Floats:
    # Imputation needs a count of its own, and the broken stick is sparing and always applies.
    spec = _training(spec, counts, 1 if complete[training].all() else "broken-stick")
    rows = replace(block.only(training), values=take_rows(block.values, training))
    model = solve(estimate_covariance(MemorySource(rows), spec), spec)
    each_count = _predictors(model, counts)

    def press(rows: Any, errors: Callable[[Floats, Predictor], float]) -> Floats:
        total, part = np.zeros(len(each_count)), block.only(rows)
        for span, tile in dense_tiles(part.values, model.scaling.means) if len(rows) else ():
            z = dense_copy(tile) * model.scaling.multipliers
            z = z if part.weights is None else z * np.sqrt(part.weights[span, None])
            total += [errors(z, predictor) for predictor in each_count]
        return total

    whole, gappy = held_out[complete[held_out]], held_out[~complete[held_out]]
    sample = gappy[:: len(gappy) // _ROWS_WITH_GAPS + 1]
    share = ratio(len(gappy), len(sample))
    return press(whole, squared_errors) + share * press(sample, squared_errors_with_gaps)


def _predictors(model: Model, counts: range) -> list[Predictor]:
    """With these counts of components, so long as they leave directions to call noise."""
    rank = int(np.count_nonzero(model.known_eigenvalues > _NO_VARIANCE * model.total))
    dependent = model.has_spectrum and rank < model.max_rank
    rank = rank if dependent else model.max_rank
    # Where columns depend on each other exactly, as shares do, nearly all the components together
    # would recover their sum, and give each cell away whatever the structure.
    k = min(counts[-1], model.k, min(rank, model.varying // 2) if dependent else rank - 1)
    values, axes, n = model.eigenvalues[:k], model.axes[:, :k], model.n_effective or 0
    return list(predictors(values, axes, model.scaling.variances, n, counts.start))
