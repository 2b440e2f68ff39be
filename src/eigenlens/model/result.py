"""PCAResult: a model's numbers under the user's own labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial, wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from eigenlens.data.outputs import map_like
from eigenlens.data.schema import Schema
from eigenlens.data.table import open_table
from eigenlens.errors import InputError, UnavailableError
from eigenlens.model import rows as formulas
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model, Solver
from eigenlens.model.rows import LazyRows, NoRows, Rows
from eigenlens.model.scoring import Projector, Reconstructor, need_rows
from eigenlens.model.supplementary import SupplementaryMoments, SupplementaryTables
from eigenlens.notes import Note, as_note

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from eigenlens.present.document import Section


def _table(build: Callable[[PCAResult], Any]) -> Any:
    """A table that is built when first read. Readers get copies, so none can change the fit."""

    @wraps(build)
    def read(self: PCAResult) -> Any:
        tables = vars(self).setdefault("_tables", {})
        if build.__name__ not in tables:
            tables[build.__name__] = build(self)
        table = tables[build.__name__]
        if not hasattr(table, "_mgr"):
            return table  # lazy, in Dask
        return table.copy(deep=table.size <= 1_000_000)  # a larger one is read-only instead

    return property(read)


def model_of(fit: Any) -> Model:
    if not isinstance(fit, PCAResult):
        raise InputError(f"fit must be the result of pca, not a {type(fit).__name__}. Fit first.")
    return fit.model


def labelled(values: Any, rows: Sequence[Hashable], columns: Any = None, name: Any = None) -> Any:
    """A read-only array as a DataFrame, or as a Series if it has no columns."""
    import pandas as pd

    values = np.asarray(values).view()
    values.flags.writeable = False
    if columns is None:
        return pd.Series(values, pd.Index(rows), name=name, copy=False)
    return pd.DataFrame(values, pd.Index(rows), pd.Index(columns), copy=False)


class Supplementary(NamedTuple):
    """How the columns that were not fitted go with the components.

    `correlations` is (numbers, k). `centroids` and `v_test` are (levels, k), indexed by column
    and level; a v-test beyond ±2 is unlikely by chance. `eta2` is (groups, k): the share of each
    component's variance that lies between a column's levels.
    """

    correlations: DataFrame
    centroids: DataFrame
    v_test: DataFrame
    eta2: DataFrame


class PCAResult:
    """A fitted analysis of n rows and p variables, with k components. `print` it for a summary.

    It is immutable, and keeps no reference to the data. Its tables are pandas objects. A member
    whose input was too large to keep raises an `EigenlensError` with the reason.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"])
    >>> fit.loadings.head(2).round(2)
                PC1   PC2
    X100m     -0.82  0.34
    Long.jump  0.76 -0.38
    >>> fit.scores.loc["CLAY"].round(2).tolist()
    [0.89, -2.06]
    """

    model: Model
    rows: Rows | LazyRows | NoRows
    plane: PCAResult | None  # the same fit with a second axis for maps, where it keeps one

    def __init__(
        self,
        model: Model,
        rows: Rows | LazyRows | NoRows,
        described: SupplementaryTables | None = None,
        plane: PCAResult | None = None,
    ) -> None:
        vars(self).update(model=model, rows=rows, plane=plane)
        if described is not None:
            vars(self)["supplementary_tables"] = described

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError("A PCAResult cannot be changed. Fit again with other options.")

    __delattr__ = __setattr__

    # What was fitted

    @property
    def n_components(self) -> int:
        """k."""
        return self.model.k

    @property
    def n_rows(self) -> int | None:
        """n, or None for a matrix without `n_obs`."""
        return self.model.n_rows

    @property
    def variables(self) -> list[Hashable]:
        """The names of the p fitted columns; an array's go by position."""
        return list(self.model.variables)

    @_table
    def means(self) -> Series:
        """(p,) What was taken off each variable."""
        need_rows(self.model, "means")
        return self._by_variable(self.model.scaling.means, name="mean")

    @_table
    def scales(self) -> Series:
        """(p,) What each variable was then divided by."""
        return self._by_variable(self.model.scaling.scales, name="scale")

    @property
    def notes(self) -> list[str]:
        """What was left out, filled or repaired, and what else to know about this fit."""
        from eigenlens.present.summary import unfitted

        return [*unfitted(self.model), *map(str, self.remarks)]

    @cached_property
    def solver(self) -> Solver:
        """The route taken, its precision, why, and the largest |Cv - λv| / λ that it left."""
        return self.model.solver

    # Variance

    @_table
    def eigenvalues(self) -> Series:
        """(k,) The variance along each kept axis, largest first."""
        return labelled(self.model.eigenvalues, self.model.axis_names, name="eigenvalue")

    @_table
    def singular_values(self) -> Series:
        """(k,) Those of the standardised table: the roots of (n - ddof) λ."""
        return labelled(self.model.singular_values, self.model.axis_names, name="singular value")

    @property
    def total_variance(self) -> float:
        """Of the whole table: the trace of `matrix`."""
        return self.model.total

    @_table
    def spectrum(self) -> Series:
        """All min(n - 1, p) eigenvalues. There at least where n or p is at most 1000."""
        spectrum = self.model.spectrum
        return labelled(spectrum, [f"PC{j + 1}" for j in range(len(spectrum))], name="eigenvalue")

    @_table
    def variance(self) -> DataFrame:
        """(k, 3) Each component's `variance` (SS loadings), `proportion` and `cumulative`."""
        return labelled(
            self.model.variance, self.model.names, ["variance", "proportion", "cumulative"]
        )

    # Variables

    @_table
    def eigenvectors(self) -> DataFrame:
        """(p, k) The unit axes V, never rotated."""
        return self._by_variable(self.model.axes, self.model.axis_names)

    @_table
    def loadings(self) -> DataFrame:
        """(p, k) L = V √λ, then rotated: the pattern, if the rotation is oblique."""
        return self._by_variable(self.model.loadings, self.model.names)

    @_table
    def correlations(self) -> DataFrame:
        """(p, k) Of the variables with the components: the structure."""
        return self._by_variable(self.model.correlations, self.model.names)

    @_table
    def component_correlations(self) -> DataFrame:
        """(k, k) Φ, which is the identity unless the rotation is oblique."""
        return labelled(self.model.component_correlations, self.model.names, self.model.names)

    @_table
    def score_weights(self) -> DataFrame:
        """(p, k) Standardised rows times these are `standard_scores`."""
        return self._by_variable(self.model.score_weights, self.model.names)

    @_table
    def communalities(self) -> Series:
        """(p,) h2: the variance of each variable that the kept components hold."""
        return self._by_variable(self.model.communalities, name="h2")

    @_table
    def uniquenesses(self) -> Series:
        """(p,) u2: the variance of each variable that they miss."""
        return self._by_variable(self.model.uniquenesses, name="u2")

    @_table
    def complexity(self) -> Series:
        """(p,) Hofmann's index: about how many components each variable loads on."""
        return self._by_variable(self.model.complexity, name="complexity")

    @_table
    def contributions(self) -> DataFrame:
        """(p, k) Each variable's percent of each axis."""
        return self._by_variable(self.model.contributions, self.model.axis_names)

    @_table
    def cos2(self) -> DataFrame:
        """(p, k) The share of each variable that each axis holds."""
        return self._by_variable(self.model.cos2, self.model.axis_names)

    # The matrix

    @_table
    def matrix(self) -> DataFrame:
        """(p, p) The correlations or covariances C. There at least where p is at most 1000."""
        return self._by_variable(self.model.matrix, self.model.variables)

    @_table
    def reproduced(self) -> DataFrame:
        """(p, p) LΦL': the matrix that the kept components rebuild."""
        return self._by_variable(self.model.reproduced, self.model.variables)

    @_table
    def residuals(self) -> DataFrame:
        """(p, p) `matrix` less `reproduced`."""
        return self._by_variable(self.model.residuals, self.model.variables)

    @property
    def rmsr(self) -> float:
        """The root mean square of the residuals off the diagonal."""
        return self.model.off_diagonal[0]

    @property
    def off_diagonal_fit(self) -> float:
        """1 less the ratio of the squares of `residuals` to those of `matrix`, off the diagonal."""
        return self.model.off_diagonal[1]

    # Rows

    @_table
    def scores(self) -> DataFrame:
        """(n, k) The fitted rows, with the variances of `variance`. Lazy for Dask."""
        return self.scored_rows.table(formulas.scores, self.model.names)

    @_table
    def standard_scores(self) -> DataFrame:
        """(n, k) The fitted rows, with unit variance."""
        return self.scored_rows.table(formulas.standard_scores, self.model.names)

    @_table
    def row_contributions(self) -> DataFrame:
        """(n, k) Each row's percent of each axis."""
        return self.scored_rows.table(formulas.contributions, self.model.axis_names)

    @_table
    def row_cos2(self) -> DataFrame:
        """(n, k) The share of each row's squared distance from the mean that each axis holds."""
        return self.scored_rows.table(formulas.cos2, self.model.axis_names)

    @property
    def supplementary(self) -> Supplementary:
        """`.correlations` of supplementary numbers; `.centroids`, `.v_test`, `.eta2` of groups."""
        import pandas as pd

        model, described = self.model, self.supplementary_tables
        if described is None:
            if model.schema.groups or model.schema.numbers:
                raise UnavailableError(
                    "Describing these columns takes a second pass, which an iterator cannot give. "
                    "Fit a list of blocks."
                )
            none = np.empty((0, model.k))
            described = SupplementaryTables(none, [], none, none, [], none)
        levels = pd.MultiIndex.from_tuples(described.levels, names=["column", "level"])
        return Supplementary(
            labelled(described.correlations, list(model.schema.numbers), model.names).copy(),
            pd.DataFrame(described.centroids, levels, model.names, copy=True),
            pd.DataFrame(described.v_test, levels, model.names, copy=True),
            labelled(described.eta2, described.groups, model.names).copy(),
        )

    # New rows

    def transform(self, data: Any) -> Any:
        """The scores (m, k) of any rows (m, p), in the kind of container that they came in.

        Columns are matched by name where both sides have names. A row with gaps is scored from
        the cells that it has. Sparse rows give a dense array, Dask a lazy one, and a path pandas.

        >>> import eigenlens as el
        >>> fit = el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1)
        >>> fit.transform([[2.5, 5], [4, 8]]).round(2)
        array([[0.  ],
               [1.69]])
        """
        return map_like(data, self.model.open, self.projector, self.model.names)

    def inverse_transform(self, scores: Any) -> Any:
        """The rows (m, p), in their own units, that scores (m, k) stand for.

        >>> import eigenlens as el
        >>> el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1).inverse_transform([[0.0]])
        array([[2.5, 5. ]])
        """
        model = self.model
        need_rows(model, "inverse_transform")
        weights = (model.loadings / np.sqrt(model.variances)).T * model.scaling.scales
        restorer = Reconstructor(weights, model.scaling.means)
        return map_like(
            scores,
            partial(open_table, request=Schema(model.names, model.k)),
            restorer,
            model.variables,
        )

    def outliers(
        self, data: Any, *, level: float = 0.99, fitted: bool = False, contributions: bool = False
    ) -> DataFrame:
        """For each row, Hotelling's `t2` and the squared residual `q`, against their limits.

        A share `level` of clean rows stays under each limit. `fitted` says that these are the rows
        that were fitted, whose limits differ. A `flagged` row has its `cause`: a variable's name,
        with its `observed` value and the one `expected` from the rest of the row. `contributions`
        adds each variable's part in both measures. `.attrs["expected_by_chance"]` is how many of
        so many clean rows would be flagged, and `.attrs["notes"]` says what the limits assume.

        >>> import eigenlens as el
        >>> table = el.read("examples/decathlon.csv")
        >>> fit = el.pca(table, 4, exclude=["Rank", "Points"])
        >>> fit.outliers(table[:1].assign(Discus=4.375))[["flagged", "cause"]]
                 flagged   cause
        Athlete
        SEBRLE      True  Discus
        """
        from eigenlens.model.outliers import outliers

        return outliers(self.model, data, level, fitted, contributions)

    def impute(self, data: Any) -> Any:
        """The table with each gap in a variable at its expectation, given the rest of its row.

        >>> import eigenlens as el
        >>> fit = el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1)
        >>> fit.impute([[4, float("nan")]]).round(1)
        array([[4. , 7.7]])
        """
        from eigenlens.model.imputing import imputed

        need_rows(self.model, "impute", ordinal=False)
        return imputed(self.model, data)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `load`: all that scores and judges new rows, and no fitted row."""
        from eigenlens.model.storage import save

        save(self.model, self.supplementary_tables, path)

    def __repr__(self) -> str:
        from eigenlens.present.document import as_text

        return as_text(self._summary)

    def _repr_html_(self) -> str:
        from eigenlens.present.document import as_html

        return as_html(self._summary)

    @cached_property
    def _summary(self) -> list[Section]:
        from eigenlens.present.summary import summary

        rows = self.rows if isinstance(self.rows, Rows) else None
        return summary(self.model, rows, self.supplementary_tables, list(map(str, self.remarks)))

    @cached_property
    def remarks(self) -> tuple[Note, ...]:
        from eigenlens.model.observations import observations

        rows = self.rows if isinstance(self.rows, Rows) else None
        return (*self.model.notes, *map(as_note, observations(self.model, rows)))

    @cached_property
    def supplementary_tables(self) -> SupplementaryTables | None:
        schema, rows = self.model.schema, self.rows
        if not isinstance(rows, Rows) or not (schema.groups or schema.numbers):
            return None
        return SupplementaryMoments.of(rows.scores, rows.block, schema).described(schema)

    @property
    def scored_rows(self) -> Rows | LazyRows:
        if isinstance(self.rows, NoRows):
            raise UnavailableError("no-rows", self.rows.value)
        return self.rows

    @cached_property
    def projector(self) -> Projector:
        need_rows(self.model, "transform")
        return Projector(Imputer.of(self.model), self.model.reported(self.model.axes))

    def _by_variable(self, values: Any, columns: Any = None, name: Any = None) -> Any:
        return labelled(values, self.model.variables, columns, name)
