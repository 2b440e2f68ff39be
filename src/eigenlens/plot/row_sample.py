"""The rows that figures draw: those that a fit holds, or any table's, gathered in one pass.

Of a long table it keeps a random sample and every row that stands out, so memory stays small and
Dask's rows stay on its workers.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any
from zlib import crc32

import numpy as np

from eigenlens.data.frames import Frame
from eigenlens.data.source import Block, mapped
from eigenlens.data.storage import (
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
from eigenlens.model.model import Model
from eigenlens.model.outliers import MEASURES, OutlierScorer
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows, projector_of
from eigenlens.model.scoring import Projector, need_rows

SAMPLE = 50_000
_EXTREMES = 100  # rows kept beside the sample: of each component, and of the flagged


@dataclass(frozen=True)
class RowSample:
    """m of a table's rows. Those that could not be scored are neither held nor counted in `n`."""

    length: int  # of the table
    n: int
    positions: Any  # (m,) in the table
    lots: Floats  # (m,) random numbers, the smallest of which pick a fair sample
    scores: Floats  # (m, c) on the first components
    side: Frame | None  # the columns that are not fitted
    values: Floats  # (m, v) of `variables`
    variables: Sequence[Hashable]
    row_names: Hashable
    fitted: bool
    scorer: OutlierScorer | None = None
    level: float | None = None  # of its limits
    measures: Any = None  # (m, 5): the judge's MEASURES
    flagged: int = 0  # among all n
    gaps: Any = 0  # (p,) in each variable of the whole table, where they were counted

    def sample(self, count: int) -> Any:
        """A fair sample of at most this many rows, in order."""
        if len(self.lots) < self.n:
            count = min(count, SAMPLE)
        return np.arange(self.n) if count >= self.n else np.sort(largest(-self.lots, count))

    @cached_property
    def fair(self) -> Any:
        """(m,) Which rows are here by chance, and not because they stand out."""
        return np.bincount(self.sample(self.n), minlength=len(self.lots)).astype(bool)

    @cached_property
    def ratios(self) -> Floats:
        """(m, 2) T2 and Q, each over its limit."""
        assert self.scorer is not None
        return np.asarray(self.measures[:, :2] / [self.scorer.t2_limit, self.scorer.q_limit])

    @cached_property
    def severity(self) -> Floats:
        return np.asarray(np.fmax(*self.ratios.T))

    def worst(self, count: int) -> Any:
        """At most this many flagged rows, the worst first."""
        rows = largest(self.severity, count)
        return rows[self.severity[rows] > 1]

    @property
    def named(self) -> bool:
        return self._indexed or (self.side is not None and self.row_names in self.side.names())

    @property
    def _indexed(self) -> bool:
        index = None if self.side is None else self.side.index()
        return index is not None and (index.name is not None or index.dtype.kind not in "iu")

    def names(self, rows: Any) -> list[Any]:
        """Of some rows, as the fit's tables give them."""
        side = None if self.side is None else self.side.rows(rows)
        if side is not None and self.named and not self._indexed:
            return side.cells(side.names().index(self.row_names))
        if side is None or side.index() is None:
            return list(self.positions[rows].tolist())
        index = side.index()
        return list(index.astype(str) if index.dtype.kind == "M" else index)

    def only(self, rows: Any) -> "RowSample":
        return replace(
            self,
            positions=self.positions[rows],
            lots=self.lots[rows],
            scores=self.scores[rows],
            side=None if self.side is None else self.side.rows(rows),
            values=self.values[rows],
            measures=None if self.measures is None else self.measures[rows],
        )


def largest(values: Floats, count: int) -> Any:
    """The places of the largest values, the largest first."""
    some = (
        np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))
    )
    return some[np.argsort(-values[some], kind="stable")]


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
) -> RowSample:
    """The rows of `data`, or the fit's own, with their first scores and some variables' values.

    With a `level` they are judged too. `fitted=None` takes them for the rows that were fitted if
    they are as many and their scores agree with the fit.
    """
    model = fit.model
    if data is None:
        return _stored(fit, level, fitted is not False)
    need_rows(model, "scores")
    source = model.open(data).source

    def one_pass(fitted: bool) -> RowSample:
        scorer = None if level is None else OutlierScorer.of(model, level, fitted)
        drawn = mapped_fit(fit).model
        kernel = partial(_of_block, drawn, components, list(variables), scorer, fitted)
        cloud = None if source.n_rows == 0 else _joined(source.fold(kernel, _merged, 6 * model.k))
        if cloud is None or cloud.n == 0:
            raise InputError("The data has no rows to draw. Give some with values in them.")
        return replace(cloud, level=level)

    if fitted is not None:
        return one_pass(fitted)
    if source.rereadable and _are_fitted(cloud := one_pass(True), fit):
        return cloud
    return one_pass(False)


def _are_fitted(cloud: RowSample, fit: PCAResult) -> bool:
    rows = mapped_fit(fit).rows
    if not isinstance(rows, Rows):
        # The scores of the fitted rows average zero, unless rows or cells counted unequally.
        model, scores = fit.model, cloud.scores[:, 0]
        even = model.n_effective == len(scores) and not model.options.robust
        even &= model.options.center and model.estimation.missing in (None, "drop")
        shifted = even and abs(scores.mean()) > 1e-4 * np.sqrt(model.variances[0])
        return fit.n_rows in (cloud.n, cloud.length) and not shifted
    own = _stored(fit, None, True)
    if cloud.n != own.n:
        return False
    # Each score should be one of the fit's, in whatever order the rows have come.
    known, given = np.sort(own.scores[:, 0]), cloud.scores[:, 0]
    slack = 1e-4 * np.sqrt(fit.model.variances[0])
    above = known[np.minimum(np.searchsorted(known, given - slack), len(known) - 1)]
    return bool(np.all(np.abs(above - given) <= slack))


def _stored(fit: PCAResult, level: float | None, fitted: bool) -> RowSample:
    model, rows, drawn = fit.model, fit.scored_rows, mapped_fit(fit).scored_rows
    if not (isinstance(rows, Rows) and isinstance(drawn, Rows)):
        raise UnavailableError("The fitted rows are on Dask's workers. Pass the table as data.")
    length, m = rows.table_length, len(drawn.scores)
    cloud = RowSample(
        length,
        m,
        np.arange(length)[rows.positions],
        np.random.default_rng(0).random(m),
        drawn.scores,
        drawn.block.others,
        np.empty((m, 0)),
        (),
        model.schema.row_names,
        fitted,
    )
    if level is None:
        return _scored_only(cloud)
    scorer, projection = OutlierScorer.of(model, level, fitted), rows.projection
    squares = np.square(projection.scores, dtype=np.float64)
    measures = np.full((m, len(MEASURES)), np.nan)
    measures[:, 0] = squares @ (1 / model.eigenvalues)
    if not np.isnan(scorer.q_limit):
        measures[:, 1] = np.maximum(projection.squared_lengths - squares.sum(axis=1), 0)
    return _scored_only(replace(cloud, scorer=scorer, level=level, measures=measures))


def _scored_only(cloud: RowSample) -> RowSample:
    """Count the rows of a cloud that holds them all, leaving out those without scores."""
    scored = ~np.isnan(cloud.scores[:, 0])
    cloud = cloud if scored.all() else cloud.only(np.flatnonzero(scored))
    flagged = 0 if cloud.scorer is None else int(cloud.scorer.flagged(cloud.measures).sum())
    return replace(cloud, n=len(cloud.scores), flagged=flagged)


def _of_block(
    model: Model,
    components: int,
    variables: list[int],
    scorer: OutlierScorer | None,
    fitted: bool,
    block: Block,
) -> list[RowSample]:
    treatment = projector_of(model).gaps if fitted else "fill"
    projector = Projector(
        Imputer.of(model), model.reported(model.axes)[:, :components], gaps=treatment
    )
    scores, m = np.asarray(to_host(mapped(projector, block)), np.float64), len(block)
    whole = RowSample(
        m,
        m,
        np.arange(m),
        np.random.default_rng(crc32(scores[:1000].tobytes())).random(m),
        scores,
        block.others,
        np.empty((m, 0)),
        [model.variables[j] for j in variables],
        model.schema.row_names,
        fitted,
        scorer,
        measures=None if scorer is None else mapped(scorer.__call__, block),
    )
    cloud = _thinned(_scored_only(whole))
    if not variables:
        return [cloud]
    values = dense_copy(take_rows(select_columns(block.values, variables), cloud.positions))
    complete = fitted and model.estimation.missing is None
    return [replace(cloud, values=values, gaps=0 if complete else _gaps(block.values))]


def _gaps(values: Any) -> Any:
    """(p,) The count in each column."""
    if is_sparse(values):
        cells = values.tocoo()
        return np.bincount(cells.col[np.isnan(cells.data)], minlength=values.shape[1])
    return sum(np.isnan(to_host(tile)).sum(axis=0) for _, tile in dense_tiles(values, None))


def _thinned(cloud: RowSample) -> RowSample:
    if len(cloud.lots) <= SAMPLE:
        return cloud
    wanted = [largest(np.abs(column), _EXTREMES) for column in cloud.scores.T]
    if cloud.scorer is not None:
        # One flagged row for each small patch of the T2-Q plane keeps its picture whole.
        flagged = np.flatnonzero(cloud.severity > 1)
        patches = (100 * np.arcsinh(np.arcsinh(np.nan_to_num(cloud.ratios[flagged])))).astype(int)
        distinct = np.unique(patches @ (1, 1000), return_index=True)[1]
        wanted += [flagged[distinct], cloud.worst(_EXTREMES)]
    return cloud.only(np.unique(np.concatenate([cloud.sample(SAMPLE), *wanted])))


def _merged(first: list[RowSample], second: list[RowSample]) -> list[RowSample]:
    """Consecutive clouds pile up before they are joined, so that a row is seldom copied."""
    both = first + second
    return both if sum(len(cloud.lots) for cloud in both) < 4 * SAMPLE else [_joined(both)]


def _joined(clouds: list[RowSample]) -> RowSample:
    first = clouds[0]
    starts = np.cumsum([0, *(cloud.length for cloud in clouds)])
    sides = [cloud.side for cloud in clouds if cloud.side is not None]
    stacked: dict[str, Any] = {
        name: np.concatenate([getattr(cloud, name) for cloud in clouds])
        for name in ("lots", "scores", "values", *["measures"] * (first.scorer is not None))
    }
    joined = replace(
        first,
        length=int(starts[-1]),
        n=sum(cloud.n for cloud in clouds),
        flagged=sum(cloud.flagged for cloud in clouds),
        gaps=sum(cloud.gaps for cloud in clouds),
        positions=np.concatenate([c.positions + at for c, at in zip(clouds, starts, strict=False)]),
        side=sides[0].followed_by(sides[1:]) if len(sides) == len(clouds) else None,
        **stacked,
    )
    return _thinned(joined)
