"""What each pair of columns shows over the rows that have both.

Every estimator for gaps starts here: whether the columns can be related at all, whether the gaps
look random, and how much noisier than those of complete rows the correlations are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from eigenlens.data.storage import Floats, Precision
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.linalg.moments import Moments, ratio
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.linalg.scaling import Scaling, matrix_of, standardise
from eigenlens.model.estimation import Estimation
from eigenlens.notes import Note
from eigenlens.options import Options
from eigenlens.stats.adequacy import squared_correlations
from eigenlens.stats.null_model import MOST_DRAWN_VARIABLES, stretch_of

_STANDARD = Options()
_FEW_SHARED_ROWS = 20
_MOST_PAIRS_APART = 0.1  # the share of pairs with no rows that imputation can bridge
_FALSE_ALARMS = 0.001  # the share of tables whose random gaps are taken for dependent ones
_LEAST_SHIFT = 0.05  # of a mean in standard deviations, for gaps to matter
_LEAST_CHANGE_OF_VARIANCE = 0.2
_SPREAD_OF_SQUARES = 4.0  # the standard deviation of z²: √2 if normal, and more with long tails


class Dependence(NamedTuple):
    """The gaps in one column go with the values of another."""

    gappy: Any
    telling: Any


@dataclass(frozen=True)
class Pairs:
    moments: Moments  # of each pair
    scaling: Scaling  # that standardises each column, over the cells that it has
    names: Sequence[Any]

    @classmethod
    def of(
        cls, moments: Moments, precision: Precision, options: Options, names: Sequence[Any]
    ) -> "Pairs":
        checks.check_totals(moments.totals, options)
        check_cells(moments.counted.diagonal(), names)
        return cls(moments, standardise(moments, _STANDARD, precision), names)

    @cached_property
    def varying(self) -> Any:
        return np.flatnonzero(self.scaling.multipliers)

    def among_varying(self, matrix: Floats) -> Floats:
        everything = len(self.varying) == len(matrix)
        return matrix if everything else matrix[np.ix_(self.varying, self.varying)]

    @cached_property
    def correlations(self) -> Floats:
        """(p, p), and not always a valid matrix."""
        # With this scaling `matrix_of` writes over nothing, but it unsets the copy's `cross`.
        return matrix_of(replace(self.moments), self.scaling, _STANDARD)

    @cached_property
    def rows(self) -> Floats:
        """(p, p): the effective number of rows that each pair shares."""
        weight, square = self.moments.weight, self.moments.weight_square
        return weight if square is weight else ratio(weight, square) * weight

    # Whether the columns can be related

    def check_related(self, options: Options) -> None:
        """Refuse a table in which some pair has no correlation."""
        if self.moments.counted.min() < 2:
            apart = self.moments.counted < 2
            imputable = options.correlation == "pearson" and can_be_bridged(apart)
            raise never_together(apart, self.names, imputable)

    def thin_notes(self) -> tuple[Note, ...]:
        """Name the pairs whose correlation rests on very few of the table's rows."""
        shared = self.moments.counted
        few = min(_FEW_SHARED_ROWS, self.moments.totals.counted / 3)
        if shared.min() >= few:
            return ()
        others = shared + np.diag(np.full(len(shared), np.inf))
        worst = divmod(int(np.argmin(others)), len(shared))
        note = Note(
            "thin-pairs",
            pairs=int(np.count_nonzero(others < few)) // 2,
            limit=int(np.ceil(few)),
            names=[self.names[j] for j in worst],
            rows=int(shared[worst]),
        )
        return (note,) if note.fields["pairs"] else ()

    # Whether the gaps look random

    @cached_property
    def _departures(self) -> tuple[Floats, Floats]:
        """For column j over the rows that have column i too: how far its mean is from its overall
        one in standard deviations, and its variance over its overall one."""
        moments, own = self.moments, self.moments.by_column()
        variances = ratio(own.squares, own.weight) * (self.scaling.multipliers > 0)
        shifts = np.abs(moments.offset - own.offset) * ratio(1.0, np.sqrt(variances))
        spreads = ratio(moments.squares, moments.weight * variances)
        spreads[:, variances == 0] = 1
        return shifts, spreads

    def dependence(self) -> Dependence | None:
        """The clearest sign that gaps depend on values, if it is beyond chance and matters.

        With random gaps, the rows of column j that also have column i are a random sample of its
        rows, so their mean and variance differ from the whole column's only by sampling error.
        """
        moments, own = self.moments, self.moments.by_column()
        shifts, spreads = self._departures
        changes = np.abs(spreads - 1)
        sizes = np.maximum(
            shifts * (shifts > _LEAST_SHIFT),
            changes * (changes > _LEAST_CHANGE_OF_VARIANCE) / _SPREAD_OF_SQUARES,
        )
        # The variance of a part's weighted mean less the whole's: 1/m - 1/n without weights.
        errors = (
            ratio(moments.weight_square, moments.weight**2) * (1 - moments.weight / own.weight) ** 2
            + (own.weight_square - moments.weight_square) / own.weight**2
        )
        scores = ratio(sizes, np.sqrt(np.maximum(errors, 0)))
        i, j = divmod(int(np.argmax(scores)), len(scores))
        if scores[i, j] <= -scipy.special.ndtri(_FALSE_ALARMS / 2 / scores.size):
            return None
        return Dependence(self.names[i], self.names[j])

    # What the model must know

    def estimation(self, information: Floats | None = None) -> Estimation:
        """All but the method and the ridge. `information` is that of polychoric items."""
        totals = self.moments.totals
        estimation = Estimation(present=self.moments.weight.diagonal() / totals.weight)
        if len(self.varying) < 2:
            return estimation
        shared = np.maximum(self.among_varying(self.rows), 2)
        n = totals.effective
        if n > totals.counted - 0.5:
            # Gaps that come together, as in empty rows, make noise as skewed as fewer rows would.
            own = shared.diagonal()
            n = min(float(own @ (1 / shared) @ own - own.sum()) / (shared.size - len(own)), n)
        errors = np.sqrt(max(n - 1, 1) / (shared - 1))
        estimation = estimation._replace(
            noise_rows=n,
            squared_correlations=squared_correlations(
                self.among_varying(self.correlations), shared
            ),
        )
        if information is not None:
            # An item tells less in a pair whose rows hold few of its rare answers.
            shifts, spreads = self._departures
            informative = self.among_varying(information * np.maximum(spreads + shifts**2, 0.05))
            errors /= np.sqrt(informative * informative.T)
        return with_pair_errors(estimation, errors, self.scaling)

    def spectrum(self, weights: Floats | None = None) -> Floats | None:
        """The correlations' eigenvalues as shares, with the columns' `weights` if they have any."""
        if len(self.varying) > MAX_MATRIX:
            return None
        matrix = self.among_varying(self.correlations)
        if weights is not None:
            matrix = matrix * np.sqrt(self.among_varying(np.outer(weights, weights)))
        return np.linalg.eigvalsh(matrix)[::-1] / (matrix.trace() or 1)

    def sampling_error(self, options: Options) -> Floats:
        """(p,): the length of each row of the error that gaps leave in the correlations."""
        squares = self.correlations**2
        # A covariance is not divided by its own rows' deviations, so it errs most near ±1.
        variances = (1 - squares) ** 2 if options.scale is True else 1 + squares
        if not options.center:
            # A product about zero also has the error of each mean times the other.
            distances = np.abs(self.scaling.means) * self.scaling.multipliers
            variances = 1 + squares + (distances + distances[:, None]) ** 2
        lost = 1 / np.maximum(self.rows, 2) - 1 / self.moments.totals.effective
        return np.sqrt(np.maximum(np.vecdot(variances, lost), 0))

    def note(self, code: str, **more: Any) -> Note:
        return gap_note(code, self.moments.gaps, self.moments.totals.rows, self.names, **more)


def with_pair_errors(estimation: Estimation, errors: Floats, scaling: Scaling) -> Estimation:
    """`errors` are the standard errors under noise of the correlations of the columns that vary,
    over those of complete rows."""
    varying, kept = scaling.multipliers > 0, None
    if len(varying) <= MOST_DRAWN_VARIABLES:
        kept = np.ones((len(varying), len(varying)))
        kept[np.ix_(varying, varying)] = errors
    return estimation._replace(pair_errors=kept, noise_stretch=stretch_of(errors))


def check_cells(present: Any, names: Sequence[Any]) -> None:
    """`present` counts each column's values."""
    if empty := [names[j] for j in np.flatnonzero(present < 2).tolist()]:
        raise InputError(
            "too-few-values",
            "There are fewer than 2 values in {names:list}, so no variance. Fill the gaps, or "
            "exclude what is empty.",
            names=empty,
            remedy={"exclude": empty},
        )


def linked(present: Any) -> Any:
    """Which columns the rows of `present` (m, p) link to its fullest row's, however indirectly."""
    reached = present[np.argmax(np.count_nonzero(present, axis=1))]
    while not reached.all():
        wider = present[(present & reached).any(axis=1)].any(axis=0)
        if np.array_equal(wider, reached):
            break
        reached = wider
    return reached


def can_be_bridged(apart: Any) -> bool:
    """Whether the components of the other pairs can tell those marked in `apart` (p, p)."""
    few = np.count_nonzero(apart) <= _MOST_PAIRS_APART * len(apart) * (len(apart) - 1)
    return bool(few and linked(~apart).all())


def never_together(apart: Any, names: Sequence[Any], imputable: bool = False) -> InputError:
    """The error for the pairs marked in `apart` (p, p). It names few columns that would cure it."""
    first = int(np.argmax(apart.sum(axis=1)))
    others = np.flatnonzero(apart[first])
    alike = np.flatnonzero(apart[:, others].all(axis=1))
    left, unwanted = apart.sum(axis=1), []
    while left.max() > 0:
        unwanted.append(worst := int(np.argmax(left)))
        left -= apart[worst]
        left[worst] = 0
    return unrelated(alike, others, sorted(unwanted), names, imputable)


def unrelated(
    first: Any, second: Any, unwanted: Any, names: Sequence[Any], imputable: bool = False
) -> InputError:
    """The error for two sets of columns, given by position, that no rows relate."""
    sets = [[names[j] for j in each] for each in (first, second, unwanted)]
    if len(first) == len(second) == 1:
        which = "Columns {both:list} are never seen together"
    else:
        which = "{first:list} {first:is/are} never seen together with {second:list}"
    otherwise = "use `missing=impute`." if imputable else "fit the two sets separately."
    return InputError(
        "never-together",
        which
        + " in 2 or more rows, so they have no correlation. Exclude {unwanted:list}, or "
        + otherwise,
        first=sets[0],
        second=sets[1],
        both=sets[0] + sets[1],
        unwanted=sets[2],
        remedy={"exclude": sets[2]},
    )


def gap_note(code: str, gaps: Any, rows: int, names: Sequence[Any], **more: Any) -> Note:
    """`gaps` counts each column's."""
    total, worst = int(np.sum(gaps)), int(np.argmax(gaps))
    share = total / rows / len(names)
    return Note(
        code, gaps=total, share=share, column=names[worst], in_column=int(gaps[worst]), **more
    )
