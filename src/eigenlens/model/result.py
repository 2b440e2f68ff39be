"""PCAResult: the tables of a fit, and what it does to rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, partial
from os import PathLike
from typing import Any, NoReturn

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.data.outputs import map_like
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block
from eigenlens.data.storage import Array, like, to_host
from eigenlens.data.table import open_table
from eigenlens.errors import InputError, UnavailableError
from eigenlens.model import storage
from eigenlens.model.categories import rare_level_notes
from eigenlens.model.imputer import Imputer
from eigenlens.model.imputing import impute_table
from eigenlens.model.model import Model, Solver
from eigenlens.model.orientation import Orientation, renamed, toward_columns, toward_model
from eigenlens.model.outliers import outliers
from eigenlens.model.remarks import remarks_on
from eigenlens.model.rows import LazyRows, NoRows, Rows
from eigenlens.model.scoring import Projector, Reconstructor, need_rows
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.model.tables import Tables
from eigenlens.notes import Note, warn_of_changes
from eigenlens.prepare.preparation import Preparation
from eigenlens.wording import Audience


class PCAResult(Tables):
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

    plane: PCAResult | None  # the same fit with a second axis for maps, where it keeps one

    def __init__(
        self,
        model: Model,
        rows: Rows | LazyRows | NoRows,
        supplementary: SupplementaryTables | None = None,
        plane: PCAResult | None = None,
    ) -> None:
        vars(self).update(model=model, rows=rows, plane=plane)
        if supplementary is not None:
            vars(self)["supplementary_tables"] = supplementary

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

    @property
    def row_names(self) -> list[str] | None:
        """The fitted rows' names as text, or None if they have none."""
        if isinstance(rows := self.scored_rows, LazyRows):
            raise UnavailableError(
                "names-on-workers",
                "The rows are on Dask's workers. Read their names from the frame.",
            )
        return None if rows.names is None else list(rows.names)

    @property
    def notes(self) -> list[str]:
        """What was left out, filled or repaired, and what else to know about this fit."""
        from eigenlens.present.summary import note_texts

        return note_texts(self, Audience.PYTHON)

    @cached_property
    def remarks(self) -> tuple[Note, ...]:
        """The notes as codes with fields."""
        rows = self.rows if isinstance(self.rows, Rows) else None
        noticed = remarks_on(self.model, rows, self.supplementary_tables)
        return (*self.model.notes, *rare_level_notes(self.model), *noticed)

    @property
    def solver(self) -> Solver:
        """The route taken, its precision, why, and the largest |Cv - λv| / λ that it left."""
        return self.model.solver

    @property
    def total_variance(self) -> float:
        """Of the whole table: the trace of `matrix`."""
        return self.model.total

    @property
    def rmsr(self) -> float:
        """The root mean square of the residuals off the diagonal."""
        return self.model.off_diagonal[0]

    @property
    def off_diagonal_fit(self) -> float:
        """1 less the ratio of the squares of `residuals` to those of `matrix`, off the diagonal."""
        return self.model.off_diagonal[1]

    # Names, signs and order

    def rename(self, names: Mapping[str, str]) -> PCAResult:
        """A new result whose components have these names in every table, figure and file.

        >>> import eigenlens as el
        >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"])
        >>> fit.rename({"PC1": "Ability"}).scores.columns.tolist()
        ['Ability', 'PC2']
        """
        if not (names := _by_component(names, "rename")):
            return self
        model = renamed(self.model, names)
        rows = self.rows if isinstance(self.rows, NoRows) else self.rows.reoriented(model)
        plane = self.plane and self.plane.rename({self.plane.model.names[0]: model.names[0]})
        return PCAResult(model, rows, self.supplementary_tables, plane)

    def orient(self, targets: Mapping[str, Hashable]) -> PCAResult:
        """A new result in which each of these components rises with its target.

        A target is a variable, a supplementary number, or a level written as "column=level".

        >>> import eigenlens as el
        >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"])
        >>> fit.orient({"PC1": "X100m"}).loadings.loc["X100m"].round(2).tolist()
        [0.82, 0.34]
        """
        if not (targets := _by_component(targets, "orient")):
            return self
        return self._oriented(toward_columns(self.model, self.supplementary_tables, targets))

    def align(self, other: PCAResult) -> PCAResult:
        """A new result with the signs, and once rotated the order, that best match another fit.

        >>> import eigenlens as el
        >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"])
        >>> fit.orient({"PC1": "X100m"}).align(fit).loadings.equals(fit.loadings)
        True
        """
        return self._oriented(toward_model(self.model, model_of(other)))

    def _oriented(self, orientation: Orientation) -> PCAResult:
        model = orientation.of_model(self.model)
        rows = self.rows
        supplementary = self.supplementary_tables
        if not isinstance(rows, NoRows):
            rows = rows.reoriented(model, orientation.signs if model.rotation is None else None)
        plane = self.plane and self.plane._oriented(
            Orientation(np.arange(2), np.r_[orientation.signs, 1.0])
        )
        return PCAResult(
            model, rows, supplementary and orientation.of_supplementary(supplementary), plane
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
        return map_like(data, self.model.open, self._projector, self.model.names)

    def inverse_transform(self, scores: Any) -> Any:
        """The rows (m, p), in their own units, that scores (m, k) stand for.

        Steps of `prepare` are undone as far as they can be, and a warning names the rest.

        >>> import eigenlens as el
        >>> el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1).inverse_transform([[0.0]])
        array([[2.5, 5. ]])
        """
        model = self.model
        need_rows(model, "inverse_transform")
        weights = (model.pattern / np.sqrt(model.variances)).T * model.scaling.scales
        restorer = Reconstructor(weights, model.scaling.means)
        if irreversible := model.preparation.irreversible:
            warn_of_changes([Note("rows-in-prepared-units", steps=irreversible)])
        return map_like(
            scores,
            partial(open_table, purpose=Schema(model.names, model.k)),
            partial(_restored, restorer, model.preparation),
            model.variables,
        )

    def outliers(
        self, data: Any, *, level: float = 0.99, fitted: bool = False, contributions: bool = False
    ) -> pd.DataFrame:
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
        0     True  Discus
        """
        return outliers(self.model, data, level, fitted, contributions)

    def impute(self, data: Any) -> Any:
        """The table with each gap in a variable at its expectation, given the rest of its row.

        >>> import eigenlens as el
        >>> fit = el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1)
        >>> fit.impute([[4, float("nan")]]).round(1)
        array([[4. , 7.7]])
        """
        need_rows(self.model, "impute", pearson_only=True)
        return impute_table(self.model, data)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file for `load`: all that scores and judges new rows, and no fitted row."""
        storage.save(self.model, self.supplementary_tables, path)

    def __repr__(self) -> str:
        from eigenlens.present.summary import summary
        from eigenlens.present.text import as_text

        return as_text(summary(self, Audience.PYTHON))

    def _repr_html_(self) -> str:
        from eigenlens.plot.saving import scree_svg
        from eigenlens.present.html import as_html
        from eigenlens.present.summary import summary

        return as_html(summary(self, Audience.PYTHON), scree_svg(self))

    @cached_property
    def _projector(self) -> Projector:
        need_rows(self.model, "transform")
        return Projector(Imputer.of(self.model), self.model.reported(self.model.axes))


def _restored(restorer: Reconstructor, preparation: Preparation, block: Block) -> Iterator[Array]:
    for rows in restorer(block):
        yield like(rows, preparation.restored(to_host(rows))) if preparation.steps else rows


def model_of(fit: Any) -> Model:
    if not isinstance(fit, PCAResult):
        raise InputError(
            "not-a-fit",
            "fit must be the result of pca, not a {kind}. Fit first.",
            kind=type(fit).__name__,
        )
    return fit.model


def _by_component(given: Any, method: str) -> dict[str, Any]:
    if not hasattr(given, "items"):
        raise InputError(
            "not-a-mapping",
            '{method} takes a mapping by component, such as {{"PC1": "size"}}, not {given:quoted}.',
            method=method,
            given=given,
        )
    return dict(given.items())
