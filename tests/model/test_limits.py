"""The limits for new rows hold on real rows and with gaps or weights, and say what they assume."""

import pickle
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el
from eigenlens.fit import sampling

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("eigenlens.stats.limits.DRAWS", 2000)


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def heavy(n, p=8):
    """Student's t rows with 5 degrees of freedom."""
    return latent(n, p, rank=2, mean=0) / np.sqrt(np.random.default_rng(1).chisquare(5, (n, 1)) / 5)


def limits_of(fit, rows):
    return fit.outliers(rows[:1])[["t2_limit", "q_limit"]].to_numpy()[0]


def notes_of(fit, rows):
    return " ".join(fit.outliers(rows[:1]).attrs["notes"])


@pytest.mark.parametrize(
    ("shape", "k", "gaps", "options"),
    [
        ((60, 500), 2, 0.2, {}),
        ((60, 500), 2, 0.2, {"scores": False}),
        ((60, 500), None, 0.2, {}),
        ((60, 500), None, 0, {}),
        ((60, 500), 2, 0, {"weights": np.geomspace(1, 10, 60)}),
        *(((300, 20), 2, 0.2, {"missing": how}) for how in ("pairwise", "em", "impute")),
        ((300, 20), 2, 0.03, {"missing": "drop"}),
        ((300, 20), 2, 0, {"weights": np.geomspace(1, 50, 300)}),
        ((300, 20), 2, 0.05, {"robust": True}),
    ],
)
def test_about_two_clean_rows_in_a_hundred_are_flagged(shape, k, gaps, options):
    (n, p), rates = shape, []
    for seed in range(6):
        X = latent(n + 400, p, rank=2, seed=seed)
        fit = el.pca(with_gaps(X[:n], gaps, seed), k, **options, seed=seed)
        rates.append(fit.outliers(X[n:])["flagged"].mean())
    assert 0.005 < np.mean(rates) < 0.05


@pytest.mark.parametrize(("n", "p"), [(2000, 20), (100, 300)])
def test_new_rows_with_gaps_are_flagged_as_readily_as_complete_ones(n, p):
    X = latent(n + 4000, p, rank=2)
    fit, new = el.pca(X[:n], 2), X[n:]
    whole, gappy = (fit.outliers(rows, level=0.9) for rows in (new, with_gaps(new, 0.3)))
    assert gappy["flagged"].mean() == pytest.approx(whole["flagged"].mean(), rel=0.3)
    parts = fit.outliers(with_gaps(new[:9], 0.3), contributions=True)
    assert_allclose(parts.filter(like="q[").sum(axis=1), gappy["q"][:9])


def test_all_components_of_a_wide_table_flag_another_population():
    fit = el.pca(X := latent(40, 300, rank=2))
    assert fit.outliers(latent(50, 300, rank=2, seed=1))["flagged"].all()
    own = fit.outliers(X, fitted=True)
    assert own["q"].isna().all()
    assert not own["flagged"].any()


def test_repeated_rows_do_not_make_a_wide_table_flag_its_own_population():
    X = latent(240, 300, rank=2)
    fit = el.pca(np.vstack([X[:40], X[:3]]))
    assert fit.outliers(X[40:])["flagged"].mean() < 0.1
    assert not fit.outliers(X[:40], fitted=True)["flagged"].any()
    assert not notes_of(fit, X)


@pytest.mark.parametrize("distinct", [29, 35, 60])
def test_copies_of_rows_do_not_narrow_the_limits_of_a_tall_table(distinct, tmp_path):
    X = latent(distinct + 400, 30, rank=3)
    fit = el.pca(np.tile(X[:distinct], (3, 1)))
    flagged = fit.outliers(X[distinct:])["flagged"]
    assert flagged.mean() < 0.05
    assert fit.outliers(10 * X[distinct:] - 9 * X.mean(axis=0))["flagged"].mean() > 0.5
    fit.save(tmp_path / "model")
    assert el.load(tmp_path / "model").outliers(X[distinct:])["flagged"].equals(flagged)


def test_the_count_by_chance_allows_for_rare_columns_that_the_fitted_rows_lacked():
    X = (np.random.default_rng(0).random((2100, 40)) < 0.02).astype(float)
    checked = el.pca(X[:100]).outliers(X[100:])
    assert checked["flagged"].mean() > 0.05
    assert 0.4 < checked.attrs["expected_by_chance"] / checked["flagged"].sum() < 2.5


def test_a_repaired_matrix_of_a_wide_table_does_not_flag_its_own_population():
    X = latent(225, 80, rank=2)
    assert (
        el.pca(with_gaps(X[:25], 0.1), missing="pairwise").outliers(X[25:])["flagged"].mean() < 0.05
    )


def test_a_row_that_breaks_an_exact_relation_is_flagged():
    X = latent(300, 4)
    X = np.c_[X, X.sum(axis=1)]
    fit, new = el.pca(X[:200]), X[200:].copy()
    new[0, 4] += 0.5
    found = fit.outliers(new.astype(np.float32))
    assert np.flatnonzero(found["q"] > found["q_limit"]).tolist() == [0]


@pytest.mark.parametrize(("robust", "most", "power"), [(False, 0.05, 0.65), (True, 0.1, 0.6)])
def test_real_rows_are_flagged_about_as_often_as_is_said(robust, most, power):
    """Wisconsin's breast cancer table, as scikit-learn ships it."""
    X, benign = pytest.importorskip("sklearn.datasets").load_breast_cancer(return_X_y=True)
    rates = []
    for seed in range(10):
        own, new = np.array_split(np.random.default_rng(seed).permutation(X[benign == 1]), 2)
        fit = el.pca(own, 5, robust=robust)
        found, malignant = fit.outliers(new), fit.outliers(X[benign == 0])
        said = found.attrs["expected_by_chance"] / len(new)
        rates.append([found["flagged"].mean(), said, malignant["flagged"].mean()])
    flagged, said, caught = np.mean(rates, axis=0)
    assert flagged < most
    assert said == pytest.approx(flagged, rel=0.45)
    assert caught > power


def test_normal_rows_leave_the_limits_almost_alone():
    X = latent(5000, 12, rank=3)
    assert_allclose(limits_of(el.pca(X, 3), X), limits_of(el.pca(X, 3, scores=False), X), rtol=0.06)


def test_outliers_that_a_robust_fit_set_aside_widen_no_limit():
    X = latent(1000, 10, rank=2)
    clean = el.pca(X[200:], 2)
    X[:200] += 15 * np.random.default_rng(1).standard_normal(10)
    fit = el.pca(X, 2, robust=True)
    assert_allclose(limits_of(fit, X), limits_of(clean, X), rtol=0.15)
    assert fit.outliers(X).attrs["expected_by_chance"] < 35


def test_a_fit_that_never_scored_its_rows_says_so():
    X = heavy(2000)
    plain, learned = el.pca(X, 2, scores=False), el.pca(X, 2)
    assert "assume normal rows" in notes_of(plain, X)
    assert not notes_of(learned, X)
    assert limits_of(learned, X)[1] > 1.25 * limits_of(plain, X)[1]


def test_rows_that_follow_each_other_are_noted():
    X = latent(400, 6, rank=2)
    X += np.cumsum(np.random.default_rng(1).standard_normal(400))[:, None]
    assert "strongly correlated" in notes_of(el.pca(X, 2), X)
    assert not notes_of(el.pca(np.random.default_rng(0).permutation(X), 2), X)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_stream_learns_from_a_bounded_sample_of_its_one_pass(gaps, monkeypatch):
    monkeypatch.setattr("eigenlens.data.stream.BLOCK_CELLS", 0)
    monkeypatch.setattr(sampling, "MOST_ROWS", 4000)
    X = with_gaps(heavy(30_000), gaps)
    streamed = el.pca(iter(np.array_split(X, 60)), 2, scores=False, calibrate=True)
    assert 1500 < streamed.model.calibration.n_rows <= 4000
    assert_allclose(limits_of(streamed, X), limits_of(el.pca(X, 2), X), rtol=0.15)


def test_float32_rows_of_a_faint_residual_learn_what_float64_ones_do():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 2)) @ rng.standard_normal((2, 8)) + 1e-3 * heavy(3000)
    single, double = (limits_of(el.pca(X.astype(kind), 2), X) for kind in (np.float32, np.float64))
    assert_allclose(single, double, rtol=0.02)


def test_the_rows_may_change_after_the_fit_and_no_file_holds_them(tmp_path):
    X = with_gaps(heavy(500), 0.05)
    wanted, rows = limits_of(el.pca(X, 2), X), X.copy()
    fit = el.pca(rows, 2)
    rows[:] = 0
    fit.save(tmp_path / "model")
    for each in fit, el.load(tmp_path / "model"), pickle.loads(pickle.dumps(fit)):
        assert_allclose(limits_of(each, X), wanted)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist()[1:]]
    assert max(array.size for array in arrays) <= 8 * 8


def test_the_command_learns_the_limits_of_a_streamed_file(tmp_path):
    X = heavy(6000)
    for at, part in enumerate(np.array_split(X, 3)):
        np.savetxt(
            tmp_path / f"{at}.csv", part, delimiter=",", header=",".join("abcdefgh"), comments=""
        )
    assert command("fit", tmp_path / "*.csv", "-k", 2, "--save", tmp_path / "model").code == 0
    assert_allclose(limits_of(el.load(tmp_path / "model"), X), limits_of(el.pca(X, 2), X), rtol=0.2)
