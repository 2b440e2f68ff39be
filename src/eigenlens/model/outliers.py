"""Rows that do not belong: Hotelling's T2 within the kept components, and Q outside them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.data.outputs import collect
from eigenlens.data.row_labels import row_index
from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, like, take_rows, to_host
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.tiles import row_squares
from eigenlens.model.imputer import Imputer
from eigenlens.model.limits import (
    Checks,
    Limits,
    control_limits,
    residual_gain,
    spans_only_its_rows,
)
from eigenlens.model.model import Model
from eigenlens.model.scoring import Projector, need_rows
from eigenlens.prepare.preparation import Preparation
from eigenlens.stats.limits import Distances


class Measured(NamedTuple):
    """A tile of m rows against the model. Its tables stay on the rows' device."""

    z: Array  # (m, p) standardised, with the gaps filled
    gaps: Array | None
    scores: Array  # (m, k)
    residuals: Array  # (m, p), zero at the gaps
    distances: Distances


@dataclass(frozen=True)
class DistanceMeter:
    """Measures T2 and Q from the residuals themselves.

    A row with gaps has less room to depart from the model. Its distances are raised to those of a
    complete row that is as unusual, so that one limit serves for all.
    """

    imputer: Imputer
    t2_per_cell: Floats  # (p,) what a row's T2 is expected to lose with each cell
    q_per_cell: Floats
    mean_q: float

    @classmethod
    def of(cls, model: Model) -> "DistanceMeter":
        # A variable that was constant has no deviation to go by, so it departs in its own units.
        means, varies = model.scaling.means, model.scaling.multipliers > 0
        own_units = 1 / np.maximum(1, np.abs(means) / 1000)
        multipliers = np.where(varies, model.scaling.multipliers, own_units)
        scaling = model.scaling._replace(multipliers=multipliers)
        # Each cell is one degree of freedom, which T2 and Q share as they do its precision.
        gain = residual_gain(model)
        outside = np.maximum(1 - np.sum(model.axes**2, axis=1), 0)
        noise = ratio(model.uniquenesses * gain, outside * (outside > 1e-9))
        inside = model.axes**2 @ (1 / model.eigenvalues)
        to_t2 = np.where(noise > 0, ratio(inside * noise, inside * noise + outside), varies)
        to_t2 *= 0 if spans_only_its_rows(model) else min(1, model.k / to_t2.sum())
        imputer = replace(Imputer.of(model), scaling=scaling)
        return cls(imputer, to_t2, noise * (1 - to_t2), model.discarded * gain)

    def measured(self, block: Block) -> Iterator[Measured]:
        axes, eigenvalues = self.imputer.axes, self.imputer.eigenvalues
        for _, z, gaps in self.imputer.standardised(block):
            scores = z @ like(z, axes)
            residuals = z - scores @ like(z, axes).T
            if gaps is not None:
                residuals[gaps] = 0
            t2 = to_host(row_squares(scores, like(z, 1 / eigenvalues))).astype(np.float64)
            q = np.where(np.isnan(t2), np.nan, to_host(row_squares(residuals, None)))
            if gaps is not None:
                missing = to_host(gaps)
                t2 = _completed(t2, len(eigenvalues), missing @ self.t2_per_cell)
                q = _completed(q, self.mean_q, missing @ self.q_per_cell)
            yield Measured(z, gaps, scores, residuals, Distances(t2, q))


def _completed(distances: Floats, mean: float, lost: Floats) -> Floats:
    """The root of a χ² variable has one spread whatever its degrees of freedom: shift it."""
    shift = np.sqrt(mean) - np.sqrt(np.maximum(mean - lost, 0))
    return np.where(shift > 0, (np.sqrt(distances) + shift) ** 2, distances)


def distances_from_scores(eigenvalues: Floats, scores: Floats, lengths: Floats) -> Distances:
    """By Pythagoras, from scores (m, k) on the axes and the rows' squared lengths."""
    squares = np.square(scores, dtype=np.float64)
    return Distances(squares @ (1 / eigenvalues), np.maximum(lengths - squares.sum(axis=1), 0))


@dataclass(frozen=True)
class OutlierScorer:
    """Checks rows against a model's limits.

    A flagged row's cause is the variable whose correction would lower T2 / limit + Q / limit the
    most, and `expected` is the value that would. Unlike the largest residual, that finds a single
    wrong cell even where the components have smeared it over its neighbours.
    """

    meter: DistanceMeter
    limits: Limits
    preparation: Preparation
    screen: Projector | None  # clears ordinary rows by Pythagoras, without their residuals

    @classmethod
    def of(cls, model: Model, level: float, fitted: bool) -> "OutlierScorer":
        need_rows(model, "outliers", pearson_only=True)
        meter, screen = DistanceMeter.of(model), None
        if model.discarded > model.total / 100:  # so that little cancels
            screen = Projector(meter.imputer, model.axes, gaps="skip")
        return cls(meter, control_limits(model, level, fitted), model.preparation, screen)

    def check(self, block: Block) -> Checks:
        if self.screen is None:
            return self._check_exactly(block)
        checks = self.check_scores(*self.screen.project(block))
        if (rows := np.flatnonzero(self.limits.flagged(checks) | np.isnan(checks.t2))).size:
            for whole, part in zip(checks, self._check_exactly(block.only(rows)), strict=True):
                whole[rows] = part
        return checks

    def check_scores(self, scores: Floats, lengths: Floats) -> Checks:
        """From scores (m, k) on the axes and the rows' squared lengths, which show no causes."""
        return self._checks(distances_from_scores(self.meter.imputer.eigenvalues, scores, lengths))

    def _checks(self, distances: Distances) -> Checks:
        t2, q = distances
        return Checks.without_causes(t2, q if self.limits.has_q else np.full(len(q), np.nan))

    def _check_exactly(self, block: Block) -> Checks:
        return Checks.joined([self._with_causes(tile) for tile in self.meter.measured(block)])

    def _with_causes(self, tile: Measured) -> Checks:
        checks = self._checks(tile.distances)
        if not (rows := np.flatnonzero(self.limits.flagged(checks))).size:
            return checks
        imputer = self.meter.imputer
        axes, scaling = imputer.axes, imputer.scaling
        z, residuals = (to_host(take_rows(each, rows)) for each in (tile.z, tile.residuals))
        # T2 and Q are each a parabola in any one cell, with these half slopes and curvatures.
        inverses = 1 / imputer.eigenvalues
        t2_slopes, t2_curvature = (z @ axes * inverses) @ axes.T, axes**2 @ inverses
        q_curvature = np.maximum(1 - np.sum(axes**2, axis=1), 0)
        inside, outside = 1 / self.limits.t2, 1 / self.limits.q if self.limits.has_q else 0
        slopes = t2_slopes * inside + residuals * outside
        corrections = ratio(slopes, t2_curvature * inside + q_curvature * outside)
        gains = corrections * slopes
        if tile.gaps is not None:
            gains[to_host(take_rows(tile.gaps, rows))] = -1
        cause = np.argmax(gains, axis=1)
        cell = (np.arange(len(rows)), cause)
        step = corrections[cell]
        t2 = checks.t2[rows] - step * (2 * t2_slopes[cell] - step * t2_curvature[cause])
        q = checks.q[rows] - step * (2 * residuals[cell] - step * q_curvature[cause])
        checks.sole[rows] = ~self.limits.flagged(Checks.without_causes(t2, q))
        scales, means = scaling.scales[cause], scaling.means[cause]
        checks.cause[rows] = cause
        restored = partial(self.preparation.restored, variables=cause)
        checks.observed[rows] = restored(z[cell] * scales + means)
        checks.expected[rows] = restored((z[cell] - step) * scales + means)
        return checks

    def columns(self, contributions: bool, block: Block) -> Iterator[Floats]:
        """A row kernel: the fields of `Checks`, and if asked each variable's part in T2 and Q."""
        if not contributions:
            yield np.column_stack(self.check(block))
            return
        axes, eigenvalues = self.meter.imputer.axes, self.meter.imputer.eigenvalues
        for tile in self.meter.measured(block):
            checks = self._with_causes(tile)
            in_t2 = to_host(tile.z) * (to_host(tile.scores) / eigenvalues @ axes.T)
            in_q = to_host(tile.residuals) ** 2
            parts = (_adding_up(in_t2, checks.t2), _adding_up(in_q, checks.q))
            yield np.column_stack([*checks, *parts])


def _adding_up(parts: Floats, totals: Floats) -> Floats:
    """The parts (m, p), scaled to totals that allow for gaps or are NaN."""
    return np.asarray(parts * ratio(1.0, parts.sum(axis=1))[:, None] * totals[:, None])


def outliers(model: Model, data: Any, level: float, fitted: bool, contributions: bool) -> Any:
    """The table of `PCAResult.outliers`: lazy for Dask, and otherwise in pandas."""
    scorer, table = OutlierScorer.of(model, level, fitted), model.open(data)
    parts = [f"{measure}[{name}]" for measure in ("t2", "q") for name in model.variables]
    names = [*Checks._fields, *parts] if contributions else list(Checks._fields)
    kernel = partial(scorer.columns, contributions)
    present = partial(_table, scorer.limits, model.variables, names)
    source = table.source
    if source.lazy:
        return source.lazy_frame(kernel, len(names), present)
    if source.n_rows == 0:
        return present(np.empty((0, len(names))), None)
    values, _, others = collect(table, kernel, len(names), np.float64, 4 * model.k)
    return present(values, row_index(others, model.schema.row_names, len(values)))


def _table(limits: Limits, variables: Any, names: list[str], values: Floats, index: Any) -> Any:
    columns = dict(zip(names, values.T, strict=True))
    checks = Checks(*(columns.pop(name) for name in Checks._fields))
    causes = np.fromiter([*variables, None], object)[checks.cause.astype(np.intp)]
    table = pd.DataFrame(
        {
            "t2": checks.t2,
            "q": checks.q,
            "t2_limit": limits.t2,
            "q_limit": limits.q,
            "flagged": limits.flagged(checks),
            "cause": pd.Series(causes, index, dtype=object),
            "observed": checks.observed,
            "expected": checks.expected,
            **columns,
        },
        index=index,
    )
    table.attrs["notes"] = [note.text() for note in limits.notes]
    table.attrs["expected_by_chance"] = limits.by_chance(int(np.sum(~np.isnan(checks.t2))))
    return table
