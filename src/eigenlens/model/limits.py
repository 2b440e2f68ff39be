"""A model's control limits: those of normal theory, widened by what its own rows showed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.declarations import fraction
from eigenlens.model.model import Model
from eigenlens.notes import Note
from eigenlens.stats import limits as theory
from eigenlens.stats import tails
from eigenlens.stats.limits import Distances

STRONG_AUTOCORRELATION = 0.5
_EXACT = 1e-6  # of the variance: how closely new rows must keep a relation that was exact


class Checks(NamedTuple):
    """T2 and Q of m rows, and for each that is flagged the variable most to blame."""

    t2: Floats  # NaN for an empty row
    q: Floats  # NaN too where it is not defined
    cause: Floats  # a variable's position, or -1
    observed: Floats
    expected: Floats
    sole: Floats  # whether correcting the cause would bring the row within both limits

    @classmethod
    def without_causes(cls, t2: Floats, q: Floats) -> "Checks":
        m = len(t2)
        return cls(t2, q, np.full(m, -1), np.full(m, np.nan), np.full(m, np.nan), np.zeros(m, bool))

    @classmethod
    def joined(cls, parts: "list[Checks]") -> "Checks":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, rows: Floats | slice) -> "Checks":
        return Checks(*(each[rows] for each in self))


class Limits(NamedTuple):
    """What a share `level` of clean rows stays under."""

    t2: float
    q: float  # NaN where Q is not defined
    level: float
    fitted: bool  # they are for the rows that were fitted, and not for new ones
    chance: float  # the share of clean rows that are over either
    learned: bool  # they allow for the tails of the fitted rows, and do not assume normal ones
    notes: tuple[Note, ...]

    @property
    def has_q(self) -> bool:
        return not np.isnan(self.q)

    @property
    def autocorrelated(self) -> bool:
        """Whether the fitted rows followed each other so closely that `chance` may be too low."""
        return any(note.code == "autocorrelated" for note in self.notes)

    def by_chance(self, n_rows: int) -> float:
        """How many of so many clean rows would be flagged."""
        return n_rows * self.chance

    def flagged(self, checks: Checks) -> Floats:
        return np.asarray((checks.t2 > self.t2) | (checks.q > self.q))

    def excess(self, checks: Checks) -> Floats:
        """For each row, the larger of T2 and Q as a multiple of its limit."""
        return np.asarray(np.fmax(checks.t2 / self.t2, checks.q / self.q))


def control_limits(model: Model, level: float, fitted: bool) -> Limits:
    level = fraction("level", level)
    calibration = model.calibration
    if calibration is not None and calibration.distinct_rows and not fitted:
        model = without_repeats(model, calibration.distinct_rows)
    limits = normal_limits(model, fitted, np.array(level))
    has_q = not np.isnan(limits.q)
    chance, learned = 1 - level**2 if has_q else 1 - level, False
    notes = [] if has_q else [Note("no-q")]
    if fitted:
        if calibration is not None:
            limits = tails.widened(limits, calibration.fitted_percentiles, level)
    elif calibration is None:
        notes.append(Note("normal-limits"))
    else:
        if learned := not np.isnan(calibration.percentiles).all():
            limits = tails.widened(limits, calibration.percentiles, level)
            chance = calibration.chance(level, chance)
        else:
            notes.append(Note("tails-not-learned"))
        if calibration.autocorrelation > STRONG_AUTOCORRELATION:
            notes.append(Note("autocorrelated", lag_one=calibration.autocorrelation))
    if irreversible := model.preparation.irreversible:
        notes.append(Note("causes-in-prepared-units", steps=irreversible))
    return Limits(float(limits.t2), float(limits.q), level, fitted, chance, learned, tuple(notes))


def without_repeats(model: Model, distinct_rows: int) -> Model:
    """As the limits for new rows count it: a copy of a row shows no direction that it did not."""
    return replace(model, n_rows=distinct_rows, n_effective=distinct_rows)


def normal_limits(model: Model, fitted: bool, levels: Floats) -> Distances:
    """The limits at each level that normal rows would have, from the model's spectrum alone."""
    assert model.n_effective is not None
    n, total, gap_share = model.n_effective, model.total, model.estimation.gap_share
    t2, q = theory.limits(
        model.eigenvalues / total,
        discarded_spectrum(model) * residual_gain(model),
        n,
        _dimensions(model),
        level=levels,
        fitted=fitted,
        scaled=model.options.scale is True,
        present=1 - gap_share,
        seed=model.options.seed,
    )
    if spans_only_its_rows(model):
        # Each mean, deviation and loading rests on fewer rows than the span has. To first order
        # they add 1, 3 and 2 times the growth of 1 / n to a new row's Q.
        growth = gap_share / (n * (1 - gap_share))
        t2, q = t2 * residual_gain(model), q * residual_gain(model) * (1 + 6 * growth)
    elif not fitted and has_exact_relations(model):
        rounding = 100 * model.scaling.rounding(np.float32).sum() / total
        q = np.full(levels.shape, _EXACT + rounding)
    divisors = (n - model.options.ddof) / (n - 1)
    return Distances(t2 * divisors, q * total * divisors)


def discarded_spectrum(model: Model) -> Floats:
    """The eigenvalues that are not kept, as shares of the variance."""
    if not model.discarded:
        return np.empty(0)
    if model.has_spectrum or model.tail is None:
        return model.spectrum[model.k :] / model.total
    return theory.modelled_tail(*model.tail, model.max_rank - model.k)


def residual_gain(model: Model) -> float:
    """A complete row's mean Q over the discarded variance, to which imputed cells added nothing."""
    estimation = model.estimation
    return 1 / (1 - estimation.gap_share) if estimation.missing == "impute" else 1.0


def spans_only_its_rows(model: Model) -> bool:
    """Whether all components of a wide table are kept, so that only new rows have a residual."""
    wide = (model.n_effective or 0) - 1 < model.varying
    return wide and not model.discarded and model.k < _dimensions(model)


def _dimensions(model: Model) -> int:
    """How many dimensions rows are measured in.

    A pairwise matrix may have more components than it had rows. What they leave out is then what
    its repair removed, which says nothing of any row.
    """
    repaired = not model.discarded and model.k > (model.n_rows or 0)
    return model.k if repaired else model.varying


def has_exact_relations(model: Model) -> bool:
    """Whether all fitted rows kept a constant or a linear relation, which new ones may break."""
    complete = not model.estimation.fitted_gaps
    tall = (model.n_effective or 0) - 1 >= model.varying
    return complete and tall and not model.discarded and model.k < model.p
