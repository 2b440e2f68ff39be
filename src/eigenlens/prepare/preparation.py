"""All that a model does to a table's columns before it centres and scales them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.memory import MemorySource
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, Lazy, materialised
from eigenlens.data.table import Table
from eigenlens.names import counted
from eigenlens.notes import warn_of_changes
from eigenlens.prepare.categories import (
    Category,
    Codes,
    codes_of,
    unseen_level_notes,
    with_indicators,
)
from eigenlens.prepare.chain import Chain
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps import step_from_record

_STEP_COST = 2e-9  # seconds a cell, for each step, whenever values that are not held are read


@dataclass(frozen=True)
class Preparation:
    """The fitted variables are the numbers that the steps leave, and then the levels' indicators.

    With no arguments it does nothing, and names no columns.
    """

    chain: Chain = field(default_factory=Chain)
    categories: tuple[Category, ...] = ()
    column_weights: Floats | None = None  # one for each of `columns`

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.chain.steps

    @property
    def learns(self) -> bool:
        """Whether the prepared value of a row depends on which rows were fitted."""
        return any(step.learns for step in self.steps) or bool(self.categories)

    # The variables

    @property
    def n_numbers(self) -> int:
        return len(self.chain.names[-1])

    @cached_property
    def columns(self) -> list[Hashable]:
        """The input columns that are fitted: numbers, and then categories."""
        return [*self.chain.names[-1], *(category.name for category in self.categories)]

    @cached_property
    def level_labels(self) -> list[str]:
        return [label for category in self.categories for label in category.labels]

    @cached_property
    def variables(self) -> Sequence[Any]:
        numbers = self.chain.names[-1]
        return [*numbers, *self.level_labels] if self.categories else numbers

    @cached_property
    def column_of(self) -> NDArray[np.intp]:
        """For each variable, its column's place in `columns`."""
        sizes = [1] * self.n_numbers + [len(category.levels) for category in self.categories]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def redundant(self) -> int:
        """The dimensions that the variables lack, since a category's indicators add up to 1."""
        return sum(len(category.levels) > 1 for category in self.categories)

    @cached_property
    def weights(self) -> Floats | None:
        """What each variable's variance is multiplied by after scaling, or None if all by 1."""
        if self.column_weights is None and not self.categories:
            return None
        levels = (category.answered * (1 - category.shares) for category in self.categories)
        return np.concatenate([np.ones(self.n_numbers), *levels]) * self.given_weights

    @cached_property
    def given_weights(self) -> Floats | float:
        """For each variable, the weight that the user gave its column."""
        return 1.0 if self.column_weights is None else self.column_weights[self.column_of]

    def unweighted(self, loadings: Floats) -> Floats:
        """(..., p, k) Of the variables as they were before `column_weights`, from those after."""
        if self.column_weights is None:
            return loadings
        return loadings / np.sqrt(self.column_weights[self.column_of, None])

    # Rows

    def applied(self, table: Table, new_rows: bool = True) -> Table:
        """A table of the input columns as one of the variables. New rows are checked for levels."""
        if self.steps:
            table = _with_steps(table, self.chain)
        if not self.categories:
            return table
        if table.source.in_memory:
            return self.coded_in_memory(table, self._codes(table.source.block, new_rows))
        return table.transformed(partial(self._coded, new_rows), self.variables)

    def coded_in_memory(self, table: Table, codes: list[Codes]) -> Table:
        """Finding each cell's level costs more than the fit, so it is not repeated in each pass."""
        assert table.source.in_memory
        block = with_indicators(table.source.block, self.categories, codes, self.chain.passes_gaps)
        return _holding(table, replace(block, variables=self.variables))

    def _coded(self, new_rows: bool, block: Block) -> Block:
        codes = self._codes(block, new_rows)
        return with_indicators(block, self.categories, codes, self.chain.passes_gaps)

    def _codes(self, block: Block, new_rows: bool) -> list[Codes]:
        codes = codes_of(block, [category.name for category in self.categories])
        if new_rows:
            warn_of_changes(unseen_level_notes(self.categories, codes))
        return codes

    # Back to the user's units

    @property
    def irreversible(self) -> list[str]:
        """The steps that `restored` cannot undo: all up to the last that is not invertible."""
        last = max((j for j, step in enumerate(self.steps) if not step.invertible), default=-1)
        return [step.text for step in self.steps[: last + 1]]

    def restored(self, values: Floats, variables: NDArray[np.intp] | None = None) -> Floats:
        """Prepared values in the input's units, or else as the `irreversible` steps left them.

        The values are whole rows, or single cells of the `variables` at these positions.
        """
        undone = self.steps[len(self.irreversible) :]
        if not undone:
            return values
        positions = np.arange(values.shape[-1]) if variables is None else variables
        is_number = positions < self.n_numbers
        numbers = values
        with np.errstate(over="ignore"):
            for step in reversed(undone):
                numbers = step.invert(numbers)
        return np.where(is_number, numbers, values)

    # In words, and in a file

    def sentence(self) -> str:
        """For a methods paragraph. It holds none of the user's names, and may be empty."""
        sentences = []
        if self.steps:
            texts = ", ".join(step.text for step in self.steps)
            clauses = "; then ".join(step.describe() for step in self.steps)
            sentences.append(f"The data were prepared by {texts}: {clauses}.")
        if self.categories:
            method = "factor analysis of mixed data (FAMD)"
            if not self.n_numbers:
                method = "multiple correspondence analysis (MCA), on the scale of FAMD"
            sentences.append(
                f"The {counted(len(self.level_labels), 'level')} of "
                f"{counted(len(self.categories), 'categorical column')} were coded as indicators, "
                f"each divided by the square root of its share of the rows, as in {method}."
            )
        if self.column_weights is not None:
            sentences.append("The columns were weighted after scaling.")
        return " ".join(sentences)

    def to_record(self) -> dict[str, Any]:
        return {
            "steps": [step.to_record() for step in self.steps],
            "passes_gaps": self.chain.passes_gaps,
            "categories": [dict(vars(category)) for category in self.categories],
            "column_weights": self.column_weights,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any] | None, schema: Schema) -> "Preparation":
        if record is None:
            return UNPREPARED
        steps = tuple(map(step_from_record, record["steps"]))
        categories = tuple(Category(**each) for each in record["categories"])
        chain = Chain(schema.variables, steps, record["passes_gaps"])
        preparation = cls(chain, categories, record["column_weights"])
        weights = preparation.weights
        if weights is not None and weights.shape != (len(preparation.variables),):
            raise ValueError("the weights do not agree with the variables")
        return preparation


UNPREPARED = Preparation()


def _with_steps(table: Table, chain: Chain) -> Table:
    prepared = table.transformed(chain, chain.names[-1])
    source = prepared.source
    if source.in_memory:
        block = source.block
        if not isinstance(block.values, Lazy):
            return prepared
        if source.n_columns <= len(chain.inputs) / 4:  # so little that it is best made only once
            return _holding(prepared, replace(block, values=materialised(block.values)))
    source.pass_cost += _STEP_COST * len(chain.steps) * len(chain.inputs) / source.n_columns
    return prepared


def _holding(table: Table, block: Block) -> Table:
    source = MemorySource(block)
    source.progress = table.source.progress
    return replace(table, source=source)
