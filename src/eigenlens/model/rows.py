"""What a result keeps of the fitted rows: their scores, and their names and groups."""

import operator
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from enum import Enum
from functools import cached_property, partial
from typing import Any

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.data.outputs import Collected, collect_several, described
from eigenlens.data.row_labels import row_index, row_names
from eigenlens.data.source import Block, as_several
from eigenlens.data.storage import Floats, to_host
from eigenlens.data.table import Table
from eigenlens.linalg.eigenpairs import Projection
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.tiles import row_squares
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model
from eigenlens.model.scoring import Projector
from eigenlens.names import printable

Formula = Callable[[Model, Projection, Any], Floats]
"""A table of the rows, from their projection on the axes. Only `contributions` takes `shares`."""


def scores(model: Model, rows: Projection, shares: Any) -> Floats:
    return model.reported(rows.scores)


def standard_scores(model: Model, rows: Projection, shares: Any) -> Floats:
    return model.turned(rows.scores / np.sqrt(model.eigenvalues))


def cos2(model: Model, rows: Projection, shares: Any) -> Floats:
    return np.minimum(ratio(rows.scores**2, rows.squared_lengths[:, None]), 1)


def contributions(model: Model, rows: Projection, shares: Any) -> Floats:
    """Each row's percent of Σw·score². `shares` is w over that sum, for each axis."""
    return np.asarray(100 * rows.scores**2 * shares)


def projector_of(model: Model) -> Projector:
    gaps = "skip" if model.estimation.missing == "drop" else "fill"
    return Projector(Imputer.of(model), model.axes, gaps=gaps)


class NoRows(Enum):
    """Why a result has no tables of its rows, as the template of the error."""

    MATRIX = "A fit from a matrix has no scores, as it has no rows. Fit the table itself."
    ITERATOR = (
        "There are no scores, as an iterator can be read only once. "
        "Pass the rows again to transform, or fit a list of blocks."
    )
    NOT_ASKED = "The rows were not scored, as `scores=False`. Score them with transform."
    LOADED = "A model file holds no rows. Score some with transform."


class Rows:
    """Scored rows in memory. Their projection may be `known`, on at least the model's axes."""

    def __init__(self, model: Model, table: Table, known: Projection | None = None) -> None:
        self.model = model
        projector, k = projector_of(model), model.k
        dtype, work = projector.precision(table.source.precision), 2 * k + 2
        if known is not None:
            arrays = known.scores[:, :k], known.squared_lengths
            values = tuple(np.ascontiguousarray(each, dtype) for each in arrays)
            collected = described(values, table.source.block, table.schema)
        elif k == model.varying and dtype is table.source.precision:
            collected = collect_several(table, as_several(projector), [(k,)], dtype, work)
        else:
            collected = collect_several(table, projector.projections, [(k,), ()], dtype, work)
        on_axes, *self._measured_lengths = collected.values
        self._all: Collected = collected._replace(values=on_axes)

    @cached_property
    def _squared_lengths(self) -> Floats:
        """On a full set of axes they were not measured, as a row is as long as its scores."""
        if self._measured_lengths:
            return to_host(self._measured_lengths[0])
        return np.asarray(row_squares(to_host(self._all.values), None))

    def reoriented(self, model: Model, signs: Floats | None = None) -> "Rows":
        """The same rows under a model whose axes are this one's times these signs."""
        rows = copy(self)
        for name in ("block", "projection", "scores", "extremes"):
            vars(rows).pop(name, None)
        rows.model = model
        if signs is not None and np.any(signs < 0):
            values = to_host(self._all.values)
            rows._all = self._all._replace(values=values * signs.astype(values.dtype))
        return rows

    @property
    def table_length(self) -> int:
        """The count of all the rows, fitted or not."""
        return int(self._all.values.shape[0])

    @cached_property
    def positions(self) -> Any:
        """The positions of the rows that were fitted."""
        if self.model.estimation.missing != "drop":
            return slice(None)
        return np.flatnonzero(~np.isnan(self._squared_lengths))

    @cached_property
    def block(self) -> Block:
        """The scores on the axes, beside the columns not fitted."""
        values, weights, others = self._all
        block = Block(to_host(values), (), weights, others)
        if isinstance(self.positions, slice):
            return block
        block = block.only(self.positions)
        block.values = to_host(values)[self.positions]
        return block

    @cached_property
    def projection(self) -> Projection:
        return Projection(self.block.values, self._squared_lengths[self.positions])

    @cached_property
    def index(self) -> Any:
        n = self._all.values.shape[0]
        return row_index(self._all.others, self.model.schema.row_names, n)[self.positions]

    @cached_property
    def names(self) -> list[str] | None:
        """The rows' names as text, if they have any."""
        names = row_names(self._all.others, self.model.schema.row_names)
        if names is None or isinstance(self.positions, slice):
            return names
        return [names[at] for at in self.positions]

    @cached_property
    def scores(self) -> Floats:
        return scores(self.model, self.projection, None)

    @cached_property
    def extremes(self) -> Any:
        """For each component, the positions of the lowest row and of the highest."""
        return np.stack([np.nanargmin(self.scores, axis=0), np.nanargmax(self.scores, axis=0)])

    def label(self, row: int) -> str | None:
        """One row's name, if the rows have names. It reads no other row's."""
        others, column = self.block.others, self.model.schema.row_names
        if others is None or not (others.index_names_rows() or column in others.names()):
            return None
        names = row_names(others.rows(slice(row, row + 1)), column)
        return (names[0] or None) if names else None

    def called(self, row: int, width: int = 60) -> str:
        """A row in a sentence: by its name, or else by its place among all the rows."""
        if (name := self.label(row)) is not None:
            return printable(name, width)
        place = row if isinstance(self.positions, slice) else self.positions[row]
        return f"number {place + 1:,} from the top"

    def table(self, formula: Formula, names: Sequence[str]) -> Any:
        values, shares = self.block.values, None
        if formula is contributions:
            weights = 1.0 if self.block.weights is None else self.block.weights[:, None]
            shares = weights / np.nansum(weights * values**2, axis=0, dtype=np.float64)
        table = formula(self.model, self.projection, shares).astype(values.dtype, copy=False).view()
        table.flags.writeable = False
        return pd.DataFrame(table, index=self.index, columns=names, copy=False)


class LazyRows:
    """Rows on Dask's workers, scored whenever a table of them is computed."""

    def __init__(self, model: Model, table: Table) -> None:
        self.model, self._source = model, table.source

    def reoriented(self, model: Model, signs: Floats | None = None) -> "LazyRows":
        rows = copy(self)
        rows.model = model
        return rows

    def table(self, formula: Formula, names: Sequence[str]) -> Any:
        source, totals = self._source, None
        if formula is contributions:
            totals = source.fold(partial(_squares, projector_of(self.model)), operator.add, 0)
        kernel = partial(_derived, self.model, formula, totals)
        return source.lazily(kernel, names, source.precision)


def _weights(block: Block) -> Any:
    return np.ones((len(block), 1)) if block.weights is None else block.weights[:, None]


def _squares(projector: Projector, block: Block) -> Floats:
    values = projector.project(block).scores
    return np.asarray(np.nansum(_weights(block) * values**2, axis=0))


def _derived(
    model: Model, formula: Formula, totals: Floats | None, block: Block
) -> Iterator[Floats]:
    rows = projector_of(model).project(block)
    shares = None if totals is None else _weights(block) / totals
    yield formula(model, rows, shares).astype(rows.scores.dtype)
