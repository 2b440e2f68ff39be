import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import latent

import eigenlens as el


@pytest.mark.parametrize("options", [{}, {"scale": False}, {"ddof": 0}], ids=str)
@pytest.mark.parametrize(("n", "p", "fits"), [(2000, 14, 3), (27, 10, 100), (40, 500, 40)])
def test_each_limit_flags_about_one_clean_row_in_a_hundred(n, p, fits, options, monkeypatch):
    monkeypatch.setattr("eigenlens.stats.limits.DRAWS", 2000)
    over = {True: [], False: []}
    for seed in range(fits):
        X = latent(n + 1000, p, rank=3, seed=seed)
        fit = el.pca(X[:n], 3, **options)
        for fitted, rows in ((True, X[:n]), (False, X[n:])):
            found = fit.outliers(rows, fitted=fitted)
            over[fitted].append([(found[m] > found[f"{m}_limit"]).mean() for m in ("t2", "q")])
    rates = np.mean(list(over.values()), axis=1)
    assert np.all((rates > 0.005) & (rates < 0.02))


def test_limits_need_only_the_leading_eigenvalues():
    X = latent(1500, 1100, rank=3)
    few, whole = (el.pca(X, 3, solver=solver).outliers(X[:1]) for solver in ("lanczos", "svd"))
    assert_allclose(few[["t2_limit", "q_limit"]], whole[["t2_limit", "q_limit"]], rtol=0.01)


def test_a_variable_that_was_constant_is_still_watched():
    X = np.c_[latent(100, 6), np.full(100, 5)]
    found = el.pca(X, 2).outliers(X[:1] * [1, 1, 1, 1, 1, 1, 1000])
    assert found.loc[0, ["flagged", "cause", "observed"]].tolist() == [True, 6, 5000]


def test_limits_do_not_depend_on_the_batch():
    fit = el.pca(latent(100, 6), 2)
    calm, wild = (fit.outliers(latent(n, 6) * size) for n, size in ((5, 1), (50, 100)))
    assert calm["q_limit"][0] == wild["q_limit"][0]


@pytest.mark.parametrize("k", [3, 14])
def test_a_wrong_cell_is_named_with_the_value_expected(k):
    X = latent(2030, 14, rank=3) * np.arange(1, 15)
    fit, new = el.pca(X[:2000], k), X[2000:].copy()
    for j in range(14):
        new[j, j] += 12 * (j + 1)
    found = fit.outliers(new, contributions=True)
    assert found["cause"][:14].tolist() == list(range(14))
    assert_allclose(found["observed"][:14], np.diag(new))
    assert np.all(np.abs(found["expected"][:14] - np.diag(X[2000:])) < 4 * np.arange(1, 15))
    assert_allclose(found.filter(like="t2[").sum(axis=1), found["t2"])
    assert_allclose(found.filter(like="q[").sum(axis=1, skipna=False), found["q"])
    assert found["q"].isna().all() == (k == 14) == bool(found.attrs["notes"])


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize("shape", [(500, 10), (50, 300)])
@pytest.mark.parametrize("gaps", [0, 0.03])
def test_a_fifth_of_the_rows_cannot_drag_a_robust_fit(shape, gaps):
    rng, X = np.random.default_rng(1), latent(*shape, rank=2)
    bad = len(X) // 5
    clean = el.pca(X[bad:], 2)
    X[:bad] += 15 * rng.standard_normal(shape[1])
    X[rng.random(shape) < gaps] = np.nan
    fit = el.pca(X, 2, robust=True)
    assert_allclose(fit.eigenvalues, clean.eigenvalues, rtol=0.1)
    assert fit.outliers(X, fitted=True)["flagged"][:bad].all()
    assert len(fit.scores) == fit.n_rows == len(X)
