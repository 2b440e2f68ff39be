"""A model replays its steps on raw rows, answers in the user's units, and says when it cannot."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ROOT, command, dataset

import eigenlens as el

rng = np.random.default_rng(0)
SIZES = np.exp(rng.normal(3, 1, (200, 1)) + rng.normal(0, 0.2, (200, 6)) * np.arange(4, 10) / 6)
TABLE = pd.DataFrame(SIZES, columns=list("abcdef"))
COUNTS = el.read(ROOT / "examples" / "counts.csv", transpose=True)


@pytest.mark.parametrize("steps", ["log", "log2", "log10", "log1p", "sqrt", "sqrt,log1p,top:4"])
def test_inverse_transform_undoes_the_steps(steps):
    fit = el.pca(TABLE, prepare=steps)
    pd.testing.assert_frame_equal(fit.inverse_transform(fit.scores), TABLE[fit.variables])


def test_inverse_transform_names_the_steps_that_stay():
    fit = el.pca(TABLE, prepare="total:100,log")
    with pytest.warns(el.EigenlensWarning, match="units of the data after 'total:100'"):
        rows = fit.inverse_transform(fit.scores)
    assert_allclose(rows, 100 * SIZES / SIZES.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_impute_fills_in_the_users_units_and_changes_nothing_else(kind):
    gappy = SIZES.copy()
    gappy[::9, 5] = np.nan
    fit = el.pca(SIZES, 1, prepare="log1p,top:5")
    kept = np.log1p(SIZES[:, fit.variables])
    wanted = np.expm1(el.pca(kept, 1).impute(np.log1p(gappy[:, fit.variables])))
    filled = fit.impute(kind(gappy))
    filled = filled.toarray() if sparse.issparse(filled) else np.asarray(filled)
    assert_allclose(filled[:, fit.variables], wanted)
    assert np.array_equal(filled[~np.isnan(gappy)], SIZES[~np.isnan(gappy)])


def test_impute_refuses_a_gap_under_a_step_that_needs_the_whole_row():
    fit = el.pca(TABLE, 2, prepare="clr", missing="drop")
    with pytest.raises(ValueError, match="column 'c' is missing"):
        fit.impute(TABLE.assign(c=np.nan))


def test_outliers_take_raw_rows_and_answer_in_their_units():
    fit = el.pca(TABLE[:150], 1, prepare="log")
    new = TABLE[150:].copy()
    new.loc[160, "c"] *= 10
    found = fit.outliers(new)
    assert found["flagged"].sum() <= 4
    assert found.loc[160, "cause"] == "c"
    assert found.loc[160, "observed"] == pytest.approx(new.loc[160, "c"])
    assert found.loc[160, "expected"] == pytest.approx(TABLE.loc[160, "c"], rel=0.5)
    notes = el.pca(TABLE, 1, prepare="snv").outliers(new).attrs["notes"]
    assert any("after 'snv'" in note for note in notes)


def test_the_bootstrap_takes_raw_rows():
    sure = el.bootstrap(el.pca(TABLE, 1, prepare="log"), TABLE, draws=20)
    wanted = el.bootstrap(el.pca(np.log(TABLE), 1), np.log(TABLE), draws=20)
    assert_allclose(sure.loadings_low, wanted.loadings_low)


def test_the_summary_and_the_report_name_the_steps(tmp_path):
    path = ROOT / "examples" / "spectra.csv"
    done = command("fit", path, "--prepare", "snv,savgol:7:2:1", "--report", tmp_path / "r.html")
    for text in (done.out, (tmp_path / "r.html").read_text(encoding="utf-8")):
        assert "prepared by snv, savgol:7:2:1" in text


@pytest.mark.parametrize("scale", [True, False])
def test_raw_counts_are_told_to_divide_by_their_totals(scale):
    first = el.pca(COUNTS, 2, scale=scale).notes[0]
    assert "follows the rows' totals" in first and 'prepare=["total", "log1p"]' in first
    assert not any("prepare" in note for note in el.pca(COUNTS, 2, prepare="total,log1p").notes)


def test_raw_spectra_are_told_of_snv():
    assert "--prepare snv" in " ".join(
        command("fit", ROOT / "examples" / "spectra.csv").out.split()
    )


def test_skew_is_told_of_logarithms(tmp_path, streamed):
    TABLE.pow(1.5).to_csv(tmp_path / "sizes.csv", index=False)
    for data in (TABLE.pow(1.5), tmp_path / "sizes.csv", iter(np.split(SIZES**1.5, 8))):
        assert 'prepare=["log"]' in el.pca(data, 2).notes[0]


def test_a_column_that_counts_the_rows_is_noticed_before_the_steps_hide_it():
    fit = el.pca(TABLE.assign(g=np.arange(1, 201)), 2, prepare="hellinger")
    assert any("Consecutive whole numbers in 'g'" in note for note in fit.notes)


def test_ordinary_tables_are_told_nothing():
    slip = pd.DataFrame(rng.normal(10, 1, (100, 5)))
    slip.iloc[:3] *= 30
    items = dataset("bfi").dropna()
    ratings = items.filter(like="N").to_numpy().repeat(2, axis=1)
    for table in (dataset("iris"), dataset("usarrests"), items, ratings, slip):
        assert not any("prepare" in note for note in el.pca(table, 2).notes)
