"""Checking any number of rows against a model in one pass: the worst, and any lasting shift."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.row_labels import row_names
from eigenlens.data.schema import Reason
from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, is_sparse, materialised, to_host
from eigenlens.data.table import Table
from eigenlens.declarations import whole_number
from eigenlens.errors import InputError
from eigenlens.model.limits import STRONG_AUTOCORRELATION, Checks, Limits
from eigenlens.model.model import Model
from eigenlens.model.outliers import OutlierScorer
from eigenlens.model.result import PCAResult, model_of
from eigenlens.model.shifts import Shift, Trace
from eigenlens.names import suggestion
from eigenlens.notes import Note, warn_of_changes

MOST_LISTED = 200


class Flag(NamedTuple):
    """A row that does not belong."""

    row: int  # counting from 0 over the whole table
    place: str
    name: str | None
    t2: float
    q: float
    over: float  # the larger of the two, as a multiple of its limit
    cause: Hashable
    observed: float
    expected: float
    sole: bool  # correcting the cause would bring the row within both limits


class Monitoring(NamedTuple):
    """What `monitor` found."""

    n_rows: int
    n_empty: int  # rows of no values, which cannot be flagged
    n_flagged: int
    shift: Shift | None
    worst: tuple[Flag, ...]
    limits: Limits
    notes: tuple[Note, ...]

    @property
    def expected_by_chance(self) -> float:
        return self.limits.by_chance(self.n_rows - self.n_empty)


class GapCounts(NamedTuple):
    """Counts of the missing values in some rows."""

    n_rows: int
    incomplete: int  # rows that have some values
    empty: int  # rows
    by_variable: Floats

    @classmethod
    def of(cls, block: Block) -> "GapCounts":
        values, (m, p) = materialised(block.values), block.values.shape
        if is_sparse(values):
            cells = values.tocoo()
            rows, columns = (each[np.isnan(cells.data)] for each in (cells.row, cells.col))
        else:
            rows, columns = np.divmod(np.flatnonzero(np.isnan(to_host(values))), p)
        by_row = np.bincount(rows)
        incomplete, empty = int(np.sum((by_row > 0) & (by_row < p))), int(np.sum(by_row == p))
        return cls(m, incomplete, empty, np.bincount(columns, minlength=p) - empty)

    def followed_by(self, other: "GapCounts") -> "GapCounts":
        return GapCounts._make(map(add, self, other))

    def notes(self, model: Model) -> Iterator[Note]:
        if self.incomplete:
            worst = int(np.argmax(self.by_variable))
            yield Note(
                "scored-with-gaps",
                rows=self.incomplete,
                total=self.n_rows,
                columns=int(np.count_nonzero(self.by_variable)),
                column=model.variables[worst],
                in_column=int(self.by_variable[worst]),
            )
        whole = next((step.text for step in model.preparation.steps if step.needs_whole_row), None)
        if self.empty and whole:
            yield Note("rows-not-prepared", rows=self.empty, step=whole)
        elif self.empty:
            yield Note("empty-rows-not-scored", rows=self.empty)


class Tally(NamedTuple):
    """What is known after some consecutive blocks."""

    gaps: GapCounts
    n_flagged: int
    flags: tuple[Flag, ...]
    trace: Trace


@dataclass(frozen=True)
class Monitor:
    """The steps of `monitor`, for a caller that has more to do with each block."""

    scorer: OutlierScorer
    variables: Sequence[Any]
    names: Hashable  # the column that names the rows
    most: int | None  # flags to keep

    @classmethod
    def of(
        cls, model: Model, level: float, fitted: bool, id: Hashable, most: int | None
    ) -> "Monitor":
        choices = (id, model.schema.row_names, _date_column(model))
        names = next((each for each in choices if each is not None), None)
        return cls(OutlierScorer.of(model, level, fitted), model.variables, names, most)

    def __call__(self, block: Block) -> Tally:
        return self.tally(block, self.scorer.check(block))

    def tally(self, block: Block, checks: Checks) -> Tally:
        limits = self.scorer.limits
        flagged, excess = np.flatnonzero(limits.flagged(checks)), limits.excess(checks)
        rows = np.sort(flagged[np.argsort(-excess[flagged], kind="stable")[: self.most]])
        names = None if block.others is None else row_names(block.others.rows(rows), self.names)
        t2, q, cause, observed, expected, sole = (each.tolist() for each in checks.only(rows))
        flags = (
            Flag(
                row,
                block.locate(row),
                names[at] if names else None,
                t2[at],
                q[at],
                float(excess[row]),
                self.variables[cause[at]],
                observed[at],
                expected[at],
                sole[at],
            )
            for at, row in enumerate(rows.tolist())
        )
        trace = Trace.of(self.scorer, block, checks, self.names)
        return Tally(GapCounts.of(block), len(flagged), tuple(flags), trace)

    def merged(self, first: Tally, second: Tally) -> Tally:
        full = len(first.flags) == self.most
        least = min((flag.over for flag in first.flags), default=0) if full else 0
        later = (f._replace(row=f.row + first.gaps.n_rows) for f in second.flags if f.over > least)
        flags = (*first.flags, *later)
        return Tally(
            first.gaps.followed_by(second.gaps),
            first.n_flagged + second.n_flagged,
            flags if self.most is None else _worst_first(flags)[: self.most],
            first.trace.followed_by(second.trace),
        )

    def result(self, model: Model, tally: Tally | None) -> Monitoring:
        """`tally` is None for a table of no rows."""
        limits = self.scorer.limits
        if tally is None:
            return Monitoring(0, 0, 0, None, (), limits, limits.notes)
        gaps = tally.gaps
        return Monitoring(
            gaps.n_rows,
            gaps.empty,
            tally.n_flagged,
            tally.trace.shift(model, limits),
            _worst_first(tally.flags),
            limits,
            (*limits.notes, *gaps.notes(model)),
        )


def _worst_first(flags: Sequence[Flag]) -> tuple[Flag, ...]:
    return tuple(sorted(flags, key=lambda flag: -flag.over))


def _date_column(model: Model) -> Hashable:
    return next((each.name for each in model.schema.unfitted if each.reason is Reason.DATES), None)


def monitor(
    fit: PCAResult,
    data: Any,
    *,
    level: float = 0.99,
    fitted: bool = False,
    id: Hashable = None,
    most: int | None = MOST_LISTED,
) -> Monitoring:
    """Check rows (m, p) in one pass, and find whether a lasting shift began among them.

    `level` and `fitted` are those of `fit.outliers`, and `id` is a column that names the rows. The
    result has `n_flagged` beside `expected_by_chance`, and the `most` flagged rows that are
    `worst`. Its `shift` takes the rows to be in time order. It is None where chance can explain
    the alarms, and otherwise says where they `start` and `stop`, and which variables `moved`.

    >>> import numpy as np
    >>> import eigenlens as el
    >>> rng = np.random.default_rng(0)
    >>> rows = rng.normal(size=(900, 1)) + 0.3 * rng.normal(size=(900, 6))
    >>> rows[700:, 4] += 2
    >>> shift = el.monitor(el.pca(rows[:500], 1), rows[500:]).shift
    >>> shift.start, shift.ongoing, [move.variable for move in shift.moved]
    (200, True, [4])
    """
    most = None if most is None else whole_number("most", most, least=0)
    model = model_of(fit)
    steps, table = Monitor.of(model, level, fitted, id, most), model.open(data)
    if id is not None:
        _check_id(table, id)
    source = table.source
    tally = None if source.n_rows == 0 else source.fold(steps, steps.merged, 6 * model.k)
    found = steps.result(model, tally)
    warn_of_changes(found.notes)
    return found


def _check_id(table: Table, id: Hashable) -> None:
    if table.source.in_memory:
        others = table.source.block.others
        if id not in (names := [] if others is None else others.names()):
            raise InputError(
                "no-such-id",
                "`id` names {name:quoted}, which is not among the columns beside the variables. "
                "{hint}",
                name=id,
                hint=suggestion(id, names) if names else "There are none.",
            )


def in_time_order(model: Model, shift: Shift | None) -> bool:
    """Whether there is any sign that rows like the model's are a series in time."""
    calibration = model.calibration
    correlated = calibration is not None and calibration.autocorrelation > STRONG_AUTOCORRELATION
    return shift is not None or correlated or _date_column(model) is not None
