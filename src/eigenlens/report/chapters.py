"""The sentences and tables of each chapter, from `present`. The templates lay them out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.diagnostics import Diagnostics, diagnose
from eigenlens.model.model import Model
from eigenlens.model.monitoring import in_time_order
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows
from eigenlens.plot.control_chart import without_path
from eigenlens.plot.indices import Indices
from eigenlens.plot.row_sample import RowSample
from eigenlens.present import (
    adequacy,
    answer,
    columns,
    components,
    disclosure,
    flagged,
    journal,
    methods,
    outliers,
    overview,
    retention,
    stability,
)
from eigenlens.present.document import Grid, Items, Part
from eigenlens.wording import Audience

MOST_COMPONENTS = 12  # that are described or tabled
_MOST_VARIABLES = 200
_WORST_SHOWN, _WORST_LISTED = 15, 2000  # flagged rows: at once, and in a list to unfold


@dataclass(frozen=True)
class Chapters:
    fit: PCAResult
    sample: RowSample | None
    bootstrap: Bootstrap | None
    shows_rows: bool  # whether anything may be said of a single row
    counted_gaps: bool  # whether the sample came from a table, whose missing values were counted

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def headline(self) -> str:
        words = overview.headline(self.model)
        return f"The model: {words}" if self._has_new_rows else words

    @cached_property
    def answer(self) -> list[str]:
        return answer.answer(self.model)

    @property
    def key(self) -> str:
        return answer.key(self.model)

    @cached_property
    def notes(self) -> Items:
        return Items(disclosure.notes_for_reader(self.fit.remarks, self.shows_rows))

    @property
    def data(self) -> list[str]:
        return [
            *overview.unfitted(self.model),
            self.model.preparation.sentence(),
            self._missing_values,
            *adequacy.adequacy(self._diagnostics),
        ]

    @cached_property
    def columns(self) -> Grid:
        gaps = None if self._has_new_rows else self._gaps
        return columns.columns_grid(self.model, self._diagnostics, gaps, _MOST_VARIABLES)

    @cached_property
    def count(self) -> list[Part]:
        model = self.model
        return [
            f"{retention.kept_sentence(model)}.",
            answer.rules_grid(model),
            journal.variance(model),
        ]

    @cached_property
    def meanings(self) -> list[Part]:
        model, rows, supplementary = self.model, self.fit.rows, self.fit.supplementary_tables
        named = rows if isinstance(rows, Rows) and self.shows_rows else None
        named = None if self._has_new_rows else named
        items = [
            components.meaning(model, j, named, supplementary, answer.NAME_WIDTH)
            for j in range(self._shown)
        ]
        return [
            Items(items),
            f"These are the first {self._shown} of {model.k:,}." if self._shown < model.k else "",
            journal.stability(model, self.bootstrap, self._shown),
        ]

    loadings_key = journal.LOADINGS_KEY

    @cached_property
    def loadings(self) -> list[Grid]:
        return journal.loadings(self.model, self._shown, _MOST_VARIABLES)

    @cached_property
    def intervals(self) -> Grid | None:
        if self.bootstrap is None or self.model.p > _MOST_VARIABLES:
            return None
        return stability.all_intervals(self.model, self.bootstrap, self._shown)

    @cached_property
    def shift(self) -> list[str]:
        """For new rows that seem to be in time order: whether they shifted for good."""
        sample = self.sample
        if sample is None or sample.trace is None or sample.limits is None:
            return []
        shift = sample.trace.shift(self.model, sample.limits)
        if not in_time_order(self.model, shift):
            return []
        return outliers.shift_sentences(shift and without_path(shift, sample), self.shows_rows)

    @cached_property
    def unusual(self) -> list[Part]:
        sample = self.sample
        if sample is None:
            return []
        if (limits := sample.limits) is None:
            return [flagged.NOT_CHECKED]
        incomplete = ""
        if self._has_new_rows and self._gaps is not None and self._gaps.any():
            incomplete = columns.missing_in_new_rows(self.model, self._gaps)
        unscored = sample.length - sample.n if self.counted_gaps else 0
        return [
            f"{outliers.flagged_sentence(sample.flagged, sample.n, limits)}.",
            flagged.measures_key(limits, unscored),
            *(note.text(Audience.READER) for note in limits.notes),
            incomplete,
            self._flagged_grid(self.listed[:_WORST_SHOWN]) if len(self.listed) else "",
        ]

    @cached_property
    def listed(self) -> Indices:
        """The flagged rows that the page names, worst first."""
        if self.sample is None or self.sample.limits is None or not self.shows_rows:
            return np.empty(0, np.intp)
        return self.sample.worst(_WORST_LISTED)

    @cached_property
    def flagged(self) -> Grid | None:
        """The whole list, where `unusual` has only its start."""
        return self._flagged_grid(self.listed) if len(self.listed) > _WORST_SHOWN else None

    @property
    def methods(self) -> str:
        limits = None if self.sample is None else self.sample.limits
        return methods.methods(
            self.model, self._diagnostics, self._missing_values, self.bootstrap, limits
        )

    def _flagged_grid(self, rows: Indices) -> Grid:
        sample = self.sample
        assert sample is not None and sample.checks is not None and sample.limits is not None
        names, checks = sample.names(rows), sample.checks.only(rows)
        return flagged.flagged_grid(
            self.model, names, checks, sample.limits, sample.flagged, sample.named
        )

    @property
    def _shown(self) -> int:
        return min(self.model.k, MOST_COMPONENTS)

    @property
    def _has_new_rows(self) -> bool:
        return self.sample is not None and not self.sample.fitted

    @cached_property
    def _diagnostics(self) -> Diagnostics | None:
        return diagnose(self.model, Audience.READER) if self.model.has_matrix else None

    @cached_property
    def _gaps(self) -> NDArray[np.intp] | None:
        if self.sample is None or not self.counted_gaps:
            return None
        return np.broadcast_to(self.sample.gaps, self.model.p)

    @property
    def _missing_values(self) -> str:
        return columns.missing_values(self.model, self._gaps if self._has_new_rows else None)
