"""The rows that figures draw: those that a fit holds, or any table's, gathered in one pass.

Of a long table it keeps a random sample and every row that stands out, so memory stays small and
Dask's rows stay on its workers.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from eigenlens.data.frames import Frame
from eigenlens.data.row_labels import aligned, row_names
from eigenlens.data.schema import Role, Schema
from eigenlens.data.source import Block, mapped
from eigenlens.data.storage import (
    Array,
    Floats,
    dense_copy,
    is_sparse,
    select_columns,
    take_rows,
    to_host,
)
from eigenlens.errors import InputError, UnavailableError
from eigenlens.linalg.tiles import dense_tiles
from eigenlens.model.imputer import Imputer
from eigenlens.model.limits import Checks, Limits
from eigenlens.model.model import Model
from eigenlens.model.outliers import OutlierScorer
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import NoRows, Rows, projector_of
from eigenlens.model.scoring import Projector, need_rows
from eigenlens.model.shifts import Trace
from eigenlens.plot.indices import Indices, Mask, largest

SAMPLE = 50_000
_EXTREMES, _WORST = 100, 2000  # rows kept beside the sample: of each component, and of the flagged


@dataclass(frozen=True)
class RowSample:
    """m of a table's rows. Those that could not be scored are neither held nor counted in `n`."""

    length: int  # of the table
    n: int
    positions: Indices  # (m,) in the table
    random_keys: Floats  # (m,) the rows with the smallest are a uniform sample, also once merged
    scores: Floats  # (m, c) on the first components
    others: Frame | None  # the columns that are neither fitted nor excluded
    values: Floats  # (m, v) of `variables`
    variables: Sequence[Hashable]
    row_names: Hashable
    fitted: bool
    limits: Limits | None = None
    checks: Checks | None = None  # against those limits
    flagged: int = 0  # among all n
    trace: Trace | None = None  # of all n, in their order, to find a lasting shift
    gaps: Any = 0  # (p,) the missing values of each variable, where they were counted

    def random_rows(self, count: int) -> Indices:
        """A uniform sample of at most this many rows, in order."""
        if len(self.random_keys) < self.n:
            count = min(count, SAMPLE)
        return np.arange(self.n) if count >= self.n else np.sort(largest(-self.random_keys, count))

    @cached_property
    def is_random(self) -> Mask:
        """(m,) Which rows are here by chance, and not because they stand out."""
        return np.bincount(self.random_rows(self.n), minlength=len(self.scores)).astype(bool)

    @cached_property
    def excess(self) -> Floats:
        """(m,) The larger of T2 and Q, as a multiple of its limit."""
        assert self.limits is not None and self.checks is not None
        return self.limits.excess(self.checks)

    def worst(self, count: int) -> Indices:
        """At most this many flagged rows, the worst first."""
        flagged = np.flatnonzero(self.excess > 1)
        return flagged[largest(self.excess[flagged], count)]

    @cached_property
    def named(self) -> bool:
        """Whether the rows have names, and not only numbers."""
        if self.others is None:
            return False
        return self.others.index_names_rows() or self.row_names in self.others.names()

    def names(self, rows: Indices) -> list[str]:
        """Of some rows: their names, or else the numbers that the fit's tables give them."""
        others = None if self.others is None else self.others.rows(rows)
        if self.named and (names := row_names(others, self.row_names)) is not None:
            return names
        index = None if others is None else others.index()
        return list(map(str, (self.positions[rows] if index is None else index).tolist()))

    def all_names(self) -> list[str]:
        return self.names(np.arange(len(self.scores)))

    def aligned(self, vector: Any, option: str) -> pd.Series:
        """A value for each row of the table, as one for each row here. None may be sampled out."""
        if isinstance(vector, pd.Series):
            unlabelled = not self.named and (self.others is None or self.others.index() is None)
            if not unlabelled:
                vector = aligned(vector, option, self.others, self.row_names, self.n)
            elif vector.index.is_unique and pd.Index(self.positions).isin(vector.index).all():
                vector = vector.loc[self.positions]
        if np.ndim(vector) != 1 or len(vector) not in (self.length, self.n):
            raise InputError(
                "not-one-for-each-row",
                "`{option}` has the shape {shape}, for {rows:count row}. "
                "Give a column's name, or one value for each row.",
                option=option,
                shape=np.shape(vector),
                rows=self.length,
            )
        series = vector.to_pandas() if hasattr(vector, "to_pandas") else pd.Series(vector)
        return series if len(series) == self.n else series.iloc[self.positions]

    def only(self, rows: Indices) -> "RowSample":
        return replace(
            self,
            positions=self.positions[rows],
            random_keys=self.random_keys[rows],
            scores=self.scores[rows],
            others=None if self.others is None else self.others.rows(rows),
            values=self.values[rows],
            checks=None if self.checks is None else self.checks.only(rows),
        )


def mapped_fit(fit: PCAResult) -> PCAResult:
    """The fit whose components maps draw, which has a second axis if that is to be had."""
    return fit if fit.plane is None else fit.plane


def gather(
    fit: PCAResult,
    data: Any = None,
    *,
    components: int = 2,
    variables: Sequence[int] = (),
    level: float | None = None,
    fitted: bool | None = False,
    every_row: bool = False,
    traced: bool | None = False,
) -> RowSample:
    """The rows of `data`, or the fit's own, with their first scores and some variables' values.

    With a `level` they are checked against its limits too. `fitted=None` takes them for the rows
    that were fitted if they are as many and their scores agree with the fit. `traced` keeps what
    a lasting shift is found from, and None does so for new rows.
    """
    model = fit.model
    if data is None:
        return _stored(fit, level, fitted is not False)
    need_rows(model, "scores")
    source = model.open(data, described=True).source

    def one_pass(fitted: bool) -> RowSample:
        scorer = None if level is None else OutlierScorer.of(model, level, fitted)
        drawn, tracing = mapped_fit(fit).model, not fitted if traced is None else traced
        sampler = _Sampler(drawn, components, list(variables), scorer, fitted, every_row, tracing)
        if source.n_rows != 0:
            sample = sampler.joined(source.fold(sampler.of_block, sampler.merged, 6 * model.k))
            if sample.n:
                return sample
        raise InputError("no-rows", "The data has no rows to draw. Give some with values in them.")

    if fitted is not None:
        return one_pass(fitted)
    # Rows that are not as many as those fitted need no trial.
    may_be_fitted = source.rereadable and (source.n_rows or np.inf) >= (fit.n_rows or 0)
    if may_be_fitted and _are_fitted(sample := one_pass(True), fit):
        return sample
    return one_pass(False)


def _are_fitted(sample: RowSample, fit: PCAResult) -> bool:
    rows = mapped_fit(fit).rows
    if not isinstance(rows, Rows):
        # The scores of the fitted rows average zero, unless rows or cells counted unequally.
        model, scores = fit.model, sample.scores[:, 0]
        even = model.n_effective == len(scores) and not model.options.robust
        even &= model.options.center and not model.estimation.fitted_gaps
        shifted = even and abs(scores.mean()) > 1e-4 * np.sqrt(model.variances[0])
        return fit.n_rows in (sample.n, sample.length) and not shifted
    known, given = rows.scores[:, 0], sample.scores[:, 0]
    known = known[~np.isnan(known)]
    if sample.n != len(known):
        return False
    # Each score should be one of the fit's, in whatever order the rows have come.
    known, slack = np.sort(known), 1e-4 * np.sqrt(fit.model.variances[0])
    above = known[np.minimum(np.searchsorted(known, given - slack), len(known) - 1)]
    return bool(np.all(np.abs(above - given) <= slack))


def _stored(fit: PCAResult, level: float | None, fitted: bool) -> RowSample:
    model, rows, drawn = fit.model, fit.rows, mapped_fit(fit).rows
    if not (isinstance(rows, Rows) and isinstance(drawn, Rows)):
        raise UnavailableError(
            "no-rows",
            NoRows.MATRIX.value
            if model.from_matrix
            else "This fit holds no rows to draw. Pass the table as data.",
        )
    length, m = rows.table_length, len(drawn.scores)
    sample = RowSample(
        length,
        m,
        np.arange(length)[rows.positions],
        np.random.default_rng(0).random(m),
        drawn.scores,
        _without_excluded(drawn.block.others, model.schema),
        np.empty((m, 0)),
        (),
        model.schema.row_names,
        fitted,
    )
    if level is not None:
        scorer = OutlierScorer.of(model, level, fitted)
        sample = replace(sample, limits=scorer.limits, checks=scorer.check_scores(*rows.projection))
    return _scored_only(sample)


def _without_excluded(others: Frame | None, schema: Schema) -> Frame | None:
    excluded = set(schema.having(Role.EXCLUDED))
    if others is None or not excluded:
        return others
    return others.columns([j for j, name in enumerate(others.names()) if name not in excluded])


def _scored_only(sample: RowSample) -> RowSample:
    """Count the rows of a sample that holds them all, leaving out those without scores."""
    scored = ~np.isnan(sample.scores[:, 0])
    sample = sample if scored.all() else sample.only(np.flatnonzero(scored))
    flagged = 0 if sample.limits is None else np.count_nonzero(sample.excess > 1)
    return replace(sample, n=len(sample.scores), flagged=int(flagged))


@dataclass(frozen=True)
class _Sampler:
    """The kernel and the merge of the pass. Both give lists of consecutive samples."""

    model: Model
    components: int
    variables: list[int]
    scorer: OutlierScorer | None
    fitted: bool
    every_row: bool
    traced: bool

    def of_block(self, block: Block) -> list[RowSample]:
        model, scorer, m = self.model, self.scorer, len(block)
        weights = model.reported(model.axes)[:, : self.components]
        gaps = projector_of(model).gaps if self.fitted else "fill"
        projector = Projector(Imputer.of(model), weights, gaps=gaps)
        scores = np.asarray(to_host(mapped(projector, block)), np.float64)
        whole = RowSample(
            m,
            m,
            np.arange(m),
            np.random.default_rng(crc32(scores[:1000].tobytes())).random(m),
            scores,
            _without_excluded(block.others, model.schema),
            np.empty((m, 0)),
            [model.variables[j] for j in self.variables],
            model.schema.row_names,
            self.fitted,
            None if scorer is None else scorer.limits,
            None if scorer is None else scorer.check(block),
        )
        if self.traced and scorer is not None and whole.checks is not None:
            trace = Trace.of(scorer, block, whole.checks, model.schema.row_names)
            whole = replace(whole, trace=trace)
        sample = self._thinned(_scored_only(whole))
        if not self.variables:
            return [sample]
        values = take_rows(select_columns(block.values, self.variables), sample.positions)
        complete = self.fitted and model.estimation.missing is None
        missing = 0 if complete else _missing_values(block.values)
        return [replace(sample, values=dense_copy(values), gaps=missing)]

    def merged(self, first: list[RowSample], second: list[RowSample]) -> list[RowSample]:
        """Samples pile up before they are joined, so that a row is seldom copied."""
        both = first + second
        if self.every_row or sum(len(sample.scores) for sample in both) < 4 * SAMPLE:
            return both
        return [self.joined(both)]

    def joined(self, samples: list[RowSample]) -> RowSample:
        starts = np.cumsum([0, *(sample.length for sample in samples)])
        others = [sample.others for sample in samples if sample.others is not None]
        checks = [sample.checks for sample in samples if sample.checks is not None]
        traces = [sample.trace for sample in samples if sample.trace is not None]
        positions = [each.positions + at for each, at in zip(samples, starts[:-1], strict=True)]
        joined = replace(
            samples[0],
            length=int(starts[-1]),
            n=sum(sample.n for sample in samples),
            flagged=sum(sample.flagged for sample in samples),
            gaps=sum(sample.gaps for sample in samples),
            positions=np.concatenate(positions),
            random_keys=np.concatenate([sample.random_keys for sample in samples]),
            scores=np.concatenate([sample.scores for sample in samples]),
            values=np.concatenate([sample.values for sample in samples]),
            others=others[0].followed_by(others[1:]) if len(others) == len(samples) else None,
            checks=Checks.joined(checks) if checks else None,
            trace=reduce(Trace.followed_by, traces) if traces else None,
        )
        return self._thinned(joined)

    def _thinned(self, sample: RowSample) -> RowSample:
        if self.every_row or len(sample.scores) <= SAMPLE:
            return sample
        wanted = [largest(np.abs(column), _EXTREMES) for column in sample.scores.T]
        if (limits := sample.limits) is not None and (checks := sample.checks) is not None:
            # One flagged row for each small patch of the T2-Q plane keeps its picture whole.
            flagged = np.flatnonzero(sample.excess > 1)
            ratios = np.c_[checks.t2[flagged] / limits.t2, checks.q[flagged] / limits.q]
            patches = (100 * np.arcsinh(np.arcsinh(np.nan_to_num(ratios)))).astype(int)
            distinct = np.unique(patches @ (1, 1000), return_index=True)[1]
            wanted += [flagged[distinct], sample.worst(_WORST)]
        return sample.only(np.unique(np.concatenate([sample.random_rows(SAMPLE), *wanted])))


def _missing_values(values: Array) -> Any:
    """(p,) The count in each column."""
    if is_sparse(values):
        cells = values.tocoo()
        return np.bincount(cells.col[np.isnan(cells.data)], minlength=values.shape[1])
    return sum(np.isnan(to_host(tile)).sum(axis=0) for _, tile in dense_tiles(values, None))
