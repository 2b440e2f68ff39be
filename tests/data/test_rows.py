"""Rows keep their labels, and whatever comes with labels of its own is matched by them."""

import pickle

import anndata
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from support import command, latent

import eigenlens as el
from eigenlens.data import frames
from eigenlens.data.adapters import as_frame
from eigenlens.errors import InputError

N = 40
RNG = np.random.default_rng(0)
X = latent(N, 4)
NUMBERS = pd.DataFrame(X, columns=list("abcd"))
NAMES = [f"s{at}" for at in range(N)]
NAMED = NUMBERS.assign(sample=NAMES)
SHEET = pd.DataFrame({"Sample name": NAMES, "arm": ["x", "y"] * 20, "age": RNG.normal(50, 9, N)})
SHUFFLED = SHEET.sample(frac=1, random_state=0).reset_index(drop=True)
WEIGHTS = RNG.uniform(1, 3, N)


def test_tables_of_the_rows_keep_the_frames_index():
    table = NUMBERS.assign(ID=range(1, N + 1))
    fit = el.pca(table, 2)
    for rows in (fit.scores, fit.row_cos2, fit.transform(table), fit.outliers(table)):
        assert rows.index.equals(table.index)
    assert fit.row_names == [str(at) for at in table["ID"]]


def test_a_files_numbered_rows_are_not_floats(tmp_path):
    NUMBERS.set_axis(range(1, N + 1)).to_csv(tmp_path / "r.csv")
    fit = el.pca(tmp_path / "r.csv")
    assert fit.row_names[18] == "19"
    assert fit.scores.index.dtype.kind == "i"
    assert fit.transform(tmp_path / "r.csv").index.equals(fit.scores.index)


class TestLabelledWeights:
    WANTED = el.pca(X, weights=WEIGHTS).eigenvalues
    BY_NAME = pd.Series([*WEIGHTS, 9], [*NAMES, "spare"]).sort_values()

    def test_by_name(self, tmp_path, as_if_large):
        NAMED.to_csv(tmp_path / "t.csv", index=False)
        kinds = [NAMED, NAMED.set_index("sample"), pl.from_pandas(NAMED), tmp_path / "t.csv"]
        for data in (*kinds, [NAMED[:15], NAMED[15:]]):
            fit = el.pca(data, weights=self.BY_NAME)
            assert_allclose(fit.eigenvalues, self.WANTED)
            assert_allclose(fit.model.weights, WEIGHTS)

    def test_by_index_or_else_by_position(self):
        assert_allclose(
            el.pca(NAMED, weights=pd.Series(WEIGHTS).sort_values()).eigenvalues, self.WANTED
        )
        assert_allclose(
            el.pca(NAMED.set_index("sample"), weights=pd.Series(WEIGHTS)).eigenvalues, self.WANTED
        )

    def test_a_mistyped_label_is_an_error(self):
        with pytest.raises(InputError, match=r"lacks 's17'.*'S17 x'"):
            el.pca(NAMED, weights=self.BY_NAME.rename({"s17": "S17 x"}))


def test_a_result_keeps_nothing_of_an_excluded_column():
    fit = el.pca(NAMED.assign(email="secret@example.org"), exclude="email")
    assert b"secret" not in pickle.dumps(fit)


def test_an_excluded_column_with_a_word_does_not_stop_imputing(tmp_path):
    table = NUMBERS.assign(x=["see note", *range(1, N)])
    table.loc[3, "a"] = np.nan
    table.to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.warns(el.EigenlensWarning):
        filled = el.pca(path, 2, exclude="x").impute(path)
    assert filled["a"].notna().all()
    assert filled["x"][0] == "see note"


def test_imputing_a_frame_of_dressed_numbers():
    table = NUMBERS.assign(a=[None, *(f"{value}%" for value in X[1:, 0])])
    with pytest.warns(el.EigenlensWarning):
        filled = el.pca(table, 2).impute(table)
    assert_allclose(filled["a"][1:], X[1:, 0])
    assert filled["a"].notna().all()


def test_imputing_a_polars_frame_without_gaps():
    table = pl.from_pandas(NAMED)
    assert el.pca(table, 2).impute(table).equals(table)


class TestMetadata:
    WANTED = el.pca(NAMED.join(SHEET[["arm", "age"]]), 2, supplementary="age").supplementary

    def check(self, fit):
        assert fit.variables == list("abcd")
        for ours, wanted in zip(fit.supplementary, self.WANTED, strict=True):
            assert_frame_equal(ours, wanted)

    def test_a_sheet_in_any_order_describes_the_rows(self, tmp_path, as_if_large):
        spare = pd.concat(
            [SHUFFLED, SHEET[:1].assign(**{"Sample name": "spare"})], ignore_index=True
        )
        spare.to_csv(tmp_path / "sheet.csv", index=False)
        NAMED.to_csv(tmp_path / "t.csv", index=False)
        for sheet in (
            spare,
            spare.set_index("Sample name"),
            pl.from_pandas(spare),
            tmp_path / "sheet.csv",
        ):
            for data in (NAMED.set_index("sample"), tmp_path / "t.csv", [NAMED[:9], NAMED[9:]]):
                self.check(el.pca(data, 2, metadata=sheet))
        self.check(el.pca(dd.from_pandas(NAMED, npartitions=2), 2, metadata=spare))

    @pytest.mark.parametrize(
        ("data", "sheet", "message"),
        [
            (NAMED, SHEET.replace("s17", "s_17"), r"lacks 's17'.*nearest .* 's_17'"),
            (NAMED, pd.concat([SHEET, SHEET[:1]], ignore_index=True), "'s0' more than once"),
            (X, SHEET, "this table has none"),
        ],
    )
    def test_a_sheet_that_does_not_match(self, data, sheet, message):
        with pytest.raises(InputError, match=message):
            el.pca(data, metadata=sheet)

    def test_it_is_joined_to_the_data_of_figures_reports_and_the_bootstrap(self, tmp_path):
        sheet = SHUFFLED.assign(weight=np.linspace(1, 2, len(SHUFFLED)))
        for data in (NAMED, NAMED.set_index("sample")):
            fit = el.pca(data, 2, metadata=sheet, weights="weight").rename({"PC1": "Size"})
            legend = el.plot.scores(fit, color="arm", data=data[::-1]).get_legend()
            assert set(SHEET["arm"]) <= {text.get_text() for text in legend.get_texts()}
            assert el.bootstrap(fit, data, draws=5).loadings_low.shape == (4, 2)
        el.write_report(fit, tmp_path / "r.html", data, color="arm")
        fit.save(tmp_path / "model")
        assert el.load(tmp_path / "model").model.sheet is None

    def test_rows_that_it_lacks_are_still_drawn(self):
        fit, new = el.pca(NAMED, 2, metadata=SHUFFLED), NAMED.assign(sample=NAMED["sample"] + "x")
        assert el.plot.scores(fit, data=new).get_legend() is None

    def test_it_joins_after_transposing_and_comes_back_with_the_scores(self, tmp_path):
        NAMED.set_index("sample").T.to_csv(tmp_path / "t.csv")
        SHUFFLED.to_csv(tmp_path / "sheet.csv", index=False)
        flags = ["--transpose", "--metadata", tmp_path / "sheet.csv", "--color", "arm"]
        done = command("fit", tmp_path / "t.csv", *flags, "--scores", tmp_path / "scores.csv")
        assert done.code == 0, done.err
        assert_frame_equal(
            pd.read_csv(tmp_path / "scores.csv")[["arm", "age"]], SHEET[["arm", "age"]]
        )

    @pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
    @pytest.mark.parametrize("backed", [False, True])
    def test_an_anndata_brings_its_own(self, tmp_path, form, backed, as_if_large):
        obs = SHEET.set_index("Sample name")
        cells = anndata.AnnData(form(X), obs=obs, var=pd.DataFrame(index=list("abcd")))
        if backed:
            with anndata.settings.override(allow_write_nullable_strings=True):  # pandas 3's text
                cells.write_h5ad(tmp_path / "cells.h5ad")
            cells = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
        self.check(fit := el.pca(cells, 2))
        assert fit.scores.index.tolist() == NAMES
        assert_frame_equal(fit.transform(cells), fit.scores)
        assert el.pca(cells, variables="a:c", exclude="arm").variables == list("abc")


class TestOddTypes:
    def test_periods_intervals_and_zones_are_labels(self):
        table = NUMBERS.assign(
            month=pd.period_range("2020-01", periods=N, freq="M"),
            band=pd.cut(X[:, 0], 3).astype("interval"),
            when=pd.date_range("2020-01-01", periods=N, tz="+05:30"),
        )
        assert el.pca(table).variables == list("abcd")

    def test_sparse_floats_beside_sparse_dummies_stay_sparse(self, monkeypatch):
        monkeypatch.setattr(frames, "_SMALL_CELLS", 0)
        dummies = pd.get_dummies(pd.Series(np.arange(N) % 3), sparse=True).add_prefix("is ")
        table = NUMBERS.astype(pd.SparseDtype(float, 0)).join(dummies)
        assert sparse.issparse(as_frame(table).numbers(list(range(7))))
        wanted = el.pca(np.c_[X, np.eye(3)[np.arange(N) % 3]], 3).eigenvalues
        assert_allclose(el.pca(table.assign(name=NAMES), 3).eigenvalues, wanted)

    def test_long_doubles(self, as_if_large):
        for data in (X.astype(np.longdouble), NUMBERS.astype(np.longdouble)):
            assert_allclose(el.pca(data).eigenvalues, el.pca(X).eigenvalues)

    def test_an_empty_column_is_left_out(self):
        gappy = np.insert(X, 1, np.nan, axis=1)
        for data in (gappy, pd.DataFrame(gappy).add_prefix("v"), pl.DataFrame(gappy)):
            fit = el.pca(data)
            assert len(fit.variables) == 4
            assert_allclose(fit.transform(data), el.pca(X).scores)
