"""Workbooks, typed tables and arrays."""

import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter
from numpy.testing import assert_array_equal

from eigenlens.data.files import open_files
from eigenlens.data.reading import read
from eigenlens.errors import InputError
from eigenlens.io import columnar
from eigenlens.io.options import ReadOptions

VALUES = np.array([[1.5, 0, 2], [0, 4, 5], [7, 8, 0], [1, 0, 3]])


def whole(path):
    return pl.concat(batch.frame for batch in open_files(path).batches())


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows, 1):
                    sheet.write_row(at, 1, row)
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_with_a_title_and_mixed_cells(workbook):
    rows = [
        ["Results"],
        [],
        [None, "ID", "day", 2019, 2020, 2021],
        [None, 1001, date(2024, 2, 1), 1.234, "2,5", True],
        [],
        [None, 1002, date(2024, 2, 2), "3,5", "n/a", False],
        [],
        ["Source: our survey"],
    ]
    assert whole(workbook(A=rows)).to_dict(as_series=False) == {
        "ID": ["1001", "1002"],
        "day": [date(2024, 2, 1), date(2024, 2, 2)],
        "2019": [1.234, 3.5],
        "2020": [2.5, None],
        "2021": [1, 0],
    }


def test_choosing_a_sheet(workbook):
    path = workbook(
        Notes=[["About"], ["Made in", 2024]],
        First=[["a", "b"], [1, 2], [3, 5]],
        Second=[["c", "d"], [1, 2], [3, "oops"], [4, 4]],
    )
    table = read(path)
    assert list(table) == ["a", "b"]
    assert "'First'" in table.attrs["notes"][0]
    with pytest.raises(InputError, match=r"book.xlsx, sheet 'Second', row 4: the column 'd'"):
        read(path, sheet="second")
    with pytest.raises(InputError, match="Did you mean 'Second'"):
        read(path, sheet="Secnod")


def test_a_sheet_as_a_matrix_or_transposed(workbook):
    path = workbook(A=[["", "a", "b"], ["a", 1], ["b", ".5*", 1]])
    assert_array_equal(read(path, matrix=True), [[1, 0.5], [0.5, 1]])
    path = workbook(A=[["gene", "full name", "s", "t"], ["g", "x", 1.234, 2], ["h", "y", 3, "4,5"]])
    assert read(path, transpose=True).to_numpy().tolist() == [["s", 1.234, 3], ["t", 2, 4.5]]


def test_a_merged_label_belongs_to_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["site", "a", "b", "c"])
        sheet.merge_range("B3:B5", "north")
        sheet.write("B6", "south")
        for at, row in enumerate(VALUES, 2):
            sheet.write_row(at, 2, row)
    assert read(tmp_path / "merged.xlsx")["site"].tolist() == ["north"] * 3 + ["south"]


def test_open_document(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(
        f"<table:table-row>{(cell * 3).format(*row)}</table:table-row>" for row in VALUES
    )
    with zipfile.ZipFile(tmp_path / "x.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert_array_equal(read(tmp_path / "x.ods"), VALUES)


def test_one_far_cell_is_refused_before_the_grid_is_built(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [1, 2])
        sheet.write(1_000_000, 16_000, 1)
    with pytest.raises(InputError, match="limit of 50,000,000 cells"):
        read(tmp_path / "far.xlsx")


@pytest.mark.parametrize("kind", ["parquet", "ipc", "ipc_stream"])
def test_declared_types(tmp_path, kind):
    stored = pl.DataFrame(
        {
            "id": [2**60 + 1, 2],
            "single": pl.Series([0.5, np.nan], dtype=pl.Float32),
            "count": [1, None],
            "flag": [True, False],
            "price": [Decimal("1.5"), Decimal("2")],
            "when": [datetime(2024, 1, 1), None],
            "group": pl.Series(["1.5", "2.5"], dtype=pl.Categorical),
            "zip": ["01234", "55555"],
            "share": ["1.5%", "n/a"],
            "vector": [[1.0, 2.0], None],
            "blob": [b"a", b"b"],
        }
    )
    getattr(stored, f"write_{kind}")(tmp_path / "table [1]")
    table = whole(tmp_path / "table [1]")
    assert table.rows() == [
        (2**60 + 1, 0.5, 1, 1, 1.5, datetime(2024, 1, 1), "1.5", "01234", 1.5, 1, 2),
        (2, None, None, 0, 2, None, "2.5", "55555", None, None, None),
    ]
    assert table.dtypes[1:5] == [pl.Float32, pl.Float64, pl.Float64, pl.Float64]
    assert "'blob'" in " ".join(read(tmp_path / "table [1]").attrs["notes"])


@pytest.mark.usefixtures("small_batches")
def test_parquet_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "_WHOLE_BYTES", 30_000)
    stored = pl.DataFrame(np.random.default_rng(0).random((2000, 3)))
    stored.write_parquet(tmp_path / "x.parquet", row_group_size=700)
    batches = list(open_files(tmp_path / "x.parquet").batches())
    assert pl.concat(batch.frame for batch in batches).equals(stored)
    assert batches[1].locate(0).endswith(f"x.parquet, row {batches[0].frame.height + 1}")


def test_files_of_different_formats_and_precisions(tmp_path, saved):
    pl.DataFrame({"b": pl.Series([0.5], dtype=pl.Float32), "a": [1]}).write_parquet(tmp_path / "x")
    assert whole([tmp_path / "x", saved("a,b\n2,0.1\n")]).rows() == [(0.5, 1), (0.1, 2)]


def test_declared_missing_codes_are_gaps(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    stored = pd.DataFrame({"name": ["a", "b", "c"], "x": [1.0, 99, 3]})
    pyreadstat.write_sav(stored, str(tmp_path / "x.sav"), missing_ranges={"x": [99]})
    stored["x"] = [1.0, "a", 3.0]
    pyreadstat.write_dta(stored, str(tmp_path / "x.dta"), missing_user_values={"x": ["a"]})
    stored["x"] = [1.0, np.nan, 3.0]
    pyreadstat.write_xport(stored, str(tmp_path / "x.xpt"))
    for name in ("x.sav", "x.dta", "x.xpt"):
        assert whole(tmp_path / name).rows() == [("a", 1), ("b", None), ("c", 3)]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npy", np.save),
        ("x.npz", np.savez),
        ("x.npz", lambda path, x: scipy.sparse.save_npz(path, scipy.sparse.csr_array(x))),
        ("x.mtx", lambda path, x: scipy.io.mmwrite(path, scipy.sparse.coo_array(x))),
    ],
)
def test_arrays(tmp_path, name, save):
    save(tmp_path / name, VALUES)
    assert_array_equal(read(tmp_path / name), VALUES)
    assert_array_equal(read(tmp_path / name, transpose=True), VALUES.T)
    assert_array_equal(read(tmp_path / name, na=8), np.where(VALUES == 8, np.nan, VALUES))


def test_annotated_data(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": pd.Categorical(["t", None, "t", "b"])}, index=list("wxyz"))
    var = pd.DataFrame(index=list("abc"))
    anndata.AnnData(scipy.sparse.csr_matrix(VALUES), obs, var).write_h5ad(tmp_path / "x.h5ad")
    array = open_files(tmp_path / "x.h5ad")
    assert_array_equal(array.values.toarray(), VALUES)
    assert array.columns == ["a", "b", "c"]
    assert array.annotations.rows() == [("w", "t"), ("x", None), ("y", "t"), ("z", "b")]


@pytest.mark.parametrize("values", [np.array([[{}]]), np.ones(3), np.ones((2, 2), complex)])
def test_pickles_and_other_shapes_are_refused(tmp_path, values):
    np.save(tmp_path / "x.npy", values)
    with pytest.raises(InputError, match=r"x.npy"):
        read(tmp_path / "x.npy")


@pytest.mark.parametrize("name", ["x.parquet", "x.arrow", "x.npy", "book.xlsx"])
def test_a_truncated_file(tmp_path, workbook, name):
    workbook(A=VALUES)
    np.save(tmp_path / "x.npy", np.ones((50, 2)))
    pl.DataFrame(VALUES).write_parquet(tmp_path / "x.parquet")
    pl.DataFrame(VALUES).write_ipc(tmp_path / "x.arrow")
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_an_empty_row_of_a_sheet_can_keep_its_place(workbook):
    path = workbook(A=[["a", "b"], [], [1, 2], [], [3, 4], [], ["Source: our survey"]])
    (batch,) = open_files(path, ReadOptions(keep_empty=True)).batches()
    assert batch.frame["a"].to_list() == [None, 1, None, 3]


def test_declared_integers_that_label_rows_stay_integers(tmp_path):
    labels = {"ID": [2**62 + 1, None, 3], "code": [7, 8, 9]}
    pl.DataFrame(labels | {"x": [1, 2, 3]}).write_parquet(path := tmp_path / "t.parquet")
    (batch,) = open_files(path, ReadOptions(text=("code",))).batches()
    assert batch.frame.dtypes == [pl.Int64, pl.Int64, pl.Float64]
    assert batch.frame.drop("x").to_dict(as_series=False) == labels
    assert read(path)["ID"][0] == str(2**62 + 1)


def test_whole_identifiers_in_spss_are_integers(tmp_path):
    frame = pd.DataFrame({"ID": [1001, np.nan], "lab_id": [1.5, 2], "x": [1.0, 2]})
    pytest.importorskip("pyreadstat").write_sav(frame, path := tmp_path / "t.sav")
    assert whole(path).rows() == [(1001, "1.5", 1), (None, "2", 2)]


def test_a_row_of_totals_leaves_no_column_behind(workbook):
    rows = [
        [None, "a", "b", "c"],
        [None, 1, 5],
        [None, 2, 9],
        [None, 4, 6],
        ["Total", 7, 20, 0, 27],
    ]
    frame = whole(workbook(A=rows))
    assert frame.schema == {"a": pl.Float64, "b": pl.Float64, "c": pl.String}
    assert frame.height == 3


def test_a_typed_column_with_no_value_is_text(tmp_path, small_batches):
    stored = pl.DataFrame({"late": [None] * 3000 + [1.5], "never": np.nan, "none": None})
    stored.write_parquet(tmp_path / "t.parquet")
    assert whole(tmp_path / "t.parquet").dtypes == [pl.Float64, pl.String, pl.String]
