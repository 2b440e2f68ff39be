"""Whether alarms in time order show a lasting shift, and where.

The alarms are scanned for the stretch of rows whose likelihood ratio is largest, against the
highest rate that a sound process could give. The method and its margins are our own, and
scripts/shift_rates.py shows how often it errs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

FEWEST_ALARMS = 8
FAR = 10.0  # times its limit: no error of a limit or swing of a sound process keeps rows so far out
SAMPLING_MARGIN = 3.0  # of the limits, in deviations of T2 or Q times the root of the fitted rows
NARROWING_MARGIN = 1.0  # as a multiple of what autocorrelation should take off the limits
RUN_MARGIN = 2.0  # the length of a run of false alarms, as a multiple of the rows' persistence
EVIDENCE = 3.0  # the log-likelihood ratio to reach, beyond the log of the number of places tried
_HIGHEST_RATE = 0.8  # that is ever put down to chance


class Runs(NamedTuple):
    """Runs of consecutive alarms: from each start up to its stop."""

    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, alarms: np.ndarray) -> "Runs":
        edges = np.flatnonzero(np.diff(alarms, prepend=False, append=False))
        return cls(edges[::2], edges[1::2])

    @classmethod
    def joined(cls, parts: Sequence["Runs"]) -> "Runs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def later_by(self, rows: int) -> "Runs":
        return Runs(self.starts + rows, self.stops + rows)

    def alarms(self, start: int, stop: int) -> int:
        """The alarms among these rows."""
        return int(np.sum(np.clip(self.stops, start, stop) - np.clip(self.starts, start, stop)))

    def longest_lull(self, start: int, stop: int) -> int:
        """The most consecutive rows without an alarm, between these two alarms."""
        within = (self.stops[:-1] > start) & (self.starts[1:] < stop)
        return int(np.max(self.starts[1:] - self.stops[:-1], where=within, initial=0))

    def densest(self, rate: float) -> tuple[int, int]:
        """The stretch with the most alarms in excess of this rate: the peak of Page's CUSUM."""
        after = np.cumsum(self.stops - self.starts)
        before = after - (self.stops - self.starts)
        lows, highs = before - rate * self.starts, after - rate * self.stops
        last = int(np.argmax(highs - np.minimum.accumulate(lows)))
        return int(self.starts[np.argmin(lows[: last + 1])]), int(self.stops[last])


def tolerated_rate(chance: float, independent_rows: float, narrowing: float) -> float:
    """The highest rate of alarms that needs no shift to explain it.

    `chance` is the mean over fits, and any one fit's limits are off by their sampling error.
    `narrowing` is how far too low autocorrelation leaves them, in deviations of T2 or Q.
    """
    margin = SAMPLING_MARGIN / np.sqrt(independent_rows) + NARROWING_MARGIN * narrowing
    rate = scipy.special.ndtr(scipy.special.ndtri(chance) + margin)
    return float(min(max(rate, 2 * chance), _HIGHEST_RATE))


def lasting_shift(
    runs: Runs, n: int, chance: float, tolerated: float, persistence: float
) -> tuple[int, int] | None:
    """The start and stop of the strongest lasting shift among n rows. It stops at n if it goes on.

    `persistence` rows count as one independent row.
    """
    if runs.alarms(0, n) < FEWEST_ALARMS:
        return None

    def rate(start: int, stop: int) -> float:
        return runs.alarms(start, stop) / (stop - start)

    def evidence(stretch: tuple[int, int]) -> float:
        start, stop = stretch
        seen = rate(start, stop)
        if seen <= tolerated or runs.alarms(start, stop) < FEWEST_ALARMS:
            return 0
        return (stop - start) * scipy.special.rel_entr(
            [seen, 1 - seen], [tolerated, 1 - tolerated]
        ).sum()

    rates = np.geomspace(tolerated, 1, 10)[1:-1]
    start, stop = best = max(
        (runs.densest(_between(tolerated, each)) for each in rates), key=evidence
    )
    run_length = 1 + RUN_MARGIN * (persistence - 1)
    if evidence(best) / run_length < EVIDENCE + np.log(max(n / run_length, 1)):
        return None

    # The most likely ends, now that both rates are known. The rows before it may be quieter than
    # is tolerated, and then its onset shows more sharply.
    before = max(rate(0, start) if start else 0, chance)
    during = min(rate(start, stop), (1 + _HIGHEST_RATE) / 2)
    balance = _between(min(before, tolerated), during)
    start, stop = runs.densest(balance)
    # It has ended only if the rows after it are too quiet to be one more lull in it.
    quiet = (n - stop) * balance - runs.alarms(stop, n)
    return start, stop if quiet > EVIDENCE * (runs.longest_lull(start, stop) + 1) else n


def gross_shift(far: Runs) -> tuple[int, int] | None:
    """The start and stop of a stretch in which nearly every row is `FAR` beyond a limit.

    Counting alarms takes many of them where rows are autocorrelated, however large they are.
    """
    if not len(far.starts):
        return None
    start, stop = far.densest(_HIGHEST_RATE)
    return (start, stop) if far.alarms(start, stop) >= FEWEST_ALARMS else None


def _between(low: float, high: float) -> float:
    """The rate of alarms at which these two rates are equally likely."""
    odds = np.log((1 - low) / (1 - high))
    return float(odds / (odds + np.log(high / low)))
