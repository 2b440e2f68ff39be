"""The rows' weights, where they are given as a vector and not as a column."""

from typing import Any

import numpy as np

from eigenlens.data.adapters import Piece, as_weights, length_of
from eigenlens.data.frames import Frame
from eigenlens.data.row_labels import RowValues
from eigenlens.data.schema import Schema
from eigenlens.data.storage import Floats
from eigenlens.errors import InputError


class WeightVector:
    """Weights that came as a vector. A pandas Series goes by its labels."""

    def __init__(self, weights: Any) -> None:
        self._given, self._by_position = RowValues(weights, "weights"), as_weights(weights)
        self.in_order = self._by_position
        self._matched: list[Floats] = []  # the weights of this pass that went by label

    def _by_label(self, piece: Piece, schema: Schema, rows: range) -> Floats | None:
        frame = piece if isinstance(piece, Frame) else None
        matched = self._given.by_label(frame, schema.row_names, rows)
        return None if matched is None else as_weights(matched)

    def of_table(self, piece: Piece, schema: Schema) -> Floats:
        matched = self._by_label(piece, schema, range(length_of(piece)))
        return self._by_position if matched is None else matched

    def of_piece(self, piece: Piece, schema: Schema, start: int) -> Floats:
        rows = range(start, start + length_of(piece))
        if start == 0:
            self._matched = []
        if (matched := self._by_label(piece, schema, rows)) is None:
            return (
                self._by_position[start : rows.stop]
                if self._by_position.ndim
                else self._by_position
            )
        self._matched.append(matched)
        return matched

    def finish(self, n_rows: int) -> None:
        if sum(map(len, self._matched)) == n_rows > 0:
            self.in_order = np.concatenate(self._matched)
        elif n_rows != len(self._by_position):
            raise InputError(
                "weights-length",
                "`weights` has {count:count number}, for {rows:count row}.",
                count=len(self._by_position),
                rows=n_rows,
            )
