"""A file that was cut short or retyped gives a fit or a plain error, and never a traceback."""

import gzip
import io
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import eigenlens as el

CELLS = [
    *("", " ", "NA", "-", "x", "two words", "Source: us", "# note", "Total", "<0.5", "n.d.", "é"),
    *('"', '"a,b"', '"\n"', ",", ";", "\t", "\n", "\n\n", "\r", "\0", "\ufeff", "\uffff", "^a$"),
    *("0", "-999", "1e400", "inf", "1,5", "1.234", "12%", "2031-01-01", "9" * 30, "TRUE", "=A1"),
]
OPTIONS = [
    *({}, {}, {}, {"transpose": True}, {"header": True}, {"header": False}, {"header_row": 2}),
    *({"decimal": ","}, {"delimiter": "space"}, {"na": "x"}, {"matrix": True}),
]


def table(rng):
    rows = rng.integers(3, 30)
    frame = pd.DataFrame(rng.normal(10, 3, (rows, 4)).round(2), columns=list("abcd"))
    frame.insert(0, "name", [f"S{at}" for at in range(rows)])
    return frame.assign(group=rng.choice(["u", "v"], rows))


def retyped(rng):
    """A table's rows, header included, with some cells, rows or a column typed otherwise."""
    frame = table(rng)
    rows = [list(frame), *frame.to_numpy().tolist()]
    for _ in range(rng.integers(1, 5)):
        at, column, cell = rng.integers(len(rows)), rng.integers(6), CELLS[rng.integers(len(CELLS))]
        match rng.integers(6):
            case 0:
                rows[at] = rows[at][:column]
            case 1:
                rows.insert(at, [cell] * column)
            case 2:
                rows = [[*row[:column], cell, *row[column + 1 :]] for row in rows]
            case 3:
                rows.insert(at, rows[0])
            case _:
                rows[at] = [*rows[at][:column], cell, *rows[at][column + 1 :]]
    return rows


def read_and_fit(path, options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", el.EigenlensWarning)
        for call in (lambda: el.read(path, **options).attrs, lambda: el.pca(path)):
            with suppress(el.EigenlensError):
                str(call())


@pytest.mark.parametrize("seed", range(60))
def test_retyped_text(saved, seed):
    rng = np.random.default_rng(seed)
    delimiter = rng.choice(list(",;\t "))
    text = "".join(delimiter.join(map(str, row)) + "\n" for row in retyped(rng))
    end = rng.integers(len(text)) if seed % 4 == 0 else None
    read_and_fit(saved(text[:end]), OPTIONS[rng.integers(len(OPTIONS))])


@pytest.mark.parametrize("seed", range(20))
def test_retyped_sheets(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame(retyped(rng))
    cells.to_excel(tmp_path / "book.xlsx", header=False, index=False, engine="xlsxwriter")
    read_and_fit(tmp_path / "book.xlsx", OPTIONS[rng.integers(len(OPTIONS))])


WRITERS = {
    "parquet": lambda frame, file: frame.to_parquet(file),
    "xlsx": lambda frame, file: frame.to_excel(file),
    "npy": lambda frame, file: np.save(file, frame[list("abcd")]),
    "csv.gz": lambda frame, file: file.write(gzip.compress(frame.to_csv().encode(), mtime=0)),
    "txt": lambda frame, file: file.write(frame.to_csv(sep="\t").encode("utf-16")),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("seed", range(6))
def test_bytes_cut_out(saved, suffix, seed):
    rng = np.random.default_rng(seed)
    WRITERS[suffix](table(rng), file := io.BytesIO())
    content = file.getvalue()
    start, stop = sorted(rng.integers(len(content), size=2))
    read_and_fit(saved(content[:start] + (content[stop:] if seed % 2 else b""), f"t.{suffix}"), {})
