"""How sure a fit is, by refitting it to rows drawn with replacement."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy

from eigenlens import lazy_pandas as pd
from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, materialised, take_rows
from eigenlens.data.table import Table
from eigenlens.data.threads import blas_held
from eigenlens.declarations import fraction, whole_number
from eigenlens.errors import InputError
from eigenlens.fit.estimate import Specification
from eigenlens.fit.estimators import estimate_covariance
from eigenlens.fit.refitting import fitted_table, other_rows
from eigenlens.fit.selection import solve
from eigenlens.linalg.complete_rows import without_gaps
from eigenlens.linalg.tiles import FEW_CELLS
from eigenlens.model.model import Model
from eigenlens.model.orientation import tucker_congruence
from eigenlens.model.registry import labelled
from eigenlens.model.result import PCAResult, model_of
from eigenlens.notes import Note, warn_of_changes
from eigenlens.stats.rotation import rotate

_MOST_CELLS = 1 << 28  # of all the draws' loadings, which are held to take their quantiles


class Bootstrap(NamedTuple):
    """Intervals for the loadings (p, k) and eigenvalues (k,), and each component's stability (k,).

    Stability is the median over the draws of Tucker's congruence with the fit's own loadings.
    Above 0.95 a component is the same from sample to sample; below 0.85 it is not.
    """

    loadings_low: pd.DataFrame
    loadings_high: pd.DataFrame
    eigenvalues_low: pd.Series
    eigenvalues_high: pd.Series
    stability: pd.Series
    draws: int  # that could be fitted
    level: float


def bootstrap(
    fit: PCAResult, data: Any, *, draws: int = 1000, level: float = 0.95, seed: int = 0
) -> Bootstrap:
    """Percentile intervals for a fit's loadings and eigenvalues, and its components' stability.

    `data` is the table (n, p) that was fitted. Each draw of its rows goes through the fit's own
    gaps, weights and rotation, and is matched to the fit by sign and order alone.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"])
    >>> sure = el.bootstrap(fit, "examples/decathlon.csv", draws=200)
    >>> bool(sure.eigenvalues_low["PC1"] < 3.75 < sure.eigenvalues_high["PC1"])
    True
    """
    model = model_of(fit)
    table = fitted_table(model, data, "bootstrap")
    fraction("level", level)
    draws, seed = whole_number("draws", draws, least=2), whole_number("seed", seed, least=0)
    if draws * model.axes.size > _MOST_CELLS:
        raise InputError(
            "too-many-draws",
            "{draws:,} draws of {loadings:,} loadings are too many to hold. Ask for at most "
            "{most:,} draws, or keep fewer components.",
            draws=draws,
            loadings=model.axes.size,
            most=_MOST_CELLS // model.axes.size,
        )
    block = _fitted_rows(model, table)
    with blas_held() if len(block) * model.p > FEW_CELLS else nullcontext():
        eigenvalues, axes = _refits(model, block, draws, seed)
        loadings = axes * np.sqrt(eigenvalues)[:, None, :]
        if model.rotation is not None:
            loadings = _rotated(loadings, model)
    loadings, congruence = _matched(model.preparation.unweighted(loadings), model.loadings)
    tails = [(1 - level) / 2, (1 + level) / 2]
    low, high = np.quantile(loadings, tails, axis=0)
    least, greatest = np.quantile(eigenvalues, tails, axis=0)
    return Bootstrap(
        labelled(low, model.variables, model.names).copy(),
        labelled(high, model.variables, model.names).copy(),
        labelled(least, model.axis_names).copy(),
        labelled(greatest, model.axis_names).copy(),
        stability=labelled(np.median(congruence, axis=0), model.names, name="stability").copy(),
        draws=len(loadings),
        level=level,
    )


def _fitted_rows(model: Model, table: Table) -> Block:
    source = table.load("bootstrap")
    rows = without_gaps(source) if model.options.missing == "drop" else source
    if rows.n_rows != model.n_rows:
        raise other_rows(rows.n_rows or 0, model.n_rows)
    block = rows.block
    values: Any = materialised(block.values)
    values = np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values
    return Block(values, block.variables, block.weights)


def _refits(model: Model, block: Block, draws: int, seed: int) -> tuple[Floats, Floats]:
    """The eigenvalues (draws, k) and axes (draws, p, k) of the draws that can be fitted."""
    missing = (
        "raise"
        if model.options.missing == "drop"
        else model.estimation.missing or model.options.missing
    )
    options = replace(model.options, n_components=model.k, missing=missing, rotate=None)
    spec = Specification(options, model.schema, keep_matrix=False, preparation=model.preparation)
    rng, n = np.random.default_rng(seed), len(block)
    eigenvalues, axes = np.zeros((draws, model.k)), np.zeros((draws, model.p, model.k))

    def refitted(rows: Block) -> Model:
        return solve(estimate_covariance(MemorySource(rows), spec), spec)

    if not (options.robust or missing == "impute"):  # whose means depend on the count as well
        shifts = (refitted(block).scaling.means - model.scaling.means) * model.scaling.multipliers
        if np.any(np.abs(shifts) > 1e-3 * model.deviations):
            raise InputError(
                "other-means", "The data's means are not the fit's. Pass the fitted rows, in order."
            )
    done = 0
    for _ in range(draws):
        rows = rng.integers(n, size=n)
        weights = None if block.weights is None else block.weights[rows]
        drawn = Block(take_rows(block.values, rows), block.variables, weights)
        with suppress(InputError):  # such as a pair of columns that no drawn row has
            refit = refitted(drawn)
            if refit.k == model.k:  # repeated rows may have a lower rank
                eigenvalues[done], axes[done], done = refit.eigenvalues, refit.axes, done + 1
    if done < draws / 2:
        raise InputError(
            "draws-failed",
            "Only {done:,} of {draws:,} draws could be fitted, as the rows are too few or have "
            "too many gaps. Keep fewer components, or exclude the emptiest columns.",
            done=done,
            draws=draws,
        )
    if done < draws:
        warn_of_changes([Note("draws-left-out", failed=draws - done, draws=draws)])
    return eigenvalues[:done], axes[:done]


def _rotated(draws: Floats, model: Model) -> Floats:
    """Each draw at its own optimum. It starts nearest to the fit's, so one start is enough."""
    left, _, right = np.linalg.svd(draws.swapaxes(1, 2) @ model.pattern)
    start, options = draws @ left @ right, model.options
    return start @ rotate(start, str(options.rotate), normalize=options.kaiser_normalize, starts=1)


def _matched(draws: Floats, target: Floats) -> tuple[Floats, Floats]:
    """The draws' components in the order and signs of the target's, and their congruences.

    Turning them toward the target as well would hide the very mixing that is to be measured.
    """
    congruence = tucker_congruence(target, draws)
    order = np.array(
        [
            scipy.optimize.linear_sum_assignment(each, maximize=True)[1]
            for each in np.abs(congruence)
        ]
    )
    chosen = np.take_along_axis(congruence, order[:, :, None], axis=2)[:, :, 0]
    matched = np.take_along_axis(draws, order[:, None, :], axis=2)
    return matched * np.copysign(1, chosen)[:, None, :], np.abs(chosen)
