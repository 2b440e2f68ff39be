"""A lasting shift in rows that are in time order: when it began, and which variables moved."""

from collections.abc import Hashable
from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.row_labels import row_names
from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, is_sparse, materialised, to_host
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import dense_tiles
from eigenlens.model.limits import Checks, Limits, discarded_spectrum
from eigenlens.model.model import Model
from eigenlens.model.outliers import OutlierScorer
from eigenlens.stats import shifts, tails
from eigenlens.stats.shifts import Runs

_MOST_BINS, _MOST_BIN_CELLS = 1024, 1 << 18
_NAMED_ONSETS = 32  # in a block, so that the names of all flagged rows need not be kept
_ONSET_WINDOW = 30
_STEPPED_ROWS = 4096  # of a block, which show its autocorrelation well enough
_MOST_MOVED = 5
_UNLEARNED_CHANCE = 0.1  # what real data gives beyond limits that assume normal rows


class Move(NamedTuple):
    """What a variable did during a shift, in standard deviations of the fitted rows."""

    variable: Hashable
    change: float  # of its mean
    spread: float  # its own standard deviation there


class Shift(NamedTuple):
    """Rows from `start` up to `stop`, counting from 0, with more alarms than chance explains."""

    start: int
    stop: int
    ongoing: bool  # it lasts to the last row
    flagged: int
    place: str  # where its first row is, in the user's terms
    name: str | None  # of that row
    moved: tuple[Move, ...]  # the largest first


class Onset(NamedTuple):
    """A row at which a shift may turn out to have begun."""

    row: int
    place: str
    name: str | None


class Bins(NamedTuple):
    """Sums over b stretches of consecutive rows, of the p standardised variables."""

    starts: Floats  # (b,)
    counts: Floats  # (b, p) of the cells that are there
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, block: Block, scaling: Scaling) -> "Bins":
        length = -(-len(block) // _most_bins(len(scaling.means)))
        if is_sparse(block.values):
            parts = [_sparse_bins(block.values, scaling, length)]
        else:
            parts = [
                _dense_bins(to_host(tile), scaling.multipliers, rows.start, length)
                for rows, tile in dense_tiles(block.values, scaling.means)
            ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def followed_by(self, other: "Bins", offset: int) -> "Bins":
        later = other._replace(starts=other.starts + offset)
        starts, *totals = map(np.concatenate, zip(self, later, strict=True))
        if len(starts) <= 2 * (most := _most_bins(self.sums.shape[1])):
            return Bins(starts, *totals)
        firsts = np.unique(starts * most // (starts[-1] + 1), return_index=True)[1]
        return Bins(starts[firsts], *(np.add.reduceat(each, firsts) for each in totals))

    def moments(self, start: int, stop: int, n: int) -> tuple[Floats, Floats]:
        """Each variable's mean and mean square over these of the n rows.

        Bins that reach beyond them count only if none lies within. The other rows in those are
        then taken to have a mean of zero.
        """
        stops = np.append(self.starts[1:], n)
        chosen, share = (self.starts >= start) & (stops <= stop), 1.0
        if not chosen.any():
            chosen = (self.starts < stop) & (stops > start)
            share = (stop - start) / np.sum((stops - self.starts)[chosen])
        counts = self.counts[chosen].sum(axis=0) * share
        return ratio(self.sums[chosen].sum(0), counts), ratio(self.squares[chosen].sum(0), counts)


def _most_bins(p: int) -> int:
    return int(np.clip(_MOST_BIN_CELLS // p, 8, _MOST_BINS)) // 4


def _dense_bins(centred: Floats, multipliers: Floats, first: int, length: int) -> Bins:
    m, p = centred.shape
    starts = np.arange(0, m, length := min(length, m))
    counts = np.diff(starts, append=m)[:, None] + np.zeros(p)
    z = np.zeros((len(starts), length, p))  # the last bin is padded with zeros
    np.multiply(centred, multipliers, out=z.reshape(-1, p)[:m])
    if np.isnan(sums := np.ones(length) @ z).any():
        gaps = np.isnan(z)
        z[gaps] = 0
        counts, sums = counts - gaps.sum(axis=1), z.sum(axis=1)
    return Bins(first + starts, counts, sums, np.einsum("blp,blp->bp", z, z))


def _sparse_bins(values: Any, scaling: Scaling, length: int) -> Bins:
    (m, p), cells = values.shape, materialised(values).tocoo()
    starts = np.arange(0, m, length)
    places = cells.row.astype(np.intp) // length * p + cells.col
    gaps = np.isnan(cells.data)
    x = np.where(gaps, 0, cells.data) * scaling.multipliers[cells.col]
    missing, sums, squares = (
        np.bincount(places, each, len(starts) * p).reshape(-1, p) for each in (gaps, x, x * x)
    )
    counts = np.diff(starts, append=m)[:, None] - missing
    means = scaling.means * scaling.multipliers
    return Bins(
        starts, counts, sums - counts * means, squares - means * (2 * sums - counts * means)
    )


class Steps(NamedTuple):
    """Sums over pairs of consecutive rows that are not flagged, for the roots of T2 and of Q."""

    pairs: int
    sums: Floats
    squares: Floats
    squared_steps: Floats

    @classmethod
    def of(cls, checks: Checks, flagged: Floats) -> "Steps":
        checks, flagged = checks.only(slice(_STEPPED_ROWS)), flagged[:_STEPPED_ROWS]
        roots = np.sqrt(np.column_stack([checks.t2, np.nan_to_num(checks.q)]))
        quiet = ~flagged & ~np.isnan(checks.t2)
        both = quiet[:-1] & quiet[1:]
        first, second = roots[:-1][both], roots[1:][both]
        steps = np.sum((second - first) ** 2, axis=0)
        return cls(len(first), first.sum(axis=0), np.sum(first**2, axis=0), steps)

    def persistence(self) -> float:
        pairs = max(self.pairs, 1)
        variances = self.squares / pairs - (self.sums / pairs) ** 2
        found = tails.von_neumann(self.squared_steps / pairs, variances, self.pairs)
        return float(tails.persistence(found).max())


@dataclass(frozen=True)
class Trace:
    """What a shift is found from. Of the rows themselves it holds only the runs of alarms."""

    n_rows: int
    runs: tuple[Runs, ...]
    far_runs: tuple[Runs, ...]  # of the rows that are far beyond a limit
    onsets: tuple[Onset, ...]
    bins: Bins
    steps: Steps

    @classmethod
    def of(
        cls, scorer: OutlierScorer, block: Block, checks: Checks, names: Hashable = None
    ) -> "Trace":
        """Of one block. `names` is the column that names its rows."""
        flagged = scorer.limits.flagged(checks)
        runs = Runs.of(flagged)
        rows = _likely_onsets(runs, flagged)
        others = None if block.others is None else block.others.rows(rows)
        labels = row_names(others, names)
        onsets = tuple(
            Onset(row, block.locate(row), labels[at] if labels else None)
            for at, row in enumerate(rows.tolist())
        )
        bins = Bins.of(block, scorer.meter.imputer.scaling)
        far = Runs.of(scorer.limits.excess(checks) > shifts.FAR)
        return cls(len(block), (runs,), (far,), onsets, bins, Steps.of(checks, flagged))

    def followed_by(self, other: "Trace") -> "Trace":
        n = self.n_rows
        return Trace(
            n + other.n_rows,
            (*self.runs, *(runs.later_by(n) for runs in other.runs)),
            (*self.far_runs, *(runs.later_by(n) for runs in other.far_runs)),
            (*self.onsets, *(onset._replace(row=onset.row + n) for onset in other.onsets)),
            self.bins.followed_by(other.bins, n),
            Steps._make(map(add, self.steps, other.steps)),
        )

    def shift(self, model: Model, limits: Limits) -> Shift | None:
        n, runs = self.n_rows, Runs.joined(self.runs)
        # Where the fit's rows are unknown, they are taken to have been as correlated as these.
        longest = self.steps.persistence()
        of_fit = np.full(2, longest)
        if (calibration := model.calibration) is not None:
            of_fit, longest = calibration.persistence, max(longest, calibration.longest_persistence)
        tolerated = _tolerated_rate(model, limits, of_fit, longest)
        found = shifts.lasting_shift(runs, n, limits.chance, tolerated, longest)
        found = found or shifts.gross_shift(Runs.joined(self.far_runs))
        if found is None:
            return None
        start, stop = found
        unnamed = Onset(start, f"row {start + 1:,} from the top", None)
        _, place, name = next((onset for onset in self.onsets if onset.row == start), unnamed)
        moved = _moved(model, *self.bins.moments(start, stop, n))
        return Shift(start, stop, stop == n, runs.alarms(start, stop), place, name, moved)


def _likely_onsets(runs: Runs, flagged: Floats) -> Floats:
    """The starts of the runs after which alarms grow most frequent, or that end the block."""
    totals, starts = np.r_[0, np.cumsum(flagged)], runs.starts
    ends = np.minimum(starts + _ONSET_WINDOW, len(flagged))
    after = (totals[ends] - totals[starts]) / (ends - starts)
    before = (totals[starts] - totals[np.maximum(starts - _ONSET_WINDOW, 0)]) / _ONSET_WINDOW
    return np.sort(starts[np.argsort(before - after, kind="stable")[:_NAMED_ONSETS]])


def _tolerated_rate(model: Model, limits: Limits, persistence: Floats, longest: float) -> float:
    """`persistence` is that of the fitted rows' T2 and Q, and `longest` of any part of them."""
    assert model.n_effective is not None
    n, k, rest = model.n_effective, model.k, discarded_spectrum(model)
    chance = max(limits.chance, 1 - limits.level if limits.learned else _UNLEARNED_CHANCE)
    # A fit flatters its own rows' T2 by about (k + 1) / n of its mean, and their Q by twice that.
    # The limits allow for n rows, where there may be far fewer independent ones.
    degrees = np.array([k, ratio(rest.sum() ** 2, rest @ rest)])
    narrowing = np.array([1, 2]) * (k + 1) * (persistence - 1) / n * np.sqrt(degrees / 2)
    return shifts.tolerated_rate(chance, n / longest, narrowing.max())


def _moved(model: Model, means: Floats, squares: Floats) -> tuple[Move, ...]:
    """The variables whose mean square grew most: those with at least a fifth of the top growth."""
    units = np.where(model.deviations > 0, model.deviations, 1)
    changes, spreads = means / units, np.sqrt(np.maximum(squares - means**2, 0)) / units
    growth = changes**2 + np.maximum(spreads**2 - (model.deviations > 0), 0)
    order = np.argsort(-growth, kind="stable")[:_MOST_MOVED]
    chosen = order[growth[order] >= max(growth.max() / 5, 0.25)]
    return tuple(Move(model.variables[j], float(changes[j]), float(spreads[j])) for j in chosen)
