"""The tables of a result: a model's numbers under the user's own labels.

A table is one entry here. `@table` makes it a member of the result, and lists it for JSON and,
if it names a sheet, for the workbook. The sheets come in the order of their first tables.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.errors import UnavailableError
from eigenlens.model import rows as formulas
from eigenlens.model.categories import fitted_column_names, level_scores, squared_loadings
from eigenlens.model.model import Model
from eigenlens.model.registry import REGISTRY, Entry, Sheet, labelled, table
from eigenlens.model.rows import LazyRows, NoRows, Rows
from eigenlens.model.scoring import need_rows
from eigenlens.model.supplementary import SupplementaryMoments, SupplementaryTables, describe

_MOST_SHEET_VARIABLES = 250  # in a square matrix, which nobody reads beyond that


def _has_rows(model: Model) -> bool:
    return not model.from_matrix


def _has_categories(model: Model) -> bool:
    return bool(model.preparation.categories)


def _is_readable(model: Model) -> bool:
    return model.p <= _MOST_SHEET_VARIABLES


_has_matrix = attrgetter("has_matrix")
_LOADINGS = Sheet(
    "Loadings", "Loadings, sorted, with communality (h2) and uniqueness (u2)", in_blocks=True
)
_WEIGHTS = Sheet(
    "Score weights", "Standard score = the sum of weight * (value - mean) / scale", when=_has_rows
)


class Supplementary(NamedTuple):
    """How the columns that were not fitted go with the components.

    `correlations` is (numbers, k). `centroids` and `v_test` are (levels, k), indexed by column
    and level; a v-test beyond ±2 is unlikely by chance. `eta2` is (groups, k): the share of each
    component's variance that lies between a column's levels. `p_values` is (numbers and groups, k):
    the t test of each correlation and the F test of each η².
    """

    correlations: pd.DataFrame
    centroids: pd.DataFrame
    v_test: pd.DataFrame
    eta2: pd.DataFrame
    p_values: pd.DataFrame


class Tables:
    """With n rows, p variables and k components."""

    model: Model
    rows: Rows | LazyRows | NoRows

    def _by_variable(self, values: Any, columns: Any = None, name: Any = None) -> Any:
        return labelled(values, self.model.variables, columns, name)

    @property
    def _column_weights(self) -> Any:
        return self.model.preparation.given_weights

    def _of_rows(self, formula: formulas.Formula, names: Sequence[Hashable]) -> Any:
        return self.scored_rows.table(formula, list(map(str, names)))

    @property
    def scored_rows(self) -> Rows | LazyRows:
        """What the tables of the rows are made from."""
        if isinstance(self.rows, NoRows):
            raise UnavailableError("no-rows", self.rows.value)
        return self.rows

    # Loadings

    @table(_LOADINGS)
    def loadings(self) -> pd.DataFrame:
        """(p, k) L = V √λ, then rotated: the pattern, if the rotation is oblique.

        `column_weights` are divided out again, here and in h2 and u2, as in FactoMineR.
        """
        return self._by_variable(self.model.loadings, self.model.names)

    @table(_LOADINGS)
    def communalities(self) -> pd.Series:
        """(p,) h2: the variance of each variable that the kept components hold."""
        return self._by_variable(self.model.communalities / self._column_weights, name="h2")

    @table(_LOADINGS)
    def uniquenesses(self) -> pd.Series:
        """(p,) u2: the variance of each variable that they miss."""
        return self._by_variable(self.model.uniquenesses / self._column_weights, name="u2")

    @table(_LOADINGS)
    def complexity(self) -> pd.Series:
        """(p,) Hofmann's index: about how many components each variable loads on."""
        return self._by_variable(self.model.complexity, name="complexity")

    @table(
        Sheet(
            "Squared loadings",
            "With each component: r2 of a number, and eta2 of a categorical column",
            when=_has_categories,
        )
    )
    def squared_loadings(self) -> pd.DataFrame:
        """(columns, k) With each component: r² of a number, and η² of a categorical column."""
        return labelled(
            squared_loadings(self.model), fitted_column_names(self.model), self.model.names
        )

    @table(Sheet("Categories", "The mean scores of each fitted level"), when=_has_categories)
    def categories(self) -> pd.DataFrame:
        """(levels, k) The mean scores of each fitted level, labelled "column=level"."""
        labels = self.model.preparation.level_labels
        return labelled(level_scores(self.model), labels, self.model.names)

    # Variance

    @table(Sheet("Variance", "The variance of each kept component"))
    def variance(self) -> pd.DataFrame:
        """(k, 3) Each component's `variance` (SS loadings), `proportion` and `cumulative`."""
        columns = ["variance", "proportion", "cumulative"]
        return labelled(self.model.variance, self.model.names, columns)

    @table()
    def eigenvalues(self) -> pd.Series:
        """(k,) The variance along each kept axis, largest first."""
        return labelled(self.model.eigenvalues, self.model.axis_names, name="eigenvalue")

    @table()
    def singular_values(self) -> pd.Series:
        """(k,) Those of the standardised table: the roots of (n - ddof) λ."""
        return labelled(self.model.singular_values, self.model.axis_names, name="singular value")

    @table()
    def spectrum(self) -> pd.Series:
        """All min(n - 1, p) eigenvalues. There at least where n or p is at most 1000."""
        spectrum = self.model.spectrum
        names = list(map(self.model.axis_name, range(len(spectrum))))
        return labelled(spectrum, names, name="eigenvalue")

    @table(Sheet("Q2", "The share of held-out variance that each count of components predicts"))
    def q2(self) -> pd.Series:
        """Q² for each count of components from 0, where cross-validation chose the count."""
        if self.model.cross_validation is None:
            raise UnavailableError(
                "not-cross-validated",
                "Q2 is kept only by a fit with `n_components=cv`. Call cross_validate(fit, data).",
            )
        q2 = self.model.cross_validation.q2
        return labelled(q2, range(len(q2)), name="Q2").rename_axis("components")

    # Variables and components

    @table(Sheet("Correlations", "Correlations of the variables with the components"))
    def correlations(self) -> pd.DataFrame:
        """(p, k) Of the variables with the components: the structure."""
        return self._by_variable(self.model.correlations, self.model.names)

    @table(
        Sheet(
            "Component correlations",
            "Correlations among the components",
            when=attrgetter("oblique"),
        )
    )
    def component_correlations(self) -> pd.DataFrame:
        """(k, k) Φ, which is the identity unless the rotation is oblique."""
        return labelled(self.model.component_correlations, self.model.names, self.model.names)

    @table(Sheet("Eigenvectors", "Unit axes, never rotated"))
    def eigenvectors(self) -> pd.DataFrame:
        """(p, k) The unit axes V, never rotated."""
        return self._by_variable(self.model.axes, self.model.axis_names)

    @table(Sheet("Contributions", "Each variable's percent of each axis"))
    def contributions(self) -> pd.DataFrame:
        """(p, k) Each variable's percent of each axis."""
        return self._by_variable(self.model.contributions, self.model.axis_names)

    @table(Sheet("Cos2", "The share of each variable that each axis holds"))
    def cos2(self) -> pd.DataFrame:
        """(p, k) The share of each variable that each axis holds."""
        return self._by_variable(self.model.cos2, self.model.axis_names)

    # From rows to scores

    @table(_WEIGHTS, when=_has_rows)
    def means(self) -> pd.Series:
        """(p,) What was taken off each variable."""
        need_rows(self.model, "means")
        return self._by_variable(self.model.scaling.means, name="mean")

    @table(_WEIGHTS)
    def scales(self) -> pd.Series:
        """(p,) What each variable was then divided by."""
        scales = self.model.scaling.scales * np.sqrt(self._column_weights)
        return self._by_variable(scales, name="scale")

    @table(_WEIGHTS)
    def score_weights(self) -> pd.DataFrame:
        """(p, k) Standardised rows times these are `standard_scores`."""
        weights = self.model.score_weights * np.sqrt(self._column_weights).reshape(-1, 1)
        return self._by_variable(weights, self.model.names)

    @table(
        Sheet("Coefficients", "Score = the intercept + the sum of coefficient * value"),
        when=_has_rows,
    )
    def coefficients(self) -> pd.DataFrame:
        """(p, k) `scores` are prepared rows, in their own units, times these plus `intercepts`."""
        need_rows(self.model, "coefficients")
        return self._by_variable(self.model.coefficients, self.model.names)

    @table(Sheet("Intercepts", "What is added to the sum of coefficient * value"), when=_has_rows)
    def intercepts(self) -> pd.Series:
        """(k,) The scores of a prepared row of zeros."""
        need_rows(self.model, "intercepts")
        intercepts = np.negative(self.model.scaling.means @ self.model.coefficients)
        return labelled(intercepts, self.model.names, name="intercept")

    # The matrix

    @table(Sheet("Matrix", "The matrix analysed", when=_is_readable), when=_has_matrix)
    def matrix(self) -> pd.DataFrame:
        """(p, p) The correlations or covariances C. There at least where p is at most 1000."""
        return self._by_variable(self.model.matrix, self.model.variables)

    @table(when=_has_matrix)
    def reproduced(self) -> pd.DataFrame:
        """(p, p) LΦL': the matrix that the kept components rebuild."""
        return self._by_variable(self.model.reproduced, self.model.variables)

    @table(
        Sheet("Residuals", "What the kept components leave of the matrix", when=_is_readable),
        when=_has_matrix,
    )
    def residuals(self) -> pd.DataFrame:
        """(p, p) `matrix` less `reproduced`."""
        return self._by_variable(self.model.residuals, self.model.variables)

    # Supplementary columns

    @property
    def supplementary(self) -> Supplementary:
        """How the columns that were not fitted go with the components."""
        model, supplementary = self.model, self.supplementary_tables
        if supplementary is None and (model.schema.groups or model.schema.supplementary):
            raise UnavailableError(
                "supplementary-needs-pass",
                "Describing these columns takes a second pass, which an iterator cannot give. "
                "Fit a list of blocks.",
            )
        supplementary = supplementary or describe(None, {}, np.zeros(model.k), np.ones(model.k), 0)
        levels = pd.MultiIndex.from_tuples(supplementary.levels, names=["column", "level"])
        numbers, groups = list(model.schema.supplementary), supplementary.groups
        return Supplementary(
            labelled(supplementary.correlations, numbers, model.names).copy(),
            pd.DataFrame(supplementary.centroids, levels, model.names, copy=True),
            pd.DataFrame(supplementary.v_test, levels, model.names, copy=True),
            labelled(supplementary.eta2, groups, model.names).copy(),
            labelled(supplementary.p_values, numbers + groups, model.names).copy(),
        )

    @cached_property
    def supplementary_tables(self) -> SupplementaryTables | None:
        """The arrays behind `supplementary`."""
        schema, rows = self.model.schema, self.rows
        if not isinstance(rows, Rows) or not (schema.groups or schema.supplementary):
            return None
        return SupplementaryMoments.of(rows.scores, rows.block, schema).described()

    # Rows

    @table(listed=False)
    def scores(self) -> pd.DataFrame:
        """(n, k) The fitted rows, with the variances of `variance`. Lazy for Dask."""
        return self._of_rows(formulas.scores, self.model.names)

    @table(listed=False)
    def standard_scores(self) -> pd.DataFrame:
        """(n, k) The fitted rows, with unit variance."""
        return self._of_rows(formulas.standard_scores, self.model.names)

    @table(listed=False)
    def row_contributions(self) -> pd.DataFrame:
        """(n, k) Each row's percent of each axis."""
        return self._of_rows(formulas.contributions, self.model.axis_names)

    @table(listed=False)
    def row_cos2(self) -> pd.DataFrame:
        """(n, k) The share of each row's squared distance from the mean that each axis holds."""
        return self._of_rows(formulas.cos2, self.model.axis_names)


REGISTRY.extend(
    Entry(
        f"supplementary.{name}",
        attrgetter(f"supplementary.{name}"),
        Sheet(f"Supplementary {name}", f"Columns that were not fitted: {name}"),
        when=None,
    )
    for name in Supplementary._fields
)
