"""Whatever way a table is saved and cut into chunks, the same table is read."""

import csv
import io
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from eigenlens.data.files import open_files
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
LABELS = ["Ann", "Lee, Ann", "a;b", 'the "x"', "two\nlines", "Zoë", "St. Ives", "x|y", "=A1", None]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "data.csv"


@st.composite
def files(draw):
    """A table, the rows of text that spell it, and a function that saves such rows."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p = draw(st.integers(8, 150)), draw(st.integers(2, 5))
    delimiter, decimal = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(".,"))
    gap, share = draw(st.sampled_from(["", "NA", "n/a", "NaN"])), draw(st.sampled_from([0, 0.15]))
    values = (rng.standard_normal((n, p)) * 10.0 ** rng.integers(0, 5, p)).round(2)
    values[:, 1:][rng.random((n, p - 1)) < share] = np.nan
    styles = rng.choice(["{:.2f}", "{:.2f}", "{:,.2f}", "{:.2f}%", "{:.12e}", " {:.2f} "], p)
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    table = pl.DataFrame(values, schema=[f"x{at}" for at in range(p)], orient="row").fill_nan(None)
    rows = [
        [
            gap if np.isnan(x) else s.format(x).translate(marks)
            for s, x in zip(styles, row, strict=True)
        ]
        for row in values
    ]
    if draw(st.booleans()):
        at, labels = draw(st.integers(0, p)), [LABELS[k] for k in rng.integers(0, len(LABELS), n)]
        table.insert_column(at, pl.Series("name", labels))
        for row, label in zip(rows, labels, strict=True):
            row.insert(at, label or "")
    title, end = draw(st.sampled_from(["", "Survey\n\n"])), draw(st.sampled_from(["\n", "\r\n"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    blank = set(draw(st.lists(st.integers(0, n - 1), max_size=2)))

    def save(path, rows):
        """Gives the line on which each row starts."""
        text, lines = io.StringIO(), []
        text.write(title)
        writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting)
        writer.writerow(table.columns)
        for at, row in enumerate(rows):
            text.write(end * (at in blank))
            lines.append(text.getvalue().count("\n") + 1)
            writer.writerow(row)
        path.write_bytes(text.getvalue().encode(encoding))
        return lines

    return table, rows, save


def batches(path, chunk_bytes):
    table = open_files(path)
    with patch.object(table._parts[0][0], "chunk_bytes", chunk_bytes):
        return list(table.batches())


@seeded
@given(files(), st.integers(600, 5000))
def test_values_and_lines_survive(path, file, chunk_bytes):
    table, rows, save = file
    lines = save(path, rows)
    found = batches(path, chunk_bytes)
    assert_frame_equal(pl.concat(batch.frame for batch in found), table, check_exact=True)
    places = [batch.locate(row) for batch in found for row in range(batch.frame.height)]
    assert places == [f"{path}, line {line}" for line in lines]


@seeded
@given(files(), st.integers(0, 1000), st.sampled_from(["word", "short", "long"]))
def test_a_fault_is_reported_on_its_line(path, file, at, fault):
    table, rows, save = file
    row = rows[at := at % len(rows)]
    if fault == "word":
        row[table.columns.index("x0")] = "see note"
    else:
        row[:] = [*row, "7"] if fault == "long" else row[:-1]
    if not any(row) or len(row) == 1:
        return
    line = save(path, rows)[at]
    with pytest.raises(InputError, match=rf"line {line}\b"):
        batches(path, 700)


@settings(seeded, max_examples=200)
@given(
    st.lists(st.sampled_from([*'12,,;\t ."\n\n\r#-é', "a", "1.5", "1,2\n", "a,b\n"]), max_size=30),
    st.sampled_from([{}, {"transpose": True}, {"matrix": True}, {"header": True}]),
)
def test_any_text_is_a_table_or_a_plain_error(path, pieces, options):
    path.write_bytes("".join(pieces).encode())
    with suppress(InputError):
        table = open_files(path, ReadOptions(**options))
        assert {tuple(batch.frame.columns) for batch in table.batches()} == {table.columns}
