"""Paths, and results written to files."""

import os
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from eigenlens.errors import InputError
from eigenlens.io import spreadsheet
from eigenlens.io.paths import atomic, check_output, expand
from eigenlens.io.spreadsheet import write_workbook
from eigenlens.io.writing import write_rows

SCORES = pl.DataFrame(
    {
        "=name": ["=1+1", "a,b", "-5", None],
        "day": [date(2024, 1, 2)] * 4,
        "PC1": [0.5, np.nan, -2.0, None],
    }
)


def test_expand(tmp_path):
    for name in ("b.csv", "a.csv", "[a].txt"):
        (tmp_path / name).touch()
    found = expand([tmp_path / "*.csv", tmp_path / "[a].txt", "-"])
    assert [path.name for path in found] == ["a.csv", "b.csv", "[a].txt", "-"]
    for path, message in [(tmp_path / "c.csv", "no file"), (tmp_path, "is a folder")]:
        with pytest.raises(InputError, match=message):
            expand(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("none/out.csv", "no folder"),
        (".", "is a folder"),
        ("out.doc", "must end in '.csv' or '.tsv'"),
        *((name, "also an input") for name in ["in.csv", "soft.csv", "hard.csv"]),
    ],
)
def test_bad_outputs(tmp_path, name, message):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [source], [".csv", ".tsv"])


def test_outputs_have_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with atomic(tmp_path / "out") as draft:
        draft.write_text("done")
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, suffix):
    def frames():
        yield SCORES
        raise InputError("bad-cell", "a bad cell")

    (path := tmp_path / f"out{suffix}").write_text("old")
    with pytest.raises(InputError, match=r"^a bad cell$"):
        write_rows(path, frames())
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_rows_as_text(tmp_path):
    write_rows(tmp_path / "out.csv", [SCORES[:1], SCORES[1:]])
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'=name,day,PC1",
        "'=1+1,2024-01-02,0.5",
        '"a,b",2024-01-02,',
        "-5,2024-01-02,-2.0",
        ",2024-01-02,",
    ]


def test_rows_as_parquet(tmp_path):
    write_rows(tmp_path / "out.parquet", [SCORES[:1], SCORES[1:]])
    assert pl.read_parquet(tmp_path / "out.parquet").equals(SCORES.fill_nan(None))


def test_rows_as_a_sheet(tmp_path, monkeypatch):
    write_rows(tmp_path / "out.xlsx", [SCORES[:1], SCORES[1:]])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(c.value, c.data_type) for c in sheet["A"][:2]] == [("=name", "s"), ("=1+1", "s")]
    assert [cell.value for cell in sheet["C"]] == ["PC1", 0.5, None, -2, None]
    monkeypatch.setattr(spreadsheet, "MAX_ROWS", 4)
    with pytest.raises(InputError, match="at most 4 rows"):
        write_rows(tmp_path / "out.xlsx", [SCORES])


def test_a_workbook_is_dressed(tmp_path):
    loadings = pd.DataFrame({"PC1": [0.81234, np.nan], "n": [1, 2]}, index=["=cmd()", "<r>x</r>"])
    loadings.attrs["caption"] = "Loadings of two variables"
    notes = pd.DataFrame({"note": ["word " * 50]})
    write_workbook(tmp_path / "out.xlsx", {"Loadings": loadings, "Notes": notes})
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    sheet = book["Loadings"]
    assert (sheet["A1"].value, sheet.freeze_panes) == ("Loadings of two variables", "B4")
    assert sheet["B3"].font.bold
    assert (sheet["A4"].value, sheet["A4"].data_type) == ("=cmd()", "s")
    assert sheet["A5"].value.strip() == "<r>x</r>"
    assert [(c.value, c.number_format) for c in sheet[4][1:]] == [(0.81234, "0.000"), (1, "0")]
    assert sheet["B5"].value is None
    assert book["Notes"]["B2"].alignment.wrap_text
