"""The rows of a file that `where` chooses."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from eigenlens.data.selectors import find
from eigenlens.errors import InputError
from eigenlens.io.cells import as_text
from eigenlens.io.raw import Batch
from eigenlens.names import listing, quoted
from eigenlens.notes import Note

_MOST_SEEN = 100  # different cells of a column, kept to suggest from


class RowFilter:
    """One pass. A row is kept if each of the columns has one of the values given for it."""

    def __init__(self, where: Mapping[str, Sequence[str]], columns: Sequence[str]) -> None:
        self._where = {str(find(name, columns, "where")): where[name] for name in where}
        self._unseen = {name: dict.fromkeys(values) for name, values in self._where.items()}
        self._seen: dict[str, dict[str, None]] = {name: {} for name in self._where}
        self._rows = self._kept = 0

    def anew(self) -> "RowFilter":
        """The same choice, for another pass."""
        return RowFilter(self._where, list(self._where))

    def __call__(self, batch: Batch) -> Batch:
        if not self._where:
            return batch
        keep = np.ones(batch.frame.height, bool)
        for name, values in self._where.items():
            column, chosen = batch.frame[name], np.zeros_like(keep)
            for value in values:
                chosen |= (matches := _matches(column, value))
                if matches.any():
                    self._unseen[name].pop(value, None)
            if self._unseen[name] and len(self._seen[name]) < _MOST_SEEN:
                cells = column.drop_nulls().unique(maintain_order=True).head(_MOST_SEEN)
                self._seen[name] |= dict.fromkeys(as_text(cells))
            keep &= chosen
        self._rows, self._kept = self._rows + len(keep), self._kept + int(keep.sum())
        return batch.only(keep)

    def finish(self) -> list[Note]:
        """The note of the whole pass. A value that no row has is taken for a slip."""
        if not self._where:
            return []
        for name, values in self._unseen.items():
            if values:
                raise InputError(
                    "no-such-rows",
                    "`where` asks for {value:quoted} in {name:quoted}, which no row has. Choose "
                    "from {cells:list 12}.",
                    value=next(iter(values)),
                    name=name,
                    cells=list(self._seen[name]),
                )
        condition = " and ".join(
            f"{quoted(name)} is {listing(list(values), 5, 'or')}"
            for name, values in self._where.items()
        )
        if not self._kept:
            raise InputError(
                "no-such-rows",
                "There is no row in which {condition}. Give `where` fewer columns.",
                condition=condition,
            )
        return [Note("rows-chosen", kept=self._kept, of=self._rows, condition=condition)]


def _matches(column: pl.Series, value: str) -> np.ndarray:
    """Numbers match by value, so 2 finds 2.0, and anything else by its text."""
    if column.dtype.is_float():
        same = column == pl.Series([value]).cast(column.dtype, strict=False)
    else:
        same = as_text(column) == value
    return same.fill_null(False).to_numpy()
