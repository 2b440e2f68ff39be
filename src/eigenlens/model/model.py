"""The numbers of a fit. A few are stored, and every table is derived from those.

With p variables and k components, C is the matrix analysed, λ its eigenvalues, V its axes and
M the rotation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.adapters import as_rows
from eigenlens.data.metadata import MetadataJoin
from eigenlens.data.schema import Schema
from eigenlens.data.storage import Floats
from eigenlens.data.table import Table, open_table
from eigenlens.errors import UnavailableError
from eigenlens.linalg.eigenpairs import SpectrumTail
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.solve import residual_of
from eigenlens.model.cross_validation import CrossValidation
from eigenlens.model.deferred import Deferred
from eigenlens.model.estimation import Estimation
from eigenlens.notes import Note
from eigenlens.options import Options
from eigenlens.prepare.preparation import UNPREPARED, Preparation
from eigenlens.stats.rotation import rotated_variances
from eigenlens.stats.tails import Calibration

_ROUNDING = 1e-14  # of a discarded eigenvalue, beside the first


class Solver(NamedTuple):
    """How the eigenpairs were found.

    `route` is "covariance", "gram", "svd" or "lanczos", and `residual` is the largest
    |Cv - λv| / λ among the kept pairs, short of those so faint that it would show only rounding.
    """

    route: str
    precision: str
    reason: str
    residual: float

    def __str__(self) -> str:
        return f"{self.route} in {self.precision}, as {self.reason}; residual {self.residual:.1e}"


@dataclass(frozen=True)
class Model:
    options: Options  # without those that name or hold data
    schema: Schema
    scaling: Scaling
    estimation: Estimation
    n_rows: int | None
    n_effective: float | None  # what tests count
    max_rank: int  # components that a table of this shape can have
    eigenvalues: Floats  # (k,)
    axes: Floats  # (p, k)
    total: float
    route: Solver  # its residual is NaN where it can be measured on the matrix
    notes: tuple[Note, ...] = ()  # of what the fit did
    from_matrix: bool = False
    known_spectrum: Floats | None = None
    known_matrix: Floats | None = None
    r_factor: Floats | None = None  # R, with R'R = C
    tail: SpectrumTail | None = None  # where there is no spectrum
    rule_count: int | None = None  # of the rule that chose k; it may be 0
    rotation: Floats | None = None  # (k, k)
    weights: Floats | None = None  # of the rows, where no column holds them; for the bootstrap
    sheet: MetadataJoin | None = None  # the fit's `metadata`, which like those is never saved
    preparation: Preparation = UNPREPARED  # from the input columns to the variables
    level_means: Floats | None = None  # (levels, k) on the axes, where missing values bear on them
    given_names: tuple[str | None, ...] | None = None  # (k,) of components that were renamed
    cross_validation: CrossValidation | None = None  # where that chose k
    calibrator: Deferred[Calibration] | None = None  # learns the tails of the fitted rows

    @property
    def k(self) -> int:
        return len(self.eigenvalues)

    @property
    def p(self) -> int:
        return len(self.axes)

    @property
    def variables(self) -> Sequence[Any]:
        """The names of the p fitted variables."""
        return self.preparation.variables or self.schema.variables

    @property
    def calibration(self) -> Calibration | None:
        """What the fitted rows showed of the limits of T2 and Q, if the fit looked at them."""
        return None if self.calibrator is None else self.calibrator()

    def open(self, data: Any, weighted: bool = False, described: bool = False) -> Table:
        """Any rows as blocks of this model's variables. All new rows come in through here.

        `weighted` is for the rows that were fitted, which bring their column of weights.
        Those, and rows to be `described`, get the columns of the fit's sample sheet.
        """
        schema = self.schema if weighted else self.schema.for_new_rows
        table = open_table(as_rows(data)[0], schema, self.sheet if weighted or described else None)
        return self.preparation.applied(table, new_rows=not weighted)

    def noting(self, *notes: Note) -> "Model":
        return replace(self, notes=(*self.notes, *notes))

    @cached_property
    def solver(self) -> Solver:
        """`route`, with its residual measured."""
        if not np.isnan(self.route.residual):
            return self.route
        dtype = np.float32 if self.route.precision == "float32" else np.float64
        residual = residual_of(self.matrix, dtype, self.eigenvalues, self.axes)
        return self.route._replace(residual=residual)

    @property
    def oblique(self) -> bool:
        return self.rotation is not None and self.options.rotate in ("promax", "oblimin", "geomin")

    @property
    def varying(self) -> int:
        """How many variables are not constant."""
        return int(np.count_nonzero(self.scaling.multipliers))

    @cached_property
    def unit_variances(self) -> bool:
        """Whether the variables are standardised numbers, so that loadings are correlations."""
        return self.options.scale is True and not self.preparation.categories

    @cached_property
    def default_names(self) -> list[str]:
        return [f"{'PC' if self.rotation is None else 'RC'}{j + 1}" for j in range(self.k)]

    @cached_property
    def names(self) -> list[str]:
        """Of the components as they are reported."""
        pairs = zip_longest(self.given_names or (), self.default_names)
        return [given or default for given, default in pairs]

    def axis_name(self, j: int) -> str:
        """Of an unrotated axis, kept or not."""
        return self.names[j] if self.rotation is None and j < self.k else f"PC{j + 1}"

    @cached_property
    def axis_names(self) -> list[str]:
        return list(map(self.axis_name, range(self.k)))

    def leading(self, k: int) -> "Model":
        """The first k components, of a model that is not rotated."""
        if k >= self.k:
            return self
        shares = self.eigenvalues[k:] / self.total
        rest = self.tail and SpectrumTail(
            self.tail.total + float(shares.sum()),
            float(shares[0]),
            self.tail.square_sum + float(shares @ shares),
        )
        return replace(
            self,
            eigenvalues=self.eigenvalues[:k],
            axes=np.ascontiguousarray(self.axes[:, :k]),
            tail=rest,
            known_matrix=self.matrix if self.has_matrix else None,
        )

    # The whole matrix

    @property
    def has_matrix(self) -> bool:
        stored = self.known_matrix is not None or self.r_factor is not None
        return stored or (self.p <= MAX_MATRIX and self.k == self.max_rank)

    @cached_property
    def matrix(self) -> Floats:
        if not self.has_matrix:
            raise UnavailableError(
                "matrix-not-kept",
                "The matrix of {p:,} variables was not kept: it is, up to {limit:,}. The "
                "residuals, RMSR, adequacy, alpha and MAP need it. Fit fewer variables.",
                p=self.p,
                limit=MAX_MATRIX,
            )
        if self.known_matrix is not None:
            return self.known_matrix
        return self.reproduced if self.r_factor is None else self.r_factor.T @ self.r_factor

    @cached_property
    def correlation_matrix(self) -> Floats:
        """Among the variables that vary."""
        live = np.flatnonzero(self.scaling.multipliers)
        deviations = self.deviations[live]
        return self.matrix[np.ix_(live, live)] / deviations / deviations[:, None]

    @property
    def has_spectrum(self) -> bool:
        return self.known_spectrum is not None or self.has_matrix or self.k == self.max_rank

    @cached_property
    def spectrum(self) -> Floats:
        if self.known_spectrum is not None:
            return self.known_spectrum
        if self.k == self.max_rank:
            return self.eigenvalues
        if not self.has_spectrum:
            raise UnavailableError(
                "spectrum-not-kept",
                "Only the leading eigenvalues were computed, as there are over {limit:,} rows and "
                "variables. See the eigenvalues, or fit with `n_components=None`.",
                limit=MAX_MATRIX,
            )
        rest = np.linalg.eigvalsh(self.matrix)[::-1][self.k : self.max_rank]
        rest[rest < _ROUNDING * self.eigenvalues[0]] = 0  # so that a singular matrix shows its rank
        return np.concatenate([self.eigenvalues, np.minimum(rest, self.eigenvalues[-1])])

    @property
    def known_eigenvalues(self) -> Floats:
        return self.spectrum if self.has_spectrum else self.eigenvalues

    @cached_property
    def discarded(self) -> float:
        """The variance outside the kept components."""
        if self.known_spectrum is not None:
            return float(self.known_spectrum[self.k :].sum())
        return self.tail.total * self.total if self.tail and self.k < self.max_rank else 0.0

    @property
    def noise(self) -> float:
        """The variance, in each other direction, of the model that gaps are filled from."""
        if self.estimation.imputation_noise is not None:
            return self.estimation.imputation_noise * self.total
        if self.k == self.varying:
            return float(self.eigenvalues[-1])  # with which that model's covariance is C itself
        return self.discarded / (self.varying - self.k)

    # Variables and components

    @cached_property
    def deviations(self) -> Floats:
        """Of the standardised variables."""
        return self.scaling.deviations * self.scaling.multipliers

    @cached_property
    def unrotated(self) -> Floats:
        """L = V √λ."""
        return self.axes * np.sqrt(self.eigenvalues)

    @cached_property
    def pattern(self) -> Floats:
        """LM."""
        return self.unrotated if self.rotation is None else self.unrotated @ self.rotation

    @cached_property
    def loadings(self) -> Floats:
        """The pattern of the variables as they were before any `column_weights`."""
        return self.preparation.unweighted(self.pattern)

    @cached_property
    def standard_loadings(self) -> Floats:
        """The pattern for variables of unit variance."""
        return np.asarray(ratio(self.pattern, self.deviations[:, None]))

    @cached_property
    def _turn(self) -> Floats | None:
        """M⁻ᵀ: what the rotation does to standard scores."""
        return None if self.rotation is None else np.linalg.inv(self.rotation).T

    def turned(self, table: Floats) -> Floats:
        return table if self._turn is None else table @ self._turn

    @cached_property
    def component_correlations(self) -> Floats:
        """Φ = (M'M)⁻¹."""
        if not self.oblique or self._turn is None:
            return np.eye(self.k)
        return self._turn.T @ self._turn

    @cached_property
    def correlations(self) -> Floats:
        """The structure, LMΦ, over the variables' deviations."""
        return np.asarray(ratio(self.turned(self.unrotated), self.deviations[:, None]))

    @cached_property
    def variances(self) -> Floats:
        """Each component's share of ΣL², which is λ before rotation."""
        if self.rotation is None:
            return self.eigenvalues
        return rotated_variances(self.eigenvalues, self.rotation)

    @property
    def variance(self) -> Floats:
        shares = self.variances / self.total
        return np.column_stack([self.variances, shares, np.cumsum(shares)])

    @property
    def kept_share(self) -> float:
        """Of the total variance."""
        return float(self.eigenvalues.sum() / self.total)

    @property
    def singular_values(self) -> Floats:
        if self.n_effective is None:
            raise UnavailableError(
                "needs-n-obs", "Singular values need the number of rows. Give `n_obs`."
            )
        return np.sqrt(self.eigenvalues) * np.sqrt(self.n_effective - self.options.ddof)

    @property
    def contributions(self) -> Floats:
        return 100 * self.axes**2

    @cached_property
    def score_weights(self) -> Floats:
        """V λ^-½ M⁻ᵀ."""
        return self.turned(self.axes / np.sqrt(self.eigenvalues))

    @cached_property
    def coefficients(self) -> Floats:
        """What turns centred rows in their own units into the scores as reported."""
        return self.reported(self.axes) * self.scaling.multipliers[:, None]

    def reported(self, scores: Floats) -> Floats:
        """The scores of the components as reported, from those on the axes."""
        if self.rotation is None:
            return scores
        return self.turned(scores / np.sqrt(self.eigenvalues)) * np.sqrt(self.variances)

    @cached_property
    def communalities(self) -> Floats:
        return np.asarray(self.axes**2 @ self.eigenvalues)

    @cached_property
    def uniquenesses(self) -> Floats:
        return np.maximum(self.deviations**2 - self.communalities, 0)

    @cached_property
    def complexity(self) -> Floats:
        """Hofmann's (Σl²)² / Σl⁴ for each variable: about how many components it loads on."""
        squares = self.standard_loadings**2
        with np.errstate(invalid="ignore"):
            return np.asarray(squares.sum(axis=1) ** 2 / np.sum(squares**2, axis=1))

    @cached_property
    def cos2(self) -> Floats:
        return np.asarray(ratio(self.unrotated, self.deviations[:, None]) ** 2)

    @cached_property
    def reproduced(self) -> Floats:
        """LL'."""
        if self.p > 10 * MAX_MATRIX:
            raise UnavailableError(
                "reproduced-too-large",
                "The reproduced matrix of {p:,} variables is too large: the limit is {limit:,}. "
                "Multiply the rows of the loadings that you need.",
                p=self.p,
                limit=10 * MAX_MATRIX,
            )
        return self.unrotated @ self.unrotated.T

    @cached_property
    def residuals(self) -> Floats:
        return self.matrix - self.reproduced

    @cached_property
    def off_diagonal(self) -> tuple[float, float]:
        """Off the diagonal: the residuals' root mean square, and 1 - their squares over C's."""
        matrices = (self.residuals / self.total, self.matrix / self.total)
        missed, there = (np.sum(m**2, where=~np.eye(self.p, dtype=bool)) for m in matrices)
        pairs = self.varying * (self.varying - 1)
        rmsr = np.sqrt(ratio(missed, pairs)) * self.total
        return float(rmsr), float(1 - missed / there) if there else np.nan
