"""Files as pandas, AnnData and writers of workbooks leave them, and systems that fail."""

import os
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.io.writing import write_rows

FRAME = pd.DataFrame(np.random.default_rng(0).random((8, 3)), columns=list("abc"))
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or resource limits")


def save(frame, folder, kind):
    getattr(frame, f"to_{kind}")(folder / "table")
    return folder / "table"


def run(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.Index(np.arange(8) + 0.234), "0.234"),
        (pd.Index(np.arange(8.0)[::-1], name="depth"), "7"),
        (pd.Index([5, 3, 8, 1, 9, 2, 7, 4], name="plot"), "5"),
        (pd.RangeIndex(10, 26, 2, name="dose"), "10"),
        (pd.RangeIndex(1, 9), "1"),
        (pd.period_range("2020-01", periods=8, freq="M"), "2020-01"),
    ],
)
def test_a_saved_index_names_the_rows(tmp_path, kind, index, first):
    fit = el.pca(save(FRAME.set_axis(index), tmp_path, kind))
    assert list(fit.variables) == list("abc")
    assert fit.row_names[0] == first


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize(
    ("column", "first"),
    [
        (pd.period_range("2020Q1", periods=8, freq="Q"), "2020Q1"),
        (pd.interval_range(0, 8), "0 to 1"),
        (pd.date_range("2020-01-01 05:30", periods=8, tz="+05:30"), pd.Timestamp("2020-01-01")),
    ],
)
def test_periods_intervals_and_zones(tmp_path, kind, column, first):
    path = save(FRAME.assign(when=column), tmp_path, kind)
    assert el.read(path)["when"][0] == first
    assert list(el.pca(path).variables) == list("abc")


def test_a_layer_of_annotated_data(tmp_path):
    anndata = pytest.importorskip("anndata")
    values, genes = FRAME.to_numpy(), pd.DataFrame({"highly_variable": [1, 0, 1]}, list("abc")) > 0
    data = anndata.AnnData(values, var=genes, layers={"counts": 2 * values})
    data.raw = anndata.AnnData(np.hstack([values, values]))
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    notes = " ".join(map(str, el.read(path).attrs["notes"]))
    assert all(part in notes for part in ("'X'", "3 genes", "'raw' and 'counts'", "marks 2 genes"))
    assert_array_equal(el.read(path, layer="counts")[list("abc")], 2 * values)
    assert el.read(path, layer="raw").shape == (8, 7)
    with pytest.raises(InputError, match="Did you mean 'counts'"):
        el.read(path, layer="count")
    with pytest.raises(InputError, match="has no layers"):
        el.read(save(FRAME, tmp_path, "parquet"), layer="counts")


def with_formulas(path, results):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["a", "b", "sum"])
        for at, result in enumerate(results, 1):
            sheet.write_row(at, 1, [at, -1])
            sheet.write_formula(at, 3, f"=B{at + 1}+C{at + 1}", value=result)
    return path


def test_formulas_that_were_never_calculated(tmp_path):
    zeros = with_formulas(tmp_path / "zeros.xlsx", [0, 0, 0])
    openpyxl.load_workbook(zeros).save(empty := tmp_path / "empty.xlsx")
    for path in (zeros, empty):
        with pytest.raises(InputError, match=r"formula in D2 .* Open the workbook .* save it"):
            el.read(path)
        assert el.read(path, text="sum")["a"].tolist() == [1, 2, 3]
        assert list(el.pca(path, variables="[ab]", scale=False).variables) == ["a", "b"]
    assert el.read(with_formulas(tmp_path / "done.xlsx", [0, 1, 2]))["sum"].tolist() == [0, 1, 2]


def test_signed_numbers_get_no_apostrophe(tmp_path):
    numbers = ["-1.5e-05", "-3,5", "+7", "-1 234.5", "-12%", "-$3"]
    formulas = ["-1+1", "+A1", "-1e5*B2", "@x", "=1"]
    write_rows(tmp_path / "out.csv", [pl.DataFrame({"x": numbers + formulas})])
    written = pd.read_csv(tmp_path / "out.csv")["x"].tolist()
    assert written == numbers + [f"'{text}" for text in formulas]


def test_a_sheet_keeps_long_identifiers_and_numbers(tmp_path):
    rows = {
        "name": ["1.10", "2"],
        "barcode": [2**62 + 1, 7],
        "typed barcode": [str(2**62 + 1), "7"],
        "postcode": ["01234", "55555"],
        "version": ["1.1", "1.10"],
        "dose": ["-1.5e-05", "3"],
        "odd \uffff name": [1, 2],
    }
    write_rows(tmp_path / "out.xlsx", [pl.DataFrame(rows)])
    first = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)[1]
    assert first == ("1.10", str(2**62 + 1), str(2**62 + 1), "01234", "1.1", -1.5e-05, 1)


FULL_DISK = """
import os, resource, sys
import numpy as np, pandas as pd, polars as pl
from eigenlens.errors import InputError
from eigenlens.io.spreadsheet import write_workbook
from eigenlens.io.writing import write_rows

values = np.random.default_rng(0).random((3000, 4))
for limit in (100, 60_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for name in ("rows.csv", "rows.parquet", "rows.xlsx", "tables.xlsx"):
        path = os.path.join(sys.argv[1], name)
        try:
            if name == "tables.xlsx":
                write_workbook(path, {"A": pd.DataFrame(values)})
            else:
                write_rows(path, map(pl.DataFrame, np.split(values, 3)))
        except InputError as error:
            print(error.code)
"""


@posix
def test_a_full_disk_is_one_message_and_leaves_nothing(tmp_path):
    done = run(FULL_DISK, tmp_path)
    assert (done.stdout.split(), done.stderr) == (["unwritable"] * 8, "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_an_exit_while_writing_leaves_no_draft(tmp_path, suffix):
    def frames():
        yield pl.DataFrame({"a": [1.5]})
        sys.exit(143)  # as the command does on SIGTERM

    with pytest.raises(SystemExit):
        write_rows(tmp_path / f"out{suffix}", frames())
    assert not list(tmp_path.iterdir())


FORK = """
import multiprocessing, sys
import eigenlens as el

def rows(path):
    try:
        return len(el.pca(path).scores)
    except el.EigenlensError as error:
        return str(error)

el.pca  # importing it is not yet using Polars
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.apply_async(rows, sys.argv[1:]).get(60))
    rows(sys.argv[1])
"""


@posix
def test_a_forked_child_fits_or_names_spawn(tmp_path):
    before, after = run(FORK, save(FRAME, tmp_path, "csv")).stdout.splitlines()
    assert before == "8"
    assert "spawn" in after
