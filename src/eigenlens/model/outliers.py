"""Rows that do not belong: Hotelling's T2 within the kept components, and Q outside them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.data.outputs import collect, row_index
from eigenlens.data.source import Block, mapped
from eigenlens.data.storage import Floats, like, take_rows, to_host
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.tiles import row_squares
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model
from eigenlens.model.scoring import Projector, need_rows
from eigenlens.options import fraction

NO_Q = "Q is not defined: the kept components hold all the variance, so no row has a residual."
MEASURES = ("t2", "q", "cause", "observed", "expected")


def control_limits(model: Model, level: float, fitted: bool) -> tuple[float, float]:
    """The limits of T2 and Q, from the model alone."""
    from eigenlens.stats.limits import limits, modelled_rest

    assert model.n_effective is not None
    n, total = model.n_effective, model.total
    if not model.discarded:
        rest = np.empty(0)
    elif model.has_spectrum or model.tail is None:
        rest = model.spectrum[model.k :] / total
    else:
        rest = modelled_rest(*model.tail, model.max_rank - model.k)
    t2, q = limits(
        model.eigenvalues / total,
        rest,
        n,
        model.varying,
        level=level,
        fitted=fitted,
        scaled=model.options.scale is True,
        seed=model.options.seed,
    )
    divisors = (n - model.options.ddof) / (n - 1)
    return t2 * divisors, q * total * divisors


@dataclass(frozen=True)
class OutlierScorer:
    """A kernel of MEASURES for each row, and then each variable's part in T2 and in Q if asked.

    A flagged row's cause is the variable whose correction would lower T2 / limit + Q / limit the
    most, and `expected` is the value that would. Unlike the largest residual, that finds a single
    wrong cell even where the components have smeared it over its neighbours.
    """

    imputer: Imputer
    t2_limit: float
    q_limit: float  # NaN where Q is not defined
    contributions: bool
    screen: Projector | None  # clears ordinary rows by Pythagoras, without their residuals

    @classmethod
    def of(
        cls, model: Model, level: float, fitted: bool, contributions: bool = False
    ) -> "OutlierScorer":
        need_rows(model, "outliers", ordinal=False)
        fraction("level", level)
        # A variable that was constant has no deviation to go by, so it departs in its own units.
        means, _, multipliers = model.scaling
        multipliers = np.where(
            multipliers > 0, multipliers, 1 / np.maximum(1, np.abs(means) / 1000)
        )
        imputer = replace(
            Imputer.of(model), scaling=model.scaling._replace(multipliers=multipliers)
        )
        plain = not contributions and model.discarded > model.total / 100  # so little cancels
        screen = Projector(imputer, model.axes, gaps="skip") if plain else None
        return cls(imputer, *control_limits(model, level, fitted), contributions, screen)

    def flagged(self, measures: Floats) -> Any:
        return (measures[:, 0] > self.t2_limit) | (measures[:, 1] > self.q_limit)

    def __call__(self, block: Block) -> Iterator[Floats]:
        if self.screen is None:
            yield from self._exactly(block)
            return
        scores, squared_lengths = self.screen.project(block)
        squares = np.square(scores, dtype=np.float64)
        measures = np.full((len(block), len(MEASURES)), np.nan)
        measures[:, 0] = squares @ (1 / self.imputer.eigenvalues)
        measures[:, 1] = np.maximum(squared_lengths - squares.sum(axis=1), 0)
        if (rows := np.flatnonzero(self.flagged(measures) | np.isnan(measures[:, 0]))).size:
            measures[rows] = mapped(self._exactly, block.only(rows))
        yield measures

    def _exactly(self, block: Block) -> Iterator[Floats]:
        axes, eigenvalues = self.imputer.axes, self.imputer.eigenvalues
        for _, z, gaps in self.imputer.standardised(block):
            scores = z @ like(z, axes)
            residuals = z - scores @ like(z, axes).T
            if gaps is not None:
                residuals[gaps] = 0
            measures = np.full((z.shape[0], len(MEASURES)), np.nan)
            measures[:, 0] = to_host(row_squares(scores, like(z, 1 / eigenvalues)))
            if not np.isnan(self.q_limit):
                measures[:, 1] = to_host(row_squares(residuals, None)) + 0 * measures[:, 0]
            if (flagged := np.flatnonzero(self.flagged(measures))).size:
                parts = (z, residuals, np.zeros(z.shape, bool) if gaps is None else gaps)
                measures[flagged, 2:] = self._causes(
                    *(to_host(take_rows(part, flagged)) for part in parts)
                )
            if self.contributions:
                shares = to_host(z) * (to_host(scores) / eigenvalues @ axes.T)
                measures = np.hstack(
                    [measures, shares, to_host(residuals) ** 2 + 0 * measures[:, 1:2]]
                )
            yield measures

    def _causes(self, z: Floats, residuals: Floats, gaps: Any) -> Floats:
        scaling, axes, eigenvalues = (
            self.imputer.scaling,
            self.imputer.axes,
            self.imputer.eigenvalues,
        )
        inside, outside = 1 / (eigenvalues * self.t2_limit), np.nan_to_num(1 / self.q_limit)
        slopes = (z @ axes * inside) @ axes.T + residuals * outside
        curvature = axes**2 @ inside + np.maximum(1 - np.sum(axes**2, axis=1), 0) * outside
        corrections = ratio(slopes, curvature)
        cause = np.argmax(np.where(gaps, -1, corrections * slopes), axis=1)
        cell = (np.arange(len(z)), cause)
        values = np.stack([z[cell], z[cell] - corrections[cell]])
        return np.vstack([cause, values * scaling.scales[cause] + scaling.means[cause]]).T

    def table(self, variables: Any, measures: Floats, index: Any) -> Any:
        import pandas as pd

        causes = np.nan_to_num(measures[:, 2], nan=-1).astype(np.intp)
        names = np.fromiter([*variables, None], object)
        columns = {
            "t2": measures[:, 0],
            "q": measures[:, 1],
            "t2_limit": self.t2_limit,
            "q_limit": self.q_limit,
            "flagged": self.flagged(measures),
            "cause": pd.Series(names[causes], index, dtype=object),
            "observed": measures[:, 3],
            "expected": measures[:, 4],
        }
        if self.contributions:
            labels = [f"{measure}[{name}]" for measure in ("t2", "q") for name in variables]
            columns |= dict(zip(labels, measures[:, len(MEASURES) :].T, strict=True))
        table = pd.DataFrame(columns, index=index)
        table.attrs["notes"] = [NO_Q] if np.isnan(self.q_limit) else []
        return table


def outliers(model: Model, data: Any, scorer: OutlierScorer) -> Any:
    """The judge's table for any kind of rows: lazy for Dask, and otherwise in pandas."""
    table = model.open(data)
    width = len(MEASURES) + 2 * model.p * scorer.contributions
    present = partial(scorer.table, model.variables)
    source = table.source
    if hasattr(source, "lazy_frame"):
        return source.lazy_frame(scorer, width, present)
    if source.n_rows == 0:
        return present(np.empty((0, width)), None)
    measures, _, side = collect(table, scorer, width, np.float64, 4 * model.k)
    return present(measures, row_index(side, model.schema.row_names, len(measures)))
