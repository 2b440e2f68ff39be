"""The text in a frame, read as a file's cells are: so a frame and its file give the same fit."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenlens.data.answers import TRUTH, answer_of, scored
from eigenlens.data.cell_problems import CellProblems
from eigenlens.data.column_types import infer_types
from eigenlens.data.conversion import Conversion
from eigenlens.data.frames import NUMERIC, Frame
from eigenlens.data.polars_frames import PolarsFrame
from eigenlens.data.schema import AnswerScale, Names, Schema
from eigenlens.data.source import Locator, row_number
from eigenlens.data.type_hints import TypeHints
from eigenlens.errors import InputError
from eigenlens.io.cells import typed_out
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import RawBatch, RawTable, refuse_after_fork
from eigenlens.notes import Note

DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}($|[ T])")
# Looser than any spelling of a number, to spare plain words the full reading.
_NUMBER_LIKE = re.compile(
    r"(R\$|US\$)?\W*\d[\d\W]*([eE][-+]?\d+\W*)?(R\$|US\$|(?<=[\s(\[])[a-z]{1,3}\W?)?|\s*[<≤].*"
)
_NO_OPTIONS = ReadOptions()
_NUMBERS = (Real, Decimal, np.bool)


@dataclass(frozen=True)
class _FrameBatch(RawBatch):
    locator: Locator = row_number

    def locate(self, row: int) -> str:
        return self.locator(row)


class TypedText(NamedTuple):
    frame: Frame  # with numbers in place of the text that held them
    decimal_commas: Names
    notes: list[Note]
    problems: list[InputError]


def could_be_numbers(cells: Iterable[Any]) -> bool:
    """Whether any of a column's cells could be a number, however written."""
    for cell in cells:
        if isinstance(cell, str):
            if _NUMBER_LIKE.fullmatch(cell) and not (
                DATE.match(cell) and len(cell) >= 8 and cell.count(".") != 2
            ):
                return True
        elif isinstance(cell, _NUMBERS):
            return True
    return False


def typed_text(frame: Frame, columns: list[int], hints: TypeHints, locate: Locator) -> TypedText:
    """Infer which of these columns hold numbers, and convert those."""
    refuse_after_fork()
    names, numbers, text = frame.names(), {}, {}
    for j in columns:
        series = _as_series(frame, j).alias(str(names[j]))
        if series.dtype == pl.String:
            text[names[j]] = series
        else:
            numbers[names[j]] = series.to_numpy()
    if not (text and len(frame)):
        numbers |= {name: np.empty(0) for name in text if str(name) in hints.numbers}
        return TypedText(frame.with_columns(numbers), (), [], [])
    batch = _FrameBatch(pl.DataFrame(list(text.values())), "row", range(len(frame)), locator=locate)
    # As in the CSV file of this frame, a comma before three digits sets off thousands.
    # Digits as text are no sign of codes in a frame that was read with no numbers at all.
    declared = not set(frame.types()).isdisjoint(NUMERIC)
    source = RawTable("the frame", 0, batch, delimiter=",", declared=declared)
    types = infer_types(source, _NO_OPTIONS, hints)
    types.dtypes = {name: dtype for name, dtype in types.dtypes.items() if dtype.is_float()}
    problems = CellProblems(hints, in_file=False)
    convert = Conversion(source, types, _NO_OPTIONS, hints, problems)
    typed = convert(batch).frame
    found = [name for name in text if str(name) in types.dtypes]
    numbers |= {name: typed[str(name)].to_numpy() for name in found}
    commas = tuple(name for name in found if types.marks.get(str(name)) == ",")
    notes = convert.finish()
    if stored := [name for name in found if str(name) not in types.empty]:
        notes.insert(0, Note("numbers-as-text", names=stored))
    return TypedText(
        frame.with_columns(numbers) if numbers else frame, commas, notes, problems.errors()
    )


def _as_series(frame: Frame, column: int) -> pl.Series:
    """A column's cells as text, or as floats if they are all Python's numbers."""
    if isinstance(frame, PolarsFrame) and frame.native.dtypes[column] != pl.Object:
        series: pl.Series = frame.native.to_series(column)
        if not series.dtype.is_nested():
            return series.cast(pl.String)
    cells = frame.cells(column)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and all(issubclass(kind, _NUMBERS) for kind in kinds):
        return pl.Series(np.array([np.nan if cell is None else cell for cell in cells], np.float64))
    return pl.Series(cells if kinds <= {str} else list(map(_as_text, cells)), dtype=pl.String)


def _as_text(cell: Any) -> str | None:
    """A whole number keeps its point, so that it is not taken for the digits of a code."""
    if not isinstance(cell, _NUMBERS):
        return None if cell is None else str(cell)
    value = float(cell)
    return repr(value) if value.is_integer() else typed_out(value)


def _truth_scale(frame: Frame, column: int) -> AnswerScale | None:
    """A file has the words True and False where the fitted frame had booleans."""
    words = (cell for cell in frame.rows(slice(1000)).cells(column) if isinstance(cell, str))
    return TRUTH if answer_of(next(words, None)) in TRUTH else None


def as_numbers(
    frame: Frame, columns: Mapping[int, Hashable], schema: Schema, locate: Locator
) -> tuple[Frame, list[InputError]]:
    """The frame with these columns read as the fit's were, and the problems of their cells.

    `columns` maps positions in the frame to names in the schema.
    """
    names, reading = frame.names(), schema.reading
    scores: dict[Hashable, Any] = {}
    problems: list[InputError] = []
    written = {}
    for j, name in columns.items():
        if scale := reading.scales.get(name) or _truth_scale(frame, j):
            scores[names[j]], faults = scored(frame, j, scale, locate)
            problems += faults
        else:
            written[j] = name
    if written:
        own = {name: str(names[j]) for j, name in written.items()}
        needed = frozenset(
            own[n] for n in {*schema.variables, *schema.required_numbers} & own.keys()
        )
        hints = TypeHints(
            numbers=frozenset(own.values()),
            asked=needed,
            optional=frozenset(own.values()) - needed,
            marks={own[name]: "," for name in reading.decimal_commas if name in own},
            censored=reading.censored,
            detection_limits={own[n]: x for n, x in reading.detection_limits.items() if n in own},
        )
        frame, _, _, faults = typed_text(frame, list(written), hints, locate)
        problems += faults
    return frame.with_columns(scores) if scores else frame, problems
