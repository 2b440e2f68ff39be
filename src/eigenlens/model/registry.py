"""The registry of a result's tables. JSON and the workbook hold whatever it lists."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.errors import UnavailableError
from eigenlens.model.model import Model

_COPIED_CELLS = 1_000_000  # a larger table is shared with its readers, and read-only


class Sheet(NamedTuple):
    """Where a table goes in the workbook. Tables that share a sheet stand side by side."""

    name: str
    caption: str
    in_blocks: bool = False  # its rows are variables, sorted by the component that each loads on
    when: Callable[[Model], bool] | None = None  # where it is worth a reader's time


class Entry(NamedTuple):
    name: str  # of the result's member; "a.b" is a part of the member a
    read: Callable[[Any], Any]
    sheet: Sheet | None
    when: Callable[[Model], bool] | None  # where it applies


REGISTRY: list[Entry] = []


def table(
    sheet: Sheet | None = None, *, when: Callable[[Model], bool] | None = None, listed: bool = True
) -> Callable[[Callable[[Any], Any]], Any]:
    """Declare a table of the result, which is built when first read.

    Readers get copies, so none can change the fit. The rows' tables are not `listed`.
    """

    def declare(build: Callable[[Any], Any]) -> Any:
        @wraps(build)
        def read(fit: Any) -> Any:
            built = vars(fit).setdefault("_built", {})
            if build.__name__ not in built:
                built[build.__name__] = build(fit)
            found = built[build.__name__]
            if not isinstance(found, pd.DataFrame | pd.Series):
                return found  # lazy, in Dask
            return found.copy(deep=found.size <= _COPIED_CELLS)

        if listed:
            REGISTRY.append(Entry(build.__name__, read, sheet, when))
        return property(read)

    return declare


def tables_of(fit: Any, sheets_only: bool = False) -> Iterator[tuple[Entry, Any]]:
    """Each table that a fit has: the members for JSON, or those with a sheet for the workbook."""
    for entry in REGISTRY:
        if (entry.sheet is None) if sheets_only else ("." in entry.name):
            continue
        conditions = [entry.when, entry.sheet.when if entry.sheet and sheets_only else None]
        if all(holds(fit.model) for holds in conditions if holds):
            with suppress(UnavailableError):
                if len(found := entry.read(fit)):
                    yield entry, found


def labelled(values: Any, rows: Sequence[Hashable], columns: Any = None, name: Any = None) -> Any:
    """A read-only array as a DataFrame, or as a Series if it has no columns."""
    values = np.asarray(values).view()
    values.flags.writeable = False
    if columns is None:
        return pd.Series(values, pd.Index(rows), name=name, copy=False)
    return pd.DataFrame(values, pd.Index(rows), pd.Index(columns), copy=False)
