"""A fit as a workbook: what a reader wants first, then the tables to look things up in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.io.paths import PathLike
from eigenlens.io.spreadsheet import write_workbook
from eigenlens.model.api import adequacy, choose_components
from eigenlens.model.registry import Sheet, tables_of
from eigenlens.model.result import PCAResult, model_of
from eigenlens.present.components import meaning
from eigenlens.present.loadings import reading_order
from eigenlens.present.overview import headline
from eigenlens.present.retention import kept_sentence
from eigenlens.present.summary import note_texts
from eigenlens.wording import Audience

_MOST_MEANINGS = 20


def write_tables(fit: PCAResult, path: PathLike, *, stability: Bootstrap | None = None) -> None:
    """Write a workbook (.xlsx) with a sheet for each table of a fit, and nothing of its rows.

    `stability` is the result of `bootstrap`, and adds its intervals.

    >>> import tempfile
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     el.write_tables(fit, f"{folder}/tables.xlsx")
    """
    model = model_of(fit)
    side_by_side: dict[Sheet, list[Any]] = {}
    for sheet, table in [*_summary(fit), *_registered(fit), *_tests(fit), *_intervals(stability)]:
        side_by_side.setdefault(sheet, []).append(table)
    book, order = {}, reading_order(model, np.arange(model.p))
    for sheet, tables in side_by_side.items():
        table = pd.concat(tables, axis=1)
        book[sheet.name] = table.iloc[order] if sheet.in_blocks else table
        book[sheet.name].attrs["caption"] = sheet.caption
    write_workbook(path, book)


def _summary(fit: PCAResult) -> Iterator[tuple[Sheet, Any]]:
    model, supplementary = fit.model, fit.supplementary_tables
    lines = [("Analysis", headline(model)), ("Kept", kept_sentence(model))]
    for j in range(min(model.k, _MOST_MEANINGS)):
        lines.append(("Component", meaning(model, j, None, supplementary, width=200)))
    lines += [("Note", note) for note in note_texts(fit, Audience.READER)]
    kinds, texts = zip(*lines, strict=True)
    yield Sheet("Summary", "Principal component analysis"), pd.Series(texts, kinds, name="Text")


def _registered(fit: PCAResult) -> Iterator[tuple[Sheet, Any]]:
    for entry, table in tables_of(fit, sheets_only=True):
        assert entry.sheet is not None
        if table.index.nlevels > 1:
            table.index = [" = ".join(map(str, labels)) for labels in table.index]
        yield entry.sheet, table.map(_cell)


def _cell(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def _tests(fit: PCAResult) -> Iterator[tuple[Sheet, Any]]:
    model = fit.model
    values = fit.spectrum if model.has_spectrum else fit.eigenvalues
    shares = values / model.total
    yield (
        Sheet("Eigenvalues", "Eigenvalues, before any rotation"),
        pd.DataFrame({"eigenvalue": values, "proportion": shares, "cumulative": shares.cumsum()}),
    )
    counts = choose_components(fit).astype(float)
    yield Sheet("How many", "The components that each rule would keep"), counts
    if model.has_matrix:
        tests = adequacy(fit)._asdict()
        by_variable, notes = tests.pop("kmo_by_variable"), tests.pop("notes")
        caption = " ".join(["KMO, Bartlett's test and sufficiency.", *map(str, notes)])
        yield Sheet("Adequacy", caption), pd.Series(tests, name="value")
        yield Sheet("KMO", "Sampling adequacy of each variable"), by_variable


def _intervals(bootstrap: Bootstrap | None) -> Iterator[tuple[Sheet, Any]]:
    if bootstrap is None:
        return
    ends = pd.concat(
        [bootstrap.loadings_low.add_suffix(" low"), bootstrap.loadings_high.add_suffix(" high")],
        axis=1,
    )
    in_pairs = np.arange(ends.shape[1]).reshape(2, -1).T.ravel()
    caption = f"{100 * bootstrap.level:g}% bootstrap intervals of the loadings"
    yield Sheet("Intervals", caption), ends.iloc[:, in_pairs]
    yield Sheet("Stability", "Median congruence with the bootstrap's draws"), bootstrap.stability
